//! The directives that plans come with, and the reasons for none. The campaign in `tests/directives` runs generated ones.

use std::process::Command;

use serde_json::Value;

use crate::plans::{CLANG, compile, path_of};
use crate::{assert_contains, depan, depan_on, folder_with, list, path_in, run};

fn loops(document: &Value) -> impl Iterator<Item = &Value> {
    list(&document["functions"]).iter().flat_map(|function| list(&function["loops"]))
}

/// The directive of a plan, or else its reason.
fn answer(plan: &Value) -> &str {
    plan["directive"].as_str().or(plan["no_directive"].as_str()).unwrap_or("no plan")
}

/// The answer for the parallel plan of the first loop in the first file.
fn first_answer(files: &[(&str, &str)], flags: &[&str]) -> String {
    let folder = folder_with(files);
    let document = depan(&[&[&*path_in(&folder, files[0].0), "--json"], flags].concat()).json();
    answer(&loops(&document).next().unwrap()["plans"]["parallel"]).into()
}

/// Holds each loop of a file to the comments before it: `parallel: TEXT` or `simd: TEXT`. A text that starts with a letter is a
/// part of the reason for no directive, and any other is the whole directive.
fn check_comments(name: &str) {
    let (path, mut checked) = (path_of(name), 0);
    let (source, document) = (std::fs::read_to_string(&path).unwrap(), depan(&[&path, "--json"]).json());
    let mut expectations = Vec::new();
    for (line, number) in source.lines().zip(1..) {
        let comment = line.trim().trim_start_matches(['/', '!']).trim_start();
        if let Some(expectation) = comment.split_once(": ").filter(|(kind, _)| ["parallel", "simd"].contains(kind)) {
            expectations.push(expectation);
            continue;
        }
        for (kind, expected) in expectations.drain(..) {
            let found = loops(&document).find(|each| each["location"]["line"] == number).unwrap();
            let found = answer(&found["plans"][if kind == "simd" { "vector" } else { kind }]);
            let is_right = if expected.starts_with(['#', '!']) { found == expected } else { found.contains(expected) };
            assert!(is_right, "{name}:{number}: `{found}`, not `{expected}`");
            checked += 1;
        }
    }
    assert!(checked > 10);
}

#[test]
fn c_loops_get_the_stated_directives_and_reasons() {
    check_comments("openmp.c");
}

#[test]
fn fortran_loops_get_the_stated_directives_and_reasons() {
    check_comments("openmp.f90");
}

fn output_with(directives: &[(u64, String)]) -> String {
    let source = std::fs::read_to_string(path_of("openmp.c")).unwrap();
    let before = |line: u64| directives.iter().filter(move |(at, _)| *at == line).map(|(_, text)| text.as_str());
    let lines: Vec<_> = source.lines().zip(1..).flat_map(|(text, line)| before(line).chain([text])).collect();
    let directory = tempfile::tempdir().unwrap();
    let program = path_in(&directory, "program");
    let flags = ["-O2", "-fopenmp", "-x", "c", "-", "-lm", "-o", &program];
    run(Command::new("cc").args(flags), lines.join("\n").as_bytes()).text();
    run(Command::new(&program).env("OMP_NUM_THREADS", "5").env("OMP_WAIT_POLICY", "passive"), b"").text()
}

#[test]
fn a_program_prints_the_same_with_its_directives() {
    let document = depan(&[&path_of("openmp.c"), "--json"]).json();
    let directives = |kind: &str| -> Vec<(u64, String)> {
        let chosen = loops(&document).filter(|each| kind == "vector" || each["parent"].is_null());
        let placed = |each: &Value| {
            Some((each["location"]["line"].as_u64()?, each["plans"][kind]["directive"].as_str()?.into()))
        };
        chosen.filter_map(placed).collect()
    };
    let expected = output_with(&[]);
    assert_eq!(output_with(&directives("parallel")), expected);
    assert_eq!(output_with(&directives("vector")), expected);

    // The run does see a clause that is missing.
    let damage = |(line, text): (u64, String)| (line, text.replace("firstprivate(edge) lastprivate", "private"));
    assert_ne!(output_with(&directives("parallel").into_iter().map(damage).collect::<Vec<_>>()), expected);
}

const FILL: &str = "int a[99];\nvoid fill(void) {\n  for (int i = 0; i < 99; i++) a[i] = i;\n}\n";

#[test]
fn a_plan_without_a_source_to_check_says_so() {
    let report = depan_on(compile(CLANG, &path_of("openmp.c")), &["-"]).text();
    assert!(!report.contains("#pragma"));
    assert_contains(&report, &["no directive. Only IR was given"]);
    assert_contains(&first_answer(&[("a.c", FILL)], &["--", "-O2"]), &["optimized"]);
    let rust = "#[no_mangle] pub fn fill(a: &mut [u32; 999], k: u32) { for i in 0..999 { a[i] ^= k; } }";
    assert_contains(&first_answer(&[("a.rs", rust)], &[]), &["only for C"]);
}

#[test]
fn a_file_gets_the_same_directive_however_it_is_saved() {
    let fortran = "subroutine s(a)\n  real a(9)\n  do i = 1, 9\n    a(i) = i\n  end do\nend\n";
    for (name, text, expected) in
        [("a b.c", FILL, "#pragma omp parallel for"), ("a b.F90", fortran, "!$omp parallel do")]
    {
        let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        for saved in [text, &marked, &text.replace("  ", "\t"), text.trim_end()] {
            assert_eq!(first_answer(&[(name, saved)], &[]), expected, "{saved:?}");
        }
    }
}

#[test]
fn a_statement_that_is_not_the_files_own_gets_none() {
    assert_contains(&first_answer(&[("a.c", "#include \"a.h\"\n"), ("a.h", FILL)], &[]), &["included file"]);
    assert_contains(&first_answer(&[("a.c", &format!("#line 40\n{FILL}"))], &[]), &["renumbers"]);
    let template = "int a[99];\ntemplate <int N> void f() {\n  for (int i = 0; i < 9; i++) a[i + N] = a[i];\n}\n\
                    template void f<50>();\ntemplate void f<1>();\n";
    assert_contains(&first_answer(&[("a.cpp", template)], &["--", "-O0"]), &["more than once"]);
}

#[test]
fn a_name_that_may_mean_something_else_gives_none() {
    let answer = |declaration: &str, name: &str| {
        let body = format!("{{ {name} = a[i]; a[i] = {name} * i; }}");
        let source = format!("int a[99]; {declaration}\nvoid f(int n) {{\n  for (int i = 0; i < n; i++) {body}\n}}\n");
        first_answer(&[("a.cpp", &source)], &["--", "-O0"])
    };
    assert_eq!(answer("int t;", "t"), "#pragma omp parallel for firstprivate(t) lastprivate(t)");
    assert_contains(&answer("namespace in { int t; } int t;", "in::t"), &["No clause can name `t`"]);
    assert_contains(&answer("int t; constexpr int &u = t;", "u"), &["by another way"]);
    let with_member = "int a[99], t;\nstruct S { int v = t; };\nvoid f(int n) {\n  \
                       for (int i = 0; i < n; i++) { t = i; S s{}; a[i] = s.v; }\n}\n";
    assert_contains(&first_answer(&[("a.cpp", with_member)], &["--", "-O0"]), &["by another way"]);
    assert_contains(&answer("int t;\n#define parallel 1", "t"), &["`parallel` is a macro"]);
    assert!(!answer("thread_local int t;", "t").contains("#pragma"));
}

#[test]
fn a_program_that_openmp_changes_has_to_be_analysed_with_it() {
    let source = format!("{FILL}#ifdef _OPENMP\nint threads;\n#endif\n");
    assert_contains(&first_answer(&[("a.c", &source)], &[]), &["`-- -fopenmp`"]);
    assert_eq!(first_answer(&[("a.c", &source)], &["--", "-fopenmp"]), "#pragma omp parallel for");
    let with_header = format!("#ifdef _OPENMP\n#include <omp.h>\n#endif\n{FILL}");
    assert_eq!(first_answer(&[("a.c", &with_header)], &[]), "#pragma omp parallel for");
}

#[test]
fn a_module_of_another_file_may_be_threadprivate() {
    let user = "subroutine s(a)\n  use m\n  real a(9)\n  do i = 1, 9\n    a(i) = scale\n  end do\nend\n";
    for (directive, expected) in [("", "!$omp parallel do"), ("!$omp threadprivate(scale)\n", "another file")] {
        let folder = folder_with(&[("a.f90", user), ("m.f90", &format!("module m\n  real scale\n{directive}end\n"))]);
        assert_contains(&depan(&[&path_in(&folder, "a.f90"), &path_in(&folder, "m.f90")]).text(), &[expected]);
    }
}

#[test]
fn local_arrays_that_gfortran_would_move_to_the_stack_give_none() {
    let source = |declaration: &str| {
        format!(
            "subroutine s(n)\n  {declaration} w(5000000)\n  do i = 1, n\n    w(i) = i\n  end do\n  print *, w\nend\n"
        )
    };
    assert_contains(&first_answer(&[("a.f90", &source("real"))], &[]), &["onto the stack"]);
    assert_eq!(first_answer(&[("a.f90", &source("real, save ::"))], &[]), "!$omp parallel do");
}

#[test]
fn a_long_directive_keeps_to_the_source_form() {
    let names = ('a'..='f').map(|last| format!("temporary_{last}"));
    let body: String = names.map(|name| format!("        {name} = x(i)\n        x(i) = {name} * i\n")).collect();
    let source =
        format!("      subroutine s(x, n)\n      real x(n)\n      do 10 i = 1, n\n{body}   10 continue\n      end\n");
    for name in ["a.f", "a.fpp"] {
        assert_contains(&first_answer(&[(name, &source)], &[]), &["temporary_c,\n!$omp& temporary_d,"]);
    }
    assert!(!first_answer(&[("a.f", &source)], &["--", "-ffree-form"]).contains('\n'));
}

#[test]
fn a_target_without_128_bits_gets_a_check_in_64() {
    let source = "void f(int *to, int *from, int n) {\n  for (int i = 0; i < n; i++) to[i] = from[i];\n}\n";
    let directive = first_answer(&[("a.c", source)], &["--", "--target=i686-linux-gnu"]);
    assert!(directive.contains("if((long long)") && !directive.contains("128"), "{directive}");
}
