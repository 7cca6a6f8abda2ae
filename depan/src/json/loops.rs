//! A loop and its verdict as JSON.

use std::borrow::Cow;

use depan_ir::lines::one_line;
use depan_ir::{ControlFlow, LoopId};
use schemars::JsonSchema;
use serde::Serialize;

use super::edges::Dependence;
use super::plans::Plans;
use super::subject::{Location, Subject};
use crate::report::{AccessId, CheckId, RecurrenceKind};

/// A natural loop. With `--graph-only` it has only `id`, `header`, `parent`, `depth` and its place.
#[derive(Serialize, JsonSchema)]
pub struct Loop<'a> {
    pub(super) id: usize,
    /// The label of its header, without `%` or quotes.
    header: &'a str,
    /// The id of the loop around it.
    parent: Option<usize>,
    /// 1 for an outermost loop.
    depth: u32,
    location: Option<Location<'a>>,
    /// Present if it was inlined: the place of its statement, and then that of each call.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    inlined: Vec<Location<'a>>,
    #[serde(flatten)]
    findings: Option<Findings<'a>>,
}

// What has been found of a loop. A document that is only a graph has none of it.
#[derive(Serialize, JsonSchema)]
struct Findings<'a> {
    /// Exact once the loop is entered; null if unknown. A constant is unsigned decimal digits.
    backedge_taken_count: Option<&'a str>,
    /// How many consecutive iterations memory allows in lockstep with no run-time check; null for any number.
    /// It holds for every order of the loop's blocks in which each comes after those that lead to it.
    max_safe_width: Option<u64>,
    verdict: Verdict<'a>,
    /// Its header phis: the dependences that it carries through SSA values.
    phis: Vec<Phi<'a>>,
    /// The strongly connected components of its statement graph. It can be distributed into a loop for each, in order.
    components: Vec<Component<'a>>,
    /// Whether it may be interchanged with its parent, if it is the parent's only loop.
    interchange: Option<Legality>,
    /// Whether it may be fused with the sibling loop that runs next, if there is one.
    fusion: Option<Legality>,
    /// How far it may be unrolled and jammed, if it has exactly one loop inside it.
    // Documents that were saved without this and the next two stay valid.
    #[schemars(skip_serializing_if = "Option::is_none")]
    unroll_and_jam: Option<UnrollAndJam>,
    #[schemars(skip_serializing_if = "never")]
    plans: Plans<'a>,
    /// Present if it has `llvm.loop.parallel_accesses`.
    #[serde(skip_serializing_if = "Option::is_none")]
    promise: Option<Promise<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct UnrollAndJam {
    /// The id of the inner loop.
    with: usize,
    /// The largest factor that is legal with no run-time check: 1 if none is, and null if any is.
    factor: Option<u64>,
}

/// The programmer's word that a loop carries nothing between some of its accesses.
#[derive(Serialize, JsonSchema)]
struct Promise<'a> {
    accesses: &'a [AccessId],
    /// The source and sink of an exact dependence at a constant distance that the loop carries between them.
    broken_by: Option<(AccessId, AccessId)>,
}

/// What the dependences of a loop allow.
#[derive(Serialize, JsonSchema)]
struct Verdict<'a> {
    /// Whether memory allows a width above 1 and there are no obstacles.
    vectorizable: bool,
    /// Whether it carries nothing through memory, and nothing through phis but inductions and reductions.
    parallel: bool,
    /// Ids of the checks that remove a vector which it carries.
    checks: &'a [CheckId],
    /// `max_safe_width` when those checks pass.
    width_under_checks: Option<u64>,
    vectorizable_under_checks: bool,
    parallel_under_checks: bool,
    /// The first few dependences that it carries, the most limiting first.
    blockers: Vec<Blocker<'a>>,
    has_more_blockers: bool,
    /// What stands in a vectorizer's way besides memory.
    obstacles: Vec<Obstacle<'a>>,
}

/// A carried dependence that limits a verdict.
#[derive(Serialize, JsonSchema)]
struct Blocker<'a> {
    /// With only the vectors that this loop carries.
    dependence: Dependence<'a>,
    /// The width that it allows; null if it rules out parallel execution only.
    width: Option<u64>,
    /// Its distance in iterations; present if that is no constant but is known on entry.
    #[serde(skip_serializing_if = "Option::is_none")]
    symbolic_distance: Option<&'a str>,
}

#[derive(Serialize, JsonSchema)]
struct Obstacle<'a> {
    /// `call`, `early-exit`, `unknown-trip-count`, `recurrence`, `reassociation`, `irreducible` or `wait`.
    kind: &'static str,
    /// The text of the first instruction to blame.
    instruction: Option<Cow<'a, str>>,
    location: Option<Location<'a>>,
}

/// A value that a loop passes from one iteration to the next.
#[derive(Serialize, JsonSchema)]
struct Phi<'a> {
    /// Its name in the IR.
    value: Cow<'a, str>,
    /// Its name in the source, from debug information.
    variable: Option<Cow<'a, str>>,
    #[serde(flatten)]
    class: Class<'a>,
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case")]
enum Class<'a> {
    /// An integer or pointer that is a function of the iteration number.
    Induction,
    /// A floating-point value that moves by an invariant step.
    FloatInduction { needs_reassociation: bool },
    /// An accumulator whose partial values nothing else uses, in the loop or after it.
    Reduction {
        operator: &'static str,
        needs_reassociation: bool,
        /// Present, and true, if regrouped steps must go without flags such as `nsw`.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        needs_flags_dropped: bool,
    },
    /// The value `previous`, from `order` iterations ago.
    FixedOrder { order: u32, previous: Cow<'a, str>, depends_on_load: bool },
    /// Each iteration needs the one before.
    Other,
}

/// Accesses that depend on each other in a cycle, or a single one that is in none.
#[derive(Serialize, JsonSchema)]
struct Component<'a> {
    accesses: &'a [AccessId],
    /// Whether the loop carries a dependence within it, through memory or a phi.
    cyclic: bool,
}

/// Whether a transformation keeps every dependence.
#[derive(Serialize, JsonSchema)]
struct Legality {
    /// The id of the other loop.
    with: usize,
    /// Whether it is legal with no run-time check.
    legal: bool,
    /// The source and sink of a dependence that forbids it, if one through memory does.
    blocked_by: Option<(AccessId, AccessId)>,
}

impl From<&crate::report::Legality> for Legality {
    fn from(&crate::report::Legality { with, legal, blocked_by, .. }: &crate::report::Legality) -> Self {
        Self { with: with.index(), legal, blocked_by }
    }
}

impl<'a> Loop<'a> {
    pub(super) fn new(subject: Subject<'a>, flow: &ControlFlow, id: LoopId) -> Self {
        let natural_loop = &flow[id];
        let frames = Some(subject.module.frames_of_loop(subject.function, flow, id)).filter(|frames| frames.len() > 1);
        Self {
            id: id.index(),
            header: &subject.function[natural_loop.header].name,
            parent: natural_loop.parent.map(LoopId::index),
            depth: natural_loop.depth,
            location: subject.module.location_of_loop(subject.function, flow, id).map(Location::from),
            inlined: frames.into_iter().flatten().map(|frame| frame.location.into()).collect(),
            findings: subject.analysis.loops.get(id.index()).map(|found| Findings::new(subject, found)),
        }
    }
}

impl<'a> Findings<'a> {
    fn new(subject: Subject<'a>, found: &'a crate::report::Loop) -> Self {
        let components = found.components.iter();
        Self {
            backedge_taken_count: found.backedge_taken_count.as_deref(),
            max_safe_width: found.max_safe_width,
            verdict: Verdict::new(subject, found),
            phis: found.recurrences.iter().map(|recurrence| Phi::new(subject.function, recurrence)).collect(),
            components: components.map(|part| Component { accesses: &part.accesses, cyclic: part.cyclic }).collect(),
            interchange: found.interchange.as_ref().map(Legality::from),
            fusion: found.fusion.as_ref().map(Legality::from),
            unroll_and_jam: found
                .unroll_and_jam
                .as_ref()
                .map(|jam| UnrollAndJam { with: jam.with.index(), factor: jam.factor }),
            plans: Plans::new(subject.function, &found.plans),
            promise: found
                .promise
                .as_ref()
                .map(|promise| Promise { accesses: &promise.accesses, broken_by: promise.broken_by }),
        }
    }
}

impl<'a> Verdict<'a> {
    fn new(subject: Subject<'a>, found: &'a crate::report::Loop) -> Self {
        let blockers = found.blockers.iter().map(|blocker| Blocker {
            dependence: (&blocker.dependence).into(),
            width: blocker.width,
            symbolic_distance: blocker.symbolic_distance.as_deref(),
        });
        let obstacles = found.obstacles.iter().map(|&(obstacle, blame)| Obstacle {
            kind: obstacle.name(),
            instruction: blame.map(|instruction| one_line(subject.function[instruction].text)),
            location: blame.and_then(|instruction| subject.location_of(instruction)),
        });
        Self {
            vectorizable: found.vectorizable,
            parallel: found.parallel,
            checks: &found.checks,
            width_under_checks: found.width_under_checks,
            vectorizable_under_checks: found.vectorizable_under_checks,
            parallel_under_checks: found.parallel_under_checks,
            blockers: blockers.collect(),
            has_more_blockers: found.has_more_blockers,
            obstacles: obstacles.collect(),
        }
    }
}

impl<'a> Phi<'a> {
    fn new(function: &'a depan_ir::Function<'a>, recurrence: &crate::report::Recurrence) -> Self {
        let class = match recurrence.kind {
            RecurrenceKind::Induction => Class::Induction,
            RecurrenceKind::FloatInduction { needs_reassociation, .. } => Class::FloatInduction { needs_reassociation },
            RecurrenceKind::Reduction { operator, needs_reassociation, needs_flags_dropped, .. } => {
                Class::Reduction { operator: operator.name(), needs_reassociation, needs_flags_dropped }
            }
            RecurrenceKind::FixedOrder { order, previous, depends_on_load, .. } => {
                Class::FixedOrder { order, previous: function.name_of(previous), depends_on_load }
            }
            _ => Class::Other,
        };
        Self { value: function.name_of(recurrence.phi), variable: function.source_name(recurrence.phi), class }
    }
}
