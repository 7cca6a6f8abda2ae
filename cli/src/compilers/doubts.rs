//! Finds what in a project's own text its compiler may read otherwise than clang or flang, where no flag can make them agree.
//!
//! The text is the source and what it includes, without the system's headers. Conditions are not evaluated, so a doubt may
//! be about a line that neither compiler reads.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::command::{is_listed, switch};
use super::search::Search;
use super::source::canonical;
use super::statements::Form;
use super::{Language, language};

/// As in GCC.
const MAX_INCLUDE_DEPTH: usize = 200;

/// Both compilers define these, so only their values are in doubt.
const VERSIONS: &str = "__cplusplus __STDC_VERSION__ __GNUC_MINOR__ __GNUC_PATCHLEVEL__";

pub struct Doubt {
    /// A file, perhaps with a line.
    pub place: String,
    pub cause: String,
}

/// `form` is that of a Fortran source.
pub fn about(search: &Search<'_>, form: Form) -> Vec<Doubt> {
    let source = search.source;
    let of_command = |cause: &String| Doubt { place: source.path.display().to_string(), cause: cause.clone() };
    let mut reader = Reader {
        search,
        form,
        is_for_gfortran: source.language == Language::Fortran && source.build.follows_gcc,
        definitions: FxHashMap::default(),
        seen: FxHashSet::default(),
        doubts: source.build.doubts.iter().map(of_command).collect(),
    };
    if source.build.doubtful_macros.is_empty() {
        return reader.doubts;
    }
    let is_preprocessed = !reader.is_for_gfortran
        || switch(&search.flags, "-cpp", "-nocpp").unwrap_or(language::is_named_as_preprocessed(&source.path));
    if is_preprocessed {
        for definition in search.flags.iter().filter_map(|flag| flag.value_of("-D")?.to_str()) {
            let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
            reader.definitions.insert(name.into(), value.into());
        }
    }
    for path in search.named_by(&["-imacros", "-include"]).iter().chain([&source.path]) {
        reader.read(File { path, is_preprocessed, depth: 0 });
    }
    reader.doubts
}

#[derive(Clone, Copy)]
struct File<'f> {
    path: &'f Path,
    /// Whether the project's compiler runs its preprocessor on it. Flang obeys directives in any file.
    is_preprocessed: bool,
    depth: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Inclusion {
    Quoted,
    Angled,
    /// Fortran's `include` line.
    Line,
}

struct Reader<'r> {
    search: &'r Search<'r>,
    form: Form,
    is_for_gfortran: bool,
    /// The project's macros so far.
    definitions: FxHashMap<String, String>,
    seen: FxHashSet<PathBuf>,
    doubts: Vec<Doubt>,
}

impl Reader<'_> {
    fn read(&mut self, file: File<'_>) {
        if file.depth > MAX_INCLUDE_DEPTH || !file.path.is_file() || !self.seen.insert(canonical(file.path)) {
            return;
        }
        let bytes = std::fs::read(file.path).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let mut lines = text.trim_start_matches(depan_ir::lines::BOM).lines().zip(1..);
        while let Some((line, number)) = lines.next() {
            let causes = if let Some(directive) = line.trim_start().strip_prefix('#') {
                let mut directive = directive.to_string();
                while directive.ends_with('\\') {
                    directive.pop();
                    directive.extend(lines.next().map(|(line, _)| line));
                }
                self.read_directive(directive.trim(), file)
            } else if self.is_for_gfortran {
                Vec::from_iter(self.read_fortran(line, file))
            } else {
                continue;
            };
            for cause in causes {
                self.doubts.push(Doubt { place: format!("{}:{number}", file.path.display()), cause });
            }
        }
    }

    fn read_directive(&mut self, directive: &str, file: File<'_>) -> Vec<String> {
        let (keyword, rest) = split_name(directive);
        let is_condition = keyword.starts_with("if") || keyword.starts_with("elif");
        if !file.is_preprocessed && (is_condition || ["define", "include"].contains(&keyword)) {
            let name = file.path.file_name().unwrap_or_default().display();
            return vec![format!("flang obeys the directives in {name}, which gfortran does not preprocess")];
        }
        let rest = rest.trim_start();
        match keyword {
            "include" | "include_next" => {
                let kind = if rest.starts_with('<') { Inclusion::Angled } else { Inclusion::Quoted };
                Vec::from_iter(rest.split(['<', '>', '"']).nth(1).and_then(|name| self.include(name, kind, file)))
            }
            "define" => {
                let (name, value) = split_name(rest);
                if self.is_for_gfortran {
                    let body = if value.starts_with('(') { value.split_once(')').unwrap_or_default().1 } else { value };
                    self.definitions.insert(name.into(), body.trim().into());
                }
                // A condition may test a macro through this one.
                self.doubtful_macros(value, true)
            }
            _ if is_condition => self.doubtful_macros(rest, rest.contains(['<', '>', '='])),
            _ => Vec::new(),
        }
    }

    fn doubtful_macros(&self, expression: &str, uses_values: bool) -> Vec<String> {
        let expression = expression.split("//").next().unwrap_or_default();
        let is_doubtful = |name: &&str| {
            name.starts_with('_')
                && is_listed(name, &self.search.source.build.doubtful_macros)
                && (uses_values || !is_listed(name, VERSIONS))
                && !self.definitions.contains_key(*name)
        };
        let compiler = self.search.source.language.compiler().0;
        let cause = |name| format!("the build's compiler may define {name} otherwise than {compiler} does here");
        pieces(expression).filter(is_doubtful).map(cause).collect()
    }

    fn read_fortran(&mut self, line: &str, file: File<'_>) -> Option<String> {
        if matches!(self.form, Form::Fixed { .. }) && line.starts_with(['c', 'C', '*']) {
            return None;
        }
        let (keyword, rest) = split_name(line.trim_start());
        if keyword.eq_ignore_ascii_case("include") && rest.trim_start().starts_with(['"', '\'']) {
            return self.include(rest.split(['"', '\'']).nth(1)?, Inclusion::Line, file);
        }
        let Form::Fixed { columns } = self.form else { return None };
        if !file.is_preprocessed {
            return None;
        }
        let code = line.split('!').next().unwrap_or_default();
        let outside_strings = code.split(['"', '\'']).step_by(2);
        let name = outside_strings.flat_map(pieces).find(|&piece| self.definitions.contains_key(piece))?;
        let cut = |text: &str| text.chars().take(columns).collect::<String>();
        if cut(&self.expand(code)).trim_end() == self.expand(&cut(code)).trim_end() {
            return None;
        }
        Some(format!("gfortran cuts the line at column {columns} after it expands {name}, and flang before"))
    }

    /// Replaces each macro once, which is near enough for the length of a line.
    fn expand(&self, code: &str) -> String {
        pieces(code).map(|piece| self.definitions.get(piece).map_or(piece, String::as_str)).join("")
    }

    /// Reads the file that the project's compiler finds, and says if flang finds another.
    fn include(&mut self, name: &str, kind: Inclusion, includer: File<'_>) -> Option<String> {
        let beside = match includer.path.parent() {
            Some(folder) if kind != Inclusion::Angled => vec![folder.to_path_buf()],
            _ => Vec::new(),
        };
        let mut folders = match kind {
            Inclusion::Line => self.search.for_include_lines(),
            Inclusion::Quoted => [beside.clone(), self.search.named_by(&["-iquote", "-I"])].concat(),
            Inclusion::Angled => self.search.named_by(&["-I"]),
        };
        if self.is_for_gfortran && kind != Inclusion::Line {
            folders.extend(self.search.named_by(&["-isystem", "-idirafter"]));
        }
        let find = |folders: &[PathBuf]| folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file());
        let built = find(&folders)?;
        self.read(File { path: &built, is_preprocessed: kind != Inclusion::Line, depth: includer.depth + 1 });
        if !self.is_for_gfortran {
            return None;
        }
        let analysed = find(&[beside, self.search.for_flang()].concat())?;
        if canonical(&analysed) == canonical(&built) {
            return None;
        }
        Some(format!("flang includes {}, where gfortran includes {}", analysed.display(), built.display()))
    }
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// The name that a text starts with, and the rest.
fn split_name(text: &str) -> (&str, &str) {
    text.split_at(text.find(|character| !is_in_name(character)).unwrap_or(text.len()))
}

/// The names in a text, and the characters between them.
fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let length = split_name(text).0.len().max(text.chars().next()?.len_utf8());
        let (piece, rest) = text.split_at(length);
        text = rest;
        Some(piece)
    })
}
