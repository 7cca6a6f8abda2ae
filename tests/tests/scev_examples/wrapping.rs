//! No-wrap proofs from each source, and the facts at a point.

use crate::{check, counting, looping, straight};

#[test]
fn a_guard_bounds_only_what_it_dominates() {
    let body = "
        %sum = add i8 %a, 100
        %small = icmp ult i8 %a, 156
        br i1 %small, label %then, label %join
      then:
        %inside = add i8 %a, 0
        br label %join
      join:
        %after = add i8 %a, 0";
    check(
        &straight(body),
        "unsigned proof %sum at %inside: ranges
         signed proof %sum at %inside: none
         unsigned proof %sum at %sum: none
         unsigned proof %sum at %after: none",
    );
    check(&straight(&body.replace("156", "157")), "unsigned proof %sum at %inside: none");
}

#[test]
fn an_assumption_holds_only_once_it_is_passed() {
    let body = "
        %before = add i8 %a, 1
        call void @unknown()
        %small = icmp ult i8 %a, 10
        call void @llvm.assume(i1 %small)
        %after = add i8 %a, 1";
    check(&straight(body), "unsigned range %before: 0..=255\nunsigned range %after: 1..=10");
}

#[test]
fn induction_over_the_exit_test() {
    let below = |predicate| counting("0", "add i8 %i, 1", &format!("%more = icmp {predicate} i8 %i, %n"));
    check(&below("slt"), "signed proof %i at %i: induction\nsigned proof %next at %next: none");
    check(&below("ult"), "unsigned proof %i at %i: induction\nsigned proof %i at %i: none");
    check(&below("ule"), "unsigned proof %i at %i: none");
}

/// A loop of unknown length that stores through `%address`.
fn storing(body: &str) -> String {
    looping("", &format!("{body}\nstore i8 0, ptr %address\n%byte = load i8, ptr %q\n%more = icmp ne i8 %byte, 0"))
}

#[test]
fn flags_count_where_poison_would_be_undefined() {
    let body = "
        %i = phi i8 [ %a, %pre ], [ %next, %latch ]
        %next = add nsw i8 %i, 1
        %address = getelementptr i8, ptr %p, i8 %i";
    check(&storing(body), "signed proof %i at store: flags\nsigned proof %i at %next: none");
    let frozen = body.replace(
        "%address = getelementptr i8, ptr %p, i8 %i",
        "%f = freeze i8 %i\n%address = getelementptr i8, ptr %p, i8 %f",
    );
    check(&storing(&frozen), "signed proof %i at store: none");
}

#[test]
fn poison_that_comes_and_goes_proves_nothing() {
    let body = "
        %twin = phi i8 [ 0, %pre ], [ %twin.next, %latch ]
        %i = phi i8 [ 0, %pre ], [ %next, %latch ]
        %twin.next = add i8 %twin, 1
        %next = add nsw i8 %twin, 1
        %address = getelementptr i8, ptr %p, i8 %i";
    check(&storing(body), "%i: {0,+,1}<%loop>\nsigned proof %i at store: none");
}

#[test]
fn allocation_bounds_need_an_access_in_every_iteration() {
    let body = "
        %i = phi i64 [ 0, %pre ], [ %next, %latch ]
        %next = add i64 %i, 1
        %address = getelementptr i64, ptr %p, i64 %i";
    check(&storing(body), "signed proof %i at store: allocation");
    let skipping = format!("{body}\n%flag = load i1, ptr %q\nbr i1 %flag, label %touch, label %on\ntouch:");
    check(&storing(&skipping).replace("%byte =", "br label %on\non:\n%byte ="), "signed proof %i at store: none");
}

#[test]
fn a_pointer_sum_is_judged_as_it_is_written() {
    let body = "
        %address = ptrtoint ptr %p to i64
        %back = sub i64 0, %address
        %null = getelementptr i8, ptr %p, i64 %back
        %shifted = shl i8 %a, %b";
    check(&straight(body), "unsigned proof %null at %null: none\nunsigned proof %shifted at %shifted: none");
}

#[test]
fn the_signs_of_a_quotient_stay_inside_their_case() {
    let body = "
        %quotient = sdiv i8 %a, %b
        %a.fine = icmp sge i8 %a, 0
        %b.fine = icmp sgt i8 %b, 0
        %large = icmp sgt i8 %quotient, 3
        %signs = and i1 %a.fine, %b.fine
        %all = and i1 %signs, %large
        %either = or i1 %all, %c
        br i1 %either, label %then, label %done
      then:
        %copy = add i8 %a, 0
        br label %done
      done:";
    check(&straight(body), "signed range %copy: -128..=127");
}

#[test]
fn past_the_exit_a_flag_does_not_keep_a_counter_from_wrapping() {
    let ir = "define void @f(ptr %a) {
              entry:
                br label %loop
              loop:
                %i = phi i8 [ 100, %entry ], [ %next, %loop ]
                %p = getelementptr inbounds i32, ptr %a, i8 %i
                %x = load i32, ptr %p
                %next = add nsw i8 %i, 1
                %found = icmp eq i32 %x, 0
                br i1 %found, label %exit, label %loop
              exit:
                ret void
              }";
    let answers = crate::with_core(ir, |_, scev| {
        let (address, id) =
            (scev.expression(crate::named(scev, "%p")).unwrap(), scev.flow().loop_ids().next().unwrap());
        [27, 28].map(|backedges| scev.extends_without_wrap(address, id, &backedges.into()))
    });
    assert_eq!(answers, [true, false]);
}
