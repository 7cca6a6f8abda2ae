//! What follows in an inner loop if its writes miss its loads.

use depan_ir::{LoopId, Op};
use itertools::Itertools;

use super::loads::nest;
use super::{Case, analyse};
use crate::alias::{Consequences, Equality};

const LOAD: &str = "%n = load i64, ptr %s";
const WRITE: &str = "store i8 0, ptr %p";

fn inner_loop() -> LoopId {
    LoopId::new(1)
}

/// The loads that are fixed, each with the value that it equals.
fn describe(case: &Case<'_>, consequences: &Consequences<'_>) -> String {
    let fixed = case.body(inner_loop()).filter(|&load| consequences.is_fixed(load));
    let mut descriptions = fixed.map(|load| match consequences.equality(load) {
        None => case.name(load),
        Some(Equality::Repeats(value)) => format!("{} = {}", case.name(load), case.name(value)),
        Some(Equality::Twin(twin)) => format!("{} like {}", case.name(load), case.name(twin)),
        Some(Equality::Assumed(value)) => format!("{} taken as {}", case.name(load), case.name(value)),
    });
    descriptions.join(", ")
}

/// Assumes that no load of the inner loop is written, and that the named loads have these `contents`.
#[track_caller]
fn check_with(text: &str, contents: &[(&str, &str)], expected: &str) {
    analyse(text, |case| {
        let loads = case.body(inner_loop()).filter(|&value| matches!(case.function[value].op, Op::Load(_)));
        let contents = contents.iter().map(|&(load, value)| (case.value(load), case.value(value))).collect_vec();
        let consequences = case.assuming(inner_loop(), &loads.collect_vec(), &contents);
        assert_eq!(describe(case, &consequences), expected, "{text}");
    });
}

#[track_caller]
fn check(text: &str, expected: &str) {
    check_with(text, &[], expected);
}

#[test]
fn a_load_is_fixed_if_its_address_is() {
    let through = |pointer| format!("%q = {pointer} | %n = load i64, ptr %q | {WRITE}");
    check(&nest("", "", &through("load ptr, ptr %s"), ""), "q, n");
    check(&nest("", "", &through("freeze ptr %s"), ""), "");
}

#[test]
fn fixed_loads_of_one_address_are_equal_across_writes() {
    let again = |pointer| format!("{LOAD} | {WRITE} | %m = load i64, ptr {pointer}");
    check(&nest("", "", &again("%s"), ""), "n, m = n");
    check(&nest("", "", &again("%s4"), ""), "n, m");
    check(&nest("", "", &format!("{LOAD}, !range !3 | {WRITE} | %m = load i64, ptr %s"), ""), "n, m");
}

#[test]
fn a_fixed_load_repeats_what_is_there_on_entry() {
    let body = format!("{LOAD} | {WRITE}");
    let around_branch = |first, aside| {
        let outer =
            format!("{first} | br i1 %c, label %aside, label %join | aside: | {aside} | br label %join | join:");
        nest("", &outer, &body, "")
    };
    check(&around_branch("%first = load i64, ptr %s", "store i64 0, ptr %s8"), "n = first");
    check(&around_branch("store i64 %k, ptr %s", "store i64 0, ptr %r"), "n = k");
    check(&around_branch("%first = load i64, ptr %s", WRITE), "n");
    check(&around_branch("", "%first = load i64, ptr %s"), "n");
}

#[test]
fn a_store_of_another_type_may_replace_what_is_there_on_entry() {
    let after = |first: &str, pointer: &str| {
        let before_loop = format!("{first}, !tbaa !61 | store double 1.0, ptr {pointer}, !tbaa !62");
        nest("", &before_loop, &format!("{LOAD} | {WRITE}"), "")
    };
    check(&after("store i64 %k, ptr %s", "%r"), "n = k");
    check(&after("store i64 %k, ptr %s", "%p"), "n");
    check(&after("%first = load i64, ptr %s", "%p"), "n");
}

#[test]
fn the_assumption_says_nothing_of_an_earlier_entry() {
    // The write is not on the way from the header to the exit, so only a back edge leads from it to the next entry.
    let with_first_load_in = |entry, outer| {
        format!(
            "define void @f(ptr %s, ptr %p, i1 %c) {{
            entry: | {entry} | br label %outer
            outer: | {outer} | br label %inner
            inner: | {LOAD} | br i1 %c, label %body, label %outer
            body: | {WRITE} | br label %inner
            }}"
        )
        .replace(" |", "\n")
    };
    check(&with_first_load_in("", "%first = load i64, ptr %s"), "n = first");
    check(&with_first_load_in("%first = load i64, ptr %s", ""), "n");
}

#[test]
fn a_load_that_may_not_run_has_twins() {
    let after_branch = |pointer| {
        let aside = "aside: | %a = load ptr, ptr %s | %x = load i64, ptr %a | br label %join";
        let join = format!("join: | %b = load ptr, ptr {pointer} | %y = load i64, ptr %b | {WRITE}");
        nest("", "", &format!("br i1 %c, label %aside, label %join | {aside} | {join}"), "")
    };
    check(&after_branch("%s"), "a, x, b like a, y like x");
    check(&after_branch("%s8"), "a, x, b, y");

    let aside = "aside: | store i64 %k, ptr %s | %stored = load i64, ptr %s | br label %join";
    let body = format!("br i1 %c, label %aside, label %join | {aside} | join: | {LOAD}");
    check(&nest("", "", &body, ""), "stored = k, n");
}

#[test]
fn a_reloaded_phi_keeps_its_first_value_if_the_reload_equals_that() {
    let body = format!(
        "%q = phi ptr [ %start, %outer ], [ %reload, %inner ] | %n = load i64, ptr %q | {WRITE} |
        %reload = load ptr, ptr %s"
    );
    check(&nest("", "%start = load ptr, ptr %s", &body, ""), "n, reload = start");
    let starts_elsewhere = nest("", "%start = load ptr, ptr %s8", &body, "");
    check(&starts_elsewhere, "reload");
    check_with(&starts_elsewhere, &[("reload", "start")], "n, reload taken as start");
}

#[test]
fn a_load_from_a_copy_in_the_loop_reads_the_source() {
    let outer = "%t = alloca [16 x i8] | %t8 = getelementptr i8, ptr %t, i64 8 | %first = load i64, ptr %s8";
    let copy_of = |source| {
        let copy = format!("call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr {source}, i64 16, i1 false)");
        nest("", outer, &format!("%moving = freeze ptr %s | {copy} | %n = load i64, ptr %t8 | {WRITE}"), "")
    };
    check(&copy_of("%s"), "n = first");
    check(&copy_of("%s4"), "n");
    check(&copy_of("%moving"), "");
}
