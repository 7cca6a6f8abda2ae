//! Makes a compiler write the IR that depan understands best. `docs/sources.md` has the reasons for each flag.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::OnceLock;

use super::{CommandLine, Language, helpers};
use crate::cleanup::{self, TemporaryFolder};
use crate::diagnostic::Failure;
use crate::programs::llvm_programs;

const KEEP_LOOPS: &str = "-mllvm -enable-load-pre=false -mllvm -disable-loop-idiom-all";
const RUST: &str = "-C opt-level=2 -C codegen-units=1 -C debuginfo=2 -C linker-plugin-lto -A warnings \
    -C llvm-args=-unroll-full-max-count=1 -C llvm-args=-enable-load-pre=false -C llvm-args=-disable-loop-idiom-all";

/// A file to compile.
#[derive(Clone)]
pub struct SourceFile {
    pub path: PathBuf,
    pub language: Language,
    /// Where its compiler runs, if not here.
    pub directory: Option<PathBuf>,
    /// Those of its project.
    pub flags: Vec<OsString>,
}

/// The compilers of one run.
pub struct Compilers {
    chosen: Option<PathBuf>,
    /// The user's own, which come last.
    flags: Vec<OsString>,
    /// Whether the IR has to be as the vectorizer would see it.
    optimizes: bool,
    /// Where module files and other by-products go.
    scratch: OnceLock<Result<TemporaryFolder, Failure>>,
}

impl Compilers {
    pub fn new(chosen: Option<PathBuf>, flags: Vec<OsString>, for_vectorizer: bool) -> Self {
        let asks = CommandLine::new(flags.clone()).last_in("-O*").is_some_and(|level| !level.is_in("-O0"));
        // The compiler may run in another folder.
        let chosen = chosen
            .map(|path| if path.components().count() > 1 { std::path::absolute(&path).unwrap_or(path) } else { path });
        Self { chosen, flags, optimizes: asks || for_vectorizer, scratch: OnceLock::new() }
    }

    fn scratch(&self) -> Result<&Path, Failure> {
        self.scratch.get_or_init(TemporaryFolder::new).as_ref().map(TemporaryFolder::path).map_err(Failure::clone)
    }

    /// A fresh folder that is removed when it is dropped, and on a signal.
    pub fn temporary_folder(&self) -> Result<TemporaryFolder, Failure> {
        TemporaryFolder::new()
    }

    fn line(&self, source: &SourceFile) -> CommandLine {
        CommandLine::new(source.flags.iter().chain(&self.flags).cloned())
    }

    /// Whether the build or the user turned OpenMP on.
    pub fn has_openmp(&self, source: &SourceFile) -> bool {
        self.line(source).last_in("-fopenmp -fopenmp=* -fno-openmp").is_some_and(|flag| !flag.is_in("-fno-*"))
    }

    /// Whether it is Fortran in fixed form.
    pub fn is_fixed_form(&self, source: &SourceFile) -> bool {
        let extension = source.path.extension().unwrap_or_default().to_ascii_lowercase();
        let by_name = ["f", "for", "ftn", "fpp", "f77"].iter().any(|&fixed| extension == fixed);
        let by_flag = self.line(source).last_in("-ffixed-form -ffree-form").map(|flag| flag.is_in("-ffixed-form"));
        source.language == Language::Fortran && by_flag.unwrap_or(by_name)
    }

    /// Runs the source's compiler on `file` with the flags that give the source its meaning, and then `more`. The file is
    /// the source, a copy of it, or its preprocessed text. The output is returned whatever the exit status.
    pub fn front_end(&self, source: &SourceFile, file: &Path, more: &[&str]) -> Result<Output, Failure> {
        let (mut command, folder) = (self.command(source)?, TemporaryFolder::new()?);
        if source.language == Language::Fortran {
            command.arg("-module-dir").arg(folder.path()).arg("-I").arg(self.scratch()?);
        }
        let is_preprocessed = file.extension().is_some_and(|extension| extension == "i" || extension == "ii");
        let line = self.line(source);
        command.args(line.words_where(|flag| !(flag.is_in("-O*") || is_preprocessed && flag.is_in("-x*"))));
        command.args(more).arg(file);
        cleanup::output(&mut command, Stdio::null())
            .map_err(|error| Failure::new(format!("cannot run {}: {error}", command.get_program().display())))
    }

    fn command(&self, source: &SourceFile) -> Result<Command, Failure> {
        let (name, package) = source.language.compiler();
        let program =
            self.chosen.clone().or_else(|| llvm_programs(name).chain(llvm_programs(&format!("{name}-new"))).next());
        let mut command = Command::new(program.ok_or_else(|| {
            Failure::new(format!("{}: there is no `{name}` on PATH to compile it", source.path.display()))
                .help(format!("install it (on Debian, `apt-get install {package}`), or name one with --compiler"))
        })?);
        source.directory.iter().for_each(|directory| _ = command.current_dir(directory));
        Ok(command)
    }

    /// The IR of a file.
    pub fn compile(&self, source: &SourceFile) -> Result<Vec<u8>, Failure> {
        let (mut command, is_plain) = (self.command(source)?, self.is_unoptimized(source.language));
        match source.language {
            Language::Rust => self.add_rust_flags(&mut command, source)?,
            Language::Fortran if is_plain => _ = command.args(["-g", "-w", "-S", "-emit-llvm"]),
            Language::Fortran => {
                _ = command.args("-g -w -S -O2 -flto=thin -fno-unroll-loops".split(' ')).args(KEEP_LOOPS.split(' '))
            }
            Language::C | Language::Cpp => {
                command.args("-g -fstandalone-debug -fno-discard-value-names -w -S -emit-llvm".split(' '));
                match is_plain {
                    true => command.args("-O1 -funroll-loops -Xclang -disable-llvm-passes".split(' ')),
                    false => command.args("-O2 -flto=thin -fno-unroll-loops".split(' ')).args(KEEP_LOOPS.split(' ')),
                };
            }
        }
        let ir = self.run(command, source, &["-o", "-"])?;
        if !is_plain {
            return Ok(ir);
        }
        let Some(prepared) = helpers::prepare(&String::from_utf8_lossy(&ir)) else { return Ok(ir) };
        // Without the second run the answers are only looser.
        Ok(prepared
            .has_marks
            .then(|| self.inline(source, &prepared.text))
            .flatten()
            .unwrap_or(prepared.text.into_bytes()))
    }

    fn is_unoptimized(&self, language: Language) -> bool {
        matches!(language, Language::C | Language::Fortran) && !self.optimizes
    }

    fn add_rust_flags(&self, command: &mut Command, source: &SourceFile) -> Result<(), Failure> {
        let lacks = |flag: &str| !self.flags.iter().any(|own| own.to_string_lossy().starts_with(flag));
        let text = std::fs::read(&source.path).unwrap_or_default();
        let has_main =
            String::from_utf8_lossy(&text).lines().any(|line| line.trim_start_matches("pub ").starts_with("fn main("));
        let stem = source
            .path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .replace(|own: char| !own.is_ascii_alphanumeric(), "_");
        command.args(RUST.split_whitespace()).arg("--emit=llvm-ir");
        command.args(lacks("--edition").then_some("--edition=2021"));
        command.args(lacks("--crate-name").then(|| format!("--crate-name={stem}")));
        command.args((lacks("--crate-type") && !has_main).then_some("--crate-type=lib"));
        // An incremental build emits small functions, which would otherwise wait for a caller.
        let mut incremental = OsString::from("-Cincremental=");
        incremental.push(self.scratch()?);
        command.arg(incremental).env("TMPDIR", self.scratch()?);
        Ok(())
    }

    /// Writes the module files of the Fortran sources, in whatever order their uses allow.
    pub fn write_modules<'f>(&self, sources: impl Iterator<Item = &'f SourceFile>) {
        let has_module = |source: &&SourceFile| {
            let text = String::from_utf8_lossy(&std::fs::read(&source.path).unwrap_or_default()).to_lowercase();
            text.lines()
                .any(|line| line.trim_start().starts_with("module ") || line.trim_start().starts_with("submodule"))
        };
        let mut pending: Vec<_> =
            sources.filter(|source| source.language == Language::Fortran).filter(has_module).collect();
        let mut before = usize::MAX;
        while pending.len() < std::mem::replace(&mut before, pending.len()) {
            pending.retain(|source| {
                self.command(source).and_then(|command| self.run(command, source, &["-fsyntax-only"])).is_err()
            });
        }
    }

    fn run(&self, mut command: Command, source: &SourceFile, more: &[&str]) -> Result<Vec<u8>, Failure> {
        if source.language == Language::Fortran {
            command.arg("-module-dir").arg(self.scratch()?).arg("-I").arg(self.scratch()?);
        }
        let is_like_a_flag = source.path.to_string_lossy().starts_with(['-', '@']);
        let path = if is_like_a_flag { Path::new(".").join(&source.path) } else { source.path.clone() };
        command.args(&source.flags).args(&self.flags).args(more).arg(path);
        let (name, program) = (source.path.display(), command.get_program().display().to_string());
        let output = cleanup::output(&mut command, Stdio::null())
            .map_err(|error| Failure::new(format!("{name}: cannot run {program}: {error}")))?;
        if !output.status.success() {
            let failure = Failure::new(format!("{name}: {program} failed to compile it")).quoting(&output.stderr);
            let is_gnu = ["gcc", "g++", "gfortran"]
                .iter()
                .any(|gnu| self.chosen.is_some() && program.contains(gnu) && !program.contains("clang"));
            return Err(if is_gnu {
                failure.help("the compiler must write LLVM IR, as clang, flang and rustc do")
            } else {
                failure
            });
        }
        Ok(output.stdout)
    }

    /// At `-O0`, the only pass inlines the calls that are marked.
    fn inline(&self, source: &SourceFile, text: &str) -> Option<Vec<u8>> {
        let mut file = tempfile::Builder::new().suffix(".ll").tempfile_in(self.scratch().ok()?).ok()?;
        file.write_all(text.as_bytes()).ok()?;
        let line = CommandLine::new(source.flags.iter().chain(&self.flags).cloned());
        let mut command = self.command(source).ok()?;
        command.args(line.words_where(|flag| flag.is_in("--target=* -target -m32 -m64 -mx32 -mabi=*")));
        command.args((source.language == Language::C).then_some("-fno-discard-value-names"));
        command.args("-g -O0 -w -S -emit-llvm -o -".split(' ')).arg(file.path());
        let output = cleanup::output(&mut command, Stdio::null()).ok()?;
        output.status.success().then_some(output.stdout)
    }
}
