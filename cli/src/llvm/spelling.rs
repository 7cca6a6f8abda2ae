//! Instructions as LLVM prints them on their own, which is not quite as they stand in the file.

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

    /// The instruction with single spaces, a name for its result, an explicit alignment, and metadata renumbered.
    pub fn of(&self, id: ValueId) -> String {
        let instruction = &self.function[id];
        let mut text = instruction.text.to_owned();
        if !text.contains(['"', ';']) {
            text = text.replace(',', ", ").split_whitespace().join(" ").replace(" ,", ",");
            text = text.replace(" to label ", "\n          to label ");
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
