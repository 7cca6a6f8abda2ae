//! What a plan does about each scalar that the iterations of a loop may not simply share.
//!
//! The reasons are with the [classes of phis](crate::loops::scalars). A scalar without a header phi takes nothing from the
//! iteration before, so a copy for each will do.

use std::cell::LazyCell;

use depan_ir::{Op, Type, ValueId};
use depan_scev::{Disposition, Scev, Sign};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::copies::is_read_from;
use super::slices;
use crate::access::{Names, header_phis};
use crate::loops::scalars::{Idiom, Idioms, Partials, Uses};
use crate::loops::statements::{StatementGraph, Subject};
use crate::loops::verdicts::Examined;
use crate::report::ReductionOperator::AnyOf;
use crate::report::{Need, Recurrence, RecurrenceKind, Role, Variable};

/// An integer that can gain more than this in one iteration is a sum of data, and no counter.
const MAX_CURSOR_GAIN: i64 = 64;

/// The roles of the header phis.
#[derive(Default)]
pub(super) struct Roles {
    /// Each phi but the counter and those that never change, with the access that stores its total.
    pub phis: Vec<(ValueId, Role, Option<usize>)>,
    pub needs: Vec<Need>,
    pub fixed_order: Vec<ValueId>,
    /// The values of each cursor within an iteration, with its phi first.
    pub cursors: Vec<Partials>,
    positions: Vec<(ValueId, Role)>,
    /// The values that stand for a phi with an idiom.
    partials: FxHashSet<ValueId>,
}

impl Roles {
    /// The error is the first phi that has none.
    pub fn of(
        scev: &mut Scev<'_>,
        subject: &Subject<'_>,
        uses: &Uses<'_>,
        examined: &Examined<'_>,
    ) -> Result<Roles, ValueId> {
        let (graph, mut roles) = (&examined.graph, Roles::default());
        let idioms = LazyCell::new(|| Idioms::new(graph, uses, &subject.accesses.aliasing.memory));
        for &Recurrence { phi, kind, is_counter } in &examined.recurrences {
            let form = scev.expression(phi).filter(|&expr| scev.disposition(expr, graph.id) != Disposition::Variant);
            roles.needs.extend(kind.needs_reassociation().then_some(Need::Reassociation));
            let (role, store) = match kind {
                RecurrenceKind::Induction
                    if is_counter || form.is_none_or(|form| scev.is_invariant(form, graph.id)) =>
                {
                    continue;
                }
                RecurrenceKind::Induction => (Role::Linear { form: form.map(|form| scev.text_of(form)) }, None),
                RecurrenceKind::FloatInduction { .. } => (Role::Linear { form: None }, None),
                RecurrenceKind::Reduction { operator, .. } => (Role::Reduction { operator }, None),
                _ => match (idioms.of_phi(phi), kind) {
                    // One with a closed form stands for a dependence in the source.
                    (Some((Idiom::RunningSum, _)), _) if form.is_some() => return Err(phi),
                    (Some((idiom, partials)), _) => {
                        roles.add_idiom(scev, subject, graph, idiom, partials).ok_or(phi)?
                    }
                    (None, RecurrenceKind::FixedOrder { .. }) => {
                        roles.fixed_order.push(phi);
                        (Role::FixedOrder, None)
                    }
                    (None, _) => return Err(phi),
                },
            };
            roles.phis.push((phi, role, store));
        }
        // By itself, a position looks like a value that is only overwritten.
        for (phi, position) in &roles.positions {
            let is_overwritten =
                |role: &Role| matches!(role, Role::LastPrivate { .. } | Role::Reduction { operator: AnyOf });
            let own = roles.phis.iter_mut().find(|own| own.0 == *phi && is_overwritten(&own.1) && own.2.is_none());
            own.ok_or(*phi)?.1 = position.clone();
        }
        Ok(roles)
    }

    fn add_idiom(
        &mut self,
        scev: &mut Scev<'_>,
        subject: &Subject<'_>,
        graph: &StatementGraph<'_>,
        idiom: Idiom,
        partials: Partials,
    ) -> Option<(Role, Option<usize>)> {
        self.partials.extend(&partials);
        match idiom {
            Idiom::LastValue { conditional } => Some((Role::LastPrivate { conditional }, None)),
            Idiom::Reduction { operator, needs_reassociation, store, positions } => {
                // A lane knows only its own part of what another phi carries.
                let is_carried = |value: &ValueId| {
                    header_phis(graph.function, graph.flow, graph.id).contains(value)
                        && !graph.inductions.contains(value)
                };
                let mut parts = positions.iter().map(|own| slices::slice(graph, [own.noted], |_| true));
                parts.all(|parts| !parts.iter().any(is_carried)).then_some(())?;
                let role = |keeps_last| Role::Position { of: partials[0], keeps_last };
                self.positions.extend(positions.iter().map(|own| (own.phi, role(own.keeps_last))));
                self.needs.extend(needs_reassociation.then_some(Need::Reassociation));
                let Some(store) = store else { return Some((Role::Reduction { operator }, None)) };
                let cell = scev.expression(graph.function[store].op.access()?.pointer)?;
                scev.is_invariant(cell, graph.id)
                    .then_some((Role::Reduction { operator }, Some(subject.accesses.id_of(store)?)))
            }
            Idiom::RunningSum => {
                let (phi, header) = (partials[0], graph.flow[graph.id].header);
                let is_pointer = matches!(graph.function[phi].ty, Type::Ptr(_));
                let mut gains = Sign::BOTH.into_iter().filter_map(|sign| scev.gains_through(phi, sign, header));
                gains.find(|(least, most)| !least.is_negative() && (is_pointer || *most <= MAX_CURSOR_GAIN))?;
                self.needs.push(Need::Compress);
                self.cursors.push(partials);
                Some((Role::Cursor, None))
            }
        }
    }

    /// Whether no lane needs a value from another.
    pub fn is_unordered(&self) -> bool {
        self.fixed_order.is_empty() && self.cursors.is_empty()
    }

    /// Whether a copy may also take its iterations in any order.
    pub fn allows_any_order(&self) -> bool {
        self.is_unordered() && self.positions.is_empty()
    }

    /// The header phis, then the other values that are used after the loop, then the other stack slots that it writes.
    pub fn variables(
        &self,
        scev: &mut Scev<'_>,
        names: &Names<'_>,
        uses: &Uses<'_>,
        examined: &Examined<'_>,
    ) -> Vec<Variable> {
        let (graph, function) = (&examined.graph, examined.graph.function);
        let variable = |value, role, accesses| Variable::new(names.variable(value), value, role, accesses);
        let phis = self.phis.iter().map(|(phi, role, store)| variable(*phi, role.clone(), Vec::from_iter(*store)));
        let mut variables = phis.collect_vec();

        let is_phi = |value: ValueId| examined.recurrences.iter().any(|found| found.phi == value);
        let is_outside =
            |&user: &ValueId| function[user].block.is_some_and(|block| !graph.flow.contains(graph.id, block));
        let mut slots = Vec::new();
        for value in graph.instructions() {
            if function[value].promoted {
                let slot = function.promoted_access(value).map(|access| access.pointer);
                slots.extend(slot.filter(|_| function[value].opcode() == "store"));
            } else if uses.of(value).iter().any(is_outside)
                && !(is_phi(value) || examined.partials.contains(&value) || self.partials.contains(&value))
                && !has_evident_form(scev, graph, value)
            {
                variables.push(variable(value, Role::LastPrivate { conditional: false }, Vec::new()));
            }
        }
        let counters = examined.recurrences.iter().filter(|found| found.is_counter).map(|found| found.phi);
        let described =
            counters.chain(self.phis.iter().map(|phi| phi.0)).filter_map(|phi| function.slot_of(phi)).collect_vec();
        // Without a phi that changes, a slot holds the same at the start of each iteration.
        for slot in slots
            .into_iter()
            .unique()
            .filter(|slot| !described.contains(slot) && matches!(function[*slot].op, Op::Alloca(_)))
        {
            let own = &graph.flow[graph.id];
            let first = is_read_from(graph, slot, [own.header], |block| graph.flow.contains(graph.id, block));
            let last = is_read_from(graph, slot, own.exits.iter().map(|exit| exit.1), |_| true);
            let roles = [
                (first, Role::FirstPrivate),
                (last, Role::LastPrivate { conditional: false }),
                (!first && !last, Role::Private),
            ];
            variables.extend(roles.into_iter().filter(|role| role.0).map(|role| variable(slot, role.1, Vec::new())));
        }
        variables
    }
}

/// Whether a client can work out the last value from the loop's text. It cannot see what the core knows of a load.
fn has_evident_form(scev: &mut Scev<'_>, graph: &StatementGraph<'_>, value: ValueId) -> bool {
    match scev.expression(value).map(|expr| scev.disposition(expr, graph.id)) {
        Some(Disposition::Invariant) => true,
        Some(Disposition::Computable) => {
            let mut loads = slices::slice(graph, [value], |_| true).into_iter();
            !loads.any(|part| {
                graph.function[part].op.access().is_some()
                    && scev.expression(part).is_none_or(|expr| !scev.is_invariant(expr, graph.id))
            })
        }
        _ => false,
    }
}
