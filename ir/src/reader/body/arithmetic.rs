//! Reads arithmetic, comparisons and conversions.

use super::Body;
use super::instructions::Typed;
use crate::error::Result;
use crate::{BinaryOp, CastOp, FloatOp, List, Op, Predicate, Scalar, Type, ValueId};

impl<'s> Body<'_, 's> {
    /// `None` if `opcode` is of another family.
    pub(super) fn arithmetic(&mut self, opcode: &str) -> Result<Option<Typed<'s>>> {
        let typed = match opcode {
            "add" => self.binary(BinaryOp::Add),
            "sub" => self.binary(BinaryOp::Sub),
            "mul" => self.binary(BinaryOp::Mul),
            "udiv" => self.binary(BinaryOp::UDiv),
            "sdiv" => self.binary(BinaryOp::SDiv),
            "urem" => self.binary(BinaryOp::URem),
            "srem" => self.binary(BinaryOp::SRem),
            "shl" => self.binary(BinaryOp::Shl),
            "lshr" => self.binary(BinaryOp::LShr),
            "ashr" => self.binary(BinaryOp::AShr),
            "and" => self.binary(BinaryOp::And),
            "or" => self.binary(BinaryOp::Or),
            "xor" => self.binary(BinaryOp::Xor),
            "fadd" => self.float(FloatOp::Add),
            "fsub" => self.float(FloatOp::Sub),
            "fmul" => self.float(FloatOp::Mul),
            "fdiv" => self.float(FloatOp::Div),
            "frem" => self.float(FloatOp::Rem),
            "fneg" => self.float(FloatOp::Neg),
            "fcmp" => self.float(FloatOp::Cmp),
            "trunc" => self.cast(opcode, Some(CastOp::Trunc)),
            "zext" => self.cast(opcode, Some(CastOp::ZExt)),
            "sext" => self.cast(opcode, Some(CastOp::SExt)),
            "ptrtoint" => self.cast(opcode, Some(CastOp::PtrToInt)),
            "ptrtoaddr" => self.cast(opcode, Some(CastOp::PtrToAddr)),
            "inttoptr" => self.cast(opcode, Some(CastOp::IntToPtr)),
            "bitcast" => self.cast(opcode, Some(CastOp::BitCast)),
            "addrspacecast" => self.cast(opcode, Some(CastOp::AddrSpaceCast)),
            "fptrunc" | "fpext" | "fptoui" | "fptosi" | "uitofp" | "sitofp" => self.cast(opcode, None),
            _ => return Ok(None),
        };
        typed.map(Some)
    }

    /// A constant expression repeats the type.
    fn second_operand(&mut self, ty: Type) -> Result<ValueId> {
        self.cursor.expect(b',')?;
        if self.in_constant { self.operand_of(ty) } else { self.operand(ty) }
    }

    fn binary(&mut self, op: BinaryOp) -> Result<Typed<'s>> {
        let flags = self.flags_and_opening()?;
        let (lhs, ty) = self.operand_that("an integer type", Type::holds_integers)?;
        Ok((Op::Binary { op, flags, lhs, rhs: self.second_operand(ty)? }, ty))
    }

    fn float(&mut self, op: FloatOp) -> Result<Typed<'s>> {
        let flags = self.flags()?;
        if op == FloatOp::Cmp {
            let word = self.cursor.word();
            let is_relation =
                matches!(word.split_at_checked(1), Some(("o" | "u", "eq" | "ne" | "lt" | "le" | "gt" | "ge")));
            if !is_relation && !matches!(word, "ord" | "uno" | "true" | "false") {
                return Err(self.cursor.expected("a predicate such as `oeq` or `ult`"));
            }
            self.cursor.advance();
        }
        self.opening()?;
        let (lhs, ty) = self.operand_that("a floating-point type", Type::holds_floats)?;
        let rhs = if op == FloatOp::Neg { lhs } else { self.second_operand(ty)? };
        Ok((Op::Float { op, flags, lhs, rhs }, if op == FloatOp::Cmp { ty.with_element(Scalar::Int(1)) } else { ty }))
    }

    pub(super) fn integer_comparison(&mut self) -> Result<Typed<'s>> {
        let flags = self.flags()?;
        let word = self.cursor.word();
        let predicate = match word {
            "eq" => Predicate::Eq,
            "ne" => Predicate::Ne,
            "ult" => Predicate::Ult,
            "ule" => Predicate::Ule,
            "ugt" => Predicate::Ugt,
            "uge" => Predicate::Uge,
            "slt" => Predicate::Slt,
            "sle" => Predicate::Sle,
            "sgt" => Predicate::Sgt,
            "sge" => Predicate::Sge,
            _ => return Err(self.cursor.expected("a predicate such as `eq` or `slt`")),
        };
        self.cursor.pass(word);
        self.opening()?;
        let (lhs, ty) =
            self.operand_that("an integer or pointer type", |ty| ty.holds_integers() || ty.holds_pointers())?;
        Ok((Op::ICmp { predicate, flags, lhs, rhs: self.second_operand(ty)? }, ty.with_element(Scalar::Int(1))))
    }

    /// `op` is `None` for conversions of floating-point numbers.
    fn cast(&mut self, opcode: &str, op: Option<CastOp>) -> Result<Typed<'s>> {
        let flags = self.flags_and_opening()?;
        let start = self.cursor.start;
        let (value, from) = self.typed_operand()?;
        self.cursor.expect_word("to")?;
        let to = self.value_type()?;
        if !converts(opcode, from, to) {
            return Err(self.cursor.fault_since(start, format!("`{opcode}` cannot convert {from} to {to}")));
        }
        Ok((op.map_or_else(|| Op::Pure(List::new([value])), |op| Op::Cast { op, flags, value }), to))
    }
}

fn converts(opcode: &str, from: Type, to: Type) -> bool {
    use Scalar::{Float, Int, Ptr};
    let (Some(source), Some(target)) = (from.scalar(), to.scalar()) else {
        return opcode == "bitcast" && from != Type::Aggregate && to != Type::Aggregate;
    };
    let length = |ty| match ty {
        Type::Vector { lanes, scalable, .. } => (u64::from(lanes), scalable),
        _ => (1, false),
    };
    let ((from_lanes, from_scales), (to_lanes, to_scales)) = (length(from), length(to));
    match (opcode, source, target) {
        ("bitcast", Ptr(_), Ptr(_)) => source == target && length(from) == length(to),
        ("bitcast", Int(a) | Float(a), Int(b) | Float(b)) => {
            from_scales == to_scales && from_lanes * u64::from(a) == to_lanes * u64::from(b)
        }
        _ if from.with_element(target) != to => false,
        ("trunc", Int(a), Int(b)) | ("fptrunc", Float(a), Float(b)) => a > b,
        ("zext" | "sext", Int(a), Int(b)) | ("fpext", Float(a), Float(b)) => a < b,
        ("addrspacecast", Ptr(a), Ptr(b)) => a != b,
        ("ptrtoint" | "ptrtoaddr", Ptr(_), Int(_))
        | ("inttoptr", Int(_), Ptr(_))
        | ("fptoui" | "fptosi", Float(_), Int(_))
        | ("uitofp" | "sitofp", Int(_), Float(_)) => true,
        _ => false,
    }
}
