//! Instructions that evaluate a [condition](Condition) in machine words.
//!
//! # Why a condition that passes is true
//!
//! Each number is a signed word, with a range that follows from the types of its variables. An operation whose range does
//! not fit a word reports its overflow, and so does a variable that is too wide. A condition passes only if nothing overflowed
//! on the way, and then each word holds the unbounded integer that it stands for.
//!
//! After an overflow the words are arbitrary, and the ranges say nothing. So no instruction has a flag that could make
//! poison, and a divisor is made positive whatever its range.

use std::collections::BTreeSet;

use depan::Int;
use depan_ir::ValueId;
use depan_scev::End;
use indexmap::IndexSet;
use itertools::Itertools;

use super::code::CodeBuilder;
use super::condition::Condition;
use super::range::Range;
use super::sum::{Factor, Sum, Variable};
use super::target::Target;

/// An operand of type `iN` that is not poison.
pub(super) struct FrozenInteger {
    pub text: String,
    pub bits: u32,
}

/// Where the variables of conditions come from.
pub(super) trait ValueReader {
    fn integer(&mut self, code: &mut CodeBuilder, value: ValueId) -> Option<FrozenInteger>;
}

/// A signed machine word: an operand, and the range of its values unless something has overflowed.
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

/// How a sum is compared with a constant.
#[derive(Clone, Copy)]
enum Relation {
    Equal,
    AtLeast,
    AtMost,
}

impl Relation {
    /// The relation that holds once both sides are negated.
    fn mirrored(self) -> Relation {
        match self {
            Relation::Equal => Relation::Equal,
            Relation::AtLeast => Relation::AtMost,
            Relation::AtMost => Relation::AtLeast,
        }
    }
}

#[derive(Clone, Copy)]
enum Connective {
    And,
    Or,
}

/// Writes the code that evaluates conditions. Each method gives `None` for what the target cannot compute.
pub(super) struct WordEvaluator<R> {
    pub code: CodeBuilder,
    pub reader: R,
    /// The intrinsics that the code calls. Each takes two words, and gives a word and its overflow flag.
    pub intrinsics: BTreeSet<String>,
    target: Target,
    /// The type of a word, such as `i64`.
    ty: String,
    /// The range of a signed word.
    word_range: Range,
    /// The `i1` values so far that are true if something has overflowed.
    overflows: IndexSet<String>,
    /// How many of the `overflows` an earlier test has found to be false.
    overflows_tested: usize,
    /// Whether an [estimate](Self::estimate) is being written.
    may_wrap: bool,
}

impl<R: ValueReader> WordEvaluator<R> {
    pub fn new(code: CodeBuilder, reader: R, target: Target) -> Self {
        Self {
            code,
            reader,
            intrinsics: BTreeSet::new(),
            target,
            ty: format!("i{}", target.word_bits),
            word_range: Range::of_type(target.word_bits, true),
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
        let overflowed = self.join(Connective::Or, flags);
        let fits = self.code.add(format!("xor i1 {overflowed}, true"));
        Some(self.join(Connective::And, vec![holds, fits]))
    }

    /// A word that is the sum, provided that the next test passes.
    pub fn word(&mut self, sum: &Sum) -> Option<String> {
        Some(self.sum(sum)?.text)
    }

    /// An `i1` that is the condition unless a number wraps, and is cheaper than a test.
    pub fn estimate(&mut self, condition: &Condition) -> Option<String> {
        self.may_wrap = true;
        let holds = self.condition(condition);
        self.may_wrap = false;
        holds
    }

    /// The conjunction or disjunction of some `i1` values.
    fn join(&mut self, connective: Connective, truths: Vec<String>) -> String {
        let (opcode, neutral) = match connective {
            Connective::And => ("and", "true"),
            Connective::Or => ("or", "false"),
        };
        let operands = truths.into_iter().filter(|truth| truth != neutral);
        let joined = operands.reduce(|left, right| self.code.add(format!("{opcode} i1 {left}, {right}")));
        joined.unwrap_or_else(|| neutral.to_owned())
    }

    /// An `i1` that is the condition unless one of the `overflows` is true.
    fn condition(&mut self, condition: &Condition) -> Option<String> {
        let (connective, parts) = match condition {
            Condition::NotNegative(sum) => return self.compare_with_zero(sum, Relation::AtLeast),
            Condition::Zero(sum) => return self.compare_with_zero(sum, Relation::Equal),
            Condition::All(parts) => (Connective::And, parts),
            Condition::Any(parts) => (Connective::Or, parts),
        };
        let truths = parts.iter().map(|part| self.condition(part)).collect::<Option<_>>()?;
        Some(self.join(connective, truths))
    }

    fn compare_with_zero(&mut self, sum: &Sum, relation: Relation) -> Option<String> {
        // The first coefficient is made positive, so that a sum and its negation share their code.
        if sum.terms().next().is_some_and(|(_, coefficient)| coefficient.is_negative()) {
            return self.compare_with_zero(&sum.negated(), relation.mirrored());
        }
        // The constant goes to the other side. If it does not fit a word, the range alone decides the comparison.
        let bound = -sum.constant_term();
        let Word { text, range } = self.sum(&sum.without_constant())?;
        let (predicate, always_holds, never_holds) = match relation {
            Relation::Equal => ("eq", false, bound < range.least || range.greatest < bound),
            Relation::AtMost => ("sle", range.greatest <= bound, bound < range.least),
            Relation::AtLeast => ("sge", bound <= range.least, range.greatest < bound),
        };
        if always_holds || never_holds {
            return Some(always_holds.to_string());
        }
        Some(self.code.add(format!("icmp {predicate} {} {text}, {bound}", self.ty)))
    }

    fn sum(&mut self, sum: &Sum) -> Option<Word> {
        let (mut total, rest) = match self.difference_of_addresses(sum) {
            Some((difference, rest)) => (Some(difference), rest),
            None => (None, sum.clone()),
        };
        for (factors, coefficient) in rest.terms() {
            total = Some(self.add_term(total, factors, coefficient)?);
        }
        let constant = rest.constant_term();
        if total.is_none() || !constant.is_zero() {
            return self.add_term(total, &[], &constant);
        }
        total
    }

    /// Adds a term to the total so far, which is `None` before the first term.
    fn add_term(&mut self, total: Option<Word>, factors: &[Factor], coefficient: &Int) -> Option<Word> {
        let Some(total) = total else { return self.product(factors, coefficient) };
        let operation = if coefficient.is_negative() { Operation::Subtract } else { Operation::Add };
        let term = self.product(factors, &coefficient.abs())?;
        self.apply(operation, &total, &term)
    }

    /// The `p - q` of a sum, and the rest of the sum. An address in the upper half of memory is no signed word, but both
    /// become one when their top bits are flipped, which keeps their difference.
    fn difference_of_addresses(&mut self, sum: &Sum) -> Option<(Word, Sum)> {
        if self.may_wrap {
            return None;
        }
        let (added, added_address) = self.address_with_coefficient(sum, 1)?;
        let (subtracted, subtracted_address) = self.address_with_coefficient(sum, -1)?;
        let left = self.flip_top_bit(&added_address);
        let right = self.flip_top_bit(&subtracted_address);
        let rest = sum.minus(&added.into()).plus(&subtracted.into());
        Some((self.apply(Operation::Subtract, &left, &right)?, rest))
    }

    /// The first term of a sum that is `wanted` times an unsigned variable as wide as a word: the variable, and its value.
    fn address_with_coefficient(&mut self, sum: &Sum, wanted: i64) -> Option<(Variable, FrozenInteger)> {
        for (factors, coefficient) in sum.terms() {
            if *coefficient == wanted
                && let &[Factor::Variable(variable @ Variable::Value { value, signed: false })] = factors
                && let Some(address) = self.reader.integer(&mut self.code, value)
                && address.bits == self.target.word_bits
            {
                return Some((variable, address));
            }
        }
        None
    }

    fn flip_top_bit(&mut self, address: &FrozenInteger) -> Word {
        let text = self.code.add(format!("xor {} {}, {}", self.ty, address.text, self.word_range.least));
        Word { text, range: self.word_range.clone() }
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
        self.word_range.covers(&range).then(|| Word { text: value.to_string(), range })
    }

    fn factor(&mut self, factor: &Factor) -> Option<Word> {
        match factor {
            &Factor::Variable(Variable::Value { value, signed }) => self.variable(value, signed),
            Factor::Variable(Variable::Counter(_)) => None,
            Factor::Extreme(end, candidates) => {
                let words = candidates.iter().map(|candidate| self.sum(candidate)).collect::<Option<Vec<_>>>()?;
                words.into_iter().reduce(|left, right| self.extreme(*end, left, right))
            }
            Factor::Quotient { dividend, divisor } => {
                let dividend = self.sum(dividend)?;
                self.quotient(dividend, divisor)
            }
        }
    }

    /// A variable as a signed word. A value that does not fit counts as an overflow.
    fn variable(&mut self, value: ValueId, signed: bool) -> Option<Word> {
        let FrozenInteger { text, bits } = self.reader.integer(&mut self.code, value)?;
        let ty = &self.ty;
        let range = Range::of_type(bits, signed).clamped_to(&self.word_range);
        if bits < self.target.word_bits {
            let extension = if signed { "sext" } else { "zext" };
            return Some(Word { text: self.code.add(format!("{extension} i{bits} {text} to {ty}")), range });
        }
        if !signed && !self.may_wrap {
            self.overflows.insert(self.code.add(format!("icmp ugt i{bits} {text}, {}", self.word_range.greatest)));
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

    /// Does an operation, with an overflow flag unless the ranges show that the result fits.
    fn apply(&mut self, operation: Operation, left: &Word, right: &Word) -> Option<Word> {
        let (opcode, exact): (_, fn(&Int, &Int) -> Int) = match operation {
            Operation::Add => ("add", |a, b| a + b),
            Operation::Subtract => ("sub", |a, b| a - b),
            Operation::Multiply if self.target.multiplies => ("mul", |a, b| a * b),
            Operation::Multiply => return None,
        };
        let ty = &self.ty;
        let range = Range::of_operation(exact, &left.range, &right.range);
        if self.word_range.covers(&range) || self.may_wrap {
            let range = range.clamped_to(&self.word_range);
            return Some(Word { text: self.code.add(format!("{opcode} {ty} {}, {}", left.text, right.text)), range });
        }
        let intrinsic = format!("llvm.s{opcode}.with.overflow.{ty}");
        let pair = format!("{{ {ty}, i1 }}");
        let result = self.code.add(format!("call {pair} @{intrinsic}({ty} {}, {ty} {})", left.text, right.text));
        let [text, overflow] = [0, 1].map(|field| self.code.add(format!("extractvalue {pair} {result}, {field}")));
        self.intrinsics.insert(intrinsic);
        self.overflows.insert(overflow);
        Some(Word { text, range: range.clamped_to(&self.word_range) })
    }

    fn extreme(&mut self, end: End, left: Word, right: Word) -> Word {
        let (predicate, choose): (_, fn(Int, Int) -> Int) = match end {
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

    /// The quotient, rounded down. A divisor that is not positive counts as an overflow.
    fn quotient(&mut self, dividend: Word, divisor: &Sum) -> Option<Word> {
        let ty = self.ty.clone();
        let top_bit = self.target.word_bits - 1;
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
            let is_not_positive = self.code.add(format!("icmp slt {ty} {divisor}, 1"));
            divisor = self.code.add(format!("select i1 {is_not_positive}, {ty} 1, {ty} {divisor}"));
            if !self.may_wrap {
                self.overflows.insert(is_not_positive);
            }
        }
        // For a negative `x`, `floor(x / d)` is `~(~x / d)`, and `~x` is not negative.
        let sign = self.code.add(format!("ashr {ty} {dividend}, {top_bit}"));
        let magnitude = self.code.add(format!("xor {ty} {dividend}, {sign}"));
        let quotient = self.code.add(format!("udiv {ty} {magnitude}, {divisor}"));
        Some(Word { text: self.code.add(format!("xor {ty} {quotient}, {sign}")), range })
    }
}
