//! Large inputs are read without deep recursion, and those past a limit are refused.

use depan_ir::{ControlFlow, Module, limits, parse};

use crate::{named, read};

fn repeat(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).map(piece).collect()
}

fn nest(depth: usize) -> String {
    let heads = repeat(depth, |n| format!("h{n}: br label %h{}\n", n + 1));
    let latches = repeat(depth, |n| format!("l{n}: br i1 %c, label %h{}, label %l{}\n", depth - 1 - n, n + 1));
    format!("define void @f(i1 %c) {{\nbr label %h0\n{heads}h{depth}: br label %l0\n{latches}l{depth}: ret void\n}}")
}

#[test]
fn loops_nest_up_to_the_limit() {
    let depth = limits::LOOP_DEPTH as usize;
    let flow = ControlFlow::new(&read(&nest(depth)).functions[0]);
    assert_eq!(flow.loop_ids().map(|id| flow[id].depth).max(), Some(limits::LOOP_DEPTH));
    assert_eq!(parse(&nest(depth + 1)).unwrap_err().message, "loops may nest at most 64 deep");
    assert_eq!(parse(&nest(50_000)).unwrap_err().message, "loops may nest at most 64 deep");
}

#[test]
fn types_and_constants_nest_up_to_the_limit() {
    for (open, innermost, close) in [("{ ", "i8", " } "), ("ptr getelementptr (i8, ", "ptr null", ", i8 1)")] {
        let text = |depth: u32| {
            let (open, close) = (open.repeat(depth as usize), close.repeat(depth as usize));
            let value = if innermost == "i8" { "undef" } else { "" };
            format!("define void @f(ptr %p) {{\nstore {open}{innermost}{close}{value}, ptr %p\nret void\n}}")
        };
        assert_eq!(parse(&text(limits::NESTING)).err(), None);
        assert_eq!(parse(&text(100_000)).unwrap_err().message, "types and constants may nest at most 128 deep");
    }
}

#[test]
fn a_long_chain_of_named_types_is_laid_out() {
    let text = repeat(50_000, |n| format!("%t{n} = type {{ i8, %t{} }}\n", n + 1))
        + "%t50000 = type {}\n@g = global %t0 undef";
    assert!(matches!(read(&text).globals[0].kind, depan_ir::GlobalKind::Variable { size: Some(50_000), .. }));
}

#[test]
fn ten_thousand_loops_have_their_counters_promoted() {
    let slots = repeat(10_000, |n| format!("%i{n} = alloca i64\nstore i64 0, ptr %i{n}\n"));
    let loops = repeat(10_000, |n| {
        let body = format!("%v{n} = load i64, ptr %i{n}\n%w{n} = add i64 %v{n}, 1\nstore i64 %w{n}, ptr %i{n}");
        format!("b{n}:\n{body}\nbr i1 %c, label %b{n}, label %b{}\n", n + 1)
    });
    let text = format!("define void @f(i1 %c) {{\n{slots}br label %b0\n{loops}b10000: ret void\n}}");
    let function = &read(&text).functions[0];
    assert_eq!(ControlFlow::new(function).loop_count(), 10_000);
    assert_eq!(function.instructions().filter(|&id| function[id].opcode() == "phi").count(), 10_000);
}

#[test]
fn slots_stay_in_memory_when_their_phis_would_be_quadratic() {
    let count = 3000;
    let slots = repeat(count, |n| format!("%s{n} = alloca i32\n"));
    let cases = repeat(count, |n| format!("i32 {n}, label %b{n}\n"));
    let blocks = repeat(count, |n| format!("b{n}: store i32 1, ptr %s{n}\nbr label %end\n"));
    let loads = repeat(count, |n| format!("%v{n} = load i32, ptr %s{n}\n"));
    let text = format!(
        "define void @f(i32 %n) {{\n{slots}switch i32 %n, label %end [{cases}]\n{blocks}end:\n{loads}ret void\n}}"
    );
    let function = &read(&text).functions[0];
    assert!(named(function, "%v0").promoted);
    assert!(named(function, "%v2999").op.access().is_some());
}

#[test]
fn threads_keep_the_order_of_functions_and_of_errors() {
    fn shared_between_threads(_: &(impl Send + Sync)) {}
    fn covariant<'short>(module: &'short Module<'_>) -> &'short Module<'short> {
        module
    }
    let text = repeat(20_000, |n| format!("define i32 @f{n}() {{\n  ret i32 {n}\n}}\n"));
    let module = read(&text);
    shared_between_threads(covariant(&module));
    assert!(module.functions.iter().enumerate().all(|(n, function)| function.name == format!("f{n}")));
    assert_eq!(parse(&text.replace("999\n", "%x\n")).unwrap_err().line, 999 * 3 + 2);
}
