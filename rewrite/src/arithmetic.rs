//! Instructions that evaluate a condition over unbounded integers.
//!
//! # Why nothing overflows
//!
//! Each number has a range, from the types of its leaves, and is computed in a signed type that holds all of it.

use depan::{Int, Operator, Term};
use depan_ir::ValueId;
use rustc_hash::FxHashMap;

/// Wider numbers take too long to be worth a check.
const MAX_BITS: u32 = 256;

/// The least and the greatest value of a term.
#[derive(Clone)]
pub(crate) struct Range(Int, Int);

impl Range {
    pub fn of_bits(bits: u32, signed: bool) -> Self {
        if signed {
            Range(-Int::pow2(bits - 1), Int::pow2(bits - 1) - 1)
        } else {
            Range(Int::ZERO, Int::pow2(bits) - 1)
        }
    }

    /// The width of a signed type that holds it. Back ends handle whole words best.
    fn bits(&self) -> u32 {
        ((&self.0 + 1).bit_length().max(self.1.bit_length()) + 1).next_multiple_of(64)
    }

    fn hull(values: impl IntoIterator<Item = Int> + Clone) -> Self {
        Range(values.clone().into_iter().min().unwrap_or_default(), values.into_iter().max().unwrap_or_default())
    }

    /// That of an operation. A divisor is at least 1.
    fn apply(operator: Operator, Range(a, b): &Range, Range(c, d): &Range) -> Self {
        match operator {
            Operator::Add => Range(a + c, b + d),
            Operator::Mul => Self::hull([a * c, a * d, b * c, b * d]),
            Operator::Min => Range(a.min(c).clone(), b.min(d).clone()),
            Operator::Max => Range(a.max(c).clone(), b.max(d).clone()),
            Operator::FloorDiv => {
                let (c, d) = (c.clone().max(Int::ONE), d.clone().max(Int::ONE));
                Self::hull([a.div_floor(&c), a.div_floor(&d), b.div_floor(&c), b.div_floor(&d)])
            }
            _ => Range(Int::ZERO, Int::ONE),
        }
    }
}

/// An operand of type `iN`. One of a single bit is a truth value, and any other is read as signed.
#[derive(Clone)]
pub(crate) struct Number {
    pub text: String,
    bits: u32,
    range: Range,
}

/// Straight-line code in the making.
pub(crate) struct Code {
    pub lines: Vec<String>,
    /// What its names start with.
    stem: String,
    /// The widest division that the target has a routine for.
    division_bits: u32,
    /// The name of each instruction, by its text.
    known: FxHashMap<String, String>,
}

impl Code {
    pub fn new(stem: String, pointer_bits: u32) -> Self {
        Self { lines: Vec::new(), stem, division_bits: 2 * pointer_bits.clamp(32, 64), known: FxHashMap::default() }
    }

    /// The name of an instruction, which is added unless it is there.
    pub fn add(&mut self, instruction: String) -> String {
        let count = self.known.len();
        let name = self.known.entry(instruction).or_insert_with_key(|instruction| {
            let name = format!("%{}.{count}", self.stem);
            self.lines.push(format!("{name} = {instruction}"));
            name
        });
        name.clone()
    }

    /// A leaf from an integer operand, which may be poison.
    pub fn leaf(&mut self, operand: &str, bits: u32, signed: bool) -> Number {
        let (mut text, range) = (self.add(format!("freeze i{bits} {operand}")), Range::of_bits(bits, signed));
        if bits < range.bits() {
            text = self.add(format!("{} i{bits} {text} to i{}", if signed { "sext" } else { "zext" }, range.bits()));
        }
        Number { text, bits: range.bits(), range }
    }

    /// An operand of type `i1` that tells whether a term is not zero. `None` if it needs numbers that are too wide.
    pub fn condition(
        &mut self,
        term: &Term,
        leaf: &mut impl FnMut(&mut Code, ValueId, bool) -> Option<Number>,
    ) -> Option<String> {
        let number = self.term(term, leaf)?;
        Some(self.truth(&number))
    }

    fn term(
        &mut self,
        term: &Term,
        leaf: &mut impl FnMut(&mut Code, ValueId, bool) -> Option<Number>,
    ) -> Option<Number> {
        match term {
            Term::Constant(value) => Some(constant(value)),
            &Term::Value { value, signed } => leaf(self, value, signed),
            Term::Apply(operator, operands) => {
                let (first, rest) = operands.split_first().filter(|split| !split.1.is_empty())?;
                let first = self.term(first, leaf)?;
                rest.iter().try_fold(first, |left, operand| {
                    let right = self.term(operand, leaf)?;
                    self.apply(*operator, &left, &right)
                })
            }
        }
    }

    fn truth(&mut self, number: &Number) -> String {
        if number.bits == 1 {
            number.text.clone()
        } else {
            self.add(format!("icmp ne i{} {}, 0", number.bits, number.text))
        }
    }

    fn resized(&mut self, number: &Number, bits: u32) -> String {
        let cast = match number.bits {
            _ if number.bits == bits || !number.text.starts_with('%') => return number.text.clone(),
            1 => "zext",
            own if own < bits => "sext",
            _ => "trunc",
        };
        self.add(format!("{cast} i{} {} to i{bits}", number.bits, number.text))
    }

    fn apply(&mut self, operator: Operator, left: &Number, right: &Number) -> Option<Number> {
        let range = Range::apply(operator, &left.range, &right.range);
        if let Operator::And | Operator::Or = operator {
            let (a, b) = (self.truth(left), self.truth(right));
            return Some(Number { text: self.add(format!("{} i1 {a}, {b}", operator.name())), bits: 1, range });
        }
        let bits =
            [&range, &left.range, &right.range].map(Range::bits).into_iter().max().filter(|&bits| bits <= MAX_BITS)?;
        let (a, b) = (self.resized(left, bits), self.resized(right, bits));
        let mut compare = |predicate| self.add(format!("icmp {predicate} i{bits} {a}, {b}"));
        let (text, bits) = match operator {
            Operator::Eq => (compare("eq"), 1),
            Operator::Ne => (compare("ne"), 1),
            Operator::Lt => (compare("slt"), 1),
            Operator::Le => (compare("sle"), 1),
            Operator::Min | Operator::Max => {
                let is_first = compare(if operator == Operator::Min { "slt" } else { "sgt" });
                (self.add(format!("select i1 {is_first}, i{bits} {a}, i{bits} {b}")), bits)
            }
            Operator::Add | Operator::Mul => (self.add(format!("{} i{bits} {a}, {b}", operator.name())), bits),
            Operator::FloorDiv => (self.quotient(&a, (&b, &right.range), bits)?, bits),
            _ => return None,
        };
        Some(Number { text, bits, range })
    }

    /// An earlier check fails if the divisor is not positive, so any quotient will do then.
    fn quotient(&mut self, dividend: &str, (divisor, Range(least, most)): (&str, &Range), bits: u32) -> Option<String> {
        let shift = least.bit_length().saturating_sub(1);
        if least == most && *least == Int::pow2(shift) {
            return Some(self.add(format!("ashr i{bits} {dividend}, {shift}")));
        }
        (bits <= self.division_bits).then_some(())?;
        let mut divisor = divisor.to_owned();
        if !least.is_positive() {
            let is_positive = self.add(format!("icmp sgt i{bits} {divisor}, 0"));
            divisor = self.add(format!("select i1 {is_positive}, i{bits} {divisor}, i{bits} 1"));
        }
        // The complement of a negative dividend rounds the other way.
        let sign = self.add(format!("ashr i{bits} {dividend}, {}", bits - 1));
        let size = self.add(format!("xor i{bits} {dividend}, {sign}"));
        let quotient = self.add(format!("udiv i{bits} {size}, {divisor}"));
        Some(self.add(format!("xor i{bits} {quotient}, {sign}")))
    }
}

fn constant(value: &Int) -> Number {
    let range = Range(value.clone(), value.clone());
    Number { text: value.to_string(), bits: range.bits(), range }
}
