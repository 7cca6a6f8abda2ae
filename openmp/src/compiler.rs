//! What this crate asks of the compiler of one source file. It runs no process itself.

use std::path::Path;

/// The language of a source file, and for Fortran its source form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// C.
    C,
    /// C++.
    Cpp,
    /// Fortran in free form.
    FreeFortran,
    /// Fortran in fixed form.
    FixedFortran,
}

impl Dialect {
    /// Whether it is Fortran, in either form.
    pub fn is_fortran(self) -> bool {
        matches!(self, Self::FreeFortran | Self::FixedFortran)
    }
}

/// Clang or flang, with the flags that give one file its meaning. An error is the compiler's first message.
pub trait Compiler: Sync {
    /// Whether a path in the debug information is that of the file.
    fn is_source(&self, path: &Path) -> bool;

    /// Whether the file is a header. All else is then asked of the source that includes it.
    fn is_included(&self) -> bool;

    /// Whether the file was analysed as it is built with `-fopenmp`.
    fn has_openmp(&self) -> bool;

    /// The output of `-E`, with line markers and, for C and C++, the definitions of macros.
    fn preprocess(&self, with_openmp: bool) -> Result<String, String>;

    /// Flang's parse tree, before its semantic analysis, of a text that stands in for the file.
    fn parse_tree(&self, text: &str) -> Result<String, String>;

    /// Unoptimized IR with debug information, under `-fopenmp`, of a text that stands in for the file. For C and C++ the
    /// text is preprocessed already.
    fn compile_with_openmp(&self, text: &str) -> Result<String, String>;

    /// Whether [`has_unseen_openmp`](crate::has_unseen_openmp) holds for another source of the same program.
    fn has_neighbour_with_unseen_openmp(&self) -> bool;
}
