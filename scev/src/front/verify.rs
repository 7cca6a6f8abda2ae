//! The core checks itself: a fresh one, asked in a shuffled order, must give every answer again.

use std::fmt;

use depan_ir::{LoopId, Op, ValueId};
use rustc_hash::FxHashSet;

use super::Scev;
use crate::exits::{ExitCount, TripCount};
use crate::expr::{Expr, ExprId, Kind, Operands};
use crate::proof::NoWrap;
use crate::sign::Sign;

/// An answer that a fresh core does not repeat.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mismatch {
    /// What was asked.
    pub subject: String,
    /// This core's answer.
    pub old: String,
    /// The fresh core's answer.
    pub new: String,
    /// The old less the new, if both are expressions of one width.
    pub delta: Option<String>,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n  old: {}\n  new: {}", self.subject, self.old, self.new)?;
        if let Some(delta) = &self.delta {
            write!(f, "\n  delta: {delta}")?;
        }
        Ok(())
    }
}

/// What [`Scev::verify`] checked and found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verification {
    /// Mappings from a value to its expression.
    pub expressions: usize,
    /// Loops, each with the count of every exit and its constant maximum.
    pub trip_counts: usize,
    /// No-wrap answers.
    pub no_wrap_answers: usize,
    /// Entries of the forward and reverse maps that were looked up in the other.
    pub map_entries: usize,
    /// Empty if all is well.
    pub mismatches: Vec<Mismatch>,
}

#[derive(Clone, Copy)]
enum Question {
    Expression(ValueId),
    TripCount(LoopId),
    NoWrap(ValueId, Sign, ValueId),
}

impl<'a> Scev<'a> {
    /// Answers every question about reachable code in text order, from memory where it can, and compares with a fresh
    /// core that is asked in an order drawn from `seed`. Expressions that contain `undef` are skipped.
    pub fn verify(&mut self, seed: u64) -> Verification {
        let mut questions = self.questions();
        for &question in &questions {
            match question {
                Question::Expression(value) => drop(self.expression(value)),
                Question::TripCount(id) => drop(self.trip_count(id)),
                Question::NoWrap(value, sign, at) => drop(self.value_no_wrap(value, sign, at)),
            }
        }
        fastrand::Rng::with_seed(seed).shuffle(&mut questions);
        let mut fresh = Scev::of(self.code.fresh());
        let mut result = Verification::default();
        for question in questions {
            self.compare_answer(&mut fresh, question, &mut result);
        }
        self.compare_maps(&mut result);
        result
    }

    /// [`Self::no_wrap`] for the expression of a value.
    fn value_no_wrap(&mut self, value: ValueId, sign: Sign, at: ValueId) -> Option<NoWrap> {
        let expr = self.expression(value)?;
        self.no_wrap(expr, sign, at)
    }

    fn questions(&self) -> Vec<Question> {
        let function = self.code.function;
        let mut questions: Vec<_> = self.code.flow.loop_ids().map(Question::TripCount).collect();
        for value in function
            .instructions()
            .filter(|&value| function[value].block.is_some_and(|block| self.code.flow.is_reachable(block)))
        {
            let subject = function[value].op.access().map_or(value, |access| access.pointer);
            if self.code.width_of(value).is_some() {
                questions.push(Question::Expression(value));
            }
            if self.code.width_of(subject).is_some() {
                questions.extend(Sign::BOTH.map(|sign| Question::NoWrap(subject, sign, value)));
            }
        }
        questions
    }

    fn compare_answer(&mut self, fresh: &mut Scev<'a>, question: Question, result: &mut Verification) {
        let function = self.code.function;
        let mut differs = |subject: String, old: &dyn fmt::Debug, new: &dyn fmt::Debug| {
            let (old, new) = (format!("{old:?}"), format!("{new:?}"));
            if old != new {
                result.mismatches.push(Mismatch { subject, old, new, delta: None });
            }
        };
        let mut pairs = Vec::new();
        match question {
            Question::Expression(value) => {
                result.expressions += 1;
                let subject = format!("the expression of {}", function.name_of(value));
                if let (Some(old), Some(new)) = (self.expression(value), fresh.expression(value)) {
                    pairs.push((subject, old, new));
                }
            }
            Question::NoWrap(value, sign, at) => {
                result.no_wrap_answers += 1;
                let subject = format!("{sign:?} no-wrap of {} at `{}`", function.name_of(value), function[at].text);
                let source = |scev: &mut Scev<'_>| scev.value_no_wrap(value, sign, at).map(NoWrap::source);
                differs(subject, &source(self), &source(fresh));
            }
            Question::TripCount(id) => {
                result.trip_counts += 1;
                let subject = format!("a trip count of loop %{}", function[self.code.flow[id].header].name);
                let (old, new) = (self.trip_count(id), fresh.trip_count(id));
                let counts = |count: &TripCount| {
                    count.exits.iter().map(|&(_, count)| count).chain([count.total]).collect::<Vec<ExitCount>>()
                };
                for (old, new) in counts(&old).into_iter().zip(counts(&new)) {
                    differs(subject.clone(), &std::mem::discriminant(&old), &std::mem::discriminant(&new));
                    if let (Some(old), Some(new)) = (old.limit(), new.limit()) {
                        pairs.push((subject.clone(), old, new));
                    }
                }
                differs(subject, &self.constant_max_count(id), &fresh.constant_max_count(id));
            }
        }
        for (subject, old, new) in pairs {
            result.mismatches.extend(fresh.compare_expressions(subject, self, old, new));
        }
    }

    fn compare_expressions(&mut self, subject: String, other: &Scev<'_>, old: ExprId, new: ExprId) -> Option<Mismatch> {
        let old = self.import(other, old);
        let is_undef = |part: ExprId| matches!(self.arena[part].kind, Kind::Unknown(value) if self.code.function[value].op == Op::Undef);
        if old == new || self.arena.any(old, &is_undef) || self.arena.any(new, &is_undef) {
            return None;
        }
        let delta = (self.arena[old].width == self.arena[new].width).then(|| self.arena.difference(old, new));
        let text = |expr| self.display(expr).to_string();
        Some(Mismatch { subject, old: text(old), new: text(new), delta: delta.map(text) })
    }

    /// The expression of another core of the same function, in this one.
    fn import(&mut self, other: &Scev<'_>, id: ExprId) -> ExprId {
        let expr = &other.arena[id];
        let operands: Operands = expr.operands.iter().map(|&operand| self.import(other, operand)).collect();
        self.arena.intern(Expr { operands, ..expr.clone() })
    }

    fn compare_maps(&self, result: &mut Verification) {
        let forward = self
            .code
            .function
            .value_ids()
            .filter_map(|value| Some((value, self.memos.values.expressions[value.index()]?)));
        let by_expression =
            self.memos.values.values.iter().enumerate().map(|(index, values)| (ExprId::new(index), values));
        let mut reverse: Vec<_> =
            by_expression.flat_map(|(expr, values)| values.iter().map(move |&value| (value, expr))).collect();
        reverse.sort_by_key(|&(value, _)| value);
        let listed: FxHashSet<_> = reverse.iter().copied().collect();
        for (value, expr) in forward.chain(reverse) {
            result.map_entries += 1;
            let recorded = self.memos.values.expressions[value.index()];
            if recorded != Some(expr) || !listed.contains(&(value, expr)) {
                result.mismatches.push(Mismatch {
                    subject: format!("the forward and reverse entries of {}", self.code.function.name_of(value)),
                    old: self.display(expr).to_string(),
                    new: recorded
                        .filter(|&other| other != expr)
                        .map_or("no entry".into(), |other| self.display(other).to_string()),
                    delta: None,
                });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::place::Frame;
    use crate::proof::Source;

    /// The mismatches found after `spoil` has changed a core that had passed. It is given the counter and its
    /// increment.
    fn mismatches(spoil: impl FnOnce(&mut Scev<'_>, ValueId, ValueId)) -> Vec<String> {
        let module = depan_ir::parse(
            "define void @f(i8 %n) {
             entry:
               br label %loop
             loop:
               %i = phi i8 [ 0, %entry ], [ %next, %loop ]
               %next = add i8 %i, 1
               %more = icmp ne i8 %next, %n
               br i1 %more, label %loop, label %done
             done:
               ret void
             }",
        )
        .unwrap();
        let function = &module.functions[0];
        let flow = depan_ir::ControlFlow::new(function);
        let mut scev = Scev::new(&module, function, &flow);
        let sound = scev.verify(0);
        assert_eq!((sound.expressions, sound.trip_counts, sound.no_wrap_answers, sound.mismatches), (3, 1, 6, vec![]));
        spoil(&mut scev, function.blocks[1].instructions[0], function.blocks[1].instructions[1]);
        scev.verify(1).mismatches.iter().map(|mismatch| mismatch.to_string().replace("\n ", ";")).collect()
    }

    #[test]
    fn a_stale_expression_is_reported_with_its_delta() {
        let found = mismatches(|scev, counter, next| {
            let stale = scev.expression(counter).unwrap();
            scev.memos.values.erase(|value| value == next);
            scev.memos.values.record(next, Frame::Function, stale);
        });
        let expected = "the expression of %next; old: {0,+,1}<%loop>; new: {1,+,1}<%loop>; delta: -1";
        assert!(found.iter().any(|mismatch| mismatch == expected), "{found:?}");
    }

    #[test]
    fn a_stale_trip_count_is_reported() {
        let found = mismatches(|scev, _, _| {
            let mut count = (*scev.trip_count(LoopId::new(0))).clone();
            count.exits[0].1 = ExitCount::Exactly(scev.expression(scev.function().arguments[0]).unwrap());
            scev.memos.guards.loops[0].trip_count = Some(Arc::new(count));
        });
        assert_eq!(found, ["a trip count of loop %loop; old: %n; new: (-1 + %n); delta: 1"]);
    }

    #[test]
    fn a_stale_no_wrap_answer_is_reported() {
        let found = mismatches(|scev, counter, _| {
            let expr = scev.expression(counter).unwrap();
            scev.memos.proofs.insert(
                (expr, Sign::Signed, counter),
                Some(NoWrap::new(Source::Flags, expr, Some(Sign::Signed), counter)),
            );
        });
        assert!(matches!(&found[..], [only] if only.starts_with("Signed no-wrap of %i at")), "{found:?}");
    }

    #[test]
    fn a_missing_reverse_entry_is_reported() {
        let found = mismatches(|scev, counter, _| {
            let expr = scev.expression(counter).unwrap();
            scev.memos.values.values[expr.index()].clear();
        });
        assert_eq!(found, ["the forward and reverse entries of %i; old: {0,+,1}<%loop>; new: no entry"]);
    }
}
