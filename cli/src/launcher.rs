//! The `cc` subcommand: a compiler's command, with `annotate` between the front half of its pipeline and the vectorizer.

use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};

use crate::annotate::{Rewriting, describe};
use crate::cleanup::{self, TemporaryFolder};
use crate::compilers::{CommandLine, Flag, Language};
use crate::diagnostic::{Failure, note};
use crate::input::Input;
use crate::run;

/// Flags with which a command does no optimizing compilation, or one that must not be cut in two: it would instrument
/// the code twice, leave the vectorizer to the linker, or name further outputs after the wrong file or command.
const UNHANDLED: &str = "-E -M -MM -MJ* -fsyntax-only -### --analyze --precompile -emit-ast -emit-fir -emit-hlfir -emit-mlir \
    -flto* -ffat-lto-objects -fembed-bitcode* -fsanitize* -fprofile* -fcs-profile* -fcoverage* --coverage -coverage \
    -ftest-coverage -finstrument* -fmemory-profile* -fxray* -fpseudo-probe* -pg -p -save-temps* --save-temps* \
    -gsplit-dwarf* -ftime-trace* --serialize-diagnostics -fmodule* -fopenmp-targets* --offload* -arch -fpass-plugin* \
    -grecord-* -frecord-* -save-stats* -fsave-optimization-record* -foptimization-record* -fplugin* --output* --config* -cc1 -fc1";

/// Those that make or describe the dependency file.
const DEPENDENCIES: &str = "-MD -MMD -MF* -MT* -MQ* -MP -MG -MV -Wp,* --write-dependencies --write-user-dependencies";

/// Those that are about the source, and that a compiler may refuse for IR.
const OF_THE_SOURCE: &str = "-x* -include* -imacros -std=* -pedantic*";

/// The arguments of `depan cc`.
#[derive(clap::Args)]
pub struct LauncherArgs {
    /// Say what was done to the loops, or why the command ran unchanged
    #[arg(long, short)]
    verbose: bool,
    #[command(flatten)]
    rewriting: Rewriting,
    /// The compiler and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND", value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

pub fn launch(args: &LauncherArgs) -> ExitCode {
    // A build runs many compilers at once.
    run::start_pool(Some(NonZeroUsize::MIN));
    let compiler = &args.command[0];
    let words = &args.command[1..];
    let unchanged = |why: &str| {
        if args.verbose {
            note(format!("the command runs unchanged: {why}"));
        }
        cleanup::status(Command::new(compiler).args(words)).map(exit_code)
    };
    let outcome = match Compilation::of(compiler, words) {
        Ok(compilation) => compilation.run(args, unchanged),
        Err(why) => unchanged(&why),
    };
    outcome.unwrap_or_else(|error| {
        Failure::new(format!("cannot run {}: {error}", compiler.display())).report();
        // As a shell has it.
        ExitCode::from(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 })
    })
}

fn exit_code(status: ExitStatus) -> ExitCode {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return ExitCode::from(128 + signal as u8);
    }
    ExitCode::from(status.code().map_or(1, |code| code as u8))
}

/// A command that optimizes one source file into one object or assembly file.
struct Compilation<'c> {
    compiler: &'c OsStr,
    is_flang: bool,
    line: CommandLine,
    output: PathBuf,
}

impl<'c> Compilation<'c> {
    /// Or else why it is no such command.
    fn of(compiler: &'c OsStr, words: &[OsString]) -> Result<Self, String> {
        // `cc` and `c++` may be links to clang.
        let real = which::which(compiler).ok().and_then(|path| path.canonicalize().ok());
        let is_named = |name: &str| {
            let has_name = |path: &Path| path.file_name().is_some_and(|file| file.to_string_lossy().contains(name));
            has_name(compiler.as_ref()) || real.as_deref().is_some_and(has_name)
        };
        let is_flang = is_named("flang");
        let line = CommandLine::new(words.iter().cloned());
        if !is_flang && !is_named("clang") || is_named("clang-cl") {
            return Err("the compiler is not clang or flang".into());
        }
        if let Some(flag) = line.last_in(UNHANDLED) {
            return Err(format!("it has {}", flag.name()));
        }
        line.last_in("-c -S").ok_or("it has neither -c nor -S")?;
        line.last_in("-O*")
            .filter(|level| level.is_in("-O2 -O3 -O4 -Ofast"))
            .ok_or("it does not optimize for speed")?;
        if line
            .last_in("-fvectorize -fno-vectorize -ftree-vectorize -fno-tree-vectorize")
            .is_some_and(|flag| flag.is_in("-fno-*"))
        {
            return Err("it turns the vectorizer off".into());
        }
        let [source] = &line.files[..] else { return Err("it does not name exactly one file".into()) };
        let is_plain = |flag: &Flag| {
            flag.value_of("-x")
                .is_some_and(|language| ["c", "c++", "f95", "f95-cpp-input"].map(OsStr::new).contains(&language))
        };
        let mut later = words.iter().skip_while(|&word| word != source);
        if later.any(|word| word.as_encoded_bytes().starts_with(b"-x")) {
            return Err("it has -x after its file".into());
        }
        let is_source = Language::of_file(source.as_ref()).is_some_and(|language| language != Language::Rust);
        if !is_source || !line.last_in("-x*").is_none_or(is_plain) {
            return Err("its input is not a C, C++ or Fortran file".into());
        }
        let output = line.last_in("-o*").and_then(|flag| flag.value_of("-o")).map(PathBuf::from).unwrap_or_else(|| {
            let extension = match (line.last_in("-S").is_some(), line.last_in("-emit-llvm").is_some()) {
                (true, true) => "ll",
                (true, false) => "s",
                (false, true) => "bc",
                (false, false) => "o",
            };
            Path::new(Path::new(source).file_name().unwrap_or_default()).with_extension(extension)
        });
        Ok(Self { compiler, is_flang, line, output })
    }

    /// Where annotating gains nothing, the command runs as it was given, and makes the very same output. An error
    /// means that the compiler could not be started.
    fn run(&self, args: &LauncherArgs, unchanged: impl Fn(&str) -> io::Result<ExitCode>) -> io::Result<ExitCode> {
        let Ok(folder) = TemporaryFolder::new() else { return unchanged("there is no temporary folder") };
        let ir = folder.path().join("annotated.ll");
        let front = cleanup::output(&mut self.front_half(&ir), Stdio::inherit())?;
        if !front.status.success() {
            return unchanged("the compiler does not write its IR");
        }
        let source = self.line.files[0].to_string_lossy();
        let annotated = std::fs::read(&ir).map_err(Failure::new).and_then(|bytes| {
            let input = Input::new(source.to_string(), bytes)?;
            let module = input.parse()?;
            let functions: Vec<_> = module.functions.iter().collect();
            let (edits, summary) = depan_rewrite::annotate(&input.text, &module, &functions, &args.rewriting.options());
            Ok((edits.apply_to(input.bytes()), summary))
        });
        match annotated {
            Err(_) => unchanged("depan cannot read the compiler's IR"),
            Ok((_, summary)) if summary.helped == 0 => unchanged(&format!("no loop of {source} would gain")),
            Ok((text, summary)) => {
                if std::fs::write(&ir, text).is_err() {
                    return unchanged("the temporary folder is full");
                }
                let back = cleanup::output(&mut self.back_half(&ir), Stdio::null())?;
                // Both halves warn of the same flags.
                let [said, new] = [&front.stderr, &back.stderr].map(|bytes| String::from_utf8_lossy(bytes));
                let new: String = new
                    .split_inclusive('\n')
                    .filter(|&line| !line.contains("warning") || !said.contains(line))
                    .collect();
                // Without the source, a diagnostic has neither its place nor the pragmas that govern it.
                if !back.status.success() || new.contains("warning: ") {
                    return unchanged("the compiler objects to something after the vectorizer");
                }
                if args.verbose {
                    note(describe(&source, summary));
                }
                _ = io::stderr().write_all(&[&front.stderr, new.as_bytes()].concat());
                Ok(run::print(|out| out.write_all(&[front.stdout, back.stdout].concat())))
            }
        }
    }

    fn command(&self) -> Command {
        let mut command = Command::new(self.compiler);
        // What it says is shown only later.
        command.args(io::stderr().is_terminal().then_some("-fcolor-diagnostics"));
        command
    }

    /// Writes the IR as it is before the vectorizer, and the dependency and module files.
    fn front_half(&self, ir: &Path) -> Command {
        let mut command = self.command();
        let line = &self.line;
        command.args(line.words_where(|flag| !flag.is_in("-o* -c -S"))).args(["-S", "-emit-llvm", "-o"]).arg(ir);
        // The pipeline before a link stops just short of the vectorizer. Flang's is not finished.
        command.args(if self.is_flang {
            &["-fno-vectorize", "-fno-slp-vectorize", "-fno-unroll-loops"][..]
        } else {
            // Clang cannot read back the summary of a unit's virtual tables.
            &["-flto=thin", "-Xclang", "-fno-lto-unit"]
        });
        // These would otherwise be named after the IR.
        if line.last_in("-MD -MMD --write-dependencies --write-user-dependencies -Wp,-MD* -Wp,-MMD*").is_some() {
            if line.last_in("-MT* -MQ*").is_none() {
                command.arg("-MQ").arg(&self.output);
            }
            if line.last_in("-MF* -Wp,-MD,* -Wp,-MMD,*").is_none() {
                command.arg("-MF").arg(self.output.with_extension("d"));
            }
        }
        command.args(&line.files);
        command
    }

    fn back_half(&self, ir: &Path) -> Command {
        let mut command = self.command();
        command.args(
            self.line.words_where(|flag| !flag.is_in(DEPENDENCIES) && !flag.is_in(OF_THE_SOURCE) && !flag.is_in("-o*")),
        );
        command.arg("-Qunused-arguments").arg(ir).arg("-o").arg(&self.output);
        command
    }
}
