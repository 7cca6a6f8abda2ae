//! The variables of a plan, by the object of the source that each is in. A clause can only name a whole object.

use depan::{Storage, Variable};
use depan_ir::{Op, Type, ValueId};
use indexmap::IndexMap;

use crate::NoDirective;
use crate::code::{Header, LoopCode};
use crate::names::Names;
use crate::threads::name_in_source;

/// By the address of an object, the plan's variables in it. The statement's own variable is left out.
pub(crate) type Objects<'p> = IndexMap<ValueId, Vec<&'p Variable>>;

pub(crate) fn of_plan<'p>(
    names: &Names<'_, '_, '_>,
    header: &Header,
    variables: &'p [Variable],
) -> Result<Objects<'p>, NoDirective> {
    let code = names.code;
    let mut objects = Objects::new();
    for variable in variables {
        let value = match variable.storage {
            Storage::Value(value) if header.owns_phi(value) => continue,
            Storage::Value(value) => value,
            Storage::CalleeGlobal { global, .. } => {
                return Err(NoDirective::ReachedOtherwise(name_in_source(code.module, global)));
            }
        };
        let object = code.function.slot_of(value).unwrap_or_else(|| code.function.without_offsets(value));
        if !is_only_a_result(code, variable, value) && !header.owns_object(code, object) {
            objects.entry(object).or_default().push(variable);
        }
    }
    check_none_is_missing(names, header, &objects)?;
    Ok(objects)
}

/// Whether a variable is a value of the body that is used after the loop. In unoptimized code such a value gets there in a stack
/// slot, which the plan lists too.
fn is_only_a_result(code: &LoopCode<'_, '_>, variable: &Variable, value: ValueId) -> bool {
    let value = &code.function[value];
    let is_header_phi = matches!(value.op, Op::Phi(_)) && value.block == Some(code.flow[code.id].header);
    variable.accesses.is_empty() && !is_header_phi && !matches!(value.op, Op::Alloca(_))
}

/// Checks that the plan has a role for each object that the threads cannot or will not share. There are two ways to lack one.
/// A plan leaves out the variable by which it counts, and that may be another than the statement's. And Fortran makes the
/// variable of each inner `do` private with no clause, even if that loop is dead code or the plan lets the iterations share it.
fn check_none_is_missing(names: &Names<'_, '_, '_>, header: &Header, listed: &Objects<'_>) -> Result<(), NoDirective> {
    let code = names.code;
    let function = names.code.function;
    for instruction in code.instructions() {
        let slot = function.promoted_access(instruction).map(|access| access.pointer);
        let assigns_slot = slot.is_some() && function[instruction].opcode() == "store";
        for object in function[instruction].op.operands().into_iter().chain(slot) {
            let name = || code.variable(object).map(|variable| variable.name.into_owned());
            let is_address = slot.is_some() || matches!(function[object].ty, Type::Ptr(_));
            let needs_role = assigns_slot || (is_address && names.is_inner_counter(object));
            let has_role = || listed.contains_key(&object) || header.owns_object(code, object);
            if needs_role && !has_role() && !names.is_declared_inside(object) {
                return Err(name().map_or(NoDirective::Unnamed, NoDirective::NoClause));
            }
        }
    }
    Ok(())
}
