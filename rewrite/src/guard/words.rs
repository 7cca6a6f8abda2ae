//! Instructions that evaluate a [condition](Condition) in machine words.
//!
//! # Why a condition that passes is true
//!
//! Each number is a signed word, with a range that follows from the types of its leaves. An operation whose range does
//! not fit a word reports its overflow, and so does a leaf that is too wide. A condition passes only if nothing overflowed
//! on the way, and then each word holds the unbounded integer that it stands for.
//!
//! After an overflow the words are arbitrary, and the ranges say nothing. So no instruction has a flag that could make
//! poison, and a divisor is made positive whatever its range.

use std::collections::BTreeSet;

use depan::Int;
use depan_ir::ValueId;
use depan_ir::text::tokens;
use depan_scev::End;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::condition::Condition;
use super::sum::{Factor, Leaf, Sum};
use super::target::Target;

/// As many simple instructions take about the time of one division.
const DIVISION_COST: u64 = 20;

/// What some code takes to run, in simple instructions.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cost {
    pub total: u64,
    /// The part that does not change in the loop around the code. LLVM moves it before that loop, where it runs even if
    /// an earlier test would have skipped it.
    pub invariant: u64,
}

/// Straight-line code in the making.
#[derive(Default)]
pub(crate) struct Code {
    pub lines: Vec<String>,
    pub cost: Cost,
    /// What its names start with.
    stem: String,
    /// The name of each instruction, by its text.
    names: FxHashMap<String, String>,
    /// The operands that change in the loop around the code.
    varying: FxHashSet<String>,
}

impl Code {
    pub fn new(stem: String) -> Self {
        Self { stem, ..Self::default() }
    }

    pub fn note_varying(&mut self, operand: &str) {
        self.varying.insert(operand.to_owned());
    }

    /// The name of an instruction, which is added unless it is there.
    pub fn add(&mut self, instruction: String) -> String {
        if let Some(name) = self.names.get(&instruction) {
            return name.clone();
        }
        let name = format!("%{}.{}", self.stem, self.names.len());
        let opcode = instruction.split(' ').next().unwrap_or_default();
        let cost = match opcode {
            // An operation with an overflow flag is counted by its two results.
            "freeze" | "ptrtoint" | "trunc" | "getelementptr" | "bitcast" | "call" => 0,
            "udiv" => DIVISION_COST,
            _ => 1,
        };
        self.cost.total += cost;
        if opcode == "load" || tokens(&instruction).any(|token| self.varying.contains(token.text)) {
            self.note_varying(&name);
        } else {
            self.cost.invariant += cost;
        }
        self.lines.push(format!("{name} = {instruction}"));
        self.names.insert(instruction, name.clone());
        name
    }
}

/// An operand of type `iN` that is not poison.
pub(crate) struct Integer {
    pub text: String,
    pub bits: u32,
}

/// Where the leaves of conditions come from.
pub(crate) trait Reader {
    fn integer(&mut self, code: &mut Code, value: ValueId) -> Option<Integer>;
}

/// The least and the greatest value of a number.
#[derive(Clone)]
struct Range {
    least: Int,
    greatest: Int,
}

impl Range {
    fn of_type(bits: u32, signed: bool) -> Self {
        let least = if signed { -Int::pow2(bits - 1) } else { Int::ZERO };
        Range { greatest: &least + &Int::pow2(bits) - 1, least }
    }

    fn around(mut values: [Int; 4]) -> Self {
        values.sort();
        let [least, _, _, greatest] = values;
        Range { least, greatest }
    }

    fn covers(&self, other: &Range) -> bool {
        self.least <= other.least && other.greatest <= self.greatest
    }

    fn clamped_to(self, limits: &Range) -> Self {
        let clamp = |value: Int| value.clamp(limits.least.clone(), limits.greatest.clone());
        Range { least: clamp(self.least), greatest: clamp(self.greatest) }
    }
}

#[derive(Clone)]
struct Word {
    text: String,
    range: Range,
}

#[derive(Clone, Copy)]
enum Operation {
    Add,
    Subtract,
    Multiply,
}

/// Writes conditions. Each method gives `None` for what the target cannot compute.
pub(crate) struct Words<R> {
    pub code: Code,
    pub reader: R,
    /// The intrinsics that the code calls. Each takes two words, and gives a word and its overflow flag.
    pub intrinsics: BTreeSet<String>,
    target: Target,
    /// The type of a word, and its range.
    ty: String,
    limits: Range,
    /// The overflow flags so far, and how many of them an earlier test has seen to.
    overflows: indexmap::IndexSet<String>,
    overflows_tested: usize,
    /// Whether an [estimate](Self::estimate) is being written.
    may_wrap: bool,
}

impl<R: Reader> Words<R> {
    pub fn new(code: Code, reader: R, target: Target) -> Self {
        Self {
            code,
            reader,
            intrinsics: BTreeSet::new(),
            target,
            ty: format!("i{}", target.word_bits),
            limits: Range::of_type(target.word_bits, true),
            overflows: Default::default(),
            overflows_tested: 0,
            may_wrap: false,
        }
    }

    /// An `i1` that is true only if the condition is, provided that all earlier tests have passed.
    pub fn test(&mut self, condition: &Condition) -> Option<String> {
        let holds = self.condition(condition)?;
        let flags = self.overflows.iter().skip(self.overflows_tested).cloned().collect_vec();
        self.overflows_tested = self.overflows.len();
        if flags.is_empty() {
            return Some(holds);
        }
        let overflowed = self.join("or", "false", flags);
        let fits = self.code.add(format!("xor i1 {overflowed}, true"));
        Some(self.join("and", "true", vec![holds, fits]))
    }

    /// An `i1` that is the condition unless a number wraps, and is cheaper than a test.
    pub fn estimate(&mut self, condition: &Condition) -> Option<String> {
        self.may_wrap = true;
        let holds = self.condition(condition);
        self.may_wrap = false;
        holds
    }

    fn join(&mut self, opcode: &str, neutral: &str, truths: Vec<String>) -> String {
        let operands = truths.into_iter().filter(|truth| truth != neutral);
        let joined = operands.reduce(|left, right| self.code.add(format!("{opcode} i1 {left}, {right}")));
        joined.unwrap_or_else(|| neutral.to_owned())
    }

    fn condition(&mut self, condition: &Condition) -> Option<String> {
        match condition {
            Condition::NotNegative(sum) => self.comparison(sum, false),
            Condition::Zero(sum) => self.comparison(sum, true),
            Condition::All(parts) | Condition::Any(parts) => {
                let truths = parts.iter().map(|part| self.condition(part)).collect::<Option<_>>()?;
                Some(match condition {
                    Condition::All(_) => self.join("and", "true", truths),
                    _ => self.join("or", "false", truths),
                })
            }
        }
    }

    /// The constant goes to the other side, where it may be of any size. A sum and its negation share their code.
    fn comparison(&mut self, sum: &Sum, is_equation: bool) -> Option<String> {
        let is_turned = sum.terms().next().is_some_and(|(_, coefficient)| coefficient.is_negative());
        let sum = if is_turned { sum.negated() } else { sum.clone() };
        let bound = -sum.constant_term();
        let Word { text, range } = self.sum(&sum.plus(&Sum::constant(bound.clone())))?;
        let (predicate, always, never) = match (is_equation, is_turned) {
            (true, _) => ("eq", false, bound < range.least || range.greatest < bound),
            (false, true) => ("sle", range.greatest <= bound, bound < range.least),
            (false, false) => ("sge", bound <= range.least, range.greatest < bound),
        };
        if always || never {
            return Some(always.to_string());
        }
        Some(self.code.add(format!("icmp {predicate} {} {text}, {bound}", self.ty)))
    }

    fn sum(&mut self, sum: &Sum) -> Option<Word> {
        let (mut total, rest) = match self.difference_of_addresses(sum) {
            Some((difference, rest)) => (Some(difference), rest),
            None => (None, sum.clone()),
        };
        let constant = rest.constant_term();
        let constant = (!constant.is_zero()).then_some((&[][..], &constant));
        for (factors, coefficient) in rest.terms().chain(constant) {
            total = Some(match total {
                None => self.product(factors, coefficient)?,
                Some(total) => {
                    let operation = if coefficient.is_negative() { Operation::Subtract } else { Operation::Add };
                    let term = self.product(factors, &coefficient.abs())?;
                    self.apply(operation, &total, &term)?
                }
            });
        }
        total.or_else(|| self.constant(&Int::ZERO))
    }

    /// The `p - q` of a sum, and what is left of it. An address in the upper half of memory is no signed word, but both
    /// become one when their top bits are flipped, which keeps their difference.
    fn difference_of_addresses(&mut self, sum: &Sum) -> Option<(Word, Sum)> {
        if self.may_wrap {
            return None;
        }
        let mut address_times = |wanted: i64| {
            sum.terms().filter(|(_, coefficient)| **coefficient == wanted).find_map(|(factors, _)| {
                let &[Factor::Leaf(leaf @ Leaf::Value { value, signed: false })] = factors else { return None };
                let address = self.reader.integer(&mut self.code, value)?;
                (address.bits == self.target.word_bits).then_some((leaf, address.text))
            })
        };
        let ((added, first), (subtracted, second)) = (address_times(1)?, address_times(-1)?);
        let [first, second] = [first, second].map(|address| Word {
            text: self.code.add(format!("xor {} {address}, {}", self.ty, self.limits.least)),
            range: self.limits.clone(),
        });
        let rest = sum.minus(&added.into()).plus(&subtracted.into());
        Some((self.apply(Operation::Subtract, &first, &second)?, rest))
    }

    fn product(&mut self, factors: &[Factor], coefficient: &Int) -> Option<Word> {
        let Some((first, others)) = factors.split_first() else { return self.constant(coefficient) };
        let mut product = self.factor(first)?;
        for factor in others {
            let factor = self.factor(factor)?;
            product = self.apply(Operation::Multiply, &product, &factor)?;
        }
        match coefficient.to_i64() {
            Some(1) => Some(product),
            Some(-1) => self.apply(Operation::Subtract, &self.constant(&Int::ZERO)?, &product),
            _ => self.apply(Operation::Multiply, &product, &self.constant(coefficient)?),
        }
    }

    fn constant(&self, value: &Int) -> Option<Word> {
        let range = Range { least: value.clone(), greatest: value.clone() };
        self.limits.covers(&range).then(|| Word { text: value.to_string(), range })
    }

    fn factor(&mut self, factor: &Factor) -> Option<Word> {
        match factor {
            &Factor::Leaf(Leaf::Value { value, signed }) => self.leaf(value, signed),
            Factor::Leaf(Leaf::Counter(_)) => None,
            Factor::Extreme(which, candidates) => {
                let words = candidates.iter().map(|candidate| self.sum(candidate)).collect::<Option<Vec<_>>>()?;
                words.into_iter().reduce(|left, right| self.extreme(*which, left, right))
            }
            Factor::Quotient { dividend, divisor } => {
                let dividend = self.sum(dividend)?;
                self.quotient(dividend, divisor)
            }
        }
    }

    fn leaf(&mut self, value: ValueId, signed: bool) -> Option<Word> {
        let Integer { text, bits } = self.reader.integer(&mut self.code, value)?;
        let (ty, range) = (&self.ty, Range::of_type(bits, signed).clamped_to(&self.limits));
        if bits < self.target.word_bits {
            let extension = if signed { "sext" } else { "zext" };
            return Some(Word { text: self.code.add(format!("{extension} i{bits} {text} to {ty}")), range });
        }
        if !signed && !self.may_wrap {
            self.overflows.insert(self.code.add(format!("icmp ugt i{bits} {text}, {}", self.limits.greatest)));
        }
        if bits == self.target.word_bits {
            return Some(Word { text, range });
        }
        let word = self.code.add(format!("trunc i{bits} {text} to {ty}"));
        if signed && !self.may_wrap {
            let extended = self.code.add(format!("sext {ty} {word} to i{bits}"));
            self.overflows.insert(self.code.add(format!("icmp ne i{bits} {text}, {extended}")));
        }
        Some(Word { text: word, range })
    }

    fn apply(&mut self, operation: Operation, left: &Word, right: &Word) -> Option<Word> {
        let (opcode, exact): (_, fn(&Int, &Int) -> Int) = match operation {
            Operation::Add => ("add", |a, b| a + b),
            Operation::Subtract => ("sub", |a, b| a - b),
            Operation::Multiply if self.target.multiplies => ("mul", |a, b| a * b),
            Operation::Multiply => return None,
        };
        let (ty, first, second) = (&self.ty, &left.range, &right.range);
        let range = Range::around([
            exact(&first.least, &second.least),
            exact(&first.least, &second.greatest),
            exact(&first.greatest, &second.least),
            exact(&first.greatest, &second.greatest),
        ]);
        if self.limits.covers(&range) || self.may_wrap {
            let range = range.clamped_to(&self.limits);
            return Some(Word { text: self.code.add(format!("{opcode} {ty} {}, {}", left.text, right.text)), range });
        }
        let (intrinsic, pair) = (format!("llvm.s{opcode}.with.overflow.{ty}"), format!("{{ {ty}, i1 }}"));
        let both = self.code.add(format!("call {pair} @{intrinsic}({ty} {}, {ty} {})", left.text, right.text));
        let [text, overflow] = [0, 1].map(|field| self.code.add(format!("extractvalue {pair} {both}, {field}")));
        self.intrinsics.insert(intrinsic);
        self.overflows.insert(overflow);
        Some(Word { text, range: range.clamped_to(&self.limits) })
    }

    fn extreme(&mut self, which: End, left: Word, right: Word) -> Word {
        let (predicate, choose): (_, fn(Int, Int) -> Int) = match which {
            End::Min => ("slt", Int::min),
            End::Max => ("sgt", Int::max),
        };
        let ty = &self.ty;
        let is_left = self.code.add(format!("icmp {predicate} {ty} {}, {}", left.text, right.text));
        Word {
            text: self.code.add(format!("select i1 {is_left}, {ty} {}, {ty} {}", left.text, right.text)),
            range: Range {
                least: choose(left.range.least, right.range.least),
                greatest: choose(left.range.greatest, right.range.greatest),
            },
        }
    }

    /// A divisor that is not positive counts as an overflow.
    fn quotient(&mut self, dividend: Word, divisor: &Sum) -> Option<Word> {
        let (ty, top_bit) = (self.ty.clone(), self.target.word_bits - 1);
        let Word { text: dividend, range } = dividend;
        let constant = divisor.as_constant().filter(Int::is_positive);
        let range = match &constant {
            Some(by) => Range { least: range.least.div_floor(by), greatest: range.greatest.div_floor(by) },
            None => Range { least: range.least.min(Int::ZERO), greatest: range.greatest.max(Int::ZERO) },
        };
        if let Some(constant) = &constant
            && let Some(shift) = constant.trailing_zeros().filter(|&shift| *constant == Int::pow2(shift))
        {
            return Some(Word { text: self.code.add(format!("ashr {ty} {dividend}, {}", shift.min(top_bit))), range });
        }
        if !self.target.divides {
            return None;
        }
        let mut divisor = self.sum(divisor)?.text;
        if constant.is_none() {
            let is_bad = self.code.add(format!("icmp slt {ty} {divisor}, 1"));
            divisor = self.code.add(format!("select i1 {is_bad}, {ty} 1, {ty} {divisor}"));
            if !self.may_wrap {
                self.overflows.insert(is_bad);
            }
        }
        // The complement of a negative dividend rounds the other way.
        let sign = self.code.add(format!("ashr {ty} {dividend}, {top_bit}"));
        let size = self.code.add(format!("xor {ty} {dividend}, {sign}"));
        let quotient = self.code.add(format!("udiv {ty} {size}, {divisor}"));
        Some(Word { text: self.code.add(format!("xor {ty} {quotient}, {sign}")), range })
    }
}
