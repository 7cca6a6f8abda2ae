//! What each value and block is called at each place, once some loops have two copies.
//!
//! ```text
//! before ─> enter ─> checks ─┬─> fast ─> the loop, under its own labels ─┬─> exit0 ─> after
//!                            └─> slow ─> its copy ───────────────────────┘
//! ```
//!
//! The blocks from `enter` to `fast` are the loop's *prologue*. A loop that is not cloned may have a prologue too, for the
//! guards of loops inside it or to declare alias scopes.
//!
//! The loop that is cloned may be a nest, and may have cloned loops in it. A slow copy is always of the original text, with
//! none of the blocks that are added.
//!
//! Each exit of a cloned loop gets a block in which the copies meet, with a phi for each value that is used from there on.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use depan_ir::text::{Edits, Name};
use depan_ir::{BlockId, LoopId, Op, ValueId, calls};
use rustc_hash::FxHashMap;

use crate::cloning;
use crate::listing::{Listing, Local};
use crate::loop_view::{Edge, LoopView};
use crate::order::ReorderedBlock;
use crate::transformation::Changes;
use crate::version::Version;

/// A block of the function, or its clone in the slow copy of a loop.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub block: BlockId,
    pub slow_copy_of: Option<LoopId>,
}

impl Place {
    /// A block where the text has it. In a cloned loop, that is the fast copy.
    pub fn original(block: BlockId) -> Place {
        Place { block, slow_copy_of: None }
    }

    pub fn in_slow_copy(block: BlockId, cloned_loop: LoopId) -> Place {
        Place { block, slow_copy_of: Some(cloned_loop) }
    }
}

pub(crate) struct Renamer<'n, 'm, 's> {
    listing: &'n Listing<'m, 's>,
    pub loops_with_prologue: BTreeSet<LoopId>,
    /// The loops that have a slow copy. Each has a prologue.
    pub cloned_loops: BTreeSet<LoopId>,
    /// The suffix of the label of the block before a loop that stays in its place.
    in_place: &'static str,
    /// The constant that stands for a stride in the fast copy of an innermost loop.
    constant_strides: FxHashMap<(LoopId, ValueId), String>,
    /// The numbered values that have another number outside the slow copies.
    renumbered: FxHashMap<ValueId, String>,
    /// The operand that stands for each hoisted load. The load itself stays, unused.
    load_replacements: FxHashMap<ValueId, String>,
    /// The values that need a phi on each exit. They are noted as their uses are renamed.
    live_outs: RefCell<BTreeMap<Edge, BTreeSet<ValueId>>>,
}

impl<'n, 'm, 's> Renamer<'n, 'm, 's> {
    /// For nests that stay as they are, and get a transformed form beside them in the place of a slow copy.
    pub fn for_nests(listing: &'n Listing<'m, 's>, roots: BTreeSet<LoopId>) -> Self {
        Self {
            listing,
            loops_with_prologue: roots.clone(),
            cloned_loops: roots,
            in_place: "original",
            constant_strides: FxHashMap::default(),
            renumbered: FxHashMap::default(),
            load_replacements: FxHashMap::default(),
            live_outs: RefCell::default(),
        }
    }

    pub fn new(listing: &'n Listing<'m, 's>, changes: &Changes) -> Self {
        let bypassed = changes.bypasses.iter().map(|bypass| bypass.site).collect();
        let mut renamer = Self { in_place: "fast", ..Self::for_nests(listing, bypassed) };
        for transformation in &changes.transformations {
            if transformation.has_alias_scopes() {
                renamer.loops_with_prologue.insert(transformation.loop_id);
            }
            if let Some(version) = &transformation.version {
                renamer.loops_with_prologue.extend([version.guard.site, transformation.cloned_loop]);
                renamer.cloned_loops.insert(transformation.cloned_loop);
                renamer.note_constant_strides(transformation.loop_id, version);
            }
            for reordered in &transformation.reordered_blocks {
                renamer.renumber(reordered);
            }
        }
        renamer
    }

    fn note_constant_strides(&mut self, id: LoopId, version: &Version) {
        for tested in &version.unit_strides {
            self.constant_strides.insert((id, tested.stride), tested.unit.to_string());
            for reload in version.hoisted_loads.iter().filter(|hoisted| hoisted.replacement == tested.stride) {
                self.constant_strides.insert((id, reload.load), tested.unit.to_string());
            }
        }
    }

    /// Names such as `%7` have to rise through the text, so the numbers stay in place while the instructions move.
    fn renumber(&mut self, reordered: &ReorderedBlock) {
        let function = self.listing.function;
        let is_numbered = |&value: &ValueId| {
            function[value].text.starts_with('%') && matches!(Name::of(&function.name_of(value)), Name::Number(_))
        };
        let old_order = self.listing.instructions(reordered.block).filter(is_numbered);
        let new_order = reordered.instructions.iter().copied().filter(is_numbered);
        for (moved, displaced) in new_order.zip(old_order) {
            self.renumbered.insert(moved, function.name_of(displaced).into_owned());
        }
    }

    /// Makes the uses of a load, outside the slow copies, use another operand.
    pub fn replace_load(&mut self, load: ValueId, operand: String) {
        self.load_replacements.insert(load, operand);
    }

    /// The values that need a phi on an exit. Complete only once all uses beyond the exit have been renamed.
    pub fn live_outs(&self, exit: Edge) -> BTreeSet<ValueId> {
        self.live_outs.borrow().get(&exit).cloned().unwrap_or_default()
    }

    pub fn keeps_all_names(&self) -> bool {
        self.loops_with_prologue.is_empty() && self.renumbered.is_empty()
    }

    /// What the new names that belong to a loop start with, after the `%`.
    pub fn name_prefix(&self, id: LoopId) -> String {
        format!("{}{}", self.listing.unused_prefix(), id.index())
    }

    /// The name of a new block or value that belongs to a loop, such as `%depan.0.enter`.
    pub fn new_name(&self, id: LoopId, suffix: &str) -> String {
        format!("%{}.{suffix}", self.name_prefix(id))
    }

    /// The outermost cloned loop that control leaves on its way from the block `inside` to the block `outside`.
    fn cloned_loop_left(&self, inside: BlockId, outside: BlockId) -> Option<LoopId> {
        let flow = &self.listing.flow;
        flow.nest_of(inside).into_iter().find(|id| self.cloned_loops.contains(id) && !flow.contains(*id, outside))
    }

    /// The label of the block on an edge in which two copies meet. `None` if the edge leaves no cloned loop.
    pub fn exit_label(&self, edge: Edge, slow_copy_of: Option<LoopId>) -> Option<String> {
        let left = self.cloned_loop_left(edge.from, edge.to)?;
        // Within a slow copy, no inner loop is cloned.
        if slow_copy_of.is_some_and(|copied| copied != left) {
            return None;
        }
        let number = LoopView::new(self.listing, left).exits().position(|exit| exit == edge)?;
        Some(self.new_name(left, &format!("exit{number}")))
    }

    /// The loop whose prologue lies on an edge.
    fn prologue_on(&self, edge: Edge) -> Option<LoopId> {
        let flow = &self.listing.flow;
        let id = flow.loop_of(edge.to)?;
        let is_entry = !flow.contains(id, edge.from) && flow.is_reachable(edge.from);
        (is_entry && self.loops_with_prologue.contains(&id)).then_some(id)
    }

    pub fn label(&self, place: Place) -> String {
        match place.slow_copy_of {
            Some(id) => self.new_name(id, &format!("slow.b{}", place.block.index())),
            None => self.listing.label(place.block).into(),
        }
    }

    /// Where an edge leads after any block in which copies meet: to a prologue, or to its original target.
    pub fn edge_target(&self, edge: Edge) -> String {
        match self.prologue_on(edge) {
            Some(id) => self.new_name(id, "enter"),
            None => self.listing.label(edge.to).into(),
        }
    }

    /// The label that a branch at `place` has in place of the block `to`.
    fn successor_label(&self, place: Place, to: BlockId) -> String {
        let edge = Edge { from: place.block, to };
        if let Some(exit_block) = self.exit_label(edge, place.slow_copy_of) {
            return exit_block;
        }
        match place.slow_copy_of {
            Some(id) => self.label(Place::in_slow_copy(to, id)),
            None => self.edge_target(edge),
        }
    }

    /// The label that a phi at `place` has in place of the incoming block `from`.
    fn predecessor_label(&self, from: BlockId, place: Place) -> String {
        let edge = Edge { from, to: place.block };
        match (self.prologue_on(edge), place.slow_copy_of) {
            (Some(entered), None) => self.new_name(entered, self.in_place),
            (Some(entered), Some(copied)) if entered == copied => self.new_name(entered, "slow"),
            _ => {
                self.exit_label(edge, place.slow_copy_of).unwrap_or_else(|| self.label(Place { block: from, ..place }))
            }
        }
    }

    /// The name of a value's definition: of its clone if the given slow copy has one, and else of the original.
    fn definition_name(&self, value: ValueId, slow_copy_of: Option<LoopId>) -> String {
        if let Some(id) = slow_copy_of
            && LoopView::new(self.listing, id).defines(value)
        {
            return self.new_name(id, &format!("slow.v{}", value.index()));
        }
        match self.renumbered.get(&value) {
            Some(number) => number.clone(),
            None => self.listing.function.name_of(value).into(),
        }
    }

    /// The name of the phi that merges the two copies of a value on an exit.
    pub fn exit_phi_name(&self, value: ValueId, exit: Edge) -> String {
        format!("{}.v{}", self.exit_label(exit, None).unwrap_or_default(), value.index())
    }

    /// A value as an operand at a place. For an operand of a phi, `incoming_block` is the block that it comes from.
    pub fn operand(&self, value: ValueId, place: Place, incoming_block: Option<BlockId>) -> String {
        let Some(defining_block) = self.listing.function[value].block else { return self.definition_name(value, None) };
        let is_in_same_slow_copy = place.slow_copy_of.is_some_and(|id| self.listing.flow.contains(id, defining_block));
        if is_in_same_slow_copy {
            return self.definition_name(value, place.slow_copy_of);
        }
        let Some(left) = self.cloned_loop_left(defining_block, place.block) else {
            return self.load_replacements.get(&value).cloned().unwrap_or_else(|| self.definition_name(value, None));
        };
        if let Some(exit) = self.exit_before_use(left, place.block, incoming_block)
            && self.listing.type_of(value).is_some()
        {
            self.live_outs.borrow_mut().entry(exit).or_default().insert(value);
            return self.exit_phi_name(value, exit);
        }
        // `cloning` has made sure that each real use gets a phi. Unreachable code may name any value.
        self.definition_name(value, None)
    }

    /// The exit of the loop `left` through which a value reaches a use in `user_block`.
    fn exit_before_use(&self, left: LoopId, user_block: BlockId, incoming_block: Option<BlockId>) -> Option<Edge> {
        let left = LoopView::new(self.listing, left);
        if let Some(from) = incoming_block
            && left.contains(from)
        {
            return Some(Edge { from, to: user_block });
        }
        let used_in = incoming_block.unwrap_or(user_block);
        if !self.listing.flow.is_reachable(used_in) {
            return None;
        }
        cloning::dominating_exit(left, used_in)
    }

    /// The constant that a guard has found a stride to be, if the place is in the guard's fast copy.
    fn constant_stride(&self, value: ValueId, place: Place) -> Option<&str> {
        if place.slow_copy_of.is_some() {
            return None;
        }
        let id = self.listing.flow.loop_of(place.block)?;
        self.constant_strides.get(&(id, value)).map(String::as_str)
    }

    /// The text of an instruction at a place.
    pub fn rename_instruction(&self, instruction: ValueId, place: Place) -> String {
        let definition = &self.listing.function[instruction];
        if matches!(&definition.op, Op::Call(call) if calls::is_debug_intrinsic(call)) {
            return self.rename_debug_text(definition.text, place);
        }
        let mut edits = Edits::new(definition.text);
        for (position, mention) in self.listing.mentions_in_instruction(instruction).iter().enumerate() {
            let is_result = position == 0 && mention.local == Local::Value(instruction);
            let new_name = match mention.local {
                Local::Value(value) if is_result => self.definition_name(value, place.slow_copy_of),
                Local::Value(value) => match self.constant_stride(value, place) {
                    Some(constant) => constant.to_owned(),
                    None => self.operand(value, place, mention.incoming_block),
                },
                Local::Block(from) if mention.incoming_block.is_some() => self.predecessor_label(from, place),
                Local::Block(to) => self.successor_label(place, to),
            };
            if Name::of(&new_name) != Name::of(mention.token) {
                edits.replace(mention.token, new_name);
            }
        }
        edits.apply()
    }

    /// Debug records at a place. A value from a cloned loop becomes `poison` and gets no phi, so that `-g` changes no code.
    pub fn rename_debug_text(&self, text: &str, place: Place) -> String {
        let mut edits = Edits::new(text);
        for mention in self.listing.mentions_in_text(text) {
            let Local::Value(value) = mention.local else { continue };
            let defining_block = self.listing.function[value].block;
            let needs_phi = defining_block.is_some_and(|block| self.cloned_loop_left(block, place.block).is_some());
            let new_name = if needs_phi { "poison".into() } else { self.definition_name(value, place.slow_copy_of) };
            if Name::of(&new_name) != Name::of(mention.token) {
                edits.replace(mention.token, new_name);
            }
        }
        edits.apply()
    }
}
