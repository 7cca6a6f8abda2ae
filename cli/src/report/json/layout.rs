//! Writes a document in pieces: its head, then each function, whose last list may be streamed in turn.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::Serializer;
use serde_json::ser::Formatter;

use crate::names::is_unprintable;

/// The end of an object whose last field is a list.
const CLOSING: &[u8] = b"]}";

/// Where lines break.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// After each loop, access and dependence.
    RecordPerLine,
    /// After each document, as in JSON Lines.
    DocumentPerLine,
}

impl Layout {
    pub fn for_inputs(count: usize) -> Self {
        if count > 1 { Self::DocumentPerLine } else { Self::RecordPerLine }
    }

    /// Writes `document`, whose last field is an empty list of functions, up to the inside of that list.
    pub fn open(self, document: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
        write_unclosed(document, 0, out)
    }

    /// Writes the function at `position` of that list, leaving open the list that is its own last field.
    pub fn open_function(self, position: usize, function: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(if position > 0 { b"," } else { b"" })?;
        out.write_all(self.line_break())?;
        write_unclosed(function, if self == Self::RecordPerLine { 2 } else { 0 }, out)
    }

    /// What comes before a record in the open list of a function.
    pub fn before_record(self, is_first: bool) -> &'static [u8] {
        let separator: &[u8] = if self == Self::RecordPerLine { b",\n   " } else { b"," };
        &separator[usize::from(is_first)..]
    }

    pub fn close_function(self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(CLOSING)
    }

    pub fn close(self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&[self.line_break(), CLOSING, b"\n"].concat())
    }

    fn line_break(self) -> &'static [u8] {
        if self == Self::RecordPerLine { b"\n" } else { b"" }
    }
}

fn write_unclosed(object: &impl Serialize, broken_depth: usize, out: &mut dyn Write) -> io::Result<()> {
    let mut text = Vec::with_capacity(16 << 10);
    object.serialize(&mut Serializer::with_formatter(&mut text, Lines { depth: 0, broken_depth }))?;
    let text = text.strip_suffix(CLOSING).expect("the last field is a list");
    if text.iter().fold(0, |highest, &byte| byte.max(highest)) < 0x7f {
        return out.write_all(text);
    }
    // JSON lets some control characters stand unescaped, but the output may be a terminal.
    String::from_utf8_lossy(text).chars().try_for_each(|character| {
        match character >= '\x7f' && is_unprintable(character) {
            true => write!(out, "\\u{:04x}", u32::from(character)),
            false => out.write_all(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    })
}

/// Compact JSON, with a line for each member of the objects and arrays down to `broken_depth`.
struct Lines {
    depth: usize,
    broken_depth: usize,
}

impl Lines {
    #[inline]
    fn member(&self, out: &mut (impl Write + ?Sized), is_first: bool) -> io::Result<()> {
        if !is_first {
            out.write_all(b",")?;
        }
        match self.depth {
            depth if depth > self.broken_depth => Ok(()),
            1 if is_first => Ok(()),
            depth => out.write_all(&b"\n   "[..2 * depth]),
        }
    }
}

impl Formatter for Lines {
    fn begin_array<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth += 1;
        out.write_all(b"[")
    }

    fn end_array<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth -= 1;
        out.write_all(b"]")
    }

    fn begin_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth += 1;
        out.write_all(b"{")
    }

    fn end_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth -= 1;
        out.write_all(b"}")
    }

    fn begin_array_value<W: Write + ?Sized>(&mut self, out: &mut W, is_first: bool) -> io::Result<()> {
        self.member(out, is_first)
    }

    fn begin_object_key<W: Write + ?Sized>(&mut self, out: &mut W, is_first: bool) -> io::Result<()> {
        self.member(out, is_first)
    }
}
