//! Statements that touch memory, and the pointers they start from.

use super::signature::Kind;
use super::{Generator, Profile};
use crate::generate::builder::{Role, Trust, Ty, Val};

/// A computed address, and the alignment that it is known to have.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub pointer: Val,
    pub align: u32,
}

impl Generator {
    /// Adds globals and a stack array to the bases, each by its middle.
    pub(super) fn local_objects(&mut self) {
        for name in ["@first", "@second"] {
            if self.percent(12) {
                self.code.declare(format!("{name} = global [4096 x i8] zeroinitializer, align 16"));
                let base = self.code.emit(
                    Ty::Ptr,
                    Trust::Small,
                    format_args!("getelementptr inbounds i8, ptr {name}, i32 2048"),
                );
                self.signature.bases.push(base);
            }
        }
        if self.percent(10) {
            let array = self.code.hidden(Ty::Ptr, Trust::Small, "alloca [1024 x i8], align 16");
            self.memset(array, Val::constant(8, 1), Val::constant(32, 1024));
            let base = self.code.gep(" inbounds", "i8", array, Val::constant(32, 256));
            let base = self.code.mark(base, Trust::Small, Role::Plain);
            self.signature.bases.extend([base, base]);
        }
    }

    /// A pointer well inside some object.
    pub(super) fn base(&mut self) -> Val {
        let swapped =
            self.choose(|value| value.ty == Ty::Ptr && value.role == Role::Carried && value.trust == Trust::Small);
        let fixed = |this: &mut Self| super::pick(&mut this.rng, &this.signature.bases);
        match swapped {
            Some(pointer) if self.percent(80) => pointer,
            _ if self.odd() && self.percent(20) => {
                let condition = self.condition();
                let first = fixed(self);
                let second = fixed(self);
                self.code.select(condition, first, second)
            }
            _ => fixed(self),
        }
    }

    pub(super) fn cursor(&self) -> Option<Val> {
        self.code.scope.iter().rfind(|value| value.role == Role::Cursor).copied()
    }

    pub(super) fn fresh_cursor(&mut self) -> Val {
        if self.percent(65) { self.base() } else { self.constant(self.style.width, 0, 3) }
    }

    pub(super) fn advance(&mut self, cursor: Val) -> Val {
        let width = if cursor.ty == Ty::Ptr { self.style.pointer_width } else { cursor.width() };
        let step =
            if self.odd() { self.stride(width) } else { Val::constant(width, self.pick(&[1, 1, 1, 1, 2, 3, -1])) };
        let next = if cursor.ty == Ty::Ptr {
            let flags = self.likely(" inbounds");
            self.code.gep(flags, Ty::Int(self.style.unit * 8), cursor, step)
        } else {
            let flags = if width > 8 { self.likely(" nsw") } else { "" };
            self.code.binary("add", flags, cursor, step)
        };
        self.code.mark(next, Trust::Small, Role::Cursor)
    }

    pub(super) fn memory_statement(&mut self) {
        let general = self.profile == Profile::Memory;
        match self.below(24) {
            0..=7 => self.at_address(Self::load),
            8..=11 => self.at_address(Self::store),
            12..=14 => self.at_address(|this, address| {
                this.load(address);
                this.store(address);
            }),
            15 | 16 if general => self.at_address(Self::block_operation),
            17 if general && self.odd() => self.at_address(|this, address| {
                let (name, effect) = this.pick(&[("peek", "read"), ("poke", "write"), ("update", "readwrite")]);
                this.code
                    .declare(format!("declare void @{name}(ptr) willreturn nounwind nosync memory(argmem: {effect})"));
                this.code.effect(format_args!("call void @{name}({:#})", address.pointer));
            }),
            18 if general && self.odd() => self.at_address(|this, Address { pointer, .. }| {
                let old = this.code.emit(
                    Ty::Int(8),
                    Trust::Defined,
                    format_args!("atomicrmw add {pointer:#}, i8 3 monotonic, align 1"),
                );
                this.code.mark(old, Trust::Defined, Role::Loaded);
            }),
            // A write to the table changes bounds and subscripts that look invariant.
            19 if general && !self.arguments_of(Kind::Table).is_empty() => {
                let table = self.special_argument(Kind::Table);
                let index = self.constant(self.style.width, 0, 2);
                let cell = self.code.gep("", index.ty, table, index);
                let value = self.index(index.width());
                let value = self.code.binary("and", "", value, value.like(7));
                self.code.effect(format_args!("store {value:#}, {cell:#}, align 1"));
            }
            20 | 21 if let Some(cursor) = self.cursor() => _ = self.advance(cursor),
            _ => self.assignment(),
        }
    }

    pub(super) fn assignment(&mut self) {
        if self.percent(75) {
            self.at_address(Self::load);
        }
        self.at_address(Self::store);
    }

    fn access_type(&mut self) -> Ty {
        let mixed = if self.profile == Profile::Memory { self.odd() } else { self.percent(15) };
        Ty::Int(if mixed { self.pick(&[8, 16, 24, 32, 64, 128]) } else { self.style.unit * 8 })
    }

    fn load(&mut self, Address { pointer, align }: Address) {
        let ty = self.access_type();
        let value = self.code.emit(ty, Trust::Defined, format_args!("load {ty}, {pointer:#}, align {align}"));
        self.code.mark(value, Trust::Defined, Role::Loaded);
    }

    /// Stores a mix of a loaded value and the counters, so that any change of order shows.
    fn store(&mut self, Address { pointer, align }: Address) {
        let width = match self.access_type() {
            Ty::Int(width) => width,
            Ty::Ptr => self.style.pointer_width,
            Ty::Float => 32,
            Ty::Double => 64,
        };
        let loaded = self.choose(|value| value.role == Role::Loaded);
        let mut value = loaded.map_or(self.constant(width, 1, 100), |value| self.convert(value, width));
        let scope = self.code.scope.len();
        for level in 0..self.frames.len() {
            let index = self.code.resize(self.frames[level].index, width, "sext");
            let scaled = self.code.binary("mul", "", value, value.like(11));
            value = self.code.binary("add", "", scaled, index);
        }
        self.code.scope.truncate(scope);
        self.code.effect(format_args!("store {value:#}, {pointer:#}, align {align}"));
    }

    fn memset(&mut self, to: Val, byte: Val, length: Val) {
        let callee = format!("void @llvm.memset.p0.{}", length.ty);
        self.code.declare(format!("declare {callee}(ptr, i8, {}, i1)", length.ty));
        self.code.effect(format_args!("call {callee}({to:#}, {byte:#}, {length:#}, i1 false)"));
    }

    fn block_operation(&mut self, to: Address) {
        let width = self.style.pointer_width.max(32);
        let unit = i128::from(self.style.unit);
        let length = if self.percent(55) {
            Val::constant(width, self.between(0, 4) * unit + self.pick(&[0, 0, 0, 1]))
        } else {
            let count = if self.percent(70) { self.extent(self.frames.len()) } else { self.index(width) };
            let count = self.code.resize(count, width, "sext");
            let count = if self.dare() { count } else { self.code.binary("and", "", count, count.like(15)) };
            self.code.binary("mul", "", count, count.like(unit))
        };
        if self.percent(40) {
            let byte = self.index(8);
            return self.memset(to.pointer, byte, length);
        }
        let name = self.pick(&["memcpy", "memmove", "memmove"]);
        self.at_address(|this, from| {
            let callee = format!("void @llvm.{name}.p0.p0.i{width}");
            this.code.declare(format!("declare {callee}(ptr, ptr, i{width}, i1)"));
            this.code.effect(format_args!("call {callee}({:#}, {:#}, {length:#}, i1 false)", to.pointer, from.pointer));
        });
    }
}
