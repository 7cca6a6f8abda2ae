//! Walking and rebuilding expressions.

use depan_ir::{LoopId, ValueId};
use smallvec::SmallVec;

use super::{Arena, ExprId, Kind, MAX_SIZE, Operands};
use crate::sign::Sign;

impl Arena {
    /// The canonical expression for an operation on these operands.
    pub fn build(&mut self, kind: &Kind, operands: &[ExprId], width: u32) -> ExprId {
        match *kind {
            Kind::Constant(_) | Kind::Unknown(_) => unreachable!("a leaf has no operands to rebuild it from"),
            Kind::Trunc => self.truncate(operands[0], width),
            Kind::ZExt => self.extend(operands[0], Sign::Unsigned, width),
            Kind::SExt => self.extend(operands[0], Sign::Signed, width),
            Kind::PtrToInt => self.integer(operands[0]),
            Kind::Add => self.sum(operands),
            Kind::Mul => self.product(operands),
            Kind::Div(sign) => self.divide(sign, operands[0], operands[1]),
            Kind::Recurrence(id) => self.recurrence(id, operands),
            Kind::Extremum(sign, end) => self.extremum(sign, end, operands),
            Kind::SequentialUMin => self.sequential_umin(operands),
            Kind::Bitwise(op) => self.bitwise(op, operands[0], operands[1]),
            Kind::Compare(predicate) => self.comparison(predicate, operands[0], operands[1]),
            Kind::Select => self.select(operands[0], operands[1], operands[2]),
        }
    }

    /// Rebuilds `id` with each outermost part that `replace` has an answer for replaced. `None` if that grows too big.
    pub fn rewrite(
        &mut self,
        id: ExprId,
        replace: &mut impl FnMut(&mut Self, ExprId) -> Option<ExprId>,
    ) -> Option<ExprId> {
        let result = match replace(self, id) {
            Some(replacement) => replacement,
            None => {
                let expr = self[id].clone();
                let rewritten = expr.operands.iter().map(|&operand| self.rewrite(operand, replace));
                let operands: Operands = rewritten.collect::<Option<_>>()?;
                if operands == expr.operands { id } else { self.build(&expr.kind, &operands, expr.width) }
            }
        };
        (self.size(result) <= MAX_SIZE).then_some(result)
    }

    /// `id` with each unknown that `bindings` names replaced.
    pub fn bind(&mut self, id: ExprId, bindings: &impl Fn(ValueId) -> Option<ExprId>) -> Option<ExprId> {
        self.rewrite(id, &mut |arena, part| match arena[part].kind {
            Kind::Unknown(value) => bindings(value),
            _ => None,
        })
    }

    /// `id` with every recurrence of the loop replaced by its value in iteration `count`.
    pub fn in_iteration(&mut self, id: ExprId, of: LoopId, count: ExprId) -> Option<ExprId> {
        self.rewrite(id, &mut |arena, part| {
            if arena[part].kind != Kind::Recurrence(of) {
                return None;
            }
            let operands = arena[part].operands.clone();
            Some(arena.at_iteration(&operands, count))
        })
    }

    /// Calls `visit` on `id` and, wherever that returns true, on its operands.
    pub fn walk(&self, id: ExprId, visit: &mut impl FnMut(ExprId) -> bool) {
        if visit(id) {
            for &operand in &self[id].operands {
                self.walk(operand, visit);
            }
        }
    }

    pub fn any(&self, id: ExprId, test: &impl Fn(ExprId) -> bool) -> bool {
        test(id) || self[id].operands.iter().any(|&operand| self.any(operand, test))
    }

    pub fn unknowns(&self, id: ExprId) -> SmallVec<[ValueId; 8]> {
        let mut unknowns = SmallVec::new();
        self.walk(id, &mut |part| {
            if let Kind::Unknown(value) = self[part].kind
                && !unknowns.contains(&value)
            {
                unknowns.push(value);
            }
            true
        });
        unknowns
    }

    /// Whether all that changes within the loop changes through its recurrences.
    pub fn is_computable(&self, id: ExprId, within: LoopId) -> bool {
        if self.is_invariant(id, within) {
            return true;
        }
        match self[id].kind {
            Kind::Recurrence(of) => of == within,
            Kind::Unknown(_) => false,
            _ => self[id].operands.iter().all(|&operand| self.is_computable(operand, within)),
        }
    }
}
