//! `-p` analyses the program that each command builds.
//!
//! Most loops here have the distance 1 in that program, and 16 in one that is read wrongly.

mod commands;
mod flags;
mod fortran;
mod openmp;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::sources::{depan_in, files_in};
use crate::{Outcome, folder_with, list};

const LOOP_C: &str = "#ifndef K\n#define K 16\n#endif\n\
    void f(int *a, long n) { for (long i = K; i < n; i++) a[i] = a[i - K] + 1; }\n";
const LOOP_FORTRAN: &str =
    "subroutine s(a, n)\n  use params\n  real a(n)\n  do i = k + 1, n\n    a(i) = a(i - k) + 1\n  end do\nend\n";

/// Each command ends with its file, and may start with `cd FOLDER &&`.
fn project(files: &[(&str, &str)], commands: &[&str]) -> TempDir {
    let entry = |command: &&str| {
        let (directory, command) =
            command.strip_prefix("cd ").and_then(|rest| rest.split_once(" && ")).unwrap_or((".", command));
        json!({"directory": directory, "command": command, "file": command.rsplit(' ').next()})
    };
    with_database(files, Value::from_iter(commands.iter().map(entry)))
}

fn with_database(files: &[(&str, &str)], database: Value) -> TempDir {
    folder_with(&[files, &[("compile_commands.json", &database.to_string())]].concat())
}

/// Analyses a loop whose distance is 1 with the header in `sub/inc`, or with `-DK=1`.
fn analyse_line(command: &str) -> Outcome {
    let source = format!("#if __has_include(<k.h>)\n#include <k.h>\n#endif\n{}", loop_if("defined __cplusplus"));
    let files = [
        ("loop.c", &*source),
        ("sub/inc/k.h", "#define K 1\n"),
        ("inc/k.h", "#define K 16\n"),
        ("pre/include/k.h", "#define K 1\n"),
    ];
    analyse(&with_database(&files, json!([{"directory": ".", "file": "loop.c", "command": command}])), "-p .")
}

/// Runs depan, and asserts that the project stays as it is.
fn analyse(folder: &TempDir, words: &str) -> Outcome {
    let before = files_in(folder.path());
    let outcome = depan_in(folder, &format!("--json {words}"));
    assert_eq!(files_in(folder.path()), before);
    outcome
}

/// The loops of a run that must have succeeded.
#[track_caller]
fn loops(outcome: &Outcome) -> Vec<Value> {
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    let documents: Vec<Value> = serde_json::Deserializer::from_str(&outcome.stdout).into_iter().flatten().collect();
    let functions = documents.iter().flat_map(|document| list(&document["functions"]));
    functions.flat_map(|function| list(&function["loops"])).cloned().collect()
}

#[track_caller]
fn widths(outcome: &Outcome) -> Value {
    loops(outcome).iter().map(|found| found["max_safe_width"].clone()).collect()
}

fn params(k: u32) -> String {
    format!("module params\n  integer, parameter :: k = {k}\nend\n")
}

/// A loop whose distance is 1 where `condition` holds for the preprocessor.
fn loop_if(condition: &str) -> String {
    format!("#if {condition}\n#define K 1\n#endif\n{LOOP_C}")
}
