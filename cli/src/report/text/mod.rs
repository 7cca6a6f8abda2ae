//! The default report: a verdict for each loop, and the start of the graph. It builds only the edges that it shows.

mod copies;

use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use depan::{AccessId, Analysis, Dependence, Options};
use itertools::Itertools;

use super::cards::{Answer, Card, Describer, Gist};
use super::notation::{at, cut};
use super::page::{CONDITIONAL, PLAIN, Page};
use super::{Report, Stop, Subject, Whole};
use crate::names::counted;
use copies::{Copies, Instance};

pub struct Text {
    options: Options,
    limit: usize,
    has_colour: bool,
    input: Mutex<OfInput>,
}

/// What is gathered over the functions of one input.
#[derive(Default)]
struct OfInput {
    functions: usize,
    gists: Vec<Gist>,
    copies: Copies,
}

impl Text {
    pub fn new(options: Options, limit: usize, has_colour: bool) -> Self {
        Self { options, limit, has_colour, input: Mutex::default() }
    }

    fn input(&self) -> MutexGuard<'_, OfInput> {
        self.input.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn graph(&self, subject: &Subject<'_>, analysis: &Analysis, describer: &mut Describer<'_, '_>) -> Vec<String> {
        let is_shown = |edge: &Dependence| {
            subject.shows_access(analysis, edge.source) && subject.shows_access(analysis, edge.sink)
        };
        let all = analysis.dependences().filter(is_shown).take(self.limit.saturating_add(1)).collect_vec();
        if all.len() <= self.limit {
            return all.iter().map(|dependence| describer.dependence(dependence)).collect();
        }
        let mut known = analysis.known_dependences().filter(is_shown);
        let mut lines =
            known.by_ref().take(self.limit).map(|dependence| describer.dependence(&dependence)).collect_vec();
        lines.extend(known.next().map(|_| "and more; --json lists them all".to_owned()));
        let shown =
            |ids: &[AccessId]| ids.iter().copied().filter(|&id| subject.shows_access(analysis, id)).collect_vec();
        let groups =
            analysis.unknown_groups().iter().map(|group| (shown(&group.left), shown(&group.right), group.reason));
        let groups = groups.filter(|(left, right, _)| !left.is_empty() && !right.is_empty()).collect_vec();
        lines.extend(cut(&groups, self.limit, |(left, right, reason)| {
            format!("unknown {} with {} ({})", describer.ids(left), describer.ids(right), reason.name())
        }));
        lines
    }
}

struct ShownLoop {
    depth: usize,
    title: String,
    /// `None` if it is shown with its copies.
    card: Option<Card>,
}

impl Report for Text {
    fn options_for_directives(&self) -> Option<&Options> {
        Some(&self.options)
    }

    fn survey(&self, input: &Whole<'_>) -> Result<(), Stop> {
        self.input().copies = Copies::among(input.module, input.functions);
        Ok(())
    }

    fn function(&self, subject: &Subject<'_>, out: &mut dyn Write) -> Result<(), Stop> {
        self.input().functions += 1;
        if !subject.has_pairs(self.options.scope) {
            return Ok(());
        }
        let (mut analyser, analysis) = subject.analyse(&self.options);
        let mut describer = Describer::new(subject, &mut analyser, &analysis, &self.options, self.limit);
        let mut shown = Vec::new();
        for id in analysis.loop_ids().filter(|&id| subject.shows_loop(id)) {
            let verdict = &analysis[id];
            let card = describer.card(id);
            let title = subject.loop_title(id);
            let instance = Instance { function: subject.position, id };
            let mut input = self.input();
            input.gists.push(Gist::of(verdict));
            let card = input.copies.keep(instance, format!("{}, {title}", subject.title()), verdict, card);
            shown.push(ShownLoop { depth: verdict.depth as usize, title, card });
        }
        if subject.chosen.is_some() && shown.iter().all(|entry| entry.card.is_none()) {
            return Ok(());
        }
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
        for ShownLoop { depth, title, card } in shown {
            page.heading(depth, title)?;
            match card {
                Some(card) => card.write(&mut page)?,
                None => page.line("is shown with its copies, at the end")?,
            }
        }
        let lines = self.graph(subject, &analysis, &mut describer);
        page.depth = 1;
        if lines.is_empty() {
            page.row("dependences", PLAIN, "none")?;
        } else {
            page.heading(1, "dependences")?;
        }
        lines.iter().try_for_each(|line| page.line(line))?;
        Ok(page.blank()?)
    }

    fn end(&self, input: &str, out: &mut dyn Write) -> io::Result<()> {
        let (OfInput { functions, gists, copies }, mut page) =
            (std::mem::take(&mut *self.input()), Page::with_colour(out, self.has_colour));
        copies.write(&mut page, self.limit)?;
        let share = |property: &str, answer: fn(&Gist) -> Answer| {
            let [always, more] = [Answer::Yes, Answer::OnConditions]
                .map(|wanted| gists.iter().filter(|gist| answer(gist) == wanted).count());
            if more == 0 {
                format!("{always} {property}")
            } else {
                format!("{always} {property} ({more} more on conditions)")
            }
        };
        let size = format!("{input}: {} in {}", counted(gists.len(), "loop"), counted(functions, "function"));
        let verdicts = [share("vectorizable", |gist| gist.vector), share("parallel", |gist| gist.parallel)].join(", ");
        page.heading(0, if gists.is_empty() { size } else { format!("{size}; {verdicts}") })
    }
}
