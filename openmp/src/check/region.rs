//! The code of a parallel region, as one loop in it sees that: what every thread runs, and what can run beside the loop.

use depan::{AccessId, PairAnswer};
use depan_ir::{Op, ValueId};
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
        match holding::at(site, object, instruction) {
            _ if self.is_of_thread(object) => (false, false),
            Some((_, Sharing::Copied { takes_first, gives_last })) => (takes_first, gives_last),
            Some(_) => (true, true),
            None => (reads, writes),
        }
    }

    pub fn conflicts(&self) -> Vec<Conflict> {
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
}
