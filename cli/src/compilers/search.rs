//! Where a source's compiler looks for included files and Fortran modules. Each list is in order, and has absolute paths.

use std::path::PathBuf;

use itertools::Itertools;

use super::{Flag, SourceFile};

pub struct Search<'s> {
    pub source: &'s SourceFile,
    /// Those of the project and the user.
    pub flags: Vec<Flag>,
}

impl Search<'_> {
    /// The folders that the flags of each name give, one name after the other.
    pub fn named_by(&self, names: &[&str]) -> Vec<PathBuf> {
        let working_folder = self.source.working_folder();
        let values = names.iter().flat_map(|&name| self.flags.iter().filter_map(move |flag| flag.value_of(name)));
        values.map(|folder| working_folder.join(folder)).collect()
    }

    /// Where the project's compiler writes modules.
    pub fn module_output(&self) -> PathBuf {
        let named = self.flags.iter().rev().find_map(|flag| flag.value_of("-J").or(flag.value_of("-module-dir")));
        named.map_or_else(|| self.source.working_folder(), |folder| self.source.working_folder().join(folder))
    }

    /// Where the project's compiler looks for modules.
    pub fn for_modules(&self) -> Vec<PathBuf> {
        let mut folders = vec![self.source.working_folder()];
        if self.source.build.follows_gcc {
            folders.push(self.source.folder());
        }
        folders.into_iter().chain(self.named_by(&["-I"])).chain([self.module_output()]).unique().collect()
    }

    /// Where gfortran looks for the file of an `include` line, whichever file has the line.
    pub fn for_include_lines(&self) -> Vec<PathBuf> {
        [vec![self.source.folder()], self.named_by(&["-I"]), vec![self.module_output()]].concat()
    }

    /// What depan gives flang, which has one list for modules and for both kinds of included files.
    pub fn for_flang(&self) -> Vec<PathBuf> {
        let mut folders = vec![self.source.folder()];
        if !self.source.build.follows_gcc {
            folders.push(self.source.working_folder());
        }
        folders.extend(self.named_by(&["-iquote", "-I", "-isystem", "-idirafter"]));
        folders.into_iter().chain([self.module_output(), self.source.working_folder()]).unique().collect()
    }
}
