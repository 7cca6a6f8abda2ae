//! Finds the modules that a Fortran text defines and uses.
//!
//! The answer only chooses which files are compiled first. Flang reads them all again, and objects if one is missing.

use depan_openmp::{Dialect, Sentinel, SentinelKind, fortran_sentinel};

/// How the lines of a text are laid out.
#[derive(Clone, Copy)]
pub enum Form {
    Free,
    Fixed { columns: usize },
}

/// Names are in lower case. A submodule is `ancestor-name`, like its file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Interface {
    pub defines: Vec<String>,
    pub uses: Vec<String>,
    /// Whether the text has a directive of the preprocessor or an `include` line, which may add or remove statements.
    pub is_incomplete: bool,
}

/// With `has_openmp`, the lines that start with `!$` are code.
pub fn scan(text: &str, form: Form, has_openmp: bool) -> Interface {
    let mut interface = Interface::default();
    let mut code = String::new();
    for line in text.trim_start_matches(depan_ir::lines::BOM).lines() {
        if line.trim_start().starts_with('#') {
            interface.is_incomplete = true;
            continue;
        }
        match form {
            Form::Free => add_free_line(&mut code, line, has_openmp),
            Form::Fixed { columns } => add_fixed_line(&mut code, line, columns, has_openmp),
        }
    }
    for statement in code.split(';') {
        interface.add(statement.trim_start_matches(|character: char| character.is_ascii_digit()));
    }
    interface.uses.retain(|name| !interface.defines.contains(name));
    interface
}

fn starts_with_conditional_sentinel(line: &str, dialect: Dialect) -> bool {
    fortran_sentinel(line.as_bytes(), dialect) == Some(Sentinel { kind: SentinelKind::Conditional, start: 0 })
}

fn add_free_line(code: &mut String, line: &str, has_openmp: bool) {
    let line = line.trim_start();
    let is_conditional = has_openmp && starts_with_conditional_sentinel(line, Dialect::FreeFortran);
    let line = condensed(if is_conditional { &line["!$".len()..] } else { line });
    if !line.is_empty() {
        code.push_str(line.trim_matches('&'));
        if !line.ends_with('&') {
            code.push(';');
        }
    }
}

fn add_fixed_line(code: &mut String, line: &str, columns: usize, has_openmp: bool) {
    let is_conditional = has_openmp && starts_with_conditional_sentinel(line, Dialect::FixedFortran);
    let mut line: Vec<char> = line.chars().take(columns).collect();
    if is_conditional && let Some(sentinel) = line.get_mut(.."!$".len()) {
        sentinel.fill(' ');
    }
    let tab = line.iter().take(6).position(|&character| character == '\t');
    let (is_continued, start) = match tab {
        Some(tab) if matches!(line.get(tab + 1), Some('1'..='9')) => (true, tab + 2),
        Some(tab) => (false, tab + 1),
        None => (!matches!(line.get(5), None | Some(' ' | '0')), 6),
    };
    let is_comment = line.iter().take(tab.unwrap_or(5)).any(|&character| !matches!(character, ' ' | '0'..='9'));
    let text = condensed(&line.iter().skip(start).collect::<String>());
    if !is_comment && !text.is_empty() {
        if !is_continued {
            code.push(';');
        }
        code.push_str(&text);
    }
}

/// A line in lower case, without its blanks, its comment and the contents of its strings.
fn condensed(line: &str) -> String {
    let mut kept = String::new();
    let mut open_quote = None;
    for character in line.chars() {
        match character {
            _ if open_quote == Some(character) => open_quote = None,
            _ if open_quote.is_some() || character.is_whitespace() => {}
            '!' => break,
            '"' | '\'' => {
                open_quote = Some(character);
                kept.push('"');
            }
            _ => kept.push(character.to_ascii_lowercase()),
        }
    }
    kept
}

fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.chars().all(|character| character.is_ascii_alphanumeric() || "_$".contains(character))
}

impl Interface {
    /// Without blanks, `module procedure f` reads as a module `proceduref`, which nothing will ask for.
    fn add(&mut self, statement: &str) {
        if statement == "include\"" {
            self.is_incomplete = true;
        } else if let Some(name) = statement.strip_prefix("module").filter(|name| is_name(name)) {
            self.defines.push(name.into());
        } else if let Some((parents, name)) = statement.strip_prefix("submodule(").and_then(|rest| rest.split_once(')'))
        {
            let ancestor = parents.split(':').next().unwrap_or(parents);
            if is_name(ancestor) && is_name(name) {
                self.defines.push(format!("{ancestor}-{name}"));
                self.uses.extend([ancestor.into(), parents.replace(':', "-")]);
            }
        } else if let Some(rest) = statement.strip_prefix("use") {
            let rest = rest.trim_start_matches(",non_intrinsic").trim_start_matches("::");
            let name = rest.split(',').next().unwrap_or(rest);
            if is_name(name) {
                self.uses.push(name.into());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn free_form_has_continuations_comments_and_several_statements_on_a_line() {
        let text = "MODULE &\n ! use no\n & M; use a, only: x\nuse, intrinsic :: iso_c_binding\nuse, non_intrinsic :: b\n\
            !$ use c\n!$omp use d\nuser = 1; print *, '; use e'\nend module m\nsubmodule (p:q) r\nuse m\nend";
        let interface = scan(text, Form::Free, true);
        assert_eq!(interface.defines, ["m", "p-r"]);
        assert_eq!(interface.uses, ["a", "b", "c", "p", "p-q"]);
        assert!(!interface.is_incomplete);
        assert_eq!(scan(text, Form::Free, false).uses, ["a", "b", "p", "p-q"]);
    }

    #[test]
    fn fixed_form_has_columns() {
        let text = format!(
            "{:72}SEQ1\nc     use no\n      use\n     &  a\nC$    use b\n\tuse c\n      include 'x'",
            "      module m"
        );
        let interface = scan(&text, Form::Fixed { columns: 72 }, true);
        assert_eq!(interface.defines, ["m"]);
        assert_eq!(interface.uses, ["a", "b", "c"]);
        assert!(interface.is_incomplete);
    }
}
