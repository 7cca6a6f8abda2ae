//! The loop of each nest that is worth threads: the outermost that has a directive and enough work.
//!
//! # Why two loops may be collapsed
//!
//! The outer plan keeps apart the iterations with different outer counters, and the inner plan those with the same. The outer loop does
//! nothing but run the inner one, whose header does not change. Both plans give the same variables a copy, and the checks of the inner
//! one are among those of the outer.

use std::path::Path;

use depan::demangle::demangled_path;
use depan::{Analyser, Analysis, Need, Options};
use depan_ir::{ControlFlow, Function, GlobalId, LoopId, Op};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::PassedOver;
use super::calls::{functions_named, moving_with_counter};
use super::size_test::{self, SizeTest};
use crate::code::{AddressUses, LoopCode};
use crate::directive::{self, Clause, Directive, Goal, Plan, Schedule};
use crate::no_plan::Wording;
use crate::probe::Probe;
use crate::proposal::{Proposal, Proposer};
use crate::work::{Estimator, Work};
use crate::{LoopFile, NoDirective, Wanted};

/// The operations from which threads pay. They take about 10 µs, which is several times the cost of starting a team.
const LEAST_OPERATIONS: f64 = 30_000.0;

/// A loop with fewer iterations leaves threads idle, or shares its work unevenly.
const SHORT_COUNT: f64 = 16.0;

/// `collapse` divides in each iteration and keeps a loop from being vectorized, which a body with fewer operations would feel.
const LEAST_COLLAPSED_BODY: f64 = 50.0;

/// The function that a loop is in, and those that it calls, by their symbols.
#[derive(Clone)]
pub(super) struct Callers {
    pub own: String,
    pub called: Vec<String>,
}

/// A loop, in terms that outlive its module.
#[derive(Clone)]
pub(super) struct Place {
    pub line: u32,
    pub function: String,
    pub callers: Callers,
    operations: f64,
}

impl Place {
    pub fn passed_over(&self, path: &Path, reason: String) -> PassedOver {
        PassedOver {
            path: path.into(),
            line: self.line,
            function: self.function.clone(),
            reason,
            operations: self.operations,
        }
    }
}

/// A loop that its own nest would give a directive.
pub(super) struct Candidate {
    pub place: Place,
    pub text: String,
    pub summary: String,
    /// Whether it is too small unless its count is very large.
    pub is_slight: bool,
}

/// The candidates of a file, and the large loops that have none in or around them, each with the reason.
pub(super) fn choose(
    file: &LoopFile<'_>,
    options: &Options,
    wanted: Wanted<'_>,
) -> (Vec<Candidate>, Vec<(Place, String)>) {
    let mut estimator = Estimator::new(file.module);
    let mut nests = Vec::new();
    for function in file.module.functions.iter().filter(|function| file.defines(function)) {
        let flow = ControlFlow::new(function);
        let loops = flow.loop_ids().filter(|&id| wanted(function, id)).collect_vec();
        if loops.is_empty() {
            continue;
        }
        let mut analyser = Analyser::for_nests(file.module, function, &flow, options, loops.iter().copied());
        let analysis = analyser.analyse();
        let uses = AddressUses::of(function);
        let chooser = Chooser { file, function, flow: &flow, uses: &uses, analysis: &analysis };
        for &id in loops.iter().filter(|&&id| flow[id].parent.is_none_or(|parent| !loops.contains(&parent))) {
            nests.extend(chooser.options(id, &mut analyser, &mut estimator));
        }
    }
    confirm(file, &mut nests);
    let (mut candidates, mut refusals) = (Vec::new(), Vec::new());
    for nest in &nests {
        nest.gather(&mut candidates, &mut refusals);
    }
    (candidates, refusals)
}

/// A loop that is large enough, with what it could get.
struct Node {
    place: Place,
    /// The error is the reason for no directive.
    offer: Result<Offer, String>,
    /// Whether a loop inside it is to be preferred.
    is_short: bool,
    inner: Vec<Node>,
}

struct Offer {
    proposal: Proposal,
    /// The directive as it goes into the file.
    text: String,
    summary: String,
    is_slight: bool,
    is_confirmed: bool,
}

impl Node {
    fn has_offer(&self) -> bool {
        self.offer.is_ok() || self.inner.iter().any(Node::has_offer)
    }

    fn is_best(&self) -> bool {
        self.offer.is_ok() && !(self.is_short && self.inner.iter().any(Node::has_offer))
    }

    fn best_mut<'n>(&'n mut self, best: &mut Vec<&'n mut Node>) {
        if self.is_best() {
            best.push(self);
        } else {
            self.inner.iter_mut().for_each(|inner| inner.best_mut(best));
        }
    }

    fn gather(&self, candidates: &mut Vec<Candidate>, refusals: &mut Vec<(Place, String)>) {
        match &self.offer {
            Ok(offer) if self.is_best() => {
                candidates.push(Candidate {
                    place: self.place.clone(),
                    text: offer.text.clone(),
                    summary: offer.summary.clone(),
                    is_slight: offer.is_slight,
                });
            }
            Err(reason) if !self.has_offer() => refusals.push((self.place.clone(), reason.clone())),
            _ => self.inner.iter().for_each(|inner| inner.gather(candidates, refusals)),
        }
    }
}

fn summary(directive: &Directive, has_size_test: bool) -> String {
    let has_checks = directive.conditions.len() > usize::from(has_size_test);
    let features = [
        (directive.depth > 1, "`collapse`, since it is short"),
        (directive.schedule == Schedule::Dynamic, "a dynamic schedule for its triangle"),
        (has_size_test, "a test of its size"),
        (has_checks, "run-time checks"),
    ];
    features.into_iter().filter(|&(is_there, _)| is_there).map(|(_, feature)| feature).join("; ")
}

/// Has the compiler check the best offers, and in place of each that it refuses, the next best.
fn confirm(file: &LoopFile<'_>, nests: &mut [Node]) {
    loop {
        let mut best = Vec::new();
        nests.iter_mut().for_each(|nest| nest.best_mut(&mut best));
        best.retain(|node| node.offer.as_ref().is_ok_and(|offer| !offer.is_confirmed));
        if best.is_empty() {
            return;
        }
        // The copies of a template have one line, which can take only one directive at a time.
        let mut texts = FxHashMap::default();
        best.retain(|node| {
            let text = node.offer.as_ref().map(|offer| offer.text.clone()).ok();
            *texts.entry(node.place.line).or_insert_with(|| text.clone()) == text
        });
        let proposals = best.iter().flat_map(|node| &node.offer).map(|offer| &offer.proposal).collect_vec();
        for (outcome, node) in Probe::new(file).check(&proposals).into_iter().zip(best) {
            match (outcome, &mut node.offer) {
                (Ok(()), Ok(offer)) => offer.is_confirmed = true,
                (outcome, offer) => *offer = Err(outcome.err().map(|reason| reason.to_string()).unwrap_or_default()),
            }
        }
    }
}

/// Finds the offers for the loops of one function.
struct Chooser<'c, 'f> {
    file: &'c LoopFile<'f>,
    function: &'c Function<'f>,
    flow: &'c ControlFlow,
    uses: &'c AddressUses,
    analysis: &'c Analysis,
}

impl<'c, 'f> Chooser<'c, 'f> {
    /// `None` for a loop that is too small, or that OpenMP runs already.
    fn options(&self, id: LoopId, analyser: &mut Analyser<'_>, estimator: &mut Estimator<'_>) -> Option<Node> {
        let Self { file, function, flow, .. } = *self;
        let line = file.place_of(function, flow, id)?.location.line;
        let work = estimator.work(analyser.scev(), id);
        let is_slight = work.usual() < LEAST_OPERATIONS;
        if work.most() < LEAST_OPERATIONS || is_slight && self.runs_for_each_row(id) {
            return None;
        }
        if file.source().is_ok_and(|source| source.constructs.around(line).next().is_some()) {
            return None;
        }
        let instructions = flow.blocks_of(id).iter().flat_map(|&block| function[block].instructions.iter().copied());
        let place = Place {
            line,
            function: self.name_of(function.global),
            callers: Callers {
                own: function.name.to_string(),
                called: functions_named(file.module, function, instructions),
            },
            operations: work.usual(),
        };
        let offer = match self.offer(id, &work, analyser, estimator) {
            Ok((proposal, summary)) => {
                let (written, indentation) =
                    (proposal.directive.written(file.dialect), file.source().ok()?.indentation(line));
                let text = directive::in_lines(&written, file.dialect, indentation);
                Ok(Offer { proposal, text, summary, is_slight, is_confirmed: false })
            }
            Err(reason) => Err(reason),
        };
        let is_collapsed = offer.as_ref().is_ok_and(|offer| offer.proposal.directive.depth > 1);
        let is_short = !is_collapsed && work.constant_count.is_some_and(|count| count < SHORT_COUNT);
        let inner =
            flow[id].children.iter().filter_map(|&child| self.options(child, analyser, estimator)).collect_vec();
        let has_directive_inside = || {
            let code = file.code_of(function, flow, id, self.uses);
            file.source()
                .ok()
                .zip(code.ok())
                .is_some_and(|(source, code)| source.constructs.within(&code.lines()).next().is_some())
        };
        (!inner.is_empty() || !has_directive_inside()).then_some(Node { place, offer, is_short, inner })
    }

    fn name_of(&self, function: GlobalId) -> String {
        let (module, symbol) = (self.file.module, &self.file.module[function].name);
        demangled_path(symbol).unwrap_or_else(|| module.source_name(function).unwrap_or_else(|| symbol.clone()).into())
    }

    /// Whether a loop is inside one that moves its addresses. It then runs so often that even a failed test of its size would cost.
    fn runs_for_each_row(&self, id: LoopId) -> bool {
        let Self { function, flow, .. } = *self;
        std::iter::successors(flow[id].parent, |&outer| flow[outer].parent).any(|outer| {
            let moving = moving_with_counter(function, flow, outer);
            let instructions = flow.blocks_of(id).iter().flat_map(|&block| &function[block].instructions);
            instructions
                .filter_map(|&each| function[each].op.access())
                .any(|access| moving.contains(&access.pointer) && !matches!(function[access.pointer].op, Op::Alloca(_)))
        })
    }

    fn offer(
        &self,
        id: LoopId,
        work: &Work,
        analyser: &mut Analyser<'_>,
        estimator: &mut Estimator<'_>,
    ) -> Result<(Proposal, String), String> {
        let Self { file, function, flow, uses, analysis } = *self;
        let plan = self.plan(id)?;
        if work.constant_count.is_some_and(|count| count < 2.0) {
            return Err("It has only one iteration.".into());
        }
        let sentence = |reason: NoDirective| reason.to_string();
        let code = file.code_of(function, flow, id, uses).map_err(sentence)?;
        let proposer = self.proposer(&code, analyser).map_err(sentence)?;
        let mut proposal = proposer.propose(&plan, analyser, analysis, file.compiler).map_err(sentence)?;

        let directive = &mut proposal.directive;
        if work.is_triangular {
            directive.schedule = Schedule::Dynamic;
        } else if let Some(count) = work.constant_count.filter(|&count| count < SHORT_COUNT) {
            self.collapse(&proposer, &mut proposal, count, analyser, estimator);
        }
        let checks = proposal.directive.conditions.len();
        if !work.largest_part().sizes.is_empty() {
            match size_test::write(
                &proposer.names(),
                &proposer.header,
                analyser,
                work.largest_part(),
                &proposal.limits,
                LEAST_OPERATIONS,
            ) {
                SizeTest::Condition(condition) => proposal.directive.conditions.insert(0, condition),
                SizeTest::Impossible if work.usual() < LEAST_OPERATIONS => {
                    return Err(
                        "It may be too small, and its count cannot be read before it; put that in a variable.".into()
                    );
                }
                SizeTest::NeverPasses => return Err("Its run-time checks pass only where it is too small.".into()),
                SizeTest::Impossible | SizeTest::Needless => {}
            }
        } else if work.usual() < LEAST_OPERATIONS {
            return Err("It is too small, unless a loop inside it is very long.".into());
        }
        proposal.text = proposer.text_of(&proposal.directive).map_err(sentence)?;
        let summary = summary(&proposal.directive, proposal.directive.conditions.len() > checks);
        Ok((proposal, summary))
    }

    /// The parallel plan of a loop, if it keeps all that the program can see.
    fn plan(&self, id: LoopId) -> Result<Plan<'c>, String> {
        let Self { file: LoopFile { module, .. }, function, flow, analysis, .. } = *self;
        let plan = Plan::all(&analysis[id].plans).find(|plan| plan.goal == Goal::Parallel);
        let plan = plan.ok_or_else(|| Wording { module, function, flow }.why_no_plan(analysis, id))?;
        if plan.needs.contains(&Need::Reassociation) {
            return Err(
                "A reduction would regroup floating-point operations; allow that with --assume reassociation.".into()
            );
        }
        let reads_errno = || module.globals.iter().any(|global| matches!(&*global.name, "__errno_location" | "perror"));
        if plan.needs.contains(&Need::Errno) && reads_errno() {
            return Err("The file reads `errno`, which threads would not set; compile with -fno-math-errno.".into());
        }
        Ok(plan)
    }

    fn proposer<'p>(
        &self,
        code: &'p LoopCode<'c, 'f>,
        analyser: &mut Analyser<'_>,
    ) -> Result<Proposer<'p, 'c, 'f>, NoDirective>
    where
        'c: 'p,
    {
        Proposer::new(code, self.file.source_for_new_directives()?, self.file.dialect, analyser)
    }

    /// Makes the directive of a short loop, which has `count` iterations, apply to the loops inside it too, as far as that is right
    /// and needed.
    fn collapse(
        &self,
        outer: &Proposer<'_, 'c, 'f>,
        proposal: &mut Proposal,
        count: f64,
        analyser: &mut Analyser<'_>,
        estimator: &mut Estimator<'_>,
    ) -> Option<()> {
        let Self { file, function, flow, uses, analysis } = *self;
        let outer_code = outer.names().code;
        let &[id] = &flow[outer_code.id].children[..] else { return None };
        let code = file.code_of(function, flow, id, uses).ok()?;
        let inner = self.proposer(&code, analyser).ok()?;
        let of_inner = inner.propose(&self.plan(id).ok()?, analyser, analysis, file.compiler).ok()?.directive;

        let scev = analyser.scev();
        let work = estimator.work(scev, id);
        let is_cheap =
            flow[id].children.is_empty() && work.guess(1.0) / work.constant_count.unwrap_or(1.0) < LEAST_COLLAPSED_BODY;
        let is_better_alone = is_cheap && work.most() >= LEAST_OPERATIONS;
        let parts = [scev.trip_count(id).total.exact(), scev.expression(inner.header.start)];
        let is_rectangular =
            parts.iter().all(|part| part.is_some_and(|part| scev.is_invariant(part, proposal.loop_id)));
        let counter = &outer.names().statement.counter;
        let names_counter = inner.names().statement.header_names.contains(counter);
        let is_perfect = file.source().ok()?.is_sole_statement(code.source.line, outer_code.source.line);

        let directive = &mut proposal.directive;
        let has_same_checks = of_inner.conditions.iter().all(|condition| directive.conditions.contains(condition));
        let is_counter = |name: &String| name == counter || *name == inner.names().statement.counter;
        let copies = |sharing: &[(Clause, String)]| {
            let reduction = |clause: &Clause| matches!(clause, Clause::Reduction(_)).then(|| clause.clone());
            let others = sharing.iter().filter(|(_, name)| !is_counter(name));
            others.map(|(clause, name)| (name.clone(), reduction(clause))).collect::<FxHashMap<_, _>>()
        };
        let is_per_iteration =
            |(clause, _): &(Clause, String)| matches!(clause, Clause::LastPrivate | Clause::Linear(_));
        let has_same_copies =
            copies(&directive.sharing) == copies(&of_inner.sharing) && !directive.sharing.iter().any(is_per_iteration);
        let counts_plainly = [directive.schedule, of_inner.schedule] == [Schedule::Default; 2];
        if is_better_alone
            || names_counter
            || !(is_rectangular && is_perfect && has_same_checks && has_same_copies && counts_plainly)
        {
            return None;
        }
        if work.is_triangular {
            directive.schedule = Schedule::Dynamic;
        }
        directive.depth += 1;
        directive.sharing.retain(|(_, name)| !is_counter(name));
        let count = count * work.constant_count?;
        if count < SHORT_COUNT { self.collapse(&inner, proposal, count, analyser, estimator) } else { Some(()) }
    }
}
