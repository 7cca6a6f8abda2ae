//! Formulas as C or Fortran, with no more conversions than they need.
//!
//! # Why nothing overflows
//!
//! Each side of a comparison is a sum of products. If it has any arithmetic, its first operation is made in a signed type that holds
//! the sum of the magnitudes of all its terms, and so is each later one.

use depan::Int;
use depan_scev::End;
use itertools::Itertools;

use super::formula::Formula;
use super::polynomial::{Atom, Bounds, Leaf, LeafType, Polynomial};
use crate::NoDirective;
use crate::code::LoopCode;

pub(super) fn each(code: &LoopCode<'_, '_>, parts: &[Formula]) -> Result<Vec<String>, NoDirective> {
    let has_wide_addresses = code.module.layout.pointer_width(0) >= 64;
    let target = Target {
        is_fortran: code.is_fortran(),
        has_wide_addresses,
        has_wide_long: has_wide_addresses && !code.module.layout.is_for_windows(),
    };
    parts.iter().map(|part| target.formula(part)).collect()
}

#[derive(Clone, Copy)]
struct Target {
    is_fortran: bool,
    has_wide_addresses: bool,
    /// Whether C's `long` has 64 bits.
    has_wide_long: bool,
}

impl Target {
    fn formula(self, formula: &Formula) -> Result<String, NoDirective> {
        match formula {
            Formula::All(parts) => self.joined(parts, [" && ", " .and. "]),
            Formula::Any(parts) => self.joined(parts, [" || ", " .or. "]),
            Formula::Zero(value) => self.comparison(value, ["==", "=="]),
            Formula::NonZero(value) => self.comparison(value, [if self.is_fortran { "/=" } else { "!=" }; 2]),
            Formula::NotNegative(margin) => {
                let margin = with_upper_bounds(margin);
                let margin =
                    in_elements(&margin).filter(|_| greatest_part(&margin).bit_length() >= 64).unwrap_or(margin);
                if margin.constant() == -1 && margin.terms().any(|(_, coefficient)| coefficient.is_negative()) {
                    self.comparison(&(margin + Polynomial::number(1)), ["<", ">"])
                } else {
                    self.comparison(&margin, ["<=", ">="])
                }
            }
        }
    }

    /// `infix` is for C, and for Fortran. Compilers warn of `a || b && c`, so each level gets brackets.
    fn joined(self, parts: &[Formula], infix: [&str; 2]) -> Result<String, NoDirective> {
        let operand = |part: &Formula| {
            let text = self.formula(part)?;
            Ok(if matches!(part, Formula::All(_) | Formula::Any(_)) { format!("({text})") } else { text })
        };
        let operands: Vec<String> = parts.iter().map(operand).try_collect()?;
        Ok(operands.join(infix[usize::from(self.is_fortran)]))
    }

    /// Compares the negative terms of a value with its positive ones. The second operator is for the sides swapped.
    fn comparison(self, value: &Polynomial, [operator, swapped]: [&str; 2]) -> Result<String, NoDirective> {
        let with_sign = |sign: i32| -> Polynomial {
            let terms = value.terms().filter(|(_, coefficient)| coefficient.signum() == sign);
            terms.map(|(atoms, coefficient)| (atoms.to_vec(), coefficient.abs())).collect()
        };
        let (lesser, greater, constant) = (with_sign(-1), with_sign(1), Polynomial::number(value.constant()));
        let (left, operator, right) = match (lesser.as_constant(), greater.as_constant()) {
            (Some(_), _) => (greater, swapped, -constant),
            (None, None) if value.constant().is_negative() => (lesser - constant, operator, greater),
            _ => (lesser, operator, greater + constant),
        };
        let writer = self.writer_for([&left, &right])?;
        let (mut left_text, right_text) = (writer.sum(&left)?, writer.sum(&right)?);
        if !self.is_fortran && !left_text.is_wide && !right_text.is_wide && !compare_as_declared(&left, &right) {
            left_text = writer.widened(left_text);
        }
        Ok(format!("{} {operator} {}", left_text.text, right_text.text))
    }

    fn writer_for(self, sides: [&Polynomial; 2]) -> Result<Writer, NoDirective> {
        // The least `long` has no magnitude in its type, but it needs none where it stands alone.
        let bits =
            |side: &Polynomial| if lone_integer(side) == Some(false) { 0 } else { greatest_part(side).bit_length() };
        match sides.map(bits).into_iter().max() {
            Some(..64) => Ok(Writer { target: self, bits: 64 }),
            Some(..128) if self.has_wide_addresses => Ok(Writer { target: self, bits: 128 }),
            // No cast is written for a variable and a constant that it can be.
            _ if compare_as_declared(sides[0], sides[1]) => Ok(Writer { target: self, bits: 64 }),
            _ => Err(NoDirective::CheckTooLarge),
        }
    }
}

/// `ubound(a)` for `lbound(a) + size(a) - 1`. They differ only for an empty array, to which no check lets a loop go.
fn with_upper_bounds(margin: &Polynomial) -> Polynomial {
    let mut result = margin.clone();
    for lower in margin.atoms() {
        let Atom::Leaf(leaf) = lower else { continue };
        let Some(arguments) = leaf.text.strip_prefix("lbound(") else { continue };
        let is_size =
            |atom: &&Atom| matches!(atom, Atom::Leaf(size) if size.text.strip_prefix("size(") == Some(arguments));
        if let Some(size) = margin.atoms().find(is_size)
            && margin.linear_coefficient(size).is_some_and(|own| Some(own) == margin.linear_coefficient(lower))
        {
            let upper: Polynomial = Atom::Leaf(Leaf { text: format!("ubound({arguments}"), ..leaf.clone() }).into();
            result = result.substitute(size, &(upper - lower.clone().into() + Polynomial::number(1)));
        }
    }
    result
}

/// `n <= (b - a) >> 3` for `a + 8*n <= b`, which may need a narrower type.
fn in_elements(margin: &Polynomial) -> Option<Polynomial> {
    let is_address = |atoms: &[Atom]| matches!(atoms, [Atom::Leaf(Leaf { ty: LeafType::Address, .. })]);
    let lengths = margin.terms().filter(|(atoms, _)| !is_address(atoms)).collect_vec();
    let element = Int::pow2(lengths.iter().filter_map(|(_, coefficient)| coefficient.trailing_zeros()).min()?);
    let elements: Polynomial =
        lengths.iter().map(|(atoms, bytes)| (atoms.to_vec(), bytes.div_floor(&element))).collect();
    let gap = margin.clone() - elements.clone() * Polynomial::number(element.clone());
    (gap.as_constant().is_none() && element > 1).then(|| elements + Atom::Quotient(gap, element).into())
}

/// Whether C compares two sides rightly that have no arithmetic: a variable with another of its sign, or with a constant.
fn compare_as_declared(left: &Polynomial, right: &Polynomial) -> bool {
    match (lone_integer(left), right.as_constant()) {
        (Some(is_unsigned), Some(constant)) => !(is_unsigned && constant.is_negative()),
        (own, _) => own.is_some() && own == lone_integer(right),
    }
}

/// If a side is just one integer of the source, whether that is unsigned.
fn lone_integer(side: &Polynomial) -> Option<bool> {
    let Ok(atom @ Atom::Leaf(Leaf { ty: LeafType::Integer { is_unsigned, .. }, .. })) = side.atoms().exactly_one()
    else {
        return None;
    };
    (*side == atom.clone().into()).then_some(*is_unsigned)
}

/// A bound on the magnitude of a polynomial, and of all that is computed on the way to it.
fn greatest_part(polynomial: &Polynomial) -> Int {
    let of_atom = |atom: &Atom| match atom {
        Atom::Leaf(leaf) => leaf.range.magnitude(),
        Atom::Extremum(_, operands) => operands.iter().map(greatest_part).fold(Int::ONE, Int::max),
        Atom::Quotient(dividend, _) => greatest_part(dividend).max(Int::ONE),
    };
    let of_term =
        |(atoms, coefficient): (&[Atom], &Int)| atoms.iter().map(of_atom).fold(coefficient.abs(), |a, b| a * b);
    polynomial.terms().map(of_term).fold(polynomial.constant().abs(), |a, b| a + b)
}

struct Operand {
    text: String,
    /// Whether it has the writer's type.
    is_wide: bool,
}

/// Writes the sides of one comparison.
#[derive(Clone, Copy)]
struct Writer {
    target: Target,
    /// The width of its arithmetic.
    bits: u32,
}

impl Writer {
    fn sum(self, polynomial: &Polynomial) -> Result<Operand, NoDirective> {
        let constant = polynomial.constant();
        let positive_first = polynomial.terms().sorted_by_key(|(_, coefficient)| coefficient.is_negative());
        let mut terms = positive_first.collect_vec();
        if !constant.is_zero() || terms.is_empty() {
            terms.push((&[], &constant));
        }
        let mut operands: Vec<_> =
            terms.iter().map(|&(atoms, coefficient)| self.product(atoms, &coefficient.abs())).try_collect()?;
        let starts_with_negation = terms[0].1.is_negative() && !terms[0].0.is_empty();
        if starts_with_negation || operands.len() > 1 && !operands[1].is_wide {
            let first = operands.remove(0);
            operands.insert(0, self.widened(first));
        }
        let is_wide = operands.iter().any(|operand| operand.is_wide);
        let mut text = String::new();
        for ((_, coefficient), operand) in terms.into_iter().zip(operands) {
            let signs = if text.is_empty() { ["", "-"] } else { [" + ", " - "] };
            text.extend([signs[usize::from(coefficient.is_negative())], &operand.text]);
        }
        Ok(Operand { text, is_wide })
    }

    fn product(self, atoms: &[Atom], coefficient: &Int) -> Result<Operand, NoDirective> {
        let mut factors: Vec<_> = atoms.iter().map(|atom| self.atom(atom)).try_collect()?;
        if *coefficient != 1 || atoms.is_empty() {
            factors.insert(0, self.constant(coefficient)?);
        }
        let mut first = factors.remove(0);
        if factors.first().is_some_and(|second| !second.is_wide) {
            first = self.widened(first);
        }
        let times =
            |left: Operand, right: Operand| Operand { text: format!("{} * {}", left.text, right.text), is_wide: true };
        Ok(factors.into_iter().fold(first, times))
    }

    fn constant(self, value: &Int) -> Result<Operand, NoDirective> {
        let value = value.to_i64().ok_or(NoDirective::CheckTooLarge)?;
        let plain = Operand { text: value.to_string(), is_wide: false };
        // C gives a long constant a long type by itself.
        Ok(if self.target.is_fortran && i32::try_from(value).is_err() { self.widened(plain) } else { plain })
    }

    fn atom(self, atom: &Atom) -> Result<Operand, NoDirective> {
        let wide = |polynomial: &Polynomial| Ok(self.widened(self.sum(polynomial)?).text);
        let text = match atom {
            Atom::Leaf(leaf) => return Ok(self.leaf(leaf)),
            Atom::Extremum(end, operands) => {
                let operands: Vec<String> = operands.iter().map(wide).try_collect()?;
                let (name, sign) = if *end == End::Min { ("min", '<') } else { ("max", '>') };
                match &operands[..] {
                    _ if self.target.is_fortran => format!("{name}({})", operands.join(", ")),
                    [_, _, _, _, _, ..] => return Err(NoDirective::CheckTooLarge),
                    _ => {
                        operands.into_iter().reduce(|a, b| format!("({a} {sign} {b} ? {a} : {b})")).unwrap_or_default()
                    }
                }
            }
            Atom::Quotient(dividend, divisor) if dividend.is_never_negative(&Bounds::new()) => {
                format!("(({}) / {})", wide(dividend)?, self.constant(divisor)?.text)
            }
            // Division would round towards zero.
            Atom::Quotient(dividend, divisor) => {
                let bits = divisor.trailing_zeros().filter(|&bits| Int::pow2(bits) == *divisor);
                let (dividend, bits) = (wide(dividend)?, bits.ok_or(NoDirective::CheckTooLarge)?);
                if self.target.is_fortran {
                    format!("shifta({dividend}, {bits})")
                } else {
                    format!("(({dividend}) >> {bits})")
                }
            }
        };
        Ok(Operand { text, is_wide: true })
    }

    fn leaf(self, Leaf { ty, text, .. }: &Leaf) -> Operand {
        match *ty {
            LeafType::Integer { width, is_unsigned } => {
                Operand { text: text.clone(), is_wide: width == self.bits && !is_unsigned }
            }
            LeafType::Unnamed => unreachable!("a simplified formula has none"),
            LeafType::Address if self.target.has_wide_addresses => {
                Operand { text: format!("({}){text}", self.long()), is_wide: self.bits == 64 }
            }
            LeafType::Address => Operand { text: format!("(long long)(unsigned long){text}"), is_wide: true },
        }
    }

    fn long(self) -> &'static str {
        if self.target.has_wide_long { "long" } else { "long long" }
    }

    /// The operand is a single factor, unless it is wide already.
    fn widened(self, operand: Operand) -> Operand {
        let Operand { text, is_wide: false } = operand else { return operand };
        let is_literal = text.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit());
        let text = match (self.target.is_fortran, self.bits, is_literal) {
            (true, bits, true) => format!("{text}_{}", bits / 8),
            (true, bits, false) => format!("int({text}, {})", bits / 8),
            // Unlike `__int128`, this name draws no warning from `-pedantic`.
            (false, 128, _) => format!("(__int128_t){text}"),
            (false, _, true) => format!("{text}{}", if self.target.has_wide_long { "L" } else { "LL" }),
            (false, _, false) => format!("({}){text}", self.long()),
        };
        Operand { text, is_wide: true }
    }
}
