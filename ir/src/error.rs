//! What is wrong with a text, and where.

use std::ops::Range;

/// Why a text is not a valid module.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
#[non_exhaustive]
pub struct ParseError {
    /// The line, from 1.
    pub line: u32,
    /// The column in characters, from 1.
    pub column: u32,
    /// The bytes at fault, on character boundaries. Empty at the end of the text.
    pub span: Range<usize>,
    /// What was expected there. It holds no control characters.
    pub message: String,
}
