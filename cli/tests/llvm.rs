//! `--format llvm` and `depan compare`, against the real `opt-22`.

use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;

const DECLARATIONS: &str = r#"
declare void @anything()
declare i64 @pure(i64) memory(none)
declare void @llvm.assume(i1)
declare void @llvm.experimental.noalias.scope.decl(metadata)
!10 = distinct !{!10}
!11 = distinct !{!11, !10}
!12 = !{!11}
!20 = !{!"root"}
!21 = !{!"long", !20, i64 0}
!22 = !{!"double", !20, i64 0}
!23 = !{!21, !21, i64 0}
!24 = !{!22, !22, i64 0}
"#;

/// `a[i] = a[i - 4]`, where `%p` is `&a[i]`.
const SHIFT: &str = "%q = getelementptr inbounds i64, ptr %p, i64 -4; %v = load i64, ptr %q; store i64 %v, ptr %p";
/// `a[i % 8] = 0`, which LLVM 22 takes never to repeat.
const RING: &str = "%r = trunc i64 %i to i3; %k = zext i3 %r to i64; %q = getelementptr inbounds i8, ptr %a, i64 %k; store i8 0, ptr %q";

/// A file with one loop of `%n` iterations.
struct Program {
    folder: TempDir,
    path: PathBuf,
}

impl Program {
    /// The instructions of `body` are separated by `;`.
    fn new(body: &str) -> Self {
        let body = body.replace("; ", "\n");
        Self::from_text(&format!(
            "target datalayout = \"e-i64:64\"
             define void @f(ptr %a, ptr %b, i64 %n, i64 %s) {{
             entry:
               %slot = alloca i64
               %runs = icmp sgt i64 %n, 0
               br i1 %runs, label %loop, label %exit
             loop:
               %i = phi i64 [ 0, %entry ], [ %next, %loop ]
               %p = getelementptr inbounds i64, ptr %a, i64 %i
               {body}
               %next = add nuw nsw i64 %i, 1
               %done = icmp eq i64 %next, %n
               br i1 %done, label %exit, label %loop
             exit:
               ret void
             }}{DECLARATIONS}"
        ))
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
        let output = Command::new("opt-22").args(["-disable-output", "-passes=print<da>"]).arg(&self.path).output();
        String::from_utf8(output.expect("these tests need opt-22; on Debian, install llvm-22").stderr).unwrap()
    }

    fn compare(&self) -> Value {
        document(self.run(&["compare", "--json", "--opt", "opt-22"]))
    }

    fn save(&self, output: &str) {
        std::fs::write(self.folder.path().join("saved.txt"), output).unwrap();
    }

    /// The row of the first and second access, had LLVM printed `result` for them.
    fn row_if_llvm_said(&self, result: &str) -> Value {
        let printed = self.opt();
        let original = printed.lines().enumerate().filter(|(_, line)| line.contains("da analyze")).nth(1).unwrap().0;
        let mut lines: Vec<_> = printed.lines().map(String::from).collect();
        lines[original] = format!("  da analyze - {result}");
        self.save(&lines.join("\n"));
        document(self.run(&["compare", "--json", "--llvm-output", "saved.txt", "--search-steps", "200000"]))["rows"][1]
            .clone()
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
fn the_format_is_that_of_opt_where_the_answers_agree() {
    for body in [
        SHIFT,
        "%q = getelementptr inbounds i64, ptr %p, i64 4; %v = load i64, ptr %q; store i64 %v, ptr %p",
        "%v = load i64, ptr %a; store i64 %v, ptr %a",
        "%v = load i64, ptr %p, !tbaa !23; store double -0.25, ptr %b, !tbaa !24",
        "%v = load [2 x i8*]*, [2 x i8*]** %a; store <2 x i8*> zeroinitializer, <2 x i8*>* %b",
        "%v = load i64, ptr %b; store i64 %v,  ptr %p; call void @anything()",
    ] {
        let program = Program::new(body);
        assert_eq!(formatted(&program), program.opt(), "{body}");
    }
}

#[test]
fn the_format_pairs_markers_and_slots_but_not_pure_calls() {
    let program = Program::new(
        "store i64 %i, ptr %slot; %v = load i64, ptr %slot; %w = call i64 @pure(i64 %v); \
         call void @llvm.assume(i1 %runs); fence seq_cst; %old = atomicrmw add ptr %p, i64 %w monotonic",
    );
    let pairs = |text: String| text.lines().filter(|line| line.starts_with("Src:")).map(String::from).collect();
    let printed: Vec<_> = pairs(formatted(&program));
    assert_eq!((printed.len(), &printed), (15, &pairs(program.opt())));
    // The store to the slot does reach the load, so it must not read as `none`.
    assert_eq!(formatted(&program).lines().nth(4), Some("  da analyze - confused!"));
    assert_eq!(program.compare()["functions"][0]["left_out"], 12);
}

#[test]
fn a_negative_distance_equals_the_dependence_in_the_other_order() {
    let document = Program::new(SHIFT).compare();
    let summary = json!({"equal": 3, "depan_tighter": 0, "llvm_tighter": 0, "incomparable": 0, "llvm_refuted": 0});
    assert_eq!(document["summary"], summary);
    assert_eq!(document["rows"][1]["llvm"], "consistent anti [-4]");
    assert_eq!(document["rows"][1]["depan"], json!(["flow dst -> src [4]"]));
}

#[test]
fn reads_that_a_promise_separates_count_as_in_llvm() {
    let row = |tag| {
        let program = Program::new(&format!("%v = load i64, ptr %p, !tbaa !23; %w = load i64, ptr %b, !tbaa {tag}"));
        assert_eq!(formatted(&program), program.opt());
        program.compare()["rows"][1].clone()
    };
    assert_eq!([&row("!24")["class"], &row("!24")["llvm"]], ["equal", "none"]);
    assert_eq!(row("!24")["apart_if_written"], "their types cannot alias (TBAA)");
    assert_eq!([&row("!23")["class"], &row("!23")["llvm"]], ["equal", "confused"]);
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
fn an_answer_under_an_assumption_is_not_refuted() {
    let strided = "%k = mul nsw i64 %i, %s; %q = getelementptr inbounds i8, ptr %a, i64 %k; store i8 0, ptr %q";
    let row = &Program::new(strided).compare()["rows"][0];
    assert_eq!(row["llvm_assumptions"], json!(["Compare predicate: %s ne) 0"]));
    assert_eq!(row["class"], "equal");

    let assumed = "none!\n  Runtime Assumptions:\n  Compare predicate: %n ule) 4";
    assert_eq!(Program::new(SHIFT).row_if_llvm_said(assumed)["class"], "llvm-tighter");
}

#[test]
fn saved_answers_are_classed() {
    let program = Program::new(SHIFT);
    for (result, class) in [
        ("confused!", "depan-tighter"),
        ("anti [>]!", "depan-tighter"),
        ("normalized - consistent flow [4]!", "equal"),
        ("anti [-4] / assuming 1 loop level(s) fused:  [-4 0]!", "equal"),
        ("anti [<>] splitable!\n  da analyze - split level = 1, iteration = 2!", "depan-tighter"),
        ("consistent anti [4]!", "llvm-refuted"),
        ("none!", "llvm-refuted"),
    ] {
        assert_eq!(program.row_if_llvm_said(result)["class"], class, "{result}");
    }
}

#[test]
fn the_search_shares_buffers_and_fills_in_pointers_and_bounds() {
    for body in [
        "%v = load i64, ptr %b; store i64 %v, ptr %p",
        "%v = load i64, ptr %p; %row = load ptr, ptr %b; %q = getelementptr i64, ptr %row, i64 40; store i64 0, ptr %q",
        "%far = getelementptr i8, ptr %a, i64 -9223372036854775808; %v = load i64, ptr %far; store i64 %v, ptr %far",
        "%v = load i8, ptr %a; %k = add i64 %s, 123457; %q = getelementptr i8, ptr %a, i64 %k; store i8 0, ptr %q",
    ] {
        let program = Program::new(body);
        program.save(&program.opt().lines().map(say_none).collect::<Vec<_>>().join("\n"));
        let rows = document(program.run(&["compare", "--json", "--llvm-output", "saved.txt"]))["rows"].clone();
        let mut pairs = rows.as_array().unwrap().iter().filter(|row| row["src"] != row["dst"]);
        assert!(pairs.any(|row| row["class"] == "llvm-refuted"), "{body}: {rows}");
    }
}

fn say_none(line: &str) -> &str {
    if line.contains("da analyze") { "  da analyze - none!" } else { line }
}

#[test]
fn a_run_that_is_undefined_or_breaks_a_promise_refutes_nothing() {
    let class = |rest: &str| Program::new(&format!("{SHIFT}; {rest}")).row_if_llvm_said("none!")["class"].clone();
    assert_eq!(class("%c = load i64, ptr %b; %d = udiv i64 %c, 3"), "llvm-refuted");
    assert_eq!(class("%c = load i64, ptr %b; %z = and i64 %c, 0; %d = udiv i64 1, %z"), "llvm-tighter");
    assert_eq!(class("store i64 0, ptr %b, !tbaa !23; %c = load i64, ptr %b, !tbaa !23"), "llvm-refuted");
    assert_eq!(class("store i64 0, ptr %b, !tbaa !23; %c = load i64, ptr %b, !tbaa !24"), "llvm-tighter");
    assert_eq!(class("store i64 0, ptr %b, !alias.scope !12; %c = load i64, ptr %b, !noalias !12"), "llvm-tighter");
}

#[test]
fn a_run_that_cannot_be_finished_is_shown_but_not_counted() {
    let shift = Program::new(SHIFT);
    let text = std::fs::read_to_string(&shift.path).unwrap();
    let row = Program::from_text(&text.replace("%next, %n", "%next, 1000000000000")).row_if_llvm_said("none!");
    assert_eq!((&row["class"], &row["refutation"]), (&json!("llvm-tighter"), &Value::Null));
    assert_eq!(row["unfinished_run"]["second"]["iteration"], json!([4]));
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
        (String::new(), "it has nothing on function 'f'"),
        (printed.replace("'f'", "'g'"), "it has function 'g' in place of 'f'"),
        (Program::new(RING).opt(), "the input has no `store i8 0, ptr %q, align 1`"),
        (printed.replace("[-4]", "[-4 0]"), "on line 5 is about a pair with 1 common loops"),
        (printed.replace("[-4]", "[x]"), "saved.txt:5: `consistent anti [x]` is not a result"),
        (printed.lines().take(5).collect::<Vec<_>>().join("\n"), "incomplete or out of order"),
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
