//! The order in which each transformation runs the instances of one entry to its loop.

use std::ops::Range;

use depan_ir::{BinaryOp, LoopId, Op, ValueId};
use fastrand::Rng;
use rustc_hash::FxHashSet;

use super::control::onward;
use super::recording::{Entry, Recording};
use super::reductions::Accumulators;
use super::run::Replay;
use super::{Claims, Failure, Order, Part};
use crate::Int;

const THREADS: usize = 3;

pub(super) fn run<'r>(
    replay: &mut Replay<'r>,
    entry: &'r Entry,
    order: &Order,
    claims: &'r Claims,
) -> Result<(), Failure> {
    replay.enter(entry, claims);
    let workers = workers(order, entry.count());
    let reductions = claims.reductions.iter().map(|claim| Accumulators::new(replay, entry, claim, &workers));
    let reductions = reductions.collect::<Result<Vec<_>, _>>()?;
    match *order {
        Order::Regrouped { .. } => replay.run_rest(entry.span()),
        Order::Shuffled { seed } => interleave(replay, entry, &workers, seed),
        Order::Interchanged { inner, by } => {
            for row in replay.recording.entries_within(inner, entry.span()) {
                for reduction in reductions.iter() {
                    reduction.share_with(replay, row);
                }
            }
            interchange(replay, entry, 0..entry.count(), inner, by)
        }
        // Each copy of the inner loop keeps its own phis, so a partial value that leaves it stays what it is.
        Order::Jammed { inner, .. } => (0..entry.count()).step_by(workers.len()).try_for_each(|first| {
            interchange(replay, entry, first..entry.count().min(first + workers.len()), inner, None)
        }),
        Order::Fused(second) => fuse(replay, entry, second),
        Order::Distributed(ref parts) => distribute(replay, entry, parts),
    }?;
    replay.run_rest(entry.span())?;
    reductions.iter().try_for_each(|reduction| reduction.combine(replay))
}

/// The iterations that each lane or thread runs, in its order.
fn workers(order: &Order, count: usize) -> Vec<Vec<usize>> {
    let mut iterations: Vec<_> = (0..count).collect();
    let workers = match *order {
        Order::Regrouped { width } | Order::Jammed { factor: width, .. } => width.clamp(1, count as u64) as usize,
        Order::Shuffled { seed } => {
            let mut rng = Rng::with_seed(seed);
            iterations.sort_by_cached_key(|_| rng.u32(..));
            THREADS
        }
        Order::Interchanged { .. } => count,
        Order::Fused(_) | Order::Distributed(_) => 1,
    };
    (0..workers).map(|worker| iterations.iter().copied().skip(worker).step_by(workers).collect()).collect()
}

fn interleave(replay: &mut Replay<'_>, entry: &Entry, workers: &[Vec<usize>], seed: u64) -> Result<(), Failure> {
    let instances =
        |iterations: &Vec<usize>| iterations.clone().into_iter().flat_map(|number| entry.iteration(number)).peekable();
    let mut rng = Rng::with_seed(seed);
    let mut threads = workers.iter().map(instances).collect::<Vec<_>>();
    while !threads.is_empty() {
        let chosen = rng.u32(..threads.len() as u32) as usize;
        for at in threads[chosen].by_ref().take(rng.u32(1..24) as usize) {
            replay.run(at)?;
        }
        threads.retain_mut(|thread| thread.peek().is_some());
    }
    Ok(())
}

/// Runs these iterations with the inner loop outermost.
fn interchange(
    replay: &mut Replay<'_>,
    entry: &Entry,
    iterations: Range<usize>,
    inner: LoopId,
    by: Option<ValueId>,
) -> Result<(), Failure> {
    let recording = replay.recording;
    let mut rows = Vec::new();
    for iteration in iterations.clone().map(|number| entry.iteration(number)) {
        match recording.entries_within(inner, iteration.clone()).collect::<Vec<_>>()[..] {
            [] => replay.run_rest(iteration.start..start_of_rest(recording, entry, iteration, inner))?,
            [row] => {
                replay.run_rest(iteration.start..row.span().start)?;
                rows.push(row);
            }
            _ => return Err(Failure::Skipped("an inner loop is entered twice in one iteration")),
        }
    }
    let numbers = || rows.iter().map(|row| (0..row.count() as i128).collect()).collect();
    let columns: Vec<Vec<i128>> = by.and_then(|counter| positions(recording, &rows, counter)).unwrap_or_else(numbers);
    let mut cells = Vec::new();
    for (row, columns) in rows.iter().zip(columns) {
        cells.extend(columns.into_iter().enumerate().map(|(number, column)| (column, row.iteration(number))));
    }
    cells.sort_by_key(|cell| cell.0);
    for cell in cells {
        replay.run_rest(cell.1)?;
    }
    replay.run_rest(entry.bounds[iterations.start]..entry.bounds[iterations.end])
}

/// Where an iteration that skips the inner loop comes to the code that follows that loop.
fn start_of_rest(recording: &Recording<'_>, entry: &Entry, iteration: Range<usize>, inner: LoopId) -> usize {
    let flow = recording.interpreter.flow;
    let mut after = FxHashSet::default();
    let mut pending = vec![flow[inner].header];
    while let Some(block) = pending.pop() {
        pending
            .extend(onward(flow, entry.id, block).filter(|&next| next != flow[entry.id].header && after.insert(next)));
    }
    iteration.clone().find(|&at| after.contains(&recording.instances[at].block)).unwrap_or(iteration.end)
}

/// For each row, how far a counter is along its way in each iteration; `None` unless it keeps to one direction.
fn positions(recording: &Recording<'_>, rows: &[&Entry], counter: ValueId) -> Option<Vec<Vec<i128>>> {
    let bits = |row: &Entry, number| {
        recording.instances[recording.phi_in(row, number, counter)]
            .value
            .as_ref()?
            .to_bits(recording.memory.pointer_width)
    };
    let origin = bits(rows.first()?, 0)?;
    // A counter that goes a quarter of the way round its type may have wrapped.
    let position = |row, number| {
        let distance = bits(row, number)?.wrapping(BinaryOp::Sub, &origin);
        let is_small = distance.width() > 2 && distance.fits(distance.width() - 2, true);
        if is_small { distance.to_i128() } else { None }
    };
    let positions = rows.iter().map(|row| (0..row.count()).map(|number| position(row, number)).collect());
    let mut positions: Vec<Vec<i128>> = positions.collect::<Option<_>>()?;
    let direction = positions.iter().find_map(|row| Some((row.get(1)? - row[0]).signum()))?;
    for position in positions.iter_mut().flatten() {
        *position *= direction;
    }
    positions.iter().all(|row| row.is_sorted_by(|a, b| a < b)).then_some(positions)
}

fn fuse(replay: &mut Replay<'_>, first: &Entry, second: LoopId) -> Result<(), Failure> {
    let recording = replay.recording;
    let flow = replay.recording.interpreter.flow;
    let function = recording.interpreter.function;
    let instances = &recording.instances;
    let is_between = |&at: &usize| {
        let block = instances[at].block;
        (flow.order_of(flow[first.id].header)..flow.order_of(flow[second].header)).contains(&flow.order_of(block))
            && !flow.contains(first.id, block)
    };
    let gap = first.span().end..first.span().end + (first.span().end..instances.len()).take_while(is_between).count();
    let Some(second) = recording.entries_within(second, gap.end..gap.end + 1).next() else { return Ok(()) };
    // A closed form stands for a value that moves in even steps, or that needs no more from memory than such values.
    let is_even_load = |at: usize| {
        matches!(function[instances[at].id].op, Op::Load(_)) && moves_evenly(recording, first, instances[at].id)
    };
    let operands = instances[gap.start..second.span().end].iter().flat_map(|user| &user.operands);
    for at in operands.filter_map(|&(_, source)| source).filter(|at| first.span().contains(at)) {
        if is_even_load(at) || instances[at].effects.is_empty() && moves_evenly(recording, first, instances[at].id) {
            replay.values[at].clone_from(&instances[at].value);
        }
    }
    let is_known_on_entry =
        |at: usize| first.span().contains(&at) && (instances[at].effects.is_empty() || is_even_load(at));
    for at in gap {
        replay.run_after(at, is_known_on_entry)?;
    }
    for number in 0..first.count().max(second.count()) {
        if number < first.count() {
            replay.run_rest(first.iteration(number))?;
        }
        if number < second.count() {
            for at in second.iteration(number) {
                replay.run_after(at, is_known_on_entry)?;
            }
        }
    }
    Ok(())
}

/// Whether the results of an instruction in one entry are equally far apart.
fn moves_evenly(recording: &Recording<'_>, entry: &Entry, id: ValueId) -> bool {
    let instances = recording.instances[entry.span()].iter().filter(|instance| instance.id == id);
    let bits: Option<Vec<_>> =
        instances.map(|instance| instance.value.as_ref()?.to_bits(recording.memory.pointer_width)).collect();
    let step = |from: &Int, to: &Int| to.wrapping(BinaryOp::Sub, from);
    bits.is_some_and(|bits| bits.array_windows().all(|[a, b, c]| step(a, b) == step(b, c)))
}

/// Each loop computes the values that its accesses need, and takes from earlier loops those that they loaded.
fn distribute(replay: &mut Replay<'_>, entry: &Entry, parts: &[Part]) -> Result<(), Failure> {
    let instances = &replay.recording.instances;
    let is_computed = |at: usize| instances[at].effects.is_empty();
    for part in parts {
        for number in 0..entry.count() {
            let iteration = entry.iteration(if part.is_free { entry.count() - 1 - number } else { number });
            for at in iteration.filter(|&at| part.accesses.contains(&instances[at].id)) {
                replay.run_after(at, is_computed)?;
            }
        }
    }
    Ok(())
}
