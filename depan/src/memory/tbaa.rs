//! Type-based alias analysis over scalar and struct-path tags.
//!
//! # Why the answer is sound
//!
//! A tag says "the scalar type `access`, at `offset` in an object of type `base`". The front end promises that two
//! accesses to one byte, one of them a write, have tags of which one leads to the other: by stepping from a struct into
//! the field at the offset, and from a scalar to its parent. Tags under different roots come from different type
//! systems and promise nothing. A tag that is malformed, or in the newer format with sizes, is ignored.

use depan_ir::MetadataOperand::{Int, Node, Str};
use depan_ir::{MetadataId, Module};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// A type nested deeper than this, or cyclic, is ignored.
const MAX_DEPTH: usize = 128;

/// A well-formed tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct TagId(usize);

/// A position in [`TagReader::types`].
type TypeId = usize;

/// Nodes with equal contents are one type, whatever their numbers.
#[derive(PartialEq, Eq, Hash)]
struct TypeNode<'s> {
    name: &'s str,
    /// With their offsets. A scalar's one field is its parent, and a root has none.
    fields: Vec<(TypeId, i64)>,
}

#[derive(PartialEq, Eq, Hash)]
struct Tag {
    /// The types and offsets passed on the way from the base type to the root.
    path: Vec<(TypeId, i64)>,
    access: TypeId,
    root: TypeId,
    immutable: bool,
    names_variables: bool,
}

impl Tag {
    /// If `other`'s base type lies on its path, whether they meet there.
    fn meets(&self, other: &Tag) -> Option<bool> {
        let (base, offset) = other.path[0];
        let &(_, own_offset) = self.path.iter().find(|&&(ty, _)| ty == base)?;
        Some(own_offset == offset || base == self.access || base == other.access)
    }
}

/// The tags of one function.
pub(super) struct Tbaa {
    tags: Vec<Tag>,
    /// Empty unless all of `!llvm.errno.tbaa` is understood.
    errno: Vec<TagId>,
}

impl Tbaa {
    /// Whether accesses with these tags cannot conflict.
    pub fn apart(&self, a: TagId, b: TagId) -> bool {
        let (a, b) = (&self.tags[a.0], &self.tags[b.0]);
        a.root == b.root && a.meets(b) != Some(true) && b.meets(a) != Some(true)
    }

    /// Whether an access with this tag cannot be to `errno`.
    pub fn excludes_errno(&self, tag: TagId) -> bool {
        !self.errno.is_empty() && self.errno.iter().all(|&errno| self.apart(tag, errno))
    }

    /// Whether the tag comes from flang, whose types stand for the variables of one procedure.
    pub fn names_variables(&self, tag: TagId) -> bool {
        self.tags[tag.0].names_variables
    }
}

/// Reads tags as they are met.
pub(super) struct TagReader<'a, 's> {
    module: &'a Module<'s>,
    types: IndexSet<TypeNode<'s>, FxBuildHasher>,
    type_of: FxHashMap<MetadataId, Option<TypeId>>,
    tags: IndexSet<Tag, FxBuildHasher>,
    tag_of: FxHashMap<MetadataId, Option<TagId>>,
}

impl<'a, 's> TagReader<'a, 's> {
    pub fn new(module: &'a Module<'s>) -> Self {
        let (types, type_of, tags, tag_of) = Default::default();
        Self { module, types, type_of, tags, tag_of }
    }

    pub fn tag(&mut self, node: MetadataId) -> Option<TagId> {
        if let Some(&known) = self.tag_of.get(&node) {
            return known;
        }
        let tag = self.read_tag(node).map(|tag| TagId(self.tags.insert_full(tag).0));
        self.tag_of.insert(node, tag);
        tag
    }

    /// Whether the tag says that its memory never changes.
    pub fn is_immutable(&self, tag: TagId) -> bool {
        self.tags[tag.0].immutable
    }

    pub fn finish(mut self) -> Tbaa {
        let errno: Option<_> =
            self.module.named_metadata("llvm.errno.tbaa").iter().map(|&node| self.tag(node)).collect();
        Tbaa { tags: self.tags.into_iter().collect(), errno: errno.unwrap_or_default() }
    }

    fn read_tag(&mut self, node: MetadataId) -> Option<Tag> {
        let (base, access, offset, flag) = match *self.module.metadata(node)? {
            [Node(base), Node(access), Int(offset)] => (self.ty(base, 0)?, self.ty(access, 0)?, offset, 0),
            [Node(base), Node(access), Int(offset), Int(flag)] => {
                (self.ty(base, 0)?, self.ty(access, 0)?, offset, flag)
            }
            // The oldest form is a scalar type, with the flag where a type has its offset.
            [Str(name), Node(parent), Int(flag)] => {
                let fields = vec![(self.ty(parent, 0)?, 0)];
                let (scalar, _) = self.types.insert_full(TypeNode { name, fields });
                (scalar, scalar, 0, flag)
            }
            [Str(_), ..] => (self.ty(node, 0)?, self.ty(node, 0)?, 0, 0),
            _ => return None,
        };
        // A type is numbered after its fields, so the walk ends.
        let step = |&(ty, offset): &(TypeId, i64)| {
            let &(field, start) = self.types[ty].fields.iter().rfind(|&&(_, start)| start <= offset)?;
            Some((field, offset.checked_sub(start)?))
        };
        let path: Vec<_> = std::iter::successors(Some((base, offset)), step).collect();
        let &(root, _) = path.last()?;
        let names_variables = self.types[root].name.starts_with("Flang");
        let is_scalar = self.types[access].fields.len() <= 1;
        let is_well_formed = is_scalar && path.contains(&(access, 0)) && self.types[root].fields.is_empty();
        is_well_formed.then_some(Tag { path, access, root, immutable: flag == 1, names_variables })
    }

    fn ty(&mut self, node: MetadataId, depth: usize) -> Option<TypeId> {
        if let Some(&known) = self.type_of.get(&node) {
            return known;
        }
        // Stays so if the node is malformed, and is what a cycle finds.
        self.type_of.insert(node, None);
        let [Str(name), ref members @ ..] = *self.module.metadata(node).filter(|_| depth < MAX_DEPTH)? else {
            return None;
        };
        let fields = members.chunks(2).map(|member| match *member {
            [Node(field), Int(offset)] => Some((self.ty(field, depth + 1)?, offset)),
            [Node(parent)] if members.len() == 1 => Some((self.ty(parent, depth + 1)?, 0)),
            _ => None,
        });
        let fields = fields.collect::<Option<_>>()?;
        let (id, _) = self.types.insert_full(TypeNode { name, fields });
        self.type_of.insert(node, Some(id));
        Some(id)
    }
}
