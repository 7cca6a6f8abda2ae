//! Steps over text whose meaning is not needed, checking only that it ends.

use super::cursor::Cursor;
use super::lexer::Kind;
use super::scan::{self, Lines};
use super::words::{is_item_word, is_opcode};
use crate::MetadataId;
use crate::error::{Fault, Result, quoted};

impl<'s> Cursor<'s> {
    /// Skips a token, or a bracket and all up to its match.
    pub fn skip_group(&mut self) -> Result<()> {
        self.visit_group(|_, _| ())
    }

    /// Like [`Self::skip_group`], and shows each token but the brackets to `visit`.
    pub fn visit_group(&mut self, mut visit: impl FnMut(Kind, &'s str)) -> Result<()> {
        let opening = *self;
        let mut depth = 0_usize;
        loop {
            let token = self.token();
            match token.kind {
                Kind::Mark(b'(' | b'[' | b'{' | b'<') => depth += 1,
                Kind::Mark(b')' | b']' | b'}' | b'>') if depth > 0 => depth -= 1,
                Kind::End if depth > 0 => return Err(opening.not_closed()),
                Kind::Mark(b')' | b']' | b'}' | b'>') | Kind::Invalid | Kind::End => {
                    return Err(self.expected("an operand"));
                }
                kind => visit(kind, &self.source[token.span()]),
            }
            self.take_to(token.end);
            if depth == 0 {
                return Ok(());
            }
        }
    }

    /// Skips from the bracket that comes next to its match, `close`.
    pub fn skip_to_match(&mut self, close: u8) -> Result<()> {
        self.skip_brackets(close, Lines::All)
    }

    /// Skips the body of a function, which is checked when it is read.
    pub fn skip_body(&mut self) -> Result<()> {
        self.skip_brackets(b'}', Lines::WithBrackets)
    }

    fn skip_brackets(&mut self, close: u8, lines: Lines) -> Result<()> {
        match scan::bracket_end(self.source.as_bytes(), self.start, close, lines) {
            Ok(end) => self.take_to(end),
            Err(start) if start == self.start => return Err(self.not_closed()),
            Err(start) => return Err(Self::new(self.source, start).expected("an operand")),
        }
        Ok(())
    }

    /// Skips a list in parentheses, if one comes next.
    #[inline]
    pub fn skip_arguments(&mut self) -> Result<()> {
        if self.at(b'(') { self.skip_to_match(b')') } else { Ok(()) }
    }

    /// Skips `!12`, `!"text"`, `!{...}` or `!DIKind(...)`, and returns the node in the first case.
    pub fn skip_metadata(&mut self) -> Result<Option<MetadataId>> {
        if let Some(id) = self.eat_node_id() {
            return Ok(Some(id));
        }
        self.eat_word("distinct");
        if self.eat(b'!') {
            if self.at(b'{') { self.skip_to_match(b'}') } else { self.string().map(drop) }?;
        } else {
            // Most nodes are these.
            if self.rest().starts_with(b"!DILocation(") {
                self.pass("!DILocation");
            } else {
                self.expect_kind(Kind::Metadata, "a metadata node")?;
            }
            if !self.at(b'(') {
                return Err(self.expected_mark(b'('));
            }
            self.skip_arguments()?;
        }
        Ok(None)
    }

    /// Skips a constant without its type.
    pub fn skip_constant(&mut self) -> Result<()> {
        self.visit_constant(|_, _| ())
    }

    /// Like [`Self::skip_constant`], and shows its tokens to `visit`.
    pub fn visit_constant(&mut self, mut visit: impl FnMut(Kind, &'s str)) -> Result<()> {
        if is_item_word(self.word()) {
            return Err(self.expected("a constant"));
        }
        if matches!(self.word(), "c" | "dso_local_equivalent" | "no_cfi") {
            self.advance();
        } else if is_opcode(self.word()) {
            while self.is(Kind::Word) {
                if self.take() == "inrange" {
                    self.skip_arguments()?;
                }
            }
        }
        let may_take_arguments = !self.at_opening();
        self.visit_group(&mut visit)?;
        if may_take_arguments && self.at(b'(') { self.visit_group(visit) } else { Ok(()) }
    }

    /// Skips what follows `uselistorder`: a value, then a list of numbers in braces.
    pub fn skip_use_list_order(&mut self) -> Result<()> {
        while !(self.eat(b',') && self.at(b'{')) {
            self.skip_group()?;
        }
        self.skip_to_match(b'}')
    }

    fn not_closed(&self) -> Fault {
        self.fault(format!("this {} is never closed", quoted(self.text())))
    }
}
