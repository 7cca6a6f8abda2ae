//! Which loops of a program to run in parallel.
//!
//! Each directive that is chosen is one that [`Proposer`](crate::proposal::Proposer) has shown to be right, with at most three changes
//! that keep it so: a further condition in its `if` clause, another schedule, and a `collapse`, for which [`collapse`] has the argument.
//!
//! | Module | Question |
//! |---|---|
//! | `nests` | Which loop of a nest is worth threads? |
//! | `offers`, `collapse` | Which clauses would it get? |
//! | `size_test` | How does a directive ask whether the loop is large enough? |
//! | `calls` | Which functions run inside a parallel loop, or once for each row of something? |
//!
//! This module takes the choices of all files together.

mod calls;
mod collapse;
mod nests;
mod offers;
mod size_test;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use depan::Options;
use depan_ir::Module;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::{LoopFile, Wanted};
use calls::CallGraph;
use nests::{Candidate, IN_CONSTRUCT, Place, Refusal, TOO_OFTEN};

/// A loop that gets a directive.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Chosen {
    /// The file of its statement.
    pub path: PathBuf,
    /// The line before which the directive goes.
    pub line: u32,
    /// The name of its function.
    pub function: String,
    /// The directive, indented, with a line feed between its lines.
    pub text: String,
    /// What its clauses add to a plain parallel loop, as a list. It may be empty.
    pub summary: String,
}

/// A loop that gets none.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PassedOver {
    /// The file of its statement.
    pub path: PathBuf,
    /// Its first line.
    pub line: u32,
    /// The name of its function.
    pub function: String,
    /// Why, and what would free it, in whole sentences.
    pub reason: String,
    /// Whether threads might have made the program faster there. That is not so if the loop is small, or if one in or around it is parallel.
    pub is_loss: bool,
    operations: f64,
}

/// The outcome for a program.
#[derive(Debug)]
#[non_exhaustive]
pub struct Choices {
    /// By file and line.
    pub chosen: Vec<Chosen>,
    /// The losses first, and the largest of those first.
    pub passed_over: Vec<PassedOver>,
}

/// What is known of the loop statement on one line, from all inputs.
#[derive(Default)]
struct Statement {
    /// How often it is compiled.
    copies: usize,
    /// Of those copies, the ones that want a directive.
    candidates: Vec<Candidate>,
}

/// Gathers the files of a program, and then chooses its loops.
#[derive(Default)]
pub struct ProgramChooser {
    calls: CallGraph,
    statements: BTreeMap<(PathBuf, u32), Statement>,
    refusals: Vec<(PathBuf, Refusal)>,
}

impl ProgramChooser {
    /// Notes which functions a module calls. Each module is added once.
    pub fn add_module(&mut self, module: &Module<'_>) {
        self.calls.add_module(module);
    }

    /// Analyses the loops that one module has in the file at `path`. The compiler checks the directives.
    pub fn add_file(&mut self, path: &Path, file: &LoopFile<'_>, options: &Options, wanted: Wanted<'_>) {
        self.calls.add_constructs(file);
        for (line, copies) in file.copies() {
            self.statements.entry((path.into(), line)).or_default().copies += copies;
        }
        let (candidates, refusals) = nests::choose(file, options, wanted);
        for candidate in candidates {
            self.statements.entry((path.into(), candidate.place.line)).or_default().candidates.push(candidate);
        }
        self.refusals.extend(refusals.into_iter().map(|refusal| (path.into(), refusal)));
    }

    /// The loops of all files that were added.
    pub fn finish(self) -> Choices {
        let Self { calls, statements, mut refusals } = self;
        let (in_regions, for_rows) = (calls.run_in_regions(), calls.run_for_each_row());
        let mut refuse = |path: &Path, place: &Place, reason: &str, is_loss: bool| {
            refusals.push((path.into(), Refusal { place: place.clone(), reason: reason.into(), is_loss }));
        };
        let mut agreed = Vec::new();
        for ((path, _), Statement { copies, candidates }) in &statements {
            let Some(Candidate { place, .. }) = candidates.first() else { continue };
            let any = |test: &dyn Fn(&Place) -> bool| candidates.iter().any(|candidate| test(&candidate.place));
            if any(&|place| in_regions.contains(&*place.symbol)) {
                refuse(path, place, IN_CONSTRUCT, false);
            } else if any(&|place| place.is_light() && for_rows.contains(&*place.symbol)) {
                refuse(path, place, TOO_OFTEN, false);
            } else if candidates.len() < *copies || !candidates.iter().map(|each| &each.text).all_equal() {
                refuse(
                    path,
                    place,
                    "The statement is compiled more than once, and no one directive suits all its copies.",
                    true,
                );
            } else if any(&|place| calls.starts_threads(&place.callees)) {
                refuse(path, place, "It calls a function that has OpenMP directives already.", false);
            } else {
                agreed.push((path, candidates));
            }
        }

        let mut in_parallel =
            calls.reached_from(agreed.iter().flat_map(|&(_, copies)| copies).flat_map(|each| &each.place.callees));
        in_parallel.extend(in_regions);
        let (mut chosen, mut with_directives) = (Vec::new(), FxHashSet::default());
        for (path, copies) in agreed {
            let Candidate { place, text, summary } = &copies[0];
            if copies.iter().any(|each| in_parallel.contains(&*each.place.symbol)) {
                refuse(path, place, "A loop that is chosen calls its function.", false);
                continue;
            }
            with_directives.extend(copies.iter().map(|each| &*each.place.symbol));
            let (function, text, summary) = (place.function.clone(), text.clone(), summary.clone());
            chosen.push(Chosen { path: path.clone(), line: place.line, function, text, summary });
        }

        // A loop inside or around parallel work, such as that over the steps of time, is no loss.
        for (_, Refusal { place, is_loss, .. }) in &mut refusals {
            *is_loss &= !in_parallel.contains(&*place.symbol)
                && !calls.starts_threads(&place.callees)
                && calls.reached_from(&place.callees).is_disjoint(&with_directives);
        }
        let passed_over = refusals.into_iter().map(|(path, refusal)| refusal.passed_over(&path));
        let largest_first =
            passed_over.sorted_by(|a, b| b.is_loss.cmp(&a.is_loss).then(b.operations.total_cmp(&a.operations)));
        Choices { chosen, passed_over: largest_first.unique_by(|each| (each.path.clone(), each.line)).collect() }
    }
}
