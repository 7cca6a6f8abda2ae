//! What LLVM's vectorizer can be expected to do with a loop by itself.
//!
//! These are guesses, and decide only whether a loop is worth a second copy. A SCEV core that knows nothing of memory
//! stands in for LLVM's.

use depan::{Analysis, Need, Role, VectorPlan};
use depan_ir::{LoopId, Op, ValueId};
use depan_scev::{Disposition, ExprId, Kind, Scev};

use crate::dependences::{Dependences, Link};

/// LLVM adds no checks of its own to a loop that has fewer iterations than this.
const LEAST_CHECKED_BY_LLVM: u64 = 16;

/// A loop with fewer iterations would not win back the time of its checks.
const LEAST_WORTH_CHECKS: u64 = 8;

/// How an address moves from one iteration to the next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Motion {
    Still,
    /// By this many bytes.
    Constant(i64),
    Symbolic(ExprId),
    /// Evenly, unless a narrow index wraps. LLVM checks that it does not.
    Narrow,
    Irregular,
}

pub(crate) struct Vectorizer<'v, 'a> {
    pub scev: &'v mut Scev<'a>,
    pub analysis: &'v Analysis,
    pub id: LoopId,
}

/// Whether LLVM could follow a plan, once it knows of the loop's memory what the plan does.
pub(crate) fn can_follow(plan: &VectorPlan) -> bool {
    let has_role = |role: &Role| !matches!(role, Role::Position { .. } | Role::Cursor);
    plan.needs.iter().all(|need| matches!(need, Need::Reorder | Need::ScalarTail))
        && plan.variables.iter().all(|variable| variable.accesses.is_empty() && has_role(&variable.role))
}

impl Vectorizer<'_, '_> {
    fn pointer(&mut self, access: usize) -> Option<ExprId> {
        let pointer = self.scev.function()[self.analysis.accesses[access].instruction].op.access()?.pointer;
        self.scev.expression(pointer)
    }

    fn motion(&mut self, access: usize) -> Motion {
        let Some(pointer) = self.pointer(access) else { return Motion::Irregular };
        match (self.scev.expr(pointer).kind(), self.scev.expr(pointer).operands()) {
            (&Kind::Recurrence(id), &[_, step]) if id == self.id => match self.scev.expr(step).kind() {
                Kind::Constant(bytes) => bytes.to_i64().map_or(Motion::Irregular, Motion::Constant),
                _ => Motion::Symbolic(step),
            },
            _ if self.scev.is_invariant(pointer, self.id) => Motion::Still,
            _ if self.is_even(pointer) => Motion::Narrow,
            _ => Motion::Irregular,
        }
    }

    fn is_even(&self, expr: ExprId) -> bool {
        let own = self.scev.expr(expr);
        let moving = || own.operands().iter().filter(|&&operand| !self.scev.is_invariant(operand, self.id));
        match own.kind() {
            Kind::Recurrence(_) => {
                own.operands().len() == 2 && self.scev.disposition(expr, self.id) == Disposition::Computable
            }
            Kind::Add | Kind::SExt | Kind::ZExt => moving().all(|&operand| self.is_even(operand)),
            Kind::Mul => moving().count() == 1 && moving().all(|&operand| self.is_even(operand)),
            _ => false,
        }
    }

    /// Whether LLVM may find that an access skips elements, and join it with others into a wide one.
    pub fn may_be_strided(&mut self, access: usize) -> bool {
        match (self.motion(access), self.analysis.accesses[access].size) {
            (Motion::Still, _) => false,
            (Motion::Constant(step), Some(size)) => step.unsigned_abs() > size,
            _ => true,
        }
    }

    fn most_iterations(&mut self) -> u64 {
        let count = self.scev.constant_max_count(self.id).and_then(|count| count.to_u64());
        count.map_or(u64::MAX, |count| count.saturating_add(1))
    }

    pub fn is_too_short_for_checks(&mut self) -> bool {
        self.most_iterations() < LEAST_WORTH_CHECKS
    }

    pub fn has_count(&mut self) -> bool {
        self.scev.trip_count(self.id).total.exact().is_some()
    }

    /// Whether the loop's exits would have a count if some of its loads came before it.
    pub fn has_count_given(&mut self, loads: &[ValueId]) -> bool {
        let (function, flow) = (self.scev.function(), self.scev.flow());
        let (mut pending, mut seen): (Vec<_>, _) =
            (flow[self.id].exits.iter().map(|exit| function.terminator(exit.0)).collect(), Vec::new());
        while let Some(value) = pending.pop() {
            let is_inside = function[value].block.is_some_and(|block| flow.contains(self.id, block));
            if !is_inside || loads.contains(&value) || seen.contains(&value) {
                continue;
            }
            seen.push(value);
            match &function[value].op {
                Op::Load(_) => return false,
                Op::Phi(_) => {
                    let step = self.scev.expression(value).map(|expr| self.scev.expr(expr)).and_then(|expr| match expr
                        .operands()
                    {
                        &[_, step] if *expr.kind() == Kind::Recurrence(self.id) => Some(step),
                        _ => None,
                    });
                    if !step.is_some_and(|step| matches!(self.scev.expr(step).kind(), Kind::Constant(_))) {
                        return false;
                    }
                }
                op => pending.extend(op.operands()),
            }
        }
        true
    }

    /// Whether LLVM finds its way without help: by what it can prove, or by checks of its own.
    pub fn manages(&mut self, dependences: &Dependences) -> bool {
        let is_long = self.most_iterations() >= LEAST_CHECKED_BY_LLVM;
        let is_written = |access: usize| self.analysis.accesses[access].writes;
        let in_one_array: Vec<_> = itertools::iproduct!(dependences.accesses.clone(), dependences.accesses.clone())
            .filter(|&(a, b)| a <= b && (is_written(a) || is_written(b)))
            .filter(|&(a, b)| self.analysis.accesses[a].base == self.analysis.accesses[b].base)
            .collect();
        let is_bounded = |this: &mut Self, link: &Link| {
            let is_one_array = this.analysis.accesses[link.source].base == this.analysis.accesses[link.sink].base;
            is_one_array
                || is_long && [link.source, link.sink].iter().all(|&access| this.motion(access) != Motion::Irregular)
        };
        self.has_count()
            && dependences.links.iter().all(|link| is_bounded(self, link))
            && in_one_array.into_iter().all(|(a, b)| self.compares(a, b))
    }

    /// Whether LLVM can tell how far apart two accesses to one array are, or check it.
    fn compares(&mut self, a: usize, b: usize) -> bool {
        match [a, b].map(|access| self.motion(access)) {
            [Motion::Irregular, _] | [_, Motion::Irregular] => false,
            [Motion::Constant(_) | Motion::Still, Motion::Constant(_) | Motion::Still] => true,
            [Motion::Narrow | Motion::Constant(_), Motion::Narrow | Motion::Constant(_)] => true,
            // It supposes that the stride is one, or else compares only an access with itself.
            _ => a == b,
        }
    }
}
