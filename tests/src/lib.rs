//! The program generators of the campaigns, and what the mutation test shares with the fuzz targets.

mod generate;
mod invariants;
mod mutate;

pub use generate::{Profile, Program, generate};
pub use invariants::{check_pipeline, check_reader};
pub use mutate::mutate;
