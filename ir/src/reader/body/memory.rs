//! Reads the instructions that allocate, address and access memory.

use smallvec::SmallVec;

use super::Body;
use super::instructions::Typed;
use crate::error::Result;
use crate::reader::shape::{Extent, Form, Shape};
use crate::syntax::Kind;
use crate::{AccessInfo, AliasTags, Alloca, AtomicOp, GepStep, List, Op, Ordering, Scalar, Type, ValueId};

#[derive(Clone, Copy, Default)]
struct Qualifiers {
    atomic: bool,
    volatile: bool,
}

impl<'s> Body<'_, 's> {
    pub(super) fn alloca(&mut self) -> Result<Typed<'s>> {
        while self.cursor.eat_word("inalloca") || self.cursor.eat_word("swifterror") {}
        let shape = self.types.sized_shape(&mut self.cursor)?;
        let mut count = None;
        let mut align = shape.align;
        let mut address_space = 0;
        while self.cursor.eat_operand_comma() {
            if self.cursor.eat_word("align") {
                align = self.cursor.alignment()?;
            } else if let Some(written) = self.types.address_space(&mut self.cursor)? {
                address_space = written;
            } else {
                count = Some(self.operand_that("an integer count", |ty| matches!(ty, Type::Int(_)))?.0);
            }
        }
        Ok((
            Op::Alloca(Box::new(Alloca { element_size: shape.fixed(shape.stride()), count, align })),
            Type::Ptr(address_space),
        ))
    }

    pub(super) fn load(&mut self) -> Result<Typed<'s>> {
        let qualifiers = self.qualifiers();
        let shape = self.types.sized_shape(&mut self.cursor)?;
        self.cursor.expect(b',')?;
        let pointer = self.pointer()?;
        Ok((Op::Load(self.access(pointer, shape, qualifiers)?), shape.ty))
    }

    pub(super) fn store(&mut self) -> Result<Typed<'s>> {
        let qualifiers = self.qualifiers();
        let (value, shape) = self.sized_operand()?;
        self.cursor.expect(b',')?;
        let pointer = self.pointer()?;
        Ok((Op::Store { access: self.access(pointer, shape, qualifiers)?, value }, Type::Void))
    }

    pub(super) fn atomic_update(&mut self) -> Result<Typed<'s>> {
        let qualifiers = Qualifiers { atomic: true, ..self.qualifiers() };
        let operation = match self.cursor.expect_kind(Kind::Word, "an operation such as `add`")? {
            "xchg" => AtomicOp::Xchg,
            "add" => AtomicOp::Add,
            "sub" => AtomicOp::Sub,
            "and" => AtomicOp::And,
            "or" => AtomicOp::Or,
            "xor" => AtomicOp::Xor,
            "min" => AtomicOp::Min,
            "max" => AtomicOp::Max,
            "umin" => AtomicOp::UMin,
            "umax" => AtomicOp::UMax,
            _ => AtomicOp::Other,
        };
        let (pointer, value, shape) = self.pointer_and_operand()?;
        Ok((Op::AtomicRmw { access: self.access(pointer, shape, qualifiers)?, operation, value }, shape.ty))
    }

    pub(super) fn compare_exchange(&mut self) -> Result<Typed<'s>> {
        let qualifiers = Qualifiers { atomic: true, ..self.qualifiers() };
        let (pointer, expected, shape) = self.pointer_and_operand()?;
        self.cursor.expect(b',')?;
        let value = self.operand_of(shape.ty)?;
        Ok((Op::CmpXchg { access: self.access(pointer, shape, qualifiers)?, expected, value }, Type::Aggregate))
    }

    #[inline(always)]
    fn qualifiers(&mut self) -> Qualifiers {
        let mut qualifiers = Qualifiers::default();
        loop {
            if self.cursor.eat_word("atomic") {
                qualifiers.atomic = true;
            } else if self.cursor.eat_word("volatile") {
                qualifiers.volatile = true;
            } else if !self.cursor.eat_word("weak") && !self.cursor.eat_word("elementwise") {
                return qualifiers;
            }
        }
    }

    #[inline(always)]
    fn pointer(&mut self) -> Result<ValueId> {
        Ok(self.operand_that("a pointer", |ty| matches!(ty, Type::Ptr(_)))?.0)
    }

    #[inline(always)]
    fn sized_operand(&mut self) -> Result<(ValueId, Shape)> {
        let shape = self.types.sized_shape(&mut self.cursor)?;
        Ok((self.operand(shape.ty)?, shape))
    }

    fn pointer_and_operand(&mut self) -> Result<(ValueId, ValueId, Shape)> {
        let pointer = self.pointer()?;
        self.cursor.expect(b',')?;
        let (value, shape) = self.sized_operand()?;
        Ok((pointer, value, shape))
    }

    /// Reads the ordering and alignment that end an access.
    #[inline(always)]
    fn access(&mut self, pointer: ValueId, shape: Shape, qualifiers: Qualifiers) -> Result<Box<AccessInfo>> {
        let ordering = if qualifiers.atomic { self.ordering()? } else { Ordering::NotAtomic };
        let mut align = shape.align;
        if self.cursor.eat_operand_comma() {
            self.cursor.expect_word("align")?;
            align = self.cursor.alignment()?;
        }
        Ok(Box::new(AccessInfo {
            pointer,
            size: shape.fixed(shape.size),
            align,
            volatile: qualifiers.volatile,
            ordering,
            tags: AliasTags::default(),
            invariant: false,
            range: None,
            range_node: None,
            may_be_made_poison: false,
        }))
    }

    /// Reads a scope and one or two orderings, and returns an ordering as strong as both.
    pub(super) fn ordering(&mut self) -> Result<Ordering> {
        if self.cursor.eat_word("syncscope") {
            self.cursor.skip_arguments()?;
        }
        let mut strongest = Ordering::NotAtomic;
        loop {
            let ordering = match self.cursor.word() {
                "unordered" => Ordering::Unordered,
                "monotonic" => Ordering::Monotonic,
                "acquire" if strongest == Ordering::Release => Ordering::AcqRel,
                "acquire" => Ordering::Acquire,
                "release" => Ordering::Release,
                "acq_rel" => Ordering::AcqRel,
                "seq_cst" => Ordering::SeqCst,
                _ if strongest == Ordering::NotAtomic => {
                    return Err(self.cursor.expected("an ordering such as `acquire`"));
                }
                _ => return Ok(strongest),
            };
            strongest = strongest.max(ordering);
            self.cursor.advance();
        }
    }

    pub(super) fn element_pointer(&mut self) -> Result<Typed<'s>> {
        let flags = self.flags_and_opening()?;
        let mut shape = self.types.sized_shape(&mut self.cursor)?;
        let has_layout = shape.extent != Extent::Unknown;
        self.cursor.expect(b',')?;
        let (base, mut ty) = self.operand_that("a pointer", Type::holds_pointers)?;
        let mut steps = SmallVec::<[GepStep; 4]>::new();
        while self.cursor.eat_operand_comma() {
            self.cursor.eat_word("inrange");
            let start = self.cursor.start;
            let (index, index_type) = self.operand_that("an integer index", Type::holds_integers)?;
            if let (Type::Vector { .. }, Some(pointer)) = (index_type, ty.scalar()) {
                if ty != pointer.into() && ty != index_type.with_element(pointer) {
                    return Err(self.unexpected_since(start, "a vector as long as the other operands"));
                }
                ty = index_type.with_element(pointer);
            }
            let stride;
            (shape, stride) = match shape.form {
                _ if steps.is_empty() => (shape, shape.stride()),
                Form::Array { element } => {
                    (self.types.member(element).shape, self.types.member(element).shape.stride())
                }
                // The lanes of a vector have no padding between them.
                Form::Vector { element } => (self.types.member(element).shape, self.types.member(element).shape.size),
                Form::Struct { first, count } => {
                    let Some(field) = self.field_number(index).filter(|&field| field < count) else {
                        return Err(self.unexpected_since(start, &format!("a constant field number below {count}")));
                    };
                    let member = self.types.member(first + field);
                    steps.push(GepStep::Field(member.offset));
                    shape = member.shape;
                    continue;
                }
                _ => return Err(self.cursor.fault_since(start, format!("{} has no elements to index", shape.ty))),
            };
            steps.push(GepStep::Scaled { index, stride, scalable: shape.extent == Extent::Scalable });
        }
        let op = Op::Gep { flags, base, steps: List::copied(&steps) };
        Ok((if has_layout { op } else { Op::Pure(List::new(&op.operands()[..])) }, ty))
    }

    /// The value of a constant index, or of the first lane of a constant vector of equal indices.
    fn field_number(&self, index: ValueId) -> Option<u32> {
        let value = &self.function[index];
        match &value.op {
            Op::Int(constant) => constant.to_i64()?.try_into().ok(),
            Op::Constant { .. } if value.text == "zeroinitializer" => Some(0),
            Op::Constant { .. } if value.ty.scalar() == Some(Scalar::Int(32)) => {
                value.text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').find_map(|word| word.parse().ok())
            }
            _ => None,
        }
    }
}
