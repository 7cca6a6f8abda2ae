//! The compiler of one source file, as the writer of OpenMP directives asks for it.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use depan_openmp::{Compiler, Dialect, has_unseen_openmp};
use rustc_hash::FxHashMap;

use super::{Compilers, Language, SourceFile};
use crate::cleanup::{self, TemporaryFolder};
use crate::diagnostic::Failure;

const STAND_IN_NAME: &str = "stand-in";

/// The sources that a run takes for one program.
pub struct Program<'p> {
    compilers: &'p Compilers,
    /// Each with whether it has OpenMP that its analysis did not see, once that has been asked.
    sources: Vec<(&'p SourceFile, OnceLock<bool>)>,
    /// The same compilers with OpenMP on, once they are needed.
    with_openmp: OnceLock<Compilers>,
}

impl<'p> Program<'p> {
    pub fn new(compilers: &'p Compilers, sources: &'p [SourceFile]) -> Self {
        let sources = sources.iter().map(|source| (source, OnceLock::new())).collect();
        Self { compilers, sources, with_openmp: OnceLock::new() }
    }

    /// The same program, as it is built with `-fopenmp`.
    pub fn with_openmp(&self) -> Program<'_> {
        let sources = self.sources.iter().map(|&(source, _)| source);
        let with_modules = || self.compilers.with_openmp().with_modules_of(sources.clone().cloned().collect());
        Program {
            compilers: self.with_openmp.get_or_init(with_modules),
            sources: sources.map(|source| (source, OnceLock::new())).collect(),
            with_openmp: OnceLock::new(),
        }
    }

    pub fn compilers(&self) -> &Compilers {
        self.compilers
    }

    /// `None` if OpenMP is not for its language.
    pub fn front_end(&'p self, source: &'p SourceFile) -> Option<FrontEnd<'p>> {
        let dialect = match source.language {
            Language::C => Dialect::C,
            Language::Cpp => Dialect::Cpp,
            Language::Fortran if self.compilers.is_fixed_form(source) => Dialect::FixedFortran,
            Language::Fortran => Dialect::FreeFortran,
            Language::Rust => return None,
        };
        let (preprocessed, known_paths) = Default::default();
        Some(FrontEnd { program: self, source, header: None, dialect, preprocessed, known_paths })
    }
}

pub struct FrontEnd<'p> {
    program: &'p Program<'p>,
    source: &'p SourceFile,
    /// The included file that is asked about, if it is not the source itself.
    header: Option<PathBuf>,
    pub dialect: Dialect,
    /// The source with OpenMP on, which the front ends of its headers share.
    preprocessed: Arc<OnceLock<Result<String, String>>>,
    /// By path, whether it leads to the file.
    known_paths: Mutex<FxHashMap<PathBuf, bool>>,
}

/// A text in a temporary file, which stands in for the source.
struct StandIn {
    path: PathBuf,
    _folder: TemporaryFolder,
}

impl FrontEnd<'_> {
    /// The same compiler, for a file that the source includes.
    pub fn for_header(&self, header: &Path) -> Self {
        let (preprocessed, known_paths) = (self.preprocessed.clone(), Mutex::default());
        Self { header: Some(header.into()), preprocessed, known_paths, ..*self }
    }

    fn run(&self, file: &Path, flags: &[&str]) -> Result<Output, String> {
        let flags = [&["-w"], flags].concat();
        succeeded(self.program.compilers.front_end(self.source, file, &flags).map_err(Failure::into_message)?)
    }

    fn stand_in(&self, text: &str) -> Result<StandIn, String> {
        let folder = TemporaryFolder::new().map_err(Failure::into_message)?;
        let extension = match self.dialect {
            Dialect::C => "i".as_ref(),
            Dialect::Cpp => "ii".as_ref(),
            Dialect::FreeFortran | Dialect::FixedFortran => self.source.path.extension().unwrap_or_default(),
        };
        let path = folder.path().join(STAND_IN_NAME).with_extension(extension);
        std::fs::write(&path, text).map_err(|error| format!("cannot write a temporary file: {error}"))?;
        Ok(StandIn { path, _folder: folder })
    }
}

impl Compiler for FrontEnd<'_> {
    fn is_source(&self, path: &Path) -> bool {
        let own = self.header.as_ref().unwrap_or(&self.source.path);
        let is_same = || same_file::is_same_file(self.source.working_folder().join(path), own).unwrap_or(false);
        *self.known_paths.lock().unwrap_or_else(PoisonError::into_inner).entry(path.into()).or_insert_with(is_same)
    }

    fn is_included(&self) -> bool {
        self.header.is_some()
    }

    fn has_openmp(&self) -> bool {
        self.program.compilers.has_openmp(self.source)
    }

    fn preprocess(&self, with_openmp: bool) -> Result<String, String> {
        let mut flags = vec!["-E"];
        if self.dialect.is_fortran() {
            flags.extend(["-Xflang", "-fpreprocess-include-lines"]);
        } else {
            // The level defines macros, and this is the one that the file was analysed at.
            flags.extend(["-dD", "-O1"]);
        }
        if !with_openmp {
            return self.run(&self.source.path, &flags).map(printed);
        }
        flags.push("-fopenmp");
        self.preprocessed.get_or_init(|| self.run(&self.source.path, &flags).map(printed)).clone()
    }

    fn parse_tree(&self, text: &str) -> Result<String, String> {
        // Only flang's front end prints the tree, so the driver is asked how it would call that.
        let copy = self.stand_in(text)?;
        let plan = self.run(&copy.path, &["-###", "-fopenmp", "-fsyntax-only"])?;
        let plan = String::from_utf8_lossy(&plan.stderr);
        let words = plan.lines().find(|line| line.contains("\"-fc1\"")).and_then(shlex::split);
        let Some([program, arguments @ ..]) = words.as_deref() else {
            return Err("it does not say how it calls its front end".into());
        };
        let mut command = Command::new(program);
        for argument in arguments {
            command.arg(if argument == "-fsyntax-only" { "-fdebug-dump-parse-tree-no-sema" } else { argument });
        }
        if let Some(directory) = &self.source.directory {
            command.current_dir(directory);
        }
        let output = cleanup::output(&mut command, Stdio::null()).map_err(|error| format!("{program}: {error}"))?;
        succeeded(output).map(printed)
    }

    fn compile_with_openmp(&self, text: &str) -> Result<String, String> {
        let copy = self.stand_in(text)?;
        self.run(&copy.path, &["-fopenmp", "-g", "-O0", "-S", "-emit-llvm", "-o", "-"]).map(printed)
    }

    fn has_neighbour_with_unseen_openmp(&self) -> bool {
        let mut others = self.program.sources.iter().filter(|(other, _)| other.path != self.source.path);
        others.any(|(other, answer)| {
            *answer.get_or_init(|| self.program.front_end(other).is_some_and(|compiler| has_unseen_openmp(&compiler)))
        })
    }
}

fn printed(output: Output) -> String {
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// The error is the compiler's first message, without its place, which may be in a temporary file.
fn succeeded(output: Output) -> Result<Output, String> {
    if output.status.success() {
        return Ok(output);
    }
    let stderr = String::from_utf8_lossy(&output.stderr);
    let mut messages = stderr.lines().filter_map(|line| match line.find("not yet implemented") {
        Some(start) => Some(&line[start..]),
        None => Some(line.split_once("error: ")?.1),
    });
    // Flang starts with a line that only names the file.
    match messages.find(|message| !message.contains(&format!("/{STAND_IN_NAME}."))) {
        Some(message) => Err(message.trim_end_matches('.').into()),
        None => Err(format!("it ends with {}", output.status)),
    }
}
