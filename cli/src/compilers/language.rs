//! The languages that depan has a compiler for.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Cpp,
    Fortran,
    Rust,
}

impl Language {
    /// Its compiler, and the Debian package that has that.
    pub fn compiler(self) -> (&'static str, &'static str) {
        match self {
            Self::C => ("clang", "clang-22"),
            Self::Cpp => ("clang++", "clang-22"),
            Self::Fortran => ("flang", "flang-22"),
            Self::Rust => ("rustc", "rustc"),
        }
    }

    /// By the extension of a file's name.
    pub fn of_file(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "c" | "i" => Some(Self::C),
            "cc" | "cp" | "cpp" | "cxx" | "c++" | "C" | "CC" | "CPP" | "ii" => Some(Self::Cpp),
            "rs" => Some(Self::Rust),
            other => ["f", "for", "ftn", "fpp", "f77", "f90", "f95", "f03", "f08", "f18"]
                .contains(&&*other.to_lowercase())
                .then_some(Self::Fortran),
        }
    }
}
