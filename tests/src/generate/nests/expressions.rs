//! Random operands and integer expressions.

use depan_ir::Predicate;

use super::Generator;
use crate::generate::builder::{Role, Trust, Ty, Val};

impl Generator {
    pub(super) fn any_width(&mut self) -> u32 {
        self.pick(&[1, 3, 3, 8, 8, 8, 8, 16, 16, 32, 32, 64, 64, 128])
    }

    pub(super) fn usual_width(&mut self) -> u32 {
        if self.odd() { self.any_width() } else { self.style.width }
    }

    /// A number near zero, a limit or a power of two, or a random one.
    pub(super) fn extreme(&mut self, width: u32) -> i128 {
        let centre = match self.below(8) {
            0..=2 => 0,
            3..=5 => 1 << (width - 1),
            6 => 1 << self.rng.u32(..width),
            _ => self.rng.i128(..),
        };
        centre.wrapping_add(self.pick(&[0, 0, -1, -1, 1, 1, -2, 2, 3, -3, -5, 6])) << (128 - width) >> (128 - width)
    }

    pub(super) fn extreme_constant(&mut self, width: u32) -> Val {
        Val::constant(width, self.extreme(width))
    }

    /// A value of `scope` that passes `filter`, more often a recent one.
    pub(super) fn choose_in(rng: &mut fastrand::Rng, scope: &[Val], filter: impl Fn(&Val) -> bool) -> Option<Val> {
        let count = scope.iter().filter(|value| filter(value)).count() as u32;
        let reach = if rng.bool() { count.min(3) } else { count };
        let back = rng.u32(..reach.max(1));
        scope.iter().rev().filter(|value| filter(value)).nth(back as usize).copied()
    }

    pub(super) fn choose(&mut self, filter: impl Fn(&Val) -> bool) -> Option<Val> {
        Self::choose_in(&mut self.rng, &self.code.scope, filter)
    }

    /// An integer that is not a constant and is trusted at least as far as `limit`; often a header phi.
    pub(super) fn variable(&mut self, limit: Trust) -> Val {
        let limit = if limit == Trust::Defined && self.dare() { Trust::Risky } else { limit };
        let usable = |value: &Val| value.ty != Ty::Ptr && value.trust <= limit;
        let carried = if self.percent(45) { self.choose(|v| usable(v) && v.role == Role::Carried) } else { None };
        let booleans = self.percent(10);
        carried
            .or_else(|| self.choose(|value| usable(value) && (booleans || value.width() > 1)))
            .unwrap_or(Val::constant(self.style.width, 1))
    }

    pub(super) fn convert(&mut self, value: Val, width: u32) -> Val {
        let extension = self.pick(&["sext", "zext"]);
        self.code.resize(value, width, extension)
    }

    pub(super) fn operand(&mut self, width: u32, limit: Trust) -> Val {
        match self.below(10) {
            0..=2 => self.constant(width, -2, 7),
            3 | 4 if limit > Trust::Small => self.extreme_constant(width),
            _ => {
                let same = self.choose(|value| value.ty == Ty::Int(width) && value.trust <= limit);
                match same {
                    Some(value) if self.percent(80) => value,
                    _ => {
                        let value = self.variable(limit);
                        self.code.resize(value, width, "sext")
                    }
                }
            }
        }
    }

    pub(super) fn wrap_flags(&mut self) -> &'static str {
        self.pick(&[" nsw", " nsw", " nuw", " nuw", " nuw nsw"])
    }

    /// `flags` or nothing, without regard to whether they hold.
    fn gamble(&mut self, flags: &'static str) -> &'static str {
        if self.percent(self.style.flagging / 3 + self.style.daring) { flags } else { "" }
    }

    /// Records that `value` may be large, and poison if it has flags.
    fn distrust(&mut self, value: Val, flags: &str) -> Val {
        let trust = if flags.is_empty() { Trust::Defined } else { Trust::Risky };
        self.code.mark(value, value.trust.max(trust), Role::Plain)
    }

    fn gambled(&mut self, op: &str, flags: &'static str, lhs: Val, rhs: Val) -> Val {
        let flags = self.gamble(flags);
        let result = self.code.binary(op, flags, lhs, rhs);
        self.distrust(result, flags)
    }

    /// Computes something from the values in scope.
    pub(super) fn expression(&mut self, limit: Trust) -> Val {
        let x = self.variable(limit);
        let width = x.width();
        match self.below(24) {
            0..=6 => {
                let (op, y) =
                    (self.pick(&["add", "add", "add", "sub", "sub", "mul", "mul"]), self.operand(width, limit));
                let (x, y) = if self.percent(25) { (y, x) } else { (x, y) };
                if x.trust.max(y.trust) == Trust::Small && op != "mul" && width >= 8 && !self.dare() {
                    let flags = self.likely(" nsw");
                    return self.code.binary(op, flags, x, y);
                }
                let flags = self.wrap_flags();
                self.gambled(op, flags, x, y)
            }
            7..=10 => self.cast(x),
            11 | 12 => self.shift(x),
            13 | 14 => self.bitwise(x, limit),
            15 | 16 => self.division(x),
            17 | 18 => self.extremum(x, limit),
            19 => {
                let condition = self.condition();
                let y = self.operand(width, limit);
                self.code.select(condition, x, y)
            }
            20 => self.saturating(x, limit),
            21 => {
                let (y, op) =
                    (self.operand(width, limit), self.pick(&["sadd", "uadd", "ssub", "usub", "smul", "umul"]));
                self.with_overflow(op, x, y).0
            }
            22 => {
                let x = self.variable(Trust::Risky);
                self.code.emit(x.ty, x.trust.min(Trust::Defined), format_args!("freeze {x:#}"))
            }
            _ => self.pointer_arithmetic(x),
        }
    }

    fn cast(&mut self, x: Val) -> Val {
        let width = self.any_width();
        let (op, flags) = if width < x.width() {
            ("trunc", self.wrap_flags())
        } else {
            self.pick(&[("sext", ""), ("zext", " nneg")])
        };
        if width == x.width() {
            return x;
        }
        let flags = self.gamble(flags);
        let result = self.code.emit(Ty::Int(width), x.trust, format_args!("{op}{flags} {x:#} to i{width}"));
        let result = self.distrust(result, flags);
        if self.percent(40) { self.convert(result, x.width()) } else { result }
    }

    fn shift(&mut self, x: Val) -> Val {
        let width = x.width();
        let amount = self.pick(&[1, 1, 2, 3, width / 2, width - 1]).min(width - 1);
        let by = x.like(amount.into());
        let flags = self.wrap_flags();
        match self.below(7) {
            0 | 1 => self.gambled("shl", flags, x, by),
            2 => self.gambled("lshr", " exact", x, by),
            3 => self.gambled("ashr", " exact", x, by),
            4 => {
                let op = self.pick(&["shl", "lshr", "ashr"]);
                let by = self.operand(width, Trust::Small);
                let result = self.code.binary(op, "", x, by);
                self.code.mark(result, Trust::Risky, Role::Plain)
            }
            _ => {
                let mut high = self.gambled("shl", flags, x, by);
                if self.percent(40) {
                    let addend = self.between(-2, 2) << amount.saturating_sub(self.pick(&[0, 0, 1]));
                    high = self.code.binary("add", "", high, x.like(addend));
                }
                let back = (amount + 1).saturating_sub(self.pick(&[1, 1, 1, 0, 2, 4])).min(width - 1);
                let op = self.pick(&["ashr", "ashr", "lshr"]);
                self.gambled(op, " exact", high, x.like(back.into()))
            }
        }
    }

    fn bitwise(&mut self, x: Val, limit: Trust) -> Val {
        let width = x.width();
        let ones = (1 << self.rng.u32(1..=width.min(64))) - 1;
        match self.below(7) {
            0 | 1 => {
                let mask = self.pick(&[ones, ones, ones << 1, ones << 2, !ones]);
                self.gambled("and", "", x, x.like(mask))
            }
            2 => {
                let mask = self.pick(&[-1, -1, 1 << (width - 1), ones]);
                self.gambled("xor", "", x, x.like(mask))
            }
            3 | 4 => {
                let factor = self.pick(&[2, 4, 6, 8]);
                let even = self.code.binary("mul", "", x, x.like(factor));
                let low = self.constant(width, 1, 3);
                self.gambled("or", " disjoint", even, low)
            }
            _ => {
                let (op, flags) = self.pick(&[("and", ""), ("xor", ""), ("or", " disjoint")]);
                let y = self.operand(width, limit);
                self.gambled(op, flags, x, y)
            }
        }
    }

    fn division(&mut self, x: Val) -> Val {
        let width = x.width();
        let signed = width > 3 && self.percent(45);
        let (op, flags) =
            self.pick(&if signed { [("sdiv", " exact"), ("srem", "")] } else { [("udiv", " exact"), ("urem", "")] });
        let constant = match self.below(4) {
            0 => self.extreme(width),
            _ => self.pick(&[1, 2, 2, 3, 3, 4, 5, 7, 8, -2, -3]),
        };
        let constant = if [x.like(0), x.like(-1)].contains(&x.like(constant)) { 1 } else { constant };
        if self.percent(75) {
            return self.gambled(op, flags, x, x.like(constant));
        }
        let y = self.operand(width, Trust::Defined);
        if self.dare() {
            return self.gambled(op, flags, x, y);
        }
        if self.percent(50) {
            let y = self.code.intrinsic(if signed { "smax" } else { "umax" }, y, x.like(1));
            return self.gambled(op, flags, x, y);
        }
        // A division that is safe only where it stands.
        let safe = self.code.compare("", if signed { Predicate::Sgt } else { Predicate::Ne }, y, x.like(0));
        self.phi_of(safe, |this| this.gambled(op, flags, x, y), x)
    }

    /// `condition ? compute() : otherwise`, with branches.
    fn phi_of(&mut self, condition: Val, compute: impl FnOnce(&mut Self) -> Val, otherwise: Val) -> Val {
        let before = self.code.current;
        let side = self.code.label();
        let join = self.code.label();
        self.code.branch(condition, side, join);
        self.code.start(side);
        let value = compute(self);
        let incoming = vec![(otherwise, before), (value, self.code.current)];
        self.code.jump(join);
        self.code.start(join);
        self.code.phi(value.trust.max(otherwise.trust), Role::Plain, incoming)
    }

    fn extremum(&mut self, x: Val, limit: Trust) -> Val {
        let y = self.operand(x.width(), limit);
        if self.percent(40) {
            let name = self.pick(&["smin", "smax", "umin", "umax"]);
            return self.code.intrinsic(name, x, y);
        }
        let predicate = self.predicate();
        let condition = self.code.compare("", predicate, x, y);
        // Arms that are shifted alike still form a minimum or maximum; the others only look like one.
        let (x, y) = match self.below(8) {
            0 => (self.code.binary("add", "", x, x.like(3)), self.code.binary("add", "", y, x.like(3))),
            1 => (x, self.code.binary("add", "", y, x.like(1))),
            2 => (x.like(0), self.operand(x.width(), Trust::Risky)),
            3 | 4 => (y, x),
            _ => (x, y),
        };
        if condition.trust < Trust::Risky && self.percent(35) {
            self.phi_of(condition, |_| x, y)
        } else {
            self.code.select(condition, x, y)
        }
    }

    fn saturating(&mut self, x: Val, limit: Trust) -> Val {
        if self.percent(40) {
            let flags = self.gamble(" poison");
            let result = self.code.intrinsic("abs", x, Val::constant(1, (!flags.is_empty()).into()));
            return self.distrust(result, flags);
        }
        let name = self.pick(&["usub.sat", "usub.sat", "usub.sat", "uadd.sat", "sadd.sat", "ssub.sat"]);
        let y = self.operand(x.width(), limit);
        let result = self.code.intrinsic(name, x, y);
        self.distrust(result, "")
    }

    /// The result of a `with.overflow` intrinsic, and its overflow bit.
    pub(super) fn with_overflow(&mut self, op: &str, x: Val, y: Val) -> (Val, Val) {
        let ty = x.ty;
        let trust = x.trust.max(y.trust).max(Trust::Defined);
        let callee = format!("{{ {ty}, i1 }} @llvm.{op}.with.overflow.{ty}");
        self.code.declare(format!("declare {callee}({ty}, {ty})"));
        let pair = self.code.hidden(ty, trust, format_args!("call {callee}({x:#}, {y:#})"));
        let overflow = self.code.emit(Ty::Int(1), trust, format_args!("extractvalue {{ {ty}, i1 }} {pair}, 1"));
        (self.code.emit(ty, trust, format_args!("extractvalue {{ {ty}, i1 }} {pair}, 0")), overflow)
    }

    /// Offsets a pointer by `x`, and turns the address or a distance into an integer.
    fn pointer_arithmetic(&mut self, x: Val) -> Val {
        let base = self.choose(|value| value.ty == Ty::Ptr && value.trust == Trust::Small);
        let base = base.unwrap_or(self.signature.bases[0]);
        let flags = self.pick(&[" inbounds", " nuw", " nusw", " inbounds nuw"]);
        let flags = self.gamble(flags);
        let element = self.pick(&["i8", "i16", "i64", "[3 x i8]"]);
        let moved = self.code.gep(flags, element, base, x);
        let moved = self.distrust(moved, flags);
        let ty = Ty::Int(if self.percent(80) { self.style.pointer_width } else { self.any_width() });
        let address = self.code.emit(ty, moved.trust, format_args!("ptrtoint {moved:#} to {ty}"));
        let origin = self.code.emit(ty, Trust::Defined, format_args!("ptrtoint {base:#} to {ty}"));
        self.code.binary("sub", "", address, origin)
    }
}
