//! A build with `-fopenmp` keeps its meaning.

use serde_json::json;

use super::{analyse, loops, project, widths};
use crate::sources::depan_in;
use crate::{assert_contains, folder_with};

#[test]
fn openmp_keeps_its_meaning_and_the_loops_their_place() {
    let c = "#include <omp.h>\n#ifdef _OPENMP\nenum { K = 2 };\n#else\nenum { K = 16 };\n#endif\nvoid f(int *a, long n) {\n\
        #pragma omp parallel for simd\nfor (long i = K; i < n; i++) a[i] = a[i - K] + 1;\n}";
    let fortran = "subroutine f(a, n)\n!$ use omp_lib\nreal a(n)\nk = 16\n!$ k = 2\n\n!$omp parallel do &\n!$omp simd\n\
        do i = k + 1, n\na(i) = a(i - k) + 1\nend do\nend";
    let files = [("a.c", c), ("a.cpp", c), ("a.f90", fortran)];
    for (name, _) in files {
        let folder = project(&files, &[&format!("gcc -O2 -fopenmp -c {name}")]);
        for words in ["-p .", &format!("{name} -- -fopenmp"), &format!("{name} -- -fopenmp -O2")] {
            let outcome = analyse(&folder, words);
            let found = &loops(&outcome)[0];
            assert_eq!((widths(&outcome), &found["location"]["line"]), (json!([2]), &json!(9)), "{name}: {words}");
            assert!(!outcome.stdout.contains("outlined") && !outcome.stdout.contains("depan-"), "{name}: {words}");
        }
        assert_eq!(widths(&analyse(&folder, name)), json!([16]));
    }
    // What is annotated goes on to be built, so it keeps its threads.
    assert_contains(&depan_in(&folder_with(&files), "annotate a.c -- -fopenmp").text(), &["__kmpc_fork_call"]);
}

#[test]
fn a_callee_that_acts_on_its_callers_team_is_not_run_in_parallel() {
    let c = "int a[8][99];\nstatic void row(int i) {\n#pragma omp CONSTRUCT\nfor (int j = 0; j < 99; j++) a[i][j] = j;\n}\n\
        void all(void) { for (int i = 0; i < 8; i++) row(i); }";
    let fortran = "module m\nreal a(99, 8)\ncontains\nsubroutine row(i)\n!$omp CONSTRUCT\ndo j = 1, 99\na(j, i) = j\nend do\nend\n\
        subroutine all\ndo i = 1, 8\ncall row(i)\nend do\nend\nend";
    for (name, text, construct, line) in [("a.c", c, "for", 6), ("a.cpp", c, "for", 6), ("a.f90", fortran, "do", 11)] {
        let is_parallel = |construct: &str| {
            let folder = folder_with(&[(name, &text.replace("CONSTRUCT", construct))]);
            let found = loops(&analyse(&folder, &format!("{name} -- -fopenmp")));
            !found.iter().find(|found| found["location"]["line"] == line).unwrap()["plans"]["parallel"].is_null()
        };
        assert!(!is_parallel(construct), "{name}");
        assert!(is_parallel(&format!("parallel {construct}")), "{name}");
    }
}

#[test]
fn a_loop_that_reads_a_threadprivate_variable_has_no_parallel_directive() {
    let c = "int scale, other, a[99];\n#pragma omp threadprivate(NAME)\n\
        void f(void) {\n  for (int i = 0; i < 99; i++)\n    a[i] = scale * i;\n}";
    let module = "module m\ninteger scale, other\n!$omp threadprivate(NAME)\nend";
    let user = "subroutine f(a)\nuse m\ninteger a(99)\ndo i = 1, 99\na(i) = scale * i\nend do\nend";
    for (name, has_directive) in [("scale", false), ("other", true)] {
        let folder = folder_with(&[
            ("a.c", &c.replace("NAME", name)),
            ("m.f90", &module.replace("NAME", name)),
            ("f.f90", user),
        ]);
        for inputs in ["a.c", "f.f90 m.f90"] {
            let found = loops(&analyse(&folder, &format!("{inputs} -- -fopenmp")));
            assert_eq!(found[0]["plans"]["parallel"]["directive"].is_string(), has_directive, "{inputs}: {name}");
        }
    }
}
