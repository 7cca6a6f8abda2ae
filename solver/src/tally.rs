//! Counts the limits on a variable, which tell whether its projection is exact and how many rows it makes.

/// One value for the lower side of a variable, and one for the upper.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sides<T> {
    pub lower: T,
    pub upper: T,
}

/// How one row limits a variable.
#[derive(Clone, Copy)]
pub(crate) struct Limit {
    /// Whether the row limits the variable from below, and from above.
    pub sides: Sides<bool>,
    /// Whether the coefficient is not ±1.
    pub is_steep: bool,
    /// Whether the row's range is too short to be sure of a multiple of the coefficient.
    pub is_narrow: bool,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub rows: u32,
    lower: u32,
    upper: u32,
    /// Constraints counted in both `lower` and `upper`.
    two_sided: u32,
    steep_lower: u32,
    steep_upper: u32,
    pub narrow: u32,
    /// The steep two-sided rows that are not narrow.
    roomy: u32,
}

impl Tally {
    #[inline(always)]
    pub fn count_row(&mut self, Limit { sides, is_steep, is_narrow }: Limit) {
        self.rows += 1;
        self.count_bounds(sides);
        if is_steep {
            self.steep_lower += u32::from(sides.lower);
            self.steep_upper += u32::from(sides.upper);
            self.narrow += u32::from(is_narrow);
            self.roomy += u32::from(sides.lower && sides.upper && !is_narrow);
        }
    }

    #[inline(always)]
    pub fn count_bounds(&mut self, Sides { lower, upper }: Sides<bool>) {
        self.lower += u32::from(lower);
        self.upper += u32::from(upper);
        self.two_sided += u32::from(lower && upper);
    }

    /// Whether each pair of a steep lower and a steep upper limit is the two ends of one roomy row.
    #[inline]
    pub fn is_exact(&self) -> bool {
        u64::from(self.steep_lower) * u64::from(self.steep_upper) == u64::from(self.roomy)
    }

    /// How many more rows the projection makes than it removes, before any merging.
    #[inline]
    pub fn growth(&self) -> i64 {
        let both = i64::from(self.two_sided);
        i64::from(self.lower) * i64::from(self.upper) - both * (both + 1) / 2 - i64::from(self.rows)
    }

    /// Least for the projection that loses least, and then makes the fewest rows.
    #[inline]
    pub fn rank(&self) -> (bool, u32, i64) {
        (!self.is_exact(), self.narrow, self.growth())
    }
}
