//! Descriptors, which say where a Fortran array is.

use crate::text::{TokenKind, tokens};
use crate::{ControlFlow, Function, MetadataOperand, Module, Op, Type, ValueId};

/// How the type of a descriptor starts.
const DESCRIPTOR_TYPE: &str = "{ ptr, i64, i32, i8, i8, i8, i8";

/// Flang's codes for the types of numbers and logicals are below this one, which is the first of the characters.
const FIRST_OTHER_TYPE: u64 = 40;

/// A descriptor starts with the address of its array. From this byte on it has three words for each dimension.
const FIRST_DIMENSION: i64 = 24;

/// The byte that has the number of dimensions.
const RANK: i64 = 20;

/// A word of a descriptor, which says where a Fortran array is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DescriptorField {
    /// The address of the first element.
    Base,
    /// The lower bound of a dimension, counted from zero.
    LowerBound(usize),
    /// Its number of elements.
    Extent(usize),
    /// The bytes from one of its elements to the next.
    Stride(usize),
}

impl DescriptorField {
    /// The field at an offset.
    pub fn at(offset: i64) -> Option<Self> {
        if offset == 0 {
            return Some(Self::Base);
        }
        let word = usize::try_from(offset - FIRST_DIMENSION).ok().filter(|bytes| bytes % 8 == 0)? / 8;
        Some([Self::LowerBound, Self::Extent, Self::Stride][word % 3](word / 3))
    }
}

/// An array of numbers that a statement describes in order to pass it on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Section {
    /// The address of its first element.
    pub base: ValueId,
    /// If it is one run of elements: how many, and the bytes of each.
    pub run: Option<(ValueId, u64)>,
    /// The size of its descriptor.
    pub descriptor_bytes: u64,
}

impl Module<'_> {
    /// The argument from whose descriptor a load reads a field, if each descriptor that it can be has that field.
    pub fn descriptor_argument(&self, function: &Function<'_>, load: ValueId) -> Option<ValueId> {
        let Op::Load(access) = &function[load].op else { return None };
        let (argument, _) = function.with_constant_offset(access.pointer);
        let type_name = || match self.metadata(access.tags.tbaa?)? {
            &[MetadataOperand::Node(ty), ..] => self.metadata(ty)?.first(),
            _ => None,
        };
        let is_field = function.descriptor_at(access.pointer).is_some()
            || matches!(type_name(), Some(MetadataOperand::Str("descriptor member")));
        // Only an assumed rank is asked for, and then the dimensions may not be there.
        let asks_for_rank = |other: ValueId| {
            function[other]
                .op
                .access()
                .is_some_and(|other| function.with_constant_offset(other.pointer) == (argument, RANK))
        };
        let is_argument = matches!(function[argument].op, Op::Argument(_));
        (is_argument && is_field && self.is_from_flang() && !function.instructions().any(asks_for_rank))
            .then_some(argument)
    }
}

impl Function<'_> {
    /// The descriptor that a pointer is to, or to a field of. It goes by the types in unoptimized text.
    pub fn descriptor_at(&self, pointer: ValueId) -> Option<ValueId> {
        let has_type = |keyword: &str| {
            let (_, rest) = self[pointer].text.split_once(keyword).unwrap_or_default();
            rest.find('{')
                .is_some_and(|start| rest[start..].starts_with(DESCRIPTOR_TYPE) && !rest[..start].contains(['%', '[']))
        };
        match self[pointer].op {
            Op::Gep { base, .. } if has_type("getelementptr ") => Some(base),
            Op::Alloca(_) if has_type("alloca ") => Some(pointer),
            _ => None,
        }
    }

    /// The section that a temporary descriptor has just before an instruction, if that is plain to see.
    pub fn section_before(&self, descriptor: ValueId, before: ValueId) -> Option<Section> {
        let Op::Alloca(alloca) = &self[descriptor].op else { return None };
        let earlier = &self[self[before].block?].instructions[..self[before].position as usize];
        let may_write = |&&value: &&ValueId| match &self[value].op {
            Op::Load(_) | Op::Gep { .. } => false,
            op => op.operands().iter().any(|&operand| self.without_offsets(operand) == descriptor),
        };
        let in_earlier_block = || {
            let mut users = self.instructions().filter(|value| *value != before && may_write(&value));
            let only = users.next().filter(|_| users.next().is_none())?;
            let [own, other] = [only, before].map(|value| self[value].block);
            (own != other && ControlFlow::new(self).dominates(own?, other?)).then_some(only)
        };
        let writer = earlier
            .iter()
            .rfind(may_write)
            .copied()
            .or_else(in_earlier_block)
            .filter(|_| self.source_name(descriptor).is_none())?;
        match &self[writer].op {
            Op::Store { access, value } if access.pointer == descriptor => {
                self.section_of(*value, alloca.element_size?)
            }
            Op::Call(call) if call.intrinsic_family() == Some("memcpy") && call.args[0] == descriptor => {
                self.section_before(call.args[1], writer)
            }
            _ => None,
        }
    }

    /// The value that `insertvalue` has put at an offset of a descriptor.
    pub(super) fn inserted_at(&self, descriptor: ValueId, offset: i64) -> Option<ValueId> {
        self.inserted_field(descriptor, DescriptorField::at(offset)?)
    }

    /// Whether a value is the descriptor of neither a pointer nor an allocatable.
    pub(super) fn describes_plain_array(&self, descriptor: ValueId) -> bool {
        self[descriptor].ty == Type::Aggregate
            && self[descriptor].text.contains(DESCRIPTOR_TYPE)
            && matches!(self.header_of(descriptor)[..], [.., Some(0)])
    }

    /// The fields after the base, where they are constants: the size of an element, the version, the rank, the type, and whether it
    /// is a pointer or an allocatable.
    fn header_of(&self, descriptor: ValueId) -> Vec<Option<u64>> {
        let Some((constant, ..)) = self.insertions(descriptor).last() else { return Vec::new() };
        let (_, fields) = self[constant].text.split_once("ptr undef, ").unwrap_or_default();
        let is_replaced = |field: usize| self.insertions(descriptor).any(|(_, indices, _)| indices == [field]);
        let value_of =
            |(field, text): (usize, &str)| text.split_whitespace().nth(1)?.parse().ok().filter(|_| !is_replaced(field));
        (1..=5).zip(fields.split(',')).map(value_of).collect()
    }

    fn inserted_field(&self, descriptor: ValueId, field: DescriptorField) -> Option<ValueId> {
        let wanted = match field {
            DescriptorField::Base => vec![0],
            DescriptorField::LowerBound(dimension) => vec![7, dimension, 0],
            DescriptorField::Extent(dimension) => vec![7, dimension, 1],
            DescriptorField::Stride(dimension) => vec![7, dimension, 2],
        };
        self.insertions(descriptor).find(|(_, indices, _)| *indices == wanted).map(|(_, _, value)| value)
    }

    /// The aggregate, the indices and the value of each `insertvalue` that has made a value, from the last to the first.
    fn insertions(&self, last: ValueId) -> impl Iterator<Item = (ValueId, Vec<usize>, ValueId)> {
        let read = |value: ValueId| {
            let &[aggregate, inserted] = &self[value].op.operands()[..] else { return None };
            let words: Vec<_> = tokens(self[value].text)
                .take_while(|token| token.kind != TokenKind::Metadata)
                .map(|token| token.text)
                .collect();
            let mut indices: Vec<_> = words
                .split(|&word| word == ",")
                .rev()
                .filter(|part| !part.is_empty())
                .map_while(|part| match part {
                    [index] => index.parse().ok(),
                    _ => None,
                })
                .collect();
            indices.reverse();
            (self[value].opcode() == "insertvalue").then_some((aggregate, indices, inserted))
        };
        std::iter::successors(read(last), move |&(aggregate, ..)| read(aggregate)).take(self.values.len())
    }

    fn section_of(&self, descriptor: ValueId, descriptor_bytes: u64) -> Option<Section> {
        let [Some(element), _, Some(rank), Some(..FIRST_OTHER_TYPE), Some(0)] = self.header_of(descriptor)[..] else {
            return None;
        };
        let stride =
            self.inserted_field(descriptor, DescriptorField::Stride(0)).and_then(|stride| self.small_product(stride));
        let count = self
            .inserted_field(descriptor, DescriptorField::Extent(0))
            .filter(|_| rank == 1 && stride == Some(element));
        let base = self.inserted_field(descriptor, DescriptorField::Base)?;
        Some(Section { base, run: count.map(|count| (count, element)), descriptor_bytes })
    }

    /// A constant, or a product of two that flang has not folded.
    fn small_product(&self, value: ValueId) -> Option<u64> {
        let constant = |value: ValueId| u64::try_from(self[value].op.as_int()?.to_i64()?).ok();
        match self[value].op {
            Op::Binary { op: crate::BinaryOp::Mul, lhs, rhs, .. } => constant(lhs)?.checked_mul(constant(rhs)?),
            _ => constant(value),
        }
    }
}
