//! The checks of one loop, in an order in which they may be evaluated, and the loads that they make redundant.

use depan::{Check, Term};
use depan_ir::text::attachment;
use depan_ir::{Op, ValueId};
use itertools::Itertools;

use super::code::CodeBuilder;
use super::condition::Condition;
use super::entry_values::{EntryValues, is_available_before};
use super::translation::Translation;
use crate::listing::Listing;
use crate::loop_view::LoopView;

/// One branch of a guard. A stage is reached only if the stages before it have passed.
#[derive(Clone)]
pub(crate) struct Stage {
    /// The instructions of the loop, such as loads, that are safe to repeat in the guard from this stage on.
    pub recomputed: Vec<ValueId>,
    pub condition: Condition,
    /// Whether nothing but speed rests on the condition, so that its arithmetic may wrap.
    pub is_estimate: bool,
}

impl Stage {
    pub fn exact(condition: Condition) -> Stage {
        Stage { recomputed: Vec::new(), condition, is_estimate: false }
    }

    pub fn estimate(condition: Condition) -> Stage {
        Stage { recomputed: Vec::new(), condition, is_estimate: true }
    }
}

/// A load of the loop that, where the checks pass, gives the same value in every iteration.
#[derive(Clone, Copy)]
pub(crate) struct HoistedLoad {
    pub load: ValueId,
    /// That value: one from before the loop, or a load of the loop that the guard repeats. It may be `load` itself.
    pub replacement: ValueId,
}

pub(crate) struct StagedChecks {
    /// The first stage has all the checks that load nothing. Each other stage starts with a check that needs a new load.
    pub stages: Vec<Stage>,
    pub hoisted_loads: Vec<HoistedLoad>,
}

impl StagedChecks {
    /// Stages the checks of a plan, which come in the plan's order. `None` if a check cannot be written.
    ///
    /// `repeated_loads` pairs a load with the earlier value that it equals where the checks pass.
    pub fn new(lp: LoopView<'_, '_, '_>, checks: &[&Check], repeated_loads: &[(ValueId, ValueId)]) -> Option<Self> {
        if checks.iter().any(|check| check.condition.has_outsider()) {
            return None;
        }
        // The code is thrown away. Writing it shows which of the loop's instructions each check needs.
        let operand_of = |value| lp.listing.function.name_of(value).into_owned();
        let mut entry_values = EntryValues::new(lp, &operand_of);
        let mut scratch = CodeBuilder::default();

        let mut stages = vec![Stage::exact(Condition::TRUE)];
        for check in checks {
            let loop_values = values_of(&check.condition).into_iter().filter(|&value| lp.defines(value)).collect_vec();
            let already_recomputed = entry_values.recomputed.len();
            for &value in &loop_values {
                entry_values.operand(&mut scratch, value)?;
            }
            let recomputed = entry_values.recomputed.keys().skip(already_recomputed).copied().collect_vec();
            if !recomputed.is_empty() {
                stages.push(Stage { recomputed, ..Stage::exact(Condition::TRUE) });
            }
            let stage = if loop_values.is_empty() { stages.first_mut()? } else { stages.last_mut()? };
            stage.condition = Condition::all([stage.condition.clone(), Translation::of_check(&check.condition)?]);
        }

        let recomputed = entry_values.recomputed.into_keys().collect_vec();
        let mut hoisted_loads = Vec::new();
        for load in lp.instructions() {
            if let Some(replacement) = value_on_entry(lp, load, &recomputed, repeated_loads)
                && can_replace(lp.listing, load, replacement)
            {
                hoisted_loads.push(HoistedLoad { load, replacement });
            }
        }
        Some(StagedChecks { stages, hoisted_loads })
    }

    /// The first stage at which all the values of a condition may be read. `None` if no check shows one of them safe.
    pub fn first_stage_for(&self, lp: LoopView<'_, '_, '_>, condition: &Condition) -> Option<usize> {
        let mut first_stage = 0;
        for value in condition.values().filter(|&value| lp.defines(value)) {
            let stage_of_value = self.stages.iter().position(|stage| stage.recomputed.contains(&value))?;
            first_stage = first_stage.max(stage_of_value);
        }
        Some(first_stage)
    }
}

fn values_of(term: &Term) -> Vec<ValueId> {
    match term {
        Term::Constant(_) | Term::Outsider(_) => Vec::new(),
        &Term::Value { value, .. } => vec![value],
        Term::Apply(_, operands) => operands.iter().flat_map(values_of).unique().collect(),
    }
}

/// A value that is at hand on entry, and that a load gives throughout the loop: a value from before the loop, or a load that
/// the guard has `recomputed`. The checks keep the loop's stores off each load that they read.
fn value_on_entry(
    lp: LoopView<'_, '_, '_>,
    load: ValueId,
    recomputed: &[ValueId],
    repeated_loads: &[(ValueId, ValueId)],
) -> Option<ValueId> {
    let mut equal_value = load;
    loop {
        if lp.defines(equal_value) {
            if let Some(&twin) = recomputed.iter().find(|&&other| are_same_load(lp.listing, other, equal_value)) {
                return Some(twin);
            }
        } else if is_available_before(lp, equal_value) {
            return Some(equal_value);
        }
        let &(_, earlier) = repeated_loads.iter().find(|&&(later, _)| later == equal_value)?;
        equal_value = earlier;
    }
}

/// Whether two instructions load the same type through the same pointer, with the same aliasing tags.
fn are_same_load(listing: &Listing<'_, '_>, first: ValueId, second: ValueId) -> bool {
    let function = listing.function;
    let (Op::Load(first_access), Op::Load(second_access)) = (&function[first].op, &function[second].op) else {
        return false;
    };
    first_access.pointer == second_access.pointer
        && first_access.tags == second_access.tags
        && function[first].ty == function[second].ty
        && have_same_spelled_type(listing, first, second)
}

fn have_same_spelled_type(listing: &Listing<'_, '_>, first: ValueId, second: ValueId) -> bool {
    let first_type = listing.type_of(first);
    first_type.is_some() && first_type == listing.type_of(second)
}

/// Whether the uses of a load may use another value that has the same bytes.
fn can_replace(listing: &Listing<'_, '_>, load: ValueId, replacement: ValueId) -> bool {
    // A load that breaks its `!nonnull` or `!align` is poison, where another load of the same bytes is not.
    let has_attachment = |kind| attachment(listing.function[replacement].text, kind).is_some();
    let may_be_poison = (has_attachment("!nonnull") || has_attachment("!align")) && !has_attachment("!noundef");
    !may_be_poison && have_same_spelled_type(listing, load, replacement)
}
