//! Bounds the solver's work on a whole nest.
//!
//! Each test of a level draws on an account, and pays in a little first. Plain pairs cost less than that, so a nest of
//! any size that has only those stays exact. Costly ones share what the account starts with. An innermost loop has
//! accounts of its own, so that neither outer levels nor other loops can take the steps for its verdict.
//!
//! The pairs of a nest are always tested together and in one order, so the answers depend on nothing else.

use depan_ir::{ControlFlow, LoopId};
use rustc_hash::FxHashMap;

use crate::limits::{Limit, Limits};

/// What a test may overdraw, which lets a plain one finish on a nearly empty account.
const OVERDRAFT: i64 = 20_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Account {
    pub payer: Payer,
    pub work: Work,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Work {
    /// A pair whose offsets are [plain](crate::access::Footprint::is_plain).
    PlainPair,
    CostlyPair,
    /// The iterations in which two blocks run, whatever their addresses.
    Domain,
}

impl Work {
    /// The most steps for one call of the solver. Only a plain pair is promised an exact answer. Of other calls, one
    /// that takes long seldom ends at all.
    pub fn per_question(self, limits: &Limits, is_exact: bool) -> u64 {
        let divisor = match self {
            Work::PlainPair => 7,
            Work::CostlyPair | Work::Domain if is_exact => 150,
            Work::CostlyPair | Work::Domain => 60,
        };
        limits.get(Limit::PairSteps) / divisor
    }

    /// What each test pays in.
    fn deposit(self) -> i64 {
        match self {
            Work::PlainPair | Work::Domain => 400,
            Work::CostlyPair => 50,
        }
    }

    /// What an account starts with, given the steps for a nest.
    fn opening_balance(self, per_nest: i64) -> i64 {
        match self {
            Work::PlainPair | Work::CostlyPair => per_nest,
            Work::Domain => per_nest / 6,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Payer {
    Innermost(LoopId),
    /// The other levels in this outermost loop.
    Nest(LoopId),
    /// The pairs of the region that no verdict rests on.
    Region,
}

pub(super) struct Accounts<'a> {
    flow: &'a ControlFlow,
    per_nest: i64,
    /// By outermost loop, how many innermost loops its nest has.
    shares: FxHashMap<LoopId, i64>,
    balances: FxHashMap<Account, i64>,
}

impl<'a> Accounts<'a> {
    pub fn new(flow: &'a ControlFlow, per_nest: u64) -> Self {
        Self { flow, per_nest: per_nest as i64, shares: FxHashMap::default(), balances: FxHashMap::default() }
    }

    fn balance(&mut self, account: Account) -> &mut i64 {
        let (flow, start) = (self.flow, account.work.opening_balance(self.per_nest));
        self.balances.entry(account).or_insert_with(|| match account.payer {
            Payer::Innermost(id) => {
                let nest = flow.nest_of(flow[id].header)[0];
                start / *self.shares.entry(nest).or_insert_with(|| innermost_loops(flow, nest))
            }
            Payer::Nest(_) | Payer::Region => start,
        })
    }

    /// The steps that one more test may take; `None` if the account is in debt.
    pub fn grant(&mut self, account: Account) -> Option<u64> {
        let balance = self.balance(account);
        *balance += account.work.deposit();
        (*balance > 0).then(|| (*balance / 2 + OVERDRAFT) as u64)
    }

    /// Whether a test would be granted nothing.
    pub fn is_in_debt(&mut self, account: Account) -> bool {
        *self.balance(account) + account.work.deposit() <= 0
    }

    pub fn charge(&mut self, account: Account, steps: u64) {
        *self.balance(account) -= steps as i64;
    }
}

fn innermost_loops(flow: &ControlFlow, nest: LoopId) -> i64 {
    let loops = (nest.index()..flow.loop_count()).map(LoopId::new).take_while(|&id| flow.encloses(nest, id));
    loops.filter(|&id| flow[id].children.is_empty()).count() as i64
}
