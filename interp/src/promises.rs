//! Checks the promises that metadata makes, which the interpreter itself lets pass.
//!
//! The check errs on one side: a run that it accepts keeps them all, but it may doubt one that does too.

use depan_ir::MetadataOperand::{Int, Node, Str};
use depan_ir::{AliasTags, Function, MetadataId, Module, Op, ValueId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Access, Observer, State, Value};

/// A longer chain of TBAA types is taken to be cyclic.
const MAX_TYPE_DEPTH: usize = 128;

/// An [`Observer`] that looks for broken metadata promises: TBAA, alias scopes, invariant memory, parallel loops,
/// and what a load says of its result.
pub struct Promises<'a> {
    module: &'a Module<'a>,
    function: &'a Function<'a>,
    /// Whether any instruction promises something about other accesses.
    has_alias_promises: bool,
    /// For each byte, the latest read and write by each instruction.
    uses: FxHashMap<u64, SmallVec<[Use; 2]>>,
    /// When each alias scope was last declared.
    declared: FxHashMap<MetadataId, u64>,
    doubted: Option<ValueId>,
}

#[derive(Clone, Copy)]
struct Use {
    instruction: ValueId,
    writes: bool,
    step: u64,
}

impl<'a> Promises<'a> {
    /// A check of one run of `function`.
    pub fn new(module: &'a Module<'a>, function: &'a Function<'a>) -> Self {
        let (uses, declared) = Default::default();
        let mut this = Self { module, function, has_alias_promises: false, uses, declared, doubted: None };
        this.has_alias_promises =
            function.instructions().any(|id| this.tags(id) != AliasTags::default() || this.excludes_writes(id));
        this
    }

    /// The first instruction at which a promise may have been broken.
    pub fn doubted(&self) -> Option<ValueId> {
        self.doubted
    }

    /// Whether metadata may promise that `a` and `b`, with no scope declared in between, do not conflict.
    pub fn separate(&self, a: ValueId, b: ValueId) -> bool {
        self.forbid(Use { instruction: a, writes: true, step: u64::MAX }, b)
    }

    fn tags(&self, id: ValueId) -> AliasTags {
        match &self.function[id].op {
            Op::Call(call) => call.tags,
            op => op.access().map(|access| access.tags).unwrap_or_default(),
        }
    }

    fn nodes(&self, list: Option<MetadataId>) -> impl Iterator<Item = MetadataId> + use<'a> {
        list.and_then(|list| self.module.metadata(list)).into_iter().flatten().filter_map(|operand| operand.node())
    }

    /// Whether the instruction may promise that nothing else writes its bytes.
    fn excludes_writes(&self, id: ValueId) -> bool {
        let tag = self.tags(id).tbaa.and_then(|tag| self.module.metadata(tag));
        let attachments = ["!invariant.", "!llvm.access.group", "!llvm.mem.parallel_loop_access"];
        // In each form of a tag, the flag that makes it immutable comes last.
        matches!(tag, Some([Node(_), _, _, .., Int(1)] | [Str(_), _, Int(1)]))
            || attachments.iter().any(|name| self.function[id].text.contains(name))
    }

    fn forbid(&self, earlier: Use, later: ValueId) -> bool {
        let (first, second) = (self.tags(earlier.instruction), self.tags(later));
        let same_instance = |scope: &MetadataId| self.declared.get(scope).is_none_or(|&step| step < earlier.step);
        let scoped = |inside: AliasTags, outside: AliasTags| {
            self.nodes(inside.scopes).filter(same_instance).any(|a| self.nodes(outside.noalias).any(|b| a == b))
        };
        self.excludes_writes(earlier.instruction)
            || self.excludes_writes(later)
            || scoped(first, second)
            || scoped(second, first)
            || first.tbaa.zip(second.tbaa).is_some_and(|(a, b)| a != b && !self.covers(a, b) && !self.covers(b, a))
    }

    /// Whether `wide` is the tag of a plain scalar whose type is that of `narrow` or one of its ancestors.
    fn covers(&self, wide: MetadataId, narrow: MetadataId) -> bool {
        let (Some([Node(base), Node(scalar), ..]), Some([_, Node(accessed), ..])) =
            (self.module.metadata(wide), self.module.metadata(narrow))
        else {
            return false;
        };
        let parent = |&ty: &MetadataId| self.nodes(Some(ty)).next();
        base == scalar && std::iter::successors(Some(*accessed), parent).take(MAX_TYPE_DEPTH).any(|ty| ty == *scalar)
    }
}

impl Observer for Promises<'_> {
    fn value(&mut self, _: &State, id: ValueId, value: &Value) {
        let instruction = &self.function[id];
        let claims = |name| matches!(instruction.op, Op::Load(_)) && instruction.text.contains(name);
        let is_doubtful = match value {
            Value::Pointer(pointer) => {
                pointer.address == 0 && claims("!nonnull")
                    || pointer.origin.is_none() && claims("!dereferenceable")
                    || !pointer.address.is_multiple_of(crate::memory::OBJECT_ALIGN) && claims("!align")
            }
            _ => value.has_poison() && claims("!noundef"),
        };
        self.doubted = self.doubted.or(is_doubtful.then_some(id));
    }

    fn scopes_declared(&mut self, state: &State, list: MetadataId) {
        self.declared.extend(self.nodes(Some(list)).map(|scope| (scope, state.steps())));
    }

    fn access(&mut self, state: &State, access: &Access<'_>) {
        if !self.has_alias_promises || self.doubted.is_some() {
            return;
        }
        let now = Use { instruction: access.instruction, writes: access.writes, step: state.steps() };
        // Neighbouring bytes mostly have the same history, which is judged once.
        let mut earlier = SmallVec::<[Use; 4]>::new();
        for address in access.address..access.address + access.size {
            let uses = self.uses.entry(address).or_default();
            for &old in uses.iter().filter(|old| old.writes || now.writes) {
                if !earlier.iter().any(|seen| seen.step == old.step) {
                    earlier.push(old);
                }
            }
            uses.retain(|old| (old.instruction, old.writes) != (now.instruction, now.writes));
            uses.push(now);
        }
        self.doubted = earlier.iter().any(|&old| self.forbid(old, now.instruction)).then_some(now.instruction);
    }
}
