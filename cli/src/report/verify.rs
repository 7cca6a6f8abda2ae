//! `depan verify`: a fresh SCEV core, asked in a shuffled order, must repeat every answer.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::page::{PLAIN, Page};
use super::{Report, Stop, Subject};
use crate::names::counted;

#[derive(Default)]
pub struct Verify {
    seed: u64,
    /// For the current input: expressions, trip counts, no-wrap answers, map entries and mismatches.
    totals: [AtomicUsize; 5],
    has_failed: AtomicBool,
}

impl Verify {
    pub fn new(seed: u64) -> Self {
        Self { seed, ..Self::default() }
    }
}

impl Report for Verify {
    fn function(&self, subject: &Subject<'_>, out: &mut dyn Write) -> Result<(), Stop> {
        let found = subject.ask_core(|scev| scev.verify(self.seed));
        let counts =
            [found.expressions, found.trip_counts, found.no_wrap_answers, found.map_entries, found.mismatches.len()];
        for (total, count) in self.totals.iter().zip(counts) {
            total.fetch_add(count, Ordering::Relaxed);
        }
        let mut page = Page::new(out);
        for mismatch in &found.mismatches {
            self.has_failed.store(true, Ordering::Relaxed);
            page.heading(0, format!("mismatch in {}: {}", subject.title(), mismatch.subject))?;
            page.row("old", PLAIN, &mismatch.old)?;
            page.row("new", PLAIN, &mismatch.new)?;
            page.rows("delta", &mismatch.delta)?;
        }
        Ok(())
    }

    fn end(&self, input: &str, out: &mut dyn Write) -> io::Result<()> {
        let [expressions, trip_counts, no_wrap_answers, map_entries, mismatches] =
            self.totals.each_ref().map(|total| total.swap(0, Ordering::Relaxed));
        Page::new(out).line(format_args!(
            "{input}: checked {}, {}, {} and {}; {}",
            counted(expressions, "expression"),
            counted(trip_counts, "trip count"),
            counted(no_wrap_answers, "no-wrap answer"),
            counted(map_entries, "map entry"),
            counted(mismatches, "mismatch"),
        ))
    }

    fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }
}
