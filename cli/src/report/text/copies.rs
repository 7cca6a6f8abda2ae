//! The loops that one statement of the source has become, by inlining or as templates, shown together.

use std::collections::BTreeMap;
use std::io;

use depan::{Loop, Need};
use depan_ir::{ControlFlow, Function, Module};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::names::counted;
use crate::report::cards::{Card, Gist};
use crate::report::notation::cut;
use crate::report::page::Page;

/// The position of a function, and the id of one of its loops.
type Instance = (usize, usize);

/// A file, a line and a column, and which of the loops there it is. A macro may put several at one place.
type Statement = (String, u32, u32, usize);

/// The width and the needs of a vector plan.
type Lanes = (Option<u64>, Vec<Need>);

struct Copy {
    title: String,
    /// Copies that agree in this are shown by the first of them.
    answer: (Gist, Option<Lanes>, bool),
    card: Card,
}

#[derive(Default)]
pub(super) struct Copies {
    /// Only the loops that have copies.
    statements: FxHashMap<Instance, Statement>,
    kept: BTreeMap<Statement, BTreeMap<Instance, Copy>>,
}

impl Copies {
    pub fn among(module: &Module<'_>, functions: &[&Function<'_>]) -> Self {
        let mut all = Vec::new();
        for (position, function) in functions.iter().enumerate().filter(|own| module[own.1.global].debug_info.is_some())
        {
            let (flow, mut seen) = (ControlFlow::new(function), FxHashMap::<_, usize>::default());
            for id in flow.loop_ids() {
                let frames = module.frames_of_loop(function, &flow, id).into_iter().map(|frame| frame.location);
                let places = frames.map(|own| (own.file.into_owned(), own.line, own.column)).collect_vec();
                let Some((file, line, column)) = places.first().cloned() else { continue };
                let number = seen.entry(places).and_modify(|count| *count += 1).or_default();
                all.push(((position, id.index()), (file, line, column, *number)));
            }
        }
        let counts = all.iter().map(|own| own.1.clone()).counts();
        Self { statements: all.into_iter().filter(|own| counts[&own.1] > 1).collect(), kept: BTreeMap::new() }
    }

    /// Keeps the card of a loop that has copies, and gives back that of any other.
    pub fn keep(&mut self, instance: Instance, title: String, verdict: &Loop, card: Card) -> Option<Card> {
        let Some(statement) = self.statements.get(&instance) else { return Some(card) };
        let vector = verdict.plans.vector.as_ref().map(|plan| (plan.width, plan.needs.clone()));
        let answer = (Gist::of(verdict), vector, verdict.plans.parallel.is_some());
        self.kept.entry(statement.clone()).or_default().insert(instance, Copy { title, answer, card });
        None
    }

    pub fn write(self, page: &mut Page<'_>, limit: usize) -> io::Result<()> {
        for ((file, line, column, _), copies) in &self.kept {
            page.heading(0, format!("{} of the loop at {file}:{line}:{column}", counted(copies.len(), "copy")))?;
            for answer in copies.values().map(|copy| &copy.answer).unique() {
                let alike = copies.values().filter(|copy| copy.answer == *answer).collect_vec();
                page.heading(1, &alike[0].title)?;
                alike[0].card.write(page)?;
                page.rows("likewise", cut(&alike[1..], limit, |copy| copy.title.clone()))?;
            }
            page.blank()?;
        }
        Ok(())
    }
}
