//! What the variables and the memory hold just before a loop statement, so that an `if` clause can name it.
//!
//! # Why they hold it
//!
//! On every path back from the loop, the last thing that happens to a variable is a load or a store of that very value. For
//! memory, that is the load which gave the value, with nothing after it that may write there.

use depan::Analyser;
use depan_ir::{BlockId, Designator, LoopId, Op, SourceVariable, ValueId, Witness};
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
enum Clue {
    Holds,
    MayDiffer,
    Nothing,
}

impl<'h, 'c, 's, 'a> Holders<'h, 'c, 's, 'a> {
    pub fn new(names: &'h Names<'h, 'c, 's>, header: &'h Header, analyser: &'h Analyser<'a>) -> Self {
        let promoted = names.code.function.promoted_values().iter().copied().collect();
        Self { names, header, writes: Writes::new(names.code, analyser), promoted }
    }

    /// The expression for a leaf of a check on the loop `checked`, which is this loop or one around it.
    pub fn designator(&self, leaf: ValueId, checked: LoopId) -> Option<Designator> {
        let code = self.names.code;
        let value = self.promoted.get(&leaf).copied().unwrap_or(leaf);
        code.module.designator(code.function, value, &OnEntry { holders: self, checked })
    }

    /// Whether the statement's own header goes through each of these elements of arrays.
    pub fn all_exist<'e>(&self, mut elements: impl Iterator<Item = &'e String>) -> bool {
        let code = self.names.code;
        let is_load_of_header = |&value: &ValueId| {
            matches!(code.function[value].op, Op::Load(_)) && !code.contains(value) && code.source.is_in_header(value)
        };
        let loads = code.function[code.entry].instructions.iter().copied().filter(is_load_of_header);
        let existing: FxHashSet<_> =
            loads.filter_map(|load| self.designator(load, code.id)).flat_map(|own| own.elements).collect();
        elements.all(|element| existing.contains(element))
    }

    fn may_read(&self, variable: &SourceVariable<'s>) -> bool {
        let counter = self.names.code.variable(self.header.variable);
        counter.is_some_and(|counter| counter.name != variable.name) && self.names.may_read(variable)
    }

    /// Whether a load or a copy that is outside this loop would read the same just before it.
    fn reads_the_same(&self, reader: ValueId) -> bool {
        self.on_every_path(|instruction| {
            if instruction == reader {
                Clue::Holds
            } else if self.writes.may_overwrite(instruction, reader) {
                Clue::MayDiffer
            } else {
                Clue::Nothing
            }
        })
    }

    fn slot_holding(&self, value: ValueId) -> Option<SourceVariable<'s>> {
        let function = self.names.code.function;
        let accesses = function.promoted_values().iter().filter(|&&(_, held)| held == value);
        let slots = accesses.filter_map(|&(access, _)| function.promoted_access(access)).map(|access| access.pointer);
        let mut seen = FxHashSet::default();
        let candidates = function.slot_of(value).into_iter().chain(slots).filter(|&slot| seen.insert(slot));
        for slot in candidates {
            if matches!(function[slot].op, Op::Alloca(_))
                && let Some(variable) = self.names.code.variable(slot).filter(|variable| self.may_read(variable))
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
                return Clue::Nothing;
            };
            if has_value { Clue::Holds } else { Clue::MayDiffer }
        })
    }

    /// Whether every path back from the loop first meets an instruction at which the variable holds the value.
    fn on_every_path(&self, find: impl Fn(ValueId) -> Clue) -> bool {
        let code = self.names.code;
        let (mut pending, mut seen): (Vec<BlockId>, _) = (vec![code.entry], FxHashSet::from_iter([code.entry]));
        while let Some(block) = pending.pop() {
            let mut findings = code.function[block].instructions.iter().rev().map(|&instruction| find(instruction));
            let predecessors = code.flow.predecessors(block);
            match findings.find(|finding| !matches!(finding, Clue::Nothing)) {
                Some(Clue::Holds) => {}
                None if !predecessors.is_empty() => {
                    pending.extend(predecessors.iter().filter(|&&from| seen.insert(from)))
                }
                _ => return false,
            }
        }
        true
    }
}

/// The point just before the statement, for the leaves of a check on the loop `checked`.
struct OnEntry<'o, 'h, 'c, 's, 'a> {
    holders: &'o Holders<'h, 'c, 's, 'a>,
    checked: LoopId,
}

impl<'s> Witness<'s> for OnEntry<'_, '_, '_, 's, '_> {
    fn sees(&self, variable: &SourceVariable<'s>) -> bool {
        self.holders.may_read(variable)
    }

    fn holder(&self, value: ValueId) -> Option<SourceVariable<'s>> {
        self.holders.slot_holding(value)
    }

    /// A load inside a check's loop stands for what it would read on entry to that loop.
    fn is_current(&self, load: ValueId) -> bool {
        let code = self.holders.names.code;
        let Some(reader) = code.original_reader(load) else { return false };
        if !code.function[reader].block.is_some_and(|block| code.flow.contains(self.checked, block)) {
            return self.holders.reads_the_same(reader);
        }
        let mut between =
            code.flow.blocks_of(self.checked).iter().flat_map(|&block| &code.function[block].instructions);
        self.checked == code.id || !between.any(|&writer| self.holders.writes.may_overwrite(writer, reader))
    }
}
