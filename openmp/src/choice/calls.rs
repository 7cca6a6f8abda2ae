//! Which functions of a program call which, and from what kind of place. Functions go by their symbols, so two `static` ones
//! of one name count as one, which can only cost a directive.

use depan_ir::{BinaryOp, ControlFlow, Function, GlobalKind, LoopId, Module, Op, Type, ValueId};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::LoopFile;
use crate::code::{globals_named, line_of};

#[derive(Default)]
pub(super) struct CallGraph {
    callees: FxHashMap<String, FxHashSet<String>>,
    /// The functions that an OpenMP construct calls, or that have one which needs a team around it.
    in_regions: FxHashSet<String>,
    /// The functions that a loop calls with arguments which move with its counter.
    for_rows: FxHashSet<String>,
    /// The functions that start threads.
    with_teams: FxHashSet<String>,
}

impl CallGraph {
    pub fn add_module(&mut self, module: &Module<'_>) {
        for function in &module.functions {
            let called = functions_named(module, function, function.instructions());
            self.callees.entry(function.name.to_string()).or_default().extend(called);
            let flow = ControlFlow::new(function);
            for id in flow.loop_ids() {
                let moving = moving_with_counter(function, &flow, id);
                let calls = moving.into_iter().filter(|&value| matches!(function[value].op, Op::Call(_)));
                self.for_rows.extend(functions_named(module, function, calls));
            }
        }
    }

    pub fn add_constructs(&mut self, file: &LoopFile<'_>) {
        if !file.may_have_directives() {
            return;
        }
        for function in file.module.functions.iter().filter(|function| file.defines(function)) {
            let Ok(source) = file.source() else {
                self.in_regions.insert(function.name.to_string());
                continue;
            };
            for instruction in function.instructions() {
                let line = line_of(file.module, function, instruction);
                let Some(outermost) = line.and_then(|line| source.constructs.around(line).last()) else { continue };
                self.in_regions.extend(functions_named(file.module, function, [instruction]));
                if outermost.directive.starts_team() || outermost.directive.has_word("target") {
                    self.with_teams.insert(function.name.to_string());
                } else if outermost.directive.name() != "simd" {
                    self.in_regions.insert(function.name.to_string());
                }
            }
        }
    }

    pub fn run_in_regions(&self) -> FxHashSet<&str> {
        self.reached_from(&self.in_regions)
    }

    pub fn run_for_each_row(&self) -> FxHashSet<&str> {
        self.reached_from(&self.for_rows)
    }

    /// Whether one of these functions starts threads, or calls one that does.
    pub fn starts_threads(&self, functions: &[String]) -> bool {
        self.reached_from(functions).iter().any(|&function| self.with_teams.contains(function))
    }

    /// Some functions, and all that they call.
    pub fn reached_from<'g>(&'g self, functions: impl IntoIterator<Item = &'g String>) -> FxHashSet<&'g str> {
        let mut reached = FxHashSet::default();
        let mut pending = functions.into_iter().collect_vec();
        while let Some(function) = pending.pop() {
            if reached.insert(function.as_str()) {
                pending.extend(self.callees.get(function).into_iter().flatten());
            }
        }
        reached
    }
}

/// The symbols of the functions that some instructions call, or take the address of.
pub(super) fn functions_named(
    module: &Module<'_>,
    function: &Function<'_>,
    instructions: impl IntoIterator<Item = ValueId>,
) -> Vec<String> {
    let globals = instructions.into_iter().flat_map(|instruction| globals_named(function, instruction)).unique();
    let functions = globals.filter(|&global| matches!(module[global].kind, GlobalKind::Function));
    functions.map(|global| module[global].name.to_string()).collect()
}

/// The instructions of a loop that use its counter, directly or not. A loop over rows has addresses among them, and one over steps
/// of time has none.
pub(super) fn moving_with_counter(function: &Function<'_>, flow: &ControlFlow, id: LoopId) -> FxHashSet<ValueId> {
    let is_counter = |&phi: &ValueId| {
        let Op::Phi(inputs) = &function[phi].op else { return false };
        let is_step = |&(_, next): &(_, ValueId)| matches!(function[next].op, Op::Binary { lhs, .. } | Op::Gep { base: lhs, .. } if lhs == phi);
        inputs.iter().any(is_step)
    };
    let mut moving: FxHashSet<_> = function[flow[id].header].instructions.iter().copied().filter(is_counter).collect();
    for &instruction in flow.blocks_of(id).iter().flat_map(|&block| &function[block].instructions) {
        let value = &function[instruction];
        // `step % 2` only chooses between two buffers.
        let is_cyclic = matches!(value.op, Op::Binary { op: BinaryOp::SRem | BinaryOp::URem | BinaryOp::And, .. });
        let is_of_place = !is_cyclic && !matches!(value.ty, Type::Float(_)) || matches!(value.op, Op::Call(_));
        if is_of_place && value.op.operands().iter().any(|operand| moving.contains(operand)) {
            moving.insert(instruction);
            // Fortran passes its counter by address.
            if let Op::Store { access, .. } = &value.op {
                moving.extend(Some(access.pointer).filter(|&slot| matches!(function[slot].op, Op::Alloca(_))));
            }
        }
    }
    moving
}
