//! The `cc` subcommand: a compiler's command, with `transform` and `annotate` before its vectorizer.
//!
//! Most files have no loop that would gain. So the command first runs to its end, and prints its IR on the way. Only if changing
//! that IR helps is the output made again, from the changed IR.

mod dump;

use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};

use depan_rewrite::Planner;

use crate::annotate::{Rewriting, describe};
use crate::cleanup::{self, TemporaryFolder};
use crate::compilers::{CommandLine, Flag, Language};
use crate::diagnostic::{Failure, note};
use crate::input::Input;
use crate::names::counted;
use crate::run;
use dump::Dump;

/// Flags with which a command does no optimizing compilation, or one that must not be cut in two: it would instrument
/// the code twice, leave the vectorizer to the linker, or name further outputs after the wrong file or command.
const UNHANDLED: &str = "-E -M -MM -MJ* -fsyntax-only -### --analyze --precompile -emit-ast -emit-fir -emit-hlfir -emit-mlir \
    -flto* -ffat-lto-objects -fembed-bitcode* -fsanitize* -fprofile* -fcs-profile* -fcoverage* --coverage -coverage \
    -ftest-coverage -finstrument* -fmemory-profile* -fxray* -fpseudo-probe* -pg -p -save-temps* --save-temps* \
    -gsplit-dwarf* -ftime-trace* --serialize-diagnostics -fmodule* -fopenmp-targets* --offload* -arch -fpass-plugin* \
    -grecord-* -frecord-* -save-stats* -fsave-optimization-record* -foptimization-record* -fplugin* --output* --config* -cc1 -fc1 \
    -fdiagnostics-format=sarif*";

/// Those that make or describe the dependency file.
const DEPENDENCIES: &str = "-MD -MMD -MF* -MT* -MQ* -MP -MG -MV -Wp,* --write-dependencies --write-user-dependencies";

/// Those that are about the source, and that a compiler may refuse for IR.
const OF_THE_SOURCE: &str = "-x* -include* -imacros -std=* -pedantic*";

/// How the line ends in which clang counts its warnings.
const SUMMARY_END: &str = " generated.\n";

const ANNOTATED: &str = "annotated.ll";

/// The arguments of `depan cc`.
#[derive(clap::Args)]
pub struct LauncherArgs {
    /// Say what was done to the loops, or why the command ran unchanged
    #[arg(long, short)]
    verbose: bool,
    /// Transform no nest, and do only what annotate does
    #[arg(long)]
    no_transform: bool,
    #[command(flatten)]
    rewriting: Rewriting,
    /// The compiler and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND", value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

impl LauncherArgs {
    fn note_unchanged(&self, why: &str) {
        if self.verbose {
            note(format!("the command runs unchanged: {why}"));
        }
    }
}

pub fn launch(args: &LauncherArgs) -> ExitCode {
    // A build runs many compilers at once.
    run::start_pool(Some(NonZeroUsize::MIN));
    let compiler = &args.command[0];
    let words = &args.command[1..];
    let unchanged = |why: &str| {
        args.note_unchanged(why);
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
    words: &'c [OsString],
    line: CommandLine,
    output: PathBuf,
}

impl<'c> Compilation<'c> {
    /// Or else why it is no such command.
    fn of(compiler: &'c OsStr, words: &'c [OsString]) -> Result<Self, String> {
        // `cc` and `c++` may be links to clang.
        let real = which::which(compiler).ok().and_then(|path| path.canonicalize().ok());
        let is_named = |name: &str| {
            let has_name = |path: &Path| path.file_name().is_some_and(|file| file.to_string_lossy().contains(name));
            has_name(compiler.as_ref()) || real.as_deref().is_some_and(has_name)
        };
        let line = CommandLine::new(words.iter().cloned());
        if !is_named("flang") && !is_named("clang") || is_named("clang-cl") {
            return Err("the compiler is not clang or flang".into());
        }
        if let Some(flag) = line.last_in(UNHANDLED) {
            return Err(format!("it has {}", flag.name()));
        }
        let prints = |word: &OsString| {
            ["-print-", "--print-", "-filter-print-"]
                .iter()
                .any(|start| word.to_string_lossy().trim_start_matches("-mllvm=").starts_with(start))
        };
        if words.iter().any(prints) {
            return Err("it asks the compiler to print something".into());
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
        if line.last_in("-MF*").and_then(|flag| flag.value_of("-MF")).is_some_and(|file| file == "/dev/stderr") {
            return Err("it writes its dependencies among its diagnostics".into());
        }
        #[cfg(unix)]
        if output.metadata().is_ok_and(|file| std::os::unix::fs::FileTypeExt::is_fifo(&file.file_type())) {
            return Err("its output is a pipe, which cannot be written twice".into());
        }
        Ok(Self { compiler, words, line, output })
    }

    /// Runs the command with flags that print its IR, and keeps that output unless a loop would gain. If compiling the annotated IR
    /// fails or warns, runs the original command again to restore the output. An error means that the compiler could not be started.
    fn run(&self, args: &LauncherArgs, unchanged: impl Fn(&str) -> io::Result<ExitCode>) -> io::Result<ExitCode> {
        let first = cleanup::output(self.command().args(dump::FLAGS).args(self.words), Stdio::inherit())?;
        // What it said may then hold a module in a form that is not known here.
        let Some(Dump { said_before, ir, said_after }) = Dump::within(&first.stderr) else {
            return unchanged(if first.status.success() { "the compiler does not write its IR" } else { "it fails" });
        };
        let annotated = if first.status.success() { self.annotated(args, ir) } else { Err("it fails".into()) };
        let (folder, summary) = match annotated {
            Ok(annotated) => annotated,
            // That kind of debug information records the command, with the flags that were added to it.
            Err(why) if String::from_utf8_lossy(ir).contains("!\"CodeView\"") => return unchanged(&why),
            Err(why) => {
                args.note_unchanged(&why);
                return Ok(relay(&[said_before, said_after], &first.stdout, first.status));
            }
        };
        let second = cleanup::output(&mut self.compile_annotated(&folder.path().join(ANNOTATED)), Stdio::null())?;
        // Both runs warn of the same flags.
        let [said, new] = [said_before, &second.stderr].map(String::from_utf8_lossy);
        let is_new = |line: &&str| !line.contains("warning") || !(said.contains(line) || line.ends_with(SUMMARY_END));
        let new: String = new.split_inclusive('\n').filter(is_new).collect();
        // Without the source, a diagnostic has neither its place nor the pragmas that govern it.
        if !second.status.success() || new.contains("warning: ") {
            return unchanged("the compiler objects to something after the vectorizer");
        }
        if args.verbose {
            note(summary);
        }
        // Unless the output goes there, standard output has only what the first run alone makes, such as dependencies.
        let stdout = if self.output == Path::new("-") { &second.stdout } else { &first.stdout };
        Ok(relay(&[said_before, new.as_bytes(), count_of_warnings(said_after)], stdout, second.status))
    }

    /// A folder with the changed IR and what was done to it, or else why the output is to stay as it is.
    fn annotated(&self, args: &LauncherArgs, ir: &[u8]) -> Result<(TemporaryFolder, String), String> {
        let source = self.line.files[0].to_string_lossy();
        let unreadable = |_| "depan cannot read the compiler's IR".to_owned();
        let options = args.rewriting.options();
        let printed = Input::new(source.to_string(), ir.to_vec()).map_err(unreadable)?;
        let original = printed.parse().map_err(unreadable)?;
        if let Some(name) = &options.probe {
            depan_rewrite::check_probe(&original, name)?;
        }
        let planner = Planner::new(&printed.text, &original, &options);
        let to_transform = original.functions.iter().filter(|_| !args.no_transform && !options.metadata_only);
        let plans: Vec<_> = to_transform.flat_map(|function| planner.choose(function, &|_| true)).collect();

        let (transformed, reparsed);
        let (input, module) = if plans.is_empty() {
            (&printed, &original)
        } else {
            transformed = Input::new(source.to_string(), planner.write(&plans).apply_to(ir)).map_err(unreadable)?;
            reparsed = transformed.parse().map_err(unreadable)?;
            (&transformed, &reparsed)
        };
        let functions: Vec<_> = module.functions.iter().collect();
        let (edits, summary) = depan_rewrite::annotate(&input.text, module, &functions, &options);
        if summary.helped == 0 && plans.is_empty() {
            return Err(format!("no loop of {source} would gain"));
        }
        let folder = TemporaryFolder::new().map_err(|_| "there is no temporary folder")?;
        folder.write(ANNOTATED, &edits.apply_to(input.bytes())).map_err(|_| "the temporary folder is full")?;
        let nests =
            if plans.is_empty() { String::new() } else { format!("; transformed {}", counted(plans.len(), "nest")) };
        Ok((folder, describe(&source, summary) + &nests))
    }

    fn command(&self) -> Command {
        let mut command = Command::new(self.compiler);
        // What it says is shown only later.
        command.args(io::stderr().is_terminal().then_some("-fcolor-diagnostics"));
        command
    }

    fn compile_annotated(&self, ir: &Path) -> Command {
        let mut command = self.command();
        command.args(
            self.line.words_where(|flag| !flag.is_in(DEPENDENCIES) && !flag.is_in(OF_THE_SOURCE) && !flag.is_in("-o*")),
        );
        command.arg("-Qunused-arguments").arg(ir).arg("-o").arg(&self.output);
        command
    }
}

/// Shows what a compiler wrote.
fn relay(stderr: &[&[u8]], stdout: &[u8], status: ExitStatus) -> ExitCode {
    _ = io::stderr().write_all(&stderr.concat());
    let printed = run::print(|out| out.write_all(stdout));
    if status.success() { printed } else { exit_code(status) }
}

/// The line "N warnings generated." of the first run. It is empty if it also counts warnings of that run's back end, which are not
/// shown.
fn count_of_warnings(said_after: &[u8]) -> &[u8] {
    let text = String::from_utf8_lossy(said_after);
    let last_line = said_after.split_inclusive(|&byte| byte == b'\n').next_back().unwrap_or_default();
    if text.ends_with(SUMMARY_END) && !text.contains("warning: ") { last_line } else { &[] }
}
