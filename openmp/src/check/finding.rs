//! What is said of a directive.

use std::path::PathBuf;

use crate::directive::Clause;

/// Whether a directive keeps the serial result. A later one is worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// That is proved.
    Safe,
    /// There is no proof either way.
    Unknown,
    /// There is evidence that it does not.
    Race,
}

impl Verdict {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Safe => "safe",
            Self::Unknown => "unknown",
            Self::Race => "race",
        }
    }

    pub(super) fn of(findings: &[Finding]) -> Self {
        findings.iter().map(|finding| finding.kind.verdict()).max().unwrap_or(Self::Safe)
    }
}

/// One loop directive, and what is known of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Judgement {
    /// Its first line.
    pub line: u32,
    /// The character of that line at which it starts, from 1.
    pub column: u32,
    /// The line on which its loop starts, if that is known.
    pub loop_line: Option<u32>,
    /// Whether the compiler makes any code of that loop.
    pub has_code: bool,
    /// Its text, with macros expanded.
    pub directive: String,
    /// The worst over all copies of its loop.
    pub verdict: Verdict,
    /// The evidence of a race, or the reasons why nothing is proved. A safe directive has none.
    pub findings: Vec<Finding>,
    /// A directive to put in its place, with the better verdict that this would get.
    pub correction: Option<(String, Verdict)>,
}

/// What a finding is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "`description` says what each is")]
pub enum FindingKind {
    SharedVariable,
    WrongClause,
    Dependence,
    MissingBarrier,
    Condition,
    Unproved,
}

impl FindingKind {
    /// All of them.
    pub const ALL: [Self; 6] = [
        Self::SharedVariable,
        Self::WrongClause,
        Self::Dependence,
        Self::MissingBarrier,
        Self::Condition,
        Self::Unproved,
    ];

    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::SharedVariable => "shared-variable",
            Self::WrongClause => "wrong-clause",
            Self::Dependence => "dependence",
            Self::MissingBarrier => "missing-barrier",
            Self::Condition => "condition",
            Self::Unproved => "unproved",
        }
    }

    /// One sentence on what it means.
    pub fn description(self) -> &'static str {
        match self {
            Self::SharedVariable => "Iterations that may run at once share a variable that one of them writes.",
            Self::WrongClause => "A clause gives a variable another value than the serial loop does.",
            Self::Dependence => "Two iterations that may run at once touch the same memory, and one of them writes it.",
            Self::MissingBarrier => {
                "A loop and other code of its region touch the same memory, with no barrier between them."
            }
            Self::Condition => "The directive is safe wherever a condition holds.",
            Self::Unproved => "The directive is neither proved safe nor shown to be a race.",
        }
    }

    /// The verdict that it leads to.
    pub fn verdict(self) -> Verdict {
        if matches!(self, Self::Condition | Self::Unproved) { Verdict::Unknown } else { Verdict::Race }
    }
}

/// Evidence of a race, or a reason why a directive is not proved safe.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// What it is about.
    pub kind: FindingKind,
    /// In whole sentences.
    pub message: String,
    /// The variable to blame, if there is one.
    pub variable: Option<String>,
    /// The accesses that show it.
    pub accesses: Vec<Mention>,
    /// The expression of a [`FindingKind::Condition`].
    pub condition: Option<String>,
    pub(super) remedy: Option<Remedy>,
}

impl Finding {
    pub(super) fn new(kind: FindingKind, message: impl ToString) -> Self {
        Self { kind, message: message.to_string(), variable: None, accesses: Vec::new(), condition: None, remedy: None }
    }

    pub(super) fn unproved(reason: impl ToString) -> Self {
        Self::new(FindingKind::Unproved, reason)
    }

    pub(super) fn about(self, variable: &str) -> Self {
        Self { variable: Some(variable.into()), ..self }
    }

    pub(super) fn shown_by(self, accesses: impl IntoIterator<Item = Option<Mention>>) -> Self {
        Self { accesses: accesses.into_iter().flatten().collect(), ..self }
    }

    pub(super) fn mended_by(self, remedy: impl Into<Option<Remedy>>) -> Self {
        Self { remedy: remedy.into(), ..self }
    }
}

/// An access in the source.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Mention {
    /// Its file.
    pub path: PathBuf,
    /// Its line.
    pub line: u32,
    /// The character of that line, from 1.
    pub column: u32,
    /// Such as ``write of `a[i]` ``.
    pub access: String,
    /// The iteration in which it meets the other access, such as `i = 4`.
    pub iteration: Option<String>,
}

/// A change to a directive.
#[derive(Clone, Debug)]
pub(super) enum Remedy {
    /// These clauses, in place of any that name the variable.
    Clauses(String, Vec<Clause>),
    /// These conjuncts in the `if` clause.
    Conditions(Vec<String>),
    /// At most so many lanes.
    Lanes(u64),
    /// At most so many collapsed loops.
    Depth(usize),
    /// No `nowait`.
    Wait,
}
