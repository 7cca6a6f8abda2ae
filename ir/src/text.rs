//! Edits the text of a module, and leaves each byte that no edit covers as it is.
//!
//! ```
//! use depan_ir::text::{Edits, TokenKind, tokens};
//!
//! let text = "%y = add i8 %x, 1 ; %x";
//! let mut edits = Edits::new(text);
//! for token in tokens(text).filter(|token| token.kind == TokenKind::Local) {
//!     edits.insert_after(token.text, ".2");
//! }
//! assert_eq!(edits.apply(), "%y.2 = add i8 %x.2, 1 ; %x");
//! ```

use std::borrow::Cow;
use std::ops::Range;

use crate::syntax::{Cursor, Kind, unquote};
use crate::{Function, ValueId};

/// What a token is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TokenKind {
    /// `%name`: a value, a block or a type.
    Local,
    /// `@name`
    Global,
    /// `name:`
    Label,
    /// `!name` or `!12`
    Metadata,
    /// A keyword, or a type such as `i32`.
    Word,
    /// Any other.
    Other,
}

/// A token, whose text is a part of the text that it was found in.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Token<'s> {
    /// What it is.
    pub kind: TokenKind,
    /// With its sigil, quotes or colon.
    pub text: &'s str,
}

/// What tells a local or a label from the others of its function. The set is closed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Name<'s> {
    /// `%3`, which is not `%"3"`.
    Number(u32),
    /// Without quotes or escapes.
    Text(Cow<'s, str>),
}

impl<'s> Name<'s> {
    /// The name in `%n` or `n:`.
    pub fn of(token: &'s str) -> Self {
        let written = token.strip_prefix('%').or(token.strip_suffix(':')).unwrap_or(token);
        written.parse().map_or_else(|_| Name::Text(unquote(written)), Name::Number)
    }
}

/// The tokens of `text`, which must not start inside one. Comments are none.
pub fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let mut cursor = Cursor::new(text, 0);
    std::iter::from_fn(move || {
        let kind = match cursor.kind() {
            Kind::End => return None,
            Kind::Local => TokenKind::Local,
            Kind::Global => TokenKind::Global,
            Kind::Label => TokenKind::Label,
            Kind::Metadata => TokenKind::Metadata,
            Kind::Word => TokenKind::Word,
            _ => TokenKind::Other,
        };
        Some(Token { kind, text: cursor.take() })
    })
}

/// Each instruction of a function's text, with what lies between it and the one before: a label, comments, debug records.
pub fn leads<'s>(function: &Function<'s>) -> impl Iterator<Item = (ValueId, &'s str)> {
    let mut done = 1;
    function.instructions().filter(|&value| !function[value].text.is_empty()).map(move |value| {
        let range = range_of(function[value].text, function.body);
        (value, &function.body[std::mem::replace(&mut done, range.end)..range.start])
    })
}

/// The first token of an instruction's attachment of a kind such as `!dbg`.
pub fn attachment<'s>(instruction: &'s str, kind: &str) -> Option<Token<'s>> {
    if !instruction.contains(kind) {
        return None;
    }
    tokens(instruction).skip_while(|token| token.text != kind).nth(1)
}

/// An instruction with a numbered `node` as its attachment of a kind, in place of the one that it has.
pub fn attach(instruction: &str, kind: &str, node: &str) -> String {
    match range_of_attachment(instruction, kind) {
        Some(old) => format!("{}{node}{}", &instruction[..old.start], &instruction[old.end..]),
        None => format!("{instruction}, {kind} {node}"),
    }
}

/// An instruction without its attachment of a kind.
///
/// ```
/// # use depan_ir::text::detach;
/// assert_eq!(detach("store i8 0, ptr %p, !noalias !{!1, !2}, !dbg !3", "!noalias"), "store i8 0, ptr %p, !dbg !3");
/// ```
pub fn detach(instruction: &str, kind: &str) -> String {
    let Some(old) = range_of_attachment(instruction, kind) else { return instruction.to_owned() };
    let comma = tokens(&instruction[..old.start]).filter(|token| token.text == ",").last();
    let start = comma.map_or(old.start, |comma| range_of(comma.text, instruction).start);
    format!("{}{}", &instruction[..start], &instruction[old.end..])
}

/// Where the node of an attachment is.
fn range_of_attachment(instruction: &str, kind: &str) -> Option<Range<usize>> {
    let mut cursor = Cursor::new(instruction, range_of(attachment(instruction, kind)?.text, instruction).start);
    let start = cursor.start;
    Some(start..cursor.skip_metadata().map_or(instruction.len(), |_| cursor.taken))
}

/// Where `part` is in `whole`.
///
/// # Panics
///
/// If `part` is not a slice of `whole`. An equal string elsewhere in memory does not count.
pub fn range_of(part: &str, whole: &str) -> Range<usize> {
    let start = part.as_ptr().addr().wrapping_sub(whole.as_ptr().addr());
    assert!(start <= whole.len() && part.len() <= whole.len() - start, "{part:?} is no part of the text");
    start..start + part.len()
}

/// Changes to a text. Each names its place by a part of that text, and no two may overlap.
#[derive(Clone, Debug)]
pub struct Edits<'s> {
    text: &'s str,
    splices: Vec<(Range<usize>, String)>,
}

impl<'s> Edits<'s> {
    /// No changes yet.
    pub fn new(text: &'s str) -> Self {
        Self { text, splices: Vec::new() }
    }

    /// Puts `new` in the place of `part`.
    pub fn replace(&mut self, part: &str, new: impl Into<String>) {
        self.splices.push((range_of(part, self.text), new.into()));
    }

    /// Like [`Self::replace`], but an equal text is no edit, and so keeps bytes that were not valid UTF-8.
    pub fn replace_if_changed(&mut self, part: &str, new: String) {
        if part != new {
            self.replace(part, new);
        }
    }

    /// Puts `new` before `part`, and after what has been put there so far.
    pub fn insert_before(&mut self, part: &str, new: impl Into<String>) {
        self.replace(&part[..0], new);
    }

    /// Puts `new` after `part`, and after what has been put there so far.
    pub fn insert_after(&mut self, part: &str, new: impl Into<String>) {
        self.replace(&part[part.len()..], new);
    }

    /// The changed text.
    pub fn apply(self) -> String {
        let bytes = self.text.as_bytes();
        String::from_utf8(self.apply_to(bytes)).expect("edits are whole characters")
    }

    /// The same changes, made to the bytes from which `String::from_utf8_lossy` gave the text.
    pub fn apply_to(mut self, bytes: &[u8]) -> Vec<u8> {
        // The offsets, in the text and in the bytes, at which each run of valid characters starts.
        let mut runs = vec![(0, 0)];
        for chunk in bytes.utf8_chunks().filter(|chunk| !chunk.invalid().is_empty()) {
            let (in_text, in_bytes) = runs[runs.len() - 1];
            let valid = chunk.valid().len();
            runs.push((
                in_text + valid + char::REPLACEMENT_CHARACTER.len_utf8(),
                in_bytes + valid + chunk.invalid().len(),
            ));
        }
        let offset = |at: usize| {
            let (in_text, in_bytes) = runs[runs.partition_point(|&(in_text, _)| in_text <= at) - 1];
            in_bytes + (at - in_text)
        };
        self.splices.sort_by_key(|(range, _)| (range.start, range.end));
        let mut changed = Vec::with_capacity(bytes.len());
        let mut done = 0;
        for (range, new) in &self.splices {
            changed.extend_from_slice(&bytes[done..offset(range.start)]);
            changed.extend_from_slice(new.as_bytes());
            done = offset(range.end);
        }
        changed.extend_from_slice(&bytes[done..]);
        changed
    }
}
