//! How much the runs of a campaign put to the test.

use std::collections::BTreeMap;

use serde_json::{Value, json};

#[derive(Debug, Default)]
pub struct Tally {
    pub programs: u64,
    pub runs: u64,
    pub vectors: u64,
    pub vectors_removed_by_checks: u64,
    /// The programs that are less than exact because a limit was reached, as their edges say.
    pub inexact: u64,
    pub faults: Vec<String>,
    /// By topic, such as `reorderings` or `roles`, how often each of its kinds occurred.
    counts: BTreeMap<&'static str, BTreeMap<&'static str, u64>>,
}

impl Tally {
    pub fn count(&mut self, topic: &'static str, kind: &'static str) {
        self.add(topic, kind, 1);
    }

    fn add(&mut self, topic: &'static str, kind: &'static str, count: u64) {
        *self.counts.entry(topic).or_default().entry(kind).or_default() += count;
    }

    pub fn of(&self, topic: &str, kind: &str) -> u64 {
        self.counts.get(topic).and_then(|kinds| kinds.get(kind)).copied().unwrap_or(0)
    }

    /// Counts a run or a replay that the interpreter could not make.
    pub fn skip(&mut self, why: &'static str) {
        self.count("skipped", why);
    }

    pub fn skipped(&self) -> u64 {
        self.counts.get("skipped").map_or(0, |reasons| reasons.values().sum())
    }

    pub fn merged(mut self, other: Tally) -> Tally {
        self.programs += other.programs;
        self.runs += other.runs;
        self.vectors += other.vectors;
        self.vectors_removed_by_checks += other.vectors_removed_by_checks;
        self.inexact += other.inexact;
        self.faults.extend(other.faults);
        for (topic, kinds) in other.counts {
            kinds.into_iter().for_each(|(kind, count)| self.add(topic, kind, count));
        }
        self
    }

    /// What `tools/precision/campaigns.py` reads.
    pub fn figures(&self) -> Value {
        json!({
            "programs": self.programs, "runs": self.runs, "faults": self.faults.len(), "inexact": self.inexact,
            "skipped": self.skipped(), "counts": self.counts,
        })
    }
}
