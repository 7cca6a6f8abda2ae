//! Writes an analysis in the format of `opt -passes='print<da>'` in LLVM 22.

use std::cell::OnceCell;
use std::io::{self, Write};

use depan::{AccessId, Analyser, Analysis, Reason};
use depan_ir::{ControlFlow, Function, LoopId, Module, Op, ValueId};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::listing;
use crate::region::{Answer, Region, Span};
use crate::spelling::Spelling;

/// Writes depan's answer for every pair that LLVM would, in the format of LLVM 22's `print<da>`.
///
/// `analysis` must come from `analyser`, and that must have the options of [`all_pairs`](crate::all_pairs): any pair that
/// it left out would read as independent.
///
/// # Errors
///
/// If `out` fails.
pub fn print(
    module: &Module<'_>,
    function: &Function<'_>,
    flow: &ControlFlow,
    analyser: &Analyser<'_>,
    analysis: &Analysis,
    out: &mut dyn Write,
) -> io::Result<()> {
    writeln!(out, "Printing analysis 'Dependence Analysis' for function '{}':", function.name)?;
    let analysed = listing::analysed(analysis);
    let side = |id| Side { instruction: id, access: analysed.get(&id).copied(), varies_in: OnceCell::new() };
    let spelling = Spelling::new(module, function);
    let sides = listing::paired(function).into_iter().map(|id| (side(id), spelling.of(id)));
    let sides = sides.collect_vec();
    let printer = Printer { function, flow, analyser, analysis };
    for (position, (source, source_text)) in sides.iter().enumerate() {
        for (destination, destination_text) in &sides[position..] {
            let result = printer.result(source, destination);
            writeln!(out, "Src:  {source_text} --> Dst:  {destination_text}\n  da analyze - {result}!")?;
        }
    }
    Ok(())
}

struct Side {
    instruction: ValueId,
    /// `None` for a marker or promoted slot.
    access: Option<AccessId>,
    varies_in: OnceCell<FxHashSet<LoopId>>,
}

struct Printer<'a, 's> {
    function: &'a Function<'a>,
    flow: &'a ControlFlow,
    analyser: &'a Analyser<'s>,
    analysis: &'a Analysis,
}

impl Printer<'_, '_> {
    fn result(&self, source: &Side, destination: &Side) -> String {
        let Some((first, second)) = source.access.zip(destination.access) else {
            // Nothing else can reach a promoted slot. How its own accesses and markers depend is not worked out.
            let slot = |side: &Side| self.function.promoted_access(side.instruction).map(|access| access.pointer);
            let is_apart = slot(source) != slot(destination)
                && [source, destination].iter().all(|side| side.access.is_some() || slot(side).is_some());
            return if is_apart { "none" } else { "confused" }.into();
        };
        let answer = Answer::new(self.analyser, self.analysis, first, second);
        let regions = answer.regions(false);
        if regions.is_empty() {
            return "none".into();
        }
        let loops = self.analysis.common_loops(first, second);
        let mut entries = (0..loops.len()).map(|level| entry(&regions, level, first == second)).collect_vec();
        let mut reasons = answer.dependences.iter().filter_map(|dependence| dependence.reason);
        if entries.iter().all(|entry| entry == "*")
            && reasons.any(|reason| matches!(reason, Reason::MayAlias | Reason::Call | Reason::Ordering))
        {
            return "confused".into();
        }

        let varying = self.varies_in(source) | self.varies_in(destination);
        for (entry, _) in entries.iter_mut().zip(&loops).filter(|(entry, id)| *entry == "*" && !varying.contains(id)) {
            *entry = "S".into();
        }
        let is_consistent = varying.iter().all(|id| loops.contains(id))
            && entries.iter().all(|entry| entry == "S" || entry.parse::<i128>().is_ok());
        let [a, b] = [first, second].map(|id| &self.analysis[id]);
        let kind = match (a.writes, b.writes) {
            (true, _) if b.reads => "flow",
            (true, _) => "output",
            (false, true) => "anti",
            (false, false) => "input",
        };
        let in_one_iteration = first != second && regions.iter().any(|region| region.contains(std::iter::repeat(0)));
        let prefix = if is_consistent { "consistent " } else { "" };
        format!("{prefix}{kind} [{}{}]", entries.join(" "), if in_one_iteration { "|<" } else { "" })
    }

    /// The loops whose iteration an address may depend on.
    fn varies_in<'s>(&self, side: &'s Side) -> &'s FxHashSet<LoopId> {
        side.varies_in.get_or_init(|| {
            let op = &self.function[side.instruction].op;
            let mut pending = op.access().map_or(op.operands().to_vec(), |access| vec![access.pointer]);
            let mut seen = FxHashSet::default();
            let mut loops = FxHashSet::default();
            while let Some(id) = pending.pop() {
                let value = &self.function[id];
                let Some(block) = value.block else { continue };
                if !seen.insert(id) {
                    continue;
                }
                let innermost = self.flow.loop_of(block);
                match value.op {
                    Op::Phi(_) if innermost.is_some_and(|id| self.flow[id].header == block) => loops.extend(innermost),
                    Op::Binary { .. } | Op::Cast { .. } | Op::Gep { .. } | Op::ICmp { .. } | Op::Select { .. } => {}
                    _ => loops.extend(self.flow.nest_of(block)),
                }
                pending.extend(value.op.operands());
            }
            loops
        })
    }
}

/// The one entry that covers `regions` at `level`.
fn entry(regions: &[Region], level: usize, is_self_pair: bool) -> String {
    let spans = || regions.iter().map(|region| region.0[level]);
    if let Ok(span) = spans().all_equal_value()
        && span.min == span.max
    {
        return span.min.to_string();
    }
    // An instance meets itself, and LLVM counts that once there is any dependence.
    let occurs = |sign| is_self_pair && sign == Span::ZERO || spans().any(|span| span.intersection(sign).is_some());
    let signs = [('<', Span::POSITIVE), ('=', Span::ZERO), ('>', Span::NEGATIVE)];
    let signs: String = signs.into_iter().filter(|&(_, sign)| occurs(sign)).map(|(name, _)| name).collect();
    if signs == "<=>" { "*".into() } else { signs }
}
