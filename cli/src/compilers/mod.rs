//! What depan knows of compilers: their command lines, and how to make them write IR.

mod command;
mod doubts;
mod driver;
mod extrema;
mod front_end;
mod helpers;
mod language;
mod modules;
mod openmp;
mod patches;
mod project;
mod recipe;
mod refusals;
mod response_files;
mod search;
mod source;
mod statements;

pub use command::{CommandLine, Flag};
pub use front_end::Program;
pub use language::Language;
pub use project::read_database;
pub use recipe::Compilers;
pub use source::{SourceFile, canonical};
