//! Finds and runs LLVM's `opt`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use depan_ir::lines::BOM;

use crate::cleanup;
use crate::diagnostic::Failure;
use crate::input::Input;
use crate::programs::llvm_programs;

/// The newest `opt` on `PATH`.
pub fn find() -> Result<PathBuf, Failure> {
    let newest_first = llvm_programs("opt").min_by_key(|program| std::cmp::Reverse(major_version(program)));
    newest_first.ok_or_else(|| {
        Failure::new("there is no `opt` on PATH to compare with").help(
            "install LLVM (on Debian, `apt-get install llvm-22`), name the program with --opt, \
             or give its saved output with --llvm-output",
        )
    })
}

fn major_version(program: &Path) -> Option<u32> {
    let output = cleanup::output(Command::new(program).arg("--version"), Stdio::null()).ok()?;
    String::from_utf8_lossy(&output.stdout).split_once("LLVM version ")?.1.split('.').next()?.parse().ok()
}

/// What `program` writes to standard error for `ir`, which is `input` or was made from it.
pub fn run(program: &Path, arguments: &[&str], input: &Input, ir: &str) -> Result<String, Failure> {
    let text = cleanup::input_of(ir.trim_start_matches(BOM).as_bytes())?;
    let name = program.display();
    let output = cleanup::output(Command::new(program).args(arguments), text)
        .map_err(|error| Failure::new(format!("cannot run {name}: {error}")))?;
    let printed = String::from_utf8_lossy(&output.stderr).into_owned();
    if output.status.success() {
        return Ok(printed);
    }
    let complaint = printed.lines().find(|line| line.contains("error: ") || line.contains("ERROR: "));
    let complaint = complaint.map_or(output.status.to_string(), |line| line.replace("<stdin>", &input.name));
    Err(Failure::new(format!("{name} failed on {}: {complaint}", input.name))
        .help("the LLVM must be at least as new as the compiler that wrote the file; choose another with --opt"))
}
