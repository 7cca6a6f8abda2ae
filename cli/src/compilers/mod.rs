//! What depan knows of compilers: their command lines, and how to make them write IR.

mod command;
mod database;
mod front_end;
mod helpers;
mod language;
mod recipe;

pub use command::{CommandLine, Flag};
pub use database::read_database;
pub use front_end::Program;
pub use language::Language;
pub use recipe::{Compilers, SourceFile};
