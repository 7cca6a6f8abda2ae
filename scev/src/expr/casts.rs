//! Changes of width, and the split of a pointer into base and offset.
//!
//! Truncation distributes over sums, products and recurrences. Extension never does: that takes a no-wrap proof,
//! which holds at a program point and so has no place in an expression.

use super::{Arena, ExprId, Kind, Operands};
use crate::sign::Sign;

impl Arena {
    pub fn resize(&mut self, id: ExprId, sign: Sign, width: u32) -> ExprId {
        if width <= self[id].width { self.truncate(id, width) } else { self.extend(id, sign, width) }
    }

    pub fn truncate(&mut self, id: ExprId, width: u32) -> ExprId {
        if self[id].width == width {
            return id;
        }
        let expr = self[id].clone();
        match expr.kind {
            Kind::Constant(value) => self.constant(value, width),
            Kind::Trunc | Kind::ZExt => self.resize(expr.operands[0], Sign::Unsigned, width),
            Kind::SExt => self.resize(expr.operands[0], Sign::Signed, width),
            Kind::Add | Kind::Mul | Kind::Recurrence(_) => {
                let narrow: Operands = expr.operands.iter().map(|&operand| self.truncate(operand, width)).collect();
                self.build(&expr.kind, &narrow, width)
            }
            _ => self.node(Kind::Trunc, &[id], width),
        }
    }

    pub fn extend(&mut self, id: ExprId, sign: Sign, width: u32) -> ExprId {
        let expr = &self[id];
        match (&expr.kind, sign) {
            _ if expr.width == width => id,
            (Kind::Constant(value), _) => self.constant(sign.wrap(value, expr.width), width),
            (Kind::ZExt, _) => self.extend(expr.operands[0], Sign::Unsigned, width),
            (Kind::SExt, Sign::Signed) => self.extend(expr.operands[0], Sign::Signed, width),
            (_, Sign::Signed) => self.node(Kind::SExt, &[id], width),
            (_, Sign::Unsigned) => self.node(Kind::ZExt, &[id], width),
        }
    }

    /// The low `bits` bits, extended back to the full width.
    pub fn low_bits(&mut self, id: ExprId, sign: Sign, bits: u32) -> ExprId {
        let width = self[id].width;
        let narrow = self.truncate(id, bits);
        self.extend(narrow, sign, width)
    }

    /// The leaf or select that a pointer is computed from.
    pub fn pointer_base(&self, mut id: ExprId) -> ExprId {
        while matches!(self[id].kind, Kind::Add | Kind::Recurrence(_))
            && let Some(&pointer) = self[id].operands.iter().find(|&&operand| self[operand].pointer)
        {
            id = pointer;
        }
        id
    }

    /// The distance of a pointer from its base.
    pub fn pointer_offset(&mut self, id: ExprId) -> ExprId {
        let expr = self[id].clone();
        if !matches!(expr.kind, Kind::Add | Kind::Recurrence(_)) {
            return self.constant(0, expr.width);
        }
        let strip = |&operand: &ExprId| if self[operand].pointer { self.pointer_offset(operand) } else { operand };
        let operands: Operands = expr.operands.iter().map(strip).collect();
        self.build(&expr.kind, &operands, expr.width)
    }

    /// The address of a pointer; an integer stays as it is.
    pub fn integer(&mut self, id: ExprId) -> ExprId {
        if !self[id].pointer {
            return id;
        }
        let (base, offset) = (self.pointer_base(id), self.pointer_offset(id));
        let address = self.node(Kind::PtrToInt, &[base], self[id].width);
        self.add(address, offset)
    }

    /// `a - b` for two integers or two pointers.
    pub fn difference(&mut self, a: ExprId, b: ExprId) -> ExprId {
        if a == b {
            return self.constant(0, self[a].width);
        }
        let share_base = self[a].pointer && self.pointer_base(a) == self.pointer_base(b);
        let (a, b) = if share_base {
            (self.pointer_offset(a), self.pointer_offset(b))
        } else {
            (self.integer(a), self.integer(b))
        };
        self.sub(a, b)
    }
}
