//! The routines of flang's run-time library that only compute.
//!
//! # Why they do no more
//!
//! Each is the code of an intrinsic function or of an assignment, and the standard says what those read and define. They stop the
//! program only where it does not conform, as for arrays of different shapes. An assignment may also allocate, or call the
//! program's own procedures, but not for a section of numbers.

use crate::{Call, Function, MemoryEffects, ModRef, Op, PromiseFlags, Section, Type, ValueId};

/// What follows `_FortranA` in the routines that reduce arrays to one number. Each goes on with its type.
const REDUCTIONS: [&str; 6] = ["Sum", "Product", "Minval", "Maxval", "DotProduct", "Norm2_"];
const OTHER_REDUCTIONS: [&str; 4] = ["All", "Any", "Count", "Parity"];
const ARITHMETIC: [&str; 6] = ["ModReal", "ModuloReal", "ModInteger", "ModuloInteger", "Exponent", "Fraction"];

/// A call whose accesses are known, each to a section and to its descriptor.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RuntimeCall {
    /// Each with the address of its descriptor.
    pub read: Vec<(ValueId, Section)>,
    /// All elements of it are written, after all reads.
    pub written: Option<(ValueId, Section)>,
}

#[derive(PartialEq)]
enum Routine {
    Arithmetic,
    Reduction,
    Assignment,
}

fn routine(call: &Call<'_>) -> Option<Routine> {
    // Flang writes this one, the power of an integer, into each module that needs it.
    if call.callee_name?.starts_with("__mlir_math_ipowi_") {
        return Some(Routine::Arithmetic);
    }
    let name = call.callee_name?.strip_prefix("_FortranA")?;
    let is_of_numbers =
        |rest: &str| rest.trim_end_matches(char::is_numeric).len() < rest.len() && !rest.contains("Complex");
    let is_among = |names: &[&str]| names.iter().any(|start| name.strip_prefix(start).is_some_and(is_of_numbers));
    if is_among(&ARITHMETIC) {
        Some(Routine::Arithmetic)
    } else if is_among(&REDUCTIONS) || OTHER_REDUCTIONS.contains(&name) {
        Some(Routine::Reduction)
    } else {
        (name == "Assign").then_some(Routine::Assignment)
    }
}

impl Function<'_> {
    /// What a call of the library touches, if all its arrays are sections.
    pub fn runtime_call(&self, instruction: ValueId) -> Option<RuntimeCall> {
        let Op::Call(call) = &self[instruction].op else { return None };
        let routine = routine(call).filter(|routine| *routine != Routine::Arithmetic)?;
        // The first pointer after the arrays is the name of the source file, and a mask may follow that.
        let pointers = call.args.iter().copied().filter(|&argument| matches!(self[argument].ty, Type::Ptr(_)));
        let is_file =
            |&pointer: &ValueId| matches!(self[pointer].op, Op::Global(_)) && self[pointer].text.starts_with("@_QQcl");
        let descriptors = pointers.filter(|pointer| self[*pointer].op != Op::Null && !is_file(pointer));
        let described = |descriptor| Some((descriptor, self.section_before(descriptor, instruction)?));
        let mut read = descriptors.map(described).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())?;
        let written = (routine == Routine::Assignment).then(|| read.remove(0));
        Some(RuntimeCall { read, written })
    }
}

pub(super) fn add_attributes(function: &mut Function<'_>) {
    for instruction in function.instructions().collect::<Vec<_>>() {
        let Op::Call(call) = &function[instruction].op else { continue };
        let effect = match routine(call) {
            Some(Routine::Arithmetic) => ModRef::empty(),
            Some(Routine::Reduction) => ModRef::READ,
            Some(Routine::Assignment) if function.runtime_call(instruction).is_some() => ModRef::all(),
            _ => continue,
        };
        if let Op::Call(call) = &mut function.values[instruction.index()].op {
            let none = ModRef::empty();
            call.attributes.memory =
                MemoryEffects { arguments: effect, other: effect, inaccessible: none, errno: none };
            call.attributes.flags |= PromiseFlags::WILL_RETURN | PromiseFlags::NO_UNWIND | PromiseFlags::NO_SYNC;
        }
    }
}
