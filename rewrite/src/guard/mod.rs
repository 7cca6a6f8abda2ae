//! Guards: code on the edge into a loop that tells whether some conditions hold. They know nothing of what pays.
//!
//! The [checks](StagedChecks) of a plan become [conditions](Condition), a [`Hoister`] restates those before an outer loop,
//! and a [`Guard`] writes them in [machine words](words). Each step may ask for more than the one before, and never for less.
//!
//! # Why a guard cannot fault
//!
//! A condition without loads is total: its variables are frozen, an overflow only makes it fail, and no divisor is zero. So
//! it may run anywhere after the definitions of its variables.
//!
//! A plan allows a load on entry once the checks before it have passed. So each check that needs a new load waits behind a
//! branch on the earlier checks. The load and its address go without flags, alignment and metadata, which held only in the
//! loop.

mod checks;
mod code;
mod condition;
mod entry_values;
mod first_iteration;
mod hoisting;
mod range;
mod sum;
mod target;
#[cfg(test)]
mod tests;
mod translation;
mod words;

use std::collections::BTreeSet;

use depan_ir::{LoopId, ValueId};
use indexmap::IndexMap;

pub(crate) use checks::{HoistedLoad, Stage, StagedChecks};
pub(crate) use condition::Condition;
pub(crate) use first_iteration::guess_in_first_iteration;
pub(crate) use hoisting::Hoister;
pub(crate) use sum::{Factor, Sum, Variable};
pub(crate) use translation::Translation;

use crate::listing::Listing;
use crate::loop_view::LoopView;
use crate::metadata::Appendix;
use code::{CodeBuilder, Cost};
use entry_values::EntryValues;
use target::Target;
use words::WordEvaluator;

pub(crate) struct Guard {
    /// The loop on whose entry the guard runs.
    pub site: LoopId,
    pub stages: Vec<Stage>,
}

/// A guard as instructions.
pub(crate) struct GuardCode {
    /// One or more.
    pub blocks: Vec<GuardBlock>,
    /// The instructions of the loop that the blocks repeat, each with its name in the blocks.
    pub recomputed: IndexMap<ValueId, String>,
    /// The `with.overflow` intrinsics that the blocks call.
    pub intrinsics: BTreeSet<String>,
    /// The words that were asked for. They are right once all blocks have passed.
    pub results: Vec<String>,
    pub cost: Cost,
}

impl GuardCode {
    pub fn declare_intrinsics(&self, listing: &Listing<'_, '_>, appendix: &mut Appendix<'_, '_>) {
        let word = format!("i{}", listing.source.word_bits());
        for intrinsic in &self.intrinsics {
            appendix.declare_function(&format!("{{ {word}, i1 }}"), intrinsic, &format!("{word}, {word}"));
        }
    }
}

/// A block of a guard, without its label and its branch.
pub(crate) struct GuardBlock {
    pub instructions: Vec<String>,
    /// The `i1` that must be true for the next block to run.
    pub passes: String,
    pub is_estimate: bool,
}

impl Guard {
    pub fn can_be_written(&self, listing: &Listing<'_, '_>) -> bool {
        self.cost(listing).is_some()
    }

    /// `None` if the guard cannot be [written](Self::write).
    pub fn cost(&self, listing: &Listing<'_, '_>) -> Option<Cost> {
        let code = self.write(listing, "", &|value| listing.function.name_of(value).into())?;
        Some(code.cost)
    }

    /// The guard's code, whose new names start with `name_prefix`. `operand_of` spells a value from before the site. `None`
    /// if the guard can never pass, or needs a value or an operation that it cannot have.
    pub fn write(
        &self,
        listing: &Listing<'_, '_>,
        name_prefix: &str,
        operand_of: &dyn Fn(ValueId) -> String,
    ) -> Option<GuardCode> {
        self.write_with_results(listing, name_prefix, operand_of, &[])
    }

    /// The same, and the last stage also computes some sums. That stage has to be exact, so that it fails if one overflows.
    pub fn write_with_results(
        &self,
        listing: &Listing<'_, '_>,
        name_prefix: &str,
        operand_of: &dyn Fn(ValueId) -> String,
        sums: &[Sum],
    ) -> Option<GuardCode> {
        let entry_values = EntryValues::new(LoopView::new(listing, self.site), operand_of);
        let code = CodeBuilder::new(format!("{name_prefix}.check"));
        let mut evaluator = WordEvaluator::new(code, entry_values, Target::of(listing.source));
        let (mut blocks, mut results) = (Vec::new(), Vec::new());
        for (position, stage) in self.stages.iter().enumerate() {
            // The fast copy may use these loads even if the condition no longer does.
            for &value in &stage.recomputed {
                evaluator.reader.operand(&mut evaluator.code, value)?;
            }
            let is_last = position + 1 == self.stages.len();
            if is_last {
                results = sums.iter().map(|sum| evaluator.word(sum)).collect::<Option<_>>()?;
            }
            let passes = if stage.is_estimate {
                evaluator.estimate(&stage.condition)?
            } else {
                evaluator.test(&stage.condition)?
            };
            if passes == "false" {
                return None;
            }
            // A stage that always passes needs no branch, and shares the block of the next stage.
            if passes != "true" || is_last {
                blocks.push(GuardBlock {
                    instructions: std::mem::take(&mut evaluator.code.lines),
                    passes,
                    is_estimate: stage.is_estimate,
                });
            }
        }
        Some(GuardCode {
            blocks,
            results,
            recomputed: evaluator.reader.recomputed,
            intrinsics: evaluator.intrinsics,
            cost: evaluator.code.cost,
        })
    }
}
