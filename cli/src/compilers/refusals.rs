//! Finds out which of a project's flags a compiler refuses, by compiling an empty file in an empty folder.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::{Flag, Language};
use crate::cleanup::{self, TemporaryFolder};
use crate::diagnostic::Failure;

/// Flags that define macros, or name what the compiler reads. They are never dropped, and need no trial.
pub const ONLY_READ: &str = "-D* -U* -I* -J* -F* -x* -include* -imacros* -isystem* -iquote* -idirafter* -iprefix* -iwith* \
    -isysroot* -iframework* -cxx-isystem* -stdlib++-isystem* -ivfsoverlay* -vfsoverlay* --sysroot* --gcc-toolchain* \
    --gcc-install-dir* --embed-dir* -working-directory* -fmodule-file* -fprebuilt-module-path*";

/// Flags that depan carries out itself.
const NOT_PASSED_ON: &str = "-fopenmp -fopenmp=* -fno-openmp";

#[derive(Clone, PartialEq, Eq, Hash)]
struct Trial {
    program: PathBuf,
    language: Language,
    target: Option<Flag>,
    flags: Vec<Flag>,
}

/// The answers so far. The files of a project share a few sets of flags.
#[derive(Default)]
pub struct Refusals {
    known: Mutex<FxHashMap<Trial, Vec<Flag>>>,
}

impl Refusals {
    /// Those of `flags` that `program` refuses or ignores. The target is never among them.
    pub fn among(
        &self,
        flags: &[Flag],
        target: Option<&Flag>,
        program: &Path,
        language: Language,
    ) -> Result<Vec<Flag>, Failure> {
        let needs_trial =
            |flag: &&Flag| !flag.is_in(ONLY_READ) && !flag.is_in(NOT_PASSED_ON) && !flag.is_in("--target=*");
        let flags = flags.iter().filter(needs_trial).cloned().collect();
        let trial = Trial { program: program.into(), language, target: target.cloned(), flags };
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(refused) = known.get(&trial) {
            return Ok(refused.clone());
        }
        let refused = trial.refused()?;
        known.insert(trial, refused.clone());
        Ok(refused)
    }
}

impl Trial {
    fn refused(&self) -> Result<Vec<Flag>, Failure> {
        if self.flags.is_empty() || self.accepts(&self.flags)? {
            return Ok(Vec::new());
        }
        if !self.accepts(&[])? {
            return Err(Failure::new(match &self.target {
                Some(target) => format!("{} cannot compile with {target}", self.program.display()),
                None => format!("{} writes no LLVM IR for an empty file", self.program.display()),
            })
            .help("the compiler must write LLVM IR for the project's target, as clang and flang do for most"));
        }
        let mut accepted = Vec::new();
        let mut doubtful = Vec::new();
        let mut refused = Vec::new();
        self.sift(&self.flags, &mut accepted, &mut doubtful)?;
        // A flag may need one that comes after it.
        for flag in doubtful {
            self.sift(&[flag], &mut accepted, &mut refused)?;
        }
        Ok(refused)
    }

    /// Adds each candidate to one of the two lists, by halving.
    fn sift(&self, candidates: &[Flag], accepted: &mut Vec<Flag>, refused: &mut Vec<Flag>) -> Result<(), Failure> {
        if self.accepts(&[accepted, candidates].concat())? {
            accepted.extend_from_slice(candidates);
        } else if candidates.len() == 1 {
            refused.extend_from_slice(candidates);
        } else {
            let (first, second) = candidates.split_at(candidates.len() / 2);
            self.sift(first, accepted, refused)?;
            self.sift(second, accepted, refused)?;
        }
        Ok(())
    }

    /// Whether the compiler writes IR with these flags, and no file.
    fn accepts(&self, flags: &[Flag]) -> Result<bool, Failure> {
        let folder = TemporaryFolder::new()?;
        let mut command = Command::new(&self.program);
        command.current_dir(&folder).env("TMPDIR", folder.path());
        command.args(self.target.iter().chain(flags).flat_map(|flag| &flag.words));
        let file = match self.language {
            Language::Fortran => "empty.f90",
            Language::Cpp => "empty.cpp",
            Language::C | Language::Rust => "empty.c",
        };
        if self.language != Language::Fortran {
            // Clang takes some flags of GCC that it does not carry out.
            command.arg("-Werror=ignored-optimization-argument");
        }
        folder.write(file, b"\n")?;
        let output = cleanup::output(command.args(["-S", "-emit-llvm", "-o", "-", file]), Stdio::null())
            .map_err(|error| Failure::new(format!("cannot run {}: {error}", self.program.display())))?;
        let files = std::fs::read_dir(&folder).map_or(0, Iterator::count);
        Ok(output.status.success() && is_ir(&output.stdout) && files == 1)
    }
}

/// Whether a compiler's output is a module. For a file that it takes for an object, it succeeds and writes nothing.
pub fn is_ir(output: &[u8]) -> bool {
    output.split(|&byte| byte == b'\n').any(|line| line.starts_with(b"target triple = "))
}
