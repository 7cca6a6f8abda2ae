//! Which loops of a program to run in parallel.
//!
//! Each directive that is chosen is one that [`Proposer`](crate::proposal::Proposer) has shown to be right, with at most three changes
//! that keep it so: a further condition in its `if` clause, another schedule, and a `collapse`, for which [`nests`] has the argument.
//!
//! | Module | Question |
//! |---|---|
//! | `nests` | Which loop of a nest is worth threads, and with which clauses? |
//! | `size_test` | How does a directive ask whether the loop is large enough? |
//! | `calls` | Which functions run inside a parallel loop, or once for each row of something? |
//!
//! This module takes the choices of all files together.

mod calls;
mod nests;
mod size_test;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use depan::Options;
use depan_ir::Module;
use itertools::Itertools;

use crate::{LoopFile, Wanted};
use calls::CallGraph;
use nests::Candidate;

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

/// A large loop that gets none.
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
    operations: f64,
}

/// The outcome for a program.
#[derive(Debug)]
#[non_exhaustive]
pub struct Choices {
    /// By file and line.
    pub chosen: Vec<Chosen>,
    /// The largest first.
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
    /// Each with the symbol of its function, and those of the functions that it calls.
    passed_over: Vec<(PassedOver, nests::Callers)>,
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
        for (place, reason) in refusals {
            self.passed_over.push((place.passed_over(path, reason), place.callers));
        }
    }

    /// The loops of all files that were added.
    pub fn finish(mut self) -> Choices {
        let (in_regions, for_rows) = (self.calls.run_in_regions(), self.calls.run_for_each_row());
        let mut agreed = Vec::new();
        for ((path, _), Statement { copies, candidates }) in &self.statements {
            let Some(first) = candidates.first() else { continue };
            let is_nested = |candidate: &Candidate| in_regions.contains(&*candidate.place.callers.own);
            let is_too_often =
                |candidate: &Candidate| candidate.is_slight && for_rows.contains(&*candidate.place.callers.own);
            if candidates.iter().any(is_nested) || candidates.iter().any(is_too_often) {
                continue;
            }
            let reason = if candidates.len() < *copies || !candidates.iter().map(|each| &each.text).all_equal() {
                "The statement is compiled more than once, and no one directive suits all its copies."
            } else if candidates.iter().any(|each| self.calls.starts_threads(&each.place.callers.called)) {
                "It calls a function that has OpenMP directives already."
            } else {
                agreed.push((path, candidates));
                continue;
            };
            self.passed_over.push((first.place.passed_over(path, reason.into()), first.place.callers.clone()));
        }

        let called = agreed.iter().flat_map(|(_, copies)| copies.iter().flat_map(|each| &each.place.callers.called));
        let mut in_parallel = self.calls.reached_from(called);
        in_parallel.extend(in_regions);
        agreed.retain(|(_, copies)| copies.iter().all(|each| !in_parallel.contains(&*each.place.callers.own)));
        let chosen = agreed.iter().map(|&(path, copies)| {
            let Candidate { place, text, summary, .. } = &copies[0];
            Chosen {
                path: path.clone(),
                line: place.line,
                function: place.function.clone(),
                text: text.clone(),
                summary: summary.clone(),
            }
        });

        // A loop around parallel work, such as that over the steps of time, is no loss.
        let parallel_functions =
            agreed.iter().flat_map(|(_, copies)| copies.iter().map(|each| &*each.place.callers.own));
        let parallel_functions = parallel_functions.collect_vec();
        let is_loss = |callers: &nests::Callers| {
            let reached = self.calls.reached_from(&callers.called);
            !in_parallel.contains(&*callers.own)
                && !parallel_functions.iter().any(|function| reached.contains(function))
        };
        let losses = self.passed_over.iter().filter(|(_, callers)| is_loss(callers)).map(|(each, _)| each.clone());
        let losses = losses.sorted_by(|a, b| b.operations.total_cmp(&a.operations));
        Choices {
            chosen: chosen.collect(),
            passed_over: losses.unique_by(|each| (each.path.clone(), each.line)).collect(),
        }
    }
}
