//! Dependences as JSON.

use std::collections::hash_map::Entry;
use std::io::{self, Write};
use std::sync::Arc;

use depan::{Direction, Kind, Reason};
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::layout::{Layout, Records};

/// How many distinct endings of an edge keep their text.
const CACHE_SIZE: usize = 4096;

/// Some instance of `source` may run before one of `sink` that touches a common byte.
#[derive(Serialize, JsonSchema)]
pub struct Dependence<'a> {
    /// The id of the access that runs first.
    source: usize,
    /// The id of the access that runs second.
    sink: usize,
    /// `flow`, `anti`, `output` or `input`.
    kind: &'static str,
    /// Why the vectors may be too wide; null if they come from an exact model of the pair.
    reason: Option<&'static str>,
    /// Their union covers every dependent pair of instances.
    vectors: Vec<Vector<'a>>,
}

/// A direction vector over the common loops, outermost first.
#[derive(Serialize, JsonSchema)]
struct Vector<'a> {
    /// The source's iteration number against the sink's: `<`, `=`, `>` or `*`.
    #[serde(serialize_with = "direction_names")]
    #[schemars(with = "Vec<String>")]
    direction: &'a [Direction],
    /// The sink's iteration less the source's, where that is one constant.
    distance: &'a [Option<i64>],
    /// A lower bound on the distance in the carrying loop, if there is one.
    min_distance: Option<u64>,
    /// Ids of checks. If each holds at every entry to its loop, this vector does not occur. Empty: no check removes it.
    unless: &'a [usize],
}

fn direction_names<S: serde::Serializer>(directions: &[Direction], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(directions.iter().map(|direction| direction.name()))
}

impl<'a> From<&'a depan::Dependence> for Dependence<'a> {
    fn from(dependence: &'a depan::Dependence) -> Self {
        let &depan::Dependence { source, sink, kind, reason, ref vectors, .. } = dependence;
        Self::new([source, sink], kind, reason, vectors)
    }
}

impl<'a> Dependence<'a> {
    fn new([source, sink]: [usize; 2], kind: Kind, reason: Option<Reason>, vectors: &'a [depan::Vector]) -> Self {
        let vectors = vectors.iter().map(|vector| Vector {
            direction: &vector.direction,
            distance: &vector.distance,
            min_distance: vector.min_distance,
            unless: &vector.unless,
        });
        Self { source, sink, kind: kind.name(), reason: reason.map(Reason::name), vectors: vectors.collect() }
    }
}

/// Writes `dependences` as the inside of a list, one at a time, and returns how many there were.
///
/// Millions of edges share their vectors and differ only in their two ids, so the text that follows those is serialized once and kept.
pub fn write(
    dependences: impl Iterator<Item = depan::Dependence>,
    layout: Layout,
    out: &mut dyn Write,
) -> io::Result<u64> {
    let mut endings = FxHashMap::default();
    let mut records = Records::new(layout, out);
    for depan::Dependence { source, sink, kind, reason, vectors, .. } in dependences {
        if endings.len() == CACHE_SIZE {
            endings.clear();
        }
        // An entry keeps its vectors alive, so no others can take their address.
        let (_, ending) = match endings.entry((kind, reason, Arc::as_ptr(&vectors))) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let mut text = serde_json::to_vec(&Dependence::new([0, 0], kind, reason, &vectors))?;
                text.drain(..br#"{"source":0,"sink":0"#.len());
                new.insert((vectors, text))
            }
        };
        let batch = records.start()?;
        batch.extend_from_slice(br#"{"source":"#);
        batch.extend_from_slice(itoa::Buffer::new().format(source).as_bytes());
        batch.extend_from_slice(br#","sink":"#);
        batch.extend_from_slice(itoa::Buffer::new().format(sink).as_bytes());
        batch.extend_from_slice(ending);
    }
    records.finish()
}
