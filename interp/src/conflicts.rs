//! The dependences that a run exhibits.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use depan_ir::{LoopId, ValueId};

use crate::Trace;
use crate::trace::Event;

/// Which of the two accesses write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// A write, then a read.
    Flow,
    /// A read, then a write.
    Anti,
    /// Two writes.
    Output,
}

/// The source's iteration number against the sink's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Direction {
    /// `<`
    Less,
    /// `=`
    Equal,
    /// `>`
    Greater,
}

/// All the times that an instance of `source` ran before an instance of `sink` that touched one of its bytes.
/// A write in between does not remove a conflict.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Conflict {
    /// The earlier instruction.
    pub source: ValueId,
    /// The later instruction.
    pub sink: ValueId,
    /// Which of them wrote.
    pub kind: Kind,
    /// The loops around both, outermost first.
    pub loops: Vec<LoopId>,
    /// One for each combination of directions that occurred, in order.
    pub vectors: Vec<Vector>,
}

/// The pairs of instances of a [`Conflict`] that have the same directions.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Vector {
    /// One for each common loop.
    pub directions: Vec<Direction>,
    /// For each common loop, the least and greatest of the sink's iteration minus the source's.
    pub distances: Vec<RangeInclusive<i64>>,
    /// Each combination of distances that occurred. The ranges may hold others.
    pub combinations: BTreeSet<Vec<i64>>,
}

impl Trace<'_> {
    /// The conflicts of the run, in order of source, sink and kind. The time is quadratic in the number of accesses
    /// to one byte.
    pub fn conflicts(&self) -> Vec<Conflict> {
        let key = |event: &Event| (event.address, event.size, event.instruction, event.writes);
        let mut events: Vec<_> = self.events.iter().collect();
        events.sort_by_key(|event| key(event));
        // The events of a group differ only in time, and are in order of it.
        let groups: Vec<_> = events.chunk_by(|a, b| key(a) == key(b)).collect();
        let mut conflicts = BTreeMap::new();
        for (position, first) in groups.iter().enumerate() {
            self.add_pairs(&mut conflicts, first, first);
            let end = first[0].addresses().end;
            for second in groups[position + 1..].iter().take_while(|second| second[0].address < end) {
                self.add_pairs(&mut conflicts, first, second);
                self.add_pairs(&mut conflicts, second, first);
            }
        }
        let mut conflicts: Vec<Conflict> = conflicts.into_values().collect();
        for conflict in &mut conflicts {
            conflict.vectors.sort_by(|a, b| a.directions.cmp(&b.directions));
        }
        conflicts
    }

    fn add_pairs(
        &self,
        found: &mut BTreeMap<(ValueId, ValueId, Kind), Conflict>,
        sources: &[&Event],
        sinks: &[&Event],
    ) {
        let (first, last) = (sources[0], sinks[sinks.len() - 1]);
        let kind = match (first.writes, last.writes) {
            _ if first.instance >= last.instance => return,
            (false, false) => return,
            (true, false) => Kind::Flow,
            (false, true) => Kind::Anti,
            (true, true) => Kind::Output,
        };
        let (source, sink) = (first.instruction, last.instruction);
        let conflict = found.entry((source, sink, kind)).or_insert_with(|| {
            let shared = self.nest_of(source).into_iter().zip(self.nest_of(sink)).take_while(|(a, b)| a == b);
            Conflict { source, sink, kind, loops: shared.map(|(id, _)| id).collect(), vectors: Vec::new() }
        });
        let mut distances = Vec::new();
        for sink in sinks {
            let earlier = &sources[..sources.partition_point(|source| source.instance < sink.instance)];
            for source in earlier {
                let common = source.iterations.iter().zip(sink.iterations.iter()).take(conflict.loops.len());
                distances.clear();
                distances.extend(common.map(|(&from, &to)| to as i64 - from as i64));
                conflict.add(&distances);
            }
        }
    }
}

impl Conflict {
    fn add(&mut self, distances: &[i64]) {
        let directions = || {
            distances.iter().map(|distance| match distance.cmp(&0) {
                Ordering::Greater => Direction::Less,
                Ordering::Equal => Direction::Equal,
                Ordering::Less => Direction::Greater,
            })
        };
        match self.vectors.iter_mut().find(|vector| directions().zip(&vector.directions).all(|(a, &b)| a == b)) {
            Some(vector) if vector.combinations.contains(distances) => {}
            Some(vector) => {
                vector.combinations.insert(distances.to_vec());
                for (range, &distance) in vector.distances.iter_mut().zip(distances) {
                    *range = distance.min(*range.start())..=distance.max(*range.end());
                }
            }
            None => self.vectors.push(Vector {
                directions: directions().collect(),
                distances: distances.iter().map(|&distance| distance..=distance).collect(),
                combinations: BTreeSet::from([distances.to_vec()]),
            }),
        }
    }
}
