//! Instructions as LLVM prints them on their own, which is not quite as they stand in the file.

use depan_ir::lines::lines;
use depan_ir::{Function, MetadataId, Module, ValueId};
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// The named metadata that compilers write when there is no debug information.
const NAMED: [&str; 6] = [
    "llvm.commandline",
    "llvm.dependent-libraries",
    "llvm.errno.tbaa",
    "llvm.ident",
    "llvm.linker.options",
    "llvm.module.flags",
];

/// Spells the instructions of one function.
pub struct Spelling<'a> {
    function: &'a Function<'a>,
    /// LLVM numbers the module's metadata and then that of this function alone. Empty if that cannot be followed.
    numbers: FxHashMap<MetadataId, usize>,
}

impl<'a> Spelling<'a> {
    pub fn new(module: &Module<'_>, function: &'a Function<'a>) -> Self {
        let named = NAMED.iter().flat_map(|name| module.named_metadata(name)).copied().sorted();
        let attached = function.instructions().flat_map(|id| function[id].text.split(" !").skip(1));
        let roots = named.chain(attached.filter_map(|rest| Some(leading_node(rest)?.0)));
        Self { function, numbers: preorder(module, roots.collect()).unwrap_or_default() }
    }

    /// The instruction with single spaces, `ptr`, a name for its result, an explicit alignment, and metadata renumbered.
    pub fn of(&self, id: ValueId) -> String {
        let instruction = &self.function[id];
        let mut text = lines(instruction.text).join("\n");
        if !text.contains(['"', ';']) {
            text = text.replace(',', ", ").split_whitespace().join(" ").replace(" ,", ",");
            text = text.split(' ').map(|word| float_literal(word).unwrap_or(word.into())).join(" ");
            text = with_opaque_pointers(&text).replace(" to label ", "\n          to label ");
        }
        let name = self.function.name_of(id);
        if name.starts_with('%') && !text.starts_with('%') {
            text = format!("{name} = {text}");
        }
        if let Some(access) = instruction.op.access().or(self.function.promoted_access(id))
            && !text.contains(", align ")
        {
            text.insert_str(text.find(", !").unwrap_or(text.len()), &format!(", align {}", access.align));
        }
        // For an instruction with a metadata operand LLVM numbers the whole module, as it did when writing the file.
        if text.contains("metadata !") {
            return text;
        }
        let renumbered =
            |part| leading_node(part).and_then(|(id, rest)| Some(format!("{}{rest}", self.numbers.get(&id)?)));
        text.split(" !").map(|part| renumbered(part).unwrap_or(part.into())).join(" !")
    }
}

/// A decimal literal, with any punctuation after it, in the form `1.500000e+00`, if that loses nothing.
fn float_literal(word: &str) -> Option<String> {
    let (literal, punctuation) = word.split_at(word.trim_end_matches([',', ')', '>']).len());
    if !literal.contains('.') {
        return None;
    }
    let value: f64 = literal.parse().ok()?;
    let short = format!("{value:.6e}");
    if short.parse() != Ok(value) {
        return None;
    }
    let (digits, exponent) = short.split_once('e')?;
    Some(format!("{digits}e{:+03}{punctuation}", exponent.parse::<i32>().ok()?))
}

/// `text` with `ptr` for each typed pointer, such as `[4 x i8]**`. Pointers to functions or other address spaces stay.
fn with_opaque_pointers(text: &str) -> String {
    let mut parts = text.split('*');
    let mut result = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let mut nesting = 0;
        let before_type = result.rfind(|character| {
            nesting += i32::from("]}>".contains(character)) - i32::from("[{<".contains(character));
            nesting < 0 || nesting == 0 && " (".contains(character)
        });
        match before_type {
            Some(position) if !result.ends_with(')') => result.replace_range(position + 1.., "ptr"),
            _ => result.push('*'),
        }
        result.push_str(part);
    }
    result
}

/// The node whose number `text` starts with, and the rest.
fn leading_node(text: &str) -> Option<(MetadataId, &str)> {
    let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    Some((MetadataId::new(digits.parse::<u32>().ok()? as usize), rest))
}

/// Numbers each node before its operands; `None` if one is a debug node, whose operands are not known.
fn preorder(module: &Module<'_>, mut pending: Vec<MetadataId>) -> Option<FxHashMap<MetadataId, usize>> {
    let mut numbers = FxHashMap::default();
    pending.reverse();
    while let Some(node) = pending.pop() {
        if !numbers.contains_key(&node) {
            numbers.insert(node, numbers.len());
            pending.extend(module.metadata(node)?.iter().rev().filter_map(|operand| operand.node()));
        }
    }
    Some(numbers)
}
