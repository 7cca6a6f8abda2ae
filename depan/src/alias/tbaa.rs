//! Type-based alias analysis over scalar and struct-path tags.
//!
//! # Why the answer is sound
//!
//! A tag says "the scalar type `access`, at `offset` in an object of type `base`". The front end promises that two
//! accesses to one byte, one of them a write, have tags of which one leads to the other: by stepping from a struct into
//! the field at the offset, and from a scalar to its parent. Tags under different roots come from different type
//! systems and promise nothing. A tag that is malformed, or in the newer format with sizes, is ignored. The tags of
//! flang hold only [for a time](super::fortran).

use depan_ir::MetadataOperand::{Int, Node, Str};
use depan_ir::{MetadataId, MetadataOperand, Module};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

/// A type nested deeper than this, or cyclic, is ignored.
const MAX_DEPTH: usize = 128;

/// A well-formed tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct TagId(usize);

/// A position in [`TagReader::types`].
type TypeId = usize;

/// How many pairs of nodes are compared to find whether two types with one name are the same.
const MAX_COMPARISONS: u32 = 1024;

/// A type as written. Only the fields that a tag passes through are looked into, as a struct may have hundreds.
#[derive(Clone, Copy)]
struct TypeNode<'a, 's> {
    name: &'s str,
    /// Each field's type and offset. A scalar's one field is its parent, whose offset may be left out; a root has none.
    members: &'a [MetadataOperand<'s>],
}

impl TypeNode<'_, '_> {
    /// `None` stands for a field that is malformed.
    fn fields(self) -> impl DoubleEndedIterator<Item = Option<(MetadataId, i64)>> + ExactSizeIterator {
        self.members.chunks(2).map(move |member| match *member {
            [Node(field), Int(offset)] => Some((field, offset)),
            [Node(parent)] if self.members.len() == 1 => Some((parent, 0)),
            _ => None,
        })
    }
}

#[derive(PartialEq, Eq, Hash)]
struct Tag {
    /// The types and offsets passed on the way from the base type to the root.
    path: SmallVec<[(TypeId, i64); 6]>,
    access: TypeId,
    root: TypeId,
    immutable: bool,
}

/// What a tag of flang's stands for.
#[derive(Clone, Copy)]
pub(super) struct FortranTag<'s> {
    /// The mangled name of the procedure that it was made for.
    pub procedure: &'s str,
    pub is_descriptor: bool,
    pub is_dummy: bool,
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
}

/// Reads tags as they are met.
pub(super) struct TagReader<'a, 's> {
    module: &'a Module<'s>,
    /// Nodes with equal contents are one type, whatever their numbers.
    types: Vec<TypeNode<'a, 's>>,
    named: FxHashMap<&'s str, SmallVec<[TypeId; 2]>>,
    type_of: FxHashMap<MetadataId, Option<TypeId>>,
    tags: IndexSet<Tag, FxBuildHasher>,
    tag_of: FxHashMap<MetadataId, Option<TagId>>,
}

impl<'a, 's> TagReader<'a, 's> {
    pub fn new(module: &'a Module<'s>) -> Self {
        let (types, named, type_of, tags, tag_of) = Default::default();
        Self { module, types, named, type_of, tags, tag_of }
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

    /// `None` unless the tag comes from flang.
    pub fn fortran(&self, tag: TagId) -> Option<FortranTag<'s>> {
        let tag = &self.tags[tag.0];
        let root = self.types[tag.root].name.strip_prefix("Flang")?;
        let is_under = |kind| tag.path.iter().any(|&(ty, _)| self.types[ty].name.starts_with(kind));
        let procedure = root.strip_prefix(" function root ").unwrap_or(root);
        Some(FortranTag { procedure, is_descriptor: is_under("descriptor"), is_dummy: is_under("dummy") })
    }

    pub fn finish(mut self) -> Tbaa {
        let errno: Option<_> =
            self.module.named_metadata("llvm.errno.tbaa").iter().map(|&node| self.tag(node)).collect();
        Tbaa { tags: self.tags.into_iter().collect(), errno: errno.unwrap_or_default() }
    }

    fn read_tag(&mut self, node: MetadataId) -> Option<Tag> {
        let operands = self.module.metadata(node)?;
        let (base, access, offset, flag) = match *operands {
            [Node(base), Node(access), Int(offset)] => (self.ty(base)?, self.ty(access)?, offset, 0),
            [Node(base), Node(access), Int(offset), Int(flag)] => (self.ty(base)?, self.ty(access)?, offset, flag),
            // The oldest form is a scalar type, with the flag where a type has its offset.
            [Str(name), Node(_), Int(flag)] => {
                let scalar = self.number(TypeNode { name, members: &operands[1..2] })?;
                (scalar, scalar, 0, flag)
            }
            [Str(_), ..] => (self.ty(node)?, self.ty(node)?, 0, 0),
            _ => return None,
        };
        let (mut path, mut last) = (SmallVec::new(), (base, offset));
        path.push(last);
        while !self.types[last.0].members.is_empty() {
            let holding = self.types[last.0].fields().rfind(|field| field.is_none_or(|(_, start)| start <= last.1));
            let (field, start) = holding.flatten().filter(|_| path.len() < MAX_DEPTH)?;
            last = (self.ty(field)?, last.1.checked_sub(start)?);
            path.push(last);
        }
        let is_well_formed = self.types[access].fields().len() <= 1 && path.contains(&(access, 0));
        is_well_formed.then_some(Tag { path, access, root: last.0, immutable: flag == 1 })
    }

    fn written(&self, node: MetadataId) -> Option<TypeNode<'a, 's>> {
        let [Str(name), ref members @ ..] = *self.module.metadata(node)? else { return None };
        Some(TypeNode { name, members })
    }

    fn ty(&mut self, node: MetadataId) -> Option<TypeId> {
        if let Some(&known) = self.type_of.get(&node) {
            return known;
        }
        let id =
            self.written(node).filter(|ty| ty.fields().all(|field| field.is_some())).and_then(|ty| self.number(ty));
        *self.type_of.entry(node).or_insert(id)
    }

    /// `None` if it cannot be told whether the type is a new one.
    fn number(&mut self, ty: TypeNode<'a, 's>) -> Option<TypeId> {
        let mut comparisons_left = MAX_COMPARISONS;
        for &namesake in self.named.get(ty.name).into_iter().flatten() {
            if self.is_same(ty, self.types[namesake], &mut comparisons_left)? {
                return Some(namesake);
            }
        }
        self.named.entry(ty.name).or_default().push(self.types.len());
        self.types.push(ty);
        Some(self.types.len() - 1)
    }

    fn is_same(&self, a: TypeNode<'a, 's>, b: TypeNode<'a, 's>, comparisons_left: &mut u32) -> Option<bool> {
        *comparisons_left = comparisons_left.checked_sub(1)?;
        if a.name != b.name || a.fields().len() != b.fields().len() {
            return Some(false);
        }
        for (own, other) in a.fields().zip(b.fields()) {
            let ((own, start), (other, other_start)) = (own?, other?);
            if start != other_start
                || (own != other && !self.is_same(self.written(own)?, self.written(other)?, comparisons_left)?)
            {
                return Some(false);
            }
        }
        Some(true)
    }
}
