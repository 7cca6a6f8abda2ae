//! `depan parallelize`: what it chooses, and what it does to files.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;

use crate::applications::output_of;
use crate::{Outcome, assert_contains, command, folder_with, run};

const LARGE: &str = "double a[900][900];\nvoid f(void) {\n\tfor (int i = 0; i < 900; i++)\n\t\tfor (int j = 0; j < 900; j++) a[i][j] = i;\n}";

fn depan_in(folder: &TempDir, arguments: &[&str]) -> Outcome {
    run(command(arguments).current_dir(folder), b"")
}

fn read(folder: &TempDir, name: &str) -> String {
    fs::read_to_string(folder.path().join(name)).unwrap()
}

/// Writes the directives into some files. All of them have to pass the check, and a second run may change nothing.
fn write(folder: &TempDir, inputs: &[&str]) -> String {
    let outcome = depan_in(folder, &[&["parallelize", "--write"], inputs].concat());
    assert_eq!((outcome.status, &*outcome.stdout), (0, ""), "{}", outcome.stderr);
    assert_eq!(depan_in(folder, &[&["parallelize"], inputs].concat()).text(), "");
    assert_contains(&depan_in(folder, &[&["check"], inputs].concat()).text(), &["0 unknown, 0 races"]);
    outcome.stderr
}

pub fn patched(name: &str, source: &str) -> String {
    let folder = folder_with(&[(name, source)]);
    write(&folder, &[name]);
    read(&folder, name)
}

/// The file has its right directives already. They are taken out, and have to come back with the same output.
fn assert_directives_come_back(name: &str, compilers: [&str; 2]) -> String {
    let expected = fs::read_to_string(format!("{}/tests/cli/parallelize/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let is_code = |line: &&str| !line.contains("#pragma omp") && !line.contains("!$omp");
    let serial: String = expected.split_inclusive('\n').filter(is_code).collect();
    let folder = folder_with(&[(name, &serial)]);
    let notes = write(&folder, &[name]);
    assert_eq!(read(&folder, name), expected);
    for compiler in compilers {
        assert_eq!(output_of(compiler, name, &expected), output_of(compiler, name, &serial));
    }
    notes
}

#[test]
fn c_loops_are_chosen_as_an_expert_would() {
    let notes = assert_directives_come_back("choices.c", ["gcc", "clang-22"]);
    let parts = [
        "in planes: chosen, with `collapse`",
        "in triangle: chosen, with a dynamic schedule",
        "in norm: passed over. A reduction would regroup floating-point operations; allow that with --assume reassociation.",
        "in sweep: passed over. In different iterations, the write of `a[i][j]`",
    ];
    assert_contains(&notes, &parts);
    assert!(!notes.contains("in main") && !notes.contains("in smooth_row"), "{notes}");
}

#[test]
fn fortran_loops_are_chosen_as_an_expert_would() {
    assert_directives_come_back("choices.f90", ["gfortran", "flang-22"]);
}

#[test]
fn a_loop_in_or_around_a_region_is_left_alone() {
    let nest = "for (int i = 0; i < 900; i++)\n  for (int j = 0; j < 900; j++) a[k][i][j] = i;\n";
    let source = format!(
        "double a[9][900][900];\nvoid callee(int k) {{\n{nest}}}\nvoid f(int k) {{\n#pragma omp parallel\n#pragma omp single\n{{\ncallee(1);\n{nest}}}\n}}\n\
         static void parallel(int k) {{\n#pragma omp parallel for\n{nest}}}\nvoid g(void) {{\nfor (int k = 0; k < 9; k++) parallel(k);\n}}\n"
    );
    let outcome = depan_in(&folder_with(&[("a.c", &source)]), &["parallelize", "a.c"]);
    assert_contains(&outcome.stderr, &["No loop gets a new directive."]);
    assert_eq!(outcome.text(), "");
}

#[test]
fn a_loop_that_is_asked_about_gets_a_reason() {
    let source = "#include <math.h>\n#include <err.h>\ndouble a[90000];\nvoid f(void) {\n  for (int i = 0; i < 9; i++) a[i] = 0;\n  \
                  for (int i = 0; i < 90000; i++) a[i] = log(a[i]);\n  warn(\"log\");\n}\n";
    let notes =
        |more: &[&str]| depan_in(&folder_with(&[("a.c", source)]), &[&["parallelize", "a.c"], more].concat()).stderr;
    assert_contains(&notes(&["--at", "a.c:5"]), &["a.c:5: in f: passed over. It is too small."]);
    assert_contains(&notes(&[]), &["a.c:6: in f: passed over. The file reads `errno`"]);
    assert_contains(&notes(&["--", "-fno-math-errno"]), &["a.c:6: in f: chosen."]);
}

#[test]
fn a_callee_in_another_file_gets_none() {
    let callee = "extern double a[99][90000];\nvoid fill(int k) {\n  for (int i = 0; i < 90000; i++) a[k][i] = i;\n}\n";
    let caller =
        "double a[99][90000];\nvoid fill(int);\nint main(void) {\n  for (int k = 0; k < 99; k++) fill(k);\n}\n";
    let directives = |more: &[&str]| {
        let folder = folder_with(&[("callee.c", callee), ("caller.c", caller)]);
        write(&folder, &[&["callee.c", "caller.c"], more].concat());
        ["callee.c", "caller.c"].map(|name| read(&folder, name).matches("#pragma").count())
    };
    assert_eq!((directives(&[]), directives(&["--link"])), ([1, 0], [0, 1]));
}

#[test]
fn a_header_or_a_template_needs_one_directive_for_all_uses() {
    let header = "static int a[200000];\ntemplate <int Gap> void shift() {\n  for (int i = 0; i < 90000; i++) a[i] = a[i + Gap];\n}\n";
    let directives = |second: &str| {
        let user = format!("#include \"shift.h\"\nvoid g() {{ {second} }}\n");
        let folder = folder_with(&[
            ("shift.h", header),
            ("a.cpp", "#include \"shift.h\"\nvoid f() { shift<90000>(); }\n"),
            ("b.cpp", &user),
        ]);
        depan_in(&folder, &["parallelize", "--write", "a.cpp", "b.cpp"]);
        read(&folder, "shift.h").matches("#pragma").count()
    };
    let uses = ["shift<90001>(); shift<90002>();", "shift<90001>(); shift<1>();", "does not compile"];
    assert_eq!(uses.map(directives), [1, 0, 0]);
}

#[test]
fn a_file_keeps_its_bytes_under_the_patch_and_under_write() {
    let with_directive = LARGE.replacen("\tfor", "\t#pragma omp parallel for\n\tfor", 1);
    for (start, line_end) in [(&b""[..], "\n"), (b"\xef\xbb\xbf", "\r\n"), (b"/* caf\xe9 */", "\n"), (b"", "\r")] {
        let saved = |text: &str| [start, text.replace('\n', line_end).as_bytes()].concat();
        let folder = folder_with(&[("my src/a b.c", "")]);
        let path = folder.path().join("my src/a b.c");
        for way in [&["--write"][..], &["-o", "a.diff"]] {
            fs::write(&path, saved(LARGE)).unwrap();
            depan_in(&folder, &[&["parallelize", "./my src/a b.c"], way].concat()).text();
            if way.len() > 1 {
                run(Command::new("patch").args(["-p1", "--force", "-i", "a.diff"]).current_dir(&folder), b"").text();
            }
            assert_eq!(fs::read(&path).unwrap(), saved(&with_directive), "{line_end:?} {way:?}");
        }
    }
}

#[test]
fn fixed_form_stays_in_its_columns() {
    let source = "      SUBROUTINE S(NROWSOFMATRIX, NCOLUMNSOFMATRIX, A)\n      REAL A(NROWSOFMATRIX, NCOLUMNSOFMATRIX)\n      \
                  DO 10 J = 1, NCOLUMNSOFMATRIX\n      DO 10 I = 1, NROWSOFMATRIX\n   10 A(I, J) = 0\n      END\n";
    let patched = patched("a.f", source);
    assert_contains(&patched, &["\n!$omp parallel do private(i)\n!$omp& if("]);
    assert!(patched.lines().all(|line| line.len() <= 72));
}

#[test]
fn a_leading_dimension_outlives_a_call_of_another_file() {
    let source = "subroutine s(m, n, c, ldc)\nreal c(ldc, *)\ncall other()\ndo j = 1, n\ndo i = 1, m\nc(i, j) = 0\nend do\nend do\nend\n";
    assert_contains(&patched("a.f90", source), &["m <= ldc"]);
}

#[test]
fn a_bound_that_is_reloaded_gets_a_test_of_size() {
    let source = "struct list { int n; struct { unsigned done: 1; char *name; } items[]; };\n\
                  void f(struct list *p) {\n  for (int i = 0; i < p->n; i++) p->items[i].done = 0;\n}\n";
    assert_contains(&patched("a.c", source), &["parallel for if(p->n >= "]);
}

#[test]
fn a_file_that_changes_meanwhile_is_left_alone() {
    let editor = "#!/bin/sh\nclang-22 \"$@\" && case \"$*\" in *-emit-llvm*a.c*|*a.c*-emit-llvm*) echo >> a.c; esac\n";
    let folder = folder_with(&[("a.c", LARGE), ("clang", editor)]);
    fs::set_permissions(folder.path().join("clang"), fs::Permissions::from_mode(0o755)).unwrap();
    depan_in(&folder, &["parallelize", "--write", "a.c", "--compiler", "./clang"])
        .assert_refused(1, &["a.c has changed since it was read"]);
    assert_eq!(read(&folder, "a.c").trim_end(), LARGE);
}

#[test]
fn every_entry_of_a_project_counts() {
    let source = "static int a[200000];\nstatic inline void shift(void) {\n  for (int i = 0; i < 90000; i++) a[i] = a[i + GAP];\n}\n";
    let user = "#include \"shift.h\"\nvoid f(void) { shift(); }\n";
    let has_patch = |second_gap: u32, second_file: &str, more: &[&str]| {
        let folder = folder_with(&[("shift.h", source), ("a.c", user), ("b.c", user)]);
        let entry = |file: &str, gap: u32| json!({ "directory": folder.path(), "file": file, "command": format!("clang -DGAP={gap} -c {file}") });
        let database = json!([entry("a.c", 90000), entry(second_file, second_gap)]);
        fs::write(folder.path().join("compile_commands.json"), database.to_string()).unwrap();
        !depan_in(&folder, &[&["parallelize", "-p", "."], more].concat()).text().is_empty()
    };
    assert!(has_patch(90001, "a.c", &[]) && has_patch(90001, "b.c", &[]));
    assert!(!has_patch(1, "a.c", &[]) && !has_patch(1, "b.c", &["a.c"]));
}
