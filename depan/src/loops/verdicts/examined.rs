//! A loop's statement graph, with the class of each header phi.

use depan_ir::{LoopId, ValueId};
use depan_scev::Scev;
use rustc_hash::FxHashSet;

use super::{inductions, obstacles};
use crate::loops::scalars;
use crate::loops::scalars::Uses;
use crate::loops::statements::{StatementGraph, Subject};
use crate::report::{Licence, Recurrence, RecurrenceKind};

/// What the verdict and the plans of a loop are read from.
pub(crate) struct Examined<'a> {
    pub graph: StatementGraph<'a>,
    /// A fixed-order phi may yet lie on a cycle through memory.
    pub recurrences: Vec<Recurrence>,
    /// The partial values of the reductions.
    pub partials: FxHashSet<ValueId>,
    /// The first call that has side effects or may not return.
    pub call: Option<ValueId>,
}

impl<'a> Examined<'a> {
    /// `inner_wait` is the access by which a loop inside it may wait.
    pub fn new(
        scev: &mut Scev<'_>,
        subject: &Subject<'a>,
        uses: &Uses<'_>,
        (id, accesses): (LoopId, &'a [usize]),
        inner_wait: Option<ValueId>,
    ) -> Self {
        let mut closed = inductions::closed_forms(scev, id);
        let forwarded: Vec<_> =
            closed.extract_if(.., |phi| inductions::is_forwarded_store(scev, subject, *phi, accesses)).collect();
        let count = scev.trip_count(id);
        let wait = inner_wait.or_else(|| obstacles::wait(subject, &count, accesses));
        let graph = StatementGraph::new(subject, (id, accesses), count, closed, wait);

        let (mut recurrences, partials) =
            scalars::classify(graph.function, graph.flow, id, &graph.inductions, || graph.links(), uses);
        let counter = inductions::counter(&graph);
        for found in &mut recurrences {
            let steps = matches!(found.kind, RecurrenceKind::FloatInduction { .. });
            if forwarded.contains(&found.phi)
                || steps && inductions::is_forwarded_store(scev, subject, found.phi, accesses)
            {
                found.kind = RecurrenceKind::Other;
            }
            if let RecurrenceKind::Reduction { needs_reassociation, .. }
            | RecurrenceKind::FloatInduction { needs_reassociation } = &mut found.kind
            {
                *needs_reassociation &= !subject.options.licences.contains(&Licence::Reassociation);
            }
            found.is_counter = counter == Some(found.phi);
        }
        let call = obstacles::troublesome_call(&graph, subject.accesses);
        Self { graph, recurrences, partials, call }
    }
}
