//! LLVM's dependence analyser: writing its format, reading it, and finding out who is right where the answers differ.

mod claim;
mod class;
mod command;
mod comparison;
mod listing;
mod opt;
mod printer;
mod reader;
mod refute;
mod region;
mod spelling;
mod tables;

pub use command::{CompareArgs, compare};
pub use printer::print;

/// `options`, widened to the pairs that LLVM tests: all those of a function, reads included.
pub fn all_pairs(mut options: depan::Options) -> depan::Options {
    (options.scope, options.input_dependences) = (depan::Scope::Function, true);
    options
}
