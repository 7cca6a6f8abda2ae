//! What the scalar-evolution core says of small programs. Each program is also verified, and run against every claim.

mod counts;
mod inputs;
mod layers;
mod limits;
mod proofs;
mod rules;
#[path = "../scev_support/mod.rs"]
mod scev_support;
mod values;
mod wrapping;

use depan_ir::{ControlFlow, LoopId, Module, ValueId};
use depan_scev::{ExitCount, Scev, Sign};
use scev_support::judge::{Tally, judge};

/// Checks lines of the form `question: answer` against the first function of `ir`. See [`answer`] for the questions.
#[track_caller]
fn check(ir: &str, expect: &str) {
    let expected: Vec<_> = expect.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let (actual, mismatches, verdict) = with_core(ir, |module, scev| {
        let questions = expected.iter().map(|line| line.split_once(": ").expect("a question and an answer").0);
        let actual: Vec<_> = questions.map(|question| format!("{question}: {}", answer(scev, question))).collect();
        let inputs = inputs::inputs_for(scev.function(), 24);
        (actual, scev.verify(1).mismatches, judge(module, scev, &inputs, &mut Tally::new()))
    });
    assert_eq!((mismatches, verdict), (vec![], Ok(())), "in\n{ir}");
    let wrong: Vec<_> = actual.iter().zip(&expected).filter(|(actual, expected)| actual != *expected).collect();
    assert!(wrong.is_empty(), "answers, and what was expected: {wrong:#?}\nin\n{ir}");
}

fn with_core<T>(ir: &str, ask: impl FnOnce(&Module<'_>, &mut Scev<'_>) -> T) -> T {
    let module = depan_ir::parse(ir).unwrap_or_else(|error| panic!("{error}\nin\n{ir}"));
    let flow = ControlFlow::new(&module.functions[0]);
    ask(&module, &mut Scev::new(&module, &module.functions[0], &flow))
}

/// The value with this name, or else the first instruction with this opcode.
fn named(scev: &Scev<'_>, name: &str) -> ValueId {
    let function = scev.function();
    let by_name = function.value_ids().find(|&id| function.name_of(id) == name);
    by_name.or_else(|| function.instructions().find(|&id| function[id].opcode() == name)).expect(name)
}

fn loop_named(scev: &Scev<'_>, header: &str) -> LoopId {
    scev.flow().loop_ids().find(|&id| scev.function()[scev.flow()[id].header].name == header[1..]).expect(header)
}

fn count_text(scev: &Scev<'_>, count: ExitCount) -> String {
    match count {
        ExitCount::Exactly(count) => scev.display(count).to_string(),
        ExitCount::AtMost(count) => format!("at most {}", scev.display(count)),
        other => format!("{other:?}").to_lowercase(),
    }
}

fn answer(scev: &mut Scev<'_>, question: &str) -> String {
    let sign = |word| if word == "signed" { Sign::Signed } else { Sign::Unsigned };
    let text = match question.split(' ').collect::<Vec<_>>()[..] {
        [value] => scev.expression(named(scev, value)).map(|expr| scev.display(expr).to_string()),
        ["described", value] => scev.describe(named(scev, value)).map(|description| description.text),
        ["last", value] => scev.exit_value(named(scev, value)).map(|expr| scev.display(expr).to_string()),
        [word, "range", value] => {
            scev.range(named(scev, value), sign(word)).map(|(low, high)| format!("{low}..={high}"))
        }
        [word, "proof", value, "at", point] => {
            let expr = scev.expression(named(scev, value));
            let proof = expr.and_then(|expr| scev.no_wrap(expr, sign(word), named(scev, point)));
            proof.map(|proof| format!("{:?}", proof.source()).to_lowercase())
        }
        ["max", header] => scev.constant_max_count(loop_named(scev, header)).map(|most| most.to_string()),
        ["count", header] => {
            let count = scev.trip_count(loop_named(scev, header));
            Some(count_text(scev, count.total))
        }
        ["exits", header] => {
            let count = scev.trip_count(loop_named(scev, header));
            Some(count.exits.iter().map(|exit| count_text(scev, exit.1)).collect::<Vec<_>>().join("; "))
        }
        _ => panic!("`{question}` is no question"),
    };
    text.unwrap_or_else(|| "none".into())
}

const ARGUMENTS: &str = "i8 %a, i8 %b, i8 %n, i8 %s, i32 %w, i1 %c, ptr %p, ptr %q";

/// A function of [`ARGUMENTS`] that runs `body`.
fn straight(body: &str) -> String {
    format!("define void @f({ARGUMENTS}) {{\nentry:\n{body}\nret void\n}}\ndeclare void @unknown()")
}

/// A function of [`ARGUMENTS`] that runs `before`, and then `body` for as long as that computes a true `%more`. The
/// backedge comes from `%latch`, and other exits may go to `%done`.
fn looping(before: &str, body: &str) -> String {
    straight(&format!(
        "{before}\nbr label %pre\npre:\nbr label %loop\nloop:\n{body}
         br label %latch\nlatch:\nbr i1 %more, label %loop, label %done\ndone:"
    ))
}

/// A loop whose 8-bit `%i` runs from `start`, with `%next = step` and then `rest`.
fn counting(start: &str, step: &str, rest: &str) -> String {
    looping("", &format!("%i = phi i8 [ {start}, %pre ], [ %next, %latch ]\n%next = {step}\n{rest}"))
}

/// The same loop, entered only if `condition` holds.
fn guarded(condition: &str, ir: &str) -> String {
    ir.replace("br label %pre", &format!("%guard = {condition}\nbr i1 %guard, label %pre, label %done"))
}

/// The same function, which may not loop for ever.
fn finite(ir: &str) -> String {
    ir.replacen(") {", ") mustprogress {", 1)
}
