//! Follows an entry's command up to the run of its compiler: through `cd`, `sh -c`, `env` and assignments.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::meaning;
use super::shell::{self, Expansion, Word};
use crate::compilers::{Flag, Language};

const SHELLS: [&str; 5] = ["sh", "bash", "dash", "ksh", "zsh"];

/// These change nothing for a later command but files, which the build has left as it needs them.
const BYSTANDERS: [&str; 9] = [":", "true", "echo", "printf", "mkdir", "touch", "rm", "mv", "set"];

/// These run their arguments, or in the case of `export` only assign them.
const PREFIXES: [&str; 5] = ["env", "exec", "command", "time", "export"];

/// Variables that a compiler searches for headers.
const SEARCH_PATHS: [&str; 3] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];

/// Variables that change a compiler's flags or headers in ways that depan does not follow.
const NOT_FOLLOWED: [&str; 4] = ["CCC_OVERRIDE_OPTIONS", "GCC_EXEC_PREFIX", "COMPILER_PATH", "SDKROOT"];

/// One run of a compiler.
#[derive(Clone)]
pub struct Invocation {
    pub directory: PathBuf,
    words: Vec<Word>,
    variables: FxHashMap<String, String>,
}

impl Invocation {
    /// The one run among `commands`, which start in `directory`.
    pub fn among(commands: &[Vec<Word>], directory: &Path) -> Result<Self, String> {
        let start = Self { directory: directory.into(), words: Vec::new(), variables: FxHashMap::default() };
        let mut runs = Vec::new();
        start.follow(commands, &mut runs)?;
        if runs.len() > 1 {
            let programs = runs.iter().map(|run| format!("`{}`", run.words[0].text)).join(", ");
            return Err(format!(
                "its command runs several programs ({programs}), and an entry must be one compilation"
            ));
        }
        runs.pop().ok_or_else(|| "its command runs no compiler".into())
    }

    fn follow(mut self, commands: &[Vec<Word>], runs: &mut Vec<Self>) -> Result<(), String> {
        for command in commands {
            let mut run = self.clone();
            let Some((program, arguments)) = run.take_prefixes(command)?.split_first() else {
                self.variables = run.variables;
                continue;
            };
            if program.text == "cd" {
                let [folder] = arguments else { return Err("its command has a `cd` without one folder".into()) };
                self.directory.push(literal(folder)?);
            } else if let Some(script) = script_of(program, arguments) {
                run.follow(&shell::split(literal(script)?)?, runs)?;
            } else if !BYSTANDERS.contains(&name_of(program)) {
                run.words = [program].into_iter().chain(arguments).cloned().collect();
                runs.push(run);
            }
        }
        Ok(())
    }

    /// Carries out the assignments that a command starts with, and returns the rest.
    fn take_prefixes<'w>(&mut self, mut words: &'w [Word]) -> Result<&'w [Word], String> {
        loop {
            words = match words {
                [cmake, mode, rest @ ..] if name_of(cmake) == "cmake" && mode.text == "-E" => rest,
                [first, rest @ ..] if PREFIXES.contains(&name_of(first)) && assignment(first).is_none() => rest,
                [option, rest @ ..] if ["-i", "--"].contains(&&*option.text) => rest,
                [option, name, rest @ ..] if option.text == "-u" => {
                    self.variables.remove(&name.text);
                    rest
                }
                [option, folder, rest @ ..] if option.text == "-C" => {
                    self.directory.push(literal(folder)?);
                    rest
                }
                [option, ..] if option.text.starts_with('-') => {
                    return Err(format!(
                        "its command has {} before its compiler, which depan cannot follow",
                        option.text
                    ));
                }
                [first, rest @ ..] => {
                    let Some((name, value)) = assignment(first) else { return Ok(words) };
                    if SEARCH_PATHS.contains(&name) {
                        literal(first)?;
                    }
                    self.variables.insert(name.into(), value.into());
                    rest
                }
                [] => return Ok(words),
            };
        }
    }

    /// The compiler and its arguments. It is an error if only a shell could tell one that matters.
    pub fn arguments(&self) -> Result<Vec<String>, String> {
        let mut words = self.words.iter();
        for flag in Flag::group(self.words.iter().map(|word| word.text.clone().into())) {
            let expansion = words.by_ref().take(flag.words.len()).map(|word| word.expansion).max().unwrap_or_default();
            let needs_shell = match expansion {
                Expansion::None => false,
                Expansion::Pattern => flag.words.len() > 1 && flag.is_in("-I -J -i*"),
                Expansion::Quoted if flag.is_in("-D*") => false,
                Expansion::Quoted | Expansion::Substitution => !meaning::is_about_output(&flag),
            };
            if needs_shell {
                return Err(only_for_a_shell(&flag.to_string()));
            }
        }
        Ok(self.words.iter().map(|word| word.text.clone()).collect())
    }

    /// What depan may have read otherwise than the build.
    pub fn doubts(&self) -> Vec<String> {
        let is_set = |name: &&str| self.variables.contains_key(*name);
        let mut doubts = Vec::new();
        for name in NOT_FOLLOWED.into_iter().filter(is_set) {
            doubts.push(format!("its command sets {name}, which depan does not follow"));
        }
        for (before, word) in self.words.iter().tuple_windows() {
            if word.expansion == Expansion::Quoted && (before.text == "-D" || word.text.starts_with("-D")) {
                doubts.push(format!("took {} as text, though a shell would expand it", word.text));
            }
        }
        doubts
    }

    /// The flags that its variables stand for. They come after those of the command.
    pub fn search_flags(&self, language: Language) -> Vec<Flag> {
        let of_language = if language == Language::Cpp { "CPLUS_INCLUDE_PATH" } else { "C_INCLUDE_PATH" };
        // Fortran's `-I` is for modules too, and these folders are only for the preprocessor.
        let for_any_header = if language == Language::Fortran { "-isystem" } else { "-I" };
        let mut flags = Vec::new();
        for (variable, flag) in [("CPATH", for_any_header), (of_language, "-isystem")] {
            let Some(folders) = self.variables.get(variable).filter(|folders| !folders.is_empty()) else { continue };
            let folders = folders.split(':').map(|folder| if folder.is_empty() { "." } else { folder });
            flags.extend(folders.map(|folder| Flag::joined(flag, folder)));
        }
        flags
    }
}

fn name_of(program: &Word) -> &str {
    program.text.rsplit('/').next().unwrap_or_default()
}

fn assignment(word: &Word) -> Option<(&str, &str)> {
    let is_name = |name: &str| name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_');
    word.text.split_once('=').filter(|(name, _)| is_name(name))
}

/// The `script` of `sh -e -c script`.
fn script_of<'w>(program: &Word, arguments: &'w [Word]) -> Option<&'w Word> {
    if !SHELLS.contains(&name_of(program)) {
        return None;
    }
    let is_option = |word: &Word| word.text.starts_with('-') || word.text == "pipefail";
    let (options, operands) = arguments.split_at(arguments.iter().position(|word| !is_option(word))?);
    let asks_for_script = options.iter().any(|option| !option.text.starts_with("--") && option.text.contains('c'));
    if asks_for_script { operands.first() } else { None }
}

fn literal(word: &Word) -> Result<&str, String> {
    if word.expansion > Expansion::Pattern { Err(only_for_a_shell(&word.text)) } else { Ok(&word.text) }
}

fn only_for_a_shell(text: &str) -> String {
    format!("its command has {text}, which only a shell can expand, and depan runs no shell")
}
