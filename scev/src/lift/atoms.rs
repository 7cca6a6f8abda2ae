//! Wraps, quotients, extrema and choices of polynomials. Each is a plain polynomial where the facts decide it, and a
//! derived symbol otherwise.

use depan_solver::Int;

use super::lifter::Lifter;
use crate::integer::{Definition, Interval, Poly, Symbol};
use crate::prover::Prover;
use crate::sign::{End, Sign};

/// The definition of a symbol heavier than this is not followed.
const MAX_REBUILT_WEIGHT: u32 = 64;

impl<S> Lifter<'_, '_, S> {
    fn derived(&mut self, definition: Definition) -> Poly {
        self.prover.symbols.derived(definition).into()
    }

    /// The integer that `poly` stands for as a `width`-bit pattern.
    pub fn wrap(&mut self, poly: Poly, sign: Sign, width: u32) -> Poly {
        self.wrap_into(poly, &sign.limit(End::Min, width), &Int::pow2(width))
    }

    /// The integer from `low` to `low + modulus - 1` that is congruent to `poly`.
    pub fn wrap_into(&mut self, poly: Poly, low: &Int, modulus: &Int) -> Poly {
        let range = Interval::new(low.clone(), low + modulus - 1);
        let quick = self.interval(&poly);
        if quick.is_within(&range) {
            return poly;
        } else if let Some(wraps) = whole_wraps(&quick, low, modulus) {
            return poly - wraps;
        }
        let reduced = self.prover.reduced(poly.clone(), modulus);
        let reduced_range = if reduced == poly { quick.clone() } else { self.interval(&reduced) };
        if let Some(wraps) = whole_wraps(&reduced_range, low, modulus) {
            return reduced - wraps;
        }
        let fits = |poly: &Poly, quick: &Interval| self.prover.implies_within_given(&self.context, poly, quick, &range);
        if fits(&reduced, &reduced_range) {
            return reduced;
        } else if poly != reduced && fits(&poly, &quick) {
            return poly;
        }
        // A constant of the upper half looks negative, so the unsigned value may lie one modulus up.
        if low.is_zero() && reduced.constant().is_negative() {
            let raised = reduced.clone() + modulus;
            if fits(&raised, &self.interval(&raised)) {
                return raised;
            }
        }
        let factor = reduced.content().gcd(modulus).gcd(low);
        if factor > 1 {
            let divided = reduced.map_coefficients(|coefficient| coefficient.div_floor(&factor));
            let inner = self.wrap_into(divided, &low.div_floor(&factor), &modulus.div_floor(&factor));
            return &inner * &factor + reduced.constant().mod_floor(&factor);
        }
        self.derived(Definition::Wrap { value: reduced, low: low.clone(), modulus: modulus.clone() })
    }

    /// `poly / divisor`, rounded down, for a positive divisor.
    pub fn floor(&mut self, poly: &Poly, divisor: &Int) -> Poly {
        let (whole, rest): (Vec<_>, Vec<_>) =
            poly.terms().iter().cloned().partition(|(_, coefficient)| coefficient.is_multiple_of(divisor));
        let whole = Poly::collect(whole).map_coefficients(|coefficient| coefficient.div_floor(divisor));
        let whole = whole + poly.constant().div_floor(divisor);
        let rest = Poly::collect(rest) + poly.constant().mod_floor(divisor);
        if let Some(quotient) = self.interval(&rest).div_floor(divisor).as_point() {
            return whole + quotient;
        }
        let factor = rest.content().gcd(divisor);
        let rest = rest.map_coefficients(|coefficient| coefficient.div_floor(&factor));
        whole + self.derived(Definition::Quotient(rest, divisor.div_floor(&factor).into()))
    }

    /// `dividend / divisor`, rounded towards zero, unless that needs the sign of a divisor that is not constant.
    pub fn quotient(&mut self, dividend: &Poly, divisor: &Poly) -> Option<Poly> {
        let Some(constant) = divisor.as_constant() else {
            let defined = self.implies(dividend) && self.implies(divisor);
            return defined.then(|| self.derived(Definition::Quotient(dividend.clone(), divisor.clone())));
        };
        if constant.is_zero() {
            return Some(Poly::default());
        }
        let size = constant.abs();
        let above = self.extremum(End::Max, dividend, &Poly::default());
        let below = &above - dividend;
        Some(&(self.floor(&above, &size) - self.floor(&below, &size)) * &Int::from(constant.signum()))
    }

    /// Whether the facts here give each quotient in `poly` the signs that its definition requires. A polynomial that
    /// was made under further facts must pass this test before it is used without them.
    pub fn is_defined(&self, poly: &Poly) -> bool {
        poly.symbols().filter(|symbol| symbol.is_derived()).all(|symbol| {
            let info = &self.prover.symbols[symbol];
            let has_signs = || match &info.definition {
                Definition::Quotient(a, b) if b.as_constant().is_none() => self.implies(a) && self.implies(b),
                _ => true,
            };
            info.weight <= MAX_REBUILT_WEIGHT
                && info.definition.operands().all(|operand| self.is_defined(operand))
                && has_signs()
        })
    }

    pub fn extremum(&mut self, end: End, a: &Poly, b: &Poly) -> Poly {
        let lead = if end == End::Max { a - b } else { b - a };
        if self.implies(&lead) {
            a.clone()
        } else if self.implies(&-lead) {
            b.clone()
        } else {
            self.derived(Definition::Extremum(end, a.min(b).clone(), a.max(b).clone()))
        }
    }

    /// `a` if `test >= 0`, else `b`.
    pub fn choice(&mut self, test: &Poly, a: Poly, b: Poly) -> Poly {
        if a == b || self.implies(test) {
            a
        } else if self.implies(&(-test - 1)) {
            b
        } else {
            self.derived(Definition::Choice(test.clone(), a, b))
        }
    }

    /// `poly` with symbols replaced, also inside derived ones, and those simplified anew. `None` if `replacement`
    /// refuses a counter, value or opaque symbol. A derived symbol that it has an answer for is not looked into.
    pub fn rebuild(&mut self, poly: &Poly, replacement: &impl Fn(&Prover<'_>, Symbol) -> Option<Poly>) -> Option<Poly> {
        let mut complete = true;
        let rebuilt = poly.substitute(|symbol| {
            let rebuilt = self.rebuild_symbol(symbol, replacement);
            complete &= rebuilt.is_some();
            rebuilt
        });
        complete.then_some(rebuilt)
    }

    fn rebuild_symbol(
        &mut self,
        symbol: Symbol,
        replacement: &impl Fn(&Prover<'_>, Symbol) -> Option<Poly>,
    ) -> Option<Poly> {
        if let Some(replaced) = replacement(self.prover, symbol) {
            return Some(replaced);
        }
        let info = &self.prover.symbols[symbol];
        if info.weight > MAX_REBUILT_WEIGHT {
            return None;
        }
        let definition = info.definition.clone();
        let operands = definition.operands().map(|operand| self.rebuild(operand, replacement));
        let operands: Vec<Poly> = operands.collect::<Option<_>>()?;
        match (&definition, &operands[..]) {
            (Definition::Wrap { low, modulus, .. }, [value]) => Some(self.wrap_into(value.clone(), low, modulus)),
            (Definition::Quotient(_, before), [a, b]) => match before.as_constant() {
                Some(divisor) => Some(self.floor(a, divisor)),
                None => self.quotient(a, b),
            },
            (Definition::Extremum(end, ..), [a, b]) => Some(self.extremum(*end, a, b)),
            (Definition::Choice(..), [test, a, b]) => Some(self.choice(test, a.clone(), b.clone())),
            _ => None,
        }
    }
}

/// The multiple of the modulus that takes all of `interval` into the range from `low` on, if one does.
fn whole_wraps(interval: &Interval, low: &Int, modulus: &Int) -> Option<Int> {
    let (first, last) = (interval.low.as_ref()? - low, interval.high.as_ref()? - low);
    let wraps = first.div_floor(modulus);
    (wraps == last.div_floor(modulus)).then(|| wraps * modulus)
}
