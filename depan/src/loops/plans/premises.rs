//! What ordinary calls make true of the steps, strides and first indices of a loop, where that may settle it.
//!
//! These are guesses. A plan that rests on one also checks it.

use depan_ir::{Op, Type, ValueId};
use depan_scev::{Definition, Disposition, ExitCount, Kind, Poly, Scev, Sign, Symbol};
use itertools::Itertools;

use crate::checks::{Requirement, Standing};
use crate::loops::conditions::{Comparison, Inequality, Test};
use crate::loops::statements::StatementGraph;
use crate::report::CheckKind;

/// Keeps the premises that only a check can tell.
fn open(scev: &mut Scev<'_>, premises: impl IntoIterator<Item = Requirement>) -> Vec<Requirement> {
    premises.into_iter().filter(|premise| premise.standing(scev) == Standing::Open).collect()
}

/// The premises that nearly every call meets.
pub(crate) fn usual(scev: &mut Scev<'_>, graph: &StatementGraph<'_>) -> Vec<Requirement> {
    let mut premises = for_counts(scev, graph);
    premises.extend(first_indices(scev, graph));
    premises
}

/// Premises that may give a count to the exits that have none.
///
/// For `i < n; i += step`, these are first that `step` is positive, which often suffices. Once no such sign is open, they are that
/// `n` leaves room for one more step below the end of the type.
pub(super) fn for_counts(scev: &mut Scev<'_>, graph: &StatementGraph<'_>) -> Vec<Requirement> {
    let mut signs = Vec::new();
    let mut rooms = Vec::new();
    for test in tests_for_staying(graph) {
        signs.extend(invariant_test(scev, graph, test));
        for BoundedCounter { counter, bound, inequality } in bounded_counters(scev, graph, test) {
            let step_towards_bound = inequality.towards(counter.step);
            if let Some(bound) = bound {
                let sign = counter.extension.unwrap_or(inequality.sign);
                let end_of_type = Poly::from(sign.limit(inequality.end, counter.width));
                let room = inequality.towards(end_of_type - bound) + i64::from(!inequality.is_inclusive);
                rooms.push(Requirement::nonnegative(CheckKind::NoWrap, graph.id, &(room - &step_towards_bound)));
            }
            signs.push(Requirement::nonnegative(CheckKind::Sign, graph.id, &(step_towards_bound - 1)));
        }
    }
    let signs = open(scev, signs);
    if signs.is_empty() { open(scev, rooms) } else { signs }
}

/// Premises that the counts of inner loops do not wrap. The count `n + 2` of `i <= n + 1` wraps only if its loop never ends.
pub(crate) fn inner_counts(scev: &mut Scev<'_>, graph: &StatementGraph<'_>) -> Vec<Requirement> {
    let mut pending = Vec::new();
    for inner in graph.flow.loop_ids().filter(|&id| id != graph.id && graph.flow.encloses(graph.id, id)) {
        let Some(count) = scev.trip_count(inner).total.exact() else { continue };
        let entry = scev.context_before_loop(inner);
        pending.extend(scev.integer_of(count, Sign::Unsigned, &entry).symbols());
    }
    let mut margins = Vec::new();
    while let Some(symbol) = pending.pop() {
        match scev.definition(symbol) {
            Definition::Extremum(_, first, second) => pending.extend(first.symbols().chain(second.symbols())),
            Definition::Wrap { value, low, modulus } if is_bound_with_overshoot(value) => {
                let greatest = low + modulus - 1;
                margins.push(-value + greatest);
            }
            _ => {}
        }
    }
    open(
        scev,
        margins.into_iter().unique().map(|margin| Requirement::nonnegative(CheckKind::NoWrap, graph.id, &margin)),
    )
}

/// Premises that a stride in bytes is a whole number of elements, where an address divides it by their size.
pub(crate) fn whole_elements(scev: &mut Scev<'_>, graph: &StatementGraph<'_>) -> Vec<Requirement> {
    let margins = offsets(graph).flat_map(|offset| scev.exact_division_margins(offset)).unique().collect_vec();
    open(scev, margins.iter().map(|margin| Requirement::nonnegative(CheckKind::NonzeroStride, graph.id, margin)))
}

/// Whether a count is one value plus at least 2, as `n + 2` is.
fn is_bound_with_overshoot(count: &Poly) -> bool {
    count.terms().len() == 1 && *count.constant() > 1
}

/// Premises that the rising counters do not start below zero, if an address has a term such as `max(i, 0)` or `i % 4`.
pub(super) fn first_indices(scev: &mut Scev<'_>, graph: &StatementGraph<'_>) -> Vec<Requirement> {
    if !offsets(graph).flat_map(Poly::symbols).any(|symbol| is_piecewise_in_counters(scev, graph, symbol)) {
        return Vec::new();
    }
    let counters = graph.inductions.iter().filter_map(|&phi| Counter::of(scev, graph, phi)).collect_vec();
    let rising =
        counters.into_iter().filter(|counter| counter.step.as_constant().is_some_and(|step| step.is_positive()));
    open(scev, rising.map(|counter| Requirement::nonnegative(CheckKind::Sign, graph.id, &counter.start)))
}

/// Whether a symbol changes in the loop, by a rule that has cases, and depends on nothing that changes but the counters.
fn is_piecewise_in_counters(scev: &Scev<'_>, graph: &StatementGraph<'_>, symbol: Symbol) -> bool {
    let follows_from_counters = |leaf: Symbol| match *scev.definition(leaf) {
        Definition::Opaque(expr, _) => scev.disposition(expr, graph.id) != Disposition::Variant,
        _ => leaf.as_counter().is_some() || scev.is_invariant_symbol(leaf, graph.id),
    };
    symbol.as_counter().is_none()
        && !scev.may_overflow(symbol)
        && !scev.is_invariant_symbol(symbol, graph.id)
        && scev.leaves(&Poly::from(symbol)).all(follows_from_counters)
}

/// Premises that the run-time strides of the loop are one, as `incx` mostly is in `x[i * incx]`. A stride is a value by which an
/// address or a tested counter moves in each iteration.
pub(super) fn unit_strides(scev: &mut Scev<'_>, graph: &StatementGraph<'_>) -> Vec<Requirement> {
    let counter = Symbol::counter(graph.id);
    let mut steps = offsets(graph).map(|offset| offset.split(counter).0).collect_vec();
    for test in tests_for_staying(graph) {
        steps.extend(bounded_counters(scev, graph, test).into_iter().map(|bounded| bounded.counter.step));
    }
    let is_invariant_value = |&stride: &Symbol| {
        matches!(scev.definition(stride), Definition::Value(..)) && scev.is_invariant_symbol(stride, graph.id)
    };
    // In `a[i * lda + j]` something else moves within the stride, so `lda` is the length of a row, which is seldom one.
    let is_not_a_row = |&stride: &Symbol| {
        let with_stride = offsets(graph).filter(|offset| offset.symbols().contains(&stride));
        with_stride.flat_map(Poly::terms).all(|(monomial, _)| monomial.contains(&stride) || monomial[..] == [counter])
    };
    let strides = steps.iter().filter_map(only_factor).unique().filter(is_invariant_value).filter(is_not_a_row);
    strides.map(|stride| Requirement::equal(CheckKind::UnitStride, graph.id, stride.into(), 1)).collect()
}

/// The symbol of which a polynomial is a positive multiple.
fn only_factor(poly: &Poly) -> Option<Symbol> {
    let [(monomial, coefficient)] = poly.terms() else { return None };
    let [symbol] = monomial[..] else { return None };
    (poly.constant().is_zero() && coefficient.is_positive()).then_some(symbol)
}

/// The premise that a test passes. `None` if the test may change in the loop.
pub(super) fn invariant_test(scev: &mut Scev<'_>, graph: &StatementGraph<'_>, test: Test) -> Option<Requirement> {
    if let Some(Comparison { predicate, lhs, rhs }) = test.comparison(graph.function)
        && let Some(inequality) = Inequality::of(predicate)
    {
        let lhs = invariant_integer(scev, graph, lhs, inequality.sign)?;
        let rhs = invariant_integer(scev, graph, rhs, inequality.sign)?;
        return Some(Requirement::nonnegative(CheckKind::Entered, graph.id, &inequality.margin(lhs, rhs)));
    }
    let bit = invariant_integer(scev, graph, test.condition, Sign::Unsigned)?;
    Some(Requirement::equal(CheckKind::Entered, graph.id, bit, test.truth.into()))
}

/// The value on entry of an integer that the loop does not change.
fn invariant_integer(scev: &mut Scev<'_>, graph: &StatementGraph<'_>, value: ValueId, sign: Sign) -> Option<Poly> {
    let expr = scev.expression(value)?;
    if !scev.is_invariant(expr, graph.id) || !matches!(graph.function[value].ty, Type::Int(_)) {
        return None;
    }
    let entry = scev.context_before_loop(graph.id);
    Some(scev.integer_of(expr, sign, &entry))
}

/// The tests that have to pass for the loop not to take an exit that has no count.
fn tests_for_staying(graph: &StatementGraph<'_>) -> Vec<Test> {
    let mut tests = Vec::new();
    for &(exiting, count) in &graph.count.exits {
        if count.exact().is_none()
            && count != ExitCount::Never
            && let Op::Branch { condition, if_true, .. } = graph.function[graph.function.terminator(exiting)].op
        {
            tests.extend(Test { condition, truth: graph.flow.contains(graph.id, if_true) }.conjuncts(graph.function));
        }
    }
    tests
}

/// The loop goes on while a counter has not passed a bound that does not change.
struct BoundedCounter {
    counter: Counter,
    /// `None` for a pointer.
    bound: Option<Poly>,
    /// With the counter on its left.
    inequality: Inequality,
}

/// The ways to read a test as a counter against a bound.
fn bounded_counters(scev: &mut Scev<'_>, graph: &StatementGraph<'_>, test: Test) -> Vec<BoundedCounter> {
    let Some(comparison) = test.comparison(graph.function) else { return Vec::new() };
    let with_counter_on_left = |Comparison { predicate, lhs, rhs }: Comparison| {
        let inequality = Inequality::of(predicate)?;
        let counter = Counter::of(scev, graph, lhs)?;
        let is_bound = scev.expression(rhs).is_some_and(|bound| scev.is_invariant(bound, graph.id));
        is_bound.then(|| BoundedCounter {
            counter,
            bound: invariant_integer(scev, graph, rhs, inequality.sign),
            inequality,
        })
    };
    [comparison, comparison.swapped()].into_iter().filter_map(with_counter_on_left).collect()
}

/// A value that moves by the same step in each iteration, perhaps before it is extended.
struct Counter {
    /// Both are read as signed. The start of a pointer is given as zero.
    start: Poly,
    step: Poly,
    /// In bits, before any extension.
    width: u32,
    extension: Option<Sign>,
}

impl Counter {
    fn of(scev: &mut Scev<'_>, graph: &StatementGraph<'_>, value: ValueId) -> Option<Counter> {
        let mut expr = scev.expression(value)?;
        let mut extension = None;
        while let kind @ (Kind::SExt | Kind::ZExt) = scev.expr(expr).kind() {
            extension = Some(if *kind == Kind::SExt { Sign::Signed } else { Sign::Unsigned });
            expr = scev.expr(expr).operands()[0];
        }
        let recurrence = scev.expr(expr);
        let &[start, step] = recurrence.operands() else { return None };
        if *recurrence.kind() != Kind::Recurrence(graph.id) {
            return None;
        }
        let width = recurrence.width();
        let entry = scev.context_before_loop(graph.id);
        let is_integer = matches!(graph.function[value].ty, Type::Int(_));
        let start = if is_integer { scev.integer_of(start, Sign::Signed, &entry) } else { Poly::default() };
        Some(Counter { start, step: scev.integer_of(step, Sign::Signed, &entry), width, extension })
    }
}

/// The offsets of the loop's sites.
fn offsets<'g>(graph: &StatementGraph<'g>) -> impl Iterator<Item = &'g Poly> {
    graph.sites().filter_map(|site| site.footprint.as_ref()).map(|footprint| footprint.address.offset())
}
