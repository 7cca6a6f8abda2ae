//! The `compare` subcommand.

mod opt;
mod tables;
mod vectorizer;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use depan_compare::{Answers, Class, Comparison, Error, Excerpt, Row, Settings, Summary};
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::compilers::Compilers;
use crate::diagnostic::{Failure, note};
use crate::input::Input;
use crate::names::counted;
use crate::options::Compiling;
use crate::run::{self, Selection};

/// A module of at most this many bytes is put to LLVM whole.
const WHOLE_SIZE: usize = 64 << 10;
const MAX_PAIRS: usize = 20_000;

/// The arguments of `depan compare`.
#[derive(clap::Args)]
pub struct CompareArgs {
    /// A source file, or LLVM IR as text or bitcode; - is standard input
    #[arg(required_unless_present = "flags", value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    files: Vec<PathBuf>,

    #[command(flatten)]
    compiling: Compiling,

    /// The `opt` to run, from LLVM 19 or 22 [default: the newest on PATH]
    #[arg(long, value_name = "PATH", conflicts_with = "llvm_output")]
    opt: Option<PathBuf>,

    /// Read what `opt -passes='print<da>'` printed instead of running it; give it once for each input
    #[arg(long, value_name = "FILE")]
    llvm_output: Vec<PathBuf>,

    /// Only this function, by its symbol or demangled name; may be repeated
    #[arg(long = "function", short, value_name = "NAME")]
    functions: Vec<String>,

    /// Set depan's plan for each innermost loop beside the decision of LLVM's vectorizer
    #[arg(long, conflicts_with_all = ["llvm_output", "show", "fail_on", "search_steps", "max_pairs"])]
    vectorizer: bool,

    /// Leave out a function for which LLVM would list more pairs, unless --function names it [default: 20000 in a
    /// large module]
    #[arg(long, value_name = "N")]
    max_pairs: Option<usize>,

    /// Write one JSON document with the rows and the counts
    #[arg(long)]
    json: bool,

    /// List the pairs of these classes [default: those where LLVM rules out more; with --json, all]
    #[arg(long, value_name = "CLASS", value_delimiter = ',', value_parser = class_by_name())]
    show: Vec<Class>,

    /// Exit with status 1 if a pair is in one of these classes
    #[arg(long, value_name = "CLASS", value_delimiter = ',', value_parser = class_by_name())]
    fail_on: Vec<Class>,

    /// How many instructions to interpret, for each function, in search of runs that refute LLVM
    #[arg(long, value_name = "N", default_value_t = Settings::default().search_steps)]
    search_steps: u64,

    /// The most threads to use, and so the most runs of `opt` at once [default: one per core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

fn class_by_name() -> impl TypedValueParser<Value = Class> {
    PossibleValuesParser::new(Class::ALL.iter().map(|class| PossibleValue::new(class.name()).help(class.meaning())))
        .try_map(|text| Class::ALL.iter().copied().find(|class| class.name() == text).ok_or("unknown name"))
}

/// The outcome for one function of one input.
struct Compared {
    input: String,
    name: String,
    comparison: Comparison,
}

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    summary: Summary,
    functions: Vec<FunctionRecord<'a>>,
    rows: Vec<RowRecord<'a>>,
}

#[derive(Serialize)]
struct FunctionRecord<'a> {
    input: &'a str,
    name: &'a str,
    summary: Summary,
    left_out: u64,
}

#[derive(Serialize)]
struct RowRecord<'a> {
    input: &'a str,
    function: &'a str,
    #[serde(flatten)]
    row: &'a Row,
}

impl<'a> Document<'a> {
    fn new(compared: &'a [Compared], summary: Summary) -> Self {
        let mut document = Self { schema: 1, summary, functions: Vec::new(), rows: Vec::new() };
        for Compared { input, name, comparison } in compared {
            let &Comparison { summary, left_out, .. } = comparison;
            document.functions.push(FunctionRecord { input, name, summary, left_out });
            document.rows.extend(comparison.rows.iter().map(|row| RowRecord { input, function: name, row }));
        }
        document
    }
}

/// Where LLVM's answers for one input come from.
#[derive(Clone)]
enum Source<'a> {
    Opt(PathBuf),
    Saved(&'a Path),
}

/// Compares every input, and goes on past those that fail.
pub fn compare(mut args: CompareArgs) -> ExitCode {
    let files = args.compiling.with_files(&args.files);
    let compilers = args.compiling.compilers(files.len() == args.files.len(), true);
    args.files = files;
    run::start_pool(args.jobs);
    args.run(&compilers).unwrap_or_else(|failure| {
        failure.report();
        ExitCode::FAILURE
    })
}

/// Reports the inputs that failed, and gives the results of the others with whether those are all.
fn gather<T>(
    outcomes: Vec<Result<Vec<T>, Failure>>,
    selection: Mutex<Selection<'_>>,
) -> Result<(Vec<T>, bool), ExitCode> {
    let (compared, failures): (Vec<_>, Vec<_>) = outcomes.into_iter().partition_result();
    for failure in &failures {
        failure.report();
    }
    if compared.is_empty() {
        return Err(ExitCode::FAILURE);
    }
    if let Some(failure) = selection.into_inner().ok().and_then(|selection| selection.unmatched()) {
        failure.report();
        return Err(run::BAD_USAGE.into());
    }
    Ok((compared.into_iter().flatten().collect(), failures.is_empty()))
}

impl CompareArgs {
    fn run(&self, compilers: &Compilers) -> Result<ExitCode, Failure> {
        let inputs = self.files.len();
        let saved = self.llvm_output.len();
        if saved != 0 && saved != inputs {
            Failure::new(format!("{inputs} to compare, but {saved} given by --llvm-output"))
                .help("give --llvm-output once for each input, in the same order")
                .report();
            return Ok(run::BAD_USAGE.into());
        }
        let selection = Mutex::new(Selection::new(&self.functions));
        if self.vectorizer {
            let opt = self.opt.clone().map_or_else(opt::find, Ok)?;
            let outcomes = self
                .files
                .par_iter()
                .map(|path| vectorizer::compare_file(&Input::read(path, compilers)?, &opt, &selection))
                .collect();
            return Ok(match gather(outcomes, selection) {
                Ok((rows, is_complete)) => {
                    let status = run::print(|out| vectorizer::write(out, rows, self.json));
                    if is_complete { status } else { ExitCode::FAILURE }
                }
                Err(status) => status,
            });
        }
        let sources = self.files.par_iter().zip(self.sources()?);
        let outcomes = sources
            .map(|(path, source)| self.compare_file(&Input::read(path, compilers)?, &source, &selection))
            .collect();
        let (functions, is_complete) = match gather(outcomes, selection) {
            Ok(gathered) => gathered,
            Err(status) => return Ok(status),
        };
        let mut summary = Summary::default();
        for function in functions.iter() {
            summary += function.comparison.summary;
        }
        let status = run::print(|out| self.write(out, &functions, summary));
        let found = self.fail_on.iter().filter(|&&class| summary.count(class) > 0).collect_vec();
        if !found.is_empty() {
            let counts = found.iter().map(|&&class| format!("{} {}", summary.count(class), class.title()));
            return Err(Failure::new(format!("there are pairs that --fail-on forbids: {}", counts.format(", "))));
        }
        Ok(if is_complete { status } else { ExitCode::FAILURE })
    }

    fn sources(&self) -> Result<Vec<Source<'_>>, Failure> {
        Ok(match &self.llvm_output[..] {
            [] => vec![Source::Opt(self.opt.clone().map_or_else(opt::find, Ok)?); self.files.len()],
            saved => saved.iter().map(|path| Source::Saved(path)).collect(),
        })
    }

    fn compare_file(
        &self,
        input: &Input,
        source: &Source<'_>,
        selection: &Mutex<Selection<'_>>,
    ) -> Result<Vec<Compared>, Failure> {
        let module = input.parse()?;
        let mut chosen = selection.lock().unwrap_or_else(PoisonError::into_inner).choose(&module);
        let origin = match source {
            Source::Opt(program) => format!("the output of {}", program.display()),
            Source::Saved(path) => path.display().to_string(),
        };
        let failure = |error| match error {
            Error::Syntax { line, message } => Failure::new(format!("{origin}:{line}: {message}")),
            _ => Failure::new(format!("{origin} does not fit {}: {error}", input.name)).help(format!(
                "expected what LLVM 19 or 22 writes to standard error for `opt -disable-output -passes='print<da>' {}`",
                input.name
            )),
        };
        let settings = self.settings();
        let compare_all = |answers: Vec<Answers<'_>>| {
            let compare = |answers: &Answers<'_>| {
                let comparison = answers.compare(&settings).map_err(failure)?;
                Ok(Compared { input: input.name.clone(), name: answers.function().name.to_string(), comparison })
            };
            // Collected first, so that the failure reported does not depend on timing.
            answers.par_iter().map(compare).collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>, Failure>>()
        };
        let output = match source {
            Source::Saved(path) => {
                let bytes = std::fs::read(path).map_err(|error| Failure::new(format!("{origin}: {error}")))?;
                String::from_utf8_lossy(&bytes).into_owned()
            }
            Source::Opt(program)
                if input.text.len() <= WHOLE_SIZE && self.functions.is_empty() && self.max_pairs.is_none() =>
            {
                opt::run(program, &["-disable-output", "-passes=print<da>"], input, &input.text)?
            }
            Source::Opt(program) => {
                let all = chosen.len();
                let most = self.max_pairs.unwrap_or(MAX_PAIRS);
                chosen.retain(|function| !self.functions.is_empty() || Excerpt::pairs_of(function) <= most);
                if let large @ 1.. = all - chosen.len() {
                    let large = counted(large, "function");
                    note(format!(
                        "{}: left out {large} with over {most} pairs; name one with --function, or raise --max-pairs",
                        input.name
                    ));
                }
                let of_excerpt = |excerpt: &Excerpt<'_>| {
                    let output = opt::run(program, &Excerpt::OPT_ARGUMENTS, input, &excerpt.text(&input.text))?;
                    compare_all(excerpt.read(&output).map_err(failure)?)
                };
                let parts: Vec<_> = Excerpt::split(&module, &chosen).par_iter().map(of_excerpt).collect();
                return parts.into_iter().flatten_ok().collect();
            }
        };
        let chosen: FxHashSet<_> = chosen.iter().map(|function| function.global).collect();
        let mut answers = depan_compare::read(&module, &output).map_err(failure)?;
        answers.retain(|answers| chosen.contains(&answers.function().global));
        compare_all(answers)
    }

    fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.search_steps = self.search_steps;
        settings.listed = match &self.show[..] {
            [] if self.json => Class::ALL.to_vec(),
            [] => vec![Class::LlvmTighter, Class::Incomparable, Class::LlvmRefuted],
            chosen => chosen.to_vec(),
        };
        settings
    }

    fn write(&self, out: &mut dyn Write, functions: &[Compared], summary: Summary) -> io::Result<()> {
        if self.json {
            serde_json::to_writer(&mut *out, &Document::new(functions, summary))?;
            writeln!(out)
        } else {
            tables::write(out, functions, summary)
        }
    }
}
