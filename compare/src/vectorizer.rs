//! What LLVM's loop vectorizer decides for each innermost loop, and why.
//!
//! Its remarks name only places in the source, which many loops share or lack. So each loop is given a place of its own:
//! a line in a file that does not exist.

use depan_ir::text::{Edits, attach};
use depan_ir::{ControlFlow, Function, LoopId, Module};
use itertools::Itertools;
use serde::Serialize;

const FILE: &str = "depan-loop";

/// The arguments with which `opt` writes its remarks on [`Survey::text`], whose places fit no debug information.
pub const OPT_ARGUMENTS: [&str; 7] = [
    "-disable-output",
    "-disable-verify",
    "-disable-upgrade-debug-info",
    "-passes=loop-vectorize",
    "-pass-remarks=loop-vectorize",
    "-pass-remarks-missed=loop-vectorize",
    "-pass-remarks-analysis=loop-vectorize",
];

/// What LLVM does with a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Outcome {
    /// It vectorizes it.
    Vectorized,
    /// It could, but expects no gain.
    Unprofitable,
    /// It does not know that it may, or cannot.
    Refused,
    /// It does not try, as in an `optnone` function.
    Skipped,
}

/// LLVM's decision on one loop.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Decision {
    /// What it does.
    pub outcome: Outcome,
    /// Its remarks.
    pub remarks: Vec<String>,
}

/// The innermost loops of some functions, marked for LLVM.
#[non_exhaustive]
pub struct Survey {
    /// The text to give to `opt`.
    pub text: String,
    /// Each loop, with the position of its function.
    pub loops: Vec<(usize, LoopId)>,
}

impl Survey {
    /// Marks the loops of `functions` in `text`, from which `module` was parsed.
    pub fn new(text: &str, module: &Module<'_>, functions: &[&Function<'_>]) -> Self {
        let mut edits = Edits::new(text);
        let mut loops = Vec::new();
        let first = module.unused_metadata_id().index();
        let mut nodes = vec![
            format!("!DIFile(filename: \"{FILE}\", directory: \"\")"),
            format!("distinct !DISubprogram(file: !{first}, spFlags: DISPFlagDefinition)"),
        ];
        for (position, function) in functions.iter().enumerate() {
            let flow = ControlFlow::new(function);
            for id in flow.loop_ids().filter(|&id| flow[id].children.is_empty()) {
                loops.push((position, id));
                let [place, node] = [0, 1].map(|ahead| format!("!{}", first + nodes.len() + ahead));
                let old = function[flow[id].latches[0]].loop_metadata.and_then(|old| module.metadata(old));
                let kept = old
                    .into_iter()
                    .flatten()
                    .skip(1)
                    .filter_map(|operand| Some(format!("!{}", operand.node()?.index())));
                nodes.push(format!("!DILocation(line: {}, scope: !{})", loops.len(), first + 1));
                nodes.push(format!(
                    "distinct !{{{}}}",
                    [node.clone(), place.clone()].into_iter().chain(kept).format(", ")
                ));
                for &block in flow.blocks_of(id) {
                    for value in function[block]
                        .instructions
                        .iter()
                        .map(|&value| &function[value])
                        .filter(|value| !value.text.is_empty())
                    {
                        let is_latch = value.op.is_terminator() && flow[id].latches.contains(&block);
                        let placed = attach(value.text, "!dbg", &place);
                        edits.replace(value.text, if is_latch { attach(&placed, "!llvm.loop", &node) } else { placed });
                    }
                }
            }
        }
        edits.insert_after(text, (first..).zip(nodes).map(|(number, node)| format!("\n!{number} = {node}")).join(""));
        Self { text: edits.apply(), loops }
    }

    /// The decision on each of its loops, from what `opt` wrote to standard error.
    pub fn read(&self, output: &str) -> Vec<Decision> {
        let remark = |line: &str| {
            let (place, text) = line.strip_prefix("remark: ")?.strip_prefix(FILE)?.split_once(": ")?;
            Some((place.split(':').nth(1)?.parse::<usize>().ok()?, text.trim().to_owned()))
        };
        let mut by_loop = output.lines().filter_map(remark).into_group_map();
        (1..=self.loops.len()).map(|line| Decision::of(&by_loop.remove(&line).unwrap_or_default())).collect()
    }
}

impl Decision {
    fn of(remarks: &[String]) -> Self {
        let says = |part: &str| remarks.iter().any(|remark| remark.contains(part));
        let outcome = if says("vectorized loop") {
            Outcome::Vectorized
        } else if says("vectorization is not beneficial") {
            Outcome::Unprofitable
        } else if remarks.is_empty() || says("explicitly disabled") && !says("cost-model") {
            Outcome::Skipped
        } else {
            Outcome::Refused
        };
        // The first sentence is the reason, and the rest is advice on pragmas.
        let reasons =
            remarks.iter().map(|remark| remark.trim_start_matches("loop not vectorized").trim_start_matches(": "));
        let reasons =
            reasons.filter_map(|reason| reason.split(". ").next()).filter(|reason| !reason.contains("interleaving"));
        Self { outcome, remarks: reasons.filter(|reason| !reason.is_empty()).unique().map(String::from).collect() }
    }
}
