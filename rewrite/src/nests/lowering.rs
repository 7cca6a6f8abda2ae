//! Writes the guard and the new nest of a plan as blocks. It follows the [code](Code) of any schedule, and knows nothing of costs.

use depan::transform::{Affine, Code, For, Role, TileId, Unknown, Unsupported, Vote};
use depan_ir::ValueId;
use depan_scev::End;
use itertools::{Itertools, iproduct};
use rustc_hash::FxHashMap;

use super::block_writer::BlockWriter;
use super::guard::UNWRITABLE;
use super::plan::Plan;
use super::promises::{Outdated, Promises};
use super::slots::{Frame, Slots, spelled_type};
use super::values::{Scope, ValueWriter};
use crate::guard::GuardBlock;
use crate::loop_view::LoopView;
use crate::metadata::{self, ANNOTATED, Appendix, LOOP, PARALLEL_ACCESSES};
use crate::new_blocks::NewBlocks;

/// The weights of the test of sizes. Only a small nest can feel a spill outside its loops, so the original gets the registers.
const SMALL_NESTS_FIRST: &str = "!\"branch_weights\", i32 1, i32 2000";

/// Where the new blocks go.
#[derive(Clone, Copy)]
pub(super) struct Surroundings<'w, 's> {
    pub root: LoopView<'w, 'w, 's>,
    /// What all new names start with. The guard starts at `enter` and fails to `original`, and the nest ends by going to `exit0`.
    pub prefix: &'w str,
    /// Spells a value from before the nest.
    pub operand_of: &'w dyn Fn(ValueId) -> String,
    /// The function that is told which code runs.
    pub probe: Option<&'w str>,
}

/// What the rest of the function needs of a new nest.
pub(super) struct Lowered {
    /// The label of its last block.
    pub end: String,
    /// What stands there for each value that is used after the nest.
    pub live_outs: FxHashMap<ValueId, String>,
}

pub(super) fn lower<'w, 's>(
    surroundings: Surroundings<'w, 's>,
    plan: &'w Plan<'_, '_>,
    appendix: &mut Appendix<'_, 's>,
    blocks: &'w mut NewBlocks,
    frame: &mut Frame,
) -> Result<Lowered, Unsupported> {
    let Surroundings { root, prefix, operand_of, probe } = surroundings;
    let Plan { nest, schedule, .. } = plan;
    let mut out = BlockWriter::new(blocks, prefix, format!("%{prefix}.enter"));
    let guard = plan.guard.write(root, prefix, operand_of).ok_or(UNWRITABLE)?;
    guard.declare_intrinsics(root.listing, appendix);
    for GuardBlock { instructions, passes, is_estimate } in guard.blocks {
        instructions.into_iter().for_each(|instruction| out.push(instruction));
        let next = out.fresh_name("passed");
        let weights = is_estimate.then(|| format!(", !prof {}", appendix.tuple([SMALL_NESTS_FIRST])));
        out.end_block(
            format!("br i1 {passes}, label {next}, label %{prefix}.original{}", weights.unwrap_or_default()),
            &next,
        );
    }

    root.probe_call(probe, true, appendix).into_iter().for_each(|call| out.push(call));
    let (outdated, promises) = (Outdated::of(root), Promises::default());
    let slots = Slots::allocate(root.listing, schedule, frame, &mut out, appendix)?;
    let values = ValueWriter {
        root,
        nest,
        schedule,
        operand_of,
        parameters: guard.results,
        slots,
        outdated,
        promises,
        out,
        appendix,
    };
    let mut writer = CodeWriter { values, is_cold: false };
    let mut scope = Scope::default();
    writer.sequence(&plan.code, &mut scope)?;

    let mut values = writer.values;
    let mut live_outs = FxHashMap::default();
    for &(value, operand) in nest.live_outs() {
        spelled_type(root.listing, value)?;
        live_outs.insert(value, values.operand(operand, &mut scope)?);
    }
    values.slots.release(&mut values.out, values.appendix);
    Ok(Lowered { end: values.out.jump(&format!("%{prefix}.exit0"), ""), live_outs })
}

/// The values that the counter of one loop takes.
struct Counting<'c> {
    first: &'c str,
    /// It goes on while it is at most this.
    limit: &'c str,
    step: u64,
}

struct CodeWriter<'w, 'a, 'm, 's> {
    values: ValueWriter<'w, 'a, 'm, 's>,
    /// Whether it is writing the remainder of a jam, which is not worth much code.
    is_cold: bool,
}

impl CodeWriter<'_, '_, '_, '_> {
    fn sequence(&mut self, code: &[Code], scope: &mut Scope) -> Result<(), Unsupported> {
        let mut parts = code.iter().peekable();
        while let Some(part) = parts.next() {
            match part {
                Code::Statement(id) => self.values.statement(*id, scope)?,
                Code::If(condition, body) => {
                    let otherwise =
                        parts.next_if(|next| matches!(next, Code::If(other, _) if *other == condition.negated()));
                    let otherwise = if let Some(Code::If(_, body)) = otherwise { &body[..] } else { &[] };
                    let holds = self.values.condition(condition, scope)?;
                    self.branch(&holds, [body, otherwise], scope)?;
                }
                Code::For(lp) => self.for_loop(lp, scope)?,
                Code::Vote(vote) => {
                    let is_unanimous = self.is_unanimous(vote, scope)?;
                    self.branch(&is_unanimous, [&vote.together, &vote.apart], scope)?;
                }
                &Code::Lane { tile, offset, ref body } => {
                    let mut in_lane = self.in_lane(tile, offset, scope)?;
                    self.sequence(body, &mut in_lane)?;
                }
            }
        }
        Ok(())
    }

    fn in_lane(&mut self, tile: TileId, offset: u64, scope: &Scope) -> Result<Scope, Unsupported> {
        let index = self.values.sum(&Affine::from(Unknown::Origin(tile)).plus(&Affine::number(offset)), scope)?;
        let mut in_lane = scope.with(self.values.nest, Unknown::Index(self.values.schedule.tiles[tile].of), index);
        in_lane.lanes.insert(tile, offset);
        Ok(in_lane)
    }

    fn is_unanimous(&mut self, vote: &Vote, scope: &Scope) -> Result<String, Unsupported> {
        let mut lanes = vec![scope.clone()];
        for &(tile, count) in &vote.jams {
            lanes =
                iproduct!(&lanes, 0..count).map(|(outer, offset)| self.in_lane(tile, offset, outer)).try_collect()?;
        }
        let mut all_hold = "true".to_owned();
        for (mut lane, test) in iproduct!(lanes, &vote.tests) {
            let holds = self.values.condition(test, &mut lane)?;
            all_hold = self.values.out.compute(format!("and i1 {all_hold}, {holds}"));
        }
        Ok(all_hold)
    }

    fn branch(&mut self, holds: &str, arms: [&[Code]; 2], scope: &Scope) -> Result<(), Unsupported> {
        let [then, otherwise, join] = ["then", "else", "join"].map(|stem| self.values.out.fresh_name(stem));
        self.values.out.end_block(format!("br i1 {holds}, label {then}, label {otherwise}"), &then);
        for (arm, next) in arms.into_iter().zip([&otherwise, &join]) {
            self.sequence(arm, &mut scope.clone())?;
            self.values.out.jump(&join, next);
        }
        Ok(())
    }

    fn for_loop(&mut self, lp: &For, scope: &Scope) -> Result<(), Unsupported> {
        let first = self.values.end_of_range(End::Min, lp.counter, &lp.bounds, scope)?;
        let last = self.values.end_of_range(End::Max, lp.counter, &lp.bounds, scope)?;
        let Some(remainder) = &lp.remainder else {
            return self.repeat(lp, Counting { first: &first, limit: &last, step: lp.step }, &lp.body, scope).map(drop);
        };
        let last_full_tile = self.values.out.compute(format!("sub i64 {last}, {}", lp.step - 1));
        let rest =
            self.repeat(lp, Counting { first: &first, limit: &last_full_tile, step: lp.step }, &lp.body, scope)?;
        let was_cold = std::mem::replace(&mut self.is_cold, true);
        self.repeat(lp, Counting { first: &rest, limit: &last, step: 1 }, remainder, scope)?;
        self.is_cold = was_cold;
        Ok(())
    }

    /// Writes one loop. Returns the value that its counter has after it.
    fn repeat(
        &mut self,
        lp: &For,
        counting: Counting<'_>,
        body: &[Code],
        scope: &Scope,
    ) -> Result<String, Unsupported> {
        let Counting { first, limit, step } = counting;
        let promises = Promises::of(self.values.nest, self.values.schedule, lp, self.values.appendix);
        let node = self.loop_node(lp, promises.parallel.as_ref().map(|(_, group)| group.as_str()));
        let out = &mut self.values.out;
        promises.declarations.iter().for_each(|call| out.push(call.clone()));
        let stems = ["loop", "latch", "done", "index", "next"];
        let [header, latch, done, counter, next] = stems.map(|stem| out.fresh_name(stem));
        let is_entered = out.compute(format!("icmp sle i64 {first}, {limit}"));
        let before = out.end_block(format!("br i1 {is_entered}, label {header}, label {done}"), &header);
        out.push(format!("{counter} = phi i64 [ {first}, {before} ], [ {next}, {latch} ]"));

        self.values.promises = promises;
        self.sequence(body, &mut scope.with(self.values.nest, lp.counter, counter.clone()))?;
        self.values.promises = Promises::default();

        let out = &mut self.values.out;
        out.jump(&latch, &latch);
        out.push(format!("{next} = add nsw i64 {counter}, {step}"));
        let goes_on = out.compute(format!("icmp sle i64 {next}, {limit}"));
        out.end_block(format!("br i1 {goes_on}, label {header}, label {done}, {LOOP} {node}"), &done);
        Ok(out.compute(format!("phi i64 [ {first}, {before} ], [ {next}, {latch} ]")))
    }

    /// A loop over points keeps the place and the pragmas of the original.
    fn loop_node(&mut self, lp: &For, group: Option<&str>) -> String {
        let original = LoopView::new(self.values.root.listing, lp.axis.of)
            .metadata_node()
            .filter(|_| lp.axis.role == Role::Points);
        let mut properties = vec![format!("!\"{ANNOTATED}\"")];
        properties.extend(group.map(|group| format!("!\"{PARALLEL_ACCESSES}\", {group}")));
        let has_pragma =
            original.is_some_and(|node| metadata::has_pragma(self.values.root.listing.source.module, node));
        // Lanes do what unrolling and interleaving would.
        let has_lanes = lp.body.iter().any(|code| matches!(code, Code::Lane { .. }));
        if !has_pragma && (lp.is_short || has_lanes || self.is_cold || lp.axis.role != Role::Points) {
            properties
                .extend(["!\"llvm.loop.unroll.disable\"", "!\"llvm.loop.interleave.count\", i32 1"].map(String::from));
            properties.extend(lp.is_short.then(|| "!\"llvm.loop.vectorize.width\", i32 1".to_owned()));
        }
        let appendix = &mut *self.values.appendix;
        let properties: Vec<_> = properties.into_iter().map(|property| appendix.tuple([property])).collect();
        appendix.new_loop_node_without(original, PARALLEL_ACCESSES, properties)
    }
}
