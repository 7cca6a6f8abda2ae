//! A type for each kind of id, so that the id of a loop cannot be taken for that of an access or a check.

use std::ops::Index;

use depan_ir::{LoopId, ValueId};

use crate::{Access, Analysis, Check, Component, Dependence, Legality, Loop, UnknownGroup, Vector};

/// An access of one [`Analysis`]. With [`CheckId`] and [`LoopId`], it is the typed form of the ids that fields hold as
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
pub struct AccessId(usize);

/// A run-time check of one [`Analysis`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CheckId(usize);

impl AccessId {
    /// Its position in [`Analysis::accesses`], which is its id in the JSON.
    pub fn index(self) -> usize {
        self.0
    }
}

impl CheckId {
    /// Its position in [`Analysis::checks`], which is its id in the JSON.
    pub fn index(self) -> usize {
        self.0
    }
}

impl Index<AccessId> for Analysis {
    type Output = Access;

    fn index(&self, id: AccessId) -> &Access {
        &self.accesses[id.0]
    }
}

impl Index<LoopId> for Analysis {
    type Output = Loop;

    fn index(&self, id: LoopId) -> &Loop {
        &self.loops[id.index()]
    }
}

impl Index<CheckId> for Analysis {
    type Output = Check;

    fn index(&self, id: CheckId) -> &Check {
        &self.checks[id.0]
    }
}

impl Analysis {
    /// Its accesses, in text order.
    pub fn access_ids(&self) -> impl ExactSizeIterator<Item = AccessId> + use<> {
        (0..self.accesses.len()).map(AccessId)
    }

    /// Its loops; a parent comes before its children.
    pub fn loop_ids(&self) -> impl ExactSizeIterator<Item = LoopId> + use<> {
        (0..self.loops.len()).map(LoopId::new)
    }

    /// Its run-time checks.
    pub fn check_ids(&self) -> impl ExactSizeIterator<Item = CheckId> + use<> {
        (0..self.checks.len()).map(CheckId)
    }

    /// The access that an instruction is, if it touches memory. It takes time linear in the number of accesses.
    pub fn access_of(&self, instruction: ValueId) -> Option<AccessId> {
        self.accesses.iter().position(|access| access.instruction == instruction).map(AccessId)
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
