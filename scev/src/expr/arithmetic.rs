//! Sums, products and recurrences in canonical form.

use depan_ir::LoopId;
use depan_solver::Int;
use smallvec::SmallVec;

use super::{Arena, ExprId, Kind, Operands, Ring};
use crate::sign::Sign;

/// The terms of a sum that differ only in their constant factor.
struct LikeTerms {
    rest: ExprId,
    coefficient: Int,
    /// The term itself while there is only one, which spares building it again.
    unchanged: Option<ExprId>,
}

impl Arena {
    pub fn add(&mut self, a: ExprId, b: ExprId) -> ExprId {
        self.sum(&[a, b])
    }

    pub fn add_constant(&mut self, a: ExprId, constant: impl Into<Int>) -> ExprId {
        let constant = self.constant(constant, self[a].width);
        self.add(a, constant)
    }

    /// `a - b`, where `b` is an integer.
    pub fn sub(&mut self, a: ExprId, b: ExprId) -> ExprId {
        let negated = self.negate(b);
        self.add(a, negated)
    }

    pub fn negate(&mut self, a: ExprId) -> ExprId {
        self.scale(a, -1)
    }

    pub fn not(&mut self, a: ExprId) -> ExprId {
        let negated = self.negate(a);
        self.add_constant(negated, -1)
    }

    pub fn mul(&mut self, a: ExprId, b: ExprId) -> ExprId {
        self.product(&[a, b])
    }

    pub fn ring(&mut self, op: Ring, a: ExprId, b: ExprId) -> ExprId {
        match op {
            Ring::Add => self.add(a, b),
            Ring::Sub => self.sub(a, b),
            Ring::Mul => self.mul(a, b),
        }
    }

    pub fn scale(&mut self, a: ExprId, factor: impl Into<Int>) -> ExprId {
        let factor = factor.into();
        let width = self[a].width;
        if let Some(constant) = self.as_constant(a) {
            return self.constant(constant * factor, width);
        } else if factor == 1 {
            return a;
        }
        if let Kind::Recurrence(id) = self[a].kind {
            let operands = Operands::from_slice(&self[a].operands);
            let scaled: Operands = operands.iter().map(|&operand| self.scale(operand, factor.clone())).collect();
            return self.recurrence(id, &scaled);
        }
        let factor = self.constant(factor, width);
        self.mul(factor, a)
    }

    pub fn sum(&mut self, operands: &[ExprId]) -> ExprId {
        if let &[only] = operands {
            return only;
        }
        let width = self[operands[0]].width;
        let mut terms = Operands::new();
        for &operand in operands.iter().filter(|&&operand| !self.is_zero(operand)) {
            match self[operand].kind {
                Kind::Add => terms.extend_from_slice(&self[operand].operands),
                _ => terms.push(operand),
            }
        }
        if let [a, b] = terms[..]
            && let (Some(a), Some(b)) = (self.as_constant(a), self.as_constant(b))
        {
            return self.constant(a + b, width);
        }
        // A field of an object, the commonest sum, has nothing to fold or collect.
        if let [a, b] = terms[..]
            && let (Kind::Constant(_), Kind::Unknown(_)) | (Kind::Unknown(_), Kind::Constant(_)) =
                (&self[a].kind, &self[b].kind)
        {
            return self.commutative(Kind::Add, terms, 0, width);
        }
        if terms.len() > 1 {
            if let Some(folded) = self.fold_sum_into_recurrence(&terms) {
                return folded;
            }
            terms = self.collect_like_terms(&terms, width);
        }
        self.commutative(Kind::Add, terms, 0, width)
    }

    fn commutative(&mut self, kind: Kind, mut operands: Operands, identity: i64, width: u32) -> ExprId {
        match operands[..] {
            [] => self.constant(identity, width),
            [only] => only,
            _ => {
                self.sort(&mut operands);
                self.node(kind, &operands, width)
            }
        }
    }

    /// Splits a term into its constant factor and the rest.
    pub(super) fn split_coefficient(&mut self, term: ExprId) -> (Int, ExprId) {
        let expr = &self[term];
        if expr.kind == Kind::Mul
            && let Some(coefficient) = self.as_constant(expr.operands[0])
        {
            let coefficient = coefficient.clone();
            let rest = Operands::from_slice(&expr.operands[1..]);
            return (coefficient, self.commutative(Kind::Mul, rest, 1, expr.width));
        }
        (Int::ONE, term)
    }

    fn collect_like_terms(&mut self, terms: &[ExprId], width: u32) -> Operands {
        let mut constant = Int::ZERO;
        let mut groups: SmallVec<[LikeTerms; 4]> = SmallVec::new();
        for &term in terms {
            if let Some(value) = self.as_constant(term) {
                constant += value;
                continue;
            }
            let (coefficient, rest) = self.split_coefficient(term);
            match groups.iter_mut().find(|group| group.rest == rest) {
                Some(group) => {
                    group.coefficient += coefficient;
                    group.unchanged = None;
                }
                None => groups.push(LikeTerms { rest, coefficient, unchanged: Some(term) }),
            }
        }
        let mut collected = Operands::new();
        if !constant.is_zero() {
            collected.push(self.constant(constant, width));
        }
        for LikeTerms { rest, coefficient, unchanged } in groups {
            collected.push(unchanged.unwrap_or_else(|| self.scale(rest, coefficient)));
        }
        collected.retain(|term| !self.is_zero(*term));
        collected
    }

    /// The loop of the recurrence among `operands` that starts last.
    fn latest_loop(&self, operands: &[ExprId]) -> Option<LoopId> {
        let loops = operands.iter().filter_map(|&operand| match self[operand].kind {
            Kind::Recurrence(id) => Some(id),
            _ => None,
        });
        loops.max_by_key(|id| self.loop_entries[id.index()])
    }

    /// Merges the recurrences of the latest loop with each other and with all that is invariant in it.
    fn fold_sum_into_recurrence(&mut self, terms: &[ExprId]) -> Option<ExprId> {
        let id = self.latest_loop(terms)?;
        let mut columns: SmallVec<[Operands; 3]> = smallvec::smallvec![Operands::new()];
        let mut rest = Operands::new();
        for &term in terms {
            if self[term].kind == Kind::Recurrence(id) {
                let operands = &self[term].operands;
                columns.resize(columns.len().max(operands.len()), Operands::new());
                for (column, &operand) in columns.iter_mut().zip(operands) {
                    column.push(operand);
                }
            } else if self.is_invariant(term, id) {
                columns[0].push(term);
            } else {
                rest.push(term);
            }
        }
        if rest.len() + 1 == terms.len() {
            return None;
        }
        let operands: Operands = columns.iter().map(|column| self.sum(column)).collect();
        rest.push(self.recurrence(id, &operands));
        Some(self.sum(&rest))
    }

    pub fn product(&mut self, operands: &[ExprId]) -> ExprId {
        let width = self[operands[0]].width;
        let mut coefficient = Int::ONE;
        let mut factors = Operands::new();
        let flattened = operands.iter().flat_map(|operand| match self[*operand].kind {
            Kind::Mul => &self[*operand].operands,
            _ => std::slice::from_ref(operand),
        });
        for &factor in flattened {
            match self.as_constant(factor) {
                Some(value) => coefficient = (coefficient * value).wrap_signed(width),
                None => factors.push(factor),
            }
        }
        if coefficient.is_zero() || factors.is_empty() {
            return self.constant(coefficient, width);
        }
        if coefficient.wrap_unsigned(width) != 1 {
            if let [only] = factors[..]
                && self[only].kind == Kind::Add
            {
                let terms = self[only].operands.clone();
                let scaled: Operands = terms.iter().map(|&term| self.scale(term, coefficient.clone())).collect();
                return self.sum(&scaled);
            }
            factors.push(self.constant(coefficient, width));
        }
        self.sort(&mut factors);
        self.fold_product_into_recurrence(&factors).unwrap_or_else(|| self.commutative(Kind::Mul, factors, 1, width))
    }

    fn fold_product_into_recurrence(&mut self, factors: &[ExprId]) -> Option<ExprId> {
        let id = self.latest_loop(factors)?;
        let position = factors.iter().position(|&factor| self[factor].kind == Kind::Recurrence(id))?;
        let mut rest = Operands::from_slice(factors);
        let recurrence = rest.remove(position);
        let (invariant, mut rest): (Operands, Operands) =
            rest.into_iter().partition(|&other| self.is_invariant(other, id));
        let folded = if invariant.is_empty() {
            let (a, b) = self.as_affine(recurrence, id)?;
            let position = rest.iter().position(|&other| self.as_affine(other, id).is_some())?;
            let (c, d) = self.as_affine(rest.remove(position), id)?;
            // (a + bk)(c + dk) = ac + (ad + bc + bd)k + 2bd·k(k-1)/2
            let [ac, ad, bc, bd] = [(a, c), (a, d), (b, c), (b, d)].map(|(x, y)| self.mul(x, y));
            let operands = [ac, self.sum(&[ad, bc, bd]), self.scale(bd, 2)];
            self.recurrence(id, &operands)
        } else {
            let factor = self.product(&invariant);
            let operands = self[recurrence].operands.clone();
            let scaled: Operands = operands.iter().map(|&operand| self.mul(factor, operand)).collect();
            self.recurrence(id, &scaled)
        };
        rest.push(folded);
        Some(self.product(&rest))
    }

    /// A recurrence whose operands are invariant in the loop.
    pub fn recurrence(&mut self, id: LoopId, mut operands: &[ExprId]) -> ExprId {
        while let [rest @ .., last] = operands
            && !rest.is_empty()
            && self.is_zero(*last)
        {
            operands = rest;
        }
        match operands {
            [start] => *start,
            _ => self.node(Kind::Recurrence(id), operands, self[operands[0]].width),
        }
    }

    /// The value of the recurrence with these operands in iteration `count`, an unsigned number of any width.
    pub fn at_iteration(&mut self, operands: &[ExprId], count: ExprId) -> ExprId {
        let width = self[operands[0]].width;
        let mut terms = Operands::from_slice(&operands[..1]);
        for (order, &operand) in operands.iter().enumerate().skip(1) {
            let binomial = self.binomial(count, order as u32, width);
            terms.push(self.mul(operand, binomial));
        }
        self.sum(&terms)
    }

    /// `count` choose `order`, modulo 2^width. The factorial's power of two is divided out in a wider type, and its
    /// odd part by multiplying with the inverse.
    fn binomial(&mut self, count: ExprId, order: u32, width: u32) -> ExprId {
        let factorial = (1..=i64::from(order)).fold(Int::ONE, |product, factor| product * factor);
        let twos = factorial.trailing_zeros().unwrap_or(0);
        let wide = self.resize(count, Sign::Unsigned, width + twos);
        let factors: Operands = (0..i64::from(order)).map(|offset| self.add_constant(wide, -offset)).collect();
        let falling = self.product(&factors);
        let divisor = self.constant(Int::pow2(twos), width + twos);
        let quotient = self.divide(Sign::Unsigned, falling, divisor);
        let narrow = self.truncate(quotient, width);
        self.scale(narrow, factorial.shr(twos).inverse_mod_pow2(width).expect("an odd number has an inverse"))
    }

    /// How many low bits are zero whatever the leaves are, given that many for each leaf.
    pub fn trailing_zeros(&self, id: ExprId, of_leaf: &impl Fn(depan_ir::ValueId) -> u32) -> u32 {
        let expr = &self[id];
        let of_operands = || expr.operands.iter().map(|&operand| self.trailing_zeros(operand, of_leaf));
        let zeros = match &expr.kind {
            Kind::Constant(value) => value.trailing_zeros().unwrap_or(expr.width),
            Kind::Unknown(value) => of_leaf(*value),
            Kind::Mul => of_operands().fold(0, u32::saturating_add),
            Kind::Select => of_operands().skip(1).min().unwrap_or(0),
            Kind::Bitwise(depan_ir::BinaryOp::And) => of_operands().max().unwrap_or(0),
            Kind::Bitwise(depan_ir::BinaryOp::Shl) => of_operands().next().unwrap_or(0),
            Kind::Div(_) | Kind::Bitwise(_) | Kind::Compare(_) => 0,
            _ => of_operands().min().unwrap_or(0),
        };
        zeros.min(expr.width)
    }
}
