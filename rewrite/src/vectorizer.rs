//! What LLVM's vectorizer can be expected to do with a loop.
//!
//! These are guesses. Most decide only whether a loop is worth changing. [`VectorizerModel::may_be_strided`] also decides
//! whether a loop may be marked parallel, and so says yes when in doubt. A SCEV core that knows nothing of memory stands in
//! for LLVM's.

use std::collections::BTreeSet;

use depan::{AccessId, Analysis, CheckId, MemoryLink, Need, Role, VectorPlan};
use depan_ir::{LoopId, MetadataOperand, Op, PromiseFlags, Type, ValueId, calls};
use depan_scev::{ExprId, Kind, Scev};

use crate::annotatable;
use crate::independence::DependentPairs;
use crate::loop_view::LoopView;

/// LLVM adds no checks of its own to a loop that has fewer iterations than this.
const MIN_ITERATIONS_FOR_LLVM_CHECKS: u64 = 16;

/// Whether LLVM could vectorize a loop if it knew as much of the loop's memory as the plan does.
pub(crate) fn could_vectorize(lp: LoopView<'_, '_, '_>, plan: &VectorPlan) -> bool {
    can_follow_plan(plan) && lp.is_innermost() && can_widen_instructions(lp) && !must_stay_scalar(lp)
}

fn can_follow_plan(plan: &VectorPlan) -> bool {
    let meets_needs = plan.needs.iter().all(|need| matches!(need, Need::Reorder | Need::ScalarTail));
    let knows_variables = plan.variables.iter().all(|variable| {
        let is_in_register = variable.accesses.is_empty();
        is_in_register && !matches!(variable.role, Role::Position { .. } | Role::Cursor)
    });
    meets_needs && knows_variables
}

/// Whether LLVM has a vector form for each instruction of a loop.
fn can_widen_instructions(lp: LoopView<'_, '_, '_>) -> bool {
    let function = lp.listing.function;
    let is_scalar = |value: ValueId| !matches!(function[value].ty, Type::Vector { .. } | Type::Aggregate | Type::Other);
    let can_widen = |instruction: ValueId| match &function[instruction].op {
        Op::Call(call) => calls::is_hint(call) || (calls::is_arithmetic(call) && is_scalar(instruction)),
        Op::Store { value, .. } => is_scalar(*value),
        Op::Transfer { .. } => false,
        _ => is_scalar(instruction),
    };
    annotatable::has_plain_accesses(lp) && lp.instructions().all(can_widen)
}

/// Whether the function asks for small code, or the loop's metadata for no vectors.
fn must_stay_scalar(lp: LoopView<'_, '_, '_>) -> bool {
    let width = lp.property("llvm.loop.vectorize.width");
    let is_optimized_for_size = lp.listing.function.attributes.flags.contains(PromiseFlags::KEEP_SMALL);
    if is_optimized_for_size || width == Some(&[MetadataOperand::Int(1)]) {
        return true;
    }
    // Up to LLVM 22, `enable` has an operand that may be false. Later it has none, and `disable` is its opposite.
    if lp.property("llvm.loop.vectorize.disable").is_some() {
        return true;
    }
    if let Some(operands) = lp.property("llvm.loop.vectorize.enable") {
        return operands == [MetadataOperand::Int(0)];
    }
    width.is_none() && lp.property("llvm.loop.disable_nonforced").is_some()
}

/// A number of iterations that a loop never exceeds.
pub(crate) fn max_iterations(scev: &mut Scev<'_>, id: LoopId) -> u64 {
    let backedges = scev.constant_max_count(id).and_then(|count| count.to_u64());
    backedges.map_or(u64::MAX, |count| count.saturating_add(1))
}

/// How an address moves from one iteration to the next, as LLVM sees it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stride {
    Invariant,
    /// By this many bytes.
    Constant(i64),
    Symbolic,
    /// By a constant, unless a narrow index wraps. LLVM checks that the index does not.
    ConstantUnlessWrapping,
    /// By a symbolic step, unless a narrow index wraps. LLVM can only suppose the step to be one.
    SymbolicUnlessWrapping,
    Irregular,
}

/// Predicts what LLVM's dependence analysis makes of one loop.
pub(crate) struct VectorizerModel<'v, 'a> {
    pub scev: &'v mut Scev<'a>,
    pub analysis: &'v Analysis,
    pub loop_id: LoopId,
}

impl VectorizerModel<'_, '_> {
    /// Whether LLVM may find that an access skips elements, and join it with others into a wide one.
    pub fn may_be_strided(&mut self, access: AccessId) -> bool {
        match (self.stride_of(access), self.analysis[access].size) {
            (Stride::Invariant, _) => false,
            (Stride::Constant(bytes), Some(size)) => bytes.unsigned_abs() > size,
            _ => true,
        }
    }

    /// Whether LLVM can settle each pair of accesses by a proof, or by a check of its own.
    pub fn succeeds_unaided(&mut self, links: &[MemoryLink]) -> bool {
        self.settles_all_pairs(links, None)
    }

    /// Whether LLVM can settle each pair if it has alias scopes for the pairs that are independent under `passed_checks`.
    pub fn succeeds_with_scopes(&mut self, links: &[MemoryLink], passed_checks: &BTreeSet<CheckId>) -> bool {
        self.settles_all_pairs(links, Some(passed_checks))
    }

    fn settles_all_pairs(&mut self, links: &[MemoryLink], checks_of_scopes: Option<&BTreeSet<CheckId>>) -> bool {
        let may_add_checks = max_iterations(self.scev, self.loop_id) >= MIN_ITERATIONS_FOR_LLVM_CHECKS;
        let is_countable = self.scev.trip_count(self.loop_id).total.exact().is_some();
        if !is_countable {
            return false;
        }
        let analysis = self.analysis;
        let dependent_pairs = DependentPairs::under(links, checks_of_scopes.unwrap_or(&BTreeSet::new()));
        let members = self.analysis.accesses_in(self.loop_id);
        for (position, &first) in members.iter().enumerate() {
            for &second in &members[position..] {
                if !analysis[first].writes && !analysis[second].writes {
                    continue;
                }
                let is_independent = dependent_pairs.are_independent(first, second);
                let is_settled = if analysis[first].base == analysis[second].base {
                    let has_scope = checks_of_scopes.is_some() && is_independent && first != second;
                    has_scope || self.can_find_distance(first, second)
                } else {
                    is_independent || (may_add_checks && self.has_bounds(first) && self.has_bounds(second))
                };
                if !is_settled {
                    return false;
                }
            }
        }
        true
    }

    /// Whether LLVM can compute the range of an access's addresses, which its checks compare.
    fn has_bounds(&mut self, access: AccessId) -> bool {
        self.stride_of(access) != Stride::Irregular
    }

    /// Whether LLVM can tell how far apart two accesses to one array are, or check the distance.
    fn can_find_distance(&mut self, first: AccessId, second: AccessId) -> bool {
        let is_simple =
            |stride| matches!(stride, Stride::Invariant | Stride::Constant(_) | Stride::ConstantUnlessWrapping);
        match (self.stride_of(first), self.stride_of(second)) {
            (Stride::Constant(first_bytes), Stride::Constant(second_bytes)) => first_bytes == second_bytes,
            (Stride::Symbolic, _) => first == second,
            (first_stride, second_stride) => is_simple(first_stride) && is_simple(second_stride),
        }
    }

    fn address_of(&mut self, access: AccessId) -> Option<ExprId> {
        let instruction = self.analysis[access].instruction;
        let pointer = self.scev.function()[instruction].op.access()?.pointer;
        self.scev.expression(pointer)
    }

    fn stride_of(&mut self, access: AccessId) -> Stride {
        let Some(address) = self.address_of(access) else { return Stride::Irregular };
        let expr = self.scev.expr(address);
        if let (&Kind::Recurrence(id), &[_, step]) = (expr.kind(), expr.operands())
            && id == self.loop_id
        {
            return match self.scev.expr(step).kind() {
                Kind::Constant(bytes) => bytes.to_i64().map_or(Stride::Irregular, Stride::Constant),
                _ => Stride::Symbolic,
            };
        }
        if self.scev.is_invariant(address, self.loop_id) {
            return Stride::Invariant;
        }
        self.stride_unless_wrapping(address)
    }

    /// The stride of a varying expression if no extension in it wraps: one of the last three kinds of [`Stride`].
    fn stride_unless_wrapping(&self, id: ExprId) -> Stride {
        let expr = self.scev.expr(id);
        let is_constant = |&operand: &ExprId| matches!(self.scev.expr(operand).kind(), Kind::Constant(_));
        let (invariant, varying): (Vec<_>, Vec<_>) =
            expr.operands().iter().partition(|&&operand| self.scev.is_invariant(operand, self.loop_id));
        let mut has_constant_step = match (expr.kind(), expr.operands()) {
            (Kind::Recurrence(_), [_, step]) if varying.is_empty() => is_constant(step),
            (Kind::Add | Kind::SExt | Kind::ZExt, _) => true,
            (Kind::Mul, _) if varying.len() == 1 => invariant.iter().all(is_constant),
            _ => return Stride::Irregular,
        };
        for operand in varying {
            match self.stride_unless_wrapping(operand) {
                Stride::Irregular => return Stride::Irregular,
                stride => has_constant_step &= stride == Stride::ConstantUnlessWrapping,
            }
        }
        if has_constant_step { Stride::ConstantUnlessWrapping } else { Stride::SymbolicUnlessWrapping }
    }
}
