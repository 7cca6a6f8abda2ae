//! The front of this layer: it analyses one entry to a loop, and raises it.

use std::collections::{BTreeMap, BTreeSet};

use depan_ir::{ControlFlow, Function, LoopId, Module, ValueId};
use depan_scev::Scev;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::indices::{self, Indices};
use super::memory::{self, CheckList, MemoryDependence};
use super::nest::Nest;
use super::refusal::Unsupported;
use super::statement::Transfer;
use super::tree::Node;
use super::view::NestView;
use super::{contraction, motion, raise, recipes};
use crate::access::{Accesses, Coverage, Entries};
use crate::limits::Limit;
use crate::loops::plans::{OneEntry, Reloads, origin, premises};
use crate::loops::scenario::Scenario;
use crate::loops::statements::StatementGraph;
use crate::loops::uses::Uses;
use crate::report::{CheckId, Options, Scope};

const UNSAFE_LOAD: Unsupported = Unsupported::Nest("reloads a bound or a base that cannot be read safely before it");

/// The nests of one function.
pub struct Nests<'a> {
    options: Options,
    /// They have no addresses. Each nest gets its own, under its own premises.
    accesses: Accesses<'a>,
    scev: Scev<'a>,
}

impl<'a> Nests<'a> {
    /// Whatever `options` assume or license is ignored, since a transformation has to be right for each run.
    pub fn new(module: &'a Module<'a>, function: &'a Function<'a>, flow: &'a ControlFlow, options: &Options) -> Self {
        let Options { ignore_tbaa, limits, .. } = *options;
        let options = Options { ignore_tbaa, limits, scope: Scope::Nest, omit_subscripts: true, ..Options::default() };
        let (accesses, scev) =
            Accesses::find(module, function, flow, &options, Coverage::of_nests(flow, [], false), |_| true);
        Self { options, accesses, scev }
    }

    /// Whether the control flow and the instructions of a loop allow it to be raised. This costs far less than [`Self::new`].
    pub fn check_shape(function: &Function<'_>, flow: &ControlFlow, root: LoopId) -> Result<(), Unsupported> {
        NestView::new(function, flow, root).map(drop)
    }

    /// The nest that a loop and those inside it form.
    pub fn nest(&mut self, root: LoopId) -> Result<Nest, Unsupported> {
        let Self { options, accesses, scev } = self;
        let (function, flow) = (accesses.names.function, accesses.names.flow);
        let view = NestView::new(function, flow, root)?;
        if accesses.names.module.layout.index_width(0) != 64 {
            return Err(Unsupported::Nest("is for a target whose addresses do not have 64 bits"));
        }
        // The graph omits the accesses to such slots, but the text has them.
        if function.instructions().any(|value| function[value].promoted) {
            return Err(Unsupported::Nest(
                "is in a function whose variables are still on the stack; optimize it first",
            ));
        }
        let uses = Uses::new(function, flow, &options.limits);
        let untested = Scenario::new(scev, accesses, &uses, options);
        let original = StatementGraph::new(scev, &untested, root);
        if original.is_in_irreducible_cycle() {
            return Err(Unsupported::Nest("can be entered again by `longjmp`"));
        }
        let mut entry = OneEntry::new(Reloads::of(scev, &original, &options.limits));
        // The core of one entry knows less about the loops around it.
        let most_iterations = indices::most_iterations(scev, view);
        let mut core = entry.core(scev, root);
        // Under one round's premises more counts and addresses are known, and those may ask for further premises.
        for round in 0.. {
            let mut of_entry = accesses.restricted(&mut core, original.members, Entries::OneTo(root), &options.limits);
            of_entry.skews = indices::skews(&mut core, view);
            let scenario = Scenario::new(&mut core, &of_entry, &uses, options);
            let graph = StatementGraph::new(&mut core, &scenario, root);
            if round == 0 {
                entry.compare_reloads(&mut core, &graph).ok_or(UNSAFE_LOAD)?;
            }
            let kinds = [premises::usual, premises::inner_counts, premises::whole_elements];
            let wanted = kinds.iter().flat_map(|of_kind| of_kind(&mut core, &graph)).collect();
            let premises = entry.checkable(&mut core, &graph, wanted);
            if premises.is_empty() || round + 1 >= options.limits.get(Limit::PremiseRounds) {
                return raise_entry(&mut core, &graph, &entry, view, most_iterations);
            }
            let Some(narrower) = entry.suppose(core, &premises) else { break };
            core = narrower;
        }
        Err(Unsupported::Loop(root, "has no count that is known on entry"))
    }
}

fn raise_entry<'g>(
    core: &mut Scev<'_>,
    graph: &StatementGraph<'g>,
    entry: &OneEntry,
    view: NestView<'g>,
    most_iterations: BTreeMap<LoopId, u64>,
) -> Result<Nest, Unsupported> {
    let mut checks = CheckList::default();
    let mut premises: BTreeSet<_> = checks.ids_of(entry.checks.iter().cloned()).into_iter().collect();
    let mut indices = Indices::new(core, graph, entry, view);
    let ranges: BTreeMap<_, _> = view.loops().map(|id| Ok((id, indices.range(id)?))).try_collect()?;
    let dependences = memory::find(indices.scev, graph, entry, &mut checks);
    premises.extend(isolate_fixed_loads(graph, entry, &dependences)?);

    let written: FxHashSet<_> = dependences
        .iter()
        .filter(|dependence| !dependence.is_ruled_out_by(&premises))
        .flat_map(|dependence| dependence.instructions)
        .collect();
    let unwritten = view.instructions().filter(|access| !written.contains(access)).collect();
    let recipes = recipes::find(&mut indices, &unwritten);
    let contractions = contraction::find(view);
    let mut program = raise::raise(&mut indices, &ranges, &recipes, &contractions)?;

    let live = program.tree.iter().flat_map(Node::statements);
    let statements: FxHashMap<ValueId, _> =
        live.filter_map(|id| Some((program.statements[id].computation.instruction()?, id))).collect();
    for dependence in &dependences {
        // An instruction without a statement is dead, or a load that the premises keep all stores off.
        if let [Some(&source), Some(&sink)] = dependence.instructions.map(|instruction| statements.get(&instruction)) {
            program.memory_dependences.push(dependence.between(source, sink));
        }
    }
    let motions = motion::find(&indices);
    premises.extend(checks.ids_of(indices.checks));
    program.required_checks = premises;
    let parameters = indices.parameters.into_values().collect();
    let transfers =
        view.instructions().filter_map(|value| Some((value, Transfer::of(view.function, value)?))).collect();
    Ok(Nest {
        transfers,
        root: view.root,
        ranges,
        most_iterations,
        parameters,
        recipes: recipes.into(),
        contractions,
        motions,
        checks: checks.0.into_iter().collect(),
        program,
    })
}

/// The checks that keep all stores off the loads which the core takes not to change.
fn isolate_fixed_loads(
    graph: &StatementGraph<'_>,
    entry: &OneEntry,
    dependences: &[MemoryDependence],
) -> Result<Vec<CheckId>, Unsupported> {
    let mut checks = Vec::new();
    for &load in &entry.reloads.fixed {
        let may_change = Unsupported::Instruction(load, "reads a bound or a base that the nest may overwrite");
        if origin(graph, load).is_none_or(|site| graph.accesses.sites.all[site].location.instruction != load) {
            return Err(may_change);
        }
        for dependence in dependences.iter().filter(|dependence| dependence.instructions.contains(&load)) {
            if dependence.unless.is_empty() {
                return Err(may_change);
            }
            checks.extend(&dependence.unless);
        }
    }
    Ok(checks)
}
