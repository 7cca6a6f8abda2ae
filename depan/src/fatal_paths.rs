//! The parallel plans of loops that may end the program, for whoever vouches that they will not.
//!
//! # Why such a plan holds
//!
//! It is a plan for a copy of the program without the [fatal paths](depan_ir::Module::without_fatal_paths). In a run that takes
//! none of those, the copy does just what the program does.

use depan_ir::{ControlFlow, Function, LoopId, Module, ValueId};
use indexmap::IndexSet;
use itertools::Itertools;

use crate::access::Accesses;
use crate::dependence::Analysis;
use crate::report::{Check, CheckId, Licence, Need, Options, ParallelPlan, Scope};

/// Without the licence, the analysis only serves a hint. That is not worth it for callees of more values than this.
const MAX_VALUES_FOR_HINT: usize = 1_000;

/// Analyses the nests of some loops.
type AnalyseNests = for<'a> fn(&'a Module<'a>, &'a Function<'a>, &'a ControlFlow, &Options, Vec<LoopId>) -> Analysis;

/// Gives the loops of `analysis` the plans that the licence allows, or else names the licence.
pub(crate) fn add_plans(
    accesses: &Accesses<'_>,
    options: &Options,
    analysis: &mut Analysis,
    mut number: impl FnMut(Check) -> CheckId,
    analyse_nests: AnalyseNests,
) {
    let (module, function, flow) = (accesses.names.module, accesses.names.function, accesses.names.flow);
    let is_licensed = options.licences.contains(&Licence::NoExit);
    let lacks_plan = |&id: &LoopId| accesses.coverage.is_judged(id) && analysis[id].plans.parallel.is_none();
    let mut loops = (0..analysis.loops.len()).map(LoopId::new).filter(lacks_plan).collect_vec();
    if loops.is_empty() || !module.may_end_program() {
        return;
    }
    let is_fatal = module.fatal_blocks(function);
    let most_values = if is_licensed { usize::MAX } else { MAX_VALUES_FOR_HINT };
    let mut run_in_loops = Vec::new();
    loops.retain(|&id| {
        let blocks = flow.blocks_of(id).iter().copied();
        let has_own_path = blocks.clone().flat_map(|block| flow.successors(block)).any(|way| is_fatal[way.index()]);
        let instructions = blocks
            .filter(|block| !is_fatal[block.index()])
            .flat_map(|block| function[block].instructions.iter().copied());
        let Some(callees) = callees(module, function, instructions, most_values) else { return false };
        let has_path = has_own_path || callees.iter().any(|callee| module.fatal_blocks(callee).contains(&true));
        let may_gain = has_path && !is_fatal[flow[id].header.index()];
        run_in_loops.extend(callees.into_iter().filter(|_| may_gain));
        may_gain
    });
    if loops.is_empty() {
        return;
    }

    let pruned = &module.without_fatal_paths(function, &run_in_loops);
    let copy = &pruned.functions[0];
    let flow_of_copy = ControlFlow::new(copy);
    let in_copy =
        |id: LoopId| flow_of_copy.loop_of(flow[id].header).filter(|&own| flow_of_copy[own].header == flow[id].header);
    let options = Options { scope: Scope::Nest, omit_subscripts: true, input_dependences: false, ..options.clone() };
    let of_copy =
        analyse_nests(pruned, copy, &flow_of_copy, &options, loops.iter().filter_map(|&id| in_copy(id)).collect());
    for id in loops {
        let Some(found) = in_copy(id).map(|own| &of_copy[own].plans) else { continue };
        let plans = &mut analysis.loops[id.index()].plans;
        match &found.parallel {
            Some(plan) if is_licensed => {
                plans.parallel = in_original_terms(plan.clone(), (&of_copy, &flow_of_copy), accesses, &mut number)
            }
            None if found.parallel_if_assumed.is_empty() => {}
            _ => {
                plans.parallel_if_assumed =
                    found.parallel_if_assumed.iter().copied().chain((!is_licensed).then_some(Licence::NoExit)).collect()
            }
        }
    }
}

/// The functions that some instructions run. `None` if those have more than `most_values`.
fn callees<'m, 's>(
    module: &'m Module<'s>,
    function: &Function<'s>,
    instructions: impl Iterator<Item = ValueId>,
    most_values: usize,
) -> Option<Vec<&'m Function<'s>>> {
    let mut called: IndexSet<_> = instructions.filter_map(|call| function.global_called(call)).collect();
    let (mut bodies, mut values, mut visited) = (Vec::new(), 0, 0);
    while let Some(&global) = called.get_index(visited) {
        visited += 1;
        let Some(body) = module.body_of(global) else { continue };
        values += body.values.len();
        if values > most_values {
            return None;
        }
        called.extend(module.nonfatal_instructions(body).filter_map(|call| body.global_called(call)));
        bodies.push(body);
    }
    Some(bodies)
}

fn in_original_terms(
    mut plan: ParallelPlan,
    (of_copy, flow_of_copy): (&Analysis, &ControlFlow),
    accesses: &Accesses<'_>,
    number: &mut impl FnMut(Check) -> CheckId,
) -> Option<ParallelPlan> {
    for id in &mut plan.checks {
        let check = &of_copy[*id];
        // A fatal path may have loops of its own, which the copy lacks.
        let in_loop = check.in_loop.and_then(|own| accesses.names.flow.loop_of(flow_of_copy[own].header));
        *id = number(Check { in_loop, ..check.clone() });
    }
    for access in plan.variables.iter_mut().flat_map(|variable| &mut variable.accesses) {
        *access = accesses.id_of(of_copy[*access].instruction)?;
    }
    plan.needs.push(Need::NoExit);
    Some(ParallelPlan { graph_checks: None, within_iteration: None, repeated_loads: Vec::new(), ..plan })
}
