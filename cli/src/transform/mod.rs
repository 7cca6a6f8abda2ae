//! The `transform` subcommand.

mod description;
mod loop_names;
mod request;
mod steps;

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueHint;
use depan_ir::{LoopId, Module};
use depan_rewrite::{Plan, Planner};
use itertools::Itertools;
use rayon::prelude::*;

use crate::diagnostic::{Failure, note};
use crate::input::Input;
use crate::names::counted;
use crate::options::{Compiling, Settings};
use crate::output::Output;
use crate::run::{self, Place, Places, Selection};
use request::{Request, Stop};
use steps::WrittenSteps;

/// The arguments of `depan transform`.
#[derive(clap::Args)]
pub struct TransformArgs {
    /// A source file, or LLVM IR as text or bitcode; - is standard input
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    /// Write to this file, which is replaced only once it is complete; - is standard output
    #[arg(long, short, value_name = "FILE", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,
    /// Only this function, by its symbol or demangled name; may be repeated
    #[arg(long = "function", short, value_name = "NAME")]
    functions: Vec<String>,
    /// Only the nest at this place; may be repeated
    #[arg(long, value_name = "FILE:LINE")]
    at: Vec<Place>,
    /// Make these steps whatever they cost, as in distribute(j),order(i,k,j),tile(k=64,j=256),jam(i=4)
    #[arg(long)]
    steps: Option<WrittenSteps>,
    /// Write the steps and their checks in the source's terms, and no IR
    #[arg(long)]
    dry_run: bool,
    /// With --dry-run, write JSON
    #[arg(long, requires = "dry_run")]
    json: bool,
    /// On each entry to a transformed nest, call `void SYMBOL(int)` with 1 for the new code and else 0
    #[arg(long, value_name = "SYMBOL", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    probe: Option<String>,
    /// The most threads to use [default: one per core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    compiling: Compiling,
}

pub fn transform(args: &TransformArgs) -> ExitCode {
    run::start_pool(args.jobs);
    args.run().unwrap_or_else(|stop| {
        let (failure, status) = match stop {
            Stop::Usage(failure) => (failure, run::BAD_USAGE.into()),
            Stop::Failed(failure) => (failure, ExitCode::FAILURE),
        };
        failure.report();
        status
    })
}

impl TransformArgs {
    fn run(&self) -> Result<ExitCode, Stop> {
        let mut output = Output::open(self.output.as_deref(), [&*self.file])?;
        let input = Input::read(&self.file, &self.compiling.compilers(true, true))?;
        let module = input.parse()?;
        let (mut selection, mut places) = (Selection::new(&self.functions), Places::new(&self.at));
        let mut functions = selection.choose(&module);
        let chosen = places.choose(&module, &mut functions);
        if let Some(failure) = selection.unmatched().or_else(|| places.unmatched()) {
            return Err(Stop::Usage(failure));
        }
        let is_chosen = |position: usize, id: LoopId| chosen.get(position).is_none_or(|loops| loops[id.index()]);

        if let Some(name) = &self.probe {
            depan_rewrite::check_probe(&module, name).map_err(|why| Stop::Usage(Failure::new(why)))?;
        }
        let mut options = depan_rewrite::Options::default();
        (options.analysis, options.probe) = (self.settings.options(), self.probe.clone());
        let planner = Planner::new(&input.text, &module, &options);
        let plans: Vec<_> = match &self.steps {
            Some(steps) => Request { planner: &planner, module: &module, steps }.plans(&functions, is_chosen)?,
            None => {
                let plans_of = |(position, &function)| planner.choose(function, &|id| is_chosen(position, id));
                functions.par_iter().enumerate().flat_map_iter(plans_of).collect()
            }
        };

        let bytes = if self.dry_run {
            self.describe(&module, &plans).into_bytes()
        } else {
            planner.write(&plans).apply_to(input.bytes())
        };
        let written = output.write_all(&bytes).map_err(|error| output.describe(error)).and_then(|()| output.finish());
        if written.is_ok() && !self.dry_run {
            note(format!("{}: transformed {}", input.name, counted(plans.len(), "nest")));
        }
        Ok(run::exit(0, written))
    }

    fn describe(&self, module: &Module<'_>, plans: &[Plan<'_, '_>]) -> String {
        let describe = |plan: &Plan<'_, '_>| description::of_plan(module, plan);
        let nests = plans.iter().map(describe).collect_vec();
        if self.json {
            format!("{:#}\n", serde_json::json!({ "nests": nests }))
        } else if nests.is_empty() {
            "No nest was chosen. With --steps, depan says whether it can transform one.\n".to_owned()
        } else {
            nests.iter().map(description::Description::text).join("\n")
        }
    }
}
