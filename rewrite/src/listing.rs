//! A function as its text has it: which token is which value or block, and how types are spelled.

use std::sync::OnceLock;

use depan_ir::text::{Name, Token, TokenKind, leads, range_of, tokens};
use depan_ir::{BlockId, ControlFlow, Function, Module, Op, Scalar, Type, ValueId};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

/// A module with its text.
pub(crate) struct Source<'m, 's> {
    pub text: &'s str,
    pub module: &'m Module<'s>,
    /// How its lines end.
    pub newline: &'static str,
    survey: OnceLock<Survey<'s>>,
}

/// What takes a pass over all tokens to find out.
#[derive(Default)]
struct Survey<'s> {
    type_names: FxHashSet<Name<'s>>,
    has_use_list_orders: bool,
    triple: Option<&'s str>,
    /// Each value of the attribute `target-features`.
    feature_lists: Vec<&'s str>,
}

impl<'m, 's> Source<'m, 's> {
    pub fn new(text: &'s str, module: &'m Module<'s>) -> Self {
        let first = text.find(['\r', '\n']).map_or("", |at| &text[at..]);
        let newline = ["\r\n", "\r"].into_iter().find(|end| first.starts_with(end)).unwrap_or("\n");
        Self { text, module, newline, survey: OnceLock::new() }
    }

    pub fn triple(&self) -> Option<&'s str> {
        self.survey().triple.filter(|triple| !triple.is_empty())
    }

    /// Whether the module lists the features of its target, and each list has this one.
    pub fn has_feature(&self, feature: &str) -> bool {
        let lists = &self.survey().feature_lists;
        !lists.is_empty() && lists.iter().all(|list| list.split(',').contains(&feature))
    }

    fn survey(&self) -> &Survey<'s> {
        self.survey.get_or_init(|| {
            let mut survey = Survey::default();
            for (first, _, third) in tokens(self.text).tuple_windows() {
                survey.has_use_list_orders |= matches!(third.text, "uselistorder" | "uselistorder_bb");
                if first.kind == TokenKind::Local && third.text == "type" {
                    survey.type_names.insert(Name::of(first.text));
                }
                match first.text {
                    "triple" => survey.triple = Some(third.text.trim_matches('"')),
                    "\"target-features\"" => survey.feature_lists.push(third.text.trim_matches('"')),
                    _ => {}
                }
            }
            survey
        })
    }
}

/// What a local name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Local {
    Value(ValueId),
    Block(BlockId),
}

/// A local name in an instruction.
#[derive(Clone, Copy)]
pub(crate) struct Mention<'s> {
    pub token: &'s str,
    pub local: Local,
    /// In a phi, the block of its entry.
    pub from: Option<BlockId>,
}

pub(crate) struct Listing<'m, 's> {
    pub source: &'m Source<'m, 's>,
    pub function: &'m Function<'s>,
    pub flow: ControlFlow,
    index: OnceLock<Index<'s>>,
}

/// Most functions get metadata at most, and need none of this.
#[derive(Default)]
struct Index<'s> {
    locals: FxHashMap<Name<'s>, Local>,
    /// By block, as an operand is written.
    labels: Vec<String>,
    /// For each instruction, the text between the one before and itself: a label, comments and debug records.
    leads: FxHashMap<ValueId, &'s str>,
    /// How the type of each typed pointer is spelled, by its name.
    pointer_types: FxHashMap<&'s str, &'s str>,
    /// What no name in the function starts with.
    prefix: String,
}

impl<'m, 's> Listing<'m, 's> {
    pub fn new(source: &'m Source<'m, 's>, function: &'m Function<'s>, flow: ControlFlow) -> Self {
        Self { source, function, flow, index: OnceLock::new() }
    }

    fn index(&self) -> &Index<'s> {
        self.index.get_or_init(|| Index::new(self.function))
    }

    /// The instructions of a block, without the phis that promotion made.
    pub fn instructions(&self, block: BlockId) -> impl Iterator<Item = ValueId> + Clone + use<'m, 's> {
        let function = self.function;
        function[block].instructions.iter().copied().filter(|&value| !function[value].text.is_empty())
    }

    /// Those of some blocks.
    pub fn instructions_in(&self, blocks: &[BlockId]) -> impl Iterator<Item = ValueId> + Clone {
        blocks.iter().flat_map(|&block| self.instructions(block))
    }

    pub fn label(&self, block: BlockId) -> &str {
        &self.index().labels[block.index()]
    }

    pub fn lead(&self, instruction: ValueId) -> &'s str {
        self.index().leads[&instruction]
    }

    pub fn prefix(&self) -> &str {
        &self.index().prefix
    }

    /// Whether uses can be added and names replaced. Types have names of their own, which a token does not tell apart.
    pub fn can_be_restructured(&self) -> bool {
        let survey = self.source.survey();
        !survey.has_use_list_orders && !self.index().locals.keys().any(|name| survey.type_names.contains(name))
    }

    /// The values and blocks that some text of the function names.
    pub fn mentions<'t>(&self, text: &'t str, is_phi: bool) -> Vec<Mention<'t>> {
        let all = tokens(text).collect_vec();
        let local = |at: usize| self.local(all.get(at).filter(|token| token.kind == TokenKind::Local)?.text);
        let mention = |at: usize| {
            // The block in `blockaddress(@f, %block)` may be another function's, and is never a copy.
            let is_address = at >= 4 && all[at - 4].text == "blockaddress";
            let from = match (local(at).filter(|_| !is_address)?, local(at + 2)) {
                (Local::Block(from), _) | (_, Some(Local::Block(from))) if is_phi && at > 0 => Some(from),
                _ => None,
            };
            Some(Mention { token: all[at].text, local: local(at)?, from })
        };
        (0..all.len()).filter_map(mention).collect()
    }

    fn local(&self, token: &str) -> Option<Local> {
        let locals: &FxHashMap<Name<'_>, _> = &self.index().locals;
        locals.get(&Name::of(token)).copied()
    }

    /// Those of an instruction, without its own name.
    pub fn operands(&self, instruction: ValueId) -> impl Iterator<Item = Mention<'s>> + use<'s> {
        let value = &self.function[instruction];
        self.mentions(value.text, matches!(value.op, Op::Phi(_)))
            .into_iter()
            .skip(usize::from(value.text.starts_with('%')))
    }

    /// The type of a value as this module spells it, if that can be told.
    pub fn type_of(&self, value: ValueId) -> Option<String> {
        let (ty, typed) = (self.function[value].ty, &self.index().pointer_types);
        match ty.scalar()? {
            Scalar::Ptr(_) if !typed.is_empty() => {
                typed.get(&*self.function.name_of(value)).filter(|_| matches!(ty, Type::Ptr(_))).map(|&ty| ty.into())
            }
            // Each of these sizes has two types.
            Scalar::Float(16 | 128) => None,
            _ => Some(ty.to_string()),
        }
    }
}

impl<'s> Index<'s> {
    fn new(function: &'_ Function<'s>) -> Self {
        let mut index = Index { leads: leads(function).collect(), ..Index::default() };
        for block in function.block_ids() {
            let lead = function[block].instructions.iter().find_map(|value| index.leads.get(value));
            let label = lead.and_then(|lead| tokens(lead).next()).filter(|token| token.kind == TokenKind::Label);
            let written = label.map_or(&*function[block].name, |token| &token.text[..token.text.len() - 1]);
            index.labels.push(format!("%{written}"));
            index.locals.insert(owned(Name::of(written)), Local::Block(block));
        }
        let results = function.instructions().filter(|&value| function[value].ty != Type::Void);
        for value in
            function.arguments.iter().copied().chain(results).filter(|&value| function.slot_of(value).is_none())
        {
            index.locals.insert(owned(Name::of(&function.name_of(value))), Local::Value(value));
        }
        let is_free = |prefix: &String| {
            !index.locals.keys().any(|name| matches!(name, Name::Text(text) if text.starts_with(prefix)))
        };
        let prefixes = std::iter::once("depan.".to_owned()).chain((2..).map(|number| format!("depan{number}.")));
        index.prefix = prefixes.into_iter().find(is_free).unwrap_or_default();
        if function.text.contains('*') {
            index.pointer_types = pointer_types(function.text);
        }
        index
    }
}

fn owned(name: Name<'_>) -> Name<'static> {
    match name {
        Name::Number(number) => Name::Number(number),
        Name::Text(text) => Name::Text(text.into_owned().into()),
    }
}

/// The types in `T* %p`, `phi T* [ %p` and `%p = phi T*`, by the name of the pointer.
fn pointer_types(text: &str) -> FxHashMap<&str, &str> {
    let (all, mut types) = (tokens(text).collect_vec(), FxHashMap::default());
    for end in all.iter().positions(|token| token.text == "*") {
        let next = all[end + 1..].iter().find(|token| token.text != "[");
        let Some(next) = next.filter(|next| matches!(next.kind, TokenKind::Local | TokenKind::Global)) else {
            continue;
        };
        let Some(start) = start_of_type(&all[..end]) else { continue };
        let ty = &text[range_of(all[start].text, text).start..range_of(all[end].text, text).end];
        if start >= 3 && all[start - 1].text == "phi" {
            types.insert(all[start - 3].text, ty);
        }
        // The next line may start with a name, and a call has the type of its result before the callee.
        let after = all[end + 1..].iter().skip_while(|token| !std::ptr::eq(*token, next)).nth(1);
        if after.is_none_or(|after| !matches!(after.text, "=" | "(")) {
            types.insert(next.text, ty);
        }
    }
    types
}

/// The position of the first token of the type that ends with the last of `before`.
fn start_of_type(before: &[Token<'_>]) -> Option<usize> {
    let mut depth = 0u32;
    for (at, token) in before.iter().enumerate().rev() {
        match token.text {
            ")" | "]" | "}" | ">" => depth += 1,
            "(" => depth = depth.checked_sub(1)?,
            "[" | "{" | "<" if depth == 1 => return Some(at),
            "[" | "{" | "<" => depth = depth.checked_sub(1)?,
            "*" | "addrspace" => {}
            _ if depth == 0 => return Some(at),
            _ => {}
        }
    }
    None
}
