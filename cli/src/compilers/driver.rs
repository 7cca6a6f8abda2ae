//! Runs a source's compiler with the flags that give the source its meaning.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::{Mutex, PoisonError};

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::command::{last_in, switch};
use super::refusals::Refusals;
use super::search::Search;
use super::source::absolute;
use super::statements::Form;
use super::{Flag, Language, SourceFile, doubts, language, response_files};
use crate::cleanup::{self, TemporaryFolder};
use crate::diagnostic::{Failure, note};
use crate::programs::llvm_programs;

const OPENMP: &str = "-fopenmp -fopenmp=*";

/// The flags whose folders flang gets as one list.
const SEARCHED: &str = "-I* -J* -module-dir* -iquote* -isystem* -idirafter*";

/// What GCC has defined `_OPENMP` as since its version 6.
const OPENMP_OF_GCC: &str = "201511";

pub struct Driver {
    pub chosen: Option<PathBuf>,
    /// They come after the project's, and none is dropped.
    user_flags: Vec<Flag>,
    refusals: Refusals,
    /// The dropped flags that a note has named.
    reported: Mutex<FxHashSet<Flag>>,
    /// The files that have been searched for doubts.
    examined: Mutex<FxHashSet<PathBuf>>,
    /// The causes of doubt that a note has named.
    doubted: Mutex<FxHashSet<String>>,
    /// The files that do not compile with the macros of GCC.
    needing_own_macros: Mutex<FxHashSet<PathBuf>>,
}

/// One run of a compiler.
#[derive(Clone, Copy)]
pub struct Job<'j> {
    pub source: &'j SourceFile,
    /// The source's own path, a copy, or what an earlier run has made of it.
    pub file: &'j Path,
    /// Flags that those of the project and the user override.
    pub first: &'j [OsString],
    /// Flags that override those.
    pub last: &'j [&'j str],
    /// Whether a `-fopenmp` of the project or the user is passed on.
    pub keeps_openmp: bool,
    pub passed: Passed,
    /// The folders of the Fortran modules that it uses.
    pub modules: &'j [PathBuf],
    /// Where by-products go. `None` is a fresh folder.
    pub folder: Option<&'j Path>,
}

/// Which flags of the project and the user a run gets.
#[derive(Clone, Copy)]
pub enum Passed {
    All,
    AllButLevel,
    TargetOnly,
}

impl Passed {
    fn includes(self, flag: &Flag) -> bool {
        match self {
            Self::All => true,
            Self::AllButLevel => !flag.is_in("-O*"),
            Self::TargetOnly => flag.is_in("--target=* -target -m32 -m64 -mx32 -mabi=*"),
        }
    }
}

impl<'j> Job<'j> {
    pub fn new(source: &'j SourceFile) -> Self {
        let file = &source.path;
        Self {
            source,
            file,
            first: &[],
            last: &[],
            keeps_openmp: true,
            passed: Passed::AllButLevel,
            modules: &[],
            folder: None,
        }
    }
}

impl Driver {
    pub fn new(chosen: Option<PathBuf>, user_words: Vec<OsString>) -> Self {
        // The compiler may run in another folder.
        let chosen = chosen.map(|path| if path.components().count() > 1 { absolute(&path) } else { path });
        // If a response file cannot be read from here, the compiler will find it or say so.
        let words = response_files::expand(user_words.clone(), Path::new("")).unwrap_or(user_words);
        Self {
            chosen,
            user_flags: Flag::group(words),
            refusals: Refusals::default(),
            reported: Mutex::default(),
            examined: Mutex::default(),
            doubted: Mutex::default(),
            needing_own_macros: Mutex::default(),
        }
    }

    pub fn user_flags(&self) -> &[Flag] {
        &self.user_flags
    }

    /// The flags of the project and then those of the user, whether or not the compiler takes them.
    pub fn asked_flags(&self, source: &SourceFile) -> Vec<Flag> {
        [&source.build.flags[..], &self.user_flags].concat()
    }

    pub fn has_openmp(&self, source: &SourceFile) -> bool {
        switch(&self.asked_flags(source), OPENMP, "-fno-openmp") == Some(true)
    }

    pub fn is_fixed_form(&self, source: &SourceFile) -> bool {
        let by_flag = switch(&self.asked_flags(source), "-ffixed-form", "-ffree-form");
        source.language == Language::Fortran
            && by_flag.unwrap_or_else(|| language::is_named_as_fixed_form(&source.path))
    }

    /// Whether Fortran's `!$` lines are code.
    pub fn has_conditional_lines(&self, source: &SourceFile) -> bool {
        self.has_openmp(source) || last_in(&source.build.flags, "-fopenmp-simd").is_some()
    }

    pub fn form(&self, source: &SourceFile) -> Form {
        if !self.is_fixed_form(source) {
            return Form::Free;
        }
        let flags = self.asked_flags(source);
        let length = last_in(&flags, "-ffixed-line-length*").map(|flag| flag.name());
        let columns = length.map_or(Some(72), |flag| flag.rsplit(['-', '=']).next()?.parse().ok());
        Form::Fixed { columns: columns.filter(|&columns| columns > 0).unwrap_or(usize::MAX) }
    }

    pub fn search<'s>(&self, source: &'s SourceFile) -> Search<'s> {
        Search { source, flags: self.asked_flags(source) }
    }

    /// The result of `compile` for the source as it is, or else without the macros of GCC. These may select code that
    /// only GCC understands.
    pub fn with_either_macros<T>(
        &self,
        source: &SourceFile,
        compile: impl Fn(&SourceFile) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let outcome = compile(source);
        if outcome.is_ok() || source.build.gcc_macros.is_empty() {
            return outcome;
        }
        let mut plain = source.clone();
        plain.build.gcc_macros.clear();
        let Ok(result) = compile(&plain) else { return outcome };
        if self.needing_own_macros.lock().unwrap_or_else(PoisonError::into_inner).insert(source.path.clone()) {
            let path = source.path.display();
            let compiler = source.language.compiler().0;
            note(format!(
                "{path}: {compiler} cannot compile what the macros of GCC select, so its own macros are defined"
            ));
        }
        Ok(result)
    }

    /// What the compiler writes to standard output. It is an error if it fails.
    pub fn run(&self, job: Job<'_>) -> Result<Vec<u8>, Failure> {
        let output = self.output(job)?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let program = self.program(job.source)?.display().to_string();
        let failure = Failure::new(format!("{}: {program} failed to compile it", job.source.path.display()));
        let is_gnu = ["gcc", "g++", "gfortran"].iter().any(|gnu| program.contains(gnu)) && !program.contains("clang");
        let failure = if is_gnu && self.chosen.is_some() {
            failure.help("the compiler must write LLVM IR, as clang, flang and rustc do")
        } else if String::from_utf8_lossy(&output.stderr).contains("module file for module") {
            failure
                .help("depan needs the source of each module among its inputs, or a module file that flang has written")
        } else {
            failure
        };
        Err(failure.quoting(&output.stderr))
    }

    /// The outcome of a run, whatever its exit status.
    pub fn output(&self, job: Job<'_>) -> Result<Output, Failure> {
        let source = job.source;
        if let Some(fault) = &source.build.fault {
            return Err(Failure::clone(fault));
        }
        let program = self.program(source)?;
        let flags = self.flags(job, &program)?;
        self.report_doubts(source);
        let fresh_folder;
        let folder = match job.folder {
            Some(folder) => folder,
            None => {
                fresh_folder = TemporaryFolder::new()?;
                fresh_folder.path()
            }
        };
        let mut command = Command::new(&program);
        command.env("TMPDIR", folder).args(job.first);
        if source.language == Language::Fortran {
            self.arrange_flang(&mut command, job, &flags, folder);
        } else {
            arrange_others(&mut command, job, &flags);
        }
        cleanup::output(&mut command, Stdio::null()).map_err(|error| {
            Failure::new(format!("{}: cannot run {}: {error}", source.path.display(), program.display()))
        })
    }

    /// A note names each cause once, at the first place where it is found.
    fn report_doubts(&self, source: &SourceFile) {
        if !self.examined.lock().unwrap_or_else(PoisonError::into_inner).insert(source.path.clone()) {
            return;
        }
        for doubt in doubts::about(&self.search(source), self.form(source)) {
            if self.doubted.lock().unwrap_or_else(PoisonError::into_inner).insert(doubt.cause.clone()) {
                note(format!("{}: {}; the program may differ from the built one", doubt.place, doubt.cause));
            }
        }
    }

    fn program(&self, source: &SourceFile) -> Result<PathBuf, Failure> {
        let (name, package) = source.language.compiler();
        let newest =
            || llvm_programs(name).chain(llvm_programs(&format!("{name}-new"))).next().map(|path| absolute(&path));
        self.chosen.clone().or_else(newest).ok_or_else(|| {
            Failure::new(format!("{}: there is no `{name}` on PATH to compile it", source.path.display()))
                .help(format!("install it (on Debian, `apt-get install {package}`), or name one with --compiler"))
        })
    }

    fn flags(&self, job: Job<'_>, program: &Path) -> Result<Vec<Flag>, Failure> {
        let source = job.source;
        let mut flags = Vec::new();
        if !self.needing_own_macros.lock().unwrap_or_else(PoisonError::into_inner).contains(&source.path) {
            flags.extend_from_slice(&source.build.gcc_macros);
        }
        flags.extend(self.accepted_flags(source, program)?);
        flags.extend_from_slice(&self.user_flags);
        // Clang generates nothing for `-fopenmp=libgomp`, so there is one spelling.
        flags.retain(|flag| !flag.is_in(OPENMP) && !flag.is_in("-fno-openmp"));
        if self.has_openmp(source) {
            if job.keeps_openmp {
                flags.push(Flag::new("-fopenmp"));
            }
            if source.build.follows_gcc {
                flags.extend([Flag::new("-U_OPENMP"), Flag::joined("-D_OPENMP=", OPENMP_OF_GCC)]);
            }
        } else if self.has_conditional_lines(source) && !job.last.contains(&"-fopenmp") {
            // Flang defines it for `-fopenmp-simd`, and gfortran does not.
            flags.insert(0, Flag::new("-U_OPENMP"));
        }
        if job.file != source.path && job.file.extension() != source.path.extension() {
            // It has been preprocessed or compiled already.
            flags.retain(|flag| !flag.is_in("-x* -include* -imacros*"));
        }
        flags.retain(|flag| job.passed.includes(flag));
        Ok(flags)
    }

    /// The project's flags without those that the compiler refuses. A note names each dropped flag once.
    fn accepted_flags(&self, source: &SourceFile, program: &Path) -> Result<Vec<Flag>, Failure> {
        let asked = self.asked_flags(source);
        let target = last_in(&asked, "--target=* -target");
        let refused = self.refusals.among(&source.build.flags, target, program, source.language);
        let refused = refused.map_err(|failure| failure.about(source.path.display()))?;
        let mut reported = self.reported.lock().unwrap_or_else(PoisonError::into_inner);
        let reasons = [
            (&refused, format!("which {} does not take", source.language.compiler().0)),
            (&source.build.withheld, "which could write a file or load code".into()),
        ];
        for (dropped, reason) in reasons {
            let new = dropped.iter().filter(|&flag| reported.insert(flag.clone())).join(" ");
            if !new.is_empty() {
                note(format!(
                    "{}: dropped {new}, {reason}; the program may differ from the built one",
                    source.path.display()
                ));
            }
        }
        Ok(source.build.flags.iter().filter(|flag| !refused.contains(flag)).cloned().collect())
    }

    /// Flang looks for modules in its working folder before all others, and the build's own files may lie there. So it
    /// runs in the folder for by-products, and gets absolute paths.
    fn arrange_flang(&self, command: &mut Command, job: Job<'_>, flags: &[Flag], folder: &Path) {
        let source = job.source;
        let working_folder = source.working_folder();
        command.current_dir(folder);
        for folder in job.modules.iter().cloned().chain(self.search(source).for_flang()) {
            command.arg("-I").arg(folder);
        }
        for flag in flags {
            if let Some(path) = flag.value_of("-fintrinsic-modules-path") {
                command.arg("-fintrinsic-modules-path").arg(working_folder.join(path));
            } else if !flag.is_in(SEARCHED) && !flag.is_in_either_sense("-fsemantic-interposition") {
                command.args(&flag.words);
            }
        }
        if job.file.extension() == source.path.extension() && !language::is_known_to_flang(job.file) {
            command.args(["-x", "f95", if self.is_fixed_form(source) { "-ffixed-form" } else { "-ffree-form" }]);
            if language::is_named_as_preprocessed(job.file) && last_in(flags, "-nocpp").is_none() {
                command.arg("-cpp");
            }
        }
        command.args(job.last).arg(absolute(job.file));
    }
}

fn arrange_others(command: &mut Command, job: Job<'_>, flags: &[Flag]) {
    let source = job.source;
    if let Some(directory) = &source.directory {
        command.current_dir(directory);
        // The build's compiler has accepted the file, though clang takes some of its warnings for errors.
        command.arg("-Wno-everything");
    }
    if job.file != source.path {
        command.arg("-iquote").arg(source.folder());
    }
    for flag in flags {
        // The driver would take a precompiled header that lies beside the named one.
        if source.directory.is_some() && flag.is_in("-include*") && flag.words.len() == 1 {
            command.arg("-Xclang");
        }
        command.args(&flag.words);
    }
    let is_like_a_flag = job.file.to_string_lossy().starts_with(['-', '@']);
    command.args(job.last).arg(if is_like_a_flag { Path::new(".").join(job.file) } else { job.file.into() });
}
