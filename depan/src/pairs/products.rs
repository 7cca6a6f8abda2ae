//! Products of symbols in a linear system.
//!
//! A polynomial is factored as `n·a + rest`, and `n·a` becomes a variable with what is true of any product of integers:
//! it is zero if a factor is, it is `±n` for `a = ±1`, and otherwise it is at least twice as far out. That is enough
//! to see that a column index below `n` cannot make up for a different row.

use depan_scev::{Model, Poly, Symbol};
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
        let zero =
            |rows: [&Linear; 2]| rows.into_iter().flat_map(|row| [row.clone(), row.negated()]).collect::<Vec<_>>();
        let mut cases = vec![zero([&self.rest, &product])];
        let sides =
            [(1, range.low.clone(), range.high.clone()), (-1, range.high.map(|high| -high), range.low.map(|low| -low))];
        if sides.iter().all(|(_, least, _)| least.as_ref().is_none_or(|least| !least.is_positive())) {
            cases.push(zero([&self.factor, &product]));
        }
        for (factor_sign, least, _) in
            sides.into_iter().filter(|(_, _, most)| most.as_ref().is_none_or(Int::is_positive))
        {
            let least = least.unwrap_or_default().max(Int::ONE);
            let factor = combination(Int::ZERO, &[(&self.factor, factor_sign.into())]);
            let is_on_side = combination(-Int::ONE, &[(&factor, Int::ONE)]);
            for rest_sign in [1, -1] {
                let rest = combination(Int::ZERO, &[(&self.rest, rest_sign.into())]);
                let size = combination(Int::ZERO, &[(&product, (factor_sign * rest_sign).into())]);
                let mut once = zero([
                    &combination(-Int::ONE, &[(&rest, Int::ONE)]),
                    &combination(Int::ZERO, &[(&size, Int::ONE), (&factor, -Int::ONE)]),
                ]);
                once.push(is_on_side.clone());
                // (factor - least)·(rest - 2) >= 0
                let far = combination(&least * 2, &[(&size, Int::ONE), (&factor, (-2).into()), (&rest, -&least)]);
                cases.extend([once, vec![is_on_side.clone(), combination((-2).into(), &[(&rest, Int::ONE)]), far]]);
            }
        }
        model.system.require_any(cases.iter());
    }
}
