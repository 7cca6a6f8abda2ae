//! A core as it stands, in a form that can go to another thread.

use super::Scev;
use super::memos::Memos;
use crate::code::Code;
use crate::expr::Arena;
use crate::prover::Prover;
use crate::stats::Stats;

/// All that a core knew at some moment. Unlike the core, it is `Send`.
pub struct Snapshot<'a> {
    code: Code<'a>,
    arena: Arena,
    prover: Prover<'a>,
    memos: Memos,
}

impl<'a> Snapshot<'a> {
    /// Copies what the core knows.
    pub fn of(scev: &Scev<'a>) -> Self {
        let Scev { code, arena, prover, memos, .. } = scev;
        let prover = prover.clone();
        prover.count(|stats| *stats = Stats::default());
        Self { code: code.clone(), arena: arena.clone(), prover, memos: memos.clone() }
    }

    /// A core in which the expressions, contexts and addresses from before the snapshot mean the same. What it gives out
    /// from then on means nothing to any other. Its [`stats`](Scev::stats) start at zero.
    pub fn fork(&self) -> Scev<'a> {
        let Self { code, arena, prover, memos } = self;
        Scev {
            code: code.clone(),
            arena: arena.clone(),
            prover: prover.clone(),
            memos: memos.clone(),
            given_counts: Default::default(),
        }
    }
}
