//! Evaluates the checks of plans as a client would: on entry, in order, and up to the first that fails.

use std::cell::{Cell, RefCell};

use depan::{Analysis, Check, CheckId, Int};
use depan_interp::Value;
use depan_interp::replay::{Entrance, Failure, Recording};
use depan_ir::{BlockId, LoopId, ValueId};

/// What `freeze` may make of a leaf that is poison: values that are likely to pass a check.
const FROZEN: [i64; 4] = [0, 1, 8, 1 << 20];

/// What a check gave, or why it gave nothing.
type Outcome = Result<bool, Fault>;

/// Why a check has no value.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Leaf(Failure),
    DividesByZero,
    /// Its loop is neither the plan's nor around it.
    Misplaced,
}

/// One entry to a loop, with the latest outcome of each check on it or around it.
pub struct Entry {
    pub id: LoopId,
    pub last_block: BlockId,
    outcomes: Vec<Outcome>,
}

impl Entry {
    /// The first of these checks that fails, or else the first that cannot be evaluated.
    pub fn first_failing(&self, checks: &[CheckId]) -> Result<Option<CheckId>, (CheckId, Fault)> {
        for &check in checks {
            if !self.outcomes[check.index()].map_err(|fault| (check, fault))? {
                return Ok(Some(check));
            }
        }
        Ok(None)
    }
}

fn evaluate(check: &Check, entrance: &mut Entrance<'_, '_>, seed: u64) -> Outcome {
    let (entrance, fault) = (RefCell::new(entrance), Cell::new(Fault::DividesByZero));
    let value_of = |leaf: ValueId, signed: bool| {
        let number = entrance.borrow_mut().value(leaf).and_then(|value| match value {
            Value::Int(int) => Ok(Int::from(if signed { int.signed() } else { int.unsigned() })),
            Value::Pointer(pointer) => Ok(pointer.address.into()),
            Value::Poison => Ok(FROZEN[(seed as usize + leaf.index()) % FROZEN.len()].into()),
            _ => Err(Failure::Skipped("a leaf is not computed")),
        });
        number.map_err(|failure| fault.set(Fault::Leaf(failure))).ok()
    };
    check.condition.evaluate(&value_of).map(|value| !value.is_zero()).ok_or(fault.get())
}

/// Every entry to a loop, in order. Checks have no effects, so all are tried, and a fault counts once it is reached.
pub fn entries(analysis: &Analysis, recording: &Recording<'_>, seed: u64) -> Result<Vec<Entry>, Failure> {
    let mut entries: Vec<Entry> = Vec::new();
    recording.visit_entries(|entrance| {
        let id = entrance.loop_id();
        let around = analysis[id].parent.and_then(|parent| entries.iter().rfind(|entry| entry.id == parent));
        let outcome = |(number, check): (usize, &Check)| match (check.in_loop, around) {
            (Some(checked), _) if checked == id => evaluate(check, entrance, seed),
            (_, Some(around)) => around.outcomes[number],
            (None, None) => evaluate(check, entrance, seed),
            (Some(_), None) => Err(Fault::Misplaced),
        };
        let outcomes = analysis.checks.iter().enumerate().map(outcome).collect();
        entries.push(Entry { id, last_block: entrance.last_block(), outcomes });
    })?;
    Ok(entries)
}
