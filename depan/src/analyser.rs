//! The front of the library: it holds what the steps of the analysis share, and puts questions to them.

use depan_ir::{ControlFlow, Function, LoopId, ModRef, Module, ValueId};
use depan_scev::{Scev, Stats};
use itertools::Itertools;

use crate::access::{Accesses, Coverage, Expression, SubscriptExpression};
use crate::alias::{ClassId, Memory, Relation};
use crate::calls::{CallEdges, Callees, Causes};
use crate::checks::Checker;
use crate::dependence::{Analysis, EdgeSearch, Explainer, notes};
use crate::loops::nests::{Judged, judge_loops};
use crate::loops::scenario::Scenario;
use crate::loops::uses::Uses;
use crate::report::{AccessId, AddressNotes, Dependence, DistanceRange, Explanation, Options, Witness};

/// The analysis of one function, with all that is needed to explain it.
pub struct Analyser<'a> {
    options: Options,
    accesses: Accesses<'a>,
    scev: Scev<'a>,
    /// `None` until the graph has been gathered.
    gathered: Option<Gathered<'a>>,
}

/// What an explanation needs in order to agree with the graph.
struct Gathered<'a> {
    checker: Checker<'a>,
    /// How many checks the graph has. The checker numbers any others after them.
    check_count: usize,
    call_edges: CallEdges,
    /// The same edges with their causes, once a call has been explained.
    described_call_edges: Option<CallEdges>,
}

/// The scenario of a whole function, with the edges of its calls as narrow as their bodies allow.
fn test_pairs<'s>(
    scev: &mut Scev<'_>,
    checker: &mut Checker<'_>,
    accesses: &'s Accesses<'s>,
    uses: &'s Uses<'s>,
    options: &'s Options,
    causes: Causes,
) -> (Scenario<'s>, Callees) {
    let mut scenario = Scenario::with_checker(scev, checker, accesses, uses, options);
    let callees = Callees::of(scev, &scenario, causes);
    callees.edges.narrow(&mut scenario.analysis);
    (scenario, callees)
}

impl<'a> Gathered<'a> {
    fn new(scev: &mut Scev<'_>, accesses: &Accesses<'a>, options: &Options, causes: Causes) -> Self {
        let uses = Uses::new(accesses.names.function, accesses.names.flow, &options.limits);
        let mut checker = Checker::new(accesses.names, options.assume.clone());
        let (scenario, callees) = test_pairs(scev, &mut checker, accesses, &uses, options, causes);
        let check_count = scenario.analysis.checks.len();
        Self { checker, check_count, call_edges: callees.edges, described_call_edges: None }
    }
}

impl<'a> Analyser<'a> {
    /// Finds the accesses of a function and their addresses.
    pub fn new(module: &'a Module<'a>, function: &'a Function<'a>, flow: &'a ControlFlow, options: &Options) -> Self {
        Self::covering(module, function, flow, options, Coverage::default())
    }

    /// Like [`Self::new`], for a client that wants only the nests which have these loops.
    ///
    /// The pairs of any other nest are [untested](crate::PairAnswer::Untested), and its loops have a verdict that allows nothing.
    /// With [`Options::omit_subscripts`], its accesses may have no base either.
    ///
    /// # Panics
    ///
    /// If the function lacks one of the loops.
    pub fn for_nests(
        module: &'a Module<'a>,
        function: &'a Function<'a>,
        flow: &'a ControlFlow,
        options: &Options,
        loops: impl IntoIterator<Item = LoopId>,
    ) -> Self {
        Self::covering(module, function, flow, options, Coverage::of_nests(flow, loops, !options.omit_subscripts))
    }

    fn covering(
        module: &'a Module<'a>,
        function: &'a Function<'a>,
        flow: &'a ControlFlow,
        options: &Options,
        coverage: Coverage,
    ) -> Self {
        let (accesses, scev) = Accesses::find(module, function, flow, options, coverage, |_| true);
        Self { options: options.clone(), accesses, scev, gathered: None }
    }

    /// Tests every pair in scope and, unless [`Options::graph_only`] is set, judges every loop.
    /// The result does not depend on what was asked before.
    pub fn analyse(&mut self) -> Analysis {
        let Self { options, accesses, scev, gathered } = self;
        let uses = Uses::new(accesses.names.function, accesses.names.flow, &options.limits);
        let mut checker = Checker::new(accesses.names, options.assume.clone());
        let (scenario, mut callees) = test_pairs(scev, &mut checker, accesses, &uses, options, Causes::Omitted);
        let judged_loops = if options.graph_only { Vec::new() } else { judge_loops(scev, &scenario) };

        let mut reached = scenario.reached | callees.reached | uses.limits_reached();
        let mut analysis = scenario.analysis;
        let check_count = analysis.checks.len();
        // The checks of plans get their ids here, so that those do not depend on which thread made a plan.
        for (index, Judged { mut verdict, mut plans, reached: of_verdict }) in
            judged_loops.into_iter().enumerate().rev()
        {
            reached |= of_verdict | plans.reached;
            plans.parallel = plans.parallel.or_else(|| callees.plans.remove(&LoopId::new(index)));
            verdict.plans = plans.numbered(|check| checker.number(check));
            analysis.loops.push(verdict);
        }
        analysis.loops.reverse();
        crate::fatal_paths::add_plans(
            accesses,
            options,
            &mut analysis,
            |check| checker.number(check),
            |module, function, flow, options, loops| {
                Analyser::for_nests(module, function, flow, options, loops).analyse()
            },
        );
        analysis.checks.extend(checker.checks_after(check_count));
        analysis.limits_reached = reached.to_vec();
        *gathered = Some(Gathered { checker, check_count, call_edges: callees.edges, described_call_edges: None });
        analysis
    }

    /// The dependences between two accesses, whatever the scope, with how they were found.
    ///
    /// Their checks have the ids that [`analyse`](Self::analyse) gives them, so the graph is gathered first if it has
    /// not been. The pair has the [`Limits`](crate::Limits) to itself, and may come out narrower than in the graph.
    pub fn explain(&mut self, a: AccessId, b: AccessId) -> Explanation {
        let Self { options, accesses, scev, gathered } = self;
        let Gathered { checker, check_count, call_edges, described_call_edges } =
            gathered.get_or_insert_with(|| Gathered::new(scev, accesses, options, Causes::Omitted));
        let notes = [a, b].map(|access| notes::notes(accesses, scev, access));
        if !accesses.can_run(a) || !accesses.can_run(b) {
            let test = "independent: one of them is unreachable, or on a stack slot that became an SSA value".into();
            return Explanation { accesses: notes, test, dependences: Vec::new() };
        }
        let (edges, traces) = EdgeSearch::new(accesses, scev, checker, options.limits).traced(a, b);
        if call_edges.has(a, b) {
            let describe = || Gathered::new(scev, accesses, options, Causes::Described).call_edges;
            return described_call_edges.get_or_insert_with(describe).explain([a, b], notes, &edges);
        }
        let explainer = Explainer { accesses, scev };
        let mut dependences = Vec::new();
        for mut edge in edges.into_iter().sorted_by_key(|edge| (edge.source != a, edge.kind)) {
            forget_unlisted_checks(&mut edge, *check_count);
            let witness = if edge.reason.is_none() { explainer.witness_of(&edge) } else { None };
            dependences.push((edge, witness));
        }
        Explanation { accesses: notes, test: explainer.tests(a, b, &traces), dependences }
    }

    /// Small values at which an instance of `source` runs before one of `sink` and meets it, with the distance in each
    /// common loop in the given range. Conditions that are not affine are not taken into account.
    pub fn witness(&self, source: AccessId, sink: AccessId, distances: &[DistanceRange]) -> Option<Witness> {
        Explainer { accesses: &self.accesses, scev: &self.scev }.witness(source, sink, distances)
    }

    /// How the address of an access is understood. Empty if there is no such access, or it has no single address.
    pub fn notes(&mut self, access: AccessId) -> AddressNotes {
        notes::notes(&self.accesses, &mut self.scev, access)
    }

    /// [`AddressNotes::reference`] alone, without the proofs that the other notes take.
    pub fn reference(&mut self, access: AccessId) -> Option<String> {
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

    /// The backedge-taken count for people, in the source's terms where debug information allows.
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
        let footprint = self.accesses.sites.main_footprint(access);
        footprint.and_then(|footprint| SubscriptExpression::all(&mut self.scev, footprint)).unwrap_or_default()
    }

    /// For two accesses that only read and need not stay in order: why they could not meet if one of them wrote,
    /// whatever their addresses. It is `None` for any other pair.
    ///
    /// `noalias`, TBAA and alias scopes only speak of memory that is written, so two reads that they separate may still
    /// share a byte, and the graph keeps their input dependence. LLVM reports none.
    pub fn apart_if_written(&self, a: AccessId, b: AccessId) -> Option<&'static str> {
        self.accesses.apart_if_written(a, b)
    }

    /// Whether one instruction may write memory that another reads, at any two of their executions in one call of the
    /// function. It is the answer of aliasing alone, so it holds outside loops too, and compares no subscripts.
    pub fn may_overwrite(&self, writer: ValueId, reader: ValueId) -> bool {
        self.may_meet(writer, reader, Memory::relation)
    }

    /// The same if the reader, which runs just before a loop, ran during that loop. The writer is in the loop.
    pub fn may_overwrite_during(&self, id: LoopId, writer: ValueId, reader: ValueId) -> bool {
        self.may_meet(writer, reader, |memory, write, read| memory.relation_in_loop(id, write, read))
    }

    fn may_meet(
        &self,
        writer: ValueId,
        reader: ValueId,
        relation: impl Fn(&Memory, ClassId, ClassId) -> Relation,
    ) -> bool {
        let (memory, function) = (&self.accesses.aliasing.memory, self.accesses.aliasing.function);
        let classes = |instruction: ValueId, effect: ModRef| {
            let locations = memory.locations_of(function, instruction).iter();
            locations.filter(move |location| location.effect.contains(effect)).map(|location| location.class)
        };
        classes(writer, ModRef::WRITE)
            .cartesian_product(classes(reader, ModRef::READ))
            .any(|(written, read)| !matches!(relation(memory, written, read), Relation::Disjoint(_)))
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

/// A check that the graph ran out of steps before finding has no id that the caller could look up.
fn forget_unlisted_checks(edge: &mut Dependence, check_count: usize) {
    for vector in std::sync::Arc::make_mut(&mut edge.vectors) {
        if vector.unless.iter().any(|&id| id.index() >= check_count) {
            vector.unless.clear();
        }
    }
}
