//! What a plan does about each header phi.
//!
//! The reasons why each role frees the loop are with the [classes of phis](crate::loops::scalars).

use std::cell::LazyCell;

use depan_ir::{Op, Type, ValueId};
use depan_scev::{Disposition, ExprId, Kind, Scev, Sign};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::exits;
use crate::access::header_phis;
use crate::loops::analysis::LoopAnalysis;
use crate::loops::scalars::{Idiom, Idioms, Partials, cannot_trap};
use crate::loops::statements::{StatementGraph, slices};
use crate::report::{AccessId, Need, Recurrence, RecurrenceKind, ReductionOperator, Role};

/// An integer that can gain more than this in one iteration is a sum of data, and no cursor.
const MAX_CURSOR_GAIN: i64 = 64;

pub(super) struct PhiRole {
    pub phi: ValueId,
    pub role: Role,
    /// The access that leaves the total of a reduction in memory.
    pub store_of_total: Option<AccessId>,
}

/// The roles of a loop's header phis.
#[derive(Default)]
pub(super) struct Roles {
    /// One for each phi but the counter and those that never change.
    pub phis: Vec<PhiRole>,
    pub needs: Vec<Need>,
    pub fixed_order: Vec<ValueId>,
    /// The values of each cursor within an iteration, with its phi first.
    pub cursors: Vec<Partials>,
    /// The phis that note where an extreme was found, each with its [role](Role::Position).
    positions: Vec<(ValueId, Role)>,
    /// The values that stand for a phi with an idiom.
    pub partials: FxHashSet<ValueId>,
}

impl Roles {
    /// The error is the first phi that has no role.
    pub fn of(scev: &mut Scev<'_>, analysis: &LoopAnalysis<'_>) -> Result<Roles, ValueId> {
        let graph = &analysis.graph;
        let mut idioms = LazyCell::new(|| Idioms::new(graph, graph.scenario.uses, &graph.accesses.aliasing.memory));
        let is_unclassified = |recurrence: &Recurrence| {
            recurrence.kind == RecurrenceKind::Other && matches!(graph.function[recurrence.phi].ty, Type::Int(_))
        };
        if analysis.recurrences.iter().any(is_unclassified) {
            idioms.safe_loads = exits::safe_loads(scev, graph);
        }
        let mut roles = Roles::default();
        for &Recurrence { phi, kind, is_counter } in &analysis.recurrences {
            let closed_form =
                scev.expression(phi).filter(|&expr| scev.disposition(expr, graph.id) != Disposition::Variant);
            if kind.needs_reassociation() {
                roles.needs.push(Need::Reassociation);
            }
            match kind {
                RecurrenceKind::Induction => {
                    if !is_counter && let Some(form) = closed_form.filter(|&form| !scev.is_invariant(form, graph.id)) {
                        // A sum such as that of the counter is simpler to accumulate than to compute.
                        match (!has_constant_step(scev, form)).then(|| idioms.reduction(phi)).flatten() {
                            Some((sum @ Idiom::Reduction { store: None, .. }, partials)) => {
                                roles.add_idiom(scev, graph, sum, partials).ok_or(phi)?
                            }
                            _ => roles.add(phi, Role::Linear { form: Some(scev.text_of(form)) }),
                        }
                    }
                }
                RecurrenceKind::FloatInduction { .. } => roles.add(phi, Role::Linear { form: None }),
                RecurrenceKind::Reduction { operator, .. } => roles.add(phi, Role::Reduction { operator }),
                RecurrenceKind::FixedOrder { .. } | RecurrenceKind::Other => match idioms.of_phi(phi) {
                    // A sum with a closed form that is no induction stands for a dependence in the source.
                    Some((Idiom::RunningSum, _)) if closed_form.is_some() => return Err(phi),
                    Some((idiom, partials)) => roles.add_idiom(scev, graph, idiom, partials).ok_or(phi)?,
                    None if kind == RecurrenceKind::Other => return Err(phi),
                    None => {
                        roles.fixed_order.push(phi);
                        roles.add(phi, Role::FixedOrder);
                    }
                },
            }
        }
        roles.assign_positions()?;
        Ok(roles)
    }

    fn add(&mut self, phi: ValueId, role: Role) {
        self.phis.push(PhiRole { phi, role, store_of_total: None });
    }

    /// `None` if no plan can describe this use of the idiom. The first of the `partials` is the phi.
    fn add_idiom(
        &mut self,
        scev: &mut Scev<'_>,
        graph: &StatementGraph<'_>,
        idiom: Idiom,
        partials: Partials,
    ) -> Option<()> {
        let phi = partials[0];
        self.partials.extend(&partials);
        match idiom {
            Idiom::LastValue { conditional } => self.add(phi, Role::LastPrivate { conditional }),
            Idiom::Temporary => self.add(phi, Role::Private),
            Idiom::Switched { condition } => {
                if !is_same_in_all_iterations(scev, graph, condition) {
                    return None;
                }
                self.add(phi, Role::FirstPrivate);
                if partials
                    .iter()
                    .flat_map(|&partial| graph.scenario.uses.of(partial))
                    .any(|&user| !graph.contains(user))
                {
                    self.add(phi, Role::LastPrivate { conditional: false });
                }
            }
            Idiom::Reduction { operator, needs_reassociation, store, positions } => {
                for position in positions {
                    // A lane knows only its own part of what another phi carries.
                    if depends_on_earlier_iterations(graph, position.noted) {
                        return None;
                    }
                    self.positions.push((position.phi, Role::Position { of: phi, keeps_last: position.keeps_last }));
                }
                if needs_reassociation {
                    self.needs.push(Need::Reassociation);
                }
                let store_of_total = match store {
                    Some(store) => Some(store_to_one_place(scev, graph, store)?),
                    None => None,
                };
                self.phis.push(PhiRole { phi, role: Role::Reduction { operator }, store_of_total });
            }
            Idiom::RunningSum => {
                if !is_cursor(scev, graph, phi) {
                    return None;
                }
                self.needs.push(Need::Compress);
                self.cursors.push(partials);
                self.add(phi, Role::Cursor);
            }
        }
        Some(())
    }

    /// By itself, a position looks like a value that is only overwritten. The error is one that looks like anything else.
    fn assign_positions(&mut self) -> Result<(), ValueId> {
        for (phi, position) in &self.positions {
            let is_overwritten = |candidate: &&mut PhiRole| {
                let any_of = Role::Reduction { operator: ReductionOperator::AnyOf };
                candidate.phi == *phi
                    && candidate.store_of_total.is_none()
                    && (matches!(candidate.role, Role::LastPrivate { .. }) || candidate.role == any_of)
            };
            self.phis.iter_mut().find(is_overwritten).ok_or(*phi)?.role = position.clone();
        }
        Ok(())
    }

    /// Whether no lane needs a value from another.
    pub fn has_independent_lanes(&self) -> bool {
        self.fixed_order.is_empty() && self.cursors.is_empty()
    }
}

fn has_constant_step(scev: &Scev<'_>, recurrence: ExprId) -> bool {
    matches!(scev.expr(recurrence).operands(), &[_, step] if matches!(scev.expr(step).kind(), Kind::Constant(_)))
}

fn is_same_in_all_iterations(scev: &mut Scev<'_>, graph: &StatementGraph<'_>, value: ValueId) -> bool {
    let (mut pending, mut seen) = (vec![value], FxHashSet::default());
    while let Some(part) = pending.pop() {
        if !graph.contains(part) || scev.expression(part).is_some_and(|expr| scev.is_invariant(expr, graph.id)) {
            continue;
        }
        let op = &graph.function[part].op;
        if !cannot_trap(op) || matches!(op, Op::Freeze(_)) {
            return false;
        }
        pending.extend(op.operands().into_iter().filter(|&operand| seen.insert(operand)));
    }
    true
}

/// Whether a value is computed from a header phi that is no induction.
fn depends_on_earlier_iterations(graph: &StatementGraph<'_>, value: ValueId) -> bool {
    slices::whole_slice(graph, [value]).iter().any(|part| {
        header_phis(graph.function, graph.flow, graph.id).contains(part) && !graph.inductions.contains(part)
    })
}

/// The id of a store, if its address is the same in all iterations.
fn store_to_one_place(scev: &mut Scev<'_>, graph: &StatementGraph<'_>, store: ValueId) -> Option<AccessId> {
    let address = scev.expression(graph.function[store].op.access()?.pointer)?;
    if scev.is_invariant(address, graph.id) { graph.accesses.id_of(store) } else { None }
}

/// Whether a running sum never falls, and is a pointer or gains little at a time.
fn is_cursor(scev: &mut Scev<'_>, graph: &StatementGraph<'_>, phi: ValueId) -> bool {
    let is_pointer = matches!(graph.function[phi].ty, Type::Ptr(_));
    let header = graph.flow[graph.id].header;
    let mut gains = Sign::BOTH.into_iter().filter_map(|sign| scev.gains_through(phi, sign, header));
    gains.any(|(least, most)| !least.is_negative() && (is_pointer || most <= MAX_CURSOR_GAIN))
}
