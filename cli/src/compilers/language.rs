//! The languages that depan has a compiler for.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

fn extension(path: &Path) -> &str {
    path.extension().and_then(|extension| extension.to_str()).unwrap_or_default()
}

pub fn is_named_as_fixed_form(path: &Path) -> bool {
    ["f", "for", "ftn", "fpp", "f77"].contains(&&*extension(path).to_lowercase())
}

/// Whether the name of a Fortran file asks for the preprocessor.
pub fn is_named_as_preprocessed(path: &Path) -> bool {
    extension(path).starts_with('F') || extension(path) == "fpp"
}

/// Whether flang takes a file of this name for a source. It takes any other for an object.
pub fn is_known_to_flang(path: &Path) -> bool {
    ["f", "for", "fpp", "f90", "f95", "f03", "f08"]
        .iter()
        .any(|&known| extension(path) == known || extension(path) == known.to_uppercase())
}
