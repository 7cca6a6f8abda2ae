//! Chooses the facts that go into a model. Leaving one out only adds solutions.

use smallvec::SmallVec;

use super::model::Model;
use crate::facts::{Fact, Relation};
use crate::integer::Symbol;

impl Model<'_> {
    /// Adds the facts that bear on these symbols, directly or through other facts, and that `admits` lets in.
    pub fn add_facts_about(
        &mut self,
        symbols: impl IntoIterator<Item = Symbol>,
        admits: impl Fn(&Self, &Fact) -> bool,
    ) {
        let prover = self.prover;
        let mut relevant = SmallVec::<[Symbol; 16]>::new();
        symbols.into_iter().for_each(|symbol| prover.symbols.gather_leaves_of(symbol, &mut relevant));
        let (mut filter, mut first_scope) = (0, u32::MAX);
        let note = |leaf: Symbol, filter: &mut u64, first_scope: &mut u32| {
            *filter |= leaf.filter_bit();
            *first_scope = prover.symbols[leaf].first_related.get().min(*first_scope);
        };
        relevant.iter().for_each(|&leaf| note(leaf, &mut filter, &mut first_scope));
        let most = if self.second.is_some() { prover.limits.facts } else { prover.limits.facts / 3 };
        let mut taken: SmallVec<[(&Relation, bool); 16]> = SmallVec::new();
        let mut known = 0;
        while std::mem::replace(&mut known, relevant.len()) < relevant.len() {
            for (context, is_second) in std::iter::once((self.first, false)).chain(self.second.zip(Some(true))) {
                'scopes: for scope in prover.scopes.of(context) {
                    // The cut-off moves with each fact taken. It depends on earlier queries, so it must skip nothing.
                    if scope.number < first_scope {
                        break;
                    }
                    for relation in if scope.related & filter == 0 { &[][..] } else { &scope.relations } {
                        // The bounds of a finished loop matter only if its counter does.
                        let is_finished = |leaf: &Symbol| {
                            leaf.as_counter().is_some_and(|id| !prover.flow.contains(id, context.block))
                                && !relevant.contains(leaf)
                        };
                        if relation.filter & filter == 0
                            || taken.iter().any(|&(other, side)| std::ptr::eq(other, relation) && side == is_second)
                            || !relation.leaves.iter().any(|leaf| relevant.contains(leaf))
                            || relation.leaves.iter().any(is_finished)
                            || !admits(self, &relation.fact)
                        {
                            continue;
                        }
                        if taken.len() == most {
                            self.omissions.surplus_facts = true;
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
        for &(relation, is_second) in &taken {
            let in_first = || taken.iter().any(|&(other, side)| std::ptr::eq(other, relation) && !side);
            if !(is_second && in_first() && relation.leaves.iter().all(|&leaf| self.is_shared(leaf))) {
                self.add_fact(&relation.fact, is_second);
            }
        }
    }

    /// The symbols that the facts of its points mention and that all its executions share, nearest first and with
    /// repeats, as many as a system has room for.
    pub fn shared_symbols_of_facts(&self) -> Vec<Symbol> {
        let scopes = std::iter::once(self.first).chain(self.second).flat_map(|context| self.prover.scopes.of(context));
        let symbols = scopes.flat_map(|scope| {
            let related = scope.relations.iter().flat_map(|relation| relation.leaves.clone());
            scope.bounds.iter().map(|bound| bound.0).chain(related)
        });
        symbols.filter(|&symbol| self.is_shared(symbol)).take(self.prover.limits.facts).collect()
    }
}
