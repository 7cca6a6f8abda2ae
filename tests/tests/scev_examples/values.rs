//! Expressions of values: the matcher's idioms, choices, recurrences and values at loop exit.

use crate::{check, counting, looping, straight};

#[test]
fn bit_operations_that_are_arithmetic() {
    let body = "
        %even = shl i8 %a, 1
        %odd = or i8 %even, 1
        %flipped = xor i8 %even, 1
        %overlapping = or i8 %even, 2
        %disjoint = or disjoint i8 %a, %b
        %plain = or i8 %a, %b
        %not = xor i8 %a, -1
        %biased = xor i8 %a, -128
        %other = xor i8 %a, 64
        %quarter = lshr i8 %a, 2
        %variable = shl i8 %a, %b";
    check(
        &straight(body),
        "%even: (2 * %a)
         %odd: (1 + (2 * %a))
         %flipped: (1 + (2 * %a))
         %overlapping: (2 or (2 * %a))
         %disjoint: (%a + %b)
         %plain: (%a or %b)
         %not: (-1 + (-1 * %a))
         %biased: (-128 + %a)
         %other: (64 xor %a)
         %quarter: (%a /u 4)
         %variable: (%a shl %b)",
    );
}

#[test]
fn masks_and_shift_pairs_are_casts() {
    let body = "
        %low = and i32 %w, 255
        %aligned = and i32 %w, -8
        %holes = and i32 %w, 5
        %rest = urem i32 %w, 16
        %up = shl i32 %w, 16
        %narrow = ashr exact i32 %up, 16
        %scaled = ashr exact i32 %up, 13
        %less = add i32 %up, -65536
        %before = ashr exact i32 %less, 16";
    check(
        &straight(body),
        "%low: (zext i8 (trunc i32 %w to i8) to i32)
         %aligned: (8 * (%w /u 8))
         %holes: (5 and %w)
         unsigned range %holes: 0..=5
         %rest: (zext i4 (trunc i32 %w to i4) to i32)
         %narrow: (sext i16 (trunc i32 %w to i16) to i32)
         %scaled: (8 * (sext i16 (trunc i32 %w to i16) to i32))
         %before: (sext i16 (-1 + (trunc i32 %w to i16)) to i32)",
    );
}

#[test]
fn intrinsics_and_selects_that_are_extrema() {
    let body = "
        %least = call i8 @llvm.smin.i8(i8 %a, i8 %b)
        %left = call i8 @llvm.usub.sat.i8(i8 %a, i8 %b)
        %size = call i8 @llvm.abs.i8(i8 %a, i1 false)
        %less = icmp ult i8 %a, %b
        %greater = select i1 %less, i8 %b, i8 %a
        %neither = select i1 %less, i8 %b, i8 %n
        %positive = icmp sgt i8 %a, 0
        %extent = select i1 %positive, i8 %a, i8 0
        %zero = icmp eq i8 %a, 0
        %smaller = call i8 @llvm.umin.i8(i8 %a, i8 %b)
        %lazy = select i1 %zero, i8 0, i8 %smaller
        br i1 %less, label %then, label %join
      then:
        br label %join
      join:
        %merged = phi i8 [ %a, %then ], [ %b, %entry ]
        %mixed = phi i8 [ %n, %then ], [ %b, %entry ]";
    check(
        &straight(body),
        "%least: (%a smin %b)
         %left: ((-1 * (%a umin %b)) + %a)
         %size: ((-1 * %a) smax %a)
         %greater: (%a umax %b)
         %neither: ((%a ult %b) ? %b : %n)
         %extent: (0 smax %a)
         %lazy: (%a umin_seq (%a umin %b))
         %merged: (%a umin %b)
         %mixed: %mixed",
    );
}

#[test]
fn flags_narrow_a_range() {
    let body = "
        %promised = zext nneg i8 %a to i32
        %plain = zext i8 %a to i32
        %disjoint = or disjoint i8 %a, 16
        %exact = shl nsw i8 %a, 1
        %half = sdiv i8 %exact, 2
        %top = shl nsw i8 %a, 7";
    check(
        &straight(body),
        "signed range %promised: 0..=127
         signed range %plain: 0..=255
         unsigned range %disjoint: 16..=255
         signed range %half: -64..=63
         signed range %top: -128..=0",
    );
}

#[test]
fn an_overflow_intrinsic_is_flagged_only_under_its_guard() {
    let body = "
        %pair = call { i8, i1 } @llvm.uadd.with.overflow.i8(i8 %a, i8 10)
        %early = extractvalue { i8, i1 } %pair, 0
        %carry = extractvalue { i8, i1 } %pair, 1
        br i1 %carry, label %done, label %fine
      fine:
        %late = extractvalue { i8, i1 } %pair, 0
        br label %done
      done:";
    check(&straight(body), "%late: (10 + %a)\nunsigned range %late: 10..=255\nunsigned range %early: 0..=255");
}

#[test]
fn recurrences_of_every_order_and_their_last_values() {
    let body = "
        %i = phi i8 [ 0, %pre ], [ %next, %latch ]
        %sum = phi i8 [ 0, %pre ], [ %sum.next, %latch ]
        %cubic = phi i8 [ 0, %pre ], [ %cubic.next, %latch ]
        %cursor = phi ptr [ %p, %pre ], [ %cursor.next, %latch ]
        %power = phi i8 [ 1, %pre ], [ %power.next, %latch ]
        %next = add i8 %i, 1
        %sum.next = add i8 %sum, %i
        %cubic.next = add i8 %cubic, %sum
        %cursor.next = getelementptr i32, ptr %cursor, i64 1
        %power.next = mul i8 %power, 3
        %square = mul i8 %i, %i
        %address = ptrtoint ptr %cursor to i64
        %more = icmp ult i8 %i, 100";
    check(
        &looping("", body),
        "%sum: {0,+,0,+,1}<%loop>
         %cubic: {0,+,0,+,0,+,1}<%loop>
         %square: {0,+,1,+,2}<%loop>
         %cursor: {%p,+,4}<%loop>
         %address: {(ptrtoint ptr %p to i64),+,4}<%loop>
         %power: %power
         last %sum: 86
         last %cubic: -92
         last %cursor: (400 + %p)
         last %power: none",
    );
}

#[test]
fn an_inner_loop_gives_the_outer_its_step() {
    let body = "
        %row = phi i8 [ 0, %pre ], [ %after, %latch ]
        br label %inner
      inner:
        %cell = phi i8 [ %row, %loop ], [ %after, %inner ]
        %j = phi i8 [ 0, %loop ], [ %j.next, %inner ]
        %after = add i8 %cell, 2
        %j.next = add i8 %j, 1
        %again = icmp ne i8 %j.next, 5
        br i1 %again, label %inner, label %below
      below:
        %more = icmp ult i8 %after, 100";
    check(&looping("", body), "%cell: {{0,+,10}<%loop>,+,2}<%inner>\ncount %loop: 9");
}

#[test]
fn a_step_that_the_backedge_decides() {
    let body = "
        %i = phi i8 [ 4, %pre ], [ %next, %latch ]
        %more = icmp ult i8 %i, %n
        %step = zext i1 %more to i8
        %next = add nuw i8 %i, %step";
    check(&looping("", body), "%i: {4,+,1}<%loop>\ncount %loop: (-4 + (4 umax %n))");
}

#[test]
fn an_extension_moves_inwards_only_where_nothing_wraps() {
    let rest = "%wide = sext i8 %i to i32\n%more = icmp ne i8 %next, %n";
    check(&counting("0", "add nsw i8 %i, 1", rest), "described %wide: {0,+,1}<nuw><nsw><%loop>");
    check(&counting("0", "add i8 %i, 1", rest), "described %wide: (sext i8 {0,+,1}<nuw><%loop> to i32)");
}
