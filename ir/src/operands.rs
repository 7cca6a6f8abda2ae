//! The values and blocks that an [`Op`] refers to.

use smallvec::SmallVec;

use crate::{AccessInfo, AliasTags, BlockId, GepStep, IntConstant, List, Op, ValueId};

/// The one list of where operands are, for both shared and mutable visits.
macro_rules! visit_operands {
    ($op:expr, $visit:expr, $iter:ident $(, $mut:tt)?) => {{
        let mut visit = $visit;
        match $op {
            Op::Argument(_) | Op::Int(_) | Op::Null | Op::Undef | Op::Poison | Op::Global(_) | Op::Metadata(_) => {}
            Op::Fence | Op::Jump(_) | Op::Unreachable => {}
            Op::Binary { lhs, rhs, .. } | Op::Float { lhs, rhs, .. } | Op::ICmp { lhs, rhs, .. } => {
                visit(lhs);
                visit(rhs);
            }
            Op::Cast { value, .. }
            | Op::Freeze(value)
            | Op::ExtractValue { aggregate: value, .. }
            | Op::Branch { condition: value, .. }
            | Op::Transfer { operand: value, .. } => visit(value),
            Op::Switch(switch) => visit(&$($mut)? switch.value),
            Op::Select { condition, if_true, if_false, .. } => {
                visit(condition);
                visit(if_true);
                visit(if_false);
            }
            Op::Phi(incoming) => {
                for (_, value) in incoming.$iter() {
                    visit(value);
                }
            }
            Op::Gep { base, steps, .. } => {
                visit(base);
                for step in steps.$iter() {
                    if let GepStep::Scaled { index, .. } = step {
                        visit(index);
                    }
                }
            }
            Op::Alloca(alloca) => {
                if let Some(count) = &$($mut)? alloca.count {
                    visit(count);
                }
            }
            Op::Return(result) => {
                if let Some(value) = result {
                    visit(value);
                }
            }
            Op::Load(access) => visit(&$($mut)? access.pointer),
            Op::Store { access, value } | Op::AtomicRmw { access, value, .. } => {
                visit(&$($mut)? access.pointer);
                visit(value);
            }
            Op::CmpXchg { access, expected, value } => {
                visit(&$($mut)? access.pointer);
                visit(expected);
                visit(value);
            }
            Op::Call(call) => {
                for argument in call.args.$iter() {
                    visit(argument);
                }
                for operand in call.bundle_operands.$iter() {
                    visit(operand);
                }
                visit(&$($mut)? call.callee);
            }
            Op::Constant { operands } | Op::Pure(operands) | Op::Opaque(operands) => {
                for operand in operands.$iter() {
                    visit(operand);
                }
            }
        }
    }};
}

impl Op<'_> {
    /// A constant that holds no address.
    pub(crate) fn literal() -> Self {
        Op::Constant { operands: List::default() }
    }

    /// What [`Self::for_each_operand`] visits.
    pub fn operands(&self) -> SmallVec<[ValueId; 4]> {
        let mut operands = SmallVec::new();
        self.for_each_operand(|operand| operands.push(operand));
        operands
    }

    /// Visits the values that the operation uses.
    #[inline(always)]
    pub fn for_each_operand(&self, mut visit: impl FnMut(ValueId)) {
        self.for_each_operand_ref(
            #[inline(always)]
            |&operand| visit(operand),
        );
    }

    #[inline(always)]
    fn for_each_operand_ref(&self, visit: impl FnMut(&ValueId)) {
        visit_operands!(self, visit, iter);
    }

    pub(crate) fn for_each_operand_mut(&mut self, visit: impl FnMut(&mut ValueId)) {
        visit_operands!(self, visit, iter_mut, mut);
    }

    /// Visits the blocks that the operation may pass control to, as written: a block may come more than once.
    #[inline]
    pub fn for_each_successor(&self, mut visit: impl FnMut(BlockId)) {
        match self {
            Op::Jump(target) => visit(*target),
            Op::Branch { if_true, if_false, .. } => {
                visit(*if_true);
                visit(*if_false);
            }
            Op::Switch(switch) => {
                visit(switch.default);
                for &(_, target) in &switch.cases {
                    visit(target);
                }
            }
            Op::Call(call) => {
                for &target in &call.successors {
                    visit(target);
                }
            }
            Op::Transfer { successors, .. } => {
                for &target in successors {
                    visit(target);
                }
            }
            _ => {}
        }
    }

    /// The value that a conditional `br` or a `switch` tests.
    pub fn tested(&self) -> Option<ValueId> {
        match self {
            Op::Branch { condition, .. } => Some(*condition),
            Op::Switch(switch) => Some(switch.value),
            _ => None,
        }
    }

    /// Whether the operation ends a block.
    pub fn is_terminator(&self) -> bool {
        match self {
            Op::Call(call) => !call.successors.is_empty(),
            Op::Jump(_) | Op::Branch { .. } | Op::Switch(_) => true,
            Op::Return(_) | Op::Unreachable | Op::Transfer { .. } => true,
            _ => false,
        }
    }

    /// Its value, if it is a scalar integer constant.
    pub fn as_int(&self) -> Option<&IntConstant> {
        match self {
            Op::Int(constant) => Some(constant),
            _ => None,
        }
    }

    /// Visits the successors of a terminator, or the predecessors that a phi names.
    pub(crate) fn for_each_block_mut(&mut self, mut visit: impl FnMut(&mut BlockId)) {
        match self {
            Op::Phi(incoming) => {
                for (from, _) in incoming.iter_mut() {
                    visit(from);
                }
            }
            Op::Jump(target) => visit(target),
            Op::Branch { if_true, if_false, .. } => {
                visit(if_true);
                visit(if_false);
            }
            Op::Switch(switch) => {
                for (_, target) in switch.cases.iter_mut() {
                    visit(target);
                }
                visit(&mut switch.default);
            }
            Op::Call(call) => {
                for target in call.successors.iter_mut() {
                    visit(target);
                }
            }
            Op::Transfer { successors, .. } => {
                for target in successors.iter_mut() {
                    visit(target);
                }
            }
            _ => {}
        }
    }

    pub(crate) fn tags_mut(&mut self) -> Option<&mut AliasTags> {
        match self {
            Op::Load(access) | Op::Store { access, .. } | Op::AtomicRmw { access, .. } | Op::CmpXchg { access, .. } => {
                Some(&mut access.tags)
            }
            Op::Call(call) => Some(&mut call.tags),
            _ => None,
        }
    }

    /// The memory operand of a load, store, `atomicrmw` or `cmpxchg`.
    pub fn access(&self) -> Option<&AccessInfo> {
        match self {
            Op::Load(access) | Op::Store { access, .. } | Op::AtomicRmw { access, .. } | Op::CmpXchg { access, .. } => {
                Some(access)
            }
            _ => None,
        }
    }
}
