//! The bytes that a location touches, as the SCEV core gives them.

use depan_delin::Subscripts;
use depan_ir::{Op, PromiseFlags, Scalar, Type, ValueId};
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
    /// At a constant offset, in how many loops, outermost first, nothing is known of when it runs; otherwise 0.
    pub free_loops: usize,
    /// Whether its offset is linear in counters, in what is computed from them alone, such as `i % 3`, and in values that its
    /// nest does not change.
    pub is_plain: bool,
    /// The limits that have cost its address or shape something.
    pub reached: Reached,
}

impl Footprint {
    fn new(scev: &Scev<'_>, address: Address, size: Poly, element: u64) -> Footprint {
        let (context, subscripts) = (address.context(), Subscripts::flat(address.offset(), element));
        let loops = address.offset().as_constant().map(|_| scev.flow().nest_of(context.block())).unwrap_or_default();
        let free_loops = loops.iter().take_while(|&&id| !scev.is_constrained(context, Symbol::counter(id))).count();
        let nest = scev.flow().nest_of(context.block()).first().copied();
        let is_steady = |symbol: Symbol| {
            nest.is_none_or(|id| scev.is_invariant_symbol(symbol, id))
                || scev.leaves(&symbol.into()).all(|leaf| leaf.as_counter().is_some())
        };
        let is_plain = address.offset().is_linear() && address.offset().symbols().all(is_steady);
        let reached = context.omissions().into();
        Footprint { address, size, subscripts, coordinates: None, free_loops, is_plain, reached }
    }

    pub(super) fn of(scev: &mut Scev<'_>, location: &MemoryLocation) -> Option<Footprint> {
        let function = scev.function();
        let constant = |length: ValueId| {
            let width = if let Type::Int(width) = function[length].ty { width } else { return None };
            Sign::Unsigned.wrap(&function[length].op.as_int()?.to_integer().into(), width).to_u64()
        };
        let (reach, size) = match location.extent {
            // A volatile access need not be in any object, so it says nothing of allocation bounds.
            Extent::Exactly(bytes) if location.ordered => (Reach::Sometimes(0), Ok(bytes)),
            Extent::Exactly(bytes) => (Reach::Always(bytes), Ok(bytes)),
            Extent::AtMost(bytes) => (Reach::Sometimes(bytes), Ok(bytes)),
            Extent::Bytes(length) => {
                constant(length).map_or((Reach::Sometimes(0), Err(length)), |bytes| (Reach::Always(bytes), Ok(bytes)))
            }
            Extent::Anywhere => return Self::of_scalable(scev, location),
        };
        let mut address = scev.address(location.instruction, location.pointer?, reach)?;
        let bytes = match size {
            Ok(bytes) => Poly::from(Int::from(bytes)),
            Err(length) => scev.length_at(&mut address, length)?,
        };
        Some(Footprint::new(scev, address, bytes, size.unwrap_or(1)))
    }

    /// In the focus of the core, one for each base that a load or store may go through, with the pointer chosen for it.
    pub(super) fn of_alternatives(scev: &mut Scev<'_>, location: &MemoryLocation) -> Option<Vec<(ValueId, Footprint)>> {
        let (Some(_), Extent::Exactly(bytes), false) = (scev.focus(), location.extent, location.ordered) else {
            return None;
        };
        let alternatives = scev.alternatives(location.instruction, location.pointer?)?.into_iter();
        let size = Poly::from(Int::from(bytes));
        Some(
            alternatives
                .map(|(chosen, address)| (chosen, Footprint::new(scev, address, size.clone(), bytes)))
                .collect(),
        )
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
        let least = (bits % 8 == 0).then(|| u64::from(lanes) * u64::from(bits / 8))?;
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
        let (column, rows) = subscripts.indices().split_last().filter(|split| !split.1.is_empty())?;
        let shape = subscripts.dimensions().iter().cloned().chain([subscripts.element().clone().into()]).collect();
        Some(Coordinates { shape, rows: rows.to_vec(), bytes: column * subscripts.element() })
    }
}
