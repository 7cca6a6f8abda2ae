//! Reads `compile_commands.json`, and keeps of each command what affects the meaning of its file.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Deserialize;

use super::{CommandLine, Flag, Language, SourceFile};
use crate::diagnostic::{Failure, note};
use crate::report::counted;

const OF_ALL: &str = "-I* -D* -U* -Wp,-D* -Wp,-U* --target=* -target -m32 -m64 -mx32 -mcpu=* -mabi=* -ffast-math -fno-fast-math \
    -fassociative-math -freciprocal-math -fno-signed-zeros -fwrapv -fPIC -fpic -fPIE -fpie";

const OF_C: &str = "-include -imacros -isystem* -iquote* -idirafter* -isysroot* --sysroot* -nostdinc -nostdinc++ -std=* -stdlib=* \
    -ansi -march=* -mfpu=* -mfloat-abi=* -mthumb -msse* -mssse3 -mno-sse* -mno-avx* -mavx -mavx2 -mavx512* -mfma -mf16c -mbmi \
    -mbmi2 -mpopcnt -mlzcnt -maes -mpclmul -msha -maltivec -mvsx -fstrict-aliasing -fno-strict-aliasing -fno-wrapv \
    -fwrapv-pointer -fno-strict-overflow -ftrapv -fsigned-char -funsigned-char -fshort-enums -fshort-wchar -fpack-struct* \
    -fno-trapping-math -ffinite-math-only -funsafe-math-optimizations -fmath-errno -fno-math-errno -frounding-math \
    -fexceptions -fno-exceptions -frtti -fno-rtti -ffreestanding -fno-builtin* -fms-extensions -fgnu89-inline -fcommon \
    -fno-common -fvisibility=* -fsemantic-interposition -fno-delete-null-pointer-checks -fchar8_t -fno-char8_t -pthread";

const OF_FORTRAN: &str = "-cpp -nocpp -ffree-form -ffixed-form -ffixed-line-length* -fdefault-real-8 -fdefault-double-8 \
    -fdefault-integer-8 -fimplicit-none -fbackslash -funderscoring -fno-underscoring -fno-automatic";

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

/// The path of the database that `place` is or holds, and its files. Of several entries for one file, the first counts.
pub fn read_database(place: &Path) -> Result<(PathBuf, Vec<Result<SourceFile, Failure>>), Failure> {
    let path = if place.is_dir() { place.join("compile_commands.json") } else { place.into() };
    let bytes = std::fs::read(&path).map_err(|error| {
        Failure::new(format!("{}: {error}", path.display()))
            .help("CMake writes one with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, and `bear -- make` does for any build")
    })?;
    let text = String::from_utf8_lossy(&bytes);
    let entries: Vec<Entry> = serde_json::from_str(text.trim_start_matches(depan_ir::lines::BOM))
        .map_err(|error| Failure::new(format!("{} is no compilation database: {error}", path.display())))?;
    let home = std::path::absolute(&path).ok().and_then(|path| Some(path.parent()?.to_owned())).unwrap_or_default();
    let placed = entries.into_iter().map(|entry| {
        let directory = home.join(entry.directory);
        Entry { file: directory.join(entry.file), directory, ..entry }
    });
    let (files, others): (Vec<_>, Vec<_>) =
        placed.unique_by(|entry| entry.file.clone()).map(|entry| entry.source().transpose()).partition(Option::is_some);
    if !others.is_empty() {
        note(format!("{}: passed over {} in other languages", path.display(), counted(others.len(), "file")));
    }
    Ok((path, files.into_iter().flatten().collect()))
}

impl Entry {
    fn words(&self) -> Result<Vec<String>, Failure> {
        let fault = |what: String| Failure::new(format!("{}: {what}", self.file.display()));
        let split =
            |text: &str| shlex::split(text).ok_or_else(|| fault("its command has a quote that is not closed".into()));
        let words = match (&self.arguments, &self.command) {
            (Some(arguments), _) => arguments.clone(),
            (None, Some(command)) => split(command)?,
            (None, None) => return Err(fault("its entry has neither `command` nor `arguments`".into())),
        };
        let expanded = words.into_iter().map(|word| match word.strip_prefix('@') {
            // CMake names a map of C++ modules that only the build writes.
            Some(name) if name.ends_with(".modmap") => Ok(Vec::new()),
            Some(name) => split(
                &std::fs::read_to_string(self.directory.join(name))
                    .map_err(|error| fault(format!("{name}: {error}")))?,
            ),
            None => Ok(vec![word]),
        });
        expanded.flatten_ok().collect()
    }

    /// `None` if it is in no language that depan compiles.
    fn source(&self) -> Result<Option<SourceFile>, Failure> {
        let words = self.words()?;
        // A launcher such as ccache may come first.
        let compiler = words
            .iter()
            .take_while(|word| !word.starts_with('-'))
            .filter_map(|word| Path::new(word).file_name()?.to_str());
        let compiler =
            compiler.filter(|name| Language::of_file(name.as_ref()).is_none()).last().unwrap_or_default().to_owned();
        let line = CommandLine::new(words.into_iter().map(OsString::from));
        let language =
            match (line.last_in("-x*").and_then(|flag| flag.value_of("-x")?.to_str()), Language::of_file(&self.file)) {
                (Some("c"), _) => Language::C,
                (Some("c++"), _) => Language::Cpp,
                (None, Some(Language::C)) if compiler.contains("++") => Language::Cpp,
                (_, Some(language)) if language != Language::Rust => language,
                _ => return Ok(None),
            };
        let is_kept = |flag: &Flag| {
            flag.is_in(OF_ALL) || flag.is_in(if language == Language::Fortran { OF_FORTRAN } else { OF_C })
        };
        let mut flags = Vec::new();
        // A gcc for another machine has that in its name.
        let target =
            ["-gcc", "-g++", "-gfortran"].iter().find_map(|name| compiler.split_once(name)).map(|parts| parts.0);
        flags.extend(target.filter(|target| target.contains('-')).map(|target| format!("--target={target}").into()));
        flags.extend(line.last_in("-O*").filter(|level| level.is_in("-Ofast")).map(|_| "-ffast-math".into()));
        flags.extend(match language {
            Language::C => Some("-xc".into()),
            Language::Cpp => Some("-xc++".into()),
            _ => None,
        });
        flags.extend(line.words_where(is_kept).cloned());
        Ok(Some(SourceFile { path: self.file.clone(), language, directory: Some(self.directory.clone()), flags }))
    }
}
