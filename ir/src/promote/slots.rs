//! Finds the stack slots that can be promoted.

use crate::reader::{Cursor, Kind};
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
    while !matches!(cursor.token.kind, Kind::Word | Kind::End) {
        cursor.advance();
    }
    while cursor.token.kind == Kind::Word {
        cursor.advance();
    }
    let start = cursor.token.start;
    cursor.visit_group(|_| ()).map_or(access.text, |()| cursor.since(start))
}

/// The pointer that `op` merely gives another type, as typed pointers need for lifetime markers.
fn retyped(function: &Function<'_>, op: &Op<'_>) -> Option<ValueId> {
    let stays = |step: &GepStep| match *step {
        GepStep::Field(offset) => offset == 0,
        GepStep::Scaled { index, .. } => function[index].op == Op::Int(0.into()),
    };
    match op {
        Op::Cast { op: CastOp::BitCast, value, .. } => Some(*value),
        Op::Gep { base, steps, .. } if steps.iter().all(stays) => Some(*base),
        _ => None,
    }
}

pub(super) fn promotable(function: &Function<'_>) -> Vec<Slot> {
    let mut candidates = Vec::new();
    // By value: the candidate that it is the address of.
    let mut owners: Vec<Option<u32>> = Vec::new();
    for alloca in function.instructions() {
        if let Op::Alloca(allocation) = &function[alloca].op {
            owners.resize(function.values.len(), None);
            owners[alloca.index()] = Some(candidates.len() as u32);
            let slot = Slot { alloca, ty: Type::Void, uses: Vec::new() };
            candidates.push(Candidate { slot, size: allocation.element_size, first_access: None, escapes: false });
        }
    }
    if candidates.is_empty() {
        return Vec::new();
    }
    let is_slot = |id: ValueId| matches!(function[id].op, Op::Alloca(_));
    for id in function.instructions() {
        if let Some(base) = retyped(function, &function[id].op).filter(|&base| is_slot(base)) {
            owners[id.index()] = owners[base.index()];
        }
    }
    for id in function.instructions() {
        let user = &function[id];
        user.op.for_each_operand(|operand| {
            let Some(owner) = owners[operand.index()] else { return };
            let candidate = &mut candidates[owner as usize];
            match &user.op {
                Op::Load(access) if is_slot(operand) => candidate.add_access(function, id, access, user.ty),
                Op::Store { access, value } if is_slot(operand) && *value != operand => {
                    candidate.add_access(function, id, access, function[*value].ty);
                }
                Op::Call(call) if is_lifetime_marker(call) => candidate.slot.uses.push(id),
                _ => candidate.escapes |= owners[id.index()] != Some(owner),
            }
        });
    }
    candidates.into_iter().filter(|it| !it.escapes && !it.slot.uses.is_empty()).map(|it| it.slot).collect()
}

fn is_lifetime_marker(call: &Call<'_>) -> bool {
    matches!(call.intrinsic_family(), Some("lifetime.start" | "lifetime.end"))
        && call.successors.is_empty()
        && call.bundle_operands.is_empty()
}
