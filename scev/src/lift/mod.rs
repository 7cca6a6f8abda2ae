//! Between expressions, which are values modulo 2^width, and polynomials, which are integers.
//!
//! An expression becomes a polynomial only through a [`Lifter`]. It drops a wrap only where the facts at its point, or
//! its [`Strategy`], rule that out, and otherwise keeps it as a symbol with an exact definition: `zext(%i + 1)` is
//! `i + 1` behind `i < n`, and `wrap(i + 1)` elsewhere.

mod atoms;
mod expressions;
mod leaves;
mod lifter;
mod lower;

pub(crate) use lifter::{ByFacts, Lifter, Strategy};

use crate::code::Code;
use crate::expr::Arena;
use crate::prover::Prover;

/// The layer that has both expressions and polynomials.
pub(crate) struct Integers<'l, 'a> {
    pub code: &'l Code<'a>,
    pub arena: &'l mut Arena,
    pub prover: &'l mut Prover<'a>,
}

impl<'a> Integers<'_, 'a> {
    pub fn reborrow(&mut self) -> Integers<'_, 'a> {
        Integers { code: self.code, arena: self.arena, prover: self.prover }
    }
}
