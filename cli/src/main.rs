//! The depan command: memory dependences of LLVM IR.

mod bitcode;
mod diagnostic;
mod input;
mod names;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

/// Checks LLVM IR and lists its functions.
#[derive(Parser)]
struct Arguments {
    files: Vec<PathBuf>,
}

fn main() -> ExitCode {
    let mut status = ExitCode::SUCCESS;
    for path in Arguments::parse().files {
        let listed = input::Input::read(&path).and_then(|input| {
            for function in &input.parse()?.functions {
                println!(
                    "{}",
                    names::printable(&names::demangled(&function.name).unwrap_or(function.name.to_string()))
                );
            }
            Ok(())
        });
        if let Err(failure) = listed {
            failure.report();
            status = ExitCode::FAILURE;
        }
    }
    status
}
