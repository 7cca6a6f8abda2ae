//! Which facts of the core go into the system of a pair. Leaving one out only adds solutions.

use depan_ir::ControlFlow;
use depan_scev::symbolic::{Bearing, Executions, Fact, Interval, Model};
use depan_scev::{Context, Poly, Scev, Symbol};
use itertools::{Itertools, iproduct};
use smallvec::SmallVec;

use super::pair::Pair;

/// A loop with more iterations than this has every direction, and more than one distance in each.
const FEW_ITERATIONS: i64 = 3;

/// A product that differs between the instances is a variable that nothing else constrains, so a fact about one only
/// makes the system larger.
fn is_of_use_to_pairs(model: &Model<'_>, fact: &Fact) -> bool {
    model.ties_all_terms(fact)
}

/// Says that both instances run: adds the facts that bear on their iterations or on `subjects`.
pub(super) fn add_domain<P>(
    executions: &mut Executions<'_, P>,
    flow: &ControlFlow,
    pair: &Pair<'_>,
    subjects: &[&Poly],
) {
    let nests = pair.sides.each_ref().map(|side| flow.nest_of(side.context.block()));
    let counters = nests.iter().flatten().map(|&id| Symbol::counter(id));
    executions.add_facts_about(counters.chain(subjects.iter().flat_map(|poly| poly.symbols())), is_of_use_to_pairs);
    for (nest, is_second) in nests.iter().zip([false, true]) {
        // A loop around only one of the two still has to get as far as the access.
        nest[pair.common.loops.len()..].iter().for_each(|&id| executions.add_iteration(id, is_second));
    }
}

/// All that [`add_domain`] without subjects depends on.
pub(super) fn bearing_on_domain(executions: &Executions<'_, Context>, flow: &ControlFlow, pair: &Pair<'_>) -> Bearing {
    let counters = pair.sides.iter().flat_map(|side| flow.nest_of(side.context.block())).map(Symbol::counter);
    executions.model().bearing_on(counters, is_of_use_to_pairs)
}

/// Adds what both instances know of any value that they share, so that a solution is more likely to reach them.
pub(super) fn add_shared_guards(model: &mut Model<'_>) {
    let shared = model.shared_symbols_of_facts();
    model.add_facts_about(shared.iter().copied(), is_of_use_to_pairs);
    shared.into_iter().for_each(|symbol| drop(model.linear(&symbol.into())));
}

/// Whether the guards look as if they rule out some pairs of iterations from `level` inwards: a loop is very short, or
/// two facts bound one sum of counters from opposite sides. `if (i == k)` has two such facts, and so have the two arms of
/// `if (i < k)` together. A wrong "no" only leaves the widest vector.
pub(super) fn may_narrow_iterations(scev: &Scev<'_>, pair: &Pair<'_>, level: usize) -> bool {
    let counters = || pair.common.loops.iter().skip(level).map(|&id| Symbol::counter(id));
    let guards = pair.sides.each_ref().map(|side| side.address.guards());
    let is_short = |(context, counter): (&Context, Symbol)| {
        let Interval { low, high, .. } = scev.interval(&counter.into(), context);
        high.is_some_and(|last| last - low.unwrap_or_default() < FEW_ITERATIONS)
    };
    if iproduct!(guards, counters()).any(is_short) {
        return true;
    }
    let has_counter = |row: &&Poly| scev.leaves(row).any(|leaf| counters().contains(&leaf));
    let facts = guards.into_iter().flat_map(|context| scev.relations(context));
    let rows: SmallVec<[&Poly; 16]> = facts.filter_map(Fact::as_row).filter(has_counter).collect();
    rows.iter().tuple_combinations().any(|(first, second)| are_opposite(first, second))
}

/// Whether the sum of two polynomials is a constant.
fn are_opposite(first: &Poly, second: &Poly) -> bool {
    let [first, second] = [first.terms(), second.terms()];
    first.len() == second.len() && first.iter().zip(second).all(|((x, a), (y, b))| x == y && (a + b).is_zero())
}
