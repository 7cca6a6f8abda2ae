//! Finds the stack slots that can be promoted.

use crate::syntax::{Cursor, Kind};
use crate::{AccessInfo, Call, CastOp, Function, GepStep, Op, Type, Value, ValueId};

pub(super) struct Slot {
    pub alloca: ValueId,
    /// The type that it is accessed as; `void` if it only has lifetime markers.
    pub ty: Type,
    /// The loads, stores and lifetime markers, in text order.
    pub uses: Vec<ValueId>,
}

impl Slot {
    /// Whether the address of a slot is stored in it.
    pub fn holds_address(&self, function: &Function<'_>) -> bool {
        let is_slot = |id: ValueId| matches!(function[id].op, Op::Alloca(_));
        self.uses.iter().any(|&id| matches!(function[id].op, Op::Store { value, .. } if is_slot(value)))
    }
}

struct Candidate {
    slot: Slot,
    size: Option<u64>,
    first_access: Option<ValueId>,
    escapes: bool,
}

impl Candidate {
    /// Notes that instruction `id` uses `address`, which is the slot or the slot with another type.
    #[inline(never)]
    fn add_use(&mut self, function: &Function<'_>, id: ValueId, address: ValueId, retypes: bool) {
        if self.escapes {
            return;
        }
        match &function[id].op {
            Op::Load(access) => self.add_access(function, id, access, function[id].ty),
            Op::Store { access, value } if *value != address => {
                self.add_access(function, id, access, function[*value].ty);
            }
            Op::Call(call) if is_lifetime_marker(call) => self.slot.uses.push(id),
            _ => self.escapes = !retypes,
        }
    }

    fn add_access(&mut self, function: &Function<'_>, id: ValueId, access: &AccessInfo, ty: Type) {
        let first = *self.first_access.get_or_insert(id);
        if first == id {
            self.slot.ty = ty;
        }
        let fits = self.size.is_none_or(|size| access.size.is_some_and(|accessed| accessed <= size));
        let same_type = ty == self.slot.ty
            && ty != Type::Other
            && (ty != Type::Aggregate || written_type(&function[id]) == written_type(&function[first]));
        self.escapes |= access.volatile || !fits || !same_type;
        self.slot.uses.push(id);
    }
}

/// The text of the aggregate type in a load or store, since [`Type`] does not tell aggregates apart.
fn written_type<'s>(access: &Value<'s>) -> &'s str {
    let mut cursor = Cursor::new(access.text, 0);
    while !matches!(cursor.kind(), Kind::Word | Kind::End) {
        cursor.advance();
    }
    while cursor.is(Kind::Word) {
        cursor.advance();
    }
    let start = cursor.start;
    cursor.skip_group().map_or(access.text, |()| cursor.since(start))
}

/// Whether `op` merely gives a pointer another type, as typed pointers need for lifetime markers.
fn only_retypes(function: &Function<'_>, op: &Op<'_>) -> bool {
    let stays = |step: &GepStep| match *step {
        GepStep::Field(offset) => offset == 0,
        GepStep::Scaled { index, .. } => function[index].op == Op::Int(0.into()),
    };
    match op {
        Op::Cast { op, .. } => *op == CastOp::BitCast,
        Op::Gep { steps, .. } => steps.iter().all(stays),
        _ => false,
    }
}

pub(super) fn promotable(function: &Function<'_>) -> Vec<Slot> {
    let mut candidates = Vec::new();
    let mut retypings = Vec::new();
    let is_slot = |id: ValueId| matches!(function[id].op, Op::Alloca(_));
    if !function.value_ids().any(is_slot) {
        return Vec::new();
    }
    // By value: the candidate that it is the address of.
    let mut owners: Vec<Option<u32>> = vec![None; function.values.len()];
    for &id in function.blocks.iter().flat_map(|block| &block.instructions) {
        match &function[id].op {
            Op::Alloca(alloca) => {
                owners[id.index()] = Some(candidates.len() as u32);
                let slot = Slot { alloca: id, ty: Type::Void, uses: Vec::new() };
                candidates.push(Candidate { slot, size: alloca.element_size, first_access: None, escapes: false });
            }
            op @ &(Op::Gep { base, .. } | Op::Cast { value: base, .. })
                if is_slot(base) && only_retypes(function, op) =>
            {
                retypings.push((id, base));
            }
            _ => {}
        }
    }
    for (id, base) in retypings {
        owners[id.index()] = owners[base.index()];
    }
    for &id in function.blocks.iter().flat_map(|block| &block.instructions) {
        function[id].op.for_each_operand(
            #[inline(always)]
            |operand| {
                if let Some(owner) = owners[operand.index()] {
                    candidates[owner as usize].add_use(function, id, operand, owners[id.index()] == Some(owner));
                }
            },
        );
    }
    candidates
        .into_iter()
        .filter(|candidate| !candidate.escapes && !candidate.slot.uses.is_empty())
        .map(|candidate| candidate.slot)
        .collect()
}

fn is_lifetime_marker(call: &Call<'_>) -> bool {
    matches!(call.intrinsic_family(), Some("lifetime.start" | "lifetime.end"))
        && call.successors.is_empty()
        && call.bundle_operands.is_empty()
}
