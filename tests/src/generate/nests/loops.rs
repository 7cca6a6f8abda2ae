//! Writes a loop: its entries, header phis, tests, latches and exit.

use depan_ir::Predicate;

use super::counters::{Counter, Test};
use super::subscripts::Shape;
use super::{Generator, Profile};
use crate::generate::builder::{Edge, Label, Name, Role, Trust, Ty, Val};

/// How a header phi gets its next value.
#[derive(Clone, Copy)]
enum Update {
    /// An operation on the phi and an operand; `add` on a pointer moves it by bytes.
    Apply(&'static str, &'static str, Val),
    /// A value that is ready in the header.
    Copy(Val),
    /// Another value of the header plus a constant.
    Follow(&'static str, Val, Val),
    /// An operation on the phi and something from the body.
    Fold(&'static str),
    /// Something from the body.
    Replace,
    /// Where the body left the cursor, plus a step.
    Advance,
}

/// A loop whose body is being written.
#[derive(Clone)]
pub(super) struct Frame {
    header: Label,
    pub exit: Label,
    counter: Counter,
    /// The header phis, the counter first.
    phis: Vec<(Val, Update)>,
    /// An integer that moves with the loop, for subscripts.
    pub index: Val,
    must_progress: bool,
}

impl Generator {
    /// A loop with loops inside it down to `depth` levels in all.
    pub(super) fn nest(&mut self, depth: usize) {
        self.loops_left = self.loops_left.saturating_sub(1);
        let counter = self.plan_counter();
        let wanted = self.plan_phis(&counter);
        let header = self.code.label();
        let exit = self.code.label();
        let after = if counter.guarded && self.percent(50) { self.code.label() } else { exit };
        self.enter(&counter, header, after);

        let edges = self.code.start(header);
        let mut phis = Vec::new();
        for (start, update, trust, role) in wanted {
            let other = if start.ty != Ty::Ptr && self.percent(30) { start.like(1) } else { start };
            let incoming = edges.iter().zip([start, other]).map(|(edge, value)| (value, edge.from)).collect();
            phis.push((self.code.phi(trust, role, incoming), update));
        }
        self.link_phis(&mut phis);
        let index = phis.iter().map(|&(phi, _)| phi).find(|phi| phi.ty != Ty::Ptr).unwrap_or(Val::constant(8, 0));
        let fuel = if counter.endless { phis.last().map(|&(phi, _)| phi) } else { None };
        let frame = Frame { header, exit, counter, phis, index, must_progress: self.odd() };
        self.frames.push(frame.clone());
        if self.odd() {
            self.step_in_header();
        }
        if counter.test == Test::Header {
            let body = self.code.label();
            self.test(&counter, frame.phis[0].0, body, exit);
            self.code.start(body);
        }
        if let Some(fuel) = fuel
            && self.percent(90)
        {
            let limit = if counter.trips > 100 { 260 } else { self.between(5, 10) };
            let spent = self.code.compare("", Predicate::Eq, fuel, fuel.like(limit));
            self.leave_if(spent, exit);
        }

        let room = self.room;
        self.room /= counter.trips;
        self.loop_body(depth - 1);
        self.room = room;
        self.latch(self.frames.len() - 1);
        self.frames.pop();

        self.join(exit);
        if after != exit {
            if self.odd() {
                self.simple_statement();
            }
            self.code.jump(after);
            self.join(after);
        }
    }

    fn enter(&mut self, counter: &Counter, header: Label, skip: Label) {
        if counter.guarded {
            let predicate = match counter.predicate {
                Predicate::Ne if counter.trust == Trust::Small && counter.start.ty != Ty::Ptr && self.percent(70) => {
                    if counter.step == counter.step.like(1) {
                        Predicate::Slt
                    } else {
                        Predicate::Sgt
                    }
                }
                predicate => predicate,
            };
            let enters = self.comparison(predicate, counter.start, counter.bound);
            if self.percent(50) {
                return self.code.branch(enters, header, skip);
            }
            let preheader = self.code.label();
            self.code.branch(enters, preheader, skip);
            self.code.start(preheader);
        }
        if self.odd() && self.percent(40) {
            let condition = self.condition();
            let side = self.code.label();
            self.code.branch(condition, header, side);
            self.code.start(side);
        }
        self.code.jump(header);
    }

    /// The start, update, trust and role of each header phi. That of an endless counter's fuel comes last.
    fn plan_phis(&mut self, counter: &Counter) -> Vec<(Val, Update, Trust, Role)> {
        let step = match counter.step.name {
            Name::Constant(step) if counter.start.ty != Ty::Ptr && self.percent(12) => {
                let flags = if counter.flags.contains("nsw") { " nsw" } else { "" };
                Update::Apply("sub", flags, counter.step.like(step.wrapping_neg()))
            }
            _ => Update::Apply("add", counter.flags, counter.step),
        };
        let role = if counter.start.ty == Ty::Ptr { Role::Cursor } else { Role::Carried };
        let mut phis = vec![(counter.start, step, counter.trust, role)];
        if self.profile == Profile::ConstantAffine {
            return phis;
        }
        if self.profile == Profile::Memory && (self.style.shape == Shape::Cursor || self.odd()) {
            let cursor = self.cursor().unwrap_or_else(|| self.fresh_cursor());
            phis.push((cursor, Update::Advance, Trust::Small, Role::Cursor));
        }
        if self.profile == Profile::Memory && self.percent(6) {
            let pair = [self.base(), self.base()];
            phis.extend(pair.map(|base| (base, Update::Copy(base), Trust::Small, Role::Carried)));
        }
        let extras = if self.profile == Profile::Arithmetic { self.below(4) } else { self.pick(&[0, 0, 1, 2]) };
        for _ in 0..extras {
            let (start, update, trust) = self.plan_extra_phi(counter);
            phis.push((start, update, trust.max(start.trust), Role::Carried));
        }
        if counter.endless {
            let zero = Val::constant(self.pick(&[16, 32]), 0);
            phis.push((zero, Update::Apply("add", "", zero.like(1)), Trust::Small, Role::Plain));
        }
        phis
    }

    fn plan_extra_phi(&mut self, counter: &Counter) -> (Val, Update, Trust) {
        let width = if self.percent(25) { 8 } else { self.usual_width() };
        let start = self.operand(width, Trust::Defined);
        let flags = if self.percent(self.style.flagging / 2) { self.wrap_flags() } else { "" };
        let trust = if flags.is_empty() { Trust::Defined } else { Trust::Risky };
        match self.below(12) {
            // A twin of the counter, with promises that the counter does not make.
            0 | 1 if counter.start.ty != Ty::Ptr => {
                (counter.start, Update::Apply("add", self.wrap_flags(), counter.step), Trust::Risky)
            }
            2 | 3 => {
                let start = self.constant(width, 0, 5);
                let step = self.operand(width, Trust::Small);
                (start, Update::Apply("add", if width > 8 { self.likely(" nsw") } else { "" }, step), Trust::Small)
            }
            4 => {
                let (op, by) = self.pick(&[("mul", 3), ("mul", -1), ("shl", 1), ("lshr", 1), ("ashr", 1), ("xor", 1)]);
                (start, Update::Apply(op, "", start.like(by)), if width > 1 { Trust::Defined } else { Trust::Risky })
            }
            5 | 6 => (start, Update::Fold(self.pick(&["add", "add", "add", "sub", "xor", "mul"])), Trust::Defined),
            7 => (start, Update::Replace, Trust::Defined),
            8 if self.profile == Profile::Arithmetic => {
                let flags = self.pick(&["", " inbounds", " nuw"]);
                let step = self.operand(width, Trust::Defined);
                (self.base(), Update::Apply("add", flags, step), Trust::Risky)
            }
            _ => (
                start,
                Update::Apply(self.pick(&["add", "add", "sub"]), flags, self.operand(width, Trust::Defined)),
                trust,
            ),
        }
    }

    /// Makes phis depend on each other: swapped pointers, second-order and lagging recurrences.
    fn link_phis(&mut self, phis: &mut [(Val, Update)]) {
        for position in 1..phis.len() {
            let ((phi, update), (other, other_update)) = (phis[position], phis[self.below(position)]);
            if let (Update::Copy(_), (previous, Update::Copy(_))) = (update, phis[position - 1])
                && phi.ty == Ty::Ptr
            {
                phis[position - 1].1 = Update::Copy(phi);
                phis[position].1 = Update::Copy(previous);
            } else if phi.ty == other.ty && phi.ty != Ty::Ptr && phi.role == Role::Carried && self.percent(40) {
                let flags = if self.percent(self.style.flagging / 2) { self.wrap_flags() } else { "" };
                let linked = match (self.below(4), other_update) {
                    (0, _) => Update::Copy(other),
                    (1, _) => Update::Follow(flags, other, self.constant(phi.width(), -2, 2)),
                    (2, Update::Apply("add", _, step)) => Update::Follow(flags, other, step),
                    _ => Update::Apply("add", flags, other),
                };
                let trust =
                    if flags.is_empty() { other.trust.max(phi.trust).max(Trust::Defined) } else { Trust::Risky };
                phis[position] = (self.code.mark(phi, trust, phi.role), linked);
            }
        }
    }

    /// Steps the counter at the top of the innermost loop, so that the body can use both values.
    fn step_in_header(&mut self) {
        let level = self.frames.len() - 1;
        let (phi, update) = self.frames[level].phis[0];
        self.frames[level].phis[0].1 = Update::Copy(self.next_value(phi, update));
    }

    fn next_value(&mut self, phi: Val, update: Update) -> Val {
        match update {
            Update::Apply(_, flags, by) if phi.ty == Ty::Ptr => self.code.gep(flags, "i8", phi, by),
            Update::Apply(op, flags, by) => self.code.binary(op, flags, phi, by),
            Update::Copy(value) => value,
            Update::Follow(flags, other, by) => {
                let next = self.code.binary("add", flags, other, by);
                self.code.mark(next, phi.trust, Role::Plain)
            }
            Update::Fold(op) => {
                let operand = self.body_value(phi.width());
                self.code.binary(op, "", phi, operand)
            }
            Update::Replace => self.body_value(phi.width()),
            Update::Advance => {
                let cursor = self.cursor().filter(|cursor| cursor.ty == phi.ty && self.percent(85)).unwrap_or(phi);
                if cursor != phi && self.percent(50) { cursor } else { self.advance(cursor) }
            }
        }
    }

    fn body_value(&mut self, width: u32) -> Val {
        let value = self.choose(|value| value.role == Role::Loaded).unwrap_or_else(|| self.expression(Trust::Defined));
        self.convert(value, width)
    }

    /// Ends the current block with a backedge of the loop at `level`.
    pub(super) fn latch(&mut self, level: usize) {
        let Frame { header, exit, counter, phis, must_progress, .. } = self.frames[level].clone();
        let nexts: Vec<_> = phis.iter().map(|&(phi, update)| self.next_value(phi, update)).collect();
        match counter.test {
            Test::Header => self.code.jump(header),
            Test::Next => self.test(&counter, nexts[0], header, exit),
            Test::Current => self.test(&counter, phis[0].0, header, exit),
        }
        if must_progress {
            self.code.promise_progress(header);
        }
        for (&(phi, _), next) in phis.iter().zip(nexts) {
            self.code.feed(header, phi, next);
        }
    }

    /// Ends the current block with the loop's own exit test.
    fn test(&mut self, counter: &Counter, mut value: Val, stay: Label, exit: Label) {
        let mut bound = match counter.bound_cell {
            Some(cell) => self.code.emit(value.ty, Trust::Small, format_args!("load {}, {cell:#}, align 1", value.ty)),
            None => counter.bound,
        };
        if let (Predicate::Ne, Name::Constant(_)) = (counter.predicate, bound.name)
            && self.odd()
        {
            return self
                .code
                .terminate(&[stay, exit], format_args!("switch {value:#}, label {stay} [ {bound:#}, label {exit} ]"));
        }
        if value.ty != Ty::Ptr && self.odd() && self.percent(50) {
            let width =
                if counter.trust == Trust::Small { self.pick(&[8, 16, 64]) } else { (value.width() * 2).min(128) };
            let extension = if counter.predicate.is_signed() != self.dare() { "sext" } else { "zext" };
            if matches!(bound.name, Name::Constant(_)) && extension == "zext" && width > bound.width() {
                bound = self.code.emit(Ty::Int(width), bound.trust, format_args!("zext {bound:#} to i{width}"));
            }
            value = self.code.resize(value, width, extension);
            bound = self.code.resize(bound, width, extension);
        }
        let stays = self.percent(60);
        let predicate = if stays { counter.predicate } else { counter.predicate.negated() };
        let mut condition = self.comparison(predicate, value, bound);
        if self.odd() && self.percent(60) {
            // Mostly a second reason to leave; sometimes both must agree.
            let either = self.percent(85);
            let other = self.leaning_condition(stays == either);
            condition = self.connect(stays == either, condition, other);
        }
        if stays { self.code.branch(condition, stay, exit) } else { self.code.branch(condition, exit, stay) }
    }

    pub(super) fn leave_if(&mut self, condition: Val, target: Label) {
        let rest = self.code.label();
        self.code.branch(condition, target, rest);
        self.code.start(rest);
    }

    /// Continues in `label`, with phis for some of what arrives there.
    pub(super) fn join(&mut self, label: Label) {
        let edges = self.code.start(label);
        if self.profile == Profile::ConstantAffine {
            return;
        }
        let latest = |edge: &Edge| edge.scope.iter().rfind(|value| value.role == Role::Cursor).copied();
        if let Some(cursors) = edges.iter().map(latest).collect::<Option<Vec<_>>>()
            && cursors.iter().all(|cursor| cursor.ty == cursors[0].ty)
            && cursors.iter().any(|&cursor| Some(cursor) != self.cursor())
        {
            self.code.phi(Trust::Small, Role::Cursor, cursors.into_iter().zip(edges.iter().map(|e| e.from)).collect());
        }
        for _ in 0..self.pick(&[0, 0, 1, 1, 2]) {
            let width = self.usual_width();
            let mut incoming: Vec<(Val, Label)> = Vec::new();
            for edge in &edges {
                // Two edges from one block must bring the same value.
                let value = match incoming.iter().find(|(_, from)| *from == edge.from) {
                    Some(&(value, _)) => Some(value),
                    None => Self::choose_in(&mut self.rng, &edge.scope, |value| value.ty == Ty::Int(width)),
                };
                incoming.push((value.unwrap_or(Val::constant(width, 0)), edge.from));
            }
            let trust = incoming.iter().map(|(value, _)| value.trust).fold(Trust::Small, Trust::max);
            self.code.phi(trust, Role::Plain, incoming);
        }
    }
}
