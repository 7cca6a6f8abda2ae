//! The accesses of a function, each with its address, its shape and its place in the control flow.
//!
//! An *access* is an instruction that touches memory. It has one *site* for each location that it touches: a load has one,
//! and `memcpy` has two. A site whose address is understood has a *footprint*, which says which bytes it touches.

mod accesses;
mod classes;
mod coverage;
mod description;
mod entries;
mod expression;
mod footprint;
mod layout;
mod naming;
mod relations;
mod site_id;
mod sites;

pub(crate) use accesses::{Accesses, SitePair, Skews};
pub(crate) use coverage::Coverage;
pub(crate) use description::Describer;
pub(crate) use entries::Entries;
pub use expression::{Expression, SubscriptExpression};
pub(crate) use footprint::{Coordinates, Footprint, dereferenceable_bytes};
pub(crate) use layout::{Common, Layout, Nest, ProgramOrder, header_phis};
pub(crate) use naming::{Names, number};
pub(crate) use relations::{AliasResult, Conflict, Kinds, Region};
pub(crate) use site_id::SiteId;
pub(crate) use sites::{Group, Site, Sites};
