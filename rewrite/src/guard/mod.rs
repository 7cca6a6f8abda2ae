//! Guards: code on the edge into a loop that tells whether some conditions hold. They know nothing of what pays.
//!
//! The [checks](Checks) of a plan become [conditions](Condition), a [`Hoister`] restates those before an outer loop, and a
//! [`Guard`] writes them in [machine words](words). Each step may ask for more than the one before, and never for less.
//!
//! # Why a guard cannot fault
//!
//! A condition without loads is total: its leaves are frozen, an overflow only makes it fail, and no divisor is zero. So it
//! may run anywhere after its leaves.
//!
//! A plan allows a load on entry once the checks before it have passed. So each check that reads a new one waits behind
//! a branch on those. The load and its address go without flags, alignment and metadata, which held only where they stood.

mod checks;
mod condition;
mod hoisting;
mod leaves;
mod sample;
mod sum;
mod target;
#[cfg(test)]
mod tests;
mod translation;
mod words;

use std::collections::BTreeSet;

use depan_ir::{LoopId, ValueId};
use indexmap::IndexMap;

pub(crate) use checks::{Checks, Stage};
pub(crate) use condition::Condition;
pub(crate) use hoisting::Hoister;
pub(crate) use sample::first_iteration;
pub(crate) use sum::{Factor, Leaf, Sum};
pub(crate) use translation::Translation;
pub(crate) use words::Cost;

use crate::listing::Listing;
use crate::shape::Shape;
use leaves::Leaves;
use target::Target;
use words::{Code, Words};

pub(crate) struct Guard {
    /// The loop on whose entry it runs.
    pub site: LoopId,
    pub stages: Vec<Stage>,
}

/// A guard as instructions.
pub(crate) struct Written {
    /// One or more.
    pub blocks: Vec<Block>,
    /// The name of each instruction of the loop that the blocks repeat.
    pub on_entry: IndexMap<ValueId, String>,
    /// The `with.overflow` intrinsics that they call.
    pub intrinsics: BTreeSet<String>,
    pub cost: Cost,
}

/// Code, and the `i1` that must be true for the next block to run.
pub(crate) struct Block {
    pub lines: Vec<String>,
    pub passes: String,
}

impl Guard {
    /// `None` if it cannot be written for this module.
    pub fn cost(&self, listing: &Listing<'_, '_>) -> Option<Cost> {
        Some(self.write(listing, "", &|value| listing.function.name_of(value).into())?.cost)
    }

    /// `name` says how a value from before the site is written there.
    pub fn write(&self, listing: &Listing<'_, '_>, stem: &str, name: &dyn Fn(ValueId) -> String) -> Option<Written> {
        let leaves = Leaves::new(Shape { listing, id: self.site }, name);
        let mut words = Words::new(Code::new(format!("{stem}.check")), leaves, Target::of(listing.source));
        let mut blocks = Vec::new();
        for (position, stage) in self.stages.iter().enumerate() {
            for &value in &stage.reads {
                words.reader.operand(&mut words.code, value)?;
            }
            let passes =
                if stage.is_estimate { words.estimate(&stage.condition)? } else { words.test(&stage.condition)? };
            if passes == "false" {
                return None;
            }
            if passes != "true" || position + 1 == self.stages.len() {
                blocks.push(Block { lines: std::mem::take(&mut words.code.lines), passes });
            }
        }
        Some(Written { blocks, on_entry: words.reader.on_entry, intrinsics: words.intrinsics, cost: words.code.cost })
    }
}
