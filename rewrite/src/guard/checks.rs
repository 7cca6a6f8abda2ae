//! The checks of one loop, in an order in which they may be evaluated, and the loads that they make redundant.

use depan::{Check, Term};
use depan_ir::text::attachment;
use depan_ir::{Op, ValueId};
use itertools::Itertools;

use super::condition::Condition;
use super::leaves::{Leaves, is_known_before};
use super::translation::Translation;
use super::words::Code;
use crate::shape::Shape;

/// One branch of a guard. It is reached only if the stages before it have passed.
#[derive(Clone)]
pub(crate) struct Stage {
    /// The instructions of the loop that may be repeated before it from this stage on.
    pub reads: Vec<ValueId>,
    pub condition: Condition,
    /// Whether nothing rests on it but speed, so that its arithmetic may wrap.
    pub is_estimate: bool,
}

impl Stage {
    pub fn exact(condition: Condition) -> Stage {
        Stage { reads: Vec::new(), condition, is_estimate: false }
    }

    pub fn estimate(condition: Condition) -> Stage {
        Stage { reads: Vec::new(), condition, is_estimate: true }
    }
}

pub(crate) struct Checks {
    /// The first has all the checks that load nothing. Each of the others starts with a check that needs a new load.
    pub stages: Vec<Stage>,
    /// Each load of the loop that gives throughout what a load of the checks or a value from before the loop does.
    pub fixed: Vec<(ValueId, ValueId)>,
}

impl Checks {
    /// `None` if a check cannot be written. Where they pass, each load in `repeated` is the value beside it.
    pub fn new(shape: &Shape<'_, '_, '_>, checks: &[&Check], repeated: &[(ValueId, ValueId)]) -> Option<Checks> {
        if checks.iter().any(|check| check.condition.has_outsider()) {
            return None;
        }
        let name = |value| shape.listing.function.name_of(value).into_owned();
        let (mut leaves, mut scratch) = (Leaves::new(*shape, &name), Code::default());
        let mut stages = vec![Stage::exact(Condition::TRUE)];
        for check in checks {
            let inside = values_of(&check.condition).into_iter().filter(|&value| shape.holds(value)).collect_vec();
            let known = leaves.on_entry.len();
            for &value in &inside {
                leaves.operand(&mut scratch, value)?;
            }
            if leaves.on_entry.len() > known {
                let reads = leaves.on_entry.keys().skip(known).copied().collect();
                stages.push(Stage { reads, ..Stage::exact(Condition::TRUE) });
            }
            let stage = if inside.is_empty() { stages.first_mut()? } else { stages.last_mut()? };
            stage.condition = Condition::all([stage.condition.clone(), Translation::of_check(&check.condition)?]);
        }
        let read = leaves.on_entry.into_keys().collect_vec();
        let fixed = shape.instructions().filter_map(|load| Some((load, stand_in(shape, load, &read, repeated)?)));
        Some(Checks { stages, fixed: fixed.collect() })
    }

    /// The first stage at which all that a condition reads may be read. `None` if no check shows that safe.
    pub fn first_stage_for(&self, shape: &Shape<'_, '_, '_>, condition: &Condition) -> Option<usize> {
        let stage_of = |value: ValueId| self.stages.iter().position(|stage| stage.reads.contains(&value));
        let mut inside = condition.values().filter(|&value| shape.holds(value));
        inside.try_fold(0, |latest, value| Some(stage_of(value)?.max(latest)))
    }
}

fn values_of(term: &Term) -> Vec<ValueId> {
    match term {
        Term::Constant(_) | Term::Outsider(_) => Vec::new(),
        &Term::Value { value, .. } => vec![value],
        Term::Apply(_, operands) => operands.iter().flat_map(values_of).unique().collect(),
    }
}

/// What the fast copy may have in place of a load: one that the checks `read`, or a value from before the loop.
fn stand_in(
    shape: &Shape<'_, '_, '_>,
    load: ValueId,
    read: &[ValueId],
    repeated: &[(ValueId, ValueId)],
) -> Option<ValueId> {
    let (listing, function) = (shape.listing, shape.listing.function);
    let form = |value: ValueId| match &function[value].op {
        Op::Load(access) => Some((access.pointer, access.tags, function[value].ty, listing.type_of(value)?)),
        _ => None,
    };
    let earlier = |&later: &ValueId| repeated.iter().find(|pair| pair.0 == later).map(|pair| pair.1);
    let found = std::iter::successors(Some(load), earlier).find_map(|same| {
        if shape.holds(same) {
            read.iter().copied().find(|&twin| form(twin).is_some() && form(twin) == form(same))
        } else {
            is_known_before(shape, same).then_some(same)
        }
    })?;
    // Such a promise makes one load poison, and not another of the same bytes.
    let has = |kind| attachment(function[found].text, kind).is_some();
    let may_be_poison = (has("!nonnull") || has("!align")) && !has("!noundef");
    let has_same_type = listing.type_of(load).is_some_and(|ty| Some(ty) == listing.type_of(found));
    (!may_be_poison && has_same_type).then_some(found)
}
