//! A position in the text, and the small steps that the grammar is built from.
//!
//! The grammar nearly always knows what may come next, and testing for that is cheaper than finding out what a token
//! is. So no token is read ahead: the steps look at the bytes, and ask the lexer only about what is unusual.

use std::str::FromStr;

use super::lexer::{self, Kind, Token};
use super::name::Name;
use super::scan::{self, Class};
use crate::error::{Fault, Result, quoted};
use crate::{IntConstant, MetadataId, limits};

#[derive(Clone, Copy)]
pub(crate) struct Cursor<'s> {
    pub source: &'s str,
    /// The start of the next token.
    pub start: usize,
    /// The end of the last token taken.
    pub taken: usize,
    first: u8,
    nesting: u32,
}

impl<'s> Cursor<'s> {
    pub fn new(source: &'s str, start: usize) -> Self {
        let mut cursor = Self { source, start, taken: start, first: 0, nesting: 0 };
        cursor.skip_blanks();
        cursor
    }

    #[inline(always)]
    fn bytes(&self) -> &'s [u8] {
        self.source.as_bytes()
    }

    /// Takes the text up to `end`.
    #[inline(always)]
    pub(crate) fn take_to(&mut self, end: usize) {
        self.taken = end;
        match scan::window(self.bytes(), end) {
            Some(&[b' ', next]) if scan::class(next) != Class::Blank => (self.start, self.first) = (end + 1, next),
            Some(&[next, _]) if scan::class(next) != Class::Blank => (self.start, self.first) = (end, next),
            _ => self.skip_blanks(),
        }
    }

    #[inline(never)]
    fn skip_blanks(&mut self) {
        self.start = match scan::window(self.bytes(), self.taken) {
            Some(&[b'\n', b' ', b' ', next]) if scan::class(next) != Class::Blank => self.taken + 3,
            _ => scan::blanks_end(self.bytes(), self.taken),
        };
        self.first = scan::byte_at(self.bytes(), self.start);
    }

    /// The first byte of the next token, or zero at the end.
    #[inline(always)]
    pub fn first(&self) -> u8 {
        self.first
    }

    /// The next token.
    #[inline]
    pub fn token(&self) -> Token {
        lexer::token_at(self.source, self.start)
    }

    pub fn kind(&self) -> Kind {
        self.token().kind
    }

    /// The text of the next token.
    pub fn text(&self) -> &'s str {
        &self.source[self.token().span()]
    }

    pub fn advance(&mut self) {
        self.take_to(self.token().end);
    }

    /// Takes `text`, which is that of the next token, and returns it.
    #[inline(always)]
    pub fn pass<'t>(&mut self, text: &'t str) -> &'t str {
        self.take_to(self.start.wrapping_add(text.len()));
        text
    }

    /// Takes the next token and returns its text.
    pub fn take(&mut self) -> &'s str {
        self.pass(self.text())
    }

    /// The cursor one token on.
    pub fn peek(mut self) -> Self {
        self.advance();
        self
    }

    /// The next token if it is a word, else the empty string.
    #[inline(always)]
    pub fn word(&self) -> &'s str {
        if scan::class(self.first) != Class::Letter {
            return "";
        }
        let end = scan::name_end(self.bytes(), self.start);
        if scan::byte_at(self.bytes(), end) == b':' { "" } else { &self.source[self.start..end] }
    }

    /// The text taken since `start`.
    #[inline(always)]
    pub fn since(&self, start: usize) -> &'s str {
        &self.source[start..self.taken.max(start)]
    }

    /// The text from the next token on.
    #[inline(always)]
    pub fn rest(&self) -> &'s [u8] {
        &self.bytes()[self.start..]
    }

    pub fn starts_line(&self) -> bool {
        self.bytes()[self.taken..self.start].iter().copied().any(scan::is_line_end)
    }

    /// Whether the next token is of this kind. The first bytes mostly tell.
    #[inline(always)]
    pub fn is(&self, kind: Kind) -> bool {
        let sigil = match kind {
            Kind::Local => b'%',
            Kind::Global => b'@',
            Kind::Metadata => b'!',
            Kind::Hash => return self.first == b'#',
            Kind::Word => return !self.word().is_empty(),
            Kind::Str => return self.first == b'"' && self.kind() == kind,
            _ => return self.kind() == kind,
        };
        self.first == sigil
            && (scan::in_name(scan::byte_at(self.bytes(), self.start.wrapping_add(1))) || self.kind() == kind)
    }

    #[inline(always)]
    pub fn at(&self, mark: u8) -> bool {
        self.first == mark && (mark != b'!' || !self.is(Kind::Metadata))
    }

    #[inline(always)]
    pub fn at_word(&self, word: &str) -> bool {
        word.as_bytes().first() == Some(&self.first)
            && self.rest().strip_prefix(word.as_bytes()).is_some_and(|rest| scan::ends_word(scan::byte_at(rest, 0)))
    }

    pub fn at_opening(&self) -> bool {
        matches!(self.first, b'(' | b'[' | b'{' | b'<')
    }

    #[inline(always)]
    pub fn eat(&mut self, mark: u8) -> bool {
        let is_next = self.at(mark);
        if is_next {
            self.take_to(self.start.wrapping_add(1));
        }
        is_next
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let is_next = self.at_word(word);
        if is_next {
            self.pass(word);
        }
        is_next
    }

    /// Takes `word`, which the next token starts with, if it is all of that token and nothing extends it as a type.
    #[inline(always)]
    pub fn eat_whole_type(&mut self, word: &str) -> bool {
        let extends = |byte| matches!(byte, b'*' | b'(' | b'a');
        let end = self.start.wrapping_add(word.len());
        match scan::window(self.bytes(), end) {
            Some(&[b',', _]) => (self.taken, self.start, self.first) = (end, end, b','),
            Some(&[b' ', next]) if !extends(next) && scan::class(next) != Class::Blank => {
                (self.taken, self.start, self.first) = (end, end + 1, next);
            }
            Some(&[b'\n', _]) => {
                let mut after = *self;
                after.take_to(end);
                if extends(after.first) {
                    return false;
                }
                *self = after;
            }
            _ => return false,
        }
        true
    }

    /// Takes a comma, unless it leads on to a metadata attachment.
    #[inline(always)]
    pub fn eat_operand_comma(&mut self) -> bool {
        let precedes_operand = self.at(b',')
            && match scan::window(self.bytes(), self.start) {
                Some([_, b' ', b'!']) => false,
                Some([_, b' ', b'a'..=b'z' | b'[']) => true,
                _ => !self.peek().is(Kind::Metadata),
            };
        precedes_operand && self.eat(b',')
    }

    /// Takes a token that is known to be a [`Kind::Local`] or a [`Kind::Global`].
    #[inline(always)]
    pub(crate) fn take_name(&mut self) -> Name<'s> {
        let Some((name, end)) = Name::simple_at(self.bytes(), self.start.wrapping_add(1)) else {
            return Name::of_token(self.take());
        };
        self.take_to(end);
        name
    }

    /// Takes a label, if one comes next. Returns its name, also as it is written before the colon.
    #[inline(always)]
    pub(crate) fn eat_label(&mut self) -> Option<(Name<'s>, &'s str)> {
        if let Some((name, end)) = Name::simple_at(self.bytes(), self.start)
            && scan::byte_at(self.bytes(), end) == b':'
        {
            let written = &self.source[self.start..end];
            self.take_to(end + 1);
            return Some((name, written));
        }
        if !self.is(Kind::Label) {
            return None;
        }
        let written = self.take().trim_end_matches(':');
        Some((Name::new(written), written))
    }

    /// Takes a short number that starts `offset` bytes into the next token and ends it.
    #[inline(always)]
    fn eat_digits(&mut self, offset: usize) -> Option<u32> {
        let (number, end) = scan::short_number(self.bytes(), self.start.wrapping_add(offset))?;
        let next = scan::byte_at(self.bytes(), end);
        // The name of metadata may go on with an escape.
        if !scan::ends_word(next) || next == b'\\' {
            return None;
        }
        self.take_to(end);
        Some(number)
    }

    /// Takes an integer if it is short and decimal, as most are.
    #[inline(always)]
    pub fn eat_short_integer(&mut self) -> Option<i64> {
        let negative = self.first == b'-';
        let magnitude = i64::from(self.eat_digits(negative.into())?);
        Some(if negative { -magnitude } else { magnitude })
    }

    /// Takes a group of attributes such as `#0`, if one comes next.
    pub fn eat_group(&mut self) -> Option<u32> {
        if !self.is(Kind::Hash) {
            return None;
        }
        self.eat_digits(1).or_else(|| self.text()[1..].parse().ok().inspect(|_| self.advance()))
    }

    /// Takes a node such as `!12`, if one comes next.
    #[inline(always)]
    pub fn eat_node_id(&mut self) -> Option<MetadataId> {
        if self.first != b'!' || !scan::byte_at(self.rest(), 1).is_ascii_digit() {
            return None;
        }
        let short = self.eat_digits(1).map(|number| MetadataId::new(number as usize));
        short.or_else(|| self.node_id().inspect(|_| self.advance()))
    }

    #[inline(always)]
    pub fn expect(&mut self, mark: u8) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected_mark(mark)) }
    }

    #[cold]
    pub(crate) fn expected_mark(&self, mark: u8) -> Fault {
        self.expected(&format!("`{}`", char::from(mark)))
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected_word(word)) }
    }

    #[cold]
    fn expected_word(&self, word: &str) -> Fault {
        self.expected(&quoted(word))
    }

    pub fn expect_kind(&mut self, kind: Kind, what: &str) -> Result<&'s str> {
        let token = self.token();
        if token.kind != kind {
            return Err(self.expected(what));
        }
        self.take_to(token.end);
        Ok(&self.source[token.span()])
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

    #[inline(always)]
    pub fn alignment(&mut self) -> Result<u64> {
        let start = self.start;
        let align = self.eat_digits(0).map_or_else(|| self.number("an alignment"), |short| Ok(u64::from(short)))?;
        if align.is_power_of_two() { Ok(align) } else { Err(self.fault_since(start, "expected a power of two")) }
    }

    /// The next token if it is a node such as `!12`.
    pub fn node_id(&self) -> Option<MetadataId> {
        let number = self.text().strip_prefix('!')?.parse::<u32>().ok().filter(|&number| number < u32::MAX)?;
        Some(MetadataId::new(number as usize))
    }

    /// Steps through a list whose opening bracket is taken: tells whether an item follows, else takes `close`.
    #[inline(always)]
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

    #[cold]
    pub fn expected(&self, what: &str) -> Fault {
        let found = match self.kind() {
            Kind::End => "the end of the text".to_owned(),
            Kind::Invalid if self.text().ends_with('"') => "a string that is not closed on its line".to_owned(),
            _ => quoted(self.text()),
        };
        self.fault(format!("expected {what}, found {found}"))
    }

    /// A fault in the next token.
    #[cold]
    pub fn fault(&self, message: impl Into<String>) -> Fault {
        Fault::new(self.token().span(), message)
    }

    /// A fault in the text taken since `start`.
    #[cold]
    pub fn fault_since(&self, start: usize, message: impl Into<String>) -> Fault {
        Fault::at(self.source, self.since(start), message)
    }
}
