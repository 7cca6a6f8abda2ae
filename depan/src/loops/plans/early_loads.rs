//! Makes it safe to read, before a loop, the loads in it that its checks mention.
//!
//! ```c
//! for (i = 0; i < n; i++) out[i] = table->items[i];    // a check may read `table->items` only after it has seen that `n > 0`
//! ```
//!
//! # Why no such load faults
//!
//! Either its bytes are known to be there, or the first iteration loads from the same address. It does if earlier checks
//! show that each exit before the load has a count of at least one and that each branch around it, which must not change,
//! leads to it, and if no store of that iteration can change what its address or those tests are computed from.

use depan_ir::{BlockId, LoopId, Op, ValueId};
use depan_scev::{ExitCount, Kind, Poly, Scev, Sign};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::premises;
use super::reloads::origin;
use crate::access::{Site, dereferenceable_bytes};
use crate::checks::{Requirement, apply};
use crate::loops::conditions::Test;
use crate::loops::scalars::cannot_trap;
use crate::loops::statements::{StatementGraph, slices};
use crate::report::{Check, CheckKind, Operator, Term};

/// The checks, each after those that make its loads safe. They may only follow the checks of the core's premises.
///
/// `fixed_loads` are those that only the plan's checks keep from changing. The result is `None` if a load cannot be made safe.
pub(super) fn with_safe_loads(
    scev: &mut Scev<'_>,
    graph: &StatementGraph<'_>,
    fixed_loads: &[ValueId],
    checks: Vec<Check>,
) -> Option<Vec<Check>> {
    let mut sequence = CheckSequence { scev, graph, fixed_loads, is_safe: FxHashMap::default(), checks: Vec::new() };
    for check in checks {
        sequence.push(check).ok()?;
    }
    Some(sequence.checks)
}

/// The error that a load cannot be shown to be safe to read before the loop.
struct MayFault;

/// Checks in an order in which each can be evaluated.
struct CheckSequence<'c, 'g, 's> {
    scev: &'c mut Scev<'s>,
    graph: &'c StatementGraph<'g>,
    fixed_loads: &'c [ValueId],
    /// Whether each load that has been met is safe after `checks`. It is not while that is being found out.
    is_safe: FxHashMap<ValueId, bool>,
    checks: Vec<Check>,
}

/// How an iteration gets to a block.
struct Route {
    /// The nearest block before it that every iteration runs.
    start: BlockId,
    /// The tests that lead on from there, in their order.
    tests: Vec<Test>,
}

impl<'g> CheckSequence<'_, 'g, '_> {
    fn push(&mut self, check: Check) -> Result<(), MayFault> {
        self.make_term_safe(&check.condition)?;
        self.checks.push(Check { in_loop: Some(self.graph.id), ..check });
        Ok(())
    }

    fn make_term_safe(&mut self, term: &Term) -> Result<(), MayFault> {
        match term {
            Term::Constant(_) => Ok(()),
            &Term::Value { value, .. } if self.graph.contains(value) => self.make_load_safe(value),
            Term::Value { .. } => Ok(()),
            Term::Outsider(_) => Err(MayFault),
            Term::Apply(_, operands) => operands.iter().try_for_each(|operand| self.make_term_safe(operand)),
        }
    }

    fn make_load_safe(&mut self, load: ValueId) -> Result<(), MayFault> {
        match self.is_safe.get(&load) {
            Some(true) => return Ok(()),
            Some(false) => return Err(MayFault),
            None => {}
        }
        // A load whose safety rests on its own value, through the checks that it needs, meets this entry and fails.
        self.is_safe.insert(load, false);
        let pointer = self.origin(load).and_then(|site| site.location.pointer).ok_or(MayFault)?;
        self.make_address_safe(pointer)?;
        // The core believes a `!range`, which a load that does not run need not keep.
        let has_range = self.graph.function[load].op.access().is_none_or(|access| access.range_node.is_some());
        if has_range || !self.is_dereferenceable(load) {
            match self.presence_of_descriptor(load).filter(|_| !has_range) {
                Some(is_present) => self.push(is_present)?,
                None => self.require_first_iteration_to_run(load)?,
            }
        }
        self.is_safe.insert(load, true);
        Ok(())
    }

    /// Makes sure that the first iteration's value of a pointer can be computed before the loop.
    fn make_address_safe(&mut self, pointer: ValueId) -> Result<(), MayFault> {
        let StatementGraph { function, flow, id, .. } = *self.graph;
        for part in slices::slice(self.graph, [pointer], |op| !matches!(op, Op::Load(_) | Op::Phi(_))) {
            match &function[part].op {
                Op::Load(_) if self.can_be_loaded_on_entry(part) => self.make_load_safe(part)?,
                // A phi is taken as it starts, which only one in the header does in a known way.
                Op::Phi(_) if function[part].block == Some(flow[id].header) => {}
                op if cannot_trap(op) => {}
                _ => return Err(MayFault),
            }
        }
        Ok(())
    }

    /// The site from which a load gets its bytes.
    fn origin(&self, load: ValueId) -> Option<&'g Site> {
        origin(self.graph, load).map(|site| &self.graph.accesses.sites.all[site])
    }

    /// Whether the bytes of a load are at a constant place within an object that is there throughout the function.
    fn is_dereferenceable(&self, load: ValueId) -> bool {
        let Some(footprint) = self.origin(load).and_then(|site| site.footprint.as_ref()) else { return false };
        let Kind::Unknown(base) = *self.scev.expr(footprint.address.base()).kind() else { return false };
        let offset = footprint.address.offset().as_constant().and_then(|offset| offset.to_u64());
        let end = offset.zip(footprint.constant_size()).and_then(|(offset, size)| offset.checked_add(size));
        end.is_some_and(|end| end <= dereferenceable_bytes(self.graph.accesses.names.module, self.graph.function, base))
    }

    /// For a field of a Fortran argument's descriptor that only some iterations load, the check that the argument is present.
    fn presence_of_descriptor(&self, load: ValueId) -> Option<Check> {
        let StatementGraph { function, flow, id, .. } = *self.graph;
        let names = &self.graph.accesses.names;
        let block = function[load].block?;
        let is_skipped_by_some = !flow[id].latches.iter().all(|&latch| flow.dominates(block, latch));
        let descriptor = names.module.descriptor_argument(function, load).filter(|_| is_skipped_by_some)?;
        let sides = [Term::Value { value: descriptor, signed: false }, Term::Constant(0.into())];
        Some(names.check(CheckKind::Entered, id, apply(Operator::Ne, sides)))
    }

    /// Whether the core has a load's value in the first iteration in terms of what is there on entry, whatever the checks say.
    fn is_as_on_entry(&mut self, load: ValueId) -> bool {
        if self.fixed_loads.contains(&load) {
            return self.comes_before_all_writes(load);
        }
        self.scev.expression(load).is_some_and(|expr| self.scev.is_invariant(expr, self.graph.id))
    }

    /// Whether a client gets that value by loading it before the loop. It does not if the load only has a known value because the
    /// iteration has just stored that value.
    fn can_be_loaded_on_entry(&mut self, load: ValueId) -> bool {
        let repeats_another_value = self.graph.accesses.aliasing.memory.repeated(load) != load;
        self.is_as_on_entry(load) && (!repeats_another_value || self.comes_before_all_writes(load))
    }

    /// Whether no write of the first iteration can get to the bytes of a load before the load does.
    fn comes_before_all_writes(&self, load: ValueId) -> bool {
        let graph = self.graph;
        let Some(read) = self.origin(load) else { return false };
        let order = |site: &Site| graph.accesses.layout.place(site.access).order;
        let may_overwrite = |write: &Site| {
            graph.accesses.aliasing.alias(write, read).is_some() && graph.may_reach(write.access, read.access)
        };
        !graph.sites().any(|site| site.writes() && order(site) <= order(read) && may_overwrite(site))
    }

    /// Adds the checks under which the first iteration of each loop around a load gets as far as the load.
    fn require_first_iteration_to_run(&mut self, load: ValueId) -> Result<(), MayFault> {
        let flow = self.graph.flow;
        let block = self.graph.function[load].block.ok_or(MayFault)?;
        let nest = &flow.nest_of(block)[self.graph.level()..];
        for (depth, &id) in nest.iter().enumerate() {
            let next_on_way = nest.get(depth + 1).map_or(block, |&inner| flow[inner].header);
            let route = self.route_to(next_on_way, id).ok_or(MayFault)?;
            self.require_no_exit_before(route.start, id)?;
            for test in route.tests {
                self.require_test_to_pass(test)?;
            }
        }
        Ok(())
    }

    /// `None` if there are several ways to the block, or one through a `switch` or an inner loop.
    fn route_to(&self, mut block: BlockId, id: LoopId) -> Option<Route> {
        let StatementGraph { function, flow, .. } = *self.graph;
        let mut tests = Vec::new();
        while !flow[id].latches.iter().all(|&latch| flow.dominates(block, latch)) {
            let forward_edges = flow.predecessors(block).iter().filter(|&&from| !flow.dominates(block, from));
            let &from = forward_edges.exactly_one().ok()?;
            if flow.loop_of(from) != Some(id) {
                return None;
            }
            match function[function.terminator(from)].op {
                Op::Branch { condition, if_true, .. } => tests.insert(0, Test { condition, truth: if_true == block }),
                Op::Jump(_) => {}
                _ => return None,
            }
            block = from;
        }
        Some(Route { start: block, tests })
    }

    /// Adds the checks that the first iteration of a loop takes no exit that may come before a block.
    fn require_no_exit_before(&mut self, block: BlockId, id: LoopId) -> Result<(), MayFault> {
        let StatementGraph { function, flow, .. } = *self.graph;
        let counts = self.scev.trip_count(id);
        for &(exiting, count) in counts.exits.iter().filter(|&&(exiting, _)| !flow.dominates(block, exiting)) {
            self.require_loads_as_on_entry(function.terminator(exiting))?;
            if count != ExitCount::Never {
                let entry = self.scev.context_before_loop(id);
                let backedges = self.scev.integer_of(count.exact().ok_or(MayFault)?, Sign::Unsigned, &entry);
                let at_first = backedges.substitute(|symbol| symbol.as_counter().map(|_| Poly::default()));
                self.require(&Requirement::nonnegative(CheckKind::Entered, self.graph.id, &(at_first - 1)))?;
            }
        }
        Ok(())
    }

    fn require_test_to_pass(&mut self, test: Test) -> Result<(), MayFault> {
        self.require_loads_as_on_entry(test.condition)?;
        let premise = premises::invariant_test(self.scev, self.graph, test).ok_or(MayFault)?;
        self.require(&premise)
    }

    fn require(&mut self, requirement: &Requirement) -> Result<(), MayFault> {
        let checks = requirement.needed_checks(self.scev, &self.graph.accesses.names).ok_or(MayFault)?;
        checks.into_iter().try_for_each(|check| self.push(check))
    }

    /// A check on entry says how a test goes in the first iteration only if no store changes its loads before then.
    fn require_loads_as_on_entry(&mut self, test: ValueId) -> Result<(), MayFault> {
        for part in slices::whole_slice(self.graph, [test]) {
            if matches!(self.graph.function[part].op, Op::Load(_)) && !self.is_as_on_entry(part) {
                return Err(MayFault);
            }
        }
        Ok(())
    }
}
