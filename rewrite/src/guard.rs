//! The checks that choose between the copies of a loop, and where each is evaluated.
//!
//! # Why they cannot fault
//!
//! A check without loads is total: its leaves are frozen, its [arithmetic](crate::arithmetic) does not overflow and no
//! divisor is zero. So it may run anywhere after its leaves, and it runs before the outermost loop that does not change them.
//!
//! A plan allows a load on entry once the checks before it have passed. So each check that reads a new one waits behind
//! a branch on those. The load and its address go without flags, alignment and metadata, which held only where they stood.

use depan::{Check, Term};
use depan_ir::text::{Edits, TokenKind, attachment, tokens};
use depan_ir::{BlockId, LoopId, Op, Type, ValueId};
use indexmap::IndexMap;
use itertools::Itertools;

use crate::arithmetic::{Code, Number};
use crate::listing::{Listing, Local};
use crate::shape::Shape;

const POISON_FLAGS: [&str; 8] = ["nuw", "nsw", "nusw", "inbounds", "exact", "disjoint", "nneg", "samesign"];

pub(crate) struct Guard {
    /// The conditions without loads, each with the block at whose end it is evaluated, or else on entry.
    plain: Vec<(Option<BlockId>, Term)>,
    /// The others, in the order of the plan.
    loading: Vec<Term>,
    /// Each load of the loop that gives throughout what a load of the checks or a value from before the loop does.
    fixed: Vec<(ValueId, ValueId)>,
}

/// A guard as instructions.
#[derive(Default)]
pub(crate) struct Written {
    /// Code for the ends of blocks before the loop.
    pub hoisted: Vec<(BlockId, Vec<String>)>,
    /// Code on entry, each part with the `i1` that must be true before the next part runs.
    pub stages: Vec<(Vec<String>, String)>,
    /// What the fast copy has in place of some loads.
    pub replacements: Vec<(ValueId, String)>,
}

fn leaves(term: &Term) -> Vec<ValueId> {
    match term {
        Term::Constant(_) => Vec::new(),
        &Term::Value { value, .. } => vec![value],
        Term::Apply(_, operands) => operands.iter().flat_map(leaves).unique().collect(),
    }
}

impl Guard {
    /// `None` if a check cannot be written. Where they pass, each load in `repeated` is the value beside it.
    pub fn new(shape: &Shape<'_, '_, '_>, checks: &[&Check], repeated: &[(ValueId, ValueId)]) -> Option<Guard> {
        let mut guard = Guard { plain: Vec::new(), loading: Vec::new(), fixed: Vec::new() };
        for check in checks {
            let leaves = Some(leaves(&check.condition)).filter(|_| check.outsiders.is_empty())?;
            if leaves.iter().any(|&leaf| shape.holds(leaf)) {
                guard.loading.push(check.condition.clone());
            } else {
                guard.plain.push((earliest_place(shape, &leaves), check.condition.clone()));
            }
        }
        let read = guard.evaluate(shape, "", &|value, _| shape.listing.function.name_of(value).into())?.1;
        let function = shape.listing.function;
        let form = |value: ValueId| match &function[value].op {
            Op::Load(access) => Some((access.pointer, access.tags, function[value].ty, shape.listing.type_of(value)?)),
            _ => None,
        };
        let twin = |load: ValueId| read.keys().copied().find(|&own| form(own).is_some() && form(own) == form(load));
        let stands_for = |load: ValueId, value: ValueId| {
            // Such a promise makes one load poison, and not another of the same bytes.
            let has = |kind| attachment(function[value].text, kind).is_some();
            let may_be_poison = (has("!nonnull") || has("!align")) && !has("!noundef");
            !may_be_poison && shape.listing.type_of(load).is_some_and(|ty| Some(ty) == shape.listing.type_of(value))
        };
        let stand_in = |load: ValueId| {
            let earlier = |&own: &ValueId| repeated.iter().find(|pair| pair.0 == own).map(|pair| pair.1);
            let mut same = std::iter::successors(Some(load), earlier);
            let found = same.find_map(|own| {
                if shape.holds(own) { twin(own) } else { Some(own).filter(|&own| is_in_view(shape, own)) }
            });
            Some((load, found.filter(|&value| stands_for(load, value))?))
        };
        guard.fixed = shape.instructions().filter_map(stand_in).collect();
        Some(guard)
    }

    pub fn fixed_loads(&self) -> impl Iterator<Item = ValueId> {
        self.fixed.iter().map(|pair| pair.0)
    }

    /// `name` says how a value from before the loop is written in a block.
    pub fn write(&self, shape: &Shape<'_, '_, '_>, stem: &str, name: &dyn Fn(ValueId, BlockId) -> String) -> Written {
        let (mut written, read) = self.evaluate(shape, stem, name).expect("it was written when it was made");
        let header = shape.listing.flow[shape.id].header;
        let operand = |value: ValueId| read.get(&value).cloned().unwrap_or_else(|| name(value, header));
        written.replacements = self.fixed.iter().map(|&(load, value)| (load, operand(value))).collect();
        written
    }

    /// Also gives the name of what each instruction of the loop that it needs has on entry.
    fn evaluate(
        &self,
        shape: &Shape<'_, '_, '_>,
        stem: &str,
        name: &dyn Fn(ValueId, BlockId) -> String,
    ) -> Option<(Written, IndexMap<ValueId, String>)> {
        let (header, bits) = (shape.listing.flow[shape.id].header, shape.listing.source.module.layout.pointer_width(0));
        let (mut written, mut passed) = (Written::default(), Vec::new());
        let mut leaves = Leaves { shape, name, block: header, on_entry: IndexMap::new() };
        for (number, place) in self.plain.iter().filter_map(|own| own.0).unique().enumerate() {
            let mut code = Code::new(format!("{stem}.early{number}"), bits);
            leaves.block = place;
            let own =
                self.plain.iter().filter(|own| own.0 == Some(place)).map(|own| leaves.condition(&mut code, &own.1));
            let own = own.collect::<Option<_>>()?;
            passed.push(all(&mut code, own)?);
            written.hoisted.push((place, code.lines));
        }
        leaves.block = header;
        let mut code = Code::new(format!("{stem}.check"), bits);
        for term in self.plain.iter().filter(|own| own.0.is_none()).map(|own| &own.1).chain(&self.loading) {
            if self::leaves(term).iter().any(|leaf| shape.holds(*leaf) && !leaves.on_entry.contains_key(leaf))
                && let Some(condition) = all(&mut code, std::mem::take(&mut passed))
            {
                written.stages.push((std::mem::take(&mut code.lines), condition));
            }
            passed.push(leaves.condition(&mut code, term)?);
        }
        let condition = all(&mut code, passed)?;
        written.stages.push((code.lines, condition));
        Some((written, leaves.on_entry))
    }
}

fn all(code: &mut Code, conditions: Vec<String>) -> Option<String> {
    conditions.into_iter().reduce(|a, b| code.add(format!("and i1 {a}, {b}")))
}

/// Whether a value from before the loop can be named there. A phi of promotion is not in the text, and another loop with
/// several exits may get a copy, and then has no one phi for its value.
fn is_in_view(shape: &Shape<'_, '_, '_>, value: ValueId) -> bool {
    let Listing { function, flow, .. } = shape.listing;
    let around = function[value].block.and_then(|block| flow.loop_of(block));
    let is_split = |own: LoopId| !flow.encloses(own, shape.id) && flow[own].exits.len() > 1;
    function.slot_of(value).is_none() && !around.is_some_and(is_split)
}

/// The block just before the outermost loop around this one that changes none of the leaves.
fn earliest_place(shape: &Shape<'_, '_, '_>, leaves: &[ValueId]) -> Option<BlockId> {
    let Listing { function, flow, .. } = shape.listing;
    let before = |&id: &LoopId| {
        let block =
            flow.immediate_dominator(flow[id].header).filter(|&block| flow.loop_of(block) == flow[id].parent)?;
        let is_there = |&leaf: &ValueId| function[leaf].block.is_none_or(|own| flow.dominates(own, block));
        let is_plain =
            matches!(function[function.terminator(block)].op, Op::Jump(_) | Op::Branch { .. } | Op::Switch(_));
        // The result of an `invoke` is there only on one of its edges.
        let is_late = |&leaf: &ValueId| function[leaf].op.is_terminator();
        (is_plain && leaves.iter().all(is_there) && !leaves.iter().any(is_late)).then_some(block)
    };
    flow.nest_of(flow[shape.id].header).split_last()?.1.iter().find_map(before)
}

/// Writes the leaves of conditions.
struct Leaves<'l, 'm, 's> {
    shape: &'l Shape<'l, 'm, 's>,
    name: &'l dyn Fn(ValueId, BlockId) -> String,
    /// Where they are read.
    block: BlockId,
    on_entry: IndexMap<ValueId, String>,
}

impl Leaves<'_, '_, '_> {
    fn condition(&mut self, code: &mut Code, term: &Term) -> Option<String> {
        code.condition(term, &mut |code, value, signed| self.number(code, value, signed))
    }

    fn number(&mut self, code: &mut Code, value: ValueId, signed: bool) -> Option<Number> {
        let (listing, operand) = (self.shape.listing, self.operand(code, value)?);
        let (layout, ty) = (&listing.source.module.layout, listing.type_of(value)?);
        match listing.function[value].ty {
            Type::Int(bits @ ..=128) => Some(code.leaf(&operand, bits, signed)),
            Type::Ptr(space)
                if !layout.is_non_integral(space) && layout.index_width(space) == layout.pointer_width(space) =>
            {
                let bits = layout.pointer_width(space);
                let address = code.add(format!("ptrtoint {ty} {operand} to i{bits}"));
                Some(code.leaf(&address, bits, signed))
            }
            _ => None,
        }
    }

    /// A value as it is on entry. One of the loop is computed as the first iteration would.
    fn operand(&mut self, code: &mut Code, value: ValueId) -> Option<String> {
        let (listing, definition) = (self.shape.listing, &self.shape.listing.function[value]);
        if !self.shape.holds(value) {
            return is_in_view(self.shape, value).then(|| (self.name)(value, self.block));
        }
        if let Some(known) = self.on_entry.get(&value) {
            return Some(known.clone());
        }
        if let Op::Phi(incoming) = &definition.op {
            let (before, _) = self.shape.entry()?;
            return self.operand(code, incoming.iter().find(|entry| entry.0 == before)?.1);
        }
        let mut edits = Edits::new(definition.text);
        for mention in listing.operands(value) {
            let Local::Value(operand) = mention.local else { return None };
            edits.replace(mention.token, self.operand(code, operand)?);
        }
        let name = code.add(bare(&edits.apply(), matches!(definition.op, Op::Load(_)))?);
        self.on_entry.insert(value, name.clone());
        Some(name)
    }
}

/// An instruction without its name, and without all that promises something.
fn bare(instruction: &str, is_load: bool) -> Option<String> {
    let (all, mut edits) = (tokens(instruction).collect_vec(), Edits::new(instruction));
    let is_tail = |at: usize| {
        all[at].text == ","
            && all.get(at + 1).is_some_and(|next| next.kind == TokenKind::Metadata || next.text == "align")
    };
    let start_of = |at: usize| depan_ir::text::range_of(all[at].text, instruction).start;
    let end = (2..all.len()).find(|&at| is_tail(at)).map_or(instruction.len(), start_of);
    edits.replace(&instruction[..start_of(2)], "");
    for at in (2..all.len() - 1).filter(|&at| start_of(at) < end && POISON_FLAGS.contains(&all[at].text)) {
        edits.replace(&instruction[start_of(at)..start_of(at + 1)], "");
    }
    edits.replace(&instruction[end..], if is_load { ", align 1" } else { "" });
    Some(edits.apply()).filter(|text| !tokens(text).any(|token| token.text == "call"))
}
