//! The variable that holds a value just before a loop statement, so that an `if` clause can name it.
//!
//! # Why it holds the value
//!
//! On every path back from the loop, the last thing that happens to the variable is a load or a store of that very value. For a
//! variable in memory, that is the load which gave the value, with nothing after it that may write the variable.

use depan::Analyser;
use depan_ir::{BlockId, LoopId, Op, SourceType, SourceVariable, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::code::{Header, Writes};
use crate::names::Names;

pub(crate) struct Holders<'h, 'c, 's, 'a> {
    names: &'h Names<'h, 'c, 's>,
    header: &'h Header,
    writes: Writes<'h, 'c, 's, 'a>,
    /// What each promoted access loaded or stored.
    promoted: FxHashMap<ValueId, ValueId>,
}

/// What an instruction on a path back from the loop says of a variable.
enum Finding {
    Holds,
    MayDiffer,
    Nothing,
}

impl<'h, 'c, 's, 'a> Holders<'h, 'c, 's, 'a> {
    pub fn new(names: &'h Names<'h, 'c, 's>, header: &'h Header, analyser: &'h Analyser<'a>) -> Self {
        let promoted = names.code.function.promoted_values().iter().copied().collect();
        Self { names, header, writes: Writes::new(names.code, analyser), promoted }
    }

    /// The variable for a leaf of a check on the loop `checked`, which is this loop or one around it.
    pub fn of_leaf(&self, leaf: ValueId, checked: LoopId) -> Option<SourceVariable<'s>> {
        let code = self.names.code;
        let value = self.promoted.get(&leaf).copied().unwrap_or(leaf);
        let is_in_checked = code.function[value].block.is_some_and(|block| code.flow.contains(checked, block));
        match code.function[value].op {
            Op::Alloca(_) | Op::Global(_) => self.readable(value).filter(|variable| variable.ty == SourceType::Array),
            _ if is_in_checked => self.loaded_on_entry(value, checked),
            _ => self.slot_holding(value).or_else(|| self.still_loaded(value)),
        }
    }

    fn readable(&self, object: ValueId) -> Option<SourceVariable<'s>> {
        let code = self.names.code;
        let is_usable = code.is_object(object) && object != self.header.variable;
        code.variable(object).filter(|variable| is_usable && self.names.may_read(variable))
    }

    /// The scalar variable that a load reads the whole of.
    fn loaded_by(&self, load: ValueId) -> Option<SourceVariable<'s>> {
        let Op::Load(access) = &self.names.code.function[load].op else { return None };
        let variable = self.readable(access.pointer)?;
        let is_whole = matches!(variable.ty, SourceType::Scalar | SourceType::Pointer)
            && variable.bytes.is_none_or(|bytes| access.size == Some(bytes));
        is_whole.then_some(variable)
    }

    /// A load inside a check's loop stands for what it would read on entry to that loop.
    fn loaded_on_entry(&self, load: ValueId, checked: LoopId) -> Option<SourceVariable<'s>> {
        let code = self.names.code;
        let mut between = code.flow.blocks_of(checked).iter().flat_map(|&block| &code.function[block].instructions);
        let may_differ = checked != code.id && between.any(|&writer| self.writes.may_overwrite(writer, load));
        if may_differ { None } else { self.loaded_by(load) }
    }

    /// The variable that a load before the loop read, if nothing has written it since.
    fn still_loaded(&self, load: ValueId) -> Option<SourceVariable<'s>> {
        let variable = self.loaded_by(load)?;
        let is_unchanged = self.on_every_path(|instruction| {
            if instruction == load {
                Finding::Holds
            } else if self.writes.may_overwrite(instruction, load) {
                Finding::MayDiffer
            } else {
                Finding::Nothing
            }
        });
        is_unchanged.then_some(variable)
    }

    fn slot_holding(&self, value: ValueId) -> Option<SourceVariable<'s>> {
        let function = self.names.code.function;
        let accesses = function.promoted_values().iter().filter(|&&(_, held)| held == value);
        let slots = accesses.filter_map(|&(access, _)| function.promoted_access(access)).map(|access| access.pointer);
        let mut seen = FxHashSet::default();
        let candidates = function.slot_of(value).into_iter().chain(slots).filter(|&slot| seen.insert(slot));
        for slot in candidates {
            if let Some(variable) = self.readable(slot)
                && self.holds(slot, value)
            {
                return Some(variable);
            }
        }
        None
    }

    fn holds(&self, slot: ValueId, value: ValueId) -> bool {
        let function = self.names.code.function;
        self.on_every_path(|instruction| {
            let is_on_slot = function.promoted_access(instruction).is_some_and(|access| access.pointer == slot);
            let has_value = if is_on_slot {
                self.promoted.get(&instruction) == Some(&value)
            } else if instruction == value {
                function.slot_of(value) == Some(slot)
            } else {
                return Finding::Nothing;
            };
            if has_value { Finding::Holds } else { Finding::MayDiffer }
        })
    }

    /// Whether every path back from the loop first meets an instruction at which the variable holds the value.
    fn on_every_path(&self, find: impl Fn(ValueId) -> Finding) -> bool {
        let code = self.names.code;
        let (mut pending, mut seen): (Vec<BlockId>, _) = (vec![code.entry], FxHashSet::from_iter([code.entry]));
        while let Some(block) = pending.pop() {
            let mut findings = code.function[block].instructions.iter().rev().map(|&instruction| find(instruction));
            let predecessors = code.flow.predecessors(block);
            match findings.find(|finding| !matches!(finding, Finding::Nothing)) {
                Some(Finding::Holds) => {}
                None if !predecessors.is_empty() => {
                    pending.extend(predecessors.iter().filter(|&&from| seen.insert(from)))
                }
                _ => return false,
            }
        }
        true
    }
}
