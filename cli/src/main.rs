//! The depan command: memory dependences of LLVM IR.
//!
//! ```sh
//! depan loop.c --json
//! ```

mod annotate;
mod arguments;
mod bitcode;
mod cleanup;
mod compare;
mod compilers;
mod diagnostic;
mod input;
mod launcher;
mod names;
mod options;
mod output;
mod programs;
mod report;
mod run;
mod stats;
mod transform;

use std::process::ExitCode;
use std::{panic, thread};

use clap::CommandFactory;

use arguments::{Arguments, Command, Format};
use report::{check, delin, dot, explain, html, json, parallelize, scev, text, verify};

/// The analysis makes many small, short-lived allocations, on which the system's allocator is slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let arguments = Arguments::read();
    let worker = thread::Builder::new().stack_size(run::STACK_SIZE).spawn(|| dispatch(arguments));
    match worker {
        Ok(worker) => worker.join().unwrap_or_else(|panic| panic::resume_unwind(panic)),
        Err(error) => {
            diagnostic::Failure::new(format!("cannot start a thread: {error}")).report();
            ExitCode::FAILURE
        }
    }
}

fn dispatch(arguments: Arguments) -> ExitCode {
    match arguments.command {
        None => analyse(&arguments),
        Some(Command::Explain(explain)) => {
            let report = explain::Explain { pair: [explain.source, explain.sink], options: explain.model.options() };
            run::run(&report, &explain.files(), &[])
        }
        Some(Command::Delin { files, settings }) => {
            run::run(&delin::Delin { options: settings.options() }, &files, &[])
        }
        Some(Command::Scev { files, json }) => {
            run::run(&scev::Evolution::new(json, files.has_several_inputs()), &files, &[])
        }
        Some(Command::Verify { files, seed }) => run::run(&verify::Verify::new(seed), &files, &[]),
        Some(Command::Annotate(arguments)) => annotate::annotate(&arguments),
        Some(Command::Transform(arguments)) => transform::transform(&arguments),
        Some(Command::Cc(arguments)) => launcher::launch(&arguments),
        Some(Command::Parallelize { loops, write }) => {
            run::run(&parallelize::Parallelize::new(loops.options(), write), &loops.files, &loops.at)
        }
        Some(Command::Check { loops, format, json }) => {
            let format = if json { check::CheckFormat::Json } else { format };
            run::run(&check::Check::new(loops.options(), format, &loops.files), &loops.files, &loops.at)
        }
        Some(Command::Compare(arguments)) => compare::compare(arguments),
        Some(Command::Schema) => run::print(|out| writeln!(out, "{}", depan::json::schema())),
        Some(Command::Completions { shell }) => run::print(|out| {
            // The generator panics on a failed write.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "depan", &mut script);
            out.write_all(&script)
        }),
    }
}

fn analyse(arguments: &Arguments) -> ExitCode {
    let Arguments { files, compact, at, .. } = arguments;
    let options = arguments.options();
    match arguments.format() {
        Format::Text => run::run(&text::Text::new(options, arguments.limit(), files.wants_colour()), files, at),
        Format::Html => run::run(&html::Html::new(options, arguments.limit()), files, at),
        Format::Json => run::run(&json::Json::new(options, *compact, files.has_several_inputs()), files, at),
        Format::Llvm => run::run(&report::llvm::Llvm { options: depan_compare::all_pairs(options) }, files, at),
        Format::Dot => run::run(&dot::Dot { options, compact: *compact }, files, at),
    }
}
