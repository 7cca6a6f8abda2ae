//! The bytes that a location touches, as the SCEV core gives them.

use depan_delin::Subscripts;
use depan_ir::{Function, GlobalKind, Module, Op, PromiseFlags, Scalar, Type, ValueId};
use depan_scev::symbolic::NearBase;
use depan_scev::{Address, Poly, Reach, Scev, Sign, Symbol};
use depan_solver::Int;

use crate::alias::{Extent, MemoryLocation};
use crate::limits::Reached;

/// The bytes of a location whose address is understood.
#[derive(Clone, Debug)]
pub(crate) struct Footprint {
    pub address: Address,
    /// How many bytes from the address it may touch.
    pub size: Poly,
    /// Its shape, which may have obligations.
    pub subscripts: Subscripts,
    /// The validated part of that, if it has rows.
    pub coordinates: Option<Box<Coordinates>>,
    /// If the offset is a constant, how many of the loops around the location, from the outermost on, put no constraint on the
    /// iterations in which it runs. It is 0 for any other offset.
    pub free_loops: usize,
    /// Whether its offset is linear in counters, in what is computed from them alone, such as `i % 3`, and in values that its
    /// nest does not change.
    pub is_plain: bool,
    /// The limits that have cost its address or shape something.
    pub reached: Reached,
}

impl Footprint {
    /// `element` is the size of what the offset counts, until a shape is found.
    fn new(scev: &Scev<'_>, address: Address, size: Poly, element: u64) -> Footprint {
        let (context, offset) = (address.context(), address.offset());
        let loops = scev.flow().nest_of(context.block());
        let free_loops = match offset.as_constant() {
            Some(_) => loops.iter().take_while(|&&id| !scev.is_constrained(context, Symbol::counter(id))).count(),
            None => 0,
        };
        let is_steady = |symbol: Symbol| {
            loops.first().is_none_or(|&outermost| scev.is_invariant_symbol(symbol, outermost))
                || scev.leaves(&symbol.into()).all(|leaf| leaf.as_counter().is_some())
        };
        let is_plain = offset.is_linear() && offset.symbols().all(is_steady);
        let subscripts = Subscripts::flat(offset, element);
        let reached = context.omissions().into();
        Footprint { address, size, subscripts, coordinates: None, free_loops, is_plain, reached }
    }

    /// `None` if the bytes of the location are not understood.
    pub(super) fn of(scev: &mut Scev<'_>, location: &MemoryLocation) -> Option<Footprint> {
        let (reach, bytes) = match location.extent {
            // A volatile access need not be in any object, so it says nothing of allocation bounds.
            Extent::Exactly(bytes) if location.ordered => (Reach::Sometimes(0), bytes),
            Extent::Exactly(bytes) => (Reach::Always(bytes), bytes),
            Extent::AtMost(bytes) => (Reach::Sometimes(bytes), bytes),
            Extent::Bytes(length) => match constant_length(&scev.function()[length]) {
                Some(bytes) => (Reach::Always(bytes), bytes),
                None => return Self::of_variable_length(scev, location, length, 1),
            },
            Extent::Elements(count, bytes) => return Self::of_variable_length(scev, location, count, bytes),
            Extent::Anywhere => return Self::of_scalable(scev, location),
        };
        let address = scev.address(location.instruction, location.pointer?, reach)?;
        Some(Footprint::new(scev, address, Poly::from(Int::from(bytes)), bytes))
    }

    fn of_variable_length(
        scev: &mut Scev<'_>,
        location: &MemoryLocation,
        count: ValueId,
        element: u64,
    ) -> Option<Footprint> {
        let mut address = scev.address(location.instruction, location.pointer?, Reach::Sometimes(0))?;
        let size = scev.length_at(&mut address, count)?;
        Some(Footprint::new(scev, address, &size * &Int::from(element), element))
    }

    /// One for each base that a load or store may go through, with the pointer chosen for it.
    pub(super) fn of_alternatives(scev: &mut Scev<'_>, location: &MemoryLocation) -> Option<Vec<(ValueId, Footprint)>> {
        let Extent::Exactly(bytes) = location.extent else { return None };
        if location.ordered {
            return None;
        }
        let mut footprints = Vec::new();
        for (chosen, address) in scev.alternatives(location.instruction, location.pointer?)? {
            footprints.push((chosen, Footprint::new(scev, address, Poly::from(Int::from(bytes)), bytes)));
        }
        Some(footprints)
    }

    /// A load or store of a scalable vector.
    fn of_scalable(scev: &mut Scev<'_>, location: &MemoryLocation) -> Option<Footprint> {
        let function = scev.function();
        let vector = match function[location.instruction].op {
            Op::Load(_) if !location.ordered => location.instruction,
            Op::Store { value, .. } if !location.ordered => value,
            _ => return None,
        };
        let Type::Vector { lanes, scalable: true, element: Scalar::Int(bits) | Scalar::Float(bits), .. } =
            function[vector].ty
        else {
            return None;
        };
        if bits % 8 != 0 {
            return None;
        }
        let least = u64::from(lanes) * u64::from(bits / 8);
        let address = scev.address(location.instruction, location.pointer?, Reach::Always(least))?;
        let bytes = scev.vscale()? * &Int::from(least);
        Some(Footprint::new(scev, address, bytes, least))
    }

    /// Whether running the access is undefined because its pointer leads to no object.
    pub fn leads_nowhere(&self, scev: &Scev<'_>) -> bool {
        let function = scev.function();
        let depan_scev::Kind::Unknown(base) = *scev.expr(self.address.base()).kind() else { return false };
        let null_is_no_object =
            function[base].ty == Type::Ptr(0) && !function.attributes.flags.contains(PromiseFlags::NULL_IS_VALID);
        match function[base].op {
            Op::Undef | Op::Poison => true,
            // Without `inbounds`, an offset from null is how some programs spell an integer address.
            Op::Null => null_is_no_object && self.address.is_exact(),
            _ => false,
        }
    }

    /// The core's proof that its bytes can be told from those of another such access by their offsets.
    pub fn near_base(&self, scev: &Scev<'_>) -> Option<NearBase<'_>> {
        scev.prove_near_base(&self.address, &self.size)
    }

    pub fn constant_size(&self) -> Option<u64> {
        self.size.as_constant()?.to_u64()
    }
}

/// An address as coordinates: two of one shape overlap only if their rows are equal and their bytes overlap.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Coordinates {
    /// The sizes or strides that make it so. They must be the same for both instances.
    pub shape: Vec<Poly>,
    pub rows: Vec<Poly>,
    pub bytes: Poly,
}

impl Coordinates {
    pub fn of(subscripts: &depan_delin::Subscripts) -> Option<Coordinates> {
        let (column, rows) = subscripts.indices().split_last()?;
        if rows.is_empty() {
            return None;
        }
        let shape = subscripts.dimensions().iter().cloned().chain([subscripts.element().clone().into()]).collect();
        Some(Coordinates { shape, rows: rows.to_vec(), bytes: column * subscripts.element() })
    }
}

/// How many bytes from a pointer may be loaded anywhere in the function.
pub(crate) fn dereferenceable_bytes(module: &Module<'_>, function: &Function<'_>, pointer: ValueId) -> u64 {
    match &function[pointer].op {
        Op::Argument(position) => function.attributes.params[*position as usize].dereferenceable,
        Op::Global(global) if let GlobalKind::Variable { size: Some(size), .. } = module[*global].kind => size,
        Op::Alloca(alloca) => {
            let count = alloca.count.map_or(Some(1), |count| function[count].op.as_int()?.to_i64()?.try_into().ok());
            alloca.element_size.zip(count).and_then(|(size, count)| size.checked_mul(count)).unwrap_or(0)
        }
        _ => 0,
    }
}

fn constant_length(length: &depan_ir::Value<'_>) -> Option<u64> {
    let Type::Int(width) = length.ty else { return None };
    Sign::Unsigned.wrap(&length.op.as_int()?.to_integer().into(), width).to_u64()
}
