//! The factor of unroll-and-jam, where a dependence goes from after the inner loop to before it.

/// `for (i) { x = a[i]; for (j) {} a[i + distance] = x; }`, which a jump from `%again` may enter a second time.
fn factor(distance: u64, after: &str) -> Option<u64> {
    let text = format!(
        "define void @f(ptr %a, i1 %skips, i1 %repeats) {{
           br i1 %skips, label %again, label %start
         start:
           br label %outer
         outer:
           %i = phi i64 [ 0, %start ], [ %i.next, %latch ]
           %from = getelementptr inbounds i32, ptr %a, i64 %i
           %x = load i32, ptr %from
           br label %inner
         inner:
           %j = phi i64 [ 0, %outer ], [ %j.next, %inner ]
           %j.next = add i64 %j, 1
           %j.more = icmp slt i64 %j.next, 8
           br i1 %j.more, label %inner, label %latch
         latch:
           %to = getelementptr inbounds i32, ptr %from, i64 {distance}
           store i32 %x, ptr %to
           %i.next = add i64 %i, 1
           %i.more = icmp slt i64 %i.next, 8
           br i1 %i.more, label %outer, label %again
         again:
           br i1 %repeats, label %{after}, label %done
         done:
           ret void
         }}"
    );
    let module = depan_ir::parse(&text).unwrap();
    let analysis = depan::analyse(&module, &module.functions[0], &depan::Options::default());
    analysis.loops[0].unroll_and_jam.as_ref().unwrap().factor
}

#[test]
fn the_factor_is_the_distance() {
    assert_eq!([0, 1, 3, 8].map(|distance| factor(distance, "done")), [None, Some(1), Some(3), None]);
}

#[test]
fn a_way_round_an_irreducible_cycle_does_not_put_a_store_before_the_inner_loop() {
    assert_eq!(factor(1, "start"), Some(1));
}
