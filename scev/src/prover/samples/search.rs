//! A local search for an assignment under which some facts and goals hold.
//!
//! It takes a demand that is not met, and moves the one leaf that mends it and breaks the fewest others. Only the facts on that
//! leaf have to be looked at again. No leaf moves back the way that it came, and the steps are limited, so the search ends.

use depan_ir::LoopId;
use smallvec::SmallVec;

use super::assignment::{Assignment, Valuation};
use super::demands::{Demand, Goal, narrowed};
use super::moves::{Guesses, Move};
use crate::facts::Context;
use crate::integer::Symbol;
use crate::prover::Prover;

/// When a search gives up.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    /// The terms that it may evaluate.
    terms: usize,
    /// The steps that it may take, besides one for each demand that it starts with.
    steps: usize,
    /// The moves that it may try for one step.
    guesses: usize,
}

impl Effort {
    /// For a goal that the solver would be asked about next.
    pub const USUAL: Effort = Effort { terms: 250, steps: 8, guesses: 10 };
    /// For one of several examples, all of which have to be found to spare one system.
    const LIGHT: Effort = Effort { terms: 150, steps: 6, guesses: 7 };
}

type Demands<'d> = SmallVec<[Demand<'d>; 8]>;

/// Values for the symbols of one or two executions, at which all their facts hold.
#[derive(Clone)]
pub struct Sample<'s> {
    prover: &'s Prover<'s>,
    first: &'s Context,
    second: Option<&'s Context>,
    same_iteration: Option<LoopId>,
    valuation: Valuation<'s>,
}

/// A move within the bounds of its leaf.
#[derive(Clone, Copy)]
struct Step {
    /// The original, if the executions share it.
    leaf: Symbol,
    is_shared: bool,
    from: i128,
    to: i128,
}

impl Step {
    fn undoes(&self, earlier: &Step) -> bool {
        earlier.leaf == self.leaf && (earlier.to > earlier.from) != (self.to > self.from)
    }
}

/// How far a search has come.
struct Progress<'d> {
    goals: &'d [Goal<'d>],
    effort: Effort,
    /// The demands that may not be met, the next one last.
    pending: Demands<'d>,
    taken: SmallVec<[Step; 4]>,
}

/// What a step would leave to be done. The least is the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Prospect {
    is_short: bool,
    broken: usize,
    shortfall: u128,
}

impl<'s> Sample<'s> {
    /// It is no sample until the facts that the assignment breaks have been [mended](Self::mend).
    pub(super) fn at(assignment: &Assignment, prover: &'s Prover<'s>, context: &'s Context) -> Self {
        let valuation = Valuation::new(&prover.symbols, assignment);
        Self { prover, first: context, second: None, same_iteration: None, valuation }
    }

    /// Adds a second execution, in which each symbol starts with the number that it has in the first.
    pub(super) fn add_second(&mut self, context: &'s Context, same_iteration: Option<LoopId>) {
        (self.second, self.same_iteration) = (Some(context), same_iteration);
    }

    pub(super) fn into_assignment(self) -> Assignment {
        self.valuation.into_assignment()
    }

    /// A sample near this one that meets the goals. `None` says only that none was found.
    pub fn with(&self, goals: &[Goal<'_>]) -> Option<Self> {
        let mut sample = self.clone();
        sample.mend(std::iter::empty(), goals, Effort::LIGHT).then_some(sample)
    }

    /// Moves to an assignment under which the goals and all facts hold, given that only the `doubtful` facts may be broken.
    pub(super) fn mend<'d>(
        &mut self,
        doubtful: impl Iterator<Item = Demand<'d>>,
        goals: &'d [Goal<'d>],
        effort: Effort,
    ) -> bool
    where
        's: 'd,
    {
        let mut progress = Progress { goals, effort, pending: Demands::new(), taken: SmallVec::new() };
        goals.iter().rev().map(Demand::Goal).chain(doubtful).for_each(|demand| {
            if demand.shortfall(&mut self.valuation) > 0 {
                progress.pending.push(demand);
            }
        });
        self.valuation.terms_evaluated = 0;
        let most_steps = effort.steps + progress.pending.len();
        while let Some(demand) = progress.pending.pop() {
            let shortfall = demand.shortfall(&mut self.valuation);
            if shortfall == 0 {
                continue;
            }
            let may_go_on = progress.taken.len() < most_steps && self.valuation.terms_evaluated <= effort.terms;
            if !may_go_on || !self.take_best_step(demand, shortfall, &mut progress) {
                return false;
            }
        }
        true
    }

    /// Of the steps that bring a demand nearer, takes the one that leaves least to do. Tells whether there is any.
    fn take_best_step<'d>(&mut self, demand: Demand<'d>, shortfall: u128, progress: &mut Progress<'d>) -> bool
    where
        's: 'd,
    {
        let mut guesses = Guesses::default();
        demand.guess(&mut self.valuation, &mut guesses);
        let mut best: Option<(Prospect, Step)> = None;
        let (mut broken, mut broken_by_best) = (&mut Demands::new(), &mut Demands::new());
        for _ in 0..progress.effort.guesses {
            let Some(guess) = guesses.next(&mut self.valuation) else { break };
            let Some(step) = self.step_for(guess) else { continue };
            if progress.taken.iter().any(|earlier| step.undoes(earlier)) {
                continue;
            }
            self.valuation.set(step.leaf, step.to);
            let left = demand.shortfall(&mut self.valuation);
            let mut prospect = Prospect { is_short: left > 0, broken: 0, shortfall: left };
            let is_best = |prospect: Prospect| best.is_none_or(|(best, _)| prospect < best);
            if left < shortfall && is_best(prospect) {
                self.find_broken(step, demand, progress, broken);
                prospect.broken = broken.len();
                if left == 0 && broken.is_empty() {
                    progress.taken.push(step);
                    return true;
                }
                if is_best(prospect) {
                    best = Some((prospect, step));
                    std::mem::swap(&mut broken, &mut broken_by_best);
                }
            }
            self.valuation.set(step.leaf, step.from);
        }
        let Some((prospect, step)) = best else { return false };
        self.valuation.set(step.leaf, step.to);
        progress.taken.push(step);
        progress.pending.extend_from_slice(broken_by_best);
        if prospect.is_short {
            progress.pending.push(demand);
        }
        true
    }

    /// The first execution and the second, each if it reads a leaf.
    fn readers(&self, leaf: Symbol, is_shared: bool) -> [Option<&'s Context>; 2] {
        [(!leaf.is_twin()).then_some(self.first), self.second.filter(|_| is_shared || leaf.is_twin())]
    }

    /// As much of a move as the bounds of its leaf allow.
    fn step_for(&mut self, guess: Move) -> Option<Step> {
        let Self { prover, first, second, same_iteration, .. } = *self;
        let original = guess.symbol.original();
        let info = &prover.symbols[original];
        let is_shared = second.is_none_or(|second| {
            info.ranks.iter().all(|&rank| prover.is_fixed(rank, [first.block, second.block], same_iteration))
        });
        let leaf = if is_shared { original } else { guess.symbol };
        let from = self.valuation.of_symbol(leaf)?;
        let (mut low, mut high) = (i128::MIN, i128::MAX);
        for context in self.readers(leaf, is_shared).into_iter().flatten() {
            let ends = prover.scopes.ends(original, info, context);
            (low, high) = narrowed(low..=high, ends).into_inner();
        }
        let to = from.checked_add(guess.by)?.max(low).min(high);
        if low > high || to == from {
            return None;
        }
        if !is_shared && !leaf.is_twin() {
            // Otherwise the twin would follow.
            let of_second = self.valuation.of_symbol(leaf.twin())?;
            self.valuation.set(leaf.twin(), of_second);
        }
        Some(Step { leaf, is_shared, from, to })
    }

    /// Lists the goals, and the facts on the leaf of a step, that held before the step for `mended` and do not now.
    fn find_broken<'d>(&mut self, step: Step, mended: Demand<'d>, progress: &Progress<'d>, broken: &mut Demands<'d>)
    where
        's: 'd,
    {
        let (prover, original) = (self.prover, step.leaf.original());
        let readers = self.readers(step.leaf, step.is_shared);
        broken.clear();
        let mut look_at = |demand: Demand<'d>| {
            let is_known = demand.is(mended) || progress.pending.iter().any(|other| other.is(demand));
            if !is_known && demand.shortfall(&mut self.valuation) > 0 {
                broken.push(demand);
            }
        };
        for (context, is_second) in readers.into_iter().zip([false, true]) {
            let Some(context) = context else { continue };
            let relations = prover.scopes.relations_on(original, &prover.symbols[original], context);
            relations.for_each(|relation| look_at(Demand::Fact(&relation.fact, is_second)));
        }
        progress.goals.iter().map(Demand::Goal).for_each(look_at);
    }
}
