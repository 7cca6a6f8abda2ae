//! The values that a guard reads, as they are on entry to a loop.

use depan_ir::text::{Edits, TokenKind, range_of, tokens};
use depan_ir::{LoopId, Op, Type, ValueId};
use indexmap::IndexMap;
use itertools::Itertools;

use super::code::CodeBuilder;
use super::words::{FrozenInteger, ValueReader};
use crate::cloning;
use crate::listing::{Listing, Local};
use crate::loop_view::LoopView;

const POISON_FLAGS: [&str; 8] = ["nuw", "nsw", "nusw", "inbounds", "exact", "disjoint", "nneg", "samesign"];

/// Whether a value can be an operand on the edge into a loop.
pub(super) fn is_available_before(lp: LoopView<'_, '_, '_>, value: ValueId) -> bool {
    let Listing { function, flow, .. } = lp.listing;
    // The parser makes up the phis of promotion and the value of `vscale`, so the text has no name for them.
    let is_made_up = function.slot_of(value).is_some() || function.vscale() == Some(value);
    if is_made_up || matches!(function[value].op, Op::Undef | Op::Poison) {
        return false;
    }
    let Some(block) = function[value].block else { return true };
    // An earlier loop may be cloned too. If it has several exits, no one phi merges the two copies of its value.
    let is_left_by_several_exits = |&other: &LoopId| !flow.encloses(other, lp.id) && flow[other].exits.len() > 1;
    !lp.contains(block)
        && flow.dominates(block, lp.header())
        && !flow.nest_of(block).iter().any(is_left_by_several_exits)
}

/// Provides values as operands on the edge into a loop.
pub(super) struct EntryValues<'l, 'm, 's> {
    site: LoopView<'l, 'm, 's>,
    /// Spells a value from before the loop.
    operand_of: &'l dyn Fn(ValueId) -> String,
    /// The instructions of the loop that have been repeated before the loop, with their names there.
    pub recomputed: IndexMap<ValueId, String>,
}

impl ValueReader for EntryValues<'_, '_, '_> {
    fn integer(&mut self, code: &mut CodeBuilder, value: ValueId) -> Option<FrozenInteger> {
        let listing = self.site.listing;
        let layout = &listing.source.module.layout;
        let operand = self.operand(code, value)?;
        let ty = listing.type_of(value)?;
        let (integer, bits) = match listing.function[value].ty {
            Type::Int(bits @ ..=128) => (operand, bits),
            Type::Ptr(space) => {
                let bits = layout.pointer_width(space);
                let is_plain_address = !layout.is_non_integral(space) && layout.index_width(space) == bits;
                if !is_plain_address {
                    return None;
                }
                (code.add(format!("ptrtoint {ty} {operand} to i{bits}")), bits)
            }
            _ => return None,
        };
        Some(FrozenInteger { text: code.add(format!("freeze i{bits} {integer}")), bits })
    }
}

impl<'l, 'm, 's> EntryValues<'l, 'm, 's> {
    pub fn new(site: LoopView<'l, 'm, 's>, operand_of: &'l dyn Fn(ValueId) -> String) -> Self {
        Self { site, operand_of, recomputed: IndexMap::new() }
    }

    /// A value as it is on entry. An instruction of the loop is computed as the first iteration would compute it; the caller
    /// has to know that any load in that computation is safe.
    pub fn operand(&mut self, code: &mut CodeBuilder, value: ValueId) -> Option<String> {
        if !self.site.defines(value) {
            return self.operand_from_outside(code, value);
        }
        if let Some(name) = self.recomputed.get(&value) {
            return Some(name.clone());
        }
        let listing = self.site.listing;
        let definition = &listing.function[value];
        if let Op::Phi(incoming) = &definition.op {
            let entry = cloning::splittable_entry(self.site)?;
            let &(_, start) = incoming.iter().find(|&&(from, _)| from == entry.from)?;
            return self.operand(code, start);
        }

        let mut edits = Edits::new(definition.text);
        for mention in listing.operands(value) {
            let Local::Value(operand) = mention.local else { return None };
            edits.replace(mention.token, self.operand(code, operand)?);
        }
        let mut operation = bare_operation(&edits.apply());
        if tokens(&operation).any(|token| token.text == "call") {
            return None;
        }
        // A load without an alignment would promise the natural one.
        if matches!(definition.op, Op::Load(_)) {
            operation.push_str(", align 1");
        }
        let name = code.add(operation);
        self.recomputed.insert(value, name.clone());
        Some(name)
    }

    fn operand_from_outside(&self, code: &mut CodeBuilder, value: ValueId) -> Option<String> {
        if !is_available_before(self.site, value) {
            return None;
        }
        let operand = (self.operand_of)(value);
        let is_invariant_around_site = self.site.parent().is_some_and(|parent| !parent.defines(value));
        if !is_invariant_around_site {
            code.note_varying(&operand);
        }
        Some(operand)
    }
}

/// An instruction without its `%name =`, and without the flags, alignment and metadata that promise something.
fn bare_operation(instruction: &str) -> String {
    /// The position of the opcode, after the name and the `=`.
    const OPCODE: usize = 2;
    let tokens = tokens(instruction).collect_vec();
    let offset_of = |position: usize| range_of(tokens[position].text, instruction).start;
    let starts_attachments = |position: usize| {
        let next = tokens.get(position + 1);
        tokens[position].text == ","
            && next.is_some_and(|next| next.kind == TokenKind::Metadata || next.text == "align")
    };
    let end =
        (OPCODE..tokens.len()).find(|&position| starts_attachments(position)).map_or(instruction.len(), offset_of);

    let mut edits = Edits::new(instruction);
    edits.replace(&instruction[..offset_of(OPCODE)], "");
    for (position, token) in tokens[..tokens.len() - 1].iter().enumerate().skip(OPCODE) {
        if offset_of(position) < end && POISON_FLAGS.contains(&token.text) {
            edits.replace(&instruction[offset_of(position)..offset_of(position + 1)], "");
        }
    }
    edits.replace(&instruction[end..], "");
    edits.apply()
}
