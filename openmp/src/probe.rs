//! The compiler's check: the file is compiled with its directives in place.
//!
//! That finds the directives which do not compile. The IR then shows what OpenMP makes of the rest: whether the code of a loop
//! still reaches a global of which it should use a copy, whether a global is `threadprivate`, and whether a callee would share
//! its own work among the loop's threads.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use depan_ir::{Function, GlobalId, Module, Op, ValueId};
use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use crate::code::{functions_reached, globals_named};
use crate::proposal::Proposal;
use crate::runtime::acts_on_callers_team;
use crate::threads::name_in_source;
use crate::{LoopFile, NoDirective};

/// How often one file may be compiled for one kind of directive.
const MAX_COMPILATIONS: usize = 40;

pub(crate) struct Probe<'p, 'f> {
    file: &'p LoopFile<'f>,
    compilations: usize,
}

impl<'p, 'f> Probe<'p, 'f> {
    pub fn new(file: &'p LoopFile<'f>) -> Self {
        Self { file, compilations: 0 }
    }

    /// The outcome of each proposal. No two may be for one loop.
    pub fn check(&mut self, proposals: &[&Proposal]) -> Vec<Result<(), NoDirective>> {
        if proposals.is_empty() {
            return Vec::new();
        }
        let refusal = match self.try_together(proposals) {
            Ok(outcomes) => return outcomes,
            Err(refusal) => refusal,
        };
        // The file itself may be at fault, which a search for the directive to blame would take long to find.
        match self.try_together(&[]) {
            Ok(_) => self.search(proposals, refusal),
            Err(NoDirective::Refused(message)) => vec![Err(NoDirective::Unreadable(message)); proposals.len()],
            Err(other) => vec![Err(other); proposals.len()],
        }
    }

    /// Halves proposals that were refused together, until each refusal is that of one.
    fn search(&mut self, proposals: &[&Proposal], refusal: NoDirective) -> Vec<Result<(), NoDirective>> {
        if proposals.len() == 1 || refusal == NoDirective::NotChecked {
            return vec![Err(refusal); proposals.len()];
        }
        let (first, second) = proposals.split_at(proposals.len() / 2);
        let of_half = |half| self.try_together(half).unwrap_or_else(|refusal| self.search(half, refusal));
        [first, second].into_iter().flat_map(of_half).collect()
    }

    fn try_together(&mut self, proposals: &[&Proposal]) -> Result<Vec<Result<(), NoDirective>>, NoDirective> {
        if self.compilations == MAX_COMPILATIONS {
            return Err(NoDirective::NotChecked);
        }
        self.compilations += 1;
        let directives = proposals.iter().map(|proposal| (*proposal.lines.start(), &*proposal.text)).collect();
        let ir = self.file.compiler.compile_with_openmp(&self.file.source()?.with_directives(&directives));
        let ir = ir.map_err(NoDirective::Refused)?;
        let module = depan_ir::parse(&ir).map_err(|error| NoDirective::Refused(error.to_string()))?;
        let compiled = Compiled::new(&module);
        Ok(proposals.iter().map(|proposal| compiled.judge(proposal, self.file.module)).collect())
    }
}

/// Whether the code of some lines, or a callee, still names a global once the compiler has built a text with OpenMP.
pub(crate) fn reaches_original(file: &LoopFile<'_>, text: &str, lines: &RangeInclusive<u32>, global: GlobalId) -> bool {
    let Some(ir) = file.compiled_with_openmp(text) else { return true };
    let Ok(module) = depan_ir::parse(&ir) else { return true };
    let reached = Compiled::new(&module).reached_from(lines).0;
    reached.iter().any(|&own| module[own].name == file.module[global].name)
}

/// The file as the compiler built it with OpenMP.
struct Compiled<'m, 's> {
    module: &'m Module<'s>,
    /// By line of the source, the globals that its code names. A line without code has no entry.
    named_on_line: BTreeMap<u32, IndexSet<GlobalId>>,
    /// The symbols of the variables of which each thread has its own.
    per_thread: FxHashSet<&'m str>,
}

impl<'m, 's> Compiled<'m, 's> {
    fn new(module: &'m Module<'s>) -> Self {
        let mut named_on_line: BTreeMap<u32, IndexSet<GlobalId>> = BTreeMap::new();
        let mut per_thread: FxHashSet<&str> =
            module.globals.iter().filter(|global| global.is_thread_local).map(|global| &*global.name).collect();
        for function in &module.functions {
            for instruction in function.instructions() {
                let globals = globals_named(function, instruction);
                if callee_name(function, instruction).is_some_and(|name| name.starts_with("__kmpc_threadprivate")) {
                    per_thread.extend(globals.iter().map(|&global| &*module[global].name));
                }
                // What a function that is always inlined names counts for the line that calls it.
                let calls = std::iter::successors(function[instruction].location, |&node| module.inlined_at(node));
                for location in calls.filter_map(|node| module.location(node)) {
                    named_on_line.entry(location.line).or_default().extend(&globals);
                }
            }
        }
        Self { module, named_on_line, per_thread }
    }

    /// The globals that some lines and their callees name, and those callees.
    fn reached_from(&self, lines: &RangeInclusive<u32>) -> (IndexSet<GlobalId>, Vec<&'m Function<'s>>) {
        let named = self.named_on_line.range(lines.clone()).flat_map(|(_, globals)| globals);
        let mut reached: IndexSet<GlobalId> = named.copied().collect();
        let callees = functions_reached(self.module, reached.clone());
        for callee in &callees {
            reached.extend(callee.instructions().flat_map(|instruction| globals_named(callee, instruction)));
        }
        (reached, callees)
    }

    /// `analysed` is the module that the proposal speaks of.
    fn judge(&self, proposal: &Proposal, analysed: &Module<'_>) -> Result<(), NoDirective> {
        let symbol = |global: GlobalId| &*analysed[global].name;
        if let Some(&global) = proposal.used_globals.iter().find(|&&global| self.per_thread.contains(symbol(global))) {
            return Err(NoDirective::DependsOnThread(name_in_source(analysed, global)));
        }
        if self.named_on_line.range(proposal.lines.clone()).next().is_none() {
            return Err(NoDirective::Refused("it makes no code for the loop".into()));
        }
        let (reached, callees) = self.reached_from(&proposal.lines);
        if callees.into_iter().any(shares_work_of_caller) {
            return Err(NoDirective::CalleeSharesWork);
        }
        let is_reached =
            |&&copied: &&GlobalId| reached.iter().any(|&global| self.module[global].name == symbol(copied));
        match proposal.copied_globals.iter().find(is_reached) {
            Some(&global) => Err(NoDirective::ReachedOtherwise(name_in_source(analysed, global))),
            None => Ok(()),
        }
    }
}

/// Whether a function has an OpenMP construct outside any parallel region of its own. The compiler moves such a region to a
/// function with a dot in its name.
fn shares_work_of_caller(function: &Function<'_>) -> bool {
    let mut callees = function.instructions().filter_map(|instruction| callee_name(function, instruction));
    !function.name.contains('.') && callees.any(acts_on_callers_team)
}

fn callee_name<'s>(function: &Function<'s>, instruction: ValueId) -> Option<&'s str> {
    let Op::Call(call) = &function[instruction].op else { return None };
    call.callee_name
}
