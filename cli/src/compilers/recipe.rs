//! Makes a compiler write the IR that depan understands best. `docs/sources.md` has the reasons for each flag.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Output;

use super::command::{last_in, switch};
use super::driver::{Driver, Job, Passed};
use super::modules::Modules;
use super::refusals::is_ir;
use super::{Flag, Language, SourceFile, helpers, openmp, patches};
use crate::cleanup::TemporaryFolder;
use crate::diagnostic::Failure;

const FLANG: &str = "-g -w -S -emit-llvm";
const CLANG: &str = "-g -fstandalone-debug -fno-discard-value-names -w -S -emit-llvm";
const OPTIMIZE: &str = "-O2 -flto=thin -fno-unroll-loops -mllvm -enable-load-pre=false -mllvm -disable-loop-idiom-all";
const RUST: &str = "-C opt-level=2 -C codegen-units=1 -C debuginfo=2 -C linker-plugin-lto -A warnings --emit=llvm-ir \
    -C llvm-args=-unroll-full-max-count=1 -C llvm-args=-enable-load-pre=false -C llvm-args=-disable-loop-idiom-all";

/// How far the compiler takes a source.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// No pass runs.
    AsWritten,
    /// No pass has run yet, but the IR is made for the optimizer.
    BeforeOptimizer,
    BeforeVectorizer,
}

/// The compilers of one run.
pub struct Compilers {
    driver: Driver,
    modules: Modules,
    /// The same as they would be with `-fopenmp`, which also says which of their variables are `threadprivate`.
    modules_with_openmp: Modules,
    /// Whether the IR has to be the very one that the vectorizer would see, with nothing added or left out.
    for_vectorizer: bool,
    /// Whether a procedure is taken to have one caller at a time, unless its file shows otherwise.
    has_serial_callers: bool,
}

fn words(text: &str) -> Vec<OsString> {
    text.split_whitespace().map(OsString::from).collect()
}

impl Compilers {
    pub fn new(chosen: Option<PathBuf>, flags: Vec<OsString>, for_vectorizer: bool) -> Self {
        let (modules, modules_with_openmp) = Default::default();
        Self {
            driver: Driver::new(chosen, flags),
            modules,
            modules_with_openmp,
            for_vectorizer,
            has_serial_callers: false,
        }
    }

    /// The same compilers with OpenMP on, and with no optimization, which would hide the loops that directives are for. A
    /// directive is judged for one call of its procedure.
    pub fn with_openmp(&self) -> Self {
        let kept = self.driver.user_flags().iter().filter(|flag| !flag.is_in("-O*"));
        let flags = kept.flat_map(|flag| flag.words.iter().cloned()).chain(["-fopenmp".into()]);
        Self { has_serial_callers: true, ..Self::new(self.driver.chosen.clone(), flags.collect(), false) }
    }

    /// Lets each of these sources use the Fortran modules of the others.
    pub fn with_modules_of(self, sources: Vec<SourceFile>) -> Self {
        let with_openmp = sources.iter().cloned().map(|mut source| {
            source.build.flags.push(Flag::new("-fopenmp"));
            source
        });
        Self { modules_with_openmp: Modules::new(with_openmp), modules: Modules::new(sources), ..self }
    }

    /// Whether the build or the user turned OpenMP on.
    pub fn has_openmp(&self, source: &SourceFile) -> bool {
        self.driver.has_openmp(source)
    }

    /// Whether it is Fortran in fixed form.
    pub fn is_fixed_form(&self, source: &SourceFile) -> bool {
        self.driver.is_fixed_form(source)
    }

    /// Runs the source's compiler on `file` with the flags that give the source its meaning, and then `more`. The file is
    /// the source, a copy of it, or its preprocessed text. The output is returned whatever the exit status.
    pub fn front_end(&self, source: &SourceFile, file: &Path, more: &[&str]) -> Result<Output, Failure> {
        let adds_openmp = more.contains(&"-fopenmp") && !self.has_openmp(source);
        let modules = if adds_openmp { &self.modules_with_openmp } else { &self.modules };
        let reads_modules = !more.contains(&"-E") && !more.contains(&"-###");
        let modules = if reads_modules { modules.folders_for(source, &self.driver)? } else { Vec::new() };
        self.driver.output(Job { file, last: more, modules: &modules, ..Job::new(source) })
    }

    /// The IR of a file.
    pub fn compile(&self, source: &SourceFile) -> Result<Vec<u8>, Failure> {
        if source.language == Language::Rust {
            return self.compile_rust(source);
        }
        let modules = self.modules.folders_for(source, &self.driver)?;
        let folder = TemporaryFolder::new()?;
        let ir = self.driver.with_either_macros(source, |source| {
            let last = &["-o", "-"];
            let folder_path = Some(folder.path());
            let job = Job { last, passed: Passed::All, modules: &modules, folder: folder_path, ..Job::new(source) };
            self.follow_recipe(job, &folder)
        })?;
        if source.language != Language::Fortran {
            return Ok(ir.into_bytes());
        }
        let ir = if self.has_serial_callers { patches::keep_arguments_from_teams(&ir) } else { ir };
        Ok(patches::move_folder(&ir, folder.path(), &source.working_folder()).into_bytes())
    }

    fn follow_recipe(&self, job: Job<'_>, folder: &TemporaryFolder) -> Result<String, Failure> {
        let source = job.source;
        let asks_to_optimize = last_in(self.driver.user_flags(), "-O*").is_some_and(|level| !level.is_in("-O0"));
        if !asks_to_optimize && !self.for_vectorizer {
            let ir = self.first_run(job, Stage::AsWritten)?;
            let Some(prepared) = helpers::prepare(&ir, source.language == Language::Cpp) else { return Ok(ir) };
            if !prepared.has_marks {
                return Ok(prepared.text);
            }
            // At `-O0`, the only pass inlines the calls that are marked. Without it the answers are only looser.
            let inlining = Job { passed: Passed::TargetOnly, ..job };
            return Ok(self.second_run(inlining, "-O0", &prepared.text, folder).unwrap_or(prepared.text));
        }
        if self.ignores_directives(source) || self.needs_interposition(source) {
            let ir = self.first_run(job, Stage::BeforeOptimizer)?;
            return self.second_run(job, OPTIMIZE, &ir, folder);
        }
        self.first_run(job, Stage::BeforeVectorizer)
    }

    fn ignores_directives(&self, source: &SourceFile) -> bool {
        self.has_openmp(source) && !self.for_vectorizer
    }

    fn needs_interposition(&self, source: &SourceFile) -> bool {
        let by_user = switch(self.driver.user_flags(), "-fsemantic-interposition", "-fno-semantic-interposition");
        source.build.is_interposable && by_user != Some(false)
    }

    fn first_run(&self, job: Job<'_>, stage: Stage) -> Result<String, Failure> {
        let source = job.source;
        let first = words(&match (source.language, stage) {
            // From `-O1` on, flang says which variable each access is to, and writes array syntax as plain loops. A temporary
            // array on the stack is plainly one iteration's own.
            (Language::Fortran, Stage::AsWritten) => format!("{FLANG} -O1 -fstack-arrays -mllvm -opt-bisect-limit=0"),
            (Language::Fortran, Stage::BeforeOptimizer) => format!("{FLANG} -O2 -mllvm -opt-bisect-limit=0"),
            (Language::Fortran, Stage::BeforeVectorizer) => format!("{FLANG} {OPTIMIZE}"),
            // Clang writes alias metadata only from `-O1` on. There it would mark each loop as not to be unrolled.
            (_, Stage::AsWritten) => format!("{CLANG} -O1 -funroll-loops -Xclang -disable-llvm-passes"),
            (_, Stage::BeforeOptimizer) => format!("{CLANG} -O2 -fno-unroll-loops -Xclang -disable-llvm-passes"),
            (_, Stage::BeforeVectorizer) => format!("{CLANG} {OPTIMIZE}"),
        });
        let job = Job { first: &first, ..job };
        let ir = if self.ignores_directives(source) {
            openmp::compile(&self.driver, job)?
        } else if self.driver.has_conditional_lines(source) && !self.for_vectorizer {
            String::from_utf8_lossy(&openmp::run_flang_without_directives(&self.driver, job)?).into_owned()
        } else {
            String::from_utf8_lossy(&self.driver.run(job)?).into_owned()
        };
        if !is_ir(ir.as_bytes()) {
            return Err(Failure::new(format!("{}: the compiler wrote no IR for it", source.path.display()))
                .help("name its language after `--` with -x, and give no flag that asks for another output"));
        }
        Ok(if self.needs_interposition(source) { patches::allow_interposition(&ir) } else { ir })
    }

    fn second_run(&self, job: Job<'_>, passes: &str, ir: &str, folder: &TemporaryFolder) -> Result<String, Failure> {
        let file = folder.write("module.ll", ir.as_bytes())?;
        let recipe = if job.source.language == Language::Fortran { FLANG } else { CLANG };
        let first = words(&format!("{recipe} {passes}"));
        let ir = self.driver.run(Job { file: &file, first: &first, keeps_openmp: false, ..job })?;
        Ok(String::from_utf8_lossy(&ir).into_owned())
    }

    fn compile_rust(&self, source: &SourceFile) -> Result<Vec<u8>, Failure> {
        let lacks = |name: &str| !self.driver.user_flags().iter().any(|flag| flag.name().starts_with(name));
        let text = std::fs::read(&source.path).unwrap_or_default();
        let has_main =
            String::from_utf8_lossy(&text).lines().any(|line| line.trim_start_matches("pub ").starts_with("fn main("));
        let stem = source.path.file_stem().unwrap_or_default().to_string_lossy();
        let name = stem.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
        let mut first = words(RUST);
        if lacks("--edition") {
            first.push("--edition=2021".into());
        }
        if lacks("--crate-name") {
            first.push(format!("--crate-name={name}").into());
        }
        if lacks("--crate-type") && !has_main {
            first.push("--crate-type=lib".into());
        }
        // An incremental build emits small functions, which would otherwise wait for a caller.
        let folder = TemporaryFolder::new()?;
        let mut incremental = OsString::from("-Cincremental=");
        incremental.push(folder.path());
        first.push(incremental);
        let job = Job { first: &first, last: &["-o", "-"], passed: Passed::All, ..Job::new(source) };
        self.driver.run(Job { folder: Some(folder.path()), ..job })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(output: Result<Output, Failure>) -> String {
        let output = output.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    const TO_IR: [&str; 5] = ["-fopenmp", "-S", "-emit-llvm", "-o", "-"];

    #[test]
    fn the_front_end_reads_a_copy_and_preprocessed_text_as_the_source() {
        let compilers = Compilers::new(None, words("-x c -DK=41 -O2"), false);
        let [home, elsewhere] = [(); 2].map(|()| TemporaryFolder::new().unwrap());
        let code = b"#include \"k.h\"\nint k = NEXT;";
        home.write("k.h", b"#define NEXT K + 1").unwrap();
        let source = SourceFile::new(&home.write("a.c", code).unwrap(), Language::C);
        let preprocessed = text(compilers.front_end(&source, &elsewhere.write("a.c", code).unwrap(), &["-E", "-dD"]));
        let file = elsewhere.write("a.i", preprocessed.as_bytes()).unwrap();
        assert!(text(compilers.front_end(&source, &file, &TO_IR)).contains("global i32 42"));
    }

    #[test]
    fn a_front_end_that_adds_openmp_gets_modules_that_have_it() {
        let home = TemporaryFolder::new().unwrap();
        let source = |name, code: &str| SourceFile::new(&home.write(name, code.as_bytes()).unwrap(), Language::Fortran);
        let module = source("m.f90", "module m\ninteger t\n!$omp threadprivate(t)\nend");
        let user = source("u.f77", "      use m\n      t = 1\n      end");
        let compilers = Compilers::new(None, Vec::new(), false).with_modules_of(vec![module, user.clone()]);
        assert!(compilers.is_fixed_form(&user) && !compilers.has_openmp(&user));
        assert!(text(compilers.front_end(&user, &user.path, &TO_IR)).contains("threadprivate"));
    }
}
