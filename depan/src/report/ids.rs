//! A type for each kind of id, so that the id of a loop cannot be taken for that of an access or a check.

use depan_ir::LoopId;

use super::access::Access;
use super::check::Check;
use super::dependence::{Dependence, UnknownGroup, Vector};
use super::verdict::{Component, Legality, Loop};

/// An access of one [`Analysis`](crate::Analysis). With [`CheckId`] and [`LoopId`], it is the typed form of the ids that fields hold as
/// `usize`. Each indexes the analysis.
///
/// ```
/// let module = depan::ir::parse("
///     define void @spin(ptr %p) {
///       br label %loop
///     loop:
///       store i8 0, ptr %p
///       br label %loop
///     }")?;
/// let analysis = depan::analyse(&module, &module.functions[0], &Default::default());
/// let edge = analysis.dependences().next().unwrap();
/// let store = &analysis[edge.source_id()];
/// assert!(store.writes && !analysis[store.loop_id().unwrap()].parallel);
/// # Ok::<(), depan::ir::ParseError>(())
/// ```
///
/// A mix-up does not compile:
///
/// ```compile_fail,E0308
/// fn sink_loop<'a>(analysis: &'a depan::Analysis, edge: &depan::Dependence) -> &'a depan::Loop {
///     &analysis[edge.sink_id()]
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AccessId(pub(crate) usize);

/// A run-time check of one [`Analysis`](crate::Analysis).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CheckId(pub(crate) usize);

impl AccessId {
    /// Its position in [`Analysis::accesses`](crate::Analysis::accesses), which is its id in the JSON.
    pub fn index(self) -> usize {
        self.0
    }
}

impl CheckId {
    /// Its position in [`Analysis::checks`](crate::Analysis::checks), which is its id in the JSON.
    pub fn index(self) -> usize {
        self.0
    }
}

impl Access {
    /// [`in_loop`](Self::in_loop), typed.
    pub fn loop_id(&self) -> Option<LoopId> {
        self.in_loop.map(LoopId::new)
    }
}

impl Check {
    /// [`in_loop`](Self::in_loop), typed.
    pub fn loop_id(&self) -> Option<LoopId> {
        self.in_loop.map(LoopId::new)
    }
}

impl Dependence {
    /// [`source`](Self::source), typed.
    pub fn source_id(&self) -> AccessId {
        AccessId(self.source)
    }

    /// [`sink`](Self::sink), typed.
    pub fn sink_id(&self) -> AccessId {
        AccessId(self.sink)
    }
}

impl Vector {
    /// [`unless`](Self::unless), typed.
    pub fn check_ids(&self) -> impl ExactSizeIterator<Item = CheckId> {
        self.unless.iter().copied().map(CheckId)
    }
}

impl Loop {
    /// [`parent`](Self::parent), typed.
    pub fn parent_id(&self) -> Option<LoopId> {
        self.parent.map(LoopId::new)
    }

    /// [`checks`](Self::checks), typed.
    pub fn check_ids(&self) -> impl ExactSizeIterator<Item = CheckId> {
        self.checks.iter().copied().map(CheckId)
    }
}

impl Component {
    /// [`accesses`](Self::accesses), typed.
    pub fn access_ids(&self) -> impl ExactSizeIterator<Item = AccessId> {
        self.accesses.iter().copied().map(AccessId)
    }
}

impl Legality {
    /// [`with`](Self::with), typed.
    pub fn loop_id(&self) -> LoopId {
        LoopId::new(self.with)
    }

    /// [`blocked_by`](Self::blocked_by), typed.
    pub fn access_ids(&self) -> Option<(AccessId, AccessId)> {
        self.blocked_by.map(|(source, sink)| (AccessId(source), AccessId(sink)))
    }
}

impl UnknownGroup {
    /// [`left`](Self::left) and [`right`](Self::right), typed.
    pub fn access_ids(&self) -> [impl ExactSizeIterator<Item = AccessId>; 2] {
        [&self.left, &self.right].map(|side| side.iter().copied().map(AccessId))
    }
}
