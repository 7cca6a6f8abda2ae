//! Several inputs, threads, and where the output goes.

use std::fs;
use std::io::Read;
use std::process::Stdio;

use serde_json::Value;

use crate::{EXAMPLE, TANGLE, assert_contains, command, depan, depan_on, function_names, path_in, stores};

#[test]
fn a_bad_file_does_not_stop_the_others() {
    let outcome = depan_on("nonsense", &[EXAMPLE, "-", TANGLE, "--json"]);
    assert_eq!(outcome.status, 1);
    assert_contains(&outcome.stderr, &["-:1:1"]);
    let documents: Vec<Value> = outcome.stdout.lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(
        documents.iter().map(function_names).collect::<Vec<_>>(),
        [&["shift", "skew", "saxpy"][..], &["tangle"]]
    );
}

#[test]
fn a_function_may_be_in_any_of_the_files() {
    let text = depan(&[EXAMPLE, TANGLE, "--function", "skew"]).text();
    assert_contains(&text, &["2 loops in 1 function", "0 loops in 0 functions"]);
    assert_eq!(depan(&[EXAMPLE, TANGLE, "--function", "absent"]).status, 2);
}

#[test]
fn output_is_the_same_on_any_number_of_threads() {
    let module: String = (0..60).map(|number| stores(&format!("f{number}"), 1 + number * 7 % 23)).collect();
    let formats: [&[&str]; 6] = [&[], &["--json"], &["--compact"], &["--format", "dot"], &["scev"], &["delin"]];
    for format in formats {
        let output = |jobs| depan_on(&module, &[format, &["-", "--jobs", jobs]].concat()).text();
        let sequential = output("1");
        assert_contains(&sequential, &["f59"]);
        assert!(sequential == output("2") && sequential == output("7"), "{format:?}");
    }
}

#[test]
fn the_nests_of_one_function_give_the_same_on_any_number_of_threads() {
    let nest = |k: usize| {
        format!("for (long i = 0; i < n; i++)\n for (long j = 0; j < m; j++)\n  a[i * ld + j + {k}] += b[j * {k}];\n")
    };
    let nests: String = (1..=24).map(nest).collect();
    let directory = tempfile::tempdir().unwrap();
    let path = path_in(&directory, "nests.c");
    std::fs::write(&path, format!("void f(long n, long m, long ld, double *a, double *b) {{\n{nests}}}\n")).unwrap();
    for (format, sign_of_checks) in [(&[][..], "do not overlap"), (&["--json"], "no-overlap")] {
        let output = |jobs| depan(&[format, &[&path, "--jobs", jobs]].concat()).text();
        let sequential = output("1");
        assert_contains(&sequential, &[sign_of_checks]);
        assert!(sequential == output("2") && sequential == output("7"), "{format:?}");
    }
}

#[test]
fn an_output_file_is_replaced_whole_or_left_alone() {
    let directory = tempfile::tempdir().unwrap();
    let path = path_in(&directory, "graph.json");
    depan_on("nonsense", &["-", "--json", "-o", &path]).assert_refused(1, &[]);
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 0);

    let expected = depan(&[EXAMPLE, "--json"]).text();
    assert_eq!(depan(&[EXAMPLE, "--json", "-o", &path]).text(), "");
    assert_eq!(fs::read_to_string(&path).unwrap(), expected);

    depan_on("nonsense", &["-", "--json", "-o", &path]).assert_refused(1, &[]);
    depan(&[&path, "-o", &path]).assert_refused(1, &["also an input"]);
    assert_eq!(fs::read_to_string(&path).unwrap(), expected);
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);

    depan(&[EXAMPLE, "-o", &path_in(&directory, "absent/graph.json")])
        .assert_refused(1, &["cannot write", "there is no folder"]);
}

#[test]
fn standard_input_is_not_overwritten_either() {
    let (text, folder) = (stores("f", 1), tempfile::tempdir().unwrap());
    let path = path_in(&folder, "in.ll");
    fs::write(&path, &text).unwrap();
    let output = command(&["-", "-o", &path]).stdin(fs::File::open(&path).unwrap()).output().unwrap();
    assert_contains(&String::from_utf8_lossy(&output.stderr), &["also an input"]);
    assert_eq!((output.status.code(), fs::read_to_string(&path).unwrap()), (Some(1), text));
}

#[cfg(target_os = "linux")]
#[test]
fn an_interrupted_run_leaves_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let mut child = command(&["-", "-o", &path_in(&folder, "report")]).stdin(Stdio::piped()).spawn().unwrap();
    // This is more than a pipe holds, so depan has opened its output and is reading.
    std::io::Write::write_all(child.stdin.as_mut().unwrap(), &[b'\n'; 1 << 21]).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn the_example_script_reads_several_inputs() {
    let documents = depan(&[EXAMPLE, TANGLE, "--json"]).text();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/widths.py");
    let widths = crate::run(std::process::Command::new("python3").arg(script), documents.as_bytes()).text();
    assert_contains(&widths, &["shift", "tangle"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    let output = command(&[EXAMPLE]).stdout(fs::File::create("/dev/full").unwrap()).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_contains(&String::from_utf8_lossy(&output.stderr), &["cannot write standard output"]);
}

#[test]
fn a_closed_pipe_is_quiet() {
    let directory = tempfile::tempdir().unwrap();
    let path = path_in(&directory, "large.ll");
    fs::write(&path, (0..20).map(|number| stores(&format!("f{number}"), 40)).collect::<String>()).unwrap();
    for jobs in ["1", "3"] {
        let mut depan = command(&[&path, "--json", "--jobs", jobs]);
        let mut child = depan.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), String::from_utf8_lossy(&output.stderr)), (Some(0), "".into()));
    }
}
