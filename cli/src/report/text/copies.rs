//! The loops that one statement of the source has become, by inlining or as templates, shown together.

use std::collections::BTreeMap;
use std::io;

use depan::{Loop, Need};
use depan_ir::{ControlFlow, Function, Location, LoopId, Module};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::names::counted;
use crate::report::cards::{Card, Gist};
use crate::report::notation::cut;
use crate::report::page::Page;

/// One loop of an input.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Instance {
    /// The position of its function.
    pub function: usize,
    pub id: LoopId,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Place {
    file: String,
    line: u32,
    column: u32,
}

/// A loop of the source.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Statement {
    place: Place,
    /// Which of the loops there it is. A macro may put several at one place.
    number: usize,
}

/// Copies that agree in this are shown by the first of them.
#[derive(PartialEq, Eq, Hash)]
struct Outcome {
    gist: Gist,
    vector_plan: Option<Lanes>,
    has_parallel_plan: bool,
}

#[derive(PartialEq, Eq, Hash)]
struct Lanes {
    width: Option<u64>,
    needs: Vec<Need>,
}

struct Copy {
    title: String,
    outcome: Outcome,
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
        let mut statements = FxHashMap::default();
        for (position, function) in functions.iter().enumerate() {
            if module[function.global].debug_info.is_none() {
                continue;
            }
            let flow = ControlFlow::new(function);
            // How many loops have been seen at a place, through one chain of inlined calls.
            let mut seen = FxHashMap::<Vec<Place>, usize>::default();
            for id in flow.loop_ids() {
                let locations = module.frames_of_loop(function, &flow, id).into_iter().map(|frame| frame.location);
                let chain = locations
                    .map(|Location { file, line, column, .. }| Place { file: file.into_owned(), line, column })
                    .collect_vec();
                let Some(place) = chain.first().cloned() else { continue };
                let count = seen.entry(chain).or_default();
                statements.insert(Instance { function: position, id }, Statement { place, number: *count });
                *count += 1;
            }
        }
        let copies = statements.values().cloned().counts();
        statements.retain(|_, statement| copies[statement] > 1);
        Self { statements, kept: BTreeMap::new() }
    }

    /// Keeps the card of a loop that has copies, and gives back that of any other.
    pub fn keep(&mut self, instance: Instance, title: String, verdict: &Loop, card: Card) -> Option<Card> {
        let Some(statement) = self.statements.get(&instance) else { return Some(card) };
        let vector_plan =
            verdict.plans.vector.as_ref().map(|plan| Lanes { width: plan.width, needs: plan.needs.clone() });
        let outcome =
            Outcome { gist: Gist::of(verdict), vector_plan, has_parallel_plan: verdict.plans.parallel.is_some() };
        self.kept.entry(statement.clone()).or_default().insert(instance, Copy { title, outcome, card });
        None
    }

    pub fn write(self, page: &mut Page<'_>, limit: usize) -> io::Result<()> {
        for (statement, copies) in &self.kept {
            let Place { file, line, column } = &statement.place;
            page.heading(0, format!("{} of the loop at {file}:{line}:{column}", counted(copies.len(), "copy")))?;
            for outcome in copies.values().map(|copy| &copy.outcome).unique() {
                let alike = copies.values().filter(|copy| copy.outcome == *outcome).collect_vec();
                page.heading(1, &alike[0].title)?;
                alike[0].card.write(page)?;
                page.rows("likewise", cut(&alike[1..], limit, |copy| copy.title.clone()))?;
            }
            page.blank()?;
        }
        Ok(())
    }
}
