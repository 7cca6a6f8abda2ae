//! The loop of each nest that is worth threads: the outermost that has an offer and enough work.

use std::path::Path;

use depan::demangle::demangled_path;
use depan::{Analyser, Options};
use depan_ir::{ControlFlow, LoopId, Op};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::PassedOver;
use super::calls::{functions_named, moving_with_counter};
use super::collapse::SHORT_COUNT;
use super::offers::{Offer, Offers};
use super::size_test::LEAST_OPERATIONS;
use crate::code::AddressUses;
use crate::probe::Probe;
use crate::work::Estimator;
use crate::{LoopFile, Wanted};

pub(super) const TOO_OFTEN: &str = "It is light, and runs once for each iteration of a loop that moves its addresses.";
pub(super) const IN_CONSTRUCT: &str = "It has a directive, or runs inside an OpenMP construct.";

/// A loop, in terms that outlive its module.
#[derive(Clone)]
pub(super) struct Place {
    pub line: u32,
    /// The name of its function, and the symbol.
    pub function: String,
    pub symbol: String,
    /// The symbols of the functions that it calls.
    pub callees: Vec<String>,
    operations: f64,
}

impl Place {
    /// Whether it is too small unless its count is very large.
    pub fn is_light(&self) -> bool {
        self.operations < LEAST_OPERATIONS
    }
}

/// A loop that its own nest would give a directive.
pub(super) struct Candidate {
    pub place: Place,
    pub text: String,
    pub summary: String,
}

/// A loop that gets none.
pub(super) struct Refusal {
    pub place: Place,
    pub reason: String,
    /// Whether threads might have made it faster.
    pub is_loss: bool,
}

impl Refusal {
    pub fn passed_over(self, path: &Path) -> PassedOver {
        let Self { place: Place { line, function, operations, .. }, reason, is_loss } = self;
        PassedOver { path: path.into(), line, function, reason, is_loss, operations }
    }
}

/// The candidates of a file, and the refusals of the loops around them and of the outermost others.
pub(super) fn choose(file: &LoopFile<'_>, options: &Options, wanted: Wanted<'_>) -> (Vec<Candidate>, Vec<Refusal>) {
    let mut estimator = Estimator::new(file.module);
    let mut nests = Vec::new();
    for function in file.module.functions.iter().filter(|function| file.defines(function)) {
        let flow = ControlFlow::new(function);
        let loops = flow.loop_ids().filter(|&id| wanted(function, id)).collect_vec();
        if loops.is_empty() {
            continue;
        }
        let mut analyser = Analyser::for_nests(file.module, function, &flow, options, loops.iter().copied());
        let (analysis, uses) = (analyser.analyse(), AddressUses::of(function));
        let offers = Offers { file, function, flow: &flow, uses: &uses, analysis: &analysis };
        for &id in loops.iter().filter(|&&id| flow[id].parent.is_none_or(|parent| !loops.contains(&parent))) {
            nests.extend(Node::of(&offers, id, &mut analyser, &mut estimator));
        }
    }
    confirm(file, &mut nests);
    let (mut candidates, mut refusals) = (Vec::new(), Vec::new());
    for nest in nests {
        nest.gather(&mut candidates, &mut refusals);
    }
    (candidates, refusals)
}

/// A loop, with what it could get.
struct Node {
    place: Place,
    /// The error is the reason for no directive.
    offer: Result<Offer, String>,
    /// Whether threads might make it faster.
    may_gain: bool,
    /// Whether a loop inside it is to be preferred.
    is_short: bool,
    inner: Vec<Node>,
}

impl Node {
    /// `None` for a loop that is written in another file.
    fn of(
        offers: &Offers<'_, '_>,
        id: LoopId,
        analyser: &mut Analyser<'_>,
        estimator: &mut Estimator<'_>,
    ) -> Option<Node> {
        let Offers { file, function, flow, uses, .. } = *offers;
        let line = file.place_of(function, flow, id)?.location.line;
        let work = estimator.work(analyser.scev(), id);
        let instructions = flow.blocks_of(id).iter().flat_map(|&block| function[block].instructions.iter().copied());
        let name =
            demangled_path(&function.name).or_else(|| file.module.source_name(function.global).map(String::from));
        let place = Place {
            line,
            function: name.unwrap_or_else(|| function.name.to_string()),
            symbol: function.name.to_string(),
            callees: functions_named(file.module, function, instructions),
            operations: work.usual(),
        };
        let no_gain = if work.most() < LEAST_OPERATIONS {
            Some("It is too small.")
        } else if place.is_light() && runs_for_each_row(offers, id) {
            Some(TOO_OFTEN)
        } else {
            file.source().is_ok_and(|source| source.constructs.around(line).next().is_some()).then_some(IN_CONSTRUCT)
        };
        if let Some(reason) = no_gain {
            return Some(Node {
                place,
                offer: Err(reason.into()),
                may_gain: false,
                is_short: false,
                inner: Vec::new(),
            });
        }
        let offer = offers.offer(id, &work, analyser, estimator);
        let is_collapsed = offer.as_ref().is_ok_and(|offer| offer.proposal.directive.depth > 1);
        let is_short = !is_collapsed && work.constant_count.is_some_and(|count| count < SHORT_COUNT);
        let inner =
            flow[id].children.iter().filter_map(|&child| Node::of(offers, child, analyser, estimator)).collect();
        let lines = file.code_of(function, flow, id, uses).map(|code| code.lines());
        let has_directive_inside = lines
            .is_ok_and(|lines| file.source().is_ok_and(|source| source.constructs.within(&lines).next().is_some()));
        Some(Node { place, offer, may_gain: !has_directive_inside, is_short, inner })
    }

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

    fn gather(self, candidates: &mut Vec<Candidate>, refusals: &mut Vec<Refusal>) {
        let (is_best, has_offer) = (self.is_best(), self.has_offer());
        let reason = match self.offer {
            Ok(Offer { text, summary, .. }) if is_best => {
                return candidates.push(Candidate { place: self.place, text, summary });
            }
            Ok(_) => "It is short, so a loop inside it is better.".into(),
            Err(reason) => reason,
        };
        refusals.push(Refusal { place: self.place, reason, is_loss: self.may_gain && !has_offer });
        for inner in self.inner.into_iter().filter(|_| has_offer) {
            inner.gather(candidates, refusals);
        }
    }
}

/// Whether a loop is inside one that moves its addresses. It then runs so often that even a failed test of its size would cost.
fn runs_for_each_row(offers: &Offers<'_, '_>, id: LoopId) -> bool {
    let Offers { function, flow, .. } = *offers;
    std::iter::successors(flow[id].parent, |&outer| flow[outer].parent).any(|outer| {
        let moving = moving_with_counter(function, flow, outer);
        let instructions = flow.blocks_of(id).iter().flat_map(|&block| &function[block].instructions);
        instructions
            .filter_map(|&each| function[each].op.access())
            .any(|access| moving.contains(&access.pointer) && !matches!(function[access.pointer].op, Op::Alloca(_)))
    })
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
