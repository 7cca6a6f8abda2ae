//! Subscripts and trip counts as trees, which are built only when they are asked for.

use depan_scev::{ExprId, Kind, Poly, Scev, Sign};
use depan_solver::Int;

use super::footprint::Footprint;

/// A value modulo 2<sup>`width`</sup>: the tree behind a text such as `{4,+,1}<%loop>`. It borrows nothing.
///
/// ```
/// use depan::scev::{Kind, Sign};
///
/// // for (long i = 4; i < 100; i++) a[i] = 0;
/// let module = depan::ir::parse("
///     define void @clear(ptr %a) {
///     entry:
///       br label %loop
///     loop:
///       %i = phi i64 [ 4, %entry ], [ %next, %loop ]
///       %p = getelementptr i64, ptr %a, i64 %i
///       store i64 0, ptr %p
///       %next = add i64 %i, 1
///       %more = icmp slt i64 %next, 100
///       br i1 %more, label %loop, label %done
///     done:
///       ret void
///     }")?;
/// let function = &module.functions[0];
/// let flow = depan::ir::ControlFlow::new(function);
/// let mut analyser = depan::Analyser::new(&module, function, &flow, &Default::default());
/// let analysis = analyser.analyse();
/// let store = analysis.access_ids().next().unwrap();
/// let around = analysis[store].in_loop.unwrap();
///
/// let count = analyser.backedge_taken_count(around).unwrap();
/// assert_eq!(count.constant(Sign::Unsigned), Some(95.into()));
///
/// let index = &analyser.subscripts(store)[0].index;
/// assert_eq!(index.kind, Kind::Recurrence(around));
/// let start_and_step: Vec<_> = index.operands.iter().filter_map(|part| part.constant(Sign::Signed)).collect();
/// assert_eq!(start_and_step, [4, 1].map(depan::Int::from));
/// # Ok::<(), depan::ir::ParseError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Expression {
    /// The operation at its root.
    pub kind: Kind,
    /// The operands of that.
    pub operands: Vec<Expression>,
    /// Its width in bits.
    pub width: u32,
}

/// A [`Subscript`](crate::Subscript) as trees.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SubscriptExpression {
    /// The size of the dimension in elements; `None` for the outermost.
    pub dimension: Option<Expression>,
    /// The index.
    pub index: Expression,
}

impl Expression {
    /// Its value when it is read with `sign`, if it is a constant. A trip count is unsigned.
    pub fn constant(&self, sign: Sign) -> Option<Int> {
        let Kind::Constant(value) = &self.kind else { return None };
        Some(sign.wrap(value, self.width))
    }

    pub(crate) fn of(scev: &Scev<'_>, id: ExprId) -> Self {
        let root = scev.expr(id);
        let operands = root.operands().iter().map(|&operand| Self::of(scev, operand)).collect();
        Self { kind: root.kind().clone(), operands, width: root.width() }
    }

    fn of_poly(scev: &mut Scev<'_>, poly: &Poly, width: u32) -> Option<Self> {
        scev.lower(poly, width).map(|id| Self::of(scev, id))
    }
}

impl SubscriptExpression {
    /// The validated subscripts of a footprint.
    pub(crate) fn all(scev: &mut Scev<'_>, footprint: &Footprint) -> Option<Vec<Self>> {
        let shape = footprint.subscripts.validated();
        let mut tree = |poly| Expression::of_poly(scev, poly, footprint.address.width());
        let mut subscripts = Vec::new();
        for (position, index) in shape.indices().iter().enumerate() {
            let dimension = if position == 0 { None } else { Some(tree(&shape.dimensions()[position - 1])?) };
            subscripts.push(Self { dimension, index: tree(index)? });
        }
        Some(subscripts)
    }
}
