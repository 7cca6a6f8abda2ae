//! Where the programs of a campaign come from.

use std::io::Write;
use std::process::{Command, Stdio};

use depan_tests::{Profile, Program};

const PIPELINES: [&str; 4] =
    ["default<O2>", "default<O1>", "default<O3>", "sroa,early-cse,simplifycfg,loop-rotate,gvn"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Generated(Profile),
    /// The same after LLVM's optimizer, which makes shapes that no generator thought of.
    Optimized(Profile),
}

impl Source {
    pub fn profile(self) -> Profile {
        let (Source::Generated(profile) | Source::Optimized(profile)) = self;
        profile
    }

    pub fn program(self, seed: u64) -> Program {
        let mut program = depan_tests::generate(self.profile(), seed);
        if let Source::Optimized(_) = self {
            program.text = optimized(&program.text, PIPELINES[seed as usize % PIPELINES.len()]);
        }
        program
    }

    /// Writes a program to a file, for a look at a fault, and gives its path.
    pub fn save(self, seed: u64) -> String {
        let form = if let Source::Optimized(_) = self { "-optimized" } else { "" };
        let path = format!("{}/{:?}{form}-{seed}.ll", env!("CARGO_TARGET_TMPDIR"), self.profile());
        std::fs::write(&path, self.program(seed).text).unwrap();
        path
    }
}

fn optimized(text: &str, pipeline: &str) -> String {
    let mut command = Command::new("opt-22");
    command.args([
        "-S",
        "-passes",
        pipeline,
        "-disable-loop-unrolling",
        "-vectorize-loops=false",
        "-vectorize-slp=false",
    ]);
    let mut opt = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("opt-22 runs");
    opt.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let output = opt.wait_with_output().unwrap();
    assert!(output.status.success(), "opt-22 refuses:\n{text}");
    String::from_utf8(output.stdout).unwrap()
}
