//! A directive and its text.

use depan::{CheckId, Int, Need, Plans, Variable};
use indexmap::IndexMap;
use itertools::Itertools;

use crate::source::written::{Written, WrittenClause};
use crate::{Dialect, condition};

/// The longest lines.
const C_COLUMNS: usize = 120;
const FREE_COLUMNS: usize = 132;
const FIXED_COLUMNS: usize = 72;

/// With more, a line of Fortran might have no room for a name.
const MAX_INDENTATION: usize = 48;

/// The iterations that a thread takes at once under a dynamic schedule. Their results then fill a line of the cache.
const CHUNK: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Goal {
    /// `parallel for` or `parallel do`, for the parallel plan.
    Parallel,
    /// `simd`, for the vector plan.
    Simd,
}

/// What the two kinds of plan have in common.
pub(crate) struct Plan<'p> {
    pub goal: Goal,
    pub checks: &'p [CheckId],
    pub needs: &'p [Need],
    pub variables: &'p [Variable],
}

impl<'p> Plan<'p> {
    /// The plans that a loop has.
    pub fn all(plans: &'p Plans) -> impl Iterator<Item = Self> {
        let parallel = plans.parallel.as_ref().map(|plan| Self {
            goal: Goal::Parallel,
            checks: &plan.checks,
            needs: &plan.needs,
            variables: &plan.variables,
        });
        let vector = plans.vector.as_ref().map(|plan| Self {
            goal: Goal::Simd,
            checks: &plan.checks,
            needs: &plan.needs,
            variables: &plan.variables,
        });
        parallel.into_iter().chain(vector)
    }

    pub fn has_checks(&self) -> bool {
        !self.checks.is_empty()
    }
}

/// A clause that names variables.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Clause {
    Private,
    FirstPrivate,
    LastPrivate,
    /// With its operator.
    Reduction(&'static str),
    /// With its step.
    Linear(Int),
}

impl Clause {
    /// The clause for some variables.
    pub fn written(&self, names: &str) -> WrittenClause {
        match self {
            Clause::Private => WrittenClause::new("private", names),
            Clause::FirstPrivate => WrittenClause::new("firstprivate", names),
            Clause::LastPrivate => WrittenClause::new("lastprivate", names),
            Clause::Reduction(operator) => WrittenClause::new("reduction", format!("{operator}:{names}")),
            Clause::Linear(step) => WrittenClause::new("linear", format!("{names}:{step}")),
        }
    }
}

/// How the iterations are dealt out to the threads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Schedule {
    Default,
    /// For a count that GCC's default schedule may get wrong.
    Guided,
    /// For iterations of uneven length. It counts as the guided one does.
    Dynamic,
}

#[derive(Clone)]
pub(crate) struct Directive {
    pub goal: Goal,
    pub safelen: Option<u64>,
    /// How many loops it applies to.
    pub depth: usize,
    /// Each clause with a variable that it names.
    pub sharing: Vec<(Clause, String)>,
    pub schedule: Schedule,
    /// The conjuncts of its `if` clause.
    pub conditions: Vec<String>,
}

impl Directive {
    pub fn written(&self, dialect: Dialect) -> Written {
        let words: &[&str] = match self.goal {
            Goal::Simd => &["simd"],
            Goal::Parallel if dialect.is_fortran() => &["parallel", "do"],
            Goal::Parallel => &["parallel", "for"],
        };
        let mut clauses = Vec::from_iter(self.safelen.map(|lanes| WrittenClause::new("safelen", lanes)));
        clauses.extend((self.depth > 1).then(|| WrittenClause::new("collapse", self.depth)));
        clauses.extend(sharing_clauses(&self.sharing));
        // Without `monotonic`, clang would also vectorize the loop, with one copy of each array for all lanes.
        let schedule = match self.schedule {
            Schedule::Default => None,
            Schedule::Guided => Some("monotonic:guided".into()),
            Schedule::Dynamic if dialect.is_fortran() => Some(format!("dynamic, {CHUNK}")),
            Schedule::Dynamic => Some(format!("monotonic:dynamic, {CHUNK}")),
        };
        clauses.extend(schedule.map(|schedule| WrittenClause::new("schedule", schedule)));
        if !self.conditions.is_empty() {
            clauses.push(WrittenClause::new("if", condition::joined(&self.conditions, dialect.is_fortran())));
        }
        Written { words: words.iter().map(|&word| word.into()).collect(), clauses }
    }
}

/// One clause for all variables that have the same.
pub(crate) fn sharing_clauses(sharing: &[(Clause, String)]) -> impl Iterator<Item = WrittenClause> {
    let mut lists: IndexMap<&Clause, Vec<&str>> = IndexMap::new();
    for (clause, name) in sharing {
        lists.entry(clause).or_default().push(name);
    }
    lists.into_iter().map(|(clause, names)| clause.written(&names.join(", ")))
}

/// A directive with its sentinel. In Fortran it may take several lines.
pub(crate) fn text(directive: &Written, dialect: Dialect) -> String {
    if dialect.is_fortran() { in_lines(directive, dialect, "") } else { format!("#pragma omp {directive}") }
}

/// A directive's text, cut after each clause and each operator that joins conditions.
fn phrases(text: &str) -> Vec<&str> {
    let ends_phrase = |before: &str| {
        before.matches('(').count() == before.matches(')').count()
            || ["&&", "||", ".and.", ".or."].iter().any(|operator| before.ends_with(operator))
    };
    let ends =
        text.match_indices(' ').filter(|&(offset, _)| ends_phrase(&text[..offset])).map(|(offset, _)| offset + 1);
    let bounds = [0].into_iter().chain(ends).chain([text.len()]);
    bounds.tuple_windows().map(|(start, end)| &text[start..end]).collect()
}

/// The same for a statement with this indentation, in lines of a length that its language allows and that people can read.
pub(crate) fn in_lines(directive: &Written, dialect: Dialect, indentation: &str) -> String {
    let (sentinel, end_mark, start_mark, columns) = match dialect {
        Dialect::C | Dialect::Cpp => ("#pragma omp", " \\", "    ", C_COLUMNS),
        Dialect::FreeFortran => ("!$omp", " &", "!$omp& ", FREE_COLUMNS),
        Dialect::FixedFortran => ("!$omp", "", "!$omp& ", FIXED_COLUMNS),
    };
    let has_room = dialect != Dialect::FixedFortran && (indentation.len() <= MAX_INDENTATION || !dialect.is_fortran());
    let indentation = if has_room { indentation } else { "" };
    // A Fortran name may have 63 letters, so a line may also have to end just before one.
    let breaks: &[char] = if dialect.is_fortran() { &[' ', '(', ':'] } else { &[' '] };
    let mut text = String::new();
    let mut line = format!("{indentation}{sentinel} ");
    let room = columns.saturating_sub(indentation.len() + start_mark.len() + end_mark.len());
    let whole = directive.to_string();
    let finer = |phrase| if str::len(phrase) <= room { vec![phrase] } else { phrase.split_inclusive(breaks).collect() };
    for piece in phrases(&whole).into_iter().flat_map(finer) {
        if line.len() + piece.trim_end().len() + end_mark.len() > columns {
            text.extend([line.trim_end(), end_mark, "\n"]);
            line = format!("{indentation}{start_mark}");
        }
        line += piece;
    }
    text + &line
}
