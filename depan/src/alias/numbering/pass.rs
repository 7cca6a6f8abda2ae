//! Gives numbers to instructions, whatever is known of memory. [The folder](super) says why they can be trusted.

use depan_ir::{BlockId, CastOp, GepStep, LoopId, Op, Type, ValueId};
use rustc_hash::FxHashMap;

use super::accesses::{Access, AccessList, AccessesByAddress};
use super::outline::Code;
use crate::alias::locations::{MemoryLocation, is_plain_access};
use crate::alias::operations::{operation, small_constant};
use crate::alias::values::{Computation, Number, Numbered, Table};
use crate::limits::{Limit, Limits, Reached};

/// Where in a copy a load reads.
#[derive(Clone, Copy)]
pub(crate) struct CopyRead {
    /// The `memcpy` or `memmove`.
    pub copy: ValueId,
    /// How many bytes into the copy the load starts.
    pub offset: i64,
}

/// Another value that a load equals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Equality {
    /// The load gives the latest instance of this dominating value.
    Repeats(ValueId),
    /// The load gives what this load would, which may not have run. Neither changes in the loop of the assumption.
    Twin(ValueId),
    /// The load is assumed to give this value from before the loop.
    Assumed(ValueId),
}

/// What a pass has found out about loads.
#[derive(Default)]
pub(crate) struct LoadFacts {
    pub equalities: FxHashMap<ValueId, Equality>,
    /// The outermost loop in which each load is known not to change.
    pub unchanged_in: FxHashMap<ValueId, LoopId>,
}

impl LoadFacts {
    /// The earliest value that `value` repeats, or else `value` itself.
    pub fn repeated(&self, mut value: ValueId) -> ValueId {
        while let Some(&Equality::Repeats(earlier)) = self.equalities.get(&value) {
            value = earlier;
        }
        value
    }
}

/// One way in which a load gets its bytes: from its own address, or from the source of a copy.
pub(super) struct Read<'a> {
    pub load: ValueId,
    /// The block of the load.
    pub block: BlockId,
    /// The location of the load, or the whole source of the copy.
    pub location: &'a MemoryLocation,
    /// The address of the first byte that the load gets.
    pub address: Number,
    /// The innermost loop around both the load and the instruction of `location`.
    pub innermost: Option<LoopId>,
}

/// What a pass knows of memory.
pub(super) trait MemoryModel<'a> {
    type Values: Table;

    /// Takes note of a call, which may be a copy.
    fn visit_call(&mut self, values: &Self::Values, call: ValueId, block: BlockId);

    /// The copy that was the last to write all the bytes of a load.
    fn copy_read_by(&mut self, values: &Self::Values, load: &'a MemoryLocation, block: BlockId) -> Option<CopyRead>;

    /// The outermost loop in which neither the address nor the bytes of a read change.
    fn outermost_unchanged(&mut self, values: &Self::Values, read: &Read<'a>) -> Option<LoopId>;

    /// Whether a read that has no such loop may still be compared with other accesses.
    fn compares_changing(&self, read: &Read<'a>) -> bool;

    /// A value that a read equals. `earlier` has the accesses to its address that the pass has visited, and `unchanged_in` is
    /// the answer of [`Self::outermost_unchanged`].
    fn find_equal(
        &mut self,
        values: &Self::Values,
        read: &Read<'a>,
        earlier: &AccessList,
        unchanged_in: Option<LoopId>,
    ) -> Option<Equality>;

    /// Whether the numbers of a whole round would improve an answer that was given during that round.
    fn would_answer_better(&self, values: &Self::Values) -> bool;

    /// Forgets the instructions of the last round.
    fn start_round(&mut self);
}

/// A numbering in progress. All that it records is true, so a round may use whatever earlier rounds have found.
pub(super) struct Pass<'a, M: MemoryModel<'a>> {
    code: Code<'a>,
    pub memory: M,
    pub values: M::Values,
    pub loads: LoadFacts,
    /// The accesses of the latest round.
    pub accesses: AccessesByAddress,
    /// The phis of the latest round that have an input on a back edge.
    header_phis: Vec<ValueId>,
}

impl<'a, M: MemoryModel<'a>> Pass<'a, M> {
    pub fn new(code: Code<'a>, memory: M, values: M::Values) -> Self {
        let accesses = AccessesByAddress::default();
        Self { code, memory, values, loads: LoadFacts::default(), accesses, header_phis: Vec::new() }
    }

    /// Numbers `instructions`, which are in [dominator order](super::outline::DominatorOrder).
    ///
    /// A round meets a load before the writes that follow it in its loop, and a phi before its inputs on back edges. Another
    /// round follows only if their numbers have turned out to matter.
    pub fn run(&mut self, instructions: impl Iterator<Item = ValueId> + Clone, limits: &Limits) -> Reached {
        for _ in 0..limits.get(Limit::NumberingRounds) {
            self.memory.start_round();
            self.accesses.clear();
            self.header_phis.clear();
            for instruction in instructions.clone() {
                self.visit(instruction);
            }
            let is_outdated = |&phi: &ValueId| self.entry_of_phi(phi).is_some_and(|entry| !self.values.has(phi, entry));
            if !self.header_phis.iter().any(is_outdated) && !self.memory.would_answer_better(&self.values) {
                return Reached::default();
            }
        }
        Limit::NumberingRounds.into()
    }

    /// Numbers an instruction or a constant expression.
    pub fn visit(&mut self, value: ValueId) {
        let function = self.code.function;
        match (&function[value].op, function[value].block) {
            (Op::Load(_), Some(block)) => self.visit_load(value, block),
            (Op::Store { access, value: stored, .. }, Some(block)) if is_plain_access(access) => {
                let key = (self.values.number(access.pointer), function[*stored].ty);
                self.accesses.entry(key).or_default().push(&self.code.outline.order, block, Access::direct(value));
            }
            (Op::Phi(_), Some(block)) => self.visit_phi(value, block),
            (Op::Call(_), Some(block)) => {
                self.memory.visit_call(&self.values, value, block);
                self.visit_computation(value);
            }
            _ => self.visit_computation(value),
        }
    }

    fn visit_computation(&mut self, value: ValueId) {
        let definition = &self.code.function[value];
        let Some((operation, operands)) = operation(&definition.op) else { return };
        let varies_in = self.innermost_change(value, operands.iter().copied());
        let number = self.constant_offset(value).unwrap_or_else(|| {
            let operands = operands.iter().map(|&operand| self.values.number(operand)).collect();
            self.values.number_of_computation(Computation { operation, ty: definition.ty, operands }, value)
        });
        self.values.set(value, Numbered { number, varies_in });
    }

    /// The innermost loop around `user` in which one of its `operands` may change.
    fn innermost_change(&self, user: ValueId, operands: impl Iterator<Item = ValueId>) -> Option<LoopId> {
        let home = Some(self.code.loop_of(user)?);
        let loops = operands.map(|operand| self.code.outline.tree.common(self.values.entry(operand).varies_in, home));
        // They are all around `user`, so the highest number is the innermost loop.
        loops.max().flatten()
    }

    /// The number of a GEP with constant indices, or of a cast between pointer types.
    fn constant_offset(&self, value: ValueId) -> Option<Number> {
        let function = self.code.function;
        let (base, steps) = match (&function[value].op, function[value].ty) {
            (Op::Gep { base, steps, .. }, Type::Ptr(_)) => (*base, &steps[..]),
            (Op::Cast { op: CastOp::BitCast, value, .. }, Type::Ptr(_)) => (*value, &[][..]),
            _ => return None,
        };
        let mut offset = 0_i64;
        for step in steps {
            let bytes = match *step {
                GepStep::Field(bytes) => i64::try_from(bytes).ok()?,
                GepStep::Scaled { scalable: true, .. } => return None,
                GepStep::Scaled { index, stride, .. } => {
                    small_constant(function, index)?.checked_mul(stride.try_into().ok()?)?
                }
            };
            offset = offset.checked_add(bytes)?;
        }
        self.values.shifted(self.values.number(base), offset)
    }

    fn visit_phi(&mut self, phi: ValueId, block: BlockId) {
        if let Some(entry) = self.entry_of_phi(phi) {
            self.values.set(phi, entry);
        }
        if self.code.loop_of(phi).is_some_and(|home| self.code.flow[home].header == block) {
            self.header_phis.push(phi);
        }
    }

    /// What is known of a phi, if all its inputs other than itself have one number.
    fn entry_of_phi(&self, phi: ValueId) -> Option<Numbered> {
        let Op::Phi(incoming) = &self.code.function[phi].op else { return None };
        let inputs = || incoming.iter().map(|&(_, input)| input).filter(|&input| input != phi);
        let mut numbers = inputs().map(|input| self.values.number(input));
        let number = numbers.next()?;
        if numbers.any(|other| other != number) {
            return None;
        }
        Some(Numbered { number, varies_in: self.innermost_change(phi, inputs()) })
    }

    fn visit_load(&mut self, load: ValueId, block: BlockId) {
        let Some(location @ &MemoryLocation { pointer: Some(pointer), .. }) = self.code.plain_load(load) else {
            return;
        };
        let tree = &self.code.outline.tree;
        let home = tree.loop_of(block);
        let direct = Read { load, block, location, address: self.values.number(pointer), innermost: home };
        self.visit_read(&direct);
        if let Some(through_copy) = self.read_through_copy(&direct) {
            self.visit_read(&through_copy);
        }

        let mut varies_in = self.loads.unchanged_in.get(&load).map_or(home, |&outermost| tree.parent(outermost));
        let mut number = self.values.number(load);
        if let Some(&(Equality::Repeats(other) | Equality::Twin(other) | Equality::Assumed(other))) =
            self.loads.equalities.get(&load)
        {
            number = self.values.number(other);
            varies_in = tree.common(varies_in, self.values.entry(other).varies_in);
        }
        self.values.set(load, Numbered { number, varies_in });
    }

    /// If a load gets its bytes from a copy, the read of those bytes in the source.
    fn read_through_copy(&mut self, direct: &Read<'a>) -> Option<Read<'a>> {
        let CopyRead { copy, offset } = self.memory.copy_read_by(&self.values, direct.location, direct.block)?;
        let source = self.code.copy(copy)?.source;
        let address = self.values.shifted(self.values.number(source.pointer?), offset)?;
        let innermost = self.code.outline.tree.common(self.code.loop_of(copy), direct.innermost);
        Some(Read { location: source, address, innermost, ..*direct })
    }

    /// Finds the loops in which a read does not change and the value that it equals, and offers it to later reads.
    fn visit_read(&mut self, read: &Read<'a>) {
        let unchanged_in = self.memory.outermost_unchanged(&self.values, read);
        if let Some(outermost) = unchanged_in {
            // Both loops are around the load, so the lower number is the outer one.
            let known = self.loads.unchanged_in.entry(read.load).or_insert(outermost);
            *known = outermost.min(*known);
        }
        let ty = self.code.function[read.load].ty;
        let is_comparable = unchanged_in.is_some() || self.memory.compares_changing(read);
        if !is_comparable || !has_one_size(ty) {
            return;
        }

        let earlier = self.accesses.entry((read.address, ty)).or_default();
        if !self.loads.equalities.contains_key(&read.load)
            && let Some(mut equality) = self.memory.find_equal(&self.values, read, earlier, unchanged_in)
        {
            if let Equality::Repeats(value) = &mut equality {
                *value = self.loads.repeated(*value);
            }
            // In malformed code, a store can use the result of a later load.
            if equality != Equality::Repeats(read.load) {
                self.loads.equalities.insert(read.load, equality);
            }
        }
        let access = Access { instruction: read.load, touched_by: read.location.instruction };
        earlier.push(&self.code.outline.order, read.block, access);
    }
}

/// Whether all values of type `ty` are equally large.
fn has_one_size(ty: Type) -> bool {
    !matches!(ty, Type::Aggregate | Type::Other)
}
