//! A copy of a function with the bodies of callees in the place of some calls.
//!
//! # Why the copy does what the function does
//!
//! Each [body](super::bodies) gets the arguments of its call, and its `alloca`s make new objects each time. What held only
//! within one call of the callee is dropped: the attributes of its parameters, its alias scopes and its access groups.

use rustc_hash::FxHashMap;

use super::bodies::MAX_DEPTH;
use crate::function::PromotedPhi;
use crate::{
    AliasTags, Block, BlockId, Function, GlobalId, IntConstant, List, Module, Op, PromiseFlags, Type, Value, ValueId,
};

/// What [`Module::inline`] makes.
#[derive(Debug)]
#[non_exhaustive]
pub struct Inlined<'s> {
    /// The values and blocks of the caller keep their ids. An inlined call is now the phi of its results.
    pub function: Function<'s>,
    /// For each value past those of the caller.
    origins: Vec<Origin>,
    /// The constants that have one entry in a function.
    shared: FxHashMap<Shared, ValueId>,
}

/// Where an inlined value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Origin {
    /// The caller's call that leads to it.
    pub call: ValueId,
    /// The function that has it, which may be a callee's callee.
    pub function: GlobalId,
}

#[derive(Debug, PartialEq, Eq, Hash)]
enum Shared {
    Global(GlobalId),
    Int(Type, IntConstant),
}

impl Shared {
    fn of(value: &Value<'_>) -> Option<Shared> {
        match &value.op {
            Op::Global(global) => Some(Shared::Global(*global)),
            Op::Int(constant) => Some(Shared::Int(value.ty, constant.clone())),
            _ => None,
        }
    }
}

impl<'s> Module<'s> {
    /// `function` with those of `calls` inlined that have an [inlined size](Self::inlined_size), and in turn their calls.
    /// `None` if it depends on `vscale`.
    pub fn inline(&self, function: &Function<'s>, calls: &[ValueId]) -> Option<Inlined<'s>> {
        if function.vscale().is_some() {
            return None;
        }
        let shared = function.value_ids().filter_map(|id| Some((Shared::of(&function[id])?, id))).collect();
        // The holders are read from the text, which the copy does not have, so they are found before it is made.
        function.holders(self);
        let mut copy = Function { skeleton: Default::default(), plain_calls: Default::default(), ..function.clone() };
        // A loop of a callee need not make progress because those of the caller must.
        for block in &mut copy.blocks {
            block.must_progress |= must_progress(function);
        }
        copy.attributes.flags.remove(PromiseFlags::MUST_PROGRESS);
        let mut inlined = Inlined { function: copy, origins: Vec::new(), shared };
        // The last first, so that each splits a block that is still short.
        let mut pending: Vec<_> = calls.iter().map(|&call| (call, call, 0)).collect();
        while let Some((call, outermost, depth)) = pending.pop() {
            if depth < MAX_DEPTH
                && let Some(callee) = self.callee(&inlined.function, call)
            {
                let values = inlined.splice(call, callee, Origin { call: outermost, function: callee.global });
                let inner = callee.calls_if_plain().unwrap_or_default();
                pending.extend(inner.iter().map(|call| (values[call.index()], outermost, depth + 1)));
            }
        }
        inlined.function.promoted_accesses.sort_by_key(|&(id, _)| id);
        inlined.function.add_variables([]);
        if function.is_unoptimized() && self.is_from_flang() {
            crate::fortran::forward_fields(&mut inlined.function);
        }
        Some(inlined)
    }
}

fn must_progress(function: &Function<'_>) -> bool {
    function.attributes.flags.contains(PromiseFlags::MUST_PROGRESS)
}

impl<'s> Inlined<'s> {
    /// Where an inlined value comes from; `None` for a value of the caller.
    pub fn origin(&self, value: ValueId) -> Option<Origin> {
        value.index().checked_sub(self.function.values.len() - self.origins.len()).map(|at| self.origins[at])
    }

    fn add(&mut self, value: Value<'s>, origin: Origin) -> ValueId {
        self.function.values.push(value);
        self.origins.push(origin);
        ValueId::new(self.function.values.len() - 1)
    }

    /// Puts the body of `callee` in the place of a call, and returns the new id of each value of the callee.
    fn splice(&mut self, call: ValueId, callee: &Function<'s>, origin: Origin) -> Vec<ValueId> {
        let Value { op: Op::Call(site), block: Some(head), position, .. } = self.function[call].clone() else {
            unreachable!("only a call has a callee")
        };
        let first_value = self.function.values.len();
        let first_block = self.function.blocks.len();
        let copy = |value: &Value<'s>| match (&value.op, Shared::of(value)) {
            (&Op::Argument(position), _) => site.args[position as usize],
            (_, Some(key)) if let Some(&known) = self.shared.get(&key) => known,
            (_, key) => {
                let id = self.add(value.clone(), origin);
                if let Some(key) = key {
                    self.shared.insert(key, id);
                }
                id
            }
        };
        let values: Vec<ValueId> = callee.values.iter().map(copy).collect();
        let new_value = |old: ValueId| values[old.index()];
        let new_block = |old: BlockId| BlockId::new(first_block + old.index());
        let tail = new_block(BlockId::new(callee.blocks.len()));
        let mut results = Vec::new();
        for value in &mut self.function.values[first_value..] {
            value.block = value.block.map(new_block);
            value.op.for_each_operand_mut(|operand| *operand = new_value(*operand));
            value.op.for_each_block_mut(|block| *block = new_block(*block));
            if let Op::Switch(switch) = &mut value.op {
                for (case, _) in switch.cases.iter_mut() {
                    *case = new_value(*case);
                }
            }
            if let Some(tags) = value.op.tags_mut() {
                *tags = AliasTags { tbaa: tags.tbaa, ..Default::default() };
            }
            if let Op::Return(result) = value.op {
                results.extend(value.block.zip(result));
                value.op = Op::Jump(tail);
            }
        }
        self.function.blocks.extend(callee.blocks.iter().map(|block| Block {
            name: format!("{}.{}", callee.name, block.name).into(),
            instructions: block.instructions.iter().copied().map(new_value).collect(),
            must_progress: block.must_progress || must_progress(callee),
            loop_metadata: None,
        }));
        self.copy_tables(callee, &new_value);

        let jump =
            Value { block: Some(head), position, ..Value::new(Op::Jump(new_block(BlockId::new(0))), Type::Void, "br") };
        let jump = self.add(jump, origin);
        self.split(head, position as usize, jump);
        let result = &mut self.function.values[call.index()];
        result.op = if results.is_empty() { Op::Pure(List::default()) } else { Op::Phi(List::new(results)) };
        values
    }

    /// Copies what promotion and debug information say of the callee's values.
    fn copy_tables(&mut self, callee: &Function<'s>, new: &dyn Fn(ValueId) -> ValueId) {
        let function = &mut self.function;
        function.promoted_accesses.extend(callee.promoted_accesses.iter().cloned().map(|(id, mut access)| {
            access.pointer = new(access.pointer);
            (new(id), access)
        }));
        function.promoted_phis.extend(callee.promoted_phis.iter().map(|promoted| PromotedPhi {
            phi: new(promoted.phi),
            slot: new(promoted.slot),
            loads: promoted.loads.iter().copied().map(new).collect(),
        }));
        let is_instruction = |id: ValueId| callee[id].block.is_some();
        for &(id, node) in &callee.variables {
            if is_instruction(id) {
                function.variables.push((new(id), node));
            }
        }
        for (&id, name) in &callee.given_names {
            if is_instruction(id) {
                function.given_names.insert(new(id), name.clone());
            }
        }
    }

    /// Moves the instructions of a block from `position` on to a new last block, and ends it with `jump` instead.
    fn split(&mut self, head: BlockId, position: usize, jump: ValueId) {
        let function = &mut self.function;
        let old = function[head].clone();
        let tail = BlockId::new(function.blocks.len());
        let (before, after) = old.instructions.split_at(position);
        for (position, &moved) in (0..).zip(after) {
            let value = &mut function.values[moved.index()];
            value.block = Some(tail);
            value.position = position;
        }
        function.blocks[head.index()].instructions = before.iter().copied().chain([jump]).collect();
        function.blocks[head.index()].loop_metadata = None;
        function.blocks.push(Block { instructions: List::copied(after), ..old.clone() });
        let mut successors = Vec::new();
        function[function.terminator(tail)].op.for_each_successor(|next| successors.push(next));
        for next in successors {
            for &phi in &function.blocks[next.index()].instructions {
                let op @ Op::Phi(_) = &mut function.values[phi.index()].op else { break };
                op.for_each_block_mut(|from| *from = if *from == head { tail } else { *from });
            }
        }
    }
}
