//! The checks under which dependences that a plan would break do not occur.
//!
//! Within one array the graph's own checks come first, since they know its shape and can be made outside the nest. Between
//! two arrays the graph only asks that they are apart, which a call in place fails, so [`Separations`] come first.

use std::rc::Rc;

use depan_scev::{Kind, Scev};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::bands;
use super::constraints::{Constraint, Distances};
use crate::access::Accesses;
use crate::checks::{Refusal, Separations, Span, Stream, are_unrelated};
use crate::loops::statements::StatementGraph;
use crate::report::{Check, CheckKind, Options, Reason};

/// The streams of the classes of sites in one loop, as they are asked for.
#[derive(Default)]
pub(super) struct Streams {
    of_classes: FxHashMap<usize, Option<Rc<Stream>>>,
    /// Whether a check was refused only because it could not be written.
    pub lacks_values: bool,
}

/// For each site of which a plan makes copies, or that must not change, a number that it shares with its like.
pub(super) type Groups = FxHashMap<usize, usize>;

/// The checks of one plan.
pub(super) struct Remedies<'r, 'e> {
    all: &'r Accesses<'r>,
    graph: &'r StatementGraph<'e>,
    options: &'r Options,
    groups: &'r Groups,
    streams: &'r mut Streams,
    separations: Separations,
    /// What came of separating each pair of classes.
    outcomes: FxHashMap<([usize; 2], Span), Result<bool, Refusal>>,
    of_graph: Vec<usize>,
}

/// The sites of the source and the sink that may meet within one entry, and whether only their addresses decide that.
pub(super) fn site_pairs(
    all: &Accesses<'_>,
    graph: &StatementGraph<'_>,
    constraint: &Constraint,
) -> Vec<([usize; 2], bool)> {
    let pairs =
        itertools::iproduct!(all.sites.positions_of(constraint.source), all.sites.positions_of(constraint.sink));
    let aliased = pairs.filter_map(|(x, y)| Some(([x, y], all.aliasing.alias(&all.sites.all[x], &all.sites.all[y])?)));
    let binding = aliased.filter(|(_, alias)| alias.binds && alias.has_level(graph.level()));
    binding.map(|(sites, alias)| (sites, alias.reason == Reason::MayAlias)).collect()
}

impl<'r, 'e> Remedies<'r, 'e> {
    pub fn new(
        all: &'r Accesses<'r>,
        graph: &'r StatementGraph<'e>,
        options: &'r Options,
        groups: &'r Groups,
        streams: &'r mut Streams,
    ) -> Self {
        Self {
            all,
            graph,
            options,
            groups,
            streams,
            separations: Separations::new(graph.id),
            outcomes: FxHashMap::default(),
            of_graph: Vec::new(),
        }
    }

    /// Keeps every access off the sites of the groups that it is not in.
    pub fn isolate(&mut self, scev: &mut Scev<'_>, constraints: &[Constraint]) -> bool {
        let groups = self.groups;
        let is_across = |[x, y]: [usize; 2]| groups.get(&x) != groups.get(&y);
        groups.is_empty()
            || constraints.iter().all(|constraint| {
                self.remove(scev, constraint, is_across, Span::Whole, constraint.narrowed == Distances::default())
            })
    }

    /// Removes the instances in `span` of a constraint outside the groups. `narrows` says if the graph's checks do that.
    pub fn add(&mut self, scev: &mut Scev<'_>, constraint: &Constraint, span: Span, narrows: bool) -> bool {
        let groups = self.groups;
        let is_ungrouped = |sites: [usize; 2]| sites.iter().all(|site| !groups.contains_key(site));
        (narrows || !constraint.is_firm) && self.remove(scev, constraint, is_ungrouped, span, narrows)
    }

    fn remove(
        &mut self,
        scev: &mut Scev<'_>,
        constraint: &Constraint,
        counts: impl Fn([usize; 2]) -> bool,
        span: Span,
        narrows: bool,
    ) -> bool {
        let mut pairs = site_pairs(self.all, self.graph, constraint);
        pairs.retain(|pair| counts(pair.0));
        let is_banded =
            |&(sites, by_address): &([usize; 2], bool)| match sites.map(|site| &self.all.sites.all[site].footprint) {
                [Some(x), Some(y)] => by_address && bands::are_apart(scev, self.graph.id, [x, y]),
                _ => false,
            };
        if span == Span::Carried && constraint.is_inexact && pairs.iter().all(is_banded) {
            return true;
        }
        let prefers_graph =
            narrows && !pairs.is_empty() && self.graph.analysis.stored.shares_base(constraint.source, constraint.sink);
        if !prefers_graph && pairs.into_iter().all(|(sites, by_address)| by_address && self.separate(scev, sites, span))
        {
            return true;
        }
        self.of_graph.extend(constraint.checks.iter().filter(|_| narrows));
        narrows
    }

    fn separate(&mut self, scev: &mut Scev<'_>, sites: [usize; 2], span: Span) -> bool {
        let Self { all, graph, streams, .. } = self;
        let leaf = |site: usize| match *scev
            .expr(all.sites.all[site].base().filter(|&base| scev.is_invariant(base, graph.id))?)
            .kind()
        {
            Kind::Unknown(value) => Some(value),
            _ => None,
        };
        if self.options.assume.contains(&CheckKind::NoOverlap)
            && let [Some(a), Some(b)] = sites.map(leaf)
            && are_unrelated(graph.function, [a, b])
        {
            return true;
        }
        let [Some(x), Some(y)] = sites.map(|site| {
            let new = || Stream::new(scev, &all.names, all.sites.all[site].footprint.as_ref()?, graph.id).map(Rc::new);
            streams.of_classes.entry(all.sites.all[site].class).or_insert_with(new).clone()
        }) else {
            return false;
        };
        // One byte may have a different address in each address space.
        let [first, second] =
            sites.map(|site| all.sites.all[site].location.pointer.map(|pointer| graph.function[pointer].ty));
        if first != second {
            return false;
        }
        let key = (sites.map(|site| all.sites.all[site].class), span);
        let outcome = *self.outcomes.entry(key).or_insert_with(|| self.separations.add(scev, [&x, &y], span));
        streams.lacks_values |= outcome == Err(Refusal::Unwritable);
        outcome.is_ok()
    }

    /// Whether a constraint may have instances within one iteration under the checks of a parallel plan.
    pub fn leaves_within_iteration(&self, constraint: &Constraint) -> bool {
        let is_apart = |&(sites, by_address): &([usize; 2], bool)| {
            let classes = sites.map(|site| self.all.sites.all[site].class);
            by_address
                && [Span::Carried, Span::Whole]
                    .iter()
                    .any(|&span| self.outcomes.get(&(classes, span)) == Some(&Ok(true)))
        };
        constraint.all.same_iteration
            && (constraint.narrowed.same_iteration || !constraint.checks.iter().all(|own| self.of_graph.contains(own)))
            && !site_pairs(self.all, self.graph, constraint).iter().all(is_apart)
    }

    /// The checks, and the lanes that they are made for if that matters.
    pub fn finish(self, scev: &mut Scev<'_>) -> (Vec<Check>, Option<u64>) {
        let of_graph = self.of_graph.into_iter().sorted().dedup();
        let (lanes, own) = (self.separations.lanes(), self.separations.into_checks(scev, &self.all.names));
        (of_graph.map(|check| self.graph.analysis.checks[check].clone()).chain(own).collect(), lanes)
    }
}
