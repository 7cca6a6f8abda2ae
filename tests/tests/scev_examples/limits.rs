//! Odd and very large programs.

use std::fmt::Write;

use crate::{answer, check, counting, looping, straight, with_core};

#[test]
fn one_bit_and_very_wide_counters() {
    let of_type = |ty, rest| {
        counting("0", "add i8 %i, 1", rest)
            .replace("i8 %i", &format!("{ty} %i"))
            .replace("phi i8", &format!("phi {ty}"))
    };
    check(&of_type("i1", "%more = xor i1 %i, true"), "max %loop: 1\nsigned range %i: -1..=0");
    check(&of_type("i1", "%more = icmp sgt i1 %i, true"), "max %loop: 1");
    check(
        &of_type("i4096", "%more = icmp ult i4096 %i, 340282366920938463463374607431768211456"),
        "max %loop: 340282366920938463463374607431768211456\nsigned proof %i at %i: induction",
    );
}

#[test]
fn unreachable_code_and_vectors_are_unknowns() {
    let body = "
        %lanes = insertelement <2 x i8> zeroinitializer, i8 %a, i32 0
        %doubled = add nsw <2 x i8> %lanes, %lanes
        %bits = bitcast <2 x i8> %doubled to i16
        %zero = icmp eq i16 %bits, 0
        br i1 %zero, label %join, label %join
      dead:
        %cycle = add i8 %cycle, 1
        br i1 %c, label %dead, label %join
      join:
        %merged = phi i8 [ %a, %entry ], [ %a, %entry ], [ %cycle, %dead ]";
    check(&straight(body), "%doubled: none\n%bits: %bits\ndescribed %cycle: %cycle\n%merged: %a");
}

#[test]
fn an_irreducible_cycle_has_no_counter() {
    let body = "
        %i = phi i8 [ 0, %pre ], [ %next, %latch ]
        br i1 %c, label %left, label %right
      left:
        %x = phi i8 [ %i, %loop ], [ %y, %right ]
        %x.next = add nsw i8 %x, 1
        br label %right
      right:
        %y = phi i8 [ %i, %loop ], [ %x.next, %left ]
        %again = icmp slt i8 %y, %n
        br i1 %again, label %left, label %on
      on:
        %next = add nuw i8 %i, 4
        %more = icmp ne i8 %i, %a";
    check(&looping("", body), "%i: {0,+,4}<%loop>\n%x: %x\n%y: %y\ncount %loop: unknown");
}

/// Asks about the far end of a large function first, on a stack as small as a worker thread's.
#[track_caller]
fn check_large(body: &str, question: &str, expected: &str) {
    let ir = straight(body);
    let ask = || with_core(&ir, |_, scev| answer(scev, question));
    let found = std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(2 << 20).spawn_scoped(scope, ask).unwrap().join().unwrap()
    });
    assert_eq!(found, expected);
}

#[test]
fn long_chains_of_operands() {
    let chain = |length: usize, operation: fn(usize) -> String| {
        (1..=length)
            .fold("%v0 = add i8 %a, 0\n".to_owned(), |text, k| text + &format!("%v{k} = {}\n", operation(k - 1)))
    };
    check_large(&chain(30_000, |k| format!("add nsw i8 %v{k}, 1")), "%v30000", "(48 + %a)");
    check_large(&chain(3000, |k| format!("mul nuw i8 %v{k}, %v{k}")), "unsigned range %v3000", "0..=255");
}

#[test]
fn long_chains_of_loops() {
    let mut body = "%v0 = add i8 1, 0\nbr label %b0\nb0:\n".to_owned();
    for (before, k) in (0..2000).zip(1..) {
        write!(
            body,
            "br label %l{k}
             l{k}:
               %i{k} = phi i8 [ 0, %b{before} ], [ %n{k}, %l{k} ]
               %x{k} = phi i8 [ %v{before}, %b{before} ], [ %y{k}, %l{k} ]
               %n{k} = add i8 %i{k}, 1
               %y{k} = mul i8 %x{k}, 3
               %c{k} = icmp ult i8 %x{k}, 9
               br i1 %c{k}, label %l{k}, label %e{k}
             e{k}:
               br i1 %c, label %t{k}, label %b{k}
             t{k}:
               br label %b{k}
             b{k}:
               %v{k} = phi i8 [ %i{k}, %e{k} ], [ %i{k}, %t{k} ]\n"
        )
        .unwrap();
    }
    check_large(&body, "unsigned range %i2000", "0..=255");
}

#[test]
fn the_deepest_nest() {
    let depth = depan_ir::limits::LOOP_DEPTH;
    let mut body = "br label %l0\nl0:\n%i0 = add i8 0, 0\n".to_owned();
    for (outer, k) in (0..depth).zip(1..) {
        writeln!(body, "br label %l{k}\nl{k}:\n%i{k} = phi i8 [ %i{outer}, %l{outer} ], [ %n{k}, %e{k} ]").unwrap();
    }
    writeln!(body, "br label %e{depth}").unwrap();
    for (outer, k) in (0..depth).map(|outer| (outer, outer + 1)).rev() {
        let inner = if k == depth { format!("%i{k}") } else { format!("%n{}", k + 1) };
        writeln!(body, "e{k}:\n%n{k} = add nsw i8 {inner}, 1\n%c{k} = icmp slt i8 %n{k}, %n").unwrap();
        writeln!(body, "br i1 %c{k}, label %l{k}, label %e{outer}").unwrap();
    }
    check_large(&(body + "e0:"), &format!("%n{depth}"), &format!("{{(1 + %i{}),+,1}}<%l{depth}>", depth - 1));
}

/// More facts bear on the second loop than a model takes. Which are taken must not follow what was asked of the first.
#[test]
fn the_choice_among_many_facts_does_not_depend_on_other_branches() {
    let counted = |name: &str, before: &str| {
        format!(
            "{name}:
               %{name}.i = phi i32 [ 0, %{before} ], [ %{name}.next, %{name} ]
               %{name}.p = getelementptr inbounds i32, ptr %a, i32 %{name}.i
               store i32 0, ptr %{name}.p
               %{name}.next = add i32 %{name}.i, 1
               %{name}.more = icmp sle i32 %{name}.next, %x
               br i1 %{name}.more, label %{name}, label %exit\n"
        )
    };
    let guard = |name: &str, test: &str, next: &str| {
        format!("{name}:\n%{name}.test = icmp {test}\nbr i1 %{name}.test, label %{next}, label %exit\n")
    };
    let limits: String = (0..25).map(|k| format!(", i32 %p{k}")).collect();
    let mut ir = format!("define void @f(i1 %c, i32 %x, i32 %y, i32 %z, i32 %w, ptr %a{limits}) {{\n");
    ir += "entry:\nbr i1 %c, label %side, label %g0\n";
    ir += &(guard("side", "slt i32 %x, %w", "first") + &counted("first", "side"));
    (0..25).for_each(|k| ir += &guard(&format!("g{k}"), &format!("sge i32 %y, %p{k}"), &format!("g{}", k + 1)));
    ir += &(guard("g25", "sle i32 %x, %y", "near") + &guard("near", "slt i32 %y, %z", "second"));
    ir += &(counted("second", "near") + "exit:\nret void\n}");
    for seed in 0..6 {
        assert_eq!(with_core(&ir, |_, scev| scev.verify(seed).mismatches), []);
    }
}
