//! The ways in which an address is computed.

use depan_ir::Predicate;

use super::accesses::Address;
use super::signature::{Kind, ROWS};
use super::{Generator, Profile};
use crate::generate::builder::{Role, Trust, Ty, Val};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Affine,
    /// `a[i*n+j]`, in two or three dimensions.
    Rows,
    /// `a[i][j]` with a constant row length.
    FixedRows,
    /// `a[i*stride]`
    Strided,
    /// Computed in a type that wraps.
    Narrow,
    /// Masked, shifted or divided.
    Reduced,
    /// `a[table[i]]`
    LookedUp,
    /// `rows[i][j]` through a table of pointers.
    RowPointers,
    /// Through a pointer or index that the nest advances.
    Cursor,
    /// With a stride so large that the address wraps back into the object.
    Huge,
    /// From a base far outside the object.
    Biased,
    /// Any value in scope.
    Arbitrary,
}

impl Shape {
    pub(super) fn draw(rng: &mut fastrand::Rng) -> Self {
        use Shape::*;
        let common = [Affine, Affine, Rows, Rows, Rows, FixedRows, Strided, Narrow, Reduced, Cursor, Huge];
        let rare = [LookedUp, RowPointers, Biased, Arbitrary];
        if super::percent(rng, 78) { super::pick(rng, &common) } else { super::pick(rng, &rare) }
    }
}

impl Generator {
    /// Computes an address and hands it to `access`, under a guard if it needs one.
    pub(super) fn at_address(&mut self, access: impl FnOnce(&mut Self, Address)) {
        if self.profile == Profile::ConstantAffine {
            let address = self.affine_address();
            return access(self, address);
        }
        let shape = if self.odd() { Shape::draw(&mut self.rng) } else { self.style.shape };
        let width = self.style.width;
        let mut base = self.base();
        let subscript = match shape {
            Shape::Affine => self.affine(width),
            Shape::Rows => self.rows(&mut base),
            Shape::FixedRows => {
                let row = self.near_level(2, width);
                let row = self.widen(row);
                let flags = self.gep_flags();
                let row_type = format!("[{} x i{}]", 4 + self.style.depth, self.style.unit * 8);
                base = self.code.gep(flags, row_type, base, row);
                self.near_level(1, width)
            }
            Shape::Strided => self.strided(),
            Shape::Narrow => self.narrow(),
            Shape::Reduced => self.reduced(),
            Shape::LookedUp => {
                let table = self.special_argument(Kind::Table);
                let index = self.affine(width);
                let cell = self.code.gep("", index.ty, table, index);
                let found =
                    self.code.emit(index.ty, Trust::Small, format_args!("load {}, {cell:#}, align 1", index.ty));
                let other = if self.percent(40) { self.index(width) } else { self.offset(width) };
                self.arithmetic("add", found, other)
            }
            Shape::RowPointers => {
                let table = self.special_argument(Kind::Rows);
                let row = self.near_level(2, width);
                let row = self.code.binary("and", "", row, row.like((ROWS - 1).into()));
                let cell = self.code.gep(" inbounds", "ptr", table, row);
                base = self.code.emit(Ty::Ptr, Trust::Small, format_args!("load ptr, {cell:#}, align 1"));
                self.near_level(1, width)
            }
            Shape::Cursor => match self.cursor() {
                Some(cursor) if cursor.ty == Ty::Ptr => {
                    base = cursor;
                    if self.percent(80) { self.offset(width) } else { self.affine(width) }
                }
                Some(cursor) => self.plus_offset(cursor),
                None => self.affine(width),
            },
            Shape::Huge => return self.huge(base, access),
            Shape::Biased => {
                let address = self.biased(base);
                return access(self, address);
            }
            Shape::Arbitrary => {
                let value =
                    if self.percent(50) { self.expression(Trust::Defined) } else { self.variable(Trust::Defined) };
                if value.trust != Trust::Small && value.width() > 8 {
                    return self.guarded(base, value, access);
                }
                value
            }
        };
        let address = self.element(base, subscript);
        access(self, address);
    }

    /// The counter of the loop at `level`. One that may be huge is cut down.
    fn index_at(&mut self, level: usize, width: u32) -> Val {
        let mut index = self.frames[level].index;
        if index.trust != Trust::Small && index.width() > 8 {
            index = self.code.resize(index, 8, "");
        }
        let extension = self.extension();
        self.code.resize(index, width, extension)
    }

    /// Mostly the counter of an open loop; else another small value, perhaps left by a loop that has ended.
    pub(super) fn index(&mut self, width: u32) -> Val {
        if self.frames.is_empty() || self.odd() {
            let value = self.variable(Trust::Small);
            return self.code.resize(value, width, "sext");
        }
        let level = if self.percent(50) { self.frames.len() - 1 } else { self.below(self.frames.len()) };
        self.index_at(level, width)
    }

    /// The counter `from_inside` levels from the inside of the full nest, counted from 1, plus a little.
    fn near_level(&mut self, from_inside: usize, width: u32) -> Val {
        let index = match self.style.depth.checked_sub(from_inside) {
            Some(level) if level < self.frames.len() && self.percent(88) => self.index_at(level, width),
            _ => self.index(width),
        };
        if self.percent(35) { self.plus_offset(index) } else { index }
    }

    fn extension(&mut self) -> &'static str {
        if self.style.unsigned { self.pick(&["zext", "zext nneg", "sext"]) } else { "sext" }
    }

    fn offset(&mut self, width: u32) -> Val {
        let offset = self.pick(&[0, 1, 1, 1, 2, 2, 3, 4, 8]);
        Val::constant(width, if !self.style.unsigned && self.percent(45) { -offset } else { offset })
    }

    fn plus_offset(&mut self, value: Val) -> Val {
        let offset = self.offset(value.width());
        self.arithmetic("add", value, offset)
    }

    /// An operation on small numbers, with the flags that such numbers usually keep.
    pub(super) fn arithmetic(&mut self, op: &str, lhs: Val, rhs: Val) -> Val {
        let flags = if self.dare() && self.percent(30) {
            self.wrap_flags()
        } else if lhs.width() <= 8 {
            ""
        } else if self.style.unsigned && op != "sub" && self.profile == Profile::Memory {
            self.likely(" nuw nsw")
        } else {
            self.likely(" nsw")
        };
        self.code.binary(op, flags, lhs, rhs)
    }

    pub(super) fn scaled(&mut self, value: Val, factor: i128) -> Val {
        match factor {
            1 => value,
            2 | 4 if value.width() > 2 && self.percent(50) => self.arithmetic("shl", value, value.like(factor / 2)),
            _ => self.arithmetic("mul", value, value.like(factor)),
        }
    }

    fn affine(&mut self, width: u32) -> Val {
        let mut sum = self.index(width);
        let factor = self.pick(if self.style.unsigned { &[1, 1, 1, 2, 2, 3, 4] } else { &[1, 1, 1, 2, 3, -1, -2] });
        sum = self.scaled(sum, factor);
        if factor % 2 == 0 && self.percent(30) {
            let flags = self.likely(" disjoint");
            return self.code.binary("or", flags, sum, sum.like(1));
        }
        if self.frames.len() > 1 && self.percent(55) {
            let other = self.index(width);
            let factor = self.pick(&[1, 1, 2, 3, 5, 8]);
            let other = self.scaled(other, factor);
            let op = if self.style.unsigned { "add" } else { self.pick(&["add", "add", "sub"]) };
            sum = self.arithmetic(op, sum, other);
        }
        if self.percent(15) {
            let size = self.extent(self.frames.len().saturating_sub(1));
            let size = self.code.resize(size, width, "sext");
            sum = if self.percent(65) { self.arithmetic("add", sum, size) } else { self.arithmetic("sub", size, sum) };
        }
        if self.percent(70) { self.plus_offset(sum) } else { sum }
    }

    /// The subscript of a parametric array. The rows may be added to `base` instead.
    fn rows(&mut self, base: &mut Val) -> Val {
        let width = if self.percent(70) { self.style.width } else { self.style.pointer_width };
        let dimensions = self.style.depth.max(2);
        let mut sum = self.near_level(dimensions, width);
        for level in 1..dimensions {
            let pitch = self.extent(level);
            let extension = self.extension();
            let pitch = self.code.resize(pitch, width, extension);
            let pitch = if self.odd() { self.plus_offset(pitch) } else { pitch };
            sum = self.arithmetic("mul", sum, pitch);
            let column = self.near_level(dimensions - level, width);
            if level + 1 == dimensions && self.percent(35) {
                let row = self.widen(sum);
                let flags = self.gep_flags();
                *base = self.code.gep(flags, Ty::Int(self.style.unit * 8), *base, row);
                return column;
            }
            sum = self.arithmetic("add", sum, column);
        }
        sum
    }

    fn strided(&mut self) -> Val {
        let width = self.style.width;
        let index = self.near_level(1, width);
        let stride = self.stride(width);
        let flags = if width > 8 { self.likely(" nsw") } else { "" };
        let product = self.code.binary("mul", flags, index, stride);
        let other = match self.below(6) {
            0 => return self.offset(width),
            1 => self.index(width),
            2 => {
                let row = self.near_level(2, width);
                let pitch = self.extent(1);
                self.code.binary("mul", flags, row, pitch)
            }
            _ => self.offset(width),
        };
        self.code.binary("add", flags, product, other)
    }

    fn narrow(&mut self) -> Val {
        let width = self.pick(&[2, 3, 3, 8, 8, 8]);
        let carried = self.choose(|value| value.role == Role::Carried && value.ty == Ty::Int(width));
        let index = match carried {
            Some(value) if value.trust < Trust::Risky || self.dare() => value,
            _ => self.index(width),
        };
        let factor = self.pick(&[1, 1, 1, 3, 32, 64, 65, -1]);
        let offset = self.pick(&[0, 1, 2, 125, 127, -2]);
        let product = self.scaled(index, factor);
        let sum = self.arithmetic("add", product, index.like(offset));
        let wide = self.convert(sum, self.style.pointer_width);
        if self.percent(30) { self.plus_offset(wide) } else { wide }
    }

    fn reduced(&mut self) -> Val {
        let x = self.affine(self.style.width);
        let unsigned = [("udiv", 2), ("udiv", 3), ("lshr", 1), ("and", -2)];
        let any = [
            ("and", 3),
            ("and", 7),
            ("and", 6),
            ("urem", 3),
            ("urem", 4),
            ("srem", 3),
            ("sdiv", 2),
            ("ashr", 1),
            ("xor", 1),
        ];
        let reduced = match self.below(10) {
            0 | 1 if self.style.unsigned => {
                let (op, by) = self.pick(&unsigned);
                self.code.binary(op, "", x, x.like(by))
            }
            2 => {
                let name = self.pick(&["smin", "smax", "umin"]);
                let other = self.index(x.width());
                self.code.intrinsic(name, x, other)
            }
            3 => {
                let condition = self.condition();
                let other = self.affine(x.width());
                self.code.select(condition, x, other)
            }
            4 => {
                let half = i128::from(x.width() / 2);
                let scale = self.between(0, 2);
                let high = self.code.binary("shl", "", x, x.like(half));
                self.code.binary("ashr", " exact", high, x.like(half - scale))
            }
            5 => {
                let size = self.extent(0);
                let size = self.code.intrinsic("umax", size, x.like(1));
                self.code.binary("urem", "", x, size)
            }
            _ => {
                let (op, by) = self.pick(&any);
                self.code.binary(op, "", x, x.like(by))
            }
        };
        if self.percent(40) { self.plus_offset(reduced) } else { reduced }
    }

    /// A stride of which a small multiple is near zero.
    pub(super) fn huge_stride(&mut self, width: u32) -> i128 {
        let power = 1i128 << width.saturating_sub(self.pick(&[1, 1, 2, 2, 3]));
        let third = (u128::MAX >> (128 - width)) / 3;
        self.pick(&[power, power, power, power.wrapping_neg(), third as i128])
            .wrapping_add(self.pick(&[0, 0, 1, 1, -1]))
    }

    fn huge(&mut self, base: Val, access: impl FnOnce(&mut Self, Address)) {
        let width = self.style.pointer_width;
        if self.percent(25) {
            // The scaling by the element size is what wraps, so every iteration lands in the object.
            let stride = (1 << (width - self.style.unit.ilog2())) + self.between(0, 1);
            let index = self.index(width);
            let product = self.code.binary("mul", "", index, index.like(stride));
            let offset = self.offset(width);
            let sum = self.code.binary("add", "", product, offset);
            let pointer = self.code.gep("", Ty::Int(self.style.unit * 8), base, sum);
            return access(self, Address { pointer, align: self.style.unit });
        }
        let stride = if self.percent(40) {
            let wild = self.any_argument(Kind::Wild);
            self.code.resize(wild, width, "sext")
        } else {
            Val::constant(width, self.huge_stride(width))
        };
        let index = self.index(width);
        let other = if self.percent(50) { self.index(width) } else { self.offset(width) };
        let product = self.code.binary("mul", "", index, stride);
        let sum = self.code.binary("add", "", product, other);
        self.guarded(base, sum, access);
    }

    /// Accesses `base + bytes` only where that is close to `base`.
    fn guarded(&mut self, base: Val, bytes: Val, access: impl FnOnce(&mut Self, Address)) {
        let shifted = self.code.binary("add", "", bytes, bytes.like(16));
        let close = self.code.compare("", Predicate::Ult, shifted, bytes.like(100));
        self.when(close, |this| {
            let flags = this.likely(" inbounds");
            let pointer = this.code.gep(flags, "i8", base, bytes);
            access(this, Address { pointer, align: 1 });
        });
    }

    fn biased(&mut self, base: Val) -> Address {
        let width = self.style.pointer_width;
        let bias = (1 << (width - 1)) - 2 * i128::from(self.style.unit);
        let outside = if self.percent(60) {
            self.special_argument(Kind::Biased(bias))
        } else {
            self.code.gep("", "i8", base, Val::constant(width, -bias))
        };
        let subscript = if self.percent(75) { self.affine(width) } else { self.offset(width) };
        let bytes = self.scaled(subscript, self.style.unit.into());
        let bytes = self.code.binary("add", "", bytes, bytes.like(bias));
        Address { pointer: self.code.gep("", "i8", outside, bytes), align: self.style.unit }
    }

    fn gep_flags(&mut self) -> &'static str {
        let flags = if self.style.unsigned && self.profile == Profile::Memory && self.percent(60) {
            self.pick(&[" inbounds nuw", " inbounds nuw", " nuw"])
        } else {
            self.pick(&[" inbounds", " inbounds", " inbounds", " inbounds", " nusw", ""])
        };
        self.likely(flags)
    }

    /// Extends a subscript to the pointer width, or leaves that to the `getelementptr`.
    fn widen(&mut self, subscript: Val) -> Val {
        if self.percent(10) {
            return subscript;
        }
        let extension = if self.profile == Profile::Memory { self.extension() } else { "sext" };
        self.code.resize(subscript, self.style.pointer_width, extension)
    }

    /// The address of `base[subscript]`, now and then a few bytes off.
    pub(super) fn element(&mut self, base: Val, subscript: Val) -> Address {
        let unit = self.style.unit;
        let subscript = self.widen(subscript);
        let flags = self.gep_flags();
        let element = Ty::Int(unit * 8);
        let pointer = match self.below(16) {
            0 | 1 if subscript.width() > 8 => {
                let bytes = self.scaled(subscript, unit.into());
                self.code.gep(flags, "i8", base, bytes)
            }
            2 if self.style.shape != Shape::Rows => {
                let field = self.between(0, 1);
                let text =
                    format!("getelementptr{flags} {{ {element}, {element} }}, {base:#}, {subscript:#}, i32 {field}");
                self.code.emit(Ty::Ptr, subscript.trust.max(base.trust), text)
            }
            _ => self.code.gep(flags, element, base, subscript),
        };
        if self.percent(93) {
            return Address { pointer, align: unit };
        }
        let bytes = self.constant(self.style.pointer_width, 1, 5);
        let pointer = self.code.gep(flags, "i8", pointer, bytes);
        Address { pointer: self.code.mark(pointer, pointer.trust.max(Trust::Defined), Role::Plain), align: 1 }
    }
}
