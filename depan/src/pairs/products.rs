//! Products of symbols in a linear system.
//!
//! A polynomial is factored as `n·a + rest`, and `n·a` becomes a variable with what is true of any product of integers:
//! it is zero if a factor is, it is `±n` for `a = ±1`, and otherwise it is at least twice as far out. That is enough
//! to see that a column index below `n` cannot make up for a different row.

use depan_scev::symbolic::Model;
use depan_scev::{Poly, Symbol};
use depan_solver::{Int, Linear};

/// A variable that stands for `factor · rest`.
pub(super) struct Product {
    pub variable: usize,
    pub factor: Linear,
    pub rest: Linear,
}

#[derive(Default)]
pub(super) struct Products(pub Vec<Product>);

/// `constant + Σ coefficient · part`
pub(super) fn combination(constant: Int, parts: &[(&Linear, Int)]) -> Linear {
    let mut sum = Linear::constant(constant);
    parts.iter().for_each(|(part, coefficient)| sum.add_scaled(part, coefficient));
    sum
}

impl Products {
    pub fn linear(&mut self, model: &mut Model<'_>, poly: &Poly) -> Linear {
        let nonlinear = || poly.terms().iter().filter(|term| term.0.len() > 1);
        let merit = |&symbol: &Symbol| {
            let uses = nonlinear().filter(|term| term.0.contains(&symbol)).count();
            (model.is_shared(symbol) && symbol.as_counter().is_none(), uses)
        };
        let Some(symbol) = nonlinear().flat_map(|term| term.0.iter().copied()).max_by_key(merit) else {
            return model.linear(poly);
        };
        let (quotient, remainder) = poly.split(symbol);
        // A constant that would spoil the common factor stays outside the product.
        let scale = quotient.content();
        let stray = quotient.constant().mod_floor(&scale);
        let rest = self.linear(model, &quotient.map_coefficients(|coefficient| coefficient.div_floor(&scale)));
        let mut sum = self.linear(model, &(remainder + Poly::term(&[symbol], stray)));
        let product = Product { variable: model.fresh_variable(), factor: model.linear(&symbol.into()), rest };
        product.relax(model, symbol);
        sum.add_term(product.variable, &scale);
        self.0.push(product);
        sum
    }
}

impl Product {
    fn relax(&self, model: &mut Model<'_>, symbol: Symbol) {
        let (range, product) = (model.symbol_interval(symbol), Linear::variable(self.variable));
        let sides =
            [(1, range.low.clone(), range.high.clone()), (-1, range.high.map(|high| -high), range.low.map(|low| -low))];
        // A row is a constant, and the coefficients of the factor, the rest and the product.
        let row = |constant: i64, factor: i64, rest: i64, product: i64| {
            (Int::from(constant), [factor.into(), rest.into(), product.into()])
        };
        let is_zero =
            |factor, rest| vec![row(0, factor, rest, 0), row(0, -factor, -rest, 0), row(0, 0, 0, 1), row(0, 0, 0, -1)];
        let mut cases = Vec::with_capacity(10);
        cases.push(is_zero(0, 1));
        if sides.iter().all(|(_, least, _)| least.as_ref().is_none_or(|least| !least.is_positive())) {
            cases.push(is_zero(1, 0));
        }
        for (factor, least, _) in sides.into_iter().filter(|(_, _, most)| most.as_ref().is_none_or(Int::is_positive)) {
            let least = least.unwrap_or_default().max(Int::ONE);
            // With these signs, the factor and the rest are positive, and so is the product with that of `size`.
            for (rest, size) in [(1, factor), (-1, -factor)] {
                let is_on_side = || row(-1, factor, 0, 0);
                cases.push(vec![
                    row(-1, 0, rest, 0),
                    row(1, 0, -rest, 0),
                    row(0, -factor, 0, size),
                    row(0, factor, 0, -size),
                    is_on_side(),
                ]);
                // (factor - least)·(rest - 2) >= 0
                let far = (&least * 2, [(-2 * factor).into(), &least * -rest, size.into()]);
                cases.push(vec![is_on_side(), row(-2, 0, rest, 0), far]);
            }
        }
        let linear = |(constant, coefficients): (Int, [Int; 3])| {
            let mut sum = Linear::constant(constant);
            let parts = [&self.factor, &self.rest, &product].into_iter().zip(&coefficients);
            parts.filter(|part| !part.1.is_zero()).for_each(|(part, coefficient)| sum.add_scaled(part, coefficient));
            sum
        };
        model.system.require_any(cases.into_iter().map(|rows| rows.into_iter().map(linear)));
    }
}
