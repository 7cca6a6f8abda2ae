//! From a pointer back to an object that has a name, and the steps from there.

use super::objects::{self, Object};
use super::sums::Sum;
use super::types::Bound;
use super::{Reader, subscripts};
use crate::{CastOp, GepStep, GlobalId, MetadataId, Op, ValueId};

/// Where a pointer starts from.
enum Root<'m, 's> {
    /// The pointer is the address of this object.
    Object(Object<'m, 's>),
    /// The pointer is the value of this object.
    Pointer(Object<'m, 's>),
    Global(GlobalId),
}

struct Path<'m, 's> {
    root: Root<'m, 's>,
    steps: Vec<GepStep>,
    /// The bytes that inductions have added besides.
    travelled: Sum,
}

fn path<'m, 's>(reader: &Reader<'m, 's>, pointer: ValueId) -> Option<Path<'m, 's>> {
    reader.spend()?;
    let rooted = |root| Some(Path { root, steps: Vec::new(), travelled: Sum::default() });
    if let Some(object) = reader.holders.at_address(pointer).iter().find_map(|&variable| reader.object(variable)) {
        return rooted(Root::Object(object));
    }
    if let Some(holder) = reader.holder(pointer).filter(Object::has_target) {
        return rooted(Root::Pointer(holder));
    }
    match &reader.function[pointer].op {
        &Op::Global(global) => rooted(Root::Global(global)),
        Op::Load(_) => rooted(Root::Pointer(reader.loaded(pointer, Some(1))?)),
        Op::Gep { base, steps, .. } => {
            let mut path = path(reader, *base)?;
            path.steps.extend(steps.iter());
            Some(path)
        }
        &Op::Cast { op: CastOp::BitCast | CastOp::AddrSpaceCast, value, .. } | &Op::Freeze(value) => {
            path(reader, value)
        }
        // Flang copies a descriptor before it reads it.
        Op::Alloca(_) if reader.is_fortran => path(reader, reader.holders.copied_from(pointer)?),
        Op::Call(call) if call.intrinsic_family() == Some("threadlocal.address") => path(reader, *call.args.first()?),
        Op::Phi(_) if reader.witness.is_none() => {
            let (start, travelled) = reader.induction(pointer)?;
            let path = path(reader, start)?;
            Some(Path { travelled: path.travelled.plus(travelled), ..path })
        }
        _ => None,
    }
}

/// The bytes of some steps, in the terms that `index` gives.
pub(super) fn offset(steps: &[GepStep], index: impl Fn(ValueId) -> Option<Sum>) -> Option<Sum> {
    steps.iter().try_fold(Sum::default(), |sum, step| match *step {
        GepStep::Field(bytes) => Some(sum.plus(Sum::constant(bytes.into()))),
        GepStep::Scaled { index: operand, stride, scalable } => {
            let term = index(operand)?;
            if scalable { None } else { Some(sum.plus(term.times(stride.into())?)) }
        }
    })
}

pub(super) fn constant_offset(reader: &Reader<'_, '_>, steps: &[GepStep]) -> Option<i128> {
    offset(steps, |index| reader.constant(index).map(Sum::constant))?.as_constant()
}

/// The smallest object at a pointer that has so many bytes; without a number, the largest.
pub(super) fn place<'m, 's>(reader: &Reader<'m, 's>, pointer: ValueId, bytes: Option<u64>) -> Option<Object<'m, 's>> {
    let Path { root, mut steps, travelled } = path(reader, pointer)?;
    let (object, is_pointer, start) = match root {
        Root::Object(object) => (object, false, 0),
        Root::Pointer(object) if object.is_described_array => (object, false, 0),
        Root::Pointer(object) => (object, true, 0),
        Root::Global(global) => {
            let leading = steps.iter().map_while(|&step| constant_offset(reader, &[step]));
            let (object, start) = global_at(reader, global, leading.sum())?;
            (object, false, start)
        }
    };
    let has_subscript = steps.first().is_some_and(|step| matches!(step, GepStep::Scaled { .. }));
    let is_from_start = travelled.0.is_empty() && start == 0;
    let spelled = if is_from_start { subscripts::as_spelled(reader, &object, is_pointer, &steps) } else { None };
    let (object, is_pointer) = match spelled {
        Some((element, rest)) => {
            steps = rest;
            reader.note_element(&element);
            (element, false)
        }
        None => (object, is_pointer),
    };
    let dimensions = object.ty.dimensions().unwrap_or_default();
    let extents: Vec<MetadataId> = dimensions
        .iter()
        .filter_map(|dimension| if let Bound::Variable(node) = dimension.extent { Some(node) } else { None })
        .collect();
    let mut offset = offset(&steps, |index| reader.offset(index, &extents))?.plus(travelled);
    if start != 0 {
        offset = Sum::constant(-start).plus(offset);
    }
    let object = if is_pointer {
        object.through(&mut offset, has_subscript).inspect(|target| reader.note_element(target))?
    } else {
        object
    };
    objects::part_at(reader, object, offset, bytes)
}

/// The variable that a global is or, in a common block, has at an offset; and where that starts.
fn global_at<'m, 's>(reader: &Reader<'m, 's>, global: GlobalId, offset: i128) -> Option<(Object<'m, 's>, i128)> {
    let module = reader.module;
    let global = &module[global];
    let procedure = module[reader.function.global].debug_info.and_then(|node| module.metadata_text(node));
    let member = |&id: &MetadataId| {
        let node = module.metadata_text(id)?;
        let variable = module.metadata.follow(node, "var:")?;
        let start = match node.split_once("DW_OP_plus_uconst, ") {
            Some((_, rest)) => rest.split(')').next()?.parse::<u64>().ok()?.into(),
            None if node.contains("DW_OP") => return None,
            None => 0,
        };
        // Each procedure has names of its own for the members.
        let block = module.metadata.follow(variable, "scope:").filter(|scope| scope.contains("DICommonBlock("));
        if block.is_some_and(|block| module.metadata.follow(block, "scope:") != procedure) {
            return None;
        }
        Some((variable, start))
    };
    let members = global.debug_info.iter().chain(&global.more_debug_info).filter_map(member);
    let (variable, start) = members.filter(|&(_, start)| start <= offset.max(0)).max_by_key(|&(_, start)| start)?;
    Some((reader.named(variable)?, start))
}

/// A pointer as a value: `a` for an array, `descriptor(a)` for what says where a Fortran array is, and else `&a[i]`.
pub(super) fn address(reader: &Reader<'_, '_>, pointer: ValueId) -> Option<String> {
    let object = place(reader, pointer, None)?;
    Some(match object.text.strip_prefix('*') {
        Some(pointer) => pointer.into(),
        None if object.ty.has_descriptor() && !object.is_described_array => format!("descriptor({})", object.text),
        None if reader.is_fortran || object.ty.dimensions().is_some() => object.text,
        None => format!("&{}", object.text),
    })
}
