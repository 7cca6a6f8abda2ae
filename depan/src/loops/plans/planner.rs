//! Finds the plans that need least, from one statement graph.

use depan_ir::ModRef;
use depan_scev::Scev;
use itertools::Itertools;

use super::constraints::{Constraint, Distances};
use super::copies::{Candidates, Choice};
use super::drafts::{Draft, Drafts};
use super::remedies::{Groups, Remedies, Streams, site_pairs};
use super::roles::Roles;
use super::schedule::{Edge, Schedule};
use super::vouched::Vouched;
use super::{constraints, exits, vouched};
use crate::checks::Span;
use crate::limits::{Limit, Limits};
use crate::loops::scalars::Uses;
use crate::loops::statements::{StatementGraph, Subject};
use crate::loops::verdicts::Examined;
use crate::report::{Licence, Loop, Need, Promise};

/// How many times as many accesses as an innermost loop any other may have. Its plan covers those of the loops inside it.
const OUTER_FACTOR: u64 = 8;

/// The limits on the plans of one loop.
pub(super) fn limits_for(subject: &Subject<'_>, graph: &StatementGraph<'_>) -> Limits {
    let factor = if graph.flow[graph.id].children.is_empty() { 1 } else { OUTER_FACTOR };
    let raise = |limits: Limits, limit| limits.with(limit, limits.get(limit).saturating_mul(factor));
    [Limit::CheckedAccesses, Limit::ShapedAccesses].into_iter().fold(*subject.limits, raise)
}

/// The plans that were found, and what may have kept others from being found.
#[derive(Default)]
pub(super) struct Attempt {
    pub drafts: Drafts,
    /// A header phi that has no role.
    pub unknown_phi: Option<depan_ir::ValueId>,
    /// Whether a dependence that no premise removes rules out a vector plan, and a parallel one.
    pub is_hopeless: [bool; 2],
    /// Whether a check could not be written, or a dependence within one array may go with a check.
    pub lacks_values: bool,
    pub lacks_shapes: bool,
    /// Whether the outermost loop of a small nest may carry a dependence only because the steps for the graph ran out.
    pub lacks_steps: bool,
    /// Whether the steps ran out before an array was known to be private or not.
    pub is_cut_short: bool,
    /// Whether the search for an order ended at its limit.
    pub lacks_orders: bool,
}

pub(super) struct Planner<'p, 'e, 'a> {
    scev: &'p mut Scev<'a>,
    subject: &'p Subject<'p>,
    uses: &'p Uses<'p>,
    examined: &'p Examined<'e>,
    graph: &'p StatementGraph<'e>,
    streams: Streams,
    /// See [`Attempt::lacks_orders`].
    lacks_orders: bool,
}

/// The constraints of a loop once some of its sites are in groups.
struct Problem<'c> {
    all: &'c [Constraint],
    groups: Groups,
    /// What is left of them for an order or a check.
    open: Vec<Constraint>,
}

impl<'p, 'e, 'a> Planner<'p, 'e, 'a> {
    pub fn new(
        scev: &'p mut Scev<'a>,
        subject: &'p Subject<'p>,
        uses: &'p Uses<'p>,
        examined: &'p Examined<'e>,
    ) -> Self {
        Self { scev, subject, uses, examined, graph: &examined.graph, streams: Streams::default(), lacks_orders: false }
    }

    /// `verdict` spares work if it was read from the same graph. The sites at `fixed` are taken not to change.
    pub fn attempt(mut self, verdict: Option<&Loop>, promise: Option<&Promise>, fixed: &[usize]) -> Attempt {
        let Self { subject, uses, examined, .. } = self;
        let roles = match Roles::of(self.scev, subject, uses, examined) {
            Ok(roles) => roles,
            Err(phi) => return Attempt { unknown_phi: Some(phi), ..Attempt::default() },
        };
        let Some((exit_need, exit_checks)) = exits::needs(self.scev, subject, examined) else {
            return Attempt::default();
        };
        let stores = roles.phis.iter().filter_map(|phi| phi.2);
        let alone = stores.flat_map(|access| subject.accesses.sites.positions_of(access)).chain(fixed.iter().copied());
        let groups: Groups = alone.map(|site| (site, site)).collect();

        let is_free = |verdict: &&Loop| verdict.blockers.is_empty() && roles.is_unordered() && groups.is_empty();
        let mut attempt = match verdict {
            Some(verdict) if is_free(&verdict) || self.is_too_large() => self.by_verdict(verdict, &roles, &groups),
            None if self.is_too_large() => Attempt { is_hopeless: [true; 2], ..Attempt::default() },
            _ => self.by_constraints(&roles, groups, promise),
        };
        attempt.lacks_values = self.streams.lacks_values;
        attempt.lacks_orders = self.lacks_orders;
        let drafts = &mut attempt.drafts;
        drafts.vector.take_if(|_| examined.call.is_some());
        drafts.parallel.take_if(|_| exit_need == Some(Need::Speculation) || !roles.allows_any_order());
        if drafts.each().next().is_some() {
            let variables = roles.variables(self.scev, &subject.accesses.names, uses, examined);
            let is_licensed = subject.options.licences.contains(&Licence::Reassociation);
            for draft in drafts.each() {
                draft.variables.splice(..0, variables.iter().cloned());
                draft.checks.extend(exit_checks.iter().cloned());
                draft.needs.extend(roles.needs.iter().copied().chain(exit_need));
                draft.needs.retain(|&need| need != Need::Reassociation || !is_licensed);
            }
        }
        attempt
    }

    fn is_too_large(&self) -> bool {
        let (accesses, most) =
            (self.graph.accesses, limits_for(self.subject, self.graph).count(Limit::CheckedAccesses));
        let writers = accesses.iter().filter(|&&access| self.graph.analysis.accesses[access].writes);
        accesses.len() * writers.count() > most.saturating_mul(most)
    }

    /// The plans that need no check and no other order.
    fn by_verdict(&self, verdict: &Loop, roles: &Roles, groups: &Groups) -> Attempt {
        let is_plain = roles.is_unordered() && groups.is_empty();
        let vector = (is_plain && verdict.max_safe_width != Some(1)).then(|| Draft {
            width: verdict.max_safe_width,
            order: Schedule::plain(self.graph, &[]).order,
            ..Draft::default()
        });
        let parallel = (is_plain && verdict.blockers.is_empty()).then(Draft::default);
        Attempt {
            drafts: Drafts { vector, parallel, ..Drafts::default() },
            is_hopeless: [true; 2],
            ..Attempt::default()
        }
    }

    fn by_constraints(&mut self, roles: &Roles, groups: Groups, promise: Option<&Promise>) -> Attempt {
        let (graph, all) = (self.graph, self.subject.accesses);
        let is_innermost = graph.flow[graph.id].children.is_empty();
        let candidates = Candidates::of(self.scev, all, graph);
        let is_certain = |own: &Constraint| own.is_certain && !candidates.may_free(own.source);
        let is_fatal = |own: &Constraint| !is_innermost && is_certain(own) && own.narrowed.carried == Some(1);
        let Some(mut constraints) =
            constraints::gather(graph, is_fatal).filter(|_| is_innermost || roles.is_unordered())
        else {
            return Attempt { is_hopeless: [true; 2], ..Attempt::default() };
        };
        let trusted = self.take_on_trust(promise, &candidates, &mut constraints);

        let problem = Problem::new(self, &constraints, groups.clone());
        let (mut drafts, mut is_cut_short) = (self.solve(&problem, roles, [true; 2]), false);
        let lacks_parallel = |drafts: &Drafts| drafts.parallel.is_none() && roles.is_unordered();
        if lacks_parallel(&drafts) || is_innermost && drafts.vector.is_none() {
            let choices;
            let wants_arrays = lacks_parallel(&drafts) && !constraints.iter().any(is_certain);
            (choices, is_cut_short) =
                candidates.choices(self.scev, (self.subject, graph, self.uses), (&constraints, &groups), wants_arrays);
            for choice in choices {
                let wanted =
                    [drafts.vector.is_none() && (choice.suits_lanes || !is_innermost), lacks_parallel(&drafts)];
                let more = self.with_copies(&constraints, roles, (&groups, &choice), wanted);
                (drafts.vector, drafts.parallel) = (drafts.vector.or(more.vector), drafts.parallel.or(more.parallel));
            }
        }
        drafts.each().for_each(|draft| draft.needs.extend(&trusted));

        let certain = constraints.iter().filter(|own| is_certain(own) || !own.is_inexact && own.all.same_iteration);
        let has_no_order = || Schedule::find(graph, roles, &edges(certain, |own| own.narrowed), 2).is_none();
        let is_hopeless = [
            drafts.vector.is_none() && is_innermost && has_no_order(),
            !roles.allows_any_order() || constraints.iter().any(is_certain),
        ];
        let is_small_nest = graph.flow[graph.id].parent.is_none()
            && graph.accesses.len() <= self.subject.limits.count(Limit::CheckedAccesses);
        let lacks_shapes = constraints.iter().any(|own| {
            !own.is_firm && own.narrowed.carried.is_some() && graph.analysis.stored.shares_base(own.source, own.sink)
        });
        Attempt {
            drafts,
            is_hopeless,
            lacks_shapes,
            lacks_steps: is_small_nest
                && constraints.iter().any(|own| own.is_cut_short && own.narrowed.carried.is_some()),
            is_cut_short,
            ..Attempt::default()
        }
    }

    /// Takes out the constraints that the programmer or the user has ruled out, or may accept the loss of. Returns the needs that say so.
    fn take_on_trust(
        &self,
        promise: Option<&Promise>,
        candidates: &Candidates,
        constraints: &mut Vec<Constraint>,
    ) -> Vec<Need> {
        let (all, licences) = (self.subject.accesses, &self.subject.options.licences);
        let vouched = Vouched { scev: self.scev, all, graph: self.graph };
        let licensed = vouched::LICENCES.into_iter().filter(|(own, _)| licences.contains(own));
        let mut needs = licensed
            .filter(|&(own, _)| vouched.concerns(own) && vouched.narrow(own, constraints))
            .map(|own| own.1)
            .collect_vec();
        if let Some(promise) = promise.filter(|_| licences.contains(&Licence::ParallelAccesses)) {
            // Clang also marks the accesses to the body's own variables, of which each iteration is meant to have its own.
            let shared =
                promise.accesses.iter().copied().filter(|&access| !candidates.may_be_local(self.scev, all, access));
            needs.extend(vouched::trust(promise, &shared.collect_vec(), constraints).then_some(Need::ParallelAccesses));
        }
        // The maths library only ever sets `errno`, of which each thread has its own.
        let sets_errno = |access: usize| {
            all.sites
                .of(access)
                .iter()
                .all(|site| all.aliasing.memory.is_errno(site.location.class) && site.location.effect == ModRef::WRITE)
        };
        let before = constraints.len();
        constraints.retain(|own| !(sets_errno(own.source) && sets_errno(own.sink)));
        needs.extend((constraints.len() < before).then_some(Need::Errno));
        needs
    }

    /// The plans that are wanted, once some sites go to copies.
    fn with_copies(
        &mut self,
        constraints: &[Constraint],
        roles: &Roles,
        (groups, Choice { copies, reduces_array, .. }): (&Groups, &Choice),
        wanted: [bool; 2],
    ) -> Drafts {
        if wanted == [false; 2] {
            return Drafts::default();
        }
        let mut groups = groups.clone();
        groups.extend(copies.iter().flat_map(|own| own.sites.iter().map(|&site| (site, own.sites[0]))));
        let mut drafts = self.solve(&Problem::new(self, constraints, groups), roles, wanted);
        for draft in drafts.each() {
            draft.reduces_array = *reduces_array;
            draft.variables.extend(copies.iter().flat_map(|own| own.variables.iter().cloned()));
            draft.needs.extend(copies.iter().any(|own| own.needs_reassociation).then_some(Need::Reassociation));
        }
        drafts
    }

    /// The vector plan and the parallel one, as far as they are wanted.
    fn solve(&mut self, problem: &Problem<'_>, roles: &Roles, [wants_vector, wants_parallel]: [bool; 2]) -> Drafts {
        let is_innermost = self.graph.flow[self.graph.id].children.is_empty();
        let parallel =
            ((wants_parallel || !is_innermost) && roles.is_unordered()).then(|| self.in_parallel(problem)).flatten();
        let vector = match () {
            _ if !wants_vector || self.examined.call.is_some() => None,
            _ if is_innermost => self.in_lockstep(problem, roles),
            // Inner loops may interleave their lanes in any way, so no order keeps anything.
            _ => {
                let order = Schedule::plain(self.graph, &[]).order;
                let width = problem.open.iter().filter_map(|own| own.all.carried).min();
                let unchecked =
                    (problem.groups.is_empty() && width != Some(1)).then(|| Draft { width, ..Draft::default() });
                unchecked.or_else(|| parallel.clone()).map(|draft| Draft { order, ..draft })
            }
        };
        Drafts { vector, parallel, ..Drafts::default() }
    }

    fn in_parallel(&mut self, problem: &Problem<'_>) -> Option<Draft> {
        let carried = || problem.open.iter().filter(|own| own.all.carried.is_some());
        carried().all(|own| !own.is_firm || own.narrowed.carried.is_none()).then_some(())?;
        let mut remedies =
            Remedies::new(self.subject.accesses, self.graph, self.subject.options, &problem.groups, &mut self.streams);
        let holds = remedies.isolate(self.scev, problem.all)
            && carried().all(|own| remedies.add(self.scev, own, Span::Carried, own.narrowed.carried.is_none()));
        holds.then_some(())?;
        let is_plain = self.graph.flow[self.graph.id].children.is_empty() && self.examined.call.is_none();
        let left = problem.all.iter().filter(|own| remedies.leaves_within_iteration(own));
        let within_iteration = is_plain.then(|| left.map(|own| (own.source, own.sink)).collect());
        Some(Draft { checks: remedies.finish(self.scev).0, within_iteration, ..Draft::default() })
    }

    fn in_lockstep(&mut self, problem: &Problem<'_>, roles: &Roles) -> Option<Draft> {
        let (graph, open, enough) = (self.graph, &problem.open, self.subject.options.lanes());
        let mut unchecked = (!has_short_cycle(open))
            .then(|| Schedule::find(graph, roles, &edges(open, |own| own.all), enough))
            .flatten();
        // Two accesses to one array in one iteration are seldom kept apart by a check, so the first order keeps them.
        let is_kept = |own: &Constraint| {
            own.is_firm || own.narrowed.same_iteration && graph.analysis.stored.shares_base(own.source, own.sink)
        };
        let mut kept = open.iter().map(is_kept).collect_vec();
        // Each round also keeps the constraints that the last order broke, and that no check could remove.
        for _ in 0..self.subject.limits.get(Limit::OrderRounds) {
            let mut has_other_order = unchecked.is_some();
            let binding = || edges(open.iter().zip(&kept).filter(|own| *own.1).map(|own| own.0), |own| own.narrowed);
            let schedule = unchecked.take().or_else(|| Schedule::find(graph, roles, &binding(), enough))?;
            let lanes = schedule.width.map_or(enough, |width| width.min(enough));
            let mut remedies =
                Remedies::new(self.subject.accesses, graph, self.subject.options, &problem.groups, &mut self.streams);
            remedies.isolate(self.scev, problem.all).then_some(())?;
            let mut is_settled = true;
            for (own, kept) in
                open.iter().zip(&mut kept).filter(|(own, _)| schedule.reverses(own.source, own.sink, own.all))
            {
                let span = Span::Lanes { least: u64::from(!own.all.same_iteration), lanes };
                if !remedies.add(self.scev, own, span, !schedule.joins(own.narrowed)) {
                    has_other_order |= !*kept;
                    *kept = true;
                    is_settled = false;
                }
            }
            if is_settled {
                let (checks, lanes) = remedies.finish(self.scev);
                let needs = Vec::from_iter(relies_on_order(graph, roles, &schedule, open).then_some(Need::Reorder));
                return Some(Draft {
                    checks,
                    needs,
                    width: lanes.or(schedule.width),
                    order: schedule.order,
                    ..Draft::default()
                });
            }
            if !has_other_order {
                return None;
            }
        }
        self.lacks_orders = true;
        None
    }
}

impl<'c> Problem<'c> {
    fn new(planner: &Planner<'_, '_, '_>, all: &'c [Constraint], groups: Groups) -> Self {
        let mut open = Vec::with_capacity(all.len());
        for constraint in all {
            let pairs = if groups.is_empty() {
                Vec::new()
            } else {
                site_pairs(planner.subject.accesses, planner.graph, constraint)
            };
            let numbers = || pairs.iter().map(|(sites, _)| sites.map(|site| groups.get(&site)));
            if numbers().all(|numbers| numbers == [None; 2]) {
                open.push(constraint.clone());
                continue;
            }
            // Each iteration still has to find in its copy what it put there.
            open.extend(constraint.within_iteration().filter(|_| numbers().any(|[x, y]| x.is_some() && x == y)));
            let rest = Constraint { is_firm: false, is_certain: false, ..constraint.clone() };
            open.extend(numbers().any(|numbers| numbers == [None; 2]).then_some(rest));
        }
        Self { all, groups, open }
    }
}

fn edges<'c>(
    constraints: impl IntoIterator<Item = &'c Constraint>,
    distances: impl Fn(&Constraint) -> Distances,
) -> Vec<Edge> {
    let others = constraints.into_iter().filter(|own| own.source != own.sink);
    others.filter_map(|own| Some((own.source, own.sink, distances(own).least()?))).collect()
}

/// Whether two accesses may each depend on the other within two iterations, as those of two arrays that may alias do.
fn has_short_cycle(constraints: &[Constraint]) -> bool {
    let short =
        || constraints.iter().filter(|own| own.source != own.sink && own.all.least().is_some_and(|least| least <= 1));
    short().next().is_some_and(|first| short().any(|back| (back.sink, back.source) == (first.source, first.sink)))
}

/// Whether another order of the blocks could break a dependence that this one keeps.
fn relies_on_order(graph: &StatementGraph<'_>, roles: &Roles, schedule: &Schedule, constraints: &[Constraint]) -> bool {
    let layout = &graph.analysis.stored.layout;
    let mut kept =
        constraints.iter().filter(|own| schedule.joins(own.all) && !schedule.reverses(own.source, own.sink, own.all));
    !schedule.is_plain
        || kept.any(|own| !layout.leads_to(own.source, own.sink))
        || !roles.is_unordered() && !schedule.order.iter().tuple_windows().all(|(&a, &b)| layout.leads_to(a, b))
}
