//! One access as it is under its checks.

use depan_scev::{Address, Context, Poly};

use super::offer::Offer;
use crate::access::Coordinates;

/// An access under its checks.
#[derive(Clone, Debug)]
pub(super) struct View {
    /// Its address under `offset_checks`, if that is not the plain one.
    pub checked: Option<Address>,
    pub offset: Poly,
    pub context: Context,
    pub size: u64,
    pub coordinates: Option<Coordinates>,
    /// Those under which `offset` is right.
    pub offset_checks: Vec<Offer>,
    /// Those under which `coordinates` are, besides.
    pub shape_checks: Vec<Offer>,
}
