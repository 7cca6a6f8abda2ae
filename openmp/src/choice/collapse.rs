//! Makes the directive of a short loop apply to the loops inside it too.
//!
//! # Why two loops may be collapsed
//!
//! The outer loop does nothing but run the inner one, whose header does not change. The outer plan keeps apart the iterations with
//! different outer counters, and the inner plan those with the same. The checks of the inner plan are among those of the outer.
//!
//! Both plans copy the same variables, so no value passes between two inner iterations in a copy. Whether a copy needs its first value
//! is for the outer plan to say. `lastprivate` and `linear` speak of the last or the nth iteration, which would now be another, so they
//! rule it out. Each count is proved to fit its counter, and both compilers multiply the counts in 64 bits.

use depan::Analyser;
use depan_ir::LoopId;
use rustc_hash::FxHashMap;

use super::offers::Offers;
use super::size_test::LEAST_OPERATIONS;
use crate::directive::{Clause, Directive, Schedule};
use crate::work::{Estimator, Work};

/// A loop with fewer iterations leaves threads idle, or shares its work unevenly.
pub(super) const SHORT_COUNT: f64 = 16.0;

/// `collapse` divides in each iteration and keeps a loop from being vectorized, which a body with fewer operations would feel.
const LEAST_COLLAPSED_BODY: f64 = 50.0;

/// Adds inner loops to the directive of `outermost`, which has `count` iterations, until they are enough or the next cannot join.
pub(super) fn extend(
    offers: &Offers<'_, '_>,
    directive: &mut Directive,
    outermost: LoopId,
    mut count: f64,
    analyser: &mut Analyser<'_>,
    estimator: &mut Estimator<'_>,
) {
    let mut last = outermost;
    while count < SHORT_COUNT
        && let &[inner] = &offers.flow[last].children[..]
    {
        let work = estimator.work(analyser.scev(), inner);
        if offers.flow[inner].children.is_empty() && is_better_alone(&work) {
            return;
        }
        let Some(counter) = counter_if_it_joins(offers, directive, [outermost, last, inner], analyser) else { return };
        directive.depth += 1;
        directive.sharing.retain(|(_, name)| *name != counter);
        if work.is_triangular {
            directive.schedule = Schedule::Dynamic;
        }
        count *= work.constant_count.unwrap_or(f64::INFINITY);
        last = inner;
    }
}

/// Whether an innermost loop has a cheap body, and may be long enough for a directive of its own.
fn is_better_alone(work: &Work) -> bool {
    work.guess(1.0) / work.constant_count.unwrap_or(1.0) < LEAST_COLLAPSED_BODY && work.most() >= LEAST_OPERATIONS
}

/// The variable of `inner`, if the directive for the loops from `outermost` to `last` may apply to it too.
fn counter_if_it_joins(
    offers: &Offers<'_, '_>,
    directive: &Directive,
    [outermost, last, inner]: [LoopId; 3],
    analyser: &mut Analyser<'_>,
) -> Option<String> {
    let Offers { file, function, flow, uses, analysis } = *offers;
    let (source, code) = (file.source().ok()?, file.code_of(function, flow, inner, uses).ok()?);
    let proposer = offers.proposer(&code, analyser).ok()?;
    let own = proposer.propose(&offers.plan(inner).ok()?, analyser, analysis, file.compiler).ok()?.directive;
    let counter = proposer.names().statement.counter.clone();

    let is_perfect = source.is_sole_statement(code.source.line, file.place_of(function, flow, last)?.location.line);
    let scev = analyser.scev();
    let bounds = [scev.trip_count(inner).total.exact(), scev.expression(proposer.header.start)];
    let is_rectangular = bounds.iter().all(|bound| bound.is_some_and(|bound| scev.is_invariant(bound, outermost)));
    let has_same_checks = own.conditions.iter().all(|condition| directive.conditions.contains(condition));
    let has_same_copies = copies(directive, &counter) == copies(&own, &counter)
        && !directive.sharing.iter().any(|(clause, _)| matches!(clause, Clause::LastPrivate | Clause::Linear(_)));
    let counts_plainly = [directive.schedule, own.schedule] == [Schedule::Default; 2];
    (is_perfect && is_rectangular && has_same_checks && has_same_copies && counts_plainly).then_some(counter)
}

/// By each variable but a counter, its operator if it is a reduction.
fn copies<'d>(directive: &'d Directive, counter: &str) -> FxHashMap<&'d str, Option<&'d str>> {
    let operator = |clause: &Clause| if let Clause::Reduction(operator) = *clause { Some(operator) } else { None };
    directive
        .sharing
        .iter()
        .filter(|(_, name)| name != counter)
        .map(|(clause, name)| (&**name, operator(clause)))
        .collect()
}
