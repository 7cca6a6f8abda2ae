//! Splits text into tokens, one at a time.

use std::ops::Range;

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

/// What a byte can be within the common tokens. Those from `Letter` on can be in a name.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Class {
    Rare,
    Mark,
    Percent,
    Letter,
    Digit,
    OtherInName,
}

const CLASSES: [Class; 256] = {
    let mut table = [Class::Rare; 256];
    let mut byte = 0;
    while byte < table.len() {
        table[byte] = match byte as u8 {
            b',' | b'=' | b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'<' | b'>' | b'*' | b'|' | b':' => Class::Mark,
            b'%' => Class::Percent,
            b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'.' => Class::Letter,
            b'0'..=b'9' => Class::Digit,
            b'-' | b'$' => Class::OtherInName,
            _ => Class::Rare,
        };
        byte += 1;
    }
    table
};

#[inline(always)]
fn in_name(byte: u8) -> bool {
    CLASSES[usize::from(byte)] >= Class::Letter
}

#[inline(always)]
fn run_end(bytes: &[u8], mut at: usize, accepts: impl Fn(u8) -> bool) -> usize {
    while at < bytes.len() && accepts(bytes[at]) {
        at += 1;
    }
    at
}

#[inline(always)]
fn name_end(bytes: &[u8], at: usize) -> usize {
    run_end(bytes, at, in_name)
}

/// Sets `token` to the first at or after `from`. Reading spends more time here than anywhere else, so the common
/// tokens take a path without calls.
#[inline(always)]
pub(crate) fn read_token(text: &str, from: usize, token: &mut Token) {
    let bytes = text.as_bytes();
    let start = run_end(bytes, from, |byte| byte == b' ' || byte == b'\n');
    let Some(&[first, second]) = bytes.get(start..).and_then(<[u8]>::first_chunk) else {
        return read_rare_token(text, start, token);
    };
    let (kind, end) = match CLASSES[usize::from(first)] {
        Class::Letter => label_or(Kind::Word, bytes, name_end(bytes, start + 1)),
        Class::Mark => (Kind::Mark(first), start + 1),
        Class::Percent if in_name(second) => (Kind::Local, name_end(bytes, start + 2)),
        Class::Digit if !in_name(second) && second != b':' => (Kind::Integer, start + 1),
        _ => return read_rare_token(text, start, token),
    };
    *token = Token { kind, start, end };
}

#[inline(never)]
fn read_rare_token(text: &str, mut start: usize, token: &mut Token) {
    let bytes = text.as_bytes();
    let (kind, end) = loop {
        let Some(&first) = bytes.get(start) else { break (Kind::End, start) };
        break match first {
            b'%' => name_after_sigil(Kind::Local, bytes, start),
            b'@' => name_after_sigil(Kind::Global, bytes, start),
            b'0'..=b'9' | b'-' | b'+' => number(bytes, start),
            b'!' => match run_end(bytes, start + 1, |byte| in_name(byte) || byte == b'\\') {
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
            b' ' | b'\n' | b'\t' | b'\r' => {
                start += 1;
                continue;
            }
            _ if CLASSES[usize::from(first)] == Class::Mark => (Kind::Mark(first), start + 1),
            _ if in_name(first) => label_or(Kind::Word, bytes, name_end(bytes, start + 1)),
            _ if let Some(end) = comment_end(bytes, start) => {
                start = end;
                continue;
            }
            _ => (Kind::Invalid, text.ceil_char_boundary(start + 1)),
        };
    };
    *token = Token { kind, start, end };
}

#[inline(always)]
fn label_or(kind: Kind, bytes: &[u8], end: usize) -> (Kind, usize) {
    if bytes.get(end) == Some(&b':') { (Kind::Label, end + 1) } else { (kind, end) }
}

#[inline(always)]
fn name_after_sigil(kind: Kind, bytes: &[u8], start: usize) -> (Kind, usize) {
    match name_end(bytes, start + 1) {
        end if end > start + 1 => (kind, end),
        end if bytes.get(end) == Some(&b'"') => {
            string_end(bytes, end).map_or((Kind::Invalid, end + 1), |it| (kind, it))
        }
        end => (Kind::Invalid, end),
    }
}

#[inline(always)]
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

/// A string ends on the line that it starts on, so that a missing quote is reported where it is missing.
fn string_end(bytes: &[u8], start: usize) -> Option<usize> {
    let last = start + 1 + memchr::memchr2(b'"', b'\n', &bytes[start + 1..])?;
    (bytes[last] == b'"').then_some(last + 1)
}

fn comment_end(bytes: &[u8], start: usize) -> Option<usize> {
    match &bytes[start..] {
        [b';', rest @ ..] => Some(start + 1 + memchr::memchr(b'\n', rest).unwrap_or(rest.len())),
        [b'/', b'*', rest @ ..] => Some(start + 4 + memchr::memmem::find(rest, b"*/")?),
        _ => None,
    }
}

/// The end of the bracket `close` that matches the one at `start`, found without splitting what is between into
/// tokens. On failure, the start of the bracket, string or comment that is left open.
pub(crate) fn bracket_end(text: &str, start: usize, close: u8) -> Result<usize, usize> {
    let bytes = text.as_bytes();
    let (mut at, mut depth) = (start + 1, 1_usize);
    'brackets: loop {
        let bracket = at + memchr::memchr2(bytes[start], close, &bytes[at..]).ok_or(start)?;
        while let Some(offset) = memchr::memchr3(b'"', b';', b'/', &bytes[at..bracket]) {
            let opening = at + offset;
            let end = if bytes[opening] == b'"' { string_end(bytes, opening) } else { comment_end(bytes, opening) };
            at = end.ok_or(opening)?;
            if at > bracket {
                continue 'brackets;
            }
        }
        at = bracket + 1;
        depth = if bytes[bracket] == close { depth - 1 } else { depth + 1 };
        if depth == 0 {
            return Ok(at);
        }
    }
}
