//! Looks for an example in which one iteration reads what the iteration before has written, whatever the sizes and strides are.
//!
//! In `for k: for i: b[i + j*n] -= b[k + j*n]` it takes no special `n` for the two to meet. No check at run time can then free the
//! loop, so it is not worth a second analysis. A wrong guess here costs time or a plan, and never a wrong answer.

use depan_scev::symbolic::{Executions, Goal};
use depan_scev::{Poly, Scev, Symbol};
use itertools::Itertools;

use super::examples::distance_in;
use super::meeting::gap_between;
use super::pair::{Pair, Side};

/// Whether the second location, the first time that it runs in an iteration at `level`, is seen to be where the first location
/// was in the iteration before.
pub(crate) fn is_seen_to_hand_over(scev: &Scev<'_>, pair: &Pair<'_>, level: usize) -> bool {
    let ([write, read], same_iteration) = (&pair.sides, pair.common.same_iteration(level));
    let executions = Executions::of_points(scev, [write.context, read.context], same_iteration);
    let model = executions.model();
    let [of_write, of_read] = [write, read].map(|side| {
        scev.leaves(side.offset).filter(|leaf| leaf.as_counter().is_none()).sorted_unstable().dedup().collect_vec()
    });
    let is_one_base =
        scev.is_same_at(write.address.base(), [write.context.block(), read.context.block()], same_iteration);
    if !is_one_base || of_write != of_read || !of_write.iter().all(|&value| model.is_shared(value)) {
        return false;
    }

    let mut zeros = Vec::new();
    split_by_strides(gap_between(model, write.offset, read.offset), &|symbol| model.is_shared(symbol), &mut zeros);
    // A size or a product that is left in a subscript could be chosen to make the two meet.
    let could_be_tuned =
        |symbol: Symbol| symbol.as_counter().is_none() && model.is_shared(symbol) || !model.is_linearly_defined(symbol);
    if zeros.iter().flat_map(Poly::symbols).any(could_be_tuned) {
        return false;
    }
    let inner_counters = |side: &Side<'_>| {
        let inner_loops = scev.flow().nest_of(side.context.block()).into_iter().skip(level + 1);
        inner_loops.map(|id| Poly::from(Symbol::counter(id)))
    };
    zeros.extend(inner_counters(read).map(|counter| model.second(&counter)));
    zeros.push(distance_in(model, pair.common.loops[level]) - 1);
    // A later iteration of an inner loop might reach the read only by running past the end of its row.
    let early = inner_counters(write).collect_vec();
    // The search takes its goals in order, and the counters have to be set before the gaps.
    let exact = zeros.iter().rev().map(|zero| Goal::exactly(zero, 0));
    let goals = exact.chain(early.iter().map(|counter| Goal::at_most(counter, 1))).collect_vec();
    executions.sample().is_some_and(|sample| sample.with(&goals).is_some())
}

/// Adds the polynomials that are all zero where `gap` is zero for every value of the strides.
fn split_by_strides(gap: Poly, is_shared: &impl Fn(Symbol) -> bool, zeros: &mut Vec<Poly>) {
    let factors = gap.terms().iter().filter(|term| term.0.len() > 1).flat_map(|term| term.0.iter().copied());
    match factors.into_iter().find(|&factor| factor.as_counter().is_none() && is_shared(factor)) {
        Some(stride) => {
            let (subscript, rest) = gap.split(stride);
            split_by_strides(subscript, is_shared, zeros);
            split_by_strides(rest, is_shared, zeros);
        }
        None => zeros.push(gap),
    }
}
