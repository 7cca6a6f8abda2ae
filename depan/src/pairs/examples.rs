//! Finds that nothing would narrow the vector of a level, by examples of instances that run and meet, and with no system.
//!
//! The widest vector is always sound. That it is also exact follows from where the examples lie. For each order, they are:
//!
//! - in neighbouring iterations of the carrying loop, and in the same iteration of each loop inside;
//! - the same but for one inner loop, in which they are far apart in either direction;
//! - far apart in the carrying loop.
//!
//! With one inner loop, that shows each direction. With more, each mix of directions lies between the examples, so the facts on
//! the counters have to be convex.

use depan_ir::LoopId;
use depan_scev::symbolic::{Goal, Model, Sample};
use depan_scev::{Context, Definition, Poly, Scev, Symbol};
use smallvec::SmallVec;

use super::pair::Pair;
use crate::limits::{Limit, Limits};

/// Looking for the examples of a level takes about as long as this many steps of the solver.
pub(super) const STEPS_FOR_EXAMPLES: u64 = 200;

/// The examples of one level.
pub(super) struct Examples<'e, 'm> {
    /// Two instances that run.
    sample: &'e Sample<'m>,
    /// What holds where the instances meet.
    meeting: &'e [Goal<'e>],
    /// For each common loop from the level inwards, the second instance's iteration less the first's.
    distances: SmallVec<[Poly; 4]>,
    orders: [bool; 2],
}

/// The second instance's iteration of a loop less the first's.
pub(super) fn distance_in(model: &Model<'_>, id: LoopId) -> Poly {
    let counter = Poly::from(Symbol::counter(id));
    model.second(&counter) - counter
}

/// Whether no fact about a counter has cases, or takes a remainder.
fn is_convex_in_counters(scev: &Scev<'_>, context: &Context) -> bool {
    let follows_counter = |symbol: Symbol| scev.leaves(&symbol.into()).any(|leaf| leaf.as_counter().is_some());
    let is_stepped =
        |symbol: Symbol| matches!(scev.definition(symbol), Definition::Wrap { .. } | Definition::Quotient(..));
    scev.relations(context).all(|fact| {
        let mut symbols = fact.cases().flatten().flat_map(Poly::symbols);
        !symbols.any(|symbol| (fact.cases().len() > 1 || is_stepped(symbol)) && follows_counter(symbol))
    })
}

impl<'e, 'm> Examples<'e, 'm> {
    /// Whether the vectors of a level have a direction for each loop, and examples can stand for all mixes of those.
    pub fn can_settle(scev: &Scev<'_>, pair: &Pair<'_>, level: usize, limits: &Limits) -> bool {
        let inner_loops = pair.common.last_level().saturating_sub(level + 1);
        pair.common.irreducible_at.is_none()
            && inner_loops <= limits.count(Limit::RefinedLoops)
            && (inner_loops < 2 || pair.sides.iter().all(|side| is_convex_in_counters(scev, side.context)))
    }

    pub fn new(
        model: &Model<'_>,
        sample: &'e Sample<'m>,
        meeting: &'e [Goal<'e>],
        pair: &Pair<'_>,
        level: usize,
    ) -> Self {
        let distances = pair.common.loops[level..].iter().map(|&id| distance_in(model, id)).collect();
        Self { sample, meeting, distances, orders: pair.orders(level) }
    }

    /// Whether they show that the widest vector is exact, in each order that the pair can have.
    pub fn cover_level(&self) -> bool {
        if self.distances.is_empty() {
            return self.sample.with(self.meeting).is_some();
        }
        self.signs().all(|sign| self.cover_order(sign).is_some())
    }

    /// Whether they show that neighbouring iterations meet, in each order that the pair can have.
    pub fn meet_as_neighbours(&self) -> bool {
        self.signs().all(|sign| self.sample.with(&self.goals([Goal::exactly(&self.distances[0], sign)])).is_some())
    }

    /// The sign of the carried distance in each order.
    fn signs(&self) -> impl Iterator<Item = i128> {
        [1, -1].into_iter().zip(self.orders).filter(|&(_, is_wanted)| is_wanted).map(|(sign, _)| sign)
    }

    fn goals<'g>(&'g self, on_distances: impl IntoIterator<Item = Goal<'g>>) -> SmallVec<[Goal<'g>; 8]> {
        on_distances.into_iter().chain(self.meeting.iter().copied()).collect()
    }

    fn cover_order(&self, sign: i128) -> Option<()> {
        // A point that is one step away in every loop at once lies between the examples only if they are this far out.
        let far = 1 + self.distances.len() as i128;
        let nearest = |position: usize| Goal::exactly(&self.distances[position], if position == 0 { sign } else { 0 });
        let mut goals = self.goals((0..self.distances.len()).map(nearest));
        let near = self.sample.with(&goals)?;
        for (position, distance) in self.distances.iter().enumerate() {
            for (side, apart) in [(1, Goal::at_least(distance, far)), (-1, Goal::at_most(distance, -far))] {
                if position > 0 || side == sign {
                    goals[position] = apart;
                    near.with(&goals)?;
                }
            }
            goals[position] = nearest(position);
        }
        Some(())
    }
}
