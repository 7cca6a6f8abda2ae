//! Dependences as JSON.

use std::cell::Cell;

use depan::{Analysis, Direction};
use itertools::Either;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};

/// How many distinct lists of vectors keep their text.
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
    #[schemars(with = "Vec<Vector>")]
    vectors: &'a RawValue,
}

/// A direction vector over the common loops, outermost first.
#[derive(Serialize, JsonSchema)]
struct Vector<'a> {
    /// The source's iteration number against the sink's: `<`, `=`, `>` or `*`.
    direction: Vec<&'static str>,
    /// The sink's iteration less the source's, where that is one constant.
    distance: &'a [Option<i64>],
    /// A lower bound on the distance in the carrying loop, if there is one.
    min_distance: Option<u64>,
    /// Ids of checks. If each holds at every entry to its loop, this vector does not occur. Empty: no check removes it.
    unless: &'a [usize],
}

impl<'a> Dependence<'a> {
    /// `dependence`, given the [`vectors_text`] of its vectors.
    fn new(dependence: &depan::Dependence, vectors: &'a RawValue) -> Self {
        let &depan::Dependence { source, sink, kind, reason, .. } = dependence;
        Self { source, sink, kind: kind.name(), reason: reason.map(|reason| reason.name()), vectors }
    }
}

fn vectors_text(vectors: &[depan::Vector]) -> serde_json::Result<Box<RawValue>> {
    let vectors = vectors.iter().map(|vector| Vector {
        direction: vector.direction.iter().copied().map(Direction::name).collect(),
        distance: &vector.distance,
        min_distance: vector.min_distance,
        unless: &vector.unless,
    });
    to_raw_value(&vectors.collect::<Vec<_>>())
}

/// Serializes one dependence by itself.
pub fn serialize_one<S: Serializer>(dependence: &depan::Dependence, serializer: S) -> Result<S::Ok, S::Error> {
    Dependence::new(dependence, &vectors_text(&dependence.vectors).map_err(S::Error::custom)?).serialize(serializer)
}

/// The dependences of a function, which exist one at a time while they are serialized.
pub struct Edges<'a> {
    analysis: &'a Analysis,
    known_only: bool,
    written: Cell<u64>,
}

impl<'a> Edges<'a> {
    pub fn new(analysis: &'a Analysis, known_only: bool) -> Self {
        Self { analysis, known_only, written: Cell::new(0) }
    }

    pub fn written(&self) -> u64 {
        self.written.get()
    }
}

impl Serialize for Edges<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let dependences = match self.known_only {
            true => Either::Left(self.analysis.known_dependences()),
            false => Either::Right(self.analysis.dependences()),
        };
        // Millions of edges share a few lists of vectors, which are most of their text.
        let mut texts: FxHashMap<Vec<depan::Vector>, Box<RawValue>> = FxHashMap::default();
        let mut list = serializer.serialize_seq(None)?;
        for dependence in dependences {
            self.written.update(|count| count + 1);
            if let Some(text) = texts.get(&dependence.vectors) {
                list.serialize_element(&Dependence::new(&dependence, text))?;
                continue;
            }
            let text = vectors_text(&dependence.vectors).map_err(S::Error::custom)?;
            list.serialize_element(&Dependence::new(&dependence, &text))?;
            if texts.len() == CACHE_SIZE {
                texts.clear();
            }
            texts.insert(dependence.vectors, text);
        }
        list.end()
    }
}
