//! Puts the words of response files (`@file`) and of clang's configuration files in the place of their names.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::Flag;

/// How many files one command may read. Files that name each other would go on forever.
const MAX_FILES: usize = 200;

/// The words with each `@file` replaced. Names start from `directory`, within files too.
pub fn expand(words: impl IntoIterator<Item = OsString>, directory: &Path) -> Result<Vec<OsString>, String> {
    let mut reader = Reader::default();
    reader.add(words, directory, Kind::Response)?;
    Ok(reader.words)
}

/// The flags of the configuration files that `flags` name, and then the other flags, as clang orders them.
pub fn with_configuration(flags: Vec<Flag>, directory: &Path, compiler: &Path) -> Result<Vec<Flag>, String> {
    let folder_of = |name| flags.iter().rev().find_map(|flag| flag.value_of(name)).map(|folder| directory.join(folder));
    let named_folders = [folder_of("--config-user-dir="), folder_of("--config-system-dir=")];
    let search_path: Vec<_> = named_folders.into_iter().flatten().chain(compiler.parent().map(PathBuf::from)).collect();
    let mut reader = Reader { search_path, ..Reader::default() };
    let (files, others): (Vec<_>, Vec<_>) = flags.into_iter().partition(|flag| flag.is_in("--config --config=*"));
    for name in files.iter().filter_map(|flag| flag.value_of("--config=").or(flag.value_of("--config"))) {
        reader.read(&reader.find_configuration(name.as_ref(), directory), directory, Kind::Configuration)?;
    }
    Ok(Flag::group(reader.words).into_iter().chain(others).collect())
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Response,
    /// It has comments, and the names in it start from its own folder.
    Configuration,
}

#[derive(Default)]
struct Reader {
    words: Vec<OsString>,
    files_read: usize,
    /// Where a configuration file without a folder in its name is looked for.
    search_path: Vec<PathBuf>,
}

impl Reader {
    fn add(&mut self, words: impl IntoIterator<Item = OsString>, directory: &Path, kind: Kind) -> Result<(), String> {
        for word in words {
            let text = word.to_str().unwrap_or_default();
            if let Some(name) = text.strip_prefix('@') {
                let path = directory.join(name);
                // CMake names a map of C++ modules that only the build writes.
                if !name.ends_with(".modmap") || path.exists() {
                    self.read(&path, directory, kind)?;
                }
            } else if let Some(name) = text.strip_prefix("--config=")
                && kind == Kind::Configuration
            {
                self.read(&self.find_configuration(name.as_ref(), directory), directory, kind)?;
            } else {
                self.words.push(word);
            }
        }
        Ok(())
    }

    fn find_configuration(&self, name: &Path, directory: &Path) -> PathBuf {
        let is_bare = name.parent() == Some(Path::new(""));
        let found = self.search_path.iter().map(|folder| folder.join(name)).find(|path| is_bare && path.is_file());
        found.unwrap_or_else(|| directory.join(name))
    }

    fn read(&mut self, path: &Path, directory: &Path, kind: Kind) -> Result<(), String> {
        self.files_read += 1;
        if self.files_read > MAX_FILES {
            return Err(format!("{}: the files of flags name each other without end", path.display()));
        }
        let bytes = std::fs::read(path).map_err(|error| format!("{}: {error}", path.display()))?;
        let text = String::from_utf8_lossy(&bytes);
        let text = text.trim_start_matches(depan_ir::lines::BOM);
        if kind == Kind::Response {
            return self.add(split(text).into_iter().map(OsString::from), directory, kind);
        }
        let folder = path.parent().unwrap_or(directory);
        let joined = text.replace("\\\r\n", "").replace("\\\n", "");
        let words = joined.lines().filter(|line| !line.trim_start().starts_with('#')).flat_map(split);
        self.add(words.map(|word| word.replace("<CFGDIR>", &folder.to_string_lossy()).into()), folder, kind)
    }
}

/// Splits text as GCC and clang do. Unlike a shell they know no comments, and a backslash escapes within any quotes.
fn split(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word = String::new();
    let mut open_quote = None;
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => word.extend(characters.next()),
            _ if open_quote == Some(character) => open_quote = None,
            _ if open_quote.is_some() => word.push(character),
            '"' | '\'' => open_quote = Some(character),
            _ if character.is_ascii_whitespace() => words.push(std::mem::take(&mut word)),
            _ => word.push(character),
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}
