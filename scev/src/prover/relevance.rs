//! Chooses the facts that go into a model. Leaving one out only adds solutions.

use depan_ir::{BlockId, LoopId};
use smallvec::SmallVec;

use super::model::Model;
use crate::facts::{Context, Fact, Relation, Scope};
use crate::integer::Symbol;

/// All that two points say of some symbols. Where it is equal, so are the constraints that a model gets for those.
///
/// The blocks of a loop mostly differ in guards on other values, so it lets a client ask once for many of them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bearing {
    contexts: SmallVec<[Context; 2]>,
    same_iteration: Option<LoopId>,
}

impl Bearing {
    /// Whether both points say the same, so that swapping the executions of a solution gives another.
    pub fn is_symmetric(&self) -> bool {
        self.contexts.first() == self.contexts.last()
    }
}

struct Choice<'m> {
    /// Each with whether it is of the second execution.
    taken: SmallVec<[(&'m Relation, bool); 16]>,
    /// The leaves of the symbols asked about, and of those facts.
    relevant: SmallVec<[Symbol; 16]>,
    is_cut_short: bool,
}

impl<'m> Model<'m> {
    /// Adds the facts that bear on these symbols, directly or through other facts, and that `admits` lets in.
    pub fn add_facts_about(
        &mut self,
        symbols: impl IntoIterator<Item = Symbol>,
        admits: impl Fn(&Self, &Fact) -> bool,
    ) {
        let Choice { taken, is_cut_short, .. } = self.choose_facts(symbols, admits);
        self.omissions.surplus_facts |= is_cut_short;
        for &(relation, is_second) in &taken {
            let is_also_in_first =
                || taken.iter().any(|&(other, of_second)| std::ptr::eq(other, relation) && !of_second);
            let is_repeat = is_second && is_also_in_first() && relation.leaves.iter().all(|&leaf| self.is_shared(leaf));
            if !is_repeat {
                self.add_fact(&relation.fact, is_second);
            }
        }
    }

    /// What [`Self::add_facts_about`] would draw on, which takes far less time than adding it.
    pub fn bearing_on(
        &self,
        symbols: impl IntoIterator<Item = Symbol>,
        admits: impl Fn(&Self, &Fact) -> bool,
    ) -> Bearing {
        let prover = self.prover;
        let Choice { taken, relevant, is_cut_short } = self.choose_facts(symbols, admits);
        let is_relevant = |symbol: Symbol| prover.symbols.leaves_of(symbol).all(|leaf| relevant.contains(&leaf));
        let cut_back = |(context, is_second): (&Context, bool)| {
            let is_taken = |relation: &Relation| {
                taken.iter().any(|&(other, of_second)| std::ptr::eq(other, relation) && of_second == is_second)
            };
            let bears = |scope: &&Scope| {
                !scope.is_sealed()
                    || scope.bounds.iter().any(|bound| is_relevant(bound.symbol))
                    || scope.relations.iter().any(is_taken)
            };
            let nearest = prover.scopes.of(context).find(bears);
            let is_whole =
                is_cut_short || context.omissions.distant_guards || nearest.is_some_and(|scope| !scope.is_sealed());
            // Of a block, a model asks only which loops it is in.
            let block = prover.flow.loop_of(context.block).map_or(BlockId::new(0), |id| prover.flow[id].header);
            let bearing = if is_whole { context.clone() } else { context.cut_back_to(nearest) };
            bearing.at(block)
        };
        Bearing { contexts: self.sides().map(cut_back).collect(), same_iteration: self.same_iteration }
    }

    /// Each context, with whether it is the second.
    fn sides(&self) -> impl Iterator<Item = (&'m Context, bool)> + use<'m> {
        std::iter::once((self.first, false)).chain(self.second.map(|second| (second, true)))
    }

    fn choose_facts(
        &self,
        symbols: impl IntoIterator<Item = Symbol>,
        admits: impl Fn(&Self, &Fact) -> bool,
    ) -> Choice<'m> {
        let prover = self.prover;
        let mut relevant = SmallVec::<[Symbol; 16]>::new();
        for symbol in symbols {
            prover.symbols.gather_leaves_of(symbol, &mut relevant);
        }
        let mut filter = 0;
        let mut first_scope = u32::MAX;
        let note = |leaf: Symbol, filter: &mut u64, first_scope: &mut u32| {
            *filter |= leaf.filter_bit();
            *first_scope = prover.symbols[leaf].first_related.get().min(*first_scope);
        };
        for &leaf in &relevant {
            note(leaf, &mut filter, &mut first_scope);
        }
        let mut taken: SmallVec<[(&Relation, bool); 16]> = SmallVec::new();
        // By side and position in its context, whether a fact has been taken or refused.
        let mut settled: [SmallVec<[bool; 64]>; 2] = Default::default();
        let mut is_cut_short = false;
        // A fact that is taken may make more leaves relevant, so the search repeats until none is new.
        let mut searched = 0;
        while searched < relevant.len() {
            searched = relevant.len();
            for ((context, is_second), settled) in self.sides().zip(&mut settled) {
                let mut passed = 0;
                'scopes: for scope in prover.scopes.of(context) {
                    // The cut-off moves with each fact taken. It depends on earlier queries, so it must skip nothing.
                    if scope.number < first_scope {
                        break;
                    }
                    passed += scope.relations.len();
                    if scope.related & filter == 0 {
                        continue;
                    }
                    if settled.len() < passed {
                        settled.resize(passed, false);
                    }
                    for (relation, is_settled) in
                        scope.relations.iter().zip(&mut settled[passed - scope.relations.len()..])
                    {
                        // The bounds of a finished loop matter only if its counter does.
                        let is_finished = |leaf: &Symbol| {
                            leaf.as_counter()
                                .is_some_and(|id| !relevant.contains(leaf) && !prover.flow.contains(id, context.block))
                        };
                        let is_candidate = !*is_settled
                            && relation.filter & filter != 0
                            && relation.leaves.iter().any(|leaf| relevant.contains(leaf));
                        if !is_candidate || relation.leaves.iter().any(is_finished) {
                            continue;
                        }
                        *is_settled = true;
                        if !admits(self, &relation.fact) {
                            continue;
                        }
                        if taken.len() == prover.limits.facts {
                            is_cut_short = true;
                            break 'scopes;
                        }
                        taken.push((relation, is_second));
                        for &leaf in &relation.leaves {
                            if !relevant.contains(&leaf) {
                                relevant.push(leaf);
                                note(leaf, &mut filter, &mut first_scope);
                            }
                        }
                    }
                }
            }
        }
        Choice { taken, relevant, is_cut_short }
    }

    /// The symbols that the facts of its points mention and that all its executions share, nearest first and with
    /// repeats, as many as a system has room for.
    pub fn shared_symbols_of_facts(&self) -> Vec<Symbol> {
        let scopes = std::iter::once(self.first).chain(self.second).flat_map(|context| self.prover.scopes.of(context));
        let symbols = scopes.flat_map(|scope| {
            let related = scope.relations.iter().flat_map(|relation| relation.leaves.clone());
            scope.bounds.iter().map(|bound| bound.symbol).chain(related)
        });
        symbols.filter(|&symbol| self.is_shared(symbol)).take(self.prover.limits.facts).collect()
    }
}
