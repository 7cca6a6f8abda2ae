//! The metadata that the instructions of one function gain.

use std::collections::BTreeMap;

use depan_ir::text::attach;
use depan_ir::{BlockId, ValueId};
use rustc_hash::FxHashMap;

use crate::independence::AliasScope;
use crate::listing::Listing;
use crate::loop_view::LoopView;
use crate::metadata::{ACCESS_GROUP, ALIAS_SCOPE, ANNOTATED, Appendix, LOOP, NOALIAS};
use crate::renaming::Place;
use crate::transformation::{Annotation, Transformation};

/// Which copy of an instruction is meant. An instruction outside all cloned loops counts as fast.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum LoopCopy {
    Fast,
    Slow,
}

#[derive(Default)]
pub(super) struct Attachments {
    /// The nodes that each instruction gains, by the kind of attachment.
    added_nodes: FxHashMap<(ValueId, LoopCopy), BTreeMap<&'static str, Vec<String>>>,
    /// The `!llvm.loop` node of each latch.
    loop_nodes: FxHashMap<(BlockId, LoopCopy), String>,
}

impl Attachments {
    /// Notes the metadata of a transformation. Returns the calls that have to declare its alias scopes before the loop.
    pub fn add_transformation(
        &mut self,
        listing: &Listing<'_, '_>,
        transformation: &Transformation,
        appendix: &mut Appendix<'_, '_>,
    ) -> Vec<String> {
        let annotated_mark = transformation.changes_code().then(|| appendix.tuple([format!("!\"{ANNOTATED}\"")]));
        let mut properties = Vec::from_iter(annotated_mark.clone());
        let mut declarations = Vec::new();
        match &transformation.annotation {
            Annotation::None => {}
            Annotation::ParallelAccesses(accesses) => {
                let group = appendix.new_access_group();
                self.add_node(accesses, LoopCopy::Fast, ACCESS_GROUP, &group);
                // A promise that needs no new code also holds in the slow copy of any loop around or inside this one.
                if !transformation.changes_code() {
                    self.add_node(accesses, LoopCopy::Slow, ACCESS_GROUP, &group);
                }
                properties.push(appendix.tuple(["!\"llvm.loop.parallel_accesses\"", &group]));
            }
            Annotation::AliasScopes(scopes) => declarations = self.add_alias_scopes(scopes, appendix),
        }

        let lp = LoopView::new(listing, transformation.loop_id);
        let fast_node = appendix.new_loop_node(lp.metadata_node(), properties);
        let slow_node = if transformation.is_versioned() {
            appendix.new_loop_node(lp.metadata_node(), annotated_mark)
        } else {
            fast_node.clone()
        };
        for &latch in lp.latches() {
            self.loop_nodes.insert((latch, LoopCopy::Fast), fast_node.clone());
            self.loop_nodes.insert((latch, LoopCopy::Slow), slow_node.clone());
        }
        declarations
    }

    /// Returns the calls that declare the scopes. A slow copy has no such calls, and so gets no scopes.
    fn add_alias_scopes(&mut self, scopes: &[AliasScope], appendix: &mut Appendix<'_, '_>) -> Vec<String> {
        let (nodes, declarations) = appendix.new_alias_scopes(scopes.len());
        for (scope, node) in scopes.iter().zip(&nodes) {
            self.add_node(&scope.writes, LoopCopy::Fast, ALIAS_SCOPE, node);
            self.add_node(&scope.independent, LoopCopy::Fast, NOALIAS, node);
        }
        declarations
    }

    fn add_node(&mut self, instructions: &[ValueId], copy: LoopCopy, kind: &'static str, node: &str) {
        for &instruction in instructions {
            self.added_nodes.entry((instruction, copy)).or_default().entry(kind).or_default().push(node.to_owned());
        }
    }

    /// Adds to the `text` of an instruction the metadata that the instruction has at a place.
    pub fn apply(
        &self,
        mut text: String,
        instruction: ValueId,
        place: Place,
        listing: &Listing<'_, '_>,
        appendix: &mut Appendix<'_, '_>,
    ) -> String {
        let copy = if place.slow_copy_of.is_some() { LoopCopy::Slow } else { LoopCopy::Fast };
        if let Some(nodes_by_kind) = self.added_nodes.get(&(instruction, copy)) {
            for (kind, nodes) in nodes_by_kind {
                text = appendix.extend_attachment(&text, kind, nodes);
            }
        }
        if listing.function[instruction].op.is_terminator()
            && let Some(loop_node) = self.loop_nodes.get(&(place.block, copy))
        {
            text = attach(&text, LOOP, loop_node);
        }
        text
    }
}
