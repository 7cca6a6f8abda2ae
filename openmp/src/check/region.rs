//! The code of a parallel region, as one loop in it sees that: what every thread runs, and what can run beside the loop.

use depan::{AccessId, PairAnswer};
use depan_ir::{BlockId, Op, ValueId};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::holding;
use super::sharing::Sharing;
use super::site::Site;
use crate::code::is_marker;
use crate::source::Construct;

/// An access of the loop, and one beside it that it may meet.
pub(super) struct Conflict {
    pub own: ValueId,
    pub other: ValueId,
    /// Whether the other comes after the loop.
    pub is_later: bool,
}

pub(super) struct Region<'r, 'c, 's> {
    pub site: &'r Site<'r, 'c, 's>,
    pub construct: &'r Construct,
}

impl<'r> Region<'r, '_, '_> {
    pub fn has(&self, instruction: ValueId) -> bool {
        self.site.code().line_of(instruction).is_some_and(|line| self.construct.lines.contains(&line))
    }

    /// The construct directly in the region that has an instruction.
    fn part_of(&self, instruction: ValueId) -> Option<&'r Construct> {
        let around = self.site.constructs.around(self.site.code().line_of(instruction)?);
        around.take_while(|inner| !inner.is_same_as(self.construct)).last().filter(|_| self.has(instruction))
    }

    pub fn loop_around(&self, instruction: ValueId) -> Option<&'r Construct> {
        self.part_of(instruction).filter(|part| part.directive.shares_iterations())
    }

    pub fn is_of_loop(&self, instruction: ValueId) -> bool {
        self.part_of(instruction).is_some_and(|part| part.is_same_as(self.site.construct))
    }

    /// Whether every thread runs an instruction.
    pub fn is_replicated(&self, instruction: ValueId) -> bool {
        let is_shared_out = |part: &Construct| part.directive.name() != "simd";
        self.has(instruction) && !self.part_of(instruction).is_some_and(is_shared_out)
    }

    /// Whether each thread has its own object throughout the region.
    pub fn is_of_thread(&self, object: ValueId) -> bool {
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
                    || site.objects.contains(&object) && matches!(holding::of(site, object), Sharing::OfThread { .. })
            }
            _ => false,
        }
    }

    /// The instructions that can run while another thread is in the loop, each with whether it comes after that.
    pub fn beside_loop(&self) -> Vec<(ValueId, bool)> {
        let (code, own) = (self.site.code(), Some(self.site.construct));
        let later = self.walk(code.exit, 0, own, true).into_iter().map(|instruction| (instruction, true));
        later.chain(self.walk(code.entry, 0, own, false).into_iter().map(|instruction| (instruction, false))).collect()
    }

    /// The instructions that follow those of `own`, or precede them, until each path meets a barrier. It starts in a block, of which it
    /// skips so many instructions.
    fn walk(&self, start: BlockId, skipped: usize, own: Option<&'r Construct>, is_forward: bool) -> Vec<ValueId> {
        let code = self.site.code();
        let (function, flow) = (code.function, code.flow);
        let has_barrier = |part: &Construct, at_end: bool| if at_end { part.waits() } else { part.follows_barrier };
        // Each entry has the construct that the path is in, and whether it has left `own`.
        let mut pending = vec![(start, skipped, own, own.is_none())];
        let (mut seen, mut found) = (FxHashSet::default(), Vec::new());
        'paths: while let Some((block, skipped, mut current, mut has_left)) = pending.pop() {
            let mut instructions = function[block].instructions[skipped..].to_vec();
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
                    pending.push((next, 0, current, has_left));
                }
            }
        }
        found.into_iter().unique().collect()
    }

    /// Whether an access reads, and whether it writes, what all threads share. A clause decides what becomes of the original.
    fn effect(&self, access: AccessId) -> (bool, bool) {
        let (site, function) = (self.site, self.site.code().function);
        let depan::Access { instruction, reads, writes, .. } = site.analysis[access];
        let Some(object) = site.code().object_of(instruction) else {
            return if is_marker(&function[instruction]) { (false, false) } else { (reads, writes) };
        };
        match holding::at(site, object, instruction) {
            _ if self.is_of_thread(object) => (false, false),
            Some((_, Sharing::Copied { takes_first, gives_last })) => (takes_first, gives_last),
            Some(_) => (true, true),
            None => (reads, writes),
        }
    }

    /// The region's accesses to what the threads share, each with whether it writes that.
    fn shared_accesses(&self) -> IndexMap<ValueId, (AccessId, bool)> {
        let (analysis, code) = (self.site.analysis, self.site.code());
        let may_be_inside =
            |&id: &AccessId| self.has(analysis[id].instruction) || code.line_of(analysis[id].instruction).is_none();
        let effects = analysis.access_ids().filter(may_be_inside).map(|id| (id, self.effect(id)));
        effects
            .filter(|&(_, (reads, writes))| reads || writes)
            .map(|(id, (_, writes))| (analysis[id].instruction, (id, writes)))
            .collect()
    }

    fn may_conflict(&self, (own, own_writes): (AccessId, bool), (other, other_writes): (AccessId, bool)) -> bool {
        let (analysis, function) = (self.site.analysis, self.site.code().function);
        let slot_of = |id: AccessId| function.promoted_access(analysis[id].instruction).map(|access| access.pointer);
        let may_meet = || match (slot_of(own), slot_of(other)) {
            (None, None) => match analysis.pair(own, other) {
                PairAnswer::Independent if analysis[own].writes || analysis[other].writes => false,
                // A clause writes the original though its loop may only read the copy.
                PairAnswer::Independent => analysis[own].base == analysis[other].base,
                _ => true,
            },
            (own, other) => own == other,
        };
        (own_writes || other_writes) && may_meet()
    }

    pub fn conflicts(&self) -> Vec<Conflict> {
        let accesses = self.shared_accesses();
        let of_loop = accesses.iter().filter(|&(&own, _)| self.is_of_loop(own)).collect_vec();
        let mut conflicts = Vec::new();
        for (other, is_later) in self.beside_loop() {
            let Some(&access) = accesses.get(&other) else { continue };
            let meeting = of_loop.iter().filter(|&&(_, &own)| self.may_conflict(own, access));
            conflicts.extend(meeting.map(|&(&own, _)| Conflict { own, other, is_later }));
        }
        conflicts
    }

    /// Two accesses outside all of the region's loops that may race. What the loop starts from would then be in doubt.
    pub fn conflict_outside_loops(&self) -> Option<[ValueId; 2]> {
        let function = self.site.code().function;
        let mut accesses = self.shared_accesses();
        accesses.retain(|&access, _| self.has(access) && self.loop_around(access).is_none());
        let is_of_master = |access: ValueId| self.part_of(access).is_some_and(|part| part.directive.name() == "master");
        let are_in_order = |pair: [ValueId; 2]| {
            let guards = pair.map(|access| {
                self.part_of(access).map(|part| (part.directive.first_word(), part.directive.argument("")))
            });
            pair.into_iter().all(is_of_master)
                || guards[0] == guards[1] && matches!(guards[0], Some(("atomic" | "critical", _)))
        };
        accesses.iter().filter(|&(&first, _)| !self.part_of(first).is_some_and(Construct::waits)).find_map(
            |(&first, &access)| {
                let later =
                    self.walk(function[first].block?, function[first].position as usize, self.part_of(first), true);
                let races = |second: &ValueId| {
                    accesses.get(second).is_some_and(|&other| self.may_conflict(access, other))
                        && !are_in_order([first, *second])
                };
                Some([first, later.into_iter().find(races)?])
            },
        )
    }
}
