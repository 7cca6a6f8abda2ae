//! Looks for runs that have a dependence which LLVM rules out.
//!
//! # Why a refutation is right
//!
//! The solver and the search only suggest inputs. What counts is a run in the interpreter, which shares nothing with
//! the analysis: it must end, be free of undefined behaviour, keep every promise of the metadata, and show two
//! instances that touch one byte at a distance that LLVM excludes.

mod inputs;
mod replay;
mod watch;

use depan::{AccessId, Analyser, Analysis, Witness};
use depan_interp::{End, Input, Interpreter, Promises};
use depan_ir::{ControlFlow, Function, Module};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::region::{Region, Span};
use inputs::Inputs;
pub use replay::{Binding, Instance, Replay};
use watch::Watch;

/// How many inputs are tried for one function, at most.
const MAX_INPUTS: usize = 600;
/// How often one input is adjusted to what its run needed.
const MAX_REPAIRS: usize = 6;
/// How many witnesses the solver is asked for, for one function.
const MAX_WITNESSES: usize = 48;
/// The steps of a first try. Most inputs that are of any use need far fewer.
const SHORT_RUN: u64 = 20_000;
/// The steps that setting a run up is charged as.
const SETUP_COST: u64 = 100;
/// How many witnesses the solver is asked for, for one pair.
const QUESTIONS_PER_PAIR: usize = 4;

/// A pair for which LLVM rules out something that depan keeps.
pub struct Dispute {
    /// The ids of the accesses, in text order.
    pub accesses: [AccessId; 2],
    /// The distances that depan allows.
    pub kept: Vec<Region>,
    /// The distances that LLVM rules out.
    pub excluded: Vec<Region>,
}

/// What the search found for a pair.
pub enum Finding {
    Refuted(Replay),
    /// A run that shows the meeting but is too long to finish. It proves nothing, as it may go on to be undefined.
    Unfinished(Replay),
}

/// The function in dispute.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub module: &'a Module<'a>,
    pub function: &'a Function<'a>,
    pub flow: &'a ControlFlow,
    pub analysis: &'a Analysis,
}

struct Search<'a> {
    subject: Subject<'a>,
    interpreter: Interpreter<'a>,
    open: Vec<&'a Dispute>,
    found: FxHashMap<[AccessId; 2], Finding>,
    steps_left: u64,
}

impl Subject<'_> {
    /// Refutes what it can of `disputes`, interpreting about `steps` instructions at most.
    pub fn refute(
        self,
        analyser: &mut Analyser<'_>,
        disputes: &[Dispute],
        steps: u64,
    ) -> FxHashMap<[AccessId; 2], Finding> {
        let open = disputes.iter().filter(|dispute| self.is_refutable(dispute)).collect_vec();
        if open.is_empty() || steps == 0 {
            return FxHashMap::default();
        }
        let questions = open.iter().flat_map(|dispute| dispute.questions()).take(MAX_WITNESSES);
        let witnesses: Vec<Witness> =
            questions.filter_map(|(source, sink, ranges)| analyser.witness(source, sink, &ranges)).collect();
        let interpreter = Interpreter::new(self.module, self.function, self.flow);
        let mut search =
            Search { subject: self, interpreter, open, found: FxHashMap::default(), steps_left: steps / 2 };
        let mut inputs = Inputs::new(self.module, self.function, witnesses);

        let mut unfinished = Vec::new();
        for number in 0..MAX_INPUTS {
            if search.is_over() {
                break;
            }
            let Some(mut candidate) = inputs.fresh(number) else { continue };
            for _ in 0..MAX_REPAIRS {
                let (end, watch) = search.attempt(&mut candidate.input, SHORT_RUN);
                if !inputs.repair(&mut candidate, &end, &watch) {
                    if end == End::OutOfSteps && search.shows_meeting(&watch) {
                        unfinished.push(candidate.input);
                    }
                    break;
                }
            }
        }
        // A loop with a large constant bound needs a long run. Only those that already show a meeting get one.
        search.steps_left += steps / 2;
        for mut input in unfinished {
            if !search.is_over() {
                search.attempt(&mut input, search.steps_left);
            }
        }
        search.found
    }

    /// Whether two instances that meet would contradict LLVM. Its `none` for two reads may mean only that they could
    /// not meet if one wrote, so those count only where no promise about aliasing can be involved.
    fn is_refutable(&self, dispute: &Dispute) -> bool {
        let [a, b] = dispute.accesses.map(|id| &self.analysis[id]);
        let has_promise = || Promises::new(self.module, self.function).separate(a.instruction, b.instruction);
        a.writes
            || b.writes
            || (a.instruction == b.instruction || a.base.is_some() && a.base == b.base) && !has_promise()
    }
}

impl Dispute {
    /// A source, a sink and distances, for each part of what is in dispute and each order.
    fn questions(&self) -> impl Iterator<Item = (AccessId, AccessId, Vec<depan::DistanceRange>)> {
        let clamp = |bound: i128| bound.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        let range = move |span: &Span| clamp(span.min)..clamp(span.max.saturating_add(1));
        let parts = self.kept.iter().cartesian_product(&self.excluded).filter_map(|(a, b)| a.intersection(b));
        let [a, b] = self.accesses;
        let orders = parts.flat_map(move |part| [(b, a, part.negated()), (a, b, part)]);
        let runs_forward =
            |part: &Region| part.0.iter().find(|&&span| span != Span::ZERO).is_none_or(|span| span.max > 0);
        let orders = orders.filter(move |(_, _, part)| runs_forward(part));
        orders
            .map(move |(source, sink, part)| (source, sink, part.0.iter().map(range).collect()))
            .unique()
            .take(QUESTIONS_PER_PAIR)
    }
}

impl<'a> Search<'a> {
    fn is_over(&self) -> bool {
        self.open.is_empty() || self.steps_left == 0
    }

    fn shows_meeting(&self, watch: &Watch<'_>) -> bool {
        self.open.iter().any(|dispute| watch.meeting(dispute).is_some())
    }

    /// Runs `input`, and also says whether it kept the promises of the metadata.
    fn run(&self, input: &Input) -> (End, Watch<'a>, bool) {
        let Subject { module, function, analysis, .. } = self.subject;
        let watched = self.open.iter().flat_map(|dispute| dispute.accesses);
        let watch = Watch::new(function, watched.map(|id| (analysis[id].instruction, id)).collect());
        let mut observers = (watch, Promises::new(module, function));
        let end = self.interpreter.run(input, &mut observers);
        (end, observers.0, observers.1.doubted().is_none())
    }

    /// Runs `input` for at most `limit` steps, and settles the disputes that it can.
    fn attempt(&mut self, input: &mut Input, limit: u64) -> (End, Watch<'a>) {
        input.max_steps = limit;
        let (end, watch, is_clean) = self.run(input);
        let steps = if end == End::OutOfSteps { limit } else { watch.steps };
        self.steps_left = self.steps_left.saturating_sub(steps + SETUP_COST);
        if end.is_defined() && is_clean && self.shows_meeting(&watch) {
            // A report is easier to use with buffers no larger than the run needs.
            let trimmed = inputs::trimmed(input, &watch);
            if let (end, again, true) = self.run(&trimmed)
                && end.is_defined()
            {
                self.settle(&trimmed, &again);
            }
            self.settle(input, &watch);
        }
        if end == End::OutOfSteps && is_clean {
            for dispute in &self.open {
                if let Some(meeting) = watch.meeting(dispute) {
                    self.found.insert(dispute.accesses, Finding::Unfinished(self.subject.replay(input, meeting)));
                }
            }
        } else if limit > SHORT_RUN {
            // The long run showed that what the short one saw is no evidence.
            for dispute in &self.open {
                self.found.remove(&dispute.accesses);
            }
        }
        (end, watch)
    }

    fn settle(&mut self, input: &Input, watch: &Watch<'_>) {
        self.open.retain(|dispute| {
            let Some(meeting) = watch.meeting(dispute) else { return true };
            self.found.insert(dispute.accesses, Finding::Refuted(self.subject.replay(input, meeting)));
            false
        });
    }
}
