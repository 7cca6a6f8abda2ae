//! Reads types and lays them out in bytes.

use smallvec::SmallVec;

use super::named_types::NamedTypes;
use super::shape::{Extent, Form, Member, Shape};
use crate::error::{Result, quoted};
use crate::syntax::scan;
use crate::syntax::words::{TypeWord, type_word};
use crate::syntax::{Cursor, Kind};
use crate::{DataLayout, Scalar, Type, limits};

pub(super) struct TypeReader<'m, 's> {
    pub layout: &'m DataLayout,
    /// `None` while the definitions are still being collected: every name then reads as an opaque struct.
    named: Option<&'m NamedTypes<'s>>,
    /// Members of the types read here. Their positions follow those of `named`.
    pub members: Vec<Member>,
    /// The named types that a layout needed and that have none yet.
    pub awaited: Vec<usize>,
    /// Whether any type read here used a named one.
    pub saw_name: bool,
}

impl<'m, 's> TypeReader<'m, 's> {
    pub fn new(layout: &'m DataLayout, named: Option<&'m NamedTypes<'s>>) -> Self {
        Self { layout, named, members: Vec::new(), awaited: Vec::new(), saw_name: false }
    }

    fn shared_members(&self) -> &'m [Member] {
        self.named.map_or(&[], |named| &named.members)
    }

    pub fn member(&self, position: u32) -> Member {
        let shared = self.shared_members();
        *shared.get(position as usize).unwrap_or_else(|| &self.members[position as usize - shared.len()])
    }

    fn add_members(&mut self, members: impl IntoIterator<Item = Member>) -> u32 {
        let first = self.shared_members().len() + self.members.len();
        self.members.extend(members);
        first as u32
    }

    /// Reads one of the scalar types that most types are.
    #[inline(always)]
    fn common_scalar(cursor: &mut Cursor<'s>) -> Option<Scalar> {
        let (scalar, word) = match scan::window::<6>(cursor.source.as_bytes(), cursor.start)? {
            [b'p', b't', b'r', ..] => (Scalar::Ptr(0), "ptr"),
            [b'i', b'6', b'4', ..] => (Scalar::Int(64), "i64"),
            [b'i', b'3', b'2', ..] => (Scalar::Int(32), "i32"),
            [b'i', b'1', b'6', ..] => (Scalar::Int(16), "i16"),
            [b'i', b'8', ..] => (Scalar::Int(8), "i8"),
            [b'i', b'1', ..] => (Scalar::Int(1), "i1"),
            [b'f', b'l', b'o', b'a', b't', ..] => (Scalar::Float(32), "float"),
            b"double" => (Scalar::Float(64), "double"),
            _ => return None,
        };
        cursor.eat_whole_type(word).then_some(scalar)
    }

    /// Reads the type of a value.
    #[inline(always)]
    pub fn value_type(&mut self, cursor: &mut Cursor<'s>) -> Result<Type> {
        match Self::common_scalar(cursor) {
            Some(scalar) => Ok(scalar.into()),
            None => self.any_value_type(cursor),
        }
    }

    #[inline(never)]
    fn any_value_type(&mut self, cursor: &mut Cursor<'s>) -> Result<Type> {
        let start = cursor.start;
        match self.shape(cursor)? {
            Shape { form: Form::Function, .. } | Shape { ty: Type::Void, .. } => {
                Err(cursor.fault_since(start, "expected the type of a value"))
            }
            shape => Ok(shape.ty),
        }
    }

    /// Reads a type that can be in memory.
    #[inline(always)]
    pub fn sized_shape(&mut self, cursor: &mut Cursor<'s>) -> Result<Shape> {
        match Self::common_scalar(cursor) {
            Some(scalar) => Ok(self.scalar(scalar)),
            None => self.any_sized_shape(cursor),
        }
    }

    #[inline(never)]
    fn any_sized_shape(&mut self, cursor: &mut Cursor<'s>) -> Result<Shape> {
        let start = cursor.start;
        match self.shape(cursor)? {
            Shape { extent: Extent::Unsized, .. } => Err(cursor.fault_since(start, "expected a type that has a size")),
            shape => Ok(shape),
        }
    }

    pub fn shape(&mut self, cursor: &mut Cursor<'s>) -> Result<Shape> {
        let awaited = self.awaited.len();
        let mut shape = match cursor.first() {
            b'[' | b'{' | b'<' => self.composite(cursor)?,
            _ if cursor.is(Kind::Local) => self.named_shape(cursor)?,
            _ => self.primitive(cursor)?,
        };
        loop {
            if cursor.at(b'(') {
                cursor.skip_arguments()?;
                shape = Shape { form: Form::Function, ..Shape::without_size(shape.ty) };
            } else if cursor.at(b'*') || cursor.at_word("addrspace") {
                let address_space = self.address_space(cursor)?.unwrap_or(0);
                cursor.expect(b'*')?;
                shape = self.scalar(Scalar::Ptr(address_space));
                self.awaited.truncate(awaited);
            } else {
                return Ok(shape);
            }
        }
    }

    /// Reads `addrspace(N)`, if it comes next.
    pub fn address_space(&self, cursor: &mut Cursor<'s>) -> Result<Option<u32>> {
        if !cursor.eat_word("addrspace") {
            return Ok(None);
        }
        cursor.expect(b'(')?;
        let address_space = match cursor.text() {
            "\"A\"" => self.layout.alloca_address_space,
            "\"G\"" => self.layout.global_address_space,
            "\"P\"" => self.layout.program_address_space,
            digits => digits.parse().map_err(|_| cursor.expected("an address space"))?,
        };
        cursor.advance();
        cursor.expect(b')')?;
        Ok(Some(address_space))
    }

    #[inline(always)]
    fn scalar(&self, scalar: Scalar) -> Shape {
        let size = self.layout.width_of(scalar).div_ceil(8).into();
        let align = self.layout.scalar_align(scalar);
        Shape { ty: scalar.into(), form: Form::Simple, extent: Extent::Fixed, size, align }
    }

    fn primitive(&self, cursor: &mut Cursor<'s>) -> Result<Shape> {
        let word = cursor.word();
        let meaning = type_word(word).ok_or_else(|| cursor.expected("a type"))?;
        if let TypeWord::Scalar(Scalar::Int(width)) | TypeWord::Bytes(width) = meaning
            && !(1..=limits::INTEGER_WIDTH).contains(&width)
        {
            return Err(cursor.expected(&format!("a type of 1 to {} bits", limits::INTEGER_WIDTH)));
        }
        cursor.pass(word);
        Ok(match meaning {
            TypeWord::Scalar(Scalar::Ptr(_)) => self.scalar(Scalar::Ptr(self.address_space(cursor)?.unwrap_or(0))),
            TypeWord::Scalar(scalar) => self.scalar(scalar),
            TypeWord::Bytes(width) => Shape { ty: Type::Other, ..self.scalar(Scalar::Int(width)) },
            TypeWord::Void => Shape::without_size(Type::Void),
            TypeWord::Unsized => Shape::without_size(Type::Other),
            TypeWord::Target => {
                if word == "target" {
                    cursor.skip_arguments()?;
                }
                Shape { extent: Extent::Unknown, ..Shape::without_size(Type::Other) }
            }
        })
    }

    fn named_shape(&mut self, cursor: &mut Cursor<'s>) -> Result<Shape> {
        let start = cursor.start;
        let name = cursor.take_name();
        let mut shape = None;
        self.saw_name = true;
        if let Some(named) = self.named {
            let Some(&index) = named.indices.get(&name) else {
                let written = quoted(cursor.since(start));
                return Err(cursor.fault_since(start, format!("expected a type, but none is named {written}")));
            };
            shape = named.shapes[index];
            if shape.is_none() {
                self.awaited.push(index);
            }
        }
        Ok(shape.unwrap_or(Shape::without_size(Type::Aggregate)))
    }

    fn composite(&mut self, cursor: &mut Cursor<'s>) -> Result<Shape> {
        let start = cursor.start;
        cursor.enter()?;
        let shape = if cursor.eat(b'[') {
            self.array(cursor)?
        } else if cursor.eat(b'<') {
            let shape = if cursor.at(b'{') { self.structure(cursor, true)? } else { Some(self.vector(cursor)?) };
            cursor.expect(b'>')?;
            shape
        } else {
            self.structure(cursor, false)?
        };
        cursor.leave();
        let too_large = || cursor.fault_since(start, format!("a type may have at most {} bytes", limits::TYPE_SIZE));
        shape.filter(|shape| shape.size <= limits::TYPE_SIZE).ok_or_else(too_large)
    }

    /// `None` if its size overflows.
    fn array(&mut self, cursor: &mut Cursor<'s>) -> Result<Option<Shape>> {
        let length: u64 = cursor.number("the length of an array")?;
        cursor.expect_word("x")?;
        let shape = self.shape(cursor)?;
        cursor.expect(b']')?;
        let form = Form::Array { element: self.add_members([Member { offset: 0, shape }]) };
        Ok(shape.stride().checked_mul(length).map(|size| Shape { ty: Type::Aggregate, form, size, ..shape }))
    }

    fn vector(&mut self, cursor: &mut Cursor<'s>) -> Result<Shape> {
        let scalable = cursor.eat_word("vscale");
        if scalable {
            cursor.expect_word("x")?;
        }
        let lanes = cursor.number::<std::num::NonZeroU32>("the length of a vector")?.get();
        cursor.expect_word("x")?;
        let start = cursor.start;
        let first_word = type_word(cursor.word());
        let shape = self.shape(cursor)?;
        let (ty, width) = match (shape.ty.scalar(), first_word) {
            (Some(element), _) if shape.form == Form::Simple => {
                (Type::Vector { lanes, scalable, element }, self.layout.width_of(element))
            }
            (_, Some(TypeWord::Bytes(width))) => (Type::Other, width),
            // A named type that is not laid out yet.
            _ if self.named.is_none() || !self.awaited.is_empty() => (Type::Other, 0),
            _ => return Err(cursor.fault_since(start, "expected an integer, pointer or floating-point type")),
        };
        let bits = u64::from(lanes) * u64::from(width);
        let form = Form::Vector { element: self.add_members([Member { offset: 0, shape }]) };
        let extent = if scalable { Extent::Scalable } else { Extent::Fixed };
        Ok(Shape { ty, form, extent, size: bits.div_ceil(8), align: self.layout.vector_align(bits) })
    }

    /// `None` if its size overflows.
    fn structure(&mut self, cursor: &mut Cursor<'s>, packed: bool) -> Result<Option<Shape>> {
        cursor.expect(b'{')?;
        let mut fields = SmallVec::<[Member; 4]>::new();
        let mut end = Some(0_u64);
        let mut align = 1;
        let mut extent = Extent::Fixed;
        let mut first = true;
        while cursor.next_item(b'}', &mut first)? {
            let shape = self.shape(cursor)?;
            let field_align = if packed { 1 } else { shape.align };
            let offset = end.and_then(|end| end.checked_next_multiple_of(field_align));
            end = offset.and_then(|offset| offset.checked_add(shape.stride()));
            align = align.max(field_align);
            extent = extent.max(if shape.extent == Extent::Scalable { Extent::Unknown } else { shape.extent });
            fields.push(Member { offset: offset.unwrap_or(0), shape });
        }
        let form = Form::Struct { count: fields.len() as u32, first: self.add_members(fields) };
        let size = end.and_then(|end| end.checked_next_multiple_of(align));
        let align = if packed { 1 } else { align.max(self.layout.aggregate_align) };
        Ok(size.map(|size| Shape { ty: Type::Aggregate, form, extent, size, align }))
    }
}
