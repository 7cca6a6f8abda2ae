//! How the threads of a loop hold each of its objects: shared, or as copies of some kind.
//!
//! # Why a name is matched with the right object
//!
//! A clause counts for an object only if [`Names`](crate::names::Names) shows that the loop reaches the object through that name alone.
//! And [`check_names`] requires each name that a clause makes a copy of, and that the loop's text has, to be one of the loop's objects.

use depan_ir::{Op, SourceType, SourceVariable, Type, ValueId};
use itertools::Itertools;

use super::sharing::{Listed, SHARING_CLAUSES, Sharing, base_name};
use super::site::{Site, Team};
use crate::NoDirective;
use crate::source::written::WrittenClause;
use crate::source::{Construct, Scope};
use crate::threads::name_in_source;

/// The variable of an object, if a clause with its name would be for just that object.
fn variable_of<'s>(site: &Site<'_, '_, 's>, object: ValueId) -> Option<SourceVariable<'s>> {
    let code = site.code();
    let variable = code.variable(object)?;
    let is_common_block = variable.is_shared_by_procedures
        && matches!(code.function[object].op, Op::Global(global) if !code.module[global].name.starts_with("_QM"));
    // A reference of C++ is a slot that holds an address, and a clause copies what is there.
    let holds_address = |&(access, value): &(ValueId, ValueId)| {
        matches!(code.function[value].ty, Type::Ptr(_))
            && code.function.promoted_access(access).is_some_and(|slot| slot.pointer == object)
    };
    let is_reference = variable.ty == SourceType::Other && code.function.promoted_values().iter().any(holds_address);
    (!is_common_block && !is_reference).then_some(variable)
}

pub(super) fn check_names(site: &Site<'_, '_, '_>) -> Result<(), String> {
    let code = site.code();
    let words = site.source.words_in(&site.construct.lines);
    let is_resolved = |name: &str| {
        site.objects.iter().any(|&object| variable_of(site, object).is_some_and(|variable| variable.name == name))
    };
    for directive in [Some(site.construct), site.region()].into_iter().flatten().map(|each| &each.directive) {
        let lists = |shared: bool| {
            let is_wanted = move |name: &str| SHARING_CLAUSES.contains(&name) && (name == "shared") == shared;
            let clauses = directive.clauses.iter().filter(move |clause| is_wanted(&clause.name));
            clauses.filter_map(Listed::of).flat_map(|listed| listed.items)
        };
        let mut copied = lists(false).map(String::from).collect_vec();
        if matches!(directive.argument("default"), Some("private" | "firstprivate")) {
            let is_nameless = |&object: &ValueId| match code.function[object].op {
                Op::Alloca(_) => false,
                Op::Global(global) if code.module[global].name.starts_with("_QQ") => false,
                _ => variable_of(site, object).is_none(),
            };
            if site.objects.iter().any(is_nameless) {
                return Err("depan cannot tell all the variables that the `default` clause makes private.".into());
            }
            let names = code.module.variable_names(code.function).into_iter().map(String::from);
            copied.extend(names.filter(|name| base_name(name) == name && lists(true).all(|shared| shared != name)));
        }
        let is_lost = |item: &&String| {
            let name = base_name(item);
            name.is_empty() || words.contains(name) && !is_resolved(name)
        };
        if let Some(item) = copied.iter().find(is_lost) {
            return Err(format!("depan cannot tell which memory a clause for `{item}` stands for."));
        }
    }
    let is_written_back = |clause: &&WrittenClause| matches!(&*clause.name, "lastprivate" | "linear" | "reduction");
    let written_back = site.directive().clauses.iter().filter(is_written_back).filter_map(Listed::of);
    // A sum of no terms leaves its variable as it is.
    let may_change = |listed: &Listed<'_>| listed.before != Some("+") || site.region().is_some();
    match written_back.filter(may_change).flat_map(|listed| listed.items).find(|item| !is_resolved(base_name(item))) {
        Some(item) => Err(format!("A clause may change `{item}`, which the loop does not use.")),
        None => Ok(()),
    }
}

/// How the threads, or the lanes, hold one of the loop's objects.
pub(super) fn of<'s>(site: &Site<'_, '_, 's>, object: ValueId) -> Sharing {
    let (names, code) = (site.names(), site.code());
    if names.is_declared_inside(object) || is_private_to_inner_constructs(site, object) {
        return Sharing::OfIteration;
    }
    let is_on_stack = matches!(code.function[object].op, Op::Alloca(_));
    if let Op::Global(global) = code.function[object].op
        && code.module[global].is_thread_local
        && site.has_threads()
    {
        return of_thread_local(site, &name_in_source(code.module, global));
    }
    let Some(variable) = variable_of(site, object) else {
        return if is_on_stack && code.variable(object).is_none() { Sharing::Temporary } else { Sharing::Shared };
    };
    if matches!(&names.statement.scope, Scope::Fortran(names) if names.may_be_of_inner_construct(&variable.name)) {
        return Sharing::Unclear(format!(
            "depan cannot tell whether `{}` belongs to a construct in the loop.",
            variable.name
        ));
    }
    let by_name = |sharing: Sharing| match names.check_copy(object, &variable) {
        _ if matches!(sharing, Sharing::Shared | Sharing::Unclear(_)) => sharing,
        Err(reason) => Sharing::Unclear(reason.to_string()),
        _ if reaches_original(site, object) => {
            Sharing::Unclear(NoDirective::ReachedOtherwise(variable.name.to_string()).to_string())
        }
        _ => sharing,
    };
    if let Some(sharing) = Sharing::by(site.construct, &variable) {
        return by_name(sharing);
    }
    match site.team {
        Team::Region(region) if is_on_stack && is_declared_in(site, region, &variable) => {
            Sharing::OfThread { takes_first: false }
        }
        Team::Region(region) if let Some(sharing) = Sharing::by(region, &variable) => by_name(match sharing {
            Sharing::Copied { takes_first, .. } => Sharing::OfThread { takes_first },
            Sharing::Reduction(_) if is_used_beside_loop(site, object, region) => {
                Sharing::OfThread { takes_first: false }
            }
            other => other,
        }),
        Team::OfCaller if is_on_stack => Sharing::OfThread { takes_first: true },
        Team::OfCaller if matches!(code.function[object].op, Op::Argument(_)) && variable.ty == SourceType::Scalar => {
            Sharing::Unclear(format!("Whether the threads share `{}` depends on the caller.", variable.name))
        }
        _ if site.has_threads() && names.is_inner_counter(object) => Sharing::Unclear(format!(
            "depan cannot tell whether `{}` is private as the variable of a loop.",
            variable.name
        )),
        _ => Sharing::Shared,
    }
}

/// If the compiler refuses a directive, depan takes every global for thread-local. So this asks the directives.
pub(super) fn of_thread_local(site: &Site<'_, '_, '_>, name: &str) -> Sharing {
    if site.constructs.threadprivate.iter().any(|list| list.split(',').any(|item| item.trim() == name)) {
        Sharing::OfThread { takes_first: false }
    } else {
        Sharing::Unclear(NoDirective::DependsOnThread(name.into()).to_string())
    }
}

fn reaches_original(site: &Site<'_, '_, '_>, object: ValueId) -> bool {
    matches!(site.code().function[object].op, Op::Global(global) if site.reaches_original(global))
}

fn is_declared_in<'s>(site: &Site<'_, '_, 's>, region: &Construct, variable: &SourceVariable<'s>) -> bool {
    // Flang gives an undeclared variable the line of its first use.
    let may_be_local = match &site.names().statement.scope {
        Scope::C(_) => true,
        Scope::Fortran(names) => names.is_shadowed(&variable.name),
    };
    may_be_local && variable.line > region.line() && region.lines.contains(&variable.line)
}

fn is_used_beside_loop(site: &Site<'_, '_, '_>, object: ValueId, region: &Construct) -> bool {
    let code = site.code();
    let mut lines = code.uses.of_object(object).iter().filter_map(|&(user, _)| code.line_of(user));
    lines.any(|line| region.lines.contains(&line) && !site.construct.lines.contains(&line))
}

/// What the innermost construct that has a word on it says of an object at an instruction, with that construct.
pub(super) fn at<'t>(
    site: &Site<'t, '_, '_>,
    object: ValueId,
    instruction: ValueId,
) -> Option<(&'t Construct, Sharing)> {
    let (variable, line) = (variable_of(site, object)?, site.code().line_of(instruction)?);
    let mut around = site.constructs.around(line).filter(|construct| construct.has_own_lines);
    around.find_map(|construct| {
        Some((construct, Sharing::by(construct, &variable).filter(|own| *own != Sharing::Shared)?))
    })
}

/// The same if the construct is inside the loop.
pub(super) fn inside_loop_at(site: &Site<'_, '_, '_>, object: ValueId, instruction: ValueId) -> Option<Sharing> {
    let (construct, sharing) = at(site, object, instruction)?;
    (construct.line() > site.construct.statement_line).then_some(sharing)
}

fn is_private_to_inner_constructs(site: &Site<'_, '_, '_>, object: ValueId) -> bool {
    let mut accesses = site.code().accesses_to(object).peekable();
    accesses.peek().is_some()
        && accesses.all(|(access, _)| inside_loop_at(site, object, access) == Some(Sharing::PRIVATE))
        && variable_of(site, object).is_some_and(|variable| site.names().check_copy(object, &variable).is_ok())
        && !reaches_original(site, object)
}

/// Whether all threads reach the same memory through a pointer, given the same subscripts.
pub(super) fn is_shared_memory(site: &Site<'_, '_, '_>, pointer: ValueId, may_know_thread: bool) -> bool {
    let code = site.code();
    let function = code.function;
    let base = function.without_offsets(pointer);
    let is_orphaned = matches!(site.team, Team::OfCaller);
    match &function[base].op {
        Op::Argument(_) if is_orphaned => false,
        _ if code.is_object(base) => of(site, base) == Sharing::Shared,
        _ if site.is_from_before_team(base) && !is_orphaned => true,
        // A table may have a pointer for each thread.
        Op::Load(access)
            if !may_know_thread
                || function.with_constant_offset(access.pointer).0 == function.without_offsets(access.pointer) =>
        {
            match code.original_reader(base).map(|reader| &function[reader].op) {
                Some(Op::Load(original)) => is_shared_memory(site, original.pointer, may_know_thread),
                Some(Op::Call(copy)) => {
                    copy.args.get(1).is_some_and(|&from| is_shared_memory(site, from, may_know_thread))
                }
                _ => false,
            }
        }
        _ => false,
    }
}
