//! The no-wrap question.
//!
//! A sum, product or recurrence does not wrap at a point if doing its operation on the integer values of its operands
//! gives a number in range. That number is a polynomial, so the question is whether the facts at the point bound it.
//! Each source of proof only adds facts that hold whenever the point is executed without undefined behaviour.
//!
//! ```llvm
//! %j = add nsw i32 %i, 1
//! %p = getelementptr i8, ptr %a, i32 %j
//! store i8 0, ptr %p                      ; `1 + %i` has no signed wrap here, since `%p` is not poison
//! ```

use depan_ir::{BinaryOp, Type, ValueId};
use rustc_hash::FxHashMap;

use crate::address::{Addresses, Footprints, Reach};
use crate::code::Code;
use crate::expr::{Arena, ExprId, Kind, Operands};
use crate::facts::Context;
use crate::guards::Guards;
use crate::induction::{ByInduction, Induction};
use crate::integer::{Interval, Poly, small_product};
use crate::lift::Lifter;
use crate::proof::{NoWrap, Source};
use crate::prover::Prover;
use crate::sign::Sign;
use crate::values::Values;

/// The answers that have been given.
pub(crate) type Proofs = FxHashMap<(ExprId, Sign, ValueId), Option<NoWrap>>;

/// The layer that tries every source of proof.
pub(crate) struct Wrapping<'l, 'a> {
    pub code: &'l Code<'a>,
    pub arena: &'l mut Arena,
    pub prover: &'l mut Prover<'a>,
    pub strategy: ByInduction<'l>,
    pub footprints: &'l mut Footprints,
    pub memo: &'l mut Proofs,
}

impl<'a> Wrapping<'_, 'a> {
    fn values(&mut self) -> Values<'_, 'a> {
        Values { code: self.code, arena: self.arena, prover: self.prover, memo: self.strategy.value_memo }
    }

    fn guards(&mut self) -> Guards<'_, 'a> {
        Guards {
            code: self.code,
            arena: self.arena,
            prover: self.prover,
            value_memo: self.strategy.value_memo,
            memo: self.strategy.guard_memo,
        }
    }

    fn induction(&mut self) -> Induction<'_, 'a> {
        Induction { code: self.code, arena: self.arena, prover: self.prover, strategy: self.strategy.reborrow() }
    }

    fn addresses(&mut self) -> Addresses<'_, 'a> {
        Addresses {
            code: self.code,
            arena: self.arena,
            prover: self.prover,
            strategy: self.strategy.reborrow(),
            memo: self.footprints,
        }
    }

    /// Whether the operation at the root of `expr` gives the same result on unbounded integers, with operands and
    /// result read with `sign`, whenever the instruction `at` is executed. All leaves of `expr` must dominate `at`.
    pub fn no_wrap(&mut self, expr: ExprId, sign: Sign, at: ValueId) -> Option<NoWrap> {
        let known = self.memo.get(&(expr, sign, at)).copied();
        self.prover.count_query(known.is_some());
        if let Some(answer) = known {
            return answer;
        }
        let proof = self.prove_no_wrap(expr, sign, at).map(|source| NoWrap::new(source, expr, Some(sign), at));
        *self.memo.entry((expr, sign, at)).or_insert(proof)
    }

    /// `expr` extended to `width` as it is read at `at`, with the extension moved inwards as far as nothing wraps.
    pub fn extended(&mut self, expr: ExprId, sign: Sign, width: u32, at: ValueId) -> ExprId {
        let node = self.arena[expr].clone();
        let may_distribute =
            !node.pointer && width > node.width && matches!(node.kind, Kind::Add | Kind::Mul | Kind::Recurrence(_));
        if !may_distribute || self.no_wrap(expr, sign, at).is_none() {
            let integer = self.arena.integer(expr);
            return self.arena.resize(integer, sign, width);
        }
        let operands: Operands = node.operands.iter().map(|&operand| self.extended(operand, sign, width, at)).collect();
        self.arena.build(&node.kind, &operands, width)
    }

    fn prove_no_wrap(&mut self, expr: ExprId, sign: Sign, at: ValueId) -> Option<Source> {
        let function = self.code.function;
        let guards = self.guards().context_at(at);
        if self.fits(expr, sign, guards.clone()) {
            let has_counter = self.arena.any(expr, &|part| matches!(self.arena[part].kind, Kind::Recurrence(_)));
            return Some(if has_counter { Source::Induction } else { Source::Ranges });
        }
        if self.induction().step_sign(expr, sign) == Some(sign) {
            return Some(Source::Induction);
        }
        if !self.code.flow.is_reachable(function[at].block?) {
            return None;
        }
        // The operand at which poison would be undefined: a branch condition, or the pointer of an access.
        let (used, size) = match function[at].op.tested() {
            Some(condition) => (condition, None),
            None => {
                let access = function[at].op.access().filter(|access| access.size != Some(0))?;
                (access.pointer, access.size)
            }
        };
        let mut lifter = Lifter::by_flags(self.values(), guards);
        // Reading a value records what its flags say.
        for value in lifter.code.poison_sources(used).filter(|&value| matches!(function[value].ty, Type::Int(_))) {
            lifter.value(value, sign);
        }
        let flagged = lifter.context;
        if self.fits(expr, sign, flagged.clone()) {
            return Some(Source::Flags);
        }
        let address = self.addresses().address(at, used, Reach::Always(size?))?;
        let mut allocated = flagged;
        for fact in self.prover.scopes.facts_since(address.context(), &address.guards) {
            self.prover.record(&mut allocated, fact);
        }
        self.fits(expr, sign, allocated).then_some(Source::Allocation)
    }

    fn fits(&mut self, expr: ExprId, sign: Sign, context: Context) -> bool {
        let node = self.arena[expr].clone();
        let mut lifter = self.induction().lifter(context);
        let mut operands = || node.operands.iter().map(|&operand| lifter.exact(operand, sign)).collect::<Vec<_>>();
        let unbounded = match node.kind {
            Kind::Add | Kind::Trunc => Some(operands().into_iter().fold(Poly::default(), |sum, term| sum + term)),
            Kind::Mul => operands().iter().try_fold(Poly::from(1), |product, factor| small_product(&product, factor)),
            Kind::Recurrence(id) => {
                let operands = operands();
                lifter.closed_form(id, &operands)
            }
            Kind::Bitwise(BinaryOp::Shl) => None,
            Kind::Div(Sign::Signed) => return lifter.arena.as_constant(node.operands[1]).is_some(),
            _ => return true,
        };
        unbounded.is_some_and(|poly| {
            lifter.prover.implies_within(&lifter.context, &poly, &Interval::of_type(sign, node.width))
        })
    }
}
