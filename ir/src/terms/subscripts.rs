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
    if is_pointer {
        of_variable_rows(reader, object, steps)
    } else if reader.is_fortran {
        of_fortran(reader, object, steps)
    } else {
        None
    }
}

fn operands(reader: &Reader<'_, '_>, value: ValueId, wanted: BinaryOp) -> Option<[ValueId; 2]> {
    match reader.function[value].op {
        Op::Binary { op, lhs, rhs, .. } if op == wanted => Some([lhs, rhs]),
        _ => None,
    }
}

/// `double (*a)[n]`: clang takes a step of `index * extents` for each subscript whose row has no fixed size.
fn of_variable_rows<'m, 's>(
    reader: &Reader<'m, 's>,
    pointer: &Object<'m, 's>,
    steps: &[GepStep],
) -> Option<(Object<'m, 's>, Vec<GepStep>)> {
    let row = pointer.ty.target().filter(|row| row.size().is_none())?;
    let (dimensions, element) = (row.dimensions()?, row.target()?);
    let is_fixed = |dimension: &Dimension| matches!(dimension.extent, Bound::Constant(1..));
    // Rows of a fixed size at the end have steps of their own, which are not told apart here.
    if dimensions.last().is_some_and(is_fixed) {
        return None;
    }
    if dimensions.len() != 1 && !reader.function.is_unoptimized() {
        return None;
    }
    let is_given = |mut value: ValueId| {
        while let Op::Cast { value: inner, .. } = reader.function[value].op {
            value = inner;
        }
        matches!(reader.function[value].op, Op::Argument(_))
    };
    let subscript = |step: &GepStep| {
        let &GepStep::Scaled { index, .. } = step else { return None };
        match operands(reader, index, BinaryOp::Mul)? {
            [index, _] if reader.function.is_unoptimized() => Some(index),
            // An optimizer may swap the two, and the extent of a parameter is made of parameters.
            factors if factors.into_iter().any(is_given) => factors
                .into_iter()
                .find(|&factor| !is_given(factor) && operands(reader, factor, BinaryOp::Mul).is_none()),
            _ => None,
        }
    };
    let mut indices = Vec::new();
    let mut rest = steps.to_vec();
    for _ in &dimensions {
        let position = rest.iter().position(|step| subscript(step).is_some())?;
        if position != 0 && reader.function.is_unoptimized() {
            return None;
        }
        indices.push(reader.sum(subscript(&rest.remove(position))?)?.text()?);
    }
    let within = if reader.function.is_unoptimized() { rest.split_off(rest.len().min(1)) } else { Vec::new() };
    let mut bytes = super::places::offset(&rest, |index| reader.sum(index))?;
    let last = bytes.take_multiples(&super::sums::Term { coefficient: element.size()?, factors: Vec::new() });
    if bytes.as_constant() != Some(0) {
        return None;
    }
    indices.push(last.text()?);
    Some((subscripted(pointer, &indices, element, false), within))
}

/// Unoptimized flang adds `(index - lower) * 1 * stride` for each dimension, and folds what is constant.
fn of_fortran<'m, 's>(
    reader: &Reader<'m, 's>,
    array: &Object<'m, 's>,
    steps: &[GepStep],
) -> Option<(Object<'m, 's>, Vec<GepStep>)> {
    if !reader.function.is_unoptimized() {
        return None;
    }
    let dimensions = array.ty.dimensions()?;
    let has_free_bounds = array.is_described_array
        || !array.ty.has_descriptor() && dimensions.iter().any(|&dimension| first_index(dimension, true).is_none());
    if !has_free_bounds {
        return None;
    }
    let (&GepStep::Scaled { index: mut sum, .. }, rest) = steps.split_first()? else { return None };
    let mut indices = Vec::new();
    for &dimension in dimensions.iter().rev() {
        let [term, before] = operands(reader, sum, BinaryOp::Add)?;
        let [scaled, _] = operands(reader, term, BinaryOp::Mul)?;
        let distance = if reader.constant(scaled).is_some() {
            scaled
        } else {
            let [distance, factor] = operands(reader, scaled, BinaryOp::Mul)?;
            if reader.constant(factor) != Some(1) {
                return None;
            }
            distance
        };
        let index = match first_index(dimension, true) {
            Some(lower) => reader.sum(distance)?.plus(Sum::constant(lower)),
            None => reader.sum(operands(reader, distance, BinaryOp::Sub)?[0])?,
        };
        indices.insert(0, index.text()?);
        sum = before;
    }
    (reader.constant(sum) == Some(0)).then_some((subscripted(array, &indices, array.ty.target()?, true), rest.to_vec()))
}
