//! The condition by which a directive leaves a small loop on one thread, such as `1.0 * rows * columns >= 5000`.
//!
//! Either answer gives the program's result, so the condition only has to be safe to evaluate. Its arithmetic is in floating point,
//! which cannot overflow here. It reads only variables, their parts at constant offsets, and what lies beside a bound that the loop's
//! own header reads. Or it repeats that bound as it is written, which each thread evaluates anyway.

use depan::Analyser;
use depan_ir::{Designator, DesignatorKind, Op, ValueId};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::condition::Holders;
use crate::names::Names;
use crate::proposal::Proposer;
use crate::source::written::is_in_name;
use crate::work::{Approximation, MODEST_COUNT, Part};

/// The operations from which threads pay. They take about 10 µs, which is several times the cost of starting a team.
pub(super) const LEAST_OPERATIONS: f64 = 30_000.0;

/// A test for a product below this would pass for nearly any loop.
const LEAST_PRODUCT: f64 = 4.0;

pub(super) enum SizeTest {
    Condition(String),
    /// Any loop that runs at all is large enough.
    Needless,
    /// No size can be read before the loop.
    Impossible,
    /// The run-time checks fail for any loop that is large enough.
    NeverPasses,
}

/// One count in a product.
struct Factor {
    text: String,
    /// What to multiply it by to get the count.
    scale: f64,
    is_floating: bool,
    /// Whether it is a product of integers.
    may_overflow: bool,
}

/// The test that a part of a loop's work is large enough. `limits` are those of the loop's proposal.
pub(super) fn write(
    proposer: &Proposer<'_, '_, '_>,
    analyser: &Analyser<'_>,
    part: &Part,
    limits: &FxHashMap<String, i64>,
) -> SizeTest {
    let names = &proposer.names();
    let writer = Writer { names, holders: Holders::new(names, &proposer.header, analyser) };
    let (mut factors, mut operations) = (Vec::new(), part.operations);
    for size in &part.sizes {
        let as_written = || {
            let bound = names.statement.bound.as_ref().filter(|_| size.of == names.code.id)?;
            let is_one_operand =
                bound.replace("->", ".").chars().all(|next| is_in_name(next) || ".()[]".contains(next));
            let text = if is_one_operand { bound.clone() } else { format!("({bound})") };
            Some(Factor { text, scale: 1.0, is_floating: false, may_overflow: false })
        };
        let factor = size.count.as_ref().and_then(|count| writer.factor(count)).or_else(as_written);
        operations *= factor.as_ref().map_or(size.guess(MODEST_COUNT), |factor| factor.scale);
        factors.extend(factor);
    }
    let least_product = LEAST_OPERATIONS / operations;
    let Some(first) = factors.first() else {
        return if least_product <= 1.0 { SizeTest::Needless } else { SizeTest::Impossible };
    };
    let most = |factor: &Factor| limits.get(&factor.text).map_or(f64::INFINITY, |&most| most as f64);
    if factors.iter().any(|factor| most(factor) <= 0.0) || factors.iter().map(most).product::<f64>() < least_product {
        return SizeTest::NeverPasses;
    }
    if least_product < LEAST_PRODUCT {
        return SizeTest::Needless;
    }
    let start = if !first.is_floating && (factors.len() > 1 || first.may_overflow) { "1.0 * " } else { "" };
    SizeTest::Condition(format!(
        "{start}{} >= {}",
        factors.iter().map(|factor| &factor.text).join(" * "),
        rounded(least_product)
    ))
}

/// To one digit, since it is an estimate. It fits any integer type that a size may have to reach it in.
fn rounded(number: f64) -> u32 {
    let unit = 10_f64.powf(number.log10().floor());
    ((number / unit).round() * unit).min(1e9) as u32
}

struct Writer<'w, 'c, 's, 'a> {
    names: &'w Names<'w, 'c, 's>,
    holders: Holders<'w, 'c, 's, 'a>,
}

impl Writer<'_, '_, '_, '_> {
    /// A count without its constant term.
    fn factor(&self, count: &Approximation) -> Option<Factor> {
        let terms = count.0.iter().filter(|(values, _)| !values.is_empty());
        let terms = terms.sorted_by(|(_, a), (_, b)| b.total_cmp(a)).collect_vec();
        let scale = *terms.first().map(|(_, factor)| *factor).filter(|&&factor| factor > 0.0)?;
        let mut text = String::new();
        for &(values, &factor) in &terms {
            if factor.abs() != scale || terms.len() > 1 && values.len() > 1 {
                return None;
            }
            if !text.is_empty() {
                text += if factor > 0.0 { " + " } else { " - " };
            }
            text += &values.iter().map(|&value| self.leaf(value)).collect::<Option<Vec<_>>>()?.join(" * ");
        }
        let is_floating = terms.len() > 1;
        let text = if is_floating { format!("(1.0 * {text})") } else { text };
        Some(Factor { text, scale, is_floating, may_overflow: terms[0].0.len() > 1 })
    }

    fn leaf(&self, value: ValueId) -> Option<String> {
        let code = self.names.code;
        let Designator { text, kind, .. } = self.holders.designator(value, code.id)?;
        match kind {
            DesignatorKind::Integer { .. } if self.is_safe_to_read(value) => Some(text),
            DesignatorKind::Extent(dimension) if self.is_safe_to_read(value) => {
                Some(format!("size({text}, {})", dimension + 1))
            }
            _ => None,
        }
    }

    fn is_safe_to_read(&self, value: ValueId) -> bool {
        let code = self.names.code;
        let Op::Load(access) = &code.function[value].op else { return !code.contains(value) };
        let (base, _) = code.function.with_constant_offset(access.pointer);
        let runs_before_body =
            |load: ValueId| code.function[load].block.is_some_and(|block| code.flow.dominates(block, code.test));
        let name_of = |pointer: ValueId| Some(self.holders.designator(pointer, code.id)?.text);
        let is_beside = |other: ValueId| {
            let Op::Load(access) = &code.function[other].op else { return false };
            let (other_base, _) = code.function.with_constant_offset(access.pointer);
            let is_same_text =
                |own: ValueId, other: ValueId| name_of(own).is_some_and(|name| Some(name) == name_of(other));
            other_base == base || is_same_text(base, other_base) || is_same_text(value, other)
        };
        let mut of_header = [code.entry, code.test].into_iter().flat_map(|block| &code.function[block].instructions);
        code.is_object(base) || runs_before_body(value) || of_header.any(|&other| is_beside(other))
    }
}
