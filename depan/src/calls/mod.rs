//! What the callees of a loop do, from their bodies.
//!
//! # Why it holds of the calls
//!
//! A second scenario is of a copy of the function in which those calls are inlined, and which does what the function does.
//! Each instance of a call is the instances of its callee's accesses, so their [edges] with any access cover the call's.
//! The callee's own stack objects last for one call, and join no two. A [plan](plans) for a loop of the copy is one for
//! the function's, if its checks and variables can be put in the caller's terms.

mod choice;
mod edges;
mod inlining;
mod plans;

use depan_ir::{LoopId, ValueId};
use depan_scev::Scev;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::access::{Accesses, Coverage, Entries};
use crate::limits::Reached;
use crate::loops::analysis::LoopAnalysis;
use crate::loops::plans::{NestBudget, Planned};
use crate::loops::scenario::Scenario;
use crate::loops::scheduler::{Draft, Scheduler};
use crate::loops::uses::Uses;
use crate::report::{Licence, Options, Scope};
use inlining::Inlining;

pub(crate) use edges::{CallEdges, Causes};

/// What the bodies of callees say of one function.
#[derive(Default)]
pub(crate) struct Callees {
    pub edges: CallEdges,
    /// The parallel plans of loops with calls.
    pub plans: FxHashMap<LoopId, Draft>,
    pub reached: Reached,
}

impl Callees {
    /// Looks into the callees of each loop whose calls are all known, by their bodies or by their attributes.
    pub fn of(scev: &mut Scev<'_>, caller: &Scenario<'_>, causes: Causes) -> Callees {
        if caller.options.graph_only {
            return Callees::default();
        }
        let chosen = choice::choose(scev, caller);
        let mut callees =
            Callees { edges: CallEdges::new(causes), plans: FxHashMap::default(), reached: chosen.reached };
        if let Some(inlining) = Inlining::of(caller.accesses, chosen.calls) {
            callees.analyse_copy(&inlining, &chosen.loops, caller.options);
        }
        callees
    }

    /// `chosen` are the outermost loops of the caller whose calls have been inlined.
    fn analyse_copy(&mut self, inlining: &Inlining<'_>, chosen: &[LoopId], options: &Options) {
        let mut options = options_for_copy(options);
        let (mut accesses, mut scev) = find_accesses(inlining, chosen, &mut options);
        let uses = Uses::new(inlining.function(), &inlining.flow, &options.limits);
        let loops = choice::worth_testing(&scev, inlining, &accesses, &uses, chosen);
        if chosen.iter().any(|id| !loops.contains(id)) {
            let members = loops.iter().flat_map(|&id| accesses.layout.inside(inlining.loop_in_copy(id)));
            let members = members.copied().sorted().dedup().collect_vec();
            accesses = accesses.restricted(&mut scev, &members, Entries::All, &options.limits);
        }
        let scenario = Scenario::new(&mut scev, &accesses, &uses, &options);

        let mut budget = NestBudget::default();
        for &id in &loops {
            let is_outermost = !loops.iter().any(|&other| other != id && inlining.caller_flow().encloses(other, id));
            if is_outermost {
                self.edges.add_loop(&mut scev, inlining, &scenario, id);
            }
            if may_have_plan(inlining, &accesses, id) {
                let analysis = LoopAnalysis::new(&mut scev, &scenario, inlining.loop_in_copy(id));
                let planned = Planned::find(&mut scev, &Scheduler::new(&analysis), &mut budget);
                self.reached |= planned.reached;
                if let Some(plan) = planned.parallel
                    && let Some(plan) = plans::in_callers_terms(&scev, inlining, &analysis.graph, plan, id)
                {
                    self.plans.insert(id, plan);
                }
            }
        }
        self.reached |= scenario.reached | uses.limits_reached();
    }
}

fn options_for_copy(options: &Options) -> Options {
    let mut options =
        Options { scope: Scope::Nest, omit_subscripts: true, input_dependences: false, ..options.clone() };
    // The programmer's promise speaks of the calls, which the copy no longer has.
    options.licences.retain(|&licence| licence != Licence::ParallelAccesses);
    options
}

/// The accesses of the copy that are in the chosen loops, and the copy's core.
///
/// Flang's TBAA tags hold only as long as no call may move an allocation, which the copy would hide. So if the caller or a callee
/// has such tags, this also turns TBAA off in the `options`.
fn find_accesses<'c>(inlining: &'c Inlining<'_>, chosen: &[LoopId], options: &mut Options) -> (Accesses<'c>, Scev<'c>) {
    let (module, copy, flow) = (inlining.caller.names.module, inlining.function(), &inlining.flow);
    let is_chosen = |instruction: ValueId| {
        copy[instruction]
            .block
            .is_some_and(|block| chosen.iter().any(|&id| flow.contains(inlining.loop_in_copy(id), block)))
    };
    options.ignore_tbaa |= inlining.caller.aliasing.memory.has_fortran_tags();
    let (accesses, scev) = Accesses::find(module, copy, flow, options, Coverage::default(), is_chosen);
    if !accesses.aliasing.memory.has_fortran_tags() {
        return (accesses, scev);
    }
    options.ignore_tbaa = true;
    Accesses::find(module, copy, flow, options, Coverage::default(), is_chosen)
}

/// Whether a plan for the copy of a loop could be one for the caller's loop `id`.
fn may_have_plan(inlining: &Inlining<'_>, accesses: &Accesses<'_>, id: LoopId) -> bool {
    let in_copy = inlining.loop_in_copy(id);
    let has_volatile_or_atomic = accesses.sites_inside(in_copy).any(|site| site.location.ordered);
    let callees_add_exits = inlining.flow[in_copy].exits.len() != inlining.caller_flow()[id].exits.len();
    !has_volatile_or_atomic && !callees_add_exits
}
