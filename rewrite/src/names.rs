//! What each value and block is called at each place, once some loops have two copies.
//!
//! ```text
//! before ─> enter ─> checks ─┬─> fast ─> the loop, under its own labels ─┬─> exit0 ─> after
//!                            └─> slow ─> its copy ───────────────────────┘
//! ```
//!
//! The loop that is copied may be a nest, and may have copied loops in it. A slow copy is always of the original text, with
//! none of the blocks that are added. A loop that is not copied may have blocks on its entry too, for the guards of loops
//! inside it or to declare scopes. Those end in `fast`.
//!
//! Each exit gets a block in which the copies meet, with a phi for each value that is used from there on.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use depan_ir::text::{Edits, Name};
use depan_ir::{BlockId, LoopId, Op, ValueId};
use rustc_hash::FxHashMap;

use crate::listing::{Listing, Local};
use crate::shape::{Edge, Shape};
use crate::treatment::Changes;

/// A block of the function, or its copy in a slow loop.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub block: BlockId,
    /// The loop in whose slow copy it is.
    pub slow: Option<LoopId>,
}

pub(crate) struct Names<'n, 'm, 's> {
    listing: &'n Listing<'m, 's>,
    /// The loops that have blocks on their entry.
    pub entered: BTreeSet<LoopId>,
    /// Those of them that have a second copy.
    pub copied: BTreeSet<LoopId>,
    /// The strides that are constants in the fast copy of an innermost loop.
    constants: FxHashMap<(LoopId, ValueId), String>,
    /// The values that have another name outside the slow copies.
    changed: FxHashMap<ValueId, String>,
    /// The loads that have something else in their place, but keep their definitions.
    pub replaced: FxHashMap<ValueId, String>,
    /// The values that need a phi on each exit.
    pub leaving: RefCell<BTreeMap<Edge, BTreeSet<ValueId>>>,
}

impl<'n, 'm, 's> Names<'n, 'm, 's> {
    pub fn new(listing: &'n Listing<'m, 's>, Changes { treatments, bypasses }: &Changes) -> Self {
        let mut copied: BTreeSet<_> = bypasses.iter().map(|bypass| bypass.site).collect();
        let (mut entered, mut constants) = (copied.clone(), FxHashMap::default());
        for treatment in treatments {
            entered.extend(treatment.has_scopes().then_some(treatment.id));
            let Some(version) = &treatment.version else { continue };
            entered.extend([version.guard.site, treatment.copied]);
            copied.insert(treatment.copied);
            for known in &version.strides {
                let loads = version.fixed.iter().filter(|pair| pair.1 == known.stride).map(|pair| pair.0);
                constants
                    .extend(loads.chain([known.stride]).map(|value| ((treatment.id, value), known.unit.to_string())));
            }
        }
        // Numbers have to rise through the text, so they stay where they are when instructions move.
        let name = |value: ValueId| listing.function.name_of(value).into_owned();
        let is_numbered = |&value: &ValueId| {
            listing.function[value].text.starts_with('%') && matches!(Name::of(&name(value)), Name::Number(_))
        };
        let renumbered = treatments.iter().flat_map(|own| &own.order).flat_map(|(block, order)| {
            order.iter().copied().filter(is_numbered).zip(listing.instructions(*block).filter(is_numbered).map(name))
        });
        Self {
            listing,
            entered,
            copied,
            constants,
            changed: renumbered.collect(),
            replaced: Default::default(),
            leaving: Default::default(),
        }
    }

    /// Whether all names stay as they are.
    pub fn are_unchanged(&self) -> bool {
        self.entered.is_empty() && self.changed.is_empty()
    }

    pub fn stem(&self, id: LoopId) -> String {
        format!("{}{}", self.listing.prefix(), id.index())
    }

    /// The outermost copied loop that has the block `inside`, and not the block `outside`.
    fn copied_between(&self, inside: BlockId, outside: BlockId) -> Option<LoopId> {
        let flow = &self.listing.flow;
        flow.nest_of(inside).into_iter().find(|id| self.copied.contains(id) && !flow.contains(*id, outside))
    }

    /// The label of the block on an exit of a copied loop. A slow copy has only those of its own loop.
    pub fn exit_label(&self, (from, to): Edge, slow: Option<LoopId>) -> Option<String> {
        let flow = &self.listing.flow;
        let id = self.copied_between(from, to).filter(|&id| slow.is_none_or(|slow| slow == id))?;
        let number = flow[id].exits.iter().position(|&exit| exit == (from, to))?;
        Some(format!("%{}.exit{number}", self.stem(id)))
    }

    /// The loop with a prologue that an edge enters.
    fn entered_by(&self, (from, to): Edge) -> Option<LoopId> {
        let flow = &self.listing.flow;
        flow.loop_of(to).filter(|&id| self.entered.contains(&id) && !flow.contains(id, from) && flow.is_reachable(from))
    }

    pub fn label(&self, Place { block, slow }: Place) -> String {
        match slow {
            Some(id) => format!("%{}.slow.b{}", self.stem(id), block.index()),
            None => self.listing.label(block).into(),
        }
    }

    /// Where an edge leads, once it is past the block on an exit.
    pub fn target(&self, edge: Edge) -> String {
        match self.entered_by(edge) {
            Some(id) => format!("%{}.enter", self.stem(id)),
            None => self.listing.label(edge.1).into(),
        }
    }

    fn successor(&self, at: Place, to: BlockId) -> String {
        self.exit_label((at.block, to), at.slow).unwrap_or_else(|| match at.slow {
            Some(_) => self.label(Place { block: to, ..at }),
            None => self.target((at.block, to)),
        })
    }

    fn predecessor(&self, from: BlockId, at: Place) -> String {
        let edge = (from, at.block);
        match (self.entered_by(edge), at.slow) {
            (Some(id), None) => format!("%{}.fast", self.stem(id)),
            (Some(id), Some(slow)) if id == slow => format!("%{}.slow", self.stem(id)),
            _ => self.exit_label(edge, at.slow).unwrap_or_else(|| self.label(Place { block: from, ..at })),
        }
    }

    /// The name of a value's definition in the slow copy of a loop, if it has one there, and else where it stands.
    pub fn definition(&self, value: ValueId, slow: Option<LoopId>) -> String {
        match slow.filter(|&id| Shape { listing: self.listing, id }.holds(value)) {
            Some(id) => format!("%{}.slow.v{}", self.stem(id), value.index()),
            None => self.changed.get(&value).cloned().unwrap_or_else(|| self.listing.function.name_of(value).into()),
        }
    }

    /// The name of the phi for a value on an exit.
    pub fn past_exit(&self, value: ValueId, exit: Edge) -> String {
        format!("{}.v{}", self.exit_label(exit, None).unwrap_or_default(), value.index())
    }

    /// A value as an operand at a place, or on the edge `from` a block to it.
    pub fn operand(&self, value: ValueId, at: Place, from: Option<BlockId>) -> String {
        let (listing, flow) = (self.listing, &self.listing.flow);
        let Some(home) = listing.function[value].block else { return self.definition(value, None) };
        if at.slow.is_some_and(|id| flow.contains(id, home)) {
            return self.definition(value, at.slow);
        }
        let Some(id) = self.copied_between(home, at.block) else {
            return self.replaced.get(&value).cloned().unwrap_or_else(|| self.definition(value, None));
        };
        let exit = match from {
            Some(from) if flow.contains(id, from) => Some((from, at.block)),
            _ => Some(from.unwrap_or(at.block))
                .filter(|&block| flow.is_reachable(block))
                .and_then(|block| Shape { listing, id }.exit_before(block)),
        };
        // Code that cannot run, and debug information, may name any value.
        let Some(exit) = exit.filter(|_| listing.type_of(value).is_some()) else {
            return self.definition(value, None);
        };
        self.leaving.borrow_mut().entry(exit).or_default().insert(value);
        self.past_exit(value, exit)
    }

    /// The constant that a guard has found a stride to be at a place.
    fn constant(&self, value: ValueId, at: Place) -> Option<&str> {
        let id = self.listing.flow.loop_of(at.block).filter(|_| at.slow.is_none())?;
        self.constants.get(&(id, value)).map(String::as_str)
    }

    /// The text of an instruction at a place.
    pub fn instruction(&self, instruction: ValueId, at: Place) -> String {
        let definition = &self.listing.function[instruction];
        if matches!(&definition.op, Op::Call(call) if call.intrinsic().is_some_and(|name| name.starts_with("dbg."))) {
            return self.debug_text(definition.text, at);
        }
        let mut edits = Edits::new(definition.text);
        for (position, mention) in
            self.listing.mentions(definition.text, matches!(definition.op, Op::Phi(_))).iter().enumerate()
        {
            let new = match mention.local {
                Local::Value(value) if position == 0 && value == instruction => self.definition(value, at.slow),
                Local::Value(value) => {
                    self.constant(value, at).map_or_else(|| self.operand(value, at, mention.from), str::to_owned)
                }
                Local::Block(from) if mention.from.is_some() => self.predecessor(from, at),
                Local::Block(to) => self.successor(at, to),
            };
            if Name::of(&new) != Name::of(mention.token) {
                edits.replace(mention.token, new);
            }
        }
        edits.apply()
    }

    /// Debug records at a place. They get no phi of their own, so that `-g` changes no code.
    pub fn debug_text(&self, text: &str, at: Place) -> String {
        let mut edits = Edits::new(text);
        for mention in self.listing.mentions(text, false) {
            let Local::Value(value) = mention.local else { continue };
            let left = self.listing.function[value].block.and_then(|home| self.copied_between(home, at.block));
            let new = if left.is_some() { "poison".into() } else { self.definition(value, at.slow) };
            if Name::of(&new) != Name::of(mention.token) {
                edits.replace(mention.token, new);
            }
        }
        edits.apply()
    }
}
