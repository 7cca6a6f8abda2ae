//! The edges of calls, from those of their callees' accesses.

use depan_ir::ValueId;
use depan_scev::Scev;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::copy::Copy;
use crate::access::Accesses;
use crate::checks::covers;
use crate::dependence::{Analysis, Base, Edges, notes};
use crate::report::{AddressNotes, Dependence, Direction, Explanation, Kind, Reason, Vector};

/// The pairs of a call and another access of its loop.
#[derive(Default)]
pub(crate) struct CallEdges {
    /// For each loop, its accesses, and those of them that are calls with a body. Both ascend.
    loops: Vec<(Vec<usize>, Vec<usize>)>,
    /// By source and sink.
    found: FxHashMap<(usize, usize), Found>,
}

#[derive(Default)]
struct Found {
    edges: Vec<(Kind, Option<Reason>, Vec<Vector>)>,
    /// The accesses inside the callees that give the edge carried furthest out, and its level.
    blame: Option<(usize, String)>,
}

impl CallEdges {
    pub(super) fn add(&mut self, members: Vec<usize>, calls: Vec<usize>) {
        self.loops.push((members, calls));
    }

    /// Takes in the edges among the accesses of one loop of the copy.
    pub(super) fn project(
        &mut self,
        scev: &mut Scev<'_>,
        own: &Accesses<'_>,
        copy: &Copy<'_, '_>,
        (analysis, members): (&Analysis, &[usize]),
    ) {
        let instruction = |access: usize| copy.accesses.instructions[access];
        // Each call has its own.
        let frame_object = |access: usize| {
            let [site] = copy.accesses.sites.of(access) else { return None };
            Some(copy.base_of(site.location.pointer?)).filter(|&base| copy.is_callees_own(base))
        };
        let outside = members.iter().copied().filter(|&access| frame_object(access).is_none()).collect_vec();
        for edge in Edges::of(&analysis.stored).among(&outside) {
            let (Some(source), Some(sink)) = (copy.owners[edge.source], copy.owners[edge.sink]) else { continue };
            let ends = [edge.source, edge.sink];
            if ends.iter().all(|&end| copy.inlined.origin(instruction(end)).is_none()) {
                continue;
            }
            let depth = own.layout.common(source, sink).loops.len();
            for vector in edge.vectors.iter().map(|vector| outermost(vector, depth)) {
                let level = vector.carrying_level().unwrap_or(depth);
                if source == sink && level == depth {
                    continue;
                }
                let found = self.found.entry((source, sink)).or_default();
                if found.blame.as_ref().is_none_or(|known| level < known.0) {
                    let inner = ends.into_iter().dedup().filter_map(|end| describe(scev, copy, end, instruction(end)));
                    found.blame = Some((level, inner.collect_vec().join(", and then ")));
                }
                found.add(edge.kind, edge.reason, vector);
            }
        }
    }

    /// Whether the edges of a pair come from the body of a callee.
    pub fn has(&self, a: usize, b: usize) -> bool {
        let has = |all: &[usize], access: usize| all.binary_search(&access).is_ok();
        self.loops.iter().any(|(members, calls)| has(members, a) && has(members, b) && (has(calls, a) || has(calls, b)))
    }

    /// Explains a pair that it [has](Self::has), given the edges that attributes allow.
    pub fn explain(&self, [a, b]: [usize; 2], accesses: [AddressNotes; 2], wide: Vec<Dependence>) -> Explanation {
        let (mut dependences, mut blamed) = (Vec::new(), Vec::new());
        for (source, sink) in [(a, b), (b, a)].into_iter().dedup() {
            let edges = self.between(source, sink, wide.iter().filter(|edge| edge.source == source).cloned().collect());
            let blame = self.found.get(&(source, sink)).and_then(|found| found.blame.as_ref());
            blamed.extend(blame.filter(|_| !edges.is_empty()).map(|blame| &blame.1));
            dependences.extend(edges.into_iter().map(|edge| (edge, None)));
        }
        let test = match &blamed[..] {
            [] => "the body of the callee: none of its accesses conflicts".into(),
            _ => format!("the body of the callee: {}", blamed.iter().unique().join("; ")),
        };
        Explanation { accesses, test, dependences }
    }

    /// The edges of a pair that it [has](Self::has), given those that attributes allow.
    fn between(&self, source: usize, sink: usize, wide: Vec<Dependence>) -> Vec<Dependence> {
        let found = self.found.get(&(source, sink)).filter(|_| !wide.is_empty()).into_iter().flat_map(|own| &own.edges);
        let edge = |(kind, reason, vectors): &(Kind, Option<Reason>, Vec<Vector>)| Dependence {
            source,
            sink,
            kind: *kind,
            reason: *reason,
            vectors: vectors.iter().cloned().sorted().collect(),
        };
        let mut edges = found.map(edge).collect_vec();
        // Pairs of reads were not looked for.
        if let Some(reads) = wide.into_iter().find(|edge| edge.kind == Kind::Input) {
            edges.retain(|edge| edge.kind != Kind::Input);
            edges.push(reads);
        }
        edges.sort_by_key(|edge| edge.kind);
        edges
    }

    /// Puts its edges in the place of those that attributes allow.
    pub fn narrow(&self, analysis: &mut Analysis) {
        for (members, calls) in &self.loops {
            let pairs = itertools::iproduct!(calls, members).flat_map(|(&call, &other)| [(call, other), (other, call)]);
            let narrowed = |(source, sink)| (source, sink, self.between(source, sink, analysis.between(source, sink)));
            // An access shares any base with itself, so its edges to itself have to be stored too.
            let loops =
                members.iter().filter(|own| !calls.contains(own)).map(|&own| (own, own, analysis.between(own, own)));
            for (source, sink, edges) in pairs.unique().map(narrowed).chain(loops).collect_vec() {
                analysis.stored.tested[source].retain(|edge| edge.sink != sink);
                analysis.stored.tested[source].extend(edges);
            }
            for &access in members {
                analysis.stored.tested[access].sort_by_key(|edge| (edge.sink, edge.kind));
                let shared = if calls.contains(&access) { &members[..] } else { &[access] };
                analysis.stored.bases[access].extend(shared.iter().map(|&other| Base::Callees(other)));
            }
        }
    }
}

impl Found {
    fn add(&mut self, kind: Kind, reason: Option<Reason>, vector: Vector) {
        let Some((_, known, vectors)) = self.edges.iter_mut().find(|own| own.0 == kind) else {
            return self.edges.push((kind, reason, vec![vector]));
        };
        *known = Reason::of_both(*known, reason);
        if !vectors.iter().any(|other| covers(other, &vector)) {
            vectors.retain(|other| !covers(&vector, other));
            vectors.push(vector);
        }
    }
}

/// A vector in its first loops, with no check.
fn outermost(vector: &Vector, depth: usize) -> Vector {
    let is_carried = vector.direction[..depth].iter().any(|&direction| direction != Direction::Equal);
    Vector {
        direction: vector.direction[..depth].into(),
        distance: vector.distance[..depth].into(),
        min_distance: vector.min_distance.filter(|_| is_carried),
        unless: Default::default(),
    }
}

/// `store x[j] in scale (solve.c:12)`; `None` for an access of the caller.
fn describe(scev: &mut Scev<'_>, copy: &Copy<'_, '_>, access: usize, instruction: ValueId) -> Option<String> {
    let (module, origin, value) =
        (copy.accesses.names.module, copy.inlined.origin(instruction)?, &copy.inlined.function[instruction]);
    let what = notes::reference(copy.accesses, scev, access)
        .map_or_else(|| format!("`{}`", value.text), |place| format!("{} {place}", value.opcode()));
    let place = value.location.and_then(|id| module.location(id)).map(|at| format!(" ({}:{})", at.file, at.line));
    let function = module.source_name(origin.function).unwrap_or_else(|| module[origin.function].name.clone());
    Some(format!("{what} in {function}{}", place.unwrap_or_default()))
}
