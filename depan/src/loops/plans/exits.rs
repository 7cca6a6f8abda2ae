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

use depan_ir::{BlockId, Op, ValueId};
use depan_scev::{ExitCount, ExprId, Poly, Scev, Sign};
use depan_solver::Int;

use super::leaves::dereferenceable_bytes;
use crate::checks::{Entry, Stream};
use crate::loops::scalars::cannot_trap;
use crate::loops::statements::{StatementGraph, Subject};
use crate::loops::verdicts::Examined;
use crate::report::{Check, CheckKind, Need, RecurrenceKind};

/// What a plan needs for the exits, and the checks for that. `None` if no plan can have them.
pub(super) fn needs(
    scev: &mut Scev<'_>,
    subject: &Subject<'_>,
    examined: &Examined<'_>,
) -> Option<(Option<Need>, Vec<Check>)> {
    let graph = &examined.graph;
    if graph.count.total.exact().is_some() {
        let taken = graph.count.exits.iter().filter(|exit| exit.1 != ExitCount::Never);
        return Some(((taken.count() > 1).then_some(Need::ScalarTail), Vec::new()));
    }
    let is_harmless = |value: ValueId| match &graph.function[value].op {
        Op::Load(_) | Op::Phi(_) | Op::Jump(_) | Op::Branch { .. } | Op::Switch(_) => true,
        Op::Call(call) if call.intrinsic() != Some("assume") && subject.accesses.aliasing.memory.is_marker(value) => {
            true
        }
        op => cannot_trap(op),
    };
    let is_search = graph.flow[graph.id].children.is_empty()
        && examined.recurrences.iter().all(|found| found.kind == RecurrenceKind::Induction)
        && counted_tests(graph).next().is_some()
        && graph.instructions().all(is_harmless);
    let checks = graph.accesses.iter().map(|&access| within_object(scev, subject, graph, access));
    let checks = is_search.then(|| checks.collect::<Option<Vec<_>>>())??;
    Some((Some(Need::Speculation), checks.concat()))
}

/// The tests that suffice to leave and have a count: the block that leaves, the one that tests, and the count.
fn counted_tests<'g>(graph: &'g StatementGraph<'_>) -> impl Iterator<Item = (BlockId, BlockId, ExprId)> + 'g {
    let whole = graph.count.exits.iter().filter_map(|&(exiting, count)| Some((exiting, exiting, count.exact()?)));
    whole.chain(graph.count.counted_tests.iter().map(|test| (test.exiting, test.block, test.count)))
}

/// The checks under which a load stays in its object until a counted exit is taken.
fn within_object(
    scev: &mut Scev<'_>,
    subject: &Subject<'_>,
    graph: &StatementGraph<'_>,
    access: usize,
) -> Option<Vec<Check>> {
    let (names, [site]) = (&subject.accesses.names, subject.accesses.sites.of(access)) else { return None };
    let stream = Stream::new(scev, names, site.footprint.as_ref().filter(|_| !site.location.ordered)?, graph.id)?;
    let size = Int::from(dereferenceable_bytes(names, stream.leaf?));
    let step =
        stream.steps[0].as_constant().filter(|_| stream.is_tight && stream.cursor.is_none() && size.is_positive())?;
    let address = scev.expression(site.location.pointer?)?;
    // The stream may rest on flags, which say nothing of a lane that the program does not run.
    scev.extends_without_wrap(address, graph.id, &size).then_some(())?;
    let ([first], [end]) = (&stream.ends[0][..], &stream.ends[1][..]) else { return None };

    let (block, entry) = (stream.context.block(), scev.context_before_loop(graph.id));
    let mut under_exit = |(exiting, testing, count)| {
        let flow = graph.flow;
        let is_later_test = |&next: &BlockId| flow.predecessors(next) == [testing] && flow.dominates(next, block);
        let is_skipped_last =
            block != exiting && flow.dominates(exiting, block) || flow.successors(testing).iter().any(is_later_test);
        let travel = (scev.integer_of(count, Sign::Unsigned, &entry) - i64::from(is_skipped_last)) * step;
        let (down, up) = if step.is_negative() { (travel, Poly::default()) } else { (Poly::default(), travel) };
        let mut checks = stream.checks.clone();
        for margin in [down + first, -(up + end) + &size] {
            let content = margin.content().max(Int::ONE);
            let margin = margin.map_coefficients(|coefficient| coefficient.div_floor(&content));
            if !scev.implies(&entry, &margin) {
                (!scev.implies(&entry, &(-&margin - 1))).then_some(())?;
                checks.push(names.check(
                    CheckKind::InBounds,
                    graph.id,
                    Entry { scev, id: graph.id }.nonnegative(&margin)?,
                ));
            }
        }
        Some(checks)
    };
    counted_tests(graph).filter_map(&mut under_exit).min_by_key(Vec::len)
}
