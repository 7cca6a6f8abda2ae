//! The subscripts of arrays whose strides the debug information does not give, from how compilers spell them.

use super::Reader;
use super::objects::{Object, first_index, subscripted};
use super::sums::Sum;
use super::types::{Bound, Dimension};
use crate::{BinaryOp, GepStep, Op, ValueId};

/// The element of such an array that some steps lead to, and the steps that are left.
pub(super) fn as_spelled<'m, 's>(
    reader: &Reader<'m, 's>,
    object: &Object<'m, 's>,
    is_pointer: bool,
    steps: &[GepStep],
) -> Option<(Object<'m, 's>, Vec<GepStep>)> {
    match is_pointer {
        true => of_variable_rows(reader, object, steps),
        false if reader.is_fortran => of_fortran(reader, object, steps),
        false => None,
    }
}

fn operands(reader: &Reader<'_, '_>, value: ValueId, wanted: BinaryOp) -> Option<[ValueId; 2]> {
    match reader.function[value].op {
        Op::Binary { op, lhs, rhs, .. } if op == wanted => Some([lhs, rhs]),
        _ => None,
    }
}

fn is_unoptimized(reader: &Reader<'_, '_>) -> bool {
    !reader.function.promoted_accesses.is_empty()
}

/// `double (*a)[n]`: clang takes a step of `index * extents` for each subscript whose row has no fixed size.
fn of_variable_rows<'m, 's>(
    reader: &Reader<'m, 's>,
    pointer: &Object<'m, 's>,
    steps: &[GepStep],
) -> Option<(Object<'m, 's>, Vec<GepStep>)> {
    let row = pointer.ty.target().filter(|row| row.size().is_none())?;
    let (dimensions, element) = (row.dimensions()?, row.target()?);
    let is_fixed = |own: &Dimension| matches!(own.extent, Bound::Constant(1..));
    // Rows of a fixed size at the end have steps of their own, which are not told apart here.
    (!dimensions.last().is_some_and(is_fixed) && (is_unoptimized(reader) || dimensions.len() == 1)).then_some(())?;
    let is_given = |mut value: ValueId| {
        while let Op::Cast { value: inner, .. } = reader.function[value].op {
            value = inner;
        }
        matches!(reader.function[value].op, Op::Argument(_))
    };
    let subscript = |step: &GepStep| {
        let &GepStep::Scaled { index, .. } = step else { return None };
        match operands(reader, index, BinaryOp::Mul)? {
            [index, _] if is_unoptimized(reader) => Some(index),
            // An optimizer may swap the two, and the extent of a parameter is made of parameters.
            both => both
                .into_iter()
                .find(|&own| !is_given(own) && operands(reader, own, BinaryOp::Mul).is_none())
                .filter(|_| both.into_iter().any(is_given)),
        }
    };
    let (mut indices, mut rest) = (Vec::new(), steps.to_vec());
    for _ in &dimensions {
        let position = rest
            .iter()
            .position(|step| subscript(step).is_some())
            .filter(|&own| own == 0 || !is_unoptimized(reader))?;
        indices.push(reader.sum(subscript(&rest.remove(position))?)?.text()?);
    }
    let within = if is_unoptimized(reader) { rest.split_off(rest.len().min(1)) } else { Vec::new() };
    let mut bytes = super::places::offset(&rest, |index| reader.sum(index))?;
    let last = bytes.take_multiples(&super::sums::Term { coefficient: element.size()?, factors: Vec::new() });
    indices.push(last.text().filter(|_| bytes.as_constant() == Some(0))?);
    Some((subscripted(pointer, &indices, element, false), within))
}

/// Unoptimized flang adds `(index - lower) * 1 * stride` for each dimension, and folds what is constant.
fn of_fortran<'m, 's>(
    reader: &Reader<'m, 's>,
    array: &Object<'m, 's>,
    steps: &[GepStep],
) -> Option<(Object<'m, 's>, Vec<GepStep>)> {
    let dimensions = array.ty.dimensions().filter(|_| is_unoptimized(reader))?;
    let has_free_bounds = array.is_described_array
        || !array.ty.has_descriptor() && dimensions.iter().any(|&own| first_index(own, true).is_none());
    let (&GepStep::Scaled { index: mut sum, .. }, rest) = steps.split_first().filter(|_| has_free_bounds)? else {
        return None;
    };
    let mut indices = Vec::new();
    for &dimension in dimensions.iter().rev() {
        let [term, before] = operands(reader, sum, BinaryOp::Add)?;
        let [scaled, _] = operands(reader, term, BinaryOp::Mul)?;
        let is_by_one = |both: &[ValueId; 2]| reader.constant(both[1]) == Some(1);
        let distance = reader
            .constant(scaled)
            .map_or_else(|| Some(operands(reader, scaled, BinaryOp::Mul).filter(is_by_one)?[0]), |_| Some(scaled))?;
        let index = match first_index(dimension, true) {
            Some(lower) => reader.sum(distance)?.plus(Sum::constant(lower)),
            None => reader.sum(operands(reader, distance, BinaryOp::Sub)?[0])?,
        };
        indices.insert(0, index.text()?);
        sum = before;
    }
    (reader.constant(sum) == Some(0)).then_some((subscripted(array, &indices, array.ty.target()?, true), rest.to_vec()))
}
