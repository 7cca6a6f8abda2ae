//! What is kept of a dependence graph, from which all of its edges can be built.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use typed_index_collections::TiVec;

use crate::access::{AliasResult, Group, Layout, Region};
use crate::checks::Separation;
use crate::report::{AccessId, Dependence};

/// What two accesses have in common if their edges are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Base {
    Address(Group),
    /// This access has it, and so has each call whose callee's accesses were compared with it.
    Callees(AccessId),
}

/// The region of an access, and its position among the members of that.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Membership {
    pub region: u32,
    pub position: u32,
}

#[derive(Debug)]
pub(crate) struct StoredGraph {
    pub layout: std::sync::Arc<Layout>,
    pub regions: Vec<Region>,
    /// By access; `None` for one that is out of scope.
    pub membership: TiVec<AccessId, Option<Membership>>,
    /// By access, the groups of its locations. Only accesses that share one are compared by address.
    pub bases: TiVec<AccessId, SmallVec<[Base; 1]>>,
    /// The edges of pairs that share a base, by source and sorted by sink.
    pub tested: TiVec<AccessId, Vec<Dependence>>,
    /// By pair, the lesser id first.
    pub separations: FxHashMap<(AccessId, AccessId), Separation>,
    pub assumes_no_overlap: bool,
}

impl StoredGraph {
    /// What aliasing says of a pair in scope.
    pub fn alias(&self, source: AccessId, sink: AccessId) -> Option<AliasResult> {
        let from = self.membership.get(source).copied().flatten()?;
        let to = self.membership.get(sink).copied().flatten()?;
        if from.region != to.region {
            return None;
        }
        self.regions[from.region as usize].alias(from.position as usize, to.position as usize)
    }

    pub fn shares_base(&self, a: AccessId, b: AccessId) -> bool {
        self.bases[a].iter().any(|base| self.bases[b].contains(base))
    }
}
