//! Each entry of a compilation database is followed to its compiler, or is an error.

use serde_json::json;

use super::{LOOP_C, analyse, analyse_line, project, widths};
use crate::assert_contains;
use crate::sources::depan_in;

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
fn only_a_different_second_entry_is_named() {
    let run = |second| analyse(&project(&[("loop.c", LOOP_C)], &["gcc -DK=1 -o a.o -c loop.c", second]), "-p .");
    let (alike, different) = (run("gcc -g -D K=1 -o b.o -c ./loop.c"), run("gcc -DK=2 -c loop.c"));
    assert_eq!((widths(&alike), alike.stderr.as_str()), (json!([1]), ""));
    assert_eq!(widths(&different), json!([1]));
    assert_contains(&different.stderr, &["second entry", "loop.c"]);
}

#[test]
fn the_file_of_a_build_system_points_to_its_recipe() {
    let folder = project(&[("Cargo.toml", "[package]")], &[]);
    depan_in(&folder, "Cargo.toml").assert_refused(1, &["cargo rustc --release"]);
    depan_in(&folder, "compile_commands.json").assert_refused(1, &["depan -p"]);
}
