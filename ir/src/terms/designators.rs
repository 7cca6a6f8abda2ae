//! Terms that a compiler can take: `grid->columns`, `extent[2]`, `size(depth, 1, 8)`.
//!
//! # Why a designator has the value
//!
//! It is read like any other [term](super), with three more demands. A [`Witness`] vouches for each name and each load in it.
//! Its subscripts hold only arithmetic that cannot wrap, so the conversions that a term leaves out change nothing. And it ends in
//! an object of just the loaded type, which is no bit-field and whose name nothing hides.

use std::cell::{Cell, RefCell};

use super::objects::{Inquiry, Object};
use super::{MAX_VALUES, Reader, places};
use crate::{CastOp, Flags, Function, Language, Module, Op, SourceVariable, Type, ValueId};

/// What holds at the point at which a designator is to be evaluated.
pub trait Witness<'s> {
    /// Whether the name of a variable stands for it.
    fn sees(&self, variable: &SourceVariable<'s>) -> bool;
    /// A variable in a promoted slot that is seen and has this value.
    fn holder(&self, value: ValueId) -> Option<SourceVariable<'s>>;
    /// Whether a load would read the value that it stands for.
    fn is_current(&self, load: ValueId) -> bool;
}

/// An expression of the source that has some value of the IR.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Designator {
    /// It binds at least as tightly as a cast. For a field of a descriptor, it names the array.
    pub text: String,
    /// What the expression is.
    pub kind: DesignatorKind,
    /// The elements that it goes through, each of which has to exist.
    pub elements: Vec<String>,
}

/// What a [`Designator`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum DesignatorKind {
    /// An integer of the value's width.
    Integer { is_unsigned: bool },
    /// A pointer, or an array.
    Address,
    /// The lower bound of a dimension of a Fortran array, counted from zero.
    LowerBound(usize),
    /// Its extent.
    Extent(usize),
    /// Its stride in bytes, in an array whose elements have `element` bytes.
    Stride { dimension: usize, element: u64 },
}

impl<'s> Module<'s> {
    /// An expression for an integer or a pointer.
    pub fn designator<'m>(
        &'m self,
        function: &'m Function<'s>,
        value: ValueId,
        witness: &'m dyn Witness<'s>,
    ) -> Option<Designator> {
        let reader = Reader {
            module: self,
            function,
            holders: function.holders(self),
            at: value,
            frame: None,
            is_lenient: false,
            is_fortran: self.language(function) == Some(Language::Fortran),
            left: Cell::new(MAX_VALUES),
            witness: Some(witness),
            elements: RefCell::default(),
        };
        let (text, kind) = match (reader.holder(value), &function[value].op) {
            (Some(variable), _) => value_of(variable, function[value].ty)?,
            (None, Op::Load(_)) => value_of(reader.loaded(value, None)?, function[value].ty)?,
            (None, _) if matches!(function[value].ty, Type::Ptr(_)) => {
                (address_of(places::place(&reader, value, None)?)?, DesignatorKind::Address)
            }
            _ => return None,
        };
        Some(Designator { text, kind, elements: reader.elements.take() })
    }
}

/// Whether an instruction computes what the same operator gives on unbounded integers. A conversion from 32 bits or more may change
/// a negative number, but not one that is a subscript of an element.
pub(super) fn keeps_integers(function: &Function<'_>, value: ValueId) -> bool {
    match function[value].op {
        Op::Binary { flags, .. } => flags.contains(Flags::NSW),
        Op::Cast { op: CastOp::SExt | CastOp::ZExt, value, .. } => matches!(function[value].ty, Type::Int(32..)),
        _ => false,
    }
}

/// Whether a value of some type is the value of an object.
pub(super) fn is_read_whole(object: &Object<'_, '_>, ty: Type) -> bool {
    object.is_exact
        && match ty {
            Type::Int(64) if object.inquiry.is_some() => true,
            Type::Int(width) => {
                object.ty.size() == Some((width / 8).into()) && object.ty.is_unsigned_integer().is_some()
            }
            Type::Ptr(_) => object.ty.is_pointer() || object.is_described_array,
            _ => false,
        }
}

fn value_of(object: Object<'_, '_>, ty: Type) -> Option<(String, DesignatorKind)> {
    if !is_read_whole(&object, ty) {
        return None;
    }
    let (text, bracketed) = (object.text.clone(), object.bracketed());
    match (object.inquiry, ty) {
        (Some(Inquiry { array, kind }), Type::Int(64)) => Some((array, kind?)),
        (None, Type::Int(_)) => Some((text, DesignatorKind::Integer { is_unsigned: object.ty.is_unsigned_integer()? })),
        (None, Type::Ptr(_)) if !object.is_described_array => {
            let text = match (object.is_container, text.strip_suffix(".end()")) {
                (true, Some(vector)) => format!("({vector}.data() + {vector}.size())"),
                (true, None) => format!("{}.data()", bracketed),
                (false, _) if object.ty.is_reference() => format!("&{text}"),
                (false, _) => text,
            };
            Some((text, DesignatorKind::Address))
        }
        _ => None,
    }
}

fn address_of(object: Object<'_, '_>) -> Option<String> {
    let text = match object.text.strip_prefix('*') {
        Some(pointer) => pointer.into(),
        None if object.ty.dimensions().is_some() => object.text.clone(),
        None => format!("&{}", object.text),
    };
    (object.is_exact && !object.is_container).then_some(text)
}
