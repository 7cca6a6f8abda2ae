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
    /// Requires one of the cases that hold of any product. `symbol` is the factor.
    fn relax(&self, model: &mut Model<'_>, symbol: Symbol) {
        let range = model.symbol_interval(symbol);
        let may_be_zero =
            !range.low.as_ref().is_some_and(Int::is_positive) && !range.high.as_ref().is_some_and(Int::is_negative);
        let mut cases = Vec::with_capacity(10);
        cases.push(zero_case(0, 1));
        if may_be_zero {
            cases.push(zero_case(1, 0));
        }
        if range.high.as_ref().is_none_or(Int::is_positive) {
            add_nonzero_cases(1, range.low.clone(), &mut cases);
        }
        if range.low.as_ref().is_none_or(Int::is_negative) {
            add_nonzero_cases(-1, range.high.map(|high| -high), &mut cases);
        }
        let product = Linear::variable(self.variable);
        let linear = |row: Row| {
            let mut sum = Linear::constant(row.constant);
            for (part, coefficient) in [(&self.factor, row.factor), (&self.rest, row.rest), (&product, row.product)] {
                if !coefficient.is_zero() {
                    sum.add_scaled(part, &coefficient);
                }
            }
            sum
        };
        model.system.require_any(cases.into_iter().map(|rows| rows.into_iter().map(linear)));
    }
}

/// A constant and the coefficients of the parts of a [`Product`], whose sum is not negative.
struct Row {
    constant: Int,
    factor: Int,
    rest: Int,
    product: Int,
}

fn row(constant: i64, factor: i64, rest: i64, product: i64) -> Row {
    Row { constant: constant.into(), factor: factor.into(), rest: rest.into(), product: product.into() }
}

/// The part whose coefficient is 1 is zero, and so is the product.
fn zero_case(factor: i64, rest: i64) -> Vec<Row> {
    vec![row(0, factor, rest, 0), row(0, -factor, -rest, 0), row(0, 0, 0, 1), row(0, 0, 0, -1)]
}

/// Adds the cases in which the factor has this sign and the rest is not zero. `least` bounds the size of the factor.
fn add_nonzero_cases(factor_sign: i64, least: Option<Int>, cases: &mut Vec<Vec<Row>>) {
    let least = least.unwrap_or_default().max(Int::ONE);
    let factor_has_sign = || row(-1, factor_sign, 0, 0);
    for rest_sign in [1, -1] {
        let product_sign = factor_sign * rest_sign;
        // |rest| = 1 and |product| = |factor|
        cases.push(vec![
            row(-1, 0, rest_sign, 0),
            row(1, 0, -rest_sign, 0),
            row(0, -factor_sign, 0, product_sign),
            row(0, factor_sign, 0, -product_sign),
            factor_has_sign(),
        ]);
        // |rest| >= 2, and so (|factor| - least)·(|rest| - 2) >= 0
        let far = Row {
            constant: &least * 2,
            factor: (-2 * factor_sign).into(),
            rest: &least * -rest_sign,
            product: product_sign.into(),
        };
        cases.push(vec![factor_has_sign(), row(-2, 0, rest_sign, 0), far]);
    }
}
