//! The stack memory of the variables that cannot stay SSA values.
//!
//! A single slot, or one for each lane, is in the function's entry block, where LLVM turns it into registers again. The arrays for
//! strips are there too, and the nests of a function share them. But a function that may call itself should not pay for them in each
//! frame, so it allocates them only while a nest runs. That costs it a register.

use std::collections::BTreeMap;

use depan::transform::{Schedule, Storage, TileKind, Unsupported, VariableId};
use depan_ir::{PromiseFlags, ValueId};
use rustc_hash::FxHashMap;

use super::block_writer::BlockWriter;
use crate::listing::Listing;
use crate::metadata::Appendix;

/// No more than the stack has anyway, since aligning it further takes another register.
const ALIGNMENT: u64 = 16;

/// The memory of one variable.
pub(super) struct Array {
    pub name: String,
    /// The type of an element.
    pub ty: String,
}

/// What the nests of one function need in its entry block.
#[derive(Default)]
pub(super) struct Frame {
    /// The size and the alignment of each allocation, in bytes, by its name.
    allocations: BTreeMap<String, (u64, u64)>,
}

impl Frame {
    fn reserve(&mut self, name: &str, bytes: u64, alignment: u64) {
        let (most_bytes, most_alignment) = self.allocations.entry(name.to_owned()).or_default();
        (*most_bytes, *most_alignment) = (bytes.max(*most_bytes), alignment.max(*most_alignment));
    }

    pub fn instructions(&self) -> impl Iterator<Item = String> {
        self.allocations.iter().map(|(name, &(bytes, alignment))| alloca(name, bytes, alignment))
    }
}

fn alloca(name: &str, bytes: u64, alignment: u64) -> String {
    format!("{name} = alloca [{bytes} x i8], align {alignment}")
}

/// The memory of one nest's variables.
#[derive(Default)]
pub(super) struct Slots {
    pub arrays: FxHashMap<VariableId, Array>,
    /// What the stack pointer was, if the nest has moved it.
    saved_stack: Option<String>,
}

impl Slots {
    pub fn allocate(
        listing: &Listing<'_, '_>,
        schedule: &Schedule,
        frame: &mut Frame,
        out: &mut BlockWriter<'_>,
        appendix: &mut Appendix<'_, '_>,
    ) -> Result<Self, Unsupported> {
        let may_recurse = !listing.function.attributes.flags.contains(PromiseFlags::NO_RECURSE);
        let mut slots = Slots::default();
        let mut shared_arrays = 0;
        for (id, storage) in schedule.storage.iter_enumerated() {
            let Storage::Slots(dimensions) = storage else { continue };
            let variable = schedule.variables[id];
            let ty = variable.holds.map_or(Ok("i1".to_owned()), |value| spelled_type(listing, value))?;
            let bytes = dimensions.iter().fold(variable.bytes(), |bytes, &tile| bytes * schedule.tiles[tile].size);
            let alignment = ALIGNMENT.max(variable.bytes());
            let mut name = out.fresh_name("slots");
            if dimensions.iter().all(|&tile| schedule.tiles[tile].kind == TileKind::Jam) {
                frame.reserve(&name, bytes, alignment);
            } else if may_recurse {
                let save = appendix.declare_function("ptr", "llvm.stacksave", "");
                slots.saved_stack.get_or_insert_with(|| out.compute(format!("call ptr {save}()")));
                out.push(alloca(&name, bytes, alignment));
            } else {
                shared_arrays += 1;
                name = format!("%{}strip{shared_arrays}", listing.unused_prefix());
                frame.reserve(&name, bytes, alignment);
            }
            slots.arrays.insert(id, Array { name, ty });
        }
        Ok(slots)
    }

    pub fn release(&self, out: &mut BlockWriter<'_>, appendix: &mut Appendix<'_, '_>) {
        if let Some(saved) = &self.saved_stack {
            out.push(format!(
                "call void {}(ptr {saved})",
                appendix.declare_function("void", "llvm.stackrestore", "ptr")
            ));
        }
    }
}

pub(super) fn spelled_type(listing: &Listing<'_, '_>, value: ValueId) -> Result<String, Unsupported> {
    listing.type_of(value).ok_or(Unsupported::Instruction(value, "has a type that depan cannot keep in a variable"))
}
