//! Carries out the treatments of one function.

use std::collections::BTreeMap;

use depan_ir::text::{Edits, attach, range_of, tokens};
use depan_ir::{BlockId, ValueId};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::listing::Listing;
use crate::metadata::{ANNOTATED, Appendix, GROUPS, LOOP, NOALIAS, SCOPES};
use crate::names::{Names, Place};
use crate::shape::Shape;
use crate::treatment::{Promise, Treatment};

pub(crate) fn write<'m, 's>(
    listing: &Listing<'m, 's>,
    treatments: &[Treatment],
    probe: Option<&str>,
    appendix: &mut Appendix<'m, 's>,
    edits: &mut Edits<'s>,
) {
    let names = Names::new(listing, treatments);
    let (members, loop_nodes, hoisted, new_blocks) = Default::default();
    let mut writer = Writer { listing, names, appendix, members, loop_nodes, hoisted, new_blocks };
    for treatment in treatments {
        let declarations = writer.promise(treatment);
        if treatment.has_prologue() {
            writer.prologue(treatment, declarations, probe);
        }
    }
    let orders: FxHashMap<_, _> =
        treatments.iter().flat_map(|own| &own.order).map(|(block, order)| (*block, order)).collect();
    listing.function.block_ids().for_each(|block| writer.block(block, orders.get(&block).copied(), edits));
    let versioned = treatments.iter().filter(|own| own.is_versioned());
    versioned.clone().for_each(|treatment| writer.slow_copy(treatment));
    versioned.for_each(|treatment| writer.exits(treatment));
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
    /// The code to put before each terminator.
    hoisted: FxHashMap<BlockId, Vec<String>>,
    /// The lines to put at the end of the function.
    new_blocks: Vec<String>,
}

impl Writer<'_, '_, '_> {
    /// Notes the attachments of a loop, and gives the instructions that declare its scopes.
    fn promise(&mut self, treatment: &Treatment) -> Vec<String> {
        let (shape, mut declarations) = (Shape { listing: self.listing, id: treatment.id }, Vec::new());
        let mark = (treatment.has_prologue() || !treatment.order.is_empty())
            .then(|| self.appendix.tuple([format!("!\"{ANNOTATED}\"")]));
        let mut properties = Vec::from_iter(mark.clone());
        // What is promised of an outer loop holds of both copies of a loop inside it.
        let copies: &[IsSlow] = if shape.is_innermost() { &[false] } else { &[false, true] };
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
                let declare = self.appendix.function("llvm.experimental.noalias.scope.decl", "metadata");
                for scope in scopes {
                    let node = self.appendix.unique([domain.clone()]);
                    add(&scope.inside, SCOPES, &node);
                    add(&scope.outside, NOALIAS, &node);
                    declarations.push(format!("call void {declare}(metadata {})", self.appendix.tuple([node])));
                }
            }
        }
        let slow = mark.filter(|_| treatment.is_versioned()).map(|mark| (true, vec![mark]));
        for (is_slow, properties) in [(false, properties)].into_iter().chain(slow) {
            let node = self.appendix.loop_node(shape.node(), properties);
            self.loop_nodes
                .extend(self.listing.flow[treatment.id].latches.iter().map(|&latch| ((latch, is_slow), node.clone())));
        }
        declarations
    }

    fn add_block(&mut self, label: &str, lines: impl IntoIterator<Item = String>) {
        self.new_blocks.extend([String::new(), format!("{}:", &label[1..])]);
        self.new_blocks.extend(lines.into_iter().map(|line| format!("  {line}")));
    }

    /// The blocks on the edge into a loop.
    fn prologue(&mut self, treatment: &Treatment, declarations: Vec<String>, probe: Option<&str>) {
        let (shape, stem) = (Shape { listing: self.listing, id: treatment.id }, self.names.stem(treatment.id));
        let [fast, slow] = ["fast", "slow"].map(|copy| format!("%{stem}.{copy}"));
        let probe = probe.filter(|_| treatment.is_versioned()).map(|symbol| self.appendix.function(symbol, "i32"));
        // A call that could be inlined must have a location, if its function has.
        let (function, flow) = (shape.listing.function, &shape.listing.flow);
        let instructions = flow.blocks_of(shape.id).iter().flat_map(|&block| &function[block].instructions);
        let mut locations = instructions.filter_map(|&own| depan_ir::text::attachment(function[own].text, "!dbg"));
        let location = locations.find(|node| node.text[1..].starts_with(|own: char| own.is_ascii_digit()));
        let location = location.map(|node| format!(", !dbg {}", node.text)).unwrap_or_default();
        let enter = |names: &Names<'_, '_, '_>, is_slow: bool| {
            let count = probe.as_ref().map(|probe| format!("call void {probe}(i32 {}){location}", u8::from(!is_slow)));
            let header = Place { block: shape.listing.flow[shape.id].header, is_slow };
            count.into_iter().chain([format!("br label {}", names.label(header))])
        };
        if let Some(guard) = &treatment.guard {
            let written = guard
                .write(&shape, &stem, &|value, block| self.names.operand(value, Place { block, is_slow: false }, None));
            written.hoisted.into_iter().for_each(|(block, lines)| self.hoisted.entry(block).or_default().extend(lines));
            self.names.replaced.get_mut().extend(written.replacements);
            let count = written.stages.len();
            for (number, (lines, condition)) in written.stages.into_iter().enumerate() {
                let next = if number + 1 < count { format!("%{stem}.check{}", number + 1) } else { fast.clone() };
                let branch = format!("br i1 {condition}, label {next}, label {slow}");
                self.add_block(&format!("%{stem}.check{number}"), lines.into_iter().chain([branch]));
            }
            self.add_block(&slow, enter(&self.names, true));
        }
        self.add_block(&fast, declarations.into_iter().chain(enter(&self.names, false)));
    }

    fn instruction(&mut self, instruction: ValueId, at: Place) -> String {
        let definition = &self.listing.function[instruction];
        let mut text =
            if self.names.are_unchanged() { definition.text.into() } else { self.names.instruction(instruction, at) };
        for (kind, more) in self.members.get(&(instruction, at.is_slow)).into_iter().flatten() {
            text = self.appendix.extend(&text, kind, more);
        }
        match self.loop_nodes.get(&(at.block, at.is_slow)) {
            Some(node) if definition.op.is_terminator() => attach(&text, LOOP, node),
            _ => text,
        }
    }

    /// Changes a block where it stands.
    fn block(&mut self, block: BlockId, order: Option<&Vec<ValueId>>, edits: &mut Edits<'_>) {
        let (listing, at) = (self.listing, Place { block, is_slow: false });
        let mut replace = |old: &str, new: String| (old != new).then(|| edits.replace(old, new));
        for (position, old) in listing.instructions(block).enumerate() {
            let mut new = self.instruction(order.map_or(old, |order| order[position]), at);
            if listing.function[old].op.is_terminator() {
                let lines = self.hoisted.remove(&block).unwrap_or_default().into_iter().chain([new]);
                new = lines.format(&format!("{}  ", listing.source.newline)).to_string();
            }
            if !self.names.are_unchanged() {
                replace(listing.lead(old), self.names.debug_text(listing.lead(old), at));
            }
            replace(listing.function[old].text, new);
        }
    }

    fn slow_copy(&mut self, treatment: &Treatment) {
        let listing = self.listing;
        for &block in listing.flow.blocks_of(treatment.id) {
            let (at, mut lines) = (Place { block, is_slow: true }, Vec::new());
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
    fn exits(&mut self, treatment: &Treatment) {
        for &exit in &self.listing.flow[treatment.id].exits {
            let names = &self.names;
            let phi = |value: ValueId| {
                let entry = |is_slow| {
                    format!("[ {}, {} ]", names.within(value, is_slow), names.label(Place { block: exit.0, is_slow }))
                };
                let ty = self.listing.type_of(value).unwrap_or_default();
                format!("{} = phi {ty} {}, {}", names.past_exit(value, exit), entry(false), entry(true))
            };
            let leaving = names.leaving.borrow_mut().remove(&exit).unwrap_or_default();
            let lines = leaving.into_iter().map(phi).chain([format!("br label {}", names.target(exit))]).collect_vec();
            self.add_block(&names.exit_label(exit).unwrap_or_default(), lines);
        }
    }
}
