//! `annotate`, `cc` and `compare --vectorizer`, with real compilers.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::{Outcome, assert_contains, command, depan_on, folder_with, list, run};

const REFUSED: &str = include_str!("../../../examples/refused.c");

/// Prints a digest of `smooth` at each distance between its images, and how often each copy of the loop was entered.
const OVERLAPS: &str = r#"
    #include <stdio.h>
    struct image { unsigned char *pixels; long size; };
    static int entries[2];
    void enter(int is_fast) { entries[is_fast]++; }
    __attribute__((noinline)) void smooth(struct image *to, const struct image *from) {
      for (long i = 0; i < to->size; i++) to->pixels[i] = to->pixels[i] * 3 + from->pixels[i];
    }
    int main(void) {
      static unsigned char room[400];
      unsigned digest = 0;
      for (int distance = -120; distance <= 120; distance++) {
        for (int i = 0; i < 400; i++) room[i] = i * i + distance;
        struct image to = {room + 150, 100}, from = {room + 150 + distance, 100};
        smooth(&to, &from);
        for (int i = 0; i < 400; i++) digest = digest * 31 + room[i];
      }
      printf("%u\n", digest);
      fprintf(stderr, "%d %d", entries[0] > 0, entries[1] > 0);
    }"#;

fn launch(folder: &TempDir, words: &str) -> Outcome {
    run(command(&["cc"]).args(words.split_whitespace()).current_dir(folder), b"")
}

fn directly(folder: &TempDir, words: &str) -> Outcome {
    let (program, words) = words.split_once(' ').unwrap_or((words, ""));
    let program = if program.starts_with("./") { folder.path().join(program) } else { program.into() };
    run(Command::new(program).args(words.split_whitespace()).current_dir(folder), b"")
}

fn read(folder: &TempDir, name: impl AsRef<Path>) -> Vec<u8> {
    fs::read(folder.path().join(name)).unwrap()
}

#[test]
fn each_clang_vectorizes_the_loop_and_gets_the_same_results() {
    let folder = folder_with(&[("overlaps.c", OVERLAPS)]);
    for clang in ["clang-14", "clang-16", "clang-19", "clang-22", "clang++-22 -xc++"] {
        let compile = format!("{clang} -O2 -g -Rpass=loop-vectorize -c overlaps.c");
        let (is_cpp, remark) = (clang.contains("++"), "overlaps.c:7:7: ");
        assert!(!directly(&folder, &format!("{compile} -o plain.o")).stderr.contains(remark));
        let probe = if is_cpp { "_Z5enteri" } else { "enter" };
        assert_contains(&launch(&folder, &format!("--probe {probe} -- {compile}")).stderr, &[remark]);
        let [plain, annotated] = ["plain.o", "overlaps.o"].map(|object| {
            directly(&folder, &format!("clang-22 {object} -o program")).text();
            directly(&folder, "./program")
        });
        assert_eq!((annotated.stdout, annotated.stderr.as_str()), (plain.stdout, "1 1"), "{clang}");
    }
}

#[test]
fn flang_keeps_its_module_files_and_its_results() {
    let source = "module scaling
        contains
          subroutine shift(a, lda, n, from, to)
            integer :: lda, n, from, to, i
            real :: a(lda, *)
            do i = 1, n
              a(to, i) = a(to, i) + 2 * a(from, i)
            end do
          end subroutine
        end module";
    let main =
        "use scaling\nreal :: a(4, 50) = 1\ncall shift(a, 4, 50, 1, 2)\ncall shift(a, 1, 50, 1, 2)\nprint *, a\nend";
    let folder = folder_with(&[("scaling.f90", source), ("main.f90", main)]);
    let outcome = launch(&folder, "-v --everywhere -- flang-22 -O2 -c scaling.f90");
    assert_contains(&outcome.stderr, &["scaling.f90: changed 1 of"]);
    let [annotated, plain] = ["scaling.o", "scaling.f90"].map(|part| {
        directly(&folder, &format!("flang-22 -O2 {part} main.f90 -o program")).text();
        directly(&folder, "./program").text()
    });
    assert_eq!(annotated, plain);
}

/// The standard error of a program whose first file is built with the probe `enter`. Its output has to be that of a plain
/// build.
fn probed(folder: &TempDir, options: &str, compiler: &str, files: &[&str]) -> String {
    let (source, others) = (files[0], files[1..].join(" "));
    launch(folder, &format!("--probe enter {options} -- {compiler} -O3 -c {source} -o probed.o")).text();
    let [probed, plain] = ["probed.o", source].map(|part| {
        directly(folder, &format!("{compiler} {part} {others} -o program")).text();
        directly(folder, "./program")
    });
    assert_eq!((probed.status, &probed.stdout), (0, &plain.stdout), "{compiler}");
    probed.stderr
}

#[test]
fn an_overflow_in_a_guard_chooses_the_original() {
    // The nest may have `rows` rows for all that its guard knows, but stops after the second.
    let source = r#"
        #include <stdio.h>
        void enter(int is_fast) { fputs(is_fast ? "fast " : "slow ", stderr); }
        static volatile int stops[2] = {0, 1};
        __attribute__((noinline)) void add(unsigned char *to, const unsigned char *from, long rows, long ld) {
          for (long j = 0; j < rows; j++) {
            for (long i = 0; i < 100; i++) to[j * ld + i] += from[i];
            if (stops[j]) break;
          }
        }
        static void try(volatile long from, volatile long rows, volatile long ld) {
          static unsigned char room[1024];
          for (int i = 0; i < 1024; i++) room[i] = i * i;
          add(room + 256, room + 256 + from, rows, ld);
          for (int i = 0; i < 1024; i++) printf("%d ", room[i]);
          fputs("; ", stderr);
        }
        int main(void) {
          try(-100, (1L << 55) - 1, 256);  // The last row lies just within a word's reach,
          try(-100, (1L << 55) + 1, 256);  // and here just beyond.
          try(255, (1L << 56) + 1, 256);   // Wrapped, it would be the first row, which is apart from `from`.
          try(255, 1, 256);
        }"#;
    let folder = folder_with(&[("edge.c", source)]);
    for clang in ["clang-14", "clang-22"] {
        let entries = probed(&folder, "--everywhere", clang, &["edge.c"]);
        assert_eq!(entries, "fast fast ; slow slow ; slow slow ; fast ; ", "{clang}");
    }
}

#[test]
fn a_fortran_pointer_takes_the_fast_copy_if_it_is_long_and_contiguous() {
    let kernel = "module smoothing
        contains
          subroutine smooth(n, m, a, b)
            real, pointer :: a(:, :), b(:, :)
            do j = 2, m
              do i = 2, n
                a(i, j) = 0.5 * a(i - 1, j - 1) + 0.25 * b(i - 1, j)
              end do
            end do
          end subroutine
        end module";
    // The calls are fit, strided, short and overlapping.
    let main = "subroutine enter(is_fast) bind(c)
          integer, value :: is_fast
          write (0, '(i1)', advance='no') is_fast
        end subroutine
        program strides
          use smoothing
          real, target :: x(400, 40), y(400, 40)
          real, pointer :: a(:, :), b(:, :)
          integer :: lengths(4) = [200, 200, 3, 200], steps(4) = [1, 2, 1, 1]
          x = reshape([(real(mod(k, 17)), k = 1, size(x))], shape(x))
          y = x + 1
          do k = 1, 4
            a => x(::steps(k), :)
            b => y
            if (k == 4) b => x
            call smooth(lengths(k), size(a, 2), a, b)
            print *, iparity(transfer(x, [0]))
          end do
        end program";
    let folder = folder_with(&[("smoothing.f90", kernel), ("main.f90", main)]);
    assert_eq!(probed(&folder, "", "flang-22", &["smoothing.f90", "main.f90"]).trim(), "1000");
}

#[test]
fn a_guard_calls_no_library() {
    let source = "
        void spaced(char *a, const char *b, long n, long step) { for (long i = 0; i < n; i += step) a[i] += b[i]; }
        void thirds(char *a, long n, long k) { for (long i = 0; i < n; i += 3) a[i] += a[k - i]; }
        struct span { long long length; unsigned char *to, *from; };
        void sevenths(struct span *s) {
          for (long long i = 0, j = 0; i < s->length; i += 7, j++) s->to[j] = s->from[j] + 1;
        }
        void moved(char *a, const char *b, long n) { for (long i = 0; i < n; i++) a[i] += b[i]; }
        void wide(int *a, long long n, long long ld, long long m) {
          for (long long j = 0; j < m; j++) for (long long i = 0; i < n; i++) a[j * ld + i] += a[n - i];
        }";
    let folder = folder_with(&[("bare.c", source)]);
    let targets = [
        "clang-14 --target=i686-linux-gnu",
        "clang-22 --target=i686-linux-gnu -msse2",
        "clang-22 --target=armv7a-none-eabi",
        "clang-22 --target=thumbv6m-none-eabi",
        "clang-22 --target=riscv32-none-elf",
        "clang-22 --target=riscv32-none-elf -march=rv32i",
        "clang-22 --target=aarch64-none-elf",
        "clang-22 --target=wasm64",
        "clang-22",
    ];
    for compiler in targets {
        let compile = format!("{compiler} -ffreestanding -O2 -c bare.c");
        directly(&folder, &format!("{compile} -o plain.o")).text();
        assert_contains(&launch(&folder, &format!("-v --everywhere -- {compile}")).stderr, &["versioned"]);
        let [plain, annotated] = ["plain.o", "bare.o"].map(|file| directly(&folder, &format!("llvm-nm-22 -uj {file}")));
        assert_eq!(annotated.text(), plain.text(), "{compiler}");
    }
    directly(&folder, "clang-22 -nostdlib -static -Wl,-e,spaced bare.o -o program").text();
}

#[test]
fn a_loop_that_is_to_stay_scalar_gets_no_copy() {
    let folder = folder_with(&[("refused.c", REFUSED)]);
    let ir = directly(&folder, "clang-22 -O2 -flto=thin -S -emit-llvm refused.c -o -").text();
    let is_versioned = |property: &str| {
        let marked = ir.replace(r#"!"llvm.loop.mustprogress""#, property);
        assert_ne!(marked, ir);
        let outcome = depan_on(&marked, &["annotate", "-"]);
        assert_eq!(outcome.status, 0, "{outcome:?}");
        outcome.stderr.contains("versioned")
    };
    for (property, is_wanted) in [
        (r#"!"llvm.loop.vectorize.disable""#, false),
        (r#"!"llvm.loop.vectorize.enable", i1 false"#, false),
        (r#"!"llvm.loop.vectorize.width", i32 1"#, false),
        (r#"!"llvm.loop.disable_nonforced""#, false),
        (r#"!"llvm.loop.vectorize.enable""#, true),
        (r#"!"llvm.loop.vectorize.enable", i1 true"#, true),
        (r#"!"llvm.loop.vectorize.predicate.disable""#, true),
        (r#"!"llvm.loop.vectorize.scalable.disable""#, true),
        (r#"!"llvm.loop.distribute.disable""#, true),
    ] {
        assert_eq!(is_versioned(property), is_wanted, "{property}");
    }
}

#[test]
fn the_dependency_file_and_the_warnings_are_those_of_the_command() {
    let folder = folder_with(&[("refused.c", &format!("{REFUSED}\nstatic int unused;")), ("out/keep", "")]);
    let forms = [("-MD", "out/r.d"), ("-MMD -MP -MF deps -MT goal", "deps"), ("-Wp,-MD,deps", "deps")];
    for (flags, file) in forms {
        let compile = format!("clang-22 -O3 -Wall -std=c11 {flags} -c refused.c -o out/r.o");
        let plain = (directly(&folder, &compile).stderr, read(&folder, file), read(&folder, "out/r.o"));
        fs::remove_file(folder.path().join(file)).unwrap();
        let outcome = launch(&folder, &format!("-- {compile}"));
        assert_eq!((outcome.status, &outcome.stderr, &read(&folder, file)), (0, &plain.0, &plain.1), "{flags}");
        assert!(outcome.stderr.contains("unused") && read(&folder, "out/r.o") != plain.2);
    }
}

#[test]
fn what_it_does_not_handle_runs_unchanged() {
    let folder =
        folder_with(&[("refused.c", REFUSED), ("none.c", "int one(void) { return 1; }"), ("bad.c", "int f( {")]);
    let commands = [
        "clang-22 -O2 -E refused.c -o out",
        "clang-22 -O2 refused.c -o out",
        "clang-22 -O1 -c refused.c -o out",
        "clang-22 -O2 -flto -c refused.c -o out",
        "clang-22 -O2 -c none.c -o out",
        "clang-22 -O2 -c refused.c -xc++ -o out",
        "clang-22 -O2 -c bad.c -o out",
        "gcc -O2 -c refused.c -o out",
    ];
    for words in commands {
        let result = |outcome: Outcome| {
            let product = fs::read(folder.path().join("out")).ok();
            _ = fs::remove_file(folder.path().join("out"));
            (outcome.status, outcome.stdout, outcome.stderr, product)
        };
        assert!(result(directly(&folder, words)) == result(launch(&folder, &format!("-- {words}"))), "{words}");
    }
    assert_contains(&launch(&folder, "-v -- gcc -O2 -c refused.c").stderr, &["not clang or flang"]);
    launch(&folder, "-- no-such-compiler -c refused.c").assert_refused(127, &["cannot run no-such-compiler"]);
}

#[test]
fn annotated_text_verifies_and_keeps_what_it_does_not_change() {
    let folder = folder_with(&[("refused.c", REFUSED)]);
    for (clang, level) in itertools::iproduct!(["clang-14", "clang-22"], ["-O0", "-O2 -flto=thin"]) {
        let ir = directly(&folder, &format!("{clang} {level} -g -S -emit-llvm refused.c -o -")).text();
        let outcome = depan_on(&ir, &["annotate", "-"]);
        assert_contains(&outcome.stderr, &[if level == "-O0" { "changed 0 of 2 loops" } else { "1 versioned" }]);
        assert_eq!(outcome.stdout == ir, level == "-O0");
        for reader in [&[clang, "-w", "-xir", "-S", "-", "-o-"][..], &["opt-22", "-passes=verify", "-S"]] {
            run(Command::new(reader[0]).args(&reader[1..]), outcome.stdout.as_bytes()).text();
        }

        // With a comment in Latin-1, and the line ends of Windows.
        let saved = |text: &str| [b"; caf\xe9\r\n", text.replace('\n', "\r\n").as_bytes()].concat();
        fs::write(folder.path().join("saved.ll"), saved(&ir)).unwrap();
        run(command(&["annotate", "saved.ll", "-o", "annotated.ll"]).current_dir(&folder), b"").text();
        assert!(read(&folder, "annotated.ll") == saved(&outcome.stdout), "{clang} {level}");
    }
}

#[test]
fn later_passes_do_not_make_a_promise_false() {
    let frame = |body: &str| {
        format!(
            "int printf(const char *, ...); int a[4][70], b[4][70]; volatile long size = 3;
        __attribute__((noinline)) void f(int (*restrict a)[70], int (*restrict b)[70], long n) {{ {body} }}
        int main(void) {{ for (int i = 0; i < 70; i++) a[0][i] = a[1][i] = i; f(a, b, size);
          for (int i = 0; i < 70; i++) printf(\"%d %d \", b[0][i], b[1][i]); }}"
        )
    };
    let bodies = [
        "for (long i = 0;; i++) { b[0][i] = a[0][i]; if (i == 20 * n) break; a[0][i] = -i; }",
        "long i = 0; do { b[0][i] = a[0][i]; if (i != 20 * n) a[0][i] = -i; } while (i++ != 20 * n);",
        "long i = 0; while (i < n) { int *r = a[i], *s = b[i]; i++; long j = 0; do { r[j] = -j; s[j] = r[j + 2]; } while (++j < 64); }",
    ];
    for body in bodies {
        let folder = folder_with(&[("f.c", &frame(body))]);
        directly(&folder, "clang-22 -std=c99 -O2 -Xclang -disable-llvm-passes -S -emit-llvm f.c").text();
        directly(&folder, "opt-22 -S -passes=sroa f.ll -o promoted.ll").text();
        run(command(&["annotate", "promoted.ll", "-o", "annotated.ll"]).current_dir(&folder), b"").text();
        let [plain, annotated] = ["f.c", "annotated.ll"].map(|input| {
            directly(&folder, &format!("clang-22 -O2 {input} -o program")).text();
            directly(&folder, "./program").text()
        });
        assert_eq!(annotated, plain, "{body}");
    }
}

#[test]
fn a_virtual_table_and_a_late_warning_get_through() {
    let table = format!("{REFUSED}\nstruct Shape {{ virtual int sides(); }};\nint Shape::sides() {{ return 3; }}");
    let late = format!("{REFUSED}\n__attribute__((warning(\"late\"))) void old(void);\nvoid user(void) {{ old(); }}");
    let folder = folder_with(&[("table.cpp", &table), ("late.c", &late), ("refused.c", REFUSED)]);
    let outcome = launch(&folder, "-v -- clang++-22 -O2 -c table.cpp");
    assert!(outcome.status == 0 && outcome.stderr.contains("1 versioned"), "{outcome:?}");
    for words in ["clang-22 -O2 -c late.c", "clang-22 -O2 -Werror -c late.c", "clang-22 -O2 -Wno-such -c refused.c"] {
        let [plain, launched] = [directly(&folder, words), launch(&folder, &format!("-- {words}"))];
        assert_eq!((launched.status, launched.stderr), (plain.status, plain.stderr), "{words}");
    }
}

#[test]
fn metadata_only_changes_no_instruction() {
    let folder = folder_with(&[
        ("refused.c", REFUSED),
        ("copy.c", "void f(float *restrict a, float *b) { for (int i = 0; i < 999; i++) a[i] = b[i] + 1; }"),
    ]);
    for (name, is_marked) in [("refused.c", false), ("copy.c", true)] {
        let ir = directly(&folder, &format!("clang-22 -O2 -flto=thin -S -emit-llvm {name} -o -")).text();
        let annotated = depan_on(&ir, &["annotate", "--metadata-only", "-"]).text();
        let code = |text: &str| {
            let lines = text.lines().filter(|line| !line.starts_with('!') && !line.is_empty());
            lines.map(|line| line.split(", !").next().unwrap().to_owned()).collect::<Vec<_>>()
        };
        assert_eq!((code(&annotated), annotated.contains("parallel_accesses")), (code(&ir), is_marked));
    }
}

#[test]
fn the_comparison_starts_with_what_llvm_refuses_and_depan_proves() {
    let easy = "void scale(float *a) { for (int i = 0; i < 999; i++) a[i] *= 2; }\n";
    let folder = folder_with(&[("refused.c", &format!("{easy}{REFUSED}"))]);
    let compare =
        |more: &[&str]| run(command(&["compare", "--vectorizer", "refused.c"]).args(more).current_dir(&folder), b"");
    let text = compare(&[]).text();
    assert!(text.starts_with("LLVM refuses, and depan has a plan\n  smooth"), "{text}");
    assert_contains(&text, &["cannot identify array bounds", "scale", "3 innermost loops"]);
    assert_eq!(list(&compare(&["--json", "-f", "scale"]).json()["loops"]).len(), 1);
}

#[test]
fn a_function_with_too_many_pairs_is_compared_only_by_name() {
    let module = crate::stores("small", 1) + &crate::stores("large", 9);
    let compare = |more: &[&str]| depan_on(&module, &[&["compare", "-", "--json", "--max-pairs", "20"], more].concat());
    let outcome = compare(&[]);
    assert_contains(&outcome.stderr, &["left out 1 function", "--max-pairs"]);
    assert_eq!(crate::function_names(&outcome.json()), ["small"]);
    assert_eq!(crate::function_names(&compare(&["-f", "large"]).json()), ["large"]);
}

#[test]
fn only_a_flag_that_prints_is_taken_for_one() {
    let folder = folder_with(&[("print-x.c", REFUSED)]);
    let outcome = launch(&folder, "-v -- clang-22 -O2 -c print-x.c");
    assert!(outcome.status == 0 && outcome.stderr.contains("1 versioned"), "{outcome:?}");
    let outcome = launch(&folder, "-v -- clang-22 -O2 -mllvm -print-after=licm -c print-x.c");
    assert!(outcome.status == 0 && outcome.stderr.contains("asks the compiler to print"), "{outcome:?}");
}

#[test]
fn the_printed_ir_never_shows_and_nothing_else_is_lost() {
    let gains = format!("#warning early\n{REFUSED}");
    let folder = folder_with(&[("gains.c", &gains), ("idle.c", "#warning early\nint f(void) { return 1; }")]);
    let flags = ["-fcolor-diagnostics", "-MD -MF -", "-MD -MF /dev/stderr", "-mllvm -filter-print-funcs=f"];
    for (flags, file) in itertools::iproduct!(flags, ["gains.c", "idle.c"]) {
        let words = format!("clang-22 -O2 -c {flags} {file}");
        let [plain, launched] = [directly(&folder, &words), launch(&folder, &format!("-- {words}"))];
        assert_eq!((launched.status, launched.stdout, launched.stderr), (0, plain.stdout, plain.stderr), "{words}");
    }
    assert_contains(&launch(&folder, "-v -- clang-22 -O2 -c -fcolor-diagnostics gains.c").stderr, &["1 versioned"]);

    let words = "clang-22 -O2 -c --target=x86_64-windows-msvc -g idle.c";
    launch(&folder, &format!("-- {words}"));
    assert!(!String::from_utf8_lossy(&read(&folder, "idle.o")).contains("print-after"));
}
