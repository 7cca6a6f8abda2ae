//! Values and polynomials as a person would write them, with source names where there is debug information.

use std::borrow::Cow;

use depan_ir::{ControlFlow, Function, LoopId, Module, Op, SourceTerms, ValueId};
use depan_scev::{Definition, End, Kind, Poly, Scev, Sign, Symbol};
use depan_solver::Int;
use itertools::Itertools;

/// How deep derived symbols are written out.
const MAX_DEPTH: u32 = 4;

#[derive(Clone, Copy)]
pub(crate) struct Names<'a> {
    pub module: &'a Module<'a>,
    pub function: &'a Function<'a>,
    pub flow: &'a ControlFlow,
    /// Those of the point that is spoken of.
    pub terms: Option<&'a SourceTerms<'a, 'a>>,
}

/// A number, with a large one near a power of two written as such.
pub(crate) fn number(value: &Int) -> String {
    let size = value.abs();
    let exponent = (&size + 1024).bit_length() - 1;
    let rest = &size - Int::pow2(exponent);
    match (value.is_negative(), rest.signum()) {
        _ if exponent < 24 || rest.abs() > 1024 => value.to_string(),
        (is_negative, 0) => format!("{}2^{exponent}", if is_negative { "-" } else { "" }),
        (is_negative, sign) => format!(
            "{}(2^{exponent} {} {})",
            if is_negative { "-" } else { "" },
            if sign < 0 { '-' } else { '+' },
            rest.abs()
        ),
    }
}

impl<'a> Names<'a> {
    /// Gives `write` the names on entry to a loop.
    pub fn before<T>(&self, id: LoopId, write: impl FnOnce(&Names<'_>) -> T) -> T {
        write(&Names { terms: self.module.terms_before(self.function, self.flow, id).as_ref(), ..*self })
    }

    /// Gives `write` the names just before an instruction.
    pub fn at<T>(&self, instruction: ValueId, write: impl FnOnce(&Names<'_>) -> T) -> T {
        write(&Names { terms: self.module.terms_at(self.function, self.flow, instruction).as_ref(), ..*self })
    }

    /// At a point that has terms, a value without one keeps its sigil, so that it is not taken for a variable.
    pub fn value(&self, value: ValueId) -> Cow<'a, str> {
        match self.terms {
            Some(terms) => terms.value(value).map_or_else(|| self.function.name_of(value), Cow::Owned),
            None => self.usual_name(value),
        }
    }

    /// That of the first variable that a value is put in, or else its own.
    fn usual_name(&self, value: ValueId) -> Cow<'a, str> {
        let source = match self.function[value].op {
            Op::Global(global) => self.module.source_name(global),
            _ => self.function.source_name(value),
        };
        let name = source.unwrap_or_else(|| self.function.name_of(value));
        let is_word = |rest: &&str| rest.starts_with(|first: char| first.is_alphabetic() || first == '_');
        let sigil = usize::from(name.strip_prefix(['%', '@']).filter(is_word).is_some());
        match name {
            Cow::Borrowed(name) => name[sigil..].into(),
            Cow::Owned(name) => name[sigil..].to_owned().into(),
        }
    }

    /// Its usual name, but a phi that promotion made goes by that of its stack slot.
    pub fn variable(&self, value: ValueId) -> String {
        self.usual_name(self.function.slot_of(value).unwrap_or(value)).into_owned()
    }

    /// The bytes of a row, a plane and so on, if a base is declared as an array of arrays.
    pub fn declared_strides(&self, scev: &Scev<'_>, base: depan_scev::ExprId) -> Vec<u64> {
        let Kind::Unknown(value) = *scev.expr(base).kind() else { return Vec::new() };
        self.module.declared_strides(self.function, value)
    }

    pub fn expression(&self, scev: &Scev<'_>, expr: depan_scev::ExprId) -> String {
        match *scev.expr(expr).kind() {
            Kind::Unknown(value) => self.value(value).into(),
            _ => scev.display(expr).to_string(),
        }
    }

    /// A polynomial in which a loop's iteration number is written `#header`.
    pub fn poly(&self, scev: &Scev<'_>, poly: &Poly) -> String {
        self.written(scev, poly, &[], MAX_DEPTH)
    }

    /// A polynomial in terms of the loops' own counting variables, as far as they count by one.
    pub fn in_source_terms(&self, scev: &mut Scev<'_>, poly: &Poly, context: &depan_scev::Context) -> String {
        let (mut poly, mut variables) = (poly.clone(), Vec::new());
        for &id in scev.flow().nest_of(context.block()).iter().rev() {
            let counter = Symbol::counter(id);
            let is_plain = |poly: &Poly| {
                poly.symbols().all(|symbol| symbol == counter || !scev.leaves(&symbol.into()).contains(&counter))
            };
            if is_plain(&poly)
                && let Some((phi, start, step)) = self.counting_variable(scev, id, context)
                // Inlined library code can give the counters of two loops one name.
                && variables.iter().all(|&(_, other)| self.value(other) != self.value(phi))
            {
                // The counter's symbol now stands for the variable: counter = (variable - start) / step.
                let (factor, rest) = poly.split(counter);
                if factor.content().gcd(factor.constant()).is_multiple_of(&step) && !factor.symbols().contains(&counter)
                {
                    poly = factor.map_coefficients(|coefficient| coefficient.div_floor(&step))
                        * (Poly::from(counter) - start)
                        + rest;
                    variables.push((id, phi));
                }
            }
        }
        self.written(scev, &poly, &variables, MAX_DEPTH)
    }

    /// The phi that best names a loop's counter, with its start and step.
    fn counting_variable(
        &self,
        scev: &mut Scev<'_>,
        id: LoopId,
        context: &depan_scev::Context,
    ) -> Option<(ValueId, Poly, Int)> {
        let header = &self.function[scev.flow()[id].header].instructions;
        let phis = header.iter().copied().take_while(|&value| matches!(self.function[value].op, Op::Phi(_)));
        let phis = phis.filter(|&phi| self.terms.is_none_or(|terms| terms.variable(phi).is_some()));
        let counting = phis.filter(|&phi| matches!(self.function[phi].ty, depan_ir::Type::Int(_))).filter_map(|phi| {
            let (step, start) = scev.congruent_value(phi, context)?.split(Symbol::counter(id));
            Some((phi, start, step.as_constant().filter(|step| !step.is_zero())?.clone()))
        });
        counting
            .min_by_key(|(phi, _, step)| (self.function.source_name(*phi).is_none(), step.is_negative(), step.abs()))
    }

    fn written(&self, scev: &Scev<'_>, poly: &Poly, variables: &[(LoopId, ValueId)], depth: u32) -> String {
        // `n - min(0, n)` is `max(0, n)`.
        for (monomial, _) in poly.terms().iter().filter(|term| term.1 == -1 && term.0.len() == 1) {
            let Definition::Extremum(end, a, b) = scev.definition(monomial[0]) else { continue };
            let sides = [b, a].map(|side| poly + Poly::from(monomial[0]) - side);
            if let Some(depth) = depth
                .checked_sub(1)
                .filter(|_| poly.terms().len() > 1 && sides.iter().any(|side| side.as_constant().is_some()))
            {
                let [first, second] = sides.map(|side| self.written(scev, &side, variables, depth));
                return format!("{}({first}, {second})", if *end == End::Min { "max" } else { "min" });
            }
        }
        let terms = poly
            .all_terms()
            .filter(|term| !term.1.is_zero())
            .sorted_by_key(|term| (term.0.is_empty(), term.1.is_negative()));
        let mut each = terms.map(|(monomial, coefficient)| {
            let factors = monomial.iter().map(|&symbol| self.symbol(scev, symbol, variables, depth));
            let size = (coefficient.abs() != 1 || monomial.is_empty()).then(|| number(&coefficient.abs()));
            format!("{}{}", if coefficient.is_negative() { "-" } else { "" }, size.into_iter().chain(factors).join("*"))
        });
        if poly.is_zero() { "0".into() } else { each.join(" + ").replace("+ -", "- ") }
    }

    fn symbol(&self, scev: &Scev<'_>, symbol: Symbol, variables: &[(LoopId, ValueId)], depth: u32) -> String {
        let part =
            |poly: &Poly| depth.checked_sub(1).map_or("...".into(), |depth| self.written(scev, poly, variables, depth));
        match scev.definition(symbol) {
            &Definition::Counter(id) => match variables.iter().find(|variable| variable.0 == id) {
                Some(&(_, phi)) => self.value(phi).into(),
                None => format!("#{}", self.function[scev.flow()[id].header].name),
            },
            &Definition::Value(value, _) => self.value(value).into(),
            Definition::Wrap { value, low, modulus }
                if modulus.bit_length() > 8 && Some(modulus.bit_length() - 1) == modulus.trailing_zeros() =>
            {
                let sign = if low.is_zero() { Sign::Unsigned } else { Sign::Signed };
                format!("{}{}({})", if sign == Sign::Signed { 'i' } else { 'u' }, modulus.bit_length() - 1, part(value))
            }
            Definition::Wrap { value, modulus, .. } => format!("(({}) mod {modulus})", part(value)),
            Definition::Quotient(dividend, divisor) => format!("floor(({}) / {})", part(dividend), part(divisor)),
            Definition::Extremum(end, a, b) => {
                format!("{}({}, {})", if *end == End::Min { "min" } else { "max" }, part(a), part(b))
            }
            Definition::Choice(test, a, b) => format!("({} >= 0 ? {} : {})", part(test), part(a), part(b)),
            &Definition::Opaque(expr, _) => {
                let mut terms = scev.values_of(expr).iter().filter_map(|&value| self.terms?.value(value));
                terms.next().unwrap_or_else(|| self.expression(scev, expr))
            }
            _ => "?".into(),
        }
    }
}
