//! The OpenMP constructs that a file has already, each with the lines that it applies to.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use itertools::Itertools;

use super::c;
use super::preprocessed::{Line, Preprocessed};
use super::written::Written;

/// A directive and its code.
#[derive(Clone, Debug)]
pub(crate) struct Construct {
    pub directive: Written,
    /// From the directive's first line to the last of its code.
    pub lines: RangeInclusive<u32>,
    /// The line on which its statement starts.
    pub statement_line: u32,
    /// Whether all code on its lines is its own.
    pub has_own_lines: bool,
    /// Whether Fortran's `end` directive says `nowait`.
    pub ends_with_nowait: bool,
    /// Whether a `barrier` directive stands just before it, and just after it.
    pub follows_barrier: bool,
    pub precedes_barrier: bool,
    /// The variables of loops that it makes private with no clause.
    pub counters: Vec<String>,
}

impl Construct {
    fn new(directive: Written, line: u32) -> Self {
        Self {
            directive,
            lines: line..=line,
            statement_line: line,
            has_own_lines: true,
            ends_with_nowait: false,
            follows_barrier: false,
            precedes_barrier: false,
            counters: Vec::new(),
        }
    }

    pub fn line(&self) -> u32 {
        *self.lines.start()
    }

    pub fn is_same_as(&self, other: &Construct) -> bool {
        self.lines == other.lines && self.directive.words == other.directive.words
    }

    /// Whether all threads of the team meet at its end.
    pub fn waits(&self) -> bool {
        let has_barrier = matches!(self.directive.first_word(), "for" | "do" | "single" | "sections" | "workshare");
        let skips_barrier = self.ends_with_nowait || self.directive.clause("nowait").is_some();
        self.precedes_barrier || has_barrier && !skips_barrier
    }
}

/// The constructs in the order of their directives, so that each comes before those inside it. A `barrier` that stands next to a
/// construct is noted there, and is not listed.
#[derive(Clone, Default)]
pub(crate) struct Constructs {
    pub all: Vec<Construct>,
    /// The arguments of the `threadprivate` directives, those of included files too.
    pub threadprivate: Vec<String>,
    /// Whether a file that it includes, or that includes it, has constructs too.
    pub has_more_elsewhere: bool,
}

/// A directive among the user's lines.
struct Found {
    directive: Written,
    /// The positions of its first line, and of the line after its last.
    start: usize,
    end: usize,
}

impl Constructs {
    pub(super) fn of_c(preprocessed: &Preprocessed, syntax: &c::Syntax) -> Self {
        let lines: Vec<&Line> = preprocessed.user_lines().collect();
        let mut constructs = Self::default();
        // By the position of the line that follows it, each construct whose statement ends there.
        let mut ends = Vec::new();
        let (mut row, mut counted) = (0, 0);
        for found in find_directives(&lines) {
            row += lines[counted..found.end].iter().filter(|line| !line.is_pragma()).count();
            counted = found.end;
            let Some(mut construct) = constructs.start(&found, &lines) else { continue };
            if !found.directive.is_standalone() {
                match syntax.extent(row) {
                    Some(extent) => {
                        let mut code = (found.end..lines.len()).filter(|&position| !lines[position].is_pragma());
                        let end = code.nth(extent.rows - 1).map(|last| last + 1);
                        let shares_last_line = end.and_then(|end| lines.get(end)?.number) == Some(extent.last_line);
                        construct.statement_line = extent.first_line;
                        construct.lines = construct.line()..=extent.last_line;
                        construct.has_own_lines &= extent.ends_its_line && !shares_last_line;
                        ends.extend(end.filter(|_| extent.is_followed_by_next_line).map(|end| (end, construct.line())));
                    }
                    None => construct.has_own_lines = false,
                }
            }
            constructs.add(construct, &found, &ends, &lines);
        }
        constructs
    }

    /// `loops` has, by the first line of each loop, the last that has any of its code.
    pub(super) fn of_fortran(preprocessed: &Preprocessed, loops: &BTreeMap<u32, u32>) -> Self {
        let lines: Vec<&Line> = preprocessed.user_lines().collect();
        let mut constructs = Self::default();
        let mut ends = Vec::new();
        // The positions of the constructs whose `end` may still come.
        let mut open: Vec<usize> = Vec::new();
        for found in find_directives(&lines) {
            let Some(mut construct) = constructs.start(&found, &lines) else { continue };
            if let Some(("end", name)) = found.directive.words.split_first().map(|(first, rest)| (&**first, rest)) {
                if let Some(depth) = open.iter().rposition(|&position| constructs.all[position].directive.words == name)
                {
                    let ended = &mut constructs.all[open[depth]];
                    ended.ends_with_nowait = found.directive.clause("nowait").is_some();
                    // The `end` of a loop's construct is optional, so this may be that of one further out.
                    if !ended.directive.applies_to_loop() {
                        ended.lines = ended.line()..=construct.line();
                    }
                    ends.push((found.end, ended.line()));
                    open.truncate(depth);
                }
                continue;
            }
            let statement = next_statement(&lines[found.end..]);
            construct.statement_line = statement.first().and_then(|line| line.number).unwrap_or(construct.line());
            let last_line = if found.directive.applies_to_loop() {
                loops.get(&construct.statement_line).copied()
            } else if found.directive.first_word() == "atomic" {
                construct.has_own_lines = statement.iter().all(|line| !line.text.contains(';'));
                let mut numbers = lines[found.end..].iter().filter_map(|line| line.number);
                numbers.find(|&number| number > construct.statement_line).map(|next| next - 1)
            } else {
                None
            };
            construct.lines = construct.line()..=last_line.unwrap_or(construct.line());
            constructs.add(construct, &found, &ends, &lines);
            if !found.directive.is_standalone() {
                open.push(constructs.all.len() - 1);
            }
        }
        constructs
    }

    /// The construct of a directive, unless that runs no code or is in another file.
    fn start(&mut self, found: &Found, lines: &[&Line]) -> Option<Construct> {
        let directive = &found.directive;
        if directive.first_word() == "threadprivate" {
            self.threadprivate.extend(directive.argument("").map(String::from));
        }
        if directive.is_declarative() || directive.words.get(1).is_some_and(|word| word.starts_with("declare")) {
            return None;
        }
        let Some(number) = lines[found.start].number else {
            self.has_more_elsewhere = true;
            return None;
        };
        let mut construct = Construct::new(directive.clone(), number);
        // A macro can put a directive in the middle of a line.
        let mut before = lines[..found.start].iter().rev().take_while(|line| line.number == Some(number));
        construct.has_own_lines = before.all(|line| line.is_pragma() || line.is_openmp_directive());
        Some(construct)
    }

    /// `ends` has the position of the line that follows each earlier construct, with the line of its directive.
    fn add(&mut self, mut construct: Construct, found: &Found, ends: &[(usize, u32)], lines: &[&Line]) {
        if construct.directive.first_word() == "barrier" {
            let is_before = |earlier: &&mut Construct| ends.contains(&(found.start, earlier.line()));
            if let Some(earlier) = self.all.iter_mut().find(is_before) {
                earlier.precedes_barrier = true;
                return;
            }
        } else if !construct.directive.is_standalone() {
            let line_before = found.start.checked_sub(1).and_then(|position| lines[position].number);
            let is_barrier =
                |last: &mut Construct| last.directive.first_word() == "barrier" && Some(last.line()) == line_before;
            construct.follows_barrier = self.all.pop_if(is_barrier).is_some();
        }
        self.all.push(construct);
    }

    /// The constructs that have a line, innermost first.
    pub fn around(&self, line: u32) -> impl Iterator<Item = &Construct> {
        self.all.iter().rev().filter(move |construct| construct.lines.contains(&line))
    }

    /// The constructs whose directives are among some lines.
    pub fn within<'c>(&'c self, lines: &RangeInclusive<u32>) -> impl Iterator<Item = &'c Construct> + use<'c> {
        let lines = lines.clone();
        self.all.iter().filter(move |construct| lines.contains(&construct.line()))
    }
}

fn find_directives(lines: &[&Line]) -> Vec<Found> {
    let mut found = Vec::new();
    let mut position = 0;
    while let Some(line) = lines.get(position) {
        let start = position;
        position += 1;
        let Some(mut text) = line.after_sentinel() else { continue };
        while !line.is_pragma()
            && let Some(head) = text.trim_end().strip_suffix('&')
            && let Some(tail) = lines.get(position).and_then(|next| next.after_sentinel())
        {
            text = format!("{head}{}", tail.strip_prefix('&').unwrap_or(&tail));
            position += 1;
        }
        found.push(Found { directive: Written::parse(&text), start, end: position });
    }
    found
}

/// The lines of the first Fortran statement among these.
fn next_statement<'l>(lines: &[&'l Line]) -> Vec<&'l Line> {
    let code = lines.iter().copied().filter(|line| !line.is_openmp_directive() && !line.is_compiler_directive());
    code.take_while_inclusive(|line| line.text.trim_end().ends_with('&')).collect()
}
