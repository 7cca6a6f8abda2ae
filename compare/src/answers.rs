//! Ties each section of LLVM's output to the function that it is about.

use depan_ir::{Function, Module};

use crate::comparison::{self, Comparison, Settings};
use crate::reader::{self, Section};

/// Why LLVM's output cannot be compared with.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It is not what LLVM prints.
    #[error("line {line}: {message}")]
    Syntax {
        /// The line of the output, from 1.
        line: usize,
        /// What is wrong there.
        message: String,
    },
    /// It is about some other module. The text says what does not fit.
    #[error("{0}")]
    Mismatch(String),
}

/// What LLVM says of the pairs of one function.
pub struct Answers<'a> {
    module: &'a Module<'a>,
    function: &'a Function<'a>,
    section: Section<'a>,
}

/// The answers for each function of `module`, in order, from what LLVM 19 or 22 writes to standard error for
/// `opt -disable-output -passes='print<da>'`.
///
/// # Errors
///
/// If `output` is malformed, or has other functions than `module`.
pub fn read<'a>(module: &'a Module<'a>, output: &'a str) -> Result<Vec<Answers<'a>>, Error> {
    read_for(module, &module.functions.iter().collect::<Vec<_>>(), output, |_| true)
}

/// The same for some functions, from the sections that are wanted.
pub(crate) fn read_for<'a>(
    module: &'a Module<'a>,
    functions: &[&'a Function<'a>],
    output: &'a str,
    is_wanted: impl Fn(&Section<'_>) -> bool,
) -> Result<Vec<Answers<'a>>, Error> {
    let mut sections = reader::read(output).map_err(|(line, message)| Error::Syntax { line, message })?;
    sections.retain(is_wanted);
    check_names(functions, &sections).map_err(Error::Mismatch)?;
    Ok(functions.iter().zip(sections).map(|(function, section)| Answers { module, function, section }).collect())
}

impl<'a> Answers<'a> {
    /// The function that they are about.
    pub fn function(&self) -> &'a Function<'a> {
        self.function
    }

    /// Analyses the function, and classes each pair.
    ///
    /// # Errors
    ///
    /// If LLVM saw other instructions or loops than the function has.
    pub fn compare(&self, settings: &Settings) -> Result<Comparison, Error> {
        comparison::compare(self.module, self.function, &self.section, settings)
            .map_err(|fault| Error::Mismatch(format!("in '{}', {fault}", self.function.name)))
    }
}

fn check_names(functions: &[&Function<'_>], sections: &[Section<'_>]) -> Result<(), String> {
    for (position, function) in functions.iter().enumerate() {
        let is_unnamed = function.name.bytes().all(|byte| byte.is_ascii_digit());
        match sections.get(position) {
            Some(section) if section.name == function.name || is_unnamed && section.name.is_empty() => {}
            Some(section) => return Err(format!("it has function '{}' in place of '{}'", section.name, function.name)),
            None => return Err(format!("it has nothing on function '{}'", function.name)),
        }
    }
    sections.get(functions.len()).map_or(Ok(()), |extra| Err(format!("the input has no function '{}'", extra.name)))
}
