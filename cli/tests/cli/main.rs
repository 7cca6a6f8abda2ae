//! The `depan` binary, run as a user runs it.

mod applications;
mod bad_input;
mod calls;
mod check;
mod compilers;
mod files;
mod graph;
mod html;
mod json;
mod launcher;
mod limits;
mod names;
mod openmp;
mod parallelize;
mod plans;
mod projects;
mod reports;
mod signals;
mod sources;
mod terms;
mod transform;
mod wording;

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

/// `shift`, `skew` and `saxpy`, with debug information.
const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/loop.ll");

/// Two nests and some straight code, with calls, unrelated pointers and a volatile access.
const TANGLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/tangle.ll");

/// `a[i] = t; t += i; s += b[i] * b[0];`
const SUMS: &str = "
    define i64 @sums(ptr noalias %a, ptr %b) {
    entry:
      br label %loop
    loop:
      %t = phi i64 [ 0, %entry ], [ %t.next, %loop ]
      %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
      %s = phi i64 [ 0, %entry ], [ %s.next, %loop ]
      %to = getelementptr i64, ptr %a, i64 %i
      store i64 %t, ptr %to
      %t.next = add i64 %t, %i
      %from = getelementptr i64, ptr %b, i64 %i
      %x = load i64, ptr %from
      %y = load i64, ptr %b
      %term = mul i64 %x, %y
      %s.next = add nsw i64 %s, %term
      %i.next = add i64 %i, 1
      %more = icmp ult i64 %i.next, 100
      br i1 %more, label %loop, label %done
    done:
      ret i64 %s.next
    }";

#[derive(Debug)]
struct Outcome {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Outcome {
    /// The output of a run that must have succeeded.
    #[track_caller]
    fn text(self) -> String {
        assert_eq!(self.status, 0, "{}", self.stderr);
        self.stdout
    }

    #[track_caller]
    fn json(self) -> Value {
        serde_json::from_str(&self.text()).unwrap()
    }

    /// Asserts that the run ended with `status`, wrote nothing, and said each of `parts`.
    #[track_caller]
    fn assert_refused(&self, status: i32, parts: &[&str]) {
        assert_eq!((self.status, self.stdout.as_str()), (status, ""), "{}", self.stderr);
        assert_contains(&self.stderr, parts);
    }
}

#[track_caller]
fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_depan"));
    command.args(arguments).env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
    command
}

fn run(command: &mut Command, input: &[u8]) -> Outcome {
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.unwrap_or_else(|error| panic!("{command:?}: {error}; scripts/test installs the tools"));
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Outcome { status: output.status.code().expect("no signal ends it"), stdout, stderr }
}

fn depan(arguments: &[&str]) -> Outcome {
    depan_on("", arguments)
}

/// Runs depan with `input` on standard input.
fn depan_on(input: impl AsRef<[u8]>, arguments: &[&str]) -> Outcome {
    run(&mut command(arguments), input.as_ref())
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is not a list"))
}

fn function_names(document: &Value) -> Vec<&str> {
    list(&document["functions"]).iter().map(|function| function["name"].as_str().unwrap()).collect()
}

fn path_in(directory: impl AsRef<Path>, name: &str) -> String {
    directory.as_ref().join(name).into_os_string().into_string().unwrap()
}

fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, text)).unwrap();
    }
    folder
}

/// A function whose loop stores through each of `pointers` arguments. `name` is as the IR spells it.
fn stores(name: &str, pointers: usize) -> String {
    let arguments: String = (0..pointers).map(|k| format!(", ptr %p{k}")).collect();
    let body: String =
        (0..pointers).map(|k| format!("  %row{k} = load ptr, ptr %p{k}\n  store i64 %i, ptr %row{k}\n")).collect();
    format!(
        "define void @{name}(i64 %n{arguments}) {{\nentry:\n  br label %loop\nloop:\n  \
         %i = phi i64 [ 0, %entry ], [ %next, %loop ]\n{body}  %next = add nsw i64 %i, 1\n  \
         %more = icmp slt i64 %next, %n\n  br i1 %more, label %loop, label %done\ndone:\n  ret void\n}}\n"
    )
}
