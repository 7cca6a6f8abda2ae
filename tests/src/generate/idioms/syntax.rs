//! A small part of C, with a space around each word.
//!
//! A cast is written `i32* ( s )`, and `zext ( i )` widens to 64 bits without the sign. `u<` is unsigned.
//! `+%`, `-%` and `*%` may wrap. `or` is `|`, `min` and `max` are operators, `if?` is a
//! `?:` that always branches, `abort ;` does not return, and `simd for` promises that the loop carries nothing. The
//! source comes from the grammar, so an error in it is a bug and panics.

use crate::generate::builder::Ty;

/// The binary operators, from the loosest to the tightest.
const LEVELS: &[&[&str]] = &[
    &["&&", "||"],
    &["==", "!=", "<", "<=", ">", ">=", "u<", "u<=", "u>", "u>="],
    &["min", "max"],
    &["&", "or", "^"],
    &["+", "-", "+%", "-%"],
    &["*", "*%", "/"],
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Type {
    pub base: Ty,
    pub stars: usize,
}

impl Type {
    pub fn scalar(base: Ty) -> Self {
        Self { base, stars: 0 }
    }

    fn named(word: &str) -> Option<Self> {
        let base = match word.trim_end_matches('*') {
            "float" => Ty::Float,
            "double" => Ty::Double,
            name => Ty::Int(name.strip_prefix('i')?.parse().ok()?),
        };
        Some(Self { base, stars: word.matches('*').count() })
    }

    pub fn in_ir(self) -> Ty {
        if self.stars > 0 { Ty::Ptr } else { self.base }
    }

    pub fn pointee(self) -> Self {
        Self { stars: self.stars - 1, ..self }
    }
}

pub(super) enum Expression<'s> {
    Number(i128),
    Name(&'s str),
    Element(Box<[Expression<'s>; 2]>),
    Binary(&'s str, Box<[Expression<'s>; 2]>),
    /// A condition and two values, and whether only the chosen one may be computed.
    Choice(Box<[Expression<'s>; 3]>, bool),
    Cast(Type, Box<Expression<'s>>),
    ZeroExtended(Box<Expression<'s>>),
}

pub(super) enum Statement<'s> {
    Variable(Type, &'s str, Expression<'s>),
    Array(Type, &'s str, i128),
    /// The operator is empty for a plain assignment.
    Assignment(Expression<'s>, &'s str, Expression<'s>),
    If(Expression<'s>, [Vec<Statement<'s>>; 2]),
    For(Box<Loop<'s>>),
    /// `memset`, `memcpy`, `memmove`, or one of the [callees](super::callees).
    Call(&'s str, [Expression<'s>; 3]),
    Break,
    Abort,
}

pub(super) struct Loop<'s> {
    pub start: Statement<'s>,
    pub condition: Expression<'s>,
    pub step: Statement<'s>,
    pub body: Vec<Statement<'s>>,
    pub is_promised: bool,
}

impl Statement<'_> {
    pub fn assigns(&self, name: &str) -> bool {
        match self {
            Statement::Assignment(Expression::Name(assigned), ..) => *assigned == name,
            Statement::If(_, arms) => arms.iter().flatten().any(|inner| inner.assigns(name)),
            Statement::For(inner) => inner.start.assigns(name) || inner.assigns(name),
            _ => false,
        }
    }
}

impl Loop<'_> {
    /// Whether an iteration may assign the variable.
    pub fn assigns(&self, name: &str) -> bool {
        self.body.iter().chain([&self.step]).any(|inner| inner.assigns(name))
    }
}

pub(super) fn parse(words: &[String]) -> Vec<Statement<'_>> {
    let mut parser = Parser { rest: words };
    std::iter::from_fn(|| (!parser.rest.is_empty()).then(|| parser.statement(";"))).collect()
}

struct Parser<'s> {
    rest: &'s [String],
}

impl<'s> Parser<'s> {
    fn peek(&self) -> &'s str {
        self.rest.first().map_or("", String::as_str)
    }

    fn next(&mut self) -> &'s str {
        self.rest.split_off_first().expect("the source goes on")
    }

    fn takes(&mut self, word: &str) -> bool {
        self.peek() == word && self.next() == word
    }

    fn expect(&mut self, word: &str) {
        assert!(self.takes(word), "`{word}` is missing before `{}`", self.rest.join(" "));
    }

    fn block(&mut self) -> Vec<Statement<'s>> {
        if !self.takes("{") {
            return vec![self.statement(";")];
        }
        let mut statements = Vec::new();
        while !self.takes("}") {
            statements.push(self.statement(";"));
        }
        statements
    }

    /// `end` follows a statement that has no block.
    fn statement(&mut self, end: &str) -> Statement<'s> {
        let is_promised = self.takes("simd");
        let statement = if self.takes("for") {
            self.expect("(");
            let start = self.statement(";");
            let condition = self.expression_before(";");
            let step = self.statement(")");
            return Statement::For(Box::new(Loop { start, condition, step, body: self.block(), is_promised }));
        } else if self.takes("if") {
            self.expect("(");
            let condition = self.expression_before(")");
            let taken = self.block();
            return Statement::If(condition, [taken, if self.takes("else") { self.block() } else { Vec::new() }]);
        } else if self.takes("break") {
            Statement::Break
        } else if self.takes("abort") {
            Statement::Abort
        } else if self.peek().starts_with("mem") || matches!(self.peek(), "fill" | "accrue") {
            let name = self.next();
            self.expect("(");
            Statement::Call(name, [",", ",", ")"].map(|end| self.expression_before(end)))
        } else if let Some(ty) = Type::named(self.peek())
            && self.rest[1] != "("
        {
            let (_, name) = (self.next(), self.next());
            match (self.next(), self.expression()) {
                ("[", Expression::Number(length)) if self.takes("]") => Statement::Array(ty, name, length),
                (_, value) => Statement::Variable(ty, name, value),
            }
        } else {
            Statement::Assignment(self.postfix(), self.next().trim_end_matches('='), self.expression())
        };
        self.expect(end);
        statement
    }

    fn expression_before(&mut self, end: &str) -> Expression<'s> {
        let expression = self.expression();
        self.expect(end);
        expression
    }

    fn expression(&mut self) -> Expression<'s> {
        let first = self.binary(0);
        if !self.peek().ends_with('?') {
            return first;
        }
        let branches = self.next() == "if?";
        Expression::Choice(Box::new([first, self.expression_before(":"), self.expression()]), branches)
    }

    fn binary(&mut self, level: usize) -> Expression<'s> {
        let Some(operators) = LEVELS.get(level) else { return self.postfix() };
        let mut lhs = self.binary(level + 1);
        while operators.contains(&self.peek()) {
            lhs = match (self.next(), self.binary(level + 1)) {
                ("&&", rhs) => Expression::Choice(Box::new([lhs, rhs, Expression::Number(0)]), true),
                ("||", rhs) => {
                    let truth = Expression::Cast(Type::scalar(Ty::Int(1)), Box::new(Expression::Number(1)));
                    Expression::Choice(Box::new([lhs, truth, rhs]), true)
                }
                (operator, rhs) => Expression::Binary(operator, Box::new([lhs, rhs])),
            };
        }
        lhs
    }

    fn postfix(&mut self) -> Expression<'s> {
        let mut expression = match self.next() {
            "(" => self.expression_before(")"),
            "zext" => Expression::ZeroExtended(Box::new(self.postfix())),
            word if let Ok(number) = word.parse() => Expression::Number(number),
            word if let Some(ty) = Type::named(word) => {
                self.expect("(");
                Expression::Cast(ty, Box::new(self.expression_before(")")))
            }
            name => Expression::Name(name),
        };
        while self.takes("[") {
            expression = Expression::Element(Box::new([expression, self.expression_before("]")]));
        }
        expression
    }
}
