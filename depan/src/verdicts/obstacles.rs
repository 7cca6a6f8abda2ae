//! What stands in a vectorizer's way besides dependences through memory.

use depan_ir::{LoopId, ModRef, Op, PromiseFlags, ValueId};
use depan_scev::{Disposition, ExitCount};

use crate::{Analyser, Obstacle, Recurrence, RecurrenceKind, scalars};

impl Analyser<'_> {
    /// The header phis of a loop, classed.
    pub(super) fn recurrences(&mut self, id: LoopId, members: &[usize]) -> Vec<Recurrence> {
        let (function, flow) = (self.aliasing.function, self.aliasing.flow);
        let phis = function[flow[id].header]
            .instructions
            .iter()
            .copied()
            .take_while(|&value| matches!(function[value].op, Op::Phi(_)));
        let has_closed_form = |phi: &ValueId| {
            self.scev.expression(*phi).is_some_and(|expr| self.scev.disposition(expr, id) != Disposition::Variant)
        };
        let inductions: Vec<ValueId> = phis.filter(has_closed_form).collect();
        let mut recurrences = scalars::classify(function, flow, id, &|phi| inductions.contains(&phi));
        for recurrence in &mut recurrences {
            let is_induction =
                matches!(recurrence.kind, RecurrenceKind::Induction | RecurrenceKind::FloatInduction { .. });
            if is_induction && self.is_forwarded_store(recurrence.phi, members) {
                recurrence.kind = RecurrenceKind::Other;
            }
        }
        recurrences
    }

    /// Whether a phi starts as a load from an array to which the loop stores its next value. That is what an optimizer
    /// makes of `a[i] = a[i-1] + 1`: the phi has a closed form, but it stands for a dependence in the source.
    fn is_forwarded_store(&mut self, phi: ValueId, members: &[usize]) -> bool {
        let function = self.aliasing.function;
        let inputs = function[phi].op.operands();
        inputs.iter().filter_map(|&input| function[input].op.access()).any(|start| {
            let base = self.scev.expression(start.pointer).map(|pointer| self.scev.pointer_base(pointer));
            members.iter().any(|&access| {
                matches!(function[self.instructions[access]].op, Op::Store { value, .. } if inputs.contains(&value))
                    && self.sites.of(access).iter().any(|site| site.base() == base)
            })
        })
    }

    /// The calls in a loop that may unwind or never return. Each is an exit that no count describes.
    pub(super) fn stops(&self, id: LoopId) -> impl Iterator<Item = ValueId> {
        let function = self.aliasing.function;
        let instructions = self
            .aliasing
            .flow
            .blocks_of(id)
            .iter()
            .flat_map(move |&block| function[block].instructions.iter().copied());
        instructions.filter(move |&value| may_stop(&function[value].op))
    }

    pub(super) fn obstacles(&mut self, id: LoopId, recurrences: &[Recurrence]) -> Vec<(Obstacle, Option<ValueId>)> {
        let (function, flow) = (self.aliasing.function, self.aliasing.flow);
        let mut instructions =
            flow.blocks_of(id).iter().flat_map(|&block| function[block].instructions.iter().copied());
        let call = instructions
            .find(|&value| !self.aliasing.memory.is_marker(value) && is_troublesome_call(&function[value].op));

        let count = self.scev.trip_count(id);
        let exits: Vec<_> = count.exits.iter().filter(|exit| exit.1 != ExitCount::Never).collect();
        let counting = exits.iter().rposition(|exit| exit.1.exact().is_some()).unwrap_or(exits.len().saturating_sub(1));
        let early = exits
            .iter()
            .enumerate()
            .find(|&(position, _)| position != counting)
            .map(|(_, exit)| function.terminator(exit.0));
        let uncounted = exits.iter().find(|exit| exit.1.exact().is_none()).map(|exit| function.terminator(exit.0));

        let phi_where = |test: fn(&RecurrenceKind) -> bool| {
            recurrences.iter().find(|recurrence| test(&recurrence.kind)).map(|found| Some(found.phi))
        };
        let found = [
            (Obstacle::Call, call.map(Some)),
            (Obstacle::EarlyExit, early.map(Some)),
            (Obstacle::UnknownTripCount, count.total.exact().is_none().then_some(uncounted)),
            (Obstacle::Recurrence, phi_where(|kind| *kind == RecurrenceKind::Other)),
            (Obstacle::Reassociation, phi_where(needs_reassociation)),
            (Obstacle::Irreducible, self.has_irreducible_cycle(id).then_some(None)),
        ];
        found.into_iter().filter_map(|(obstacle, blamed)| Some((obstacle, blamed?))).collect()
    }
}

pub(super) fn needs_reassociation(kind: &RecurrenceKind) -> bool {
    matches!(
        kind,
        RecurrenceKind::Reduction { needs_reassociation: true, .. }
            | RecurrenceKind::FloatInduction { needs_reassociation: true }
    )
}

fn may_stop(op: &Op<'_>) -> bool {
    let Op::Call(call) = op else { return matches!(op, Op::Opaque(_)) };
    !call.attributes.flags.contains(PromiseFlags::WILL_RETURN | PromiseFlags::NO_UNWIND)
}

fn is_troublesome_call(op: &Op<'_>) -> bool {
    let Op::Call(call) = op else { return may_stop(op) };
    let memory = call.attributes.memory;
    let writes = (memory.arguments | memory.inaccessible | memory.errno | memory.other).contains(ModRef::WRITE);
    let is_masked_access = call.intrinsic().is_some_and(|name| name.starts_with("masked."));
    may_stop(op) || (writes && !is_masked_access)
}
