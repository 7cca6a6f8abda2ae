//! What goes into a function and its loops, and the control flow other than loops.

use depan_ir::Predicate;

use super::signature::Kind;
use super::{Generator, Profile};
use crate::generate::builder::{Role, Trust, Ty, Val};

impl Generator {
    pub(super) fn function_body(&mut self) {
        if self.profile == Profile::Memory {
            self.local_objects();
        }
        if self.profile != Profile::ConstantAffine {
            for size in self.arguments_of(Kind::Size) {
                if self.percent(25) {
                    let (predicate, bound) =
                        self.pick(&[(Predicate::Sgt, 0), (Predicate::Sge, 0), (Predicate::Ult, 64)]);
                    let holds = self.code.compare("", predicate, size, size.like(bound));
                    self.require(holds);
                }
            }
            while self.odd() {
                self.statement();
            }
        }
        if self.profile == Profile::Memory && self.odd() && self.percent(20) {
            self.irreducible_cycle(|this| this.nest(this.style.depth.min(2)));
        } else {
            self.nest(self.style.depth);
        }
        if self.percent(15) {
            self.nest(1);
        }
        for _ in 0..self.pick(if self.profile == Profile::Arithmetic { &[1, 2, 3] } else { &[0, 0, 1] }) {
            self.simple_statement();
        }
        self.code.effect("ret void");
    }

    /// The statements of a loop that has `depth` more levels inside it.
    pub(super) fn loop_body(&mut self, depth: usize) {
        if depth == 0 {
            for _ in 0..self.pick(&[1, 1, 2, 2, 3]) {
                self.statement();
            }
            if self.profile != Profile::Arithmetic {
                self.assignment();
            }
            return;
        }
        if self.percent(35) {
            self.statement();
        }
        if self.odd() && self.percent(40) {
            let condition = self.condition();
            self.when(condition, |this| this.nest(depth));
        } else {
            self.nest(depth);
        }
        if self.loops_left > 0 && self.percent(15) {
            self.nest(1);
        }
        if self.percent(35) {
            self.statement();
        }
    }

    /// A statement without control flow of its own, as a rule.
    pub(super) fn simple_statement(&mut self) {
        let odd = self.odd();
        match self.profile {
            Profile::Arithmetic => _ = self.expression(Trust::Risky),
            Profile::Memory if odd => _ = self.expression(Trust::Defined),
            _ => self.memory_statement(),
        }
    }

    fn statement(&mut self) {
        if self.percent(15) {
            return self.conditional();
        }
        if !self.odd() {
            return self.simple_statement();
        }
        match self.below(16) {
            0..=4 if !self.frames.is_empty() => {
                let condition = self.leaning_condition(false);
                let level = self.some_level();
                self.leave_if(condition, self.frames[level].exit);
            }
            5 | 6 if !self.frames.is_empty() => self.extra_latch(),
            7 | 8 => self.switch(),
            9 | 10 => {
                let (op, x) =
                    (self.pick(&["sadd", "uadd", "ssub", "usub", "smul", "umul"]), self.variable(Trust::Defined));
                let y = self.operand(x.width(), Trust::Small);
                let (_, overflow) = self.with_overflow(op, x, y);
                let fits = self.code.binary("xor", "", overflow, overflow.like(1));
                self.require(fits);
            }
            11 | 12 => self.call(),
            13 if self.percent(40) => self.irreducible_cycle(Self::simple_statement),
            _ => {
                let holds = self.leaning_condition(true);
                self.require(holds);
            }
        }
    }

    /// Mostly the innermost open loop.
    fn some_level(&mut self) -> usize {
        if self.percent(70) { self.frames.len() - 1 } else { self.below(self.frames.len()) }
    }

    pub(super) fn when(&mut self, condition: Val, body: impl FnOnce(&mut Self)) {
        let side = self.code.label();
        let join = self.code.label();
        self.code.branch(condition, side, join);
        self.code.start(side);
        body(self);
        self.code.jump(join);
        self.join(join);
    }

    fn conditional(&mut self) {
        let condition = self.condition();
        if self.percent(60) {
            return self.when(condition, Self::statement);
        }
        let [left, right, join] = [(); 3].map(|()| self.code.label());
        self.code.branch(condition, left, right);
        for side in [left, right] {
            self.code.start(side);
            self.simple_statement();
            self.code.jump(join);
        }
        self.join(join);
    }

    /// Goes on only where `condition` holds: by assumption, or by leaving the function.
    fn require(&mut self, condition: Val) {
        if self.percent(10 + self.style.daring) {
            self.code.declare("declare void @llvm.assume(i1)");
            return self.code.effect(format_args!("call void @llvm.assume({condition:#})"));
        }
        let fail = self.code.label();
        let rest = self.code.label();
        self.code.branch(condition, rest, fail);
        self.code.start(fail);
        if self.percent(60) {
            self.code.effect("ret void");
        } else {
            if !self.dare() {
                self.code.declare("declare void @fail() noreturn");
                self.code.effect("call void @fail()");
            }
            self.code.effect("unreachable");
        }
        self.code.start(rest);
    }

    fn extra_latch(&mut self) {
        let [side, rest] = [(); 2].map(|()| self.code.label());
        let condition = self.condition();
        let level = self.some_level();
        self.code.branch(condition, side, rest);
        self.code.start(side);
        self.latch(level);
        self.code.start(rest);
    }

    fn switch(&mut self) {
        let x = self.variable(Trust::Defined);
        let [side, join] = [(); 2].map(|()| self.code.label());
        let exit = self.frames.last().map_or(join, |frame| frame.exit);
        let first = if x.trust == Trust::Small { self.between(0, 4) } else { self.extreme(x.width()) };
        let mut targets = vec![self.pick(&[join, join, join, join, side, exit]), side];
        for _ in 0..self.below(if x.width() == 1 { 2 } else { 4 }) {
            targets.push(self.pick(&[side, join, exit, exit]));
        }
        let cases: String = (0..)
            .zip(&targets[1..])
            .map(|(offset, target)| format!("    {:#}, label {target}\n", x.like(first.wrapping_add(offset))))
            .collect();
        self.code.terminate(&targets, format_args!("switch {x:#}, label {} [\n{cases}  ]", targets[0]));
        self.code.start(side);
        self.simple_statement();
        self.code.jump(join);
        self.join(join);
    }

    fn call(&mut self) {
        let ty = Ty::Int(self.style.width);
        match self.below(4) {
            0 | 1 => {
                self.code.declare("declare void @may_stop() nosync memory(inaccessiblemem: readwrite)");
                self.code.effect("call void @may_stop()");
            }
            kind => {
                self.code.declare(format!(
                    "declare {ty} @next() willreturn nounwind nosync memory(inaccessiblemem: readwrite)"
                ));
                if kind == 2 {
                    self.code.emit(ty, Trust::Defined, format_args!("call {ty} @next()"));
                } else {
                    self.code.emit(ty, Trust::Small, format_args!("call range({ty} -1, 6) {ty} @next()"));
                }
            }
        }
    }

    /// A cycle with two entries, which goes round a few times.
    fn irreducible_cycle(&mut self, body: impl FnOnce(&mut Self)) {
        let [first, second, after] = [(); 3].map(|()| self.code.label());
        let condition = self.condition();
        let zero = Val::constant(32, 0);
        let entry = self.code.current;
        self.code.branch(condition, first, second);
        self.code.start(first);
        let rounds = self.code.phi(Trust::Small, Role::Carried, vec![(zero, entry)]);
        let room = self.room;
        self.room /= 3;
        body(self);
        self.room = room;
        let incoming = vec![(zero, entry), (rounds, self.code.current)];
        self.code.jump(second);
        self.code.start(second);
        let so_far = self.code.phi(Trust::Small, Role::Carried, incoming);
        self.simple_statement();
        let next = self.code.binary("add", "", so_far, zero.like(1));
        let again = self.code.compare("", Predicate::Ult, next, zero.like(3));
        self.code.feed(first, rounds, next);
        self.code.branch(again, first, after);
        self.code.start(after);
    }
}
