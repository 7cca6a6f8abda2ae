//! What may keep two threads from running two accesses at once. Evidence of a race has to rule all of that out.

use depan_ir::{Function, Op, Ordering, ValueId};

use super::site::{Site, Team};
use crate::code::{LoopCode, body_called, functions_reached, is_marker, line_of};
use crate::source::Construct;
use crate::source::written::Written;
use crate::threads::is_same_on_any_thread;

/// What keeps other threads from an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Guard<'g> {
    None,
    Atomic,
    /// With its name, which may be empty.
    Critical(&'g str),
    /// Something may, such as a lock.
    Unclear,
}

/// Whether two guards let their accesses run at once.
pub(super) fn may_overlap(first: Guard<'_>, second: Guard<'_>) -> bool {
    first != Guard::Unclear && second != Guard::Unclear && (first == Guard::None || first != second)
}

/// What keeps other threads from an instruction.
pub(super) fn of<'t>(site: &Site<'t, '_, '_>, instruction: ValueId) -> (Guard<'t>, Option<&'t Construct>) {
    let code = site.code();
    for frame in code.module.frames(code.function[instruction].location) {
        if !site.file.has(&frame) {
            if site.constructs.has_more_elsewhere {
                return (Guard::Unclear, None);
            }
            continue;
        }
        let is_around_loop = |construct: &&Construct| construct.lines.contains(&site.construct.line());
        for construct in site.constructs.around(frame.location.line).filter(|each| !is_around_loop(each)) {
            let guard = match construct.directive.first_word() {
                _ if !construct.has_own_lines => Guard::Unclear,
                "atomic" => Guard::Atomic,
                "critical" => Guard::Critical(construct.directive.argument("").unwrap_or_default()),
                "simd" | "for" | "do" => continue,
                "parallel" if construct.directive.applies_to_loop() => continue,
                "single" | "master" | "masked" if !code.contains(instruction) => continue,
                _ => Guard::Unclear,
            };
            return (guard, Some(construct));
        }
    }
    (if may_be_locked(site, instruction) { Guard::Unclear } else { Guard::None }, None)
}

/// Whether an instruction of the loop stands between two that may take and release a lock, or is a call that may guard itself.
fn may_be_locked(site: &Site<'_, '_, '_>, instruction: ValueId) -> bool {
    let code = site.code();
    let Some(position) = code.instructions().position(|own| own == instruction) else { return false };
    let may_synchronize = |instruction: ValueId| may_synchronize(site, instruction);
    may_synchronize(instruction)
        || code.instructions().take(position).any(may_synchronize)
            && code.instructions().skip(position).any(may_synchronize)
}

/// Whether an instruction of the function may wait for another thread, or ask which thread it is on.
pub(super) fn may_synchronize<'s>(site: &Site<'_, '_, 's>, instruction: ValueId) -> bool {
    let LoopCode { module, function, .. } = *site.code();
    let callees = functions_reached(module, function.global_called(instruction));
    let has_directives = |callee: &&Function<'_>| {
        if !site.file.defines(callee) {
            let is_imported = module.functions.iter().all(|own| own.global != callee.global);
            return !module.is_library_function(callee) && (is_imported || site.constructs.has_more_elsewhere);
        }
        let mut lines = callee.instructions().filter_map(|inner| line_of(module, callee, inner));
        lines.any(|line| site.constructs.around(line).next().is_some())
    };
    let in_callees =
        callees.iter().flat_map(|&callee| module.nonfatal_instructions(callee).map(move |inner| (callee, inner)));
    let is_opaque = |(function, instruction): (&Function<'s>, ValueId)| match &function[instruction].op {
        Op::Call(call) => {
            let only_prints =
                call.callee_name.is_some_and(|name| name.ends_with("printf") || name.starts_with("_FortranAio"));
            body_called(module, function, call).is_none()
                && !(is_marker(&function[instruction]) || is_same_on_any_thread(call) || only_prints)
        }
        Op::AtomicRmw { .. } | Op::CmpXchg { .. } | Op::Fence | Op::Opaque(_) => true,
        op => op.access().is_some_and(|access| access.ordering != Ordering::NotAtomic),
    };
    callees.iter().any(has_directives) || [(function, instruction)].into_iter().chain(in_callees).any(is_opaque)
}

/// Whether the loop or its region may behave otherwise on each thread, as after a call of `omp_get_thread_num`.
pub(super) fn may_know_thread(site: &Site<'_, '_, '_>) -> bool {
    let code = site.code();
    let lines = &site.region().unwrap_or(site.construct).lines;
    let is_near = |&instruction: &ValueId| code.line_of(instruction).is_some_and(|line| lines.contains(&line));
    matches!(site.team, Team::OfCaller)
        || site.names().surroundings.thread_locals(code.module).next().is_some()
        || code.function.instructions().filter(is_near).any(|instruction| may_synchronize(site, instruction))
}

/// Whether several threads or lanes are sure to be allowed, and nothing but the constructs that depan reads can order them.
pub(super) fn allow_evidence(site: &Site<'_, '_, '_>) -> bool {
    let is_serial = |directive: &Written| {
        let limits = ["num_threads", "num_teams", "thread_limit", "safelen"];
        limits.iter().any(|clause| directive.number(clause) == Ok(Some(1)))
            || directive.condition().is_some_and(|(text, _)| ["0", "false", ".false."].contains(&text))
    };
    let directive = site.directive();
    let around = site.region().unwrap_or(site.construct);
    let orders_by_hand = |inner: &Construct| matches!(inner.directive.first_word(), "flush" | "scan" | "cancel");
    let has_attribute = site.source.words_in(&around.lines).contains("omp");
    (directive.shares_iterations() || directive.name() == "simd")
        && directive.argument("ordered").is_none()
        && directive.number("safelen").is_ok()
        && !is_serial(directive)
        && !is_serial(&around.directive)
        && !has_attribute
        && !site.constructs.within(&around.lines).any(orders_by_hand)
}
