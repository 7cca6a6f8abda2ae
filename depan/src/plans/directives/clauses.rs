//! The clauses for the variables of a plan.

use depan_ir::{Function, Language, Op, SourceType, SourceVariable, Type, ValueId};
use depan_scev::{Kind, Scev, Sign};
use depan_solver::Int;
use indexmap::IndexMap;
use itertools::Itertools;

use super::{Statement, conditions, stored_slot};
use crate::checks::{Entry, Stream, apply};
use crate::plans::copies::is_read_from;
use crate::{Operator, ReductionOperator, Role, Variable};

/// `None` if a variable that needs a clause can have none.
pub(super) fn of_variables(
    scev: &mut Scev<'_>,
    statement: &Statement<'_, '_>,
    variables: &[Variable],
    is_vector: bool,
) -> Option<Vec<String>> {
    let Statement { all, source, .. } = statement;
    let (module, function) = (all.names.module, all.names.function);
    let mut objects: IndexMap<ValueId, Vec<&Variable>> = IndexMap::new();
    for own in variables.iter().filter(|own| own.value != statement.counter) {
        own.global.is_none().then_some(())?;
        let object = if own.accesses.is_empty() {
            function.slot_of(own.value).unwrap_or(own.value)
        } else {
            bases(function, own.value).last()?
        };
        // Any other value that is used after the loop gets there in a stack slot, which is listed too.
        let is_variable = !own.accesses.is_empty() || matches!(function[object].op, Op::Alloca(_) | Op::Phi(_));
        if is_variable && object != statement.slot {
            objects.entry(object).or_default().push(own);
        }
    }

    // By the clause up to its list.
    let mut lists: IndexMap<String, Vec<String>> = IndexMap::new();
    let counter = module.source_variable(function, statement.slot)?;
    if !source.declares(&counter) && is_counter_read_after(statement) {
        lists.entry("lastprivate(".into()).or_default().push(counter.name.into_owned());
    }
    let mut clauses = Vec::new();
    for (object, parts) in objects {
        let roles = parts.iter().map(|own| &own.role).dedup().collect_vec();
        let is_temporary = roles == [&Role::Private] && matches!(function[object].op, Op::Alloca(_));
        let Some(variable) = module.source_variable(function, object) else {
            is_temporary.then_some(())?;
            continue;
        };
        if source.declares(&variable) {
            is_object(statement, object).then_some(())?;
            continue;
        }
        (source.sees(&variable)
            && is_whole(scev, statement, object, &parts)
            && goes_by_name(statement, object, &parts))
        .then_some(())?;
        let (name, is_scalar) =
            (variable.name.to_string(), !matches!(variable.ty, SourceType::Array { .. } | SourceType::Other));
        let has_copies =
            is_object(statement, object) && !matches!(variable.ty, SourceType::Array { has_extents: false, .. });
        let heads: &[&str] = match roles[..] {
            [&Role::Reduction { operator }] => {
                let item = if has_copies {
                    Some(name).filter(|_| variable.ty != SourceType::Other)?
                } else {
                    section(scev, statement, object, &variable, &parts)?
                };
                lists.entry(format!("reduction({}:", identifier(operator, source.language)?)).or_default().push(item);
                continue;
            }
            _ if !has_copies => return None,
            [Role::Linear { .. }] => {
                clauses.push(format!("linear({name}:{})", step(scev, parts[0].value)?));
                continue;
            }
            [Role::Private] => &["private("],
            [Role::LastPrivate { conditional: true }] if is_scalar => &["lastprivate(conditional:"],
            [Role::LastPrivate { conditional: false }] if is_scalar => &["lastprivate("],
            _ if is_vector => return None,
            [Role::FirstPrivate] => &["firstprivate("],
            // The clause copies out all of it, also what the loop does not write.
            [Role::LastPrivate { conditional: false }]
            | [Role::FirstPrivate, Role::LastPrivate { conditional: false }] => &["firstprivate(", "lastprivate("],
            _ => return None,
        };
        heads.iter().for_each(|&head| lists.entry(head.into()).or_default().push(name.clone()));
    }
    Some(lists.into_iter().map(|(head, names)| format!("{head}{})", names.join(", "))).chain(clauses).collect())
}

/// Whether a pointer is the address of its variable, and not the value.
fn is_object(statement: &Statement<'_, '_>, pointer: ValueId) -> bool {
    match statement.graph.function[pointer].op {
        Op::Alloca(_) | Op::Global(_) => true,
        Op::Argument(_) => statement.source.language == Language::Fortran,
        _ => false,
    }
}

/// Whether all that the loop does to an object goes to the copies, and no callee finds the object by its own name.
fn is_whole(scev: &mut Scev<'_>, statement: &Statement<'_, '_>, object: ValueId, parts: &[&Variable]) -> bool {
    let Statement { all, graph, .. } = statement;
    let (base, listed) = (scev.expression(object), parts.iter().flat_map(|own| &own.accesses).collect_vec());
    let is_call = |access: usize| all.sites.of(access).iter().any(|site| site.footprint.is_none());
    let is_global = matches!(graph.function[object].op, Op::Global(_));
    let is_on_it = |access: usize| all.sites.of(access).iter().any(|site| site.base() == base);
    graph.accesses.iter().all(|access| listed.contains(&access) || !is_on_it(*access))
        && !(is_global && graph.accesses.iter().any(|&access| is_call(access)))
}

/// Whether the loop gets at an object through its variable alone. A pointer to it would still lead to the original.
fn goes_by_name(statement: &Statement<'_, '_>, object: ValueId, parts: &[&Variable]) -> bool {
    let (Statement { all, graph, .. }, function) = (statement, statement.graph.function);
    let is_inside = |value: ValueId| function[value].block.is_none_or(|block| graph.flow.contains(graph.id, block));
    let leads_there = |pointer: ValueId| {
        bases(function, pointer).take_while(|&own| own == object || is_inside(own)).contains(&object)
    };
    let is_direct = |&access: &usize| function[all.instructions[access]].op.operands().into_iter().any(leads_there);
    // Promotion has put the address in the place of a load, which only the text still has.
    let names = |user: ValueId, value: ValueId| {
        function[user].text.split([',', ' ', '(', ')']).contains(&&*function.name_of(value))
    };
    let is_its_slot = |load: ValueId| {
        function
            .promoted_access(load)
            .is_some_and(|own| function.source_name(own.pointer) == function.source_name(object))
    };
    let is_written = |user: ValueId, operand: ValueId| match function[operand].op {
        Op::Gep { .. } if function[operand].block.is_some() => is_inside(operand),
        Op::Gep { .. } => function[user].text.contains(function[operand].text),
        _ if is_object(statement, object) => names(user, operand),
        _ => graph.instructions().any(|load| function[load].promoted && is_its_slot(load) && names(user, load)),
    };
    let is_plain_use = |user: ValueId| {
        let operands = function[user].op.operands().into_iter();
        operands.filter(|&operand| bases(function, operand).contains(&object)).all(|operand| is_written(user, operand))
    };
    parts.iter().flat_map(|own| &own.accesses).all(is_direct) && graph.instructions().all(is_plain_use)
}

/// A pointer, and in turn what each is an offset from.
fn bases(function: &Function<'_>, pointer: ValueId) -> impl Iterator<Item = ValueId> {
    std::iter::successors(Some(pointer), |&pointer| {
        if let Op::Gep { base, .. } = function[pointer].op { Some(base) } else { None }
    })
}

/// Whether the code after the loop may read its variable. Fortran's gets its final value first thing there.
fn is_counter_read_after(statement: &Statement<'_, '_>) -> bool {
    let (graph, slot) = (statement.graph, statement.slot);
    let (function, after) = (graph.function, graph.flow[graph.id].exits[0].1);
    if statement.source.language != Language::Fortran {
        return is_read_from(graph, slot, [after], |_| true);
    }
    let is_promoted = function[after]
        .instructions
        .first()
        .is_some_and(|&first| function[first].promoted && stored_slot(graph, first) == Some(slot));
    let mut on_slot = function[after]
        .instructions
        .iter()
        .skip(1)
        .filter(|&&own| function.promoted_access(own).is_some_and(|access| access.pointer == slot));
    !is_promoted
        || on_slot.next().map_or_else(
            || is_read_from(graph, slot, graph.flow.successors(after).iter().copied(), |_| true),
            |&next| function[next].opcode() == "load",
        )
}

/// The constant step of an integer phi.
fn step(scev: &mut Scev<'_>, phi: ValueId) -> Option<Int> {
    let expr = scev.expression(phi).filter(|_| matches!(scev.function()[phi].ty, Type::Int(_)))?;
    let (Kind::Recurrence(_), &[_, step]) = (scev.expr(expr).kind(), scev.expr(expr).operands()) else { return None };
    let Kind::Constant(value) = scev.expr(step).kind() else { return None };
    Some(Sign::Signed.wrap(value, scev.expr(step).width()))
}

/// `sum[0:n]`: the elements behind a C pointer that the loop may touch.
fn section(
    scev: &mut Scev<'_>,
    statement: &Statement<'_, '_>,
    pointer: ValueId,
    variable: &SourceVariable<'_>,
    parts: &[&Variable],
) -> Option<String> {
    let Statement { all, graph, .. } = statement;
    let SourceType::Pointer { element: Some(bytes), .. } = variable.ty else { return None };
    let mut ends = [Vec::new(), Vec::new()];
    for site in parts.iter().flat_map(|own| &own.accesses).flat_map(|&access| all.sites.of(access)) {
        let footprint = site.footprint.as_ref().filter(|own| own.constant_size() == Some(bytes))?;
        let stream = Stream::new(scev, &all.names, footprint, graph.id)
            .filter(|own| own.checks.is_empty() && own.leaf == Some(pointer))?;
        let range = stream.range(scev)?;
        // A section has to lie in the object, so it may not be a mere bound.
        let is_always = graph.flow.dominates(
            footprint.address.context().block(),
            graph.flow[graph.flow.loop_of(footprint.address.context().block())?].latches[0],
        );
        let has_data = scev
            .leaves(footprint.address.offset())
            .any(|leaf| leaf.as_counter().is_none() && !scev.is_invariant_symbol(leaf, graph.id));
        (is_always && !has_data).then_some(())?;
        for (all, more) in ends.iter_mut().zip(range) {
            all.extend(more.iter().map(|end| end.map_coefficients(|coefficient| coefficient.div_floor(&bytes.into()))));
        }
    }
    let [Ok(first), Ok(end)] = ends.map(|ends| ends.into_iter().all_equal_value()) else { return None };
    let mut entry = Entry { scev, id: graph.id };
    let length = apply(Operator::Max, [entry.poly(&0.into())?, entry.poly(&(&end - &first))?]);
    let [first, length] = [entry.poly(&first)?, length].map(|term| conditions::of_term(statement, &term));
    Some(format!("{}[{}:{}]", conditions::name_holding(statement, pointer)?.name, first?, length?))
}

fn identifier(operator: ReductionOperator, language: Language) -> Option<&'static str> {
    use ReductionOperator::*;
    let is_fortran = language == Language::Fortran;
    Some(match operator {
        Add | FAdd => "+",
        Mul | FMul => "*",
        SMin | UMin | FMin => "min",
        SMax | UMax | FMax => "max",
        And if !is_fortran => "&",
        Or if !is_fortran => "|",
        Xor if !is_fortran => "^",
        And | Or | Xor | AnyOf => return None,
    })
}
