//! Holds the precision of the kernels in `tests/kernels/`, against traces of their real runs.

use std::process::Command;

const CHECKOUT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

#[test]
fn kernels_miss_nothing_and_have_only_the_recorded_gaps() {
    let output = Command::new("python3")
        .args(["-m", "tools.precision.hold", env!("CARGO_BIN_EXE_depan")])
        .current_dir(CHECKOUT)
        .output()
        .expect("python3 should be installed, as scripts/test does");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
