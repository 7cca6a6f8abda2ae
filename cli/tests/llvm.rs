//! `--format llvm` and `depan compare`, against the real `opt-22`.

#[path = "../../compare/tests/one_loop/mod.rs"]
mod one_loop;

use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;

use one_loop::{RING, SHIFT};

/// A file with one loop of `%n` iterations.
struct Program {
    folder: TempDir,
    path: PathBuf,
}

impl Program {
    /// The instructions of `body` are separated by `;`.
    fn new(body: &str) -> Self {
        Self::from_text(&one_loop::module_with(body))
    }

    fn from_text(text: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("input.ll");
        std::fs::write(&path, text).unwrap();
        Self { folder, path }
    }

    fn depan(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_depan"));
        command.current_dir(&self.folder).args(args).arg("input.ll");
        command
    }

    fn run(&self, args: &[&str]) -> Output {
        self.depan(args).output().unwrap()
    }

    fn opt(&self) -> String {
        one_loop::printed_by_opt(&std::fs::read_to_string(&self.path).unwrap())
    }

    fn compare(&self) -> Value {
        document(self.run(&["compare", "--json", "--opt", "opt-22"]))
    }

    fn save(&self, output: &str) {
        std::fs::write(self.folder.path().join("saved.txt"), output).unwrap();
    }
}

#[track_caller]
fn document(output: Output) -> Value {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[track_caller]
fn assert_fails_with(output: Output, message: &str) {
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && errors.contains(message), "{:?}: {errors}", output.status);
}

fn formatted(program: &Program) -> String {
    String::from_utf8(program.run(&["--format", "llvm"]).stdout).unwrap()
}

#[test]
fn the_format_is_that_of_opt() {
    let program = Program::new(SHIFT);
    assert_eq!(formatted(&program), program.opt());
}

#[test]
fn the_document_has_the_counts_and_the_rows() {
    let document = Program::new(SHIFT).compare();
    let summary = json!({"equal": 3, "depan_tighter": 0, "llvm_tighter": 0, "incomparable": 0, "llvm_refuted": 0});
    assert_eq!(document["summary"], summary);
    assert_eq!(document["functions"], json!([{"input": "input.ll", "name": "f", "summary": summary, "left_out": 0}]));
    assert_eq!([&document["rows"][1]["input"], &document["rows"][1]["function"]], ["input.ll", "f"]);
    assert_eq!(document["rows"][1]["llvm"], "consistent anti [-4]");
    assert_eq!(document["rows"][1]["depan"], json!(["flow dst -> src [4]"]));
}

#[test]
fn functions_can_be_chosen() {
    let program = Program::from_text("define void @f() { ret void } define void @g() { ret void }");
    let functions = &document(program.run(&["compare", "--json", "--function", "g"]))["functions"];
    assert_eq!((&functions[0]["name"], &functions[1]), (&json!("g"), &Value::Null));
    assert_eq!(program.run(&["compare", "--function", "h"]).status.code(), Some(2));
}

#[test]
fn a_wrong_answer_is_refuted_with_its_run() {
    let program = Program::new(RING);
    let row = &program.compare()["rows"][0];
    assert_eq!((&row["class"], &row["llvm"]), (&json!("llvm-refuted"), &json!("none")));
    let iteration = |instance: &str| row["refutation"][instance]["iteration"][0].as_u64().unwrap();
    let bound: u64 = row["refutation"]["arguments"][2]["value"].as_str().unwrap().parse().unwrap();
    assert!(iteration("second") - iteration("first") == 8 && iteration("second") < bound, "{row}");

    let report = String::from_utf8(program.run(&["compare"]).stdout).unwrap();
    for expected in ["LLVM refuted in f", "@f(%a = buffer0, ", "writes bytes 0..1 of buffer0 in iteration (8)"] {
        assert!(report.contains(expected), "{report}");
    }
    let unsearched = document(program.run(&["compare", "--json", "--search-steps", "0"]));
    assert_eq!(unsearched["rows"][0]["class"], "llvm-tighter");
}

#[test]
fn the_exit_status_follows_fail_on() {
    let status = |body, class| Program::new(body).run(&["compare", "--fail-on", class]).status.code();
    assert_eq!(status(RING, "llvm-refuted"), Some(1));
    assert_eq!(status(RING, "equal,llvm-refuted"), Some(1));
    assert_eq!(status(RING, "llvm-tighter"), Some(0));
    assert_eq!(status(SHIFT, "llvm-refuted"), Some(0));
}

#[test]
fn missing_or_unfitting_output_is_an_error() {
    let program = Program::new(SHIFT);
    let without_path = program.depan(&["compare"]).env("PATH", program.folder.path()).output().unwrap();
    assert_fails_with(without_path, "there is no `opt` on PATH");
    assert_fails_with(program.run(&["compare", "--opt", "./absent"]), "cannot run ./absent");
    assert_fails_with(program.run(&["compare", "--llvm-output", "absent.txt"]), "absent.txt: ");
    let printed = program.opt();
    for (saved, message) in [
        (printed.replace("'f'", "'g'"), "saved.txt does not fit input.ll: it has function 'g' in place of 'f'"),
        (printed.replace("[-4]", "[-4 0]"), "saved.txt does not fit input.ll: in 'f', "),
        (printed.replace("[-4]", "[x]"), "saved.txt:5: `consistent anti [x]` is not a result"),
    ] {
        program.save(&saved);
        assert_fails_with(program.run(&["compare", "--llvm-output", "saved.txt"]), message);
    }
}

#[test]
fn the_way_that_files_were_saved_changes_nothing() {
    let text = r#"declare void @"may throw"()
define void @f(ptr %a) personality ptr null {
entry:
  invoke void @"may throw"()
          to label %done unwind label %failed
failed:
  %pad = landingpad i8 cleanup
  br label %done
done:
  store i8 0, ptr %a, align 1
  ret void
}
"#;
    let plain = Program::from_text(text);
    let (printed, expected) = (plain.opt(), plain.compare());
    assert_eq!(
        expected["rows"][0]["src"]["instruction"],
        r#"invoke void @"may throw"() to label %done unwind label %failed"#
    );
    for (start, line_end) in [("", "\r\n"), ("", "\r"), ("\u{feff}", "\n")] {
        let program = Program::from_text(&format!("{start}{}", text.replace('\n', line_end)));
        assert_eq!(formatted(&program), formatted(&plain));
        assert_eq!(program.compare(), expected);
        program.save(&format!("{start}{}", printed.replace('\n', &format!("  {line_end}"))));
        assert_eq!(document(program.run(&["compare", "--json", "--llvm-output", "saved.txt"])), expected);
    }
}
