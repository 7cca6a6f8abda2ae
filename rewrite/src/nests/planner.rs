//! The front of this module: it makes the plans of a module's nests, and writes them.

use std::cell::RefCell;

use depan::transform::{Nest, Nests, Refusal, Schedule, Step, Unsupported};
use depan_ir::text::Edits;
use depan_ir::{ControlFlow, Function, LoopId, Module, PromiseFlags, ValueId};
use itertools::Itertools;

use super::choice::{self, Choice};
use super::cost::{self, CostContext};
use super::guard::NestGuard;
use super::lowering::{self, Surroundings};
use super::plan::Plan;
use super::slots::Frame;
use super::{candidates, sizes, splice};
use crate::listing::{Listing, ModuleText};
use crate::loop_view::LoopView;
use crate::metadata::{self, Appendix};
use crate::new_blocks::NewBlocks;
use crate::{Options, cloning};

/// A whole nest is preferred to the nests inside it, whose guards run more often, unless it saves less than this share of what
/// they would.
const SHARE_FOR_OUTER_NEST: f64 = 0.9;

/// Makes and writes plans for the nests of one module.
pub struct Planner<'m, 's> {
    source: ModuleText<'m, 's>,
    options: &'m Options,
}

impl<'m, 's> Planner<'m, 's> {
    /// `module` was parsed from `text`.
    pub fn new(text: &'s str, module: &'m Module<'s>, options: &'m Options) -> Self {
        Self { source: ModuleText::new(text, module), options }
    }

    /// The plans that are expected to make a function faster. It looks only at the nests whose outermost loop `is_wanted`.
    pub fn choose(&self, function: &'m Function<'s>, is_wanted: &dyn Fn(LoopId) -> bool) -> Vec<Plan<'m, 's>> {
        let listing = Listing::new(&self.source, function, ControlFlow::new(function));
        let is_candidate = |&id: &LoopId| is_wanted(id) && candidates::is_candidate(LoopView::new(&listing, id));
        let candidates = listing.flow.loop_ids().filter(is_candidate).collect_vec();
        if candidates.is_empty() || function.attributes.flags.contains(PromiseFlags::KEEP_SMALL) {
            return Vec::new();
        }
        let nests = Nests::new(self.source.module, function, &listing.flow, &self.options.analysis);
        let mut search = Search { planner: self, function, listing: &listing, nests, candidates };
        let outermost = listing.flow.loop_ids().filter(|&id| listing.flow[id].parent.is_none());
        outermost.flat_map(|id| search.best_within(id).plans).collect()
    }

    /// The plan that makes these steps on the nest of a loop, whatever they cost.
    pub fn plan(&self, function: &'m Function<'s>, root: LoopId, steps: &[Step]) -> Result<Plan<'m, 's>, Refusal> {
        self.plan_by(function, root, steps, Nest::schedule)
    }

    /// The same, with another way to make the schedule. This is for showing that a test can tell a wrong one.
    #[doc(hidden)]
    pub fn plan_by(
        &self,
        function: &'m Function<'s>,
        root: LoopId,
        steps: &[Step],
        schedule: fn(&Nest, &[Step]) -> Result<Schedule, Refusal>,
    ) -> Result<Plan<'m, 's>, Refusal> {
        let listing = Listing::new(&self.source, function, ControlFlow::new(function));
        let lp = LoopView::new(&listing, root);
        check_text(lp)?;
        let nest = Nests::new(self.source.module, function, &listing.flow, &self.options.analysis).nest(root)?;
        let schedule = schedule(&nest, steps)?;
        let guard = NestGuard::new(lp, &nest, &schedule)?;
        Ok(writable(lp, Plan { function, code: schedule.code()?, nest, steps: steps.to_vec(), schedule, guard })?)
    }

    /// The changes to the text that carry out some plans.
    ///
    /// # Panics
    ///
    /// If the nests of two plans share a loop.
    pub fn write(&self, plans: &[Plan<'m, 's>]) -> Edits<'s> {
        let mut edits = Edits::new(self.source.text);
        let mut appendix = Appendix::new(&self.source);
        let in_text_order = plans.iter().sorted_by_key(|plan| (plan.function.global, plan.nest.root));
        for (_, plans) in &in_text_order.chunk_by(|plan| plan.function.global) {
            let plans = plans.collect_vec();
            assert!(plans.iter().flat_map(|plan| plan.nest.ranges.keys()).all_unique(), "two plans share a loop");
            let listing = Listing::new(&self.source, plans[0].function, ControlFlow::new(plans[0].function));
            splice::write_plans(&listing, &plans, self.options.probe.as_deref(), &mut appendix, &mut edits);
        }
        appendix.write(&mut edits);
        edits
    }
}

/// Plans for nests that share no loop, and the cycles that they are expected to save together.
#[derive(Default)]
struct Found<'m, 's> {
    plans: Vec<Plan<'m, 's>>,
    saving: f64,
}

/// The search for the plans of one function.
struct Search<'p, 'm, 's> {
    planner: &'p Planner<'m, 's>,
    function: &'m Function<'s>,
    listing: &'p Listing<'p, 's>,
    nests: Nests<'p>,
    candidates: Vec<LoopId>,
}

impl<'m, 's> Search<'_, 'm, 's> {
    /// The better of a plan for a loop's whole nest, and the plans for the nests inside it.
    fn best_within(&mut self, id: LoopId) -> Found<'m, 's> {
        let lp = LoopView::new(self.listing, id);
        let nest =
            (self.candidates.contains(&id) && check_text(lp).is_ok()).then(|| self.nests.nest(id).ok()).flatten();
        let iterations = nest.as_ref().map_or(cost::USUAL_ITERATIONS, |nest| cost::iterations(nest, id));
        let whole = nest.and_then(|nest| self.whole_nest(lp, nest));
        let mut inner = Found::default();
        for &child in &self.listing.flow[id].children {
            let Found { plans, saving } = self.best_within(child);
            inner.plans.extend(plans);
            inner.saving += saving * iterations;
        }
        whole.filter(|whole| whole.saving >= SHARE_FOR_OUTER_NEST * inner.saving).unwrap_or(inner)
    }

    fn whole_nest(&self, lp: LoopView<'_, '_, '_>, nest: Nest) -> Option<Found<'m, 's>> {
        let Choice { steps, schedule, saving } = choice::choose(CostContext::of(lp.listing), &nest)?;
        let mut guard = NestGuard::new(lp, &nest, &schedule).ok()?;
        if !self.planner.options.everywhere {
            guard.add_size_test(lp, sizes::large_enough(&nest, &schedule, &guard.parameters, guard.cost))?;
        }
        let plan = Plan { function: self.function, code: schedule.code().ok()?, nest, steps, schedule, guard };
        Some(Found { plans: vec![writable(lp, plan).ok()?], saving })
    }
}

/// Whether the text allows new code beside a nest.
fn check_text(root: LoopView<'_, '_, '_>) -> Result<(), Unsupported> {
    let listing = root.listing;
    if let Some(done) = root
        .nest()
        .find(|lp| [metadata::ANNOTATED, "llvm.loop.isvectorized"].iter().any(|mark| lp.property(mark).is_some()))
    {
        return Err(Unsupported::Loop(done.id, "has been transformed or vectorized already"));
    }
    if listing.has_typed_pointers() || listing.source.has_separate_stack() {
        return Err(Unsupported::Nest("is in a module with typed pointers, or with an address space for the stack"));
    }
    if cloning::splittable_entry(root).is_none() {
        return Err(Unsupported::Loop(root.id, "has no single way in on which a guard could stand"));
    }
    match root.instructions().find(|&value| !metadata::can_extend(listing.source.module, listing.function[value].text))
    {
        Some(value) => Err(Unsupported::Instruction(value, "has metadata that is written in place")),
        None => Ok(()),
    }
}

/// Writes the code of a plan once, to see that it can be written.
fn writable<'m, 's>(lp: LoopView<'_, '_, '_>, plan: Plan<'m, 's>) -> Result<Plan<'m, 's>, Unsupported> {
    let listing = lp.listing;
    let named = RefCell::new(Vec::new());
    let operand_of = |value: ValueId| {
        named.borrow_mut().push(value);
        listing.function.name_of(value).into_owned()
    };
    let surroundings = Surroundings { root: lp, prefix: "", operand_of: &operand_of, probe: None };
    lowering::lower(
        surroundings,
        &plan,
        &mut Appendix::new(listing.source),
        &mut NewBlocks::default(),
        &mut Frame::default(),
    )?;

    // Another nest may be transformed too, and then hands on only the values that instructions use.
    let is_from_other_loop = |&value: &ValueId| {
        let defining_loop = listing.function[value].block.and_then(|block| listing.flow.loop_of(block));
        defining_loop.is_some_and(|other| !listing.flow.encloses(other, lp.id))
    };
    let is_used = |value: &ValueId| lp.instructions().any(|user| listing.function[user].op.operands().contains(value));
    match named.take().into_iter().filter(is_from_other_loop).find(|value| !is_used(value)) {
        Some(_) => Err(Unsupported::Nest("has a bound that only the inside of an earlier loop knows")),
        None => Ok(plan),
    }
}
