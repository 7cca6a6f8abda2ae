//! A directive as the programmer wrote it: its name and its clauses.

use std::fmt;

use itertools::Itertools;

/// The words of which the names of directives are made. Each comes before any other that it starts with.
const WORDS: &str = "parallel for do simd distribute teams target taskloop taskgroup taskwait taskyield task loop sections \
    section single master masked critical atomic ordered barrier flush workshare scope scan end data";

/// The first words of the directives that speak of declarations, and so run no code.
const DECLARATIVE: &str = "declare threadprivate requires allocate begin assumes";

/// The first words of the directives that apply to no statement.
const STANDALONE: &str = "barrier flush taskwait taskyield cancel cancellation depobj scan error nothing interop";

/// The clauses that start like a word of a name.
const CLAUSES_LIKE_WORDS: &str = "simdlen ordered doacross";

fn is_among(word: &str, words: &str) -> bool {
    words.split_whitespace().contains(&word)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct WrittenClause {
    /// Empty for the bracket that follows a name, as in `critical(lock)`.
    pub name: String,
    pub argument: Option<String>,
}

impl WrittenClause {
    pub fn new(name: &str, argument: impl ToString) -> Self {
        Self { name: name.into(), argument: Some(argument.to_string()) }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Written {
    /// Such as `parallel` and `for`.
    pub words: Vec<String>,
    pub clauses: Vec<WrittenClause>,
}

impl Written {
    /// `text` is what follows `omp`. That of Fortran is in lower case, and may lack the blanks between its words.
    pub fn parse(text: &str) -> Self {
        let mut written = Self::default();
        let mut rest = text;
        loop {
            rest = rest.trim_start_matches(|next: char| !is_in_name(next) && next != '(');
            if rest.is_empty() {
                return written;
            }
            let (identifier, after) = rest.split_at(rest.find(|next| !is_in_name(next)).unwrap_or(rest.len()));
            let name = written.take_words(identifier);
            let (argument, after) =
                bracketed(after.trim_start()).map_or((None, after), |(text, end)| (Some(text), end));
            if !name.is_empty() || argument.is_some() {
                written.clauses.push(WrittenClause { name: name.into(), argument: argument.map(String::from) });
            }
            rest = after;
        }
    }

    /// Adds the words that an identifier starts with to the name, and returns what is left of it.
    fn take_words<'t>(&mut self, mut identifier: &'t str) -> &'t str {
        while self.clauses.is_empty() && !identifier.is_empty() {
            let starts_name = self.words.is_empty() || self.words == ["end"];
            let known = WORDS.split_whitespace().find(|word| identifier.starts_with(word));
            let word = match known {
                _ if !starts_name && is_among(identifier, CLAUSES_LIKE_WORDS) => break,
                Some(word) => word,
                None if starts_name => identifier,
                None => break,
            };
            self.words.push(word.into());
            identifier = &identifier[word.len()..];
        }
        identifier
    }

    /// `parallel for`
    pub fn name(&self) -> String {
        self.words.join(" ")
    }

    pub fn has_word(&self, word: &str) -> bool {
        self.words.iter().any(|own| own == word)
    }

    pub fn first_word(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }

    pub fn is_declarative(&self) -> bool {
        self.words.is_empty() || DECLARATIVE.split_whitespace().any(|word| self.first_word().starts_with(word))
    }

    pub fn is_standalone(&self) -> bool {
        let has_any = |clauses: &str| self.clauses.iter().any(|clause| is_among(&clause.name, clauses));
        match self.first_word() {
            "target" => has_any("update enter exit"),
            "ordered" => has_any("depend doacross"),
            word => is_among(word, STANDALONE),
        }
    }

    /// Whether it applies to a loop.
    pub fn applies_to_loop(&self) -> bool {
        let is_of_loops = |word: &String| is_among(word, "for do simd distribute taskloop loop");
        self.words.iter().any(is_of_loops)
            && !self.is_standalone()
            && !self.is_declarative()
            && !self.has_word("ordered")
    }

    /// Whether it starts threads of its own.
    pub fn starts_team(&self) -> bool {
        self.has_word("parallel") || self.has_word("teams")
    }

    /// Whether it deals the iterations of a loop out to threads.
    pub fn shares_iterations(&self) -> bool {
        self.applies_to_loop() && self.words.iter().any(|word| is_among(word, "for do distribute"))
    }

    pub fn clause(&self, name: &str) -> Option<&WrittenClause> {
        self.clauses.iter().find(|clause| clause.name == name)
    }

    pub fn argument(&self, clause: &str) -> Option<&str> {
        self.clause(clause)?.argument.as_deref()
    }

    /// The expression of its `if` clause, and the construct to which a modifier such as `parallel:` confines that.
    pub fn condition(&self) -> Option<(&str, Option<&str>)> {
        let argument = self.argument("if")?;
        Some(match argument.split_once(':') {
            Some((modifier, expression)) if self.has_word(modifier.trim()) => {
                (expression.trim(), Some(modifier.trim()))
            }
            _ => (argument, None),
        })
    }

    /// The argument of its `schedule` clause without blanks, if that is a static one.
    pub fn static_schedule(&self) -> Option<String> {
        let schedule = self.argument("schedule")?.rsplit(':').next()?.split_whitespace().join("");
        schedule.starts_with("static").then_some(schedule)
    }

    /// The argument of a clause, if it is written as a number. The error is any other argument.
    pub fn number(&self, clause: &str) -> Result<Option<u64>, &str> {
        self.argument(clause).map(|text| without_brackets(text).parse().or(Err(text))).transpose()
    }
}

impl fmt::Display for Written {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.name())?;
        for WrittenClause { name, argument } in &self.clauses {
            write!(out, " {name}{}", argument.as_ref().map_or(String::new(), |text| format!("({text})")))?;
        }
        Ok(())
    }
}

pub(crate) fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

/// How many brackets are open after each character, with its offset.
fn depths(text: &str) -> impl Iterator<Item = (usize, i32)> {
    text.char_indices().scan(0, |depth, (offset, character)| {
        *depth += i32::from(matches!(character, '(' | '[')) - i32::from(matches!(character, ')' | ']'));
        Some((offset, *depth))
    })
}

/// What is in the brackets that a text starts with, and what follows them.
fn bracketed(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix('(')?;
    Some(match depths(text).find(|&(_, depth)| depth == 0) {
        Some((end, _)) => (text[1..end].trim(), &text[end + 1..]),
        None => (inside, ""),
    })
}

pub(crate) fn without_brackets(mut text: &str) -> &str {
    while let Some((inside, "")) = bracketed(text.trim()) {
        text = inside;
    }
    text.trim()
}

/// The parts of a text between the separators that are in no bracket.
pub(crate) fn split_outside_brackets<'t>(text: &'t str, separator: &str) -> Vec<&'t str> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for (offset, depth) in depths(text) {
        if depth == 0 && offset >= start && text[offset..].starts_with(separator) {
            parts.push(text[start..offset].trim());
            start = offset + separator.len();
        }
    }
    parts.push(text[start..].trim());
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_directive_is_split_into_its_name_and_its_clauses() {
        for (text, name, whole) in [
            (
                "parallel for ordered,private (a, b)if(f(x))",
                "parallel for",
                "parallel for ordered private(a, b) if(f(x))",
            ),
            ("paralleldoprivate(t)", "parallel do", "parallel do private(t)"),
            ("enddo nowait", "end do", "end do nowait"),
            ("end ordered", "end ordered", "end ordered"),
            ("simd simdlen(4)", "simd", "simd simdlen(4)"),
            ("critical (tally)", "critical", "critical (tally)"),
            ("for private(a", "for", "for private(a)"),
        ] {
            let written = Written::parse(text);
            assert_eq!((&*written.name(), &*written.to_string()), (name, whole));
        }
    }

    #[test]
    fn only_some_directives_that_name_a_loop_apply_to_one() {
        let applies_to_loop = |text| Written::parse(text).applies_to_loop();
        assert!(["for", "simd", "target teams distribute", "taskloop"].map(applies_to_loop) == [true; 4]);
        assert!(["declare simd", "cancel for", "ordered simd", "parallel"].map(applies_to_loop) == [false; 4]);
    }

    #[test]
    fn a_separator_in_brackets_does_not_split() {
        assert_eq!(split_outside_brackets("a[0:2] : f(b:c)", ":"), ["a[0:2]", "f(b:c)"]);
        assert_eq!(without_brackets(" ((a) + (b))"), "(a) + (b)");
    }
}
