//! The objects that each pointer may be based on, and which of them escape.
//!
//! # Why the sets are complete
//!
//! A pointer is *derived* from others by GEPs, pointer casts, phis, selects and calls that return an argument; its
//! set is the least fixed point of the unions, so it holds in every iteration. Any other use of a pointer, except as
//! an address, in a comparison or as an argument that is not captured, lets its objects *escape*. Any other source of
//! a pointer is [`Origin::Unknown`], which stands for every object but the locals that do not escape. Nothing but
//! derivation can carry the address of such a local.

use depan_ir::{CastOp, Function, GlobalKind, Module, Op, ParamFlags, PromiseFlags, Type, Value, ValueId};
use petgraph::graph::{DiGraph, NodeIndex};
use smallvec::{SmallVec, smallvec};

use super::Why;
use super::library::{Known, Library};
use super::touches::holds_pointers;

/// A larger set becomes [`Origin::Everything`].
const MAX_ORIGINS: usize = 16;

/// `errno` is an `int`.
pub(super) const ERRNO_BYTES: u64 = 4;

/// An object, or a family of them. [`Origin::apart`] relies on the order of the variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Origin {
    Everything,
    /// The private state of libraries.
    Inaccessible,
    /// An `alloca`, a `byval` argument, or the result of an allocating call.
    Local {
        value: ValueId,
        escapes: bool,
        size: Option<u64>,
    },
    /// A `noalias` argument. If it is also `readonly`, what is read through it is `constant` during the call.
    Restricted {
        value: ValueId,
        escapes: bool,
        constant: bool,
    },
    Errno,
    Global {
        index: usize,
        constant: bool,
        size: Option<u64>,
        is_errno: bool,
    },
    /// Any other argument.
    Argument(ValueId),
    /// A pointer that was loaded, returned by a call, or made from an integer.
    Unknown,
}

/// A sorted set.
pub(super) type OriginSet = SmallVec<[Origin; 1]>;

impl Origin {
    /// Whether unknown code, or another thread, may reach it.
    pub fn is_shared(self) -> bool {
        !matches!(self, Origin::Local { escapes: false, .. } | Origin::Restricted { escapes: false, .. })
    }

    pub fn is_constant(self) -> bool {
        matches!(self, Origin::Global { constant: true, .. } | Origin::Restricted { constant: true, .. })
    }

    pub fn size(self) -> Option<u64> {
        match self {
            Origin::Local { size, .. } | Origin::Global { size, .. } => size,
            Origin::Errno => Some(ERRNO_BYTES),
            _ => None,
        }
    }

    /// Why no byte is touched through both and written through one.
    pub fn apart(self, other: Origin) -> Option<Why> {
        use Origin::*;
        if self == other {
            return None;
        }
        match (self.min(other), self.max(other)) {
            (Everything, _) => None,
            (Inaccessible, _) => Some(Why::Inaccessible),
            (Local { escapes, .. } | Restricted { escapes, .. }, Unknown) => (!escapes).then_some(Why::DoesNotEscape),
            (Local { .. }, Argument(_) | Restricted { .. }) => Some(Why::LocalAgainstArgument),
            (Local { .. }, Errno) | (Errno, Global { is_errno: false, .. }) => Some(Why::Errno),
            (Local { .. }, _) | (Global { .. }, Global { .. }) => Some(Why::DistinctObjects),
            (Restricted { .. }, _) => Some(Why::NoAlias),
            (Errno | Global { .. } | Argument(_) | Unknown, _) => None,
        }
    }
}

/// The origins of every pointer in a function.
pub(super) struct Origins {
    /// Pointers that derive from each other share a set.
    set_of: Vec<usize>,
    sets: Vec<OriginSet>,
}

impl Origins {
    pub fn new(module: &Module<'_>, function: &Function<'_>, library: &Library<'_, '_>) -> Self {
        let mut derivation = DiGraph::<(), ()>::with_capacity(function.values.len(), 0);
        for _ in &function.values {
            derivation.add_node(());
        }
        let mut escaping = Vec::new();
        for (index, value) in function.values.iter().enumerate() {
            for source in sources(function, library, value) {
                derivation.add_edge(NodeIndex::new(index), NodeIndex::new(source.index()), ());
            }
            escaping.extend(captured(library, value).into_iter().map(|operand| NodeIndex::new(operand.index())));
        }
        let mut escapes = vec![false; function.values.len()];
        while let Some(node) = escaping.pop() {
            if !std::mem::replace(&mut escapes[node.index()], true) {
                escaping.extend(derivation.neighbors(node));
            }
        }

        // Components come sources first.
        let mut origins = Self { set_of: vec![usize::MAX; function.values.len()], sets: Vec::new() };
        for component in petgraph::algo::kosaraju_scc(&derivation) {
            let mut set = OriginSet::new();
            for &node in &component {
                let id = ValueId::new(node.index());
                if derivation.neighbors(node).next().is_none() {
                    set.extend(root(module, function, library, id, escapes[node.index()]));
                }
                for source in derivation.neighbors(node) {
                    set.extend(origins.sets.get(origins.set_of[source.index()]).into_iter().flatten().copied());
                }
            }
            set.sort_unstable();
            set.dedup();
            if set.len() > MAX_ORIGINS || set.first() == Some(&Origin::Everything) {
                set = smallvec![Origin::Everything];
            }
            set.shrink_to_fit();
            for node in component {
                origins.set_of[node.index()] = origins.sets.len();
            }
            origins.sets.push(set);
        }
        origins
    }

    /// Never empty: an access through nothing but null or `undef` is not taken as proof of anything.
    pub fn of(&self, pointer: ValueId) -> &[Origin] {
        match &self.sets[self.set_of[pointer.index()]][..] {
            [] => &[Origin::Unknown],
            set => set,
        }
    }
}

/// The pointers that `value` derives from.
fn sources(function: &Function<'_>, library: &Library<'_, '_>, value: &Value<'_>) -> SmallVec<[ValueId; 4]> {
    if !holds_pointers(value.ty) {
        return smallvec![];
    }
    match &value.op {
        // An offset from null is how some front ends spell `inttoptr`.
        Op::Gep { base, .. } if function[*base].op == Op::Null => smallvec![],
        Op::Gep { base, .. } | Op::Freeze(base) => smallvec![*base],
        Op::Cast { op: CastOp::BitCast | CastOp::AddrSpaceCast, value, .. } => smallvec![*value],
        Op::Select { if_true, if_false, .. } => smallvec![*if_true, *if_false],
        Op::Phi(_) => value.op.operands(),
        Op::Call(call) => match library.recognize(call) {
            Some(Known::Forward | Known::Copy | Known::Fill) => smallvec![call.args[0]],
            _ => {
                let params = call.args.iter().zip(&call.attributes.params);
                params.filter(|(_, param)| param.flags.contains(ParamFlags::RETURNED)).map(|(&arg, _)| arg).collect()
            }
        },
        _ => smallvec![],
    }
}

/// The operands whose objects `value` lets escape.
fn captured(library: &Library<'_, '_>, value: &Value<'_>) -> SmallVec<[ValueId; 4]> {
    match &value.op {
        // A returned pointer is seen only once this call of the function is over.
        Op::Load(_) | Op::ICmp { .. } | Op::Return(_) | Op::Cast { op: CastOp::PtrToAddr, .. } => smallvec![],
        Op::Gep { .. }
        | Op::Freeze(_)
        | Op::Select { .. }
        | Op::Phi(_)
        | Op::Cast { op: CastOp::BitCast | CastOp::AddrSpaceCast, .. }
            if holds_pointers(value.ty) =>
        {
            smallvec![]
        }
        Op::Store { value, .. } | Op::AtomicRmw { value, .. } => smallvec![*value],
        Op::CmpXchg { expected, value, .. } => smallvec![*expected, *value],
        Op::Call(call) => match library.recognize(call) {
            Some(Known::MaskedStore | Known::Scatter) => smallvec![call.args[0]],
            // The lanes that are masked off come from an operand.
            Some(Known::MaskedLoad | Known::Gather) => call.args[1..].into(),
            Some(_) => smallvec![],
            None => {
                let kept = ParamFlags::NO_CAPTURE | ParamFlags::BY_VALUE;
                let params = call.args.iter().zip(&call.attributes.params);
                let args = params.filter(|(_, param)| !param.flags.intersects(kept)).map(|(arg, _)| arg);
                args.chain(&call.bundle_operands).chain([&call.callee]).copied().collect()
            }
        },
        op => op.operands(),
    }
}

/// The origin of a value that derives from no other; `None` if nothing can be accessed through it.
fn root(
    module: &Module<'_>,
    function: &Function<'_>,
    library: &Library<'_, '_>,
    value: ValueId,
    escapes: bool,
) -> Option<Origin> {
    let null_is_valid = function.attributes.flags.contains(PromiseFlags::NULL_IS_VALID);
    Some(match &function[value].op {
        Op::Undef | Op::Poison => return None,
        Op::Null if function[value].ty == Type::Ptr(0) && !null_is_valid => return None,
        Op::Alloca(alloca) => {
            let count = match alloca.count.map(|count| &function[count].op) {
                None => Some(1),
                Some(Op::Int(count)) => count.to_i64().and_then(|count| u64::try_from(count).ok()),
                Some(_) => None,
            };
            Origin::Local {
                value,
                escapes,
                size: alloca.element_size.zip(count).and_then(|(size, n)| size.checked_mul(n)),
            }
        }
        Op::Argument(position) => match function.attributes.params[*position as usize].flags {
            flags if flags.contains(ParamFlags::BY_VALUE) => Origin::Local { value, escapes, size: None },
            flags if flags.contains(ParamFlags::NO_ALIAS) => {
                Origin::Restricted { value, escapes, constant: flags.contains(ParamFlags::NO_WRITE) }
            }
            _ => Origin::Argument(value),
        },
        Op::Global(global) => match module[*global].kind {
            GlobalKind::Variable { constant, size, .. } => {
                Origin::Global { index: global.index(), constant, size, is_errno: module[*global].name == "errno" }
            }
            _ => Origin::Unknown,
        },
        Op::Call(call)
            if call.attributes.result.flags.contains(ParamFlags::NO_ALIAS)
                || library.recognize(call) == Some(Known::Allocate) =>
        {
            Origin::Local { value, escapes, size: None }
        }
        _ => Origin::Unknown,
    })
}
