//! Fortran is read as its build reads it, with the modules that the build finds.

use std::fs;

use serde_json::json;

use super::{LOOP_FORTRAN, analyse, loops, params, project, widths};
use crate::sources::depan_in;
use crate::{assert_contains, folder_with};

/// A subroutine whose loop has the distance `k`, which `lines` declare. It suits both forms.
fn fortran_loop_with(lines: &str) -> String {
    let rest = ["real a(n)", "do i = k + 1, n", "a(i) = a(i - k) + 1", "end do", "end"].join("\n      ");
    format!("      subroutine s(a, n)\n{lines}\n      {rest}\n")
}

#[test]
fn gfortran_has_its_own_macros_and_order_of_search() {
    let (one, sixteen) = ("parameter (k = 1)\n", "parameter (k = 16)\n");
    let choice = |condition| format!("#if {condition}\n{one}#else\n{sixteen}#endif");
    for (flags, lines) in [
        ("-Ione", "include 'k.inc'".into()),
        ("-isystem other -Ione", "#include \"k.inc\"".into()),
        ("-O2", choice("defined __LP64__ && __SIZEOF_POINTER__ == 8 && defined __OPTIMIZE__")),
        ("", choice("!defined __linux__ && !defined __x86_64__ && !defined __OPTIMIZE__")),
        ("-fopenmp-simd", "#ifndef _OPENMP\n!$ parameter (k = 1)\n#endif".into()),
    ] {
        let source = fortran_loop_with(&lines);
        let files = [("src/loop.F90", &*source), ("one/k.inc", one), ("k.inc", sixteen), ("other/k.inc", sixteen)];
        let outcome = analyse(&project(&files, &[&format!("gfortran {flags} -c src/loop.F90")]), "-p .");
        assert_eq!((widths(&outcome), outcome.stderr.as_str()), (json!([1]), ""), "{flags}: {lines}");
    }

    let (one, sixteen) = (params(1), params(16));
    let files = [("src/p.f90", &*one), ("other/p.f90", &*sixteen), ("src/loop.f90", LOOP_FORTRAN)];
    let commands =
        ["gfortran -Jsrc -c src/p.f90", "gfortran -Jother -c other/p.f90", "gfortran -Iother -c src/loop.f90"];
    assert_eq!(widths(&analyse(&project(&files, &commands), "-p . src/loop.f90")), json!([1]));
}

#[test]
fn a_flag_that_saves_local_variables_is_kept() {
    let source = "subroutine s(a, n)\n  real a(n)\n  do i = 1, n\n    t = a(i)\n    a(i) = t * t\n  end do\nend\n";
    let directive = |command: &str| {
        let document = analyse(&project(&[("s.f90", source)], &[command]), "-p .").json();
        document["functions"][0]["loops"][0]["plans"]["parallel"].to_string()
    };
    assert!(!directive("gfortran -c s.f90").contains("lastprivate"));
    for command in ["gfortran -fno-automatic -c s.f90", "nvfortran -Msave -c s.f90"] {
        assert_contains(&directive(command), &["lastprivate"]);
    }
}

#[test]
fn a_note_names_a_line_that_flang_reads_otherwise_than_gfortran() {
    let with_macro = |end: &str| format!("#define A_LONG_NAME 1\n{:72}{end}", "      parameter (k = A_LONG_NAME)");
    for (name, lines, expected) in [
        ("loop.f90", "include 'sub/outer.inc'".into(), Some("outer.inc:1: flang includes")),
        ("loop.f90", "include 'sub/k.inc'".into(), None),
        ("loop.f90", "#ifdef X\n#endif\nparameter (k = 1)".into(), Some("loop.f90:2: flang obeys the directives")),
        ("loop.F", with_macro(",(j=2)"), Some("loop.F:3: gfortran cuts the line at column 72")),
        ("loop.F", with_macro(""), None),
    ] {
        let files = [
            (name, &*fortran_loop_with(&lines)),
            ("k.inc", "parameter (k = 1)\n"),
            ("sub/k.inc", "parameter (k = 16)\n"),
            ("sub/outer.inc", "include 'k.inc'\n"),
        ];
        let outcome = analyse(&project(&files, &[&format!("gfortran -c {name}")]), "-p .");
        assert_eq!(loops(&outcome).len(), 1);
        match expected {
            Some(message) => assert_contains(&outcome.stderr, &[message]),
            None => assert_eq!(outcome.stderr, "", "{lines}"),
        }
    }
}

#[test]
fn a_module_is_the_one_that_the_build_finds() {
    let (one, sixteen) = (params(1), params(16));
    let files = [
        ("one/p.f90", &*one),
        ("near/p.f90", &*sixteen),
        ("near/loop.f90", LOOP_FORTRAN),
        ("mods/params.mod", "gfortran's"),
    ];
    let commands =
        ["gfortran -Jmods -c one/p.f90", "gfortran -J other -c near/p.f90", "cd mods && gfortran -c ../near/loop.f90"];
    assert_eq!(widths(&analyse(&project(&files, &commands), "-p . near/loop.f90")), json!([1]));

    // One source may make two modules.
    let files = [("p.F90", "module params\ninteger, parameter :: k = STEP\nend"), ("loop.f90", LOOP_FORTRAN)];
    let commands =
        ["gfortran -DSTEP=16 -Ja -c p.F90", "gfortran -DSTEP=1 -Jb -c p.F90", "gfortran -Ib -Jc -c loop.f90"];
    assert_eq!(widths(&analyse(&project(&files, &commands), "-p . loop.f90")), json!([1]));

    // A stale module file never stands in for a source that fails.
    let files = [("p.f90", "module params\n?\nend"), ("loop.f90", LOOP_FORTRAN)];
    analyse(&folder_with(&files), "loop.f90 p.f90").assert_refused(1, &["loop.f90 needs a module", "p.f90:2"]);
    let files = [("a.f90", "module a\nuse b\nend"), ("b.f90", "module b\nuse a\nend")];
    analyse(&folder_with(&files), "a.f90 b.f90").assert_refused(1, &["a.f90", "b.f90"]);
}

#[test]
fn uses_are_found_through_the_preprocessor_includes_and_submodules() {
    let body =
        "submodule (api) body\ncontains\nmodule procedure s\ndo i = k + 1, n\na(i) = a(i - k) + 1\nend do\nend\nend";
    let api =
        "module api\ninclude 'uses.inc'\ninterface\nmodule subroutine s(a, n)\nreal a(n)\nend\nend interface\nend";
    let chooser = "module chooser\n#ifdef __GFORTRAN__\nuse params\n#else\nuse broken\n#endif\nend";
    let files = [
        ("body.f90", body),
        ("api.f90", api),
        ("include/uses.inc", "use chooser\n"),
        ("chooser.F90", chooser),
        ("broken.f90", "module broken\n?\nend"),
        ("p.f90", &params(1)),
    ];
    let sources = ["body.f90", "api.f90", "chooser.F90", "broken.f90", "p.f90"];
    let commands = sources.map(|name| format!("gfortran -std=legacy -fcheck=all -isystem include -c {name}"));
    let outcome = analyse(&project(&files, &commands.each_ref().map(String::as_str)), "-p . body.f90");
    assert_eq!((widths(&outcome), outcome.stderr.as_str()), (json!([1]), ""));
}

#[cfg(unix)]
#[test]
fn a_chain_of_modules_takes_two_compilations_a_file() {
    let names = ["m0.f90", "m1.f90", "m2.f90", "m3.f90", "m4.f90"];
    let folder = folder_with(&[("m4.f90", "module m4\nend")]);
    for (link, name) in names[..4].iter().enumerate() {
        fs::write(folder.path().join(name), format!("module m{link}\nuse m{}\nend", link + 1)).unwrap();
    }
    let log = folder.path().join("log");
    crate::signals::write_script(&folder, "counted", &format!("echo >> '{}'\nexec flang-22 \"$@\"", log.display()));
    depan_in(&folder, &format!("{} --compiler ./counted", names.join(" "))).text();
    assert_eq!(fs::read_to_string(log).unwrap().lines().count(), 2 * names.len() - 1);
}

#[test]
fn each_fortran_extension_is_compiled_in_its_form() {
    let fixed = "c comment\n      subroutine s(a, n)\n      real a(n)\n      do i = 2, n\n      a(i) =\n     & a(i-1)\n      end do\n      end\n";
    let free = "subroutine s(a, n)\nreal a(n)\ndo i = 2, n\na(i) = a(i - K)\nend do\nend";
    let folder = project(
        &[("a.f77", fixed), ("a.ftn", fixed), ("a.For", fixed), ("a.F18", free), ("a.txt", fixed)],
        &["gfortran -x f77 -c a.txt"],
    );
    for words in ["a.f77", "a.ftn", "a.For", "a.F18 -- -DK=1", "a.f77 -- -fopenmp", "-p ."] {
        assert_eq!(widths(&analyse(&folder, words)), json!([1]), "{words}");
    }
    analyse(&folder, "a.f77 -- -fsyntax-only").assert_refused(1, &["wrote no IR"]);
}
