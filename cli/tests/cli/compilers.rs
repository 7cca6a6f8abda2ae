//! Input straight from the compilers.

use std::process::Command;

use serde_json::{Value, json};

use crate::{assert_contains, command, depan, depan_on, function_names, list, path_in, run};

const KERNELS: &str = include_str!("kernels.c");
const SCALAR: [&str; 3] = ["-fno-vectorize", "-fno-slp-vectorize", "-fno-unroll-loops"];

/// Those of the supported versions that are installed, oldest first. No one release of Debian need have them all.
fn clangs() -> Vec<&'static str> {
    let is_installed = |clang: &&str| Command::new(clang).arg("--version").output().is_ok();
    let clangs: Vec<_> = ["clang-14", "clang-16", "clang-19", "clang-22"].into_iter().filter(is_installed).collect();
    assert!(!clangs.is_empty(), "no clang is installed; scripts/test installs the tools");
    clangs
}

fn newest_clang() -> &'static str {
    clangs().pop().unwrap()
}

fn compile(clang: &str, language: &str, source: &str, flags: &[&str]) -> String {
    let arguments = ["-x", language, "-", "-S", "-emit-llvm", "-o", "-"];
    run(Command::new(clang).args(arguments).args(flags), source.as_bytes()).text()
}

/// Each kernel's name, and the width in the comment above it.
fn expected_widths() -> Vec<Value> {
    let kernels = KERNELS.split("\n// ").skip(1).map(|kernel| kernel.split_once("\nvoid ").unwrap());
    kernels.map(|(width, code)| json!([code.split('(').next(), [width.parse::<Value>().unwrap()]])).collect()
}

fn innermost_widths(function: &Value) -> Value {
    let loops = list(&function["loops"]);
    let innermost = loops.iter().filter(|outer| loops.iter().all(|inner| inner["parent"] != outer["id"]));
    json!([function["name"], innermost.map(|found| &found["max_safe_width"]).collect::<Vec<_>>()])
}

#[test]
fn every_clang_and_level_gives_the_same_widths() {
    let mut differences = Vec::new();
    for clang in clangs() {
        for level in [&["-O0"][..], &["-O0", "-g"], &["-O2", "-g"]] {
            let outcome = depan_on(compile(clang, "c", KERNELS, &[level, &SCALAR].concat()), &["-", "--json"]);
            assert_eq!(outcome.stderr, "", "{clang} {level:?}");
            let document = outcome.json();
            for (function, expected) in itertools::zip_eq(list(&document["functions"]), expected_widths()) {
                let found = innermost_widths(function);
                differences.extend((found != expected).then(|| format!("{clang} {level:?}: {found}, not {expected}")));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn vectorized_and_unrolled_input_gets_a_note() {
    let notes = |flags: &[&str]| depan_on(compile(newest_clang(), "c", KERNELS, flags), &["-"]).stderr;
    assert_contains(&notes(&["-O2"]), &["vectorized", "docs/getting-ir.md"]);
    let unrolled = notes(&["-O2", "--target=x86_64-linux-gnu", "-fno-vectorize"]);
    assert_contains(&unrolled, &["unroll", "docs/getting-ir.md"]);
    assert!(!unrolled.contains("vectorized"), "{unrolled}");
}

#[test]
fn uninlined_input_gets_a_note() {
    let source = "struct Row { long *p; long &operator[](long i) { return p[i]; } };
        void shift(Row row, long n) { for (long i = 4; i < n; i++) row[i] = row[i - 4]; }";
    let notes = |level| depan_on(compile(newest_clang(), "c++", source, &[level, "-fno-unroll-loops"]), &["-"]).stderr;
    assert_contains(&notes("-O0"), &["not inlined", "docs/getting-ir.md"]);
    assert_eq!(notes("-O1"), "");
}

#[test]
fn bitcode_is_read_or_the_tool_is_named() {
    let directory = tempfile::tempdir().unwrap();
    let path = path_in(&directory, "kernels.bc");
    let arguments = ["-x", "c", "-", "-c", "-emit-llvm", "-o", &path];
    run(Command::new(newest_clang()).args(arguments), KERNELS.as_bytes()).text();

    let document = depan(&[&path, "--json", "--function", "shift"]).json();
    assert_eq!(function_names(&document), ["shift"]);
    assert_eq!(document["functions"][0]["loops"][0]["max_safe_width"], 4);

    let damaged = &std::fs::read(&path).unwrap()[..100];
    depan_on(damaged, &["-"]).assert_refused(1, &["bitcode", "cannot read it"]);
    run(command(&["-"]).env("PATH", directory.path()), damaged).assert_refused(1, &["llvm-dis", "apt-get install"]);
}

#[cfg(feature = "llvm")]
#[test]
fn the_linked_llvm_reads_bitcode_without_any_tool() {
    let directory = tempfile::tempdir().unwrap();
    let path = path_in(&directory, "kernels.bc");
    run(Command::new("clang-19").args(["-x", "c", "-", "-c", "-emit-llvm", "-o", &path]), KERNELS.as_bytes()).text();

    let outcome = run(command(&[&path, "--json", "--function", "shift"]).env("PATH", directory.path()), b"");
    assert_eq!(outcome.json()["functions"][0]["loops"][0]["max_safe_width"], 4);
}

#[cfg(feature = "llvm")]
#[test]
fn the_linked_llvm_keeps_a_pointer_that_only_a_bundle_passes() {
    let directory = tempfile::tempdir().unwrap();
    let path = path_in(&directory, "bundle.bc");
    let edges = |bundle: &str| {
        let text = format!(
            "declare void @g()
             define void @f() {{
               %slot = alloca i32
               store i32 1, ptr %slot
               call void @g() {bundle}
               ret void
             }}"
        );
        run(Command::new("llvm-as-19").args(["-o", &path]), text.as_bytes()).text();
        let outcome = run(command(&[&path, "--json", "--scope", "function"]).env("PATH", directory.path()), b"");
        outcome.json()["functions"][0]["dependences"].as_array().unwrap().len()
    };
    assert!(edges(r#"[ "deopt"(ptr %slot) ]"#) > 0);
    assert_eq!(edges(""), 0);
}

#[test]
fn an_inlined_loop_is_placed_at_its_call_and_an_early_exit_qualifies_the_verdict() {
    let source = r#"# 100 "library.h"
        static inline void fill(long *a, long *b, long n, long k) {
          for (long i = 0; i < n; i++) { a[i] = i; if (i == k) break; a[i] += b[i]; } }
        # 7 "user.c"
        void user(long *a, long *b, long n, long k) {
          fill(a, b, n, k);
        }"#;
    let text = depan_on(compile(newest_clang(), "c", source, &["-O1", "-g", "-fno-unroll-loops"]), &["-"]).text();
    assert_contains(
        &text,
        &[
            "at library.h:101:11, inlined at user.c:8:",
            "an early exit",
            "the iteration that leaves the loop runs by itself",
        ],
    );
}

#[test]
fn bitcode_of_two_modules_is_read() {
    let source = "struct Shape { virtual void grow(int *); };
        void Shape::grow(int *a) { for (int i = 0; i < 99; i++) a[i + 2] = a[i]; }";
    let folder = crate::folder_with(&[("a.cpp", source)]);
    let flags = "-O1 -flto=thin -fwhole-program-vtables -fvisibility=hidden -c a.cpp -o a.bc";
    run(Command::new("clang++-22").args(flags.split(' ')).current_dir(&folder), b"").text();
    assert_contains(&crate::depan(&[&crate::path_in(&folder, "a.bc")]).text(), &["Shape::grow", "1 loop"]);
}

#[test]
fn openmp_without_passes_is_not_taken_for_unrolled() {
    let source = "void f(int *a) {
        _Pragma(\"omp parallel for\") for (int i = 0; i < 99; i++) for (int j = 0; j < 9; j++) a[9 * i + j] = 0; }";
    let ir = compile(newest_clang(), "c", source, &["-O1", "-fopenmp", "-Xclang", "-disable-llvm-passes"]);
    assert_eq!(depan_on(ir, &["-"]).stderr, "");
}
