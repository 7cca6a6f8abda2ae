//! What the reports for people say of one loop.

mod describer;
mod plans;
mod remedies;
mod shown;

use std::io;

use anstyle::Style;
use depan::Loop;
use serde::Serialize;

use super::page::{PLAIN, Page};
pub use describer::Describer;

/// The rows on one loop.
#[derive(Clone, Default)]
pub struct Card {
    pub rows: Vec<Row>,
}

#[derive(Clone)]
pub struct Row {
    pub label: &'static str,
    pub style: Style,
    pub lines: Vec<String>,
}

impl Card {
    /// Adds a row, unless it has no lines.
    fn add(&mut self, label: &'static str, style: Style, lines: impl IntoIterator<Item = impl ToString>) {
        let lines: Vec<_> = lines.into_iter().map(|line| line.to_string()).collect();
        if !lines.is_empty() {
            self.rows.push(Row { label, style, lines });
        }
    }

    fn add_plain(&mut self, label: &'static str, lines: impl IntoIterator<Item = impl ToString>) {
        self.add(label, PLAIN, lines);
    }

    pub fn write(&self, page: &mut Page<'_>) -> io::Result<()> {
        self.rows.iter().try_for_each(|row| page.styled_rows(row.label, row.style, &row.lines))
    }
}

/// Whether a loop can run in some way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Answer {
    Yes,
    OnConditions,
    No,
}

/// A verdict in three words.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub struct Gist {
    pub vector: Answer,
    pub parallel: Answer,
    /// What stands most in the way; empty if nothing does.
    pub cause: &'static str,
}

impl Gist {
    pub fn of(verdict: &Loop) -> Self {
        let answer = |always, on_conditions| match (always, on_conditions) {
            (true, _) => Answer::Yes,
            (false, true) => Answer::OnConditions,
            (false, false) => Answer::No,
        };
        // A proved dependence that allows no lanes stays, whatever is done about the others.
        let proved =
            verdict.blockers.iter().find(|blocker| blocker.dependence.reason.is_none() && blocker.width == Some(1));
        let of_memory = proved
            .or(verdict.blockers.first())
            .map(|blocker| blocker.dependence.reason.map_or("dependence", |reason| reason.name()));
        Self {
            vector: answer(verdict.vectorizable, verdict.vectorizable_under_checks || verdict.plans.vector.is_some()),
            parallel: answer(verdict.parallel, verdict.parallel_under_checks || verdict.plans.parallel.is_some()),
            cause: verdict.obstacles.first().map(|(obstacle, _)| obstacle.name()).or(of_memory).unwrap_or_default(),
        }
    }
}
