//! What depan knows of compilers: their command lines, and how to make them write IR.

mod command;
mod language;

pub use command::{CommandLine, Flag};
pub use language::Language;
