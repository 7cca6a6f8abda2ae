//! The bounds, conditions and subscripts of [`Profile::ConstantAffine`](crate::generate::Profile::ConstantAffine).
//!
//! They use only constants and the counters of open loops. Those are small and, inside the body, never negative.

use depan_ir::Predicate::*;

use super::Generator;
use super::accesses::Address;
use super::counters::{Counter, Test};
use crate::generate::builder::Val;

impl Generator {
    fn open_counter(&mut self) -> Option<Val> {
        let level = self.below(self.frames.len().max(1));
        self.frames.get(level).map(|frame| frame.index)
    }

    pub(super) fn affine_counter(&mut self) -> Counter {
        let width = self.style.width;
        let most = if self.style.depth == 1 { 16 } else { 7 };
        let (mut low, mut high) = (self.constant(width, 0, 2), self.constant(width, 3, most));
        if let Some(outer) = self.open_counter() {
            let offset = self.constant(width, 1, 3);
            match self.below(10) {
                0 => low = outer,
                1 => high = outer,
                2 => high = self.arithmetic("add", outer, offset),
                3 => (low, high) = (outer, self.arithmetic("add", outer, offset)),
                4 => {
                    let end = self.arithmetic("add", outer, offset);
                    low = outer;
                    high = self.code.intrinsic("smin", end, high);
                }
                _ => {}
            }
        }
        let step = self.pick(&[1, 1, 1, 1, 1, 2, 2, 3]);
        let counter = if self.percent(75) {
            let exact = step == 1 && low == low.like(0) && self.percent(40);
            let predicate = if exact { Ne } else { self.pick(&[Slt, Slt, Sle, Ult]) };
            self.counter(low, low.like(step), predicate, high)
        } else {
            let predicate = self.pick(&[Sgt, Sge]);
            self.counter(high, low.like(-step), predicate, low)
        };
        Counter { flags: " nsw", guarded: counter.test == Test::Next, ..counter }
    }

    /// A constant plus multiples of the open counters.
    fn combination(&mut self, factors: &[i128], least: i32) -> Val {
        let mut sum = self.constant(self.style.width, least, 5);
        for level in 0..self.frames.len() {
            let factor = self.pick(factors);
            if factor != 0 {
                let term = self.scaled(self.frames[level].index, factor);
                sum = if sum == sum.like(0) { term } else { self.arithmetic("add", term, sum) };
            }
        }
        sum
    }

    fn quotient_or_remainder(&mut self) -> Val {
        let signed = self.percent(30);
        let x = if signed { self.combination(&[0, 1, 1, -1, 2], -4) } else { self.combination(&[0, 1, 1, 1, 2, 3], 0) };
        let (op, by) = if signed {
            self.pick(&[("sdiv", 2), ("sdiv", 3), ("srem", 3), ("ashr", 1)])
        } else {
            self.pick(&[("udiv", 2), ("udiv", 3), ("urem", 2), ("urem", 3), ("urem", 5), ("and", 3), ("lshr", 1)])
        };
        self.code.binary(op, "", x, x.like(by))
    }

    pub(super) fn affine_condition(&mut self) -> Val {
        let x = if self.percent(25) { self.quotient_or_remainder() } else { self.combination(&[0, 1, 1, -1, 2], -3) };
        let y = match self.open_counter() {
            Some(counter) if self.percent(30) => counter,
            _ => self.constant(x.width(), 0, 5),
        };
        let predicate = self.pick(&[Eq, Ne, Slt, Sle, Sgt, Sge]);
        self.comparison(predicate, x, y)
    }

    pub(super) fn affine_address(&mut self) -> Address {
        let factors = [0, 0, 1, 1, 1, 1, -1, 2, 2, -2, 3, 4];
        let subscript = match self.below(10) {
            0 => self.quotient_or_remainder(),
            1..=3 if self.frames.len() > 1 => {
                let (row, column) = (self.combination(&[0, 0, 1], -1), self.combination(&[0, 1, 1, -1], -1));
                let row = self.scaled(row, 5 + i128::from(self.style.unit));
                self.arithmetic("add", row, column)
            }
            _ => self.combination(&factors, -4),
        };
        self.element(self.signature.bases[0], subscript)
    }
}
