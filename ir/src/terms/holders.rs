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
    let (mut all, mut depth) = (vec![Vec::new()], 0);
    for token in tokens.skip(1).filter(|token| token.text != "metadata") {
        depth += i32::from(matches!(token.text, "(" | "{" | "[" | "<"))
            - i32::from(matches!(token.text, ")" | "}" | "]" | ">"));
        match (depth, token.text, all.last_mut()) {
            (..0, ..) => break,
            (0, ",", _) => all.push(Vec::new()),
            (_, _, last) => last.into_iter().for_each(|last| last.push(token)),
        }
    }
    all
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
        let locals: FxHashMap<_, _> =
            names.iter().filter(|own| own.0.starts_with('%')).map(|own| (Name::of(&own.0), own.1)).collect();
        let value_of = |operand: &[Token<'_>]| match operand.last() {
            Some(last) if last.kind == TokenKind::Local => {
                locals.get(&Name::of(last.text)).map_or(Assigned::Other, |&own| Assigned::Value(own))
            }
            Some(last) if matches!(last.text, "poison" | "undef") => Assigned::Unknown,
            _ => Assigned::Other,
        };
        let mut holders = Self::default();
        for (before, lead) in leads(function) {
            let definition = &function[before];
            for (start, _) in lead.match_indices("#dbg_") {
                let mut rest = tokens(&lead[start..]);
                let (kind, operands) = (rest.next().map_or("", |first| &first.text[5..]), operands(rest));
                let location = operands.last().and_then(|last| node(last));
                holders.record(kind, &operands, (before, location.and_then(|own| module.inlined_at(own))), value_of);
            }
            let Op::Call(call) = &definition.op else { continue };
            if let Some(kind) = call.intrinsic().and_then(|name| name.strip_prefix("dbg.")) {
                let operands = operands(tokens(definition.text).skip_while(|token| token.text != "("));
                holders.record(
                    kind,
                    &operands,
                    (before, definition.location.and_then(|own| module.inlined_at(own))),
                    value_of,
                );
            } else if let (Some("memcpy"), &[to, from, ..]) = (call.intrinsic_family(), &call.args[..]) {
                let source = holders.copies.entry(to).or_insert(Some(from));
                *source = source.filter(|&source| source == from);
            }
        }
        holders.add_promoted(function, &promoted);
        holders
    }

    fn record(
        &mut self,
        kind: &str,
        operands: &[Vec<Token<'_>>],
        (before, frame): (ValueId, Option<MetadataId>),
        value_of: impl Fn(&[Token<'_>]) -> Assigned,
    ) -> Option<()> {
        let ([value, variable, expression], rest) = operands.split_first_chunk()?;
        let variable = Variable { node: node(variable)?, frame };
        let words: Vec<_> = expression.iter().map(|token| token.text).collect();
        let (is_plain, part) = match words[..] {
            [_, "(", ")"] => (true, None),
            [.., "DW_OP_LLVM_fragment", ",", bits, ",", _, ")"] => {
                (words.len() == 8, Some(bits.parse::<u64>().ok()? / 8))
            }
            _ => (false, None),
        };
        let address = if kind == "assign" { rest.get(1) } else { (kind == "declare").then_some(value) };
        if let Some(Assigned::Value(address)) = address.filter(|_| is_plain && part.is_none()).map(|own| value_of(own))
        {
            self.addresses.entry(address).or_default().push(variable);
        }
        if kind != "declare" {
            self.assign(Holder { variable, part }, before, if is_plain { value_of(value) } else { Assigned::Other });
        }
        Some(())
    }

    fn assign(&mut self, holder: Holder, before: ValueId, value: Assigned) {
        self.assignments.entry(holder.variable).or_default().push(Assignment { before, part: holder.part, value });
        if let Assigned::Value(value) = value {
            let holders = self.by_value.entry(value).or_default();
            holders.extend((!holders.contains(&holder)).then_some(holder));
        }
    }

    fn add_promoted(&mut self, function: &Function<'_>, values: &FxHashMap<ValueId, ValueId>) {
        for instruction in function.instructions() {
            let accessed = || function[instruction].promoted.then(|| function.promoted_access(instruction)).flatten();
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

    /// Those that hold a value anywhere.
    pub(super) fn of(&self, value: ValueId) -> &[Holder] {
        self.by_value.get(&value).map_or(&[], Vec::as_slice)
    }

    fn assignments_to(&self, holder: Holder) -> impl DoubleEndedIterator<Item = &Assignment> {
        let all = self.assignments.get(&holder.variable).into_iter().flatten();
        all.filter(move |own| own.part == holder.part || own.part.is_none() || holder.part.is_none())
    }

    /// Whether it is never seen to have another value.
    pub(super) fn is_constant(&self, holder: Holder, value: ValueId) -> bool {
        self.assignments_to(holder).all(|own| own.value == Assigned::Value(value) || own.value == Assigned::Unknown)
    }

    /// Whether it holds a value whenever the instruction `at` is reached.
    pub(super) fn holds(&self, function: &Function<'_>, holder: Holder, value: ValueId, at: ValueId) -> bool {
        let place = |instruction: ValueId| (function[instruction].block, function[instruction].position);
        let last_in: FxHashMap<_, _> = self.assignments_to(holder).map(|own| (place(own.before).0, own)).collect();
        let is_it = |own: &Assignment| own.value == Assigned::Value(value) && own.part == holder.part;
        if let Some(own) = self
            .assignments_to(holder)
            .rfind(|own| place(own.before).0 == place(at).0 && place(own.before) <= place(at))
        {
            return is_it(own);
        }
        let (skeleton, mut seen, mut pending) =
            (function.skeleton(), FxHashSet::default(), Vec::from_iter(place(at).0));
        while let Some(block) = pending.pop() {
            let before = skeleton.graph.predecessors(block);
            if before.is_empty() || seen.len() > MAX_BLOCKS {
                return false;
            }
            for &from in before.iter().filter(|&&from| seen.insert(from)) {
                match last_in.get(&Some(from)) {
                    Some(own) if !is_it(own) => return false,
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
