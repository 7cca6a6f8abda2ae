use depan_ir::ControlFlow;
use depan_tests::{Profile, generate};
use itertools::Itertools;

use super::comparison::Comparison;
use super::decision::Test;
use super::pair::Pair;
use super::shortcuts::Shortcut;
use super::tester::Tester;
use crate::access::{Accesses, Entries, SitePair};
use crate::limits::Limits;
use crate::report::{AccessId, Options};

#[test]
fn shortcuts_agree_with_the_solver() {
    let (mut compared, mut independent) = (0, 0);
    for seed in 0..60 {
        let program = generate(Profile::ConstantAffine, seed);
        let module = depan_ir::parse(&program.text).unwrap();
        let (function, flow) = (&module.functions[0], ControlFlow::new(&module.functions[0]));
        let (all, scev) = Accesses::find(&module, function, &flow, &Options::default(), Default::default(), |_| true);
        for accesses in all.instructions.keys().combinations_with_replacement(2) {
            for SitePair { site_ids, alias } in all.aliases(accesses[0], accesses[1]) {
                let pair = Pair::of(&all, site_ids, alias).unwrap();
                let [quick, plain] = [true, false].map(|uses_shortcuts| {
                    let mut tester = Tester::new(&flow, Entries::All, Limits::default());
                    tester.uses_shortcuts = uses_shortcuts;
                    tester.test(&scev, &pair)
                });
                assert_eq!(quick.vectors, plain.vectors, "seed {seed}, accesses {accesses:?}");
                compared += 1;
                independent += usize::from(quick.is_empty());
            }
        }
    }
    assert!(independent > 100 && compared > independent + 100, "{independent} of {compared}");
}

/// What the offsets alone say at the outer level of two stores in `for (i < 8) for (j < 8)`, at these bytes.
fn by_offsets(offsets: [[i64; 3]; 2]) -> Option<Shortcut> {
    let stores = offsets.iter().enumerate().map(|(n, [by_i, by_j, start])| {
        format!(
            "%i{n} = mul nsw i64 %i, {by_i}
             %j{n} = mul nsw i64 %j, {by_j}
             %p{n} = getelementptr inbounds i8, ptr %a, i64 %i{n}
             %q{n} = getelementptr inbounds i8, ptr %p{n}, i64 %j{n}
             %r{n} = getelementptr inbounds i8, ptr %q{n}, i64 {start}
             store i32 0, ptr %r{n}\n"
        )
    });
    let text = format!(
        "define void @f(ptr %a) {{
           br label %outer
         outer:
           %i = phi i64 [ 0, %0 ], [ %i.next, %latch ]
           br label %inner
         inner:
           %j = phi i64 [ 0, %outer ], [ %j.next, %inner ]
           {}
           %j.next = add i64 %j, 1
           %j.more = icmp slt i64 %j.next, 8
           br i1 %j.more, label %inner, label %latch
         latch:
           %i.next = add i64 %i, 1
           %i.more = icmp slt i64 %i.next, 8
           br i1 %i.more, label %outer, label %done
         done:
           ret void
         }}",
        stores.format("")
    );
    let module = depan_ir::parse(&text).unwrap();
    let (function, flow) = (&module.functions[0], ControlFlow::new(&module.functions[0]));
    let (all, scev) = Accesses::find(&module, function, &flow, &Options::default(), Default::default(), |_| true);
    let SitePair { site_ids, alias } = all.aliases(AccessId::new(0), AccessId::new(1))[0];
    let pair = Pair::of(&all, site_ids, alias).unwrap();
    Comparison::new(&scev, &pair, 0).shortcut(&pair, 0, || true)
}

#[test]
fn ranges_that_miss_each_other_need_no_system() {
    assert_eq!(by_offsets([[0, 4, 0], [0, 4, 32]]), Some(Shortcut::Never(Test::Ranges)));
    assert_eq!(by_offsets([[0, 4, 32], [0, 4, 0]]), Some(Shortcut::Never(Test::Ranges)));
    assert_eq!(by_offsets([[0, 4, 0], [0, 4, 31]]), None);
    assert_eq!(by_offsets([[0, 4, 31], [0, 4, 0]]), None);
}

#[test]
fn a_subscript_that_pins_the_distance_leaves_only_deeper_levels() {
    assert_eq!(by_offsets([[4, 0, 0], [4, 0, 0]]), Some(Shortcut::OnlyDeeper));
    assert_eq!(by_offsets([[-4, 0, 0], [-4, 0, 0]]), Some(Shortcut::OnlyDeeper));
    assert_eq!(by_offsets([[8, 0, 0], [8, 0, 4]]), Some(Shortcut::Never(Test::Divisibility)));
    for near_miss in [[[4, 0, 0], [4, 0, 1]], [[3, 0, 0], [3, 0, 0]], [[4, 0, 0], [8, 0, 0]], [[4, 0, 0], [4, 1, 0]]] {
        assert_eq!(by_offsets(near_miss), None, "{near_miss:?}");
    }
}

#[test]
fn a_constant_gap_pins_the_distance_and_the_order() {
    assert_eq!(by_offsets([[4, 0, 12], [4, 0, 0]]), Some(Shortcut::OnlyAt(3)));
    assert_eq!(by_offsets([[4, 0, 0], [4, 0, 12]]), Some(Shortcut::OnlyAt(-3)));
    assert_eq!(by_offsets([[-4, 0, 12], [-4, 0, 0]]), Some(Shortcut::OnlyAt(-3)));
    assert_eq!(by_offsets([[8, 0, 17], [8, 0, 0]]), Some(Shortcut::OnlyAt(2)));
    for near_miss in [[[4, 0, 13], [4, 0, 0]], [[4, 0, 12], [8, 0, 0]], [[4, 4, 12], [4, 4, 0]]] {
        assert_eq!(by_offsets(near_miss), None, "{near_miss:?}");
    }
}

#[test]
fn a_handover_is_seen_only_if_it_needs_no_special_size() {
    // `for k: { x = b[read + j*n]; for i: b[k + i + 1 + j*n] = x; }`
    let hands_over = |read: &str| {
        let text = format!(
            "define void @f(ptr %b, i64 %j, i64 %n, i64 %m, i64 %shift) {{
             entry:
               %row = mul nsw i64 %j, %n
               %first = getelementptr inbounds i8, ptr %b, i64 %row
               br label %outer
             outer:
               %k = phi i64 [ 0, %entry ], [ %k.next, %latch ]
               %k.next = add nsw i64 %k, 1
               %read = {read}
               %from = getelementptr inbounds i8, ptr %first, i64 %read
               %x = load i8, ptr %from
               br label %inner
             inner:
               %i = phi i64 [ %k.next, %outer ], [ %i.next, %inner ]
               %to = getelementptr inbounds i8, ptr %first, i64 %i
               store i8 %x, ptr %to
               %i.next = add nsw i64 %i, 1
               %again = icmp slt i64 %i.next, %m
               br i1 %again, label %inner, label %latch
             latch:
               %more = icmp slt i64 %k.next, %m
               br i1 %more, label %outer, label %done
             done:
               ret void
             }}"
        );
        let module = depan_ir::parse(&text).unwrap();
        let (function, flow) = (&module.functions[0], ControlFlow::new(&module.functions[0]));
        let (all, scev) = Accesses::find(&module, function, &flow, &Options::default(), Default::default(), |_| true);
        let SitePair { site_ids, alias } = all.aliases(AccessId::new(1), AccessId::new(0))[0];
        super::is_seen_to_hand_over(&scev, &Pair::of(&all, site_ids, alias).unwrap(), 0)
    };
    assert!(hands_over("add nsw i64 %k, 0"));
    assert!(!hands_over("add nsw i64 %k, %shift"));
    assert!(!hands_over("add nsw i64 %k, %n"));
    assert!(!hands_over("sub nsw i64 %k, 1"));
}
