//! Values and polynomials as a person would write them, with source names where there is debug information.

use std::borrow::Cow;

use depan_ir::{ControlFlow, Function, LoopId, Module, Op, SourceTerms, ValueId};
use depan_scev::{Definition, End, Kind, Poly, Scev, Symbol};
use depan_solver::Int;
use itertools::Itertools;

use super::layout::header_phis;

/// How deep derived symbols are written out.
const MAX_DEPTH: u32 = 4;

#[derive(Clone, Copy)]
pub(crate) struct Names<'a> {
    pub module: &'a Module<'a>,
    pub function: &'a Function<'a>,
    pub flow: &'a ControlFlow,
    /// The source's terms at the point that is spoken of.
    pub terms: Option<&'a SourceTerms<'a, 'a>>,
}

/// A header phi that moves by a constant step, and so can name the counter of its loop.
struct CountingVariable {
    id: LoopId,
    phi: ValueId,
    start: Poly,
    step: Int,
}

/// A number, with a large one near a power of two written as such.
pub(crate) fn number(value: &Int) -> String {
    let size = value.abs();
    let exponent = (&size + 1024).bit_length() - 1;
    let rest = &size - Int::pow2(exponent);
    if exponent < 24 || rest.abs() > 1024 {
        return value.to_string();
    }
    let sign = if value.is_negative() { "-" } else { "" };
    if rest.is_zero() {
        return format!("{sign}2^{exponent}");
    }
    let operator = if rest.is_negative() { '-' } else { '+' };
    format!("{sign}(2^{exponent} {operator} {})", rest.abs())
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

    /// The name of the first source variable that a value is put in, or else its name in the IR. The sigil is dropped unless a
    /// number follows it.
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
        let mut poly = poly.clone();
        let mut variables: Vec<CountingVariable> = Vec::new();
        for &id in scev.flow().nest_of(context.block()).iter().rev() {
            let counter = Symbol::counter(id);
            let hides_counter = |symbol: Symbol| symbol != counter && scev.leaves(&symbol.into()).contains(&counter);
            if poly.symbols().any(hides_counter) {
                continue;
            }
            let Some(variable) = self.counting_variable(scev, id, context) else { continue };
            // Inlined library code can give the counters of two loops one name.
            if variables.iter().any(|other| self.value(other.phi) == self.value(variable.phi)) {
                continue;
            }
            let (factor, rest) = poly.split(counter);
            let is_divisible = factor.content().gcd(factor.constant()).is_multiple_of(&variable.step);
            if is_divisible && !factor.symbols().contains(&counter) {
                // The counter's symbol now stands for the variable: counter = (variable - start) / step.
                let factor = factor.map_coefficients(|coefficient| coefficient.div_floor(&variable.step));
                poly = factor * (Poly::from(counter) - &variable.start) + rest;
                variables.push(variable);
            }
        }
        self.written(scev, &poly, &variables, MAX_DEPTH)
    }

    /// The phi that best names a loop's counter: one with a name in the source, that rises, and by the least step.
    fn counting_variable(
        &self,
        scev: &mut Scev<'_>,
        id: LoopId,
        context: &depan_scev::Context,
    ) -> Option<CountingVariable> {
        let can_be_named = |&phi: &ValueId| self.terms.is_none_or(|terms| terms.variable(phi).is_some());
        let is_integer = |&phi: &ValueId| matches!(self.function[phi].ty, depan_ir::Type::Int(_));
        let counting =
            header_phis(self.function, scev.flow(), id).filter(can_be_named).filter(is_integer).filter_map(|phi| {
                let (step, start) = scev.congruent_value(phi, context)?.split(Symbol::counter(id));
                let step = step.as_constant().filter(|step| !step.is_zero())?.clone();
                Some(CountingVariable { id, phi, start, step })
            });
        counting.min_by_key(|CountingVariable { phi, step, .. }| {
            (self.function.source_name(*phi).is_none(), step.is_negative(), step.abs())
        })
    }

    fn written(&self, scev: &Scev<'_>, poly: &Poly, variables: &[CountingVariable], depth: u32) -> String {
        if poly.is_zero() {
            return "0".into();
        }
        if let Some(extremum) = self.written_as_extremum(scev, poly, variables, depth) {
            return extremum;
        }
        // What is added comes before what is subtracted, and the constant last.
        let terms = poly
            .all_terms()
            .filter(|(_, coefficient)| !coefficient.is_zero())
            .sorted_by_key(|(monomial, coefficient)| (monomial.is_empty(), coefficient.is_negative()));
        let mut products = terms.map(|(monomial, coefficient)| {
            let sign = if coefficient.is_negative() { "-" } else { "" };
            let size = (coefficient.abs() != 1 || monomial.is_empty()).then(|| number(&coefficient.abs()));
            let factors = monomial.iter().map(|&symbol| self.symbol(scev, symbol, variables, depth));
            format!("{sign}{}", size.into_iter().chain(factors).join("*"))
        });
        products.join(" + ").replace("+ -", "- ")
    }

    /// Writes `n - min(0, n)` as `max(0, n)`.
    fn written_as_extremum(
        &self,
        scev: &Scev<'_>,
        poly: &Poly,
        variables: &[CountingVariable],
        depth: u32,
    ) -> Option<String> {
        if depth == 0 || poly.terms().len() < 2 {
            return None;
        }
        for (monomial, _) in poly.terms().iter().filter(|(_, coefficient)| *coefficient == -1) {
            let [symbol] = monomial[..] else { continue };
            let Definition::Extremum(end, a, b) = scev.definition(symbol) else { continue };
            let sides = [b, a].map(|side| poly + Poly::from(symbol) - side);
            if sides.iter().any(|side| side.as_constant().is_some()) {
                let [first, second] = sides.map(|side| self.written(scev, &side, variables, depth - 1));
                return Some(format!("{}({first}, {second})", if *end == End::Min { "max" } else { "min" }));
            }
        }
        None
    }

    fn symbol(&self, scev: &Scev<'_>, symbol: Symbol, variables: &[CountingVariable], depth: u32) -> String {
        let part =
            |poly: &Poly| depth.checked_sub(1).map_or("...".into(), |depth| self.written(scev, poly, variables, depth));
        match scev.definition(symbol) {
            &Definition::Counter(id) => match variables.iter().find(|variable| variable.id == id) {
                Some(variable) => self.value(variable.phi).into(),
                None => format!("#{}", self.function[scev.flow()[id].header].name),
            },
            &Definition::Value(value, _) => self.value(value).into(),
            Definition::Wrap { value, low, modulus }
                if modulus.bit_length() > 8 && Some(modulus.bit_length() - 1) == modulus.trailing_zeros() =>
            {
                let sign = if low.is_zero() { 'u' } else { 'i' };
                format!("{sign}{}({})", modulus.bit_length() - 1, part(value))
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
