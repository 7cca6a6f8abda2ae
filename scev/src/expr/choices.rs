//! Comparisons, extrema and selects, and the selects that are extrema in disguise.

use depan_ir::Predicate;
use depan_solver::Int;

use super::{Arena, ExprId, Kind, Operands};
use crate::sign::{End, Sign};

/// Evaluates a comparison of two `width`-bit numbers.
fn holds(predicate: Predicate, a: &Int, b: &Int, width: u32) -> bool {
    use Predicate::*;
    let sign = Sign::of(predicate);
    let order = sign.wrap(a, width).cmp(&sign.wrap(b, width));
    match predicate {
        Eq => order.is_eq(),
        Ne => order.is_ne(),
        Ult | Slt => order.is_lt(),
        Ule | Sle => order.is_le(),
        Ugt | Sgt => order.is_gt(),
        Uge | Sge => order.is_ge(),
    }
}

impl Arena {
    pub fn comparison(&mut self, predicate: Predicate, a: ExprId, b: ExprId) -> ExprId {
        use Predicate::*;
        let (a, b) = (self.integer(a), self.integer(b));
        let known = match (self.as_constant(a), self.as_constant(b)) {
            (Some(x), Some(y)) => holds(predicate, x, y, self[a].width),
            _ if a == b => holds(predicate, &Int::ZERO, &Int::ZERO, 1),
            _ if matches!(predicate, Ugt | Uge | Sgt | Sge) => return self.comparison(predicate.swapped(), b, a),
            (Some(_), None) if matches!(predicate, Eq | Ne) => return self.comparison(predicate, b, a),
            _ => return self.node(Kind::Compare(predicate), &[a, b], 1),
        };
        self.constant(i64::from(known), 1)
    }

    pub fn extremum(&mut self, sign: Sign, end: End, operands: &[ExprId]) -> ExprId {
        let kind = Kind::Extremum(sign, end);
        let width = self[operands[0]].width;
        let (neutral, absorbing) = (sign.limit(end.opposite(), width), sign.limit(end, width));
        let mut constant = neutral.clone();
        let mut rest = Operands::new();
        for operand in operands.iter().flat_map(|&operand| self.flattened(operand, &kind)) {
            match self.constant_as(operand, sign) {
                Some(value) => constant = end.pick(constant, value),
                None => rest.push(operand),
            }
        }
        if constant == absorbing || rest.is_empty() {
            return self.constant(constant, width);
        }
        if constant != neutral {
            rest.push(self.constant(constant, width));
        }
        self.sort(&mut rest);
        rest.dedup();
        if let [only] = rest[..] { only } else { self.node(kind, &rest, width) }
    }

    pub fn sequential_umin(&mut self, operands: &[ExprId]) -> ExprId {
        let mut rest = Operands::new();
        let mut constants = Operands::new();
        for operand in operands.iter().flat_map(|&operand| self.flattened(operand, &Kind::SequentialUMin)) {
            let list = if self.as_constant(operand).is_some() { &mut constants } else { &mut rest };
            if !list.contains(&operand) {
                list.push(operand);
            }
        }
        // A constant is never poison, so it needs no place in the sequence.
        match rest[..] {
            [] | [_] => constants.extend(rest),
            _ => constants.push(self.node(Kind::SequentialUMin, &rest, self[rest[0]].width)),
        }
        self.extremum(Sign::Unsigned, End::Min, &constants)
    }

    pub fn select(&mut self, condition: ExprId, if_true: ExprId, if_false: ExprId) -> ExprId {
        if let Some(value) = self.as_constant(condition) {
            return if value.is_zero() { if_false } else { if_true };
        }
        if if_true == if_false {
            return if_true;
        }
        if let Some(simple) = self.select_as_arithmetic(condition, if_true, if_false) {
            return simple;
        }
        // Terms of both arms move out, so that `c ? p + d : p` shows itself as a step from `p`.
        let (left, right) = (self.flattened(if_true, &Kind::Add), self.flattened(if_false, &Kind::Add));
        let mut common: Operands = left.iter().copied().filter(|term| right.contains(term)).collect();
        let width = self[if_true].width;
        if common.is_empty() {
            return self.node(Kind::Select, &[condition, if_true, if_false], width);
        }
        let [left, right] = [left, right].map(|mut terms| {
            terms.retain(|term| !common.contains(term));
            terms.push(self.constant(0, width));
            self.sum(&terms)
        });
        common.push(self.select(condition, left, right));
        self.sum(&common)
    }

    /// The select as an extremum or a sequential minimum, if it is one.
    pub fn select_as_arithmetic(&mut self, condition: ExprId, if_true: ExprId, if_false: ExprId) -> Option<ExprId> {
        if self[if_true].pointer {
            return None;
        }
        if self[if_true].width == 1 {
            return self.logical_select(condition, if_true, if_false);
        }
        let (&Kind::Compare(predicate), &[a, b]) = (&self[condition].kind, &self[condition].operands[..]) else {
            return None;
        };
        if self[a].width > self[if_true].width {
            return None;
        }
        match predicate {
            Predicate::Eq => self.zero_test_select(a, b, if_true, if_false),
            Predicate::Ne => self.zero_test_select(a, b, if_false, if_true),
            _ => self.ordered_select(predicate, [a, b], if_true, if_false),
        }
    }

    /// `c ? x : K` is `K + umin_seq(c, x - K)` on single bits.
    fn logical_select(&mut self, condition: ExprId, if_true: ExprId, if_false: ExprId) -> Option<ExprId> {
        let (condition, chosen, constant) = match (self.as_constant(if_true), self.as_constant(if_false)) {
            (_, Some(_)) => (condition, if_true, if_false),
            (Some(_), _) => (self.not(condition), if_false, if_true),
            _ => return None,
        };
        let change = self.sub(chosen, constant);
        let gated = self.sequential_umin(&[condition, change]);
        Some(self.add(constant, gated))
    }

    /// `x == 0 ? 1 + y : x + y` is `umax(x, 1) + y`, and `x == 0 ? 0 : umin(x, y)` is `umin_seq(x, y)`.
    fn zero_test_select(&mut self, x: ExprId, zero: ExprId, if_zero: ExprId, otherwise: ExprId) -> Option<ExprId> {
        if !self.is_zero(zero) {
            return None;
        }
        let x = self.extend(x, Sign::Unsigned, self[if_zero].width);
        if self.is_zero(if_zero) && self.flattened(otherwise, &Kind::Extremum(Sign::Unsigned, End::Min)).contains(&x) {
            return Some(self.sequential_umin(&[x, otherwise]));
        }
        let rest = self.sub(otherwise, x);
        let floor = self.sub(if_zero, rest);
        if self.constant_as(floor, Sign::Unsigned)? > 1 {
            return None;
        }
        let greater = self.extremum(Sign::Unsigned, End::Max, &[x, floor]);
        Some(self.add(greater, rest))
    }

    /// `a < b ? a + y : b + y` is `min(a, b) + y`, and with the arms exchanged it is the maximum.
    fn ordered_select(
        &mut self,
        less: Predicate,
        sides: [ExprId; 2],
        if_true: ExprId,
        if_false: ExprId,
    ) -> Option<ExprId> {
        let sign = Sign::of(less);
        let width = self[if_true].width;
        let [a, b] = sides.map(|side| self.extend(side, sign, width));
        // Against a constant, `<` and `<=` are the same test with the constant moved by one.
        let nudge = if matches!(less, Predicate::Ult | Predicate::Slt) { 1 } else { -1 };
        let mut moved = |side: ExprId, by: i64| {
            let value = self.constant_as(side, sign)? + by;
            (sign.wrap(&value, width) == value).then(|| self.constant(value, width))
        };
        let spellings = [Some((a, b)), moved(a, nudge).map(|a| (a, b)), moved(b, -nudge).map(|b| (a, b))];
        for (a, b) in spellings.into_iter().flatten() {
            for (end, first, second) in [(End::Min, a, b), (End::Max, b, a)] {
                let rest = self.sub(if_true, first);
                if rest == self.sub(if_false, second) {
                    let extremum = self.extremum(sign, end, &[a, b]);
                    return Some(self.add(extremum, rest));
                }
            }
        }
        None
    }
}
