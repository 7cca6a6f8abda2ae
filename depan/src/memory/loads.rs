//! Finds loads that are invariant in a loop or repeat an earlier value, by numbering values in dominance order.
//!
//! # Why the facts hold
//!
//! Each value has a *leader* that dominates it, and equals the leader's latest instance unless one of them is poison.
//! An address that is accessed is not poison, so two accesses at constant offsets from one leader are that far apart,
//! provided the leader has not changed between them. It has not when it is invariant in the loop in question, or when
//! it dominates the first access and that dominates the second. A plain load can change only through a write by this
//! thread or after a barrier: any other change is a data race.

use depan_ir::{
    BinaryOp, BlockId, CastOp, ControlFlow, Function, GepStep, LoopId, Module, Op, Ordering, Predicate, Type, ValueId,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::classes::Classes;
use super::clobbers::{Search, Writes, separates};
use super::nest::Nest;
use super::{Extent, InvariantLoad, Relation, Touch};

/// How many of the latest accesses to an address, or instances of a computation, are tried for one that dominates.
const MAX_CANDIDATES: usize = 16;
/// A later round knows the addresses of the writes that come after a load in its loop.
const MAX_ROUNDS: usize = 3;

/// The facts about the loads of a function.
pub(super) struct Loads {
    pub invariant: Vec<InvariantLoad>,
    pub equal: Vec<(ValueId, ValueId)>,
    values: Values,
    writes: Writes,
    /// The touch of each plain load, and its innermost loop.
    plain: FxHashMap<ValueId, (usize, Option<LoopId>)>,
}

/// A pointer, and a constant number of bytes after it.
type Address = (ValueId, i64);

/// What is known of each value.
struct Values {
    leader: Vec<ValueId>,
    /// The innermost loop in which it may change.
    varies: Vec<Option<LoopId>>,
    address: Vec<Address>,
    /// The value of each constant length.
    lengths: FxHashMap<ValueId, u64>,
    /// Offsets and sizes beyond this are not tracked, so that no sum of them wraps in any address space in use.
    max_offset: i64,
}

/// A deterministic operation, without its operands and the flags that only add poison.
#[derive(PartialEq, Eq, Hash)]
enum Operation<'s> {
    Binary(BinaryOp),
    Cast(CastOp),
    Compare(Predicate),
    Select,
    Extract(u32),
    Offset(i64),
    /// For each step, whether it has an index, and its bytes.
    Gep(SmallVec<[(bool, u64); 2]>),
    Intrinsic(&'s str),
}

impl Values {
    fn address(&self, pointer: ValueId) -> Address {
        let (base, offset) = self.address[self.leader[pointer.index()].index()];
        (self.leader[base.index()], offset)
    }

    /// Whether two touches lie side by side at constant offsets from one pointer.
    fn misses(&self, a: &Touch, b: &Touch) -> bool {
        let span = |touch: &Touch| {
            let size = match touch.extent {
                Extent::Exactly(size) | Extent::AtMost(size) => size,
                Extent::Bytes(length) => *self.lengths.get(&length)?,
                Extent::Anywhere => return None,
            };
            let size = i64::try_from(size).ok().filter(|&size| size <= self.max_offset)?;
            let (base, start) = self.address(touch.pointer?);
            Some((base, start, start + size))
        };
        span(a).zip(span(b)).is_some_and(|(a, b)| a.0 == b.0 && (a.2 <= b.1 || b.2 <= a.1))
    }
}

impl Loads {
    pub fn new(
        module: &Module<'_>,
        function: &Function<'_>,
        flow: &ControlFlow,
        nest: &Nest,
        classes: &Classes,
        touches: &[Touch],
    ) -> Self {
        let writes = Writes::new(function, flow, classes, touches);
        let ids = || function.value_ids();
        let home = |value: ValueId| function[value].block.and_then(|block| nest.loop_of(block));
        let is_plain_load = |value: ValueId| matches!(&function[value].op, Op::Load(access) if !access.volatile && access.ordering == Ordering::NotAtomic);
        let plain = (touches.iter().enumerate())
            .filter(|(_, touch)| is_plain_load(touch.instruction))
            .map(|(index, touch)| (touch.instruction, (index, home(touch.instruction))))
            .collect();
        let lengths = touches.iter().filter_map(|touch| match touch.extent {
            Extent::Bytes(length) => Some((length, u64::try_from(small_constant(function, length)?).ok()?)),
            _ => None,
        });
        let index_widths = function.values.iter().filter_map(|value| match value.ty {
            Type::Ptr(space) => Some(module.layout.index_width(space)),
            _ => None,
        });
        let mut numbering = Numbering {
            function,
            flow,
            nest,
            touches,
            plain: &plain,
            search: Search::new(function, flow, nest, classes, touches, &writes),
            values: Values {
                leader: ids().collect(),
                varies: ids().map(home).collect(),
                address: ids().map(|value| (value, 0)).collect(),
                lengths: lengths.collect(),
                max_offset: 1 << index_widths.fold(62, u32::min).saturating_sub(2),
            },
            computed: FxHashMap::default(),
            accessed: FxHashMap::default(),
            repeats: FxHashMap::default(),
            throughout: FxHashMap::default(),
        };
        let order = || flow.reverse_post_order().iter().flat_map(|&block| &function[block].instructions).copied();
        numbering.number_constants();
        for _ in 0..MAX_ROUNDS {
            let known = numbering.repeats.len() + numbering.throughout.len();
            numbering.computed.clear();
            numbering.accessed.clear();
            order().for_each(|value| numbering.visit(value));
            if numbering.repeats.len() + numbering.throughout.len() == known {
                break;
            }
        }

        let Numbering { values, mut repeats, throughout, .. } = numbering;
        let (mut invariant, mut equal) = (Vec::new(), Vec::new());
        for load in order().filter(|&value| is_plain_load(value)) {
            let mut earlier = repeats.get(&load).map(|earlier| *repeats.get(earlier).unwrap_or(earlier));
            repeats.extend(earlier.map(|earlier| (load, earlier)));
            if let Some(&throughout) = throughout.get(&load) {
                let same_as = earlier.take_if(|earlier| is_plain_load(*earlier)).unwrap_or(load);
                invariant.push(InvariantLoad { load, throughout, same_as });
            }
            equal.extend(earlier.map(|earlier| (load, earlier)));
        }
        Self { invariant, equal, values, writes, plain }
    }

    pub fn blocking_writes(
        &self,
        nest: &Nest,
        classes: &Classes,
        touches: &[Touch],
        load: ValueId,
        within: LoopId,
    ) -> Vec<usize> {
        let Some(&(index, home)) = self.plain.get(&load) else { return Vec::new() };
        let load = &touches[index];
        let address_varies =
            load.pointer.is_none_or(|pointer| nest.contains(within, self.values.varies[pointer.index()]));
        if address_varies || !nest.contains(within, home) {
            return Vec::new();
        }
        let mut blocking = Vec::new();
        for index in self.writes.within(nest, Some(within)) {
            let write = &touches[index];
            let relation = classes.relation(load.class, write.class);
            if separates(nest, relation, Some(within)) {
                continue;
            }
            if relation == Relation::Ordered || write.pointer.is_none() {
                return Vec::new();
            }
            if !self.values.misses(load, write) {
                blocking.push(index);
            }
        }
        blocking.sort_unstable();
        blocking
    }
}

type Computation<'s> = (Operation<'s>, Type, SmallVec<[ValueId; 4]>);

/// The state of the rounds. Every entry is a proved fact, so a round may use whatever earlier ones found.
struct Numbering<'a, 's> {
    function: &'a Function<'s>,
    flow: &'a ControlFlow,
    nest: &'a Nest,
    touches: &'a [Touch],
    plain: &'a FxHashMap<ValueId, (usize, Option<LoopId>)>,
    search: Search<'a, 's>,
    values: Values,
    computed: FxHashMap<Computation<'s>, SmallVec<[ValueId; 2]>>,
    /// The plain loads and stores of each address and type.
    accessed: FxHashMap<(Address, Type), SmallVec<[ValueId; 2]>>,
    repeats: FxHashMap<ValueId, ValueId>,
    throughout: FxHashMap<ValueId, LoopId>,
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
            Op::Store { access, value: stored } if !access.volatile && access.ordering == Ordering::NotAtomic => {
                let key = (self.values.address(access.pointer), self.function[*stored].ty);
                self.accessed.entry(key).or_default().push(id);
            }
            Op::Phi(incoming) if incoming.len() == 1 && incoming[0].1 != id => self.merge(id, incoming[0].1),
            _ => self.visit_computation(id, value.block),
        }
    }

    fn visit_computation(&mut self, id: ValueId, block: Option<BlockId>) {
        let value = &self.function[id];
        let Some((mut operation, mut operands)) = operation(&value.op) else { return };
        let home = block.and_then(|block| self.nest.loop_of(block));
        let varies = operands.iter().map(|operand| self.nest.common(self.values.varies[operand.index()], home)).max();
        self.values.varies[id.index()] = varies.flatten();
        if let Some((base, offset)) = self.constant_offset(id) {
            self.values.address[id.index()] = (base, offset);
            (operation, operands) = (Operation::Offset(offset), [base][..].into());
        }
        for operand in &mut operands {
            *operand = self.values.leader[operand.index()];
        }
        let twins = self.computed.entry((operation, value.ty, operands)).or_default();
        match latest_dominating(self.function, self.flow, twins, block) {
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
        let (base, start) = self.values.address(*base);
        let offset = steps.iter().try_fold(start, |offset, step| match *step {
            GepStep::Field(bytes) => offset.checked_add_unsigned(bytes),
            GepStep::Scaled { scalable: true, .. } => None,
            GepStep::Scaled { index, stride, .. } => {
                offset.checked_add(small_constant(self.function, index)?.checked_mul(stride.try_into().ok()?)?)
            }
        })?;
        (-self.values.max_offset..=self.values.max_offset).contains(&offset).then_some((base, offset))
    }

    fn visit_load(&mut self, id: ValueId) {
        let value = &self.function[id];
        let (Some(&(index, home)), Op::Load(access)) = (self.plain.get(&id), &value.op) else { return };
        let load = &self.touches[index];
        let values = &self.values;
        let misses = |write: &Touch| values.misses(load, write);

        let mut stable = self.throughout.get(&id).copied();
        while let Some(outer) = stable.map_or(home, |stable| self.nest.parent(stable))
            && !self.nest.contains(outer, values.varies[access.pointer.index()])
            && self.search.is_unchanged_in(load, Some(outer), misses)
        {
            stable = Some(outer);
        }

        // Unlike others, these types do not tell a value's size.
        if !matches!(value.ty, Type::Aggregate | Type::Other) {
            let peers = self.accessed.entry((values.address(access.pointer), value.ty)).or_default();
            if !self.repeats.contains_key(&id)
                && let Some(earlier) = latest_dominating(self.function, self.flow, peers, value.block)
                && let Some(content) = content(self.function, earlier, id)
                && self.search.is_unchanged_since(load, earlier, stable, misses)
            {
                self.repeats.insert(id, content);
            }
            peers.push(id);
        }
        if let Some(stable) = stable {
            self.throughout.insert(id, stable);
            self.values.varies[id.index()] = self.nest.parent(stable);
        }
        if let Some(&content) = self.repeats.get(&id) {
            self.merge(id, content);
        }
    }

    /// Records that `value` equals the latest instance of `earlier`.
    fn merge(&mut self, value: ValueId, earlier: ValueId) {
        let Values { leader, varies, .. } = &mut self.values;
        leader[value.index()] = leader[earlier.index()];
        varies[value.index()] = self.nest.common(varies[value.index()], varies[earlier.index()]);
    }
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

/// The last of `candidates`, all visited earlier, that dominates `block`.
fn latest_dominating(
    function: &Function<'_>,
    flow: &ControlFlow,
    candidates: &[ValueId],
    block: Option<BlockId>,
) -> Option<ValueId> {
    let dominates = |candidate: &ValueId| match function[*candidate].block {
        Some(home) => block.is_some_and(|block| flow.dominates(home, block)),
        None => true,
    };
    // The first is often in the entry block, and so serves when a long run of branches has hidden it.
    candidates.iter().rev().take(MAX_CANDIDATES).chain(candidates.first()).copied().find(dominates)
}

/// Splits `op` if equal operands always give it equal results, which `freeze` and floating point do not.
fn operation<'s>(op: &Op<'s>) -> Option<(Operation<'s>, SmallVec<[ValueId; 4]>)> {
    let operation = match op {
        Op::Binary { op, .. } => Operation::Binary(*op),
        Op::Cast { op, .. } => Operation::Cast(*op),
        Op::ICmp { predicate, .. } => Operation::Compare(*predicate),
        Op::Select { .. } => Operation::Select,
        Op::ExtractValue { index, .. } => Operation::Extract(*index),
        Op::Gep { steps, .. } => {
            let shape = steps.iter().map(|step| match *step {
                GepStep::Field(bytes) => Some((false, bytes)),
                GepStep::Scaled { stride, scalable, .. } => (!scalable).then_some((true, stride)),
            });
            Operation::Gep(shape.collect::<Option<_>>()?)
        }
        Op::Call(call) => {
            let name = call.intrinsic()?;
            let family = name.split('.').next()?;
            let is_known = ["smin", "smax", "umin", "umax", "abs", "threadlocal"].contains(&family);
            return is_known.then(|| (Operation::Intrinsic(name), call.args.clone()));
        }
        _ => return None,
    };
    Some((operation, op.operands()))
}

fn small_constant(function: &Function<'_>, value: ValueId) -> Option<i64> {
    function[value].op.as_int()?.to_i64()
}
