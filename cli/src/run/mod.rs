//! Takes each input through a report: read, parse, choose functions, analyse them in parallel, write in order.

mod advice;
mod ordered;
mod output;
mod selection;
mod stats;

use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::thread;

use depan_ir::{ControlFlow, Function, Module};
use indicatif::{ProgressBar, ProgressStyle};

use crate::arguments::Files;
use crate::diagnostic::Failure;
use crate::input::Input;
use crate::report::{Report, Subject};
use advice::Advice;
pub use output::Output;
pub use selection::Selection;
pub use stats::{Phase, Stats};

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

/// Why an input got no complete report.
pub enum Stop {
    /// The arguments name something that is not in it.
    Usage(Failure),
    /// The output cannot be written, which ends the run.
    Output(io::Error),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

/// Writes `report` for each of `files`.
pub fn run(report: &dyn Report, files: &Files) -> ExitCode {
    let mut output = match Output::open(files.output().map(|path| &**path), &files.paths) {
        Ok(output) => output,
        Err(failure) => {
            failure.report();
            return ExitCode::FAILURE;
        }
    };
    let mut run =
        Run { report, files, selection: Selection::new(&files.functions), stats: Stats::new(), threads: None };
    let (mut status, mut has_results) = (0, false);
    // Linked inputs are all read before any is analysed.
    for paths in files.paths.chunks(if files.link { files.paths.len() } else { 1 }) {
        let mut inputs = Vec::new();
        for path in paths {
            match run.stats.time(Phase::Read, || Input::read(path)) {
                Ok(input) => inputs.push(input),
                Err(failure) => status = fail(status, &failure, 1),
            }
        }
        let size: usize = inputs.iter().map(|input| input.text.len()).sum();
        let threads = if size < PARALLEL_SIZE { 1 } else { run.start_threads() };
        let (mut parsed, mut modules) = (Vec::new(), Vec::new());
        for input in &inputs {
            match run.stats.time(Phase::Parse, || input.parse()) {
                Ok(module) => {
                    parsed.push(input);
                    modules.push(module);
                }
                Err(failure) => status = fail(status, &failure, 1),
            }
        }
        if files.link {
            // What could not be read may hold a caller, or another body.
            if modules.len() < paths.len() {
                return exit(status, Ok(()));
            }
            run.stats.time(Phase::Parse, || depan_ir::link(&mut modules));
        }
        for (input, module) in parsed.into_iter().zip(&modules) {
            match run.module(input, module, threads, &mut output) {
                Ok(()) => has_results = true,
                Err(Stop::Usage(failure)) => status = fail(status, &failure, BAD_USAGE),
                Err(Stop::Output(error)) => return exit(status, Err(output.describe(error))),
            }
        }
        if paths.len() == files.paths.len() {
            // The process is about to end, and freeing a large module takes as long as a part of its analysis.
            std::mem::forget(modules);
        }
    }
    if let Some(failure) = run.selection.unmatched().filter(|_| has_results) {
        status = fail(status, &failure, BAD_USAGE);
    }
    let written = if has_results { output.finish() } else { Ok(()) };
    if files.stats {
        run.stats.print(run.threads.unwrap_or(1));
    }
    exit(status.max(report.has_failed().into()), written)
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

struct Run<'a> {
    report: &'a dyn Report,
    files: &'a Files,
    selection: Selection<'a>,
    stats: Stats,
    /// The size of the thread pool, once an input has been large enough to start it.
    threads: Option<usize>,
}

impl Run<'_> {
    fn module(&mut self, input: &Input, module: &Module<'_>, threads: usize, output: &mut Output) -> Result<(), Stop> {
        let functions = self.selection.choose(module);
        if let Some(failure) = self.selection.unmatched().filter(|_| self.files.paths.len() == 1) {
            return Err(Stop::Usage(failure));
        }
        self.report.begin(&input.name, &functions, output)?;
        let advice = Advice::default();
        let progress = self.progress_bar(input, &functions);
        let written = ordered::write_each(functions.len(), threads, output, |position, out| {
            let function = functions[position];
            let _blame = Blame { input: &input.name, function };
            self.function(module, function, position, &advice, out)?;
            progress.inc(function.values.len() as u64);
            Ok(())
        });
        progress.finish_and_clear();
        written?;
        self.report.end(&input.name, output)?;
        output.flush()?;
        advice.print(&input.name, module);
        Ok(())
    }

    fn function(
        &self,
        module: &Module<'_>,
        function: &Function<'_>,
        position: usize,
        advice: &Advice,
        out: &mut dyn Write,
    ) -> Result<(), Stop> {
        let flow = self.stats.time(Phase::ControlFlow, || ControlFlow::new(function));
        let subject = Subject { module, function, flow: &flow, position, stats: &self.stats };
        self.stats.count(&[("functions", 1), ("loops", flow.loop_count() as u64)]);
        advice.inspect(&subject);
        self.stats.time(Phase::Report, || self.report.function(&subject, out))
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
