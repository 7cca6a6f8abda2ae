//! Whether a `reduction` clause computes what a plan's reduction does.
//!
//! # Why it then does
//!
//! The plan has shown that the loop only accumulates into the variable. The clause starts each copy from an identity, and
//! combines the copies with the original in the type that the variable is declared with. That is the plan's reduction if the
//! loop accumulates in that very type, and if the identity is a true one for the values that can occur.
//!
//! OpenMP has no operator for a flag that any iteration may set to one constant. But if that constant is at least the first value, the
//! result is the maximum of the two and of the copies that were never set.

use depan::{Analysis, ReductionOperator, Variable};
use depan_ir::{BinaryOp, Function, Number, Op, SourceType, SourceVariable, Type, ValueId};
use depan_scev::{End, Scev, Sign};
use indexmap::IndexSet;
use itertools::Itertools;

use crate::NoDirective;
use crate::code::Use;
use crate::names::Names;

pub(crate) struct Reduction<'r, 'c, 's> {
    pub names: &'r Names<'r, 'c, 's>,
    pub analysis: &'r Analysis,
    /// The address of the variable.
    pub object: ValueId,
    pub variable: &'r SourceVariable<'s>,
    pub operator: ReductionOperator,
}

impl Reduction<'_, '_, '_> {
    /// The operator as a clause writes it. `parts` are the plan's variables in the object.
    pub fn identifier(&self, parts: &[&Variable], scev: &mut Scev<'_>) -> Result<&'static str, NoDirective> {
        use ReductionOperator::{Add, And, AnyOf, FAdd, FMax, FMin, FMul, Mul, Or, SMax, SMin, UMax, UMin, Xor};
        let name = || self.variable.name.to_string();
        let is_fortran = self.names.code.is_fortran();
        let number = if self.variable.ty == SourceType::Pointer { None } else { self.variable.number };
        let is_truth_value = number.is_some_and(|number| number.is_truth_value);
        let bitwise = |in_c, for_logicals, for_integers| match (is_fortran, is_truth_value) {
            (false, _) => in_c,
            (true, true) => for_logicals,
            (true, false) => for_integers,
        };
        let identifier = match self.operator {
            Add | FAdd => "+",
            Mul | FMul => "*",
            SMin | UMin | FMin => "min",
            SMax | UMax | FMax => "max",
            And => bitwise("&", ".and.", "iand"),
            Or => bitwise("|", ".or.", "ior"),
            Xor => bitwise("^", ".neqv.", "ieor"),
            AnyOf => match (self.end_of_flag(parts, scev), is_truth_value) {
                (Some(End::Max), true) => bitwise("||", ".or.", "max"),
                (Some(End::Min), true) => bitwise("&&", ".and.", "min"),
                (Some(End::Max), false) => "max",
                (Some(End::Min), false) => "min",
                (None, _) => return Err(NoDirective::NoClause(name())),
            },
            _ => return Err(NoDirective::NoClause(name())),
        };
        let is_of_type = |number: Number| {
            let is_of_kind = match self.operator {
                FAdd | FMul | FMin | FMax => number.is_float,
                SMin | SMax => !number.is_float && !number.is_unsigned,
                UMin | UMax => number.is_unsigned,
                _ => !number.is_float,
            };
            is_of_kind && parts.iter().all(|part| self.keeps_width(part, number))
        };
        if !number.is_some_and(is_of_type) {
            return Err(NoDirective::ReductionType(name()));
        }
        // Clang combines the copies atomically, which for a wider number takes a library that the program may not link.
        if number.is_some_and(|number| number.bytes > 8) {
            return Err(NoDirective::NoClause(name()));
        }
        if matches!(self.operator, FMin | FMax) && !parts.iter().all(|part| self.starts_finite(part)) {
            return Err(NoDirective::FloatExtreme(name()));
        }
        if !self.names.is_writable(self.object, self.variable) {
            return Err(NoDirective::MayBeReadOnly(name()));
        }
        Ok(identifier)
    }

    /// For a flag: the end towards which the one value that the loop assigns lies from the first.
    fn end_of_flag(&self, parts: &[&Variable], scev: &mut Scev<'_>) -> Option<End> {
        let (code, number) = (self.names.code, self.variable.number?);
        let phi = parts.iter().exactly_one().ok().filter(|part| part.accesses.is_empty())?.value()?;
        let Op::Phi(inputs) = &code.function[phi].op else { return None };
        let is_assigned = |&&(access, _): &&(ValueId, ValueId)| {
            let is_on_flag = code.function.promoted_access(access).is_some_and(|slot| slot.pointer == self.object);
            is_on_flag && code.contains(access) && code.function[access].opcode() == "store"
        };
        let assigned = code.function.promoted_values().iter().filter(is_assigned).map(|&(_, value)| value);
        let assigned = assigned.dedup().exactly_one().ok().filter(|&value| !code.contains(value))?;
        let &(_, first) = inputs.iter().find(|&&(from, _)| from == code.entry)?;
        let sign = if number.is_unsigned { Sign::Unsigned } else { Sign::Signed };
        let context = scev.context_before_loop(code.id);
        if number.is_truth_value {
            return Some(if code.function[assigned].op.as_int()?.to_i64()? == 0 { End::Min } else { End::Max });
        }
        let assigned = scev.integer_value(assigned, sign, &context)?;
        let mut firsts = Vec::new();
        for first in possible_values(code.function, first) {
            firsts.push(scev.integer_value(first, sign, &context)?);
        }
        let lies_towards = |end: &End| {
            firsts.iter().all(|first| {
                scev.implies(&context, &if *end == End::Max { &assigned - first } else { first - &assigned })
            })
        };
        [End::Max, End::Min].into_iter().find(lies_towards)
    }

    /// Whether the running value always has all the bits of the variable. A mask or a narrowing that ends each iteration
    /// would not be applied to the total.
    fn keeps_width(&self, part: &Variable, number: Number) -> bool {
        let code = self.names.code;
        let function = self.names.code.function;
        let accesses = || part.accesses.iter().map(|&access| &self.analysis[access]);
        if accesses()
            .any(|access| access.size != Some(number.bytes) || function[access.instruction].op.access().is_none())
        {
            return false;
        }
        // The values that are computed from the running one, but for the tests that a minimum or maximum makes.
        let mut running: IndexSet<ValueId> =
            accesses().filter(|access| access.reads).map(|access| access.instruction).collect();
        running.extend(part.value().filter(|&value| matches!(function[value].op, Op::Phi(_))));
        let Some(declared) = running.first().map(|&first| width_of(function, first)) else { return false };
        let mut known = 0;
        while known < running.len() {
            known = running.len();
            for instruction in code.instructions() {
                let is_test = function[instruction].ty == Type::Int(1) || function[instruction].ty == Type::Void;
                if !is_test && function[instruction].op.operands().iter().any(|operand| running.contains(operand)) {
                    running.insert(instruction);
                }
            }
        }
        running.iter().all(|&value| {
            let is_mask = matches!(function[value].op, Op::Binary { op: BinaryOp::And, .. });
            width_of(function, value) >= declared && (!is_mask || self.operator == ReductionOperator::And)
        })
    }

    /// LLVM takes the largest finite number for an identity, and compares in its own way, which a NaN would show.
    fn starts_finite(&self, part: &Variable) -> bool {
        let code = self.names.code;
        let function = self.names.code.function;
        let first = match part.value().map(|value| &function[value].op) {
            Some(Op::Phi(inputs)) if part.accesses.is_empty() => {
                inputs.iter().find(|&&(from, _)| from == code.entry).map(|&(_, value)| value)
            }
            _ => self.stored_just_before(),
        };
        first.is_some_and(|first| function[first].block.is_none() && is_finite(function[first].text))
    }

    /// What the block before the loop leaves in the variable, which no pointer leads to.
    fn stored_just_before(&self) -> Option<ValueId> {
        let code = self.names.code;
        let uses = code
            .uses
            .of_object(self.object)
            .iter()
            .filter(|&&(user, kind)| kind != Use::Read && code.function[user].block == Some(code.entry));
        let &(last, _) = uses.max_by_key(|&&(user, _)| code.function[user].position)?;
        let later = &code.function[code.entry].instructions[code.function[last].position as usize..];
        let calls =
            later.iter().any(|&value| matches!(&code.function[value].op, Op::Call(call) if call.intrinsic().is_none()));
        match &code.function[last].op {
            Op::Store { access, value, .. } if access.pointer == self.object && code.is_fortran() && !calls => {
                Some(*value)
            }
            _ => None,
        }
    }
}

/// The constants among which phis choose a value, or else the value itself.
fn possible_values(function: &Function<'_>, value: ValueId) -> Vec<ValueId> {
    let mut sources = IndexSet::from([value]);
    let mut visited = 0;
    while let Some(&source) = sources.get_index(visited) {
        visited += 1;
        match &function[source].op {
            Op::Phi(inputs) => sources.extend(inputs.iter().map(|&(_, input)| input)),
            Op::Int(_) => {}
            _ => return vec![value],
        }
    }
    sources.into_iter().filter(|&source| function[source].block.is_none()).collect()
}

fn width_of(function: &Function<'_>, value: ValueId) -> u32 {
    if let Type::Int(bits) | Type::Float(bits) = function[value].ty { bits } else { 0 }
}

/// LLVM writes a `float` or a `double` in decimal, or as the bits of a `double`.
fn is_finite(constant: &str) -> bool {
    let value = match constant.strip_prefix("0x") {
        Some(bits) => u64::from_str_radix(bits, 16).ok().map(f64::from_bits),
        None => constant.parse().ok(),
    };
    value.is_some_and(f64::is_finite)
}
