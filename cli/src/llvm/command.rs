//! The `compare` subcommand.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};

use depan::Options;
use depan_ir::Function;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde::Serialize;

use super::class::{Class, Summary};
use super::comparison::{Comparison, Row, Task};
use super::reader::{self, Section};
use super::{all_pairs, opt, tables};
use crate::diagnostic::Failure;
use crate::input::Input;
use crate::run::{self, Selection};

/// The arguments of `depan compare`.
#[derive(clap::Args)]
pub struct CompareArgs {
    /// LLVM IR, as text or bitcode; - is standard input
    #[arg(required = true, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    files: Vec<PathBuf>,

    /// The `opt` to run, from LLVM 19 or 22 [default: the newest on PATH]
    #[arg(long, value_name = "PATH", conflicts_with = "llvm_output")]
    opt: Option<PathBuf>,

    /// Read what `opt -passes='print<da>'` printed instead of running it; give it once for each input
    #[arg(long, value_name = "FILE")]
    llvm_output: Vec<PathBuf>,

    /// Only this function, by its symbol or demangled name; may be repeated
    #[arg(long = "function", short, value_name = "NAME")]
    functions: Vec<String>,

    /// Write one JSON document with the rows and the counts
    #[arg(long)]
    json: bool,

    /// List the pairs of these classes [default: those where LLVM rules out more; with --json, all]
    #[arg(long, value_name = "CLASS", value_delimiter = ',')]
    show: Vec<Class>,

    /// Exit with status 1 if a pair is in one of these classes
    #[arg(long, value_name = "CLASS", value_delimiter = ',')]
    fail_on: Vec<Class>,

    /// How many instructions to interpret, for each function, in search of runs that refute LLVM
    #[arg(long, value_name = "N", default_value_t = 8_000_000)]
    search_steps: u64,
}

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    summary: Summary,
    functions: &'a [Comparison],
    rows: Vec<&'a Row>,
}

/// Where LLVM's answers for one input come from.
#[derive(Clone)]
enum Source<'a> {
    Opt(PathBuf),
    Saved(&'a Path),
}

/// Compares every input, and goes on past those that fail.
pub fn compare(args: CompareArgs) -> ExitCode {
    // Should it fail, the default pool takes over.
    let _ = rayon::ThreadPoolBuilder::new().stack_size(run::STACK_SIZE).build_global();
    args.run().unwrap_or_else(|failure| {
        failure.report();
        ExitCode::FAILURE
    })
}

impl CompareArgs {
    fn run(&self) -> Result<ExitCode, Failure> {
        let (inputs, saved) = (self.files.len(), self.llvm_output.len());
        if saved != 0 && saved != inputs {
            Failure::new(format!("{inputs} to compare, but {saved} given by --llvm-output"))
                .help("give --llvm-output once for each input, in the same order")
                .report();
            return Ok(run::BAD_USAGE.into());
        }
        let selection = Mutex::new(Selection::new(&self.functions));
        let outcomes: Vec<_> = self
            .files
            .par_iter()
            .zip(self.sources()?)
            .map(|(path, source)| self.compare_file(path, &source, &selection))
            .collect();
        let (compared, failures): (Vec<_>, Vec<_>) = outcomes.into_iter().partition_result();
        failures.iter().for_each(Failure::report);
        if compared.is_empty() {
            return Ok(ExitCode::FAILURE);
        }
        if let Some(failure) = selection.into_inner().ok().and_then(|selection| selection.unmatched()) {
            failure.report();
            return Ok(run::BAD_USAGE.into());
        }
        let functions = compared.into_iter().flatten().collect_vec();
        let mut summary = Summary::default();
        functions.iter().for_each(|function| summary += function.summary);
        let status = run::print(|out| self.write(out, &functions, summary));
        let found = self.fail_on.iter().filter(|&&class| summary.count(class) > 0).collect_vec();
        if !found.is_empty() {
            let counts = found.iter().map(|&&class| format!("{} {}", summary.count(class), class.title()));
            return Err(Failure::new(format!("there are pairs that --fail-on forbids: {}", counts.format(", "))));
        }
        Ok(if failures.is_empty() { status } else { ExitCode::FAILURE })
    }

    fn sources(&self) -> Result<Vec<Source<'_>>, Failure> {
        Ok(match &self.llvm_output[..] {
            [] => vec![Source::Opt(self.opt.clone().map_or_else(opt::find, Ok)?); self.files.len()],
            saved => saved.iter().map(|path| Source::Saved(path)).collect(),
        })
    }

    fn compare_file(
        &self,
        path: &Path,
        source: &Source<'_>,
        selection: &Mutex<Selection<'_>>,
    ) -> Result<Vec<Comparison>, Failure> {
        let input = Input::read(path)?;
        let module = input.parse()?;
        let (origin, output) = match source {
            Source::Opt(program) => {
                (format!("the output of {}", program.display()), opt::print_dependences(program, &input)?)
            }
            Source::Saved(path) => {
                let bytes =
                    std::fs::read(path).map_err(|error| Failure::new(format!("{}: {error}", path.display())))?;
                (path.display().to_string(), String::from_utf8_lossy(&bytes).into_owned())
            }
        };
        let sections =
            reader::read(&output).map_err(|(line, fault)| Failure::new(format!("{origin}:{line}: {fault}")))?;
        let mismatch = |fault: String| {
            Failure::new(format!("{origin} does not fit {}: {fault}", input.name)).help(format!(
                "expected what LLVM 19 or 22 writes to standard error for `opt -disable-output -passes='print<da>' {}`",
                input.name
            ))
        };
        check_names(&module.functions, &sections).map_err(mismatch)?;

        let chosen = selection.lock().unwrap_or_else(PoisonError::into_inner).choose(&module);
        let chosen: FxHashSet<_> = chosen.iter().map(|function| function.global).collect();
        let options = all_pairs(Options::default());
        let task = Task { input: &input.name, options: &options, search_steps: self.search_steps, shown: self.shown() };
        let compare = |(function, section): (&Function<'_>, _)| {
            task.run(&module, function, section).map_err(|fault| mismatch(format!("in '{}', {fault}", function.name)))
        };
        // Collected first, so that the failure reported does not depend on timing.
        let functions = module.functions.par_iter().zip(&sections);
        functions
            .filter(|(function, _)| chosen.contains(&function.global))
            .map(compare)
            .collect::<Vec<_>>()
            .into_iter()
            .collect()
    }

    fn shown(&self) -> &[Class] {
        match &self.show[..] {
            [] if self.json => &Class::ALL,
            [] => &[Class::LlvmTighter, Class::Incomparable, Class::LlvmRefuted],
            chosen => chosen,
        }
    }

    fn write(&self, out: &mut dyn Write, functions: &[Comparison], summary: Summary) -> io::Result<()> {
        if self.json {
            let rows = functions.iter().flat_map(|function| &function.rows).collect();
            serde_json::to_writer(&mut *out, &Document { schema: 1, summary, functions, rows })?;
            writeln!(out)
        } else {
            tables::write(out, functions, summary)
        }
    }
}

fn check_names(functions: &[Function<'_>], sections: &[Section<'_>]) -> Result<(), String> {
    for (position, function) in functions.iter().enumerate() {
        let is_unnamed = function.name.bytes().all(|byte| byte.is_ascii_digit());
        match sections.get(position) {
            Some(section) if section.name == function.name || is_unnamed && section.name.is_empty() => {}
            Some(section) => return Err(format!("it has function '{}' in place of '{}'", section.name, function.name)),
            None => return Err(format!("it has nothing on function '{}'", function.name)),
        }
    }
    sections.get(functions.len()).map_or(Ok(()), |extra| Err(format!("the input has no function '{}'", extra.name)))
}
