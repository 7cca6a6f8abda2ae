//! Programs of the kinds that people parallelize by hand. Each loop that is marked `parallel` has to get a directive, perhaps
//! `with` an assumption, and the program has to print the same with all those directives, and with those of `depan parallelize`.

use std::process::Command;

use serde_json::Value;

use crate::{depan, folder_with, list, run};

pub fn path_of(name: &str) -> String {
    format!("{}/tests/cli/applications/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// What a program prints on three threads.
pub fn output_of(compiler: &str, name: &str, text: &str) -> String {
    let folder = folder_with(&[(name, text)]);
    run(Command::new(compiler).args(["-O1", "-fopenmp", name, "-lm", "-o", "program"]).current_dir(&folder), b"")
        .text();
    run(Command::new(folder.path().join("program")).env("OMP_NUM_THREADS", "3").env("OMP_WAIT_POLICY", "passive"), b"")
        .text()
}

fn plans_at(document: &Value, line: usize) -> &Value {
    let mut loops = list(&document["functions"]).iter().flat_map(|function| list(&function["loops"]));
    &loops.find(|each| each["location"]["line"] == line).expect("a marked line has a loop")["plans"]
}

fn assert_marked_loops_get_directives(name: &str, compiler: &str) {
    let (path, mut directives) = (path_of(name), 0);
    let source = std::fs::read_to_string(&path).unwrap();
    let plain = depan(&[&path, "--json"]).json();
    let assumed = depan(&[&path, "--json", "--assume", "reassociation,no-exit,distinct-rows,distinct-indices"]).json();
    let mut directed = String::new();
    for (text, line) in source.lines().zip(1..) {
        if let Some((_, mark)) =
            ["// parallel", "/* parallel", "! parallel"].iter().find_map(|mark| text.split_once(mark))
        {
            let assumption = mark.split_whitespace().nth(1);
            let plans = plans_at(if assumption.is_some() { &assumed } else { &plain }, line);
            let directive = plans["parallel"]["directive"].as_str().unwrap_or_else(|| panic!("{name}:{line}: {plans}"));
            assert!(!directive.contains("__int128"), "{name}:{line}: {directive}");
            if let Some(licence) = assumption.filter(|&assumption| assumption != "reassociation") {
                assert_eq!(list(&plans_at(&plain, line)["parallel_if_assumed"]), [licence], "{name}:{line}");
            }
            directed.extend([directive, "\n"]);
            directives += 1;
        }
        directed.extend([text, "\n"]);
    }
    assert!(directives > 15);
    let expected = output_of(compiler, name, &source);
    assert_eq!(output_of(compiler, name, &directed), expected);
    let patched = crate::parallelize::patched(name, &source);
    assert!(patched.lines().count() > source.lines().count() + 5);
    assert_eq!(output_of(compiler, name, &patched), expected);
}

#[test]
fn a_solver_in_c() {
    assert_marked_loops_get_directives("flow.c", "gcc");
}

#[test]
fn a_hydrodynamics_code_in_fortran() {
    assert_marked_loops_get_directives("shock.f90", "gfortran");
}

#[test]
fn a_hydrodynamics_code_in_cpp() {
    assert_marked_loops_get_directives("blast.cpp", "g++");
}
