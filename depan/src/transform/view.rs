//! The control flow and the instructions that a nest must have in order to be raised.

use depan_ir::{BlockId, ControlFlow, Function, LoopId, Op, Ordering, Type, ValueId, calls};

use super::refusal::Unsupported;
use crate::loops::statements::may_stop;

/// The limits on a nest. Within them, trying a sequence of steps takes a few milliseconds at most.
const MAX_INSTRUCTIONS: usize = 600;
const MAX_ACCESSES: usize = 128;
const MAX_DEPTH: u32 = 8;

/// A loop with all that is inside it.
#[derive(Clone, Copy)]
pub(super) struct NestView<'a> {
    pub function: &'a Function<'a>,
    pub flow: &'a ControlFlow,
    pub root: LoopId,
}

impl<'a> NestView<'a> {
    pub fn new(function: &'a Function<'a>, flow: &'a ControlFlow, root: LoopId) -> Result<Self, Unsupported> {
        let view = Self { function, flow, root };
        let accesses = view.instructions().filter(|&value| function[value].op.access().is_some());
        if view.instructions().count() > MAX_INSTRUCTIONS || accesses.count() > MAX_ACCESSES {
            return Err(Unsupported::Nest("has more than 600 instructions, or more than 128 accesses"));
        }
        if flow.has_irreducible_cycles() {
            return Err(Unsupported::Nest("is in a function with a cycle that is no natural loop"));
        }
        for id in view.loops() {
            view.check_loop(id).map_err(|fault| Unsupported::Loop(id, fault))?;
        }
        for value in view.instructions() {
            view.check_instruction(value).map_err(|fault| Unsupported::Instruction(value, fault))?;
        }
        Ok(view)
    }

    fn check_loop(self, id: LoopId) -> Result<(), &'static str> {
        let lp = &self.flow[id];
        if lp.depth - self.flow[self.root].depth >= MAX_DEPTH {
            return Err("is more than 8 loops deep");
        }
        let [(exiting, _)] = lp.exits[..] else { return Err("does not have exactly one exit") };
        let [latch] = lp.latches[..] else { return Err("goes round by several ways") };
        let is_at_an_end = exiting == lp.header || exiting == latch && self.flow.loop_of(latch) == Some(id);
        if is_at_an_end { Ok(()) } else { Err("is left in the middle of an iteration") }
    }

    fn check_instruction(self, value: ValueId) -> Result<(), &'static str> {
        let definition = &self.function[value];
        if matches!(definition.ty, Type::Vector { scalable: true, .. } | Type::Other) {
            return Err("has a type whose size is not known");
        }
        match &definition.op {
            Op::Load(access) | Op::Store { access, .. }
                if access.volatile || access.ordering != Ordering::NotAtomic =>
            {
                Err("is volatile or atomic")
            }
            Op::Call(call) if calls::is_hint(call) => Ok(()),
            op @ Op::Call(call) => {
                let is_volatile =
                    || call.args.last().and_then(|&flag| self.function[flag].op.as_int()?.to_i64()) != Some(0);
                let is_known = calls::is_arithmetic(call) || calls::is_memory_intrinsic(call) && !is_volatile();
                let goes_on = !may_stop(op) && call.successors.is_empty();
                if is_known && goes_on { Ok(()) } else { Err("may have a side effect") }
            }
            Op::Jump(_) | Op::Branch { .. } => Ok(()),
            op if op.is_terminator() => Err("is no two-way branch"),
            Op::Alloca(_) | Op::AtomicRmw { .. } | Op::CmpXchg { .. } | Op::Fence | Op::Opaque(_) => {
                Err("has to stay in its place")
            }
            _ => Ok(()),
        }
    }

    /// Its loops, each after those around it.
    pub fn loops(self) -> impl Iterator<Item = LoopId> + use<'a> {
        // The loops inside a loop have the ids that follow its own.
        self.flow.loop_ids().skip(self.root.index()).take_while(move |&id| self.flow.encloses(self.root, id))
    }

    /// Its instructions, each after those that dominate it.
    pub fn instructions(self) -> impl Iterator<Item = ValueId> + use<'a> {
        self.flow.blocks_of(self.root).iter().flat_map(move |&block| self.function[block].instructions.iter().copied())
    }

    /// The innermost loop around a value, if the nest defines the value.
    pub fn loop_of(self, value: ValueId) -> Option<LoopId> {
        self.flow.loop_of(self.function[value].block?).filter(|&id| self.flow.encloses(self.root, id))
    }

    /// `None` for the root.
    pub fn parent(self, id: LoopId) -> Option<LoopId> {
        self.flow[id].parent.filter(|_| id != self.root)
    }

    /// A loop and those around it in the nest, from the inside out.
    pub fn outwards_from(self, id: LoopId) -> impl Iterator<Item = LoopId> + use<'a> {
        std::iter::successors(Some(id), move |&inner| self.parent(inner))
    }

    pub fn latch(self, id: LoopId) -> BlockId {
        self.flow[id].latches[0]
    }

    /// Whether a loop tests before each iteration, as `while` does, and not after it.
    pub fn tests_first(self, id: LoopId) -> bool {
        let (exiting, _) = self.flow[id].exits[0];
        exiting != self.latch(id)
    }

    /// The loop of the nest in whose header a phi is.
    pub fn headed_by(self, phi: ValueId) -> Option<LoopId> {
        let is_phi = matches!(self.function[phi].op, Op::Phi(_));
        self.loop_of(phi).filter(|&id| is_phi && self.function[phi].block == Some(self.flow[id].header))
    }

    /// The value that a phi takes from a block.
    pub fn input(self, phi: ValueId, from: BlockId) -> Option<ValueId> {
        let Op::Phi(incoming) = &self.function[phi].op else { return None };
        incoming.iter().find(|&&(block, _)| block == from).map(|&(_, value)| value)
    }

    /// The first value of a phi in the header of a loop, if it is the same on each way in.
    pub fn start(self, phi: ValueId, id: LoopId) -> Option<ValueId> {
        let entries = self.flow.predecessors(self.flow[id].header).iter().filter(|&&from| from != self.latch(id));
        itertools::Itertools::all_equal_value(&mut entries.map(|&from| self.input(phi, from))).ok()?
    }
}
