//! Levels that move by a stride of unknown size, which may take an address round the address space.
//!
//! # Why the vectors are sound
//!
//! They are those of all instances that run, less the neighbouring iterations, or the others, if the system has no solution
//! for those.
//!
//! Asking for more would gain nothing. In `a[j * n + i]` the system knows `n * (j - j')` exactly for a distance of 1.
//! Beyond that it knows only a least size, so with an open wrap count the product can make up for any `i - i'`.

use depan_scev::{Poly, Scev, Symbol};
use depan_solver::{Budget, Int, Linear, Outcome};

use super::directions::step_cost;
use super::levels::{LevelVectors, steps_to_write};
use super::overlap::Overlap;
use super::pair::Pair;
use crate::limits::{Limit, Reached};
use crate::report::{Reason, Vector};

/// One level may take this fraction of the steps of its pair.
const SHARE_OF_STEPS: u64 = 4;

/// What the system of such a level says of iterations that follow each other.
pub(super) struct Neighbours {
    /// For each order, 1 if they may meet, or else 2 if any that are further apart may.
    least: [Option<u64>; 2],
    reached: Reached,
    reason: Option<Reason>,
    pub cost: u64,
}

impl Neighbours {
    /// Whether they are all that the system can tell from other instances.
    pub fn are_all_known(may_wrap: bool, pair: &Pair<'_>, level: usize) -> bool {
        let has_stride = |offset: &Poly| {
            let counter = Symbol::counter(pair.common.loops[level]);
            offset.terms().iter().any(|term| term.0.len() > 1 && term.0.contains(&counter))
        };
        may_wrap && level < pair.common.last_level() && pair.sides.iter().any(|side| has_stride(side.offset))
    }

    pub fn of(scev: &Scev<'_>, mut overlap: Overlap<'_>, pair: &Pair<'_>, level: usize, per_pair: u64) -> Self {
        let distance = overlap.distance(pair.common.loops[level], pair.common.loops[level]);
        let (mut reached, written) = (Reached::from(overlap.model.omissions()), steps_to_write(&overlap.model));
        let (system, mut budget) =
            (&mut overlap.model.system, Budget::new(per_pair / SHARE_OF_STEPS / step_cost(false)));
        let mut may_meet = |distance: &Linear, least: u64| {
            let (checkpoint, mut excess) = (system.checkpoint(), distance.clone());
            excess.add_constant(&-Int::from(least));
            if least == 1 {
                system.require_zero(excess)
            } else {
                system.require_nonnegative(excess)
            }
            let outcome = system.solve(&mut budget);
            system.rollback(checkpoint);
            scev.count_solver_calls(1);
            reached |= Reached::when(outcome == Outcome::OutOfBudget, Limit::PairSteps);
            outcome != Outcome::Infeasible
        };
        let least = [(0, &distance), (1, &distance.negated())]
            .map(|(order, distance)| (1..=2).find(|&least| pair.orders(level)[order] && may_meet(distance, least)));
        Self { least, reached, reason: overlap.reason, cost: (written + budget.spent()) * step_cost(false) }
    }

    /// The vectors of the level, given those of all instances that run.
    pub fn narrow(&self, domain: &LevelVectors, level: usize) -> LevelVectors {
        let vectors = [0, 1].map(|order| {
            let narrowed = |vector: &Vector| {
                let least = self.least[order]?;
                let min_distance = vector.min_distance.max(Some(least));
                (least == 1 || vector.distance[level] != Some(1)).then(|| Vector { min_distance, ..vector.clone() })
            };
            domain.vectors[order].iter().filter_map(narrowed).collect()
        });
        let reached = domain.reached.map(|reached| reached | self.reached);
        LevelVectors { vectors, reached, reason: self.reason, ..*domain }
    }
}
