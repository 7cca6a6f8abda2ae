//! Says which token starts at a position.

use std::ops::Range;

use super::scan::{Class, class, in_name, name_end, run_end, string_end};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A keyword, a type such as `i32`, or `...`.
    Word,
    /// A word, number or string, and the colon after it.
    Label,
    /// `%name`
    Local,
    /// `@name`
    Global,
    /// `!name` or `!12`
    Metadata,
    /// `#12` or `#dbg_value`
    Hash,
    /// `$name`
    Comdat,
    /// `^12`
    Summary,
    /// A decimal integer.
    Integer,
    /// Any other literal that starts with a digit or a sign.
    Float,
    /// A string with its quotes.
    Str,
    /// One character of punctuation.
    Mark(u8),
    /// A character that starts no token, or a string or comment that is not closed.
    Invalid,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub kind: Kind,
    pub start: usize,
    pub end: usize,
}

impl Token {
    pub fn span(self) -> Range<usize> {
        self.start..self.end
    }
}

/// The token at `start`, where no white space or comment is.
pub(crate) fn token_at(text: &str, start: usize) -> Token {
    let bytes = text.as_bytes();
    let Some(&first) = bytes.get(start) else { return Token { kind: Kind::End, start, end: start } };
    let (kind, end) = match first {
        _ if matches!(class(first), Class::Mark | Class::Colon) => (Kind::Mark(first), start + 1),
        _ if class(first) == Class::Letter => label_or(Kind::Word, bytes, name_end(bytes, start + 1)),
        b'%' => name_after_sigil(Kind::Local, bytes, start),
        b'@' => name_after_sigil(Kind::Global, bytes, start),
        b'0'..=b'9' | b'-' | b'+' => number(bytes, start),
        b'!' => match run_end(bytes, name_end(bytes, start + 1), |byte| in_name(byte) || byte == b'\\') {
            end if end == start + 1 => (Kind::Mark(first), end),
            end => (Kind::Metadata, end),
        },
        b'#' => (Kind::Hash, name_end(bytes, start + 1)),
        b'^' => (Kind::Summary, name_end(bytes, start + 1)),
        b'$' => {
            let (kind, end) = name_after_sigil(Kind::Comdat, bytes, start);
            label_or(kind, bytes, end)
        }
        b'"' => string_end(bytes, start).map_or((Kind::Invalid, start + 1), |end| label_or(Kind::Str, bytes, end)),
        _ => (Kind::Invalid, text.ceil_char_boundary(start + 1)),
    };
    Token { kind, start, end }
}

fn label_or(kind: Kind, bytes: &[u8], end: usize) -> (Kind, usize) {
    if bytes.get(end) == Some(&b':') { (Kind::Label, end + 1) } else { (kind, end) }
}

fn name_after_sigil(kind: Kind, bytes: &[u8], start: usize) -> (Kind, usize) {
    match name_end(bytes, start + 1) {
        end if end > start + 1 => (kind, end),
        end if bytes.get(end) == Some(&b'"') => {
            string_end(bytes, end).map_or((Kind::Invalid, end + 1), |end| (kind, end))
        }
        end => (Kind::Invalid, end),
    }
}

fn number(bytes: &[u8], start: usize) -> (Kind, usize) {
    let digits_end = run_end(bytes, start + 1, |byte| byte.is_ascii_digit());
    let end = name_end(bytes, digits_end);
    match bytes.get(end) {
        Some(b':') => (Kind::Label, end + 1),
        Some(b'+') if matches!(bytes[end - 1], b'e' | b'E' | b'p' | b'P') => (Kind::Float, name_end(bytes, end + 1)),
        _ if !bytes[digits_end - 1].is_ascii_digit() => {
            (if end > digits_end { Kind::Float } else { Kind::Invalid }, end)
        }
        // `[4x i8]` is an array type.
        _ if end == digits_end || bytes[digits_end..end] == *b"x" => (Kind::Integer, digits_end),
        _ => (Kind::Float, end),
    }
}
