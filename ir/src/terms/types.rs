//! The types of debug information, as far as they say what lies at an offset.

use std::borrow::Cow;

use crate::debug::{field, string_field};
use crate::source::word;
use crate::{MetadataId, Module};

/// A type, without its qualifiers and other names.
#[derive(Clone, Copy)]
pub(super) struct DebugType<'m, 's> {
    module: &'m Module<'s>,
    node: &'s str,
}

pub(super) struct Member<'m, 's> {
    /// `None` for a base class, or a struct or union without a name.
    pub name: Option<Cow<'s, str>>,
    pub offset: i128,
    pub is_bit_field: bool,
    pub ty: DebugType<'m, 's>,
}

/// A lower bound or an extent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bound {
    Absent,
    Constant(i128),
    /// The hidden variable with this node holds it.
    Variable(MetadataId),
    InDescriptor,
}

#[derive(Clone, Copy)]
pub(super) struct Dimension {
    pub lower: Bound,
    pub extent: Bound,
}

fn bound(range: &str, label: &str) -> Bound {
    match field(range, label) {
        None => Bound::Absent,
        Some(value) => match (value.text().parse(), value.node_id()) {
            (Ok(constant), _) => Bound::Constant(constant),
            (_, Some(node)) => Bound::Variable(node),
            _ => Bound::InDescriptor,
        },
    }
}

impl<'m, 's> DebugType<'m, 's> {
    /// The type in a field of a node.
    pub fn of(module: &'m Module<'s>, node: &'s str, label: &str) -> Option<Self> {
        Some(Self { module, node: module.plain_type(node, label)? })
    }

    fn tag(self) -> &'s str {
        word(self.node, "tag:").trim_start_matches("DW_TAG_")
    }

    fn name(self) -> Cow<'s, str> {
        string_field(self.node, "name:").unwrap_or_default()
    }

    /// The size in bytes, if it is fixed and not zero.
    pub fn size(self) -> Option<i128> {
        let bits = word(self.node, "size:")
            .parse::<u64>()
            .ok()
            .or(self.is_pointer().then(|| self.module.layout.pointer_width(0).into()));
        let of_elements = || {
            let extents = self
                .dimensions()?
                .into_iter()
                .map(|dimension| if let Bound::Constant(count @ 1..) = dimension.extent { Some(count) } else { None });
            // Elements of elements could go round for ever.
            let element = self.target().filter(|element| element.tag() != "array_type")?.size()?;
            extents.into_iter().try_fold(element, |size, count| size.checked_mul(count?)).filter(|&size| size < 1 << 64)
        };
        bits.map(|bits| i128::from(bits / 8)).filter(|&bytes| bytes > 0).or_else(of_elements)
    }

    /// The type that this one points to, or is an array of.
    pub fn target(self) -> Option<Self> {
        Self::of(self.module, self.node, "baseType:")
    }

    pub fn is_pointer(self) -> bool {
        self.tag() == "pointer_type" || self.is_reference()
    }

    /// Whether its name stands for what it refers to, as in C++ and, before a member or a subscript, in Rust.
    pub fn is_reference(self) -> bool {
        self.tag().ends_with("reference_type") || self.is_rust_reference()
    }

    pub fn is_rust_reference(self) -> bool {
        self.tag() == "pointer_type" && (self.name().starts_with('&') || self.name().starts_with("alloc::boxed::Box<"))
    }

    pub fn is_aggregate(self) -> bool {
        matches!(self.tag(), "array_type" | "structure_type" | "class_type" | "union_type")
    }

    /// The dimensions of an array, in the order of the source's subscripts.
    pub fn dimensions(self) -> Option<Vec<Dimension>> {
        let dimension = |range| Dimension { lower: bound(range, "lowerBound:"), extent: bound(range, "count:") };
        Some(self.module.subranges(self.node)?.into_iter().map(dimension).collect())
    }

    /// Whether it is a Fortran array that is reached through a descriptor.
    pub fn has_descriptor(self) -> bool {
        field(self.node, "dataLocation:").is_some()
    }

    /// Whether it is a Fortran array that is `allocatable` or a `pointer`.
    pub fn has_deferred_shape(self) -> bool {
        self.is_allocatable() || field(self.node, "associated:").is_some()
    }

    pub fn is_allocatable(self) -> bool {
        field(self.node, "allocated:").is_some()
    }

    /// `None` if it is no integer.
    pub fn is_unsigned_integer(self) -> Option<bool> {
        match word(self.node, "encoding:") {
            "DW_ATE_signed" | "DW_ATE_signed_char" => Some(false),
            "DW_ATE_unsigned" | "DW_ATE_unsigned_char" => Some(true),
            _ => None,
        }
    }

    fn list(self, label: &str) -> impl Iterator<Item = &'s str> {
        let nodes = field(self.node, label).and_then(|list| self.module.metadata(list.node_id()?));
        nodes.into_iter().flatten().filter_map(move |node| self.module.metadata_text(node.node()?))
    }

    pub fn members(self) -> Vec<Member<'m, 's>> {
        let is_stored = |node: &&str| {
            matches!(word(node, "tag:"), "DW_TAG_member" | "DW_TAG_inheritance") && !node.contains("DIFlagStaticMember")
        };
        let member = |node| {
            let offset = word(node, "offset:").parse::<u64>().unwrap_or(0) / 8;
            Some(Member {
                name: string_field(node, "name:"),
                offset: offset.into(),
                is_bit_field: node.contains("DIFlagBitField"),
                ty: Self::of(self.module, node, "baseType:")?,
            })
        };
        self.list("elements:").filter(is_stored).filter_map(member).collect()
    }

    /// Whether it is a type of a standard library, whose members a program does not name.
    pub fn is_container(self) -> bool {
        let of_rust = ["&[", "&mut [", "*const [", "*mut [", "&str", "Vec<", "alloc::boxed::Box<["];
        of_rust.iter().any(|start| self.name().starts_with(start)) || self.module.is_of_library(self.node)
    }

    /// The elements of Rust's `Vec`, whose pointer is one to bytes.
    pub fn element_of_vec(self) -> Option<Self> {
        if !self.name().starts_with("Vec<") {
            return None;
        }
        Self::of(self.module, self.list("templateParams:").next()?, "type:")
    }
}
