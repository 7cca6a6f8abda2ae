//! The output of a preprocessor, with the origin of each line.

use std::ops::RangeInclusive;
use std::path::Path;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Dialect, SentinelKind, fortran_sentinel};

/// A line that is neither blank, nor a line marker, nor the definition of a macro.
pub(crate) struct Line {
    pub text: String,
    /// Its number in the source file; `None` if it comes from an included file.
    pub number: Option<u32>,
    pub is_in_system_header: bool,
}

impl Line {
    pub fn is_pragma(&self) -> bool {
        self.text.trim_start().starts_with("#pragma")
    }

    /// Flang writes every sentinel as free form has it.
    fn sentinel(&self) -> Option<SentinelKind> {
        Some(fortran_sentinel(self.text.as_bytes(), Dialect::FreeFortran)?.kind)
    }

    pub fn is_openmp_directive(&self) -> bool {
        let mut words = self.text.split_whitespace();
        match words.next() {
            Some("#pragma") => words.next() == Some("omp"),
            _ => self.sentinel() == Some(SentinelKind::OpenMp),
        }
    }

    /// What follows the `omp` of a directive; for Fortran, in lower case.
    pub fn after_sentinel(&self) -> Option<String> {
        if !self.is_openmp_directive() {
            return None;
        }
        let text = if self.is_pragma() { self.text.clone() } else { self.text.to_lowercase() };
        Some(text.split_once("omp")?.1.into())
    }

    /// Whether it is a Fortran directive such as `!dir$ ivdep`.
    pub fn is_compiler_directive(&self) -> bool {
        self.sentinel() == Some(SentinelKind::OtherDirective)
    }

    /// Whether it is Fortran that only a build with OpenMP compiles, as `!$ n = 2` is.
    pub fn is_conditional(&self) -> bool {
        self.sentinel() == Some(SentinelKind::Conditional)
    }
}

pub(crate) struct Preprocessed {
    pub lines: Vec<Line>,
    /// The names of all macros without parameters that are ever defined.
    pub macros: FxHashSet<String>,
}

/// `# 12 "a.c" 3` from clang, or `#line "a.f90" 12` or `#line 12` from flang.
struct Marker<'t> {
    number: u32,
    file: Option<&'t str>,
    is_system_header: bool,
}

impl<'t> Marker<'t> {
    fn read(line: &'t str) -> Option<Self> {
        let rest = line.strip_prefix("#line ").or_else(|| line.strip_prefix("# "))?;
        let Some((before, quoted)) = rest.split_once('"') else {
            return Some(Self { number: rest.trim().parse().ok()?, file: None, is_system_header: false });
        };
        let (file, after) = quoted.rsplit_once('"')?;
        let mut numbers = before.split_whitespace().chain(after.split_whitespace());
        let number = numbers.next()?.parse().ok()?;
        Some(Self { number, file: Some(file), is_system_header: numbers.any(|flag| flag == "3") })
    }
}

/// In a marker, clang writes each byte outside ASCII as three octal digits.
fn unescaped(file: &str) -> String {
    let mut parts = file.split('\\');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        let octal =
            part.split_at_checked(3).and_then(|(digits, rest)| Some((u8::from_str_radix(digits, 8).ok()?, rest)));
        bytes.extend(octal.map(|(byte, _)| byte));
        bytes.extend(octal.map_or(part, |(_, rest)| rest).bytes());
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Whether a line of a source file gives itself another number.
pub(crate) fn is_line_marker(line: &str) -> bool {
    let Some(directive) = line.trim_start().strip_prefix('#').map(str::trim_start) else { return false };
    directive.starts_with("line ") || directive.starts_with(|first: char| first.is_ascii_digit())
}

/// The name of the macro that a line defines, if that has no parameters.
pub(crate) fn defined_macro(line: &str) -> Option<&str> {
    let definition = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("define")?;
    definition.split_whitespace().next().filter(|name| !name.contains('('))
}

impl Preprocessed {
    /// With the numbers of the file that was preprocessed, which the first marker names.
    pub fn read(output: &str) -> Self {
        let mut source = None;
        Self::numbering(output, |file| *source.get_or_insert(file) == file)
    }

    /// With the numbers of a file that it includes.
    pub fn read_header(output: &str, is_header: impl Fn(&Path) -> bool) -> Self {
        let mut answers = FxHashMap::default();
        Self::numbering(output, |file| *answers.entry(file).or_insert_with(|| is_header(Path::new(&unescaped(file)))))
    }

    fn numbering<'t>(output: &'t str, mut is_source: impl FnMut(&'t str) -> bool) -> Self {
        let mut preprocessed = Self { lines: Vec::new(), macros: FxHashSet::default() };
        let mut is_in_source = true;
        let mut number = 1;
        let mut is_system_header = false;
        for text in output.lines() {
            if let Some(marker) = Marker::read(text) {
                is_in_source = marker.file.map_or(is_in_source, &mut is_source);
                number = marker.number;
                is_system_header = marker.is_system_header;
                continue;
            }
            if text.starts_with("#define ") || text.starts_with("#undef ") {
                preprocessed.macros.extend(defined_macro(text).map(String::from));
            } else if !text.trim().is_empty() {
                // Flang breaks a long line into more than the source has, so each part keeps the number of the first.
                let is_continuation = text.trim_start().trim_start_matches("!$omp").starts_with('&');
                let continued = preprocessed.lines.last().filter(|last| is_continuation && last.text.ends_with('&'));
                preprocessed.lines.push(Line {
                    text: text.into(),
                    number: continued.map_or(is_in_source.then_some(number), |last| last.number),
                    is_in_system_header: is_system_header && !is_in_source,
                });
            }
            number = number.saturating_add(1);
        }
        preprocessed
    }

    /// The lines that are the user's own.
    pub fn user_lines(&self) -> impl Iterator<Item = &Line> {
        self.lines.iter().filter(|line| !line.is_in_system_header)
    }

    /// Whether the source's lines come more than once, as those of a header without a guard may.
    pub fn repeats_source(&self) -> bool {
        self.lines.iter().filter_map(|line| line.number).tuple_windows().any(|(first, second)| second < first)
    }

    /// The text of these lines of the source, but for directives.
    pub fn code_in(&self, numbers: &RangeInclusive<u32>) -> impl Iterator<Item = &str> {
        let inside = self.lines.iter().filter(|line| line.number.is_some_and(|number| numbers.contains(&number)));
        inside.filter(|line| !line.is_pragma() && !line.is_openmp_directive()).map(|line| &*line.text)
    }

    /// Whether two outputs hold the same program, directives and system headers aside.
    pub fn has_same_code(&self, other: &Self) -> bool {
        self.code().eq(other.code())
    }

    fn code(&self) -> impl Iterator<Item = &str> {
        self.user_lines().filter(|line| !line.is_pragma() && !line.is_openmp_directive()).map(|line| line.text.trim())
    }

    /// Whether an OpenMP directive stands among these lines of the source, or in a file that is included there.
    pub fn has_openmp_directive_in(&self, numbers: &RangeInclusive<u32>) -> bool {
        let from_first =
            self.lines.iter().skip_while(|line| line.number.is_none_or(|number| number < *numbers.start()));
        from_first
            .take_while(|line| line.number.is_none_or(|number| number <= *numbers.end()))
            .any(Line::is_openmp_directive)
    }

    /// The line that the compiler reads just before this line of the source.
    pub fn line_before(&self, number: u32) -> Option<&Line> {
        let position = self.lines.iter().position(|line| line.number == Some(number))?;
        self.lines.get(position.checked_sub(1)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_keep_their_numbers_past_includes_and_definitions() {
        let output = "# 1 \"a.c\"\n#define N 3\n#define twice(x) x\n# 1 \"/usr/include/b.h\" 1 3\nint b;\n\
                      # 4 \"a.c\" 2\n\n#pragma omp barrier\nint a;\n";
        let preprocessed = Preprocessed::read(output);
        let numbers: Vec<_> = preprocessed.lines.iter().map(|line| line.number).collect();
        assert_eq!(numbers, [None, Some(5), Some(6)]);
        assert_eq!(preprocessed.user_lines().count(), 2);
        assert_eq!(Vec::from_iter(&preprocessed.macros), ["N"]);
        assert!(preprocessed.has_openmp_directive_in(&(4..=6)) && !preprocessed.has_openmp_directive_in(&(6..=9)));
    }

    #[test]
    fn flang_puts_the_number_last() {
        let preprocessed = Preprocessed::read("#line \"a.f\" 7\n!$    n = 2\n#line 20\n!$omp do\n");
        let [conditional, directive] = &preprocessed.lines[..] else { panic!("there are two lines") };
        assert_eq!((conditional.number, directive.number), (Some(7), Some(20)));
        assert!(conditional.is_conditional() && !directive.is_conditional() && directive.is_openmp_directive());
    }
}
