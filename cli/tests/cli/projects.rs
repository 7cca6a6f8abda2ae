//! `-p` analyses the program that each command builds.
//!
//! Most loops here have the distance 1 in that program, and 16 in one that is read wrongly.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::sources::{depan_in, files_in};
use crate::{Outcome, assert_contains, folder_with, list};

const LOOP_C: &str = "#ifndef K\n#define K 16\n#endif\n\
    void f(int *a, long n) { for (long i = K; i < n; i++) a[i] = a[i - K] + 1; }\n";
const LOOP_FORTRAN: &str =
    "subroutine s(a, n)\n  use params\n  real a(n)\n  do i = k + 1, n\n    a(i) = a(i - k) + 1\n  end do\nend\n";

/// Each command ends with its file, and may start with `cd FOLDER &&`.
fn project(files: &[(&str, &str)], commands: &[&str]) -> TempDir {
    let entry = |command: &&str| {
        let (directory, command) =
            command.strip_prefix("cd ").and_then(|rest| rest.split_once(" && ")).unwrap_or((".", command));
        json!({"directory": directory, "command": command, "file": command.rsplit(' ').next()})
    };
    with_database(files, Value::from_iter(commands.iter().map(entry)))
}

fn with_database(files: &[(&str, &str)], database: Value) -> TempDir {
    folder_with(&[files, &[("compile_commands.json", &database.to_string())]].concat())
}

/// Analyses a loop whose distance is 1 with the header in `sub/inc`, or with `-DK=1`.
fn analyse_line(command: &str) -> Outcome {
    let source = format!("#if __has_include(<k.h>)\n#include <k.h>\n#endif\n{}", loop_if("defined __cplusplus"));
    let files = [
        ("loop.c", &*source),
        ("sub/inc/k.h", "#define K 1\n"),
        ("inc/k.h", "#define K 16\n"),
        ("pre/include/k.h", "#define K 1\n"),
    ];
    analyse(&with_database(&files, json!([{"directory": ".", "file": "loop.c", "command": command}])), "-p .")
}

/// Runs depan, and asserts that the project stays as it is.
fn analyse(folder: &TempDir, words: &str) -> Outcome {
    let before = files_in(folder.path());
    let outcome = depan_in(folder, &format!("--json {words}"));
    assert_eq!(files_in(folder.path()), before);
    outcome
}

/// The loops of a run that must have succeeded.
#[track_caller]
fn loops(outcome: &Outcome) -> Vec<Value> {
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    let documents: Vec<Value> = serde_json::Deserializer::from_str(&outcome.stdout).into_iter().flatten().collect();
    let functions = documents.iter().flat_map(|document| list(&document["functions"]));
    functions.flat_map(|function| list(&function["loops"])).cloned().collect()
}

#[track_caller]
fn widths(outcome: &Outcome) -> Value {
    loops(outcome).iter().map(|found| found["max_safe_width"].clone()).collect()
}

fn params(k: u32) -> String {
    format!("module params\n  integer, parameter :: k = {k}\nend\n")
}

/// A loop whose distance is 1 where `condition` holds for the preprocessor.
fn loop_if(condition: &str) -> String {
    format!("#if {condition}\n#define K 1\n#endif\n{LOOP_C}")
}

#[test]
fn a_macro_is_defined_in_any_spelling() {
    let files = [
        ("loop.c", LOOP_C),
        ("k.h", "#define K 1\n"),
        ("k.h.gch", "stale"),
        ("outer.rsp", "-O2 @inner.rsp"),
        ("inner.rsp", "-DNOTE=#1 \"-DK=(2 - 1)\""),
        ("config/outer.cfg", "# a comment -DK=2\n@inner.cfg\n"),
        ("config/inner.cfg", "-include \\\n <CFGDIR>/../k.h"),
    ];
    for command in [
        "gcc --define-macro K=1",
        "gcc --include=k.h",
        "gcc -imacrosk.h",
        "gcc -DK=2 -UK -D K=1",
        "env A=1 ccache gcc -Wp,-MD,loop.d,-include,k.h",
        "gcc @outer.rsp",
        "clang -Xpreprocessor -D -Xpreprocessor K=1",
        "clang -Xclang -include-pch -Xclang k.h.pch",
        "clang --config=config/outer.cfg",
        "clang --config-user-dir=config --config outer.cfg",
    ] {
        let outcome = analyse(&project(&files, &[&format!("{command} -c loop.c")]), "-p .");
        assert_eq!((widths(&outcome), outcome.stderr.as_str()), (json!([1]), ""), "{command}");
    }
}

#[test]
fn a_flag_or_a_default_of_the_compiler_has_its_effect() {
    for (command, condition) in [
        ("gcc -funsigned-char -fno-unsigned-char", "!defined __CHAR_UNSIGNED__"),
        ("gcc -mrdrnd -mno-avx256-split-unaligned-load", "defined __RDRND__"),
        ("gcc --std=c99", "__STDC_VERSION__ == 199901"),
        ("gcc -Ofast", "defined __FAST_MATH__ && defined __OPTIMIZE__"),
        ("gcc", "!defined __OPTIMIZE__ && defined __NO_INLINE__"),
        ("gcc -O2", "!defined __NO_INLINE__"),
        ("gcc -fsanitize=undefined,address", "defined __SANITIZE_ADDRESS__ && !defined __SANITIZE_THREAD__"),
        ("gcc -fsanitize=address -fno-sanitize=all", "!defined __SANITIZE_ADDRESS__"),
        ("gcc-9 -include stdlib.h -include math.h -D_GNU_SOURCE", "__GNUC__ == 9 && !defined __clang__"),
        ("g++-12 -include vector", "defined __cplusplus && __GNUC__ == 12"),
        ("clang -Xclang -target-feature -Xclang +avx2", "defined __AVX2__ && defined __clang__"),
        ("gcc -fopenmp", "_OPENMP == 201511"),
        ("clang -fopenmp=libomp -fopenmp-version=50 -include omp.h", "_OPENMP == 201811"),
        ("gcc -fopenmp -fno-openmp", "!defined _OPENMP"),
        ("/opt/bin/riscv64-unknown-elf-gcc-13.2.0 -march=rv64gc", "defined __riscv"),
        ("arm-none-eabi-gcc -mthumb -mcpu=cortex-m4", "__ARM_SIZEOF_MINIMAL_ENUM == 1"),
        ("aarch64-linux-android21-clang", "defined __aarch64__"),
    ] {
        let outcome = analyse(&project(&[("loop.c", &loop_if(condition))], &[&format!("{command} -c loop.c")]), "-p .");
        assert_eq!((widths(&outcome), outcome.stderr.as_str()), (json!([1]), ""), "{command}");
    }
}

#[test]
fn a_line_for_the_shell_is_followed_to_its_compiler() {
    for command in [
        "cd sub && gcc -Iinc -c ../loop.c",
        "mkdir -p o; /bin/sh -ec 'cd sub && exec gcc -Iinc -c ../loop.c' >log 2>&1 && mv a.d b.d # -DK=2",
        "env -C sub gcc -Iinc -c ../loop.c",
        "env CPATH=sub/inc gcc -isystem inc -c loop.c",
        "PATH=$PATH:bin CPATH=inc gcc -Isub/inc -c loop.c",
        "export C_INCLUDE_PATH=none:sub/inc; CPLUS_INCLUDE_PATH=inc gcc -idirafter inc -c loop.c",
        r#"gcc -DK=1 '-DA=$a && b' "-DB=\$b;" -Wl,-rpath,$ORIGIN -o $(basename a/b).o -c loop.c"#,
        "gcc -Bpre/ -isystem inc -c loop.c",
    ] {
        let outcome = analyse_line(command);
        assert_eq!((widths(&outcome), outcome.stderr.as_str()), (json!([1]), ""), "{command}");
    }
    assert_eq!(widths(&analyse_line("gcc -x c++ -c sub/../loop.c")), json!([1]));
    assert_eq!(widths(&analyse_line("gcc -c sub/../loop.c -x c++")), json!([16]));

    let outcome = analyse_line(r#"SDKROOT=sdk gcc -DK=1 "-DA=$a" -c loop.c"#);
    assert_eq!(widths(&outcome), json!([1]));
    assert_contains(&outcome.stderr, &["sets SDKROOT", "took -DA=$a as text"]);
}

#[test]
fn a_line_that_needs_a_shell_is_an_error() {
    for (command, message) in [
        ("gcc `cat flags` -c loop.c", "has `cat flags`, which only a shell"),
        ("gcc $(cat flags) -c loop.c", "has $(cat flags),"),
        ("$CC -c loop.c", "has $CC,"),
        ("gcc -DK=${K} -c loop.c", "has -DK=${K},"),
        ("gcc -I \"$HOME/inc\" -c loop.c", "has -I $HOME/inc,"),
        ("gcc -I sub/* -c loop.c", "has -I sub/*,"),
        ("CPATH=$CPATH:inc gcc -c loop.c", "has CPATH=$CPATH:inc,"),
        ("sh -c 'gcc $1 -c loop.c' sh -DK=1", "has $1,"),
        ("gcc -DK=1 -c loop.c && gcc -c loop.c", "several programs"),
        (". ./settings; gcc -c loop.c", "several programs"),
        ("gcc -DK=1 -c loop.c || gcc -c loop.c", "the shell's `|`"),
        ("cd sub && gcc -c loop.c", "does not name it"),
        ("gcc '-c loop.c", "not closed"),
    ] {
        analyse_line(command).assert_refused(1, &[message]);
    }
}

#[test]
fn a_note_names_a_macro_that_the_build_may_define_otherwise() {
    for (command, condition, doubted) in [
        ("gcc -mfma", "defined __FP_FAST_FMA", Some("__FP_FAST_FMA")),
        ("gcc", "1 && \\\n !defined __has_feature", Some("__has_feature")),
        ("gcc -std=c2x", "__STDC_VERSION__ < 202311", Some("__STDC_VERSION__")),
        ("gcc -std=c11", "__STDC_VERSION__ < 202311", None),
        ("g++ -std=c++23", "defined __cplusplus", None),
        ("clang", "__has_feature(address_sanitizer)", None),
        ("clang -fsanitize=address", "__has_feature(address_sanitizer)", Some("__has_feature")),
        ("some-wrapper", "defined __clang__", Some("__clang__")),
    ] {
        let files = [("loop.c", "#include <stdlib.h>\n#include <loop.h>\n"), ("inc/loop.h", &loop_if(condition))];
        let outcome = analyse(&project(&files, &[&format!("{command} -Iinc -c loop.c")]), "-p .");
        assert_eq!(loops(&outcome).len(), 1);
        match doubted {
            Some(name) => assert_contains(&outcome.stderr, &["loop.h:1: ", &format!("may define {name} otherwise")]),
            None => assert_eq!(outcome.stderr, "", "{command}"),
        }
    }
}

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
fn code_that_only_gcc_compiles_is_read_with_the_macros_of_clang() {
    let source =
        format!("#ifndef __clang__\nint g(void) {{ int h(void) {{ return 1; }} return h(); }}\n#endif\n{LOOP_C}");
    let outcome = analyse(&project(&[("loop.c", &source)], &["gcc -DK=1 -c loop.c"]), "-p .");
    assert_eq!(widths(&outcome), json!([1]));
    assert_contains(&outcome.stderr, &["cannot compile what the macros of GCC select"]);
}

#[test]
fn dropped_flags_are_named_and_none_writes_or_loads_anything() {
    let flags = "-DK=1 -fno-such-flag -fwrapv -march=no-such -fplugin=p.so -Xclang -load -Xclang p.so -MD -MF a.d -save-temps \
        -ftime-trace --coverage -Xclang -dependency-file -Xclang b.d -Xclang -stats-file=stats -Xclang -header-include-file \
        -Xclang ./headers -fno-tree-pre -Wall";
    let outcome = analyse(&project(&[("loop.c", LOOP_C)], &[&format!("clang {flags} -c loop.c")]), "-p .");
    assert_eq!(widths(&outcome), json!([1]));
    let named = [
        "dropped -fno-such-flag -march=no-such -Xclang -stats-file=stats,",
        "-fplugin=p.so -Xclang -load",
        "./headers",
    ];
    assert_contains(&outcome.stderr, &named);
    assert!(!outcome.stderr.contains("-fwrapv") && !outcome.stderr.contains("tree-pre"), "{}", outcome.stderr);
}

#[test]
fn a_command_that_cannot_be_followed_is_an_error() {
    let files = [("loop.c", LOOP_C), ("a.f90", "end"), ("again.rsp", "@again.rsp")];
    for (command, message) in [
        ("gcc @again.rsp -c loop.c", "without end"),
        ("gcc @absent.rsp -c loop.c", "absent.rsp"),
        ("nosuch-unknown-elf-gcc -c loop.c", "nosuch-unknown-elf"),
        ("cl.exe /DK=1 /c loop.c", "MSVC"),
        ("gfortran -finteger-4-integer-8 -c a.f90", "flang has no such flag"),
    ] {
        analyse(&project(&files, &[command]), "-p .").assert_refused(1, &[message]);
    }
}

#[test]
fn types_and_bodies_are_trusted_only_where_the_build_trusts_them() {
    let convert = "void f(float *to, int *from, int n) { for (int i = 0; i < n; i++) to[i] = from[i]; }";
    let fill =
        "int weight(int i) { return i; }\nvoid f(int *a, int n) { for (int i = 0; i < n; i++) a[i] = weight(i); }";
    let in_module = "module m\ncontains\ninteger function w(i)\nw = 1\nend\nsubroutine f(a)\ninteger a(99)\ndo i = 1, 99\n\
        a(i) = w(i + 1)\nend do\nend\nend";
    let files =
        [("convert.c", convert), ("fill.c", fill), ("fill.f90", in_module), ("inline.cpp", &format!("inline {fill}"))];
    for (command, is_independent) in [
        ("gcc -O2 -c convert.c", true),
        ("gcc -O2 -O0 -c convert.c", false),
        ("gcc -O1 -c convert.c", false),
        ("gcc -O1 -fstrict-aliasing -c convert.c", true),
        ("clang -O1 -c convert.c", true),
        ("clang -c convert.c", false),
        ("gcc -O2 -fPIC -c fill.c", false),
        ("gcc -O2 -fPIC -fPIE -c fill.c", true),
        ("gcc -O2 -fPIC -fno-semantic-interposition -c fill.c", true),
        ("gcc -O2 -fPIC -fvisibility=hidden -c fill.c", true),
        ("g++ -O2 -fPIC -c fill.c", false),
        ("g++ -O2 -fPIC -c inline.cpp", true),
        ("clang -O2 -fPIC -c fill.c", true),
        ("gfortran -O2 -fPIC -c fill.f90", false),
        ("gfortran -O2 -c fill.f90", true),
    ] {
        let plan = &loops(&analyse(&project(&files, &[command]), "-p ."))[0]["plans"]["parallel"];
        let needs_no_check = !plan.is_null() && list(&plan["checks"]).is_empty();
        assert_eq!(needs_no_check, is_independent, "{command}: {plan}");
    }
}

#[test]
fn only_a_different_second_entry_is_named() {
    let run = |second| analyse(&project(&[("loop.c", LOOP_C)], &["gcc -DK=1 -o a.o -c loop.c", second]), "-p .");
    let (alike, different) = (run("gcc -g -D K=1 -o b.o -c ./loop.c"), run("gcc -DK=2 -c loop.c"));
    assert_eq!((widths(&alike), alike.stderr.as_str()), (json!([1]), ""));
    assert_eq!(widths(&different), json!([1]));
    assert_contains(&different.stderr, &["second entry", "loop.c"]);
}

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

#[test]
fn the_file_of_a_build_system_points_to_its_recipe() {
    let folder = project(&[("Cargo.toml", "[package]")], &[]);
    depan_in(&folder, "Cargo.toml").assert_refused(1, &["cargo rustc --release"]);
    depan_in(&folder, "compile_commands.json").assert_refused(1, &["depan -p"]);
}
