//! Run-time values.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxHasher;

use crate::halt::Halt;
use crate::{Int, Undefined};

/// What an argument, constant or instruction is at run time.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Value {
    /// An integer, or the bits of a floating-point number that was only moved around.
    Int(Int),
    /// A pointer.
    Pointer(Pointer),
    /// Poison.
    Poison,
    /// Something that the interpreter does not compute. The number is a hash of how it came about.
    Opaque(u64),
    /// The lanes of a vector, or the fields of a `with.overflow` or `cmpxchg` result.
    Parts(Arc<[Value]>),
}

/// An address, and the object that it may be used to reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pointer {
    /// The unsigned address.
    pub address: u64,
    pub(crate) origin: Option<OriginId>,
}

/// The position of what a pointer is based on, in the table that memory keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct OriginId(pub u32);

impl Value {
    /// The integer, if it is one.
    pub fn as_int(&self) -> Option<&Int> {
        match self {
            Self::Int(int) => Some(int),
            _ => None,
        }
    }

    /// The integer, or the address of a pointer as an integer of `pointer_width` bits.
    pub fn to_bits(&self, pointer_width: u32) -> Option<Int> {
        match self {
            Self::Int(int) => Some(int.clone()),
            Self::Pointer(pointer) => Some(Int::new(pointer_width, pointer.address.into())),
            _ => None,
        }
    }

    /// Whether it, or a part of it, is poison.
    pub fn has_poison(&self) -> bool {
        match self {
            Self::Parts(parts) => parts.iter().any(Self::has_poison),
            value => *value == Self::Poison,
        }
    }

    pub(crate) fn bool(value: bool) -> Self {
        Self::Int(Int::new(1, value.into()))
    }

    pub(crate) fn or_poison(int: Option<Int>) -> Self {
        int.map_or(Self::Poison, Self::Int)
    }

    pub(crate) fn opaque(source: impl Hash) -> Self {
        let mut hasher = FxHasher::default();
        source.hash(&mut hasher);
        Self::Opaque(mix(hasher.finish(), 0))
    }

    /// The result of an operation that passes poison on, when some operand is not a plain number.
    pub(crate) fn tainted(operands: &[&Value]) -> Self {
        if operands.contains(&&Self::Poison) { Self::Poison } else { Self::opaque(operands) }
    }

    /// One lane or field. Anything else stands for all of its lanes.
    pub(crate) fn part(&self, index: usize) -> &Self {
        match self {
            Self::Parts(parts) => parts.get(index).unwrap_or(&Self::Poison),
            whole => whole,
        }
    }

    /// The integer, where poison is undefined behaviour of the given kind.
    pub(crate) fn known(&self, if_poison: Undefined) -> Result<&Int, Halt> {
        match self {
            Self::Int(int) => Ok(int),
            Self::Poison => Err(if_poison.into()),
            _ => Err(Halt::Unsupported("it depends on a value that is not computed")),
        }
    }

    /// The pointer that an access goes through.
    pub(crate) fn accessed(&self) -> Result<Pointer, Halt> {
        match self {
            Self::Pointer(pointer) => Ok(*pointer),
            Self::Poison => Err(Undefined::PoisonAccess.into()),
            _ => Err(Halt::Unsupported("the address is not computed")),
        }
    }
}

/// Random bits that depend only on the two numbers.
pub(crate) fn mix(seed: u64, key: u64) -> u64 {
    let first = fastrand::Rng::with_seed(seed).u64(..);
    fastrand::Rng::with_seed(first ^ key).u64(..)
}
