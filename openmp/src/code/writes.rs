//! Whether an instruction may change what another has read.
//!
//! # Why a call may not
//!
//! The analyser's aliasing answers first. It takes a call to write all that it is passed, and Fortran passes every size by its
//! address. So where it blames a call, the bodies of the callees are asked. Each store there is followed back to the global, the
//! stack object or the argument that its address is an offset from. If those are all other objects than the one that is read,
//! the call leaves that alone. A store through any other pointer, a recursion and an unknown callee may write anything.

use std::cell::RefCell;

use depan::Analyser;
use depan_ir::{Call, Function, GlobalId, GlobalKind, ModRef, Op, ParamFlags, ValueId};
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::{LoopCode, Use, body_called, functions_reached};

/// An object that an instruction writes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Target {
    Global(GlobalId),
    /// An argument or a stack object of the instruction's function.
    Local(ValueId),
}

/// `None` stands for any object.
type Targets = Option<IndexSet<Target>>;

pub(crate) struct Writes<'w, 'c, 's, 'a> {
    code: &'w LoopCode<'c, 's>,
    analyser: &'w Analyser<'a>,
    /// By callee, what its body writes.
    of_callees: RefCell<FxHashMap<GlobalId, Targets>>,
}

impl<'w, 'c, 's, 'a> Writes<'w, 'c, 's, 'a> {
    pub fn new(code: &'w LoopCode<'c, 's>, analyser: &'w Analyser<'a>) -> Self {
        Self { code, analyser, of_callees: RefCell::default() }
    }

    /// Both instructions are in the loop's function.
    pub fn may_overwrite(&self, writer: ValueId, reader: ValueId) -> bool {
        if !self.analyser.may_overwrite(writer, reader) {
            return false;
        }
        let function = self.code.function;
        let (Op::Call(_), Op::Load(load)) = (&function[writer].op, &function[reader].op) else { return true };
        let read = target_of(function, load.pointer).filter(|&read| self.is_distinct(read));
        if read.is_some_and(|read| self.is_out_of_reach(writer, read)) {
            return false;
        }
        let (Some(read), Some(written)) = (read, self.of_instruction(function, writer)) else { return true };
        written.iter().any(|&target| target == read || !self.is_distinct(target))
    }

    /// Whether an object is a dummy argument of Fortran that a call is not passed. Under OpenMP another thread may write it while the
    /// call waits at a barrier, so all that the call runs has to be in view.
    fn is_out_of_reach(&self, call: ValueId, target: Target) -> bool {
        let LoopCode { module, function, uses, .. } = *self.code;
        let (Target::Local(object), Some(callee)) = (target, function.global_called(call)) else { return false };
        let is_handed_over =
            |&(user, kind): &(ValueId, Use)| matches!(kind, Use::Escape | Use::InSlot(_)) || user == call;
        let is_in_view = |callee: &&Function<'s>| {
            module.nonfatal_instructions(callee).all(|instruction| match &callee[instruction].op {
                Op::Call(inner) => inner.intrinsic().is_some() || body_called(module, callee, inner).is_some(),
                _ => true,
            })
        };
        self.code.is_fortran()
            && matches!(function[object].op, Op::Argument(_))
            && !uses.of_object(object).iter().any(is_handed_over)
            && module.body_of(callee).is_some()
            && functions_reached(module, [callee]).iter().all(is_in_view)
    }

    /// Whether no other such object shares a byte with it, if either is written.
    fn is_distinct(&self, target: Target) -> bool {
        let function = self.code.function;
        match target {
            Target::Global(global) => {
                matches!(self.code.module[global].kind, GlobalKind::Variable { is_unsized: false, .. })
            }
            Target::Local(local) => match function[local].op {
                Op::Argument(position) => {
                    function.attributes.params[position as usize].flags.contains(ParamFlags::NO_ALIAS)
                }
                _ => true,
            },
        }
    }

    fn of_instruction(&self, function: &Function<'s>, instruction: ValueId) -> Targets {
        match &function[instruction].op {
            Op::Store { access, .. } => Some([target_of(function, access.pointer)?].into()),
            Op::AtomicRmw { .. } | Op::CmpXchg { .. } | Op::Opaque(_) => None,
            Op::Call(call) => match body_called(self.code.module, function, call) {
                Some(callee) => self.of_call(function, call, callee),
                None => of_declared(function, call),
            },
            _ => Some(IndexSet::new()),
        }
    }

    /// What a callee writes, in the caller's terms. Its own stack objects are gone when it returns.
    fn of_call(&self, caller: &Function<'s>, call: &Call<'_>, callee: &Function<'s>) -> Targets {
        let mut in_caller = IndexSet::new();
        for target in self.of_body(callee)? {
            let Target::Local(local) = target else {
                in_caller.insert(target);
                continue;
            };
            if let Op::Argument(position) = callee[local].op {
                in_caller.insert(target_of(caller, *call.args.get(position as usize)?)?);
            }
        }
        Some(in_caller)
    }

    fn of_body(&self, callee: &Function<'s>) -> Targets {
        if let Some(known) = self.of_callees.borrow().get(&callee.global) {
            return known.clone();
        }
        // This is what a recursive call finds.
        self.of_callees.borrow_mut().insert(callee.global, None);
        let mut targets = IndexSet::new();
        for instruction in self.code.module.nonfatal_instructions(callee) {
            targets.extend(self.of_instruction(callee, instruction)?);
        }
        self.of_callees.borrow_mut().insert(callee.global, Some(targets.clone()));
        Some(targets)
    }
}

fn target_of(function: &Function<'_>, pointer: ValueId) -> Option<Target> {
    let object = function.without_offsets(pointer);
    match function[object].op {
        Op::Global(global) => Some(Target::Global(global)),
        Op::Alloca(_) | Op::Argument(_) => Some(Target::Local(object)),
        _ => None,
    }
}

/// What a call of a function without a body writes. `errno` is no object that a header can read by its name.
fn of_declared(function: &Function<'_>, call: &Call<'_>) -> Targets {
    let memory = call.attributes.memory;
    match call.intrinsic_family() {
        Some("memset" | "memcpy" | "memmove") => Some([target_of(function, *call.args.first()?)?].into()),
        Some("lifetime.start" | "lifetime.end" | "stacksave" | "stackrestore") => Some(IndexSet::new()),
        _ if call.callee_name.is_some_and(depan_ir::is_math_function) => Some(IndexSet::new()),
        _ if (memory.arguments | memory.other).contains(ModRef::WRITE) => None,
        _ => Some(IndexSet::new()),
    }
}
