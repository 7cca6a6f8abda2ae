//! Carries out the transformations of one function, as edits of its text.
//!
//! The original blocks are edited where they stand, and become the fast copies. All new blocks go at the end of the function.
//! `renaming` shows how the blocks are connected.

mod attachments;
mod prologue;

use depan_ir::text::{Edits, range_of, tokens};
use depan_ir::{BlockId, LoopId, ValueId};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::listing::Listing;
use crate::loop_view::{Edge, LoopView};
use crate::metadata::Appendix;
use crate::new_blocks::NewBlocks;
use crate::renaming::{Place, Renamer};
use crate::transformation::Changes;
use attachments::Attachments;
use prologue::PrologueWriter;

pub(crate) fn write_changes<'m, 's>(
    listing: &Listing<'m, 's>,
    changes: &Changes,
    probe: Option<&str>,
    appendix: &mut Appendix<'m, 's>,
    edits: &mut Edits<'s>,
) {
    let mut attachments = Attachments::default();
    let mut scope_declarations = FxHashMap::default();
    let mut new_orders = FxHashMap::default();
    for transformation in &changes.transformations {
        let declarations = attachments.add_transformation(listing, transformation, appendix);
        scope_declarations.insert(transformation.loop_id, declarations);
        for reordered in &transformation.reordered_blocks {
            new_orders.insert(reordered.block, &reordered.instructions[..]);
        }
    }

    // The prologues come first, since their guards define the values that replace hoisted loads.
    let mut renamer = Renamer::new(listing, changes);
    let mut new_blocks = NewBlocks::default();
    let mut prologues =
        PrologueWriter { listing, changes, probe, renamer: &mut renamer, appendix, new_blocks: &mut new_blocks };
    for id in prologues.renamer.loops_with_prologue.clone() {
        prologues.write_prologue(id, scope_declarations.remove(&id).unwrap_or_default());
    }

    let mut cloned_loops = renamer.cloned_loops.iter().copied().collect_vec();
    let mut writer = BodyWriter { listing, renamer, attachments, appendix, new_blocks };
    for block in listing.function.block_ids() {
        writer.edit_block(block, new_orders.get(&block).copied(), edits);
    }
    for &id in &cloned_loops {
        writer.add_slow_copy(id);
    }
    // Outer loops come first, since the phis on a nest's exits may need phis on the exits of a loop inside it.
    cloned_loops.sort_by_key(|&id| listing.flow[id].depth);
    for id in cloned_loops {
        for exit in LoopView::new(listing, id).exits() {
            writer.add_exit_block(id, exit);
        }
    }

    writer.new_blocks.append_to(listing, edits);
}

/// Writes the function's own instructions, in both copies, and the blocks in which the copies meet.
struct BodyWriter<'w, 'm, 's> {
    listing: &'w Listing<'m, 's>,
    renamer: Renamer<'w, 'm, 's>,
    attachments: Attachments,
    appendix: &'w mut Appendix<'m, 's>,
    new_blocks: NewBlocks,
}

impl BodyWriter<'_, '_, '_> {
    /// An instruction with the names and the metadata that it has at a place.
    fn instruction_text(&mut self, instruction: ValueId, place: Place) -> String {
        let text = if self.renamer.keeps_all_names() {
            self.listing.function[instruction].text.to_owned()
        } else {
            self.renamer.rename_instruction(instruction, place)
        };
        self.attachments.apply(text, instruction, place, self.listing, self.appendix)
    }

    /// Edits a block where it stands. Comments and debug records keep their places if the instructions get a new order.
    fn edit_block(&mut self, block: BlockId, new_order: Option<&[ValueId]>, edits: &mut Edits<'_>) {
        let listing = self.listing;
        let place = Place::original(block);
        for (position, old) in listing.instructions(block).enumerate() {
            if !self.renamer.keeps_all_names() {
                let text_before = listing.text_before(old);
                edits.replace_if_changed(text_before, self.renamer.rename_debug_text(text_before, place));
            }
            let new = new_order.map_or(old, |order| order[position]);
            edits.replace_if_changed(listing.function[old].text, self.instruction_text(new, place));
        }
    }

    fn add_slow_copy(&mut self, id: LoopId) {
        let listing = self.listing;
        for &block in listing.flow.blocks_of(id) {
            let place = Place::in_slow_copy(block, id);
            let mut lines = Vec::new();
            for instruction in listing.instructions(block) {
                if let Some(records) = debug_records(listing.text_before(instruction)) {
                    lines.push(self.renamer.rename_debug_text(records, place));
                }
                lines.push(self.instruction_text(instruction, place));
            }
            self.new_blocks.add(&self.renamer.label(place), lines);
        }
    }

    /// Adds the block on an exit in which the copies of a loop meet. All uses beyond the exit must have been written.
    fn add_exit_block(&mut self, id: LoopId, exit: Edge) {
        let live_outs = self.renamer.live_outs(exit);
        let renamer = &self.renamer;
        let mut phis = Vec::new();
        for value in live_outs {
            let incoming = |place| format!("[ {}, {} ]", renamer.operand(value, place, None), renamer.label(place));
            let from_fast = incoming(Place::original(exit.from));
            let from_slow = incoming(Place::in_slow_copy(exit.from, id));
            let ty = self.listing.type_of(value).unwrap_or_default();
            phis.push(format!("{} = phi {ty} {from_fast}, {from_slow}", renamer.exit_phi_name(value, exit)));
        }
        let label = renamer.exit_label(exit, None).unwrap_or_default();
        self.new_blocks.add_with_jump(&label, phis, &renamer.edge_target(exit));
    }
}

/// The debug records in the text before an instruction, without any label before them.
fn debug_records(text_before: &str) -> Option<&str> {
    let first = tokens(text_before).find(|token| token.text.starts_with("#dbg_"))?;
    Some(text_before[range_of(first.text, text_before).start..].trim_end())
}
