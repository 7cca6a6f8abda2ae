//! A file to compile, with what its project says about it.

use std::path::{Path, PathBuf};

use super::{Flag, Language};
use crate::diagnostic::Failure;

/// A file to compile.
#[derive(Clone)]
pub struct SourceFile {
    pub path: PathBuf,
    pub language: Language,
    /// Where its project compiles it. `None` for a file that is given by itself.
    pub directory: Option<PathBuf>,
    pub build: Build,
}

/// How a project compiles a file, in the terms of clang and flang.
#[derive(Clone, Default)]
pub struct Build {
    /// The flags that may affect the file's meaning. depan's compiler has not seen them yet.
    pub flags: Vec<Flag>,
    /// Flags that define the macros by which the project's compiler is known, if that is GCC.
    pub gcc_macros: Vec<Flag>,
    /// The macros that the project's compiler may define otherwise than depan's, with spaces between their names.
    pub doubtful_macros: String,
    /// What depan may have read otherwise in the command than the build did.
    pub doubts: Vec<String>,
    /// Whether that compiler is GCC, or else may be.
    pub follows_gcc: bool,
    /// Whether the loader may replace the functions that the file exports, as it may under GCC's `-fPIC`.
    pub is_interposable: bool,
    /// The flags that depan must not pass on, although they may affect the meaning.
    pub withheld: Vec<Flag>,
    /// Why the file cannot be compiled as the project does.
    pub fault: Option<Box<Failure>>,
}

impl SourceFile {
    /// A file that belongs to no project.
    pub fn new(path: &Path, language: Language) -> Self {
        Self { path: path.into(), language, directory: None, build: Build::default() }
    }

    /// The absolute path of the folder from which the paths in its flags start.
    pub fn working_folder(&self) -> PathBuf {
        self.directory.clone().unwrap_or_else(|| absolute(Path::new(".")))
    }

    /// The absolute path of the folder that holds it.
    pub fn folder(&self) -> PathBuf {
        absolute(&self.path).parent().map(PathBuf::from).unwrap_or_default()
    }
}

pub fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.into())
}

/// One spelling for all paths of a file, if it exists.
pub fn canonical(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| absolute(path))
}
