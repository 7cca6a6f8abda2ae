//! A nest as its author would write it.

/// One of the arguments `n`, `m` and `p`.
pub(super) type Size = usize;
pub(super) const SIZES: usize = 3;
pub(super) const ARRAYS: usize = 3;
pub(super) const SCALARS: usize = 3;

/// A sum of loop indices, at most one size, and a constant.
#[derive(Clone, Default)]
pub(super) struct Sum {
    /// The depth of a loop around it, and the coefficient of that loop's index.
    pub indices: Vec<(usize, i128)>,
    pub size: Option<Size>,
    pub constant: i128,
}

#[derive(Clone)]
pub(super) enum Subscript {
    Affine(Sum),
    /// The position that [`Statement::Advance`] moves.
    Cursor,
    /// The low bits of what an array holds at this position.
    Loaded(usize, Sum),
}

#[derive(Clone)]
pub(super) struct Element {
    pub array: usize,
    pub row: Option<Sum>,
    pub column: Subscript,
}

#[derive(Clone)]
pub(super) enum Expression {
    Constant(i128),
    Load(Element),
    Scalar(usize),
    Index(Sum),
    /// The index divided by a size, which is undefined where that is zero.
    Quotient(Sum, Size),
    /// `3 * first + second`, so that the order of two updates shows in the result.
    Blend(Box<[Expression; 2]>),
    Product(Box<[Expression; 2]>),
    Greater(Box<[Expression; 2]>),
}

#[derive(Clone)]
pub(super) enum Condition {
    Indices(depan_ir::Predicate, Sum, Sum),
    IsPositive(Expression),
}

/// How a compiler has written the test of a loop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LoopForm {
    TestsFirst,
    /// A guard, and a test after each iteration.
    Rotated,
    /// The same without the guard, so that it runs at least once.
    TestsLast,
    /// A guard, and a second counter that runs down to zero, as flang writes it.
    CountsDown,
}

/// Its index runs through `low..high`, from the end if the step is negative.
#[derive(Clone)]
pub(super) struct Loop {
    pub low: Sum,
    pub high: Sum,
    /// A second upper bound, as a band matrix has.
    pub also_below: Option<Sum>,
    pub step: i128,
    pub form: LoopForm,
    pub body: Vec<Statement>,
}

#[derive(Clone)]
pub(super) enum Statement {
    Store(Element, Expression),
    Assign(usize, Expression),
    Advance,
    /// A `memset` of two elements.
    Clear(Element),
    If(Condition, [Vec<Statement>; 2]),
    Loop(Loop),
}

/// The position of the cursor among the variables, after the scalars.
pub(super) const CURSOR: usize = SCALARS;

/// Whether some statements assign a variable.
pub(super) fn assigns(statements: &[Statement], variable: usize) -> bool {
    statements.iter().any(|statement| match statement {
        Statement::Assign(scalar, _) => *scalar == variable,
        Statement::Advance => variable == CURSOR,
        Statement::If(_, arms) => arms.iter().any(|arm| assigns(arm, variable)),
        Statement::Loop(lp) => assigns(&lp.body, variable),
        Statement::Store(..) | Statement::Clear(_) => false,
    })
}
