//! A check that has been found, but that no vector may need.

use std::cell::OnceCell;
use std::rc::Rc;

use depan_ir::LoopId;

use crate::access::Names;
use crate::report::{Check, CheckId, CheckKind, Term};

/// A check that gets an id, and so a place in the result, only when a vector first names it. For `a[i + k]` there is a
/// candidate that `i + k` does not wrap, which stays unused if no pair gains by it. Clones are cheap and share the id.
#[derive(Clone, Debug)]
pub(crate) struct Candidate(Rc<Shared>);

#[derive(Debug)]
struct Shared {
    form: Form,
    id: OnceCell<CheckId>,
}

#[derive(Debug)]
enum Form {
    /// It has a text of its own.
    Written(Check),
    /// Its text is its condition. Finding the source's names takes long, so that waits until the check is needed.
    Condition { kind: CheckKind, in_loop: LoopId, condition: Term },
}

impl From<Check> for Candidate {
    fn from(check: Check) -> Candidate {
        Candidate::new(Form::Written(check))
    }
}

impl Candidate {
    fn new(form: Form) -> Candidate {
        Candidate(Rc::new(Shared { form, id: OnceCell::new() }))
    }

    pub fn of_condition(kind: CheckKind, in_loop: LoopId, condition: Term) -> Candidate {
        Candidate::new(Form::Condition { kind, in_loop, condition })
    }

    pub fn condition(&self) -> &Term {
        match &self.0.form {
            Form::Written(Check { condition, .. }) | Form::Condition { condition, .. } => condition,
        }
    }

    pub fn check(&self, names: &Names<'_>) -> Check {
        match &self.0.form {
            Form::Written(check) => check.clone(),
            Form::Condition { kind, in_loop, condition } => names.check(*kind, *in_loop, condition.clone()),
        }
    }

    /// The check's id, which `number` gives it on its first use.
    pub fn id(&self, names: &Names<'_>, number: impl FnOnce(Check) -> CheckId) -> CheckId {
        *self.0.id.get_or_init(|| number(self.check(names)))
    }
}
