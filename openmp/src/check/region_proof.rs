//! Whether the other code of a parallel region leaves a loop alone.
//!
//! # Why the rest of the region then does no harm
//!
//! The plan is for one thread that runs all of the region. Two more things hold if there is no doubt:
//!
//! - All threads start the loop alike. The code that each of them runs calls nothing that could tell them apart, writes only their own
//!   variables, and reads none of those that only some thread has set. Nor does the code outside the loops race with itself.
//! - No code that can run beside the loop, with no barrier in between, touches what the loop writes or writes what it reads. Two loops
//!   with one static schedule and one count may share what iterations of one number touch, since one thread runs those.

use depan::Analyser;
use depan_ir::{BlockId, Op, ValueId, calls};
use depan_scev::{End, Reach, Scev, Symbol};
use itertools::Itertools;

use super::accumulators::parts_of;
use super::finding::{Finding, Remedy};
use super::guards;
use super::holding;
use super::lifetimes::{just_after, overwrites, uses_from};
use super::region::{Conflict, Region};
use super::sharing::Sharing;
use super::site::Site;
use crate::code::{Use, is_marker};
use crate::source::Construct;

pub(super) fn doubt(site: &Site<'_, '_, '_>, construct: &Construct, analyser: &mut Analyser<'_>) -> Option<Finding> {
    let region = Region { site, construct };
    let wording = site.wording();
    if let Some(instruction) = first_difference(&region) {
        let what = wording.access_on_line(instruction);
        return Some(Finding::unproved(format!("The threads may not all start the loop alike, because of {what}.")));
    }
    if let Some(pair) = region.conflict_outside_loops() {
        let [first, second] = pair.map(|access| wording.access_on_line(access));
        return Some(Finding::unproved(format!("In its region, no barrier keeps {first} from {second}.")));
    }
    let conflict =
        region.conflicts().into_iter().find(|conflict| !stays_on_one_thread(&region, analyser.scev(), conflict))?;
    let [own, other] = [conflict.own, conflict.other].map(|access| wording.access_on_line(access));
    let remedy = (conflict.is_later && !site.construct.waits()).then_some(Remedy::Wait);
    Some(Finding::unproved(format!("No barrier keeps {own} from {other}, and the two may meet.")).mended_by(remedy))
}

/// An instruction after which the threads may differ in what the loop depends on.
fn first_difference(region: &Region<'_, '_, '_>) -> Option<ValueId> {
    let code = region.site.code();
    let function = code.function;
    let object_of = |instruction: ValueId| code.object_of(instruction);
    let is_harmless = |&instruction: &ValueId| match &function[instruction].op {
        Op::Call(call) if calls::is_memory_intrinsic(call) => {
            region.is_of_thread(function.without_offsets(call.args[0]))
        }
        Op::Call(call) => {
            is_marker(&function[instruction])
                || calls::is_arithmetic(call)
                || call.callee_name.is_some_and(depan_ir::is_math_function)
                || matches!(call.intrinsic_family(), Some("stacksave" | "stackrestore"))
        }
        _ if guards::may_synchronize(region.site, instruction) => false,
        _ => match (function[instruction].opcode(), object_of(instruction)) {
            ("store", Some(object)) => region.is_of_thread(object),
            ("load", Some(object)) => !matches!(function[object].op, Op::Global(_)) || !region.is_of_thread(object),
            _ => true,
        },
    };
    let replicated = function.instructions().filter(|&instruction| region.is_replicated(instruction));
    if let Some(harmful) = replicated.clone().find(|instruction| !is_harmless(instruction)) {
        return Some(harmful);
    }
    // A pointer may lead to a variable of the thread's own, which the loop then sees.
    let used = replicated.chain(code.instructions()).flat_map(|instruction| {
        let operands = function[instruction].op.operands().into_iter().map(|operand| function.without_offsets(operand));
        operands.chain(object_of(instruction))
    });
    let own = used.chain(region.site.objects.iter().copied()).unique();
    own.filter(|&object| code.variable(object).is_some() && region.is_of_thread(object))
        .find_map(|object| uneven_read(region, object))
}

/// A use of a thread's own variable that may get what only some thread has set, or what none has.
fn uneven_read(region: &Region<'_, '_, '_>, object: ValueId) -> Option<ValueId> {
    let (site, code) = (region.site, region.site.code());
    let function = code.function;
    let starts_as_original = code
        .variable(object)
        .and_then(|variable| Sharing::by(region.construct, &variable))
        .is_some_and(|sharing| matches!(sharing, Sharing::Copied { takes_first: true, .. }));
    let is_uneven = |&&(user, kind): &&(ValueId, Use)| {
        !matches!(kind, Use::Read | Use::Offset)
            && if region.has(user) { !region.is_replicated(user) } else { !starts_as_original }
    };
    let mut starts = code
        .uses
        .of_object(object)
        .iter()
        .filter(is_uneven)
        .filter_map(|&(user, _)| just_after(function, user))
        .collect_vec();
    if !matches!(function[object].op, Op::Alloca(_)) && !starts_as_original {
        starts.push((BlockId::new(0), 0));
    }
    // The plan answers for a variable that the loop writes.
    let is_written_by_loop =
        code.accesses_to(object).any(|(_, kind)| kind == Use::Write) || !parts_of(site, object).is_empty();
    let matters = |&(user, kind): &(ValueId, Use)| {
        kind != Use::Write && (region.is_replicated(user) || region.is_of_loop(user) && !is_written_by_loop)
    };
    let reached = uses_from(code, object, starts, |user, kind| overwrites(code, object, user, kind), |_| false);
    reached.into_iter().find(matters).map(|(user, _)| user)
}

/// Whether a conflict joins only iterations of one number, in loops with one schedule and one count.
fn stays_on_one_thread(region: &Region<'_, '_, '_>, scev: &mut Scev<'_>, conflict: &Conflict) -> bool {
    try_one_thread(region, scev, conflict).unwrap_or(false)
}

fn try_one_thread(region: &Region<'_, '_, '_>, scev: &mut Scev<'_>, conflict: &Conflict) -> Option<bool> {
    let (site, code) = (region.site, region.site.code());
    let part = region.loop_around(conflict.other).filter(|part| have_one_schedule(region, part))?;
    let starts_part = |&id: &_| {
        site.file.place_of(code.function, code.flow, id).is_some_and(|frame| frame.location.line == part.statement_line)
    };
    let other_loop = code.flow.nest_of(code.function[conflict.other].block?).into_iter().find(starts_part)?;
    let outermost = code.flow.nest_of(code.entry).first().copied();
    let is_fixed = |scev: &Scev<'_>, expression| outermost.is_none_or(|outer| scev.is_invariant(expression, outer));

    let mut sides = Vec::new();
    for (access, id) in [(conflict.own, code.id), (conflict.other, other_loop)] {
        let target = code.function[access].op.access()?;
        if holding::at(site, code.function.without_offsets(target.pointer), access).is_some() {
            return None;
        }
        let address = scev.address(access, target.pointer, Reach::Always(target.size?))?;
        let count = scev.trip_count(id).total.exact().filter(|&count| is_fixed(scev, count))?;
        let (step, rest) = address.offset().split(Symbol::counter(id));
        let [least, most] = [End::Min, End::Max].map(|end| scev.bound(address.context(), &rest, end));
        if !address.is_exact() || !is_fixed(scev, address.base()) {
            return None;
        }
        sides.push(((address.base(), count, step.as_constant()?.abs(), step), least?, most? + target.size? as i64));
    }
    // Each iteration keeps to a window as long as the step.
    let [(own, own_start, own_end), (other, other_start, other_end)] = &sides[..] else { return None };
    Some(own == other && own_end.max(other_end) - own_start.min(other_start) <= own.2)
}

/// Whether two loops have one static schedule, which gives iterations of one number to one thread if the counts are equal.
fn have_one_schedule(region: &Region<'_, '_, '_>, other: &Construct) -> bool {
    let schedule = |construct: &Construct| {
        let text = construct.directive.static_schedule()?;
        let is_plain = !construct.directive.has_word("simd") && construct.directive.clause("collapse").is_none();
        let chunk = text.strip_prefix("static").filter(|_| is_plain)?;
        (chunk.is_empty() || chunk.strip_prefix(',')?.parse::<u64>().is_ok()).then_some(text)
    };
    schedule(other).is_some() && schedule(other) == schedule(region.site.construct)
}
