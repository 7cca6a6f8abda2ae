//! Which variable of the source holds which value, at each point of a function.
//!
//! A variable holds a value where the last assignment to it on every path is of that value. An assignment is a debug
//! record or, for a promoted stack slot, a store or a phi.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::holders::{Assigned, Assignment, Holder, Holders, Variable};
use crate::text::{Name, Token, TokenKind, leads, tokens};
use crate::{Function, MetadataId, Module, Op, ValueId};

/// How many blocks are searched for the last assignments.
const MAX_BLOCKS: usize = 4_000;

impl Function<'_> {
    pub(crate) fn holders(&self, module: &Module<'_>) -> &Holders {
        self.holders.get_or_init(|| {
            let has_debug_info = module[self.global].debug_info.is_some();
            Arc::new(if has_debug_info { Holders::new(module, self) } else { Holders::default() })
        })
    }
}

/// The operands of a debug record, or of a call of a debug intrinsic.
fn operands<'t>(tokens: impl Iterator<Item = Token<'t>>) -> Vec<Vec<Token<'t>>> {
    let mut operands = Vec::new();
    let mut current = Vec::new();
    let mut depth = 0;
    for token in tokens.skip(1).filter(|token| token.text != "metadata") {
        match token.text {
            "(" | "{" | "[" | "<" => depth += 1,
            ")" | "}" | "]" | ">" if depth == 0 => break,
            ")" | "}" | "]" | ">" => depth -= 1,
            "," if depth == 0 => {
                operands.push(std::mem::take(&mut current));
                continue;
            }
            _ => {}
        }
        current.push(token);
    }
    operands.push(current);
    operands
}

fn node(operand: &[Token<'_>]) -> Option<MetadataId> {
    let number: u32 = operand.first()?.text.strip_prefix('!')?.parse().ok()?;
    Some(MetadataId::new(number as usize))
}

impl Holders {
    fn new(module: &Module<'_>, function: &Function<'_>) -> Self {
        let promoted: FxHashMap<_, _> = function.promoted_values.iter().copied().collect();
        let written = function
            .arguments
            .iter()
            .copied()
            .chain(function.instructions())
            .filter(|&value| function.slot_of(value).is_none());
        let names: Vec<_> =
            written.map(|value| (function.name_of(value), promoted.get(&value).copied().unwrap_or(value))).collect();
        let locals: FxHashMap<_, _> = names
            .iter()
            .filter(|(name, _)| name.starts_with('%'))
            .map(|(name, value)| (Name::of(name), *value))
            .collect();
        let value_of = |operand: &[Token<'_>]| match operand.last() {
            Some(last) if last.kind == TokenKind::Local => {
                locals.get(&Name::of(last.text)).map_or(Assigned::Other, |&value| Assigned::Value(value))
            }
            Some(last) if matches!(last.text, "poison" | "undef") => Assigned::Unknown,
            _ => Assigned::Other,
        };
        let mut holders = Self::default();
        for (before, lead) in leads(function) {
            let definition = &function[before];
            for (start, _) in lead.match_indices("#dbg_") {
                let mut rest = tokens(&lead[start..]);
                let kind = rest.next().map_or("", |first| &first.text["#dbg_".len()..]);
                let operands = operands(rest);
                let location = operands.last().and_then(|last| node(last));
                let frame = location.and_then(|location| module.inlined_at(location));
                holders.record(kind, &operands, before, frame, value_of);
            }
            let Op::Call(call) = &definition.op else { continue };
            if let Some(kind) = call.intrinsic().and_then(|name| name.strip_prefix("dbg.")) {
                let operands = operands(tokens(definition.text).skip_while(|token| token.text != "("));
                let frame = definition.location.and_then(|location| module.inlined_at(location));
                holders.record(kind, &operands, before, frame, value_of);
            } else if let (Some("memcpy"), &[to, from, ..]) = (call.intrinsic_family(), &call.args[..]) {
                let source = holders.copies.entry(to).or_insert(Some(from));
                *source = source.filter(|&source| source == from);
            }
        }
        holders.add_promoted(function, &promoted);
        holders
    }

    /// Notes what a debug record of this `kind` says. A malformed record says nothing.
    fn record(
        &mut self,
        kind: &str,
        operands: &[Vec<Token<'_>>],
        before: ValueId,
        frame: Option<MetadataId>,
        value_of: impl Fn(&[Token<'_>]) -> Assigned,
    ) {
        let [value, variable, expression, rest @ ..] = operands else { return };
        let Some(node) = node(variable) else { return };
        let variable = Variable { node, frame };
        let words: Vec<_> = expression.iter().map(|token| token.text).collect();
        let (is_plain, part) = match words[..] {
            [_, "(", ")"] => (true, None),
            [.., "DW_OP_LLVM_fragment", ",", bits, ",", _, ")"] => {
                let Ok(bits) = bits.parse::<u64>() else { return };
                (words.len() == 8, Some(bits / 8))
            }
            _ => (false, None),
        };
        let address = match kind {
            "assign" => rest.get(1),
            "declare" => Some(value),
            _ => None,
        };
        if is_plain
            && part.is_none()
            && let Some(address) = address
            && let Assigned::Value(address) = value_of(address)
        {
            self.addresses.entry(address).or_default().push(variable);
        }
        if kind != "declare" {
            self.assign(Holder { variable, part }, before, if is_plain { value_of(value) } else { Assigned::Other });
        }
    }

    fn assign(&mut self, holder: Holder, before: ValueId, value: Assigned) {
        self.assignments.entry(holder.variable).or_default().push(Assignment { before, part: holder.part, value });
        if let Assigned::Value(value) = value {
            let holders = self.by_value.entry(value).or_default();
            if !holders.contains(&holder) {
                holders.push(holder);
            }
        }
    }

    fn add_promoted(&mut self, function: &Function<'_>, values: &FxHashMap<ValueId, ValueId>) {
        for instruction in function.instructions() {
            let accessed = || if function[instruction].promoted { function.promoted_access(instruction) } else { None };
            let slot = function.slot_of(instruction).or_else(|| Some(accessed()?.pointer));
            let Some(&variable) = slot.and_then(|slot| self.addresses.get(&slot)?.first()) else { continue };
            match function[instruction].opcode() {
                "load" => self.reads.entry(variable).or_default().push(instruction),
                _ => {
                    let value = values.get(&instruction).copied().unwrap_or(instruction);
                    self.assign(Holder { variable, part: None }, instruction, Assigned::Value(value));
                }
            }
        }
    }

    pub(super) fn at_address(&self, pointer: ValueId) -> &[Variable] {
        self.addresses.get(&pointer).map_or(&[], Vec::as_slice)
    }

    pub(super) fn copied_from(&self, object: ValueId) -> Option<ValueId> {
        *self.copies.get(&object)?
    }

    /// Whether a pointer is the target of a copy, and no variable lives there though the debug information has variables.
    pub(super) fn is_unnamed_copy(&self, object: ValueId) -> bool {
        self.copies.contains_key(&object) && !self.addresses.is_empty() && !self.addresses.contains_key(&object)
    }

    /// The holders that hold a value anywhere in the function.
    pub(super) fn of(&self, value: ValueId) -> &[Holder] {
        self.by_value.get(&value).map_or(&[], Vec::as_slice)
    }

    fn assignments_to(&self, holder: Holder) -> impl DoubleEndedIterator<Item = &Assignment> {
        let of_variable = self.assignments.get(&holder.variable).into_iter().flatten();
        of_variable.filter(move |assignment| {
            assignment.part == holder.part || assignment.part.is_none() || holder.part.is_none()
        })
    }

    /// Whether `holder` is never seen to have another value.
    pub(super) fn is_constant(&self, holder: Holder, value: ValueId) -> bool {
        self.assignments_to(holder)
            .all(|assignment| assignment.value == Assigned::Value(value) || assignment.value == Assigned::Unknown)
    }

    /// Whether `holder` holds `value` whenever the instruction `at` is reached.
    pub(super) fn holds(&self, function: &Function<'_>, holder: Holder, value: ValueId, at: ValueId) -> bool {
        let assigns_value =
            |assignment: &Assignment| assignment.value == Assigned::Value(value) && assignment.part == holder.part;
        let is_earlier_in_block = |assignment: &&Assignment| {
            let next = &function[assignment.before];
            next.block == function[at].block && next.position <= function[at].position
        };
        if let Some(last) = self.assignments_to(holder).rfind(is_earlier_in_block) {
            return assigns_value(last);
        }
        let last_in: FxHashMap<_, _> =
            self.assignments_to(holder).map(|assignment| (function[assignment.before].block, assignment)).collect();
        let skeleton = function.skeleton();
        let mut seen = FxHashSet::default();
        let mut pending = Vec::from_iter(function[at].block);
        while let Some(block) = pending.pop() {
            let before = skeleton.graph.predecessors(block);
            if before.is_empty() || seen.len() > MAX_BLOCKS {
                return false;
            }
            for &from in before.iter().filter(|&&from| seen.insert(from)) {
                match last_in.get(&Some(from)) {
                    Some(last) if !assigns_value(last) => return false,
                    Some(_) => {}
                    None => pending.push(from),
                }
            }
        }
        true
    }

    /// How late in its block, before an instruction, the unoptimized code reads a variable.
    pub(super) fn last_read(&self, function: &Function<'_>, variable: Variable, at: ValueId) -> Option<u32> {
        let loads = self.reads.get(&variable)?.iter().map(|&load| &function[load]);
        loads
            .filter(|load| load.block == function[at].block && load.position < function[at].position)
            .map(|load| load.position)
            .max()
    }
}
