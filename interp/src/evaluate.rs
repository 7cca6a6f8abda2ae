//! The result of one instruction or constant, with poison as LLVM's language reference defines it.

use depan_ir::{Alloca, BinaryOp, CastOp, Flags, GepStep, Op, Predicate, Scalar, Type, ValueId};
use smallvec::SmallVec;

use crate::effects::Resource;
use crate::halt::Halt;
use crate::machine::{Machine, lanes_of};
use crate::value::mix;
use crate::{Int, Pointer, Undefined, Value, floats};

/// Computes a scalar as lane 0, or each lane of a vector.
pub(crate) fn lanewise(ty: Type, mut lane: impl FnMut(usize) -> Result<Value, Halt>) -> Result<Value, Halt> {
    match ty {
        Type::Vector { lanes, .. } => (0..lanes as usize).map(lane).collect::<Result<_, _>>().map(Value::Parts),
        _ => lane(0),
    }
}

impl Machine<'_> {
    pub fn evaluate(&mut self, id: ValueId) -> Result<Value, Halt> {
        let function = self.function;
        let op = &function[id].op;
        let ty = function[id].ty;
        let state = &self.state;
        let kept = if self.drops_flags { Flags::empty() } else { Flags::all() };
        if self.input.computes_floats
            && let Some(value) = self.on_floats(id)
        {
            return Ok(value);
        }
        match *op {
            Op::Int(ref constant) => Ok(Value::Int(Int::from_constant(self.lane_width(ty), constant))),
            Op::Null => Ok(Value::Pointer(Pointer { address: 0, origin: None })),
            Op::Poison => Ok(Value::Poison),
            Op::Constant { .. } => Ok(self.constant(function[id].text, ty)),
            Op::Binary { op, flags, lhs, rhs, .. } => {
                lanewise(ty, |lane| binary(op, flags & kept, state.get(lhs).part(lane), state.get(rhs).part(lane)))
            }
            Op::ICmp { predicate, flags, lhs, rhs, .. } => lanewise(ty, |lane| {
                Ok(self.compare(predicate, flags & kept, state.get(lhs).part(lane), state.get(rhs).part(lane)))
            }),
            Op::Float { op, lhs, rhs, .. } => lanewise(ty, |lane| {
                Ok(Value::tainted(&[state.get(lhs).part(lane), state.get(rhs).part(lane), &Value::Opaque(op as u64)]))
            }),
            Op::Cast { op: CastOp::BitCast, value, .. } => Ok(self.bitcast(state.get(value), function[value].ty, ty)),
            Op::Cast { op, flags, value, .. } => {
                let value = state.get(value).clone();
                let width = self.lane_width(ty);
                lanewise(ty, |lane| Ok(self.cast(op, flags & kept, value.part(lane), width)))
            }
            Op::Select { condition, if_true, if_false, .. } => {
                let (if_true, if_false) = (state.get(if_true), state.get(if_false));
                match state.get(condition) {
                    Value::Parts(lanes) => lanewise(ty, |lane| {
                        Ok(select(lanes.get(lane).unwrap_or(&Value::Poison), if_true.part(lane), if_false.part(lane)))
                    }),
                    condition => Ok(select(condition, if_true, if_false)),
                }
            }
            Op::Gep { flags, base, ref steps, .. } => lanewise(ty, |lane| Ok(self.gep(flags, base, steps, lane))),
            Op::Freeze(value) => lanewise(ty, |lane| {
                let value = if ty == Type::Aggregate { state.get(value) } else { state.get(value).part(lane) };
                Ok(if value.has_poison() { self.invent(ty, lane) } else { value.clone() })
            }),
            Op::ExtractValue { aggregate, index, .. } => Ok(state.get(aggregate).part(index as usize).clone()),
            Op::Alloca(ref alloca) => {
                let Alloca { element_size, count, align, .. } = **alloca;
                let count =
                    count.map_or(Ok(Some(1)), |id| state.get(id).known(Undefined::PoisonAccess).map(Int::to_u128))?;
                let size =
                    count.zip(element_size).and_then(|(count, size)| u64::try_from(count).ok()?.checked_mul(size));
                self.state.memory.allocate_local(size.unwrap_or(u64::MAX), align, None).map(Value::Pointer)
            }
            Op::Load(ref access) => self.load(access, ty),
            Op::Store { ref access, value, .. } => self.store(access, &state.get(value).clone(), function[value].ty),
            Op::AtomicRmw { ref access, operation, value, .. } => self.update(access, operation, value),
            Op::CmpXchg { ref access, expected, value, .. } => self.exchange(access, expected, value),
            Op::Call(ref call) => self.call(call, ty),
            Op::Pure(ref operands) => Ok(self.pure(function[id].opcode(), operands, ty)),
            Op::Undef | Op::Metadata(_) => Ok(Value::opaque(id)),
            Op::Fence => {
                self.state.memory.log.note(Resource::Synchronization, true);
                Ok(Value::opaque(id))
            }
            Op::Unreachable => Err(Undefined::Unreachable.into()),
            _ => Err(Halt::Unsupported("this instruction is not interpreted")),
        }
    }

    /// A `float` is computed as a `double` and rounded. For the four basic operations, that is exact.
    fn on_floats(&self, id: ValueId) -> Option<Value> {
        let value = &self.function[id];
        let state = &self.state;
        let as_double = |operand: ValueId| match self.function[operand].ty {
            Type::Float(64) => Some(state.get(operand).clone()),
            Type::Float(32) => floats::extended(state.get(operand)),
            _ => None,
        };
        let result = match value.op {
            Op::Float { op, flags, lhs, rhs, .. } => {
                floats::binary(op, flags, value.text, &as_double(lhs)?, &as_double(rhs)?)
            }
            _ if !matches!(value.ty, Type::Float(32 | 64)) => None,
            Op::Constant { .. } => floats::constant(value.text),
            Op::Pure(ref operands) => match value.opcode() {
                "fpext" | "fptrunc" => as_double(*operands.first()?),
                cast @ ("sitofp" | "uitofp") => floats::from_integer(state.get(*operands.first()?), cast == "sitofp"),
                _ => None,
            },
            _ => None,
        }?;
        if value.ty == Type::Float(32) && result != Value::Poison { floats::rounded(&result) } else { Some(result) }
    }

    pub fn lane_width(&self, ty: Type) -> u32 {
        lanes_of(ty).map_or(1, |(_, scalar)| self.module.layout.width_of(scalar))
    }

    /// Bits that differ from step to step, and are the same in every run of an input.
    pub fn random(&self, salt: usize) -> u64 {
        mix(mix(self.input.seed, self.state.steps), salt as u64)
    }

    /// An arbitrary lane of type `ty`: a small number, one next to the signed limit, or any.
    pub fn invent(&self, ty: Type, lane: usize) -> Value {
        let random = self.random(lane);
        let small = i128::from(random >> 8 & 7) - 2;
        match (lanes_of(ty), random % 4) {
            (Some((_, Scalar::Int(width))), 0) => Value::Int(Int::new(width, (random as i64 >> 2).into())),
            (Some((_, Scalar::Int(width))), 1) => {
                Value::Int(Int::signed_min(width).wrapping(BinaryOp::Add, &Int::new(width, small)))
            }
            (Some((_, Scalar::Int(width))), _) => Value::Int(Int::new(width, small)),
            _ => Value::Opaque(random),
        }
    }

    pub fn compare(&self, predicate: Predicate, flags: Flags, lhs: &Value, rhs: &Value) -> Value {
        let width = self.state.memory.pointer_width;
        match (lhs.to_bits(width), rhs.to_bits(width)) {
            (Some(a), Some(b)) if flags.contains(Flags::SAME_SIGN) && a.is_negative() != b.is_negative() => {
                Value::Poison
            }
            (Some(a), Some(b)) => Value::bool(a.compare(predicate, &b)),
            _ => Value::tainted(&[lhs, rhs]),
        }
    }

    fn cast(&mut self, op: CastOp, flags: Flags, value: &Value, width: u32) -> Value {
        let memory = &mut self.state.memory;
        match (op, value) {
            (CastOp::Trunc | CastOp::ZExt | CastOp::SExt, Value::Int(int)) => {
                let broken = flags.contains(Flags::NUW) && !int.fits(width, false)
                    || flags.contains(Flags::NSW) && !int.fits(width, true)
                    || flags.contains(Flags::NNEG) && int.is_negative();
                if broken { Value::Poison } else { Value::Int(int.resize(width, op == CastOp::SExt)) }
            }
            (CastOp::PtrToInt | CastOp::PtrToAddr, &Value::Pointer(pointer)) => {
                if op == CastOp::PtrToInt {
                    memory.expose(pointer);
                }
                Value::Int(Int::new(width, pointer.address.into()))
            }
            (CastOp::IntToPtr, Value::Int(int)) => Value::Pointer(memory.pointer_at(int.low_word())),
            (CastOp::AddrSpaceCast, _) => value.clone(),
            _ => Value::tainted(&[value]),
        }
    }

    fn gep(&self, flags: Flags, base: ValueId, steps: &[GepStep], lane: usize) -> Value {
        let base = self.state.get(base).part(lane);
        let width = self.state.memory.pointer_width;
        let terms: SmallVec<[(Option<&Value>, u64); 4]> = steps
            .iter()
            .map(|step| match *step {
                GepStep::Field(offset) => (None, offset),
                GepStep::Scaled { index, stride, .. } => (Some(self.state.get(index).part(lane)), stride),
            })
            .collect();
        let indices = || terms.iter().filter_map(|term| term.0);
        match base {
            &Value::Pointer(pointer) if indices().all(|index| index.as_int().is_some()) => {
                let terms = terms.iter().map(|&(index, stride)| match index.and_then(Value::as_int) {
                    Some(index) => (index.clone(), stride),
                    None => (Int::new(width, stride.into()), 1),
                });
                self.offset(pointer, flags, terms).map_or(Value::Poison, Value::Pointer)
            }
            _ => Value::tainted(&indices().chain([base]).collect::<Vec<_>>()),
        }
    }

    /// Adds each index times its stride in turn; `None` if a flag is broken.
    fn offset(&self, base: Pointer, flags: Flags, terms: impl Iterator<Item = (Int, u64)>) -> Option<Pointer> {
        let memory = &self.state.memory;
        let width = memory.pointer_width;
        let signed = flags.contains(Flags::NUSW);
        let unsigned = flags.contains(Flags::NUW);
        let no_wrap = flags & Flags::NUW | if signed { Flags::NSW } else { Flags::empty() };
        let in_bounds = |address| memory.object_of(base).is_some_and(|object| object.span().contains(&address));
        let mut address = base.address;
        let mut total = Int::new(width, 0);
        for (index, stride) in terms.filter(|(index, _)| !index.is_zero()) {
            if signed && !index.fits(width, true) || unsigned && !index.fits(width, false) {
                return None;
            }
            let bytes = index.resize(width, true).binary(BinaryOp::Mul, no_wrap, &Int::new(width, stride.into()))?;
            total = total.binary(BinaryOp::Add, no_wrap, &bytes)?;
            let moved = memory.wrap(address.wrapping_add(bytes.low_word()));
            let broken = signed && bytes.is_negative() != (moved < address)
                || unsigned && moved < address
                || flags.contains(Flags::IN_BOUNDS) && !(in_bounds(address) && in_bounds(moved));
            if broken {
                return None;
            }
            address = moved;
        }
        Some(Pointer { address, ..base })
    }
}

pub(crate) fn binary(op: BinaryOp, flags: Flags, lhs: &Value, rhs: &Value) -> Result<Value, Halt> {
    if matches!(op, BinaryOp::UDiv | BinaryOp::URem | BinaryOp::SDiv | BinaryOp::SRem) {
        let divisor = rhs.known(Undefined::DivisionByZero)?;
        if divisor.is_zero() {
            return Err(Undefined::DivisionByZero.into());
        }
        // A poison dividend could be the least number.
        if matches!(op, BinaryOp::SDiv | BinaryOp::SRem)
            && divisor.to_i128() == Some(-1)
            && *lhs.known(Undefined::DivisionOverflow)? == Int::signed_min(divisor.width())
        {
            return Err(Undefined::DivisionOverflow.into());
        }
    }
    Ok(match (lhs, rhs) {
        (Value::Int(a), Value::Int(b)) if a.width() == b.width() => Value::or_poison(a.binary(op, flags, b)),
        _ => Value::tainted(&[lhs, rhs, &Value::Opaque(op as u64)]),
    })
}

fn select(condition: &Value, if_true: &Value, if_false: &Value) -> Value {
    match condition {
        Value::Int(bit) if bit.is_zero() => if_false.clone(),
        Value::Int(_) => if_true.clone(),
        Value::Poison => Value::Poison,
        _ => Value::opaque([condition, if_true, if_false]),
    }
}
