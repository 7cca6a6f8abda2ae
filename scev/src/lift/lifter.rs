//! The state of one question about integer values at a point.

use depan_ir::ValueId;

use super::Integers;
use crate::code::Code;
use crate::expr::{Arena, ExprId};
use crate::facts::{Context, Fact, Origin};
use crate::integer::{Interval, Poly};
use crate::prover::Prover;
use crate::sign::Sign;

/// What one question has read so far, which is usually too little for hashing to pay.
pub(crate) struct Readings<K>(Vec<(K, Poly)>);

impl<K: PartialEq> Readings<K> {
    /// Only this many of the latest are searched, and an older one is read again.
    const MAX_SEARCHED: usize = 512;

    pub fn get(&self, key: K) -> Option<Poly> {
        let (_, poly) = self.0.iter().rev().take(Self::MAX_SEARCHED).find(|(known, _)| *known == key)?;
        Some(poly.clone())
    }

    pub fn insert(&mut self, key: K, poly: &Poly) {
        self.0.push((key, poly.clone()));
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }
}

/// What a [`Lifter`] may use, beyond the facts at its point, to remove a wrap.
pub(crate) trait Strategy: Sized {
    /// The value of a recurrence read with `sign`, given a polynomial that is congruent to it.
    fn recurrence(lifter: &mut Lifter<'_, '_, Self>, expr: ExprId, congruent: Poly, sign: Sign) -> Poly {
        lifter.wrap(congruent, sign, lifter.arena[expr].width)
    }

    /// A polynomial for a value that has no expression, if there is a better one than its own symbol.
    fn unknown(_: &mut Lifter<'_, '_, Self>, _: ValueId) -> Option<Poly> {
        None
    }
}

/// Nothing but the facts at the point.
pub(crate) struct ByFacts;

impl Strategy for ByFacts {}

/// One question about the integer values of expressions at a point. The strategy `S` gives access to later layers.
pub(crate) struct Lifter<'l, 'a, S> {
    pub code: &'l Code<'a>,
    pub arena: &'l mut Arena,
    pub prover: &'l mut Prover<'a>,
    pub strategy: S,
    /// The facts at the point, with those that have been learned along the way.
    pub context: Context,
    pub(super) expressions: Readings<(ExprId, Sign)>,
    /// The SSA values that have been read with their flags, and how many such readings are open.
    pub flagged: Readings<(ValueId, Option<Sign>)>,
    pub depth: u32,
}

impl<'l, 'a, S> Lifter<'l, 'a, S> {
    pub fn new(Integers { code, arena, prover }: Integers<'l, 'a>, strategy: S, context: Context) -> Self {
        let (flagged, expressions) = (Readings(Vec::new()), Readings(Vec::new()));
        Self { code, arena, prover, strategy, context, expressions, flagged, depth: 0 }
    }

    pub fn integers(&mut self) -> Integers<'_, 'a> {
        Integers { code: self.code, arena: self.arena, prover: self.prover }
    }

    pub fn implies(&self, poly: &Poly) -> bool {
        self.prover.implies(&self.context, poly)
    }

    pub fn interval(&self, poly: &Poly) -> Interval {
        self.prover.interval(poly, &self.context)
    }

    /// Records that `poly >= 0` at the point.
    pub fn learn(&mut self, origin: Origin, poly: Poly) {
        if !self.interval(&poly).is_nonnegative() {
            self.context.add_row(&self.prover.symbols, origin, poly);
        }
    }

    pub fn learn_fact(&mut self, fact: Fact) {
        self.context.add(&self.prover.symbols, fact);
    }

    pub fn learn_within(&mut self, origin: Origin, poly: &Poly, range: &Interval) {
        let [low, high] = self.interval(poly).ends_beyond(range);
        if let Some(low) = low {
            self.context.add_row(&self.prover.symbols, origin, poly.clone() - low);
        }
        if let Some(high) = high {
            self.context.add_row(&self.prover.symbols, origin, -poly + high);
        }
    }
}
