//! Numbers part of one loop again, on top of what is proved, as if no write of the loop met certain loads.

use depan_ir::{BlockId, LoopId, ValueId};

use super::accesses::AccessList;
use super::outline::Code;
use super::pass::{CopyRead, Equality, LoadFacts, MemoryModel, Pass, Read};
use super::proved::Proved;
use crate::alias::clobbers::ClobberSearch;
use crate::alias::locations::{self, MemoryLocation};
use crate::alias::values::{Layer, Number, Table};
use crate::limits::{Limits, Reached};

/// What a caller takes as true of one entry to a loop. It has to make sure of that by other means.
pub(crate) struct Assumption {
    pub within: LoopId,
    /// Plain loads in the loop whose bytes no write of the loop meets. For a load from a copy that the loop makes, these
    /// are the bytes in the source of the copy.
    pub unwritten: Vec<ValueId>,
    /// Some of those loads, each with a value from before the loop that its bytes hold on entry.
    pub contents: Vec<(ValueId, ValueId)>,
    /// The other instructions of the loop that matter. Those that are left out keep the numbers that are proved.
    pub computations: Vec<ValueId>,
}

/// What holds in an entry to a loop in which an [`Assumption`] is true.
pub(crate) struct Consequences<'a> {
    code: Code<'a>,
    within: LoopId,
    values: Layer<'a>,
    loads: LoadFacts,
    /// The limits that may have kept more from being found.
    pub reached: Reached,
}

/// Numbers the instructions that an assumption names.
pub(crate) fn consequences<'a>(
    code: Code<'a>,
    proved: &'a Proved,
    assumption: &Assumption,
    limits: &Limits,
) -> Consequences<'a> {
    let mut instructions = [&assumption.unwritten[..], &assumption.computations[..]].concat();
    instructions.sort_by_cached_key(|&instruction| {
        let definition = &code.function[instruction];
        (definition.block.map(|block| code.outline.order.position(block)), definition.position)
    });
    let memory = AssumedMemory {
        code,
        proved,
        within: assumption.within,
        contents: &assumption.contents,
        search: code.clobber_search(limits),
    };
    let mut pass = Pass::new(code, memory, Layer::over(&proved.values));
    let reached = pass.run(instructions.iter().copied(), limits) | pass.memory.search.limits_reached();
    Consequences { code, within: assumption.within, values: pass.values, loads: pass.loads, reached }
}

impl Consequences<'_> {
    /// The number of a value, unless it may change in the loop. Values with one number are equal unless one is poison.
    pub fn number(&self, value: ValueId) -> Option<Number> {
        let may_change = self.code.outline.tree.contains(self.within, self.values.entry(value).varies_in);
        if may_change { None } else { Some(self.values.number(value)) }
    }

    /// Whether one of the unwritten loads has an address that does not change, and so always gives the same value.
    pub fn is_fixed(&self, load: ValueId) -> bool {
        self.loads.unchanged_in.contains_key(&load)
    }

    /// Another value that a fixed load equals.
    pub fn equality(&self, load: ValueId) -> Option<Equality> {
        self.loads.equalities.get(&load).copied()
    }
}

/// Memory in one entry to a loop, for a pass that visits no loads but the unwritten ones.
struct AssumedMemory<'a, 'c> {
    code: Code<'a>,
    proved: &'a Proved,
    within: LoopId,
    contents: &'c [(ValueId, ValueId)],
    search: ClobberSearch<'a>,
}

impl AssumedMemory<'_, '_> {
    fn is_in_loop(&self, instruction: ValueId) -> bool {
        self.code.outline.tree.contains(self.within, self.code.loop_of(instruction))
    }

    /// The value that an access before the loop has left at the address of a read, if it is still there on entry.
    fn content_on_entry(&mut self, read: &Read<'_>) -> Option<ValueId> {
        let Code { function, flow, .. } = self.code;
        let accesses = self.proved.accesses.get(&(read.address, function[read.load].ty))?;
        let before_loop = flow.immediate_dominator(flow[self.within].header)?;
        let (access, content) = accesses.nearest_stand_in(&self.code, before_loop, read.load)?;
        // The first location of a copy is its source.
        let location = locations::of_instruction(function, self.code.locations, access.touched_by).first()?;
        let is_current = self.search.is_unchanged_until_entry(location, self.within, &self.proved.values);
        is_current.then(|| self.proved.loads.repeated(content))
    }
}

impl<'a> MemoryModel<'a> for AssumedMemory<'a, '_> {
    type Values = Layer<'a>;

    fn visit_call(&mut self, _: &Layer<'a>, _: ValueId, _: BlockId) {}

    fn copy_read_by(&mut self, _: &Layer<'a>, load: &'a MemoryLocation, _: BlockId) -> Option<CopyRead> {
        self.proved.copy_reads.get(&load.instruction).copied().filter(|read| self.is_in_loop(read.copy))
    }

    fn outermost_unchanged(&mut self, values: &Layer<'a>, read: &Read<'a>) -> Option<LoopId> {
        // The assumption is about the source of a copy that the loop makes. The target is written.
        let reads_target_of_copy = self.copy_read_by(values, read.location, read.block).is_some();
        let address_varies_in = values.entry(read.location.pointer?).varies_in;
        if reads_target_of_copy || self.code.outline.tree.contains(self.within, address_varies_in) {
            return None;
        }
        Some(self.within)
    }

    fn compares_changing(&self, _: &Read<'a>) -> bool {
        false
    }

    /// The read and all of `earlier` give what is at one address on entry, so nothing in the loop has to be searched.
    fn find_equal(
        &mut self,
        _: &Layer<'a>,
        read: &Read<'a>,
        earlier: &AccessList,
        _: Option<LoopId>,
    ) -> Option<Equality> {
        // A load that has taken the number of another value keeps following that value, as do all numbers made from it.
        if let Some(&proved) = self.proved.loads.equalities.get(&read.load) {
            return Some(proved);
        }
        if let Some(&(_, content)) = self.contents.iter().find(|&&(load, _)| load == read.load) {
            return Some(Equality::Assumed(content));
        }
        if let Some((_, content)) = earlier.nearest_stand_in(&self.code, read.block, read.load) {
            return Some(Equality::Repeats(content));
        }
        if let Some(content) = self.content_on_entry(read) {
            return Some(Equality::Repeats(content));
        }
        // What a load is proved to repeat is at its address only if the load runs, which a twin need not.
        let mut twins = earlier.iter().filter(|access| !self.proved.loads.equalities.contains_key(&access.instruction));
        twins.find_map(|access| access.content_for(self.code.function, read.load)).map(Equality::Twin)
    }

    fn would_answer_better(&self, _: &Layer<'a>) -> bool {
        false
    }

    fn start_round(&mut self) {}
}
