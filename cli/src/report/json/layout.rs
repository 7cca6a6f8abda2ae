//! Writes a document in pieces: its head, then each function, whose last lists may be streamed in turn.

use std::io::{self, Write};

use depan::json::stream::List;
use serde::Serialize;
use serde_json::Serializer;
use serde_json::ser::Formatter;

use crate::names::is_unprintable;

/// The end of an object whose last field is a list.
const CLOSING: &[u8] = b"]}";

/// How many bytes are gathered for each write.
const BATCH_SIZE: usize = 6 << 10;

/// Where lines break.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// After each loop, access and dependence.
    RecordPerLine,
    /// After each document, as in JSON Lines.
    DocumentPerLine,
}

impl Layout {
    pub fn for_inputs(are_several: bool) -> Self {
        if are_several { Self::DocumentPerLine } else { Self::RecordPerLine }
    }

    /// Writes `document`, whose last field is an empty list of functions, up to the inside of that list.
    pub fn open(self, document: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
        write_unclosed(document, 0, CLOSING, out)
    }

    /// Writes the function at `position` of that list, up to the inside of an empty list of its own. Only the empty
    /// `later_lists` may follow that.
    pub fn open_function(
        self,
        position: usize,
        function: &impl Serialize,
        later_lists: &[&str],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        out.write_all(if position > 0 { b"," } else { b"" })?;
        out.write_all(self.line_break())?;
        let mut ending = Vec::with_capacity(32);
        later_lists.iter().try_for_each(|list| self.next_list(list, &mut ending))?;
        ending.extend_from_slice(CLOSING);
        write_unclosed(function, if self == Self::RecordPerLine { 2 } else { 0 }, &ending, out)
    }

    /// Closes the open list of a function, and opens its next.
    pub fn next_list(self, name: &str, out: &mut dyn Write) -> io::Result<()> {
        write!(out, "],{}\"{name}\":[", if self == Self::RecordPerLine { "\n " } else { "" })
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

/// The inside of an open list, written in batches.
pub struct Records<'a> {
    separator: &'static [u8],
    batch: Vec<u8>,
    count: u64,
    out: &'a mut dyn Write,
}

impl<'a> Records<'a> {
    /// Writes the records that `fill` adds, and returns their number.
    pub fn write(
        layout: Layout,
        out: &'a mut dyn Write,
        fill: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> io::Result<u64> {
        let separator: &[u8] = if layout == Layout::RecordPerLine { b",\n   " } else { b"," };
        let mut records = Self { separator, batch: Vec::new(), count: 0, out };
        fill(&mut records)?;
        write_printably(&records.batch, records.out).map(|()| records.count)
    }
}

impl List for Records<'_> {
    fn next_element(&mut self) -> io::Result<&mut Vec<u8>> {
        if self.batch.len() >= BATCH_SIZE {
            write_printably(&self.batch, self.out)?;
            self.batch.clear();
        }
        self.batch.reserve(if self.count == 0 { BATCH_SIZE + BATCH_SIZE / 4 } else { 0 });
        self.batch.extend_from_slice(&self.separator[usize::from(self.count == 0)..]);
        self.count += 1;
        Ok(&mut self.batch)
    }
}

/// Writes `object` without the `ending` of its text.
fn write_unclosed(object: &impl Serialize, broken_depth: usize, ending: &[u8], out: &mut dyn Write) -> io::Result<()> {
    let mut text = Vec::with_capacity(BATCH_SIZE);
    object.serialize(&mut Serializer::with_formatter(&mut text, Lines { depth: 0, broken_depth }))?;
    write_printably(text.strip_suffix(ending).expect("the last fields are empty lists"), out)
}

fn write_printably(text: &[u8], out: &mut dyn Write) -> io::Result<()> {
    if text.iter().fold(0, |highest, &byte| byte.max(highest)) < 0x7f {
        return out.write_all(text);
    }
    // JSON lets some control characters stand unescaped, but the output may be a terminal.
    let text = String::from_utf8_lossy(text);
    let mut written = 0;
    for (at, unprintable) in text.match_indices(|character| character >= '\x7f' && is_unprintable(character)) {
        out.write_all(text[written..at].as_bytes())?;
        unprintable.chars().try_for_each(|character| write!(out, "\\u{:04x}", u32::from(character)))?;
        written = at + unprintable.len();
    }
    out.write_all(text[written..].as_bytes())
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
