//! Holds the dependence graph to the conflicts of a run.

use std::collections::{BTreeMap, BTreeSet};

use depan::{Analysis, Direction, Int, Scope, Vector};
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
    in_graph: BTreeSet<usize>,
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
        for &number in &self.in_graph {
            let (check, passed) = (&self.analysis.checks[number], &mut self.passed[number]);
            if check.in_loop == Some(id.index()) {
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

fn covers(claimed: &Vector, seen: &interp::Vector) -> bool {
    let levels = claimed.direction.iter().zip(&claimed.distance).zip(seen.directions.iter().zip(&seen.distances));
    let least = claimed.min_distance.zip(claimed.carrying_level());
    claimed.direction.len() == seen.directions.len()
        && least.is_none_or(|(least, level)| i128::from(*seen.distances[level].start()) >= i128::from(least))
        && levels.into_iter().all(|((&direction, distance), (&seen, range))| {
            (direction == Direction::Any || direction == direction_of(seen))
                && distance.is_none_or(|distance| *range == (distance..=distance))
        })
}

/// A vector for the least and one for the greatest distance at a level. The edges of a call may list distances one by one.
fn split(seen: &interp::Vector, level: usize) -> impl Iterator<Item = interp::Vector> {
    [*seen.distances[level].start(), *seen.distances[level].end()].into_iter().map(move |distance| {
        let mut part = seen.clone();
        part.distances[level] = distance..=distance;
        part
    })
}

fn kind_of(conflict: &interp::Conflict) -> depan::Kind {
    match conflict.kind {
        interp::Kind::Flow => depan::Kind::Flow,
        interp::Kind::Anti => depan::Kind::Anti,
        _ => depan::Kind::Output,
    }
}

fn access_of(analysis: &Analysis, instruction: ValueId) -> usize {
    analysis.accesses.iter().position(|access| access.instruction == instruction).expect("every access is listed")
}

pub fn judge_conflicts(
    analysis: &Analysis,
    scope: Scope,
    trace: &Trace<'_>,
    passed: &[bool],
    tally: &mut Tally,
) -> Result<(), String> {
    let is_removed = |vector: &Vector| !vector.unless.is_empty() && vector.unless.iter().all(|&check| passed[check]);
    for conflict in
        trace.conflicts().into_iter().filter(|conflict| scope == Scope::Function || !conflict.loops.is_empty())
    {
        let (source, sink) = (access_of(analysis, conflict.source), access_of(analysis, conflict.sink));
        let edges = analysis.between(source, sink);
        let claimed: Vec<_> =
            edges.iter().filter(|edge| edge.kind == kind_of(&conflict)).flat_map(|edge| edge.vectors.iter()).collect();
        for seen in &conflict.vectors {
            tally.vectors += 1;
            let is_covered = |seen: &interp::Vector| claimed.iter().any(|own| !is_removed(own) && covers(own, seen));
            if !is_covered(seen)
                && !(0..seen.distances.len()).any(|level| split(seen, level).all(|part| is_covered(&part)))
            {
                return Err(format!("missed {source} -> {sink} {seen:?}; claimed {claimed:?}"));
            }
        }
    }
    tally.vectors_removed_by_checks +=
        analysis.dependences().flat_map(|edge| edge.vectors.to_vec()).filter(is_removed).count() as u64;
    Ok(())
}

type Edges = BTreeMap<(usize, usize, depan::Kind), BTreeSet<Vec<Direction>>>;

/// On a program whose one run shows everything, no direction may be claimed that it lacks, and no constant distance lost.
pub fn judge_exactness(analysis: &Analysis, trace: &Trace<'_>) -> Result<(), String> {
    let mut seen = Edges::new();
    for conflict in trace.conflicts() {
        let (source, sink, kind) =
            (access_of(analysis, conflict.source), access_of(analysis, conflict.sink), kind_of(&conflict));
        let directions =
            conflict.vectors.iter().map(|vector| vector.directions.iter().copied().map(direction_of).collect());
        seen.insert((source, sink, kind), directions.collect());
        for claimed in
            analysis.between(source, sink).iter().filter(|edge| edge.kind == kind).flat_map(|edge| edge.vectors.iter())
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
    let is_grouped = |a: usize, b: usize| {
        analysis.unknown_groups().iter().any(|group| group.left.contains(&a) && group.right.contains(&b))
    };
    let mut edges = analysis.dependences().map(|edge| (edge.source, edge.sink, edge.kind));
    let lost = edges.find(|edge @ &(a, b, _)| !known.contains(edge) && !is_grouped(a, b) && !is_grouped(b, a));
    lost.map_or(Ok(()), |edge| Err(format!("the compact form lacks {edge:?}")))
}
