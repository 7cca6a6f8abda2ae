//! The names by which steps refer to loops: the variable that the source counts with, or the id.

use depan_ir::{ControlFlow, Function, LoopId, Op, Type, ValueId};
use itertools::Itertools;

/// The loops that steps on one nest can name.
pub struct LoopNames {
    /// Each loop with its variable, if that is known.
    loops: Vec<(LoopId, Option<String>)>,
}

impl LoopNames {
    /// The loops inside a loop, that loop, and those around it.
    pub fn around(function: &Function<'_>, flow: &ControlFlow, nest: LoopId) -> Self {
        let related = flow.loop_ids().filter(|&id| flow.encloses(nest, id) || flow.encloses(id, nest));
        Self { loops: related.map(|id| (id, counting_variable(function, flow, id))).collect() }
    }

    /// Sibling loops often share a variable, and the name then stands for them all. Fortran's names have no case.
    pub fn loops_named(&self, name: &str) -> Vec<LoopId> {
        let those = |is_named: &dyn Fn(LoopId, &str) -> bool| {
            let named =
                self.loops.iter().filter(|(id, variable)| is_named(*id, variable.as_deref().unwrap_or_default()));
            Some(named.map(|&(id, _)| id).collect_vec()).filter(|ids| !ids.is_empty())
        };
        those(&|id, variable| variable == name || name.parse() == Ok(id.index()))
            .or_else(|| those(&|_, variable| variable.eq_ignore_ascii_case(name)))
            .unwrap_or_default()
    }

    /// Its variable, or else its id.
    pub fn plain(&self, id: LoopId) -> String {
        let variable = self.loops.iter().find(|(other, _)| *other == id).and_then(|(_, variable)| variable.clone());
        variable.unwrap_or_else(|| id.index().to_string())
    }

    /// A name that stands for this loop alone.
    pub fn exact(&self, id: LoopId) -> String {
        Some(self.plain(id)).filter(|name| self.loops_named(name) == [id]).unwrap_or_else(|| id.index().to_string())
    }

    /// `i (0), j (1), 2`
    pub fn list(&self) -> String {
        let entry = |(id, variable): &(LoopId, Option<String>)| match variable {
            Some(variable) => format!("{variable} ({})", id.index()),
            None => id.index().to_string(),
        };
        self.loops.iter().map(entry).join(", ")
    }
}

/// The name of a header phi that an exit tests. Fortran counts the iterations apart from its variable, so failing that it is one
/// that only steps.
fn counting_variable(function: &Function<'_>, flow: &ControlFlow, id: LoopId) -> Option<String> {
    let is_step_of = |phi: ValueId, next: ValueId| {
        matches!(function[next].op, Op::Binary { .. } | Op::Gep { .. } | Op::Cast { .. })
            && function[next].op.operands().contains(&phi)
    };
    let tests = flow[id].exits.iter().filter_map(|&(exiting, _)| function[function.terminator(exiting)].op.tested());
    let compared = tests.flat_map(|test| function[test].op.operands()).collect_vec();
    let is_tested = |phi: ValueId| compared.iter().any(|&value| value == phi || is_step_of(phi, value));
    let steps_by_constant = |phi: ValueId| {
        let adds_constant =
            |next: ValueId| function[next].op.operands().iter().any(|&step| function[step].op.as_int().is_some());
        function[phi].op.operands().into_iter().any(|next| is_step_of(phi, next) && adds_constant(next))
    };
    let header = function[flow[id].header].instructions.iter().copied();
    let phis = header.filter(|&value| {
        matches!((&function[value].op, function[value].ty), (Op::Phi(_), Type::Int(_) | Type::Ptr(_)))
    });
    let counting = phis.filter(|&phi| is_tested(phi) || steps_by_constant(phi)).sorted_by_key(|&phi| !is_tested(phi));
    // An optimizer may leave the name only on the value for the next iteration.
    let with_next = |phi: ValueId| {
        let inputs = function[phi].op.operands().into_iter();
        std::iter::once(phi).chain(inputs.filter(move |&next| is_step_of(phi, next)))
    };
    counting.flat_map(with_next).find_map(|value| function.source_name(value)).map(String::from)
}
