//! Whether the iterations do the same on any thread.
//!
//! A plan takes all iterations to run on the caller's thread. On another one they would see other thread-local variables, get
//! other answers from functions such as `pthread_self`, and have a smaller stack, which ends with the parallel region. The
//! floating-point environment is taken to be the default one, as the compilers take it wherever a loop has a plan.

use depan_ir::{Call, Function, GlobalId, Module, Op, PromiseFlags, ValueId, is_math_function};
use indexmap::IndexSet;

use crate::NoDirective;
use crate::code::{LoopCode, body_called, functions_reached, globals_named};

/// What a directive may put on a thread's stack. GCC's threads get 2 MiB where the main stack is unlimited.
const STACK_KIB: u64 = 512;

/// What the local arrays of one Fortran file may take of the usual 8 MiB of the main stack.
const LOCAL_ARRAYS_BYTES: u64 = 4 << 20;

/// The functions of the C library, beside those of maths, that do the same on any thread.
const LIBRARY_FUNCTIONS: &str = "abs labs llabs div ldiv lldiv malloc calloc aligned_alloc free \
    bcmp memchr memcmp memcpy memmove memset strchr strcmp strcpy strlen strncmp strncpy strnlen strrchr \
    lrint lrintf lround lroundf llround rint rintf nearbyint nearbyintf cabs cabsf \
    __muldc3 __mulsc3 __divdc3 __divsc3";

/// The intrinsics that look at the thread or at its stack.
const THREAD_INTRINSICS: [&str; 7] =
    ["thread", "frameaddress", "returnaddress", "addressofreturnaddress", "sponentry", "read_", "get."];

/// What a loop uses beyond its own function.
pub(crate) struct Surroundings<'c, 's> {
    /// The functions that it calls, directly or not.
    pub callees: Vec<&'c Function<'s>>,
    /// The globals that those name.
    pub globals_of_callees: IndexSet<GlobalId>,
    /// The globals that the callees name, and those that the loop itself names.
    pub globals: IndexSet<GlobalId>,
}

impl<'c, 's> Surroundings<'c, 's> {
    pub fn of(code: &LoopCode<'c, 's>) -> Self {
        let function = code.function;
        let mut globals = IndexSet::new();
        for instruction in code.instructions() {
            globals.extend(globals_named(function, instruction));
            // An address may have been computed before the loop.
            let objects =
                function[instruction].op.operands().into_iter().map(|operand| function.without_offsets(operand));
            globals.extend(objects.filter_map(|object| match function[object].op {
                Op::Global(global) => Some(global),
                _ => None,
            }));
        }
        let callees = functions_reached(code.module, globals.iter().copied());
        let of_callee = |&callee: &&'c Function<'s>| {
            code.module.nonfatal_instructions(callee).flat_map(|inner| globals_named(callee, inner))
        };
        let globals_of_callees: IndexSet<_> = callees.iter().flat_map(of_callee).collect();
        globals.extend(&globals_of_callees);
        Self { callees, globals_of_callees, globals }
    }

    /// The instructions of the loop and of its callees, each with its function.
    pub fn instructions(&self, code: &LoopCode<'c, 's>) -> impl Iterator<Item = (&'c Function<'s>, ValueId)> {
        let of_callee =
            |&callee: &&'c Function<'s>| code.module.nonfatal_instructions(callee).map(move |inner| (callee, inner));
        code.instructions().map(|inner| (code.function, inner)).chain(self.callees.iter().flat_map(of_callee))
    }

    /// The variables that the loop uses, and of which each thread has its own.
    pub fn thread_locals(&self, module: &Module<'_>) -> impl Iterator<Item = GlobalId> {
        self.globals.iter().copied().filter(|&global| module[global].is_thread_local)
    }

    /// Checks that nothing in the loop depends on which thread runs it.
    pub fn check_any_thread(&self, code: &LoopCode<'c, 's>) -> Result<(), NoDirective> {
        match self.thread_locals(code.module).next() {
            Some(global) => Err(NoDirective::DependsOnThread(name_in_source(code.module, global))),
            None => self.check_calls(code),
        }
    }

    /// Checks that each call does the same on any thread.
    pub fn check_calls(&self, code: &LoopCode<'c, 's>) -> Result<(), NoDirective> {
        let module = code.module;
        for (function, instruction) in self.instructions(code) {
            if let Op::Call(call) = &function[instruction].op
                && body_called(module, function, call).is_none()
                && !is_same_on_any_thread(call)
            {
                let name = call.callee_name.unwrap_or("a call through a pointer");
                return Err(NoDirective::DependsOnThread(name.replace("__errno_location", "errno")));
            }
        }
        Ok(())
    }

    /// Checks that the frames of the callees fit on a thread's stack, beside `copied_bytes`. `None` is not known.
    pub fn check_stack(&self, code: &LoopCode<'_, '_>, copied_bytes: Option<u64>) -> Result<(), NoDirective> {
        // Memory from `alloca` would also end with the region, where it now lasts until the function returns.
        let is_temporary =
            |function: &Function<'_>, object: ValueId| code.is_fortran() && is_array_temporary(function, object);
        let allocates = code
            .instructions()
            .any(|object| matches!(code.function[object].op, Op::Alloca(_)) && !is_temporary(code.function, object));
        let frames = self.callees.iter().flat_map(|&callee| {
            let objects = callee
                .instructions()
                .filter(|&inner| matches!(callee[inner].op, Op::Alloca(_)) && !is_temporary(callee, inner));
            objects.map(|object| stack_bytes(callee, object))
        });
        let total = frames.chain([copied_bytes]).try_fold(0, |sum: u64, bytes| sum.checked_add(bytes?));
        if !allocates && !self.has_recursion(code.module) && total.is_some_and(|bytes| bytes <= STACK_KIB << 10) {
            Ok(())
        } else {
            Err(NoDirective::Stack(STACK_KIB))
        }
    }

    fn has_recursion(&self, module: &Module<'s>) -> bool {
        self.callees.iter().any(|&callee| {
            let named = callee.instructions().flat_map(|inner| globals_named(callee, inner));
            functions_reached(module, named).iter().any(|reached| reached.global == callee.global)
        })
    }
}

/// Whether the local arrays of a Fortran file might overflow the stack. Gfortran keeps large ones in static memory, but not with
/// `-fopenmp`, so any directive in the file would move them all. Those of the main program stay where they are.
pub(crate) fn has_large_locals(module: &Module<'_>) -> bool {
    let procedures = module.functions.iter().filter(|function| function.name != "_QQmain");
    let sizes =
        procedures.flat_map(|function| function.instructions().filter_map(|object| stack_bytes(function, object)));
    sizes.fold(0, u64::saturating_add) > LOCAL_ARRAYS_BYTES
}

/// Whether a stack object of Fortran holds the value of an array expression. It is on the stack only because depan asks flang for that.
pub(crate) fn is_array_temporary(function: &Function<'_>, object: ValueId) -> bool {
    matches!(function[object].op, Op::Alloca(_))
        && stack_bytes(function, object).is_none()
        && function.source_name(object).is_none()
}

/// The size of a stack object, if it is a constant.
pub(crate) fn stack_bytes(function: &Function<'_>, object: ValueId) -> Option<u64> {
    let Op::Alloca(alloca) = &function[object].op else { return None };
    let count = match alloca.count {
        Some(count) => u64::try_from(function[count].op.as_int()?.to_i64()?).ok()?,
        None => 1,
    };
    alloca.element_size?.checked_mul(count)
}

pub(crate) fn name_in_source(module: &Module<'_>, global: GlobalId) -> String {
    module.source_name(global).unwrap_or_else(|| module[global].name.clone()).into_owned()
}

pub(crate) fn is_same_on_any_thread(call: &Call<'_>) -> bool {
    if let Some(intrinsic) = call.intrinsic() {
        return !THREAD_INTRINSICS.iter().any(|start| intrinsic.starts_with(start));
    }
    // Flang's routines that a plan allows only compute.
    let only_computes = call.attributes.flags.contains(PromiseFlags::NO_SYNC);
    call.callee_name.is_some_and(|name| {
        name.starts_with("_FortranA") && only_computes
            || is_math_function(name)
            || LIBRARY_FUNCTIONS.split_whitespace().any(|known| known == name)
    })
}
