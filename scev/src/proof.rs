//! Proofs, and conclusions that rest on conditions. A client can read both and make neither.

use depan_ir::ValueId;

use crate::expr::ExprId;
use crate::integer::Poly;
use crate::sign::Sign;

/// Where a no-wrap proof comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Source {
    /// The ranges of the operands, under the guards.
    Ranges,
    /// The loop's trip count or exit test bounds the counter.
    Induction,
    /// Flags on the way to a use at which poison would be undefined.
    Flags,
    /// Executed accesses lie in one object, which is smaller than half the address space.
    Allocation,
}

impl Source {
    /// Its name in explanations.
    pub fn name(self) -> &'static str {
        match self {
            Source::Ranges => "constant ranges",
            Source::Induction => "induction over the trip count",
            Source::Flags => "IR flags",
            Source::Allocation => "allocation bounds",
        }
    }
}

/// A proof that an expression does not wrap at an instruction.
///
/// Only the core makes one. A client can take one apart:
///
/// ```
/// # use depan_scev::NoWrap;
/// fn point_of(proof: NoWrap) -> depan_ir::ValueId {
///     let NoWrap { .. } = proof;
///     proof.point()
/// }
/// ```
///
/// It cannot move one to another point:
///
/// ```compile_fail,E0451
/// # use depan_scev::NoWrap;
/// fn moved(proof: NoWrap, point: depan_ir::ValueId) -> NoWrap {
///     NoWrap { point, ..proof }
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NoWrap {
    source: Source,
    expression: ExprId,
    sign: Option<Sign>,
    point: ValueId,
}

impl NoWrap {
    pub(crate) fn new(source: Source, expression: ExprId, sign: Option<Sign>, point: ValueId) -> Self {
        Self { source, expression, sign, point }
    }

    /// Where the proof comes from.
    pub fn source(self) -> Source {
        self.source
    }

    /// What does not wrap.
    pub fn expression(self) -> ExprId {
        self.expression
    }

    /// The reading in which the operation at the root of the expression does not wrap. `None` if the proof is about
    /// the offset of an address from one execution to another.
    pub fn sign(self) -> Option<Sign> {
        self.sign
    }

    /// The instruction at whose executions the proof holds.
    pub fn point(self) -> ValueId {
        self.point
    }
}

/// A client's type for a test that is made at run time. [`Conditional::accept`] takes nothing else in exchange for its
/// conclusion.
pub trait RuntimeCheck {}

/// A conclusion that holds under some conditions. As a rule, each is a polynomial that must not be negative.
///
/// A client gets the conclusion by turning each condition into a check:
///
/// ```
/// # use depan_scev::symbolic::{Conditional, RuntimeCheck};
/// # use depan_scev::{Address, Poly};
/// struct NotNegative(Poly);
/// impl RuntimeCheck for NotNegative {}
///
/// fn with_checks(conditional: Conditional<Address>) -> Option<(Address, Vec<NotNegative>)> {
///     conditional.accept(|margin| Some(NotNegative(margin.clone())))
/// }
/// ```
///
/// It cannot answer a condition with something that is no check:
///
/// ```compile_fail,E0277
/// # use depan_scev::symbolic::Conditional;
/// # use depan_scev::Address;
/// fn ignoring_conditions(conditional: Conditional<Address>) -> Option<Address> {
///     Some(conditional.accept(|_| Some(()))?.0)
/// }
/// ```
///
/// Nor with a list of checks, which might be empty:
///
/// ```compile_fail,E0277
/// # use depan_scev::symbolic::{Conditional, RuntimeCheck};
/// # use depan_scev::{Address, Poly};
/// # struct NotNegative(Poly);
/// # impl RuntimeCheck for NotNegative {}
/// fn without_checks(conditional: Conditional<Address>) -> Option<Address> {
///     Some(conditional.accept(|_| Some(Vec::<NotNegative>::new()))?.0)
/// }
/// ```
///
/// Nor can it reach past the conditions:
///
/// ```compile_fail,E0616
/// # use depan_scev::symbolic::Conditional;
/// # use depan_scev::Address;
/// fn without_conditions(conditional: Conditional<Address>) -> Address {
///     conditional.conclusion
/// }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Conditional<T, Condition = Poly> {
    conclusion: T,
    conditions: Vec<Condition>,
}

impl<T, Condition> Conditional<T, Condition> {
    pub(crate) fn new(conclusion: T, conditions: Vec<Condition>) -> Self {
        Self { conclusion, conditions }
    }

    /// Drops the conditions that the core has proved.
    pub(crate) fn without(mut self, is_proved: impl Fn(&Condition) -> bool) -> Self {
        self.conditions.retain(|condition| !is_proved(condition));
        self
    }

    /// The conclusion with one check for each condition, or `None` if `check_for` has none for some condition. Each
    /// check has to imply its condition. [`Scev::discharge`](crate::Scev::discharge) drops those that need no check.
    pub fn accept<Check: RuntimeCheck>(
        self,
        check_for: impl FnMut(&Condition) -> Option<Check>,
    ) -> Option<(T, Vec<Check>)> {
        let checks = self.conditions.iter().map(check_for).collect::<Option<_>>()?;
        Some((self.conclusion, checks))
    }

    /// The conclusion, if it has no conditions.
    pub fn unconditional(self) -> Option<T> {
        self.conditions.is_empty().then_some(self.conclusion)
    }
}
