//! What the command can say of a function: one module for each format and subcommand.

pub mod cards;
pub mod check;
pub mod delin;
pub mod dot;
pub mod explain;
pub mod html;
pub mod json;
pub mod llvm;
mod notation;
pub mod page;
pub mod parallelize;
pub mod scev;
mod subject;
pub mod text;
pub mod verify;
mod whole;

use std::io::{self, Write};

use depan::Options;
use depan_ir::Function;

use crate::diagnostic::Failure;
pub use subject::{Analyses, Subject};
pub use whole::Whole;

/// Why an input got no complete report.
pub enum Stop {
    /// The arguments name something that is not in it.
    Usage(Failure),
    /// The output cannot be written, which ends the run.
    Output(io::Error),
}

/// Why a report does not see all of a program.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gap {
    /// An input, or a part of the request, has failed.
    Failed,
    /// Only some files of the project were asked for.
    LeftOut,
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

/// Output that is written function by function. Several threads may be in [`Report::function`] at once.
pub trait Report: Sync {
    /// Writes what comes before all inputs.
    fn start(&self, _out: &mut dyn Write) -> io::Result<()> {
        Ok(())
    }

    /// The options of its analyses, if it shows the directives of plans.
    fn options_for_directives(&self) -> Option<&Options> {
        None
    }

    /// Looks at the chosen functions of one input together, before any is analysed.
    fn survey(&self, _input: &Whole<'_>) -> Result<(), Stop> {
        Ok(())
    }

    /// Whether it is about sources as they are built with `-fopenmp`, whatever their flags, and in each way that their project builds them.
    fn is_about_openmp(&self) -> bool {
        false
    }

    /// Is told that it will not see all of the program.
    fn miss(&self, _gap: Gap) {}

    /// Writes what comes before the functions of one input.
    fn begin(&self, _input: &str, _functions: &[&Function<'_>], _out: &mut dyn Write) -> Result<(), Stop> {
        Ok(())
    }

    /// Analyses one function and writes its part.
    fn function(&self, subject: &Subject<'_>, out: &mut dyn Write) -> Result<(), Stop>;

    /// Writes what comes after the functions of one input.
    fn end(&self, _input: &str, _out: &mut dyn Write) -> io::Result<()> {
        Ok(())
    }

    /// Writes what comes after all inputs.
    fn finish(&self, _out: &mut dyn Write) -> io::Result<()> {
        Ok(())
    }

    /// Whether it has written something that makes the run a failure.
    fn has_failed(&self) -> bool {
        false
    }
}
