//! `depan check`: the verdicts on the OpenMP loop directives that the sources have.

mod json;
mod sarif;
mod text;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use clap::ValueEnum;
use depan::Options;
use depan_ir::{Function, LoopId};
use depan_openmp::{Judgement, Verdict, Wanted};

use super::whole::shortened;
use super::{Gap, Report, Stop, Subject, Whole};
use crate::compilers::canonical;
use crate::input::Origin;
use crate::options::Files;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum CheckFormat {
    /// Each finding with its lines of source, as a compiler would show it
    Text,
    /// Every directive with its verdict, one document per input
    Json,
    /// One SARIF 2.1.0 log, for code scanning
    Sarif,
}

/// Directives, each with the canonical path of its file.
type Judged = Vec<(PathBuf, Judgement)>;

pub struct Check {
    options: Options,
    format: CheckFormat,
    has_colour: bool,
    has_several_inputs: bool,
    found: Mutex<Found>,
}

#[derive(Default)]
struct Found {
    of_input: Judged,
    /// By file and place, the worst over all inputs. Several may include one header.
    worst: BTreeMap<(PathBuf, u32, String), Judgement>,
    is_incomplete: bool,
}

impl Check {
    pub fn new(options: Options, format: CheckFormat, files: &Files) -> Self {
        let (has_colour, has_several_inputs) = (files.wants_colour(), files.has_several_inputs());
        Self { options, format, has_colour, has_several_inputs, found: Mutex::default() }
    }

    fn found(&self) -> MutexGuard<'_, Found> {
        self.found.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Report for Check {
    fn is_about_openmp(&self) -> bool {
        true
    }

    fn survey(&self, input: &Whole<'_>) -> Result<(), Stop> {
        let of_input = judge(input, &self.options)?;
        let mut found = self.found();
        for (path, judgement) in &of_input {
            let key = (path.clone(), judgement.line, judgement.directive.clone());
            // An input that does not use a header's function says nothing of its loop.
            let rank = |own: &Judgement| (own.has_code, own.verdict);
            if found.worst.get(&key).is_none_or(|known| rank(known) < rank(judgement)) {
                found.worst.insert(key, judgement.clone());
            }
        }
        found.of_input = of_input;
        Ok(())
    }

    fn miss(&self, gap: Gap) {
        self.found().is_incomplete |= gap == Gap::Failed;
    }

    fn function(&self, _: &Subject<'_>, _: &mut dyn Write) -> Result<(), Stop> {
        Ok(())
    }

    fn end(&self, input: &str, out: &mut dyn Write) -> io::Result<()> {
        if self.format != CheckFormat::Json {
            return Ok(());
        }
        let document = json::document(input, &self.options, &self.found().of_input);
        if self.has_several_inputs { writeln!(out, "{document}") } else { writeln!(out, "{document:#}") }
    }

    fn finish(&self, out: &mut dyn Write) -> io::Result<()> {
        let found = self.found();
        let all = found.worst.iter().map(|((path, ..), judgement)| (&**path, judgement));
        match self.format {
            CheckFormat::Text => text::write(all, &self.options, self.has_colour, out),
            CheckFormat::Sarif => writeln!(out, "{:#}", sarif::log(all, !found.is_incomplete)),
            CheckFormat::Json => Ok(()),
        }
    }

    fn has_failed(&self) -> bool {
        self.found().worst.values().any(|judgement| judgement.verdict == Verdict::Race)
    }
}

fn judge(input: &Whole<'_>, options: &Options) -> Result<Judged, Stop> {
    let wants = |function: &Function<'_>, id: LoopId| input.wants(function, id);
    let wanted = (!input.takes_all).then_some::<Wanted<'_>>(&wants);
    let mut judged = Vec::new();
    input.for_each_file("check", |file| {
        judged
            .extend(depan_openmp::check(&file.loops, options, wanted).into_iter().map(|each| (file.path.into(), each)));
    })?;
    Ok(judged)
}

/// The same for an input of another report, which is compiled again with OpenMP on if it seems to have directives.
pub(super) fn judge_with_openmp(input: &Whole<'_>, options: &Options) -> Judged {
    let has_directive = |path: &PathBuf| {
        let text = String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).to_lowercase();
        text.contains("$omp") || text.contains("pragma") && text.contains("omp ")
    };
    let Some(source) = input.source.filter(|_| input.files_with_code().iter().any(has_directive)) else {
        return Vec::new();
    };
    let is_as_needed = input.program.compilers().has_openmp(source)
        && input.module.functions.iter().all(|function| !input.module.is_optimized(function));
    if is_as_needed {
        return judge(input, options).unwrap_or_default();
    }
    let program = input.program.with_openmp();
    let compiled = Origin::Source(source.clone()).load(program.compilers()).unwrap_or_default();
    let Some(module) = compiled.first().and_then(|compiled| compiled.parse().ok()) else { return Vec::new() };
    let again = Whole { module: &module, functions: &[], loops: &[], takes_all: true, program: &program, ..*input };
    judge(&again, options).unwrap_or_default()
}

/// What to write in place of a directive.
pub(super) fn advice(judgement: &Judgement) -> Option<String> {
    let (text, verdict) = judgement.correction.as_ref()?;
    Some(match verdict {
        Verdict::Safe => format!("This would be safe: {text}"),
        _ => format!("This mends that, though it is not proved safe: {text}"),
    })
}

/// A path as the reports give it.
fn shown(path: &Path) -> String {
    shortened(&canonical(path)).display().to_string()
}
