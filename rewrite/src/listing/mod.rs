//! A function as its text has it: which token is which value or block, and how types are spelled.

mod module_text;
mod typed_pointers;

use std::sync::OnceLock;

use depan_ir::text::{Name, TokenKind, leads, tokens};
use depan_ir::{BlockId, ControlFlow, Function, Op, Scalar, Type, ValueId};
use itertools::Itertools;
use rustc_hash::FxHashMap;

pub(crate) use module_text::ModuleText;

/// What a local name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Local {
    Value(ValueId),
    Block(BlockId),
}

/// One occurrence of a local name in the text.
#[derive(Clone, Copy)]
pub(crate) struct Mention<'s> {
    pub token: &'s str,
    pub local: Local,
    /// For either name in a phi's `[ value, block ]`, that block.
    pub incoming_block: Option<BlockId>,
}

/// A function with its text and its control flow.
pub(crate) struct Listing<'m, 's> {
    pub source: &'m ModuleText<'m, 's>,
    pub function: &'m Function<'s>,
    pub flow: ControlFlow,
    /// Made on demand, since most functions get metadata at most.
    index: OnceLock<TextIndex<'s>>,
}

#[derive(Default)]
struct TextIndex<'s> {
    locals: FxHashMap<Name<'s>, Local>,
    /// The label of each block, as an operand.
    labels: Vec<String>,
    text_before: FxHashMap<ValueId, &'s str>,
    /// How the type of each typed pointer is spelled, by the pointer's name.
    pointer_types: FxHashMap<&'s str, &'s str>,
    unused_prefix: String,
}

impl<'m, 's> Listing<'m, 's> {
    pub fn new(source: &'m ModuleText<'m, 's>, function: &'m Function<'s>, flow: ControlFlow) -> Self {
        Self { source, function, flow, index: OnceLock::new() }
    }

    fn index(&self) -> &TextIndex<'s> {
        self.index.get_or_init(|| TextIndex::new(self.function))
    }

    /// The instructions of a block, without the phis that promotion made.
    pub fn instructions(&self, block: BlockId) -> impl Iterator<Item = ValueId> + Clone + use<'m, 's> {
        let function = self.function;
        function[block].instructions.iter().copied().filter(|&value| !function[value].text.is_empty())
    }

    /// The label of a block, as an operand.
    pub fn label(&self, block: BlockId) -> &str {
        &self.index().labels[block.index()]
    }

    /// The text between an instruction and the one before: a label, comments and debug records.
    pub fn text_before(&self, instruction: ValueId) -> &'s str {
        self.index().text_before[&instruction]
    }

    /// A prefix for new names, with which no name in the function starts.
    pub fn unused_prefix(&self) -> &str {
        &self.index().unused_prefix
    }

    /// Whether uses can be added and names replaced. A new use would make a `uselistorder` directive invalid. A type may
    /// have the same name as a value, and a token does not tell which of the two it means.
    pub fn can_be_restructured(&self) -> bool {
        !self.source.has_use_list_orders() && !self.index().locals.keys().any(|name| self.source.has_type_named(name))
    }

    /// The values and blocks that some text of the function names. No mention has an incoming block.
    pub fn mentions_in_text<'t>(&self, text: &'t str) -> Vec<Mention<'t>> {
        self.mentions(text, false)
    }

    /// The values and blocks that an instruction names, its own result first.
    pub fn mentions_in_instruction(&self, instruction: ValueId) -> Vec<Mention<'s>> {
        let definition = &self.function[instruction];
        self.mentions(definition.text, matches!(definition.op, Op::Phi(_)))
    }

    /// The values and blocks that an instruction uses.
    pub fn operands(&self, instruction: ValueId) -> impl Iterator<Item = Mention<'s>> + use<'s> {
        let names_result = self.function[instruction].text.starts_with('%');
        self.mentions_in_instruction(instruction).into_iter().skip(usize::from(names_result))
    }

    fn mentions<'t>(&self, text: &'t str, is_phi: bool) -> Vec<Mention<'t>> {
        let tokens = tokens(text).collect_vec();
        let locals: &FxHashMap<Name<'_>, Local> = &self.index().locals;
        let local_at = |position: usize| {
            let token = tokens.get(position).filter(|token| token.kind == TokenKind::Local)?;
            locals.get(&Name::of(token.text)).copied()
        };
        let mut mentions = Vec::new();
        for (position, token) in tokens.iter().enumerate() {
            let Some(local) = local_at(position) else { continue };
            // The block in `blockaddress(@f, %block)` may be another function's, and is never a copy.
            if position >= 4 && tokens[position - 4].text == "blockaddress" {
                continue;
            }
            let is_phi_operand = is_phi && position > 0;
            // In `[ %value, %block ]`, the block comes two tokens after the value.
            let incoming_block = match (local, local_at(position + 2)) {
                (Local::Block(block), _) | (_, Some(Local::Block(block))) if is_phi_operand => Some(block),
                _ => None,
            };
            mentions.push(Mention { token: token.text, local, incoming_block });
        }
        mentions
    }

    pub fn has_typed_pointers(&self) -> bool {
        !self.index().pointer_types.is_empty()
    }

    /// The type of a value as this module spells it, if that can be told.
    pub fn type_of(&self, value: ValueId) -> Option<String> {
        let ty = self.function[value].ty;
        let pointer_types = &self.index().pointer_types;
        match ty.scalar()? {
            Scalar::Ptr(_) if !pointer_types.is_empty() => match ty {
                Type::Ptr(_) => pointer_types.get(&*self.function.name_of(value)).map(|&spelling| spelling.into()),
                // A vector of typed pointers.
                _ => None,
            },
            // Each of these sizes has two types.
            Scalar::Float(16 | 128) => None,
            _ => Some(ty.to_string()),
        }
    }
}

impl<'s> TextIndex<'s> {
    fn new(function: &Function<'s>) -> Self {
        let mut index = TextIndex { text_before: leads(function).collect(), ..TextIndex::default() };
        for block in function.block_ids() {
            let label = index.written_label(function, block).unwrap_or(&function[block].name);
            index.labels.push(format!("%{label}"));
            index.locals.insert(owned_name(label), Local::Block(block));
        }
        let results = function.instructions().filter(|&value| function[value].ty != Type::Void);
        for value in function.arguments.iter().copied().chain(results) {
            let is_phi_of_promotion = function.slot_of(value).is_some();
            if !is_phi_of_promotion {
                index.locals.insert(owned_name(&function.name_of(value)), Local::Value(value));
            }
        }
        index.unused_prefix = index.find_unused_prefix();
        if function.text.contains('*') {
            index.pointer_types = typed_pointers::pointer_types(function.text);
        }
        index
    }

    /// A block's label as the text spells it, without the colon. `None` if the label is implicit.
    fn written_label(&self, function: &Function<'s>, block: BlockId) -> Option<&'s str> {
        let before_block = function[block].instructions.iter().find_map(|value| self.text_before.get(value))?;
        let label = tokens(before_block).next().filter(|token| token.kind == TokenKind::Label)?;
        Some(&label.text[..label.text.len() - 1])
    }

    fn find_unused_prefix(&self) -> String {
        let mut prefix = "depan.".to_owned();
        let mut number = 1;
        while self.locals.keys().any(|name| matches!(name, Name::Text(text) if text.starts_with(&prefix))) {
            number += 1;
            prefix = format!("depan{number}.");
        }
        prefix
    }
}

fn owned_name(token: &str) -> Name<'static> {
    match Name::of(token) {
        Name::Number(number) => Name::Number(number),
        Name::Text(text) => Name::Text(text.into_owned().into()),
    }
}
