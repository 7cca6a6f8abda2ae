//! A check that has been made, but that no vector may need.

use std::cell::OnceCell;
use std::rc::Rc;

use crate::report::{Check, CheckId};

/// A check that gets an id, and so a place in the result, only when a vector first names it. For `a[i + k]` there is a
/// candidate that `i + k` does not wrap, which stays unused if no pair gains by it. Clones are cheap and share the id.
#[derive(Clone, Debug)]
pub(crate) struct Candidate(Rc<Shared>);

#[derive(Debug)]
struct Shared {
    check: Check,
    id: OnceCell<CheckId>,
}

impl From<Check> for Candidate {
    fn from(check: Check) -> Candidate {
        Candidate(Rc::new(Shared { check, id: OnceCell::new() }))
    }
}

impl Candidate {
    /// The check's id, which `number` gives it on its first use.
    pub fn id(&self, number: impl FnOnce(&Check) -> CheckId) -> CheckId {
        *self.0.id.get_or_init(|| number(&self.0.check))
    }
}
