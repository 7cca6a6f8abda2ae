//! Calls: intrinsics that touch memory, allocation, and functions that are only declared.

use depan_ir::{BinaryOp, Call, Function, ModRef, Op, ParamFlags, PromiseFlags, Scalar, Type};
use smallvec::{SmallVec, smallvec};

use crate::callees::run_callee;
use crate::evaluate::lanewise;
use crate::halt::Halt;
use crate::intrinsics::{is_named, on_integers, reduce};
use crate::machine::{Machine, lanes_of};
use crate::memory::Byte;
use crate::transfer::encode_lane;
use crate::{Fill, Int, Pointer, Undefined, Value, floats};

/// An invented call that may not return stops once in this many times.
const STOP_ODDS: u64 = 24;

impl<'a> Machine<'a> {
    pub fn call(&mut self, call: &Call<'_>, ty: Type) -> Result<Value, Halt> {
        let args = call.args.iter().zip(&call.attributes.params);
        let args: SmallVec<[Value; 4]> = args
            .map(|(&id, attributes)| self.constrain(self.state.get(id).clone(), attributes))
            .collect::<Result<_, _>>()?;
        let known = match call.intrinsic() {
            Some(name) => self.intrinsic(name, call, &args, ty)?,
            None if self.input.enters_calls
                && let Some(callee) = self.body_of(call) =>
            {
                Some(run_callee(self, callee, &args)?)
            }
            None => self.allocation(call, &args)?,
        };
        let result = known.map_or_else(|| self.unknown(call, &args, ty), Ok)?;
        if ty == Type::Void || self.drops_flags { Ok(result) } else { self.constrain(result, &call.attributes.result) }
    }

    fn intrinsic(&mut self, name: &str, call: &Call<'_>, args: &[Value], ty: Type) -> Result<Option<Value>, Halt> {
        let (stem, rest) = name.split_once('.').unwrap_or((name, ""));
        let nothing = Value::Poison;
        Ok(Some(match (stem, args) {
            ("assume", _) if !call.bundle_operands.is_empty() => {
                return Err(Halt::Unsupported("an assumption has operand bundles"));
            }
            ("assume", [holds]) if holds.known(Undefined::FailedAssume)?.is_zero() => {
                return Err(Undefined::FailedAssume.into());
            }
            ("assume" | "dbg" | "donothing" | "sideeffect" | "prefetch" | "stackrestore" | "pseudoprobe", _) => nothing,
            ("experimental", _) if is_named(rest, "noalias.scope.decl") => {
                if let Some(&Op::Metadata(Some(list))) = call.args.first().map(|&list| &self.function[list].op) {
                    self.observer.scopes_declared(&self.state, list);
                }
                nothing
            }
            ("experimental", [holds, ..]) if is_named(rest, "guard") => {
                if holds.known(Undefined::BranchOnPoison)?.is_zero() { return Err(Halt::Stopped) } else { nothing }
            }
            ("stacksave", _) => Value::Opaque(0),

            ("lifetime", [.., Value::Pointer(pointer)]) => {
                self.state.memory.set_live(*pointer, is_named(rest, "start"));
                nothing
            }
            ("memset" | "memcpy" | "memmove", [to, source, length, ..]) if !rest.starts_with("element") => {
                self.block_operation(stem, to, source, length)?;
                nothing
            }
            ("masked", _) => return self.masked(rest, call, args, ty),
            ("vector", [vector]) if let Some(operation) = rest.strip_prefix("reduce.") => {
                let lanes = lanes_of(self.function[call.args[0]].ty).map_or(0, |(lanes, _)| lanes as usize);
                return Ok(reduce(operation, (0..lanes).map(|lane| vector.part(lane))));
            }
            _ if self.input.computes_floats
                && ty == Type::Float(64)
                && let Some(value) = floats::intrinsic(stem, call.flags, args) =>
            {
                value
            }
            // A struct of vectors is not computed lane by lane.
            _ if ty == Type::Aggregate
                && call.args.iter().any(|&id| matches!(self.function[id].ty, Type::Vector { .. })) =>
            {
                return Ok(None);
            }
            _ => {
                let lane =
                    |lane| on_integers(name, &args.iter().map(|arg| arg.part(lane)).collect::<SmallVec<[_; 3]>>());
                return Ok(lanewise(ty, |index| lane(index).ok_or(Halt::Stopped)).ok());
            }
        }))
    }

    fn block_operation(&mut self, name: &str, to: &Value, source: &Value, length: &Value) -> Result<(), Halt> {
        let length = length.known(Undefined::PoisonAccess)?.to_u128().and_then(|length| u64::try_from(length).ok());
        let length = length.ok_or(Undefined::OutOfBounds)?;
        if length == 0 {
            return Ok(());
        }
        let to = to.accessed()?;
        if name == "memset" {
            return self.write(to, length, 1, |_| smallvec![encode_lane(source, 1)[0]; length as usize]);
        }
        let from = source.accessed()?;
        let bytes = self.read(from, length, 1)?;
        if name == "memcpy" && (1..length).contains(&from.address.abs_diff(to.address)) {
            return Err(Undefined::OverlappingCopy.into());
        }
        self.write(to, length, 1, |_| bytes)
    }

    /// Masked loads, stores, gathers and scatters, whose alignment is an operand before LLVM 22.
    fn masked(&mut self, name: &str, call: &Call<'_>, args: &[Value], ty: Type) -> Result<Option<Value>, Halt> {
        let (stem, _) = name.split_once('.').unwrap_or((name, ""));
        let (pointers, mask, data, data_type) = match (stem, args) {
            ("load" | "gather", [pointers, .., mask, otherwise]) => (pointers, mask, otherwise, ty),
            ("store" | "scatter", [data, pointers, .., mask]) => (pointers, mask, data, self.function[call.args[0]].ty),
            _ => return Ok(None),
        };
        let (Type::Vector { scalable: false, element, .. }, Some(size)) = (data_type, self.lane_size(data_type)) else {
            return Ok(None);
        };
        let lane_type = match element {
            Scalar::Ptr(space) => Type::Ptr(space),
            _ => Type::Int(self.module.layout.width_of(element)),
        };
        let stride = if matches!(stem, "load" | "store") { size } else { 0 };
        let result = lanewise(data_type, |lane| {
            if mask.part(lane).known(Undefined::PoisonAccess)?.is_zero() {
                return Ok(data.part(lane).clone());
            }
            let first = pointers.part(lane).accessed()?;
            let pointer = Pointer { address: first.address.wrapping_add((lane * stride) as u64), ..first };
            if ty == Type::Void {
                self.write(pointer, size as u64, 1, |this| this.encode(data.part(lane), lane_type, size as u64))?;
                return Ok(Value::Poison);
            }
            self.read(pointer, size as u64, 1).map(|bytes| self.decode(&bytes, lane_type))
        });
        result.map(Some)
    }

    fn body_of(&self, call: &Call<'_>) -> Option<&'a Function<'a>> {
        self.module.functions.iter().find(|function| self.function[call.callee].op == Op::Global(function.global))
    }

    fn has_body(&self, call: &Call<'_>) -> bool {
        self.body_of(call).is_some()
    }

    /// The allocation functions of C and C++.
    fn allocation(&mut self, call: &Call<'_>, args: &[Value]) -> Result<Option<Value>, Halt> {
        if call.attributes.flags.contains(PromiseFlags::NO_BUILTIN) || self.has_body(call) {
            return Ok(None);
        }
        let (size, fill) = match (call.callee_name, args) {
            (Some("malloc" | "_Znwm" | "_Znam"), [Value::Int(size)]) => (size.unsigned(), None),
            (Some("calloc"), [Value::Int(count), Value::Int(size)]) => {
                (count.unsigned() * size.unsigned(), Some(Fill::Zero))
            }
            (Some("free" | "_ZdlPv" | "_ZdaPv" | "_ZdlPvm" | "_ZdaPvm"), [pointer, ..]) => {
                let pointer = pointer.accessed()?;
                let is_start =
                    self.state.memory.object_of(pointer).is_some_and(|o| o.live && o.start == pointer.address);
                if !is_start && pointer.address != 0 {
                    return Err(Undefined::OutOfBounds.into());
                }
                self.state.memory.set_live(pointer, false);
                return Ok(Some(Value::Poison));
            }
            _ => return Ok(None),
        };
        let pointer = self.state.memory.allocate_local(size.to_u64().unwrap_or(u64::MAX), 1, fill)?;
        Ok(Some(Value::Pointer(pointer)))
    }

    /// A call of which only the attributes are known.
    fn unknown(&mut self, call: &Call<'_>, args: &[Value], ty: Type) -> Result<Value, Halt> {
        let flags = call.attributes.flags;
        let effects = call.attributes.memory;
        let invents = self.input.invent_calls && call.intrinsic().is_none() && !self.has_body(call);
        let may_stop = !flags.contains(PromiseFlags::WILL_RETURN);
        let must_return = self.function.attributes.flags.contains(PromiseFlags::WILL_RETURN);
        if flags.contains(PromiseFlags::NO_RETURN) {
            return Err(if must_return { Undefined::BrokenPromise.into() } else { Halt::Stopped });
        }
        if !invents {
            let passes_pointer =
                call.args.iter().any(|&id| matches!(lanes_of(self.function[id].ty), Some((_, Scalar::Ptr(_)))));
            let visible = effects.other | if passes_pointer { effects.arguments } else { ModRef::empty() };
            if visible.contains(ModRef::WRITE) || call.successors.len() > 1 && call.callee_name.is_none() {
                return Err(Halt::Unsupported("a call may write memory or choose where to go on"));
            } else if may_stop && (self.has_body(call) || call.intrinsic().is_some()) {
                return Err(Halt::Unsupported("a call may not return"));
            }
            return Ok(Value::opaque((call.callee, args, self.state.steps)));
        }
        self.state.memory.log.note_declared_call(call);
        if may_stop && !must_return && self.random(usize::MAX).is_multiple_of(STOP_ODDS) {
            return Err(Halt::Stopped);
        }
        for (arg, attributes) in args.iter().zip(&call.attributes.params) {
            let &Value::Pointer(pointer) = arg else { continue };
            let Some(object) = self.state.memory.holder(pointer, 1) else { continue };
            if effects.arguments.contains(ModRef::READ) && !attributes.flags.contains(ParamFlags::NO_READ) {
                self.read(pointer, 1, 1)?;
            }
            let writable =
                !self.state.memory.objects[object].constant && !attributes.flags.contains(ParamFlags::NO_WRITE);
            if effects.arguments.contains(ModRef::WRITE) && writable {
                self.write(pointer, 1, 1, |this| smallvec![Byte::Known(this.random(0) as u8, None)])?;
            }
        }
        if let Some(position) =
            call.attributes.params.iter().position(|param| param.flags.contains(ParamFlags::RETURNED))
        {
            return Ok(args.get(position).cloned().unwrap_or(Value::Poison));
        }
        // Without hidden state to change, equal arguments must give equal results, which made-up ones would not.
        if !effects.inaccessible.contains(ModRef::WRITE) {
            return Ok(Value::opaque((call.callee, args)));
        }
        lanewise(ty, |lane| match (self.invent(ty, lane), &call.attributes.result.range) {
            (Value::Int(int), Some(range)) if !int.lies_in(range) => {
                let [low, high] = [&range.low, &range.high].map(|bound| Int::from_constant(int.width(), bound));
                let offset = int.wrapping(BinaryOp::URem, &high.wrapping(BinaryOp::Sub, &low));
                Ok(Value::Int(low.wrapping(BinaryOp::Add, &offset)))
            }
            (value, _) => Ok(value),
        })
    }
}
