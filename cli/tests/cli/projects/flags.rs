//! The flags of a command, and the defaults of its compiler, have the effect that they have in the build.

use serde_json::json;

use super::{LOOP_C, analyse, loop_if, loops, project, widths};
use crate::{assert_contains, list};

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
