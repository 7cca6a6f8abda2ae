//! A directive and its text.

use depan::{CheckId, Int, Need, Plans, Variable};
use indexmap::IndexMap;
use itertools::Itertools;

use crate::Dialect;

/// The longest lines of Fortran.
const FREE_COLUMNS: usize = 132;
const FIXED_COLUMNS: usize = 72;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Construct {
    /// `parallel for` or `parallel do`, for the parallel plan.
    Parallel,
    /// `simd`, for the vector plan.
    Simd,
}

/// What the two kinds of plan have in common.
pub(crate) struct Plan<'p> {
    pub construct: Construct,
    pub checks: &'p [CheckId],
    pub needs: &'p [Need],
    pub variables: &'p [Variable],
}

impl<'p> Plan<'p> {
    /// The plans that a loop has.
    pub fn all(plans: &'p Plans) -> impl Iterator<Item = Self> {
        let parallel = plans.parallel.as_ref().map(|plan| Self {
            construct: Construct::Parallel,
            checks: &plan.checks,
            needs: &plan.needs,
            variables: &plan.variables,
        });
        let vector = plans.vector.as_ref().map(|plan| Self {
            construct: Construct::Simd,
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

pub(crate) struct Directive {
    pub construct: Construct,
    pub safelen: Option<u64>,
    /// Each clause with a variable that it names.
    pub sharing: Vec<(Clause, String)>,
    pub is_guided: bool,
    pub condition: Option<String>,
}

impl Directive {
    /// As it goes before the statement. In Fortran it may take several lines.
    pub fn text(&self, dialect: Dialect) -> String {
        let start = match (dialect.is_fortran(), self.construct) {
            (true, Construct::Simd) => "!$omp simd",
            (true, Construct::Parallel) => "!$omp parallel do",
            (false, Construct::Simd) => "#pragma omp simd",
            (false, Construct::Parallel) => "#pragma omp parallel for",
        };
        let mut words = vec![start.to_owned()];
        words.extend(self.safelen.map(|lanes| format!("safelen({lanes})")));
        words.extend(self.sharing_clauses());
        // Without `monotonic`, LLVM would also vectorize the loop, with one copy of each array for all lanes.
        if self.is_guided {
            words.push("schedule(monotonic:guided)".to_owned());
        }
        words.extend(self.condition.as_ref().map(|condition| format!("if({condition})")));
        let line = words.join(" ");
        match dialect {
            Dialect::C | Dialect::Cpp => line,
            Dialect::FreeFortran => continued(&line, FREE_COLUMNS, " &"),
            Dialect::FixedFortran => continued(&line, FIXED_COLUMNS, ""),
        }
    }

    fn sharing_clauses(&self) -> impl Iterator<Item = String> {
        let mut lists: IndexMap<&Clause, Vec<&str>> = IndexMap::new();
        for (clause, name) in &self.sharing {
            lists.entry(clause).or_default().push(name);
        }
        lists.into_iter().map(|(clause, names)| {
            let names = names.iter().join(", ");
            match clause {
                Clause::Private => format!("private({names})"),
                Clause::FirstPrivate => format!("firstprivate({names})"),
                Clause::LastPrivate => format!("lastprivate({names})"),
                Clause::Reduction(operator) => format!("reduction({operator}:{names})"),
                Clause::Linear(step) => format!("linear({names}:{step})"),
            }
        })
    }
}

/// A Fortran directive in lines of at most `columns`, each but the last of which ends in `mark`.
fn continued(directive: &str, columns: usize, mark: &str) -> String {
    let mut text = String::new();
    let mut line = String::new();
    // A name may have 63 letters, so a line may also have to end just before one.
    for piece in directive.split_inclusive([' ', '(', ':']) {
        if line.len() + piece.trim_end().len() + mark.len() > columns {
            text.extend([line.trim_end(), mark, "\n"]);
            line = "!$omp& ".into();
        }
        line += piece;
    }
    text + &line
}
