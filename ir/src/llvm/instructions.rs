//! Writes instructions and terminators.

use itertools::Itertools;
use llvm_ir::function::{FunctionAttribute, ParameterAttribute};
use llvm_ir::instruction::{Atomicity, BinaryOp, ShuffleVector, UnaryOp};
use llvm_ir::terminator::Switch;
use llvm_ir::{Constant, Instruction, Name, Operand, Terminator, Type, TypeRef};

use super::spelling::{assignment, label, local, type_name};
use super::{Error, Writer, attributes};

/// What `call` and `invoke` have in common.
struct CallSite<'m> {
    /// `None` for inline assembly.
    callee: Option<&'m Operand>,
    signature: &'m TypeRef,
    arguments: &'m [(Operand, Vec<ParameterAttribute>)],
    result_attributes: &'m [ParameterAttribute],
    attributes: &'m [FunctionAttribute],
}

macro_rules! call_site {
    ($call:expr) => {
        CallSite {
            callee: $call.function.as_ref().right(),
            signature: &$call.function_ty,
            arguments: &$call.arguments,
            result_attributes: &$call.return_attributes,
            attributes: &$call.function_attributes,
        }
    };
}

impl<'m> Writer<'m> {
    /// The instruction from its opcode on.
    pub(super) fn instruction(&mut self, instruction: &'m Instruction) -> String {
        use Instruction::*;
        match instruction {
            Add(it) => self.binary(&wrapping("add", it.nuw, it.nsw), it),
            Sub(it) => self.binary(&wrapping("sub", it.nuw, it.nsw), it),
            Mul(it) => self.binary(&wrapping("mul", it.nuw, it.nsw), it),
            Shl(it) => self.binary(&wrapping("shl", it.nuw, it.nsw), it),
            UDiv(it) => self.binary(&flagged("udiv", it.exact, "exact"), it),
            SDiv(it) => self.binary(&flagged("sdiv", it.exact, "exact"), it),
            LShr(it) => self.binary(&flagged("lshr", it.exact, "exact"), it),
            AShr(it) => self.binary(&flagged("ashr", it.exact, "exact"), it),
            URem(it) => self.binary("urem", it),
            SRem(it) => self.binary("srem", it),
            And(it) => self.binary("and", it),
            Or(it) => self.binary("or", it),
            Xor(it) => self.binary("xor", it),
            FAdd(it) => self.binary("fadd", it),
            FSub(it) => self.binary("fsub", it),
            FMul(it) => self.binary("fmul", it),
            FDiv(it) => self.binary("fdiv", it),
            FRem(it) => self.binary("frem", it),
            ICmp(it) => format!("icmp {} {}", it.predicate, self.pair(&it.operand0, &it.operand1)),
            FCmp(it) => format!("fcmp {} {}", it.predicate, self.pair(&it.operand0, &it.operand1)),
            FNeg(it) => format!("fneg {}", self.typed(&it.operand)),
            Freeze(it) => format!("freeze {}", self.typed(&it.operand)),
            Select(it) => format!("select {}", self.list([&it.condition, &it.true_value, &it.false_value])),
            Phi(it) => {
                let incoming = it.incoming_values.iter();
                let mut incoming = incoming.map(|(value, from)| format!("[ {}, {} ]", self.value(value), local(from)));
                format!("phi {} {}", type_name(&it.to_type), incoming.join(", "))
            }

            Trunc(it) => self.cast("trunc", it, &it.to_type),
            ZExt(it) => self.cast("zext", it, &it.to_type),
            SExt(it) => self.cast("sext", it, &it.to_type),
            FPTrunc(it) => self.cast("fptrunc", it, &it.to_type),
            FPExt(it) => self.cast("fpext", it, &it.to_type),
            FPToUI(it) => self.cast("fptoui", it, &it.to_type),
            FPToSI(it) => self.cast("fptosi", it, &it.to_type),
            UIToFP(it) => self.cast("uitofp", it, &it.to_type),
            SIToFP(it) => self.cast("sitofp", it, &it.to_type),
            PtrToInt(it) => self.cast("ptrtoint", it, &it.to_type),
            IntToPtr(it) => self.cast("inttoptr", it, &it.to_type),
            BitCast(it) => self.cast("bitcast", it, &it.to_type),
            AddrSpaceCast(it) => self.cast("addrspacecast", it, &it.to_type),

            ExtractElement(it) => format!("extractelement {}", self.list([&it.vector, &it.index])),
            InsertElement(it) => format!("insertelement {}", self.list([&it.vector, &it.element, &it.index])),
            ShuffleVector(it) => self.shuffle(it),
            ExtractValue(it) => format!("extractvalue {}, {}", self.typed(&it.aggregate), it.indices.iter().join(", ")),
            InsertValue(it) => {
                format!("insertvalue {}, {}", self.list([&it.aggregate, &it.element]), it.indices.iter().join(", "))
            }

            Alloca(it) => {
                let is_single = matches!(it.num_elements.as_constant(), Some(Constant::Int { bits: 32, value: 1 }));
                let count = if is_single { String::new() } else { format!(", {}", self.typed(&it.num_elements)) };
                let space = self.module.data_layout.alloca_address_space;
                format!(
                    "alloca {}{count}{}, addrspace({space})",
                    type_name(&it.allocated_type),
                    alignment(it.alignment)
                )
            }
            GetElementPtr(it) => {
                let operands = self.list([&it.address].into_iter().chain(&it.indices));
                let opcode = flagged("getelementptr", it.in_bounds, "inbounds");
                format!("{opcode} {}, {operands}", type_name(&it.source_element_type))
            }
            Load(it) => {
                let operands = format!("{}, {}", type_name(&it.loaded_ty), self.typed(&it.address));
                transfer("load", &operands, it.volatile, it.atomicity.as_ref()) + &alignment(it.alignment)
            }
            Store(it) => {
                let operands = self.list([&it.value, &it.address]);
                transfer("store", &operands, it.volatile, it.atomicity.as_ref()) + &alignment(it.alignment)
            }
            // The alignment of these two is lost, and none would promise that of the type.
            CmpXchg(it) => {
                let operands = self.list([&it.address, &it.expected, &it.replacement]);
                let (success, failure) = (it.atomicity.mem_ordering, it.failure_memory_ordering);
                format!("{} {operands} {success} {failure}, align 1", flagged("cmpxchg", it.volatile, "volatile"))
            }
            AtomicRMW(it) => {
                let (opcode, operands) = (flagged("atomicrmw", it.volatile, "volatile"), [&it.address, &it.value]);
                format!("{opcode} {} {} {}, align 1", it.operation, self.list(operands), it.atomicity.mem_ordering)
            }
            Fence(it) => format!("fence {}", it.atomicity.mem_ordering),

            Call(it) => format!("call {}", self.call(&call_site!(it))),
            VAArg(it) => format!("va_arg {}, {}", self.typed(&it.arg_list), type_name(&it.cur_type)),
            LandingPad(it) => format!("landingpad {} cleanup", type_name(&it.result_type)),
            CatchPad(it) => format!("catchpad within {} [{}]", self.value(&it.catch_switch), self.list(&it.args)),
            CleanupPad(it) => format!("cleanuppad within {} [{}]", self.value(&it.parent_pad), self.list(&it.args)),
        }
    }

    pub(super) fn terminator(&mut self, terminator: &'m Terminator) -> Result<String, Error> {
        use Terminator::*;
        let labels = |blocks: &[Name]| blocks.iter().map(label).join(", ");
        let unwind = |block: &Option<Name>| block.as_ref().map_or("to caller".into(), label);
        Ok(match terminator {
            Ret(it) => format!("ret {}", it.return_operand.as_ref().map_or("void".into(), |value| self.typed(value))),
            Br(it) => format!("br {}", label(&it.dest)),
            CondBr(it) => {
                format!("br {}, {}, {}", self.typed(&it.condition), label(&it.true_dest), label(&it.false_dest))
            }
            Switch(it) => self.switch(it)?,
            IndirectBr(it) => format!("indirectbr {}, [{}]", self.typed(&it.operand), labels(&it.possible_dests)),
            Invoke(it) => {
                let has_result = *self.module.type_of(it) != Type::VoidType;
                let result = if has_result { assignment(&it.result) } else { String::new() };
                let (normal, exceptional) = (label(&it.return_label), label(&it.exception_label));
                format!("{result}invoke {} to {normal} unwind {exceptional}", self.call(&call_site!(it)))
            }
            Resume(it) => format!("resume {}", self.typed(&it.operand)),
            Unreachable(_) => "unreachable".into(),
            CleanupRet(it) => {
                format!("cleanupret from {} unwind {}", self.value(&it.cleanup_pad), unwind(&it.unwind_dest))
            }
            CatchRet(it) => format!("catchret from {} to {}", self.value(&it.catch_pad), label(&it.successor)),
            CatchSwitch(it) => {
                let (result, parent) = (assignment(&it.result), self.value(&it.parent_pad));
                let (handlers, otherwise) = (labels(&it.catch_handlers), unwind(&it.default_unwind_dest));
                format!("{result}catchswitch within {parent} [{handlers}] unwind {otherwise}")
            }
            CallBr(_) => return Err(Error::Incomplete("the targets of `callbr`")),
        })
    }

    fn pair(&mut self, left: &'m Operand, right: &'m Operand) -> String {
        format!("{}, {}", self.typed(left), self.value(right))
    }

    fn binary(&mut self, opcode: &str, operation: &'m impl BinaryOp) -> String {
        format!("{opcode} {}", self.pair(operation.get_operand0(), operation.get_operand1()))
    }

    fn cast(&mut self, opcode: &str, cast: &'m impl UnaryOp, to: &TypeRef) -> String {
        format!("{opcode} {} to {}", self.typed(cast.get_operand()), type_name(to))
    }

    fn shuffle(&mut self, shuffle: &'m ShuffleVector) -> String {
        let mask = match (self.type_of(&shuffle.operand0).as_ref(), self.constant_type(&shuffle.mask)) {
            // `llvm-ir` spells out the mask of a scalable splat as if it had a fixed length.
            (Type::VectorType { scalable: true, .. }, ty) if let Type::VectorType { num_elements, .. } = *ty => {
                format!("<vscale x {num_elements} x i32> zeroinitializer")
            }
            (_, ty) => format!("{} {}", type_name(&ty), self.constant(&shuffle.mask)),
        };
        format!("shufflevector {}, {mask}", self.list([&shuffle.operand0, &shuffle.operand1]))
    }

    fn switch(&mut self, switch: &'m Switch) -> Result<String, Error> {
        let ty = type_name(&self.type_of(&switch.operand));
        let cases = switch.dests.iter().map(|(case, to)| Some(format!("{ty} {}, {}", self.literal(case)?, label(to))));
        let cases: Vec<_> = cases.collect::<Option<_>>().ok_or(Error::Incomplete("`switch` cases past 64 bits"))?;
        Ok(format!("switch {}, {} [ {} ]", self.typed(&switch.operand), label(&switch.default_dest), cases.join(" ")))
    }

    fn call(&mut self, site: &CallSite<'m>) -> String {
        let callee = site.callee.map_or("asm sideeffect \"\", \"\"".into(), |callee| self.value(callee));
        let space = match site.callee.map(|callee| self.type_of(callee)).as_deref() {
            Some(&Type::PointerType { addr_space }) if addr_space != 0 => format!("addrspace({addr_space}) "),
            _ => String::new(),
        };
        let mut arguments = site.arguments.iter().map(|(argument, promises)| {
            let ty = type_name(&self.type_of(argument));
            format!("{ty} {}{}", attributes::of_value(promises), self.value(argument))
        });
        let (result, promises) =
            (attributes::of_value(site.result_attributes), attributes::of_function(site.attributes));
        format!("{result}{space}{} {callee}({}){promises}", type_name(site.signature), arguments.join(", "))
    }
}

fn flagged(words: &str, is_set: bool, flag: &str) -> String {
    if is_set { format!("{words} {flag}") } else { words.into() }
}

fn wrapping(opcode: &str, nuw: bool, nsw: bool) -> String {
    flagged(&flagged(opcode, nuw, "nuw"), nsw, "nsw")
}

/// A load or store, without its alignment.
fn transfer(opcode: &str, operands: &str, volatile: bool, atomicity: Option<&Atomicity>) -> String {
    let opcode = flagged(&flagged(opcode, atomicity.is_some(), "atomic"), volatile, "volatile");
    let ordering = atomicity.map(|atomicity| format!(" {}", atomicity.mem_ordering));
    format!("{opcode} {operands}{}", ordering.unwrap_or_default())
}

fn alignment(bytes: u32) -> String {
    format!(", align {}", bytes.max(1))
}
