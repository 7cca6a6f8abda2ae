//! Sets the two answers for each pair of a function side by side.

use depan::{Analyser, Dependence, Options, Reason};
use depan_ir::{ControlFlow, Function, Module};
use itertools::Itertools;
use serde::Serialize;

use super::class::{Class, Summary};
use super::listing;
use super::reader::Section;
use super::refute::{self, Dispute, Finding, Replay};
use super::region::Answer;
use crate::lines::one_line;

/// One pair.
#[derive(Serialize)]
pub struct Row {
    pub input: String,
    pub function: String,
    /// The access that comes first in the text.
    pub src: Side,
    pub dst: Side,
    pub class: Class,
    /// LLVM's result, as printed.
    pub llvm: String,
    pub llvm_assumptions: Vec<String>,
    /// One line for each of depan's dependences.
    pub depan: Vec<String>,
    /// Why depan's vectors may be too wide.
    pub reason: Option<&'static str>,
    /// Why two reads count as independent, although they may share a byte.
    pub apart_if_written: Option<&'static str>,
    pub refutation: Option<Replay>,
    /// A run that contradicts LLVM as far as it was followed.
    pub unfinished_run: Option<Replay>,
}

/// An access of a pair.
#[derive(Serialize)]
pub struct Side {
    pub id: usize,
    pub instruction: String,
}

/// The outcome for one function.
#[derive(Serialize)]
pub struct Comparison {
    pub input: String,
    pub name: String,
    pub summary: Summary,
    /// LLVM's pairs that have a marker or a promoted slot in them.
    pub left_out: u64,
    #[serde(skip)]
    pub rows: Vec<Row>,
}

/// What to compare a function with, and how.
pub struct Task<'a> {
    pub input: &'a str,
    pub options: &'a Options,
    /// Instructions that the interpreter may run for each function.
    pub search_steps: u64,
    /// The classes whose rows are wanted.
    pub shown: &'a [Class],
}

impl Task<'_> {
    /// Compares depan's answers for `function` with `section`, or says why that is not about this function.
    pub fn run(
        &self,
        module: &Module<'_>,
        function: &Function<'_>,
        section: &Section<'_>,
    ) -> Result<Comparison, String> {
        let instructions = listing::identify(function, &section.instructions)?;
        let flow = ControlFlow::new(function);
        let mut analyser = Analyser::new(module, function, &flow, self.options);
        let analysis = analyser.analyse();
        let analysed = listing::analysed(&analysis);
        let accesses = instructions.iter().map(|id| analysed.get(id.as_ref()?).copied()).collect_vec();
        let pairs = accesses.iter().enumerate().flat_map(|(i, a)| accesses[i..].iter().map(move |&b| a.zip(b)));

        let (mut classed, mut disputes) = (Vec::new(), Vec::new());
        for (pair, verdict) in pairs.zip(&section.verdicts) {
            let Some((first, second)) = pair else { continue };
            let depth = analysis.common_loops(first, second).len();
            let excluded = verdict.claim.excluded(depth, first == second).ok_or_else(|| {
                format!("`{}` on line {} is about a pair with {depth} common loops", verdict.text, verdict.line)
            })?;
            // An answer under assumptions is set against depan's under its checks, and no run can refute it.
            let is_assumed = !verdict.assumptions.is_empty();
            let kept = Answer::new(&analyser, &analysis, first, second).regions(is_assumed);
            let class = Class::of(&kept, &excluded, depth, first == second);
            if matches!(class, Class::LlvmTighter | Class::Incomparable) && !is_assumed {
                disputes.push(Dispute { accesses: [first, second], kept, excluded });
            }
            classed.push(([first, second], verdict, class));
        }
        let subject = refute::Subject { module, function, flow: &flow, analysis: &analysis };
        let mut findings = subject.refute(&mut analyser, &disputes, self.search_steps);

        let (input, name) = (self.input.to_owned(), function.name.to_string());
        let left_out = (section.verdicts.len() - classed.len()) as u64;
        let mut comparison = Comparison { input, name, summary: Summary::default(), left_out, rows: Vec::new() };
        for (pair, verdict, class) in classed {
            let (refutation, unfinished_run) = match findings.remove(&pair) {
                Some(Finding::Refuted(replay)) => (Some(replay), None),
                Some(Finding::Unfinished(replay)) => (None, Some(replay)),
                None => (None, None),
            };
            let class = if refutation.is_some() { Class::LlvmRefuted } else { class };
            comparison.summary.add(class);
            if self.shown.contains(&class) {
                let [src, dst] = pair.map(|id| Side {
                    id,
                    instruction: one_line(function[analysis.accesses[id].instruction].text).into(),
                });
                let Answer { dependences, apart_if_written, .. } = Answer::new(&analyser, &analysis, src.id, dst.id);
                comparison.rows.push(Row {
                    input: comparison.input.clone(),
                    function: comparison.name.clone(),
                    llvm: verdict.text.into(),
                    llvm_assumptions: verdict.assumptions.iter().map(|&text| text.into()).collect(),
                    depan: dependences.iter().map(|dependence| describe(dependence, src.id)).collect(),
                    reason: dependences.iter().find_map(|dependence| dependence.reason).map(Reason::name),
                    apart_if_written,
                    src,
                    dst,
                    class,
                    refutation,
                    unfinished_run,
                });
            }
        }
        Ok(comparison)
    }
}

/// A dependence in a few words, such as `flow dst -> src [4 <]`.
fn describe(dependence: &Dependence, src: usize) -> String {
    let vectors = dependence.vectors.iter().map(|vector| {
        let levels = vector.direction.iter().zip(&vector.distance);
        let mut levels = levels.map(|(sign, distance)| distance.map_or(sign.name().into(), |d| d.to_string()));
        format!("[{}]{}", levels.join(" "), if vector.unless.is_empty() { "" } else { "?" })
    });
    let [from, to] = [dependence.source, dependence.sink].map(|id| if id == src { "src" } else { "dst" });
    format!("{} {from} -> {to} {}", dependence.kind.name(), vectors.format(" "))
}
