//! Tests pairs level by level, each in the cheapest way that loses nothing, and within the work allowed for its nest.

use std::rc::Rc;

use depan_ir::ControlFlow;
use depan_scev::symbolic::{Bearing, Executions};
use depan_scev::{Context, Scev};
use rustc_hash::FxHashMap;

use super::accounts::{Account, Accounts, Payer, Work};
use super::comparison::Comparison;
use super::decision::Test;
use super::facts::bearing_on_domain;
use super::levels::{LevelSystem, LevelVectors};
use super::neighbours::Neighbours;
use super::overlap::Overlap;
use super::pair::{Found, Pair};
use super::shortcuts::Shortcut;
use crate::access::Entries;
use crate::limits::{Limit, Limits, Reached};
use crate::report::Reason;

/// All that the vectors of a level depend on, if the addresses have no say.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Domain<G> {
    guards: G,
    irreducible_at: Option<usize>,
    level: usize,
    orders: [bool; 2],
}

/// How far the test of one pair has come.
struct Progress {
    found: Found,
    steps_left: u64,
    /// The system of an outer level, as long as it also serves for the inner ones.
    reusable: Option<Box<LevelSystem>>,
}

/// The pair tests of one region.
pub(crate) struct Tester<'a> {
    limits: Limits,
    accounts: Accounts<'a>,
    /// The pairs between two blocks whose addresses have no say are one question. `None` if it could not be paid for.
    domains: FxHashMap<Domain<[Context; 2]>, Option<Rc<LevelVectors>>>,
    /// So are those between all blocks whose guards say the same of the counters.
    bearings: FxHashMap<Domain<Bearing>, Rc<LevelVectors>>,
    /// The steps that are left for finding those, which takes long behind hundreds of guards.
    search_steps: u64,
    /// The levels further out are not tested, since their instances are in different entries to the loop in question.
    outermost_level: usize,
    /// Off only in tests, which compare the answers.
    pub uses_shortcuts: bool,
}

impl<'a> Tester<'a> {
    pub fn new(flow: &'a ControlFlow, entries: Entries, limits: Limits) -> Self {
        let outermost_level = match entries {
            Entries::All => 0,
            Entries::OneTo(id) => flow[id].depth as usize - 1,
        };
        let accounts = Accounts::new(flow, limits.get(Limit::NestSteps));
        Self {
            limits,
            accounts,
            domains: FxHashMap::default(),
            bearings: FxHashMap::default(),
            search_steps: limits.get(Limit::NestSteps),
            outermost_level,
            uses_shortcuts: true,
        }
    }

    pub fn test(&mut self, scev: &Scev<'_>, pair: &Pair<'_>) -> Found {
        let mut progress =
            Progress { found: Found::default(), steps_left: self.limits.get(Limit::PairSteps), reusable: None };
        for level in self.outermost_level.min(pair.common.last_level())..=pair.common.last_level() {
            let goes_deeper = self.test_level(scev, pair, level, &mut progress);
            if !goes_deeper {
                break;
            }
        }
        progress.found.conclude(pair);
        progress.found
    }

    /// Adds the vectors of one level, and the test that gave them. Tells whether a deeper level can have any.
    fn test_level(&mut self, scev: &Scev<'_>, pair: &Pair<'_>, level: usize, progress: &mut Progress) -> bool {
        let found = &mut progress.found;
        if !pair.alias.has_level(level) {
            found.decide(level, Test::Aliasing);
            return false;
        }
        if pair.orders(level) == [false; 2] {
            found.decide_by_control_flow(pair, level);
            return false;
        }
        let [first, second] = pair.sides.each_ref().map(|side| side.context);
        let same_iteration = pair.common.same_iteration(level);
        let is_one_base =
            scev.is_same_at(pair.sides[0].address.base(), [first.block(), second.block()], same_iteration);
        let mut shortcut = if is_one_base && self.uses_shortcuts { pair.shortcut(scev, level) } else { None };
        if !matches!(shortcut, Some(Shortcut::Never(_))) && scev.guards_clash(first, second, same_iteration) {
            found.decide(level, Test::Guards);
            return false;
        }
        if !is_one_base {
            found.decide(level, Test::ChangingBase);
            return found.add_widest(pair, level, Some(Reason::MayAlias));
        }
        let needs_system = shortcut.is_none() && progress.reusable.is_none();
        let comparison = needs_system.then(|| Comparison::new(scev, pair, level));
        if self.uses_shortcuts
            && let Some(comparison) = &comparison
        {
            shortcut = comparison.shortcut(pair, level, || self.accounts.is_in_debt(account_of(scev, pair, level)));
        }
        // A system that is at hand costs less than that of the domain.
        shortcut.take_if(|shortcut| matches!(shortcut, Shortcut::Whenever(_)) && progress.reusable.is_some());
        let Some(shortcut) = shortcut else { return self.solve_level(scev, pair, level, comparison, progress) };
        found.decide(level, shortcut.test());
        match shortcut {
            Shortcut::Never(_) => false,
            Shortcut::OnlyDeeper => true,
            Shortcut::OnlyAt(distance) => found.add_unpaid_at(pair, level, distance),
            Shortcut::Always => found.add_widest(pair, level, None),
            Shortcut::Whenever(reason) => self.add_domain(scev, pair, level, reason, found),
        }
    }

    /// Like [`Self::test_level`], for a level that no shortcut decides. `comparison` is that of the level, if it has been made.
    fn solve_level<'m>(
        &mut self,
        scev: &'m Scev<'m>,
        pair: &'m Pair<'m>,
        level: usize,
        comparison: Option<Comparison<'m>>,
        progress: &mut Progress,
    ) -> bool {
        let found = &mut progress.found;
        let account = account_of(scev, pair, level);
        let Some(granted) = self.accounts.grant(account) else {
            found.decide(level, Test::OutOfSteps);
            found.reached |= Limit::NestSteps.into();
            return self.add_domain(scev, pair, level, Some(Reason::Budget), found);
        };
        let mut system = if let Some(system) = progress.reusable.take() {
            system
        } else {
            let overlap = Overlap::of(scev, pair, comparison.unwrap_or_else(|| Comparison::new(scev, pair, level)));
            if Neighbours::are_all_known(&overlap, pair, level) {
                found.decide(level, overlap.test());
                return self.add_by_neighbours(scev, overlap, pair, level, found);
            }
            Box::new(self.system(overlap, pair, level, account.work))
        };
        found.decide(level, system.test);
        // Every level is asked, so that the details of an outer one cannot cost an inner loop its proof.
        let allowed = progress.steps_left.max(self.limits.get(Limit::PairSteps) / 16);
        let cause = if granted < allowed { Limit::NestSteps } else { Limit::PairSteps };
        let answer = system.refine(scev, pair, level, allowed.min(granted), cause);
        self.accounts.charge(account, answer.cost);
        progress.steps_left = allowed.saturating_sub(answer.cost);
        found.may_wrap |= system.may_wrap;
        if self.uses_shortcuts && system.serves_inner_levels {
            progress.reusable = Some(system);
        }
        found.add_level(&answer, None)
    }

    fn system(&self, overlap: Overlap<'_>, pair: &Pair<'_>, level: usize, work: Work) -> LevelSystem {
        LevelSystem::new(overlap, pair, level, &self.limits, work, self.uses_shortcuts)
    }

    /// Adds the vectors of all instances that run, whatever their addresses. Tells whether a deeper level can have any.
    fn add_domain(
        &mut self,
        scev: &Scev<'_>,
        pair: &Pair<'_>,
        level: usize,
        reason: Option<Reason>,
        found: &mut Found,
    ) -> bool {
        match self.recalled_domain(scev, pair, level) {
            Some(domain) => found.add_level(&domain, reason),
            None => found.add_unpaid(pair, level),
        }
    }

    /// Adds the instances of a level that run, less the [`Neighbours`] that do not meet.
    fn add_by_neighbours(
        &mut self,
        scev: &Scev<'_>,
        overlap: Overlap<'_>,
        pair: &Pair<'_>,
        level: usize,
        found: &mut Found,
    ) -> bool {
        found.may_wrap = true;
        let Some(domain) = self.recalled_domain(scev, pair, level) else { return found.add_unpaid(pair, level) };
        let account = account_of(scev, pair, level);
        let neighbours = Neighbours::of(scev, overlap, pair, level, self.limits.get(Limit::PairSteps));
        self.accounts.charge(account, neighbours.cost);
        found.add_level(&neighbours.narrow(&domain, level), None)
    }

    fn recalled_domain(&mut self, scev: &Scev<'_>, pair: &Pair<'_>, level: usize) -> Option<Rc<LevelVectors>> {
        let guards = pair.sides.each_ref().map(|side| side.address.guards().clone());
        let domain = Domain { guards, irreducible_at: pair.common.irreducible_at, level, orders: pair.orders(level) };
        if let Some(known) = self.domains.get(&domain) {
            return known.clone();
        }
        let answer = self.domain(scev, pair, level);
        self.domains.insert(domain, answer.clone());
        answer
    }

    /// `None` if it cannot be paid for.
    fn domain(&mut self, scev: &Scev<'_>, pair: &Pair<'_>, level: usize) -> Option<Rc<LevelVectors>> {
        let guards = pair.sides.each_ref().map(|side| side.address.guards());
        let searched: usize = guards.iter().map(|context| scev.relations(context).count()).sum();
        self.search_steps = self.search_steps.checked_sub((searched * searched) as u64 / 16)?;
        let executions = Executions::of_points(scev, guards, pair.common.same_iteration(level));
        let (guards, orders) = (bearing_on_domain(&executions, scev.flow(), pair), pair.orders(level));
        // Then the question is that of an access and itself, whose one order serves for both.
        let is_mirrored = guards.is_symmetric() && pair.common.irreducible_at.is_none();
        let asked = if is_mirrored { Pair { is_self: true, can_precede: [true; 2], ..*pair } } else { *pair };
        let domain = Domain { guards, irreducible_at: pair.common.irreducible_at, level, orders: asked.orders(level) };
        if !self.bearings.contains_key(&domain) {
            let account = Account { work: Work::Domain, ..account_of(scev, pair, level) };
            let granted = self.accounts.grant(account)?;
            let mut system = self.system(Overlap::of_domain(scev, executions, pair), &asked, level, Work::Domain);
            let answer = system.refine(scev, &asked, level, granted, Limit::NestSteps);
            self.accounts.charge(account, answer.cost);
            self.bearings.insert(domain.clone(), Rc::new(answer));
        }
        let known = &self.bearings[&domain];
        Some(if is_mirrored { Rc::new(known.mirrored(orders)) } else { known.clone() })
    }
}

fn account_of(scev: &Scev<'_>, pair: &Pair<'_>, level: usize) -> Account {
    let payer = match *pair.common.loops {
        _ if !pair.alias.binds => Payer::Region,
        [.., last] if scev.flow()[last].children.is_empty() && level + 1 >= pair.common.loops.len() => {
            Payer::Innermost(last)
        }
        [outermost, ..] => Payer::Nest(outermost),
        [] => Payer::Region,
    };
    Account {
        payer,
        work: if pair.sides.iter().all(|side| side.is_plain) { Work::PlainPair } else { Work::CostlyPair },
    }
}

impl Found {
    /// Adds all instances of a level. Like the next few, it tells whether a deeper level can have any vectors.
    fn add_widest(&mut self, pair: &Pair<'_>, level: usize, reason: Option<Reason>) -> bool {
        for order in (0..2).filter(|&order| pair.orders(level)[order]) {
            self.add(order, [pair.common.widest(level)], reason);
        }
        true
    }

    /// Adds all instances of a level, because no steps are left to narrow them.
    fn add_unpaid(&mut self, pair: &Pair<'_>, level: usize) -> bool {
        self.reached |= Limit::NestSteps.into();
        self.add_widest(pair, level, Some(Reason::Budget))
    }

    /// Adds the instances at one distance, because no steps are left to tell whether they run.
    fn add_unpaid_at(&mut self, pair: &Pair<'_>, level: usize, distance: i64) -> bool {
        let mut vector = pair.common.widest(level);
        (vector.distance[level], vector.min_distance) = (Some(distance.abs()), Some(distance.unsigned_abs()));
        self.reached |= Limit::NestSteps.into();
        self.add(usize::from(distance < 0), [vector], Some(Reason::Budget));
        false
    }

    /// Tells whether a deeper level can have any vectors.
    fn add_level(&mut self, level: &LevelVectors, reason: Option<Reason>) -> bool {
        for order in (0..2).filter(|&order| !level.vectors[order].is_empty()) {
            self.reached |= level.reached[order];
            let cause = if level.reached[order].is_empty() { reason.or(level.reason) } else { Some(Reason::Budget) };
            self.add(order, level.vectors[order].iter().cloned(), cause);
        }
        level.goes_deeper
    }

    /// Names what the addresses themselves lost to limits, and the cycles that hide everything else.
    fn conclude(&mut self, pair: &Pair<'_>) {
        let lost = pair.sides.iter().fold(Reached::default(), |lost, side| lost | side.reached);
        if self.is_empty() {
            self.reached = Reached::default();
        } else if pair.common.irreducible_at.is_some() {
            self.reasons = [Some(Reason::Irreducible); 2];
        } else if !lost.is_empty() {
            self.reached |= lost;
            self.reasons = [Some(Reason::Budget); 2];
        }
    }
}
