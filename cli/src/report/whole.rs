//! One input as a whole, and the files of source that it was compiled from.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use depan_ir::{Function, LoopId, Module};
use depan_openmp::LoopFile;
use itertools::Itertools;

use super::Stop;
use crate::compilers::{Program, SourceFile, canonical};
use crate::diagnostic::Failure;

/// An input, and the part of it that was asked for.
pub struct Whole<'a> {
    pub name: &'a str,
    /// `None` if it was given as IR.
    pub source: Option<&'a SourceFile>,
    pub module: &'a Module<'a>,
    pub functions: &'a [&'a Function<'a>],
    /// By function and loop, whether it was asked for. Empty if all were.
    pub loops: &'a [Vec<bool>],
    /// Whether no function or place was named.
    pub takes_all: bool,
    /// Whether it may give work to the other threads of the pool.
    pub has_helpers: bool,
    pub program: &'a Program<'a>,
}

/// The source of an input, or one of its headers.
pub struct OneFile<'f> {
    /// In its canonical spelling.
    pub path: &'f Path,
    pub is_header: bool,
    pub bytes: &'f [u8],
    pub loops: LoopFile<'f>,
}

impl Whole<'_> {
    pub fn wants(&self, function: &Function<'_>, id: LoopId) -> bool {
        let position = self.functions.iter().position(|chosen| chosen.global == function.global);
        position.is_some_and(|position| self.loops.get(position).is_none_or(|chosen| chosen[id.index()]))
    }

    /// Visits the source, and then each header of the user's that defines a function. `command` needs them.
    pub fn for_each_file(&self, command: &str, mut visit: impl FnMut(OneFile<'_>)) -> Result<(), Stop> {
        let Some((source, front_end)) = self.source.and_then(|source| Some((source, self.program.front_end(source)?)))
        else {
            let failure =
                Failure::new(format!("{}: `depan {command}` reads only C, C++ and Fortran source", self.name));
            return Err(Stop::Usage(failure.help("name the source file, or give a build folder with -p")));
        };
        let own = canonical(&source.path);
        for path in std::iter::once(own.clone()).chain(self.files_with_code().into_iter().filter(|path| *path != own)) {
            let is_header = path != own;
            let bytes = match std::fs::read(&path) {
                Ok(bytes) => bytes,
                // A `#line` may name a file that is not there.
                Err(_) if is_header => continue,
                Err(error) => return Err(Stop::Usage(Failure::new(error).about(self.name))),
            };
            let of_header = is_header.then(|| front_end.for_header(&path));
            let (text, compiler) = (String::from_utf8_lossy(&bytes), of_header.as_ref().unwrap_or(&front_end));
            let loops = LoopFile::new(self.module, &text, compiler.dialect, compiler);
            visit(OneFile { path: &path, is_header, bytes: &bytes, loops });
        }
        Ok(())
    }

    pub fn files_with_code(&self) -> BTreeSet<PathBuf> {
        let module = self.module;
        let of_user = module.functions.iter().filter(|function| !module.is_library_function(function));
        let frames = of_user
            .filter_map(|function| module.frames(function.instructions().find_map(|own| function[own].location)).pop());
        let paths = frames.map(|frame| Path::new(&*frame.directory).join(&*frame.location.file)).unique();
        paths.map(|path| canonical(&path)).filter(|path| path.is_file()).collect()
    }
}

/// A canonical path from the current folder, if it is below that.
pub fn shortened(path: &Path) -> &Path {
    path.strip_prefix(canonical(Path::new("."))).unwrap_or(path)
}
