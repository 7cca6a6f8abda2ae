//! A core as it stands, from which several threads can go on.

use super::Scev;
use crate::stats::Stats;

/// All that a core knew at some moment.
pub struct Snapshot<'a>(Scev<'a>);

impl<'a> Snapshot<'a> {
    /// Copies what the core knows.
    pub fn of(scev: &Scev<'a>) -> Self {
        let core = copy(scev);
        core.prover.count(|stats| *stats = Stats::default());
        Self(core)
    }

    /// A core in which the expressions, contexts and addresses from before the snapshot mean the same. What it gives out
    /// from then on means nothing to any other. Its [`stats`](Scev::stats) start at zero.
    pub fn fork(&self) -> Scev<'a> {
        copy(&self.0)
    }
}

/// A core is not `Clone`, since a plain clone would count its work twice.
fn copy<'a>(scev: &Scev<'a>) -> Scev<'a> {
    let Scev { code, arena, prover, memos } = scev;
    Scev { code: code.clone(), arena: arena.clone(), prover: prover.clone(), memos: memos.clone() }
}
