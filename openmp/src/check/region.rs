//! A loop among the other code of its parallel region.
//!
//! # Why the rest of the region then does no harm
//!
//! The plan is for one thread that runs all of the region. Two more things hold if there is no doubt:
//!
//! - All threads start the loop alike. The code that each of them runs calls nothing that could tell them apart, writes only their own
//!   variables, and reads none of those that only some thread has set.
//! - No code that can run beside the loop, with no barrier in between, touches what the loop writes or writes what it reads.

use depan::{AccessId, Analyser, PairAnswer};
use depan_ir::{BlockId, Op, ValueId, calls};
use depan_scev::{End, Scev, Symbol};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::clause_races::may_overlap;
use super::finding::{Finding, FindingKind, Remedy};
use super::lifetimes::{just_after, overwrites, uses_from};
use super::memory_races::{address_of, is_shared_memory};
use super::reach::{FREE_VALUES, Instance, Reached, Runner};
use super::sharing::Sharing;
use super::site::Site;
use crate::code::{Use, is_marker};
use crate::source::Construct;

/// The most pairs that are examined for evidence.
const MAX_PAIRS: usize = 200;

pub(super) fn doubt(site: &Site<'_, '_, '_>, construct: &Construct, analyser: &mut Analyser<'_>) -> Option<Finding> {
    let region = Region { site, construct };
    let wording = site.wording();
    if let Some(instruction) = region.first_difference() {
        let what = wording.access_on_line(instruction);
        return Some(Finding::unproved(format!("The threads may not all start the loop alike, because of {what}.")));
    }
    let conflict =
        region.conflicts().into_iter().find(|conflict| !region.stays_on_one_thread(analyser.scev(), conflict))?;
    let [own, other] = [conflict.own, conflict.other].map(|access| wording.access_on_line(access));
    let remedy = (conflict.is_later && !site.construct.waits()).then_some(Remedy::Wait);
    Some(Finding::unproved(format!("No barrier keeps {own} from {other}, and the two may meet.")).mended_by(remedy))
}

/// A race with a later loop belongs to the loop that does not wait. So one with an earlier loop is left to that loop.
pub(super) fn races(site: &Site<'_, '_, '_>, analyser: &mut Analyser<'_>) -> Option<Finding> {
    let region = Region { site, construct: site.region()? };
    let is_loose_barrier = |inner: &Construct| matches!(inner.directive.first_word(), "barrier" | "taskwait");
    let may_wait = |&(instruction, _): &(ValueId, bool)| site.may_synchronize(instruction);
    if site.constructs.within(&region.construct.lines).any(is_loose_barrier)
        || region.beside_loop().iter().any(may_wait)
    {
        return None;
    }
    let mut runner = Runner::new(site);
    let is_own = |conflict: &Conflict| conflict.is_later || region.loop_around(conflict.other).is_none();
    let conflicts = region.conflicts().into_iter().filter(is_own);
    let Conflict { own, other, is_later } =
        conflicts.take(MAX_PAIRS).find(|conflict| region.is_evident(analyser, &mut runner, conflict))?;
    let wording = site.wording();
    let cause = if is_later { "because of `nowait`" } else { "since no barrier comes before the loop" };
    let message =
        format!("The {} may run at the same time as {}, {cause}.", wording.access(own), wording.access_on_line(other));
    let finding = Finding::new(FindingKind::MissingBarrier, message).mended_by(is_later.then_some(Remedy::Wait));
    Some(finding.shown_by([own, other].map(|access| site.mention(access, None))))
}

/// An access of the loop, and one beside it that it may meet.
struct Conflict {
    own: ValueId,
    other: ValueId,
    /// Whether the other comes after the loop.
    is_later: bool,
}

struct Region<'r, 'c, 's> {
    site: &'r Site<'r, 'c, 's>,
    construct: &'r Construct,
}

impl<'r> Region<'r, '_, '_> {
    fn has(&self, instruction: ValueId) -> bool {
        self.site.code().line_of(instruction).is_some_and(|line| self.construct.lines.contains(&line))
    }

    /// The construct directly in the region that has an instruction.
    fn part_of(&self, instruction: ValueId) -> Option<&'r Construct> {
        let around = self.site.constructs.around(self.site.code().line_of(instruction)?);
        around.take_while(|inner| !inner.is_same_as(self.construct)).last().filter(|_| self.has(instruction))
    }

    fn loop_around(&self, instruction: ValueId) -> Option<&'r Construct> {
        self.part_of(instruction).filter(|part| part.directive.shares_iterations())
    }

    fn is_of_loop(&self, instruction: ValueId) -> bool {
        self.part_of(instruction).is_some_and(|part| part.is_same_as(self.site.construct))
    }

    /// Whether every thread runs an instruction.
    fn is_replicated(&self, instruction: ValueId) -> bool {
        let is_shared_out = |part: &Construct| part.directive.name() != "simd";
        self.has(instruction) && !self.part_of(instruction).is_some_and(is_shared_out)
    }

    /// Whether each thread has its own object throughout the region.
    fn is_of_thread(&self, object: ValueId) -> bool {
        let (site, code) = (self.site, self.site.code());
        let by_clause =
            |variable| Sharing::by(self.construct, &variable).is_some_and(|sharing| sharing != Sharing::Shared);
        let is_declared_here = |line: u32| line > self.construct.line() && self.construct.lines.contains(&line);
        match (&code.function[object].op, code.variable(object)) {
            (Op::Alloca(_), None) => true,
            (Op::Alloca(_), Some(variable)) if !code.is_fortran() && is_declared_here(variable.line) => true,
            (Op::Alloca(_), Some(_)) if code.uses.of_object(object).iter().all(|&(user, _)| code.is_inlined(user)) => {
                true
            }
            (Op::Global(global), _) if code.module[*global].is_thread_local => true,
            (_, Some(variable)) if code.is_object(object) => {
                by_clause(variable)
                    || site.objects.contains(&object) && matches!(site.sharing(object), Sharing::OfThread { .. })
            }
            _ => false,
        }
    }

    /// An instruction after which the threads may differ in what the loop depends on.
    fn first_difference(&self) -> Option<ValueId> {
        let code = self.site.code();
        let function = code.function;
        let object_of = |instruction: ValueId| {
            let access = function.promoted_access(instruction).or(function[instruction].op.access())?;
            Some(function.without_offsets(access.pointer))
        };
        let is_harmless = |&instruction: &ValueId| match &function[instruction].op {
            Op::Call(call) if calls::is_memory_intrinsic(call) => {
                self.is_of_thread(function.without_offsets(call.args[0]))
            }
            Op::Call(call) => {
                is_marker(&function[instruction])
                    || calls::is_arithmetic(call)
                    || call.callee_name.is_some_and(depan_ir::is_math_function)
                    || matches!(call.intrinsic_family(), Some("stacksave" | "stackrestore"))
            }
            _ if self.site.may_synchronize(instruction) => false,
            _ => match (function[instruction].opcode(), object_of(instruction)) {
                ("store", Some(object)) => self.is_of_thread(object),
                ("load", Some(object)) => !matches!(function[object].op, Op::Global(_)) || !self.is_of_thread(object),
                _ => true,
            },
        };
        let replicated = function.instructions().filter(|&instruction| self.is_replicated(instruction));
        if let Some(harmful) = replicated.clone().find(|instruction| !is_harmless(instruction)) {
            return Some(harmful);
        }
        // A pointer may lead to a variable of the thread's own, which the loop then sees.
        let used = replicated.chain(code.instructions()).flat_map(|instruction| {
            let operands =
                function[instruction].op.operands().into_iter().map(|operand| function.without_offsets(operand));
            operands.chain(object_of(instruction))
        });
        let own = used.chain(self.site.objects.iter().copied()).unique();
        own.filter(|&object| code.variable(object).is_some() && self.is_of_thread(object))
            .find_map(|object| self.uneven_read(object))
    }

    /// A use of a thread's own variable that may get what only some thread has set, or what none has.
    fn uneven_read(&self, object: ValueId) -> Option<ValueId> {
        let (site, code) = (self.site, self.site.code());
        let function = code.function;
        let starts_as_original = code
            .variable(object)
            .and_then(|variable| Sharing::by(self.construct, &variable))
            .is_some_and(|sharing| matches!(sharing, Sharing::Copied { takes_first: true, .. }));
        let is_uneven = |&&(user, kind): &&(ValueId, Use)| {
            !matches!(kind, Use::Read | Use::Offset)
                && if self.has(user) { !self.is_replicated(user) } else { !starts_as_original }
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
        let is_written_by_loop = code.accesses_to(object).any(|(_, kind)| kind == Use::Write)
            || !super::clause_races::parts_of(site, object).is_empty();
        let matters = |&(user, kind): &(ValueId, Use)| {
            kind != Use::Write && (self.is_replicated(user) || self.is_of_loop(user) && !is_written_by_loop)
        };
        let reached = uses_from(code, object, starts, |user, kind| overwrites(code, object, user, kind), |_| false);
        reached.into_iter().find(matters).map(|(user, _)| user)
    }

    /// The instructions that can run while another thread is in the loop, each with whether it comes after that.
    fn beside_loop(&self) -> Vec<(ValueId, bool)> {
        let later = self.walk(true).into_iter().map(|instruction| (instruction, true));
        later.chain(self.walk(false).into_iter().map(|instruction| (instruction, false))).collect()
    }

    /// From the loop's end onwards, or from its start backwards, until each path meets a barrier.
    fn walk(&self, is_forward: bool) -> Vec<ValueId> {
        let (code, own) = (self.site.code(), self.site.construct);
        let (function, flow) = (code.function, code.flow);
        let has_barrier = |part: &Construct, at_end: bool| if at_end { part.waits() } else { part.follows_barrier };
        // Each entry has the construct that the path is in, and whether it has left the loop's own.
        let mut pending = vec![(if is_forward { code.exit } else { code.entry }, Some(own), false)];
        let (mut seen, mut found) = (FxHashSet::default(), Vec::new());
        'paths: while let Some((block, mut current, mut has_left)) = pending.pop() {
            let mut instructions = function[block].instructions.to_vec();
            if !is_forward {
                instructions.reverse();
            }
            for instruction in instructions {
                if code.line_of(instruction).is_some() && !matches!(function[instruction].op, Op::Phi(_) | Op::Jump(_))
                {
                    let part = self.part_of(instruction);
                    if part.map(Construct::line) != current.map(Construct::line) {
                        let leaves = current.is_some_and(|left| has_barrier(left, is_forward));
                        if leaves || part.is_some_and(|entered| has_barrier(entered, !is_forward)) {
                            continue 'paths;
                        }
                        (current, has_left) = (part, true);
                    }
                    if !self.has(instruction) {
                        continue 'paths;
                    }
                }
                found.extend(has_left.then_some(instruction));
            }
            for &next in if is_forward { flow.successors(block) } else { flow.predecessors(block) } {
                if seen.insert((next, current.map(Construct::line), has_left)) {
                    pending.push((next, current, has_left));
                }
            }
        }
        found.into_iter().unique().collect()
    }

    /// Whether an access reads, and whether it writes, what all threads share. A clause decides what becomes of the original.
    fn effect(&self, access: AccessId) -> (bool, bool) {
        let (site, function) = (self.site, self.site.code().function);
        let depan::Access { instruction, reads, writes, .. } = site.analysis[access];
        let pointer =
            function.promoted_access(instruction).or(function[instruction].op.access()).map(|access| access.pointer);
        let Some(object) = pointer.map(|pointer| function.without_offsets(pointer)) else {
            return if is_marker(&function[instruction]) { (false, false) } else { (reads, writes) };
        };
        match site.sharing_at(object, instruction) {
            _ if self.is_of_thread(object) => (false, false),
            Some((_, Sharing::Copied { takes_first, gives_last })) => (takes_first, gives_last),
            Some(_) => (true, true),
            None => (reads, writes),
        }
    }

    fn conflicts(&self) -> Vec<Conflict> {
        let (analysis, function) = (self.site.analysis, self.site.code().function);
        let beside = self.beside_loop();
        let with_effects =
            analysis.access_ids().map(|id| (id, self.effect(id))).filter(|&(_, effect)| effect != (false, false));
        let accesses = with_effects.filter(|&(id, _)| {
            self.has(analysis[id].instruction) || self.site.code().line_of(analysis[id].instruction).is_none()
        });
        let accesses = accesses.collect_vec();
        let slot_of = |id: AccessId| function.promoted_access(analysis[id].instruction).map(|access| access.pointer);
        let may_meet = |own: AccessId, other: AccessId| match (slot_of(own), slot_of(other)) {
            (None, None) => match analysis.pair(own, other) {
                PairAnswer::Independent if analysis[own].writes || analysis[other].writes => false,
                // A clause writes the original though its loop may only read the copy.
                PairAnswer::Independent => analysis[own].base == analysis[other].base,
                _ => true,
            },
            (own, other) => own == other,
        };
        let mut conflicts = Vec::new();
        for &(other, is_later) in &beside {
            let Some(&(other_id, (_, other_writes))) =
                accesses.iter().find(|&&(id, _)| analysis[id].instruction == other)
            else {
                continue;
            };
            for &(id, (_, writes)) in accesses.iter().filter(|&&(id, _)| self.is_of_loop(analysis[id].instruction)) {
                if (writes || other_writes) && may_meet(id, other_id) {
                    conflicts.push(Conflict { own: analysis[id].instruction, other, is_later });
                }
            }
        }
        conflicts
    }

    /// Whether two loops have one static schedule, which gives iterations of one number to one thread if the counts are equal.
    fn have_one_schedule(&self, other: &Construct) -> bool {
        let schedule = |construct: &Construct| {
            let text = construct.directive.argument("schedule")?.split_whitespace().join("");
            let is_plain = !construct.directive.has_word("simd") && construct.directive.clause("collapse").is_none();
            let chunk = text.strip_prefix("static").filter(|_| is_plain)?;
            (chunk.is_empty() || chunk.strip_prefix(',')?.parse::<u64>().is_ok()).then_some(text)
        };
        schedule(other).is_some() && schedule(other) == schedule(self.site.construct)
    }

    /// Whether a conflict joins only iterations of one number, in loops with one schedule and one count.
    fn stays_on_one_thread(&self, scev: &mut Scev<'_>, conflict: &Conflict) -> bool {
        self.try_one_thread(scev, conflict).unwrap_or(false)
    }

    fn try_one_thread(&self, scev: &mut Scev<'_>, conflict: &Conflict) -> Option<bool> {
        let (site, code) = (self.site, self.site.code());
        let part = self.loop_around(conflict.other).filter(|part| self.have_one_schedule(part))?;
        let starts_part = |&id: &_| {
            site.file
                .place_of(code.function, code.flow, id)
                .is_some_and(|frame| frame.location.line == part.statement_line)
        };
        let other_loop = code.flow.nest_of(code.function[conflict.other].block?).into_iter().find(starts_part)?;
        let outermost = code.flow.nest_of(code.entry).first().copied();
        let is_fixed = |scev: &Scev<'_>, expression| outermost.is_none_or(|outer| scev.is_invariant(expression, outer));

        let mut sides = Vec::new();
        for (access, id) in [(conflict.own, code.id), (conflict.other, other_loop)] {
            let target = code.function[access].op.access()?;
            if site.sharing_at(code.function.without_offsets(target.pointer), access).is_some() {
                return None;
            }
            let address = scev.address(access, target.pointer, depan_scev::Reach::Always(target.size?))?;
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

    fn is_evident(&self, analyser: &mut Analyser<'_>, runner: &mut Runner<'_, '_, '_>, conflict: &Conflict) -> bool {
        let (site, code) = (self.site, self.site.code());
        let function = code.function;
        let &Conflict { own, other, is_later } = conflict;
        if !may_overlap(site.guard(own).0, site.guard(other).0) || !code.contains(own) || code.contains(other) {
            return false;
        }
        let plain_object = |access: ValueId| {
            let pointer = function.promoted_access(access).or(function[access].op.access())?.pointer;
            Some(function.without_offsets(pointer))
        };
        let (Some(own_object), Some(other_object)) = (plain_object(own), plain_object(other)) else { return false };
        if site.sharing_at(other_object, other).is_some() {
            return false;
        }
        if function[own].promoted || site.sharing_at(own_object, own).is_some() {
            let instance = Instance::numbered(code.id, 0, FREE_VALUES[0]);
            return own_object == other_object
                && !matches!(site.sharing(own_object), Sharing::Unclear(_))
                && runner.reaches(analyser.scev(), own, &instance) == Reached::Surely;
        }
        let may_know_thread = runner.may_know_thread();
        let is_plain = |scev: &mut Scev<'_>, access: ValueId| {
            address_of(scev, access).is_some_and(|address| !runner.may_differ_by_thread(scev, address.offset()))
                && function[access]
                    .op
                    .access()
                    .is_some_and(|target| is_shared_memory(site, target.pointer, may_know_thread))
        };
        if ![own, other].iter().all(|&access| is_plain(analyser.scev(), access)) {
            return false;
        }
        let ends = if is_later { [own, other] } else { [other, own] };
        let [Some(source), Some(sink)] = ends.map(|end| site.analysis.access_of(end)) else { return false };
        let PairAnswer::Dependent(edges) = site.analysis.pair(source, sink) else { return false };
        let is_certain = |edge: &depan::Dependence| {
            edge.source == source
                && edge.reason.is_none()
                && edge.vectors.iter().any(|vector| vector.unless.is_empty() && vector.carrying_level().is_none())
        };
        let distances = vec![0..1; site.analysis.common_loops(source, sink).len()];
        let witness = analyser.witness(source, sink, &distances).filter(|_| edges.iter().any(is_certain));
        let (Some(witness), [Some(first), Some(second)]) = (witness, ends.map(|end| function[end].block)) else {
            return false;
        };

        let level = distances.len();
        let is_same_number = witness.source_iteration.get(level) == witness.sink_iteration.get(level);
        let is_static = |construct: &Construct| {
            construct.directive.argument("schedule").is_some_and(|text| text.contains("static"))
        };
        if is_same_number && is_static(site.construct) && self.loop_around(other).is_some_and(is_static) {
            return false;
        }
        let scev = analyser.scev();
        let instances = Instance::of_witness(scev, &witness, [first, second], FREE_VALUES[0]);
        let is_unconditional = |block: BlockId| {
            code.flow.nest_of(block)[level..].iter().all(|&id| {
                let inner = code.flow.nest_of(block).into_iter().find(|&inner| code.flow[inner].parent == Some(id));
                code.flow.dominates(inner.map_or(block, |inner| code.flow[inner].header), code.flow[id].latches[0])
            })
        };
        is_unconditional(if is_later { second } else { first })
            && runner.reaches(scev, own, &instances[usize::from(!is_later)]) == Reached::Surely
    }
}
