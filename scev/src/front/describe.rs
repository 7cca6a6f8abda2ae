//! A value as a report shows it: its expression with what is proved of it, its ranges and its final value.

use depan_ir::{LoopId, Type, ValueId};
use depan_solver::Int;

use super::Scev;
use crate::expr::{ExprId, Kind};
use crate::place::Frame;
use crate::sign::{End, Sign};

/// How an expression behaves in a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disposition {
    /// It has one value throughout each entry.
    Invariant,
    /// It changes only through recurrences of the loop.
    Computable,
    /// It changes in some other way.
    Variant,
}

/// What the core knows of a value where it is defined, unless it is poison.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Description {
    /// Its expression, with extensions moved inwards where nothing wraps.
    pub expr: ExprId,
    /// The text of `expr`, with `<nuw>` and `<nsw>` on the recurrences for which they are proved.
    pub text: String,
    /// Its least and greatest unsigned value.
    pub unsigned: (Int, Int),
    /// Its least and greatest signed value.
    pub signed: (Int, Int),
    /// Its value in the last iteration of its innermost loop.
    pub exit_value: Option<ExprId>,
    /// Its behaviour in each loop around it, innermost first.
    pub dispositions: Vec<(LoopId, Disposition)>,
}

impl Scev<'_> {
    /// Everything about an integer or pointer value.
    pub fn describe(&mut self, value: ValueId) -> Option<Description> {
        let expr = self.simplified(value)?;
        let mut marks = Vec::new();
        self.arena.walk(expr, &mut |part| {
            if matches!(self.arena[part].kind, Kind::Recurrence(_)) {
                marks.extend(Sign::BOTH.map(|sign| (part, sign)));
            }
            true
        });
        marks.retain(|&(part, sign)| self.no_wrap(part, sign, value).is_some());
        let nest = self.code.function[value].block.map(|block| self.code.flow.nest_of(block)).unwrap_or_default();
        Some(Description {
            expr,
            text: self.printer(expr, &marks).to_string(),
            unsigned: self.range(value, Sign::Unsigned)?,
            signed: self.range(value, Sign::Signed)?,
            exit_value: self.exit_value(value),
            dispositions: nest.iter().rev().map(|&id| (id, self.disposition(expr, id))).collect(),
        })
    }

    /// How an expression that is read inside a loop behaves in it.
    pub fn disposition(&self, expr: ExprId, within: LoopId) -> Disposition {
        if self.arena.is_invariant(expr, within) {
            Disposition::Invariant
        } else if self.arena.is_computable(expr, within) {
            Disposition::Computable
        } else {
            Disposition::Variant
        }
    }

    /// The expression of a value, with the extensions moved inwards that its own flags and guards allow. Unless the
    /// value is poison the two are equal, but the result says nothing of any other value.
    pub fn simplified(&mut self, value: ValueId) -> Option<ExprId> {
        let expr = self.expression(value)?;
        let arena = &self.arena;
        let hides_recurrence = |part: ExprId| {
            matches!(arena[part].kind, Kind::ZExt | Kind::SExt)
                && matches!(arena[arena[part].operands[0]].kind, Kind::Recurrence(_))
        };
        if !arena.any(expr, &hides_recurrence) {
            return Some(expr);
        }
        let width = arena[expr].width;
        let is_pointer = arena[expr].pointer;
        let context = self.guards().context_at(value);
        let mut lifter = self.induction().lifter(context);
        let poly = if is_pointer {
            lifter.gep_steps(value).into_iter().fold(Default::default(), |sum, step| step.delta + &sum)
        } else {
            lifter.read(value, None)
        };
        let poly = self.prover.reduced(poly, &Int::pow2(width));
        if !self.prover.symbols.are_all_leaves(&poly) {
            return Some(expr);
        }
        let Some(lowered) = self.integers().lower(&poly, width) else { return Some(expr) };
        Some(if is_pointer { self.arena.add(self.arena.pointer_base(expr), lowered) } else { lowered })
    }

    /// The least and greatest value, read with `sign`, that an integer or address has unless it is poison.
    pub fn range(&mut self, value: ValueId, sign: Sign) -> Option<(Int, Int)> {
        let width = self.code.width_of(value)?;
        let context = self.guards().context_at(value);
        let (least, greatest) = (sign.limit(End::Min, width), sign.limit(End::Max, width));
        if matches!(self.code.function[value].ty, Type::Ptr(space) if self.code.layout.pointer_width(space) != width) {
            return Some((least, greatest));
        }
        let mut lifter = self.induction().lifter(context);
        let poly = lifter.value(value, sign);
        let [low, high] = [End::Min, End::Max].map(|end| lifter.prover.bound(&lifter.context, &poly, end));
        let low = low.map_or(least.clone(), |low| low.clamp(least, greatest.clone()));
        let high = high.map_or(greatest.clone(), |high| high.clamp(low.clone(), greatest));
        Some((low, high))
    }

    /// The value that an instruction has if it runs in the last iteration of its innermost loop, in terms of what is
    /// known before that loop.
    pub fn exit_value(&mut self, value: ValueId) -> Option<ExprId> {
        let id = self.code.flow.loop_of(self.code.function[value].block?)?;
        let expr = self.simplified(value)?;
        let header = self.code.flow[id].header;
        let expr = self
            .values()
            .retrying(Frame::Function, |values| values.after_loops(expr, header, Frame::Function, None))?;
        if self.arena.is_invariant(expr, id) {
            return Some(expr);
        }
        let count = self.trip_count(id).total.exact()?;
        self.arena.in_iteration(expr, id, count).filter(|&last| self.arena.is_invariant(last, id))
    }
}
