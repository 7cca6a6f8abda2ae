//! Loads, stores and atomic updates: values to bytes and back.

use depan_ir::{AccessInfo, AtomicOp, BinaryOp, Flags, Predicate, Scalar, Type, ValueId};
use rug::Integer;
use rug::integer::Order;
use smallvec::{SmallVec, smallvec};

use crate::effects::Resource;
use crate::evaluate::{binary, lanewise};
use crate::halt::Halt;
use crate::intrinsics::on_integers;
use crate::machine::{Machine, lanes_of};
use crate::memory::Byte;
use crate::{Access, Int, Pointer, Undefined, Value};

pub(crate) type Bytes = SmallVec<[Byte; 16]>;

/// Moving this many bytes costs one step, so that the step limit bounds time and space.
const BYTES_PER_STEP: u64 = 16;

impl Machine<'_> {
    /// Checks an access and pays for it, before any bytes are made for it.
    pub fn admit(&mut self, pointer: Pointer, size: u64, align: u64, writes: bool) -> Result<usize, Halt> {
        self.state.memory.holder(pointer, size).ok_or(Undefined::OutOfBounds)?;
        self.charge(size / BYTES_PER_STEP)?;
        Ok(self.state.memory.admit(pointer, size, align, writes)?)
    }

    pub fn read(&mut self, pointer: Pointer, size: u64, align: u64) -> Result<Bytes, Halt> {
        let object = self.admit(pointer, size, align, false)?;
        let mut bytes = Bytes::new();
        self.state.memory.read(object, pointer.address, size, &mut bytes);
        self.report(object, pointer.address, size, false);
        Ok(bytes)
    }

    pub fn write(
        &mut self,
        pointer: Pointer,
        size: u64,
        align: u64,
        bytes: impl FnOnce(&Self) -> Bytes,
    ) -> Result<(), Halt> {
        let object = self.admit(pointer, size, align, true)?;
        let bytes = bytes(self);
        self.report(object, pointer.address, bytes.len() as u64, true);
        self.state.memory.write(object, pointer.address, &bytes);
        Ok(())
    }

    fn report(&mut self, object: usize, address: u64, size: u64, writes: bool) {
        let Some(instruction) = self.at.filter(|&id| self.function[id].block.is_some()) else { return };
        let iterations = self.iterations_around(instruction);
        if size > 0 {
            self.state.memory.log.note(Resource::Bytes { object, address, size }, writes);
            if writes {
                self.state.memory.log.note(Resource::Progress, false);
            }
            let offset = address - self.state.memory.objects[object].start;
            let access = Access { instruction, object, address, offset, size, writes, iterations: &iterations };
            self.observer.access(&self.state, &access);
        }
    }

    /// The address and size of an access that is about to be made.
    fn begin(&mut self, access: &AccessInfo) -> Result<(Pointer, u64), Halt> {
        let size = access.size.ok_or(Halt::Unsupported("the size of the access is not constant"))?;
        let pointer = self.state.get(access.pointer).accessed()?;
        let memory = &mut self.state.memory;
        let is_shared = memory.is_shared(pointer) && !access.invariant;
        memory.log.note_ordering(access, pointer.address, is_shared);
        Ok((pointer, size))
    }

    pub fn load(&mut self, access: &AccessInfo, ty: Type) -> Result<Value, Halt> {
        let (pointer, size) = self.begin(access)?;
        let bytes = self.read(pointer, size, access.align)?;
        let value = self.decode(&bytes, ty);
        let Some(range) = &access.range else { return Ok(value) };
        lanewise(ty, |lane| match value.part(lane) {
            Value::Int(int) if !int.lies_in(range) => Ok(Value::Poison),
            part => Ok(part.clone()),
        })
    }

    pub fn store(&mut self, access: &AccessInfo, value: &Value, ty: Type) -> Result<Value, Halt> {
        let (pointer, size) = self.begin(access)?;
        self.write(pointer, size, access.align, |this| this.encode(value, ty, size))?;
        Ok(Value::Poison)
    }

    /// `atomicrmw`
    pub fn update(&mut self, access: &AccessInfo, operation: AtomicOp, operand: ValueId) -> Result<Value, Halt> {
        let ty = self.function[operand].ty;
        let operand = self.state.get(operand).clone();
        let old = self.load(access, ty)?;
        let arithmetic = |op| binary(op, Flags::empty(), &old, &operand);
        let extremum = |name| on_integers(name, &[&old, &operand]).unwrap_or(Value::opaque(&old));
        let new = match operation {
            AtomicOp::Xchg => operand.clone(),
            AtomicOp::Add => arithmetic(BinaryOp::Add)?,
            AtomicOp::Sub => arithmetic(BinaryOp::Sub)?,
            AtomicOp::And => arithmetic(BinaryOp::And)?,
            AtomicOp::Or => arithmetic(BinaryOp::Or)?,
            AtomicOp::Xor => arithmetic(BinaryOp::Xor)?,
            AtomicOp::Min => extremum("smin"),
            AtomicOp::Max => extremum("smax"),
            AtomicOp::UMin => extremum("umin"),
            AtomicOp::UMax => extremum("umax"),
            _ => Value::tainted(&[&old, &operand]),
        };
        self.store(access, &new, ty)?;
        Ok(old)
    }

    /// `cmpxchg`
    pub fn exchange(&mut self, access: &AccessInfo, expected: ValueId, new: ValueId) -> Result<Value, Halt> {
        let ty = self.function[new].ty;
        let old = self.load(access, ty)?;
        let equal = self.compare(Predicate::Eq, Flags::empty(), &old, self.state.get(expected));
        if !equal.known(Undefined::BranchOnPoison)?.is_zero() {
            self.store(access, &self.state.get(new).clone(), ty)?;
        }
        Ok(Value::Parts([old, equal].into()))
    }

    /// The bytes in each lane, unless the lanes of a vector share bytes or the type has none.
    pub fn lane_size(&self, ty: Type) -> Option<usize> {
        let (lanes, scalar) = lanes_of(ty)?;
        let width = self.module.layout.width_of(scalar);
        (lanes == 1 || width.is_multiple_of(8)).then_some(width.div_ceil(8) as usize)
    }

    pub fn encode(&self, value: &Value, ty: Type, size: u64) -> Bytes {
        let Some(lane_size) = self.lane_size(ty) else {
            return encode_lane(&Value::tainted(&[value]), size as usize);
        };
        let mut bytes = Bytes::new();
        for lane in 0..size as usize / lane_size {
            bytes.extend(encode_lane(value.part(lane), lane_size));
            if self.state.memory.big_endian {
                bytes[lane * lane_size..].reverse();
            }
        }
        bytes
    }

    pub fn decode(&self, bytes: &[Byte], ty: Type) -> Value {
        let Some((size, (_, scalar))) = self.lane_size(ty).zip(lanes_of(ty)) else { return Value::opaque(bytes) };
        let mut lanes = bytes.chunks(size).map(|lane| self.decode_lane(lane, scalar));
        if matches!(ty, Type::Vector { .. }) {
            Value::Parts(lanes.collect())
        } else {
            lanes.next().unwrap_or(Value::Poison)
        }
    }

    fn decode_lane(&self, bytes: &[Byte], scalar: Scalar) -> Value {
        let memory = &self.state.memory;
        let known = bytes.iter().map(|byte| match *byte {
            Byte::Known(bits, _) => Some(bits),
            _ => None,
        });
        let Some(mut digits) = known.collect::<Option<SmallVec<[u8; 16]>>>() else {
            return if bytes.contains(&Byte::Poison) { Value::Poison } else { Value::opaque(bytes) };
        };
        if memory.big_endian {
            digits.reverse();
        }
        let word = digits.iter().rev().fold(0, |word, &digit| word << 8 | i128::from(digit));
        let width = self.module.layout.width_of(scalar);
        match (scalar, bytes[0]) {
            (Scalar::Ptr(_), Byte::Known(_, origin @ Some(_)))
                if bytes.iter().all(|byte| matches!(*byte, Byte::Known(_, other) if other == origin)) =>
            {
                Value::Pointer(Pointer { address: word as u64, origin })
            }
            (Scalar::Ptr(_), _) => Value::Pointer(memory.pointer_at(word as u64)),
            _ if width <= 128 => Value::Int(Int::new(width, word)),
            _ => Value::Int(Int::from_integer(width, &Integer::from_digits(&digits, Order::Lsf))),
        }
    }

    pub fn bitcast(&self, value: &Value, from: Type, to: Type) -> Value {
        match (self.lane_size(from).zip(lanes_of(from)), to) {
            (_, Type::Ptr(_)) => value.part(0).clone(),
            (Some((size, (lanes, _))), _) => self.decode(&self.encode(value, from, size as u64 * u64::from(lanes)), to),
            _ => Value::tainted(&[value]),
        }
    }
}

/// Least significant byte first.
pub(crate) fn encode_lane(value: &Value, size: usize) -> Bytes {
    let split = |word: u128, origin| word.to_le_bytes().into_iter().map(move |bits| Byte::Known(bits, origin));
    let mut bytes: Bytes = match value {
        Value::Int(int) => match int.to_u128() {
            Some(word) => split(word, None).take(size).collect(),
            None => int.unsigned().to_digits(Order::Lsf).into_iter().map(|bits| Byte::Known(bits, None)).collect(),
        },
        Value::Pointer(pointer) => split(pointer.address.into(), pointer.origin).take(size).collect(),
        Value::Opaque(hash) => hash.to_le_bytes().into_iter().cycle().take(size).map(Byte::Opaque).collect(),
        Value::Parts(parts) => encode_lane(&Value::opaque(parts), size),
        Value::Poison => smallvec![Byte::Poison; size],
    };
    bytes.resize(size, Byte::Known(0, None));
    bytes
}
