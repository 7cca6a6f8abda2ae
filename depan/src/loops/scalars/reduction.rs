//! Recognizes reductions: every value in the loop that depends on the phi must be a step of one accumulation.

use depan_ir::{BinaryOp, Call, CastOp, Flags, FloatOp, Op, Predicate, Type, Value, ValueId};
use itertools::Itertools;

use super::body::Body;
use super::branches::Choices;
use super::results::{Accumulation, Partials, Uses, bits_read, width_of};
use crate::report::ReductionOperator::*;
use crate::report::{RecurrenceKind, ReductionOperator};

/// A longer chain is not examined, so that a loop with many phis costs no more than this for each.
const MAX_CHAIN: usize = 4096;

/// The flags that speak of one grouping of the terms.
const GROUPING_FLAGS: Flags =
    Flags::NSW.union(Flags::NUW).union(Flags::DISJOINT).union(Flags::NNEG).union(Flags::SAME_SIGN);

/// What one member of the chain does to a partial value.
#[derive(Clone, Copy)]
enum Step {
    /// Passes one on, or is the comparison of a minimum or maximum.
    Pass,
    Combine(Operator),
    /// Passes one on, or replaces it with this invariant.
    Choose(ValueId),
    /// Changes its width, and keeps at least the bits of the phi.
    Resize,
    /// Keeps only this many low bits. If it does so with a mask, it is also an `and`.
    Narrow {
        bits: u32,
        is_mask: bool,
    },
    /// Takes it to another floating-point type.
    Round,
    Store,
}

#[derive(Clone, Copy)]
struct Operator {
    name: ReductionOperator,
    needs_reassociation: bool,
    on_nan: OnNan,
}

/// What a step makes of a NaN. Minima that differ in this are different operators: `minimumnum(minimum(s, a), b)`
/// starts afresh after each NaN in `a`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OnNan {
    Propagates,
    TakesTheOther,
    KeepsPartial,
    TakesTerm,
}

fn exact(name: ReductionOperator) -> Step {
    Step::Combine(Operator { name, needs_reassociation: false, on_nan: OnNan::Propagates })
}

fn rounding(name: ReductionOperator, flags: Flags) -> Step {
    Step::Combine(Operator { name, needs_reassociation: !flags.contains(Flags::REASSOC), on_nan: OnNan::Propagates })
}

/// A minimum or maximum. Unless it `is_total`, its result depends on the order of NaNs and signed zeros.
fn extreme(name: ReductionOperator, flags: Flags, on_nan: OnNan, is_total: bool) -> Step {
    let needs_reassociation = !is_total && !flags.contains(Flags::NO_NANS | Flags::NO_SIGNED_ZEROS);
    Step::Combine(Operator { name, needs_reassociation, on_nan })
}

/// The predicate of an `fcmp`, if it is one of order.
pub(super) fn float_order<'v>(comparison: &'v Value<'_>) -> Option<&'v str> {
    let predicates = ["olt", "ole", "ult", "ule", "ogt", "oge", "ugt", "uge"];
    comparison.text.split_whitespace().find(|word| predicates.contains(word))
}

/// Recognizes `phi`, whose values on the back edges are `next`, and gives its partial values.
pub(super) fn recognize(
    body: &Body<'_>,
    uses: &Uses<'_>,
    phi: ValueId,
    next: &[ValueId],
) -> Option<(RecurrenceKind, Partials)> {
    let Reduction { kind, partials, kept_bits, .. } = accumulate(body, phi, next, None)?;
    Accumulation { body, uses, phi, partials: &partials, kept_bits }.has_one_result().then_some((kind, partials))
}

/// All that depends on a value in a loop, as one accumulation.
pub(super) struct Reduction {
    pub kind: RecurrenceKind,
    pub partials: Partials,
    /// See [`Accumulation::kept_bits`].
    pub kept_bits: Option<u32>,
    /// The stores of partial values.
    pub stores: Vec<ValueId>,
}

/// Recognizes the accumulation that starts from `phi`, which may also be a load, and has `next` among its values. With
/// `choices` it may have the steps that only a plan can describe: branches, stores and changes of precision.
pub(super) fn accumulate(
    body: &Body<'_>,
    phi: ValueId,
    next: &[ValueId],
    choices: Option<&Choices<'_>>,
) -> Option<Reduction> {
    let chain = Chain::new(body, phi, next, choices)?;
    let steps: Vec<_> =
        chain.members.iter().skip(1).map(|&member| Some((member, chain.step(member)?))).collect::<Option<_>>()?;
    let combining = || {
        steps.iter().filter_map(
            |&(member, step)| if let Step::Combine(operator) = step { Some((member, operator)) } else { None },
        )
    };
    let chosen = || steps.iter().filter_map(|step| if let Step::Choose(value) = step.1 { Some(value) } else { None });
    let has_mask = steps.iter().any(|(_, step)| matches!(step, Step::Narrow { is_mask: true, .. }));
    let operator = match combining().map(|(_, operator)| operator.name).chain(chosen().map(|_| AnyOf)).all_equal_value()
    {
        Ok(operator) => operator,
        Err(None) if has_mask => And,
        Err(_) => return None,
    };
    let treats_nan_alike = combining().map(|(_, operator)| operator.on_nan).all_equal()
        || combining().all(|(member, _)| chain.flags(member).contains(Flags::NO_NANS));
    if !chosen().all_equal() || !treats_nan_alike {
        return None;
    }

    // With these operators the low bits of a result depend only on the low bits of the operands.
    let is_modular = matches!(operator, Add | Mul | And | Or | Xor);
    let mut kept_bits = None;
    for &(_, step) in &steps {
        match step {
            Step::Narrow { is_mask: true, .. } if operator == And => {}
            Step::Narrow { bits, .. } if is_modular => kept_bits = Some(bits.min(kept_bits.unwrap_or(bits))),
            Step::Narrow { .. } | Step::Resize if !is_modular => return None,
            Step::Round if !matches!(operator, FAdd | FMul) => return None,
            _ => {}
        }
    }
    let kept_bits = kept_bits.filter(|&bits| Some(bits) < width_of(body.function[phi].ty));
    let needs_reassociation = combining().any(|(_, operator)| operator.needs_reassociation)
        || steps.iter().any(|step| matches!(step.1, Step::Round));
    let needs_flags_dropped = chain.members.iter().any(|&member| {
        chain.flags(member).intersects(GROUPING_FLAGS)
            || matches!(chain.op(member), Op::Call(call) if call.attributes.result.range.is_some())
    });
    let stores = steps.iter().filter(|step| matches!(step.1, Step::Store)).map(|step| step.0).collect();
    let kind = RecurrenceKind::Reduction { operator, needs_reassociation, needs_flags_dropped };
    Some(Reduction { kind, partials: chain.members, kept_bits, stores })
}

/// A phi, and then all that depends on it in the loop through operands.
struct Chain<'a> {
    body: &'a Body<'a>,
    phi: ValueId,
    next: &'a [ValueId],
    members: Partials,
    choices: Option<&'a Choices<'a>>,
}

impl<'a> Chain<'a> {
    fn new(body: &'a Body<'a>, phi: ValueId, next: &'a [ValueId], choices: Option<&'a Choices<'a>>) -> Option<Self> {
        let mut members = Partials::from_iter([phi]);
        let mut visited = 0;
        while let Some(&member) = members.get_index(visited) {
            visited += 1;
            let users = body.links.users(member);
            if members.len() + users.len() > MAX_CHAIN {
                return None;
            }
            members
                .extend(users.into_iter().filter(|user| choices.is_none_or(|choices| !choices.noted.contains(user))));
            // What a branch on a partial value chooses depends on it too.
            if let Some(choice) = choices.and_then(|choices| choices.made_by(member)) {
                members.extend(std::iter::once(choice.result).chain(choice.store));
            }
        }
        next.iter().all(|value| members.contains(value)).then_some(Self { body, phi, next, members, choices })
    }

    fn op(&self, value: ValueId) -> &'a Op<'a> {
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

    /// The flags of a member. A NaN makes a select poison through its comparison too.
    fn flags(&self, member: ValueId) -> Flags {
        match *self.op(member) {
            Op::Select { flags, condition, .. } if let Op::Float { flags: compared, .. } = *self.op(condition) => {
                flags | compared & Flags::NO_NANS
            }
            Op::Binary { flags, .. } | Op::Float { flags, .. } | Op::Cast { flags, .. } => flags,
            Op::ICmp { flags, .. } | Op::Select { flags, .. } => flags,
            Op::Call(ref call) => call.flags,
            _ => self
                .choices
                .and_then(|choices| choices.of(member))
                .map_or(Flags::empty(), |choice| self.flags(choice.condition)),
        }
    }

    fn step(&self, member: ValueId) -> Option<Step> {
        let value = &self.body.function[member];
        if let Some(step) = self.choices.and_then(|choices| self.step_of_plan(choices, member)) {
            return step;
        }
        match value.op {
            Op::Binary { op, lhs, rhs, .. } => match (op, self.only(&[lhs, rhs])?) {
                (BinaryOp::Add, _) | (BinaryOp::Sub, 0) => Some(exact(Add)),
                (BinaryOp::Mul, _) | (BinaryOp::Shl, 0) => Some(exact(Mul)),
                (BinaryOp::And, _) if let Some(bits) = bits_read(self.body.function, member) => {
                    Some(Step::Narrow { bits, is_mask: true })
                }
                (BinaryOp::And, _) => Some(exact(And)),
                (BinaryOp::Or, _) => Some(exact(Or)),
                (BinaryOp::Xor, _) => Some(exact(Xor)),
                _ => None,
            },
            // A comparison may serve only as the condition of minima and maxima, which `select` checks.
            Op::ICmp { .. } | Op::Float { op: FloatOp::Cmp, .. } => {
                let is_extreme = |&user: &ValueId| match *self.op(user) {
                    _ if self.choices.is_some_and(|choices| choices.noted.contains(&user)) => true,
                    Op::Select { condition, .. } => condition == member && self.min_max(user).is_some(),
                    Op::Branch { .. } => self.choices.is_some(),
                    _ => false,
                };
                (!self.next.contains(&member) && self.body.links.users(member).iter().all(is_extreme))
                    .then_some(Step::Pass)
            }
            Op::Float { op, flags, lhs, rhs, .. } => match (op, self.only(&[lhs, rhs])?) {
                (FloatOp::Add, _) | (FloatOp::Sub, 0) => Some(rounding(FAdd, flags)),
                (FloatOp::Mul, _) => Some(rounding(FMul, flags)),
                _ => None,
            },
            Op::Cast { op: CastOp::Trunc | CastOp::ZExt | CastOp::SExt, .. } => {
                let whole = width_of(self.body.function[self.phi].ty)?;
                let narrowed = bits_read(self.body.function, member).filter(|&bits| bits < whole);
                Some(narrowed.map_or(Step::Resize, |bits| Step::Narrow { bits, is_mask: false }))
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
            // A vectorized inner loop starts from a vector with the partial value in its first lane. From two lanes, a
            // choice that is made lane by lane could take it twice.
            Op::Pure(ref operands) if value.opcode() == "insertelement" => {
                let is_first = self.op(*operands.get(2)?).as_int()?.to_i64() == Some(0);
                let is_scalar = !matches!(self.body.function[self.phi].ty, Type::Vector { .. });
                (is_scalar && is_first && self.only(operands)? == 1).then_some(Step::Pass)
            }
            _ => None,
        }
    }

    /// `None` if the member is of no kind that only plans have.
    fn step_of_plan(&self, choices: &Choices<'_>, member: ValueId) -> Option<Option<Step>> {
        let is_compared = || {
            self.body.links.users(member).iter().all(|&user| matches!(self.op(user), Op::ICmp { .. }))
                && !self.next.contains(&member)
        };
        if let Some(choice) = choices.of(member).filter(|choice| self.has(choice.condition)) {
            // A store that is skipped leaves what was loaded.
            let arms = choice.arms.map(|arm| arm.unwrap_or(self.phi));
            return Some(self.chosen_extreme(member, choice.condition, arms));
        }
        Some(match *self.op(member) {
            Op::Branch { .. } => choices.made_by(member).map(|_| Step::Pass),
            Op::Store { ref access, .. } => (!self.has(access.pointer)).then_some(Step::Store),
            Op::Cast { op: CastOp::ZExt | CastOp::SExt, .. } if is_compared() => Some(Step::Pass),
            // Unoptimized code widens a `bool` for `|=`, and compares the result with zero.
            Op::ICmp { predicate: Predicate::Ne, lhs, rhs, .. }
                if self.is_bit(lhs) && self.op(rhs).as_int().and_then(|int| int.to_i64()) == Some(0) =>
            {
                Some(Step::Narrow { bits: 1, is_mask: false })
            }
            Op::Pure(_) if matches!(self.body.function[member].opcode(), "fpext" | "fptrunc") => Some(Step::Round),
            _ => return None,
        })
    }

    /// Whether a value is a bitwise operation on two widened bits.
    fn is_bit(&self, value: ValueId) -> bool {
        let is_widened = |operand: ValueId| matches!(*self.op(operand), Op::Cast { op: CastOp::ZExt, value, .. } if self.body.function[value].ty == Type::Int(1));
        matches!(*self.op(value), Op::Binary { op: BinaryOp::And | BinaryOp::Or | BinaryOp::Xor, lhs, rhs, .. } if is_widened(lhs) && is_widened(rhs))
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
        let Op::Select { condition, if_true, if_false, .. } = *self.op(select) else { return None };
        self.chosen_extreme(select, condition, [if_true, if_false])
    }

    /// The same for any `member` that takes one of two values by a condition.
    fn chosen_extreme(&self, member: ValueId, condition: ValueId, [if_true, if_false]: [ValueId; 2]) -> Option<Step> {
        use Predicate::*;
        self.only(&[if_true, if_false])?;
        let [lhs, rhs] = self.op(condition).operands()[..] else { return None };
        // Unoptimized code widens small integers to compare them.
        let (extension, lhs, rhs) = match (self.op(lhs), self.op(rhs)) {
            (
                &Op::Cast { op: op @ (CastOp::ZExt | CastOp::SExt), value: lhs, .. },
                &Op::Cast { op: other, value: rhs, .. },
            ) if op == other
                && self.choices.is_some()
                && self.body.function[lhs].ty == self.body.function[if_true].ty =>
            {
                (Some(op), lhs, rhs)
            }
            _ => (None, lhs, rhs),
        };
        let same = |a: ValueId, b: ValueId| {
            a == b || !self.has(a) && !self.has(b) && self.choices.is_some_and(|choices| choices.are_equal(a, b))
        };
        let is_swapped = same(lhs, if_false) && same(rhs, if_true);
        if !(is_swapped || same(lhs, if_true) && same(rhs, if_false)) {
            return None;
        }
        match *self.op(condition) {
            Op::ICmp { predicate, .. } => match if is_swapped { predicate.swapped() } else { predicate } {
                Slt | Sle if extension == Some(CastOp::ZExt) => Some(exact(UMin)),
                Sgt | Sge if extension == Some(CastOp::ZExt) => Some(exact(UMax)),
                Slt | Sle => Some(exact(SMin)),
                Sgt | Sge => Some(exact(SMax)),
                Ult | Ule => Some(exact(UMin)),
                Ugt | Uge => Some(exact(UMax)),
                Eq | Ne => None,
            },
            Op::Float { op: FloatOp::Cmp, .. } => {
                let predicate = float_order(&self.body.function[condition])?;
                let on_nan = if self.has(if predicate.starts_with('u') { if_true } else { if_false }) {
                    OnNan::KeepsPartial
                } else {
                    OnNan::TakesTerm
                };
                let name = if predicate.contains('l') != is_swapped { FMin } else { FMax };
                Some(extreme(name, self.flags(member), on_nan, false))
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
            ("minimum" | "fminimum", _) => extreme(FMin, call.flags, OnNan::Propagates, true),
            ("maximum" | "fmaximum", _) => extreme(FMax, call.flags, OnNan::Propagates, true),
            ("minimumnum", _) => extreme(FMin, call.flags, OnNan::TakesTheOther, true),
            ("maximumnum", _) => extreme(FMax, call.flags, OnNan::TakesTheOther, true),
            ("minnum" | "fmin", _) => extreme(FMin, call.flags, OnNan::TakesTheOther, false),
            ("maxnum" | "fmax", _) => extreme(FMax, call.flags, OnNan::TakesTheOther, false),
            _ => return None,
        })
    }
}
