//! Small concrete values at which two instances meet.

use depan_ir::LoopId;
use depan_scev::{Definition, Poly, Scev, Symbol};
use depan_solver::{Budget, Int, Linear, Outcome};

use super::facts::add_shared_guards;
use super::overlap::Overlap;
use super::pair::Pair;
use super::products::combination;
use crate::report::{DistanceRange, Witness};

/// The solver's steps for one point, and how many points are asked for.
const STEPS: u64 = 400_000;
const MAX_TRIES: u32 = 64;

/// How many values are tried for each symbolic stride.
const MAX_STRIDES_TRIED: i64 = 12;

impl Pair<'_> {
    /// A solution in which the first side is the source, with its distance in each common loop in the given range.
    pub fn witness(&self, scev: &Scev<'_>, distances: &[DistanceRange]) -> Option<Witness> {
        let blocks = self.sides.each_ref().map(|side| side.context.block());
        (0..=self.common.last_level()).rev().find_map(|level| {
            let can_agree = distances.iter().take(level).all(|range| range.contains(&0));
            let is_possible = can_agree && self.alias.has_level(level) && self.orders(level)[0];
            if !is_possible || !scev.is_same_at(self.sides[0].address.base(), blocks, self.common.same_iteration(level))
            {
                return None;
            }
            let mut overlap = Overlap::new(scev, self, level);
            for (at, &id) in self.common.loops.iter().enumerate().skip(level) {
                let distance = overlap.distance(id, id);
                let range = distances.get(at).cloned().unwrap_or(i64::MIN..i64::MAX);
                let least =
                    if at == level && level < self.common.last_level() { range.start.max(1) } else { range.start };
                let system = &mut overlap.model.system;
                if least > i64::MIN {
                    system.require_nonnegative(combination(-Int::from(least), &[(&distance, Int::ONE)]));
                }
                if range.end < i64::MAX {
                    system.require_nonnegative(combination(Int::from(range.end) - 1, &[(&distance, -Int::ONE)]));
                }
            }
            overlap.witness(scev, blocks.map(|block| scev.flow().nest_of(block).to_vec()))
        })
    }
}

impl Overlap<'_> {
    fn witness(&mut self, scev: &Scev<'_>, [first, second]: [Vec<LoopId>; 2]) -> Option<Witness> {
        let counter = |id: &LoopId| Poly::from(Symbol::counter(*id));
        let source: Vec<Linear> = first.iter().map(|id| self.model.linear(&counter(id))).collect();
        let sink: Vec<Linear> = second.iter().map(|id| self.model.linear(&self.model.second(&counter(id)))).collect();
        add_shared_guards(&mut self.model);
        let mut tries_left = MAX_TRIES;
        let point = self.exact_point(0, &mut tries_left)?;
        let value_of = |(symbol, variable): (Symbol, usize)| match *scev.definition(symbol) {
            Definition::Value(value, _) => Some((value, Linear::variable(variable).evaluate(&point))),
            _ => None,
        };
        let mut values: Vec<_> = self.model.symbols().filter_map(value_of).collect();
        values.sort();
        let at_point =
            |iterations: Vec<Linear>| iterations.iter().map(|iteration| iteration.evaluate(&point)).collect();
        Some(Witness { values, source_iteration: at_point(source), sink_iteration: at_point(sink) })
    }

    /// A solution in which the products from `next` on are real ones: fixing a factor makes its product linear.
    fn exact_point(&mut self, next: usize, tries_left: &mut u32) -> Option<Vec<Int>> {
        *tries_left = tries_left.checked_sub(1)?;
        let Outcome::Feasible(point) = self.model.system.solve_small(&mut Budget::new(STEPS)) else { return None };
        let Some(product) = self.products.0.get(next) else { return Some(point) };
        let (sampled, variable) = (product.factor.evaluate(&point), Linear::variable(product.variable));
        let (factor, rest) = (product.factor.clone(), product.rest.clone());
        (0..MAX_STRIDES_TRIED).find_map(|further| {
            let value = &sampled + if sampled.is_negative() { -further } else { further };
            let checkpoint = self.model.system.checkpoint();
            self.model.system.require_zero(combination(-&value, &[(&factor, Int::ONE)]));
            self.model.system.require_zero(combination(Int::ZERO, &[(&variable, -Int::ONE), (&rest, value)]));
            let point = self.exact_point(next + 1, tries_left);
            self.model.system.rollback(checkpoint);
            point
        })
    }
}
