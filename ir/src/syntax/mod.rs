//! The tokens of IR text, and a cursor over them. Nothing here knows what a module or an instruction is.

mod cursor;
mod lexer;
mod name;
pub(crate) mod scan;
mod skip;
pub(crate) mod words;

pub(crate) use cursor::Cursor;
pub(crate) use lexer::Kind;
pub(crate) use name::{Name, Packed, unquote};
