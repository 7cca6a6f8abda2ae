//! A schedule as plain loops and branches: each lane, each remainder and each piece of a loop is spelled out.
//!
//! # Why a test that is left out would have passed
//!
//! The *facts* at a point are the bounds of the loops and the conditions of the branches around it, which the code itself makes
//! true. A bound or a branch is left out only if the solver proves it from those, and code only if its facts contradict each other.

use std::collections::BTreeMap;

use depan_ir::LoopId;
use depan_solver::Int;
use itertools::Itertools;

use super::affine::{Affine, PARAMETER_BITS, Unknown, are_contradictory};
use super::refusal::Unsupported;
use super::schedule::Schedule;
use super::tree::{Axis, Branch, Condition, Loop, Node, Relation, Role, TileKind};
use crate::report::{StatementId, TileId};

/// No sum is further from zero than 2 to this power, so that words of 64 bits can compute it and step past it.
const SUM_BITS: u32 = 61;

/// Further cuts of one loop are ignored, since each may double its code.
const MAX_CUTS: usize = 4;

/// The most statements that the code of a nest may have.
const MAX_STATEMENTS: usize = 50_000;

/// A loop is [short](For::is_short) if it has no more iterations than this.
const FEW_ITERATIONS: i64 = 8;

/// A part of the code of a schedule. No sum in it has an [`Unknown::Reach`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Code {
    /// Runs a statement.
    Statement(StatementId),
    /// Runs some code if a condition holds.
    If(Condition, Vec<Code>),
    /// Repeats some code.
    For(For),
    /// Runs some code with an index that is `offset` past the origin of a tile.
    #[expect(missing_docs, reason = "the variant describes its fields")]
    Lane { of: LoopId, tile: TileId, offset: u64, body: Vec<Code> },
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
}

/// What is known at a point of the code.
#[derive(Clone, Default)]
struct Facts {
    /// None of these is negative.
    margins: Vec<Affine>,
    /// The size of each current tile.
    sizes: BTreeMap<TileId, u64>,
    /// How far from zero each index and origin can be.
    magnitudes: BTreeMap<Unknown, Int>,
}

impl Facts {
    fn with(&self, margins: impl IntoIterator<Item = Affine>) -> Facts {
        let mut more = self.clone();
        more.margins.extend(margins);
        more
    }

    fn exclude<'m>(&'m self, margins: impl IntoIterator<Item = &'m Affine>) -> bool {
        are_contradictory(self.margins.iter().chain(margins))
    }

    /// Whether a condition is known to hold, or known not to.
    fn decide(&self, sum: &Affine, relation: Relation) -> Option<bool> {
        let negated = sum.times(&-Int::ONE);
        let is_never_negative = self.exclude([&sum.complement()]);
        let (holds, fails) = match relation {
            Relation::NotNegative => (is_never_negative, self.exclude([sum])),
            _ => (is_never_negative && self.exclude([&negated.complement()]), self.exclude([sum, &negated])),
        };
        (holds || fails).then_some(holds != (relation == Relation::NonZero))
    }

    /// A sum of the tree as it is here. The error is that it may not fit a word.
    fn localize(&self, sum: &Affine) -> Result<Affine, Unsupported> {
        let with_size =
            |sum: Affine, (&tile, &size)| sum.substitute(Unknown::Reach(tile), &Affine::number(Int::from(size) - 1));
        let local = self.sizes.iter().fold(sum.clone(), with_size);
        if self.magnitude(&local) > Int::pow2(SUM_BITS) {
            return Err(Unsupported::Nest("has bounds that may not fit 64 bits"));
        }
        Ok(local)
    }

    /// The counter of a loop whose bounds are being read counts as a parameter, which covers its coefficient.
    fn magnitude(&self, sum: &Affine) -> Int {
        sum.magnitude(|unknown| self.magnitudes.get(&unknown).cloned().unwrap_or_else(|| Int::pow2(PARAMETER_BITS)))
    }

    /// The bounds that neither the others nor the facts imply.
    fn needed(&self, mut bounds: Vec<Affine>) -> Vec<Affine> {
        for position in (0..bounds.len()).rev() {
            let bound = bounds.remove(position);
            if !self.exclude(bounds.iter().chain([&bound.complement()])) {
                bounds.insert(position, bound);
            }
        }
        bounds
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
                Node::Loop(lp) => code.extend(self.pieces(lp, facts)?),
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
            code.extend((!body.is_empty()).then_some(Code::Lane { of: lp.axis.of, tile, offset, body }));
        }
        Ok(code)
    }

    /// One loop for each piece that the cuts leave of a range, in order.
    fn pieces(&mut self, lp: &Loop, facts: &Facts) -> Result<Vec<Code>, Unsupported> {
        let index = lp.axis.index();
        let mut pieces: Vec<Vec<Affine>> = vec![lp.bounds.iter().map(|bound| facts.localize(bound)).try_collect()?];
        pieces.retain(|bounds| !facts.exclude(bounds));
        let from_below =
            |cut: &Affine| if cut.coefficient(index).is_positive() { cut.clone() } else { cut.complement() };
        for cut in lp.cuts.iter().filter(|cut| cut.mentions(index)).map(from_below).unique().take(MAX_CUTS) {
            let sides = [facts.localize(&cut.complement())?, facts.localize(&cut)?];
            let halves = itertools::iproduct!(&pieces, &sides)
                .map(|(bounds, side)| bounds.iter().chain([side]).cloned().collect());
            pieces = halves.filter(|bounds: &Vec<_>| !facts.exclude(bounds)).collect();
        }
        let mut code = Vec::new();
        for bounds in pieces {
            let piece = self.piece(lp, facts.needed(bounds), facts)?;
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
        let step = tile.map_or(1, |tile| self.schedule.tiles[tile].size);
        let is_jam = tile.is_some_and(|tile| self.schedule.tiles[tile].kind == TileKind::Jam);
        let bounds_at = |offset: i64| {
            let value = Affine::from(counter).shifted(offset);
            bounds.iter().map(|bound| bound.substitute(index, &value)).collect_vec()
        };
        let mut inside = facts.with(bounds_at(0));
        let furthest = bounds.iter().map(|bound| facts.magnitude(&bound.without(index))).max().unwrap_or_default();
        inside.magnitudes.insert(counter, furthest + Int::from(step));
        let is_short = !lp.cuts.is_empty() && inside.exclude(&bounds_at(FEW_ITERATIONS * step as i64));

        let mut in_tile_of = |size: u64| {
            let mut in_tile = inside.with(if is_jam { bounds_at(size as i64 - 1) } else { Vec::new() });
            in_tile.sizes.extend(tile.map(|tile| (tile, size)));
            if in_tile.exclude([]) { Ok(Vec::new()) } else { self.sequence(&lp.body, &in_tile) }
        };
        let body = in_tile_of(step)?;
        let remainder = (is_jam && step > 1).then(|| in_tile_of(1)).transpose()?;
        Ok(For { axis: lp.axis, counter, step, bounds: bounds_at(0), body, remainder, is_short, open: lp.open.clone() })
    }
}
