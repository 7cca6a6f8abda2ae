//! Carries out the treatments of one function.

use std::collections::BTreeMap;

use depan_ir::text::{Edits, attach, range_of, tokens};
use depan_ir::{BlockId, LoopId, ValueId};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::guard::{Block, Guard, Written};
use crate::listing::Listing;
use crate::metadata::{ANNOTATED, Appendix, GROUPS, LOOP, NOALIAS, SCOPES};
use crate::names::{Names, Place};
use crate::profit::Version;
use crate::shape::Shape;
use crate::treatment::{Changes, Promise, Treatment};

pub(crate) fn write<'m, 's>(
    listing: &Listing<'m, 's>,
    changes: &Changes,
    probe: Option<&str>,
    appendix: &mut Appendix<'m, 's>,
    edits: &mut Edits<'s>,
) {
    let (treatments, names) = (&changes.treatments, Names::new(listing, changes));
    let (members, loop_nodes, new_blocks) = Default::default();
    let mut writer = Writer { listing, names, appendix, members, loop_nodes, new_blocks };
    let mut declarations: FxHashMap<_, _> =
        treatments.iter().map(|treatment| (treatment.id, writer.promise(treatment))).collect();
    let is_chosen = |id| treatments.iter().any(|treatment| treatment.is_versioned() && treatment.copied == id);
    for id in writer.names.entered.clone() {
        let bypass = changes.bypasses.iter().find(|bypass| bypass.site == id);
        writer.guards(id, bypass, treatments);
        writer.enter_copy(id, None, declarations.remove(&id).unwrap_or_default(), probe.filter(|_| is_chosen(id)));
        if writer.names.copied.contains(&id) {
            writer.enter_copy(id, Some(id), Vec::new(), probe);
        }
    }
    let orders: FxHashMap<_, _> =
        treatments.iter().flat_map(|own| &own.order).map(|(block, order)| (*block, order)).collect();
    listing.function.block_ids().for_each(|block| writer.block(block, orders.get(&block).copied(), edits));
    let copied = writer.names.copied.clone();
    copied.iter().for_each(|&id| writer.slow_copy(id));
    // The phis of a nest may need some on the exits of a loop inside it.
    copied.iter().sorted_by_key(|&&id| listing.flow[id].depth).for_each(|&id| writer.exits(id));
    let (text, newline) = (listing.function.text, listing.source.newline);
    edits.insert_before(
        &text[text.len() - 1..],
        writer.new_blocks.iter().map(|line| format!("{line}{newline}")).join(""),
    );
}

/// Whether something is of the slow copy of a loop.
type IsSlow = bool;

struct Writer<'w, 'm, 's> {
    listing: &'w Listing<'m, 's>,
    names: Names<'w, 'm, 's>,
    appendix: &'w mut Appendix<'m, 's>,
    /// What each instruction gains in each of its lists.
    members: FxHashMap<(ValueId, IsSlow), BTreeMap<&'static str, Vec<String>>>,
    /// The `!llvm.loop` node of each latch.
    loop_nodes: FxHashMap<(BlockId, IsSlow), String>,
    /// The lines to put at the end of the function.
    new_blocks: Vec<String>,
}

impl Writer<'_, '_, '_> {
    /// Notes the attachments of a loop, and gives the instructions that declare its scopes.
    fn promise(&mut self, treatment: &Treatment) -> Vec<String> {
        let (shape, mut declarations) = (Shape { listing: self.listing, id: treatment.id }, Vec::new());
        let mark = treatment.changes_code().then(|| self.appendix.tuple([format!("!\"{ANNOTATED}\"")]));
        let mut properties = Vec::from_iter(mark.clone());
        // A promise that needs no code holds of both copies of any loop around or inside this one.
        let copies: &[IsSlow] = if treatment.changes_code() { &[false] } else { &[false, true] };
        let mut add = |instructions: &[ValueId], kind, node: &String| {
            for key in instructions.iter().copied().cartesian_product(copies.iter().copied()) {
                self.members.entry(key).or_default().entry(kind).or_default().push(node.clone());
            }
        };
        match &treatment.promise {
            Promise::None => {}
            Promise::Parallel(instructions) => {
                let group = self.appendix.access_group();
                add(instructions, GROUPS, &group);
                properties.push(self.appendix.tuple(["!\"llvm.loop.parallel_accesses\"", &group]));
            }
            Promise::Scopes(scopes) => {
                let domain = self.appendix.unique([]);
                let declare = self.appendix.function("void", "llvm.experimental.noalias.scope.decl", "metadata");
                for scope in scopes {
                    let node = self.appendix.unique([domain.clone()]);
                    add(&scope.inside, SCOPES, &node);
                    add(&scope.outside, NOALIAS, &node);
                    declarations.push(format!("call void {declare}(metadata {})", self.appendix.tuple([node])));
                }
            }
        }
        let fast = self.appendix.loop_node(shape.node(), properties);
        let slow = if treatment.is_versioned() { self.appendix.loop_node(shape.node(), mark) } else { fast.clone() };
        for &latch in &self.listing.flow[treatment.id].latches {
            self.loop_nodes.extend([((latch, false), fast.clone()), ((latch, true), slow.clone())]);
        }
        declarations
    }

    fn add_block(&mut self, label: &str, lines: impl IntoIterator<Item = String>) {
        self.new_blocks.extend([String::new(), format!("{}:", &label[1..])]);
        self.new_blocks.extend(lines.into_iter().map(|line| format!("  {line}")));
    }

    /// The blocks from the start of the edge into a loop up to the choice of a copy.
    fn guards(&mut self, id: LoopId, bypass: Option<&Guard>, treatments: &[Treatment]) {
        let stem = self.names.stem(id);
        let mut label = format!("%{stem}.enter");
        let (fast, slow) = (format!("%{stem}.fast"), format!("%{stem}.slow"));
        if let Some(bypass) = bypass {
            let (blocks, next) = (self.guard_code(id, bypass).blocks, format!("%{stem}.long"));
            self.add_chain(label, id, blocks, [&next, &slow]);
            label = next;
        }
        let mut choice = None;
        for treatment in treatments {
            let Some(version) = &treatment.version else { continue };
            if treatment.copied == id {
                choice = Some((treatment.id, version));
            } else if version.guard.site == id {
                label = self.remember_guard(label, treatment.id, version);
            }
        }
        let Some((guarded, version)) = choice else { return self.add_block(&label, [format!("br label {fast}")]) };
        let blocks = if version.guard.site == id {
            self.guard_blocks(guarded, version)
        } else {
            vec![Block { lines: Vec::new(), passes: format!("%{}.passed", self.names.stem(guarded)) }]
        };
        self.add_chain(label, guarded, blocks, [&fast, &slow]);
    }

    /// Adds a guard whose answer is needed only further in, from the block `label` on. Gives the label that comes next.
    fn remember_guard(&mut self, label: String, guarded: LoopId, version: &Version) -> String {
        let stem = self.names.stem(guarded);
        let [yes, no, join, next] = ["yes", "no", "join", "next"].map(|name| format!("%{stem}.{name}"));
        let blocks = self.guard_blocks(guarded, version);
        self.add_chain(label, guarded, blocks, [&yes, &no]);
        self.add_block(&yes, [format!("br label {join}")]);
        self.add_block(&no, [format!("br label {join}")]);
        let answer = format!("%{stem}.passed = phi i1 [ true, {yes} ], [ false, {no} ]");
        self.add_block(&join, [answer, format!("br label {next}")]);
        next
    }

    /// Adds blocks, from `label` on, that lead to `passed` if all of them pass, and else to `failed`.
    fn add_chain(&mut self, mut label: String, guarded: LoopId, blocks: Vec<Block>, [passed, failed]: [&str; 2]) {
        let (stem, count) = (self.names.stem(guarded), blocks.len());
        for (number, Block { lines, passes }) in (1..).zip(blocks) {
            let next = if number < count { format!("%{stem}.check{number}") } else { passed.to_owned() };
            self.add_block(&label, lines.into_iter().chain([format!("br i1 {passes}, label {next}, label {failed}")]));
            label = next;
        }
    }

    /// A value from before a loop, as an operand on the edge into it.
    fn name_before(&self, id: LoopId, value: ValueId) -> String {
        self.names.operand(value, Place { block: self.listing.flow[id].header, slow: None }, None)
    }

    /// The code of a guard, under the names of the loop `owner`. Also declares what it calls.
    fn guard_code(&mut self, owner: LoopId, guard: &Guard) -> Written {
        let written = guard.write(self.listing, &self.names.stem(owner), &|value| self.name_before(guard.site, value));
        let written = written.expect("it was written when its cost was counted");
        let word = format!("i{}", self.listing.source.module.layout.pointer_width(0));
        for intrinsic in &written.intrinsics {
            self.appendix.function(&format!("{{ {word}, i1 }}"), intrinsic, &format!("{word}, {word}"));
        }
        written
    }

    /// The code that chooses a version. Also notes what its fast copy has in place of loads.
    fn guard_blocks(&mut self, guarded: LoopId, version: &Version) -> Vec<Block> {
        let written = self.guard_code(guarded, &version.guard);
        for &(load, value) in &version.fixed {
            let stand_in = written.on_entry.get(&value).cloned().unwrap_or_else(|| self.name_before(guarded, value));
            self.names.replaced.insert(load, stand_in);
        }
        written.blocks
    }

    /// The last block before a loop, or before its `slow` copy.
    fn enter_copy(&mut self, id: LoopId, slow: Option<LoopId>, mut lines: Vec<String>, probe: Option<&str>) {
        let listing = self.listing;
        if let Some(symbol) = probe {
            // A call that could be inlined must have a location, if its function has.
            let location = Shape { listing, id }
                .instructions()
                .filter_map(|value| depan_ir::text::attachment(listing.function[value].text, "!dbg"))
                .find(|node| node.text[1..].starts_with(|first: char| first.is_ascii_digit()));
            let location = location.map(|node| format!(", !dbg {}", node.text)).unwrap_or_default();
            let probe = self.appendix.function("void", symbol, "i32");
            lines.push(format!("call void {probe}(i32 {}){location}", u8::from(slow.is_none())));
        }
        lines.push(format!("br label {}", self.names.label(Place { block: listing.flow[id].header, slow })));
        let copy = if slow.is_some() { "slow" } else { "fast" };
        self.add_block(&format!("%{}.{copy}", self.names.stem(id)), lines);
    }

    fn instruction(&mut self, instruction: ValueId, at: Place) -> String {
        let definition = &self.listing.function[instruction];
        let mut text =
            if self.names.are_unchanged() { definition.text.into() } else { self.names.instruction(instruction, at) };
        for (kind, more) in self.members.get(&(instruction, at.slow.is_some())).into_iter().flatten() {
            text = self.appendix.extend(&text, kind, more);
        }
        match self.loop_nodes.get(&(at.block, at.slow.is_some())) {
            Some(node) if definition.op.is_terminator() => attach(&text, LOOP, node),
            _ => text,
        }
    }

    /// Changes a block where it stands.
    fn block(&mut self, block: BlockId, order: Option<&Vec<ValueId>>, edits: &mut Edits<'_>) {
        let (listing, at) = (self.listing, Place { block, slow: None });
        let mut replace = |old: &str, new: String| (old != new).then(|| edits.replace(old, new));
        for (position, old) in listing.instructions(block).enumerate() {
            let new = self.instruction(order.map_or(old, |order| order[position]), at);
            if !self.names.are_unchanged() {
                replace(listing.lead(old), self.names.debug_text(listing.lead(old), at));
            }
            replace(listing.function[old].text, new);
        }
    }

    fn slow_copy(&mut self, id: LoopId) {
        let listing = self.listing;
        for &block in listing.flow.blocks_of(id) {
            let (at, mut lines) = (Place { block, slow: Some(id) }, Vec::new());
            for instruction in listing.instructions(block) {
                let lead = listing.lead(instruction);
                let records = tokens(lead).find(|token| token.text.starts_with("#dbg_"));
                let records = records.map(|first| lead[range_of(first.text, lead).start..].trim_end());
                lines.extend(records.map(|records| self.names.debug_text(records, at)));
                lines.push(self.instruction(instruction, at));
            }
            self.add_block(&self.names.label(at), lines);
        }
    }

    /// The blocks in which the copies of a loop meet. All uses must have been written.
    fn exits(&mut self, id: LoopId) {
        for &exit in &self.listing.flow[id].exits {
            let names = &self.names;
            let phi = |value: ValueId| {
                let entry = |slow| {
                    let at = Place { block: exit.0, slow };
                    format!("[ {}, {} ]", names.operand(value, at, None), names.label(at))
                };
                let ty = self.listing.type_of(value).unwrap_or_default();
                format!("{} = phi {ty} {}, {}", names.past_exit(value, exit), entry(None), entry(Some(id)))
            };
            let leaving = names.leaving.borrow_mut().remove(&exit).unwrap_or_default();
            let lines = leaving.into_iter().map(phi).chain([format!("br label {}", names.target(exit))]).collect_vec();
            self.add_block(&names.exit_label(exit, None).unwrap_or_default(), lines);
        }
    }
}
