//! What the offsets of a pair say before any fact is added to its system.
//!
//! # Why "independent" is sound
//!
//! Where the core has shown that the offsets do not wrap, two instances overlap only if their rows are equal and their
//! bytes meet. The system would have each of those as a constraint, and one of them alone may have no solution:
//!
//! - The range of the difference misses it, as in `s.a[i]` and `s.b[j]`.
//! - The difference is a constant plus a multiple of this level's distance, which must then be one of a few values. With
//!   `a[i][j]` and `a[i][k]` that is 0, so only a deeper level can have an overlap. With `a[i]` and `a[i + 3]` it is 3, so
//!   only this level can, and in one order. Two subscripts that ask for different distances leave none.
//!
//! A deeper level shares more symbols between the instances, which only takes solutions away.

use depan_scev::symbolic::{Executions, Nearby};
use depan_scev::{Poly, Scev, Symbol};
use depan_solver::Int;

use super::decision::Test;
use super::pair::Pair;
use super::shortcuts::Shortcut;

/// Two instances of one level.
pub(super) struct Comparison<'m> {
    pub executions: Executions<'m, Nearby<'m>>,
    /// Each as its own instance reads it.
    pub sizes: [Poly; 2],
}

impl<'m> Comparison<'m> {
    pub fn new(scev: &'m Scev<'m>, pair: &'m Pair<'m>, level: usize) -> Self {
        let [a, b] = &pair.sides;
        let executions =
            Executions::of_accesses(scev, [a.address, b.address], [a.size, b.size], pair.common.same_iteration(level));
        let sizes = [a.size.clone(), executions.model().second(b.size)];
        Self { executions, sizes }
    }

    /// [`Shortcut::OnlyAt`] does not tell whether such instances run, so it is given only to one who is short of steps.
    pub fn shortcut(&self, pair: &Pair<'_>, level: usize, is_short: impl FnOnce() -> bool) -> Option<Shortcut> {
        let found = self.shortcut_without_wraps(pair, level)?;
        if matches!(found, Shortcut::OnlyAt(_)) && !is_short() {
            return None;
        }
        self.executions.compare_offsets_by_ranges()?.is_zero().then_some(found)
    }

    fn shortcut_without_wraps(&self, pair: &Pair<'_>, level: usize) -> Option<Shortcut> {
        let (model, [a, b]) = (self.executions.model(), &pair.sides);
        let meeting = [Int::ONE - a.size.as_constant()?, b.size.as_constant()? - 1];
        let (rows, bytes) = match pair.shared_shape(model) {
            Some((x, y)) => (x.rows.iter().zip(&y.rows[..]), (&x.bytes, &y.bytes)),
            None => ([].iter().zip(&[][..]), (a.offset, b.offset)),
        };
        let counter = (level < pair.common.last_level()).then(|| Symbol::counter(pair.common.loops[level]));
        let mut pinned = None;
        for ((first, second), [least, most]) in rows.map(|row| (row, [Int::ZERO; 2])).chain([(bytes, meeting)]) {
            // The range of a product is too wide to be worth finding.
            if !first.is_linear() || !second.is_linear() {
                continue;
            }
            let gap = first - model.second(second);
            let range = model.interval(&gap);
            if range.low.is_some_and(|low| low > most) || range.high.is_some_and(|high| high < least) {
                return Some(Shortcut::Never(Test::Ranges));
            }
            if let (Some(counter), [(monomial, step), _]) = (counter, gap.terms())
                && monomial[..] == [counter]
                && let stepped = Poly::term(&[counter], step.clone())
                && gap.terms() == (&stepped - model.second(&stepped)).terms()
            {
                // The least and the greatest multiple of the step that the gap can make up for.
                let (low, high) = (least - gap.constant(), most - gap.constant());
                let (low, high) = (low.div_ceil(&step.abs()), high.div_floor(&step.abs()));
                if low > high {
                    return Some(Shortcut::Never(Test::Divisibility));
                } else if low == high {
                    let distance = if step.is_negative() { low } else { -low };
                    if pinned.get_or_insert_with(|| distance.clone()) != &distance {
                        return Some(Shortcut::Never(Test::EqualStrides));
                    }
                }
            }
        }
        Some(match pinned?.to_i64().filter(|&distance| distance != i64::MIN)? {
            0 => Shortcut::OnlyDeeper,
            distance => Shortcut::OnlyAt(distance),
        })
    }
}
