//! The judge of the core's claims, shared by its tests.

mod claims;
mod evaluate;
pub mod judge;
