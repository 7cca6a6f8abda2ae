//! A check that has been made, but that no pair may have used yet.

use std::cell::OnceCell;
use std::rc::Rc;

use crate::report::Check;

/// A check that pairs may come to use. It is cheap to copy, and gets an id on its first use.
#[derive(Clone, Debug)]
pub(crate) struct Offer(Rc<(Check, OnceCell<usize>)>);

impl From<Check> for Offer {
    fn from(check: Check) -> Offer {
        Offer(Rc::new((check, OnceCell::new())))
    }
}

impl Offer {
    pub fn check(&self) -> &Check {
        &self.0.0
    }

    /// Its id, which `number` gives it on its first use.
    pub fn id(&self, number: impl FnOnce(&Check) -> usize) -> usize {
        *self.0.1.get_or_init(|| number(self.check()))
    }
}
