//! `depan parallelize`: a patch that gives directives to the loops that gain from them.

mod snapshot;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use depan::Options;
use depan_openmp::{Choices, Chosen, ProgramChooser};
use itertools::Itertools;

use super::whole::shortened;
use super::{Gap, Report, Stop, Subject, Whole};
use crate::diagnostic::note;
use crate::names::{counted, printable};
use snapshot::Snapshot;

/// How many of the loops that get no directive are named.
const MOST_PASSED_OVER: usize = 8;

pub struct Parallelize {
    options: Options,
    edits_files: bool,
    started: SystemTime,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    chooser: ProgramChooser,
    /// By canonical path.
    files: BTreeMap<PathBuf, Snapshot>,
    /// Whether an input is missing, which may use a header in another way.
    is_incomplete: bool,
    has_failed: bool,
    /// Whether functions or places were named.
    has_selection: bool,
}

impl Parallelize {
    pub fn new(options: Options, edits_files: bool) -> Self {
        Self { options, edits_files, started: SystemTime::now(), state: Mutex::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Report for Parallelize {
    fn is_about_openmp(&self) -> bool {
        true
    }

    fn survey(&self, input: &Whole<'_>) -> Result<(), Stop> {
        let mut state = self.state();
        state.has_selection = !input.takes_all;
        state.chooser.add_module(input.module);
        input.for_each_file("parallelize", |file| {
            // A header outside the current folder is another project's.
            let is_own = !file.is_header || shortened(file.path).is_relative();
            state
                .chooser
                .add_file(file.path, &file.loops, &self.options, &|function, id| is_own && input.wants(function, id));
            state.files.entry(file.path.into()).or_insert_with(|| Snapshot::new(file.bytes, file.is_header));
        })
    }

    fn miss(&self, _: Gap) {
        self.state().is_incomplete = true;
    }

    fn function(&self, _: &Subject<'_>, _: &mut dyn Write) -> Result<(), Stop> {
        Ok(())
    }

    fn finish(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut state = self.state();
        let choices = std::mem::take(&mut state.chooser).finish();
        let mut patched = Vec::new();
        for (path, chosen) in &choices.chosen.iter().chunk_by(|chosen| &chosen.path) {
            let (snapshot, chosen) = (&state.files[path], chosen.collect_vec());
            if snapshot.is_header && state.is_incomplete {
                note(format!(
                    "{} is left alone, since a file that may include it has failed or was left out",
                    shortened(path).display()
                ));
                continue;
            }
            let new = snapshot.with_directives(&chosen);
            let outcome = snapshot.check_unchanged(path, self.started).and_then(|()| match self.edits_files {
                true => snapshot.replace(path, &new),
                false => Ok(()),
            });
            match outcome {
                Ok(()) if self.edits_files => patched.extend(chosen),
                Ok(()) => {
                    out.write_all(&snapshot.diff(shortened(path), &new))?;
                    patched.extend(chosen);
                }
                Err(failure) => {
                    failure.report();
                    state.has_failed = true;
                }
            }
        }
        out.flush()?;
        // If standard error is closed, there is nowhere to say so.
        _ = explain(&patched, &choices, self.edits_files, state.has_selection, &mut anstream::stderr());
        Ok(())
    }

    fn has_failed(&self) -> bool {
        self.state().has_failed
    }
}

fn explain(
    patched: &[&Chosen],
    choices: &Choices,
    has_edited: bool,
    names_every_loop: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut say = |path: &Path, line: u32, function: &str, text: &str| {
        writeln!(out, "{}", printable(&format!("{}:{line}: in {function}: {text}", shortened(path).display())))
    };
    for chosen in patched {
        let with = if chosen.summary.is_empty() { "" } else { ", with " };
        say(&chosen.path, chosen.line, &chosen.function, &format!("chosen{with}{}.", chosen.summary))?;
    }
    let passed_over = choices.passed_over.iter().filter(|passed| passed.is_loss || names_every_loop).collect_vec();
    for passed in passed_over.iter().take(MOST_PASSED_OVER) {
        say(&passed.path, passed.line, &passed.function, &format!("passed over. {}", passed.reason))?;
    }
    if let more @ 1.. = passed_over.len().saturating_sub(MOST_PASSED_OVER) {
        writeln!(out, "and {} passed over; --at FILE:LINE asks about one", counted(more, "smaller loop"))?;
    }
    let files = patched.iter().map(|chosen| &chosen.path).dedup().collect_vec();
    if !has_edited && files.iter().any(|path| shortened(path).is_absolute()) {
        writeln!(
            out,
            "A file outside the current folder is named from the root; apply its part there, or use --write."
        )?;
    }
    match (patched.len(), has_edited) {
        (0, _) => writeln!(out, "No loop gets a new directive."),
        (count, _) => {
            let verb = if has_edited { "Added" } else { "The patch adds" };
            writeln!(
                out,
                "{verb} {} to {}. Build with -fopenmp.",
                counted(count, "directive"),
                counted(files.len(), "file")
            )
        }
    }
}
