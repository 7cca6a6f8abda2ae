//! The calls that are known by the body of their callee.
//!
//! # Why the body is what runs
//!
//! The call is direct and has the callee's types, and no other file can put another body in its place. The body is plain:
//! it takes nothing from its frame but its arguments, and control leaves it only by a return.
//!
//! The linker may replace an inline function of C++ by another file's copy. An optimized copy may have lost accesses that another
//! still has. An unoptimized one has all that the source has, so it stands for any.

use super::{fits, target};
use crate::module::Linkage;
use crate::{
    Call, ControlFlow, Function, GlobalId, MetadataOperand, Module, Op, Ordering, ParamFlags, PromiseFlags, Type,
    ValueId,
};

/// Calls within calls are followed this deep, which also ends a recursion.
pub(super) const MAX_DEPTH: usize = 12;

/// What a function says of all its instructions.
const MODES: PromiseFlags = PromiseFlags::NULL_IS_VALID.union(PromiseFlags::STRICT_FP).union(PromiseFlags::NO_BUILTIN);

/// How much is inlined for one call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct InlinedSize {
    /// Instructions, with their constants.
    pub instructions: usize,
    /// The stores in the loops of those functions that other modules can call too; none after a [link](crate::link).
    pub exported_stores: usize,
}

impl<'s> Module<'s> {
    /// With `-fsemantic-interposition`, the loader may replace any function that other files can name.
    pub(crate) fn note_interposition(&mut self) {
        let is_set = |&flag| {
            matches!(
                self.metadata(flag),
                Some([_, MetadataOperand::Str("SemanticInterposition"), MetadataOperand::Int(1)])
            )
        };
        if self.named_metadata("llvm.module.flags").iter().any(is_set) {
            for global in &mut self.globals {
                if global.linkage == Linkage::External && global.body.is_some() {
                    global.linkage = Linkage::Replaceable;
                }
            }
        }
    }

    /// The function that the text defines for a global, unless the linker may replace it by one that does more.
    pub fn definition(&self, global: GlobalId) -> Option<&Function<'s>> {
        let function = self.functions.get(self[global].body?).filter(|function| function.global == global)?;
        match self[global].linkage {
            Linkage::Local | Linkage::External => Some(function),
            Linkage::SameSource => function.is_unoptimized().then_some(function),
            Linkage::Replaceable => None,
        }
    }

    /// The function that a call runs, if its body can stand in for the call.
    pub(super) fn callee(&self, caller: &Function<'s>, call: ValueId) -> Option<&Function<'s>> {
        let Op::Call(site) = &caller[call].op else { return None };
        let global = target(caller, site)?;
        self.definition(global).or_else(|| self.imported.get(&global)).filter(|callee| stands_in(caller, call, callee))
    }

    /// What [`Self::inline`] puts in the place of a call, counted until that is more than `most` instructions.
    /// `None` unless every call that would remain is known to return and not to unwind.
    pub fn inlined_size(&self, caller: &Function<'s>, call: ValueId, most: usize) -> Option<InlinedSize> {
        let mut pending = vec![(self.callee(caller, call)?, 0)];
        let mut size = InlinedSize::default();
        while let Some((function, depth)) = pending.pop() {
            if depth >= MAX_DEPTH {
                return None;
            }
            for &inner in function.calls_if_plain()? {
                match self.callee(function, inner) {
                    Some(callee) => pending.push((callee, depth + 1)),
                    None if returns(&function[inner].op) => {}
                    None => return None,
                }
            }
            size.instructions += function.values.len();
            if !self.is_linked && self[function.global].linkage != Linkage::Local {
                size.exported_stores += function.stores_in_loops();
            }
            if size.instructions > most {
                break;
            }
        }
        Some(size)
    }
}

/// Whether a call is known to return, and not to unwind.
pub(super) fn returns(op: &Op<'_>) -> bool {
    matches!(op, Op::Call(call) if call.attributes.flags.contains(PromiseFlags::WILL_RETURN | PromiseFlags::NO_UNWIND))
}

/// Whether the body of `callee` can take the place of a call.
pub(super) fn stands_in(caller: &Function<'_>, call: ValueId, callee: &Function<'_>) -> bool {
    let Op::Call(site) = &caller[call].op else { return false };
    let gives_result = |block| match callee[callee.terminator(block)].op {
        Op::Return(value) => value.map_or(Type::Void, |value| callee[value].ty) == caller[call].ty,
        _ => true,
    };
    let is_plain_call = site.successors.is_empty() && site.bundle_operands.is_empty();
    let copies_argument = site.attributes.params.iter().any(|param| param.flags.contains(ParamFlags::BY_VALUE));
    let has_same_modes = (caller.attributes.flags & MODES) == (callee.attributes.flags & MODES);
    if !is_plain_call || copies_argument || !has_same_modes {
        return false;
    }
    fits(caller, site, callee) && callee.calls_if_plain().is_some() && callee.block_ids().all(gives_result)
}

impl Function<'_> {
    fn stores_in_loops(&self) -> usize {
        *self.stores_in_loops.get_or_init(|| {
            let flow = ControlFlow::new(self);
            let in_loops = self
                .block_ids()
                .filter(|&block| flow.loop_of(block).is_some())
                .flat_map(|block| &self[block].instructions);
            in_loops.filter(|&&value| matches!(self[value].op, Op::Store { .. })).count()
        })
    }

    /// The function's calls, if it has no volatile or atomic access, no instruction that is not understood and nothing
    /// that looks at its frame.
    pub(crate) fn calls_if_plain(&self) -> Option<&[ValueId]> {
        let is_framed = |call: &Call<'_>| {
            let names =
                ["va_", "frameaddress", "returnaddress", "addressofreturnaddress", "localescape", "coro.", "sponentry"];
            call.intrinsic().is_some_and(|name| names.iter().any(|start| name.starts_with(start)))
                || call.attributes.flags.contains(PromiseFlags::RETURNS_TWICE)
        };
        let is_plain = |value: ValueId| match &self[value].op {
            Op::Opaque(_) | Op::Transfer { .. } | Op::Fence => false,
            Op::Call(call) => call.successors.is_empty() && !is_framed(call),
            op => op.access().is_none_or(|access| !access.volatile && access.ordering == Ordering::NotAtomic),
        };
        let find = || {
            let copies = self.attributes.params.iter().any(|param| param.flags.contains(ParamFlags::BY_VALUE));
            let calls = self.instructions().filter(|&value| matches!(self[value].op, Op::Call(_)));
            (!copies && self.vscale().is_none() && self.instructions().all(is_plain)).then(|| calls.collect())
        };
        self.plain_calls.get_or_init(find).as_deref()
    }
}
