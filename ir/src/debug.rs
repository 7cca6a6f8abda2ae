//! What debug information and loop metadata say of the source program.

use std::borrow::Cow;

use crate::metadata::MetadataTable;
use crate::syntax::{Cursor, scan, unquote};
use crate::{ControlFlow, Function, GlobalId, Location, LoopId, MetadataId, MetadataOperand, Module, Op, ValueId};

/// Links from node to node are followed this far, which also ends a cycle.
pub(crate) const LINK_LIMIT: usize = 64;

/// The first token of a field of a node such as `!DILocation(line: 3, scope: !7)`. `label` ends in its colon.
pub(crate) fn field<'s>(node: &'s str, label: &str) -> Option<Cursor<'s>> {
    let bytes = node.as_bytes();
    let opening = scan::blanks_end(bytes, scan::name_end(bytes.strip_prefix(b"!")?, 0) + 1);
    if scan::byte_at(bytes, opening) != b'(' {
        return None;
    }
    Some(Cursor::new(node, scan::label_end(bytes, opening, label.as_bytes())?))
}

pub(crate) fn string_field<'s>(node: &'s str, label: &str) -> Option<Cow<'s, str>> {
    Some(unquote(field(node, label)?.string().ok()?)).filter(|text| !text.is_empty())
}

pub(crate) fn number_field(node: &str, label: &str) -> Option<u32> {
    field(node, label)?.text().parse().ok()
}

impl<'s> MetadataTable<'s> {
    /// The text of the node that a field refers to.
    pub(crate) fn follow(&self, node: &'s str, label: &str) -> Option<&'s str> {
        let value = field(node, label)?;
        match value.node_id() {
            Some(id) => Some(self.node(id)?.text),
            None => Some(&node[value.start..]),
        }
    }

    /// The name of the file of a node, or of the nearest scope around it that has one.
    fn file_of(&self, node: &'s str) -> Option<Cow<'s, str>> {
        let scopes = std::iter::successors(Some(node), |scope| self.follow(scope, "scope:"));
        string_field(scopes.take(LINK_LIMIT).find_map(|scope| self.follow(scope, "file:"))?, "filename:")
    }

    /// The operands of the property `name` in the list of an `!llvm.loop` node.
    pub(crate) fn loop_property(&self, node: Option<MetadataId>, name: &str) -> Option<&[MetadataOperand<'s>]> {
        self.tuple(node?)?.iter().find_map(|operand| match self.tuple(operand.node()?)? {
            [MetadataOperand::Str(key), operands @ ..] if *key == name => Some(operands),
            _ => None,
        })
    }
}

/// What the `!llvm.loop` metadata of a loop says.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoopMarks<'s> {
    /// Where the loop statement starts.
    pub start: Option<Location<'s>>,
    /// Whether the vectorizer made the loop, as a vector loop or as the scalar remainder of one.
    pub vectorized: bool,
    /// Whether unrolling is forbidden: because it has been done, or because a pragma or `-fno-unroll-loops` says so.
    pub unroll_disabled: bool,
}

impl<'s> Module<'s> {
    /// The place that a debug node names: a location, function, variable or block. For inlined code this is the place
    /// in the inlined function. `None` for line 0, which marks code of the compiler's own.
    pub fn location(&self, id: MetadataId) -> Option<Location<'s>> {
        self.location_in(id, |node| self.metadata.file_of(node))
    }

    /// [`Self::location`] for one node after another. Most have the scope of the one before, whose file it keeps.
    pub fn locator(&self) -> impl FnMut(MetadataId) -> Option<Location<'s>> {
        let mut latest: Option<(MetadataId, Option<Cow<'s, str>>)> = None;
        move |id| {
            self.location_in(id, |node| {
                let scope = node.starts_with("!DILocation(").then(|| field(node, "scope:")?.node_id()).flatten();
                let Some(scope) = scope else { return self.metadata.file_of(node) };
                latest.take_if(|(known, _)| *known != scope);
                latest.get_or_insert_with(|| (scope, self.metadata.file_of(node))).1.clone()
            })
        }
    }

    fn location_in(
        &self,
        id: MetadataId,
        file_of: impl FnOnce(&'s str) -> Option<Cow<'s, str>>,
    ) -> Option<Location<'s>> {
        let node = self.metadata.node(id)?.text;
        let line = number_field(node, "line:").filter(|&line| line > 0)?;
        Some(Location { file: file_of(node)?, line, column: number_field(node, "column:").unwrap_or(0) })
    }

    /// The location of the call that the code at location `id` was inlined into.
    pub fn inlined_at(&self, id: MetadataId) -> Option<MetadataId> {
        field(self.metadata.node(id)?.text, "inlinedAt:")?.node_id()
    }

    /// Where a function is defined.
    pub fn location_of_function(&self, function: &Function<'_>) -> Option<Location<'s>> {
        self.location(self[function.global].debug_info?)
    }

    /// Where the loop statement starts, or the call that it was inlined at if only that is in the function's own file.
    pub fn location_of_loop(&self, function: &Function<'_>, flow: &ControlFlow, id: LoopId) -> Option<Location<'s>> {
        let places = || self.calls_around(self.node_of_loop(function, flow, id)).filter_map(|node| self.location(node));
        let in_same_file =
            self.location_of_function(function).and_then(|home| places().find(|place| place.file == home.file));
        in_same_file.or_else(|| places().next())
    }

    /// The name of a global variable or function in the source.
    pub fn source_name(&self, global: GlobalId) -> Option<Cow<'s, str>> {
        let node = self.metadata.node(self[global].debug_info?)?.text;
        let node = self.metadata.follow(node, "var:").unwrap_or(node);
        // Each member of a common block has a node, and none names the whole.
        let is_member = self.metadata.follow(node, "scope:").is_some_and(|scope| scope.contains("DICommonBlock("));
        if is_member { None } else { string_field(node, "name:") }
    }

    /// What the metadata on the latches of a loop says of it.
    pub fn loop_marks(&self, function: &Function<'_>, flow: &ControlFlow, id: LoopId) -> LoopMarks<'s> {
        let node = flow[id].latches.iter().find_map(|&latch| function[latch].loop_metadata);
        let operands = node.and_then(|node| self.metadata(node)).unwrap_or_default();
        let property = |name| self.metadata.loop_property(node, name);
        LoopMarks {
            start: operands.iter().find_map(|operand| self.location(operand.node()?)),
            vectorized: property("llvm.loop.isvectorized").is_some_and(|value| value != [MetadataOperand::Int(0)]),
            unroll_disabled: property("llvm.loop.unroll.disable").is_some(),
        }
    }

    /// The instructions of a loop that are in an access group which its `llvm.loop.parallel_accesses` lists. `None` if
    /// its latches do not all have that property.
    pub fn parallel_accesses(&self, function: &Function<'_>, flow: &ControlFlow, id: LoopId) -> Option<Vec<ValueId>> {
        let node = function[*flow[id].latches.first()?].loop_metadata;
        let listed = self.metadata.loop_property(node, "llvm.loop.parallel_accesses")?;
        if flow[id].latches.iter().any(|&latch| function[latch].loop_metadata != node) {
            return None;
        }
        let is_listed = |group: MetadataId| listed.iter().any(|operand| operand.node() == Some(group));
        // An attachment is one group, or a list of them.
        let is_in_listed = |groups: MetadataId| {
            let members = self.metadata(groups).unwrap_or_default().iter().filter_map(|operand| operand.node());
            members.chain([groups]).any(is_listed)
        };
        let groups_of = |value: ValueId| match &function[value].op {
            Op::Call(call) => call.tags.groups,
            op => op.access()?.tags.groups,
        };
        let instructions = flow.blocks_of(id).iter().flat_map(|&block| function[block].instructions.iter().copied());
        Some(instructions.filter(|&value| groups_of(value).is_some_and(is_in_listed)).collect())
    }
}

impl<'s> Function<'s> {
    /// The variable of the source that a value holds or, for a stack slot, is the address of.
    pub fn source_name(&self, id: ValueId) -> Option<Cow<'s, str>> {
        string_field(self.variable(id)?, "name:")
    }

    /// Ties values to variables. A value keeps the first that it is given.
    pub(crate) fn add_variables(&mut self, variables: impl IntoIterator<Item = (ValueId, &'s str)>) {
        self.variables.extend(variables);
        self.variables.sort_by_key(|&(value, _)| value);
        self.variables.dedup_by_key(|&mut (value, _)| value);
    }

    /// The text of the debug node of the variable that a value is tied to.
    pub(crate) fn variable(&self, id: ValueId) -> Option<&'s str> {
        let position = self.variables.binary_search_by_key(&id, |&(value, _)| value).ok()?;
        let (_, node) = self.variables[position];
        Some(node)
    }
}
