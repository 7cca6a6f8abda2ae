//! What is said of input and arguments that are wrong.

use crate::{EXAMPLE, depan, depan_on, stores};

#[test]
fn a_fault_is_shown_in_its_line() {
    let lines = ["define i32 @f() {", "  %x = add i32 1, %y", "  ret i32 %x", "}"];
    for line_end in ["\n", "\r\n", "\r"] {
        let outcome = depan_on(lines.join(line_end), &["-", "--json"]);
        outcome.assert_refused(1, &["-:2:19: ", "`%y`", "2 |   %x = add i32 1, %y\n  |                   ^^"]);
    }
}

#[test]
fn a_fault_at_any_place_is_reported_briefly() {
    let long_line = format!("@a = global [9999 x i8] [{}é", "i8 0, ".repeat(9998));
    for text in ["define void @f() {", "define void @f() {\r\n", "\u{feff}é", "@\"é\u{1b}[2J\" = ?", &long_line] {
        let outcome = depan_on(text, &["-"]);
        outcome.assert_refused(1, &["error: -:"]);
        assert!(outcome.stderr.len() < 1000 && !outcome.stderr.contains('\u{1b}'), "{}", outcome.stderr);
    }
}

#[test]
fn other_things_are_named_for_what_they_are() {
    depan_on(include_str!("kernels.c"), &["-"]).assert_refused(1, &["C or C++ source", "clang -S -emit-llvm"]);
    depan_on(b"\x7fELF\x02\x01\x01\0\xff\xff", &["-"]).assert_refused(1, &["object file"]);
    depan_on(b"\xff\xfed\0e\0f\0", &["-"]).assert_refused(1, &["UTF-16", "UTF-8"]);
    depan(&[env!("CARGO_MANIFEST_DIR")]).assert_refused(1, &["a directory"]);
    depan(&["absent.ll"]).assert_refused(1, &["absent.ll: "]);
}

#[test]
fn the_way_that_text_was_saved_changes_nothing() {
    let plain = stores("f", 2);
    let expected = depan_on(&plain, &["-", "--json"]).text();
    let latin1_comment = [b"; ModuleID = 'caf\xe9.c'\n", plain.as_bytes()].concat();
    let saved =
        [plain.replace('\n', "\r\n"), plain.replace('\n', "\r"), format!("\u{feff}{plain}"), plain.trim_end().into()];
    for variant in saved.map(String::into_bytes).into_iter().chain([latin1_comment]) {
        assert_eq!(depan_on(variant, &["-", "--json"]).text(), expected);
    }
}

#[test]
fn a_module_without_functions_gets_a_note() {
    depan_on("", &["-", "--json"]).assert_refused(1, &["standard input is empty", "compiler"]);
    let folder = crate::folder_with(&[("empty.ll", "")]);
    let outcome = depan(&[&crate::path_in(&folder, "empty.ll"), "--json"]);
    assert!(outcome.stderr.contains("no functions"), "{}", outcome.stderr);
    assert_eq!(outcome.json()["functions"], serde_json::json!([]));
}

#[test]
fn bad_usage_has_status_2() {
    depan(&[]).assert_refused(2, &["Usage"]);
    depan(&[EXAMPLE, "--jobs", "0"]).assert_refused(2, &["--jobs"]);
    depan(&[EXAMPLE, "--assume", "luck"]).assert_refused(2, &["no-overlap"]);
    depan(&[EXAMPLE, "--json", "--format", "dot"]).assert_refused(2, &["--json"]);
    depan(&[EXAMPLE, "--compact", "--format", "text"]).assert_refused(2, &["--compact is for"]);
    depan(&[EXAMPLE, "--json", "--limit", "3"]).assert_refused(2, &["--limit is for"]);
    depan(&[EXAMPLE, "--format", "llvm", "--scope", "nest"]).assert_refused(2, &["every pair"]);
    depan(&["compare", EXAMPLE, EXAMPLE, "--llvm-output", "one.txt"]).assert_refused(2, &["once for each input"]);
    depan(&["explain", EXAMPLE, "0", "1"]).assert_refused(2, &["--function", "`saxpy`"]);
    depan(&["explain", EXAMPLE, "--function", "shift", "0", "2"]).assert_refused(2, &["no access 2", "2 accesses"]);
}
