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
use smallvec::{SmallVec, smallvec};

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

/// An offset in an object of some type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Step {
    ty: TypeId,
    offset: i64,
}

#[derive(PartialEq, Eq, Hash)]
struct Tag {
    /// The types and offsets passed on the way from the base type to the root.
    path: SmallVec<[Step; 6]>,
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
    /// Whether it names one variable, which no pointer can lead to.
    pub is_exclusive: bool,
}

impl Tag {
    /// Whether `other`'s base type lies on its path, and they may touch one byte there.
    fn leads_to(&self, other: &Tag) -> bool {
        let base = other.path[0];
        let Some(passed) = self.path.iter().find(|step| step.ty == base.ty) else { return false };
        passed.offset == base.offset || base.ty == self.access || base.ty == other.access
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
        a.root == b.root && !a.leads_to(b) && !b.leads_to(a)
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
        let is_under = |kind| tag.path.iter().any(|step| self.types[step.ty].name.starts_with(kind));
        let procedure = root.strip_prefix(" function root ").unwrap_or(root);
        let is_exclusive = is_under("dummy arg data/")
            || is_under("direct data/")
            || is_under("global data/")
            || is_under("allocated data/");
        let is_exclusive = is_exclusive && !is_under("target data/");
        Some(FortranTag { procedure, is_descriptor: is_under("descriptor"), is_dummy: is_under("dummy"), is_exclusive })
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
        let path = self.path_to_root(Step { ty: base, offset })?;
        let is_scalar = self.types[access].fields().len() <= 1;
        if !is_scalar || !path.contains(&Step { ty: access, offset: 0 }) {
            return None;
        }
        Some(Tag { root: path.last()?.ty, path, access, immutable: flag == 1 })
    }

    /// Steps into the field that holds the offset, or from a scalar to its parent, until a type has neither.
    fn path_to_root(&mut self, mut step: Step) -> Option<SmallVec<[Step; 6]>> {
        let mut path: SmallVec<_> = smallvec![step];
        while !self.types[step.ty].members.is_empty() {
            if path.len() >= MAX_DEPTH {
                return None;
            }
            let mut fields = self.types[step.ty].fields();
            let (field, start) = fields.rfind(|field| field.is_none_or(|(_, start)| start <= step.offset)).flatten()?;
            step = Step { ty: self.ty(field)?, offset: step.offset.checked_sub(start)? };
            path.push(step);
        }
        Some(path)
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
        for (of_a, of_b) in a.fields().zip(b.fields()) {
            let ((type_a, start_a), (type_b, start_b)) = (of_a?, of_b?);
            if start_a != start_b {
                return Some(false);
            }
            if type_a != type_b && !self.is_same(self.written(type_a)?, self.written(type_b)?, comparisons_left)? {
                return Some(false);
            }
        }
        Some(true)
    }
}
