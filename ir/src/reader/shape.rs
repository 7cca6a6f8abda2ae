//! A type together with its layout, which only the reader needs.

use crate::Type;

/// What is known of a type's size. An aggregate has the greatest of its members'.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Extent {
    Fixed,
    /// The size is multiplied by `vscale`.
    Scalable,
    /// Only the target knows.
    Unknown,
    /// It cannot be in memory.
    Unsized,
}

/// Members are positions in the table of [`Member`]s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Simple,
    Array {
        element: u32,
    },
    Vector {
        element: u32,
    },
    Struct {
        first: u32,
        count: u32,
    },
    /// A function type; `ty` is that of its result.
    Function,
}

/// A type with its layout.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    pub ty: Type,
    pub form: Form,
    pub extent: Extent,
    /// The bytes that a store writes.
    pub size: u64,
    pub align: u64,
}

impl Shape {
    pub fn without_size(ty: Type) -> Self {
        Self { ty, form: Form::Simple, extent: Extent::Unsized, size: 0, align: 1 }
    }

    /// The distance between neighbours in an array.
    pub fn stride(&self) -> u64 {
        // Alignments are powers of two, which spares a division.
        (self.size + (self.align - 1)) & !(self.align - 1)
    }

    pub fn fixed(&self, bytes: u64) -> Option<u64> {
        (self.extent == Extent::Fixed).then_some(bytes)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Member {
    pub offset: u64,
    pub shape: Shape,
}
