//! Types, reduced to what analyses ask of them. The reader turns aggregate layouts into byte counts.

/// The element of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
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
    #[non_exhaustive]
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

impl Type {
    /// The type itself if it is a scalar, or that of a vector's lanes.
    pub fn scalar(self) -> Option<Scalar> {
        match self {
            Self::Int(width) => Some(Scalar::Int(width)),
            Self::Ptr(address_space) => Some(Scalar::Ptr(address_space)),
            Self::Float(width) => Some(Scalar::Float(width)),
            Self::Vector { element, .. } => Some(element),
            Self::Void | Self::Aggregate | Self::Other => None,
        }
    }

    /// `element`, in a vector of the same length if this type is a vector.
    pub(crate) fn with_element(self, element: Scalar) -> Self {
        match self {
            Self::Vector { lanes, scalable, .. } => Self::Vector { lanes, scalable, element },
            _ => element.into(),
        }
    }

    pub(crate) fn holds_integers(self) -> bool {
        matches!(self.scalar(), Some(Scalar::Int(_)))
    }

    pub(crate) fn holds_pointers(self) -> bool {
        matches!(self.scalar(), Some(Scalar::Ptr(_)))
    }

    pub(crate) fn holds_floats(self) -> bool {
        matches!(self.scalar(), Some(Scalar::Float(_)))
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Int(width) => Self::Int(width),
            Scalar::Ptr(address_space) => Self::Ptr(address_space),
            Scalar::Float(width) => Self::Float(width),
        }
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self::Void => f.write_str("void"),
            Self::Int(width) => write!(f, "i{width}"),
            Self::Ptr(0) => f.write_str("ptr"),
            Self::Ptr(address_space) => write!(f, "ptr addrspace({address_space})"),
            Self::Float(16) => f.write_str("half"),
            Self::Float(32) => f.write_str("float"),
            Self::Float(64) => f.write_str("double"),
            Self::Float(80) => f.write_str("x86_fp80"),
            Self::Float(width) => write!(f, "fp{width}"),
            Self::Vector { lanes, scalable, element } => {
                write!(f, "<{}{lanes} x {}>", if scalable { "vscale x " } else { "" }, Self::from(element))
            }
            Self::Aggregate => f.write_str("an aggregate"),
            Self::Other => f.write_str("a special type"),
        }
    }
}
