//! Random conditions.

use depan_ir::Predicate::{self, *};

use super::{Generator, Profile};
use crate::generate::builder::{Trust, Val};

impl Generator {
    pub(super) fn predicate(&mut self) -> Predicate {
        self.pick(&[Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge])
    }

    /// A comparison, with its operands in either order.
    pub(super) fn comparison(&mut self, predicate: Predicate, lhs: Val, rhs: Val) -> Val {
        let flags = if self.dare() && self.percent(50) { " samesign" } else { "" };
        if self.percent(20) {
            self.code.compare(flags, predicate.swapped(), rhs, lhs)
        } else {
            self.code.compare(flags, predicate, lhs, rhs)
        }
    }

    /// `a && b` if `both`, else `a || b`, in a form that may or may not stop the poison of `b`.
    pub(super) fn connect(&mut self, both: bool, a: Val, b: Val) -> Val {
        let (a, b) = if self.percent(30) { (b, a) } else { (a, b) };
        match (self.percent(50), both) {
            (true, true) => self.code.select(a, b, a.like(0)),
            (true, false) => self.code.select(a, a.like(1), b),
            (false, _) => self.code.binary(if both { "and" } else { "or" }, "", a, b),
        }
    }

    /// A condition with no leaning either way.
    pub(super) fn condition(&mut self) -> Val {
        if self.profile == Profile::ConstantAffine {
            return self.affine_condition();
        }
        let mut x = self.variable(Trust::Defined);
        if self.percent(15) {
            let mask = self.pick(&[1, 1, 3, 7]);
            x = self.code.binary("and", "", x, x.like(mask));
        }
        let y = self.operand(x.width(), x.trust.min(Trust::Defined));
        let predicate = self.predicate();
        let condition = self.comparison(predicate, x, y);
        match self.below(12) {
            0 | 1 => {
                let both = self.percent(50);
                let other = self.condition();
                self.connect(both, condition, other)
            }
            2 => self.code.binary("xor", "", condition, condition.like(1)),
            _ => condition,
        }
    }

    /// A condition that tends to be `usually` for the first few iterations.
    pub(super) fn leaning_condition(&mut self, usually: bool) -> Val {
        let x = self.variable(Trust::Defined);
        let (predicate, y) = match self.below(8) {
            0 => return self.condition(),
            1 | 2 if x.trust == Trust::Small => (self.pick(&[Slt, Sle, Ult, Ule]), self.constant(x.width(), 4, 12)),
            3 if x.trust == Trust::Small => (self.pick(&[Sgt, Sge]), self.constant(x.width(), -3, 0)),
            4 => {
                let limit = 1 << (x.width() - 1);
                let margin = self.between(1, 9);
                let near =
                    [(Ult, -margin), (Slt, i128::wrapping_sub(limit, margin)), (Sgt, limit.wrapping_add(margin))];
                let (predicate, bound) = self.pick(&near);
                (predicate, x.like(bound))
            }
            _ => (Ne, self.operand(x.width(), x.trust.min(Trust::Defined))),
        };
        let y = if y == x { x.like(5) } else { y };
        self.comparison(if usually { predicate } else { predicate.negated() }, x, y)
    }
}
