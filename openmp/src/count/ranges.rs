//! The ranges of the integers in a loop's header, as the SCEV core knows them.

use depan_ir::ValueId;
use depan_scev::{Context, End, ExprId, Int, Poly, Scev, Sign};

/// Wide enough for any sum of the values in a header.
const EXACT_WIDTH: u32 = 128;

/// The integers from `min` to `max`.
#[derive(Clone)]
pub(super) struct Range {
    pub min: Int,
    pub max: Int,
}

impl Range {
    pub fn of_type(sign: Sign, width: u32) -> Self {
        Self { min: sign.limit(End::Min, width), max: sign.limit(End::Max, width) }
    }

    pub fn negated(self) -> Self {
        Self { min: -self.max, max: -self.min }
    }

    pub fn magnitude(&self) -> Int {
        self.min.abs().max(self.max.abs())
    }
}

/// An integer of the header, and what is known of it at the loop's test.
#[derive(Clone)]
pub(super) struct Quantity {
    pub value: Poly,
    pub range: Range,
}

impl Quantity {
    pub fn negated(self) -> Self {
        Self { value: -self.value, range: self.range.negated() }
    }
}

/// Asks the core about the values at a loop's test. What holds whenever the test runs holds when it first does.
pub(super) struct Ranges<'r, 's> {
    pub scev: &'r mut Scev<'s>,
    /// The branch of the test.
    pub at: ValueId,
    pub context: Context,
}

impl Ranges<'_, '_> {
    pub fn of_value(&mut self, value: ValueId, sign: Sign) -> Option<Quantity> {
        let expression = self.scev.expression(value)?;
        self.of_expression(expression, sign)
    }

    pub fn of_expression(&mut self, expression: ExprId, sign: Sign) -> Option<Quantity> {
        let width = self.scev.expr(expression).width();
        if width >= EXACT_WIDTH {
            return None;
        }
        let extended = self.scev.extended(expression, sign, EXACT_WIDTH, self.at);
        let value = self.scev.integer_of(extended, Sign::Signed, &self.context);
        let range = self.narrowed(&value, Range::of_type(sign, width));
        Some(Quantity { value, range })
    }

    /// The part of a known range that the facts at the test leave for a value.
    pub fn narrowed(&self, value: &Poly, known: Range) -> Range {
        let bound = |end: End| self.scev.bound(&self.context, value, end);
        Range {
            min: bound(End::Min).into_iter().fold(known.min, Int::max),
            max: bound(End::Max).into_iter().fold(known.max, Int::min),
        }
    }
}
