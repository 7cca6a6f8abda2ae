//! Finds loads that are invariant in a loop or repeat an earlier value, by numbering values in dominance order.
//!
//! # Why the facts hold
//!
//! Each value has a *leader* that dominates it, and equals the leader's latest instance unless one of them is poison.
//! An address that is accessed is not poison, so two accesses at constant offsets from one leader are that far apart,
//! provided the leader has not changed between them. It has not when it is invariant in the loop in question, or when
//! it dominates the first access and that dominates the second. A plain load can change only through a write by this
//! thread or after a barrier: any other change is a data race.

use depan_ir::{BlockId, CastOp, ControlFlow, Function, GepStep, LoopId, Module, Op, Ordering, Type, ValueId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::clobbers::ClobberSearch;
use super::locations::{Extent, MemoryLocation};
use super::loop_tree::LoopTree;
use super::values::{Address, Operation, Values, operation, small_constant};
use crate::limits::{Limit, Limits, Reached};

/// The location of each load that is neither volatile nor atomic.
pub(super) type PlainLoads<'a> = FxHashMap<ValueId, &'a MemoryLocation>;

/// Where in a copy a load reads.
#[derive(Clone, Copy)]
pub(crate) struct CopyRead {
    /// The `memcpy` or `memmove`.
    pub copy: ValueId,
    /// How many bytes into the copy the load starts.
    pub offset: i128,
}

/// What the rounds found.
pub(super) struct Facts {
    /// The dominating value that a load repeats.
    pub repeats: FxHashMap<ValueId, ValueId>,
    /// The outermost loop in which a load is invariant.
    pub throughout: FxHashMap<ValueId, LoopId>,
    /// The copy that a load reads.
    pub copied: FxHashMap<ValueId, CopyRead>,
    /// The limits that may have kept more from being found.
    pub reached: Reached,
}

/// The reachable instructions, each after those that dominate it.
pub(super) fn reachable_instructions(function: &Function<'_>, flow: &ControlFlow) -> impl Iterator<Item = ValueId> {
    flow.reverse_post_order().iter().flat_map(|&block| &function[block].instructions).copied()
}

pub(super) fn run<'a>(
    module: &Module<'_>,
    search: ClobberSearch<'a, '_>,
    plain: &'a PlainLoads<'a>,
    limits: &Limits,
) -> Facts {
    let ClobberSearch { function, flow, tree, locations, .. } = search;
    let values = Values::new(module, function, tree, locations);
    let is_copy = |pair: &&[MemoryLocation; 2]| {
        pair[0].instruction == pair[1].instruction && matches!(pair[0].extent, Extent::Bytes(_)) && !pair[0].ordered
    };
    let copies = locations.array_windows().filter(is_copy).map(|pair| (pair[0].instruction, pair)).collect();
    let (repeats, throughout, copied) = Default::default();
    let mut seen = Seen::default();
    seen.computed.reserve(function.values.len() / 3);
    seen.accessed.reserve(locations.len());
    let dominating =
        DominatingSearch { function, flow, most: limits.count(Limit::NumberingCandidates), is_cut_short: false };
    let mut numbering =
        Numbering { function, tree, plain, copies, search, dominating, values, seen, repeats, throughout, copied };
    numbering.number_constants();
    let has_cycles = flow.loop_count() > 0 || flow.has_irreducible_cycles();
    // A later round knows the addresses of the writes that come after a load in its loop.
    let mut is_finished = false;
    for _ in 0..limits.get(Limit::NumberingRounds) {
        let known = numbering.repeats.len() + numbering.throughout.len();
        numbering.seen.clear();
        reachable_instructions(function, flow).for_each(|value| numbering.visit(value));
        is_finished = !has_cycles || numbering.repeats.len() + numbering.throughout.len() == known;
        if is_finished {
            break;
        }
    }
    let reached = Reached::when(!is_finished, Limit::NumberingRounds)
        | Reached::when(numbering.dominating.is_cut_short, Limit::NumberingCandidates);
    Facts { repeats: numbering.repeats, throughout: numbering.throughout, copied: numbering.copied, reached }
}

type Computation<'s> = (Operation<'s>, Type, SmallVec<[ValueId; 4]>);

type Instructions = SmallVec<[ValueId; 2]>;

/// The instructions that one round has visited.
#[derive(Default)]
struct Seen<'s> {
    computed: FxHashMap<Computation<'s>, Instructions>,
    /// The plain loads and stores of each address and type.
    accessed: FxHashMap<(Address, Type), Instructions>,
    /// The copies to offsets from each pointer.
    copied_to: FxHashMap<ValueId, Instructions>,
    /// The loads that read a copy of each address and type.
    read_from_copy: FxHashMap<(Address, Type), Instructions>,
    /// The innermost loop of the copy that each of those reads.
    copy_loop: FxHashMap<ValueId, Option<LoopId>>,
}

impl Seen<'_> {
    fn clear(&mut self) {
        let Seen { computed, accessed, copied_to, read_from_copy, copy_loop } = self;
        computed.clear();
        accessed.clear();
        copied_to.clear();
        read_from_copy.clear();
        copy_loop.clear();
    }
}

/// The state of the rounds. Every entry is a proved fact, so a round may use whatever earlier ones found.
struct Numbering<'a, 's> {
    function: &'a Function<'s>,
    tree: &'a LoopTree,
    plain: &'a PlainLoads<'a>,
    /// The source and destination of each `memcpy` and `memmove`.
    copies: FxHashMap<ValueId, &'a [MemoryLocation; 2]>,
    search: ClobberSearch<'a, 's>,
    dominating: DominatingSearch<'a, 's>,
    values: Values,
    seen: Seen<'s>,
    repeats: FxHashMap<ValueId, ValueId>,
    throughout: FxHashMap<ValueId, LoopId>,
    copied: FxHashMap<ValueId, CopyRead>,
}

impl<'s> Numbering<'_, 's> {
    /// Numbers constant expressions, such as the address of a global's field.
    fn number_constants(&mut self) {
        for (index, value) in self.function.values.iter().enumerate() {
            if value.block.is_none() {
                self.visit_computation(ValueId::new(index), None);
            }
        }
    }

    fn visit(&mut self, id: ValueId) {
        let value = &self.function[id];
        match &value.op {
            Op::Load(_) => self.visit_load(id),
            Op::Store { access, value: stored, .. } if !access.volatile && access.ordering == Ordering::NotAtomic => {
                let key = (self.values.address(access.pointer), self.function[*stored].ty);
                self.seen.accessed.entry(key).or_default().push(id);
            }
            Op::Call(call) if self.copies.contains_key(&id) => {
                self.seen.copied_to.entry(self.values.address(call.args[0]).base).or_default().push(id);
            }
            Op::Phi(incoming) if incoming.len() == 1 && incoming[0].1 != id => self.merge(id, incoming[0].1),
            _ => self.visit_computation(id, value.block),
        }
    }

    fn visit_computation(&mut self, id: ValueId, block: Option<BlockId>) {
        let value = &self.function[id];
        let Some((mut operation, mut operands)) = operation(&value.op) else { return };
        if let Some(home) = block.and_then(|block| self.tree.loop_of(block)) {
            let varies =
                operands.iter().map(|operand| self.tree.common(self.values.varies[operand.index()], Some(home)));
            self.values.varies[id.index()] = varies.max().flatten();
        }
        if let Some(address) = self.constant_offset(id) {
            self.values.address[id.index()] = address;
            operation = Operation::Offset(address.offset);
            operands = SmallVec::from_slice(&[address.base]);
        }
        for operand in &mut operands {
            *operand = self.values.leader[operand.index()];
        }
        let twins = self.seen.computed.entry((operation, value.ty, operands)).or_default();
        match self.dominating.latest(twins, block) {
            Some(twin) => self.merge(id, twin),
            None => twins.push(id),
        }
    }

    /// The address of a GEP with constant indices, or of a cast between pointer types.
    fn constant_offset(&self, id: ValueId) -> Option<Address> {
        let (base, steps) = match (&self.function[id].op, self.function[id].ty) {
            (Op::Gep { base, steps, .. }, Type::Ptr(_)) => (base, &steps[..]),
            (Op::Cast { op: CastOp::BitCast, value, .. }, Type::Ptr(_)) => (value, &[][..]),
            _ => return None,
        };
        let Address { base, offset: start } = self.values.address(*base);
        let offset = steps.iter().try_fold(start, |offset, step| match *step {
            GepStep::Field(bytes) => offset.checked_add_unsigned(bytes),
            GepStep::Scaled { scalable: true, .. } => None,
            GepStep::Scaled { index, stride, .. } => {
                offset.checked_add(small_constant(self.function, index)?.checked_mul(stride.try_into().ok()?)?)
            }
        })?;
        (-self.values.max_offset..=self.values.max_offset).contains(&offset).then_some(Address { base, offset })
    }

    fn visit_load(&mut self, id: ValueId) {
        let value = &self.function[id];
        let (Some(&load), Op::Load(access)) = (self.plain.get(&id), &value.op) else { return };
        let home = value.block.and_then(|block| self.tree.loop_of(block));
        let values = &self.values;
        let misses = |write: &MemoryLocation| values.misses(load, write);

        let known = self.throughout.get(&id).copied();
        let stable = self.search.outermost_unchanged(load, home, values);
        if has_one_size(value.ty) {
            let peers = self.seen.accessed.entry((values.address(access.pointer), value.ty)).or_default();
            if !self.repeats.contains_key(&id)
                && let Some(earlier) = self.dominating.latest(peers, value.block)
                && let Some(content) = content(self.function, earlier, id)
                && self.search.is_unchanged_since(load, earlier, stable, misses)
            {
                self.repeats.insert(id, content);
            }
            peers.push(id);
        }
        // Both loops are around the load, so the lower number is the outer one.
        if let Some(outermost) = stable.into_iter().chain(known).min() {
            self.throughout.insert(id, outermost);
        }
        self.see_through_copy(load, home);
        if let Some(&stable) = self.throughout.get(&id) {
            self.values.varies[id.index()] = self.tree.parent(stable);
        }
        if let Some(&content) = self.repeats.get(&id) {
            self.merge(id, content);
        }
    }

    /// Handles a load from a fresh copy of invariant memory. Unoptimized flang copies a descriptor before each use.
    fn see_through_copy(&mut self, load: &MemoryLocation, home: Option<LoopId>) -> Option<()> {
        let (function, tree, values) = (self.function, self.tree, &self.values);
        let (id, value) = (load.instruction, &function[load.instruction]);
        let loaded = values.span(load)?;
        let copy = self.dominating.latest(self.seen.copied_to.get(&loaded.base)?, value.block)?;
        let [source, target] = self.copies[&copy];
        let (read, written) = (values.span(source)?, values.span(target)?);
        let is_covered = written.base == loaded.base
            && written.bytes.start <= loaded.bytes.start
            && loaded.bytes.end <= written.bytes.end;
        if !is_covered || !self.search.is_unchanged_since(load, copy, None, |write| values.misses(load, write)) {
            return None;
        }
        let offset = loaded.bytes.start - written.bytes.start;
        self.copied.insert(id, CopyRead { copy, offset: offset.into() });
        let copy_loop = tree.loop_of(function[copy].block?);
        let stable = self.search.outermost_unchanged(source, tree.common(copy_loop, home), values)?;
        // Both loops are around the load, so the lower number is the outer one.
        self.throughout.entry(id).and_modify(|known| *known = stable.min(*known)).or_insert(stable);

        let original = Address { base: read.base, offset: read.bytes.start + offset };
        let peers = self.seen.read_from_copy.entry((original, value.ty)).or_default();
        if let Some(earlier) = self.dominating.latest(peers, value.block)
            && has_one_size(value.ty)
            && tree.contains(stable, self.seen.copy_loop[&earlier])
            && let Some(content) = content(function, earlier, id)
        {
            self.repeats.entry(id).or_insert(content);
        }
        peers.push(id);
        self.seen.copy_loop.insert(id, copy_loop);
        Some(())
    }

    /// Records that `value` equals the latest instance of `earlier`.
    fn merge(&mut self, value: ValueId, earlier: ValueId) {
        let Values { leader, varies, .. } = &mut self.values;
        leader[value.index()] = leader[earlier.index()];
        varies[value.index()] = self.tree.common(varies[value.index()], varies[earlier.index()]);
    }
}

/// Whether all values of type `ty` are equally large.
fn has_one_size(ty: Type) -> bool {
    !matches!(ty, Type::Aggregate | Type::Other)
}

/// The value that the load or store `access` leaves in memory, if it can stand for `load`.
fn content(function: &Function<'_>, access: ValueId, load: ValueId) -> Option<ValueId> {
    match &function[access].op {
        Op::Store { value, .. } => Some(*value),
        // A `!range` of its own could make the earlier load poison where the later one is not.
        Op::Load(earlier) => {
            (earlier.range.is_none() || earlier.range == function[load].op.access()?.range).then_some(access)
        }
        _ => None,
    }
}

/// Finds the earlier instruction that can stand for a later one.
struct DominatingSearch<'a, 's> {
    function: &'a Function<'s>,
    flow: &'a ControlFlow,
    /// How many of the latest candidates are tried.
    most: usize,
    /// Whether a search has failed with some candidates untried.
    is_cut_short: bool,
}

impl DominatingSearch<'_, '_> {
    /// The last of `candidates`, all visited earlier, that dominates `block`.
    fn latest(&mut self, candidates: &[ValueId], block: Option<BlockId>) -> Option<ValueId> {
        let dominates = |candidate: &ValueId| match self.function[*candidate].block {
            Some(home) => block.is_some_and(|block| self.flow.dominates(home, block)),
            None => true,
        };
        // The first is often in the entry block, and so serves when a long run of branches has hidden it.
        let found = candidates.iter().rev().take(self.most).chain(candidates.first()).copied().find(dominates);
        if found.is_none() && candidates.len().saturating_sub(1) > self.most {
            self.is_cut_short = true;
        }
        found
    }
}
