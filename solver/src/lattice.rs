//! Finds an integer direction in which a polyhedron is thin, by lattice basis reduction.
//!
//! If row `a` takes values over a width `w`, then the form `Σ (a·x / w)²` describes an ellipsoid that matches the
//! polyhedron to within a factor that depends only on the number of rows. Reducing the integer lattice under that form
//! (Lenstra, Lenstra and Lovász) gives a basis whose last coordinate crosses the ellipsoid in nearly the fewest
//! hyperplanes. Only the speed of the search depends on this module: any direction of finite width is correct.

use rug::Integer;

use crate::budget::{Budget, Stop};
use crate::linear::Terms;
use crate::problem::Row;
use crate::{Int, Linear};

/// A basis of the integer lattice, kept together with its inverse.
struct Basis {
    /// For each basis vector, the value that each weighted row takes on it.
    images: Vec<Vec<Integer>>,
    /// For each basis vector, the coordinate along it as a function of the original variables.
    coordinates: Vec<Vec<Integer>>,
}

/// A thin direction among the combinations of `rows`, of which there is at least one, each with a finite range.
pub(crate) fn thin_direction(rows: &[Row], dimension: usize, budget: &mut Budget) -> Result<Terms, Stop> {
    budget.charge(dimension.saturating_mul(dimension + 2 * rows.len()))?;
    let mut basis = Basis::weighted(rows, dimension);
    basis.drop_unbounded_directions(budget)?;
    basis.reduce(budget)?;
    let mut direction = Linear::default();
    for (variable, coefficient) in basis.coordinates.swap_remove(basis.images.len() - 1).into_iter().enumerate() {
        direction.add_term(variable, &Int::from(coefficient));
    }
    Ok(direction.terms)
}

impl Basis {
    /// The standard basis, with each row scaled by a power of two so that all have about the same width.
    fn weighted(rows: &[Row], dimension: usize) -> Basis {
        let width_bits = |row: &Row| row.range.width().map_or(0, |width| width.bit_length());
        let widest = rows.iter().map(width_bits).max().unwrap_or(0);
        let mut images = vec![vec![Integer::new(); rows.len()]; dimension];
        for (position, row) in rows.iter().enumerate() {
            for (variable, coefficient) in &row.terms {
                images[*variable][position] = coefficient.to_integer() << (widest - width_bits(row));
            }
        }
        let unit = |axis| (0..dimension).map(|variable| Integer::from(variable == axis)).collect();
        Basis { images, coordinates: (0..dimension).map(unit).collect() }
    }

    fn swap(&mut self, first: usize, second: usize) {
        self.images.swap(first, second);
        self.coordinates.swap(first, second);
    }

    /// Subtracts `factor` times vector `source` from vector `target`.
    fn subtract(&mut self, target: usize, factor: &Integer, source: usize, budget: &mut Budget) -> Result<(), Stop> {
        budget.charge_wide(4 + self.images[source].len() + self.coordinates.len(), self.bits(source))?;
        let [changed, subtracted] = self.images.get_disjoint_mut([target, source]).expect("two different vectors");
        for (entry, other) in changed.iter_mut().zip(subtracted) {
            *entry -= factor * &*other;
        }
        let [added, changed] = self.coordinates.get_disjoint_mut([target, source]).expect("two different vectors");
        for (entry, other) in changed.iter_mut().zip(added) {
            *entry += factor * &*other;
        }
        Ok(())
    }

    fn bits(&self, vector: usize) -> u32 {
        self.images[vector].iter().map(Integer::significant_bits).max().unwrap_or(0)
    }

    /// Brings the images to echelon form and drops those that are 0, along which no row changes. The coordinates of
    /// the vectors that remain are combinations of the rows, so each has a finite range.
    fn drop_unbounded_directions(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        let mut rank = 0;
        for row in 0..self.images[0].len() {
            for other in rank + 1..self.images.len() {
                while !self.images[other][row].is_zero() {
                    let quotient = Integer::from(&self.images[rank][row] / &self.images[other][row]);
                    if !quotient.is_zero() {
                        self.subtract(rank, &quotient, other, budget)?;
                    }
                    self.swap(rank, other);
                }
            }
            rank += usize::from(self.images.get(rank).is_some_and(|image| !image[row].is_zero()));
        }
        self.images.truncate(rank);
        Ok(())
    }

    /// LLL reduction with factor 3/4, in integers throughout.
    fn reduce(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        let GramSchmidt { mut volumes, mut overlaps } = self.gram_schmidt(budget)?;
        let mut k = 1;
        while k < self.images.len() {
            budget.charge_wide(8 + 4 * self.images.len(), volumes[k].significant_bits())?;
            for j in (0..k).rev() {
                let (quotient, remainder) = overlaps[k][j].div_rem_round_ref(&volumes[j + 1]).into();
                if Integer::is_zero(&quotient) {
                    continue;
                }
                self.subtract(k, &quotient, j, budget)?;
                let (earlier, later) = overlaps.split_at_mut(k);
                later[0][j] = remainder;
                for (entry, other) in later[0].iter_mut().zip(&earlier[j]) {
                    *entry -= &quotient * other;
                }
            }
            let overlap = overlaps[k][k - 1].clone();
            let swapped =
                (Integer::from(&volumes[k - 1] * &volumes[k + 1]) + &overlap * &overlap).div_exact(&volumes[k]);
            if Integer::from(&swapped * 4) >= Integer::from(&volumes[k] * 3) {
                k += 1;
                continue;
            }
            self.swap(k - 1, k);
            overlaps.swap(k - 1, k);
            overlaps[k - 1].pop();
            for later in &mut overlaps[k + 1..] {
                let old = later[k].clone();
                later[k] = (Integer::from(&volumes[k + 1] * &later[k - 1]) - &overlap * &old).div_exact(&volumes[k]);
                later[k - 1] = (old * &swapped + &overlap * &later[k]).div_exact(&volumes[k + 1]);
            }
            overlaps[k].push(overlap);
            volumes[k] = swapped;
            k = (k - 1).max(1);
        }
        Ok(())
    }

    fn gram_schmidt(&self, budget: &mut Budget) -> Result<GramSchmidt, Stop> {
        let mut volumes = vec![Integer::from(1)];
        let mut overlaps: Vec<Vec<Integer>> = Vec::new();
        for (k, image) in self.images.iter().enumerate() {
            budget.charge_wide((k + 1) * (image.len() + 2 * k), self.bits(k).max(volumes[k].significant_bits()))?;
            let mut row: Vec<Integer> = Vec::new();
            for j in 0..=k {
                let mut product = Integer::from(Integer::dot(image.iter().zip(&self.images[j])));
                for (i, other) in overlaps.get(j).unwrap_or(&row).iter().enumerate() {
                    product = (product * &volumes[i + 1] - &row[i] * other).div_exact(&volumes[i]);
                }
                if j < k { row.push(product) } else { volumes.push(product) }
            }
            overlaps.push(row);
        }
        Ok(GramSchmidt { volumes, overlaps })
    }
}

/// The Gram–Schmidt data of a basis, scaled to integers.
struct GramSchmidt {
    /// `volumes[k]` is the squared volume spanned by the first `k` vectors.
    volumes: Vec<Integer>,
    /// `overlaps[k][j] / volumes[j + 1]` is the component of vector `k` along orthogonalized vector `j`, for `j < k`.
    overlaps: Vec<Vec<Integer>>,
}
