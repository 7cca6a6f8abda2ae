//! Types, reduced to what analyses ask of them. The reader turns aggregate layouts into byte counts.

/// The element of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    /// An integer of this many bits.
    Int(u32),
    /// A pointer into this address space.
    Ptr(u32),
    /// A floating-point number of this many bits.
    Float(u32),
}

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    /// No value.
    Void,
    /// An integer of this many bits.
    Int(u32),
    /// A pointer, typed or opaque, into this address space.
    Ptr(u32),
    /// A floating-point number of this many bits.
    Float(u32),
    /// A vector.
    Vector {
        /// The number of lanes; times `vscale` if scalable.
        lanes: u32,
        /// Whether the length depends on `vscale`.
        scalable: bool,
        /// The type of each lane.
        element: Scalar,
    },
    /// A struct or an array.
    Aggregate,
    /// A token, label, metadata, byte or target type.
    Other,
}
