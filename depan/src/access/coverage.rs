//! The nests of a function that are analysed.

use depan_ir::{ControlFlow, LoopId};

use super::layout::Place;

/// How much is found out about a nest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Detail {
    /// Only what aliasing says of its accesses.
    Aliasing,
    Addresses,
    /// Its pairs are tested, and its loops judged.
    Full,
}

/// By default, the whole function.
#[derive(Clone, Debug, Default)]
pub(crate) struct Coverage {
    by_loop: Option<Vec<Detail>>,
}

impl Coverage {
    /// The nests that have these loops. With `needs_all_addresses`, the accesses of the other nests still get theirs.
    pub fn of_nests(flow: &ControlFlow, loops: impl IntoIterator<Item = LoopId>, needs_all_addresses: bool) -> Self {
        let mut by_loop = vec![Detail::Aliasing; flow.loop_count()];
        for id in loops {
            by_loop[flow.nest_of(flow[id].header)[0].index()] = Detail::Full;
        }
        let mut nest_before = Detail::Aliasing;
        for id in flow.loop_ids() {
            if let Some(parent) = flow[id].parent {
                by_loop[id.index()] = by_loop[parent.index()];
                continue;
            }
            // The test of fusion compares the addresses of a nest with those of the next.
            if by_loop[id.index()] != Detail::Full && (needs_all_addresses || nest_before == Detail::Full) {
                by_loop[id.index()] = Detail::Addresses;
            }
            nest_before = by_loop[id.index()];
        }
        Self { by_loop: Some(by_loop) }
    }

    pub fn is_judged(&self, id: LoopId) -> bool {
        self.by_loop.as_ref().is_none_or(|by_loop| by_loop[id.index()] == Detail::Full)
    }

    /// Unless the whole function is covered, code outside loops is not tested, though it keeps its addresses.
    pub fn is_tested(&self, place: &Place) -> bool {
        place.loops.first().map_or(self.by_loop.is_none(), |&id| self.is_judged(id))
    }

    pub fn needs_address(&self, place: &Place) -> bool {
        self.by_loop
            .as_ref()
            .zip(place.loops.first())
            .is_none_or(|(by_loop, id)| by_loop[id.index()] != Detail::Aliasing)
    }
}
