//! Sets the two answers for each pair of a function side by side.

use std::ops::AddAssign;

use depan::{Analyser, Dependence, Options, Reason};
use depan_ir::{ControlFlow, Function, Module};
use itertools::Itertools;
use serde::Serialize;

use super::listing;
use super::reader::Section;
use super::refute::{self, Dispute, Finding, Replay};
use super::region::{Answer, Region, Span};

/// How the two answers for a pair relate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    /// Both keep the same distances
    Equal,
    /// depan rules out more
    #[value(alias = "depan_tighter")]
    DepanTighter,
    /// LLVM rules out more, and no run was found that contradicts it
    #[value(alias = "llvm_tighter")]
    LlvmTighter,
    /// Each rules out something that the other keeps
    Incomparable,
    /// A well-defined run has a dependence that LLVM rules out
    #[value(alias = "llvm_refuted")]
    LlvmRefuted,
}

impl Class {
    pub const ALL: [Self; 5] =
        [Self::Equal, Self::DepanTighter, Self::LlvmTighter, Self::Incomparable, Self::LlvmRefuted];

    pub fn title(self) -> &'static str {
        ["equal", "depan tighter", "LLVM tighter", "incomparable", "LLVM refuted"][self as usize]
    }

    /// `kept` is what depan allows, and `excluded` what LLVM rules out.
    fn of(kept: &[Region], excluded: &[Region], depth: usize, is_self_pair: bool) -> Self {
        let llvm_rules_out_more = kept.iter().cartesian_product(excluded).any(|(a, b)| a.intersection(b).is_some());
        // An instance does not depend on itself, so ruling that out is no gain.
        let same_instance = is_self_pair.then(|| Region::uniform(Span::ZERO, depth));
        let cover = excluded.iter().chain(kept).cloned().chain(same_instance).collect_vec();
        match (llvm_rules_out_more, !Region::uniform(Span::ALL, depth).is_covered_by(&cover)) {
            (false, false) => Self::Equal,
            (false, true) => Self::DepanTighter,
            (true, false) => Self::LlvmTighter,
            (true, true) => Self::Incomparable,
        }
    }
}

/// The number of pairs in each class.
#[derive(Clone, Copy, Debug, Default)]
pub struct Summary([u64; Class::ALL.len()]);

impl Summary {
    pub fn count(&self, class: Class) -> u64 {
        self.0[class as usize]
    }

    pub fn total(&self) -> u64 {
        self.0.iter().sum()
    }
}

impl AddAssign for Summary {
    fn add_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(count, more)| *count += more);
    }
}

impl Serialize for Summary {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(Class::ALL.into_iter().zip(self.0))
    }
}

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
            comparison.summary.0[class as usize] += 1;
            if self.shown.contains(&class) {
                let [src, dst] =
                    pair.map(|id| Side { id, instruction: function[analysis.accesses[id].instruction].text.into() });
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

#[cfg(test)]
mod tests {
    use super::super::claim::Claim;
    use super::*;

    fn class(llvm: &str, depan: &[Span], is_self_pair: bool) -> Class {
        let kept = depan.iter().map(|&span| Region(vec![span])).collect_vec();
        Class::of(&kept, &Claim::parse(llvm).unwrap().excluded(1, is_self_pair).unwrap(), 1, is_self_pair)
    }

    #[test]
    fn answers_are_compared_as_sets_of_distances() {
        assert_eq!(class("anti [-4]", &[Span::only(-4)], false), Class::Equal);
        assert_eq!(class("anti [<=|<]", &[Span::ZERO, Span::POSITIVE], false), Class::Equal);
        assert_eq!(class("confused", &[Span::NEGATIVE, Span::ZERO, Span::POSITIVE], false), Class::Equal);
        assert_eq!(class("anti [>]", &[Span::only(-4)], false), Class::DepanTighter);
        assert_eq!(class("anti [-4]", &[Span::NEGATIVE], false), Class::LlvmTighter);
        assert_eq!(class("none", &[Span::ZERO], false), Class::LlvmTighter);
        assert_eq!(class("anti [4]", &[Span::only(-4)], false), Class::Incomparable);
    }

    #[test]
    fn an_instance_meeting_itself_counts_for_nothing() {
        assert_eq!(class("output [0]", &[], true), Class::Equal);
        assert_eq!(class("output [S]", &[Span::NEGATIVE, Span::POSITIVE], true), Class::Equal);
        assert_eq!(class("output [0|<]", &[], false), Class::DepanTighter);
    }
}
