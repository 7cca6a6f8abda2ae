//! The directives that plans come with, applied to a program and run on several threads.

use std::process::Command;

use crate::plans::{CLANG, FLANG, compile, path_of};
use crate::{assert_contains, depan_on, list, path_in, run};

/// The line of each outermost loop that has a directive for this kind of plan, and the directive.
fn directives(kind: &str) -> Vec<(usize, String)> {
    let document = depan_on(compile(CLANG, &path_of("openmp.c")), &["-", "--json"]).json();
    let loops = list(&document["functions"]).iter().flat_map(|function| list(&function["loops"]));
    let chosen = loops.filter(|own| kind == "vector" || own["parent"].is_null());
    chosen
        .filter_map(|own| {
            Some((own["location"]["line"].as_u64()? as usize, own["plans"][kind]["directive"].as_str()?.into()))
        })
        .collect()
}

fn output(source: &str, flags: &[&str]) -> String {
    let directory = tempfile::tempdir().unwrap();
    let program = path_in(&directory, "program");
    run(Command::new("cc").args(["-O2", "-x", "c", "-", "-o", &program]).args(flags), source.as_bytes()).text();
    run(Command::new(&program).env("OMP_NUM_THREADS", "5").env("OMP_WAIT_POLICY", "passive"), b"").text()
}

fn applied(source: &str, directives: &[(usize, String)]) -> String {
    let before = |line: usize| directives.iter().filter(move |own| own.0 == line).map(|own| own.1.as_str());
    let lines: Vec<_> = source.lines().zip(1..).flat_map(|(text, line)| before(line).chain([text])).collect();
    lines.join("\n")
}

#[test]
fn a_program_prints_the_same_with_its_directives() {
    let source = std::fs::read_to_string(path_of("openmp.c")).unwrap();
    let (parallel, expected) = (directives("parallel"), output(&source, &[]));
    let stated = source.lines().zip(2..).filter_map(|(text, line)| Some((line, text.trim().strip_prefix("// #")?)));
    for (line, directive) in stated {
        assert!(parallel.contains(&(line, format!("#{directive}"))), "{directive} is not in {parallel:#?}");
    }
    assert_eq!(parallel.len(), 8, "{parallel:#?}");
    assert_eq!(output(&applied(&source, &parallel), &["-fopenmp"]), expected);
    assert_eq!(output(&applied(&source, &directives("vector")), &["-fopenmp"]), expected);

    // The run does see a clause that is missing.
    let careless: Vec<_> = parallel
        .iter()
        .map(|(line, text)| (*line, text.replace("firstprivate(edge) lastprivate", "private")))
        .collect();
    assert_ne!(output(&applied(&source, &careless), &["-fopenmp"]), expected);
}

#[test]
fn fortran_gets_its_own_form_and_optimized_code_none() {
    let text = |recipe: &str, file| depan_on(compile(recipe, &path_of(file)), &["-"]).text();
    assert_contains(
        &text(&format!("{FLANG} -g -emit-llvm"), "solvers.f90"),
        &["!$omp parallel do private(i, n, m, lhs)\n"],
    );
    assert!(!text(&format!("{CLANG} -O1"), "openmp.c").contains("#pragma"));
    assert!(!text(&format!("{CLANG} -g0"), "openmp.c").contains("#pragma"));
}

#[test]
fn a_name_that_may_mean_something_else_gives_no_directive() {
    let directory = tempfile::tempdir().unwrap();
    let text = |name: &str, recipe: &str, source: &str| {
        let path = path_in(&directory, name);
        std::fs::write(&path, source).unwrap();
        depan_on(compile(recipe, &path), &["-"]).text()
    };
    let copy = |declaration: &str, name: &str| {
        format!(
            "int a[99]; {declaration} void f(int n) {{ for (int i = 0; i < n; i++) {{ {name} = a[i]; a[i] = {name} * i; }} }}"
        )
    };
    assert_contains(&text("a.cpp", CLANG, &copy("int t;", "t")), &["parallel for firstprivate(t) lastprivate(t)"]);
    for (declaration, name) in [("namespace in { int t; } int t;", "in::t"), ("thread_local int t;", "t")] {
        assert!(!text("a.cpp", CLANG, &copy(declaration, name)).contains("#pragma"), "{declaration}");
    }

    let (flang, names) = (format!("{FLANG} -g -emit-llvm"), ('a'..='f').map(|last| format!("temporary_{last}")));
    let body: String = names.map(|name| format!("        {name} = x(i)\n        x(i) = {name} * i\n")).collect();
    let fixed = |common: &str| {
        format!("      subroutine s(x, n)\n      real x(n)\n{common}      do i = 1, n\n{body}      end do\n      end\n")
    };
    assert_contains(&text("a.f", &flang, &fixed("")), &["temporary_c,\n", "!$omp& temporary_d,"]);
    assert!(!text("a.f", &flang, &fixed("      common /c/ u, temporary_a\n")).contains("!$omp"));
}
