//! The limit on work, and the two ways in which a search ends without a point.

use crate::Int;

/// An allowance of work, counted in steps so that results repeat on any machine.
///
/// A step is about one operation on a short row, and takes some tens of nanoseconds. Long rows and numbers beyond
/// 128 bits cost more steps. One budget may be shared by many queries.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Budget {
    limit: u64,
    spent: u64,
}

impl Budget {
    /// Allows `steps` steps.
    pub fn new(steps: u64) -> Budget {
        Budget { limit: steps, spent: 0 }
    }

    /// The steps used so far. After a query that ran out, this is the whole allowance.
    pub fn spent(&self) -> u64 {
        self.spent
    }

    pub(crate) fn left(&self) -> u64 {
        self.limit - self.spent
    }

    #[inline]
    pub(crate) fn charge(&mut self, steps: usize) -> Result<(), Stop> {
        self.spend(steps as u64)
    }

    #[inline]
    pub(crate) fn spend(&mut self, steps: u64) -> Result<(), Stop> {
        let wanted = self.spent.saturating_add(steps);
        self.spent = wanted.min(self.limit);
        if wanted > self.limit { Err(Stop::OutOfBudget) } else { Ok(()) }
    }

    /// Pays for a row operation's use of `number`, which costs extra only if it is on the heap.
    #[inline]
    pub(crate) fn charge_number(&mut self, number: &Int) -> Result<(), Stop> {
        if number.to_i128().is_some() { Ok(()) } else { self.charge_wide(16, number.bit_length()) }
    }

    /// Pays for `count` multiplications or divisions of `rug` integers with about `bits` bits.
    pub(crate) fn charge_wide(&mut self, count: usize, bits: u32) -> Result<(), Stop> {
        let words = bits as usize / 64;
        self.charge(count.saturating_mul(1 + words.saturating_mul(words + 8) / 32))
    }
}

/// Why there is no point to return.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    Infeasible,
    OutOfBudget,
}

/// Makes infeasibility an ordinary value, for callers that have something else to try.
pub(crate) fn if_feasible<T>(result: Result<T, Stop>) -> Result<Option<T>, Stop> {
    match result {
        Err(Stop::Infeasible) => Ok(None),
        other => other.map(Some),
    }
}
