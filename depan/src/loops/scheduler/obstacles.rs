//! What stands in a vectorizer's way besides dependences through memory.

use depan_ir::ValueId;

use crate::loops::analysis::LoopAnalysis;
use crate::report::{Obstacle, Recurrence, RecurrenceKind};

/// Each obstacle, with the first instruction to blame.
pub(super) fn obstacles(analysis: &LoopAnalysis<'_>, recurrences: &[Recurrence]) -> Vec<(Obstacle, Option<ValueId>)> {
    let graph = &analysis.graph;
    let mut obstacles = Vec::new();
    if let Some(call) = analysis.scalar_call {
        obstacles.push((Obstacle::Call, Some(call)));
    }
    let counting_exit = graph.counting_exit();
    if let Some((early_exit, _)) = graph.exits().find(|&(branch, _)| Some(branch) != counting_exit) {
        obstacles.push((Obstacle::EarlyExit, Some(early_exit)));
    }
    if !graph.is_counted() {
        let uncounted_exit = graph.exits().find(|(_, count)| count.exact().is_none());
        obstacles.push((Obstacle::UnknownTripCount, uncounted_exit.map(|(branch, _)| branch)));
    }
    if let Some(recurrence) = recurrences.iter().find(|recurrence| recurrence.kind == RecurrenceKind::Other) {
        obstacles.push((Obstacle::Recurrence, Some(recurrence.phi)));
    }
    if let Some(recurrence) = recurrences.iter().find(|recurrence| recurrence.kind.needs_reassociation()) {
        obstacles.push((Obstacle::Reassociation, Some(recurrence.phi)));
    }
    if graph.has_irreducible_cycle() {
        obstacles.push((Obstacle::Irreducible, None));
    }
    if let Some(access) = graph.wait {
        obstacles.push((Obstacle::Wait, Some(access)));
    }
    obstacles
}
