//! What one iteration of an innermost loop has to wait for from the one before. These are guesses, for the cost model.

use depan::transform::{Computation, Dependence, Loop, Node, Schedule, StatementId};
use depan::{Direction, Kind};
use depan_ir::{Flags, FloatOp, Function, Op};
use rustc_hash::FxHashMap;

/// Latencies, in cycles.
const INTEGER_OPERATION: f64 = 1.0;
const FLOAT_OPERATION: f64 = 3.5;
const DIVISION: f64 = 13.0;
const STORE_TO_LOAD: f64 = 6.0;

/// A dependence at least this many iterations long leaves room for a vector.
const FAR: u64 = 8;

/// How the iterations of a loop are tied together.
#[derive(Clone, Copy, Default)]
pub(super) struct Carried {
    /// The fewest cycles between the starts of two iterations.
    pub latency: f64,
    pub prevents_vectors: bool,
    /// Whether two accesses may meet at a distance that is not fixed, so that each has to stay.
    pub is_irregular: bool,
}

/// A way along which a value travels within one iteration.
#[derive(Clone, Copy, Default)]
struct Chain {
    latency: f64,
    /// Whether it has a floating-point operation that may not be regrouped.
    is_strict: bool,
}

pub(super) fn carried_by(function: &Function<'_>, schedule: &Schedule, lp: &Loop) -> Carried {
    let id = lp.axis.of;
    let (crossing, within): (Vec<_>, Vec<_>) =
        lp.open.iter().map(|&position| &schedule.dependences[position]).partition(|dependence| dependence.crosses(id));
    let statements: Vec<_> = lp.body.iter().flat_map(Node::statements).collect();
    let mut carried = Carried::default();
    for dependence in crossing {
        let level = dependence.level(id);
        let is_memory = dependence.is_through_memory();
        let is_harmless = level.distance.is_some() && (level.least_distance >= FAR || dependence.kind == Kind::Anti);
        carried.prevents_vectors |= is_memory && !is_harmless;
        carried.is_irregular |= is_memory && level.distance.is_none() && dependence.source != dependence.sink;
        // Of two accesses that may meet anywhere, most do not.
        let is_regular = level.direction == Direction::Less && (level.distance.is_some() || dependence.is_exact());
        if dependence.kind == Kind::Flow
            && is_regular
            && let Some(chain) = longest_chain(function, schedule, &statements, &within, dependence)
            && (is_memory || chain.is_strict)
        {
            let latency = chain.latency + if is_memory { STORE_TO_LOAD } else { 0.0 };
            carried.latency = carried.latency.max(latency / level.least_distance as f64);
            carried.prevents_vectors |= !is_harmless;
        }
    }
    carried
}

/// The longest way by which the sink of a carried dependence feeds its source.
fn longest_chain(
    function: &Function<'_>,
    schedule: &Schedule,
    statements: &[StatementId],
    within_iteration: &[&Dependence],
    carried: &Dependence,
) -> Option<Chain> {
    let mut chains = FxHashMap::from_iter([(carried.sink, Chain::default())]);
    for &statement in statements {
        let inputs =
            within_iteration.iter().filter(|dependence| dependence.kind == Kind::Flow && dependence.sink == statement);
        let so_far = inputs.filter_map(|dependence| chains.get(&dependence.source).copied());
        let Some(longest) = so_far.max_by(|first, second| first.latency.total_cmp(&second.latency)) else { continue };
        let own = own_chain(function, &schedule.statements[statement].computation);
        chains.insert(
            statement,
            Chain { latency: longest.latency + own.latency, is_strict: longest.is_strict || own.is_strict },
        );
    }
    chains.get(&carried.source).copied()
}

fn own_chain(function: &Function<'_>, computation: &Computation) -> Chain {
    let &Computation::Instruction { instruction, .. } = computation else { return Chain::default() };
    let float = |latency, flags: Flags| Chain { latency, is_strict: !flags.contains(Flags::REASSOC) };
    match &function[instruction].op {
        Op::Load(_) | Op::Store { .. } => Chain::default(),
        Op::Float { op: FloatOp::Div | FloatOp::Rem, .. } => Chain { latency: DIVISION, is_strict: true },
        &Op::Float { flags, .. } => float(FLOAT_OPERATION, flags),
        Op::Call(call) if matches!(function[instruction].ty, depan_ir::Type::Float(_)) => {
            float(FLOAT_OPERATION, call.flags)
        }
        _ => Chain { latency: INTEGER_OPERATION, is_strict: false },
    }
}
