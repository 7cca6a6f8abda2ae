//! The metadata nodes of a module. Tuples are read with the module; debug nodes stay text until they are asked for.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::MetadataId;

/// One element of a metadata tuple.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MetadataOperand<'s> {
    /// A numbered node.
    Node(MetadataId),
    /// A string, without its quotes. Escapes are left as written.
    Str(&'s str),
    /// An integer constant that fits 64 bits, sign-extended from its width.
    Int(i64),
    /// Anything else, such as `null` or a node written in place.
    Other,
}

impl MetadataOperand<'_> {
    /// The node, if it is one.
    pub fn node(self) -> Option<MetadataId> {
        match self {
            Self::Node(id) => Some(id),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct MetadataNode<'s> {
    pub id: MetadataId,
    /// From the `!` that opens it.
    pub text: &'s str,
    /// Its part of the table's operands, if it is a tuple.
    pub operands: Option<Range<u32>>,
}

#[derive(Debug, Default)]
pub(crate) struct MetadataTable<'s> {
    /// In order of id, which is the number in the text.
    pub nodes: Vec<MetadataNode<'s>>,
    pub operands: Vec<MetadataOperand<'s>>,
    pub named: FxHashMap<&'s str, Vec<MetadataId>>,
}

impl<'s> MetadataTable<'s> {
    pub fn node(&self, id: MetadataId) -> Option<&MetadataNode<'s>> {
        // Compilers number their nodes without gaps.
        let direct = self.nodes.get(id.index()).filter(|node| node.id == id);
        direct.or_else(|| Some(&self.nodes[self.nodes.binary_search_by_key(&id, |node| node.id).ok()?]))
    }

    #[inline]
    pub fn defines(&self, id: MetadataId) -> bool {
        let has_no_gaps = self.nodes.last().is_some_and(|last| last.id.index() + 1 == self.nodes.len());
        if has_no_gaps { id.index() < self.nodes.len() } else { self.node(id).is_some() }
    }

    pub fn tuple(&self, id: MetadataId) -> Option<&[MetadataOperand<'s>]> {
        let range = self.node(id)?.operands.as_ref()?;
        Some(&self.operands[range.start as usize..range.end as usize])
    }
}
