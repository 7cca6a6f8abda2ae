//! Tests pairs level by level, each in the cheapest way that loses nothing, and within the work allowed for its nest.

use std::rc::Rc;

use depan_ir::ControlFlow;
use depan_scev::Scev;

use super::accounts::{Account, Accounts, Payer, Work};
use super::comparison::Comparison;
use super::decision::Test;
use super::directions::step_cost;
use super::domains::Domains;
use super::examples::{Examples, STEPS_FOR_EXAMPLES};
use super::levels::{LevelSystem, LevelVectors};
use super::meeting::Meeting;
use super::neighbours::Neighbours;
use super::overlap::Overlap;
use super::pair::{Found, Pair};
use super::shortcuts::Shortcut;
use crate::access::Entries;
use crate::limits::{Limit, Limits, Reached};
use crate::report::Reason;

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
    domains: Domains,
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
        Self { limits, accounts, domains: Domains::new(limits), outermost_level, uses_shortcuts: true }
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
            let comparison = comparison.unwrap_or_else(|| Comparison::new(scev, pair, level));
            if self.uses_shortcuts
                && let Some(goes_deeper) = self.add_by_examples(scev, pair, level, &comparison, found)
            {
                return goes_deeper;
            }
            let overlap = Overlap::of(scev, pair, comparison);
            if Neighbours::are_all_known(overlap.may_wrap, pair, level) {
                found.decide(level, overlap.test());
                return self.add_by_neighbours(scev, overlap, pair, level, found);
            }
            Box::new(LevelSystem::new(overlap, pair, level, &self.limits, account.work, self.uses_shortcuts))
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

    /// Adds the vectors of a level, if examples show that its system would narrow nothing, and tells whether a deeper level can
    /// have any. `None` if they do not. The account pays for the search either way.
    fn add_by_examples(
        &mut self,
        scev: &Scev<'_>,
        pair: &Pair<'_>,
        level: usize,
        comparison: &Comparison<'_>,
        found: &mut Found,
    ) -> Option<bool> {
        if !Examples::can_settle(scev, pair, level, &self.limits) {
            return None;
        }
        let meeting = Meeting::of(scev, pair, comparison)?;
        let Meeting { reason, may_wrap, test, .. } = meeting;
        let (model, goals) = (comparison.executions.model(), meeting.goals());
        let examples = Examples::new(model, comparison.executions.sample()?, &goals, pair, level);
        self.accounts.charge(account_of(scev, pair, level), STEPS_FOR_EXAMPLES * step_cost(reason.is_none()));
        let goes_deeper = if Neighbours::are_all_known(may_wrap, pair, level) {
            if !examples.meet_as_neighbours() {
                return None;
            }
            self.add_domain(scev, pair, level, reason, found)
        } else if examples.cover_level() {
            found.add_level(&LevelVectors::widest(model, pair, level, reason), None)
        } else {
            return None;
        };
        found.may_wrap |= may_wrap;
        found.decide(level, test);
        Some(goes_deeper)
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
        match self.domain(scev, pair, level) {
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
        let Some(domain) = self.domain(scev, pair, level) else { return found.add_unpaid(pair, level) };
        let account = account_of(scev, pair, level);
        let neighbours = Neighbours::of(scev, overlap, pair, level, self.limits.get(Limit::PairSteps));
        self.accounts.charge(account, neighbours.cost);
        found.add_level(&neighbours.narrow(&domain, level), None)
    }

    /// `None` if it cannot be paid for.
    fn domain(&mut self, scev: &Scev<'_>, pair: &Pair<'_>, level: usize) -> Option<Rc<LevelVectors>> {
        let payer = (&mut self.accounts, account_of(scev, pair, level));
        self.domains.of(scev, pair, level, payer, self.uses_shortcuts)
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
