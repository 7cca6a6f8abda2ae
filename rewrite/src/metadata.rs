//! Attachments, and the nodes and declarations that go at the end of the module.

use depan_ir::text::{Edits, Token, TokenKind, attach, attachment};
use depan_ir::{MetadataId, MetadataOperand, Module};
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::listing::Source;

/// The property of a loop that has had its treatment, so that a second run leaves it alone.
pub(crate) const ANNOTATED: &str = "depan.annotated";

pub(crate) const GROUPS: &str = "!llvm.access.group";
pub(crate) const SCOPES: &str = "!alias.scope";
pub(crate) const NOALIAS: &str = "!noalias";
pub(crate) const LOOP: &str = "!llvm.loop";

fn node_in(token: Token<'_>) -> Option<MetadataId> {
    let number: u32 = token.text[1..].parse().ok().filter(|_| token.kind == TokenKind::Metadata)?;
    Some(MetadataId::new(number as usize))
}

/// Whether each attachment that may have to be added to is a numbered tuple, and not one that is written in place.
pub(crate) fn can_extend(module: &Module<'_>, instruction: &str) -> bool {
    [GROUPS, SCOPES, NOALIAS, LOOP].into_iter().all(|kind| {
        attachment(instruction, kind).is_none_or(|token| {
            let operands = node_in(token).and_then(|node| module.metadata(node));
            operands.is_some_and(|all| (kind != LOOP || !all.is_empty()) && all.iter().all(|own| own.node().is_some()))
        })
    })
}

/// The operands of a property of a loop.
pub(crate) fn property<'m, 's>(
    module: &'m Module<'s>,
    node: Option<MetadataId>,
    name: &str,
) -> Option<&'m [MetadataOperand<'s>]> {
    module.metadata(node?)?.iter().find_map(|operand| match module.metadata(operand.node()?)? {
        [MetadataOperand::Str(key), operands @ ..] if *key == name => Some(operands),
        _ => None,
    })
}

/// What is added at the end of a module.
pub(crate) struct Appendix<'m, 's> {
    source: &'m Source<'m, 's>,
    declarations: IndexSet<String>,
    nodes: Vec<String>,
    /// The numbers of the tuples, by their operands.
    tuples: FxHashMap<String, String>,
}

impl<'m, 's> Appendix<'m, 's> {
    pub fn new(source: &'m Source<'m, 's>) -> Self {
        Self { source, declarations: IndexSet::new(), nodes: Vec::new(), tuples: FxHashMap::default() }
    }

    /// Declares a function, unless the module has that name, and gives the name as an operand.
    pub fn function(&mut self, result: &str, name: &str, parameters: &str) -> String {
        let escaped = |byte: u8| match byte {
            b' '..=b'~' if !b"\"\\".contains(&byte) => char::from(byte).to_string(),
            _ => format!("\\{byte:02X}"),
        };
        let is_plain = |byte: u8| byte == b'.' || byte.is_ascii_alphanumeric();
        let operand = if name.starts_with("llvm.") && name.bytes().all(is_plain) {
            format!("@{name}")
        } else {
            format!("@\"{}\"", name.bytes().map(escaped).format(""))
        };
        if self.source.module.globals.iter().all(|global| global.name != name) {
            self.declarations.insert(format!("declare {result} {operand}({parameters})"));
        }
        operand
    }

    /// Adds the node that `text` gives for its number.
    fn node(&mut self, text: impl FnOnce(&str) -> String) -> String {
        let name = format!("!{}", self.source.module.unused_metadata_id().index() + self.nodes.len());
        self.nodes.push(format!("{name} = {}", text(&name)));
        name
    }

    pub fn tuple(&mut self, operands: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
        let operands = operands.into_iter().join(", ");
        self.tuples.get(&operands).cloned().unwrap_or_else(|| {
            let name = self.node(|_| format!("!{{{operands}}}"));
            self.tuples.entry(operands).or_insert(name).clone()
        })
    }

    pub fn access_group(&mut self) -> String {
        self.node(|_| "distinct !{}".into())
    }

    /// A node that is like no other: a loop, a domain or a scope.
    pub fn unique(&mut self, operands: impl IntoIterator<Item = String>) -> String {
        self.node(|name| format!("distinct !{{{}}}", std::iter::once(name.to_owned()).chain(operands).join(", ")))
    }

    /// The node of a loop with the properties of `old`, and more.
    pub fn loop_node(&mut self, old: Option<MetadataId>, more: impl IntoIterator<Item = String>) -> String {
        let kept = self.members(old).into_iter().skip(1);
        self.unique(kept.chain(more))
    }

    fn members(&self, list: Option<MetadataId>) -> Vec<String> {
        let operands = list.and_then(|list| self.source.module.metadata(list)).unwrap_or_default();
        operands.iter().filter_map(|operand| operand.node()).map(|node| format!("!{}", node.index())).collect()
    }

    /// An instruction with more members in one of its lists.
    pub fn extend(&mut self, instruction: &str, kind: &str, more: &[String]) -> String {
        let old = attachment(instruction, kind);
        let mut members = self.members(old.and_then(node_in));
        // An access group is an empty node, and stands for the list of itself.
        members.extend(old.filter(|_| kind == GROUPS && members.is_empty()).map(|token| token.text.to_owned()));
        members.extend_from_slice(more);
        match &members[..] {
            [only] if kind == GROUPS => attach(instruction, kind, only),
            _ => attach(instruction, kind, &self.tuple(members)),
        }
    }

    pub fn write(self, edits: &mut Edits<'s>) {
        let Source { text, newline, .. } = *self.source;
        if !self.nodes.is_empty() {
            let lines = self.declarations.into_iter().chain(self.nodes).join(newline);
            edits.insert_after(text, format!("{newline}{lines}{newline}"));
        }
    }
}
