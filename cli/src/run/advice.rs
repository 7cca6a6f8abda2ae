//! Notices input that was compiled in a way that hides the loops of its source, or that lacks a part of its program.

use std::sync::atomic::{AtomicUsize, Ordering};

use depan::demangle::demangled_path;
use depan_ir::{LoopId, Module, Op};

use crate::diagnostic::note;
use crate::names::counted;
use crate::report::Subject;

/// The ends of the names of the C++ and Rust functions that loops go through until they are inlined.
const ACCESSORS: [&str; 7] =
    ["operator[]", "operator++", "operator*", "operator()", ">::next", ">::index", ">::index_mut"];

/// How many loops of one input show each sign.
#[derive(Default)]
pub struct Advice {
    vectorized: AtomicUsize,
    unrolled: AtomicUsize,
    uninlined: AtomicUsize,
}

impl Advice {
    pub fn inspect(&self, subject: &Subject<'_>) {
        let Subject { module, function, flow, .. } = subject;
        let marks: Vec<_> = flow.loop_ids().map(|id| module.loop_marks(function, flow, id)).collect();
        // The unroller marks the remainder that it leaves, whereas `-O1` and `-fno-unroll-loops` mark every loop of the
        // source. The loops of OpenMP are the compiler's own, and never marked.
        let node =
            |id: LoopId| flow[id].latches.iter().find_map(|&latch| module.metadata(function[latch].loop_metadata?));
        let may_unroll = flow.loop_ids().any(|id| !marks[id.index()].unroll_disabled && node(id).is_some());
        let is_optimized = !function.values.iter().any(|value| value.promoted);
        for (id, marks) in flow.loop_ids().zip(&marks) {
            let header = &function[flow[id].header].name;
            let has_only_that_mark = marks.unroll_disabled && node(id).is_some_and(|operands| operands.len() == 2);
            let is_remainder = is_optimized
                && (header.contains(".epil") || header.contains(".prol") || has_only_that_mark && may_unroll);
            self.vectorized.fetch_add(marks.vectorized.into(), Ordering::Relaxed);
            self.unrolled.fetch_add((is_remainder && !marks.vectorized).into(), Ordering::Relaxed);
            self.uninlined.fetch_add(calls_accessor(subject, id).into(), Ordering::Relaxed);
        }
    }

    /// In a project, a file without functions is nothing unusual.
    pub fn print(self, input: &str, module: &Module<'_>, expects_functions: bool) {
        if module.functions.is_empty() && expects_functions {
            note(format!("{input} defines no functions; docs/getting-ir.md says how to make a compiler emit them"));
        }
        let signs = [
            (self.vectorized, "already vectorized", "distances count vector iterations"),
            (self.unrolled, "left over from unrolling, it seems", "distances may count unrolled iterations"),
            (
                self.uninlined,
                "calling iterators or indexing functions that are not inlined",
                "their accesses are hidden",
            ),
        ];
        for (count, sign, effect) in signs {
            if let count @ 1.. = count.into_inner() {
                let loops = counted(count, "loop");
                note(format!("{input} has {loops} {sign}, so {effect}; docs/getting-ir.md has the compiler flags"));
            }
        }
    }
}

/// Says why linked inputs that define `main` are not taken for the whole program.
pub fn note_gaps(modules: &[Module<'_>]) {
    let gaps = depan_ir::gaps(modules);
    let Some(first) = gaps.first() else { return };
    let others = if gaps.len() > 1 { format!(" (and {})", counted(gaps.len() - 1, "more symbol")) } else { "".into() };
    note(format!("{first}{others}; --link takes it that code outside the inputs may call into them"));
}

fn calls_accessor(Subject { function, flow, .. }: &Subject<'_>, id: LoopId) -> bool {
    let outside_inner_loops = flow.blocks_of(id).iter().filter(|&&block| flow.loop_of(block) == Some(id));
    outside_inner_loops.flat_map(|&block| &function[block].instructions).any(|&instruction| {
        let Op::Call(call) = &function[instruction].op else { return false };
        let path = call.callee_name.and_then(|name| demangled_path(name.trim_matches('"')));
        path.is_some_and(|path| ACCESSORS.iter().any(|accessor| path.ends_with(accessor)))
    })
}
