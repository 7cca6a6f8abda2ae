//! The text of a source file: which lines start a loop statement of an allowed shape, and what names mean there.

mod c;
mod constructs;
mod fortran;
mod parse_tree;
mod preprocessed;
pub(crate) mod written;

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use depan_ir::lines::{BOM, lines};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Compiler, Dialect, NoDirective};
use crate::{SentinelKind, fortran_sentinel};
pub(crate) use constructs::{Construct, Constructs};
pub(crate) use fortran::Declarations as FortranDeclarations;
pub(crate) use preprocessed::{Line, Preprocessed};
use preprocessed::{defined_macro, is_line_marker};

/// The number that directives get in a text to compile. No loop can start on the first line of a file, so what the compiler
/// makes for a directive is never taken for a part of a loop.
const DIRECTIVE_LINE: u32 = 1;

/// A loop statement whose header has a shape that OpenMP allows.
pub(crate) struct Statement {
    /// The name of its variable.
    pub counter: String,
    /// In C, the text of its bound, if it counts up to that by one from 0 or 1.
    pub bound: Option<String>,
    /// The names in its start, its bound and its step.
    pub header_names: FxHashSet<String>,
    pub scope: Scope,
}

/// What names mean at a statement.
pub(crate) enum Scope {
    C(c::Declarations),
    Fortran(Box<FortranDeclarations>),
}

enum Syntax {
    C(c::Syntax),
    Fortran(fortran::Syntax),
}

impl Syntax {
    /// The variables of the loops that a directive applies to. In Fortran, a team also has those of all other loops in it.
    fn private_counters(&self, construct: &Construct, loops: &BTreeMap<u32, u32>) -> Vec<String> {
        let directive = &construct.directive;
        let count = match self {
            Syntax::Fortran(_) if directive.starts_team() => usize::MAX,
            _ if directive.applies_to_loop() => directive.number("collapse").ok().flatten().unwrap_or(1) as usize,
            _ => 0,
        };
        let counter = |(&line, _)| match self {
            Syntax::C(syntax) => syntax.counter(line),
            Syntax::Fortran(syntax) => syntax.counter(line),
        };
        loops.range(construct.lines.clone()).take(count).filter_map(counter).map(String::from).collect()
    }
}

/// A source file as a build with OpenMP reads it.
pub(crate) struct Source<'t> {
    dialect: Dialect,
    lines: Vec<&'t str>,
    preprocessed: Preprocessed,
    syntax: Syntax,
    pub constructs: Constructs,
}

/// Whether a file was analysed without `-fopenmp`, though it has directives, or code that depends on that flag.
pub fn has_unseen_openmp(compiler: &dyn Compiler) -> bool {
    if compiler.has_openmp() {
        return false;
    }
    let Ok(output) = compiler.preprocess(true) else { return true };
    let with_openmp = Preprocessed::read(&output);
    with_openmp.user_lines().any(Line::is_openmp_directive) || code_depends_on_openmp(&with_openmp, compiler)
}

fn code_depends_on_openmp(with_openmp: &Preprocessed, compiler: &dyn Compiler) -> bool {
    let is_same = |output: String| Preprocessed::read(&output).has_same_code(with_openmp);
    with_openmp.lines.iter().any(Line::is_conditional) || !compiler.preprocess(false).is_ok_and(is_same)
}

impl<'t> Source<'t> {
    /// `loops` has, by the first line of each loop, the last that has any of its code.
    pub fn read(
        text: &'t str,
        dialect: Dialect,
        mut preprocessed: Preprocessed,
        loops: &BTreeMap<u32, u32>,
        compiler: &dyn Compiler,
    ) -> Result<Self, NoDirective> {
        let lines: Vec<&str> = lines(text.trim_start_matches(BOM)).collect();
        if lines.iter().any(|line| is_line_marker(line)) {
            return Err(NoDirective::Renumbered);
        }
        if compiler.is_included() && (dialect.is_fortran() || preprocessed.repeats_source()) {
            return Err(NoDirective::Included);
        }
        // A directive takes `-fopenmp`, and the plans are of the program that was analysed.
        if !compiler.has_openmp() && code_depends_on_openmp(&preprocessed, compiler) {
            return Err(NoDirective::ChangesWithOpenMp);
        }
        let syntax = if dialect.is_fortran() {
            preprocessed.macros.extend(lines.iter().filter_map(|line| defined_macro(line)).map(String::from));
            Syntax::Fortran(fortran::Syntax::parse(&lines, loops, dialect, compiler)?)
        } else {
            Syntax::C(c::Syntax::parse(&preprocessed, dialect))
        };
        let mut constructs = match &syntax {
            Syntax::C(syntax) => Constructs::of_c(&preprocessed, syntax),
            Syntax::Fortran(_) => Constructs::of_fortran(&preprocessed, loops),
        };
        for construct in &mut constructs.all {
            construct.counters = syntax.private_counters(construct, loops);
        }
        Ok(Self { dialect, lines, preprocessed, syntax, constructs })
    }

    /// The statement of the loop that starts on the first of these lines, and ends on the last.
    pub fn statement(&self, lines: &RangeInclusive<u32>) -> Result<Statement, NoDirective> {
        match &self.syntax {
            Syntax::C(syntax) => syntax.statement(*lines.start()),
            Syntax::Fortran(syntax) => syntax.statement(lines),
        }
    }

    /// The same if a new directive can go before it. The loop starts at this column.
    pub fn free_statement(&self, lines: &RangeInclusive<u32>, column: u32) -> Result<Statement, NoDirective> {
        let line = *lines.start();
        if self.follows_directive(line) {
            return Err(NoDirective::HasDirective);
        }
        if !self.dialect.is_fortran() && !self.starts_with_for(line, column) {
            return Err(NoDirective::NotAStatement);
        }
        let statement = self.statement(lines)?;
        // A new directive there would change which variables the outer one makes private.
        if self.dialect.is_fortran() && self.constructs.around(line).next().is_some() {
            return Err(NoDirective::Within("another OpenMP construct"));
        }
        if self.preprocessed.has_openmp_directive_in(lines) {
            return Err(NoDirective::HoldsDirective);
        }
        Ok(statement)
    }

    /// Whether the loop on one line is the whole body of that on another.
    pub fn is_sole_statement(&self, inner_line: u32, outer_line: u32) -> bool {
        match &self.syntax {
            Syntax::C(syntax) => syntax.is_sole_statement(inner_line, outer_line),
            Syntax::Fortran(syntax) => syntax.is_sole_statement(inner_line, outer_line),
        }
    }

    /// The blanks that a line starts with.
    pub fn indentation(&self, line: u32) -> &'t str {
        let text = (line as usize).checked_sub(1).and_then(|index| self.lines.get(index)).copied().unwrap_or_default();
        &text[..text.len() - text.trim_start_matches([' ', '\t']).len()]
    }

    /// The names and keywords in the code of some lines; for Fortran, in lower case.
    pub fn words_in(&self, lines: &RangeInclusive<u32>) -> FxHashSet<String> {
        let mut code = self.preprocessed.code_in(lines).join("\n");
        if self.dialect.is_fortran() {
            // Flang continues a long line in the middle of a name.
            code = code.to_lowercase().split("&\n").map(|part| part.trim_start().trim_start_matches('&')).collect();
        }
        code.split(|next| !written::is_in_name(next)).map(String::from).collect()
    }

    pub fn is_macro(&self, name: &str) -> bool {
        self.preprocessed.macros.contains(name)
    }

    /// The file with each directive before its line, and all lines under their old numbers.
    pub fn with_directives(&self, directives: &FxHashMap<u32, &str>) -> String {
        self.edited(directives.clone(), 0..0)
    }

    /// The same with one of its own directives as a construct has it, which may be a corrected one, with this text.
    pub fn with_construct(&self, construct: &Construct, text: &str) -> String {
        if self.constructs.all.iter().any(|own| own.is_same_as(construct) && own.directive == construct.directive) {
            return self.edited(FxHashMap::default(), 0..0);
        }
        self.edited(
            FxHashMap::from_iter([(construct.statement_line, text)]),
            construct.line()..construct.statement_line,
        )
    }

    fn edited(&self, mut pending: FxHashMap<u32, &str>, left_out: Range<u32>) -> String {
        let mut text = String::new();
        if self.dialect.is_fortran() {
            for (number, &line) in (1..).zip(&self.lines) {
                if let Some(directive) = pending.remove(&number) {
                    text += &format!("#line {DIRECTIVE_LINE}\n{directive}\n#line {number}\n");
                }
                text.extend([if left_out.contains(&number) && !line.starts_with('#') { "" } else { line }, "\n"]);
            }
            return text;
        }
        for line in
            self.preprocessed.lines.iter().filter(|line| line.number.is_none_or(|number| !left_out.contains(&number)))
        {
            if let Some(directive) = line.number.and_then(|number| pending.remove(&number)) {
                text += &format!("# {DIRECTIVE_LINE} \"source\"\n{directive}\n");
            }
            // An included line has no number in this file. The flag keeps what clang forgives in a system header.
            let flag = if line.is_in_system_header { " 3" } else { "" };
            text += &format!("# {} \"source\"{flag}\n{}\n", line.number.unwrap_or(DIRECTIVE_LINE), line.text);
        }
        text
    }

    /// Whether the keyword is written at that place, with nothing before it on the line, and no line joined to that one.
    fn starts_with_for(&self, line: u32, column: u32) -> bool {
        let Some(&[previous, current]) = (line as usize).checked_sub(2).and_then(|at| self.lines.get(at..at + 2))
        else {
            return false;
        };
        let code = current.trim_start();
        code.starts_with("for")
            && current.len() - code.len() + 1 == column as usize
            && !previous.trim_end().ends_with('\\')
    }

    /// Whether a directive for any compiler stands before a line. One that only GCC sees is not in clang's output.
    fn follows_directive(&self, line: u32) -> bool {
        let before = self.lines.iter().take((line as usize).saturating_sub(1)).rev().map(|text| text.trim_end());
        let mut without_code = before.take_while(|text| self.holds_no_statement(text));
        let is_directive = |text: &str| match text.trim_start().strip_prefix('#') {
            Some(directive) => is_loop_pragma(directive),
            None => self.dialect.is_fortran() && is_fortran_loop_directive(text, self.dialect),
        };
        // A macro can make a pragma too.
        let is_made_pragma = |before: &Line| before.text.trim_start().strip_prefix('#').is_some_and(is_loop_pragma);
        without_code.any(is_directive) || self.preprocessed.line_before(line).is_some_and(is_made_pragma)
    }

    fn holds_no_statement(&self, line: &str) -> bool {
        let code = line.trim_start();
        let is_comment = match self.dialect {
            Dialect::C | Dialect::Cpp => code.starts_with("//") || code.starts_with("/*") && code.ends_with("*/"),
            Dialect::FreeFortran => code.starts_with('!'),
            Dialect::FixedFortran => code.starts_with('!') || line.starts_with(['c', 'C', '*']),
        };
        code.is_empty() || code.starts_with('#') || is_comment
    }
}

/// Whether what follows a `#` is a pragma that may speak of the next statement. Compilers ignore those of other tools.
fn is_loop_pragma(directive: &str) -> bool {
    let mut words = directive.split(|next: char| next.is_whitespace() || next == '(').filter(|word| !word.is_empty());
    let is_known = |word: &str| matches!(word, "omp" | "acc" | "GCC" | "clang") || word.contains("unroll");
    words.next() == Some("pragma") && words.next().is_some_and(is_known)
}

/// Whether a comment is a directive such as `!$omp do` or `!GCC$ ivdep`, but for one that ends a construct.
fn is_fortran_loop_directive(comment: &str, dialect: Dialect) -> bool {
    let is_directive = fortran_sentinel(comment.as_bytes(), dialect)
        .is_some_and(|sentinel| sentinel.kind != SentinelKind::Conditional);
    let ends_construct =
        comment.split_whitespace().nth(1).is_some_and(|word| word.to_ascii_lowercase().starts_with("end"));
    is_directive && !ends_construct
}
