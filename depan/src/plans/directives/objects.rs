//! Whether a clause that names a variable gives the loop a copy of all that it does to that variable.

use depan_ir::{Function, Language, Op, ValueId};
use depan_scev::Scev;
use itertools::Itertools;

use super::Statement;
use crate::Variable;

/// Whether a pointer is the address of its variable, and not the value.
pub(super) fn is_object(statement: &Statement<'_, '_>, pointer: ValueId) -> bool {
    match statement.graph.function[pointer].op {
        Op::Alloca(_) | Op::Global(_) => true,
        Op::Argument(_) => statement.source.language == Language::Fortran,
        _ => false,
    }
}

/// Whether all that the loop does to an object goes to the copies, and no callee finds the object by its own name.
pub(super) fn is_whole(
    scev: &mut Scev<'_>,
    statement: &Statement<'_, '_>,
    object: ValueId,
    parts: &[&Variable],
) -> bool {
    let Statement { all, graph, .. } = statement;
    let (base, listed) = (scev.expression(object), parts.iter().flat_map(|own| &own.accesses).collect_vec());
    let is_call = |access: usize| all.sites.of(access).iter().any(|site| site.footprint.is_none());
    let is_global = matches!(graph.function[object].op, Op::Global(_));
    let is_on_it = |access: usize| all.sites.of(access).iter().any(|site| site.base() == base);
    graph.accesses.iter().all(|access| listed.contains(&access) || !is_on_it(*access))
        && !(is_global && graph.accesses.iter().any(|&access| is_call(access)))
}

/// Whether an instruction has a value among its operands in the text. Promotion may have put another in its place.
fn names(function: &Function<'_>, user: ValueId, value: ValueId) -> bool {
    function[user].text.split([',', ' ', '(', ')']).contains(&&*function.name_of(value))
}

/// Whether the function stores a pointer into an object, which would go on leading to the original and not to a copy.
pub(super) fn is_pointed_to(function: &Function<'_>, object: ValueId) -> bool {
    let pointers =
        function.instructions().filter(|&own| own != object && bases(function, own).contains(&object)).chain([object]);
    let pointers = pointers.map(|pointer| function.name_of(pointer)).collect_vec();
    function.instructions().filter(|&own| function[own].opcode() == "store").any(|store| {
        let text = function[store].text;
        let stored = text.split(',').next().filter(|first| !first.contains('(')).unwrap_or(text);
        stored.split([',', ' ', '(', ')']).any(|word| pointers.iter().any(|name| name == word))
    })
}

/// Whether the loop gets at an object, or at what a pointer variable leads to, through that variable alone.
pub(super) fn goes_by_name(statement: &Statement<'_, '_>, object: ValueId, parts: &[&Variable]) -> bool {
    let (Statement { all, graph, .. }, function) = (statement, statement.graph.function);
    let is_inside = |value: ValueId| function[value].block.is_none_or(|block| graph.flow.contains(graph.id, block));
    let leads_there = |pointer: ValueId| {
        bases(function, pointer).take_while(|&own| own == object || is_inside(own)).contains(&object)
    };
    let is_direct = |&access: &usize| function[all.instructions[access]].op.operands().into_iter().any(leads_there);
    let loads_it = |load: &ValueId| {
        function
            .promoted_access(*load)
            .is_some_and(|own| function.source_name(own.pointer) == function.source_name(object))
    };
    let is_from_its_slot = |user: ValueId| {
        !function[user].op.operands().contains(&object)
            || graph.instructions().filter(loads_it).any(|load| names(function, user, load))
    };
    parts.iter().flat_map(|own| &own.accesses).all(is_direct)
        && if is_object(statement, object) {
            !is_pointed_to(function, object)
        } else {
            graph.instructions().all(is_from_its_slot)
        }
}

/// Whether a stack object is used only in the loop, as a temporary of its body is.
pub(super) fn is_of_the_body(statement: &Statement<'_, '_>, object: ValueId) -> bool {
    let (graph, function) = (statement.graph, statement.graph.function);
    let mut outside = function
        .instructions()
        .filter(|&own| function[own].block.is_some_and(|block| !graph.flow.contains(graph.id, block)));
    matches!(function[object].op, Op::Alloca(_))
        && !outside.any(|own| own != object && function[own].op.operands().contains(&object))
}

/// Whether the statement's own start, bound or step reads an object. It would read the copy.
pub(super) fn is_in_head(statement: &Statement<'_, '_>, object: ValueId) -> bool {
    let (Statement { graph, source, .. }, function) = (statement, statement.graph.function);
    let own = &graph.flow[graph.id];
    let is_fortran = source.language == Language::Fortran;
    let before = graph
        .flow
        .predecessors(own.header)
        .iter()
        .filter(|&from| !own.latches.contains(from))
        .flat_map(|&from| &function[from].instructions);
    let before = before.filter(|&&own| if is_fortran { source.is_on_first_line(own) } else { source.initializes(own) });
    let around = [own.header, own.latches[0]]
        .into_iter()
        .filter(|_| !is_fortran)
        .flat_map(|block| &function[block].instructions);
    before.chain(around).any(|&user| names(function, user, object))
}

/// A pointer, and in turn what each is an offset from.
pub(super) fn bases(function: &Function<'_>, pointer: ValueId) -> impl Iterator<Item = ValueId> {
    std::iter::successors(Some(pointer), |&pointer| {
        if let Op::Gep { base, .. } = function[pointer].op { Some(base) } else { None }
    })
}
