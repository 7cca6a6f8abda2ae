//! Chooses the facts that go into a model. Leaving one out only adds solutions.

use smallvec::SmallVec;

use super::context::Relation;
use super::{Fact, Model, Monomial, Poly, Symbol};

impl Model<'_> {
    /// Adds the facts that bear on these polynomials, directly or through other facts.
    pub(crate) fn add_facts_about(&mut self, polys: &[&Poly]) {
        let mut leaves = SmallVec::new();
        polys.iter().for_each(|poly| self.scev.symbols.gather_leaves(poly, &mut leaves));
        self.add_facts_on(leaves);
    }

    /// Adds the facts that bear on these polynomials, or on the iteration of any loop around either point.
    pub fn add_facts_about_iterations_and(&mut self, polys: &[&Poly]) {
        let (flow, mut leaves) = (self.scev.flow, SmallVec::new());
        for context in std::iter::once(self.first).chain(self.second) {
            let loops = std::iter::successors(flow.loop_of(context.block), |&id| flow[id].parent);
            loops.for_each(|id| leaves.push(Symbol::counter(id)));
        }
        polys.iter().for_each(|poly| self.scev.symbols.gather_leaves(poly, &mut leaves));
        self.add_facts_on(leaves);
    }

    fn add_facts_on(&mut self, mut relevant: SmallVec<[Symbol; 16]>) {
        let scev = self.scev;
        let (mut filter, mut first_layer) = (0, u32::MAX);
        let note = |leaf: Symbol, filter: &mut u64, first_layer: &mut u32| {
            *filter |= leaf.filter_bit();
            *first_layer = scev.symbols[leaf].first_related.get().min(*first_layer);
        };
        relevant.iter().for_each(|&leaf| note(leaf, &mut filter, &mut first_layer));
        let most = if self.second.is_some() { scev.limits.facts } else { scev.limits.facts / 3 };
        let mut taken: SmallVec<[(&Relation, bool); 16]> = SmallVec::new();
        let mut known = 0;
        while std::mem::replace(&mut known, relevant.len()) < relevant.len() {
            for (context, is_second) in std::iter::once((self.first, false)).chain(self.second.zip(Some(true))) {
                'layers: for layer in scev.layers.of(context) {
                    // The cut-off moves with each fact taken. It depends on earlier queries, so it must skip nothing.
                    if layer.number < first_layer {
                        break;
                    }
                    for relation in if layer.related & filter == 0 { &[][..] } else { &layer.relations } {
                        // The bounds of a finished loop matter only if its counter does.
                        let is_finished = |leaf: &Symbol| {
                            leaf.as_counter().is_some_and(|id| !scev.flow.contains(id, context.block))
                                && !relevant.contains(leaf)
                        };
                        if relation.filter & filter == 0
                            || taken.iter().any(|&(other, side)| std::ptr::eq(other, relation) && side == is_second)
                            || !relation.leaves.iter().any(|leaf| relevant.contains(leaf))
                            || relation.leaves.iter().any(is_finished)
                            || (self.second.is_some() && !self.is_of_use_to_pairs(&relation.fact))
                        {
                            continue;
                        }
                        if taken.len() == most {
                            self.omissions.surplus_facts = true;
                            break 'layers;
                        }
                        taken.push((relation, is_second));
                        for &leaf in &relation.leaves {
                            if !relevant.contains(&leaf) {
                                relevant.push(leaf);
                                note(leaf, &mut filter, &mut first_layer);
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

    /// A product that differs between the executions is a variable that nothing else constrains, so a fact about one
    /// only makes the system larger.
    fn is_of_use_to_pairs(&self, fact: &Fact) -> bool {
        let is_of_use = |monomial: &Monomial| match monomial[..] {
            [symbol] => self.is_linearly_defined(symbol),
            _ => monomial.iter().all(|&symbol| self.is_shared(symbol)),
        };
        fact.rows().flat_map(Poly::terms).all(|term| is_of_use(&term.0))
    }

    /// Adds what both points know of any symbol, as far as it fits: a solution is then more likely to reach them.
    pub fn add_all_guards(&mut self) {
        let layers = std::iter::once(self.first).chain(self.second).flat_map(|context| self.scev.layers.of(context));
        let symbols = layers.flat_map(|layer| {
            let related = layer.relations.iter().flat_map(|relation| relation.leaves.clone());
            layer.bounds.iter().map(|bound| bound.0).chain(related)
        });
        let subjects: Vec<Poly> =
            symbols.filter(|&symbol| self.is_shared(symbol)).take(self.scev.limits.facts).map(Poly::from).collect();
        self.add_facts_about(&subjects.iter().collect::<Vec<_>>());
        subjects.iter().for_each(|subject| drop(self.linear(subject)));
    }
}
