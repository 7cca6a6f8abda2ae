//! Intervals of unbounded integers, which tell whether an operation on words can overflow.

use depan::Int;

/// The least and the greatest value of a number.
#[derive(Clone)]
pub(super) struct Range {
    pub least: Int,
    pub greatest: Int,
}

impl Range {
    pub fn of_type(bits: u32, signed: bool) -> Self {
        let least = if signed { -Int::pow2(bits - 1) } else { Int::ZERO };
        Range { greatest: &least + &Int::pow2(bits) - 1, least }
    }

    /// The range of a sum, difference or product. Each has its extremes where both operands have theirs.
    pub fn of_operation(operation: fn(&Int, &Int) -> Int, left: &Range, right: &Range) -> Self {
        let mut corners = [
            operation(&left.least, &right.least),
            operation(&left.least, &right.greatest),
            operation(&left.greatest, &right.least),
            operation(&left.greatest, &right.greatest),
        ];
        corners.sort();
        let [least, _, _, greatest] = corners;
        Range { least, greatest }
    }

    pub fn covers(&self, other: &Range) -> bool {
        self.least <= other.least && other.greatest <= self.greatest
    }

    pub fn clamped_to(self, limits: &Range) -> Self {
        let clamp = |value: Int| value.clamp(limits.least.clone(), limits.greatest.clone());
        Range { least: clamp(self.least), greatest: clamp(self.greatest) }
    }
}
