//! The no-wrap question.
//!
//! A sum, product or recurrence does not wrap at a point if doing its operation on the integer values of its operands
//! gives a number in range. That number is a polynomial, so the question is whether the facts at the point bound it.
//! Each source of proof only adds facts that hold whenever the point is executed without undefined behaviour.

use depan_ir::{BinaryOp, LoopId, Op, ValueId};

use crate::expr::Operands;
use crate::integer::Lifter;
use crate::{
    Address, Context, ExprId, Int, Interval, Kind, Monomial, NoWrap, Origin, Poly, Reach, Scev, Sign, Source, Symbol,
};

fn has_counter(monomial: &Monomial) -> bool {
    monomial.iter().any(|symbol| symbol.as_counter().is_some())
}

impl Scev<'_> {
    /// Whether the operation at the root of `expr` gives the same result on unbounded integers, with operands and
    /// result read with `sign`, whenever the instruction `at` is executed. All leaves of `expr` must dominate `at`.
    pub fn no_wrap(&mut self, expr: ExprId, sign: Sign, at: ValueId) -> Option<NoWrap> {
        let known = self.cache.no_wrap.get(&(expr, sign, at)).copied();
        self.count_query(known.is_some());
        known.unwrap_or_else(|| {
            let proof = self.prove_no_wrap(expr, sign, at).map(|source| NoWrap::new(source, expr, Some(sign), at));
            *self.cache.no_wrap.entry((expr, sign, at)).or_insert(proof)
        })
    }

    /// `expr` extended to `width` as it is read at `at`, with the extension moved inwards as far as nothing wraps.
    pub fn extended(&mut self, expr: ExprId, sign: Sign, width: u32, at: ValueId) -> ExprId {
        let node = self.arena[expr].clone();
        if node.pointer
            || width <= node.width
            || !matches!(node.kind, Kind::Add | Kind::Mul | Kind::Recurrence(_))
            || self.no_wrap(expr, sign, at).is_none()
        {
            let integer = self.arena.integer(expr);
            return self.arena.resize(integer, sign, width);
        }
        let operands: Operands = node.operands.iter().map(|&operand| self.extended(operand, sign, width, at)).collect();
        self.arena.build(&node.kind, &operands, width)
    }

    /// Whether a polynomial fits the index width of an address, read with `sign`, whenever the access is executed.
    /// An unsigned one must also never step down.
    #[doc(hidden)]
    pub fn index_fits(&self, address: &Address, index: &Poly, sign: Sign) -> bool {
        self.count_query(false);
        let steps_down = |(monomial, coefficient): &(Monomial, Int)| coefficient.is_negative() && has_counter(monomial);
        (sign == Sign::Signed || !index.terms().iter().any(steps_down))
            && self.implies_within(address.context(), index, &Interval::of_type(sign, address.width()))
    }

    /// The same, with the reason, for an address that rests on no conditions.
    #[doc(hidden)]
    pub fn why_index_fits(&self, address: &Address, index: &Poly, sign: Sign) -> Option<Source> {
        (address.conditions().is_empty() && self.index_fits(address, index, sign)).then_some(())?;
        let range = Interval::of_type(sign, address.width());
        let by_guards =
            if index.terms().iter().any(|term| has_counter(&term.0)) { Source::Induction } else { Source::Ranges };
        let tiers =
            [(&address.guards, by_guards), (&address.flagged, Source::Flags), (address.context(), Source::Allocation)];
        let quickly = tiers.iter().find(|tier| self.interval(index, tier.0).is_within(&range));
        let found = quickly.or_else(|| tiers.iter().find(|tier| self.implies_within(tier.0, index, &range)));
        found.map(|tier| tier.1)
    }

    fn prove_no_wrap(&mut self, expr: ExprId, sign: Sign, at: ValueId) -> Option<Source> {
        let (function, guards) = (self.function, self.context_at(at));
        if self.fits(expr, sign, guards.clone()) {
            let has_counter = self.arena.any(expr, &|part| matches!(self.arena[part].kind, Kind::Recurrence(_)));
            return Some(if has_counter { Source::Induction } else { Source::Ranges });
        }
        if self.induction(expr, sign) == Some(sign) {
            return Some(Source::Induction);
        }
        self.flow.is_reachable(function[at].block?).then_some(())?;
        let (used, size) = match &function[at].op {
            op if let Some(used) = op.tested() => (used, None),
            op => op.access().filter(|access| access.size != Some(0)).map(|access| (access.pointer, access.size))?,
        };
        let mut lifter = Lifter::new(self, guards);
        lifter.learn_flags_of(used, sign);
        let flagged = lifter.context;
        if self.fits(expr, sign, flagged.clone()) {
            return Some(Source::Flags);
        }
        let address = self.address(at, used, Reach::Always(size?))?;
        let mut allocated = flagged;
        self.layers
            .facts_since(address.context(), &address.guards)
            .into_iter()
            .for_each(|fact| self.record(&mut allocated, fact));
        self.fits(expr, sign, allocated).then_some(Source::Allocation)
    }

    fn fits(&mut self, expr: ExprId, sign: Sign, context: Context) -> bool {
        let node = self.arena[expr].clone();
        let mut lifter = Lifter::new(self, context);
        lifter.use_induction = true;
        let mut operands = || node.operands.iter().map(|&operand| lifter.exact(operand, sign)).collect::<Vec<_>>();
        let unbounded = match node.kind {
            Kind::Add | Kind::Trunc => Some(operands().into_iter().fold(Poly::default(), |sum, term| sum + term)),
            Kind::Mul => operands()
                .iter()
                .try_fold(Poly::from(1), |product, factor| crate::integer::small_product(&product, factor)),
            Kind::Recurrence(id) => {
                let operands = operands();
                lifter.closed_form(id, &operands)
            }
            Kind::Bitwise(BinaryOp::Shl) => None,
            Kind::Div(Sign::Signed) => return lifter.scev.arena.as_constant(node.operands[1]).is_some(),
            _ => return true,
        };
        unbounded.is_some_and(|poly| {
            lifter.scev.implies_within(&lifter.context, &poly, &Interval::of_type(sign, node.width))
        })
    }

    /// The sign of the step with which an affine recurrence never wraps, read with `sign`, in any iteration of its
    /// loop. It is tried once: the answer holds throughout the loop, and a failure is remembered too.
    fn induction(&mut self, expr: ExprId, sign: Sign) -> Option<Sign> {
        let Kind::Recurrence(id) = self.arena[expr].kind else { return None };
        let (start, step) = self.arena.as_affine(expr, id)?;
        if let Some(&known) = self.cache.loops[id.index()].inductions.get(&(expr, sign)) {
            return known;
        }
        self.count(|stats| stats.induction_proofs += 1);
        let readings = if sign == Sign::Signed { &[Sign::Signed][..] } else { &Sign::BOTH };
        let proved = readings.iter().copied().find(|&reading| self.stays_in_range(id, (start, sign), (step, reading)));
        *self.cache.loops[id.index()].inductions.entry((expr, sign)).or_insert(proved)
    }

    /// The induction step: in range now, and taking a backedge, means in range in the next iteration.
    fn stays_in_range(&mut self, id: LoopId, (start, sign): (ExprId, Sign), (step, reading): (ExprId, Sign)) -> bool {
        let (flow, range) = (self.flow, Interval::of_type(sign, self.arena[start].width));
        flow[id].latches.iter().all(|&latch| {
            let context = self.context_on_edge(latch, flow[id].header);
            let mut lifter = Lifter::new(self, context);
            let step = lifter.exact(step, reading);
            let now = lifter.exact(start, sign) + &step * Poly::from(Symbol::counter(id));
            lifter.learn_within(Origin::Induction, &now, &range);
            lifter.scev.implies_within(&lifter.context, &(now + step), &range)
        })
    }
}

impl Lifter<'_, '_> {
    /// The value of a recurrence that induction shows not to wrap.
    pub(crate) fn by_induction(&mut self, expr: ExprId, sign: Sign) -> Option<Poly> {
        let reading = self.scev.induction(expr, sign)?;
        let Kind::Recurrence(id) = self.scev.arena[expr].kind else { return None };
        let (start, step) = self.scev.arena.as_affine(expr, id)?;
        let operands = [self.exact(start, sign), self.exact(step, reading)];
        let poly = self.closed_form(id, &operands)?;
        self.learn_within(Origin::Induction, &poly, &Interval::of_type(sign, self.scev.arena[expr].width));
        Some(poly)
    }

    /// Records what the flags say on every way by which poison would reach `value`, which is not poison.
    fn learn_flags_of(&mut self, value: ValueId, sign: Sign) {
        const MAX_VALUES: usize = 32;
        let mut found = vec![value];
        let mut next = 0;
        while let Some(&value) = found.get(next).filter(|_| next < MAX_VALUES) {
            if let op @ (Op::Binary { .. } | Op::Cast { .. } | Op::ICmp { .. } | Op::Gep { .. }) =
                &self.scev.function[value].op
            {
                let fresh: Vec<_> = op.operands().into_iter().filter(|operand| !found.contains(operand)).collect();
                found.extend(fresh);
            }
            if matches!(self.scev.function[value].ty, depan_ir::Type::Int(_)) {
                self.value(value, sign);
            }
            next += 1;
        }
    }
}
