//! The `annotate` subcommand.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueHint;
use depan_rewrite::Summary;
use itertools::Itertools;

use crate::diagnostic::{Failure, note};
use crate::input::Input;
use crate::names::counted;
use crate::options::{Compiling, Settings};
use crate::output::Output;
use crate::run::{self, Selection};

/// The arguments of `depan annotate`.
#[derive(clap::Args)]
pub struct AnnotateArgs {
    /// A source file, or LLVM IR as text or bitcode; - is standard input
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    /// Write to this file, which is replaced only once it is complete; - is standard output
    #[arg(long, short, value_name = "FILE", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,
    /// Only this function, by its symbol or demangled name; may be repeated
    #[arg(long = "function", short, value_name = "NAME")]
    functions: Vec<String>,
    /// The most threads to use [default: one per core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    rewriting: Rewriting,
    #[command(flatten)]
    compiling: Compiling,
}

/// What may be done to the IR.
#[derive(clap::Args)]
pub struct Rewriting {
    /// Add access groups only, and change no instruction
    #[arg(long)]
    metadata_only: bool,
    /// Version each loop that can be, whatever its guard costs and even if LLVM handles it by itself
    #[arg(long, conflicts_with = "metadata_only")]
    everywhere: bool,
    /// On each entry to a versioned loop, call `void SYMBOL(int)` with 1 for the fast copy and else 0
    #[arg(long, value_name = "SYMBOL", conflicts_with = "metadata_only", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    probe: Option<String>,
    #[command(flatten)]
    settings: Settings,
}

impl Rewriting {
    pub fn options(&self) -> depan_rewrite::Options {
        let mut options = depan_rewrite::Options::default();
        (options.analysis, options.metadata_only, options.probe) =
            (self.settings.options(), self.metadata_only, self.probe.clone());
        options.everywhere = self.everywhere;
        options
    }
}

pub fn annotate(args: &AnnotateArgs) -> ExitCode {
    run::start_pool(args.jobs);
    args.run().unwrap_or_else(|failure| {
        failure.report();
        ExitCode::FAILURE
    })
}

impl AnnotateArgs {
    fn run(&self) -> Result<ExitCode, Failure> {
        let mut output = Output::open(self.output.as_deref(), [&*self.file])?;
        let input = Input::read(&self.file, &self.compiling.compilers(true, true))?;
        let module = input.parse()?;
        let mut selection = Selection::new(&self.functions);
        let functions = selection.choose(&module);
        if let Some(failure) = selection.unmatched() {
            failure.report();
            return Ok(run::BAD_USAGE.into());
        }
        let options = self.rewriting.options();
        if let Some(Err(why)) = options.probe.as_deref().map(|name| depan_rewrite::check_probe(&module, name)) {
            Failure::new(why).report();
            return Ok(run::BAD_USAGE.into());
        }
        let (edits, summary) = depan_rewrite::annotate(&input.text, &module, &functions, &options);
        let written = output.write_all(&edits.apply_to(input.bytes())).map_err(|error| output.describe(error));
        let written = written.and_then(|()| output.finish());
        if written.is_ok() {
            note(describe(&input.name, summary));
        }
        Ok(run::exit(0, written))
    }
}

/// `a.ll: changed 3 of 5 loops: 3 marked parallel, 1 versioned`
pub fn describe(input: &str, summary: Summary) -> String {
    let kinds = [
        (summary.parallel, "marked parallel"),
        (summary.scoped, "given alias scopes"),
        (summary.versioned, "versioned"),
        (summary.reordered, "reordered"),
    ];
    let done = kinds.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")).join(", ");
    let colon = if done.is_empty() { "" } else { ": " };
    format!("{input}: changed {} of {}{colon}{done}", summary.changed, counted(summary.loops, "loop"))
}
