//! What ordinary calls make true of the steps, strides and first indices of a loop, where that may settle it.
//!
//! These are guesses. A plan that rests on one also checks it.

use depan_ir::{Op, Predicate, ValueId};
use depan_scev::{Definition, ExprId, Kind, Poly, Scev, Sign, Symbol};
use itertools::Itertools;

use crate::accesses::Accesses;
use crate::statements::StatementGraph;

/// Margins for the steps of the counters that exits without a count test: each moves towards its bound.
pub(super) fn step_signs(scev: &mut Scev<'_>, graph: &StatementGraph<'_>) -> Vec<Poly> {
    let towards_bound = |(predicate, step): (Predicate, Poly)| match predicate {
        Predicate::Slt | Predicate::Sle | Predicate::Ult | Predicate::Ule => Some(step - 1),
        Predicate::Sgt | Predicate::Sge | Predicate::Ugt | Predicate::Uge => Some(-step - 1),
        Predicate::Eq | Predicate::Ne => None,
    };
    tested_steps(scev, graph).into_iter().filter_map(towards_bound).collect()
}

/// For each exit without a count, the predicate on which it stays, and the step of its counter if that is no constant.
fn tested_steps(scev: &mut Scev<'_>, graph: &StatementGraph<'_>) -> Vec<(Predicate, Poly)> {
    let (function, mut steps) = (graph.function, Vec::new());
    for &(exiting, _) in graph.count.exits.iter().filter(|exit| exit.1.exact().is_none()) {
        let Op::Branch { condition, if_true, .. } = function[function.terminator(exiting)].op else { continue };
        let Op::ICmp { predicate, lhs, rhs, .. } = function[condition].op else { continue };
        let stays = if graph.flow.contains(graph.id, if_true) { predicate } else { predicate.negated() };
        for (counter, bound, predicate) in [(lhs, rhs, stays), (rhs, lhs, stays.swapped())] {
            if scev.expression(bound).is_some_and(|bound| scev.is_invariant(bound, graph.id))
                && let Some([_, step]) = start_and_step(scev, graph, counter)
                && step.as_constant().is_none()
            {
                steps.push((predicate, step));
            }
        }
    }
    steps
}

/// Of a value that moves by the same step in each iteration, perhaps before it is extended. Both are read as signed.
fn start_and_step(scev: &mut Scev<'_>, graph: &StatementGraph<'_>, value: ValueId) -> Option<[Poly; 2]> {
    let mut expr: ExprId = scev.expression(value)?;
    while matches!(scev.expr(expr).kind(), Kind::SExt | Kind::ZExt) {
        expr = scev.expr(expr).operands()[0];
    }
    let (Kind::Recurrence(id), &[start, step]) = (scev.expr(expr).kind(), scev.expr(expr).operands()) else {
        return None;
    };
    let (is_own, entry) = (*id == graph.id, scev.context_before_loop(graph.id));
    let is_integer = matches!(graph.function[value].ty, depan_ir::Type::Int(_));
    let start = if is_integer { scev.integer_of(start, Sign::Signed, &entry) } else { Poly::default() };
    is_own.then(|| [start, scev.integer_of(step, Sign::Signed, &entry)])
}

fn offsets<'s>(all: &'s Accesses<'_>, graph: &'s StatementGraph<'_>) -> impl Iterator<Item = &'s Poly> {
    graph
        .accesses
        .iter()
        .flat_map(|&access| all.sites.of(access))
        .filter_map(|site| Some(site.footprint.as_ref()?.address.offset()))
}

/// Margins for the first values of the rising counters, if an address makes a choice by the iteration number.
pub(super) fn first_indices(scev: &mut Scev<'_>, all: &Accesses<'_>, graph: &StatementGraph<'_>) -> Vec<Poly> {
    let is_choice = |symbol: Symbol| {
        let own = Poly::from(symbol);
        symbol.as_counter().is_none()
            && !scev.may_overflow(symbol)
            && !scev.is_invariant_symbol(symbol, graph.id)
            && scev.leaves(&own).all(|leaf| match *scev.definition(leaf) {
                Definition::Opaque(expr, _) => scev.disposition(expr, graph.id) != depan_scev::Disposition::Variant,
                _ => leaf.as_counter().is_some() || scev.is_invariant_symbol(leaf, graph.id),
            })
    };
    if !offsets(all, graph).flat_map(Poly::symbols).any(is_choice) {
        return Vec::new();
    }
    let entry = scev.context_before_loop(graph.id);
    let counters = graph.inductions.iter().filter_map(|&phi| start_and_step(scev, graph, phi)).collect_vec();
    let rising = counters.into_iter().filter(|[_, step]| step.as_constant().is_some_and(|step| step.is_positive()));
    rising
        .map(|[start, _]| start)
        .filter(|start| start.as_constant().is_none() && !scev.implies(&entry, start))
        .collect()
}

/// Margins that make one of each value that is the step of an address or of a tested counter.
pub(super) fn unit_strides(scev: &mut Scev<'_>, all: &Accesses<'_>, graph: &StatementGraph<'_>) -> Vec<Poly> {
    let tested = tested_steps(scev, graph).into_iter().map(|tested| tested.1);
    let steps = offsets(all, graph).map(|offset| offset.split(Symbol::counter(graph.id)).0).chain(tested);
    let strides = steps.filter_map(|step| match step.terms() {
        [(monomial, scale)] if step.constant().is_zero() && scale.is_positive() => {
            monomial.iter().copied().exactly_one().ok()
        }
        _ => None,
    });
    // A stride beside a shorter one is the length of a row, which is seldom one.
    let is_shortest = |&stride: &Symbol| {
        let mut with_it = offsets(all, graph).filter(|offset| offset.symbols().contains(&stride));
        with_it.all(|offset| {
            offset.terms().iter().all(|term| term.0.contains(&stride) || term.0[..] == [Symbol::counter(graph.id)])
        })
    };
    let is_given = |&stride: &Symbol| {
        matches!(scev.definition(stride), Definition::Value(..)) && scev.is_invariant_symbol(stride, graph.id)
    };
    strides
        .unique()
        .filter(is_given)
        .filter(is_shortest)
        .flat_map(|stride| [Poly::from(stride) - 1, -Poly::from(stride) + 1])
        .collect()
}
