//! The stack memory of the variables that cannot stay SSA values.
//!
//! A single slot, or one for each lane, is in the function's entry block, where LLVM turns it into registers again. An array for a
//! strip is allocated only while the nest runs, so that a recursive function does not pay for it in each frame.

use depan::transform::{Schedule, Storage, TileKind, Unsupported, VariableId};
use rustc_hash::FxHashMap;

use super::arithmetic::BlockWriter;
use crate::listing::Listing;
use crate::metadata::Appendix;

/// The alignment of an array, which is that of a vector.
const ARRAY_ALIGNMENT: u64 = 32;

/// The memory of one variable.
pub(super) struct Array {
    pub name: String,
    /// The type of an element.
    pub ty: String,
}

#[derive(Default)]
pub(super) struct Slots {
    pub arrays: FxHashMap<VariableId, Array>,
    /// The instructions that go into the function's entry block.
    pub in_entry_block: Vec<String>,
    /// What the stack pointer was, if the nest has moved it.
    saved_stack: Option<String>,
}

impl Slots {
    pub fn allocate(
        listing: &Listing<'_, '_>,
        schedule: &Schedule,
        writer: &mut BlockWriter<'_>,
        appendix: &mut Appendix<'_, '_>,
    ) -> Result<Self, Unsupported> {
        let mut slots = Slots::default();
        for (variable, storage) in schedule.storage.iter_enumerated() {
            let Storage::Slots(dimensions) = storage else { continue };
            let ty = match schedule.variables[variable].holds {
                Some(value) => spelled_type(listing, value)?,
                None => "i1".to_owned(),
            };
            let name = writer.fresh_name("slots");
            let count: u64 = dimensions.iter().map(|&tile| schedule.tiles[tile].size).product();
            if dimensions.iter().all(|&tile| schedule.tiles[tile].kind == TileKind::Jam) {
                slots.in_entry_block.push(format!("{name} = alloca [{count} x {ty}]"));
            } else {
                if slots.saved_stack.is_none() {
                    let save = appendix.declare_function("ptr", "llvm.stacksave", "");
                    slots.saved_stack = Some(writer.compute(format!("call ptr {save}()")));
                }
                let alignment = ARRAY_ALIGNMENT.max(schedule.variables[variable].bytes());
                writer.push(format!("{name} = alloca [{count} x {ty}], align {alignment}"));
            }
            slots.arrays.insert(variable, Array { name, ty });
        }
        Ok(slots)
    }

    pub fn release(&self, writer: &mut BlockWriter<'_>, appendix: &mut Appendix<'_, '_>) {
        if let Some(saved) = &self.saved_stack {
            writer.push(format!(
                "call void {}(ptr {saved})",
                appendix.declare_function("void", "llvm.stackrestore", "ptr")
            ));
        }
    }
}

pub(super) fn spelled_type(listing: &Listing<'_, '_>, value: depan_ir::ValueId) -> Result<String, Unsupported> {
    listing.type_of(value).ok_or(Unsupported::Instruction(value, "has a type that depan cannot keep in a variable"))
}
