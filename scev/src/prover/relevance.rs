//! Chooses the facts that go into a model. Leaving one out only adds solutions.

use depan_ir::BlockId;
use smallvec::SmallVec;

use super::Prover;
use super::model::Model;
use crate::facts::{Context, Fact, Relation, Scope};
use crate::integer::Symbol;

/// The leaves that the facts of a point tie to some symbols, directly or through other facts.
#[derive(Clone, Debug)]
pub struct Bearing {
    leaves: SmallVec<[Symbol; 16]>,
    /// Whether the search ended at a limit, so that there may be more.
    is_cut_short: bool,
}

impl Prover<'_> {
    pub fn bearing_on(&self, context: &Context, symbols: impl IntoIterator<Item = Symbol>) -> Bearing {
        let Choice { relevant, is_cut_short, .. } = Model::of_point(self, context).choose_facts(symbols, |_, _| true);
        Bearing { leaves: relevant, is_cut_short }
    }

    /// Drops the nearest scopes of a context, up to the first that says something of either bearing. The block of the result is
    /// the header of its loop, or the entry.
    pub fn cut_back(&self, context: &Context, bearings: [&Bearing; 2]) -> Context {
        let is_relevant = |leaf: Symbol| bearings.iter().any(|bearing| bearing.leaves.contains(&leaf));
        let is_chosen = |relation: &Relation| {
            relation.leaves.iter().any(|&leaf| is_relevant(leaf))
                && relation.leaves.iter().all(|&leaf| !self.has_finished(leaf, context) || is_relevant(leaf))
        };
        let bears = |scope: &&Scope| {
            !scope.is_sealed()
                || scope.bounds.iter().any(|bound| self.symbols.leaves_of(bound.symbol).all(is_relevant))
                || scope.relations.iter().any(is_chosen)
        };
        let nearest = self.scopes.of(context).find(bears);
        let stays_whole = bearings.iter().any(|bearing| bearing.is_cut_short)
            || context.omissions.distant_guards
            || nearest.is_some_and(|scope| !scope.is_sealed());
        // Of a block, a model asks only which loops it is in.
        let block = self.flow.loop_of(context.block).map_or(BlockId::new(0), |id| self.flow[id].header);
        let kept = if stays_whole { context.clone() } else { context.cut_back_to(nearest) };
        kept.at(block)
    }

    /// Whether a leaf is the counter of a loop that the point has left.
    fn has_finished(&self, leaf: Symbol, context: &Context) -> bool {
        leaf.as_counter().is_some_and(|id| !self.flow.contains(id, context.block))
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
                        let is_finished =
                            |leaf: &Symbol| prover.has_finished(*leaf, context) && !relevant.contains(leaf);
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
