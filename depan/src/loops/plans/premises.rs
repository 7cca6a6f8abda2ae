//! What ordinary calls make true of the steps, strides and first indices of a loop, where that may settle it.
//!
//! These are guesses. A plan that rests on one also checks it.

use depan_ir::{BlockId, Op, Predicate, Type, ValueId};
use depan_scev::{Definition, ExitCount, Kind, Poly, Scev, Sign, Symbol};
use itertools::Itertools;

use super::conditions::{Order, conjuncts};
use crate::access::{Accesses, Names};
use crate::checks::{Entry, apply};
use crate::loops::statements::StatementGraph;
use crate::report::{Check, CheckKind, Operator};

/// That a margin is not negative on entry to the loop, or that it is zero.
pub(super) struct Premise {
    kind: CheckKind,
    margin: Poly,
    is_equality: bool,
}

impl Premise {
    fn nonnegative(kind: CheckKind, margin: Poly) -> Self {
        Self { kind, margin, is_equality: false }
    }

    fn equal(kind: CheckKind, value: Poly, constant: i64) -> Self {
        Self { kind, margin: value - constant, is_equality: true }
    }

    /// Its check on entry to the focus of the core.
    pub fn check(&self, scev: &mut Scev<'_>, names: &Names<'_>) -> Option<Check> {
        let (id, margin) = (scev.focus()?, &self.margin);
        let mut entry = Entry { scev, id };
        let condition = if self.is_equality {
            let sides = [entry.poly(&(margin.clone() - margin.constant()))?, entry.poly(&(-margin.constant()).into())?];
            apply(Operator::Eq, sides)
        } else {
            entry.nonnegative(margin)?
        };
        Some(names.check(self.kind, id, condition))
    }

    pub fn margins(self) -> impl Iterator<Item = Poly> {
        self.is_equality.then(|| -&self.margin).into_iter().chain([self.margin])
    }

    /// Whether the facts on entry imply it. `None` if they rule it out, or if it changes in the loop.
    pub fn is_known(&self, scev: &mut Scev<'_>, graph: &StatementGraph<'_>) -> Option<bool> {
        let entry = scev.context_before_loop(graph.id);
        let holds = scev.implies(&entry, &self.margin) && (!self.is_equality || scev.implies(&entry, &-&self.margin));
        (scev.is_invariant_poly(&self.margin, graph.id) && (holds || !scev.implies(&entry, &(-&self.margin - 1))))
            .then_some(holds)
    }

    fn is_open(&self, scev: &mut Scev<'_>, graph: &StatementGraph<'_>) -> bool {
        self.is_known(scev, graph) == Some(false)
    }
}

/// The premises that nearly every call meets.
pub(super) fn usual(scev: &mut Scev<'_>, all: &Accesses<'_>, graph: &StatementGraph<'_>) -> Vec<Premise> {
    let mut premises = for_counts(scev, graph);
    premises.extend(first_indices(scev, all, graph));
    premises
}

/// Premises that may give a count to the exits that have none. Those for signs come first, as they often suffice.
pub(super) fn for_counts(scev: &mut Scev<'_>, graph: &StatementGraph<'_>) -> Vec<Premise> {
    let (mut signs, mut rooms) = (Vec::new(), Vec::new());
    for (condition, stays) in uncounted_tests(graph) {
        signs.extend(invariant_test(scev, graph, condition, stays));
        for Race { counter: Counter { step, sign, width, .. }, bound, order } in races(scev, graph, condition, stays) {
            let (size, last) = (order.towards(step), Poly::from(sign.unwrap_or(order.sign).limit(order.end, width)));
            let room = bound.map(|bound| order.towards(last - bound) - &size + i64::from(!order.is_inclusive));
            signs.push(Premise::nonnegative(CheckKind::Sign, size - 1));
            rooms.extend(room.map(|room| Premise::nonnegative(CheckKind::NoWrap, room)));
        }
    }
    signs.retain(|premise| premise.is_open(scev, graph));
    rooms.retain(|premise| signs.is_empty() && premise.is_open(scev, graph));
    signs.into_iter().chain(rooms).collect()
}

/// That the counts of inner loops do not wrap, as the `n + 2` of `i <= n + 1` does only if its loop never ends.
pub(super) fn inner_counts(scev: &mut Scev<'_>, graph: &StatementGraph<'_>) -> Vec<Premise> {
    let mut pending = Vec::new();
    for id in graph.flow.loop_ids().filter(|&id| id != graph.id && graph.flow.encloses(graph.id, id)) {
        let Some(count) = scev.trip_count(id).total.exact() else { continue };
        let entry = scev.context_before_loop(id);
        pending.extend(scev.integer_of(count, Sign::Unsigned, &entry).symbols());
    }
    let mut margins = Vec::new();
    while let Some(symbol) = pending.pop() {
        match scev.definition(symbol) {
            Definition::Extremum(_, a, b) => pending.extend(a.symbols().chain(b.symbols())),
            Definition::Wrap { value, low, modulus } if value.terms().len() == 1 && *value.constant() > 1 => {
                margins.push(-value + (low + modulus - 1));
            }
            _ => {}
        }
    }
    let premises = margins.into_iter().unique().map(|margin| Premise::nonnegative(CheckKind::NoWrap, margin));
    premises.filter(|premise| premise.is_open(scev, graph)).collect()
}

/// The conditions of the exits without a count, taken apart, each with the value that it needs for the loop to go on.
fn uncounted_tests(graph: &StatementGraph<'_>) -> Vec<(ValueId, bool)> {
    let function = graph.function;
    let of_exit = |&(exiting, count): &(BlockId, ExitCount)| match function[function.terminator(exiting)].op {
        Op::Branch { condition, if_true, .. } if count.exact().is_none() && count != ExitCount::Never => {
            Some((condition, graph.flow.contains(graph.id, if_true)))
        }
        _ => None,
    };
    let tests = graph.count.exits.iter().filter_map(of_exit);
    tests.flat_map(|(condition, stays)| conjuncts(function, condition, stays)).collect()
}

/// That a test which does not change in the loop has this value.
pub(super) fn invariant_test(
    scev: &mut Scev<'_>,
    graph: &StatementGraph<'_>,
    condition: ValueId,
    truth: bool,
) -> Option<Premise> {
    let (function, entry) = (graph.function, scev.context_before_loop(graph.id));
    let mut read = |value: ValueId, sign: Sign| {
        let expr = scev.expression(value).filter(|&expr| scev.is_invariant(expr, graph.id))?;
        matches!(function[value].ty, Type::Int(_)).then(|| scev.integer_of(expr, sign, &entry))
    };
    if let Op::ICmp { predicate, lhs, rhs, .. } = function[condition].op
        && let Some(order) = Order::of(if truth { predicate } else { predicate.negated() })
    {
        let margin = order.margin(read(lhs, order.sign)?, read(rhs, order.sign)?);
        return Some(Premise::nonnegative(CheckKind::Entered, margin));
    }
    Some(Premise::equal(CheckKind::Entered, read(condition, Sign::Unsigned)?, truth.into()))
}

/// The loop goes on while a counter has not passed a bound.
struct Race {
    counter: Counter,
    /// `None` for a pointer.
    bound: Option<Poly>,
    order: Order,
}

fn races(scev: &mut Scev<'_>, graph: &StatementGraph<'_>, condition: ValueId, stays: bool) -> Vec<Race> {
    let Op::ICmp { predicate, lhs, rhs, .. } = graph.function[condition].op else { return Vec::new() };
    let (predicate, entry) = (if stays { predicate } else { predicate.negated() }, scev.context_before_loop(graph.id));
    let race = |(counter, bound, predicate): (ValueId, ValueId, Predicate)| {
        let (order, counter) = (Order::of(predicate)?, Counter::of(scev, graph, counter)?);
        let expr = scev.expression(bound).filter(|&expr| scev.is_invariant(expr, graph.id))?;
        let bound = matches!(graph.function[bound].ty, Type::Int(_)).then(|| scev.integer_of(expr, order.sign, &entry));
        Some(Race { counter, bound, order })
    };
    [(lhs, rhs, predicate), (rhs, lhs, predicate.swapped())].into_iter().filter_map(race).collect()
}

/// A value that moves by the same step in each iteration, perhaps before it is extended. Both are read as signed.
struct Counter {
    start: Poly,
    step: Poly,
    width: u32,
    /// That of the extension.
    sign: Option<Sign>,
}

impl Counter {
    fn of(scev: &mut Scev<'_>, graph: &StatementGraph<'_>, value: ValueId) -> Option<Counter> {
        let (mut expr, mut sign) = (scev.expression(value)?, None);
        while let kind @ (Kind::SExt | Kind::ZExt) = scev.expr(expr).kind() {
            sign = Some(if *kind == Kind::SExt { Sign::Signed } else { Sign::Unsigned });
            expr = scev.expr(expr).operands()[0];
        }
        let (&Kind::Recurrence(id), &[start, step]) = (scev.expr(expr).kind(), scev.expr(expr).operands()) else {
            return None;
        };
        let (width, entry) = (scev.expr(expr).width(), scev.context_before_loop(graph.id));
        let is_integer = matches!(graph.function[value].ty, Type::Int(_));
        let start = if is_integer { scev.integer_of(start, Sign::Signed, &entry) } else { Poly::default() };
        (id == graph.id).then(|| Counter { start, step: scev.integer_of(step, Sign::Signed, &entry), width, sign })
    }
}

fn offsets<'s>(all: &'s Accesses<'_>, graph: &'s StatementGraph<'_>) -> impl Iterator<Item = &'s Poly> {
    graph
        .accesses
        .iter()
        .flat_map(|&access| all.sites.of(access))
        .filter_map(|site| Some(site.footprint.as_ref()?.address.offset()))
}

/// That the rising counters do not start below zero, if an address makes a choice by the iteration number.
pub(super) fn first_indices(scev: &mut Scev<'_>, all: &Accesses<'_>, graph: &StatementGraph<'_>) -> Vec<Premise> {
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
    let counters = graph.inductions.iter().filter_map(|&phi| Counter::of(scev, graph, phi)).collect_vec();
    let rising = counters.into_iter().filter(|own| own.step.as_constant().is_some_and(|step| step.is_positive()));
    rising.map(|own| Premise::nonnegative(CheckKind::Sign, own.start)).filter(|own| own.is_open(scev, graph)).collect()
}

/// That each value which is the step of an address or of a tested counter is one.
pub(super) fn unit_strides(scev: &mut Scev<'_>, all: &Accesses<'_>, graph: &StatementGraph<'_>) -> Vec<Premise> {
    let tested = uncounted_tests(graph).into_iter().flat_map(|(condition, stays)| races(scev, graph, condition, stays));
    let tested = tested.map(|race| race.counter.step).collect_vec();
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
        .map(|stride| Premise::equal(CheckKind::UnitStride, stride.into(), 1))
        .collect()
}
