//! What the mutation test shares with the fuzz targets.

mod invariants;
mod mutate;

pub use invariants::{check_pipeline, check_reader};
pub use mutate::mutate;
