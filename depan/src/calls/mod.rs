//! What the callees of a loop do, from their bodies.
//!
//! # Why it holds of the calls
//!
//! A second analysis is of a copy of the function in which those calls are inlined, and which does what the function does.
//! Each instance of a call is the instances of its callee's accesses, so their [edges] with any access cover the call's.
//! The callee's own stack objects last for one call, and join no two. A [plan](plans) for a loop of the copy is one for
//! the function's, if its checks and variables can be put in the caller's terms.

mod choice;
mod copy;
mod edges;
mod plans;

use depan_ir::{ControlFlow, Function, Inlined, LoopId, Op, ValueId};
use depan_scev::Scev;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::access::Accesses;
use crate::checks::Checker;
use crate::dependence::graph;
use crate::limits::Reached;
use crate::loops::plans::Draft;
use crate::loops::scalars::Uses;
use crate::loops::statements::Subject;
use crate::loops::verdicts::Examined;
use crate::report::Scope;
use copy::Copy;
use edges::CallEdges;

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
    pub fn of(scev: &mut Scev<'_>, subject: &Subject<'_>) -> Callees {
        let (own, options) = (subject.accesses, subject.options);
        let (module, function, flow) = (own.names.module, own.names.function, own.aliasing.flow);
        let mut found = Callees::default();
        let (loops, calls) = choice::choose(scev, subject, &mut found.reached);
        let Some(inlined) =
            Some(&calls).filter(|calls| !calls.is_empty()).and_then(|calls| module.inline(function, calls))
        else {
            return found;
        };
        let (copy, inner_flow) = (&inlined.function, ControlFlow::new(&inlined.function));
        if inner_flow.has_irreducible_cycles() || !comes_back(&inlined, (function, flow), &inner_flow) {
            return found;
        }
        let in_copy = |id: LoopId| inner_flow.loop_of(flow[id].header).expect("inlining keeps a loop");
        let is_chosen = |value: ValueId| {
            copy[value].block.is_some_and(|block| loops.iter().any(|&id| inner_flow.contains(in_copy(id), block)))
        };
        let mut options = options.clone();
        (options.scope, options.omit_subscripts, options.input_dependences) = (Scope::Nest, true, false);
        // Flang's tags hold only as long as no call may move an allocation, which the copy would hide.
        options.ignore_tbaa |= own.aliasing.memory.has_fortran_tags();
        let (mut accesses, mut scev) = Accesses::find_where(module, copy, &inner_flow, &options, is_chosen);
        if accesses.aliasing.memory.has_fortran_tags() {
            options.ignore_tbaa = true;
            (accesses, scev) = Accesses::find_where(module, copy, &inner_flow, &options, is_chosen);
        }
        let uses = Uses::new(copy, &inner_flow, &options.limits);
        let has_calls = calls.iter().filter_map(|&call| function[call].block).flat_map(|block| flow.nest_of(block));
        let is_open = |&id: &LoopId| {
            loops.iter().any(|&chosen| flow.encloses(chosen, id))
                && (choice::is_small(copy, &inner_flow, in_copy(id), 0)
                    || !choice::keeps_state(&scev, &accesses, &uses, in_copy(id)))
        };
        let open = has_calls.unique().filter(is_open).collect_vec();
        let wanted = open.iter().flat_map(|&id| accesses.inside(in_copy(id))).sorted().dedup().collect_vec();
        if loops.iter().any(|id| !open.contains(id)) {
            accesses = accesses.restricted(&mut scev, &wanted, &options.limits);
        }
        let mut checker = Checker::new(accesses.names, options.assume.clone());
        let (analysis, reached) = graph::gather(&accesses, &mut scev, &mut checker, &options);

        let owner =
            |&instruction: &ValueId| own.id_of(inlined.origin(instruction).map_or(instruction, |origin| origin.call));
        let copy = Copy {
            inlined: &inlined,
            calls: &calls,
            accesses: &accesses,
            owners: accesses.instructions.iter().map(owner).collect(),
        };
        let solved = Default::default();
        let subject = Subject::new(&accesses, &analysis, &options, &solved);
        for &id in &open {
            let members = accesses.inside(in_copy(id)).collect_vec();
            if open.iter().all(|&other| other == id || !flow.encloses(other, id)) {
                let is_inlined = |access: &usize| calls.binary_search(&own.instructions[*access]).is_ok();
                let owners = own.inside(id).collect_vec();
                let inlined_calls = owners.iter().copied().filter(is_inlined).collect();
                found.edges.add(owners, inlined_calls);
                found.edges.project(&mut scev, own, &copy, (&analysis, &members));
            }
            // An inner loop may wait for another thread by such an access.
            let is_quiet =
                members.iter().flat_map(|&access| accesses.sites.of(access)).all(|site| !site.location.ordered);
            if is_quiet && inner_flow[in_copy(id)].exits.len() == flow[id].exits.len() {
                let examined = Examined::new(&mut scev, &subject, &uses, (in_copy(id), &members), None);
                let (drafts, lost) = crate::loops::plans::draft(&mut scev, &subject, &uses, &examined, None);
                found.reached |= lost;
                let plan = drafts.parallel.and_then(|draft| plans::of_caller(&scev, &copy, &examined.graph, draft, id));
                found.plans.extend(plan.map(|plan| (id, plan)));
            }
        }
        found.reached |= reached | uses.limits_reached();
        found
    }
}

/// Whether all that the callees do stays in the loop of their call, as it would not on a path that never returns.
fn comes_back(
    inlined: &Inlined<'_>,
    (function, flow): (&Function<'_>, &ControlFlow),
    inner_flow: &ControlFlow,
) -> bool {
    let copy = &inlined.function;
    let stays = |value: ValueId| {
        let (Some(origin), Some(block)) = (inlined.origin(value), copy[value].block) else { return true };
        let header = function[origin.call].block.and_then(|block| flow.loop_of(block)).map(|id| flow[id].header);
        let own = header.and_then(|header| inner_flow.loop_of(header).filter(|&id| inner_flow[id].header == header));
        own.is_some_and(|id| {
            inner_flow.contains(id, block) || !inner_flow.is_reachable(block) || copy[value].op == Op::Unreachable
        })
    };
    let keeps_loop = |id: LoopId| {
        inner_flow
            .loop_of(flow[id].header)
            .is_some_and(|own| inner_flow[own].header == flow[id].header && inner_flow[own].depth == flow[id].depth)
    };
    flow.loop_ids().all(keeps_loop) && copy.value_ids().all(stays)
}
