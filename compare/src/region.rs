//! Sets of distance vectors: the form in which both analysers' answers are compared.
//!
//! A distance is the iteration of the pair's second instruction in the text less that of its first, whichever runs
//! first. So one set holds the dependences in both orders.

use depan::{AccessId, Analyser, Analysis, Dependence, Direction, PairAnswer, Vector};

/// The integers from `min` to `max`; never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub min: i128,
    pub max: i128,
}

impl Span {
    /// Its ends stand for infinity.
    pub const ALL: Self = Self { min: -i128::MAX, max: i128::MAX };
    pub const NEGATIVE: Self = Self { max: -1, ..Self::ALL };
    pub const ZERO: Self = Self::only(0);
    pub const POSITIVE: Self = Self { min: 1, ..Self::ALL };

    pub const fn only(distance: i128) -> Self {
        Self { min: distance, max: distance }
    }

    pub fn negated(self) -> Self {
        Self { min: -self.max, max: -self.min }
    }

    pub fn intersection(self, other: Self) -> Option<Self> {
        let (min, max) = (self.min.max(other.min), self.max.min(other.max));
        (min <= max).then_some(Self { min, max })
    }

    /// The integers below it, and those above.
    pub fn complement(self) -> impl Iterator<Item = Self> {
        let below = (self.min > Self::ALL.min).then(|| Self { max: self.min - 1, ..Self::ALL });
        below.into_iter().chain((self.max < Self::ALL.max).then(|| Self { min: self.max + 1, ..Self::ALL }))
    }
}

/// A box of distance vectors: one span for each common loop, outermost first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region(pub Vec<Span>);

impl Region {
    pub fn uniform(span: Span, depth: usize) -> Self {
        Self(vec![span; depth])
    }

    /// The same with `span` at `level`.
    pub fn with(&self, level: usize, span: Span) -> Self {
        let mut changed = self.clone();
        changed.0[level] = span;
        changed
    }

    pub fn negated(&self) -> Self {
        Self(self.0.iter().map(|span| span.negated()).collect())
    }

    pub fn intersection(&self, other: &Self) -> Option<Self> {
        self.0.iter().zip(&other.0).map(|(a, &b)| a.intersection(b)).collect::<Option<_>>().map(Self)
    }

    pub fn contains(&self, distances: impl Iterator<Item = i128>) -> bool {
        self.0.iter().zip(distances).all(|(span, distance)| (span.min..=span.max).contains(&distance))
    }

    /// Whether each of its vectors is in one of `cover`.
    pub fn is_covered_by(&self, cover: &[Region]) -> bool {
        let mut pending = vec![(self.clone(), 0)];
        while let Some((mut rest, next)) = pending.pop() {
            let overlap = (next..cover.len()).find_map(|index| Some((index, rest.intersection(&cover[index])?)));
            let Some((index, overlap)) = overlap else { return false };
            for (level, inside) in overlap.0.into_iter().enumerate() {
                let outside = inside.complement().filter_map(|span| span.intersection(rest.0[level]));
                pending.extend(outside.map(|span| (rest.with(level, span), index + 1)));
                rest.0[level] = inside;
            }
        }
        true
    }

    fn of_vector(vector: &Vector) -> Self {
        let span = |(level, direction): (usize, &Direction)| match (vector.distance[level], direction) {
            (Some(distance), _) => Span::only(distance.into()),
            (None, Direction::Less) if vector.carrying_level() == Some(level) => {
                Span { min: vector.min_distance.unwrap_or(1).max(1).into(), ..Span::ALL }
            }
            (None, Direction::Less) => Span::POSITIVE,
            (None, Direction::Equal) => Span::ZERO,
            (None, Direction::Greater) => Span::NEGATIVE,
            (None, Direction::Any) => Span::ALL,
        };
        Self(vector.direction.iter().enumerate().map(span).collect())
    }
}

/// What depan says of two accesses, in both orders.
pub struct Answer {
    first: AccessId,
    pub dependences: Vec<Dependence>,
    /// Why an input dependence was dropped. As in LLVM, two reads have none if they could not meet should one write.
    pub apart_if_written: Option<&'static str>,
}

impl Answer {
    pub fn new(analyser: &Analyser<'_>, analysis: &Analysis, first: AccessId, second: AccessId) -> Self {
        let mut dependences = match analysis.pair(first, second) {
            PairAnswer::Dependent(dependences) => dependences,
            // With all pairs in scope, a pair is untested only if one of its accesses cannot run.
            _ => Vec::new(),
        };
        let apart_if_written = if dependences.is_empty() { None } else { analyser.apart_if_written(first, second) };
        if apart_if_written.is_some() {
            dependences.clear();
        }
        Self { first, dependences, apart_if_written }
    }

    /// The distances that it keeps; with `assume_checks`, those that no run-time check removes.
    pub fn regions(&self, assume_checks: bool) -> Vec<Region> {
        let mut regions = Vec::new();
        for dependence in &self.dependences {
            for vector in dependence.vectors.iter().filter(|vector| !assume_checks || vector.unless.is_empty()) {
                let region = Region::of_vector(vector);
                if dependence.sink == self.first {
                    regions.push(region.negated());
                }
                if dependence.source == self.first {
                    regions.push(region);
                }
            }
        }
        regions
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn covering_agrees_with_enumeration() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut region = || {
            let mut span = || Span { min: random.i128(-2..=0), max: random.i128(0..=2) };
            Region(vec![span(), span(), span()])
        };
        let mut covered = 0;
        for _ in 0..2000 {
            let target = region();
            let cover = [region(), region(), region(), region()];
            let mut points = target.0.iter().map(|span| span.min..=span.max).multi_cartesian_product();
            let expected = points.all(|point| cover.iter().any(|part| part.contains(point.iter().copied())));
            assert_eq!(target.is_covered_by(&cover), expected, "{target:?} {cover:?}");
            covered += usize::from(expected);
        }
        assert!((100..1900).contains(&covered), "{covered}");
    }

    #[test]
    fn the_three_signs_cover_everything() {
        let signs = [Span::NEGATIVE, Span::ZERO, Span::POSITIVE].map(|span| Region(vec![span]));
        assert!(Region(vec![Span::ALL]).is_covered_by(&signs));
        assert!(!Region(vec![Span::ALL]).is_covered_by(&signs[1..]));
    }
}
