//! The rules of the core. The matcher's is tested with the values, and `verify` against stale entries in the crate.

use depan_scev::Sign;

use crate::{answer, check, counting, loop_named, looping, named, straight, with_core};

#[test]
fn operands_are_ordered_by_structure() {
    let ir = straight("%x = mul i8 %a, 3\n%y = mul i8 %b, 5\n%xy = add i8 %x, %y\n%yx = add nsw i8 %y, %x");
    for first in ["%x", "%y"] {
        with_core(&ir, |_, scev| {
            answer(scev, first);
            assert_eq!(answer(scev, "%yx"), "((3 * %a) + (5 * %b))");
            assert_eq!(scev.expression(named(scev, "%xy")), scev.expression(named(scev, "%yx")));
        });
    }
}

/// Two counters with one expression. Only the first has a flag, and only the second is sure to be used.
fn twins() -> String {
    let body = "
        %flagged = phi i8 [ 0, %pre ], [ %flagged.next, %latch ]
        %plain = phi i8 [ 0, %pre ], [ %plain.next, %latch ]
        %flagged.next = add nuw i8 %flagged, 32
        %plain.next = add i8 %plain, 32
        %wide = zext i8 %plain to i64
        %to = getelementptr i8, ptr %p, i64 %wide
        store i8 0, ptr %to
        br i1 %c, label %use, label %on
      use:
        %index = zext i8 %flagged to i64
        %from = getelementptr i8, ptr %p, i64 %index
        %byte = load i8, ptr %from
        br label %on
      on:
        %more = load i1, ptr %q";
    looping("", body)
}

#[test]
fn a_flag_belongs_to_its_use_in_any_order_of_queries() {
    let mut answers = [
        "%flagged: {0,+,32}<%loop>",
        "%plain: {0,+,32}<%loop>",
        "unsigned proof %flagged at %byte: flags",
        "unsigned proof %plain at store: none",
        "described %index: {0,+,32}<%loop>",
        "described %wide: (zext i8 {0,+,32}<%loop> to i64)",
    ];
    let mut rng = fastrand::Rng::with_seed(0);
    for _ in 0..8 {
        check(&twins(), &answers.join("\n"));
        rng.shuffle(&mut answers);
    }
}

/// Two loops in a row. Induction proves that `%i` has no signed wrap, and fails for the rest.
fn two_loops() -> String {
    let first = counting("%a", "add i8 %i, 1", "%bound = load i8, ptr %p\n%more = icmp slt i8 %i, %bound");
    let second = "br label %second
      second:
        %j = phi i8 [ %b, %done ], [ %j.next, %second ]
        %j.next = add i8 %j, 3
        %again = load i1, ptr %q
        br i1 %again, label %second, label %end
      end:
        ret void";
    first.replace("ret void", second)
}

/// How many induction proofs it takes to extend a counter in many ways, at several points.
fn proofs_to_extend(scev: &mut depan_scev::Scev<'_>, counter: &str) -> u64 {
    let (before, value) = (scev.stats().induction_proofs, named(scev, counter));
    let (function, expr) = (scev.function(), scev.expression(value).unwrap());
    for width in 9..1000 {
        for &at in &function[function[value].block.unwrap()].instructions {
            for sign in Sign::BOTH {
                scev.extended(expr, sign, width, at);
            }
        }
    }
    scev.stats().induction_proofs - before
}

#[test]
fn induction_is_tried_once_per_recurrence_and_sign() {
    with_core(&two_loops(), |_, scev| {
        let (rising, wrapping) = (proofs_to_extend(scev, "%i"), proofs_to_extend(scev, "%j"));
        assert!((1..=2).contains(&rising) && wrapping == 2, "{rising} and {wrapping} proofs");
        assert!(scev.stats().queries > 10_000);
        assert_eq!(answer(scev, "signed proof %i at %i"), "induction");
        assert_eq!(answer(scev, "signed proof %j at %j"), "none");
    });
}

#[test]
fn forgetting_clears_what_derives_from_a_loop_and_keeps_the_rest() {
    with_core(&two_loops(), |_, scev| {
        let fresh = ["%i", "%j"].map(|counter| proofs_to_extend(scev, counter));
        let [i, j] = ["%i", "%j"].map(|counter| scev.expression(named(scev, counter)).unwrap());
        let counts = ["%loop", "%second"].map(|header| scev.trip_count(loop_named(scev, header)));

        scev.forget_loop(loop_named(scev, "%second"));
        assert_eq!((scev.values_of(i).len(), scev.values_of(j).len()), (1, 0));
        assert!(std::sync::Arc::ptr_eq(&counts[0], &scev.trip_count(loop_named(scev, "%loop"))));
        assert!(!std::sync::Arc::ptr_eq(&counts[1], &scev.trip_count(loop_named(scev, "%second"))));
        assert_eq!(["%i", "%j"].map(|counter| proofs_to_extend(scev, counter)), [0, fresh[1]]);

        scev.forget_value(named(scev, "%bound"));
        assert_eq!(["%i", "%j"].map(|counter| proofs_to_extend(scev, counter)), fresh);
        assert_eq!(scev.verify(0).mismatches, []);
    });
}

#[test]
fn a_fork_on_another_thread_knows_what_came_before_it() {
    with_core(&two_loops(), |_, scev| {
        let counter = scev.expression(named(scev, "%i")).unwrap();
        assert!(proofs_to_extend(scev, "%i") > 0);
        let snapshot = depan_scev::Snapshot::of(scev);
        let go_on = move || {
            let fork = &mut snapshot.fork();
            let text = fork.display(counter).to_string();
            (text, ["%i", "%j"].map(|counter| proofs_to_extend(fork, counter)))
        };
        let (text, proofs) = std::thread::scope(|scope| scope.spawn(go_on).join().unwrap());
        assert_eq!((text, proofs), (scev.display(counter).to_string(), [0, 2]));
        assert_eq!(proofs_to_extend(scev, "%j"), 2);
    });
}

#[test]
fn declaring_a_load_invariant_revises_earlier_answers() {
    with_core(&two_loops(), |_, scev| {
        assert_eq!(answer(scev, "count %loop"), "at most (127 + (-1 * %a))");
        scev.declare_loads([(named(scev, "%bound"), loop_named(scev, "%loop"))], []);
        assert_eq!(answer(scev, "count %loop"), "((-1 * %a) + (%a smax %bound))");
        assert_eq!(scev.verify(0).mismatches, []);
    });
}

/// A loop whose `%late` is `start`, and then the `%value` that `compute` made of `%next` one iteration before.
fn lagging(start: &str, compute: &str) -> String {
    let body = format!(
        "%i = phi i8 [ 0, %pre ], [ %next, %latch ]
         %late = phi i32 [ {start}, %pre ], [ %value, %latch ]
         %next = add i8 %i, 1
         %wide = zext i8 %next to i32
         {compute}
         %more = icmp ult i8 %next, 9"
    );
    looping("%frozen = freeze i32 %w", &body)
}

#[test]
fn a_backedge_value_is_shifted_where_that_is_harmless() {
    let counter = "(zext i8 {0,+,1}<%loop> to i32)";
    check(&lagging("0", "%value = mul i32 %wide, 3"), &format!("%late: (3 * {counter})"));
    check(&lagging("0", "%value = mul i32 %wide, %frozen"), &format!("%late: ({counter} * %frozen)"));
    check(&lagging("%w", "%value = add i32 %wide, %w"), &format!("%late: ({counter} + %w)"));
    check(&lagging("0", "%value = udiv i32 %wide, 3"), &format!("%late: ({counter} /u 3)"));
    check(&lagging("1", "%value = mul i32 %wide, 3"), "%late: %late");
}

#[test]
fn shifting_a_backedge_value_adds_no_poison_and_no_division_by_zero() {
    check(&lagging("0", "%value = mul i32 %wide, %w"), "%late: %late");
    check(&lagging("0", "%share = udiv i32 60, %wide\n%value = mul i32 %share, %wide"), "%late: %late");
    check(&lagging("0", "%bit = shl i32 1, %frozen\n%value = mul i32 %bit, %wide"), "%late: %late");
}
