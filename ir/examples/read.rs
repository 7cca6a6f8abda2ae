//! Reads each file named on the command line, and prints its size and reading speed, or its error.

use std::process::ExitCode;
use std::time::Instant;

fn main() -> std::io::Result<ExitCode> {
    let mut status = ExitCode::SUCCESS;
    for path in std::env::args().skip(1) {
        let text = std::fs::read_to_string(&path)?;
        let start = Instant::now();
        match depan_ir::parse(&text) {
            Ok(module) => {
                let speed = text.len() as f64 / 1e6 / start.elapsed().as_secs_f64();
                let instructions: usize = module.functions.iter().map(|function| function.instructions().count()).sum();
                println!("{path}: {} functions, {instructions} instructions, {speed:.0} MB/s", module.functions.len());
            }
            Err(error) => {
                eprintln!("{path}:{error}");
                status = ExitCode::FAILURE;
            }
        }
    }
    Ok(status)
}
