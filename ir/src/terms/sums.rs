//! Sums of products of words, as a person would write them.

use std::fmt::{self, Display, Formatter};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Factor {
    /// Text that needs no brackets in a product.
    Word(String),
    /// The extent of an array that the hidden variable with this node holds. A subscript must not show it.
    Extent(crate::MetadataId),
}

#[derive(Clone, Debug)]
pub(super) struct Term {
    pub coefficient: i128,
    pub factors: Vec<Factor>,
}

/// The terms stay apart and in the order in which they were computed, which tells a member's offset from a subscript's.
#[derive(Clone, Debug, Default)]
pub(super) struct Sum(pub Vec<Term>);

impl Sum {
    pub fn constant(value: i128) -> Self {
        Sum(vec![Term { coefficient: value, factors: Vec::new() }])
    }

    pub fn factor(factor: Factor) -> Self {
        Sum(vec![Term { coefficient: 1, factors: vec![factor] }])
    }

    pub fn word(text: impl Into<String>) -> Self {
        Self::factor(Factor::Word(text.into()))
    }

    pub fn plus(mut self, other: Sum) -> Self {
        self.0.extend(other.0);
        self
    }

    /// `None` if a coefficient gets too large to be meant.
    pub fn times(mut self, factor: i128) -> Option<Self> {
        for term in &mut self.0 {
            term.coefficient =
                term.coefficient.checked_mul(factor).filter(|product| product.unsigned_abs() < 1 << 80)?;
        }
        Some(self)
    }

    /// A sum among the operands stays in brackets, unless the other is an extent.
    pub fn product(self, other: Sum) -> Option<Self> {
        let (left, right) = match (self.as_constant(), other.as_constant()) {
            (_, Some(factor)) => return self.times(factor),
            (Some(factor), _) => return other.times(factor),
            _ if self.has_extent() || other.has_extent() => (self, other),
            _ => (self.as_one_term()?, other.as_one_term()?),
        };
        let mut product = Sum::default();
        for term in &right.0 {
            let mut part = left.clone().times(term.coefficient)?;
            for scaled in &mut part.0 {
                scaled.factors.extend(term.factors.iter().cloned());
            }
            product = product.plus(part);
        }
        Some(product)
    }

    fn as_one_term(&self) -> Option<Self> {
        let combined = self.combined();
        if combined.len() == 1 { Some(Sum(combined)) } else { Some(Sum::word(self.bracketed()?)) }
    }

    fn has_extent(&self) -> bool {
        self.0.iter().flat_map(|term| &term.factors).any(|factor| matches!(factor, Factor::Extent(_)))
    }

    pub fn constant_part(&self) -> i128 {
        self.0.iter().filter(|term| term.factors.is_empty()).map(|term| term.coefficient).sum()
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.combined().iter().all(|term| term.factors.is_empty()).then(|| self.constant_part())
    }

    /// Like terms as one and none that is zero, with the constant last and a positive term first.
    fn combined(&self) -> Vec<Term> {
        let key = |term: &Term| {
            let mut factors = term.factors.clone();
            factors.sort();
            factors
        };
        let mut terms: Vec<Term> = Vec::new();
        for term in &self.0 {
            match terms.iter_mut().find(|like| key(like) == key(term)) {
                Some(like) => like.coefficient += term.coefficient,
                None => terms.push(term.clone()),
            }
        }
        terms.retain(|term| term.coefficient != 0);
        terms.sort_by_key(|term| term.factors.is_empty());
        if let Some(first) = terms.iter().position(|term| term.coefficient > 0) {
            terms[..=first].rotate_right(1);
        }
        terms
    }

    /// The sum as text; `None` if it would show an extent.
    pub fn text(&self) -> Option<String> {
        let combined = Sum(self.combined());
        (!combined.has_extent()).then(|| combined.to_string())
    }

    /// The [text](Self::text), in brackets unless it is one word or number.
    pub fn bracketed(&self) -> Option<String> {
        match &self.combined()[..] {
            [] | [Term { coefficient: 1, .. }] if self.combined().iter().all(|term| term.factors.len() < 2) => {
                self.text()
            }
            [Term { coefficient: 0.., factors }] if factors.is_empty() => self.text(),
            _ => Some(format!("({})", self.text()?)),
        }
    }

    /// Takes out the multiples of a stride, and gives their sum over that. A constant gives up its whole strides.
    pub fn take_multiples(&mut self, stride: &Term) -> Sum {
        let mut quotient = Sum::default();
        self.0.retain_mut(|term| {
            let mut factors = term.factors.clone();
            for factor in &stride.factors {
                let Some(position) = factors.iter().position(|other| other == factor) else { return true };
                factors.remove(position);
            }
            let is_whole = term.coefficient % stride.coefficient == 0;
            if !is_whole && !term.factors.is_empty() {
                return true;
            }
            quotient.0.push(Term { coefficient: term.coefficient / stride.coefficient, factors });
            term.coefficient %= stride.coefficient;
            // The offset of a first member is zero, and still marks its place.
            term.factors.is_empty()
        });
        quotient
    }
}

impl Display for Sum {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (position, Term { coefficient, factors }) in self.0.iter().enumerate() {
            let signs = if position == 0 { ["", "-"] } else { [" + ", " - "] };
            let size = (coefficient.abs() != 1 || factors.is_empty()).then(|| coefficient.abs().to_string());
            let words = factors
                .iter()
                .filter_map(|factor| if let Factor::Word(word) = factor { Some(word.clone()) } else { None });
            write!(
                f,
                "{}{}",
                signs[usize::from(*coefficient < 0)],
                size.into_iter().chain(words).collect::<Vec<_>>().join("*")
            )?;
        }
        f.write_str(if self.0.is_empty() { "0" } else { "" })
    }
}
