//! The command line.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum, ValueHint};
use depan::{Options, Scope};

use crate::options::{Compiling, Files, Model, Settings};
use crate::report::check::CheckFormat;
use crate::run::Place;

const EXAMPLES: &str = "\
Examples:
  depan loop.c -- -DN=100
  depan -p build --format html -o loops.html
  depan -p build --at solver.c:120
  depan parallelize solver.c | patch -p1
  depan check -p build
  depan loop.ll --json
  depan loop.ll --function shift --format dot | dot -Tsvg -o shift.svg
  depan explain loop.ll --function shift 1 0

Exit status: 0 done, 1 bad input or a failed check, 2 bad usage.";

/// Says which loops can be vectorized or run in parallel, and which memory accesses depend on which.
#[derive(Parser)]
#[command(name = "depan", version, after_help = EXAMPLES)]
#[command(arg_required_else_help = true, args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub files: Files,
    /// What to write [default: text]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Short for --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// In JSON and DOT, group the pairs of which nothing is known; by itself it means JSON
    #[arg(long)]
    pub compact: bool,
    /// Only accesses and dependences: no verdict, plan or look into a callee; by itself it means JSON
    #[arg(long)]
    graph_only: bool,
    /// In the text report, cut each list after this many entries [default: 8]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Only the loops at this place, with those inside them; may be repeated
    #[arg(long, value_name = "FILE:LINE")]
    pub at: Vec<Place>,
    /// Test the pairs inside each loop nest, or all pairs of a function [default: nest]
    #[arg(long, value_parser = one_of(Scope::ALL, Scope::name))]
    scope: Option<Scope>,
    #[command(flatten)]
    model: Model,
}

impl Arguments {
    /// Reads the command line, and exits if it is bad. An option that the format would ignore is bad.
    pub fn read() -> Self {
        let arguments = Self::parse();
        let format = arguments.format();
        let complaint = if arguments.compact && !matches!(format, Format::Json | Format::Dot) {
            "--compact is for JSON and DOT only"
        } else if arguments.graph_only && matches!(format, Format::Text | Format::Html) {
            "the text report and the page show verdicts, so they cannot have --graph-only"
        } else if arguments.limit.is_some() && !matches!(format, Format::Text | Format::Html) {
            "--limit is for the text report and the page only"
        } else if !arguments.at.is_empty() && matches!(format, Format::Llvm) {
            "--format llvm lists every pair of a function, so it cannot have --at"
        } else if arguments.scope == Some(Scope::Nest) && matches!(format, Format::Llvm) {
            "--format llvm lists every pair of a function, so it cannot have --scope nest"
        } else {
            return arguments;
        };
        Self::command().error(ErrorKind::ArgumentConflict, complaint).exit()
    }

    pub fn limit(&self) -> usize {
        self.limit.unwrap_or(8)
    }

    pub fn format(&self) -> Format {
        self.format.unwrap_or(if self.json || self.compact || self.graph_only { Format::Json } else { Format::Text })
    }

    pub fn options(&self) -> Options {
        let mut options = self.model.options();
        options.scope = self.scope.unwrap_or(Scope::Nest);
        options.omit_subscripts = !matches!(self.format(), Format::Json);
        options.graph_only = self.graph_only || matches!(self.format(), Format::Dot);
        options
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    /// A verdict for each loop
    Text,
    /// The whole graph, one document per input
    Json,
    /// One page with a table of all loops, their source and their graphs
    Html,
    /// The graph for Graphviz, clustered by loop
    Dot,
    /// Every pair of a function, as LLVM's print<da> writes them
    Llvm,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show why two accesses do or do not depend on each other
    Explain(Explain),
    /// Show each address as subscripts and dimensions, and how they were validated
    Delin {
        #[command(flatten)]
        files: Files,
        #[command(flatten)]
        settings: Settings,
    },
    /// Print expressions, ranges and trip counts, as LLVM's print<scalar-evolution> does
    Scev {
        #[command(flatten)]
        files: Files,
        /// Write JSON
        #[arg(long)]
        json: bool,
    },
    /// Check that a fresh SCEV core, asked in a shuffled order, repeats every answer
    Verify {
        #[command(flatten)]
        files: Files,
        /// Choose the order
        #[arg(long, value_name = "N", default_value_t = 0)]
        seed: u64,
    },
    /// Write what depan proves into the IR, so that LLVM's vectorizer can use it
    Annotate(crate::annotate::AnnotateArgs),
    /// Interchange, distribute, tile and jam loop nests, by depan's choice or by --steps
    Transform(crate::transform::TransformArgs),
    /// Run a compiler's command with those two in the middle: depan cc -- clang -O2 -c f.c
    Cc(crate::launcher::LauncherArgs),
    /// Print a patch that adds OpenMP directives to the loops that gain from them
    Parallelize {
        #[command(flatten)]
        loops: Loops,
        /// Edit the files, and print no patch
        #[arg(long, conflicts_with = "output")]
        write: bool,
    },
    /// Find races in the OpenMP loop directives that are there; the status is 1 if there is one
    Check {
        #[command(flatten)]
        loops: Loops,
        /// What to write
        #[arg(long, value_enum, default_value = "text")]
        format: CheckFormat,
        /// Short for --format json
        #[arg(long, conflicts_with = "format")]
        json: bool,
    },
    /// Compare with LLVM's dependence analyser or with its vectorizer
    Compare(crate::compare::CompareArgs),
    /// Print the JSON Schema of --json
    Schema,
    /// Print a script that completes depan's arguments
    Completions {
        /// The shell that will run it
        shell: clap_complete::Shell,
    },
}

/// The loops of some sources.
#[derive(Args)]
pub struct Loops {
    #[command(flatten)]
    pub files: Files,
    /// Only the loops at this place, with those inside them; may be repeated
    #[arg(long, value_name = "FILE:LINE")]
    pub at: Vec<Place>,
    #[command(flatten)]
    model: Model,
}

impl Loops {
    pub fn options(&self) -> Options {
        let mut options = self.model.options();
        options.omit_subscripts = true;
        options
    }
}

#[derive(Args)]
pub struct Explain {
    /// A source file, or LLVM IR as text or bitcode; - is standard input
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    /// The function, by its symbol or demangled name; not needed if there is only one
    #[arg(long, short, value_name = "NAME")]
    function: Option<String>,
    /// The id of an access, as the reports give it
    #[arg(value_name = "SRC", value_parser = access_id)]
    pub source: usize,
    /// The id of the other access
    #[arg(value_name = "DST", value_parser = access_id)]
    pub sink: usize,
    #[command(flatten)]
    pub model: Model,
    #[command(flatten)]
    compiling: Compiling,
}

impl Explain {
    pub fn files(&self) -> Files {
        let functions = self.function.iter().cloned().collect();
        Files::single(self.file.clone(), functions, self.compiling.clone())
    }
}

fn access_id(text: &str) -> Result<usize, &'static str> {
    text.trim_start_matches('#').parse().or(Err("expected the number of an access"))
}

/// Reads one of the library's enums by the names that it has in reports.
fn one_of<T: Copy + Send + Sync>(all: &'static [T], name: fn(T) -> &'static str) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.iter().copied().map(name))
        .try_map(move |text| all.iter().copied().find(|&value| name(value) == text).ok_or("unknown name"))
}
