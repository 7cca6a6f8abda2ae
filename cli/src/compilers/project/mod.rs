//! Reads `compile_commands.json`, and says of each command how clang or flang can compile the same program.

mod invocation;
mod macros;
mod meaning;
mod shell;
mod spelling;
mod toolchain;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use super::source::{Build, absolute, canonical};
use super::{Flag, Language, SourceFile, response_files};
use crate::diagnostic::{Failure, note};
use crate::names::counted;
use invocation::Invocation;
use shell::Word;
use toolchain::Toolchain;

/// How many files a note names.
const NAMED_FILES: usize = 5;

pub struct Database {
    pub path: PathBuf,
    /// All its entries in the languages that depan compiles, in its order.
    pub entries: Vec<SourceFile>,
}

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

/// An entry's command, taken apart.
struct Compilation {
    invocation: Invocation,
    toolchain: Toolchain,
    flags: Vec<Flag>,
}

/// Reads the database that `place` is or holds.
pub fn read_database(place: &Path) -> Result<Database, Failure> {
    let path = if place.is_dir() { place.join("compile_commands.json") } else { place.into() };
    let bytes = std::fs::read(&path).map_err(|error| {
        Failure::new(format!("{}: {error}", path.display()))
            .help("CMake writes one with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, and `bear -- make` does for any build")
    })?;
    let text = String::from_utf8_lossy(&bytes);
    let listed: Vec<Entry> = serde_json::from_str(text.trim_start_matches(depan_ir::lines::BOM))
        .map_err(|error| Failure::new(format!("{} is no compilation database: {error}", path.display())))?;
    let home = absolute(&path).parent().map(PathBuf::from).unwrap_or_default();
    let mut entries = Vec::new();
    let mut foreign = FxHashSet::default();
    for entry in listed {
        let directory = home.join(entry.directory);
        let entry = Entry { file: directory.join(entry.file), directory, ..entry };
        match entry.source() {
            Some(source) => entries.push(source),
            None => _ = foreign.insert(entry.file),
        }
    }
    if !foreign.is_empty() {
        note(format!("{}: passed over {} in other languages", path.display(), counted(foreign.len(), "file")));
    }
    Ok(Database { path, entries })
}

impl Database {
    /// Each entry for a wanted file that differs from those before it.
    pub fn distinct_entries(&self, is_wanted: impl Fn(&Path) -> bool) -> Vec<SourceFile> {
        let mut of_file: FxHashMap<_, Vec<&SourceFile>> = FxHashMap::default();
        let mut distinct = Vec::new();
        for entry in self.entries.iter().filter(|entry| is_wanted(&entry.path)) {
            let earlier = of_file.entry(canonical(&entry.path)).or_default();
            if !earlier.iter().any(|first| compile_alike(first, entry)) {
                earlier.push(entry);
                distinct.push(entry.clone());
            }
        }
        distinct
    }

    /// The first entry of each file that is wanted. A note names the files that a later entry compiles otherwise.
    pub fn first_entries(&self, is_wanted: impl Fn(&Path) -> bool) -> Vec<SourceFile> {
        let mut chosen = Vec::new();
        let mut first_of_file = FxHashMap::default();
        let mut ambiguous = Vec::new();
        for entry in self.entries.iter().filter(|entry| is_wanted(&entry.path)) {
            let position = *first_of_file.entry(canonical(&entry.path)).or_insert(chosen.len());
            match chosen.get(position) {
                None => chosen.push(entry.clone()),
                Some(first) if !compile_alike(first, entry) => ambiguous.push(position),
                Some(_) => {}
            }
        }
        let ambiguous = ambiguous.into_iter().unique().map(|position| chosen[position].path.display()).collect_vec();
        if !ambiguous.is_empty() {
            let names = ambiguous.iter().take(NAMED_FILES).join(", ");
            let others = ambiguous.len().saturating_sub(NAMED_FILES);
            let rest = if others == 0 { String::new() } else { format!(" and {}", counted(others, "other file")) };
            note(format!(
                "{}: passed over a second entry with different flags for {names}{rest}; the first entry counts",
                self.path.display()
            ));
        }
        chosen
    }
}

fn compile_alike(first: &SourceFile, second: &SourceFile) -> bool {
    let searches = |flag: &Flag| flag.is_in("-I* -i* -Xclang") && !flag.to_string().contains("-I/");
    let depends_on_folder = first.language == Language::Fortran || first.build.flags.iter().any(searches);
    first.build.flags == second.build.flags
        && first.build.is_interposable == second.build.is_interposable
        && first.build.gcc_macros == second.build.gcc_macros
        && (!depends_on_folder || first.directory == second.directory)
}

impl Entry {
    /// `None` if it is in no language that depan compiles.
    fn source(&self) -> Option<SourceFile> {
        let (language, directory, build) = match self.read_command() {
            Ok(Compilation { invocation, toolchain, mut flags }) => {
                let language = self.language(&toolchain, &flags)?;
                flags.extend(invocation.search_flags(language));
                let build = meaning::of_command(flags, &toolchain, language);
                let build = build.map(|build| Build { doubts: invocation.doubts(), ..build });
                (language, invocation.directory, build)
            }
            Err(fault) => (Language::of_file(&self.file)?, self.directory.clone(), Err(fault)),
        };
        let build = build.unwrap_or_else(|fault| Build {
            fault: Some(Box::new(Failure::new(format!("{}: {fault}", self.file.display())))),
            ..Build::default()
        });
        Some(SourceFile { path: self.file.clone(), language, directory: Some(directory), build })
    }

    fn read_command(&self) -> Result<Compilation, String> {
        let commands = match (&self.arguments, &self.command) {
            (Some(arguments), _) => vec![arguments.iter().map(|text| Word::literal(text)).collect()],
            (None, Some(command)) => shell::split(command)?,
            (None, None) => return Err("its entry has neither `command` nor `arguments`".into()),
        };
        let invocation = Invocation::among(&commands, &self.directory)?;
        let words = invocation.arguments()?;
        let directory = &invocation.directory;
        let toolchain = Toolchain::of_command(&words, directory)?;
        let words = response_files::expand(words.into_iter().map(OsString::from), directory)?;
        let flags = response_files::with_configuration(Flag::group(words), directory, &toolchain.path)?;
        let mut flags = spelling::normalize(flags, directory)?;
        let file = canonical(&self.file);
        let is_the_file = |flag: &Flag| flag.is_operand() && canonical(&directory.join(&flag.words[0])) == file;
        let position = flags.iter().position(is_the_file);
        if position.is_none() && canonical(directory) != canonical(&self.directory) {
            return Err(format!("its command changes to {}, and does not name it from there", directory.display()));
        }
        // `-x` is about the files after it.
        let after_file = flags.split_off(position.unwrap_or(flags.len()));
        flags.extend(after_file.into_iter().filter(|flag| !flag.is_in("-x*")));
        // For Intel's compilers, `-xHost` and the like choose a processor.
        let is_processor =
            |flag: &Flag| flag.name().strip_prefix("-x").is_some_and(|name| name.starts_with(char::is_uppercase));
        flags.retain(|flag| !flag.is_operand() && !is_processor(flag));
        Ok(Compilation { invocation, toolchain, flags })
    }

    fn language(&self, toolchain: &Toolchain, flags: &[Flag]) -> Option<Language> {
        let named = flags.iter().rev().find_map(|flag| flag.value_of("-x")?.to_str());
        match named.filter(|&name| name != "none") {
            Some("c" | "c-header" | "cpp-output") => Some(Language::C),
            Some("c++" | "c++-header" | "c++-module" | "c++-cpp-output") => Some(Language::Cpp),
            Some("f77" | "f77-cpp-input" | "f95" | "f95-cpp-input") => Some(Language::Fortran),
            Some(_) => None,
            None => match Language::of_file(&self.file)? {
                Language::C if toolchain.is_for_cpp || flags.iter().any(|flag| flag.is_in("--driver-mode=g++")) => {
                    Some(Language::Cpp)
                }
                Language::Rust => None,
                language => Some(language),
            },
        }
    }
}
