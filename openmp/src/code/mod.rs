//! What the unoptimized IR says of a loop statement: its header, the uses of each variable, and the code that it calls.
//!
//! The reader has *promoted* each stack slot that is only loaded and stored. Such a load or store is still an instruction of the
//! function, but its value has become an SSA value, and the analysis has no dependence for it.

mod addresses;
mod callees;
mod header;
mod writes;

use std::ops::RangeInclusive;

use depan_ir::{
    BlockId, ControlFlow, Function, Language, LoopId, Module, Op, SourceLoop, SourceVariable, Value, ValueId, calls,
};
use itertools::Itertools;

use crate::NoDirective;
pub(crate) use addresses::{AddressUses, Use};
pub(crate) use callees::{body_called, functions_reached, globals_named};
pub(crate) use header::{Header, Test};
pub(crate) use writes::Writes;

/// A loop that is left only by the test of a statement in the source.
pub(crate) struct LoopCode<'c, 's> {
    pub module: &'c Module<'s>,
    pub function: &'c Function<'s>,
    pub flow: &'c ControlFlow,
    pub id: LoopId,
    pub source: SourceLoop<'c, 's>,
    pub uses: &'c AddressUses,
    /// The block from which it is entered.
    pub entry: BlockId,
    /// The block that ends with its test, and the one that follows the loop.
    pub test: BlockId,
    pub exit: BlockId,
    pub latch: BlockId,
    /// Its blocks, without those that end the program. A plan either shows or assumes that those do not run.
    blocks: Vec<BlockId>,
}

impl<'c, 's> LoopCode<'c, 's> {
    pub fn new(
        module: &'c Module<'s>,
        function: &'c Function<'s>,
        flow: &'c ControlFlow,
        id: LoopId,
        uses: &'c AddressUses,
    ) -> Result<Self, NoDirective> {
        let is_fatal = module.fatal_blocks(function);
        let is_ordinary = |&&(_, to): &&(BlockId, BlockId)| !is_fatal[to.index()] || is_fatal[flow[id].header.index()];
        let &(test, exit) =
            flow[id].exits.iter().filter(is_ordinary).exactly_one().map_err(|_| NoDirective::SeveralExits)?;
        let is_kept = |block: &BlockId| !is_fatal[block.index()] || is_fatal[flow[id].header.index()];
        let blocks = flow.blocks_of(id).iter().copied().filter(is_kept).collect();
        let &[latch] = &flow[id].latches[..] else { return Err(NoDirective::NotAStatement) };
        let &[first, second] = flow.predecessors(flow[id].header) else { return Err(NoDirective::NotAStatement) };
        let entry = if first == latch { second } else { first };
        let source = module.source_loop(function, test).ok_or(NoDirective::NotAStatement)?;
        Ok(Self { module, function, flow, id, source, uses, entry, test, exit, latch, blocks })
    }

    pub fn is_fortran(&self) -> bool {
        self.source.language == Language::Fortran
    }

    pub fn instructions(&self) -> impl Iterator<Item = ValueId> + Clone {
        let function = self.function;
        self.blocks.iter().flat_map(move |&block| function[block].instructions.iter().copied())
    }

    pub fn contains(&self, value: ValueId) -> bool {
        self.function[value].block.is_some_and(|block| self.flow.contains(self.id, block))
    }

    /// The source's variable at an address.
    pub fn variable(&self, object: ValueId) -> Option<SourceVariable<'s>> {
        self.module.source_variable(self.function, object)
    }

    /// Whether a value is the address of a variable. In C, an argument is only the value of one.
    pub fn is_object(&self, value: ValueId) -> bool {
        match self.function[value].op {
            Op::Alloca(_) | Op::Global(_) => true,
            Op::Argument(_) => self.is_fortran(),
            _ => false,
        }
    }

    /// The instruction that reads from the program's memory what a load gets. Flang first copies a descriptor to a temporary.
    pub fn original_reader(&self, load: ValueId) -> Option<ValueId> {
        let function = self.function;
        let Op::Load(access) = &function[load].op else { return Some(load) };
        if !self.module.is_temporary_copy(function, access.pointer) {
            return Some(load);
        }
        let uses = self.uses.of_object(function.without_offsets(access.pointer)).iter();
        let writers = uses.filter(|&&(_, kind)| kind != Use::Read && kind != Use::Offset).map(|&(writer, _)| writer);
        let is_just_before = |&writer: &ValueId| {
            function[writer].block == function[load].block && function[writer].position < function[load].position
        };
        writers.filter(is_just_before).max_by_key(|&writer| function[writer].position)
    }

    /// What the loop does with an object by its address: each read, write and call.
    pub fn accesses_to(&self, object: ValueId) -> impl Iterator<Item = (ValueId, Use)> + Clone {
        let is_access = |kind: Use| matches!(kind, Use::Read | Use::Write | Use::Argument);
        self.uses.of_object(object).iter().copied().filter(move |&(user, kind)| is_access(kind) && self.contains(user))
    }

    /// The base of the address of a load or a store, promoted or not.
    pub fn object_of(&self, instruction: ValueId) -> Option<ValueId> {
        let access = self.function.promoted_access(instruction).or(self.function[instruction].op.access())?;
        Some(self.function.without_offsets(access.pointer))
    }

    pub fn line_of(&self, instruction: ValueId) -> Option<u32> {
        line_of(self.module, self.function, instruction)
    }

    /// The lines of the source from the statement's first to the last that has any of its code.
    pub fn lines(&self) -> RangeInclusive<u32> {
        let lines = self.instructions().filter_map(|instruction| self.line_of(instruction));
        self.source.line..=lines.fold(self.source.line, u32::max)
    }

    pub fn is_inlined(&self, instruction: ValueId) -> bool {
        self.function[instruction].location.is_some_and(|node| self.module.inlined_at(node).is_some())
    }
}

/// The line of an instruction in the text of its function. One that was inlined is at its call.
pub(crate) fn line_of(module: &Module<'_>, function: &Function<'_>, instruction: ValueId) -> Option<u32> {
    let calls = std::iter::successors(function[instruction].location, |&node| module.inlined_at(node));
    let location = module.location(calls.last()?)?;
    (location.line > 0 && location.file == module.location_of_function(function)?.file).then_some(location.line)
}

/// Whether an instruction is a call that only tells the optimizer something.
pub(crate) fn is_marker(instruction: &Value<'_>) -> bool {
    let Op::Call(call) = &instruction.op else { return false };
    calls::is_hint(call) || matches!(call.intrinsic_family(), Some("lifetime.start" | "lifetime.end"))
}
