//! Writes the blocks on the entry to a loop. In the order in which they run, and as far as the loop has them:
//!
//! 1. The guard of a bypass, which may choose the slow copy.
//! 2. The guards that were hoisted here from cloned loops further in. Each leaves its answer in a phi.
//! 3. The guard of this loop's own copies, or a branch on its answer if that guard ran further out.
//! 4. One block before each copy, which declares alias scopes and calls the probe.

use depan_ir::{LoopId, ValueId};

use crate::guard::{Guard, GuardBlock, GuardCode};
use crate::listing::Listing;
use crate::loop_view::LoopView;
use crate::metadata::Appendix;
use crate::new_blocks::NewBlocks;
use crate::renaming::{Place, Renamer};
use crate::transformation::Changes;
use crate::version::Version;

/// The labels to which a guard branches.
struct GuardTargets<'t> {
    passed: &'t str,
    failed: &'t str,
}

pub(super) struct PrologueWriter<'w, 'l, 'm, 's> {
    pub listing: &'l Listing<'m, 's>,
    pub changes: &'w Changes,
    /// The function that is told which copy runs.
    pub probe: Option<&'w str>,
    pub renamer: &'w mut Renamer<'l, 'm, 's>,
    pub appendix: &'w mut Appendix<'m, 's>,
    pub new_blocks: &'w mut NewBlocks,
}

impl PrologueWriter<'_, '_, '_, '_> {
    pub fn write_prologue(&mut self, id: LoopId, scope_declarations: Vec<String>) {
        let lp = LoopView::new(self.listing, id);
        let fast = self.renamer.new_name(id, "fast");
        let slow = self.renamer.new_name(id, "slow");
        let mut label = self.renamer.new_name(id, "enter");

        if let Some(bypass) = self.changes.bypasses.iter().find(|bypass| bypass.site == id) {
            let long = self.renamer.new_name(id, "long");
            let blocks = self.guard_code(id, bypass).blocks;
            self.add_guard_blocks(label, id, blocks, GuardTargets { passed: &long, failed: &slow });
            label = long;
        }

        let mut version_of_copies = None;
        for transformation in &self.changes.transformations {
            let Some(version) = &transformation.version else { continue };
            if transformation.cloned_loop == id {
                version_of_copies = Some((transformation.loop_id, version));
            } else if version.guard.site == id {
                label = self.add_hoisted_guard(label, transformation.loop_id, version);
            }
        }

        let mut before_fast = scope_declarations;
        if let Some((versioned_loop, version)) = version_of_copies {
            let blocks = if version.guard.site == id {
                self.version_guard_blocks(versioned_loop, version)
            } else {
                let passes = self.renamer.new_name(versioned_loop, "passed");
                vec![GuardBlock { instructions: Vec::new(), passes, is_estimate: false }]
            };
            self.add_guard_blocks(label, versioned_loop, blocks, GuardTargets { passed: &fast, failed: &slow });
            before_fast.extend(lp.probe_call(self.probe, true, self.appendix));
        } else {
            self.new_blocks.add_with_jump(&label, Vec::new(), &fast);
        }

        let header = lp.header();
        self.new_blocks.add_with_jump(&fast, before_fast, self.listing.label(header));
        if self.renamer.cloned_loops.contains(&id) {
            let before_slow = Vec::from_iter(lp.probe_call(self.probe, false, self.appendix));
            self.new_blocks.add_with_jump(&slow, before_slow, &self.renamer.label(Place::in_slow_copy(header, id)));
        }
    }

    /// Adds a guard whose answer is needed only further in, starting at `label`. Returns the label of the block after it.
    fn add_hoisted_guard(&mut self, label: String, versioned_loop: LoopId, version: &Version) -> String {
        let [yes, no, join, next, passed] =
            ["yes", "no", "join", "next", "passed"].map(|suffix| self.renamer.new_name(versioned_loop, suffix));
        let blocks = self.version_guard_blocks(versioned_loop, version);
        self.add_guard_blocks(label, versioned_loop, blocks, GuardTargets { passed: &yes, failed: &no });
        self.new_blocks.add_with_jump(&yes, Vec::new(), &join);
        self.new_blocks.add_with_jump(&no, Vec::new(), &join);
        let answer = format!("{passed} = phi i1 [ true, {yes} ], [ false, {no} ]");
        self.new_blocks.add_with_jump(&join, vec![answer], &next);
        next
    }

    /// Adds the blocks of a guard, starting at `label`. Each runs only if the one before has passed. The later blocks are
    /// named after the loop `owner`.
    fn add_guard_blocks(
        &mut self,
        mut label: String,
        owner: LoopId,
        blocks: Vec<GuardBlock>,
        targets: GuardTargets<'_>,
    ) {
        let count = blocks.len();
        for (number, GuardBlock { mut instructions, passes, .. }) in (1..).zip(blocks) {
            let next = if number < count {
                self.renamer.new_name(owner, &format!("check{number}"))
            } else {
                targets.passed.to_owned()
            };
            instructions.push(format!("br i1 {passes}, label {next}, label {}", targets.failed));
            self.new_blocks.add(&label, instructions);
            label = next;
        }
    }

    /// A value from before a loop, as an operand on the edge into the loop.
    fn operand_on_entry(&self, id: LoopId, value: ValueId) -> String {
        self.renamer.operand(value, Place::original(self.listing.flow[id].header), None)
    }

    /// The code of a guard, with names after the loop `owner`. Also declares the intrinsics that the code calls.
    fn guard_code(&mut self, owner: LoopId, guard: &Guard) -> GuardCode {
        let operand_of = |value| self.operand_on_entry(guard.site, value);
        let code = guard
            .write(self.listing, &self.renamer.name_prefix(owner), &operand_of)
            .expect("only a guard that can be written is chosen");
        code.declare_intrinsics(self.listing, self.appendix);
        code
    }

    /// The blocks of a version's guard. Also notes what the fast copy uses in place of each hoisted load.
    fn version_guard_blocks(&mut self, versioned_loop: LoopId, version: &Version) -> Vec<GuardBlock> {
        let code = self.guard_code(versioned_loop, &version.guard);
        for hoisted in &version.hoisted_loads {
            let operand = match code.recomputed.get(&hoisted.replacement) {
                Some(load_of_guard) => load_of_guard.clone(),
                None => self.operand_on_entry(versioned_loop, hoisted.replacement),
            };
            self.renamer.replace_load(hoisted.load, operand);
        }
        code.blocks
    }
}
