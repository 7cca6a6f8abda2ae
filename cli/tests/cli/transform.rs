//! `transform`, and what `cc` does to nests, with real compilers.

use std::process::Command;

use tempfile::TempDir;

use crate::{Outcome, assert_contains, command, folder_with, list, run};

const GRAM: &str = include_str!("../../../examples/gram.c");

/// Runs a command in a folder. Its first word is `depan`, a program of that folder, or a tool.
fn shell(folder: &TempDir, line: &str) -> Outcome {
    let (program, words) = line.split_once(' ').unwrap_or((line, ""));
    let mut program = match program {
        "depan" => command(&[]),
        _ if program.starts_with("./") => Command::new(folder.path().join(program)),
        _ => Command::new(program),
    };
    run(program.args(words.split_whitespace()).current_dir(folder), b"")
}

/// What a program prints that is built from one file.
fn printed(folder: &TempDir, compiler: &str, file: &str) -> String {
    shell(folder, &format!("{compiler} {file} -o program")).text();
    shell(folder, "./program").text()
}

/// Asserts that `depan cc` transforms so many nests of a program, and that this prints what it did.
#[track_caller]
fn assert_transformed(name: &str, source: &str, compiler: &str, nests: &str) {
    let folder = folder_with(&[(name, source)]);
    let note = shell(&folder, &format!("depan cc -v -- {compiler} -c {name} -o new.o")).stderr;
    assert_contains(&note, &[&format!("transformed {nests}")]);
    assert_eq!(printed(&folder, compiler, "new.o"), printed(&folder, compiler, name));
}

#[test]
fn the_manuals_nest_gives_the_same_bits_by_choice_and_by_hand() {
    let small = GRAM.replace("N = 400", "N = 67");
    for clang in ["clang-16", "clang-19", "clang-22"] {
        assert_transformed("gram.c", &small, &format!("{clang} -O2"), "1 nest");
    }
    let folder = folder_with(&[("gram.c", &small)]);
    let expected = printed(&folder, "clang-22 -O2", "gram.c");
    for steps in
        ["order(i,k,j),jam(k=4)", "distribute(j),order(i,k,j),tile(k=16,j=32),jam(i=4)", "peel(j=-1),peel(k=2)"]
    {
        shell(&folder, &format!("depan transform gram.c --at gram.c:3 --steps {steps} -o new.ll")).text();
        assert_eq!(printed(&folder, "clang-22 -O2", "new.ll"), expected, "{steps}");
    }
    let note = shell(&folder, "depan cc -v --no-transform -- clang-22 -O2 -c gram.c").stderr;
    assert!(note.starts_with("note: ") && !note.contains("transformed"), "{note}");
}

#[test]
fn a_dry_run_has_the_steps_in_the_sources_terms() {
    let folder = folder_with(&[("gram.c", GRAM)]);
    let text = shell(&folder, "depan transform gram.c -f gram --dry-run").text();
    assert_contains(&text, &["gram.c:3:3", "put loop k outside loop j", "bytes [a, a + 8*m*n) and [g, ", "sum["]);

    let document = shell(&folder, "depan transform gram.c -f gram --dry-run --json").json();
    let [chosen] = list(&document["nests"]) else { panic!("{document}") };
    let steps = chosen["steps"].as_str().unwrap();
    let by_hand = shell(&folder, &format!("depan transform gram.c -f gram --dry-run --json --steps {steps}")).json();
    assert_eq!(by_hand["nests"][0]["outline"], chosen["outline"]);

    let good = shell(&folder, "depan transform gram.c -f smear --dry-run").text();
    assert!(good.starts_with("No nest was chosen."), "{good}");
    let peeled = shell(&folder, "depan transform gram.c -f smear --dry-run --steps peel(j=1)").text();
    assert_contains(&peeled, &["for i\n", "for j, in pieces\n"]);
}

#[test]
fn a_step_that_cannot_be_made_is_named() {
    let calling = "void note(void);\nvoid f(int n, int *a) {\n  for (int i = 0; i < n; i++) { a[i] = 0; note(); }\n}";
    let folder = folder_with(&[("gram.c", GRAM), ("calling.c", calling)]);
    let smear =
        |steps: &str| shell(&folder, &format!("depan transform gram.c --at gram.c:12 --steps {steps} -o new.ll"));
    let dependence = "from store a[i][j] (line 13) to load a[i - 1][j + 1] (line 13), whose distance is (i: 1, j: -1)";
    smear("order(j,i)").assert_refused(1, &["order(j,i) is illegal", dependence]);
    smear("tile(j=8),jam(i=2)").assert_refused(1, &["jam(i=2) is illegal", dependence]);
    smear("peel(j=1),peel(j=2),peel(j=3),peel(j=4),peel(j=5)")
        .assert_refused(1, &["loop j would be cut at more than 4"]);
    smear("order(j,q)").assert_refused(2, &["no loop `q`", "i (0), j (1)"]);
    smear("fuse(j)").assert_refused(2, &["no step `fuse`"]);
    smear("jam(i=0)").assert_refused(2, &["from 1 to 256"]);
    assert!(!folder.path().join("new.ll").exists());
    shell(&folder, "depan transform calling.c --steps jam(i=2)").assert_refused(1, &["note", "may have a side effect"]);
}

#[test]
fn places_types_and_pragmas_survive() {
    let source = "void f(int n, float *a, const float *b) {
        for (int i = 0; i < n; i++)
          #pragma clang loop interleave_count(3)
          for (int j = 0; j < n; j++) a[j * n + i] += b[j * n + i];
      }";
    let folder = folder_with(&[("f.c", source)]);
    assert_contains(&shell(&folder, "depan transform f.c --dry-run").text(), &["No nest"]);
    for steps in ["order(j,i)", "jam(i=2)"] {
        let text = shell(&folder, &format!("depan transform f.c --steps {steps}")).text();
        let new_stores: Vec<_> = text.lines().filter(|line| line.contains("store float %depan")).collect();
        assert!(
            !new_stores.is_empty() && new_stores.iter().all(|line| line.contains("!dbg") && line.contains("!tbaa"))
        );
        let counts: Vec<_> = text.lines().filter(|line| line.contains("llvm.loop.interleave.count")).collect();
        let node_of = |count: &str| Some(counts.iter().find(|line| line.ends_with(count))?.split_once(' ')?.0);
        let has = |line: &str, node: Option<&str>| line.split([' ', ',', '}']).any(|word| Some(word) == node);
        let with_pragma: Vec<_> =
            text.lines().filter(|line| line.contains("distinct") && has(line, node_of("i32 3}"))).collect();
        assert!(with_pragma.len() > 2 && with_pragma.iter().all(|line| !has(line, node_of("i32 1}"))), "{text}");
    }
}

#[test]
fn a_scope_does_not_let_llvm_pass_the_stores_of_an_earlier_entry() {
    let source = r#"#include <stdio.h>
        __attribute__((noinline)) void sweep(long n, double *b) {
          for (long k = 0; k < n; k++) {
            b[k + 1] = k;
            long i = k + 1;
            do b[i] -= b[k]; while (++i <= n);
          }
        }
        int main(int count, char **) {
          double b[20] = {5};
          sweep(8 + count, b);
          for (int i = 0; i < 10; i++) printf("%g ", b[i]);
        }"#;
    let folder = folder_with(&[("sweep.cpp", source)]);
    shell(&folder, "depan transform sweep.cpp -f sweep --steps version -o new.ll").text();
    shell(&folder, "opt-22 -O2 new.ll -o new.bc").text();
    assert_eq!(printed(&folder, "clang-22 -O2", "new.bc"), printed(&folder, "clang-22 -O2", "sweep.cpp"));
}

#[test]
fn members_and_vectors_are_transformed() {
    let source = r#"#include <cstdio>
        #include <vector>
        struct Matrix { int rows, columns; std::vector<float> cells; };
        __attribute__((noinline)) void sum_columns(const Matrix &m, std::vector<float> &sums) {
          for (int j = 0; j < m.columns; j++)
            for (int i = 0; i < m.rows; i++) sums[j] += m.cells[i * m.columns + j];
        }
        int main() {
          for (int n : {0, 1, 15, 16, 77}) {
            Matrix m{n + 3, n, std::vector<float>((n + 3) * n)};
            std::vector<float> sums(n);
            for (size_t k = 0; k < m.cells.size(); k++) m.cells[k] = 1.f / (k + 1);
            sum_columns(m, sums);
            sum_columns(m, m.cells);
            for (int j = 0; j < n; j++) std::printf("%a %a\n", sums[j], m.cells[j]);
          }
        }"#;
    assert_transformed("matrix.cpp", source, "clang++-22 -O2", "1 nest");
}

/// flang may fuse products with sums. The tests of `b` skip some columns, and the second routine has an assumed shape.
#[test]
fn fortran_rounds_as_it_did() {
    let source = "module products
        contains
          subroutine explicit(n, ld, a, b, c)
            real(8) :: a(ld, *), b(ld, *), c(ld, *)
            do j = 1, n
              do k = 1, n
                if (b(k, j) /= 0) then
                  do i = 1, n
                    c(i, j) = c(i, j) - b(k, j) * a(i, k)
                  end do
                end if
              end do
            end do
          end subroutine
          subroutine assumed(a, x, y)
            real(8) :: a(:, :), x(:), y(:)
            do j = 1, size(a, 2)
              do i = 1, size(a, 1)
                y(j) = y(j) + a(i, j) * x(i)
              end do
            end do
          end subroutine
        end module
        program main
          use products
          real(8) :: a(50, 50), b(50, 50), c(50, 50) = 0
          integer, volatile :: n = 47
          a = reshape([(1d0 / k, k = 1, 2500)], [50, 50])
          b = merge(0d0, a + 1, reshape([(mod(k, 61) == 0, k = 1, 2500)], [50, 50]))
          call explicit(n, 50, a, b, c)
          call assumed(a(:n, :n), b(:n, 1), c(:n, 50))
          print '(z16)', c
        end program";
    #[cfg(target_arch = "x86_64")]
    let compiler = if is_x86_feature_detected!("fma") { "flang-22 -O2 -march=x86-64-v3" } else { "flang-22 -O2" };
    #[cfg(not(target_arch = "x86_64"))]
    let compiler = "flang-22 -O2";
    assert_transformed("products.f90", source, compiler, "");
}

#[test]
fn a_caller_that_is_linked_later_sees_what_the_probe_does() {
    let add = r#"int hits;
        __attribute__((noinline)) void add(int n, double *a, double *b) {
          for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) a[j * n + i] += b[j * n + i];
        }"#;
    let main = r#"#include <stdio.h>
        extern int hits;
        void add(int n, double *a, double *b);
        void probe(int fast) { hits++; }
        double a[4096], b[4096];
        int main(int argc, char **argv) { hits = 0; add(63 + argc, a, b); printf("%d", hits); }"#;
    let folder = folder_with(&[("add.c", add), ("main.c", main)]);
    shell(&folder, "depan transform add.c --probe probe -o new.ll").text();
    shell(&folder, "clang-22 -c -emit-llvm new.ll -o new.bc").text();
    shell(&folder, "clang-22 -O2 -c -emit-llvm main.c -Xclang -mlink-bitcode-file -Xclang new.bc -o both.bc").text();
    assert_eq!(printed(&folder, "clang-22 -O2", "both.bc"), "1");
    for (command, name) in itertools::iproduct!(["transform", "annotate"], ["hits", "llvm.trap"]) {
        let outcome = shell(&folder, &format!("depan {command} add.c --probe {name}"));
        assert_eq!(outcome.status, 2);
        assert_contains(&outcome.stderr, &[&format!("the probe `{name}`")]);
    }
}

#[test]
fn a_peeled_iteration_rounds_as_the_others_do() {
    let source = r#"#include <stdio.h>
        __attribute__((noinline)) void ramp(long n, double *a) {
          for (long i = 0; i < n; i++)
            for (long j = 0; j < n; j++) a[i * n + j] = (j + 3) * 0.1 - 0.3;
        }
        double a[4096];
        int main(int argc, char **argv) { ramp(63 + argc, a); printf("%a", a[0]); }"#;
    let folder = folder_with(&[("ramp.c", source)]);
    shell(&folder, "depan transform ramp.c -f ramp --steps peel(j=1) -o new.ll").text();
    assert_eq!(printed(&folder, "clang-22 -O2", "new.ll"), printed(&folder, "clang-22 -O2", "ramp.c"));
}

#[test]
fn a_nest_that_a_test_skips_is_still_skipped() {
    let steps_under = |test: &str| {
        let source = format!(
            "void add(long n, long m, const int *on, double *a, const double *b) {{
              for (long i = 0; i < n; i++)
                if ({test})
                  for (long j = 0; j < m; j++)
                    for (long k = 0; k < 40; k++) a[j * n + i] += b[k * n + i] * b[j * n + k];
            }}"
        );
        shell(&folder_with(&[("add.c", &source)]), "depan transform add.c --dry-run").text()
    };
    let moves_outer_loop = |steps: String| steps.contains("jam(i=") || steps.contains(",i)");
    assert!(!moves_outer_loop(steps_under("on[i]")));
    assert!(moves_outer_loop(steps_under("1")));
}
