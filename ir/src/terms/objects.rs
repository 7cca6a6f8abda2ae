//! From an object and an offset down to the member or element that lies there.

use super::sums::{Factor, Sum, Term};
use super::types::{Bound, DebugType, Dimension, Member};
use super::{DesignatorKind, Reader};
use crate::DescriptorField;
use crate::Module;

/// The members by which containers of the standard libraries hold their elements.
const ELEMENTS: [&str; 10] = [
    "_M_start",
    "_M_elems",
    "_M_data",
    "_M_ptr",
    "_M_p",
    "_M_head_impl",
    "__begin_",
    "__elems_",
    "data_ptr",
    "pointer",
];

/// Something that the source can name.
#[derive(Clone)]
pub(super) struct Object<'m, 's> {
    pub text: String,
    pub ty: DebugType<'m, 's>,
    /// Whether it is the elements of a Fortran array, and not its descriptor.
    pub is_described_array: bool,
    /// What it points to, where its type does not say so.
    element: Option<DebugType<'m, 's>>,
    /// Whether it is a container, of which it has only the type of the pointer.
    pub is_container: bool,
    /// Whether its text names just these bytes: it is no bit-field, starts where it was asked for, and no other member hides it.
    pub is_exact: bool,
    /// For a field of a descriptor.
    pub inquiry: Option<Inquiry>,
}

#[derive(Clone)]
pub(super) struct Inquiry {
    pub array: String,
    /// `None` if Fortran cannot ask for it.
    pub kind: Option<DesignatorKind>,
}

impl<'m, 's> Object<'m, 's> {
    pub fn new(text: String, ty: DebugType<'m, 's>) -> Self {
        Self { text, ty, is_described_array: false, element: None, is_container: false, is_exact: true, inquiry: None }
    }

    pub fn variable(module: &'m Module<'s>, node: &'s str, name: String) -> Option<Self> {
        Some(Self::new(name, DebugType::of(module, node, "type:")?))
    }

    pub fn has_target(&self) -> bool {
        self.ty.is_pointer() && self.element.or(self.ty.target()).is_some()
    }

    /// Its text, fit to stand before a subscript or in a product.
    pub fn bracketed(&self) -> String {
        if self.text.starts_with('*') { format!("({})", self.text) } else { self.text.clone() }
    }

    /// What the object points to, with the whole elements taken from `offset`.
    pub fn through(self, offset: &mut Sum, has_subscript: bool) -> Option<Self> {
        if !self.ty.is_pointer() {
            return None;
        }
        let target = self.element.or(self.ty.target())?;
        let index = match target.size() {
            Some(size) => take_elements(offset, &Term { coefficient: size, factors: Vec::new() }),
            None if target.dimensions().is_some() => return None,
            None => Sum::default(),
        };
        let is_first = index.as_constant() == Some(0);
        let is_reference = self.ty.is_reference() && !self.is_container;
        let names_target = is_reference && (target.is_aggregate() || !self.ty.is_rust_reference());
        let needs_subscript =
            self.is_container || if target.is_aggregate() { target.dimensions().is_some() } else { has_subscript };
        let text = if is_first && names_target {
            self.text
        } else if is_first && !needs_subscript {
            format!("*{}", self.text)
        } else if is_reference {
            format!("(&{})[{}]", self.text, index.text()?)
        } else {
            format!("{}[{}]", self.bracketed(), index.text()?)
        };
        Some(Self::new(text, target))
    }

    fn member(&self, member: &Member<'m, 's>, is_fortran: bool) -> Self {
        let text = match (&member.name, self.text.strip_prefix('*')) {
            (None, _) => self.text.clone(),
            (Some(name), _) if is_fortran => format!("{}%{name}", self.text),
            (Some(name), Some(pointer)) if !pointer.starts_with('*') => format!("{pointer}->{name}"),
            (Some(name), _) => format!("{}.{name}", self.bracketed()),
        };
        Self { is_exact: !member.is_bit_field, ..Self::new(text, member.ty) }
    }
}

/// Takes the whole elements from an offset. What is left lies within one, unless it is for a subscript further in.
fn take_elements(offset: &mut Sum, stride: &Term) -> Sum {
    let index = offset.take_multiples(stride);
    if !stride.factors.is_empty() {
        return index;
    }
    let Some(rest) = offset.as_constant() else { return index };
    *offset = Sum::constant(rest.rem_euclid(stride.coefficient));
    index.plus(Sum::constant(rest.div_euclid(stride.coefficient)))
}

/// The smallest part at an offset that has so many bytes; without a number, the largest.
pub(super) fn part_at<'m, 's>(
    reader: &Reader<'m, 's>,
    mut object: Object<'m, 's>,
    mut offset: Sum,
    bytes: Option<u64>,
) -> Option<Object<'m, 's>> {
    let mut container: Option<Object<'m, 's>> = None;
    // The members of the classes that derive from the present one.
    let mut hiding = Vec::new();
    loop {
        reader.spend()?;
        let size = object.ty.size();
        let members = object.ty.members();
        let is_whole =
            bytes.is_none_or(|bytes| size.is_some_and(|size| size <= i128::from(bytes)) && members.len() != 1);
        match offset.as_constant() {
            Some(0) if is_whole => return Some(object),
            Some(at) if object.ty.has_descriptor() && !object.is_described_array => return in_descriptor(object, at),
            at if !object.ty.is_aggregate() => {
                object.is_exact &= at == Some(0);
                return at.is_some_and(|at| (0..size.unwrap_or(1)).contains(&at)).then_some(object);
            }
            _ => {}
        }
        if let Some(dimensions) = object.ty.dimensions() {
            let surely_exists = offset.as_constant().zip(size).is_some_and(|(at, size)| (0..size).contains(&at));
            object = element_at(&object, &dimensions, &mut offset, reader.is_fortran)?;
            if !surely_exists {
                reader.note_element(&object);
            }
            continue;
        }
        if container.is_none() && object.ty.is_container() {
            container = Some(object.clone());
        }
        let member = member_at(&members, &offset)?;
        offset = Sum::constant(-member.offset).plus(offset);
        match &member.name {
            None => hiding.extend(members.iter().filter_map(|other| other.name.clone())),
            Some(name) if reader.witness.is_some() && hiding.contains(name) => return None,
            Some(_) => hiding.clear(),
        }
        object = object.member(member, reader.is_fortran);
        let (Some(whole), Some(name)) = (&container, member.name.as_deref()) else { continue };
        let is_leaf = !member.ty.is_aggregate() || member.ty.dimensions().is_some();
        if !is_leaf {
            continue;
        }
        let text = match name {
            "length" | "len" => format!("{}.len()", whole.bracketed()),
            "_M_finish" | "__end_" => format!("{}.end()", whole.bracketed()),
            _ if ELEMENTS.contains(&name) => whole.text.clone(),
            _ => continue,
        };
        object = Object { element: whole.ty.element_of_vec(), is_container: true, ..Object::new(text, member.ty) };
        container = None;
    }
}

fn in_descriptor<'m, 's>(array: Object<'m, 's>, offset: i128) -> Option<Object<'m, 's>> {
    let element = array.ty.target()?;
    let (name, dimension, kind) = match DescriptorField::at(offset.try_into().ok()?)? {
        DescriptorField::Base => return Some(Object { is_described_array: true, ..array }),
        // The descriptor of an assumed shape has the caller's lower bounds.
        DescriptorField::LowerBound(dimension) => {
            ("lbound", dimension, array.ty.has_deferred_shape().then_some(DesignatorKind::LowerBound(dimension)))
        }
        DescriptorField::Extent(dimension) => ("size", dimension, Some(DesignatorKind::Extent(dimension))),
        DescriptorField::Stride(dimension) => {
            let element = element.size().and_then(|bytes| bytes.try_into().ok());
            ("stride_in_bytes", dimension, element.map(|element| DesignatorKind::Stride { dimension, element }))
        }
    };
    if dimension >= array.ty.dimensions()?.len() {
        return None;
    }
    let text = format!("{name}({}, {})", array.text, dimension + 1);
    Some(Object { inquiry: Some(Inquiry { array: array.text, kind }), ..Object::new(text, element) })
}

/// The constants before the first variable choose the member, since those after it belong to a subscript.
fn member_at<'l, 'm, 's>(members: &'l [Member<'m, 's>], offset: &Sum) -> Option<&'l Member<'m, 's>> {
    let leading: Vec<_> =
        offset.0.iter().take_while(|term| term.factors.is_empty()).map(|term| term.coefficient).collect();
    let is_constant = offset.as_constant().is_some();
    let at = if is_constant || leading.is_empty() { offset.constant_part() } else { leading.iter().sum() };
    let is_array = |member: &Member<'_, '_>| member.ty.dimensions().is_some();
    let is_empty =
        |member: &Member<'_, '_>| member.ty.is_aggregate() && !is_array(member) && member.ty.members().is_empty();
    let holds = |member: &&Member<'_, '_>| {
        member.offset <= at
            && member.ty.size().map_or(is_array(member), |size| at < member.offset + size)
            && !is_empty(member)
    };
    let candidates = members.iter().filter(|member| is_constant || has_array(member.ty, 0));
    // An empty base class shares its place with the first member.
    let holding = candidates.clone().filter(holds).max_by_key(|member| (member.offset, member.ty.size()));
    let next = candidates.filter(|member| !is_constant && member.offset > at).min_by_key(|member| member.offset);
    // An optimizer folds the constant of `b[i - 1]` into the offset of `b`, which then lies at the end of the member before.
    let stride =
        offset.0.iter().filter(|term| !term.factors.is_empty()).map(|term| term.coefficient).min().unwrap_or(0);
    let is_nearer = |next: &&Member<'_, '_>| {
        holding
            .is_none_or(|holding| next.offset - at <= (2 * stride).min((at - holding.offset) / 2) && is_array(holding))
    };
    next.filter(is_nearer).or(holding)
}

/// Whether a subscript can lead into a value of this type.
fn has_array(ty: DebugType<'_, '_>, depth: usize) -> bool {
    ty.dimensions().is_some() || depth < 4 && ty.members().iter().any(|member| has_array(member.ty, depth + 1))
}

fn element_at<'m, 's>(
    array: &Object<'m, 's>,
    dimensions: &[Dimension],
    offset: &mut Sum,
    is_fortran: bool,
) -> Option<Object<'m, 's>> {
    if array.ty.has_descriptor() {
        return None;
    }
    let element = array.ty.target()?;
    let mut fastest_first = dimensions.to_vec();
    if !is_fortran {
        fastest_first.reverse();
    }
    let mut strides = vec![Term { coefficient: element.size()?, factors: Vec::new() }];
    for dimension in &fastest_first[..dimensions.len() - 1] {
        let mut stride = strides.last()?.clone();
        match dimension.extent {
            Bound::Constant(count @ 1..) => {
                stride.coefficient = stride.coefficient.checked_mul(count).filter(|&bytes| bytes < 1 << 64)?
            }
            Bound::Variable(node) => stride.factors.push(Factor::Extent(node)),
            _ => return None,
        }
        strides.push(stride);
    }
    let mut indices = Vec::new();
    for (stride, dimension) in strides.iter().zip(&fastest_first).rev() {
        let index = take_elements(offset, stride);
        indices.push(index.plus(Sum::constant(first_index(*dimension, is_fortran)?)).text()?);
    }
    if is_fortran {
        indices.reverse();
    }
    Some(subscripted(array, &indices, element, is_fortran))
}

pub(super) fn first_index(dimension: Dimension, is_fortran: bool) -> Option<i128> {
    match dimension.lower {
        Bound::Absent => Some(is_fortran.into()),
        Bound::Constant(lower) => Some(lower).filter(|lower| lower.unsigned_abs() < 1 << 64),
        _ => None,
    }
}

/// `indices` are in the order of the source.
pub(super) fn subscripted<'m, 's>(
    array: &Object<'m, 's>,
    indices: &[String],
    element: DebugType<'m, 's>,
    is_fortran: bool,
) -> Object<'m, 's> {
    let list = if is_fortran { format!("({})", indices.join(", ")) } else { format!("[{}]", indices.join("][")) };
    Object::new(format!("{}{list}", array.bracketed()), element)
}
