//! Polynomials modulo a power of two: `4 * wrap(x, 2^62)` is `4 * x` modulo 2^64.

use depan_solver::Int;

use super::Prover;
use crate::integer::{Definition, Poly, Symbol};

impl Prover<'_> {
    /// A polynomial congruent to `poly`, without the wraps that the modulus hides and with small coefficients.
    pub(crate) fn reduced(&self, mut poly: Poly, modulus: &Int) -> Poly {
        if poly.symbols().any(Symbol::is_derived) {
            poly = self.without_hidden_wraps(&poly, modulus);
        }
        let half = modulus.shr(1);
        let centred = |coefficient: &Int| {
            if coefficient.abs() < half || *coefficient == 1 {
                coefficient.clone()
            } else {
                (coefficient + &half).mod_floor(modulus) - &half
            }
        };
        poly.with_coefficients(centred)
    }

    fn without_hidden_wraps(&self, poly: &Poly, modulus: &Int) -> Poly {
        const MAX_TERMS: usize = 48;
        let mut pending: Vec<_> = poly.all_terms().collect();
        let mut finished = Vec::with_capacity(pending.len());
        while let Some((monomial, coefficient)) = pending.pop() {
            let hidden = monomial.iter().find_map(|&symbol| match self.definition(symbol) {
                Definition::Wrap { value, modulus: period, .. } if (period * &coefficient).is_multiple_of(modulus) => {
                    Some((monomial.without(symbol)?, value))
                }
                _ => None,
            });
            let has_room = pending.len() + finished.len() < MAX_TERMS;
            match hidden {
                Some((rest, value)) if has_room => pending.extend((Poly::term(&rest, coefficient) * value).all_terms()),
                _ => finished.push((monomial, coefficient)),
            }
        }
        Poly::collect(finished)
    }
}
