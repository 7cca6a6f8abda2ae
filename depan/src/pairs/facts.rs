//! Which facts of the core go into the system of a pair. Leaving one out only adds solutions.

use depan_ir::ControlFlow;
use depan_scev::symbolic::{Executions, Fact, Model};
use depan_scev::{Poly, Symbol};

use super::pair::Pair;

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

/// Adds what both instances know of any value that they share, so that a solution is more likely to reach them.
pub(super) fn add_shared_guards(model: &mut Model<'_>) {
    let shared = model.shared_symbols_of_facts();
    model.add_facts_about(shared.iter().copied(), is_of_use_to_pairs);
    shared.into_iter().for_each(|symbol| drop(model.linear(&symbol.into())));
}
