//! What is left when a run ends early.
#![cfg(unix)]

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::{EXAMPLE, assert_contains, command, folder_with};

/// A shell writes it, because no file can be run while a child of another thread holds it open for writing.
pub fn write_script(folder: &TempDir, name: &str, body: &str) {
    let write = r#"printf '#!/bin/sh\n%s\n' "$2" > "$1" && chmod +x "$1""#;
    assert!(Command::new("sh").args(["-c", write, "sh", name, body]).current_dir(folder).status().unwrap().success());
}

#[test]
fn a_signal_leaves_no_compiler_and_no_folder() {
    let compare = format!("compare {EXAMPLE} --opt ./clang");
    for (words, signal) in [
        ("a.c --compiler ./clang", Signal::INT),
        ("annotate a.c --compiler ./clang", Signal::TERM),
        ("cc -- ./clang -O2 -c a.c", Signal::TERM),
        ("cc -- ./clang -O0 -c a.c", Signal::TERM),
        (&compare, Signal::TERM),
    ] {
        let (folder, temporary) = (folder_with(&[("a.c", "")]), folder_with(&[]));
        let pipe = folder.path().join("pipe");
        assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        // Like a driver, it leaves the work to a child, which holds the pipe open for as long as it lives.
        write_script(&folder, "clang", "(sleep 20; echo survived) > pipe; exit 1");
        let mut depan = command(&[]);
        depan.args(words.split(' ')).current_dir(&folder).env("TMPDIR", temporary.path());
        let depan = depan.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut pipe = File::open(pipe).unwrap();
        // A shell starts its background jobs with SIGINT ignored, and then depan must ignore it too.
        let signal = if ignores_interrupts() { Signal::TERM } else { signal };
        kill_process(Pid::from_child(&depan), signal).unwrap();

        let (output, mut said) = (depan.wait_with_output().unwrap(), String::new());
        pipe.read_to_string(&mut said).unwrap();
        assert_eq!(
            (output.status.signal(), &*said, &output.stderr[..]),
            (Some(signal.as_raw()), "", &b""[..]),
            "{words}"
        );
        assert_eq!(fs::read_dir(&temporary).unwrap().count(), 0, "{words}");
    }
}

fn ignores_interrupts() -> bool {
    Command::new("sh").args(["-c", "kill -INT $$"]).status().unwrap().success()
}

#[cfg(target_os = "linux")]
#[test]
fn a_failed_write_is_not_blamed_on_the_compiler() {
    let folder = folder_with(&[]);
    let output = command(&["compare", EXAMPLE]).env("TMPDIR", folder.path().join("absent")).output().unwrap();
    assert_contains(&String::from_utf8_lossy(&output.stderr), &["cannot write a temporary file"]);

    fs::write(folder.path().join("a.c"), GAINS).unwrap();
    let mut launch = command(&["cc", "--everywhere", "--", "clang-22", "-O2", "-S", "a.c", "-o", "-"]);
    let output = launch.current_dir(&folder).stdout(File::create("/dev/full").unwrap()).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_contains(&String::from_utf8_lossy(&output.stderr), &["cannot write standard output"]);
}

/// A loop that `depan cc` changes, so that the output passes through depan.
const GAINS: &str = "void f(long n, long m, float *a) { for (long i = 0; i < n; i++) a[i * m] = a[i * m + 1] + 1; }";
