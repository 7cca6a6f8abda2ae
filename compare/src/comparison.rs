//! Sets the two answers for each pair of a function side by side.

use depan::{AccessId, Analyser, Dependence, Options, Reason};
use depan_ir::lines::one_line;
use depan_ir::{ControlFlow, Function, Module};
use itertools::Itertools;
use serde::Serialize;

use crate::class::{Class, Summary};
use crate::listing;
use crate::reader::Section;
use crate::refute::{self, Dispute, Finding, Replay};
use crate::region::Answer;

/// One pair.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// The access that comes first in the text.
    pub src: Side,
    /// The other access, or the same.
    pub dst: Side,
    /// How the answers relate.
    pub class: Class,
    /// LLVM's result, as printed.
    pub llvm: String,
    /// The run-time assumptions under which LLVM gives that result.
    pub llvm_assumptions: Vec<String>,
    /// One line for each of depan's dependences.
    pub depan: Vec<String>,
    /// Why depan's vectors may be too wide.
    pub reason: Option<&'static str>,
    /// Why two reads count as independent, although they may share a byte.
    pub apart_if_written: Option<&'static str>,
    /// The run that refutes LLVM.
    pub refutation: Option<Replay>,
    /// A run that contradicts LLVM as far as it was followed.
    pub unfinished_run: Option<Replay>,
}

/// An access of a pair.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Side {
    /// Its id in depan's analysis.
    pub id: AccessId,
    /// Its text, on one line.
    pub instruction: String,
}

/// The outcome for one function.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Comparison {
    /// How many pairs are in each class, listed or not.
    pub summary: Summary,
    /// LLVM's pairs that have a marker or a promoted slot in them.
    pub left_out: u64,
    /// The pairs of the [listed](Settings::listed) classes, in LLVM's order.
    pub rows: Vec<Row>,
}

/// How to compare.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// How many instructions to interpret, for each function, in search of runs that refute LLVM.
    pub search_steps: u64,
    /// The classes whose pairs get a [`Row`]; by default, all.
    pub listed: Vec<Class>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { search_steps: 8_000_000, listed: Class::ALL.to_vec() }
    }
}

/// Compares depan's answers for `function` with `section`, or says why that is not about this function.
pub fn compare(
    module: &Module<'_>,
    function: &Function<'_>,
    section: &Section<'_>,
    settings: &Settings,
) -> Result<Comparison, String> {
    let instructions = listing::identify(function, &section.instructions)?;
    let flow = ControlFlow::new(function);
    let mut analyser = Analyser::new(module, function, &flow, &all_pairs(Options::default()));
    let analysis = analyser.analyse();
    let analysed = listing::analysed(&analysis);
    let accesses = instructions.iter().map(|id| analysed.get(id.as_ref()?).copied()).collect_vec();
    let pairs = accesses.iter().enumerate().flat_map(|(i, a)| accesses[i..].iter().map(move |&b| a.zip(b)));

    let mut classed = Vec::new();
    let mut disputes = Vec::new();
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
    let mut findings = subject.refute(&mut analyser, &disputes, settings.search_steps);

    let left_out = (section.verdicts.len() - classed.len()) as u64;
    let mut comparison = Comparison { summary: Summary::default(), left_out, rows: Vec::new() };
    for (pair, verdict, class) in classed {
        let (refutation, unfinished_run) = match findings.remove(&pair) {
            Some(Finding::Refuted(replay)) => (Some(replay), None),
            Some(Finding::Unfinished(replay)) => (None, Some(replay)),
            None => (None, None),
        };
        let class = if refutation.is_some() { Class::LlvmRefuted } else { class };
        comparison.summary.add(class);
        if settings.listed.contains(&class) {
            let [src, dst] =
                pair.map(|id| Side { id, instruction: one_line(function[analysis[id].instruction].text).into() });
            let Answer { dependences, apart_if_written, .. } = Answer::new(&analyser, &analysis, src.id, dst.id);
            comparison.rows.push(Row {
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

/// A dependence in a few words, such as `flow dst -> src [4 <]`.
fn describe(dependence: &Dependence, src: AccessId) -> String {
    let vectors = dependence.vectors.iter().map(|vector| {
        let levels = vector.direction.iter().zip(&vector.distance);
        let mut levels = levels.map(|(sign, distance)| distance.map_or(sign.name().into(), |d| d.to_string()));
        format!("[{}]{}", levels.join(" "), if vector.unless.is_empty() { "" } else { "?" })
    });
    let [from, to] = [dependence.source, dependence.sink].map(|id| if id == src { "src" } else { "dst" });
    format!("{} {from} -> {to} {}", dependence.kind.name(), vectors.format(" "))
}

/// `options`, changed to ask what LLVM is asked: only the graph, of all pairs of a function, reads included.
pub fn all_pairs(mut options: Options) -> Options {
    options.scope = depan::Scope::Function;
    options.input_dependences = true;
    options.graph_only = true;
    options.omit_subscripts = true;
    options
}
