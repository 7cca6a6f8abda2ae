//! Decides whether the steps of a chain form one reduction.
//!
//! # Why the terms can be regrouped
//!
//! Every value in the loop that depends on the phi has to be a [step](super::steps), so a partial value feeds nothing but the
//! next partial value. All steps that take a term use one associative operator. So the terms can be combined in any
//! grouping, provided that the code after the loop sees only their [total](super::results).

use depan_ir::{Flags, Op, ValueId};
use itertools::Itertools;

use super::bits::width_of;
use super::body::Body;
use super::chain::{Chain, Partials, Purpose};
use super::operators::Operator;
use super::steps::{Step, step};
use crate::report::ReductionOperator;
use crate::report::ReductionOperator::{Add, And, AnyOf, FAdd, FMul, Mul, Or, Xor};

/// The flags that speak of one grouping of the terms.
const GROUPING_FLAGS: Flags =
    Flags::NSW.union(Flags::NUW).union(Flags::DISJOINT).union(Flags::NNEG).union(Flags::SAME_SIGN);

/// All that depends on a value in a loop, as one accumulation.
pub(super) struct Reduction {
    pub operator: ReductionOperator,
    /// Whether regrouping may change a floating-point result, and the flags do not allow that.
    pub needs_reassociation: bool,
    /// Whether a step has a flag such as `nsw`, which another grouping may break.
    pub needs_flags_dropped: bool,
    pub partials: Partials,
    /// How many low bits every step keeps, if that is fewer than the phi has.
    pub kept_bits: Option<u32>,
    /// The stores among the partial values that write whatever reaches them, and choose no minimum or maximum.
    pub stores: Vec<ValueId>,
}

impl Reduction {
    /// Recognizes the reduction that starts at a header phi with these `next_values`, or at a load with none.
    pub fn starting_at(body: &Body<'_>, start: ValueId, next_values: &[ValueId], purpose: Purpose<'_>) -> Option<Self> {
        let chain = Chain::new(body, start, next_values, purpose)?;
        let steps = Steps::of(&chain)?;
        let operator = steps.operator()?;
        if !steps.treat_nan_alike(&chain) || !steps.conversions_suit(operator) {
            return None;
        }
        let whole_width = width_of(body.function[start].ty);
        Some(Self {
            operator,
            needs_reassociation: steps.rounds || steps.combining.iter().any(|(_, step)| step.needs_reassociation),
            needs_flags_dropped: chain.members.iter().any(|&member| relies_on_grouping(&chain, member)),
            kept_bits: steps.narrowest(operator).filter(|&bits| Some(bits) < whole_width),
            stores: steps.stores,
            partials: chain.members,
        })
    }
}

/// The steps of a chain, by kind.
#[derive(Default)]
struct Steps {
    /// The members that take a term, with their operators.
    combining: Vec<(ValueId, Operator)>,
    /// The values from outside the loop that may replace a partial value.
    replacements: Vec<ValueId>,
    /// The fewest bits that a [`Step::Narrow`] keeps.
    narrowed_to: Option<u32>,
    /// The fewest bits that a [`Step::Mask`] keeps.
    masked_to: Option<u32>,
    resizes: bool,
    rounds: bool,
    stores: Vec<ValueId>,
}

impl Steps {
    /// `None` if a member is no step.
    fn of(chain: &Chain<'_>) -> Option<Self> {
        let mut steps = Self::default();
        for &member in chain.members.iter().skip(1) {
            match step(chain, member)? {
                Step::Pass => {}
                Step::Combine(operator) => steps.combining.push((member, operator)),
                Step::Replace(invariant) => steps.replacements.push(invariant),
                Step::Resize => steps.resizes = true,
                Step::Narrow(bits) => steps.narrowed_to = fewer(steps.narrowed_to, Some(bits)),
                Step::Mask(bits) => steps.masked_to = fewer(steps.masked_to, Some(bits)),
                Step::Round => steps.rounds = true,
                Step::Store => steps.stores.push(member),
            }
        }
        Some(steps)
    }

    /// The one operator of all steps.
    fn operator(&self) -> Option<ReductionOperator> {
        // With a single replacement and no terms, it only matters whether any iteration has made the replacement.
        if !self.replacements.is_empty() {
            let is_any_of = self.combining.is_empty() && self.replacements.iter().all_equal();
            return is_any_of.then_some(AnyOf);
        }
        if self.combining.is_empty() {
            return self.masked_to.is_some().then_some(And);
        }
        self.combining.iter().map(|(_, operator)| operator.name).all_equal_value().ok()
    }

    /// Whether all steps do the same with a NaN, or none can meet one.
    fn treat_nan_alike(&self, chain: &Chain<'_>) -> bool {
        self.combining.iter().map(|(_, operator)| operator.on_nan).all_equal()
            || self.combining.iter().all(|&(member, _)| chain.flags(member).contains(Flags::NO_NANS))
    }

    /// Whether the terms can be regrouped across the changes of width and precision.
    fn conversions_suit(&self, operator: ReductionOperator) -> bool {
        // With these operators the low bits of a result depend only on the low bits of the operands.
        let is_modular = matches!(operator, Add | Mul | And | Or | Xor);
        // These operators round anyway, and rounding once more counts as reassociation.
        let is_rounding = matches!(operator, FAdd | FMul);
        let changes_bits = self.resizes || self.narrowed_to.is_some() || self.masked_to.is_some();
        (is_modular || !changes_bits) && (is_rounding || !self.rounds)
    }

    /// The fewest low bits that any step keeps. In a reduction by `and`, a mask is just one more term.
    fn narrowest(&self, operator: ReductionOperator) -> Option<u32> {
        if operator == And { self.narrowed_to } else { fewer(self.narrowed_to, self.masked_to) }
    }
}

/// The lesser of two numbers of bits, where `None` stands for all bits.
fn fewer(first: Option<u32>, second: Option<u32>) -> Option<u32> {
    first.into_iter().chain(second).min()
}

/// Whether a member makes a promise about its result that need not hold in another grouping of the terms.
fn relies_on_grouping(chain: &Chain<'_>, member: ValueId) -> bool {
    let has_range = matches!(chain.body.op(member), Op::Call(call) if call.attributes.result.range.is_some());
    has_range || chain.flags(member).intersects(GROUPING_FLAGS)
}
