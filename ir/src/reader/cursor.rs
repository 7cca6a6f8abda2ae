//! A position in the text, with one token of lookahead and the small steps that the grammar is built from.

use std::str::FromStr;

use super::lexer::{self, Kind, Token};
use crate::error::{Fault, Result, quoted};
use crate::{IntConstant, MetadataId, limits};

#[derive(Clone, Copy)]
pub(crate) struct Cursor<'s> {
    pub source: &'s str,
    /// The next token to be taken.
    pub token: Token,
    /// The end of the last token taken.
    pub taken: usize,
    nesting: u32,
}

impl<'s> Cursor<'s> {
    pub fn new(source: &'s str, start: usize) -> Self {
        Self { source, token: Token { kind: Kind::End, start, end: start }, taken: start, nesting: 0 }.peek()
    }

    #[inline(never)]
    pub fn advance(&mut self) {
        self.taken = self.token.end;
        lexer::read_token(self.source, self.taken, &mut self.token);
    }

    /// Goes back to the token that starts at `start`.
    pub fn rewind(&mut self, start: usize) {
        self.token.end = start;
        self.advance();
    }

    /// Takes the next token and returns its text.
    #[inline]
    pub fn take(&mut self) -> &'s str {
        let text = self.text();
        self.advance();
        text
    }

    /// The cursor one token on.
    pub fn peek(mut self) -> Self {
        self.advance();
        self
    }

    /// The text of the next token.
    #[inline]
    pub fn text(&self) -> &'s str {
        &self.source[self.token.span()]
    }

    /// The next token if it is a word, else the empty string.
    #[inline]
    pub fn word(&self) -> &'s str {
        if self.token.kind == Kind::Word { self.text() } else { "" }
    }

    /// The text taken since `start`.
    pub fn since(&self, start: usize) -> &'s str {
        &self.source[start..self.taken.max(start)]
    }

    pub fn starts_line(&self) -> bool {
        self.source.as_bytes()[self.taken..self.token.start].contains(&b'\n')
    }

    #[inline]
    pub fn at(&self, mark: u8) -> bool {
        self.token.kind == Kind::Mark(mark)
    }

    #[inline(always)]
    pub fn at_word(&self, word: &str) -> bool {
        self.token.kind == Kind::Word && self.source.as_bytes().get(self.token.span()) == Some(word.as_bytes())
    }

    pub fn at_opening(&self) -> bool {
        matches!(self.token.kind, Kind::Mark(b'(' | b'[' | b'{' | b'<'))
    }

    #[inline]
    pub fn eat(&mut self, mark: u8) -> bool {
        let found = self.at(mark);
        if found {
            self.advance();
        }
        found
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = self.at_word(word);
        if found {
            self.advance();
        }
        found
    }

    /// Takes a comma, unless it leads on to a metadata attachment.
    pub fn eat_operand_comma(&mut self) -> bool {
        let found = self.at(b',')
            && match self.source.as_bytes()[self.token.end..] {
                [b' ', b'!', ..] => false,
                [b' ', b'a'..=b'z' | b'[', ..] => true,
                _ => self.peek().token.kind != Kind::Metadata,
            };
        found && self.eat(b',')
    }

    #[inline]
    pub fn expect(&mut self, mark: u8) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected_mark(mark)) }
    }

    #[cold]
    fn expected_mark(&self, mark: u8) -> Fault {
        self.expected(&format!("`{}`", char::from(mark)))
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(&quoted(word))) }
    }

    pub fn expect_kind(&mut self, kind: Kind, what: &str) -> Result<&'s str> {
        if self.token.kind == kind { Ok(self.take()) } else { Err(self.expected(what)) }
    }

    /// Takes a string and returns what is between its quotes.
    pub fn string(&mut self) -> Result<&'s str> {
        Ok(self.expect_kind(Kind::Str, "a string")?.trim_matches('"'))
    }

    pub fn number<T: FromStr>(&mut self, what: &str) -> Result<T> {
        let number = self.text().parse().map_err(|_| self.expected(what))?;
        self.advance();
        Ok(number)
    }

    pub fn integer(&mut self, width: u32) -> Result<IntConstant> {
        let constant = IntConstant::parse(self.text(), width);
        let constant = constant.ok_or_else(|| self.expected(&format!("a value of type i{width}")))?;
        self.advance();
        Ok(constant)
    }

    pub fn alignment(&mut self) -> Result<u64> {
        let start = self.token.start;
        let align: u64 = self.number("an alignment")?;
        if align.is_power_of_two() { Ok(align) } else { Err(self.fault_since(start, "expected a power of two")) }
    }

    /// The next token if it is a node such as `!12`.
    pub fn node_id(&self) -> Option<MetadataId> {
        let number = self.text().strip_prefix('!')?.parse::<u32>().ok().filter(|&number| number < u32::MAX)?;
        Some(MetadataId::new(number as usize))
    }

    /// Steps through a list whose opening bracket is taken: tells whether an item follows, else takes `close`.
    pub fn next_item(&mut self, close: u8, first: &mut bool) -> Result<bool> {
        if self.eat(close) {
            Ok(false)
        } else if std::mem::take(first) || self.eat(b',') {
            Ok(true)
        } else {
            Err(self.expected(&format!("`,` or `{}`", char::from(close))))
        }
    }

    /// Counts one level of recursion, until [`Self::leave`].
    pub fn enter(&mut self) -> Result<()> {
        self.nesting += 1;
        if self.nesting > limits::NESTING {
            return Err(self.fault(format!("types and constants may nest at most {} deep", limits::NESTING)));
        }
        Ok(())
    }

    pub fn leave(&mut self) {
        self.nesting -= 1;
    }

    /// Skips a token, or a bracket and all up to its match, and shows each token to `visit`.
    pub fn visit_group(&mut self, mut visit: impl FnMut(&Self)) -> Result<()> {
        let opening = *self;
        let mut depth = 0_usize;
        loop {
            match self.token.kind {
                Kind::Mark(b'(' | b'[' | b'{' | b'<') => depth += 1,
                Kind::Mark(b')' | b']' | b'}' | b'>') if depth > 0 => depth -= 1,
                Kind::End if depth > 0 => return Err(opening.not_closed()),
                Kind::Mark(b')' | b']' | b'}' | b'>') | Kind::Invalid | Kind::End => {
                    return Err(self.expected("an operand"));
                }
                _ => visit(self),
            }
            self.advance();
            if depth == 0 {
                return Ok(());
            }
        }
    }

    /// Skips from the bracket that comes next to its match, `close`.
    pub fn skip_to_match(&mut self, close: u8) -> Result<()> {
        match lexer::bracket_end(self.source, self.token.start, close) {
            Ok(end) => self.token.end = end,
            Err(start) if start == self.token.start => return Err(self.not_closed()),
            Err(start) => return Err(Self::new(self.source, start).expected("an operand")),
        }
        self.advance();
        Ok(())
    }

    /// Skips a list in parentheses, if one comes next.
    #[inline]
    pub fn skip_arguments(&mut self) -> Result<()> {
        if self.at(b'(') { self.skip_to_match(b')') } else { Ok(()) }
    }

    /// Skips `!12`, `!"text"`, `!{...}` or `!DIKind(...)`, and returns the node in the first case.
    pub fn skip_metadata(&mut self) -> Result<Option<MetadataId>> {
        if let Some(id) = self.node_id() {
            self.advance();
            return Ok(Some(id));
        }
        self.eat_word("distinct");
        if self.eat(b'!') {
            if self.at(b'{') { self.skip_to_match(b'}') } else { self.string().map(drop) }?;
        } else {
            self.expect_kind(Kind::Metadata, "a metadata node")?;
            if !self.at(b'(') {
                return Err(self.expected_mark(b'('));
            }
            self.skip_arguments()?;
        }
        Ok(None)
    }

    fn not_closed(&self) -> Fault {
        self.fault(format!("this {} is never closed", quoted(self.text())))
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Fault {
        let found = match self.token.kind {
            Kind::End => "the end of the text".to_owned(),
            Kind::Invalid if self.text().ends_with('"') => "a string that is not closed on its line".to_owned(),
            _ => quoted(self.text()),
        };
        self.fault(format!("expected {what}, found {found}"))
    }

    /// A fault in the next token.
    #[cold]
    pub fn fault(&self, message: impl Into<String>) -> Fault {
        Fault::new(self.token.span(), message)
    }

    /// A fault in the text taken since `start`.
    #[cold]
    pub fn fault_since(&self, start: usize, message: impl Into<String>) -> Fault {
        Fault::at(self.source, self.since(start), message)
    }
}
