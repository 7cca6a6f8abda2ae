//! The place of an instruction or a loop in the source, with the calls that it was inlined at.

use std::borrow::Cow;

use crate::debug::{LINK_LIMIT, string_field};
use crate::{ControlFlow, Function, Location, LoopId, MetadataId, Module};

/// A place in one function of the source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame<'s> {
    /// The place.
    pub location: Location<'s>,
    /// What a relative name of its file starts from.
    pub directory: Cow<'s, str>,
    /// The name of the function, without scopes or parameters.
    pub function: Cow<'s, str>,
}

impl<'s> Module<'s> {
    /// A location, and then each call that it was inlined at.
    pub(crate) fn calls_around(&self, node: Option<MetadataId>) -> impl Iterator<Item = MetadataId> + Clone {
        std::iter::successors(node, |&node| self.inlined_at(node)).take(LINK_LIMIT)
    }

    fn scopes_of(&self, node: &'s str) -> impl Iterator<Item = &'s str> {
        std::iter::successors(Some(node), |scope| self.metadata.follow(scope, "scope:")).take(LINK_LIMIT)
    }

    fn file_of(&self, node: &'s str) -> Option<&'s str> {
        self.scopes_of(node).find_map(|scope| self.metadata.follow(scope, "file:"))
    }

    /// Whether a function comes from a header of the system, or from Rust's standard library.
    pub fn is_library_function(&self, function: &Function<'_>) -> bool {
        self[function.global]
            .debug_info
            .and_then(|node| self.metadata_text(node))
            .is_some_and(|node| self.is_of_library(node))
    }

    /// Whether a debug node is in a header of the system or in Rust's standard library.
    pub(crate) fn is_of_library(&self, node: &'s str) -> bool {
        let Some(file) = self.file_of(node) else { return false };
        let [name, directory] = ["filename:", "directory:"].map(|label| string_field(file, label).unwrap_or_default());
        let path = if name.starts_with('/') { name.into_owned() } else { format!("{directory}/{name}") };
        ["/usr/include/", "/usr/lib/", "/usr/bin/", "/rustc/"].iter().any(|start| path.starts_with(start))
            || ["/include/c++/", "/lib/rustlib/", "/lib/clang/"].iter().any(|part| path.contains(part))
    }

    /// The [calls around](Self::calls_around) a node that have a line and are in the user's code. If none is in the
    /// user's code, all that have a line.
    pub(crate) fn own_calls_around(&self, node: Option<MetadataId>) -> Vec<MetadataId> {
        let placed = self.calls_around(node).filter(|&node| self.location(node).is_some());
        let is_users = |&node: &MetadataId| self.metadata_text(node).is_some_and(|text| !self.is_of_library(text));
        let users: Vec<_> = placed.clone().filter(is_users).collect();
        if users.is_empty() { placed.collect() } else { users }
    }

    /// A location and the calls that it was inlined at, innermost first. Those in standard libraries are left out,
    /// unless there are no others.
    pub fn frames(&self, location: Option<MetadataId>) -> Vec<Frame<'s>> {
        let frame = |id: MetadataId| {
            let node = self.metadata_text(id)?;
            let subprogram = self.scopes_of(node).find(|scope| scope.starts_with("!DISubprogram"));
            Some(Frame {
                location: self.location(id)?,
                directory: string_field(self.file_of(node)?, "directory:").unwrap_or_default(),
                function: subprogram.and_then(|subprogram| string_field(subprogram, "name:")).unwrap_or_default(),
            })
        };
        self.own_calls_around(location).into_iter().filter_map(frame).collect()
    }

    /// The [frames](Self::frames) of the statement of a loop.
    pub fn frames_of_loop(&self, function: &Function<'_>, flow: &ControlFlow, id: LoopId) -> Vec<Frame<'s>> {
        self.frames(self.node_of_loop(function, flow, id))
    }

    /// Clang notes where a loop statement starts. Other compilers give that place to the branches that close the loop.
    pub(crate) fn node_of_loop(&self, function: &Function<'_>, flow: &ControlFlow, id: LoopId) -> Option<MetadataId> {
        let marks = flow[id].latches.iter().find_map(|&latch| self.metadata(function[latch].loop_metadata?));
        let start =
            marks.into_iter().flatten().filter_map(|mark| mark.node()).find(|&node| self.location(node).is_some());
        // The least inlined place comes first, and then the earliest line.
        let ranked = |node: MetadataId| {
            let calls = self.own_calls_around(Some(node));
            Some((calls.len(), self.location(*calls.first()?)?.line, node))
        };
        let closing = flow[id].latches.iter().copied().chain(flow[id].exits.iter().map(|&(from, _)| from));
        let branches = closing.filter_map(|block| ranked(function[function.terminator(block)].location?));
        let header =
            || function[flow[id].header].instructions.iter().find_map(|&value| ranked(function[value].location?));
        start.or_else(|| branches.min().or_else(header).map(|(_, _, node)| node))
    }
}
