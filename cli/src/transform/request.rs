//! Finds the nests that `--steps` means.
//!
//! An optimizer may have made several copies of the nest that the user points at, and some may lack a loop. The steps are made on
//! each copy that has all the loops which they name.

use depan::transform::{Refusal, Step};
use depan_ir::{ControlFlow, Function, LoopId, Module};
use depan_rewrite::{Plan, Planner};
use itertools::Itertools;

use super::description;
use super::loop_names::LoopNames;
use super::steps::WrittenSteps;
use crate::diagnostic::Failure;

/// Why nothing is written.
pub enum Stop {
    /// The arguments name something that is not in the input.
    Usage(Failure),
    Failed(Failure),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Stop::Failed(failure)
    }
}

pub struct Request<'r, 'm, 's> {
    pub planner: &'r Planner<'m, 's>,
    pub module: &'m Module<'s>,
    pub steps: &'r WrittenSteps,
}

impl<'m, 's> Request<'_, 'm, 's> {
    /// `is_chosen` tells whether a loop of the function at some position is among those that the user has pointed at.
    pub fn plans(
        &self,
        functions: &[&'m Function<'s>],
        is_chosen: impl Fn(usize, LoopId) -> bool,
    ) -> Result<Vec<Plan<'m, 's>>, Stop> {
        let mut plans: Vec<Plan<'m, 's>> = Vec::new();
        // The copy with the most loops tells best what could have been named.
        let mut unknown_names = Vec::new();
        for (position, &function) in functions.iter().enumerate() {
            let flow = ControlFlow::new(function);
            let is_outermost = |&id: &LoopId| {
                is_chosen(position, id) && flow[id].parent.is_none_or(|parent| !is_chosen(position, parent))
            };
            let first_of_function = plans.len();
            for chosen in flow.loop_ids().filter(is_outermost) {
                let names = LoopNames::around(function, &flow, chosen);
                let steps = match self.steps.resolve(|name| names.loops_named(name)) {
                    Ok(steps) => steps,
                    Err(name) => {
                        unknown_names.push((name, names.list()));
                        continue;
                    }
                };
                let roots = possible_roots(&flow, chosen, &steps);
                let is_taken = |plan: &Plan<'_, '_>| {
                    flow.encloses(plan.nest.root, roots[0]) || flow.encloses(roots[0], plan.nest.root)
                };
                if !plans[first_of_function..].iter().any(is_taken) {
                    plans.push(self.plan(function, &roots, &steps)?);
                }
            }
        }
        if !plans.is_empty() {
            return Ok(plans);
        }
        Err(Stop::Usage(match unknown_names.into_iter().max_by_key(|(_, list)| list.len()) {
            Some((name, list)) => Failure::new(format!("the nest has no loop `{name}`"))
                .help(format!("after the compiler's first passes, its loops are {list}")),
            None => Failure::new("the input has no loop"),
        }))
    }

    /// The plan for the first root that has one. A loop further in may do without what stands in the way further out.
    fn plan(&self, function: &'m Function<'s>, roots: &[LoopId], steps: &[Step]) -> Result<Plan<'m, 's>, Failure> {
        let mut refusals: Vec<(LoopId, Refusal)> = Vec::new();
        for &root in roots {
            match self.planner.plan(function, root, steps) {
                Ok(plan) => return Ok(plan),
                Err(refusal) => refusals.push((root, refusal)),
            }
        }
        let (root, refusal) = refusals.last().expect("there is a root");
        Err(description::of_refusal(self.module, function, *root, refusal))
    }
}

/// The loops that hold all that some steps name, outermost first. They start at the chosen loop, unless the steps reach further out.
fn possible_roots(flow: &ControlFlow, chosen: LoopId, steps: &[Step]) -> Vec<LoopId> {
    let named = steps.iter().flat_map(Step::loops).collect_vec();
    let outermost = named.iter().copied().fold(chosen, LoopId::min);
    let holds_all = |&id: &LoopId| flow.encloses(outermost, id) && named.iter().all(|&inner| flow.encloses(id, inner));
    if named.is_empty() { vec![chosen] } else { flow.loop_ids().filter(holds_all).collect() }
}
