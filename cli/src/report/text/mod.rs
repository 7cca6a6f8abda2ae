//! The default report: a verdict for each loop, and the start of the graph. It builds only the edges that it shows.

mod loops;
mod plans;

use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use depan::{Analyser, Analysis, Dependence, Loop, Options};
use itertools::Itertools;

use super::notation::{self, at, counted, cut};
use super::page::{CONDITIONAL, PLAIN, Page};
use super::{Report, Subject};
use crate::run::Stop;

pub struct Text {
    options: Options,
    limit: usize,
    has_colour: bool,
    tally: Mutex<Tally>,
}

/// The verdicts of one input.
#[derive(Default)]
struct Tally {
    functions: usize,
    loops: usize,
    vectorizable: Share,
    parallel: Share,
}

#[derive(Default)]
struct Share {
    always: usize,
    only_on_conditions: usize,
}

impl Share {
    fn add(&mut self, always: bool, on_conditions: bool) {
        self.always += usize::from(always);
        self.only_on_conditions += usize::from(on_conditions && !always);
    }

    fn describe(&self, property: &str) -> String {
        match self.only_on_conditions {
            0 => format!("{} {property}", self.always),
            more => format!("{} {property} ({more} more on conditions)", self.always),
        }
    }
}

impl Text {
    pub fn new(options: Options, limit: usize, has_colour: bool) -> Self {
        Self { options, limit, has_colour, tally: Mutex::default() }
    }

    fn count(&self, loops: &[Loop]) {
        let mut tally = self.tally.lock().unwrap_or_else(PoisonError::into_inner);
        tally.functions += 1;
        tally.loops += loops.len();
        for verdict in loops {
            tally
                .vectorizable
                .add(verdict.vectorizable, verdict.vectorizable_under_checks || verdict.plans.vector.is_some());
            tally.parallel.add(verdict.parallel, verdict.parallel_under_checks || verdict.plans.parallel.is_some());
        }
    }
}

impl Report for Text {
    fn function(&self, subject: &Subject<'_>, out: &mut dyn Write) -> Result<(), Stop> {
        if !subject.has_pairs(self.options.scope) {
            self.count(&[]);
            return Ok(());
        }
        let (mut analyser, analysis) = subject.analyse(&self.options);
        self.count(&analysis.loops);
        let mut page = Page::with_colour(out, self.has_colour);
        page.heading(0, format!("{}{}", subject.title(), at(subject.location())))?;
        let assumptions = self.options.assumptions().join(", ");
        if !assumptions.is_empty() {
            page.row("assuming", CONDITIONAL, assumptions)?;
        }
        if !analysis.limits_reached.is_empty() {
            let names = analysis.limits_reached.iter().map(|limit| limit.name()).join(", ");
            page.row("limits", CONDITIONAL, format!("reached {names}; --raise-limits may give a better answer"))?;
        }
        let mut writer = Writer { subject, analyser: &mut analyser, analysis: &analysis, limit: self.limit };
        for id in 0..analysis.loops.len() {
            writer.write_loop(&mut page, id)?;
        }
        writer.write_graph(&mut page)?;
        Ok(page.blank()?)
    }

    fn end(&self, input: &str, out: &mut dyn Write) -> io::Result<()> {
        let tally = std::mem::take(&mut *self.tally.lock().unwrap_or_else(PoisonError::into_inner));
        let size = format!("{input}: {} in {}", counted(tally.loops, "loop"), counted(tally.functions, "function"));
        let verdicts = [tally.vectorizable.describe("vectorizable"), tally.parallel.describe("parallel")].join(", ");
        Page::with_colour(out, self.has_colour)
            .heading(0, if tally.loops > 0 { format!("{size}; {verdicts}") } else { size })
    }
}

/// In a few lines, the vector plan of a loop with its checks, or what stands in the way.
pub fn vector_answer<'a>(
    subject: &Subject<'a>,
    analyser: &mut Analyser<'a>,
    analysis: &Analysis,
    id: usize,
) -> Vec<String> {
    Writer { subject, analyser, analysis, limit: 4 }.vector_answer(id)
}

/// Writes the part of one function.
struct Writer<'w, 'a> {
    subject: &'w Subject<'a>,
    analyser: &'w mut Analyser<'a>,
    analysis: &'w Analysis,
    limit: usize,
}

impl Writer<'_, '_> {
    fn write_graph(&mut self, page: &mut Page<'_>) -> io::Result<()> {
        let all = self.analysis.dependences().take(self.limit.saturating_add(1)).collect_vec();
        let lines = match all.len() <= self.limit {
            true => all.iter().map(|dependence| self.dependence(dependence)).collect(),
            false => self.start_of_compact_graph(),
        };
        page.depth = 1;
        if lines.is_empty() {
            return page.row("dependences", PLAIN, "none");
        }
        page.heading(1, "dependences")?;
        lines.iter().try_for_each(|line| page.line(line))
    }

    fn start_of_compact_graph(&mut self) -> Vec<String> {
        let analysis = self.analysis;
        let mut known = analysis.known_dependences();
        let mut lines = known.by_ref().take(self.limit).map(|dependence| self.dependence(&dependence)).collect_vec();
        lines.extend(known.next().map(|_| "and more; --json lists them all".to_owned()));
        lines.extend(cut(analysis.unknown_groups(), self.limit, |group| {
            format!("unknown {} with {} ({})", self.ids(&group.left), self.ids(&group.right), group.reason.name())
        }));
        lines
    }

    /// `flow #1 store a[i] -> #0 load a[i - 4]  [4]`
    fn dependence(&mut self, dependence: &Dependence) -> String {
        let [source, sink] = [dependence.source, dependence.sink].map(|id| self.access(id));
        format!("{} {source} -> {sink}  {}", dependence.kind.name(), notation::vectors(dependence, self.limit))
    }

    fn access(&mut self, id: usize) -> String {
        self.subject.access_title(self.analyser, self.analysis, id)
    }

    /// `{#0 #1}`
    fn ids(&self, accesses: &[usize]) -> String {
        format!("{{{}}}", cut(accesses, self.limit, |id| format!("#{id}")).join(" "))
    }
}
