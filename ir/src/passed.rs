//! What all callers of a function pass for an argument. The function keeps it, and `program` works it out.

use crate::GlobalId;

/// A global variable by its name, and its module if no other can name it.
pub(crate) type Variable = (Option<usize>, Box<str>);

/// What is passed for one argument.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Passed {
    /// A bit for each argument whose object is another.
    pub apart: u64,
    /// The only global variables that it may point into.
    pub variables: Option<Vec<Variable>>,
    /// The members of `variables` that the function's own module names.
    pub globals: Vec<GlobalId>,
    /// Whether it is on the stack or comes from `malloc`, and so not from `new`.
    pub is_from_c: bool,
    /// The least and the greatest constant.
    pub constants: Option<(i64, i64)>,
}
