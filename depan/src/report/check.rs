//! Run-time checks and their conditions.

use std::sync::Arc;

use depan_ir::{GlobalId, LoopId, ValueId};
use depan_solver::Int;

/// A condition that can be evaluated on entry to a loop. Its id is its position in the analysis.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Check {
    /// What it asks.
    pub kind: CheckKind,
    /// The id of the loop; `None` for the function.
    pub in_loop: Option<LoopId>,
    /// The condition, for people.
    pub text: String,
    /// The condition, for programs.
    pub condition: Term,
}

/// A leaf of a condition that only a callee has.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Outsider {
    /// The unsigned address of a global.
    #[non_exhaustive]
    Global {
        /// The global.
        global: GlobalId,
        /// As an operand is written.
        name: String,
    },
    /// What a load in a callee would read on entry to the check's loop.
    #[non_exhaustive]
    Load {
        /// The symbol of that callee.
        function: String,
        /// The name of the load there.
        name: String,
        /// Where it reads, in terms of the caller.
        address: Term,
        /// How many bytes it reads.
        bytes: u64,
        /// Whether they are read as a signed number.
        signed: bool,
    },
}

/// What a run-time check asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum CheckKind {
    /// Two byte ranges are apart.
    NoOverlap,
    /// A subscript stays in its row.
    InBounds,
    /// A stride keeps elements apart.
    NonzeroStride,
    /// An index or offset does not wrap.
    NoWrap,
    /// Two accesses that move along together do not meet within the lanes of a plan, or in different iterations.
    Distance,
    /// A step, a stride or a first index has the usual sign.
    Sign,
    /// A stride is one.
    UnitStride,
    /// The loop is not left at once, or runs as far as a load that a later check reads.
    Entered,
    /// Memory that the loop reloads holds the value that the loop starts with.
    Reloaded,
}

/// A tree over unbounded integers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Term {
    /// A constant.
    Constant(Int),
    /// An SSA value that is defined on entry to the check's loop; a pointer is its unsigned address. In a check that
    /// only plans use, it may also be a load in the loop, which stands for what it would read on entry.
    Value {
        /// The value.
        value: ValueId,
        /// Whether it is read as a signed number.
        signed: bool,
    },
    /// What only a callee has, and so is no value of the function. Only the check of a parallel plan has any.
    Outsider(Box<Outsider>),
    /// An operation: a comparison or division has two operands, the others two or more. Copies share them.
    Apply(Operator, Arc<[Term]>),
}

/// An operation on unbounded integers; a truth value is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each does what its name says")]
pub enum Operator {
    And,
    Or,
    Eq,
    Ne,
    Lt,
    Le,
    Add,
    Mul,
    FloorDiv,
    Min,
    Max,
}

names! {
    CheckKind {
        NoOverlap "no-overlap", InBounds "in-bounds", NonzeroStride "nonzero-stride", NoWrap "no-wrap",
        Distance "distance", Sign "sign", UnitStride "unit-stride", Entered "entered", Reloaded "reloaded"
    }
    Operator {
        And "and", Or "or", Eq "eq", Ne "ne", Lt "lt", Le "le", Add "add", Mul "mul", FloorDiv "floordiv", Min "min",
        Max "max"
    }
}

impl Outsider {
    /// How the callee writes it as an operand.
    pub fn name(&self) -> &str {
        match self {
            Outsider::Global { name, .. } | Outsider::Load { name, .. } => name,
        }
    }
}

impl Term {
    /// Whether one of its leaves is an [`Outsider`].
    pub fn has_outsider(&self) -> bool {
        match self {
            Term::Constant(_) | Term::Value { .. } => false,
            Term::Outsider(_) => true,
            Term::Apply(_, operands) => operands.iter().any(Term::has_outsider),
        }
    }

    /// Its value, with 1 for true and 0 for false. `value_of` gives each SSA value, read as a signed number or not.
    /// `None` if that gives none, a divisor is zero, or it has an [outsider](crate::Outsider).
    pub fn evaluate(&self, value_of: &dyn Fn(ValueId, bool) -> Option<Int>) -> Option<Int> {
        let (operator, operands) = match self {
            Term::Constant(constant) => return Some(constant.clone()),
            Term::Value { value, signed } => return value_of(*value, *signed),
            Term::Outsider(_) => return None,
            Term::Apply(operator, operands) => (operator, operands),
        };
        let truth = |holds: bool| Int::from(i64::from(holds));
        let mut values = operands.iter().map(|operand| operand.evaluate(value_of));
        let first = values.next()??;
        values.try_fold(first, |a, b| {
            let b = b?;
            Some(match operator {
                Operator::And => truth(!a.is_zero() && !b.is_zero()),
                Operator::Or => truth(!a.is_zero() || !b.is_zero()),
                Operator::Eq => truth(a == b),
                Operator::Ne => truth(a != b),
                Operator::Lt => truth(a < b),
                Operator::Le => truth(a <= b),
                Operator::Add => a + b,
                Operator::Mul => a * b,
                Operator::FloorDiv => (!b.is_zero()).then(|| a.div_floor(&b))?,
                Operator::Min => a.min(b),
                Operator::Max => a.max(b),
            })
        })
    }
}
