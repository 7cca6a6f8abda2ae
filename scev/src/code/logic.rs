//! Branch conditions as logic over comparisons.

use depan_ir::{BinaryOp, BlockId, Flags, Op, Predicate, Type, ValueId};

use super::Code;

/// How many conditions are listed as following from one.
const MAX_CONJUNCTS: usize = 32;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Logic {
    Not(ValueId),
    Compare {
        predicate: Predicate,
        lhs: ValueId,
        rhs: ValueId,
        same_sign: bool,
    },
    /// Is `decisive` if either operand is: false for `and`, true for `or`. An operand may be negated. If
    /// `in_sequence`, the second may be poison when the first decides.
    Junction {
        decisive: bool,
        operands: [(ValueId, bool); 2],
        in_sequence: bool,
    },
    /// The overflow bit of this `with.overflow` call.
    Overflow(ValueId),
    Other,
}

/// One operand of an `a && b && c` that is spelled as branches.
pub(crate) struct ShortCircuitTest {
    pub block: BlockId,
    pub condition: ValueId,
    /// The value of `condition` that decides the whole.
    pub decisive: bool,
}

impl Code<'_> {
    pub(crate) fn logic(&self, condition: ValueId) -> Logic {
        let truth = |value| self.literal(value).map(|bit| !bit.is_zero());
        let comparable = |value: ValueId| match self.function[value].ty {
            Type::Ptr(space) => self.layout.pointer_width(space) == self.layout.index_width(space),
            ty => matches!(ty, Type::Int(_)),
        };
        match self.function[condition].op {
            Op::ICmp { predicate, flags, lhs, rhs, .. } if comparable(lhs) => {
                Logic::Compare { predicate, lhs, rhs, same_sign: flags.contains(Flags::SAME_SIGN) }
            }
            Op::Binary { op: BinaryOp::Xor, lhs, rhs, .. } if truth(rhs) == Some(true) => Logic::Not(lhs),
            Op::Binary { op: op @ (BinaryOp::And | BinaryOp::Or), lhs, rhs, .. } => Logic::Junction {
                decisive: op == BinaryOp::Or,
                operands: [(lhs, false), (rhs, false)],
                in_sequence: false,
            },
            Op::Select { condition, if_true, if_false, .. } => match (truth(if_true), truth(if_false)) {
                (Some(decisive), _) => Logic::Junction {
                    decisive,
                    operands: [(condition, !decisive), (if_false, false)],
                    in_sequence: true,
                },
                (_, Some(decisive)) => {
                    Logic::Junction { decisive, operands: [(condition, decisive), (if_true, false)], in_sequence: true }
                }
                _ => Logic::Other,
            },
            Op::ExtractValue { aggregate, index: 1, .. } if self.checked_operation(aggregate).is_some() => {
                Logic::Overflow(aggregate)
            }
            _ => Logic::Other,
        }
    }

    /// If a phi is the `a && b && c` of unoptimized code: the tests, in order, of which any gives it the value
    /// `decided`.
    pub(crate) fn short_circuit(&self, phi: ValueId, decided: bool) -> Option<Vec<ShortCircuitTest>> {
        let Op::Phi(inputs) = &self.function[phi].op else { return None };
        let join = self.function[phi].block?;
        let is_decided = |value| self.literal(value).is_some_and(|bit| bit.is_zero() != decided);
        let &(mut block, last) = inputs.iter().find(|&&(_, input)| !is_decided(input))?;
        if inputs.len() > MAX_CONJUNCTS || self.flow.successors(block) != [join] {
            return None;
        }
        let mut tests = vec![ShortCircuitTest { block, condition: last, decisive: decided }];
        while tests.len() < inputs.len() {
            let &[fork] = self.flow.predecessors(block) else { return None };
            let Op::Branch { condition, if_true, .. } = self.function[self.function.terminator(fork)].op else {
                return None;
            };
            if !inputs.iter().any(|&(from, input)| from == fork && is_decided(input)) {
                return None;
            }
            tests.push(ShortCircuitTest { block: fork, condition, decisive: if_true == join });
            block = fork;
        }
        tests.reverse();
        let is_header = self.flow.loop_of(join).is_some_and(|id| self.flow[id].header == join);
        let is_in_one_loop = tests.iter().all(|test| self.flow.loop_of(test.block) == self.flow.loop_of(join));
        (!is_header && is_in_one_loop).then_some(tests)
    }

    /// The conditions whose values follow from that of `condition`, itself first.
    pub(crate) fn conjuncts(&self, condition: ValueId, truth: bool) -> Vec<(ValueId, bool)> {
        let mut conjuncts = vec![(condition, truth)];
        let mut next = 0;
        while next < conjuncts.len().min(MAX_CONJUNCTS) {
            let (condition, truth) = conjuncts[next];
            match self.logic(condition) {
                Logic::Not(inner) => conjuncts.push((inner, !truth)),
                Logic::Junction { decisive, operands, .. } if decisive != truth => {
                    conjuncts.extend(operands.map(|(operand, negated)| (operand, truth != negated)));
                }
                _ => {}
            }
            next += 1;
        }
        conjuncts
    }
}
