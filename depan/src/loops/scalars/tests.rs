use depan_ir::{ControlFlow, LoopId};

use super::classify;
use crate::loops::statements::Links;
use crate::loops::uses::Uses;
use crate::report::RecurrenceKind;

/// Classifies the phis of a loop whose `%s` of type `ty` becomes `%next`, with ` | ` between the lines of `body`.
/// The lines after ` || `, or else `ret`urning `%next`, follow the loop.
fn classes(ty: &str, body: &str) -> String {
    let usual = format!("ret {ty} %next");
    let (body, after) = body.split_once(" || ").unwrap_or((body, &usual));
    let text = format!(
        "declare double @llvm.fmuladd.f64(double, double, double)
        declare double @llvm.maxnum.f64(double, double)
        declare double @llvm.minimum.f64(double, double)
        declare double @llvm.minimumnum.f64(double, double)
        declare i32 @llvm.umin.i32(i32, i32)
        declare i32 @llvm.vector.reduce.add.v4i32(<4 x i32>)
        define {ty} @f(ptr %p, {ty} %start, {ty} %step, i1 %c) {{
        entry: | br label %loop
        loop: | %i = phi i64 [ 0, %entry ], [ %i.next, %latch ] | %s = phi {ty} [ %start, %entry ], [ %next, %latch ]
        {} | br label %latch
        latch: | %i.next = add i64 %i, 1 | br i1 %c, label %loop, label %exit
        exit: | {after}
        }}",
        body.replace("LOAD", &format!("%x = load {ty}, ptr %p"))
    )
    .replace(" |", "\n");
    let module = depan_ir::parse(&text).unwrap();
    let function = &module.functions[0];
    let flow = ControlFlow::new(function);
    let (id, inductions) = (LoopId::new(0), [function.blocks[1].instructions[0]]);
    let links = Links::new(function, &flow, id, &inductions);
    let (recurrences, _) =
        classify(function, &flow, id, &inductions, || &links, &Uses::new(function, &flow, &Default::default()));
    assert_eq!(recurrences[0].kind, RecurrenceKind::Induction);
    let licence = |needed| if needed { " reassociated" } else { "" };
    let names = recurrences[1..].iter().map(|recurrence| match recurrence.kind {
        RecurrenceKind::Induction => "induction".into(),
        RecurrenceKind::FloatInduction { needs_reassociation } => format!("stepping{}", licence(needs_reassociation)),
        RecurrenceKind::Reduction { operator, needs_reassociation, needs_flags_dropped } => {
            let flags = if needs_flags_dropped { " without flags" } else { "" };
            format!("{}{}{flags}", operator.name(), licence(needs_reassociation))
        }
        RecurrenceKind::FixedOrder { order, previous, depends_on_load } => {
            format!("{} {order} ago{}", function.name_of(previous), if depends_on_load { " loaded" } else { "" })
        }
        RecurrenceKind::Other => "other".into(),
    });
    names.collect::<Vec<_>>().join(", ")
}

#[track_caller]
fn check(ty: &str, cases: &[(&str, &str)]) {
    for &(body, expected) in cases {
        assert_eq!(classes(ty, body), expected, "{body}");
    }
}

#[test]
fn integer_reductions() {
    check(
        "i32",
        &[
            ("LOAD | %next = add i32 %x, %s", "add"),
            ("LOAD | %next = add nsw i32 %x, %s", "add without flags"),
            ("LOAD | %next = or disjoint i32 %x, %s", "or without flags"),
            ("LOAD | %t = add i32 %s, %x | %next = sub i32 %t, %step", "add"),
            ("LOAD | %next = sub i32 %x, %s", "other"),
            ("LOAD | %t = add i32 %s, %x | %next = add i32 %t, %s", "other"),
            ("LOAD | %next = mul i32 %s, %x", "mul"),
            ("LOAD | %t = mul i32 %s, 3 | %next = add i32 %t, %x", "other"),
            ("LOAD | %next = xor i32 %s, %x", "xor"),
            ("LOAD | %t = and i32 %s, %x | %next = and i32 %t, 255", "and"),
            ("LOAD | %next = call i32 @llvm.umin.i32(i32 %x, i32 %s)", "umin"),
            ("LOAD | %t = icmp slt i32 %s, %x | %next = select i1 %t, i32 %x, i32 %s", "smax"),
            ("LOAD | %t = icmp slt i32 %s, %x | %next = select i1 %t, i32 %s, i32 %x", "smin"),
            ("LOAD | %t = icmp slt i32 %s, %x | %next = select i1 %t, i32 %step, i32 %s", "other"),
        ],
    );
    check("<4 x i32>", &[("LOAD | %next = or <4 x i32> %s, %x", "or")]);
    check(
        "i1",
        &[
            ("LOAD | %next = select i1 %s, i1 %x, i1 false", "and"),
            ("LOAD | %next = select i1 %s, i1 false, i1 %x", "other"),
        ],
    );
}

#[test]
fn a_partial_value_may_feed_nothing_else() {
    check(
        "i32",
        &[
            ("LOAD | %next = add i32 %s, %x | store i32 %next, ptr %p", "other"),
            ("%next = add i32 %s, 1 | store i32 %next, ptr %p", "other"),
            (
                "LOAD | %next = add i32 %s, %x | %t = icmp eq i32 %next, 0 | br i1 %t, label %exit, label %on | on:",
                "other",
            ),
            ("%at = getelementptr i32, ptr %p, i32 %s | %x = load i32, ptr %at | %next = add i32 %s, %x", "other"),
            (
                "%old = phi i32 [ 0, %entry ], [ %next, %latch ] | LOAD | %next = add i32 %s, %x",
                "other, %next 1 ago loaded",
            ),
            (
                "%where = phi i64 [ 0, %entry ], [ %here, %latch ] | LOAD | %t = icmp slt i32 %s, %x |
            %next = select i1 %t, i32 %x, i32 %s | %here = select i1 %t, i64 %i, i64 %where",
                "other, other",
            ),
        ],
    );
}

#[test]
fn only_the_total_may_leave_the_loop() {
    let midway = |leaving| {
        format!(
            "LOAD | %t = add i32 %s, %x | br i1 %c, label %exit, label %on | on: | %next = add i32 %t, %step || \
            %r = phi i32 [ {leaving}, %loop ], [ %next, %latch ] | ret i32 %r"
        )
    };
    check(
        "i32",
        &[
            ("LOAD | %next = add i32 %s, %x || ret i32 %s", "other"),
            ("LOAD | %t = add i32 %s, %x | %next = add i32 %t, %x || ret i32 %t", "other"),
            ("LOAD | %t = add i32 %s, %x | %next = select i1 %c, i32 %t, i32 %s || ret i32 %t", "other"),
            (
                "LOAD | %t = icmp slt i32 %s, %x | %next = select i1 %t, i32 %x, i32 %s || %r = zext i1 %t to i32 | ret i32 %r",
                "other",
            ),
            (&midway("%t"), "add"),
            (&midway("0"), "add"),
            (&midway("%s"), "other"),
        ],
    );
}

#[test]
fn minima_must_treat_nan_alike() {
    let both = |flags, first, second| {
        format!(
            "LOAD | %t = call {flags} double @llvm.{first}.f64(double %s, double %x) |
            %next = call {flags} double @llvm.{second}.f64(double %t, double %step)"
        )
    };
    check(
        "double",
        &[
            (&both("", "minimum", "minimum"), "fmin"),
            (&both("", "minimumnum", "minimumnum"), "fmin"),
            (&both("", "minimum", "minimumnum"), "other"),
            (&both("nnan", "minimum", "minimumnum"), "fmin"),
        ],
    );
}

#[test]
fn conditional_updates() {
    let branchy = |kept| {
        format!(
            "LOAD | br i1 %c, label %then, label %join | then: | %t = add i32 %s, %x | br label %join |
            join: | %next = phi i32 [ %t, %then ], [ {kept}, %loop ]"
        )
    };
    check(
        "i32",
        &[
            ("LOAD | %t = add i32 %s, %x | %next = select i1 %c, i32 %t, i32 %s", "add"),
            ("LOAD | %t = add i32 %s, %x | %next = select i1 %c, i32 %t, i32 0", "other"),
            (&branchy("%s"), "add"),
            (&branchy("0"), "other"),
            ("%next = select i1 %c, i32 %step, i32 %s", "any-of"),
            ("LOAD | %next = select i1 %c, i32 %x, i32 %s", "other"),
            ("%t = select i1 %c, i32 1, i32 %s | %next = select i1 %c, i32 %t, i32 2", "other"),
        ],
    );
}

#[test]
fn changes_of_width() {
    let before = |after| format!("LOAD | %low = and i32 %s, 255 | %next = add i32 %low, %x || {after}");
    check(
        "i8",
        &[
            (
                "%w = sext i8 %s to i32 | %x = load i32, ptr %p | %t = add i32 %w, %x | %next = trunc i32 %t to i8",
                "add",
            ),
            (
                "%w = zext i8 %s to i32 | %x = load i32, ptr %p | %t = call i32 @llvm.umin.i32(i32 %w, i32 %x) |
            %next = trunc i32 %t to i8",
                "other",
            ),
        ],
    );
    check(
        "i32",
        &[
            ("LOAD | %low = and i32 %s, 255 | %next = add i32 %low, %x", "other"),
            (&before("%r = and i32 %next, 15 | ret i32 %r"), "add"),
            (&before("%r = and i32 %next, 511 | ret i32 %r"), "other"),
            (&before("%l = phi i32 [ %next, %latch ] | %r = trunc i32 %l to i8 | ret i32 0"), "add"),
            (&before("%l = phi i32 [ %next, %latch ] | %r = trunc i32 %l to i8 | ret i32 %l"), "other"),
            (&before("%r = trunc nuw i32 %next to i8 | ret i32 0"), "other"),
            ("LOAD | %t = add i32 %s, %x | %next = and i32 %t, 255", "add"),
            ("LOAD | %t = add i32 %s, %x | %low = trunc i32 %t to i8 | %next = sext i8 %low to i32", "add"),
            ("LOAD | %low = and i32 %s, 255 | %t = add i32 %low, %x | %next = and i32 %t, 511", "other"),
            ("LOAD | %low = and i32 %s, 254 | %next = add i32 %low, %x", "other"),
            ("LOAD | %low = and i32 %s, 255 | %t = select i1 %c, i32 %low, i32 %s | %next = add i32 %t, %x", "other"),
        ],
    );
}

#[test]
fn floating_point_says_when_it_needs_a_licence() {
    check(
        "double",
        &[
            ("LOAD | %next = fadd double %s, %x", "fadd reassociated"),
            ("LOAD | %next = fsub reassoc double %s, %x", "fadd"),
            ("LOAD | %next = fmul fast double %x, %s", "fmul"),
            ("LOAD | %next = call double @llvm.fmuladd.f64(double %x, double %x, double %s)", "fadd reassociated"),
            ("LOAD | %next = call double @llvm.fmuladd.f64(double %s, double %x, double %x)", "other"),
            ("LOAD | %next = call fast double @llvm.maxnum.f64(double %s, double %x)", "fmax"),
            ("LOAD | %t = fcmp olt double %x, %s | %next = select i1 %t, double %x, double %s", "fmin reassociated"),
            ("LOAD | %t = fcmp nnan olt double %x, %s | %next = select nsz i1 %t, double %s, double %x", "fmax"),
            (
                "LOAD | %t = fcmp fast olt double %x, %s | %next = select i1 %t, double %s, double %x",
                "fmax reassociated",
            ),
            ("%next = fadd double %s, 1.0 | store double %next, ptr %p", "stepping reassociated"),
            ("%next = fsub reassoc double %s, %step", "stepping"),
            ("%next = fsub double %step, %s", "other"),
        ],
    );
}

#[test]
fn a_sum_over_a_nest_is_a_reduction_of_the_outer_loop() {
    let inner = |extra| {
        format!(
            "br label %inner | inner: | %t = phi i32 [ %s, %loop ], [ %next, %inner ] | LOAD |
            %next = add i32 %t, %x | {extra} | br i1 %c, label %inner, label %after | after:"
        )
    };
    let vectorized = "%first = insertelement <4 x i32> zeroinitializer, i32 %s, i64 0 | br label %inner |
        inner: | %v = phi <4 x i32> [ %first, %loop ], [ %w, %inner ] | %x = load <4 x i32>, ptr %p |
        %w = add <4 x i32> %v, %x | br i1 %c, label %inner, label %after |
        after: | %next = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %w)";
    let twice = "%u = insertelement <4 x i32> zeroinitializer, i32 %s, i64 0 |
        %v = insertelement <4 x i32> zeroinitializer, i32 %s, i64 1 | %mask = load <4 x i1>, ptr %p |
        %w = select <4 x i1> %mask, <4 x i32> %u, <4 x i32> %v |
        %next = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %w)";
    check(
        "i32",
        &[(twice, "other"), (&inner(""), "add"), (&inner("store i32 %t, ptr %p"), "other"), (vectorized, "add")],
    );
}

#[test]
fn fixed_order_recurrences() {
    let chosen = |by| {
        format!(
            "%t = icmp eq i32 {by}, 0 | br i1 %t, label %then, label %join | then: | br label %join |
            join: | %next = phi i32 [ 1, %then ], [ 0, %loop ]"
        )
    };
    check(
        "i32",
        &[
            ("%next = load i32, ptr %p | store i32 %s, ptr %p", "%next 1 ago loaded"),
            ("%next = trunc i64 %i to i32", "%next 1 ago"),
            (
                "%next = phi i32 [ 0, %entry ], [ %near, %latch ] | %near = phi i32 [ 0, %entry ], [ %x, %latch ] | LOAD",
                "%x 3 ago loaded, %x 2 ago loaded, %x 1 ago loaded",
            ),
            ("%next = phi i32 [ 0, %entry ], [ %s, %latch ]", "other, other"),
            ("%next = phi i32 [ 1, %entry ], [ %sum, %latch ] | %sum = add i32 %s, %next", "other, other"),
            (&chosen("%step"), "%next 1 ago"),
            (&chosen("%s"), "other"),
        ],
    );
}
