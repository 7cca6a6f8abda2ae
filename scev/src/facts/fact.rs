//! One thing that is known of some polynomials.

use crate::integer::Poly;

/// Why a fact holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Origin {
    /// A branch that was taken, `llvm.assume`, or a division that was executed.
    Guard,
    /// A flag of a value that is not poison.
    Flag,
    /// The count of a loop or of one of its exits.
    TripCount,
    /// An argument from one iteration to the next.
    Induction,
    /// Executed accesses lie in one object.
    Allocation,
    /// Nothing proves it: it is a condition that a client has undertaken to check.
    Assumed,
}

/// A disjunction of conjunctions of `polynomial >= 0`, with its origin.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fact {
    form: Form,
    origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Form {
    /// One case of one polynomial, as most facts are.
    Row(Poly),
    Cases(Vec<Vec<Poly>>),
}

impl Fact {
    /// `poly >= 0`
    pub(crate) fn nonnegative(origin: Origin, poly: Poly) -> Fact {
        Fact { form: Form::Row(poly), origin }
    }

    /// In at least one of `cases`, no polynomial is negative.
    pub(crate) fn one_of(origin: Origin, mut cases: Vec<Vec<Poly>>) -> Fact {
        match &mut cases[..] {
            [case] if case.len() == 1 => Fact::nonnegative(origin, case.swap_remove(0)),
            _ => Fact { form: Form::Cases(cases), origin },
        }
    }

    /// Why the fact holds.
    pub fn origin(&self) -> Origin {
        self.origin
    }

    /// The cases of which one holds, each a list of polynomials that are not negative.
    pub fn cases(&self) -> impl ExactSizeIterator<Item = &[Poly]> + Clone {
        let count = if let Form::Cases(cases) = &self.form { cases.len() } else { 1 };
        (0..count).map(|position| match &self.form {
            Form::Row(row) => std::slice::from_ref(row),
            Form::Cases(cases) => &cases[position],
        })
    }

    /// The polynomial, if the fact is just that it is not negative.
    pub fn as_row(&self) -> Option<&Poly> {
        if let Form::Row(row) = &self.form { Some(row) } else { None }
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = &Poly> {
        self.cases().flatten()
    }

    /// Gives `take` each polynomial of a fact that has one case, and returns any other fact.
    pub(crate) fn into_rows(self, mut take: impl FnMut(Poly)) -> Option<Fact> {
        match self.form {
            Form::Row(row) => take(row),
            Form::Cases(cases) if cases.len() == 1 => {
                for row in cases.into_iter().flatten() {
                    take(row);
                }
            }
            Form::Cases(_) => return Some(self),
        }
        None
    }
}
