//! The clauses for the variables of a plan.

use depan_ir::{BinaryOp, Language, Number, Op, SourceType, SourceVariable, Type, ValueId};
use depan_scev::{Kind, Scev, Sign};
use depan_solver::Int;
use indexmap::IndexMap;
use itertools::Itertools;

use super::objects::{bases, goes_by_name, is_in_head, is_object, is_of_the_body, is_pointed_to, is_whole};
use super::{Statement, conditions, stored_slot};
use crate::checks::{Entry, Stream, apply};
use crate::plans::copies::is_read_from;
use crate::plans::slices::slice;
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
    let counter =
        module.source_variable(function, statement.slot).filter(|_| !is_pointed_to(function, statement.slot))?;
    if !source.declares(&counter) && is_counter_read_after(statement) {
        lists.entry("lastprivate(".into()).or_default().push(counter.name.into_owned());
    }
    let mut clauses = Vec::new();
    for (object, parts) in objects {
        let roles = parts.iter().map(|own| &own.role).dedup().collect_vec();
        let Some(variable) = module.source_variable(function, object) else {
            (roles == [&Role::Private] && is_of_the_body(statement, object)).then_some(())?;
            continue;
        };
        if source.declares(&variable) {
            is_object(statement, object).then_some(())?;
            continue;
        }
        (source.sees(&variable)
            && is_whole(scev, statement, object, &parts)
            && goes_by_name(statement, object, &parts)
            && !is_in_head(statement, object))
        .then_some(())?;
        let (name, is_scalar) =
            (variable.name.to_string(), !matches!(variable.ty, SourceType::Array { .. } | SourceType::Other));
        let has_copies =
            is_object(statement, object) && !matches!(variable.ty, SourceType::Array { has_extents: false, .. });
        let heads: &[&str] = match roles[..] {
            [&Role::Reduction { operator }] => {
                let number = variable.number.filter(|_| !has_copies || variable.ty != SourceType::Pointer)?;
                parts.iter().all(|part| reduces_as(statement, part, operator, number)).then_some(())?;
                let item = if has_copies { name } else { section(scev, statement, object, &variable, &parts)? };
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
            _ if is_vector => return None,
            [Role::FirstPrivate] => &["firstprivate("],
            // The clause copies out all of it, also what the loop does not write, and even if it has no iteration.
            [Role::LastPrivate { conditional: false }]
            | [Role::FirstPrivate, Role::LastPrivate { conditional: false }] => &["firstprivate(", "lastprivate("],
            _ => return None,
        };
        heads.iter().for_each(|&head| lists.entry(head.into()).or_default().push(name.clone()));
    }
    Some(lists.into_iter().map(|(head, names)| format!("{head}{})", names.join(", "))).chain(clauses).collect())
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
    let bytes = variable.number.filter(|_| variable.ty == SourceType::Pointer)?.bytes;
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

/// Whether a reduction is one of numbers as the variable is declared to hold, since a clause combines those.
fn reduces_as(statement: &Statement<'_, '_>, part: &Variable, operator: ReductionOperator, number: Number) -> bool {
    use ReductionOperator::*;
    let (Statement { all, graph, .. }, function) = (statement, statement.graph.function);
    let is_of_kind = match operator {
        FAdd | FMul | FMin | FMax => number.is_float,
        SMin | SMax => !number.is_float && !number.is_unsigned,
        UMin | UMax => number.is_unsigned,
        _ => !number.is_float,
    };
    let mut sites = part.accesses.iter().flat_map(|&access| all.sites.of(access));
    let is_of_size =
        sites.all(|site| site.footprint.as_ref().is_some_and(|own| own.constant_size() == Some(number.bytes)));
    // A mask or a narrowing that ends each iteration would not be applied to the total.
    let (phi, bits) = (
        part.value,
        |value: ValueId| if let Type::Int(bits) | Type::Float(bits) = function[value].ty { bits } else { 0 },
    );
    let narrows = |&step: &ValueId| match function[step].op {
        Op::Binary { op: BinaryOp::And, .. } => operator != And,
        Op::Cast { .. } => bits(step) < bits(phi) && !(operator == Or || operator == And),
        _ => false,
    };
    let steps = slice(graph, [phi].into_iter().filter(|_| part.accesses.is_empty()), |_| true);
    is_of_kind
        && is_of_size
        && !steps.iter().filter(|step| narrows(step)).any(|&step| slice(graph, [step], |_| true).contains(&phi))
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
