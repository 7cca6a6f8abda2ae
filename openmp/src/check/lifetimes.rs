//! Whether a variable brings a value into an iteration, and whether its value is read after the loop.
//!
//! # Why a last value is unread
//!
//! No path from the loop leads to a use of the variable before all of it is written again, and no pointer leads to it. A use in a
//! loop that makes its own copy does not count: if that loop needs the value, its own directive is to blame.

use depan::Kind;
use depan_ir::{BlockId, Function, GlobalId, Op, SourceType, ValueId};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::holding;
use super::sharing::{Listed, Sharing};
use super::site::Site;
use crate::code::{LoopCode, Use, globals_named, line_of};
use crate::threads::name_in_source;

/// How deep the callers of a function are followed.
const MAX_CALL_DEPTH: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LastValue {
    Unread,
    PerhapsRead,
    /// This load can only get the loop's value.
    ReadBy(ValueId),
}

/// A point in a function: a block, and the position of an instruction in it.
pub(super) type Point = (BlockId, u32);

pub(super) fn just_after(function: &Function<'_>, instruction: ValueId) -> Option<Point> {
    Some((function[instruction].block?, function[instruction].position + 1))
}

/// The uses of an object that can run from some points on. A path ends at a use that `ends` it, and goes to no block that is `closed`.
pub(super) fn uses_from(
    code: &LoopCode<'_, '_>,
    object: ValueId,
    points: impl IntoIterator<Item = Point>,
    ends: impl Fn(ValueId, Use) -> bool,
    closed: impl Fn(BlockId) -> bool,
) -> Vec<(ValueId, Use)> {
    let function = code.function;
    let uses = code.uses.of_object(object).iter().copied().filter(|&(_, kind)| kind != Use::Offset);
    let by_block =
        uses.sorted_by_key(|&(user, _)| function[user].position).into_group_map_by(|&(user, _)| function[user].block);
    let (mut pending, mut seen, mut found) = (points.into_iter().collect_vec(), FxHashSet::default(), Vec::new());
    while let Some((block, position)) = pending.pop() {
        let mut later =
            by_block.get(&Some(block)).into_iter().flatten().filter(|&&(user, _)| function[user].position >= position);
        let has_ended = later.any(|&(user, kind)| {
            found.push((user, kind));
            ends(user, kind)
        });
        if !has_ended {
            let next = code.flow.successors(block).iter().filter(|&&next| !closed(next) && seen.insert(next));
            pending.extend(next.map(|&next| (next, 0)));
        }
    }
    found
}

/// Whether an instruction writes all of a variable.
pub(super) fn overwrites(code: &LoopCode<'_, '_>, object: ValueId, user: ValueId, kind: Use) -> bool {
    let is_whole = |access: &depan_ir::AccessInfo| {
        access.pointer == object && code.variable(object).is_some_and(|variable| access.size == variable.bytes)
    };
    kind == Use::Write && (code.function[user].promoted || code.function[user].op.access().is_some_and(is_whole))
}

/// A load in the loop's body that no write of the same iteration can reach.
pub(super) fn exposed_read(site: &Site<'_, '_, '_>, object: ValueId) -> Option<ValueId> {
    let code = site.code();
    let (function, header) = (code.function, code.flow[code.id].header);
    let is_in_body = |read: ValueId| {
        let innermost = site.levels.last().map_or(code, |level| level.names.code);
        function[read].block.is_some_and(|block| block != innermost.test && code.flow.dominates(innermost.test, block))
            && innermost.contains(read)
    };
    let reads = code.accesses_to(object).filter(|&(read, kind)| kind == Use::Read && is_in_body(read));
    let mut reads = reads.map(|(read, _)| read).filter(|&read| holding::inside_loop_at(site, object, read).is_none());
    let writes = code.accesses_to(object).filter(|&(_, kind)| kind != Use::Read);
    let starts = writes.filter_map(|(write, _)| just_after(function, write));
    let is_closed = |block| block == header || !code.flow.contains(code.id, block);
    let after_writes = uses_from(code, object, starts, |_, _| false, is_closed);
    let may_be_fed = |read: ValueId| match site.analysis.access_of(read).filter(|_| !function[read].promoted) {
        Some(read) => site
            .analysis
            .memory_links(code.id)
            .any(|link| link.sink == read && link.kind == Kind::Flow && link.distances.same_iteration),
        None => after_writes.contains(&(read, Use::Read)),
    };
    // A copy of a whole structure may well include members that are never set.
    reads.find(|&read| function[read].opcode() == "load" && !may_be_fed(read))
}

pub(super) fn last_value(site: &Site<'_, '_, '_>, object: ValueId) -> LastValue {
    let code = site.code();
    match code.function[object].op {
        Op::Global(global) if is_unread_global(site, global) => return LastValue::Unread,
        Op::Alloca(_) if site.names().is_out_of_reach(object) => {}
        _ => return LastValue::PerhapsRead,
    }
    let is_overwrite = |user, kind| !is_final_store(site, user) && overwrites(code, object, user, kind);
    let mut later = uses_from(code, object, [(code.exit, 0)], is_overwrite, |_| false);
    later.retain(|&(user, kind)| kind != Use::Write && needs_original(site, object, user));
    if later.is_empty() {
        return LastValue::Unread;
    }
    sure_reader(site, object, &later).map_or(LastValue::PerhapsRead, LastValue::ReadBy)
}

/// Whether an instruction gives the variable of one of the directive's `do` loops its final value.
fn is_final_store(site: &Site<'_, '_, '_>, instruction: ValueId) -> bool {
    site.levels.iter().any(|level| level.header.final_store(level.names.code) == Some(instruction))
}

/// Whether a use of a variable after the loop may get the value of the original, and not that of a new copy.
fn needs_original(site: &Site<'_, '_, '_>, object: ValueId, user: ValueId) -> bool {
    let code = site.code();
    // This is the next entry to the loop itself.
    if code.contains(user) && site.has_threads() {
        return matches!(holding::of(site, object), Sharing::Copied { takes_first: true, .. });
    }
    let Some((construct, Sharing::Copied { takes_first: false, .. })) = holding::at(site, object, user) else {
        return true;
    };
    // The copy of a region may be read anywhere in it, and only a loop gets a verdict.
    let mut around = code.line_of(user).into_iter().flat_map(|line| site.constructs.around(line));
    !around.any(|inner| inner.directive.applies_to_loop() && inner.line() >= construct.line())
}

/// Among the later uses of a scalar, a load outside the loop that no other write can come before.
fn sure_reader(site: &Site<'_, '_, '_>, object: ValueId, later: &[(ValueId, Use)]) -> Option<ValueId> {
    let code = site.code();
    code.variable(object).filter(|variable| matches!(variable.ty, SourceType::Scalar | SourceType::Pointer))?;
    let until_next_entry =
        |starts: Vec<Point>| uses_from(code, object, starts, |_, _| false, |block| block == code.flow[code.id].header);
    let is_other_write =
        |&(user, kind): &(ValueId, Use)| kind != Use::Read && !code.contains(user) && !is_final_store(site, user);
    let other_writes = until_next_entry(vec![(code.exit, 0)]).into_iter().filter(is_other_write);
    let after_those =
        until_next_entry(other_writes.filter_map(|(write, _)| just_after(code.function, write)).collect());
    let is_sure =
        |found: &&(ValueId, Use)| found.1 == Use::Read && !code.contains(found.0) && !after_those.contains(found);
    later.iter().find(is_sure).map(|&(read, _)| read)
}

/// Whether a global is read only in loops that have their own copies of it. Another file is taken not to read a `threadprivate` one.
pub(super) fn is_unread_global(site: &Site<'_, '_, '_>, global: GlobalId) -> bool {
    let module = site.code().module;
    let name = name_in_source(module, global);
    let is_per_thread = module[global].is_thread_local;
    let has_copy = |line: u32| {
        let mut loops = site.constructs.around(line).filter(|construct| construct.directive.shares_iterations());
        loops.any(|construct| {
            let lists = construct.directive.clauses.iter().filter(|clause| clause.name == "private");
            is_per_thread || lists.filter_map(Listed::of).any(|listed| listed.items.contains(&&*name))
        })
    };
    let depth = if is_per_thread { MAX_CALL_DEPTH } else { 0 };
    (is_per_thread || module.is_named_only_by_instructions(global)) && is_named_only_on(site, global, &has_copy, depth)
}

/// Whether each instruction that names a variable or a function stores to it, and not its address, or is on one of some lines, or in a function that only those reach.
fn is_named_only_on(site: &Site<'_, '_, '_>, global: GlobalId, is_allowed: &dyn Fn(u32) -> bool, depth: usize) -> bool {
    let module = site.code().module;
    module.functions.iter().all(|function| {
        let only_stores = |user: ValueId| match &function[user].op {
            Op::Store { value, .. } => function[function.without_offsets(*value)].op != Op::Global(global),
            _ => false,
        };
        let is_on_allowed_line =
            |user: ValueId| line_of(module, function, user).is_some_and(is_allowed) && site.file.defines(function);
        let mut users = function.instructions().filter(|&user| globals_named(function, user).contains(&global));
        let is_called = || {
            let names_it = |caller: &Function<'_>| {
                caller.instructions().any(|call| caller.global_called(call) == Some(function.global))
            };
            module.functions.iter().any(names_it)
        };
        users.all(|user| only_stores(user) || is_on_allowed_line(user))
            || depth > 0 && is_called() && is_named_only_on(site, function.global, is_allowed, depth - 1)
    })
}
