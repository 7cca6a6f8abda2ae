//! How the address of each access moves with the indices. It takes no index to wrap, so it is fit only for judging speed.

use std::collections::BTreeMap;

use depan_ir::{LoopId, ValueId};
use depan_scev::{Definition, ExprId, Poly, Scev, Symbol};
use depan_solver::Int;
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::affine::Unknown;
use super::indices::Indices;
use crate::access::Footprint;

/// A wrap by a smaller modulus than 2 to this power is meant, as in `i % 4`.
const NARROWEST_INDEX: u32 = 31;

/// How far an address moves if one index rises by one, and the others stay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    /// By this many bytes.
    Bytes(i64),
    /// By an amount that is known only at run time, such as a row.
    Symbolic,
    /// In some other way.
    Irregular,
}

/// How one instruction walks through memory.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Motion {
    /// The same for two instructions whose addresses differ by a constant.
    pub stream: usize,
    /// That constant, in bytes.
    pub offset: i64,
    /// `None` for a call that copies or sets a number of bytes which is not known.
    pub bytes: Option<u64>,
    strides: BTreeMap<LoopId, Stride>,
}

impl Motion {
    /// It is zero for a loop that is not around the instruction.
    pub fn stride(&self, id: LoopId) -> Stride {
        self.strides.get(&id).copied().unwrap_or(Stride::Bytes(0))
    }
}

pub(super) fn find(indices: &Indices<'_, '_, '_>) -> FxHashMap<ValueId, Motion> {
    let accesses = indices.graph.accesses;
    let mut streams = IndexSet::<Result<(ExprId, Poly), ValueId>>::new();
    let mut motions = FxHashMap::default();
    for &access in indices.graph.members {
        let instruction = accesses.instructions[access];
        let loops: Vec<_> =
            indices.view.loop_of(instruction).into_iter().flat_map(|id| indices.view.outwards_from(id)).collect();
        let footprint = accesses.sites.main_footprint(access);
        let address =
            footprint.map(|footprint| (footprint.address.base(), unwrapped(indices.scev, footprint.address.offset())));
        let stride = |&id| {
            address.as_ref().map_or(Stride::Irregular, |(base, offset)| stride(indices, *base, offset, id, &loops))
        };
        let strides = loops.iter().map(|id| (*id, stride(id))).collect();
        let offset = address.as_ref().and_then(|(_, offset)| offset.constant().to_i64()).unwrap_or(0);
        let stream = streams.insert_full(address.map(|(base, poly)| (base, poly - offset)).ok_or(instruction)).0;
        motions.insert(
            instruction,
            Motion { stream, offset, bytes: footprint.and_then(Footprint::constant_size), strides },
        );
    }
    motions
}

fn unwrapped(scev: &Scev<'_>, poly: &Poly) -> Poly {
    poly.substitute(|symbol| match scev.definition(symbol) {
        Definition::Wrap { value, modulus, .. } if *modulus >= Int::pow2(NARROWEST_INDEX) => {
            Some(unwrapped(scev, value))
        }
        _ => None,
    })
}

/// The stride in the index of `id`, which is one of the `loops` around the access.
fn stride(indices: &Indices<'_, '_, '_>, base: ExprId, offset: &Poly, id: LoopId, loops: &[LoopId]) -> Stride {
    let scev = &*indices.scev;
    let changes = |leaf: Symbol| match leaf.as_counter() {
        Some(of) => of == id,
        None => !scev.is_invariant_symbol(leaf, id),
    };
    let hides_a_change = |symbol: Symbol| symbol.as_counter().is_none() && scev.leaves(&symbol.into()).any(changes);
    if !scev.is_invariant(base, id) || offset.symbols().any(hides_a_change) {
        return Stride::Irregular;
    }
    // A skewed counter further in falls as this index rises.
    let mut bytes = Poly::default();
    for &inner in loops {
        bytes =
            bytes + offset.split(Symbol::counter(inner)).0 * &indices.counter(inner).coefficient(Unknown::Index(id));
    }
    bytes.as_constant().and_then(Int::to_i64).map_or(Stride::Symbolic, Stride::Bytes)
}
