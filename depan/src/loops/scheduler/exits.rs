//! What the exits of a loop ask of a plan.
//!
//! # Why lanes may run together
//!
//! If every exit has a count, the iterations before the least of them take no exit, and that is known on entry.
//!
//! Otherwise a lane may run although an earlier one leaves. That does no harm if it only computes and reads, and if each
//! load stays inside an object of known size for as long as a counted exit lets the loop run:
//!
//! ```c
//! for (i = 0; i < 256; i++) if (table[i] == key) break;    // `int table[256]`
//! ```

use depan_ir::{BlockId, ControlFlow, Op, ValueId};
use depan_scev::{ExprId, Poly, Scev, Sign};
use depan_solver::Int;

use crate::access::dereferenceable_bytes;
use crate::checks::{Requirement, Stream};
use crate::loops::analysis::LoopAnalysis;
use crate::loops::scalars::cannot_trap;
use crate::loops::statements::StatementGraph;
use crate::report::{AccessId, Check, CheckKind, Need, RecurrenceKind};

pub(super) struct ExitRequirements {
    pub need: Option<Need>,
    pub checks: Vec<Check>,
}

/// `None` if no plan can deal with the exits.
pub(super) fn requirements(scev: &mut Scev<'_>, analysis: &LoopAnalysis<'_>) -> Option<ExitRequirements> {
    let graph = &analysis.graph;
    if graph.is_counted() {
        let need = (graph.exits().count() > 1).then_some(Need::ScalarTail);
        return Some(ExitRequirements { need, checks: Vec::new() });
    }
    let is_bounded_search = graph.is_innermost()
        && analysis.recurrences.iter().all(|recurrence| recurrence.kind == RecurrenceKind::Induction)
        && counted_tests(graph).next().is_some()
        && graph.instructions().all(|instruction| may_run_needlessly(graph, instruction));
    if !is_bounded_search {
        return None;
    }
    let mut checks = Vec::new();
    for &load in graph.members {
        checks.extend(within_object(scev, graph, load)?);
    }
    Some(ExitRequirements { need: Some(Need::Speculation), checks })
}

/// Whether it does no harm to run an instruction in an iteration that the program does not get to. A load may yet fault.
fn may_run_needlessly(graph: &StatementGraph<'_>, instruction: ValueId) -> bool {
    match &graph.function[instruction].op {
        Op::Load(_) | Op::Phi(_) | Op::Jump(_) | Op::Branch { .. } | Op::Switch(_) => true,
        // A marker does nothing, except that an `assume` which is false in a needless iteration would be undefined.
        Op::Call(call)
            if call.intrinsic() != Some("assume") && graph.accesses.aliasing.memory.is_marker(instruction) =>
        {
            true
        }
        op => cannot_trap(op),
    }
}

/// A test that suffices to leave the loop, and does so after `count` backedges.
struct CountedTest {
    /// The block that leaves.
    exiting: BlockId,
    /// The block that makes the test. It is an earlier one if the test is the first half of an `&&`.
    testing: BlockId,
    count: ExprId,
}

impl CountedTest {
    /// Whether the iteration that leaves by this test does not get to a block.
    fn comes_before(&self, flow: &ControlFlow, block: BlockId) -> bool {
        let leads_to_block = |&next: &BlockId| flow.predecessors(next) == [self.testing] && flow.dominates(next, block);
        let is_after_exit = block != self.exiting && flow.dominates(self.exiting, block);
        is_after_exit || flow.successors(self.testing).iter().any(leads_to_block)
    }
}

fn counted_tests(graph: &StatementGraph<'_>) -> impl Iterator<Item = CountedTest> {
    let whole_exits = graph
        .count
        .exits
        .iter()
        .filter_map(|&(exiting, count)| Some(CountedTest { exiting, testing: exiting, count: count.exact()? }));
    let parts_of_exits = graph.count.counted_tests.iter();
    whole_exits.chain(parts_of_exits.map(|test| CountedTest {
        exiting: test.exiting,
        testing: test.block,
        count: test.count,
    }))
}

/// The fewest checks under which a load stays in its object until a counted exit is taken.
fn within_object(scev: &mut Scev<'_>, graph: &StatementGraph<'_>, load: AccessId) -> Option<Vec<Check>> {
    let scan = Scan::of(scev, graph, load)?;
    counted_tests(graph).filter_map(|test| scan.checks_until(scev, graph, &test)).min_by_key(Vec::len)
}

/// The loads under a condition that would stay in their objects in all iterations.
pub(super) fn safe_loads(scev: &mut Scev<'_>, graph: &StatementGraph<'_>) -> Vec<ValueId> {
    let is_conditional = |block| graph.flow[graph.id].latches.iter().any(|&latch| !graph.flow.dominates(block, latch));
    let mut safe = Vec::new();
    for &access in graph.members.iter().filter(|_| graph.is_innermost()) {
        let load = graph.accesses.instructions[access];
        if matches!(graph.function[load].op, Op::Load(_))
            && graph.function[load].block.is_some_and(is_conditional)
            && within_object(scev, graph, access).is_some_and(|checks| checks.is_empty())
        {
            safe.push(load);
        }
    }
    safe
}

/// A load that moves evenly through an object of known size.
struct Scan {
    block: BlockId,
    /// The offset of its first byte in the first iteration, and of the byte past its last.
    first: Poly,
    end: Poly,
    step: Int,
    object_size: Int,
    /// The checks under which the offsets are right.
    checks: Vec<Check>,
}

impl Scan {
    fn of(scev: &mut Scev<'_>, graph: &StatementGraph<'_>, load: AccessId) -> Option<Scan> {
        let names = &graph.accesses.names;
        let [site] = graph.accesses.sites.of(load) else { return None };
        if site.location.ordered {
            return None;
        }
        let stream = Stream::new(scev, names, site.footprint.as_ref()?, graph.id)?;
        let object_size = Int::from(dereferenceable_bytes(names.module, names.function, stream.leaf?));
        if !stream.is_tight || stream.cursor.is_some() || !object_size.is_positive() {
            return None;
        }
        let step = stream.steps[0].as_constant()?.clone();
        // The stream may rest on flags, which say nothing of a lane that the program does not run.
        let address = scev.expression(site.location.pointer?)?;
        if !scev.extends_without_wrap(address, graph.id, &object_size) {
            return None;
        }
        let ([first], [end]) = (&stream.ends[0][..], &stream.ends[1][..]) else { return None };
        let block = stream.context.block();
        Some(Scan { block, first: first.clone(), end: end.clone(), step, object_size, checks: stream.checks.clone() })
    }

    /// The checks under which the load is in its object until `test` ends the loop. `None` if it is known to leave it.
    fn checks_until(&self, scev: &mut Scev<'_>, graph: &StatementGraph<'_>, test: &CountedTest) -> Option<Vec<Check>> {
        let entry = scev.context_before_loop(graph.id);
        let backedges = scev.integer_of(test.count, Sign::Unsigned, &entry);
        let last_iteration = backedges - i64::from(test.comes_before(graph.flow, self.block));
        let travel = last_iteration * &self.step;
        let (lowest, highest) = if self.step.is_negative() {
            (travel + &self.first, self.end.clone())
        } else {
            (self.first.clone(), travel + &self.end)
        };
        let mut checks = self.checks.clone();
        for margin in [lowest, -highest + &self.object_size] {
            let requirement = Requirement::nonnegative(CheckKind::InBounds, graph.id, &margin);
            checks.extend(requirement.needed_checks(scev, &graph.accesses.names)?);
        }
        Some(checks)
    }
}
