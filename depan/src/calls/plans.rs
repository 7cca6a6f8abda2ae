//! A parallel plan for a loop with inlined calls, in the terms of the caller.

use depan_ir::{LoopId, Op, ValueId};
use depan_scev::{Kind, Scev};
use itertools::Itertools;

use super::inlining::Inlining;
use crate::access::Site;
use crate::checks::apply;
use crate::loops::scheduler::Draft;
use crate::loops::statements::{StatementGraph, slices};
use crate::report::{AccessId, Operator, Outsider, Storage, Term, Variable};

/// `graph` is that of the copy of the caller's loop `id`. The result is `None` if the plan has a check or a variable that the caller
/// cannot name.
pub(super) fn in_callers_terms(
    scev: &Scev<'_>,
    inlining: &Inlining<'_>,
    graph: &StatementGraph<'_>,
    mut plan: Draft,
    id: LoopId,
) -> Option<Draft> {
    let translator = Translator { scev, inlining, graph };
    for check in &mut plan.checks {
        check.condition = translator.term(&check.condition)?;
        check.in_loop = Some(id);
    }
    plan.variables = translator.variables(&plan.variables)?;
    // These name the checks, accesses and values of the copy. A plan may leave them out.
    plan.graph_checks = None;
    plan.within_iteration = None;
    plan.repeated_loads.clear();
    Some(plan)
}

struct Translator<'t, 's, 'i, 'g> {
    scev: &'t Scev<'s>,
    inlining: &'t Inlining<'i>,
    graph: &'t StatementGraph<'g>,
}

impl Translator<'_, '_, '_, '_> {
    /// A callee is handed a pointer, so its accesses go to a copy only if that is a copy of the whole object.
    fn variables(&self, of_copy: &[Variable]) -> Option<Vec<Variable>> {
        let function = self.graph.function;
        let is_of_callee = |&access: &AccessId| self.inlining.is_of_callee(self.graph.accesses.instructions[access]);
        let is_shared_with_callees = |object: ValueId| {
            let is_in_object =
                |other: &&Variable| other.value().is_some_and(|value| function.without_offsets(value) == object);
            of_copy.iter().filter(is_in_object).any(|other| other.accesses.iter().any(is_of_callee))
        };
        let mut variables = Vec::new();
        let mut whole_objects: Vec<Variable> = Vec::new();
        for variable in of_copy {
            let value = variable.value()?;
            let object = function.without_offsets(value);
            let is_in_memory = !variable.accesses.is_empty();
            if self.inlining.is_of_callee(object) && matches!(function[object].op, Op::Alloca(_)) {
                // Each call has its own.
                continue;
            }
            if !is_in_memory && self.inlining.is_of_callee(value) {
                return None;
            }
            if !is_in_memory || !is_shared_with_callees(object) {
                variables.push(variable.clone());
                continue;
            }
            let storage = Storage::Value(object);
            match whole_objects.iter_mut().find(|known| known.storage == storage && known.role == variable.role) {
                Some(known) => known.accesses.extend(&variable.accesses),
                None => whole_objects.push(Variable { storage, ..variable.clone() }),
            }
        }
        for object in whole_objects {
            variables.push(self.whole_object(object)?);
        }
        for variable in &mut variables {
            let instructions = variable.accesses.iter().map(|&access| self.graph.accesses.instructions[access]);
            let of_caller: Option<Vec<_>> =
                instructions.map(|instruction| self.inlining.callers_access(instruction)).collect();
            variable.accesses = of_caller?.into_iter().sorted().dedup().collect();
        }
        Some(variables)
    }

    /// `None` unless all of the loop's accesses to the object have the variable's role, and the caller can name the object.
    fn whole_object(&self, mut variable: Variable) -> Option<Variable> {
        let function = self.graph.function;
        let object = variable.value()?;
        let is_in_object =
            |site: &Site| site.location.pointer.is_some_and(|pointer| function.without_offsets(pointer) == object);
        let mut sites = variable.accesses.iter().flat_map(|&access| self.graph.accesses.sites.of(access));
        let base = sites.find(|site| is_in_object(site))?.base();
        let mut touching_object = self.graph.sites().filter(|site| is_in_object(site) || site.base() == base);
        if !touching_object.all(|site| variable.accesses.contains(&site.access)) {
            return None;
        }
        if self.inlining.is_of_callee(object) {
            let Op::Global(global) = function[object].op else { return None };
            variable.storage = Storage::CalleeGlobal { global, name: function.name_of(object).into_owned() };
        }
        Some(variable)
    }

    fn term(&self, term: &Term) -> Option<Term> {
        match term {
            Term::Constant(_) | Term::Outsider(_) => Some(term.clone()),
            &Term::Value { value, signed } => self.value(value, signed),
            Term::Apply(operator, operands) => {
                Some(Term::Apply(*operator, operands.iter().map(|operand| self.term(operand)).collect::<Option<_>>()?))
            }
        }
    }

    fn value(&self, value: ValueId, signed: bool) -> Option<Term> {
        let function = self.graph.function;
        if !self.inlining.is_of_callee(value) {
            // The address of a load in the loop has to be one that the caller can compute without making a call.
            let parts = slices::slice(self.graph, [value], |op| !matches!(op, Op::Phi(_)));
            let needs_a_call = parts.iter().any(|&part| self.inlining.is_inlined_call(part));
            return (!needs_a_call).then_some(Term::Value { value, signed });
        }
        let outsider = match function[value].op {
            Op::Global(global) => Outsider::Global { global, name: function.name_of(value).into_owned() },
            Op::Load(_) => self.callees_load(value, signed)?,
            _ => return None,
        };
        Some(Term::Outsider(Box::new(outsider)))
    }

    /// A load in a callee, by its address. That has to be a constant offset from a pointer which the caller can name in turn.
    fn callees_load(&self, load: ValueId, signed: bool) -> Option<Outsider> {
        let StatementGraph { function, accesses, .. } = *self.graph;
        if !self.graph.contains(load) || accesses.aliasing.memory.copy_read_by(load).is_some() {
            return None;
        }
        let footprint = accesses.sites.main_footprint(accesses.id_of(load)?)?;
        let Kind::Unknown(base) = *self.scev.expr(footprint.address.base()).kind() else { return None };
        if self.graph.contains(base) && !matches!(function[base].op, Op::Load(_)) {
            return None;
        }
        let offset = Term::Constant(footprint.address.offset().as_constant()?.clone());
        let callee = self.inlining.inlined.origin(load)?.function;
        Some(Outsider::Load {
            function: accesses.names.module[callee].name.to_string(),
            name: function.name_of(load).into_owned(),
            address: apply(Operator::Add, [self.value(base, false)?, offset]),
            bytes: footprint.constant_size()?,
            signed,
        })
    }
}
