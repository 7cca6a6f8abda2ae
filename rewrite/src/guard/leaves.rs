//! The values that a guard reads, as they are on entry to a loop.

use depan_ir::text::{Edits, TokenKind, tokens};
use depan_ir::{LoopId, Op, Type, ValueId};
use indexmap::IndexMap;
use itertools::Itertools;

use super::words::{Code, Integer, Reader};
use crate::listing::{Listing, Local};
use crate::shape::Shape;

const POISON_FLAGS: [&str; 8] = ["nuw", "nsw", "nusw", "inbounds", "exact", "disjoint", "nneg", "samesign"];

/// Whether a value can be named on entry to a loop. A phi of promotion is not in the text, and another loop with several
/// exits may get a copy, and then has no one phi for its value.
pub(crate) fn is_known_before(shape: &Shape<'_, '_, '_>, value: ValueId) -> bool {
    let Listing { function, flow, .. } = shape.listing;
    let is_written = function.slot_of(value).is_none()
        && function.vscale() != Some(value)
        && !matches!(function[value].op, Op::Undef | Op::Poison);
    let Some(block) = function[value].block else { return is_written };
    let is_split = |&other: &LoopId| !flow.encloses(other, shape.id) && flow[other].exits.len() > 1;
    is_written
        && !shape.holds(value)
        && flow.dominates(block, flow[shape.id].header)
        && !flow.nest_of(block).iter().any(is_split)
}

/// Writes the leaves of conditions on the edge into a loop.
pub(crate) struct Leaves<'l, 'm, 's> {
    shape: Shape<'l, 'm, 's>,
    /// How a value from before the loop is written there.
    name: &'l dyn Fn(ValueId) -> String,
    /// The instructions of the loop that have been repeated before it, with their names there.
    pub on_entry: IndexMap<ValueId, String>,
}

impl Reader for Leaves<'_, '_, '_> {
    fn integer(&mut self, code: &mut Code, value: ValueId) -> Option<Integer> {
        let (listing, operand) = (self.shape.listing, self.operand(code, value)?);
        let (layout, ty) = (&listing.source.module.layout, listing.type_of(value)?);
        let (integer, bits) = match listing.function[value].ty {
            Type::Int(bits @ ..=128) => (operand, bits),
            Type::Ptr(space)
                if !layout.is_non_integral(space) && layout.index_width(space) == layout.pointer_width(space) =>
            {
                let bits = layout.pointer_width(space);
                (code.add(format!("ptrtoint {ty} {operand} to i{bits}")), bits)
            }
            _ => return None,
        };
        Some(Integer { text: code.add(format!("freeze i{bits} {integer}")), bits })
    }
}

impl<'l, 'm, 's> Leaves<'l, 'm, 's> {
    pub fn new(shape: Shape<'l, 'm, 's>, name: &'l dyn Fn(ValueId) -> String) -> Self {
        Self { shape, name, on_entry: IndexMap::new() }
    }

    /// A value as it is on entry. One of the loop is computed as the first iteration would.
    pub fn operand(&mut self, code: &mut Code, value: ValueId) -> Option<String> {
        let (listing, definition) = (self.shape.listing, &self.shape.listing.function[value]);
        if !self.shape.holds(value) {
            return self.outside_operand(code, value);
        }
        if let Some(known) = self.on_entry.get(&value) {
            return Some(known.clone());
        }
        if let Op::Phi(incoming) = &definition.op {
            let (before, _) = self.shape.entry()?;
            return self.operand(code, incoming.iter().find(|entry| entry.0 == before)?.1);
        }
        let mut edits = Edits::new(definition.text);
        for mention in listing.operands(value) {
            let Local::Value(operand) = mention.local else { return None };
            edits.replace(mention.token, self.operand(code, operand)?);
        }
        let name = code.add(bare(&edits.apply(), matches!(definition.op, Op::Load(_)))?);
        self.on_entry.insert(value, name.clone());
        Some(name)
    }

    fn outside_operand(&self, code: &mut Code, value: ValueId) -> Option<String> {
        if !is_known_before(&self.shape, value) {
            return None;
        }
        let (listing, name) = (self.shape.listing, (self.name)(value));
        if listing.flow[self.shape.id].parent.is_none_or(|id| Shape { listing, id }.holds(value)) {
            code.note_varying(&name);
        }
        Some(name)
    }
}

/// An instruction without its name, and without all that promises something.
fn bare(instruction: &str, is_load: bool) -> Option<String> {
    let (all, mut edits) = (tokens(instruction).collect_vec(), Edits::new(instruction));
    let is_tail = |at: usize| {
        all[at].text == ","
            && all.get(at + 1).is_some_and(|next| next.kind == TokenKind::Metadata || next.text == "align")
    };
    let start_of = |at: usize| depan_ir::text::range_of(all[at].text, instruction).start;
    let end = (2..all.len()).find(|&at| is_tail(at)).map_or(instruction.len(), start_of);
    edits.replace(&instruction[..start_of(2)], "");
    for at in (2..all.len() - 1).filter(|&at| start_of(at) < end && POISON_FLAGS.contains(&all[at].text)) {
        edits.replace(&instruction[start_of(at)..start_of(at + 1)], "");
    }
    edits.replace(&instruction[end..], if is_load { ", align 1" } else { "" });
    Some(edits.apply()).filter(|text| !tokens(text).any(|token| token.text == "call"))
}
