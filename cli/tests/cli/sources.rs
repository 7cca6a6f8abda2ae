//! Source files and whole projects as inputs, and loops by their places.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Outcome, assert_contains, command, folder_with, function_names, run};

const SHIFT: &str = "void shift(long n, double *a) {\n  for (long i = STEP; i < n; i++) a[i] = a[i - STEP] + 1;\n}\n";

pub fn depan_in(folder: &TempDir, words: &str) -> Outcome {
    run(command(&[]).args(words.split_whitespace()).current_dir(folder), b"")
}

pub fn files_in(folder: &std::path::Path) -> Vec<std::path::PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = entries.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect();
    files.sort();
    files
}

#[test]
fn each_language_is_compiled_and_leaves_nothing_behind() {
    let cpp = "#include <vector>\nvoid shift(std::vector<double> &a) {\n  for (std::size_t i = 4; i < a.size(); i++) a[i] = a[i - 4] + 1;\n}";
    let fortran =
        "module m\ncontains\nsubroutine shift(n, a)\nreal :: a(n)\ndo i = 5, n\na(i) = a(i - 4) + 1\nend do\nend\nend";
    let rust = "pub fn shift(a: &mut [f64]) {\n  for i in 4..a.len() { a[i] = a[i - 4] + 1.0 }\n}";
    let folder = folder_with(&[("a.c", SHIFT), ("a.cpp", cpp), ("a.f90", fortran), ("a.rs", rust)]);
    let before = files_in(folder.path());
    for (words, place) in [("a.c -- -DSTEP=4", "a.c:2"), ("a.cpp", "a.cpp:3"), ("a.f90", "a.f90:5"), ("a.rs", "a.rs:2")]
    {
        assert_contains(&depan_in(&folder, words).text(), &["up to 4 lanes", &format!("loop 0 at {place}")]);
    }
    assert_contains(&depan_in(&folder, "a.c --compiler clang-14 -- -DSTEP=3").text(), &["up to 3 lanes"]);
    assert_eq!(files_in(folder.path()), before);
}

#[test]
fn a_missing_compiler_is_named_and_its_errors_are_its_own() {
    let folder = folder_with(&[("a.c", SHIFT), ("a.f90", "end")]);
    depan_in(&folder, "a.c").assert_refused(1, &["a.c:2:17: error: use of undeclared identifier 'STEP'"]);
    run(command(&["a.f90"]).env("PATH", "").current_dir(&folder), b"").assert_refused(1, &["apt-get install flang"]);
    depan_in(&folder, "a.c --compiler no-such-compiler").assert_refused(1, &["cannot run no-such-compiler"]);
    depan_in(&folder, "absent.c").assert_refused(1, &["absent.c"]);
}

fn project() -> TempDir {
    let caller =
        "void scale(double *row);\nvoid all(double (*a)[8], int n) {\n  for (int i = 0; i < n; i++) scale(a[i]);\n}";
    let callee = "#include \"step.h\"\nvoid scale(double *row) {\n  for (int j = 0; j < 8; j++) row[j] *= STEP;\n}";
    let files = [("src/shift one.c", SHIFT), ("src/bad.c", "int f( {"), ("src/all.c", caller), ("src/scale.c", callee)];
    let folder = folder_with(&[&files[..], &[("include/step.h", "#define STEP 2"), ("build/keep", "")]].concat());
    let build = folder.path().join("build");
    let entries = json!([
        { "directory": build, "file": "../src/shift one.c",
          "command": "/usr/bin/gcc -D'STEP=(2 + 1)' -DNOTE=\"$(touch made)\" -O3 -fno-tree-pre -Werror -MD -MF a.d -o a.o -c \"../src/shift one.c\"" },
        { "directory": build, "file": "../src/bad.c", "arguments": ["cc", "-c", "../src/bad.c"] },
        { "directory": build, "file": "../src/all.c", "arguments": ["ccache", "clang", "-c", "../src/all.c"] },
        { "directory": build, "file": "../src/scale.c", "arguments": ["gcc", "-I", "../include", "-c", "../src/scale.c"] },
        { "directory": build, "file": "../src/start.S", "arguments": ["gcc", "-c", "../src/start.S"] },
    ]);
    fs::write(build.join("compile_commands.json"), entries.to_string()).unwrap();
    folder
}

#[test]
fn a_project_is_read_past_a_bad_file_and_stays_as_it_is() {
    let folder = project();
    let before = files_in(folder.path());
    let outcome = depan_in(&folder, "-p build --json");
    assert_eq!(outcome.status, 1);
    assert_contains(&outcome.stderr, &["bad.c:1:", "passed over 1 file"]);
    let documents: Vec<Value> = outcome.stdout.lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(documents.iter().flat_map(function_names).collect::<Vec<_>>(), ["shift", "all", "scale"]);
    assert_eq!(documents[0]["functions"][0]["loops"][0]["max_safe_width"], 3);
    assert_eq!(files_in(folder.path()), before);

    depan_in(&folder, "-p src").assert_refused(1, &["CMAKE_EXPORT_COMPILE_COMMANDS"]);
    fs::write(folder.path().join("build/compile_commands.json"), "[{\n}]").unwrap();
    depan_in(&folder, "-p build").assert_refused(1, &["no compilation database", "line 2"]);
}

#[test]
fn a_project_is_linked() {
    let folder = project();
    let report = |more: &str| depan_in(&folder, &format!("-p build src/all.c src/scale.c -f all {more}")).text();
    assert_contains(&report(""), &["parallel     no", "give --link and the file that defines scale"]);
    assert_contains(&report("--link"), &["parallel     yes"]);
}

#[test]
fn a_place_chooses_the_copies_of_a_loop() {
    let source = "static inline void clear(int *a, int n) {\n  for (int i = 0; i < n; i++)\n    a[i] = a[i + 1] * i;\n}\n\
        void one(int *a, int n) { clear(a, n); }\nvoid two(int *a, int n) {\n  clear(a, 2 * n);\n  for (int j = 0; j < n; j++) a[j] *= j;\n}";
    let folder = folder_with(&[("a.c", source)]);
    for place in ["a.c:2", "a.c:3"] {
        let report = depan_in(&folder, &format!("a.c --at {place} -- -O2")).text();
        assert_contains(&report, &["a.c:2:3", "a.c:5", "a.c:7", "2 loops"]);
        assert!(!report.contains("a.c:8"), "{report}");
    }
    let document = depan_in(&folder, "a.c --at a.c:8 --json -- -O2").json();
    assert_eq!(function_names(&document), ["two"]);
    assert_eq!(document["functions"][0]["loops"][0]["location"]["line"], 8);
    let document = depan_in(&folder, "a.c --at a.c:2 -f two --json -- -O2").json();
    assert_eq!(document["functions"][0]["loops"][0]["inlined"][1]["line"], 7);
    depan_in(&folder, "a.c --at a.c:40").assert_refused(2, &["a.c:40"]);
    depan_in(&folder, "a.c --at a.c").assert_refused(2, &["FILE:LINE"]);
}

#[test]
fn the_change_that_is_advised_has_its_effect() {
    let kernel = |parameters: &str, body: &str| {
        format!(
            "#include <math.h>\ndouble f(int n, {parameters}) {{ double s = 0; for (int i = 0; i < n; i++) {body}; return s; }}"
        )
    };
    let gather = "a[i] = b[k[i]]";
    let (sum, roots, scatter) = ("s += a[i]", "a[i] = sqrt(a[i])", "a[k[i]] = i");
    let cases = [
        (
            kernel("double *a, double *b, int *k", gather),
            "declare a restrict",
            kernel("double *restrict a, double *b, int *k", gather),
            "",
        ),
        (kernel("double *a", sum), "-ffast-math", kernel("double *a", sum), "-- -ffast-math"),
        (kernel("double *a", roots), "-fno-math-errno", kernel("double *a", roots), "-- -fno-math-errno"),
        (
            kernel("double *a, int *k", scatter),
            "--assume distinct-indices",
            kernel("double *a, int *k", scatter),
            "--assume distinct-indices",
        ),
    ];
    for (before, advice, after, more) in cases {
        let folder = folder_with(&[("before.c", &before), ("after.c", &after)]);
        let report = depan_in(&folder, "before.c").text();
        assert!(report.lines().nth(2).is_some_and(|row| row.contains("to change") && row.contains(advice)), "{report}");
        let report = depan_in(&folder, &format!("after.c {more}")).text();
        assert!(report.contains("parallel     yes") && !report.contains("to change"), "{report}");
    }
    // No `restrict` removes a true recurrence.
    let folder = folder_with(&[("a.c", &kernel("double *a, double *b", "a[i + 1] = a[i] + b[i]"))]);
    assert!(!depan_in(&folder, "a.c").text().contains("restrict"));
}
