//! Holds random conditions to their plain evaluation over unbounded integers.

use depan::Int;
use depan_interp::{Argument, End as RunEnd, Input, Interpreter};
use depan_ir::{ControlFlow, LoopId, ValueId};
use depan_scev::End;
use fastrand::Rng;
use itertools::Itertools;

use super::code::CodeBuilder;
use super::target::Target;
use super::words::{FrozenInteger, ValueReader, WordEvaluator};
use super::{Condition, Factor, Sum, Variable};

/// So narrow that random numbers are often at the edge of overflow.
const WORD_BITS: u32 = 8;

/// The types of the values: narrower than a word, as wide, and wider.
const BITS: [u32; 5] = [4, 8, 8, 8, 16];

struct Arguments;

impl ValueReader for Arguments {
    fn integer(&mut self, _: &mut CodeBuilder, value: ValueId) -> Option<FrozenInteger> {
        Some(FrozenInteger { text: format!("%v{}", value.index()), bits: BITS[value.index()] })
    }
}

/// The values of the variables.
struct Point {
    values: Vec<i64>,
    counter: i64,
}

impl Point {
    fn factor(&self, factor: &Factor) -> Option<Int> {
        match factor {
            Factor::Variable(Variable::Counter(_)) => Some(self.counter.into()),
            &Factor::Variable(Variable::Value { value, signed }) => {
                let (number, bits) = (Int::from(self.values[value.index()]), BITS[value.index()]);
                Some(if signed { number.wrap_signed(bits) } else { number.wrap_unsigned(bits) })
            }
            Factor::Extreme(end, candidates) => {
                let numbers = candidates.iter().map(|sum| self.sum(sum)).collect::<Option<Vec<_>>>()?.into_iter();
                if *end == End::Min { numbers.min() } else { numbers.max() }
            }
            Factor::Quotient { dividend, divisor } => {
                Some(self.sum(dividend)?.div_floor(&self.sum(divisor).filter(Int::is_positive)?))
            }
        }
    }

    /// `None` if a divisor is not positive.
    fn sum(&self, sum: &Sum) -> Option<Int> {
        let mut total = sum.constant_term();
        for (factors, coefficient) in sum.terms() {
            total +=
                factors.iter().try_fold(coefficient.clone(), |product, next| Some(product * self.factor(next)?))?;
        }
        Some(total)
    }

    fn holds(&self, condition: &Condition) -> Option<bool> {
        let each = |parts: &[Condition]| parts.iter().map(|part| self.holds(part)).collect::<Option<Vec<_>>>();
        Some(match condition {
            Condition::NotNegative(sum) => !self.sum(sum)?.is_negative(),
            Condition::Zero(sum) => self.sum(sum)?.is_zero(),
            Condition::All(parts) => !each(parts)?.contains(&false),
            Condition::Any(parts) => each(parts)?.contains(&true),
        })
    }
}

fn counter() -> Variable {
    Variable::Counter(LoopId::new(0))
}

fn random_sum(rng: &mut Rng, depth: u32, has_counter: bool) -> Sum {
    if depth == 0 {
        return match rng.u32(..4) {
            0 => Sum::constant(rng.i64(-4..5)),
            1 if has_counter => counter().into(),
            _ => Variable::Value { value: ValueId::new(rng.usize(..BITS.len())), signed: rng.bool() }.into(),
        };
    }
    let [left, right] = [depth - 1, rng.u32(..depth)].map(|depth| random_sum(rng, depth, has_counter));
    match rng.u32(..9) {
        0 => left.times(&right),
        1 => Sum::extreme(End::Min, [left, right]),
        2 => Sum::extreme(End::Max, [left, right]),
        3 if rng.bool() => left.div_floor(&right),
        3 => left.div_floor(&Sum::constant(rng.i64(1..5))),
        4 | 5 => left.plus(&right),
        _ => left.minus(&right),
    }
}

fn random_condition(rng: &mut Rng, depth: u32, has_counter: bool) -> Condition {
    let kind = rng.u32(..8);
    if depth > 0 && kind < 4 {
        let parts = [(); 2].map(|()| random_condition(rng, depth - 1, has_counter));
        return if kind < 2 { Condition::all(parts) } else { Condition::any(parts) };
    }
    let size = rng.u32(1..4);
    let offset = if rng.bool() { 0 } else { rng.i64(-300..300) };
    let sum = random_sum(rng, size, has_counter).plus(&Sum::constant(offset));
    if kind == 7 { Condition::zero(sum) } else { Condition::not_negative(sum) }
}

fn random_point(rng: &mut Rng) -> Point {
    let value = |_| match rng.u32(..4) {
        0 => rng.i64(126..130) * if rng.bool() { 1 } else { -1 },
        1 => rng.i64(-300..300),
        _ => rng.i64(-2..9),
    };
    Point { values: BITS.map(value).to_vec(), counter: 0 }
}

/// A function that returns whether the guard of a condition passes.
fn guard_function(condition: &Condition, target: Target) -> Option<String> {
    let mut evaluator = WordEvaluator::new(CodeBuilder::new("t".into()), Arguments, target);
    let passes = evaluator.test(condition)?;
    let parameters = BITS.iter().enumerate().map(|(number, bits)| format!("i{bits} %v{number}")).join(", ");
    let declarations =
        evaluator.intrinsics.iter().map(|name| format!("declare {{ i8, i1 }} @{name}(i8, i8)\n")).join("");
    Some(format!(
        "define i1 @f({parameters}) {{\n{}\nret i1 {passes}\n}}\n{declarations}",
        evaluator.code.lines.join("\n")
    ))
}

fn passes(text: &str, point: &Point) -> bool {
    let module = depan_ir::parse(text).unwrap();
    let function = &module.functions[0];
    let input = Input::new(point.values.iter().map(|&value| Argument::int(value)).collect(), Vec::new());
    match Interpreter::new(&module, function, &ControlFlow::new(function)).run(&input, &mut ()) {
        RunEnd::Returned(Some(value)) => !value.as_int().expect("it is not poison").unsigned().is_zero(),
        other => panic!("{text} ends as {other:?}"),
    }
}

const HOST: Target = Target { word_bits: WORD_BITS, multiplies: true, divides: true };

#[test]
fn a_guard_passes_only_if_its_condition_holds() {
    let (mut passed, mut overflowed) = (0, 0);
    for seed in 0..1_500 {
        let rng = &mut Rng::with_seed(seed);
        let condition = random_condition(rng, 2, false);
        let Some(text) = guard_function(&condition, HOST) else { continue };
        for _ in 0..20 {
            let point = random_point(rng);
            let (has_passed, holds) = (passes(&text, &point), point.holds(&condition) == Some(true));
            assert!(holds || !has_passed, "seed {seed} passes at {:?}:\n{text}", point.values);
            passed += u32::from(has_passed);
            overflowed += u32::from(holds && !has_passed);
        }
    }
    assert!(passed > 3_000 && overflowed > 3_000, "{passed} passed, {overflowed} overflowed");
}

#[test]
fn a_guard_passes_up_to_the_edge_of_a_word() {
    let value = |number, signed| Sum::from(Variable::Value { value: ValueId::new(number), signed });
    let check = |sum: &Sum, first: i64, second: i64| {
        let text = guard_function(&Condition::not_negative(sum.clone()), HOST).unwrap();
        passes(&text, &Point { values: vec![0, first, second, 0, 0], counter: 0 })
    };
    let product = value(1, true).times(&value(2, true));
    assert!(check(&product, 127, 1) && !check(&product, 64, 2));
    // This one is negative, and wraps to 0.
    assert!(!check(&product, -16, 16));

    // Addresses may lie in the upper half of memory, or on both sides of its middle.
    let distance = value(1, false).minus(&value(2, false));
    assert!(check(&distance, 250, 200) && check(&distance, 130, 3) && !check(&distance, 131, 3));
    assert!(!check(&distance, 3, 250));
}

#[test]
fn a_target_gets_no_operation_that_it_would_call_a_routine_for() {
    let plain = Target { word_bits: WORD_BITS, multiplies: false, divides: false };
    let conditions = (0..500).map(|seed| random_condition(&mut Rng::with_seed(seed), 1, false));
    let texts = conditions.filter_map(|condition| guard_function(&condition, plain)).collect_vec();
    assert!(texts.len() > 100 && texts.iter().all(|text| !text.contains("mul") && !text.contains("div")));
}

#[test]
fn a_hoisted_condition_implies_the_original_at_each_count() {
    let (mut passed, mut failed_in_between) = (0, 0);
    for seed in 0..20_000 {
        let rng = &mut Rng::with_seed(seed);
        let (condition, last) = (random_condition(rng, 1, true), rng.i64(0..12));
        if !condition.variables().contains(&counter()) {
            continue;
        }
        let hoisted = condition.for_all_up_to(counter(), &Sum::constant(last));
        for _ in 0..8 {
            let point = random_point(rng);
            let at = |counter| Point { values: point.values.clone(), counter }.holds(&condition);
            let is_ever_false = (0..=last).any(|counter| at(counter) == Some(false));
            let has_passed = point.holds(&hoisted) == Some(true);
            assert!(!(has_passed && is_ever_false), "seed {seed}: {condition:?} at {:?}", point.values);
            passed += u32::from(has_passed);
            failed_in_between += u32::from(is_ever_false && at(0) == Some(true) && at(last) == Some(true));
        }
    }
    assert!(passed > 10_000 && failed_in_between > 10, "{passed} passed, {failed_in_between} failed only in between");
}
