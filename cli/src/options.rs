//! The groups of options that several subcommands share.

use std::ffi::OsString;
use std::io;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::{Args, ValueHint};
use depan::{CheckKind, Licence, Options};

use crate::compilers::{Compilers, Language};

/// What to read, and where to write.
#[derive(Args)]
pub struct Files {
    /// C, C++, Fortran or Rust source, or LLVM IR as text or bitcode; - is standard input
    #[arg(value_name = "FILE", required_unless_present_any = ["project", "flags"], value_hint = ValueHint::FilePath)]
    paths: Vec<PathBuf>,
    /// Take the inputs from DIR/compile_commands.json; any FILEs choose among them
    #[arg(long, short, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub project: Option<PathBuf>,
    #[command(flatten)]
    compiling: Compiling,
    /// Only this function, by its symbol or demangled name; may be repeated
    #[arg(long = "function", short, value_name = "NAME")]
    pub functions: Vec<String>,
    /// Take the inputs as one program: a call is known by its body in any of them
    #[arg(long)]
    pub link: bool,
    /// Write to this file, which is replaced only once it is complete; - is standard output
    #[arg(long, short, value_name = "FILE", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,
    /// The most threads to use [default: one per core]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Print times and counts on standard error
    #[arg(long)]
    pub stats: bool,
}

impl Files {
    /// One input, whose report goes to standard output.
    pub fn single(path: PathBuf, functions: Vec<String>, compiling: Compiling) -> Self {
        let paths = vec![path];
        Self { paths, project: None, compiling, functions, link: false, output: None, jobs: None, stats: false }
    }

    pub fn compilers(&self) -> Compilers {
        self.compiling.compilers(self.project.is_some() || self.paths().len() == self.paths.len(), false)
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        if self.project.is_some() { self.paths.clone() } else { self.compiling.with_files(&self.paths) }
    }

    pub fn has_several_inputs(&self) -> bool {
        self.project.is_some() || self.paths().len() > 1
    }

    /// The file to write; `None` for standard output.
    pub fn output(&self) -> Option<&PathBuf> {
        self.output.as_ref().filter(|&path| path != "-")
    }

    pub fn wants_colour(&self) -> bool {
        self.output().is_none() && anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never
    }
}

/// How to compile source files.
#[derive(Args, Clone)]
pub struct Compiling {
    /// The compiler for source files [default: the newest clang or flang on PATH, or rustc]
    #[arg(long, value_name = "PATH", value_hint = ValueHint::CommandName)]
    compiler: Option<PathBuf>,
    /// Flags for the compiler
    #[arg(last = true, value_name = "FLAG")]
    flags: Vec<OsString>,
}

impl Compiling {
    /// The files of a command. If none is a source, what follows `--` are more files, whose names may look like flags.
    pub fn with_files(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        let mut files = paths.to_vec();
        let has_source = paths.iter().any(|path| Language::of_file(path).is_some());
        if !has_source {
            files.extend(self.flags.iter().map(PathBuf::from));
        }
        files
    }

    /// `has_flags` says whether what follows `--` is for them.
    pub fn compilers(&self, has_flags: bool, for_vectorizer: bool) -> Compilers {
        Compilers::new(self.compiler.clone(), if has_flags { self.flags.clone() } else { Vec::new() }, for_vectorizer)
    }
}

/// Which of the input's promises to trust, and how much work to spend.
#[derive(Args)]
pub struct Settings {
    /// Ignore type-based alias metadata
    #[arg(long)]
    no_tbaa: bool,
    /// Multiply every limit on the work for a function
    #[arg(long, value_name = "FACTOR")]
    raise_limits: Option<NonZeroU64>,
}

impl Settings {
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.ignore_tbaa = self.no_tbaa;
        options.limits = options.limits.times(self.raise_limits.map_or(1, NonZeroU64::get));
        options
    }
}

/// What counts as a dependence.
#[derive(Args)]
pub struct Model {
    #[command(flatten)]
    settings: Settings,
    /// Also report pairs of reads
    #[arg(long)]
    input_deps: bool,
    /// Take the run-time checks of these kinds as true, or give these licences
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = assumption_names())]
    assume: Vec<String>,
    /// The lanes that checks on a distance are made for
    #[arg(long, value_name = "N", default_value_t = Options::DEFAULT_WIDTH, value_parser = clap::value_parser!(u64).range(2..))]
    width: u64,
}

impl Model {
    pub fn options(&self) -> Options {
        let mut options = self.settings.options();
        options.input_dependences = self.input_deps;
        let is_given = |name: &str| self.assume.iter().any(|given| given == name);
        options.assume = CheckKind::ALL.iter().copied().filter(|kind| is_given(kind.name())).collect();
        options.licences = Licence::ALL.iter().copied().filter(|licence| is_given(licence.name())).collect();
        options.width = Some(self.width);
        options
    }
}

fn assumption_names() -> PossibleValuesParser {
    let kinds = CheckKind::ALL.iter().map(|kind| kind.name());
    PossibleValuesParser::new(kinds.chain(Licence::ALL.iter().map(|licence| licence.name())))
}
