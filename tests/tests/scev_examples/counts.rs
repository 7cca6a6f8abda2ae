//! Trip counts, each beside a near miss.

use depan_ir::ControlFlow;
use depan_scev::Scev;

use crate::scev_support::judge::{Tally, judge};
use crate::{check, counting, finite, guarded, looping};

#[track_caller]
fn check_count(ir: &str, count: &str) {
    check(ir, &format!("count %loop: {count}"));
}

#[test]
fn every_predicate() {
    for (step, predicate, count) in [
        (1, "ult", "((-1 * %a) + (%a umax %n))"),
        (1, "slt", "((-1 * %a) + (%a smax %n))"),
        (-1, "ugt", "((-1 * (%a umin %n)) + %a)"),
        (-1, "sgt", "((-1 * (%a smin %n)) + %a)"),
        (1, "ne", "((-1 * %a) + %n)"),
        (1, "eq", "(1 + (-1 * (1 umin ((-1 * %n) + %a))))"),
        // Against the end of the type, these never fail.
        (1, "ule", "unknown"),
        (1, "sle", "unknown"),
        (-1, "uge", "unknown"),
        (-1, "sge", "unknown"),
    ] {
        let test = format!("%more = icmp {predicate} i8 %i, %n");
        check_count(&counting("%a", &format!("add i8 %i, {step}"), &test), count);
    }
}

#[test]
fn an_inclusive_bound_needs_a_flag_a_guard_or_progress() {
    let plain = counting("0", "add i8 %i, 1", "%more = icmp ule i8 %i, %n");
    check_count(&finite(&plain), "(1 + %n)");
    check(&guarded("icmp ult i8 %n, 50", &plain), "count %loop: (1 + %n)\nmax %loop: 50");
    check_count(&plain.replace("add", "add nuw"), "(1 + (zext i8 %n to i16))");
}

#[test]
fn a_long_step_may_jump_the_end_of_the_type() {
    let by = |step| counting("0", step, "%more = icmp ult i8 %i, %n");
    check_count(&by("add i8 %i, 3"), "unknown");
    check_count(&finite(&by("add i8 %i, 3")), "unknown");
    check(&finite(&by("add i8 %i, 4")), "max %loop: 64");
    check(&by("add nuw i8 %i, 3"), "max %loop: 85");
    check_count(&guarded("icmp ult i8 %n, 100", &by("add i8 %i, 3")), "((2 + %n) /u 3)");
}

#[test]
fn a_symbolic_step_may_be_zero_or_negative() {
    let plain = counting("0", "add nsw i8 %i, %s", "%more = icmp slt i8 %i, 100");
    check_count(&plain, "unknown");
    check_count(&guarded("icmp sgt i8 %s, 0", &plain), "((99 + %s) /u %s)");
    check_count(&finite(&plain), "(1 + (99 /u (1 umax %s)))");
    check_count(&finite(&plain.replace("nsw", "")), "unknown");
    check_count(&finite(&plain.replace("%more =", "call void @unknown()\n%more =")), "unknown");
}

#[test]
fn inequality_is_solved_modulo_the_width() {
    let until = |start, step, bound| counting(start, step, &format!("%more = icmp ne i8 %i, {bound}"));
    check_count(&until("0", "add i8 %i, 3", "1"), "-85");
    check_count(&until("0", "add nuw i8 %i, 3", "100"), "at most 33");
    check_count(&until("0", "add i8 %i, 3", "%n"), "(-85 * %n)");
    check_count(&until("0", "add i8 %i, 6", "4"), "86");
    check_count(&until("0", "add i8 %i, 6", "5"), "never");
    check_count(&until("0", "add i8 %i, 4", "%n"), "unknown");
    check_count(&finite(&until("0", "add i8 %i, 4", "%n")), "(%n /u 4)");
}

#[test]
fn progress_is_no_argument_beside_another_way_out() {
    let beside = |other| finite(&counting("0", "add i8 %i, 4", &format!("{other}\n%more = icmp ne i8 %i, %n")));
    check_count(&beside("store i8 0, ptr %p"), "(%n /u 4)");
    check_count(&beside("store volatile i8 0, ptr %p"), "unknown");
    check_count(&beside("call void @unknown()"), "unknown");
    check_count(&beside("br i1 %c, label %done, label %on\non:"), "unknown");
}

#[test]
fn progress_is_no_argument_while_a_wrap_can_end_the_loop() {
    let twins = "
        %i = phi i8 [ 0, %pre ], [ %next, %latch ]
        %j = phi i32 [ 0, %pre ], [ %j.next, %latch ]
        %next = add i8 %i, 1
        %j.next = add i32 %j, 1
        %wide = zext i8 %i to i32
        %more = icmp eq i32 %wide, %j";
    check_count(&finite(&looping("", twins)), "unknown");

    let widened = |casts| finite(&counting("0", "add i8 %i, 1", &format!("{casts}\n%more = icmp slt i32 %wide, %w")));
    check_count(&widened("%wide = sext i8 %i to i32"), "(0 smax %w)");
    check_count(&widened("%half = sext i8 %i to i16\n%wide = zext i16 %half to i32"), "unknown");
}

#[test]
fn a_narrow_counter_must_reach_its_wide_bound() {
    let plain = counting("0", "add i8 %i, 1", "%wide = zext i8 %i to i32\n%more = icmp ult i32 %wide, %w");
    check_count(&guarded("icmp ult i32 %w, 256", &plain), "%w");
    check_count(&guarded("icmp ult i32 %w, 257", &plain), "unknown");
}

#[test]
fn several_exits() {
    let with = |first| {
        let rest = format!("{first}\nbr i1 %stop, label %done, label %on\non:\n%more = icmp ult i8 %i, %n");
        counting("0", "add i8 %i, 1", &rest)
    };
    check(&with("%stop = icmp eq i8 %i, %a"), "exits %loop: %a; %n\ncount %loop: (%a umin_seq %n)");
    check(
        &with("%byte = load i8, ptr %p\n%stop = icmp eq i8 %byte, 0"),
        "exits %loop: unknown; %n\ncount %loop: at most %n\nmax %loop: 255",
    );
    let skipped = with("br i1 %c, label %test, label %on\ntest:\n%stop = icmp eq i8 %i, %a");
    check(&skipped, "exits %loop: unknown; %n");
}

#[test]
fn junctions() {
    let joined = |junction| {
        counting("0", "add i8 %i, 1", &format!("%x = icmp ne i8 %i, %a\n%y = icmp ne i8 %i, %b\n%more = {junction}"))
    };
    check_count(&joined("and i1 %x, %y"), "(%a umin %b)");
    check_count(&joined("select i1 %x, i1 %y, i1 false"), "(%a umin_seq %b)");
    check_count(&joined("and i1 %x, %c"), "at most %a");
    check_count(&joined("or i1 %x, false"), "%a");
    check_count(&joined("or i1 %x, %y"), "unknown");
}

#[test]
fn switches() {
    let switch = |arms| counting("%a", "add i8 %i, 1", &format!("switch i8 %i, {arms}\non:\n%more = or i1 %c, true"));
    check(&switch("label %on [ i8 9, label %done ]"), "exits %loop: (9 + (-1 * %a)); never");
    check_count(&switch("label %on [ i8 9, label %done i8 3, label %done ]"), "((3 + (-1 * %a)) umin (9 + (-1 * %a)))");
    check_count(&switch("label %done [ i8 9, label %on i8 10, label %on ]"), "unknown");
}

#[test]
fn same_sign_lets_either_flag_serve() {
    let test = |flag| counting("100", "add nsw i8 %i, -3", &format!("%more = icmp {flag} ugt i8 %i, %n"));
    check(&test("samesign"), "max %loop: 76");
    check_count(&test(""), "unknown");
}

#[test]
fn pointers() {
    let walk = "
        %cursor = phi ptr [ %p, %pre ], [ %next, %latch ]
        %next = getelementptr inbounds i32, ptr %cursor, i64 1
        %more = icmp ne ptr %cursor, %q";
    let indexed = "
        %i = phi i64 [ 0, %pre ], [ %next, %latch ]
        %next = add nsw i64 %i, 1
        %cursor = getelementptr inbounds i32, ptr %p, i64 %i
        %more = icmp ne ptr %cursor, %q";
    for body in [walk, indexed] {
        check_count(&looping("", body), "(((-1 * (ptrtoint ptr %p to i64)) + (ptrtoint ptr %q to i64)) /u 4)");
        check_count(&looping("", &body.replace("inbounds", "")), "unknown");
    }
}

#[test]
fn two_counters_that_meet_and_a_bound_that_changes() {
    let body = "
        %i = phi i8 [ 0, %pre ], [ %next, %latch ]
        %j = phi i8 [ %n, %pre ], [ %j.next, %latch ]
        %next = add nsw i8 %i, 1
        %j.next = add nsw i8 %j, -1
        %more = icmp slt i8 %i, %j";
    check(&looping("", body), "max %loop: 64");
    let loaded = counting("0", "add i8 %i, 1", "%bound = load i8, ptr %p\n%more = icmp slt i8 %i, %bound");
    check_count(&loaded, "at most 127");
    check_count(&finite(&loaded.replace("slt", "sle")), "unknown");
}

#[test]
fn an_exit_on_overflow() {
    let body = |operation, start| {
        format!(
            "%i = phi i8 [ {start}, %pre ], [ %next, %latch ]
             %pair = call {{ i8, i1 }} @llvm.{operation}.with.overflow.i8(i8 %i, i8 2)
             %next = extractvalue {{ i8, i1 }} %pair, 0
             %carry = extractvalue {{ i8, i1 }} %pair, 1
             %more = xor i1 %carry, true"
        )
    };
    for (operation, start, count) in [("sadd", 0, "63"), ("usub", 9, "4"), ("umul", 1, "7"), ("smul", 1, "6")] {
        check_count(&looping("", &body(operation, start)), count);
    }
}

#[test]
fn counters_that_are_no_recurrence() {
    check_count(&counting("1", "mul i8 %i, 3", "%more = icmp ult i8 %i, 80"), "4");
    check_count(&counting("1", "shl i8 %i, 1", "%more = icmp ne i8 %i, 3"), "never");
    let nonzero = "%more = icmp ne i8 %next, 0";
    for draining in ["lshr i8 %i, 1", "sdiv i8 %i, 10", "shl i8 %i, 1"] {
        check_count(&counting("%a", draining, nonzero), "at most 8");
    }
    for lasting in ["ashr i8 %i, 1", "sdiv i8 %i, -1", "mul i8 %i, 3", "lshr i8 %i, %s"] {
        check_count(&counting("%a", lasting, nonzero), "unknown");
    }
}

/// Every start and bound of a 3-bit loop is run, for each step, predicate, flag and promise.
#[test]
fn all_three_bit_loops_agree_with_their_runs() {
    use depan_interp::{Argument, Input};
    let input = |both: i32| {
        let mut input = Input::new(vec![Argument::int(both / 8), Argument::int(both % 8)], Vec::new());
        input.max_steps = 50;
        input
    };
    let (inputs, mut tally): (Vec<_>, _) = ((0..64).map(input).collect(), Tally::new());
    for predicate in ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge", "samesign ult"] {
        for operation in ["add", "add nsw", "add nuw", "sub nsw", "sub nuw"] {
            for (step, promise) in (-4..4).flat_map(|step| [(step, ""), (step, "mustprogress")]) {
                let ir = format!(
                    "define void @f(i3 %a, i3 %n) {promise} {{
                     entry:
                       br label %loop
                     loop:
                       %i = phi i3 [ %a, %entry ], [ %next, %loop ]
                       %next = {operation} i3 %i, {step}
                       %more = icmp {predicate} i3 %next, %n
                       br i1 %more, label %loop, label %done
                     done:
                       ret void
                     }}"
                );
                let module = depan_ir::parse(&ir).unwrap();
                let flow = ControlFlow::new(&module.functions[0]);
                let mut scev = Scev::new(&module, &module.functions[0], &flow);
                assert_eq!(judge(&module, &mut scev, &inputs, &mut tally), Ok(()), "in\n{ir}");
            }
        }
    }
    assert!(tally["exact counts"] > 25_000, "{tally:?}");
}
