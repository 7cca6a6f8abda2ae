//! Takes each input through a report: read, parse, choose functions, analyse them in parallel, write in order.

mod advice;
mod directives;
mod ordered;
mod origins;
mod places;
mod selection;

use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::thread;

use depan_ir::{ControlFlow, Function, Module};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;

use crate::compilers::{Compilers, Program};
use crate::diagnostic::Failure;
use crate::input::{Input, Origin};
use crate::options::Files;
use crate::output::Output;
use crate::report::{Gap, Report, Stop, Subject, Whole};
use crate::stats::{Phase, Stats};
use advice::Advice;
pub use places::{Place, Places};
pub use selection::Selection;

/// The stack of each thread. It is address space: only the part that gets used takes memory.
pub const STACK_SIZE: usize = 256 << 20;

/// Below this many bytes of text, starting threads costs more than it saves.
const PARALLEL_SIZE: usize = 16 << 10;

/// Below this many bytes of text, a run is over before a progress bar can be read.
const PROGRESS_SIZE: usize = 2 << 20;

/// More threads than this would only use up address space.
const MAX_THREADS: usize = 256;

/// The exit status that clap gives to bad usage too.
pub const BAD_USAGE: u8 = 2;

/// Writes `report` for each of `files`, on the loops at some places or else on all.
pub fn run(report: &dyn Report, files: &Files, places: &[Place]) -> ExitCode {
    let opened = origins::find(files, places, report.is_about_openmp()).and_then(|found| {
        let inputs = found.origins.iter().map(Origin::path).chain(found.database.as_deref());
        Ok((Output::open(files.output().map(|path| &**path), inputs)?, found))
    });
    let (mut output, found) = match opened {
        Ok(opened) => opened,
        Err(failure) => return fail(0, &failure, 1).into(),
    };
    if !found.is_whole {
        report.miss(Gap::LeftOut);
    }
    let (selection, places) = (Selection::new(&files.functions), Places::new(places));
    let compilers = if report.is_about_openmp() { files.compilers().with_openmp() } else { files.compilers() };
    let compilers = compilers.with_modules_of(found.neighbours.clone());
    let program = Program::new(&compilers, &found.neighbours);
    let mut run = Run {
        report,
        files,
        program: &program,
        selection,
        places,
        stats: Stats::new(),
        threads: None,
        status: 0,
        has_results: false,
    };
    if let Err(error) = run.all(&found.origins, &compilers, &mut output) {
        return exit(run.status, Err(output.describe(error)));
    }
    if run.has_results
        && let Some(failure) = run.unmatched()
    {
        run.fail(&failure, BAD_USAGE);
    }
    let written = if run.has_results {
        report.finish(&mut output).map_err(|error| output.describe(error)).and_then(|()| output.finish())
    } else {
        Ok(())
    };
    if files.stats {
        run.stats.print(run.threads.unwrap_or(1));
    }
    exit(run.status.max(report.has_failed().into()), written)
}

/// Starts the pool that the reader and the analysis share, with this thread in it, and returns its size.
pub fn start_pool(jobs: Option<NonZeroUsize>) -> usize {
    let cores = || thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let jobs = jobs.map_or_else(cores, |jobs| jobs.get().min(MAX_THREADS));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs).stack_size(STACK_SIZE).use_current_thread();
    pool.build_global().map_or(1, |()| jobs)
}

/// Writes something that needs no input to standard output.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> ExitCode {
    let mut output = Output::standard();
    exit(0, write(&mut output).map_err(|error| output.describe(error)).and_then(|()| output.finish()))
}

fn fail(status: u8, failure: &Failure, code: u8) -> u8 {
    failure.report();
    status.max(code)
}

pub fn exit(status: u8, written: io::Result<()>) -> ExitCode {
    ExitCode::from(match written {
        // A reader that closes the pipe has all that it wants.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => fail(status, &Failure::new(error), 1),
        _ => status,
    })
}

/// Inputs that are in memory together.
struct Batch {
    inputs: Vec<Input>,
    /// Whether the run has just this one input, so that a name which it lacks will not turn up later.
    is_only_input: bool,
    /// Whether it is known that no other batch follows.
    ends_run: bool,
}

struct Run<'a> {
    report: &'a dyn Report,
    files: &'a Files,
    program: &'a Program<'a>,
    selection: Selection<'a>,
    places: Places<'a>,
    stats: Stats,
    /// The size of the thread pool, once an input has been large enough to start it.
    threads: Option<usize>,
    status: u8,
    has_results: bool,
}

impl Run<'_> {
    fn fail(&mut self, failure: &Failure, code: u8) {
        self.status = fail(self.status, failure, code);
        self.report.miss(Gap::Failed);
    }

    /// The error for the first `--function` or `--at` that no input so far has matched.
    fn unmatched(&self) -> Option<Failure> {
        self.selection.unmatched().or_else(|| self.places.unmatched())
    }

    fn all(&mut self, origins: &[Origin], compilers: &Compilers, output: &mut Output) -> io::Result<()> {
        let compiles_several = origins.iter().filter_map(Origin::source).nth(1).is_some();
        let progress = origins::Progress::new(self.files, origins.len());
        // Linked inputs are all read before any is analysed. Otherwise a few are compiled at a time.
        let batch_size = if compiles_several { 4 * self.start_threads() } else { 1 };
        for batch in origins.chunks(if self.files.link { origins.len() } else { batch_size }.max(1)) {
            let load = |origin: &Origin| {
                let loaded = self.stats.time(Phase::Read, || origin.load(compilers));
                progress.done(origin);
                loaded
            };
            let loaded: Vec<_> =
                if compiles_several { batch.par_iter().map(load).collect() } else { batch.iter().map(load).collect() };
            progress.pause();
            let mut inputs = Vec::new();
            for outcome in loaded {
                match outcome {
                    Ok(more) => inputs.extend(more),
                    Err(failure) => self.fail(&failure, 1),
                }
            }
            let is_only_input = origins.len() == 1 && inputs.len() == 1;
            self.batch(&Batch { inputs, is_only_input, ends_run: batch.len() == origins.len() }, output)?;
        }
        Ok(())
    }

    fn batch(&mut self, batch: &Batch, output: &mut Output) -> io::Result<()> {
        let size: usize = batch.inputs.iter().map(|input| input.text.len()).sum();
        let threads = if size < PARALLEL_SIZE { 1 } else { self.start_threads() };
        let (mut parsed, mut modules) = (Vec::new(), Vec::new());
        for input in &batch.inputs {
            match self.stats.time(Phase::Parse, || input.parse()) {
                Ok(module) => {
                    parsed.push(input);
                    modules.push(module);
                }
                Err(failure) => self.fail(&failure, 1),
            }
        }
        match (self.files.link, self.files.project.is_some()) {
            (false, _) => {}
            // A project may hold a library, whose other callers are elsewhere.
            (true, true) => self.stats.time(Phase::Parse, || depan_ir::link_part(&mut modules)),
            // What could not be read may hold a caller, or another body.
            (true, false) if self.status != 0 => return Ok(()),
            (true, false) => {
                advice::note_gaps(&modules);
                self.stats.time(Phase::Parse, || depan_ir::link(&mut modules));
            }
        }
        for (input, module) in parsed.into_iter().zip(&modules) {
            match self.module(input, module, threads, batch.is_only_input, output) {
                Ok(()) => self.has_results = true,
                Err(Stop::Usage(failure)) => self.fail(&failure, BAD_USAGE),
                Err(Stop::Output(error)) => return Err(error),
            }
        }
        if batch.ends_run {
            // The process is about to end, and freeing a large module takes as long as a part of its analysis.
            std::mem::forget(modules);
        }
        Ok(())
    }

    fn module(
        &mut self,
        input: &Input,
        module: &Module<'_>,
        threads: usize,
        is_only_input: bool,
        output: &mut Output,
    ) -> Result<(), Stop> {
        let mut functions = self.selection.choose(module);
        if input.source.is_some() && self.selection.takes_all() {
            // Unoptimized C++ has a copy of each function of the standard library that it uses.
            functions.retain(|function| !(function.is_unoptimized() && module.is_library_function(function)));
        }
        let loops = self.places.choose(module, &mut functions);
        if is_only_input && let Some(failure) = self.unmatched() {
            return Err(Stop::Usage(failure));
        }
        if !self.has_results {
            self.report.start(output)?;
        }
        let has_helpers = self.threads.is_some_and(|threads| threads > 1);
        let whole = Whole {
            name: &input.name,
            source: input.source.as_ref(),
            module,
            functions: &functions,
            loops: &loops,
            takes_all: self.selection.takes_all() && self.places.takes_all(),
            has_helpers,
            program: self.program,
        };
        self.report.survey(&whole)?;
        self.report.begin(&input.name, &functions, output)?;
        let options = self.report.options_for_directives();
        let analyses = whole
            .source
            .zip(options)
            .map(|(source, options)| directives::analyse(&whole, source, options, &self.stats));
        let advice = Advice::default();
        let progress = self.progress_bar(input, &functions);
        let written = ordered::write_each(functions.len(), threads, output, |position, out| {
            let function = functions[position];
            let _blame = Blame { input: &input.name, function };
            let flow = &self.stats.time(Phase::ControlFlow, || ControlFlow::new(function));
            let (chosen, analyses) = (loops.get(position).map(Vec::as_slice), analyses.as_ref());
            let subject =
                Subject { module, function, flow, position, chosen, has_helpers, stats: &self.stats, analyses };
            self.stats.count(&[("functions", 1), ("loops", flow.loop_count() as u64)]);
            advice.inspect(&subject);
            self.stats.time(Phase::Report, || self.report.function(&subject, out))?;
            progress.inc(function.values.len() as u64);
            Ok(())
        });
        progress.finish_and_clear();
        written?;
        self.report.end(&input.name, output)?;
        output.flush()?;
        advice.print(&input.name, module, self.files.project.is_none());
        Ok(())
    }

    fn start_threads(&mut self) -> usize {
        *self.threads.get_or_insert_with(|| start_pool(self.files.jobs))
    }

    /// A bar on standard error, drawn if that is a terminal to which the results do not go.
    fn progress_bar(&self, input: &Input, functions: &[&Function<'_>]) -> ProgressBar {
        if input.text.len() < PROGRESS_SIZE || self.files.output().is_none() && io::stdout().is_terminal() {
            return ProgressBar::hidden();
        }
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}%").expect("the template is valid");
        ProgressBar::new(functions.iter().map(|function| function.values.len() as u64).sum())
            .with_style(style)
            .with_message(crate::names::printable(&input.name).into_owned())
    }
}

/// Names the function that was being analysed, should depan panic.
struct Blame<'a> {
    input: &'a str,
    function: &'a Function<'a>,
}

impl Drop for Blame<'_> {
    fn drop(&mut self) {
        if thread::panicking() {
            Failure::new(format!("{}: a bug in depan stopped it in `{}`", self.input, self.function.name)).report();
        }
    }
}
