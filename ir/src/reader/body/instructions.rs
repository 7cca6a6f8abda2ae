//! Tells instructions apart, and reads those that belong to no larger family.

use super::Body;
use crate::error::Result;
use crate::reader::shape::Form;
use crate::syntax::Cursor;
use crate::{Flags, List, Op, Scalar, Type, ValueId};

/// What an instruction computes, and the type of its result.
pub(super) type Typed<'s> = (Op<'s>, Type);

impl<'s> Body<'_, 's> {
    /// Reads from the opcode up to the attachments. The type is `None` if the instruction is unknown.
    #[inline(always)]
    pub(super) fn instruction(&mut self, after_name: bool) -> Result<(Op<'s>, Option<Type>)> {
        // Most instructions are one of these, which their first bytes tell apart.
        let (op, ty) = match self.cursor.first() {
            b'l' if self.cursor.eat_word("load") => self.load()?,
            b's' if self.cursor.eat_word("store") => self.store()?,
            b'b' if self.cursor.eat_word("br") => (self.branch()?, Type::Void),
            b'p' if self.cursor.eat_word("phi") => self.phi()?,
            b'g' if self.cursor.eat_word("getelementptr") => self.element_pointer()?,
            b'i' if self.cursor.eat_word("icmp") => self.integer_comparison()?,
            _ => return self.other_instruction(after_name),
        };
        Ok((op, Some(ty)))
    }

    #[inline(never)]
    fn other_instruction(&mut self, after_name: bool) -> Result<(Op<'s>, Option<Type>)> {
        let before = self.cursor.taken;
        let opcode = self.cursor.pass(self.cursor.word());
        let (op, ty) = match opcode {
            "" => return Err(self.expected_instruction(after_name)),
            "call" | "invoke" | "callbr" => self.call(opcode)?,
            "tail" | "musttail" | "notail" => {
                self.cursor.expect_word("call")?;
                self.call("call")?
            }
            "alloca" => self.alloca()?,
            "ret" => (self.ret()?, Type::Void),
            "unreachable" => (Op::Unreachable, Type::Void),
            "switch" => (self.switch()?, Type::Void),
            "atomicrmw" => self.atomic_update()?,
            "cmpxchg" => self.compare_exchange()?,
            "fence" => self.ordering().map(|_| (Op::Fence, Type::Void))?,
            "freeze" => self.typed_operand().map(|(value, ty)| (Op::Freeze(value), ty))?,
            "va_arg" => {
                let (list, _) = self.typed_operand()?;
                self.cursor.expect(b',')?;
                (Op::Opaque(List::new([list])), self.value_type()?)
            }
            "landingpad" => self.landing_pad()?,
            "catchpad" | "cleanuppad" => (self.funclet_pad()?, Type::Other),
            "catchswitch" => (self.transfer(opcode)?, Type::Other),
            "indirectbr" | "resume" | "catchret" | "cleanupret" => (self.transfer(opcode)?, Type::Void),
            _ => match self.computation(opcode)? {
                Some(typed) => typed,
                None if self.may_be_opcode(opcode, before) => return Ok((self.unknown_instruction(opcode)?, None)),
                None => return Err(Cursor::new(self.cursor.source, before).expected("an instruction")),
            },
        };
        Ok((op, Some(ty)))
    }

    /// Reads what can be an instruction or, with its operands in parentheses, a constant expression.
    #[inline(always)]
    pub(super) fn computation(&mut self, opcode: &str) -> Result<Option<Typed<'s>>> {
        Ok(Some(match opcode {
            "getelementptr" => self.element_pointer()?,
            "icmp" => self.integer_comparison()?,
            "select" => self.select()?,
            "extractvalue" | "insertvalue" => self.aggregate_operation(opcode == "insertvalue")?,
            "extractelement" | "insertelement" | "shufflevector" => self.vector_operation(opcode)?,
            _ => return self.arithmetic(opcode),
        }))
    }

    /// Reads flags, and in a constant expression the parenthesis after them.
    #[inline(always)]
    pub(super) fn flags_and_opening(&mut self) -> Result<Flags> {
        let flags = self.flags()?;
        self.opening()?;
        Ok(flags)
    }

    #[inline(always)]
    pub(super) fn opening(&mut self) -> Result<()> {
        if self.in_constant { self.cursor.expect(b'(') } else { Ok(()) }
    }

    #[inline(always)]
    pub(super) fn flags(&mut self) -> Result<Flags> {
        // Compilers write the common ones in this order, and then most often a type or a predicate.
        let mut flags = Flags::empty();
        if self.cursor.eat_word("inbounds") {
            flags = Flags::IN_BOUNDS | Flags::NUSW;
        }
        flags.set(Flags::NUW, self.cursor.eat_word("nuw"));
        flags.set(Flags::NSW, self.cursor.eat_word("nsw"));
        match self.cursor.rest() {
            [b'i', b'0'..=b'9', ..] | [b'p' | b'%' | b'[' | b'u' | b'v', ..] | [b'e', b'q', ..] | [b'n', b'e', ..] => {
                Ok(flags)
            }
            _ => self.more_flags(flags),
        }
    }

    fn more_flags(&mut self, mut flags: Flags) -> Result<Flags> {
        loop {
            let word = self.cursor.word();
            flags |= match word {
                "inbounds" => Flags::IN_BOUNDS | Flags::NUSW,
                "nuw" => Flags::NUW,
                "nsw" => Flags::NSW,
                "nusw" => Flags::NUSW,
                "exact" => Flags::EXACT,
                "disjoint" => Flags::DISJOINT,
                "nneg" => Flags::NNEG,
                "samesign" => Flags::SAME_SIGN,
                "fast" => Flags::REASSOC | Flags::NO_NANS | Flags::NO_SIGNED_ZEROS | Flags::CONTRACT,
                "reassoc" => Flags::REASSOC,
                "nnan" => Flags::NO_NANS,
                "nsz" => Flags::NO_SIGNED_ZEROS,
                "contract" => Flags::CONTRACT,
                "ninf" | "arcp" | "afn" => Flags::empty(),
                "inrange" => {
                    self.cursor.advance();
                    self.cursor.skip_arguments()?;
                    continue;
                }
                _ => return Ok(flags),
            };
            self.cursor.pass(word);
        }
    }

    fn phi(&mut self) -> Result<Typed<'s>> {
        self.flags()?;
        let ty = self.value_type()?;
        let mut incoming = smallvec::SmallVec::<[_; 8]>::new();
        let earlier_uses = self.locals.uses.len();
        let mut more = self.cursor.at(b'[');
        while more {
            self.cursor.expect(b'[')?;
            let value = self.operand(ty)?;
            self.cursor.expect(b',')?;
            incoming.push((self.use_block()?, value));
            self.cursor.expect(b']')?;
            more = self.cursor.eat_operand_comma();
        }
        // A phi uses its operands on the edges that they come by.
        self.locals.uses.truncate(earlier_uses);
        Ok((Op::Phi(List::copied(&incoming)), ty))
    }

    fn select(&mut self) -> Result<Typed<'s>> {
        let flags = self.flags_and_opening()?;
        let (condition, mask) = self.operand_that("i1", |ty| ty.scalar() == Some(Scalar::Int(1)))?;
        self.cursor.expect(b',')?;
        let fits = |ty: Type| mask == Type::Int(1) || ty == Type::Other || ty.with_element(Scalar::Int(1)) == mask;
        let (if_true, ty) = self.operand_that("a vector as long as the condition", fits)?;
        self.cursor.expect(b',')?;
        Ok((Op::Select { flags, condition, if_true, if_false: self.operand_of(ty)? }, ty))
    }

    fn aggregate_operation(&mut self, inserts: bool) -> Result<Typed<'s>> {
        self.opening()?;
        let start = self.cursor.start;
        let mut shape = self.types.shape(&mut self.cursor)?;
        if shape.ty != Type::Aggregate {
            return Err(self.unexpected_since(start, "a struct or array"));
        }
        let aggregate = self.operand(Type::Aggregate)?;
        self.cursor.expect(b',')?;
        let inserted = if inserts { Some(self.typed_operand()?) } else { None };
        if inserts {
            self.cursor.expect(b',')?;
        }
        let mut indices = smallvec::SmallVec::<[u32; 4]>::new();
        while indices.is_empty() || self.cursor.eat_operand_comma() {
            let start = self.cursor.start;
            let index = self.cursor.number("an index")?;
            shape = match shape.form {
                Form::Struct { first, count } if index < count => self.types.member(first + index).shape,
                Form::Array { element } => self.types.member(element).shape,
                _ => return Err(self.unexpected_since(start, "the index of a member")),
            };
            indices.push(index);
        }
        match (inserted, &indices[..]) {
            (Some((value, ty)), _) if ty == shape.ty => Ok((Op::Pure(List::new([aggregate, value])), Type::Aggregate)),
            (Some((_, ty)), _) => {
                Err(self.cursor.fault_since(start, format!("expected {} to insert, found {ty}", shape.ty)))
            }
            (None, &[index]) => Ok((Op::ExtractValue { aggregate, index }, shape.ty)),
            (None, _) => Ok((Op::Pure(List::new([aggregate])), shape.ty)),
        }
    }

    fn vector_operation(&mut self, opcode: &str) -> Result<Typed<'s>> {
        self.opening()?;
        let (vector, ty) = self.operand_that("a vector", |ty| matches!(ty, Type::Vector { .. } | Type::Other))?;
        let element = ty.scalar().map_or(Type::Other, Type::from);
        let mut operands = vec![vector];
        self.cursor.expect(b',')?;
        if opcode != "extractelement" {
            operands.push(self.operand_of(if opcode == "insertelement" { element } else { ty })?);
            self.cursor.expect(b',')?;
        }
        let (selector, selector_type) = self.operand_that("an index", Type::holds_integers)?;
        operands.push(selector);
        let result = match opcode {
            "extractelement" => element,
            "insertelement" => ty,
            _ => ty.scalar().map_or(Type::Other, |element| selector_type.with_element(element)),
        };
        Ok((Op::Pure(List::new(operands)), result))
    }

    fn landing_pad(&mut self) -> Result<Typed<'s>> {
        let ty = self.value_type()?;
        let mut clauses = Vec::new();
        self.cursor.eat_word("cleanup");
        while self.cursor.eat_word("catch") || self.cursor.eat_word("filter") {
            clauses.push(self.typed_operand()?.0);
        }
        Ok((Op::Pure(List::new(clauses)), ty))
    }

    fn funclet_pad(&mut self) -> Result<Op<'s>> {
        self.cursor.expect_word("within")?;
        let mut operands = vec![self.operand(Type::Other)?];
        self.cursor.expect(b'[')?;
        self.operand_list(b']', &mut operands)?;
        Ok(Op::Opaque(List::new(operands)))
    }

    /// Reads types and values up to `close`.
    pub(super) fn operand_list(&mut self, close: u8, operands: &mut Vec<ValueId>) -> Result<()> {
        let mut first = true;
        while self.cursor.next_item(close, &mut first)? {
            let is_metadata = self.cursor.eat_word("metadata");
            operands.push(if is_metadata { self.metadata_operand()? } else { self.typed_operand()?.0 });
        }
        Ok(())
    }
}
