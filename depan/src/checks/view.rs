//! One access as it is when its checks pass.

use depan_scev::{Address, Context, Poly};

use super::candidate::Candidate;
use crate::access::Coordinates;

/// What the pair test may use of an access where its checks pass.
///
/// Take `a[i*lda + j]` with `unsigned` operands. By itself its offset is a sum that may wrap. In its view, the offset is
/// `4*(i*lda + j)` under the check that the sum fits 32 bits, and its coordinates are `i` and `j` under `m <= lda`.
#[derive(Clone, Debug)]
pub(super) struct View {
    /// The address under `offset_checks`, if that is not the plain one.
    pub checked: Option<Address>,
    pub offset: Poly,
    pub context: Context,
    /// In bytes, or 0 if that is no constant.
    pub size: u64,
    pub coordinates: Option<Coordinates>,
    /// The checks under which `offset` is right.
    pub offset_checks: Vec<Candidate>,
    /// The further checks under which `coordinates` are right.
    pub shape_checks: Vec<Candidate>,
}

impl View {
    /// A view that has no checks and no coordinates yet.
    pub fn new(plain: &Address, checked: Option<Address>, size: u64) -> View {
        let address = checked.as_ref().unwrap_or(plain);
        View {
            offset: address.offset().clone(),
            context: address.context().clone(),
            checked,
            size,
            coordinates: None,
            offset_checks: Vec::new(),
            shape_checks: Vec::new(),
        }
    }
}
