//! Numbers a whole function. A load counts as unchanged only where a search finds no write that may meet it.

use depan_ir::{BlockId, LoopId, Module, ValueId};
use rustc_hash::FxHashMap;

use super::accesses::{Access, AccessList, AccessesByAddress};
use super::outline::Code;
use super::pass::{CopyRead, Equality, LoadFacts, MemoryModel, Pass, Read};
use crate::alias::clobbers::ClobberSearch;
use crate::alias::locations::MemoryLocation;
use crate::alias::values::{Table, Values};
use crate::limits::{Limits, Reached};

/// What holds in every call of a function.
pub(crate) struct Proved {
    pub loads: LoadFacts,
    /// The copy that a load reads.
    pub copy_reads: FxHashMap<ValueId, CopyRead>,
    /// The limits that may have kept more from being found.
    pub reached: Reached,
    pub(super) values: Values,
    pub(super) accesses: AccessesByAddress,
}

impl Proved {
    pub fn new(module: &Module<'_>, code: Code<'_>, limits: &Limits) -> Self {
        let function = code.function;
        let memory = SearchedMemory {
            code,
            search: code.clobber_search(limits),
            copies_into: FxHashMap::default(),
            copy_reads: FxHashMap::default(),
        };
        let mut pass = Pass::new(code, memory, Values::new(module, function, &code.outline.tree, code.locations));
        pass.accesses.reserve(code.locations.len());
        // A constant expression may be an address, such as that of a global's field.
        for constant in function.value_ids().filter(|&value| function[value].block.is_none()) {
            pass.visit(constant);
        }
        let instructions = code.outline.order.blocks.iter().flat_map(|&block| &function[block].instructions);
        let reached = pass.run(instructions.copied(), limits) | pass.memory.search.limits_reached();
        Self {
            loads: pass.loads,
            copy_reads: pass.memory.copy_reads,
            reached,
            values: pass.values,
            accesses: pass.accesses,
        }
    }
}

/// Memory as aliasing alone knows it.
struct SearchedMemory<'a> {
    code: Code<'a>,
    search: ClobberSearch<'a>,
    /// The copies of this round, by the root of their target's number.
    copies_into: FxHashMap<ValueId, AccessList>,
    copy_reads: FxHashMap<ValueId, CopyRead>,
}

impl<'a> MemoryModel<'a> for SearchedMemory<'a> {
    type Values = Values;

    fn visit_call(&mut self, values: &Values, call: ValueId, block: BlockId) {
        if let Some(target) = self.code.copy(call).and_then(|copy| copy.target.pointer) {
            let copies = self.copies_into.entry(values.number(target).root).or_default();
            copies.push(&self.code.outline.order, block, Access::direct(call));
        }
    }

    fn copy_read_by(&mut self, values: &Values, load: &'a MemoryLocation, block: BlockId) -> Option<CopyRead> {
        let copies = self.copies_into.get(&values.number(load.pointer?).root)?;
        let copy = copies.dominating(&self.code.outline.order, block).next()?.instruction;
        let offset = values.span(load)?.offset_in(&values.span(self.code.copy(copy)?.target)?)?;
        if !self.search.is_unchanged_since(load, copy, None, values) {
            return None;
        }
        let copy_read = CopyRead { copy, offset };
        self.copy_reads.insert(load.instruction, copy_read);
        Some(copy_read)
    }

    fn outermost_unchanged(&mut self, values: &Values, read: &Read<'a>) -> Option<LoopId> {
        self.search.outermost_unchanged(read.location, read.innermost, values)
    }

    /// The source of a copy has to be unchanged in a loop around the copy. Otherwise the copy could overwrite its own source,
    /// and an access that dominates the load could come after the copy and see other bytes.
    fn compares_changing(&self, read: &Read<'a>) -> bool {
        read.location.instruction == read.load
    }

    fn find_equal(
        &mut self,
        values: &Values,
        read: &Read<'a>,
        earlier: &AccessList,
        unchanged_in: Option<LoopId>,
    ) -> Option<Equality> {
        let (access, content) = earlier.nearest_stand_in(&self.code, read.block, read.load)?;
        let is_current = self.search.is_unchanged_since(read.location, access.touched_by, unchanged_in, values);
        is_current.then_some(Equality::Repeats(content))
    }

    fn would_answer_better(&self, values: &Values) -> bool {
        self.search.has_needless_obstacle(values)
    }

    fn start_round(&mut self) {
        self.copies_into.clear();
        self.search.forget_obstacles();
    }
}
