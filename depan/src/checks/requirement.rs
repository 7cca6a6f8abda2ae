//! A condition on a polynomial that holds or fails on entry to a loop, and its check.
//!
//! Each check of the kinds `no-wrap`, `in-bounds`, `sign`, `unit-stride` and `entered` that is one comparison is written here.

use depan_ir::LoopId;
use depan_scev::{Poly, Scev};

use super::candidate::Candidate;
use super::terms::{TermWriter, apply, reduced};
use crate::access::Names;
use crate::report::{Check, CheckKind, Operator};

/// Requires that a margin is not negative on entry to a loop, or that it is zero.
#[derive(Clone, Debug)]
pub(crate) struct Requirement {
    kind: CheckKind,
    pub id: LoopId,
    pub(super) margin: Poly,
    is_equality: bool,
}

/// What the facts on entry to its loop say of a requirement.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    /// The facts imply the requirement, so it needs no check.
    Known,
    /// Only a check can tell.
    Open,
    /// The facts rule the requirement out, or its margin changes in the loop.
    Unusable,
}

impl Requirement {
    pub fn nonnegative(kind: CheckKind, id: LoopId, margin: &Poly) -> Self {
        Self { kind, id, margin: reduced(margin), is_equality: false }
    }

    pub fn equal(kind: CheckKind, id: LoopId, value: Poly, constant: i64) -> Self {
        Self { kind, id, margin: value - constant, is_equality: true }
    }

    pub fn standing(&self, scev: &mut Scev<'_>) -> Standing {
        if !scev.is_invariant_poly(&self.margin, self.id) {
            return Standing::Unusable;
        }
        let facts = scev.context_before_loop(self.id);
        if scev.implies(&facts, &self.margin) && (!self.is_equality || scev.implies(&facts, &-&self.margin)) {
            Standing::Known
        } else if scev.implies(&facts, &(-&self.margin - 1)) {
            Standing::Unusable
        } else {
            Standing::Open
        }
    }

    /// `None` if the check needs a value that is not known on entry.
    pub fn candidate(&self, scev: &mut Scev<'_>) -> Option<Candidate> {
        let mut writer = TermWriter { scev, id: self.id };
        let condition = if self.is_equality {
            let value = writer.poly(&(self.margin.clone() - self.margin.constant()))?;
            let constant = writer.poly(&(-self.margin.constant()).into())?;
            apply(Operator::Eq, [value, constant])
        } else {
            writer.nonnegative(&self.margin)?
        };
        Some(Candidate::of_condition(self.kind, self.id, condition))
    }

    /// Its [candidate](Self::candidate), with the text.
    pub fn check(&self, scev: &mut Scev<'_>, names: &Names<'_>) -> Option<Check> {
        Some(self.candidate(scev)?.check(names))
    }

    /// The checks that it takes to meet the requirement: one, or none if it is known. `None` if no check can meet it.
    pub fn needed_checks(&self, scev: &mut Scev<'_>, names: &Names<'_>) -> Option<Vec<Check>> {
        match self.standing(scev) {
            Standing::Known => Some(Vec::new()),
            Standing::Open => Some(vec![self.check(scev, names)?]),
            Standing::Unusable => None,
        }
    }

    /// The polynomials that are not negative just when the requirement holds.
    pub fn into_margins(self) -> Vec<Poly> {
        if self.is_equality { vec![-&self.margin, self.margin] } else { vec![self.margin] }
    }
}
