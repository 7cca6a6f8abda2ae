//! The vectors of all instances that run, whatever their addresses.
//!
//! The blocks of a loop mostly differ in guards that say nothing of its counters. Those are left out, which only adds solutions,
//! and so one answer serves many pairs of blocks.

use std::rc::Rc;

use depan_scev::symbolic::{Bearing, Executions};
use depan_scev::{Context, Scev, Symbol};
use rustc_hash::FxHashMap;

use super::accounts::{Account, Accounts, Work};
use super::examples::{Examples, STEPS_FOR_EXAMPLES};
use super::levels::{LevelSystem, LevelVectors};
use super::overlap::Overlap;
use super::pair::Pair;
use crate::limits::{Limit, Limits};

/// Steps that ran out count this many times, since the next question on such guards is likely to fare no better.
const COST_OF_UNFINISHED: u64 = 8;

/// All that the vectors of a level depend on, if the addresses have no say.
#[derive(Clone, PartialEq, Eq, Hash)]
struct DomainKey {
    guards: [Context; 2],
    irreducible_at: Option<usize>,
    level: usize,
    orders: [bool; 2],
}

/// The answers of one region.
pub(super) struct Domains {
    limits: Limits,
    /// By the guards of a block, what bears on its counters. Here and below, `None` is what could not be paid for.
    bearings: FxHashMap<Context, Option<Rc<Bearing>>>,
    answers: FxHashMap<DomainKey, Option<Rc<LevelVectors>>>,
    /// The steps that are left for searching the guards, which takes long behind hundreds of them.
    search_steps: u64,
}

impl Domains {
    pub fn new(limits: Limits) -> Self {
        let search_steps = limits.get(Limit::NestSteps);
        Self { limits, bearings: FxHashMap::default(), answers: FxHashMap::default(), search_steps }
    }

    /// `None` if `account` is in debt, or the region's steps for searching guards are spent.
    pub fn of(
        &mut self,
        scev: &Scev<'_>,
        pair: &Pair<'_>,
        level: usize,
        (accounts, account): (&mut Accounts<'_>, Account),
        uses_shortcuts: bool,
    ) -> Option<Rc<LevelVectors>> {
        let whole = pair.sides.each_ref().map(|side| side.address.guards());
        let bearings = [self.bearing(scev, whole[0])?, self.bearing(scev, whole[1])?];
        let guards = whole.map(|guards| scev.cut_back(guards, [&bearings[0], &bearings[1]]));
        let key = DomainKey { guards, irreducible_at: pair.common.irreducible_at, level, orders: pair.orders(level) };
        if let Some(known) = self.answers.get(&key) {
            return known.clone();
        }
        let account = Account { work: Work::Domain, ..account };
        // Another pair with this key may have an account that is not in debt, so that refusal is not kept.
        let granted = accounts.grant(account)?;
        let answer = self
            .pay_for_search(scev, &key.guards)
            .map(|()| Rc::new(self.answer(scev, &key, pair, granted, uses_shortcuts)));
        if let Some(answer) = &answer {
            let is_finished = answer.reached.iter().all(|reached| !reached.contains(Limit::NestSteps));
            accounts.charge(account, answer.cost * if is_finished { 1 } else { COST_OF_UNFINISHED });
        }
        self.answers.insert(key, answer.clone());
        answer
    }

    fn bearing(&mut self, scev: &Scev<'_>, guards: &Context) -> Option<Rc<Bearing>> {
        if let Some(known) = self.bearings.get(guards) {
            return known.clone();
        }
        let counters = scev.flow().nest_of(guards.block()).into_iter().map(Symbol::counter);
        let bearing = self
            .pay_for_search(scev, std::slice::from_ref(guards))
            .map(|()| Rc::new(scev.bearing_on(guards, counters)));
        self.bearings.insert(guards.clone(), bearing.clone());
        bearing
    }

    /// Each fact that the search takes may send it over all the others again, sixteen of which take about one step.
    fn pay_for_search(&mut self, scev: &Scev<'_>, guards: &[Context]) -> Option<()> {
        let searched: usize = guards.iter().map(|context| scev.relations(context).count()).sum();
        self.search_steps = self.search_steps.checked_sub((searched * searched) as u64 / 16)?;
        Some(())
    }

    fn answer(
        &self,
        scev: &Scev<'_>,
        key: &DomainKey,
        pair: &Pair<'_>,
        steps: u64,
        uses_shortcuts: bool,
    ) -> LevelVectors {
        let DomainKey { ref guards, irreducible_at, level, orders } = *key;
        // Then the question is that of an access and itself, whose one order serves for both.
        let is_mirrored = guards[0] == guards[1] && irreducible_at.is_none();
        let asked = if is_mirrored { Pair { is_self: true, can_precede: [true; 2], ..*pair } } else { *pair };
        let executions = Executions::of_points(scev, guards.each_ref(), pair.common.same_iteration(level));
        if uses_shortcuts
            && Examples::can_settle(scev, pair, level, &self.limits)
            && let Some(sample) = executions.sample()
            && Examples::new(executions.model(), sample, &[], &asked, level).cover_level()
        {
            return LevelVectors {
                cost: STEPS_FOR_EXAMPLES,
                ..LevelVectors::widest(executions.model(), pair, level, None)
            };
        }
        let overlap = Overlap::of_domain(scev, executions, pair);
        let mut system = LevelSystem::new(overlap, &asked, level, &self.limits, Work::Domain, uses_shortcuts);
        let answer = system.refine(scev, &asked, level, steps, Limit::NestSteps);
        if is_mirrored { answer.mirrored(orders) } else { answer }
    }
}
