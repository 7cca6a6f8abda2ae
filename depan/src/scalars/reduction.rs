//! Recognizes reductions: every value in the loop that depends on the phi must be a step of one accumulation.

use depan_ir::{BinaryOp, Call, CastOp, Flags, FloatOp, Op, Predicate, Scalar, Type, ValueId};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::RecurrenceKind;
use super::ReductionOperator::{self, *};
use super::body::Body;

/// A longer chain is not examined, so that a loop with many phis costs no more than this for each.
const MAX_CHAIN: usize = 4096;

/// What one member of the chain does to a partial value.
#[derive(Clone, Copy)]
enum Step {
    /// Passes one on, or is the comparison of a minimum or maximum.
    Pass,
    Combine {
        operator: ReductionOperator,
        needs_reassociation: bool,
    },
    /// Passes one on, or replaces it with this invariant.
    Choose(ValueId),
    /// Changes its width, and keeps at least the bits of the phi.
    Resize,
    /// Drops high bits. If it does so with a mask, it is also an `and`.
    Narrow {
        is_mask: bool,
    },
}

fn exact(operator: ReductionOperator) -> Step {
    Step::Combine { operator, needs_reassociation: false }
}

fn rounding(operator: ReductionOperator, flags: Flags) -> Step {
    Step::Combine { operator, needs_reassociation: !flags.contains(Flags::REASSOC) }
}

/// A minimum or maximum whose result depends on the order of NaNs and signed zeros, unless `flags` rule them out.
fn extreme(operator: ReductionOperator, flags: Flags) -> Step {
    Step::Combine { operator, needs_reassociation: !flags.contains(Flags::NO_NANS | Flags::NO_SIGNED_ZEROS) }
}

/// Recognizes `phi`, whose values on the back edges are `next`.
pub(super) fn recognize(body: &Body<'_, '_>, phi: ValueId, next: &[ValueId]) -> Option<RecurrenceKind> {
    let chain = Chain::new(body, phi, next)?;
    let steps: Vec<_> =
        chain.members.iter().skip(1).map(|&member| Some((member, chain.step(member)?))).collect::<Option<_>>()?;

    let (mut operator, mut chosen, mut needs_reassociation) = (None, None, false);
    for &(_, step) in &steps {
        let own = match step {
            Step::Combine { operator, needs_reassociation: needs } => {
                needs_reassociation |= needs;
                operator
            }
            Step::Choose(value) if *chosen.get_or_insert(value) == value => AnyOf,
            Step::Choose(_) => return None,
            Step::Pass | Step::Resize | Step::Narrow { .. } => continue,
        };
        if *operator.get_or_insert(own) != own {
            return None;
        }
    }
    let has_mask = steps.iter().any(|(_, step)| matches!(step, Step::Narrow { is_mask: true }));
    let operator = operator.or(has_mask.then_some(And))?;

    // With these operators the low bits of a result depend only on the low bits of the operands.
    let is_modular = matches!(operator, Add | Mul | And | Or | Xor);
    let widths_fit = steps.iter().all(|&(member, step)| match step {
        Step::Narrow { is_mask: true } if operator == And => true,
        Step::Narrow { .. } => is_modular && chain.is_on_every_path(member),
        Step::Resize => is_modular,
        _ => true,
    });
    widths_fit.then_some(RecurrenceKind::Reduction { operator, needs_reassociation })
}

/// A phi, and then all that depends on it in the loop through operands.
struct Chain<'a, 's> {
    body: &'a Body<'a, 's>,
    phi: ValueId,
    next: &'a [ValueId],
    members: IndexSet<ValueId, FxBuildHasher>,
}

impl<'a, 's> Chain<'a, 's> {
    fn new(body: &'a Body<'a, 's>, phi: ValueId, next: &'a [ValueId]) -> Option<Self> {
        let mut members = IndexSet::<_, FxBuildHasher>::from_iter([phi]);
        let mut visited = 0;
        while let Some(&member) = members.get_index(visited) {
            visited += 1;
            let users = body.users(member);
            if members.len() + users.len() > MAX_CHAIN {
                return None;
            }
            members.extend(users);
        }
        next.iter().all(|value| members.contains(value)).then_some(Self { body, phi, next, members })
    }

    fn op(&self, value: ValueId) -> &'a Op<'s> {
        &self.body.function[value].op
    }

    fn has(&self, value: ValueId) -> bool {
        self.members.contains(&value)
    }

    /// The position of the one partial value among `operands`.
    fn only(&self, operands: &[ValueId]) -> Option<usize> {
        let mut positions = (0..operands.len()).filter(|&position| self.has(operands[position]));
        positions.next().filter(|_| positions.next().is_none())
    }

    /// Whether each iteration applies `member` first, or last but for a widening.
    fn is_on_every_path(&self, member: ValueId) -> bool {
        let is_last =
            |&next: &ValueId| next == member || matches!(*self.op(next), Op::Cast { value, .. } if value == member);
        self.body.users(self.phi)[..] == [member] || self.next.iter().all(is_last)
    }

    fn step(&self, member: ValueId) -> Option<Step> {
        let value = &self.body.function[member];
        match value.op {
            Op::Binary { op, lhs, rhs, .. } => match (op, self.only(&[lhs, rhs])?) {
                (BinaryOp::Add, _) | (BinaryOp::Sub, 0) => Some(exact(Add)),
                (BinaryOp::Mul, _) | (BinaryOp::Shl, 0) => Some(exact(Mul)),
                (BinaryOp::And, _) if self.is_low_mask(rhs) => Some(Step::Narrow { is_mask: true }),
                (BinaryOp::And, _) => Some(exact(And)),
                (BinaryOp::Or, _) => Some(exact(Or)),
                (BinaryOp::Xor, _) => Some(exact(Xor)),
                _ => None,
            },
            // A comparison may serve only as the condition of minima and maxima, which `select` checks.
            Op::ICmp { .. } | Op::Float { op: FloatOp::Cmp, .. } => {
                let is_extreme = |&user: &ValueId| matches!(*self.op(user), Op::Select { condition, .. } if condition == member && self.min_max(user).is_some());
                (!self.next.contains(&member) && self.body.users(member).iter().all(is_extreme)).then_some(Step::Pass)
            }
            Op::Float { op, flags, lhs, rhs, .. } => match (op, self.only(&[lhs, rhs])?) {
                (FloatOp::Add, _) | (FloatOp::Sub, 0) => Some(rounding(FAdd, flags)),
                (FloatOp::Mul, _) => Some(rounding(FMul, flags)),
                _ => None,
            },
            Op::Cast { op: CastOp::Trunc | CastOp::ZExt | CastOp::SExt, .. } => {
                let is_narrow = bits(value.ty)? < bits(self.body.function[self.phi].ty)?
                    && matches!(value.op, Op::Cast { op: CastOp::Trunc, .. });
                Some(if is_narrow { Step::Narrow { is_mask: false } } else { Step::Resize })
            }
            Op::Select { condition, if_true, if_false, .. } if self.has(condition) => self
                .min_max(member)
                .or_else(|| self.logical(if_true, if_false, self.only(&[condition, if_true, if_false])?)),
            Op::Select { condition, if_true, if_false, .. } => {
                let position = self.only(&[condition, if_true, if_false]);
                position
                    .and_then(|position| self.logical(if_true, if_false, position))
                    .or_else(|| self.merge(&[if_true, if_false]))
            }
            // Another header phi would carry a partial value into the next iteration.
            Op::Phi(_) if !self.body.is_in_header(member) => self.merge(&self.body.next_values(member)),
            Op::Call(ref call) => self.intrinsic(call),
            // A vectorized inner loop starts from a vector with the partial value in one lane.
            Op::Pure(ref operands) if value.opcode() == "insertelement" => {
                let is_scalar = !matches!(self.body.function[self.phi].ty, Type::Vector { .. });
                (is_scalar && self.only(operands)? == 1).then_some(Step::Pass)
            }
            _ => None,
        }
    }

    /// A choice, by a condition outside the chain, among partial values and at most one invariant.
    fn merge(&self, choices: &[ValueId]) -> Option<Step> {
        let mut others = choices.iter().copied().filter(|&choice| !self.has(choice));
        match (others.next(), others.next()) {
            (None, _) => Some(Step::Pass),
            (Some(other), None) if !self.body.holds(other) => Some(Step::Choose(other)),
            _ => None,
        }
    }

    /// `select c, x, false` and `select c, true, x`, with the partial value as the operand at `position`.
    fn logical(&self, if_true: ValueId, if_false: ValueId, position: usize) -> Option<Step> {
        let is = |value: ValueId, constant: i64| {
            self.body.function[value].ty == Type::Int(1)
                && self.op(value).as_int().and_then(|int| int.to_i64()) == Some(constant)
        };
        match position {
            0 | 1 if is(if_false, 0) => Some(exact(And)),
            0 | 2 if is(if_true, -1) => Some(exact(Or)),
            _ => None,
        }
    }

    /// A select between a partial value and a term, by their comparison.
    fn min_max(&self, select: ValueId) -> Option<Step> {
        use Predicate::*;
        let Op::Select { flags, condition, if_true, if_false, .. } = *self.op(select) else { return None };
        self.only(&[if_true, if_false])?;
        let [lhs, rhs] = self.op(condition).operands()[..] else { return None };
        let is_swapped = (lhs, rhs) == (if_false, if_true);
        if !is_swapped && (lhs, rhs) != (if_true, if_false) {
            return None;
        }
        match *self.op(condition) {
            Op::ICmp { predicate, .. } => match if is_swapped { predicate.swapped() } else { predicate } {
                Slt | Sle => Some(exact(SMin)),
                Sgt | Sge => Some(exact(SMax)),
                Ult | Ule => Some(exact(UMin)),
                Ugt | Uge => Some(exact(UMax)),
                Eq | Ne => None,
            },
            Op::Float { op: FloatOp::Cmp, flags: own, .. } => {
                let is_less = self.body.function[condition].text.split_whitespace().find_map(|word| match word {
                    "olt" | "ole" | "ult" | "ule" => Some(true),
                    "ogt" | "oge" | "ugt" | "uge" => Some(false),
                    _ => None,
                })?;
                Some(extreme(if is_less != is_swapped { FMin } else { FMax }, flags | own))
            }
            _ => None,
        }
    }

    fn intrinsic(&self, call: &Call<'_>) -> Option<Step> {
        let name = call.intrinsic()?;
        let across_lanes = name.strip_prefix("vector.reduce.");
        let family = across_lanes.unwrap_or(name).split('.').next()?;
        Some(match (family, self.only(&call.args)?) {
            ("fmuladd" | "fma", 2) | ("fadd", _) => rounding(FAdd, call.flags),
            ("fmul", _) => rounding(FMul, call.flags),
            ("add", _) => exact(Add),
            ("mul", _) => exact(Mul),
            ("and", _) => exact(And),
            ("or", _) => exact(Or),
            ("xor", _) => exact(Xor),
            ("smin", _) => exact(SMin),
            ("smax", _) => exact(SMax),
            ("umin", _) => exact(UMin),
            ("umax", _) => exact(UMax),
            ("minimum" | "minimumnum" | "fminimum", _) => exact(FMin),
            ("maximum" | "maximumnum" | "fmaximum", _) => exact(FMax),
            ("minnum" | "fmin", _) => extreme(FMin, call.flags),
            ("maxnum" | "fmax", _) => extreme(FMax, call.flags),
            _ => return None,
        })
    }

    fn is_low_mask(&self, value: ValueId) -> bool {
        self.op(value)
            .as_int()
            .and_then(|int| int.to_i64())
            .is_some_and(|mask| mask > 0 && mask & mask.wrapping_add(1) == 0)
    }
}

/// The width of an integer, or of each lane.
fn bits(ty: Type) -> Option<u32> {
    match ty {
        Type::Int(bits) | Type::Vector { element: Scalar::Int(bits), .. } => Some(bits),
        _ => None,
    }
}
