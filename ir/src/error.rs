//! What is wrong with a text, and where.

use std::ops::Range;

use crate::lines::BOM;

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

pub(crate) type Result<T> = std::result::Result<T, Fault>;

/// An error before its line and column are counted. Boxed, to keep every result of the reader small.
#[derive(Debug)]
pub(crate) struct Fault(Box<(Range<usize>, String)>);

impl Fault {
    #[cold]
    pub fn new(span: Range<usize>, message: impl Into<String>) -> Self {
        Self(Box::new((span, message.into())))
    }

    /// A fault in `part`, which is a slice of `text`.
    #[cold]
    pub fn at(text: &str, part: &str, message: impl Into<String>) -> Self {
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        Self::new(start..start + part.len(), message)
    }

    pub fn locate(self, text: &str) -> ParseError {
        let (span, raw_message) = *self.0;
        let before = text[..span.start].trim_start_matches(BOM);
        let line_start = before.rfind(['\n', '\r']).map_or(0, |line_end| line_end + 1);
        let line_ends = before.matches(['\n', '\r']).count() - before.matches("\r\n").count();
        let mut message = String::new();
        for character in raw_message.chars() {
            if character.is_control() || (character.is_whitespace() && character != ' ') {
                message.extend(character.escape_default());
            } else {
                message.push(character);
            }
        }
        ParseError {
            line: line_ends as u32 + 1,
            column: before[line_start..].chars().count() as u32 + 1,
            span,
            message,
        }
    }
}

/// A piece of the input as a message quotes it: in backticks, and short.
pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("`{}...`", &text[..end]),
        None => format!("`{text}`"),
    }
}
