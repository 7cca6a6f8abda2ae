//! Holds the dependence graph to the conflicts of a run.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use depan::{AccessId, Analysis, CheckId, Dependence, Direction, Int, PairAnswer, Scope, Vector};
use depan_interp as interp;
use depan_interp::{Observer, State, Trace, Value};
use depan_ir::{LoopId, ValueId};

use crate::Tally;

/// Evaluates each check of the graph at every entry to its loop.
#[derive(Clone)]
pub struct Checks<'a> {
    pub analysis: &'a Analysis,
    pub passed: Vec<bool>,
    /// The ids of those checks. One that only plans use may read what is not yet loaded.
    in_graph: BTreeSet<CheckId>,
}

impl<'a> Checks<'a> {
    pub fn new(analysis: &'a Analysis) -> Self {
        let mut in_graph: BTreeSet<_> =
            analysis.loops.iter().flat_map(|verdict| verdict.checks.iter().copied()).collect();
        for edge in analysis.dependences() {
            in_graph.extend(edge.vectors.iter().flat_map(|vector| vector.unless.iter().copied()));
        }
        Self { analysis, passed: vec![true; analysis.checks.len()], in_graph }
    }
}

impl Observer for Checks<'_> {
    fn loop_entered(&mut self, state: &State, id: LoopId) {
        let value_of = |value: ValueId, signed: bool| match state.value(value).expect("a check reads what is defined") {
            Value::Int(int) => Some(Int::from(if signed { int.signed() } else { int.unsigned() })),
            Value::Pointer(pointer) => Some(pointer.address.into()),
            _ => None,
        };
        for &check_id in &self.in_graph {
            let (check, passed) = (&self.analysis[check_id], &mut self.passed[check_id.index()]);
            if check.in_loop == Some(id) {
                *passed &= check.condition.evaluate(&value_of).is_some_and(|value| !value.is_zero());
            }
        }
    }
}

fn direction_of(seen: interp::Direction) -> Direction {
    match seen {
        interp::Direction::Less => Direction::Less,
        interp::Direction::Equal => Direction::Equal,
        interp::Direction::Greater => Direction::Greater,
    }
}

/// Whether a vector allows two instances that are at these distances.
fn allows(claimed: &Vector, distances: &[i64]) -> bool {
    let allows_at = |level: usize| {
        let direction = match distances[level].cmp(&0) {
            Ordering::Greater => Direction::Less,
            Ordering::Equal => Direction::Equal,
            Ordering::Less => Direction::Greater,
        };
        [Direction::Any, direction].contains(&claimed.direction[level])
            && claimed.distance[level].is_none_or(|distance| distance == distances[level])
    };
    let least = claimed.min_distance.zip(claimed.carrying_level());
    claimed.direction.len() == distances.len()
        && (0..distances.len()).all(allows_at)
        && least.is_none_or(|(least, level)| i128::from(distances[level]) >= i128::from(least))
}

fn covers(claimed: &Vector, seen: &interp::Vector) -> bool {
    seen.combinations.iter().all(|distances| allows(claimed, distances))
}

/// Distances that occurred and that no vector allows. The edges of a call may have a vector for each distance.
fn first_missed<'c>(claimed: &[&Vector], conflict: &'c interp::Conflict) -> Option<&'c [i64]> {
    let mut occurred = conflict.vectors.iter().flat_map(|seen| &seen.combinations).map(Vec::as_slice);
    occurred.find(|distances| !claimed.iter().any(|vector| allows(vector, distances)))
}

fn kind_of(conflict: &interp::Conflict) -> depan::Kind {
    match conflict.kind {
        interp::Kind::Flow => depan::Kind::Flow,
        interp::Kind::Anti => depan::Kind::Anti,
        _ => depan::Kind::Output,
    }
}

fn access_of(analysis: &Analysis, instruction: ValueId) -> AccessId {
    analysis.access_of(instruction).expect("every access is listed")
}

/// An untested pair has none, so a conflict that a run shows in it counts as missed.
fn edges_from_to(analysis: &Analysis, source: AccessId, sink: AccessId) -> Vec<Dependence> {
    let PairAnswer::Dependent(mut edges) = analysis.pair(source, sink) else { return Vec::new() };
    edges.retain(|edge| edge.source == source);
    edges
}

pub fn judge_conflicts(
    analysis: &Analysis,
    scope: Scope,
    trace: &Trace<'_>,
    passed: &[bool],
    tally: &mut Tally,
) -> Result<(), String> {
    let is_removed =
        |vector: &Vector| !vector.unless.is_empty() && vector.unless.iter().all(|&check| passed[check.index()]);
    for conflict in
        trace.conflicts().into_iter().filter(|conflict| scope == Scope::Function || !conflict.loops.is_empty())
    {
        let (source, sink) = (access_of(analysis, conflict.source), access_of(analysis, conflict.sink));
        let edges = edges_from_to(analysis, source, sink);
        let of_kind = edges.iter().filter(|edge| edge.kind == kind_of(&conflict));
        let claimed: Vec<_> =
            of_kind.flat_map(|edge| edge.vectors.iter()).filter(|vector| !is_removed(vector)).collect();
        tally.vectors += conflict.vectors.len() as u64;
        if let Some(distances) = first_missed(&claimed, &conflict) {
            return Err(format!("missed {source} -> {sink} at {distances:?}; claimed {claimed:?}"));
        }
    }
    tally.vectors_removed_by_checks +=
        analysis.dependences().flat_map(|edge| edge.vectors.to_vec()).filter(is_removed).count() as u64;
    Ok(())
}

type Edges = BTreeMap<(AccessId, AccessId, depan::Kind), BTreeSet<Vec<Direction>>>;

/// On a program whose one run shows everything, no direction may be claimed that it lacks, and no constant distance lost.
pub fn judge_exactness(analysis: &Analysis, trace: &Trace<'_>) -> Result<(), String> {
    let mut seen = Edges::new();
    for conflict in trace.conflicts() {
        let (source, sink, kind) =
            (access_of(analysis, conflict.source), access_of(analysis, conflict.sink), kind_of(&conflict));
        let directions =
            conflict.vectors.iter().map(|vector| vector.directions.iter().copied().map(direction_of).collect());
        seen.insert((source, sink, kind), directions.collect());
        for claimed in edges_from_to(analysis, source, sink)
            .iter()
            .filter(|edge| edge.kind == kind)
            .flat_map(|edge| edge.vectors.iter())
        {
            let covered: Vec<_> = conflict.vectors.iter().filter(|vector| covers(claimed, vector)).collect();
            for (level, distance) in claimed.distance.iter().enumerate() {
                let ends: BTreeSet<i64> = covered
                    .iter()
                    .flat_map(|vector| [*vector.distances[level].start(), *vector.distances[level].end()])
                    .collect();
                let least_differs = claimed.carrying_level() == Some(level)
                    && ends.first().map(|&least| least as u64) != claimed.min_distance;
                if (ends.len() == 1 && distance.is_none()) || least_differs {
                    return Err(format!("{source} -> {sink}: {claimed:?} has distances {ends:?} at level {level}"));
                }
            }
        }
    }
    for edge in analysis.dependences() {
        let expand = |so_far: Vec<Vec<Direction>>, &direction: &Direction| {
            let choices = if direction == Direction::Any { &Direction::ALL[..3] } else { &[direction] };
            so_far
                .iter()
                .flat_map(|prefix| choices.iter().map(move |&choice| [&prefix[..], &[choice]].concat()))
                .collect()
        };
        let claimed: BTreeSet<_> =
            edge.vectors.iter().flat_map(|vector| vector.direction.iter().fold(vec![Vec::new()], expand)).collect();
        let real = seen.get(&(edge.source, edge.sink, edge.kind));
        if real != Some(&claimed) {
            return Err(format!(
                "loose {} -> {} ({:?}): claimed {claimed:?}, saw {real:?}",
                edge.source, edge.sink, edge.reason
            ));
        }
    }
    Ok(())
}

/// The compact form must leave no edge out.
pub fn judge_compact_form(analysis: &Analysis) -> Result<(), String> {
    let known: BTreeSet<_> = analysis.known_dependences().map(|edge| (edge.source, edge.sink, edge.kind)).collect();
    let is_grouped = |a: AccessId, b: AccessId| {
        analysis.unknown_groups().iter().any(|group| group.left.contains(&a) && group.right.contains(&b))
    };
    let mut edges = analysis.dependences().map(|edge| (edge.source, edge.sink, edge.kind));
    let lost = edges.find(|edge @ &(a, b, _)| !known.contains(edge) && !is_grouped(a, b) && !is_grouped(b, a));
    lost.map_or(Ok(()), |edge| Err(format!("the compact form lacks {edge:?}")))
}

#[test]
fn a_claim_that_leaves_out_a_distance_between_two_others_is_caught() {
    // `x = a[i]; a[i + 1 + i % 3] = 0;`
    let text = "define void @f(ptr %a) {
        entry:
          br label %loop
        loop:
          %i = phi i64 [ 0, %entry ], [ %next, %loop ]
          %from = getelementptr inbounds i8, ptr %a, i64 %i
          %x = load i8, ptr %from
          %next = add nuw nsw i64 %i, 1
          %gap = urem i64 %i, 3
          %index = add nuw nsw i64 %next, %gap
          %to = getelementptr inbounds i8, ptr %a, i64 %index
          store i8 0, ptr %to
          %more = icmp ult i64 %next, 16
          br i1 %more, label %loop, label %done
        done:
          ret void
        }";
    let module = depan_ir::parse(text).unwrap();
    let (function, flow) = (&module.functions[0], depan_ir::ControlFlow::new(&module.functions[0]));
    let pointer = interp::Argument::Pointer { buffer: 0, offset: 0 };
    let input = interp::Input::new(vec![pointer], vec![interp::Buffer::new(32, interp::Fill::Random)]);
    let mut trace = Trace::new(function, &flow);
    assert!(interp::Interpreter::new(&module, function, &flow).run(&input, &mut trace).is_defined());
    let conflict = trace.conflicts().into_iter().find(|conflict| conflict.kind == interp::Kind::Flow).unwrap();

    let analysis = depan::analyse(&module, function, &depan::Options::default());
    let at_distance = |distance: i64| {
        let mut vector = edges_from_to(&analysis, AccessId::new(1), AccessId::new(0))[0].vectors[0].clone();
        vector.distance[0] = Some(distance);
        vector
    };
    let [one, two, three] = [1, 2, 3].map(at_distance);
    assert_eq!(first_missed(&[&one, &two, &three], &conflict), None);
    assert_eq!(first_missed(&[&one, &three], &conflict), Some(&[2][..]));
}
