//! The edges of calls, from those of their callees' accesses.

use depan_ir::LoopId;
use depan_scev::Scev;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::inlining::Inlining;
use crate::access::Accesses;
use crate::checks::covers;
use crate::dependence::{Analysis, Base, Edges, notes};
use crate::loops::scenario::Scenario;
use crate::report::{AccessId, AddressNotes, Dependence, Direction, Explanation, Kind, Reason, Vector};

/// Whether to note which accesses inside the callees give each edge. That takes long, and only an explanation shows it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Causes {
    #[default]
    Omitted,
    Described,
}

/// The pairs of an inlined call and another access of its loop. All ids are the caller's.
#[derive(Default)]
pub(crate) struct CallEdges {
    causes: Causes,
    loops: Vec<LoopWithCalls>,
    /// By source and sink.
    pairs: FxHashMap<(AccessId, AccessId), PairEdges>,
}

/// Both lists ascend.
struct LoopWithCalls {
    members: Vec<AccessId>,
    /// The members that are inlined calls.
    calls: Vec<AccessId>,
}

/// The edges from one access to another.
#[derive(Default)]
struct PairEdges {
    edges: Vec<EdgeOfKind>,
    cause: Option<Cause>,
}

struct EdgeOfKind {
    kind: Kind,
    reason: Option<Reason>,
    vectors: Vec<Vector>,
}

/// The accesses inside the callees that give the vector which is carried furthest out.
struct Cause {
    level: usize,
    description: String,
}

impl CallEdges {
    pub(super) fn new(causes: Causes) -> Self {
        Self { causes, ..Self::default() }
    }

    /// Takes in the edges among the accesses of the copy of the caller's loop `id`.
    pub(super) fn add_loop(&mut self, scev: &mut Scev<'_>, inlining: &Inlining<'_>, copy: &Scenario<'_>, id: LoopId) {
        let members = inlining.caller.layout.inside(id).to_vec();
        let is_call = |access: &AccessId| inlining.is_inlined_call(inlining.caller.instructions[*access]);
        self.loops.push(LoopWithCalls { calls: members.iter().copied().filter(is_call).collect(), members });

        let is_in_callees_frame = |access: AccessId| match copy.accesses.sites.of(access) {
            [site] => site.location.pointer.is_some_and(|pointer| inlining.points_into_callees_frame(pointer)),
            _ => false,
        };
        let in_copy = copy.accesses.layout.inside(inlining.loop_in_copy(id));
        let visible = in_copy.iter().copied().filter(|&access| !is_in_callees_frame(access)).collect_vec();
        let (mut edges, mut found) = (Edges::of(&copy.analysis.stored), Vec::new());
        for (&source, &sink) in itertools::iproduct!(&visible, &visible) {
            edges.between(source, sink, &mut found);
            for edge in found.drain(..) {
                self.add_edge(scev, inlining, copy.accesses, &edge);
            }
        }
    }

    /// Takes in an edge of the copy, if one of its ends is in a callee.
    fn add_edge(&mut self, scev: &mut Scev<'_>, inlining: &Inlining<'_>, accesses: &Accesses<'_>, edge: &Dependence) {
        let instructions = [edge.source, edge.sink].map(|end| accesses.instructions[end]);
        if !instructions.iter().any(|&end| inlining.is_of_callee(end)) {
            return;
        }
        let [Some(source), Some(sink)] = instructions.map(|end| inlining.callers_access(end)) else { return };
        let depth = inlining.caller.layout.common(source, sink).loops.len();
        for vector in edge.vectors.iter().map(|vector| in_outer_loops(vector, depth)) {
            let level = vector.carrying_level().unwrap_or(depth);
            let is_within_one_call = source == sink && level == depth;
            if is_within_one_call {
                continue;
            }
            let pair = self.pairs.entry((source, sink)).or_default();
            if self.causes == Causes::Described && pair.cause.as_ref().is_none_or(|cause| level < cause.level) {
                let ends = [edge.source, edge.sink].into_iter().dedup();
                let description = ends.filter_map(|end| describe(scev, inlining, accesses, end)).join(", and then ");
                pair.cause = Some(Cause { level, description });
            }
            pair.add(edge.kind, edge.reason, vector);
        }
    }

    /// Whether the edges of a pair come from the body of a callee.
    pub fn has(&self, a: AccessId, b: AccessId) -> bool {
        let is_in = |list: &[AccessId], access: AccessId| list.binary_search(&access).is_ok();
        self.loops.iter().any(|LoopWithCalls { members, calls }| {
            is_in(members, a) && is_in(members, b) && (is_in(calls, a) || is_in(calls, b))
        })
    }

    /// Explains a pair that it [has](Self::has), given the edges that the calls' attributes allow. Its causes must be
    /// [described](Causes::Described).
    pub fn explain(
        &self,
        [a, b]: [AccessId; 2],
        accesses: [AddressNotes; 2],
        by_attributes: &[Dependence],
    ) -> Explanation {
        let mut dependences = Vec::new();
        let mut causes = Vec::new();
        for (source, sink) in [(a, b), (b, a)].into_iter().dedup() {
            let in_this_order = by_attributes.iter().filter(|edge| edge.source == source).cloned().collect();
            let edges = self.between(source, sink, in_this_order);
            if !edges.is_empty()
                && let Some(PairEdges { cause: Some(cause), .. }) = self.pairs.get(&(source, sink))
            {
                causes.push(&cause.description);
            }
            dependences.extend(edges.into_iter().map(|edge| (edge, None)));
        }
        let finding =
            if causes.is_empty() { "none of its accesses conflicts".into() } else { causes.iter().unique().join("; ") };
        Explanation { accesses, test: format!("the body of the callee: {finding}"), dependences }
    }

    /// The edges of a pair that it [has](Self::has), given those that the calls' attributes allow.
    fn between(&self, source: AccessId, sink: AccessId, by_attributes: Vec<Dependence>) -> Vec<Dependence> {
        if by_attributes.is_empty() {
            return Vec::new();
        }
        let mut edges = Vec::new();
        for EdgeOfKind { kind, reason, vectors } in self.pairs.get(&(source, sink)).iter().flat_map(|pair| &pair.edges)
        {
            let vectors = vectors.iter().cloned().sorted().collect();
            edges.push(Dependence { source, sink, kind: *kind, reason: *reason, vectors });
        }
        // Pairs of reads were not looked for in the copy.
        if let Some(between_reads) = by_attributes.into_iter().find(|edge| edge.kind == Kind::Input) {
            edges.retain(|edge| edge.kind != Kind::Input);
            edges.push(between_reads);
        }
        edges.sort_by_key(|edge| edge.kind);
        edges
    }

    /// Puts its edges in the place of those that the calls' attributes allow.
    ///
    /// The graph stores the edges of two accesses only if they share a base. So each member of a loop gets a base of its own, which
    /// each call there shares.
    pub fn narrow(&self, analysis: &mut Analysis) {
        for LoopWithCalls { members, calls } in &self.loops {
            let mut replacements = Vec::new();
            let with_calls =
                itertools::iproduct!(calls, members).flat_map(|(&call, &other)| [(call, other), (other, call)]);
            for (source, sink) in with_calls.unique() {
                replacements.push((source, sink, self.between(source, sink, analysis.edges_if_in_scope(source, sink))));
            }
            // An access shares its new base with itself, so its edges to itself have to be stored too.
            for &access in members.iter().filter(|access| !calls.contains(access)) {
                replacements.push((access, access, analysis.edges_if_in_scope(access, access)));
            }
            let stored = &mut analysis.stored;
            for (source, sink, edges) in replacements {
                stored.tested[source].retain(|edge| edge.sink != sink);
                stored.tested[source].extend(edges);
            }
            for &access in members {
                stored.tested[access].sort_by_key(|edge| (edge.sink, edge.kind));
                let shared_with = if calls.contains(&access) { &members[..] } else { &[access] };
                stored.bases[access].extend(shared_with.iter().map(|&other| Base::Callees(other)));
            }
        }
    }
}

impl PairEdges {
    fn add(&mut self, kind: Kind, reason: Option<Reason>, vector: Vector) {
        let Some(edge) = self.edges.iter_mut().find(|edge| edge.kind == kind) else {
            self.edges.push(EdgeOfKind { kind, reason, vectors: vec![vector] });
            return;
        };
        edge.reason = Reason::of_both(edge.reason, reason);
        if !edge.vectors.iter().any(|known| covers(known, &vector)) {
            edge.vectors.retain(|known| !covers(&vector, known));
            edge.vectors.push(vector);
        }
    }
}

/// A vector in its first `depth` loops, with no check.
fn in_outer_loops(vector: &Vector, depth: usize) -> Vector {
    let is_carried = vector.direction[..depth].iter().any(|&direction| direction != Direction::Equal);
    Vector {
        direction: vector.direction[..depth].into(),
        distance: vector.distance[..depth].into(),
        min_distance: if is_carried { vector.min_distance } else { None },
        unless: Default::default(),
    }
}

/// An access of the copy as `store x[j] in scale (solve.c:12)`. `None` for one of the caller.
fn describe(scev: &mut Scev<'_>, inlining: &Inlining<'_>, accesses: &Accesses<'_>, access: AccessId) -> Option<String> {
    let module = accesses.names.module;
    let callee = inlining.inlined.origin(accesses.instructions[access])?.function;
    let instruction = &inlining.function()[accesses.instructions[access]];
    let what = match notes::reference(accesses, scev, access) {
        Some(reference) => format!("{} {reference}", instruction.opcode()),
        None => format!("`{}`", instruction.text),
    };
    let callee = module.source_name(callee).unwrap_or_else(|| module[callee].name.clone());
    Some(match instruction.location.and_then(|id| module.location(id)) {
        Some(location) => format!("{what} in {callee} ({}:{})", location.file, location.line),
        None => format!("{what} in {callee}"),
    })
}
