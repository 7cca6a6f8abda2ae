//! What LLVM's vectorizer can be expected to do with a loop by itself.
//!
//! These are guesses, and decide only whether a loop is worth a second copy. A SCEV core that knows nothing of memory
//! stands in for LLVM's.

use std::collections::BTreeSet;

use depan::{Analysis, Need, Role, VectorPlan};
use depan_ir::LoopId;
use depan_scev::{ExprId, Kind, Scev};

use crate::dependences::Dependences;

/// LLVM adds no checks of its own to a loop that has fewer iterations than this.
const LEAST_CHECKED_BY_LLVM: u64 = 16;

/// How an address moves from one iteration to the next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Motion {
    Still,
    /// By this many bytes.
    Constant(i64),
    Symbolic,
    /// By a constant, unless a narrow index wraps. LLVM checks that it does not.
    Narrow,
    /// The same by a symbolic step, which LLVM can only suppose to be one.
    NarrowSymbolic,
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

/// A number of iterations that a loop never exceeds.
pub(crate) fn most_iterations(scev: &mut Scev<'_>, id: LoopId) -> u64 {
    let backedges = scev.constant_max_count(id).and_then(|count| count.to_u64());
    backedges.map_or(u64::MAX, |count| count.saturating_add(1))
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
                _ => Motion::Symbolic,
            },
            _ if self.scev.is_invariant(pointer, self.id) => Motion::Still,
            _ => match self.has_constant_step(pointer) {
                Some(true) => Motion::Narrow,
                Some(false) => Motion::NarrowSymbolic,
                None => Motion::Irregular,
            },
        }
    }

    /// `None` if it does not move evenly, even where no extension in it wraps.
    fn has_constant_step(&self, expr: ExprId) -> Option<bool> {
        let own = self.scev.expr(expr);
        let is_constant = |&operand: &ExprId| matches!(self.scev.expr(operand).kind(), Kind::Constant(_));
        let (still, moving): (Vec<_>, Vec<_>) =
            own.operands().iter().partition(|&&operand| self.scev.is_invariant(operand, self.id));
        let of_moving = || moving.iter().try_fold(true, |all, &operand| Some(self.has_constant_step(operand)? && all));
        match (own.kind(), own.operands()) {
            (Kind::Recurrence(_), [_, step]) if moving.is_empty() => Some(is_constant(step)),
            (Kind::Add | Kind::SExt | Kind::ZExt, _) => of_moving(),
            (Kind::Mul, _) if moving.len() == 1 => Some(of_moving()? && still.iter().all(is_constant)),
            _ => None,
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

    fn has_count(&mut self) -> bool {
        self.scev.trip_count(self.id).total.exact().is_some()
    }

    /// Whether LLVM finds its way by what it can prove, or by checks of its own. With `passed`, it has alias scopes for
    /// the pairs that are apart under those checks.
    pub fn manages(&mut self, dependences: &Dependences, passed: Option<&BTreeSet<usize>>) -> bool {
        let (accesses, is_long) =
            (&self.analysis.accesses, most_iterations(self.scev, self.id) >= LEAST_CHECKED_BY_LLVM);
        let meeting = dependences.meeting(passed.unwrap_or(&BTreeSet::new()));
        let all = dependences.accesses.iter().copied();
        let mut pairs = itertools::iproduct!(all.clone(), all)
            .filter(|&(a, b)| a <= b && (accesses[a].writes || accesses[b].writes));
        self.has_count()
            && pairs.all(|(a, b)| match (meeting.contains(&(a, b)), accesses[a].base == accesses[b].base) {
                (false, false) => true,
                (false, true) if passed.is_some() && a != b => true,
                (true, false) => is_long && [a, b].iter().all(|&access| self.motion(access) != Motion::Irregular),
                (_, true) => self.compares(a, b),
            })
    }

    /// Whether LLVM can tell how far apart two accesses to one array are, or check it.
    fn compares(&mut self, a: usize, b: usize) -> bool {
        match [a, b].map(|access| self.motion(access)) {
            [Motion::Constant(first), Motion::Constant(second)] => first == second,
            [
                Motion::Still | Motion::Constant(_) | Motion::Narrow,
                Motion::Still | Motion::Constant(_) | Motion::Narrow,
            ] => true,
            [Motion::Symbolic, _] => a == b,
            _ => false,
        }
    }
}
