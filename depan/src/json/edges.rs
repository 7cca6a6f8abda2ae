//! Dependences as JSON.

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use crate::dependence::Analysis;
use crate::report::{AccessId, CheckId, Direction, Kind, Reason};

/// Some instance of `source` may run before one of `sink` that touches a common byte.
#[derive(Serialize, JsonSchema)]
pub struct Dependence<'a> {
    /// The id of the access that runs first.
    source: AccessId,
    /// The id of the access that runs second.
    sink: AccessId,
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
    unless: &'a [CheckId],
}

fn direction_names<S: Serializer>(directions: &[Direction], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(directions.iter().map(|direction| direction.name()))
}

impl<'a> From<&'a crate::report::Dependence> for Dependence<'a> {
    fn from(dependence: &'a crate::report::Dependence) -> Self {
        let &crate::report::Dependence { source, sink, kind, reason, ref vectors, .. } = dependence;
        Self::new([source, sink], kind, reason, vectors)
    }
}

impl<'a> Dependence<'a> {
    pub fn new(
        [source, sink]: [AccessId; 2],
        kind: Kind,
        reason: Option<Reason>,
        vectors: &'a [crate::report::Vector],
    ) -> Self {
        let vectors = vectors.iter().map(|vector| Vector {
            direction: &vector.direction,
            distance: &vector.distance,
            min_distance: vector.min_distance,
            unless: &vector.unless,
        });
        Self { source, sink, kind: kind.name(), reason: reason.map(Reason::name), vectors: vectors.collect() }
    }
}

/// A list that is built as it is serialized.
pub enum Dependences<'a> {
    Empty,
    All(&'a Analysis),
    /// Those that no unknown group stands for.
    Known(&'a Analysis),
}

impl Serialize for Dependences<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Empty => serializer.collect_seq(None::<Owned>),
            Self::All(analysis) => serializer.collect_seq(analysis.dependences().map(Owned)),
            Self::Known(analysis) => serializer.collect_seq(analysis.known_dependences().map(Owned)),
        }
    }
}

/// Holds an edge while the record that borrows from it is serialized.
struct Owned(crate::report::Dependence);

impl Serialize for Owned {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Dependence::from(&self.0).serialize(serializer)
    }
}
