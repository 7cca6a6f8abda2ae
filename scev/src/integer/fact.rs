//! One thing that is known of some polynomials.

use super::Poly;

/// A disjunction of conjunctions of `polynomial >= 0`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fact(Form);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Form {
    /// One case of one polynomial, as most facts are.
    Row(Poly),
    Cases(Vec<Vec<Poly>>),
}

impl Fact {
    /// `poly >= 0`
    pub fn nonnegative(poly: Poly) -> Fact {
        Fact(Form::Row(poly))
    }

    /// In at least one of `cases`, no polynomial is negative.
    pub(crate) fn one_of(mut cases: Vec<Vec<Poly>>) -> Fact {
        match &mut cases[..] {
            [case] if case.len() == 1 => Fact::nonnegative(case.swap_remove(0)),
            _ => Fact(Form::Cases(cases)),
        }
    }

    /// The cases of which one holds, each a list of polynomials that are not negative.
    pub fn cases(&self) -> impl ExactSizeIterator<Item = &[Poly]> + Clone {
        let count = if let Form::Cases(cases) = &self.0 { cases.len() } else { 1 };
        (0..count).map(|position| match &self.0 {
            Form::Row(row) => std::slice::from_ref(row),
            Form::Cases(cases) => &cases[position],
        })
    }

    /// The polynomial, if the fact is just that it is not negative.
    pub fn as_row(&self) -> Option<&Poly> {
        if let Form::Row(row) = &self.0 { Some(row) } else { None }
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = &Poly> {
        self.cases().flatten()
    }

    /// Gives `take` each polynomial of a fact that has one case, and returns any other fact.
    pub(crate) fn into_rows(self, mut take: impl FnMut(Poly)) -> Option<Fact> {
        match self.0 {
            Form::Row(row) => take(row),
            Form::Cases(cases) if cases.len() == 1 => cases.into_iter().flatten().for_each(take),
            Form::Cases(_) => return Some(self),
        }
        None
    }
}
