//! Metadata attachments, and the nodes and declarations that go at the end of the module.
//!
//! A node is passed around as the text that refers to it, such as `!12`.

use std::fmt::Display;

use depan_ir::text::{Edits, Token, TokenKind, attach, attachment};
use depan_ir::{MetadataId, MetadataOperand, Module};
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::listing::ModuleText;
use crate::probe;

/// The property of a loop that has been transformed, so that a second run leaves the loop alone.
pub(crate) const ANNOTATED: &str = "depan.annotated";

/// How the names of loop properties start by which a programmer says what is to become of a loop.
const PRAGMAS: [&str; 8] = [
    "llvm.loop.vectorize.",
    "llvm.loop.interleave.",
    "llvm.loop.unroll.count",
    "llvm.loop.unroll.enable",
    "llvm.loop.unroll.full",
    "llvm.loop.unroll_and_jam.",
    "llvm.loop.distribute.",
    "llvm.loop.parallel_accesses",
];

/// Keeps LLVM from following a value back into an earlier instance of a scope. It becomes no machine instruction.
const SCOPE_FENCE: &str = "fence syncscope(\"singlethread\") acq_rel";

pub(crate) const PARALLEL_ACCESSES: &str = "llvm.loop.parallel_accesses";

pub(crate) const ACCESS_GROUP: &str = "!llvm.access.group";
pub(crate) const ALIAS_SCOPE: &str = "!alias.scope";
pub(crate) const NOALIAS: &str = "!noalias";
pub(crate) const LOOP: &str = "!llvm.loop";

/// The node that a token such as `!12` refers to.
fn numbered_node(token: Token<'_>) -> Option<MetadataId> {
    if token.kind != TokenKind::Metadata {
        return None;
    }
    let number: u32 = token.text[1..].parse().ok()?;
    Some(MetadataId::new(number as usize))
}

fn spelled(node: MetadataId) -> String {
    format!("!{}", node.index())
}

/// Whether each attachment that may get more members is a numbered tuple of numbered nodes. [`Appendix`] can copy no other.
pub(crate) fn can_extend(module: &Module<'_>, instruction: &str) -> bool {
    for kind in [ACCESS_GROUP, ALIAS_SCOPE, NOALIAS, LOOP] {
        let Some(token) = attachment(instruction, kind) else { continue };
        let Some(operands) = numbered_node(token).and_then(|node| module.metadata(node)) else { return false };
        let lacks_self_reference = kind == LOOP && operands.is_empty();
        if lacks_self_reference || operands.iter().any(|operand| operand.node().is_none()) {
            return false;
        }
    }
    true
}

/// The operands of the property `name` in a `!llvm.loop` node.
pub(crate) fn loop_property<'m, 's>(
    module: &'m Module<'s>,
    loop_node: MetadataId,
    name: &str,
) -> Option<&'m [MetadataOperand<'s>]> {
    module.metadata(loop_node)?.iter().find_map(|property| match module.metadata(property.node()?)? {
        [MetadataOperand::Str(key), operands @ ..] if *key == name => Some(operands),
        _ => None,
    })
}

/// The names of the properties in a `!llvm.loop` node.
fn property_names<'s>(module: &Module<'s>, loop_node: MetadataId) -> impl Iterator<Item = &'s str> {
    module.metadata(loop_node).into_iter().flatten().filter_map(|property| property_name(module, property.node()?))
}

pub(crate) fn has_pragma(module: &Module<'_>, loop_node: MetadataId) -> bool {
    property_names(module, loop_node).any(|name| PRAGMAS.iter().any(|start| name.starts_with(start)))
}

fn property_name<'s>(module: &Module<'s>, property: MetadataId) -> Option<&'s str> {
    if let [MetadataOperand::Str(name), ..] = module.metadata(property)? { Some(name) } else { None }
}

/// A global's name as an operand. Any name but that of an intrinsic is quoted.
fn global_operand(name: &str) -> String {
    if name.starts_with("llvm.") && name.bytes().all(|byte| byte == b'.' || byte.is_ascii_alphanumeric()) {
        return format!("@{name}");
    }
    let escape = |byte: u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    format!("@\"{}\"", name.bytes().map(escape).format(""))
}

/// What is added at the end of a module.
pub(crate) struct Appendix<'m, 's> {
    source: &'m ModuleText<'m, 's>,
    declarations: IndexSet<String>,
    node_definitions: Vec<String>,
    /// Each tuple that is not distinct, by the text of its operands.
    tuples: FxHashMap<String, String>,
    calls_probe: bool,
}

impl<'m, 's> Appendix<'m, 's> {
    pub fn new(source: &'m ModuleText<'m, 's>) -> Self {
        Self {
            source,
            declarations: IndexSet::new(),
            node_definitions: Vec::new(),
            tuples: FxHashMap::default(),
            calls_probe: false,
        }
    }

    /// Declares a function, unless the module has that name, and returns the name as an operand.
    pub fn declare_function(&mut self, result: &str, name: &str, parameters: &str) -> String {
        let operand = global_operand(name);
        if self.source.module.globals.iter().all(|global| global.name != name) {
            self.declarations.insert(format!("declare {result} {operand}({parameters})"));
        }
        operand
    }

    /// The same for the probe.
    pub fn declare_probe(&mut self, name: &str) -> String {
        self.calls_probe = true;
        self.declare_function("void", name, "i32")
    }

    /// The name that the next node gets.
    fn next_node(&self) -> String {
        format!("!{}", self.source.module.unused_metadata_id().index() + self.node_definitions.len())
    }

    fn define_node(&mut self, definition: &str) -> String {
        let node = self.next_node();
        self.node_definitions.push(format!("{node} = {definition}"));
        node
    }

    pub fn tuple(&mut self, operands: impl IntoIterator<Item = impl Display>) -> String {
        let operands = operands.into_iter().join(", ");
        if let Some(node) = self.tuples.get(&operands) {
            return node.clone();
        }
        let node = self.define_node(&format!("!{{{operands}}}"));
        self.tuples.insert(operands, node.clone());
        node
    }

    pub fn new_access_group(&mut self) -> String {
        self.define_node("distinct !{}")
    }

    /// A distinct node whose first operand is the node itself: a loop, an alias domain or an alias scope.
    pub fn new_self_referential(&mut self, operands: impl IntoIterator<Item = String>) -> String {
        let operands = std::iter::once(self.next_node()).chain(operands).join(", ");
        self.define_node(&format!("distinct !{{{operands}}}"))
    }

    /// A `!llvm.loop` node with the properties of the node `old`, and the `added` ones.
    pub fn new_loop_node(&mut self, old: Option<MetadataId>, added: impl IntoIterator<Item = String>) -> String {
        self.new_loop_node_without(old, "", added)
    }

    /// The same without the old property that has the name `dropped`.
    pub fn new_loop_node_without(
        &mut self,
        old: Option<MetadataId>,
        dropped: &str,
        added: impl IntoIterator<Item = String>,
    ) -> String {
        let module = self.source.module;
        // The first operand is the old node itself.
        let kept = self.members(old).skip(1).filter(|&property| property_name(module, property) != Some(dropped));
        self.new_self_referential(kept.map(spelled).chain(added))
    }

    /// So many scopes of one new domain, and the instructions that declare them.
    pub fn new_alias_scopes(&mut self, count: usize) -> (Vec<String>, Vec<String>) {
        if count == 0 {
            return Default::default();
        }
        let domain = self.new_self_referential([]);
        let intrinsic = self.declare_function("void", "llvm.experimental.noalias.scope.decl", "metadata");
        let declared_scope = |_| {
            let scope = self.new_self_referential([domain.clone()]);
            (scope.clone(), format!("call void {intrinsic}(metadata {})", self.tuple([scope])))
        };
        let (scopes, calls): (_, Vec<_>) = (0..count).map(declared_scope).unzip();
        (scopes, [vec![SCOPE_FENCE.to_owned()], calls].concat())
    }

    fn members(&self, list: Option<MetadataId>) -> impl Iterator<Item = MetadataId> + use<'m, 's> {
        let operands = list.and_then(|list| self.source.module.metadata(list)).unwrap_or_default();
        operands.iter().filter_map(|operand| operand.node())
    }

    /// The text of an instruction with more members in its attachment of one kind.
    pub fn extend_attachment(&mut self, instruction: &str, kind: &str, added: &[String]) -> String {
        let old = attachment(instruction, kind);
        let mut members = self.members(old.and_then(numbered_node)).map(spelled).collect_vec();
        // An access group is an empty node, and is attached without a list if it is the only one.
        if let Some(group) = old
            && kind == ACCESS_GROUP
            && members.is_empty()
        {
            members.push(group.text.to_owned());
        }
        members.extend_from_slice(added);
        match &members[..] {
            [group] if kind == ACCESS_GROUP => attach(instruction, kind, group),
            _ => attach(instruction, kind, &self.tuple(members)),
        }
    }

    pub fn write(self, edits: &mut Edits<'s>) {
        let ModuleText { text, newline, .. } = *self.source;
        if self.calls_probe {
            probe::retract_promises(self.source, edits);
        }
        if !self.node_definitions.is_empty() {
            let lines = self.declarations.into_iter().chain(self.node_definitions).join(newline);
            edits.insert_after(text, format!("{newline}{lines}{newline}"));
        }
    }
}
