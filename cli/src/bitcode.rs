//! Turns bitcode into text with LLVM's disassembler.

use std::fs::File;
use std::io;
use std::path::Path;
use std::process::Command;

use crate::cleanup;
use crate::diagnostic::Failure;
use crate::programs::llvm_programs;

/// Whether `bytes` start with the signature of bitcode, bare or in Apple's wrapper.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xc0\xde") || bytes.starts_with(b"\xde\xc0\x17\x0b")
}

/// The text of each module in `bitcode`, the contents of the input `name`. Where a compiler has split off a module for
/// vtables and the like, that is left out.
pub fn modules(name: &str, bitcode: &[u8]) -> Result<Vec<String>, Failure> {
    let text = String::from_utf8_lossy(&disassemble(name, bitcode)?).into_owned();
    let mut modules: Vec<_> = text.split("\n; ModuleID = ").map(String::from).collect();
    for module in modules.iter_mut().skip(1) {
        module.insert_str(0, "; ModuleID = ");
    }
    let has_code = |module: &String| {
        module.lines().any(|line| line.starts_with("define ") && !line.starts_with("define available_externally "))
    };
    if modules.iter().any(has_code) {
        modules.retain(has_code)
    } else {
        modules.truncate(1)
    }
    Ok(modules)
}

fn disassemble(name: &str, bitcode: &[u8]) -> Result<Vec<u8>, Failure> {
    let mut first_complaint = None;
    for program in llvm_programs("llvm-dis") {
        match run(&program, cleanup::input_of(bitcode)?) {
            Ok(text) => return Ok(text),
            Err(error) => first_complaint.get_or_insert(format!("{} cannot read it: {error}", program.display())),
        };
    }
    // The linked LLVM comes last, because damaged bitcode can make it end this process.
    #[cfg(feature = "llvm")]
    if first_complaint.is_none() {
        match depan::ir::llvm::disassemble(bitcode) {
            Ok(text) => return Ok(text.into_bytes()),
            Err(error) => first_complaint = Some(format!("there is no `llvm-dis` on PATH, and {error}")),
        }
    }
    let complaint = first_complaint.unwrap_or("there is no `llvm-dis` on PATH to read it".into());
    Err(Failure::new(format!("{name} is LLVM bitcode, and {complaint}")).help(
        "install an LLVM as new as the compiler (on Debian, `apt-get install llvm-22`), \
         or have the compiler write text with `-S -emit-llvm`",
    ))
}

fn run(program: &Path, bitcode: File) -> io::Result<Vec<u8>> {
    let output = cleanup::output(&mut Command::new(program), bitcode)?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let complaint = String::from_utf8_lossy(&output.stderr);
    let first_line = complaint.lines().next().map(|line| line.rsplit("error: ").next().unwrap_or(line).to_owned());
    Err(io::Error::other(first_line.unwrap_or(output.status.to_string())))
}
