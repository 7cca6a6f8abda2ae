//! The front of the library: it holds what the steps of the analysis share, and puts questions to them.

use std::cell::Cell;

use depan_ir::{ControlFlow, Function, LoopId, ModRef, Module, ValueId};
use depan_scev::{Scev, Stats};
use itertools::Itertools;

use crate::access::{Accesses, Expression, SubscriptExpression};
use crate::alias::Relation;
use crate::calls::Callees;
use crate::checks::Checker;
use crate::dependence::{Analysis, EdgeSearch, Explainer, graph, notes};
use crate::loops::plans;
use crate::loops::scalars::Uses;
use crate::loops::statements::Subject;
use crate::loops::verdicts::{Examined, judge_loops};
use crate::report::{AccessId, AddressNotes, DistanceRange, Explanation, Loop, Options, Witness};

/// The analysis of one function, with all that is needed to explain it.
pub struct Analyser<'a> {
    options: Options,
    accesses: Accesses<'a>,
    scev: Scev<'a>,
    /// Once the graph has been gathered, the checker that numbered its checks, and how many they are.
    numbered: Option<(Checker<'a>, usize)>,
    /// Found along with the graph.
    callees: Option<Callees>,
}

impl<'a> Analyser<'a> {
    /// Finds the accesses of a function and their addresses.
    pub fn new(module: &'a Module<'a>, function: &'a Function<'a>, flow: &'a ControlFlow, options: &Options) -> Self {
        let (accesses, scev) = Accesses::find(module, function, flow, options);
        Self { options: options.clone(), accesses, scev, numbered: None, callees: None }
    }

    /// Tests every pair in scope and judges every loop. The result does not depend on what was asked before.
    pub fn analyse(&mut self) -> Analysis {
        let Self { options, accesses, scev, numbered, callees } = self;
        let mut checker = Checker::new(accesses.names, options.assume.clone());
        let (mut analysis, mut reached) = graph::gather(accesses, scev, &mut checker, options);
        let of_graph = analysis.checks.len();
        let callees = callees.insert(Callees::of(scev, &Subject::new(accesses, &analysis, options, &Cell::default())));
        callees.edges.narrow(&mut analysis);
        reached |= callees.reached;

        let draft =
            |scev: &mut Scev<'a>, subject: &Subject<'_>, uses: &Uses<'_>, examined: &Examined<'_>, verdict: &Loop| {
                let (mut drafts, lost) = plans::draft(scev, subject, uses, examined, Some(verdict));
                drafts.parallel = drafts.parallel.or_else(|| callees.plans.get(&examined.graph.id).cloned());
                (drafts, lost)
            };
        let (mut loops, drafts, lost) = judge_loops(scev, accesses, &analysis, options, draft);
        for (verdict, (drafts, lost)) in loops.iter_mut().zip(drafts).rev() {
            verdict.plans = drafts.numbered(|check| checker.number(check));
            reached |= lost;
        }
        (analysis.loops, analysis.limits_reached) = (loops, (reached | lost).to_vec());
        analysis.checks = checker.checks();
        *numbered = Some((checker, of_graph));
        analysis
    }

    /// The dependences between two accesses, whatever the scope, with how they were found.
    ///
    /// Their checks have the ids that [`analyse`](Self::analyse) gives them, so the graph is gathered first if it has
    /// not been. The pair has the [`Limits`](crate::Limits) to itself, and may come out narrower than in the graph.
    pub fn explain(&mut self, a: usize, b: usize) -> Explanation {
        let Self { options, accesses, scev, numbered, callees } = self;
        let (checker, known_checks) = numbered.get_or_insert_with(|| {
            let mut checker = Checker::new(accesses.names, options.assume.clone());
            let analysis = graph::gather(accesses, scev, &mut checker, options).0;
            *callees = Some(Callees::of(scev, &Subject::new(accesses, &analysis, options, &Cell::default())));
            (checker, analysis.checks.len())
        });
        let notes = [a, b].map(|access| notes::notes(accesses, scev, access));
        if !accesses.can_run(a) || !accesses.can_run(b) {
            let test = "independent: one of them is unreachable, or on a stack slot that became an SSA value".into();
            return Explanation { accesses: notes, test, dependences: Vec::new() };
        }
        let (edges, traces) = EdgeSearch::new(accesses, scev, checker, options.limits).traced(a, b);
        if let Some(callees) = callees.as_ref().filter(|callees| callees.edges.has(a, b)) {
            return callees.edges.explain([a, b], notes, edges);
        }
        let explainer = Explainer { accesses, scev };
        let dependences = edges.into_iter().sorted_by_key(|edge| (edge.source != a, edge.kind)).map(|mut edge| {
            // A check that the graph ran out of steps before finding has no id that the caller could look up.
            let vectors = std::sync::Arc::make_mut(&mut edge.vectors).iter_mut();
            vectors
                .filter(|vector| vector.unless.iter().any(|id| id >= known_checks))
                .for_each(|vector| vector.unless.clear());
            let witness = edge.reason.is_none().then(|| explainer.witness_of(&edge)).flatten();
            (edge, witness)
        });
        Explanation { accesses: notes, test: explainer.tests(a, b, &traces), dependences: dependences.collect() }
    }

    /// Small values at which an instance of `source` runs before one of `sink` and meets it, with the distance in each
    /// common loop in the given range. Conditions that are not affine are not taken into account.
    pub fn witness(&self, source: usize, sink: usize, distances: &[DistanceRange]) -> Option<Witness> {
        Explainer { accesses: &self.accesses, scev: &self.scev }.witness(source, sink, distances)
    }

    /// How the address of an access is understood. Empty if there is no such access, or it has no single address.
    pub fn notes(&mut self, access: usize) -> AddressNotes {
        notes::notes(&self.accesses, &mut self.scev, access)
    }

    /// [`AddressNotes::reference`] alone, without the proofs that the other notes take.
    pub fn reference(&mut self, access: usize) -> Option<String> {
        notes::reference(&self.accesses, &mut self.scev, access)
    }

    /// [`Loop::backedge_taken_count`](crate::Loop::backedge_taken_count) as a tree.
    ///
    /// # Panics
    ///
    /// If the function has no such loop.
    pub fn backedge_taken_count(&mut self, id: LoopId) -> Option<Expression> {
        self.scev.trip_count(id).total.exact().map(|count| Expression::of(&self.scev, count))
    }

    /// The same for people, in the source's terms where debug information allows.
    ///
    /// # Panics
    ///
    /// If the function has no such loop.
    pub fn describe_backedges(&mut self, id: LoopId) -> Option<String> {
        notes::backedges(&self.accesses, &mut self.scev, id)
    }

    /// In such terms, the first value and the step of a header phi that moves evenly. That of a pointer is in bytes.
    pub fn describe_induction(&mut self, phi: ValueId) -> Option<[String; 2]> {
        notes::progression(&self.accesses, &mut self.scev, phi)
    }

    /// [`Access::subscripts`](crate::Access::subscripts) as trees, one for each.
    ///
    /// # Panics
    ///
    /// If the function has no such access.
    pub fn subscripts(&mut self, access: AccessId) -> Vec<SubscriptExpression> {
        let footprint = self.accesses.sites.main_footprint(access.index());
        footprint.and_then(|footprint| SubscriptExpression::all(&mut self.scev, footprint)).unwrap_or_default()
    }

    /// For two accesses that only read and need not stay in order: why they could not meet if one of them wrote,
    /// whatever their addresses. It is `None` for any other pair.
    ///
    /// `noalias`, TBAA and alias scopes only speak of memory that is written, so two reads that they separate may still
    /// share a byte, and the graph keeps their input dependence. LLVM reports none.
    pub fn apart_if_written(&self, a: usize, b: usize) -> Option<&'static str> {
        self.accesses.apart_if_written(a, b)
    }

    /// Whether one instruction may write memory that another reads, at any two of their executions in one call of the
    /// function. It is the answer of aliasing alone, so it holds outside loops too, and compares no subscripts.
    pub fn may_overwrite(&self, writer: ValueId, reader: ValueId) -> bool {
        let (memory, function) = (&self.accesses.aliasing.memory, self.accesses.aliasing.function);
        let classes = |instruction: ValueId, effect: ModRef| {
            let locations = memory.locations_of(function, instruction).iter();
            locations.filter(move |location| location.effect.contains(effect)).map(|location| location.class)
        };
        classes(writer, ModRef::WRITE)
            .cartesian_product(classes(reader, ModRef::READ))
            .any(|(written, read)| !matches!(memory.relation(written, read), Relation::Disjoint(_)))
    }

    /// The SCEV core, which knows the loads that aliasing has shown to be invariant.
    pub fn scev(&mut self) -> &mut Scev<'a> {
        &mut self.scev
    }

    /// How much work the SCEV core and the solver have done.
    #[doc(hidden)]
    pub fn stats(&self) -> Stats {
        self.scev.stats()
    }
}
