//! A schedule as plain loops and branches: each lane, each remainder and each piece of a loop is spelled out.
//!
//! After `jam(i=2)`, the tree has a loop over tiles of `i`, then `j`, then the lanes of `i`. If the body is
//! `if (b[i]) a[j] += b[i]`, its code is:
//!
//! ```text
//! For i, step 2                                   remainder: the same with one lane
//!   Vote on b[i] and b[i + 1]
//!     together: For j { Lane 0 { a[j] += b[i] }  Lane 1 { a[j] += b[i + 1] } }
//!     apart:    For each lane { If b[i] { For j { a[j] += b[i] } } }
//! ```
//!
//! # Why lanes may run one after the other
//!
//! That is the order in which they ran before the jam, which was legal and had room for its variables.

use depan_solver::Int;
use itertools::Itertools;

use super::affine::{Affine, Unknown};
use super::cuts;
use super::facts::Facts;
use super::layers::{self, layers};
use super::refusal::Unsupported;
use super::schedule::Schedule;
use super::tree::{Axis, Branch, Condition, Loop, Node, Relation, Role, TileKind};
use crate::report::{StatementId, TileId};

/// The most statements that the code of a nest may have.
const MAX_STATEMENTS: usize = 50_000;

/// A part of the code of a schedule. No sum in it has an [`Unknown::Reach`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Code {
    /// Runs a statement.
    Statement(StatementId),
    /// Runs some code if a condition holds.
    If(Condition, Vec<Code>),
    /// Repeats some code.
    For(For),
    /// Runs a jammed loop in one of two forms.
    Vote(Vote),
    /// Runs some code with an index that is `offset` past the origin of a tile.
    #[expect(missing_docs, reason = "the variant describes its fields")]
    Lane { tile: TileId, offset: u64, body: Vec<Code> },
}

/// A jammed loop whose lanes each run only if some [tests](Schedule::tests_of_lanes) hold.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Vote {
    /// The jams, each with its present number of lanes.
    pub jams: Vec<(TileId, u64)>,
    /// They are made in each lane.
    pub tests: Vec<Condition>,
    /// The loop without those tests, for when all hold.
    pub together: Vec<Code>,
    /// Loops over the lanes, around the tests, around the loop.
    pub apart: Vec<Code>,
}

/// A loop that counts upwards, from the least value that meets its bounds to the greatest.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct For {
    /// What it is of the tree.
    pub axis: Axis,
    /// What it counts: an index, or the origin of a tile.
    pub counter: Unknown,
    /// By how much.
    pub step: u64,
    /// Each names the counter.
    pub bounds: Vec<Affine>,
    /// What it repeats.
    pub body: Vec<Code>,
    /// For a jam, what runs for each value that is left when there is no room for another whole step.
    pub remainder: Option<Vec<Code>>,
    /// Whether it is a piece of a loop that was cut, and is known to have only a few iterations.
    pub is_short: bool,
    /// As [the loop of the tree](Loop::open) has them.
    pub open: Vec<usize>,
}

impl Schedule {
    /// Its code. All sums in that fit 64 bits where its checks have passed.
    pub fn code(&self) -> Result<Vec<Code>, Unsupported> {
        Speller { schedule: self, statements: 0 }.sequence(&self.tree, &Facts::default())
    }

    /// The tests that stand before all statements of a jammed loop, and that no iteration of it changes. The code makes them
    /// before the loop.
    pub fn tests_of_lanes(&self, lp: &Loop) -> Vec<Condition> {
        layers::tests_of_lanes(self, lp)
    }
}

struct Speller<'s> {
    schedule: &'s Schedule,
    /// How many it has spelled out so far.
    statements: usize,
}

impl Speller<'_> {
    fn sequence(&mut self, nodes: &[Node], facts: &Facts) -> Result<Vec<Code>, Unsupported> {
        let mut code = Vec::new();
        for node in nodes {
            match node {
                Node::Statement(id) => {
                    self.statements += 1;
                    code.push(Code::Statement(*id));
                }
                Node::Branch(Branch { condition, body }) => {
                    code.extend(self.under(std::slice::from_ref(condition), body, facts)?)
                }
                Node::Loop(lp @ Loop { axis: Axis { role: Role::Lanes(tile), .. }, .. }) => {
                    code.extend(self.lanes(lp, *tile, facts)?)
                }
                Node::Loop(lp) => code.extend(self.whole_loop(lp, facts)?),
            }
        }
        if self.statements > MAX_STATEMENTS {
            return Err(Unsupported::Nest("would grow to more than 50000 statements"));
        }
        Ok(code)
    }

    /// The code of a body that runs under some conditions.
    fn under(&mut self, conditions: &[Condition], body: &[Node], facts: &Facts) -> Result<Vec<Code>, Unsupported> {
        let Some((first, others)) = conditions.split_first() else { return self.sequence(body, facts) };
        let (condition, inner) = match *first {
            Condition::Value(..) if facts.tests.contains(first) => return self.under(others, body, facts),
            Condition::Value(..) => (first.clone(), self.under(others, body, facts)?),
            Condition::Index(ref sum, relation) => {
                let sum = facts.localize(sum)?;
                match facts.decide(&sum, relation) {
                    Some(true) => return self.under(others, body, facts),
                    Some(false) => return Ok(Vec::new()),
                    None => {}
                }
                let known = facts.with((relation == Relation::NotNegative).then(|| sum.clone()));
                (Condition::Index(sum, relation), self.under(others, body, &known)?)
            }
        };
        Ok(Vec::from_iter((!inner.is_empty()).then_some(Code::If(condition, inner))))
    }

    fn lanes(&mut self, lp: &Loop, tile: TileId, facts: &Facts) -> Result<Vec<Code>, Unsupported> {
        let conditions =
            lp.bounds.iter().map(|bound| Condition::Index(bound.clone(), Relation::NotNegative)).collect_vec();
        let mut code = Vec::new();
        for offset in 0..facts.sizes[&tile] {
            let value = Affine::from(Unknown::Origin(tile)).plus(&Affine::number(offset));
            let index = Affine::from(lp.axis.index());
            let mut in_lane = facts.with([index.minus(&value), value.minus(&index)]);
            in_lane.magnitudes.insert(lp.axis.index(), facts.magnitude(&value));
            let body = self.under(&conditions, &lp.body, &in_lane)?;
            code.extend((!body.is_empty()).then_some(Code::Lane { tile, offset, body }));
        }
        Ok(code)
    }

    fn whole_loop(&mut self, lp: &Loop, facts: &Facts) -> Result<Vec<Code>, Unsupported> {
        let tests = self.schedule.tests_of_lanes(lp);
        if tests.is_empty() {
            return self.pieces(lp, facts);
        }
        let layers = layers(self.schedule, lp);
        let jam_of = |node: &&Node| match node {
            Node::Loop(Loop { axis: Axis { role: Role::Lanes(tile), .. }, .. }) => Some((*tile, facts.sizes[tile])),
            _ => None,
        };
        let jams = layers.iter().filter_map(jam_of).collect_vec();
        let apart = self.lane_by_lane(Loop { cuts: Vec::new(), ..lp.clone() }, &layers, facts)?;
        if apart.is_empty() || jams.iter().all(|&(_, lanes)| lanes == 1) {
            return Ok(apart);
        }
        let together = self.pieces(lp, &Facts { tests: tests.clone(), ..facts.clone() })?;
        Ok(vec![Code::Vote(Vote { jams, tests, together, apart })])
    }

    /// Moves the outer layers of a loop's body outside the loop.
    fn lane_by_lane(&mut self, mut lp: Loop, layers: &[&Node], facts: &Facts) -> Result<Vec<Code>, Unsupported> {
        let Some((&outermost, others)) = layers.split_first() else { return self.pieces(&lp, facts) };
        lp.body = outermost.children().to_vec();
        match outermost {
            Node::Loop(lanes) => {
                let (shared, own): (Vec<_>, Vec<_>) =
                    lanes.bounds.iter().cloned().partition(|bound| bound.mentions(lp.axis.index()));
                lp.bounds.extend(shared);
                let (counter, own): (_, Vec<_>) =
                    (lanes.axis.index(), own.iter().map(|bound| facts.localize(bound)).try_collect()?);
                let mut inside = facts.with(own.clone());
                inside.magnitudes.insert(counter, facts.magnitude_within(counter, &own) + Int::ONE);
                let body =
                    if inside.are_contradictory() { Vec::new() } else { self.lane_by_lane(lp, others, &inside)? };
                let (bounds, open) = (facts.needed(own), Vec::new());
                let over_lanes =
                    For { axis: lanes.axis, counter, step: 1, bounds, body, remainder: None, is_short: false, open };
                Ok(Vec::from_iter((!over_lanes.body.is_empty()).then_some(Code::For(over_lanes))))
            }
            Node::Branch(branch) => {
                let body = self.lane_by_lane(lp, others, facts)?;
                Ok(Vec::from_iter((!body.is_empty()).then(|| Code::If(branch.condition.clone(), body))))
            }
            Node::Statement(_) => unreachable!("a statement is no layer"),
        }
    }

    /// One loop for each piece that the cuts leave of a range, in order.
    fn pieces(&mut self, lp: &Loop, facts: &Facts) -> Result<Vec<Code>, Unsupported> {
        let index = lp.axis.index();
        let mut pieces: Vec<Vec<Affine>> = vec![lp.bounds.iter().map(|bound| facts.localize(bound)).try_collect()?];
        pieces.retain(|bounds| !facts.contradict(bounds));
        for cut in cuts::distinct(&lp.cuts, index).take(cuts::MAX_CUTS) {
            let sides = [facts.localize(&cut.complement())?, facts.localize(&cut)?];
            let halves = itertools::iproduct!(&pieces, &sides)
                .map(|(bounds, side)| bounds.iter().chain([side]).cloned().collect());
            pieces = halves.filter(|bounds: &Vec<_>| !facts.contradict(bounds)).collect();
        }
        let mut code = Vec::new();
        let layers = layers(self.schedule, lp);
        for bounds in pieces.into_iter().map(|bounds| facts.needed(bounds)) {
            // At a ragged end the lanes have little in common, so one copy of the body serves them all.
            if !lp.cuts.is_empty() && !layers.is_empty() && facts.leave_few(index, &bounds, 1) {
                let ragged_end = Loop { bounds, cuts: Vec::new(), ..lp.clone() };
                code.extend(self.lane_by_lane(ragged_end, &layers, &Facts { is_ragged_end: true, ..facts.clone() })?);
                continue;
            }
            let piece = self.piece(lp, bounds, facts)?;
            let is_idle = piece.body.is_empty() && piece.remainder.as_ref().is_none_or(Vec::is_empty);
            code.extend((!is_idle).then_some(Code::For(piece)));
        }
        Ok(code)
    }

    /// The bounds name the index of the loop.
    fn piece(&mut self, lp: &Loop, bounds: Vec<Affine>, facts: &Facts) -> Result<For, Unsupported> {
        let index = lp.axis.index();
        let tile = if let Role::Tiles(tile) = lp.axis.role { Some(tile) } else { None };
        let counter = tile.map_or(index, Unknown::Origin);
        let is_jam = tile.is_some_and(|tile| self.schedule.tiles[tile].kind == TileKind::Jam);
        let step = tile.filter(|_| !(is_jam && facts.is_remainder)).map_or(1, |tile| self.schedule.tiles[tile].size);
        let bounds_at = |offset: i64| {
            let value = Affine::from(counter).shifted(offset);
            bounds.iter().map(|bound| bound.substitute(index, &value)).collect_vec()
        };
        let mut inside = facts.with(bounds_at(0));
        inside.magnitudes.insert(counter, facts.magnitude_within(index, &bounds) + Int::from(step));
        let is_short = facts.is_ragged_end || !lp.cuts.is_empty() && facts.leave_few(index, &bounds, step);

        let mut in_tile_of = |size: u64| {
            let mut in_tile = inside.with(if is_jam { bounds_at(size as i64 - 1) } else { Vec::new() });
            in_tile.is_remainder |= size < step;
            in_tile.sizes.extend(tile.map(|tile| (tile, size)));
            if in_tile.are_contradictory() { Ok(Vec::new()) } else { self.sequence(&lp.body, &in_tile) }
        };
        let body = in_tile_of(step)?;
        let remainder = (is_jam && step > 1).then(|| in_tile_of(1)).transpose()?;
        Ok(For { axis: lp.axis, counter, step, bounds: bounds_at(0), body, remainder, is_short, open: lp.open.clone() })
    }
}
