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
use itertools::Itertools;
use petgraph::Direction::{Incoming, Outgoing};
use petgraph::graph::{DiGraph, NodeIndex, node_index};
use smallvec::{SmallVec, smallvec};

use super::library::{Known, Library};
use super::locations::holds_pointers;
use super::relation::Why;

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
        /// Whether OpenMP may have given the same argument to other threads, so that they see it though it does not escape.
        is_team_wide: bool,
    },
    Errno,
    Global {
        /// `None` for all that are declared without a size, which may be one object.
        index: Option<usize>,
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
    /// Whether unknown code may reach it.
    pub fn is_shared(self) -> bool {
        !matches!(self, Origin::Local { escapes: false, .. } | Origin::Restricted { escapes: false, .. })
    }

    pub fn is_seen_by_other_threads(self) -> bool {
        self.is_shared() || self.is_reached_only_by_team()
    }

    /// Whether other threads may touch it, although unknown code on this thread cannot.
    pub fn is_reached_only_by_team(self) -> bool {
        matches!(self, Origin::Restricted { is_team_wide: true, escapes: false, .. })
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
    /// By value, a position in `sets`.
    set_of: Vec<usize>,
    sets: Vec<OriginSet>,
}

/// The positions of two sets that every function has.
const EMPTY_SET: usize = 0;
const UNKNOWN_SET: usize = 1;

/// A node for each value, and an edge from each pointer to those that it derives from.
type Derivation = DiGraph<(), ()>;

fn derivation(function: &Function<'_>, library: &Library<'_, '_>) -> Derivation {
    let count = function.values.len();
    let mut derivation = Derivation::with_capacity(count, count / 2);
    for _ in 0..count {
        derivation.add_node(());
    }
    for (index, value) in function.values.iter().enumerate() {
        for source in sources(function, library, value) {
            derivation.add_edge(node_index(index), node_index(source.index()), ());
        }
    }
    derivation
}

/// By value, whether it or a pointer that derives from it is captured.
fn escaping_values(function: &Function<'_>, library: &Library<'_, '_>, derivation: &Derivation) -> Vec<bool> {
    let mut pending = Vec::with_capacity(function.values.len());
    for value in function.values.iter() {
        for_each_captured(library, value, |operand| pending.push(node_index(operand.index())));
    }
    let mut escapes = vec![false; function.values.len()];
    while let Some(node) = pending.pop() {
        if !escapes[node.index()] {
            escapes[node.index()] = true;
            pending.extend(derivation.neighbors(node));
        }
    }
    escapes
}

impl Origins {
    pub fn new(module: &Module<'_>, function: &Function<'_>, library: &Library<'_, '_>) -> Self {
        let derivation = derivation(function, library);
        let escapes = escaping_values(function, library, &derivation);
        let mut origins = Self {
            set_of: vec![EMPTY_SET; function.values.len()],
            sets: vec![smallvec![], smallvec![Origin::Unknown]],
        };
        // A pointer may derive from a value of another type, and a call that fills an object stands for that object.
        let matters = |node: &NodeIndex| {
            let value = &function.values[node.index()];
            holds_pointers(value.ty)
                || matches!(value.op, Op::Call(_))
                || derivation.first_edge(*node, Incoming).is_some()
        };
        let roots = derivation.externals(Outgoing).filter(matters).collect_vec();
        for node in &roots {
            origins.set_of[node.index()] =
                match root(module, function, library, ValueId::new(node.index()), escapes[node.index()]) {
                    None => EMPTY_SET,
                    Some(Origin::Unknown) => UNKNOWN_SET,
                    Some(origin) => origins.add(smallvec![origin]),
                };
        }
        // A set grows at most `MAX_ORIGINS + 1` times, which bounds the visits to each pointer.
        let mut grown = roots;
        while let Some(source) = grown.pop() {
            for derived in derivation.neighbors_directed(source, Incoming) {
                let before = origins.set_of[derived.index()];
                let after = origins.union(before, origins.set_of[source.index()]);
                if after != before {
                    origins.set_of[derived.index()] = after;
                    grown.push(derived);
                }
            }
        }
        origins
    }

    fn add(&mut self, set: OriginSet) -> usize {
        self.sets.push(set);
        self.sets.len() - 1
    }

    /// The union of two sets, which is `first` itself if that is large enough.
    fn union(&mut self, first: usize, second: usize) -> usize {
        let holds = |set: usize, part: usize| {
            self.sets[set][..] == [Origin::Everything]
                || self.sets[part].iter().all(|origin| self.sets[set].contains(origin))
        };
        if first == second || holds(first, second) {
            return first;
        }
        if holds(second, first) {
            return second;
        }
        let both: OriginSet = itertools::merge(&self.sets[first], &self.sets[second]).dedup().copied().collect();
        self.add(if both.len() > MAX_ORIGINS { smallvec![Origin::Everything] } else { both })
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

/// Visits the operands whose objects `value` lets escape.
fn for_each_captured(library: &Library<'_, '_>, value: &Value<'_>, mut visit: impl FnMut(ValueId)) {
    match &value.op {
        // A returned pointer is seen only once this call of the function is over.
        Op::Load(_) | Op::ICmp { .. } | Op::Return(_) | Op::Cast { op: CastOp::PtrToAddr, .. } => {}
        Op::Gep { .. }
        | Op::Freeze(_)
        | Op::Select { .. }
        | Op::Phi(_)
        | Op::Cast { op: CastOp::BitCast | CastOp::AddrSpaceCast, .. }
            if holds_pointers(value.ty) => {}
        Op::Store { value, .. } | Op::AtomicRmw { value, .. } => visit(*value),
        Op::CmpXchg { expected, value, .. } => [*expected, *value].into_iter().for_each(visit),
        Op::Call(call) => match library.recognize(call) {
            Some(Known::MaskedStore | Known::Scatter) => visit(call.args[0]),
            // The lanes that are masked off come from an operand.
            Some(Known::MaskedLoad | Known::Gather) => call.args[1..].iter().copied().for_each(visit),
            Some(_) => {}
            None => {
                let kept = ParamFlags::NO_CAPTURE | ParamFlags::BY_VALUE;
                let params = call.args.iter().zip(&call.attributes.params);
                let args = params.filter(|(_, param)| !param.flags.intersects(kept)).map(|(arg, _)| arg);
                args.chain(&call.bundle_operands).chain([&call.callee]).copied().for_each(visit);
            }
        },
        op => op.for_each_operand(visit),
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
                let is_team_wide = module.shares_noalias_arguments();
                let constant = flags.contains(ParamFlags::NO_WRITE) && !is_team_wide;
                Origin::Restricted { value, escapes, constant, is_team_wide }
            }
            _ => Origin::Argument(value),
        },
        Op::Global(global) => match module[*global].kind {
            GlobalKind::Variable { constant, size, is_unsized, .. } => {
                let index = (!is_unsized).then_some(global.index());
                Origin::Global { index, constant, size, is_errno: module[*global].name == "errno" }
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
