//! The inputs that a command names, by themselves or through a project, and the progress in loading them.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;

use super::Place;
use super::places::names_file;
use crate::compilers::{SourceFile, read_database};
use crate::diagnostic::Failure;
use crate::input::Origin;
use crate::names::printable;
use crate::options::Files;

pub struct Found {
    pub origins: Vec<Origin>,
    pub database: Option<PathBuf>,
    /// The sources whose Fortran modules those may use.
    pub neighbours: Vec<SourceFile>,
    /// Whether no file of the project is left out.
    pub is_whole: bool,
}

/// A file with several entries is an input for the first, or with `takes_every_entry`, for each.
pub fn find(files: &Files, places: &[Place], takes_every_entry: bool) -> Result<Found, Failure> {
    let paths = files.paths();
    let Some(project) = &files.project else {
        let origins = paths.iter().map(|path| Origin::of(path)).collect_vec();
        let neighbours = origins.iter().filter_map(Origin::source).cloned().collect();
        return Ok(Found { origins, database: None, neighbours, is_whole: true });
    };
    let database = read_database(project)?;
    let is_meant = |given: &Path, file: &Path| {
        names_file(given, file)
            || given.canonicalize().is_ok_and(|folder| file.canonicalize().is_ok_and(|file| file.starts_with(folder)))
    };
    let is_listed = |given: &Path| database.entries.iter().any(|source| is_meant(given, &source.path));
    if let Some(absent) = paths.iter().find(|given| !is_listed(given)) {
        return Err(Failure::new(format!("{} has no entry for {}", database.path.display(), absent.display())));
    }
    let mut wanted = paths;
    // A loop in a header may be in any file, and a linked program needs them all.
    if wanted.is_empty() && !files.link && places.iter().all(|place| is_listed(&place.file)) {
        wanted = places.iter().map(|place| place.file.clone()).collect();
    }
    let is_wanted = |file: &Path| wanted.is_empty() || wanted.iter().any(|given| is_meant(given, file));
    let sources =
        if takes_every_entry { database.distinct_entries(is_wanted) } else { database.first_entries(is_wanted) };
    let is_whole = database.entries.iter().all(|entry| is_wanted(&entry.path));
    if sources.is_empty() {
        return Err(Failure::new(format!("{} lists no C, C++ or Fortran file", database.path.display())));
    }
    Ok(Found {
        origins: sources.into_iter().map(Origin::Source).collect(),
        database: Some(database.path),
        neighbours: database.entries,
        is_whole,
    })
}

/// A bar on a terminal, and else a line for each file of a project.
pub struct Progress {
    bar: ProgressBar,
    has_lines: bool,
    done: AtomicUsize,
    count: usize,
}

impl Progress {
    pub fn new(files: &Files, count: usize) -> Self {
        let is_wanted = files.project.is_some() && count > 1;
        let style = ProgressStyle::with_template("[{pos}/{len}] {bar:24} {wide_msg}").expect("the template is valid");
        let bar = if is_wanted { ProgressBar::new(count as u64).with_style(style) } else { ProgressBar::hidden() };
        Self { bar, has_lines: is_wanted && !io::stderr().is_terminal(), done: AtomicUsize::new(0), count }
    }

    pub fn done(&self, origin: &Origin) {
        let done = self.done.fetch_add(1, Ordering::Relaxed) + 1;
        let name = printable(&origin.path().to_string_lossy()).into_owned();
        if self.has_lines {
            _ = writeln!(io::stderr(), "[{done}/{}] {name}", self.count);
        }
        self.bar.reset();
        self.bar.set_position(done as u64);
        self.bar.set_message(name);
    }

    /// Takes the bar away until the next file is done, so that other lines can be written.
    pub fn pause(&self) {
        self.bar.finish_and_clear();
    }
}
