//! An access, as far as finding its subscripts needs it.

use depan_scev::{Context, Poly};

/// One access to an array.
#[derive(Clone, Copy, Debug)]
pub struct Site<'s> {
    pub(crate) offset: &'s Poly,
    pub(crate) context: &'s Context,
    pub(crate) size: u64,
}

impl<'s> Site<'s> {
    /// An access of `size` bytes, at least one, at `offset` from the array's base. `context` holds when it is executed.
    pub fn new(offset: &'s Poly, context: &'s Context, size: u64) -> Self {
        Self { offset, context, size }
    }
}
