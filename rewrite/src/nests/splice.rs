//! Connects the new nests of one function with its blocks. The original nests stay where they are, for when a guard fails.

use depan_ir::BlockId;
use depan_ir::text::{Edits, attach};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::lowering::{self, Lowered, Surroundings};
use super::plan::Plan;
use super::slots::Frame;
use crate::listing::Listing;
use crate::loop_view::LoopView;
use crate::metadata::{ANNOTATED, Appendix, LOOP};
use crate::new_blocks::NewBlocks;
use crate::renaming::{Place, Renamer};

pub(super) fn write_plans<'s>(
    listing: &Listing<'_, 's>,
    plans: &[&Plan<'_, 's>],
    probe: Option<&str>,
    appendix: &mut Appendix<'_, 's>,
    edits: &mut Edits<'s>,
) {
    let renamer = Renamer::for_nests(listing, plans.iter().map(|plan| plan.nest.root).collect());
    let mut blocks = NewBlocks::default();
    let mut frame = Frame::default();
    let mut lowered = Vec::new();
    let mut loop_nodes = FxHashMap::default();
    for plan in plans {
        let root = LoopView::new(listing, plan.nest.root);
        let operand_of = |value| renamer.operand(value, Place::original(root.header()), None);
        let surroundings = Surroundings { root, prefix: &renamer.name_prefix(root.id), operand_of: &operand_of, probe };
        lowered.push((
            root,
            lowering::lower(surroundings, plan, appendix, &mut blocks, &mut frame)
                .expect("a plan has been written once"),
        ));
        let calls = Vec::from_iter(root.probe_call(probe, false, appendix));
        blocks.add_with_jump(&renamer.new_name(root.id, "original"), calls, listing.label(root.header()));
        // The original now runs only for small or overlapping arrays, which more copies would not help.
        for lp in root.nest() {
            let mark = appendix.tuple([format!("!\"{ANNOTATED}\"")]);
            loop_nodes.insert(
                listing.function.terminator(lp.latches()[0]),
                appendix.new_loop_node(lp.metadata_node(), [mark]),
            );
        }
    }

    let first = listing.function[listing.function[BlockId::new(0)].instructions[0]].text;
    for alloca in frame.instructions() {
        edits.insert_before(first, format!("{alloca}{}  ", listing.source.newline));
    }
    for block in listing.function.block_ids() {
        let place = Place::original(block);
        for instruction in listing.instructions(block) {
            let text_before = listing.text_before(instruction);
            edits.replace_if_changed(text_before, renamer.rename_debug_text(text_before, place));
            let text = renamer.rename_instruction(instruction, place);
            let text = loop_nodes.get(&instruction).map(|node| attach(&text, LOOP, node)).unwrap_or(text);
            edits.replace_if_changed(listing.function[instruction].text, text);
        }
    }
    for (root, nest) in &lowered {
        add_exit_block(*root, nest, &renamer, &mut blocks);
    }
    blocks.append_to(listing, edits);
}

/// Adds the block in which the two forms of a nest meet. All uses beyond it must have been renamed.
fn add_exit_block(root: LoopView<'_, '_, '_>, new: &Lowered, renamer: &Renamer<'_, '_, '_>, blocks: &mut NewBlocks) {
    let listing = root.listing;
    for exit in root.exits() {
        let phi_of = |value| {
            let (name, ty) = (renamer.exit_phi_name(value, exit), listing.type_of(value).unwrap_or_default());
            let from_original = format!("[ {}, {} ]", listing.function.name_of(value), listing.label(exit.from));
            // Only a phi's input from unreachable code can be missing.
            format!(
                "{name} = phi {ty} {from_original}, [ {}, {} ]",
                new.live_outs.get(&value).map_or("poison", String::as_str),
                new.end
            )
        };
        let phis = renamer.live_outs(exit).into_iter().map(phi_of).collect_vec();
        blocks.add_with_jump(&renamer.new_name(root.id, "exit0"), phis, &renamer.edge_target(exit));
    }
}
