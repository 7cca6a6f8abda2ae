//! The times and counts of `--stats`.

use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

#[derive(Clone, Copy)]
pub enum Phase {
    Read,
    Parse,
    ControlFlow,
    /// The part of [`Phase::Report`] that the analysis takes.
    Analyse,
    Report,
}

/// Totals over all inputs and threads.
pub struct Stats {
    start: Instant,
    nanoseconds: [AtomicU64; 5],
    /// Each count's name and sum, in the order first seen.
    counts: Mutex<Vec<(&'static str, u64)>>,
}

impl Stats {
    pub fn new() -> Self {
        Self { start: Instant::now(), nanoseconds: Default::default(), counts: Mutex::default() }
    }

    /// Does `work`, and adds its time to `phase`.
    pub fn time<T>(&self, phase: Phase, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.nanoseconds[phase as usize].fetch_add(start.elapsed().as_nanos() as u64, Ordering::Relaxed);
        result
    }

    pub fn count(&self, additions: &[(&'static str, u64)]) {
        let mut counts = self.counts.lock().unwrap_or_else(PoisonError::into_inner);
        for &(name, addition) in additions {
            match counts.iter_mut().find(|(known, _)| *known == name) {
                Some((_, sum)) => *sum += addition,
                None => counts.push((name, addition)),
            }
        }
    }

    /// Adds the work that one function's SCEV core has done.
    pub fn count_core(&self, core: &depan_scev::Stats) {
        self.count(&[
            ("SCEV queries", core.queries),
            ("SCEV cache hits", core.cache_hits),
            ("induction proofs", core.induction_proofs),
            ("SCEV solver calls", core.solver_calls),
        ]);
    }

    pub fn print(self, threads: usize) {
        let [read, parse, flow, analyse, report] = self.nanoseconds.map(|time| time.into_inner() as f64 / 1e6);
        let total = self.start.elapsed().as_secs_f64() * 1e3;
        let summed = if threads > 1 { format!(", summed over {threads} threads") } else { String::new() };
        let times = [
            ("read", read, ""),
            ("parse", parse, ""),
            ("control flow", flow, &summed),
            ("analyse", analyse, &summed),
            ("write", report - analyse, &summed),
            ("total", total, ""),
        ];
        let counts = self.counts.into_inner().unwrap_or_else(PoisonError::into_inner);
        let times = times.iter().map(|(name, time, remark)| format!("{name:<18}{time:>12.1} ms{remark}\n"));
        let counts = counts.iter().map(|(name, count)| format!("{name:<18}{count:>12}\n"));
        // If standard error is closed, there is nowhere to say so.
        let _ = io::stderr().write_all(times.chain(counts).collect::<String>().as_bytes());
    }
}
