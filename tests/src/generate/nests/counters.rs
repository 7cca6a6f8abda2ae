//! Plans for the counter that ends a loop, chosen so that most loops run a few times and stop.

use depan_ir::BinaryOp;
use depan_ir::Predicate::{self, *};

use super::signature::Kind;
use super::subscripts::Shape;
use super::{Generator, Profile};
use crate::generate::builder::{Name, Role, Trust, Ty, Val};
use depan_interp::Int;

/// Where the counter is compared with its bound.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Test {
    Header,
    /// At the latch, after the step.
    Next,
    /// At the latch, before the step.
    Current,
}

#[derive(Clone, Copy)]
pub(super) struct Counter {
    pub start: Val,
    /// In bytes for a pointer.
    pub step: Val,
    pub flags: &'static str,
    /// The loop goes on while this holds of the counter and the bound.
    pub predicate: Predicate,
    pub bound: Val,
    pub test: Test,
    /// Whether the loop is skipped if the start fails the test.
    pub guarded: bool,
    pub trust: Trust,
    /// An estimate of the trip count.
    pub trips: u32,
    /// Whether the test may well never fail.
    pub endless: bool,
    /// An address from which the bound is loaded again for each test.
    pub bound_cell: Option<Val>,
}

impl Generator {
    pub(super) fn counter(&mut self, start: Val, step: Val, predicate: Predicate, bound: Val) -> Counter {
        let test = self.pick(&[Test::Header, Test::Header, Test::Next, Test::Next, Test::Next]);
        Counter {
            start,
            step,
            flags: "",
            predicate,
            bound,
            test,
            guarded: test == Test::Next && (predicate == Ne || self.percent(75)) || self.odd(),
            trust: Trust::Small,
            trips: 5,
            endless: false,
            bound_cell: None,
        }
    }

    pub(super) fn plan_counter(&mut self) -> Counter {
        if self.profile == Profile::ConstantAffine {
            return self.affine_counter();
        }
        let width = self.usual_width();
        let wraps = self.profile == Profile::Arithmetic || self.style.shape == Shape::Narrow;
        let unusual = if self.profile == Profile::Arithmetic { self.percent(65) } else { self.odd() };
        let mut counter = if self.room < 5 {
            self.simulated_counter(width, 2)
        } else if self.room >= 300 && self.percent(if wraps { 22 } else { 2 }) {
            self.long_counter()
        } else if width < 8 {
            self.wild_counter(width)
        } else if unusual {
            match self.below(8) {
                0..=2 => {
                    let most = self.pick(&[2, 6, 12]);
                    self.simulated_counter(width, most)
                }
                3..=5 => self.offset_counter(width),
                6 => self.pointer_counter(),
                _ => self.downward_counter(width),
            }
        } else if self.percent(20) {
            self.downward_counter(width)
        } else {
            self.upward_counter(width)
        };
        if counter.start.ty != Ty::Ptr && self.dare() {
            // Adding a negative step breaks `nuw` at once.
            let falls = matches!(counter.step.name, Name::Constant(..0));
            counter.flags = if falls && self.percent(85) { " nsw" } else { self.wrap_flags() };
        }
        counter
    }

    /// The size argument that goes with the loop at `level`, or now and then another.
    pub(super) fn extent(&mut self, level: usize) -> Val {
        let sizes = self.arguments_of(Kind::Size);
        if self.percent(80) { sizes[level % sizes.len()] } else { self.pick(&sizes) }
    }

    fn outer_counter(&mut self, width: u32) -> Option<Val> {
        let outer = self.frames.last().filter(|frame| frame.index.trust == Trust::Small)?.index;
        Some(self.code.resize(outer, width, "sext"))
    }

    /// A small number to count up to or down from.
    fn limit(&mut self, width: u32) -> Val {
        let size = self.extent(self.frames.len());
        let extension = self.pick(&["sext", "sext", "zext", "zext nneg"]);
        let size = self.code.resize(size, width, extension);
        match self.below(14) {
            0..=2 => self.constant(width, 2, 8),
            3 | 4 => self.outer_counter(width).unwrap_or(size),
            5 => {
                let flags = self.likely(" nsw");
                let offset = self.pick(&[-1, 1, 1, 2]);
                self.code.binary("add", flags, size, size.like(offset))
            }
            6 => {
                let (name, other) = self.pick(&[("smax", 0), ("umax", 1), ("umin", 5), ("smin", 4), ("usub.sat", 1)]);
                self.code.intrinsic(name, size, size.like(other))
            }
            _ => size,
        }
    }

    fn upward_counter(&mut self, width: u32) -> Counter {
        let mut start = Val::constant(width, self.pick(&[0, 0, 0, 0, 1, 1, 2]));
        let mut bound = self.limit(width);
        let mut plain = start == start.like(0);
        if self.percent(25)
            && let Some(outer) = self.outer_counter(width)
        {
            start = outer;
            plain = false;
            if self.percent(50) {
                let flags = self.likely(" nsw");
                let tile = self.constant(width, 2, 4);
                let end = self.code.binary("add", flags, outer, tile);
                bound = self.code.intrinsic("smin", end, bound);
            }
        }
        let mut bound_cell = None;
        if self.profile == Profile::Memory && width == self.style.width && self.percent(8) {
            let cell = self.special_argument(Kind::Table);
            bound = self.code.emit(bound.ty, Trust::Small, format_args!("load {}, {cell:#}, align 1", bound.ty));
            bound_cell = Some(cell);
        }
        let symbolic = self.odd();
        let step = if symbolic { self.stride(width) } else { start.like(self.pick(&[1, 1, 1, 1, 1, 2, 2, 3, 4])) };
        let predicate = if plain && step == start.like(1) && self.percent(40) {
            Ne
        } else {
            self.pick(&[Slt, Slt, Slt, Ult, Ult, Sle, Ule])
        };
        let flags = if symbolic { " nsw" } else { self.pick(&[" nsw", " nuw nsw", " nuw nsw", " nuw"]) };
        let counter = self.counter(start, step, predicate, bound);
        Counter { flags: self.likely(flags), bound_cell, endless: symbolic, ..counter }
    }

    pub(super) fn stride(&mut self, width: u32) -> Val {
        let stride = self.any_argument(Kind::Stride);
        self.code.resize(stride, width, "sext")
    }

    fn downward_counter(&mut self, width: u32) -> Counter {
        let start = self.limit(width);
        let step = start.like(self.pick(&[-1, -1, -1, -2, -3]));
        let by_one = step == start.like(-1);
        let predicate = if by_one { self.pick(&[Sgt, Sge, Ugt, Ne]) } else { self.pick(&[Sgt, Sge]) };
        let bound = start.like(if predicate.is_signed() { self.between(-1, 1) } else { 0 });
        let counter = self.counter(start, step, predicate, bound);
        Counter { flags: self.likely(" nsw"), guarded: counter.guarded || predicate == Ugt, ..counter }
    }

    /// From anywhere to a few steps further, possibly across a limit of the type.
    fn offset_counter(&mut self, width: u32) -> Counter {
        let start = self.operand(width, Trust::Defined);
        let (step, rising) = match self.below(6) {
            0 => (self.operand(width, Trust::Defined), self.percent(50)),
            1 | 2 => (self.constant(width, -4, -1), false),
            _ => (start.like(self.pick(&[1, 1, 2, 3, 4, 6, 16])), true),
        };
        let steps = self.limit(width);
        let span = self.code.binary("mul", "", steps, step);
        let mut bound = self.code.binary("add", "", start, span);
        let predicate = self.pick(&if rising { [Ne, Ult, Ule, Slt, Sle] } else { [Ne, Ugt, Uge, Sgt, Sge] });
        if predicate != Ne && self.percent(40) {
            bound = self.code.binary("add", "", bound, start.like(if rising { -1 } else { 1 }));
        }
        Counter { trust: Trust::Defined, endless: self.percent(30), ..self.counter(start, step, predicate, bound) }
    }

    /// Extreme constants, drawn until stepping through the loop ends it within `most` iterations.
    fn simulated_counter(&mut self, width: u32, most: u32) -> Counter {
        loop {
            let start = self.extreme(width);
            let step = if self.percent(60) { self.pick(&[1, 1, -1, -1, 2, -2, 3, -3, 5]) } else { self.extreme(width) };
            let near =
                start.wrapping_add(step.wrapping_mul(self.between(1, most as i32))).wrapping_add(self.between(-1, 1));
            let bound = if self.percent(65) { near } else { self.extreme(width) };
            let (predicate, test) =
                (self.predicate(), self.pick(&[Test::Header, Test::Next, Test::Next, Test::Current]));
            let [mut value, by, end] = [start, step, bound].map(|constant| Int::new(width, constant));
            if test == Test::Next {
                value = value.wrapping(BinaryOp::Add, &by);
            }
            let passes = std::iter::successors(Some(value), |value| Some(value.wrapping(BinaryOp::Add, &by)))
                .take(most as usize + 1)
                .position(|value| !value.compare(predicate, &end));
            if let Some(passes) = passes.filter(|&passes| passes > 0 || self.percent(3)) {
                let [start, step, bound] = [start, step, bound].map(|constant| Val::constant(width, constant));
                let counter = self.counter(start, step, predicate, bound);
                return Counter { test, guarded: false, trust: Trust::Defined, trips: passes.max(2) as u32, ..counter };
            }
        }
    }

    /// Anything at all, in a type narrow enough to run through.
    fn wild_counter(&mut self, width: u32) -> Counter {
        let start = self.operand(width, Trust::Defined);
        let bound = self.operand(width, Trust::Defined);
        let step =
            if self.percent(60) { start.like(self.pick(&[1, 1, -1, 3])) } else { self.operand(width, Trust::Defined) };
        let predicate = self.predicate();
        let trips = if width < 8 { 5 } else { 200 };
        Counter { trust: Trust::Defined, trips, endless: true, ..self.counter(start, step, predicate, bound) }
    }

    /// Enough iterations for an 8-bit value to wrap.
    fn long_counter(&mut self) -> Counter {
        match self.below(if self.profile == Profile::Memory { 2 } else { 5 }) {
            0 => {
                let zero = Val::constant(self.style.width.max(16), 0);
                let predicate = self.pick(&[Ne, Ult, Slt]);
                let bound = self.pick(&[127, 128, 129, 255, 256, 257, 270]);
                let counter = self.counter(zero, zero.like(1), predicate, zero.like(bound));
                Counter { flags: self.likely(" nuw nsw"), trips: 200, ..counter }
            }
            1 => self.simulated_counter(8, 256),
            _ => self.wild_counter(8),
        }
    }

    fn pointer_counter(&mut self) -> Counter {
        let width = self.style.pointer_width;
        let base = self.base();
        let bytes = i128::from(self.style.unit) * self.pick(&[1, 1, 2, 3]);
        let count = self.limit(width);
        let flags = self.likely(" inbounds");
        let end = self.code.gep(flags, format_args!("[{bytes} x i8]"), base, count);
        let end = self.code.mark(end, Trust::Small, Role::Plain);
        let counter = if self.percent(70) {
            let predicate = self.pick(&[Ne, Ne, Ult, Ule, Slt]);
            self.counter(base, Val::constant(width, bytes), predicate, end)
        } else {
            let predicate = self.pick(&[Ne, Ugt, Uge]);
            self.counter(end, Val::constant(width, -bytes), predicate, base)
        };
        Counter { flags, ..counter }
    }
}
