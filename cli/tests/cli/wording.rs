//! Reports that a user can act on as they are written.

use serde_json::Value;

use crate::{assert_contains, command, folder_with, list, run};

fn report(files: &[(&str, &str)], options: &[&str]) -> String {
    let folder = folder_with(files);
    run(command(options).args(files.iter().map(|file| file.0)).current_dir(&folder), b"").text()
}

fn first_loop(file: (&str, &str)) -> Value {
    let document: Value = serde_json::from_str(&report(&[file], &["--json"])).unwrap();
    document["functions"][0]["loops"][0].clone()
}

#[test]
fn what_only_flang_s_copy_carries_asks_nothing_of_the_user() {
    let source = "subroutine clear(v, n)\ntype box\nsequence\nreal, allocatable :: cells(:)\nend type\ntype(box) :: v
                  do i = 1, n\nv%cells(i) = 0\nend do\nend";
    let text = report(&[("clear.f90", source)], &[]);
    assert_contains(&text, &["load v%cells (line 8) in flang's own copy", "!$omp parallel do\n"]);
    assert!(!text.contains("its own copies"), "{text}");
}

#[test]
fn flang_s_copy_of_a_descriptor_does_not_go_by_the_name_of_its_array() {
    for (declarations, array) in [
        ("real, allocatable :: ramp(:)", "ramp"),
        ("real, pointer :: ramp(:)", "ramp"),
        ("real, allocatable, save :: ramp(:)", "ramp"),
        ("type box; real, allocatable :: cells(:); end type; type(box) :: ramp", "ramp%cells"),
    ] {
        let source = format!(
            "subroutine fill(n)\n{declarations}\nallocate({array}(n))
             do i = 1, n\n{array}(i) = i\nend do\nprint *, {array}\nend"
        );
        let file = ("fill.f90", source.as_str());
        for format in ["text", "html"] {
            let text = report(&[file], &["--format", format]);
            assert!(!text.contains("has its own") && !text.contains(&format!("{array} - {array} ")), "{text}");
        }
        let plan = &first_loop(file)["plans"]["parallel"];
        let in_memory: Vec<_> = list(&plan["variables"]).iter().filter(|it| it["accesses"][0].is_number()).collect();
        assert!(!in_memory.is_empty(), "{plan}");
        assert!(in_memory.iter().all(|copy| copy["name"] == copy["value"]), "{plan}");
    }
}

#[test]
fn a_variable_that_is_assigned_by_a_copy_keeps_its_name() {
    let source = "subroutine swap(n, a)
        type pair; sequence; real :: x, y; end type
        type(pair) :: a(n), held
        do i = 1, n\nheld = a(i)\na(i)%x = held%y\na(i)%y = held%x\nend do\nend";
    assert_contains(&report(&[("swap.f90", source)], &[]), &["each thread has its own held"]);
}

#[test]
fn memory_behind_a_pointer_does_not_go_by_the_name_of_the_pointer() {
    let body = "for (int i = 0; i < 99; i++) count[key[i]]++;";
    let behind = format!("void tally(int *restrict count, unsigned char *key) {{ {body} }}");
    assert_contains(&report(&[("a.c", &behind)], &[]), &["reduction of count[...]\n"]);
    let array = format!("int count[256]; unsigned char key[99]; void tally(void) {{ {body} }}");
    assert_contains(&report(&[("a.c", &array)], &[]), &["reduction of count\n"]);
}

#[test]
fn linking_is_advised_only_for_a_function_of_the_program_that_is_in_no_input() {
    let advises = |files: &[(&str, &str)], options: &[&str]| report(files, options).contains("give --link");
    let calling = |call: &str| {
        format!(
            "#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\nlong step(long);
             void run(long *restrict a) {{ for (int i = 0; i < 99; i++) a[i] = (long){call}; }}"
        )
    };
    for call in ["sqrt(i)", "lgamma(i)", "malloc(i)", "rand()", "putchar(i)"] {
        assert!(!advises(&[("a.c", &calling(call))], &[]), "{call}");
    }
    let fortran = "subroutine run(a)\nreal :: a(9)\ndo i = 1, 9\ncall cpu_time(a(i))\nend do\nend";
    assert!(!advises(&[("a.f90", fortran)], &[]));
    let cpp = "void run(int **__restrict a) { for (int i = 0; i < 99; i++) a[i] = new int; }";
    assert!(!advises(&[("a.cpp", cpp)], &[]));

    let (caller, opaque) = (calling("step(i)"), "volatile long port; long step(long i) { return port; }");
    assert!(advises(&[("a.c", &caller)], &[]));
    assert!(!advises(&[("a.c", &caller), ("b.c", opaque)], &["--link"]));
}

#[test]
fn a_check_that_admits_only_one_block_makes_no_plan() {
    let blocks = |outer: &str, inner: &str| {
        format!(
            "subroutine sweep(n, nb, a)\ninteger :: a(n)\ndo {outer}\ndo {inner}\na(i) = a(i) / 3\nend do\nend do\nend"
        )
    };
    let in_c = "void sweep(int n, int nb, int *a) {
        for (int lo = 0; lo < n; lo += nb) for (int i = lo; i < n; i++) a[i] /= 3; }";
    let sources = [
        ("a.f90", blocks("lo = 1, n, nb", "i = lo, min(lo + nb - 1, n)")),
        ("a.f90", blocks("lo = 1, n, nb", "i = lo, min(lo + nb, n)")),
        ("a.f90", blocks("lo = 1, n, nb", "i = lo, n")),
        ("a.f90", blocks("k = 1, (n + nb - 1) / nb", "i = (k - 1) * nb + 1, min(k * nb, n)")),
        ("a.c", in_c.into()),
    ];
    for (name, source) in &sources {
        for level in ["-O0", "-O2"] {
            let folder = folder_with(&[(name, source)]);
            let text = run(command(&[name, "--", level]).current_dir(&folder), b"").text();
            assert!(!text.contains("n <= nb\n"), "{text}");
        }
    }
    // The same check is of use where it does not bound the number of blocks.
    let rows = blocks("k = 0, 99", "i = k * nb + 1, k * nb + n").replace("a(n)", "a(*)");
    assert!(first_loop(("a.f90", &rows))["plans"]["parallel"].is_object());
}
