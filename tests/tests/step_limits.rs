//! What is still proved where the solver's steps are short.

use std::collections::BTreeSet;
use std::fmt::Write;

const DEPTH: usize = 6;

/// A store to each cell of an array with `DEPTH` extents of `n`, which is large enough to lap the address space.
/// Each row has `overrun` cells more stored than it holds.
fn fill(overrun: u32) -> String {
    let mut text = format!(
        "define void @fill(ptr %p0, i32 %narrow) {{
         entry:
           %n = zext i32 %narrow to i64
           %row.end = add nuw nsw i64 %n, {overrun}
           %stride{} = add i64 0, 1\n",
        DEPTH - 1
    );
    for k in (0..DEPTH - 1).rev() {
        writeln!(text, "%stride{k} = mul nuw i64 %stride{}, %n", k + 1).unwrap();
    }
    for k in 0..DEPTH {
        let outside = k.checked_sub(1).map_or("entry".into(), |outer| format!("head{outer}"));
        writeln!(
            text,
            "br label %head{k}
             head{k}:
               %i{k} = phi i64 [ 0, %{outside} ], [ %next{k}, %latch{k} ]
               %offset{k} = mul nsw i64 %stride{k}, %i{k}
               %p{} = getelementptr inbounds i32, ptr %p{k}, i64 %offset{k}",
            k + 1
        )
        .unwrap();
    }
    writeln!(text, "store i32 0, ptr %p{DEPTH}\nbr label %latch{}", DEPTH - 1).unwrap();
    for k in (0..DEPTH).rev() {
        let end = if k == DEPTH - 1 { "row.end" } else { "n" };
        let outside = k.checked_sub(1).map_or("done".into(), |outer| format!("latch{outer}"));
        writeln!(
            text,
            "latch{k}:
               %next{k} = add nuw nsw i64 %i{k}, 1
               %more{k} = icmp ne i64 %next{k}, %{end}
               br i1 %more{k}, label %head{k}, label %{outside}"
        )
        .unwrap();
    }
    text + "done:\nret void\n}\n"
}

fn carrying_levels(text: &str) -> BTreeSet<usize> {
    let module = depan_ir::parse(text).unwrap();
    let analysis = depan::analyse(&module, &module.functions[0], &depan::Options::default());
    analysis.dependences().flat_map(|edge| edge.vectors.to_vec()).filter_map(|vector| vector.carrying_level()).collect()
}

#[test]
fn hard_outer_levels_do_not_cost_the_inner_loops_their_proof() {
    let inner = |overrun| carrying_levels(&fill(overrun)).split_off(&(DEPTH - 2));
    assert_eq!(inner(0), BTreeSet::new());
    assert_eq!(inner(1), BTreeSet::from([DEPTH - 2]));
}

/// A store to each cell of an explicit-shape Fortran array, as flang emits it without optimizing. The innermost loop
/// runs `overrun` cells past its extent.
fn explicit_shape(rank: usize, overrun: u32) -> String {
    let extents = (0..rank).map(|k| format!(", i32 %narrow{k}")).collect::<String>();
    let mut text = format!("define void @fill(ptr %a{extents}) {{\nentry:\n%stride0 = add i64 0, 1\n");
    for k in 0..rank {
        writeln!(
            text,
            "%n{k} = sext i32 %narrow{k} to i64
             %extent{k} = call i64 @llvm.smax.i64(i64 %n{k}, i64 0)
             %stride{} = mul nsw i64 %stride{k}, %extent{k}
             %end{k} = add nsw i64 %n{k}, {}",
            k + 1,
            if k == 0 { overrun } else { 0 }
        )
        .unwrap();
    }
    writeln!(text, "br label %body{rank}\nbody{rank}:").unwrap();
    for k in (0..rank).rev() {
        let outer = k + 1;
        writeln!(
            text,
            "br label %head{k}
             head{k}:
               %i{k} = phi i64 [ 0, %body{outer} ], [ %next{k}, %latch{k} ]
               %more{k} = icmp slt i64 %i{k}, %end{k}
               br i1 %more{k}, label %body{k}, label %latch{outer}
             body{k}:"
        )
        .unwrap();
    }
    text += "%sum0 = add i64 0, 0\n";
    for k in 0..rank {
        writeln!(text, "%part{k} = mul nsw i64 %i{k}, %stride{k}\n%sum{} = add nsw i64 %part{k}, %sum{k}", k + 1)
            .unwrap();
    }
    writeln!(text, "%p = getelementptr double, ptr %a, i64 %sum{rank}\nstore i64 0, ptr %p\nbr label %latch0").unwrap();
    for k in 0..rank {
        writeln!(text, "latch{k}:\n%next{k} = add nsw i64 %i{k}, 1\nbr label %head{k}").unwrap();
    }
    text + &format!("latch{rank}:\nret void\n}}\ndeclare i64 @llvm.smax.i64(i64, i64)\n")
}

#[test]
fn an_array_of_high_rank_is_proved_within_the_limits() {
    for rank in [7, 9] {
        assert_eq!(carrying_levels(&explicit_shape(rank, 0)), BTreeSet::new(), "rank {rank}");
        assert!(carrying_levels(&explicit_shape(rank, 1)).contains(&(rank - 2)), "rank {rank}");
    }
}

#[test]
fn margins_that_only_fail_together_are_excluded() {
    let module = depan_ir::parse(
        "define void @f(i32 %a, i32 %b) {
           %below = icmp slt i32 %a, %b
           br i1 %below, label %then, label %done
         then:
           %sum = add i32 %a, %b
           br label %done
         done:
           ret void
         }",
    )
    .unwrap();
    let (function, flow) = (&module.functions[0], depan_ir::ControlFlow::new(&module.functions[0]));
    let (mut scev, sum) = (depan::scev::Scev::new(&module, function, &flow), function.blocks[1].instructions[0]);
    let (context, operands) = (scev.context_at(sum), function[sum].op.operands());
    let [a, b] = [0, 1].map(|at| scev.integer_value(operands[at], depan::scev::Sign::Signed, &context).unwrap());
    assert!(scev.excludes(&context, &[a.clone() - 5, -&b + 5]));
    assert!(!scev.excludes(&context, &[a - 5, -&b + 6]));
}

#[test]
fn a_nest_without_steps_keeps_the_order_and_distance_of_a_constant_gap() {
    // The bounds checks make each system cost more than its pair pays in.
    let stores = (0..12).map(|k| {
        format!(
            "%inside{k} = icmp ult i64 %i, %length{k}
             br i1 %inside{k}, label %checked{k}, label %done
             checked{k}:
             %at{k} = getelementptr inbounds i32, ptr %here, i64 {}
             store i32 {k}, ptr %at{k}\n",
            k * k
        )
    });
    let lengths: String = (0..12).map(|k| format!(", i64 %length{k}")).collect();
    let text = format!(
        "define void @f(ptr %a, i64 %n{lengths}) {{
           br label %head
         head:
           %i = phi i64 [ 0, %0 ], [ %next, %checked11 ]
           %here = getelementptr inbounds i32, ptr %a, i64 %i
           {}
           %next = add nuw nsw i64 %i, 1
           %more = icmp slt i64 %next, %n
           br i1 %more, label %head, label %done
         done:
           ret void
         }}",
        stores.collect::<String>()
    );
    let module = depan_ir::parse(&text).unwrap();
    let [starved, fed] = [0, 1_000_000].map(|steps| {
        let mut options = depan::Options::default();
        options.limits = options.limits.with(depan::Limit::NestSteps, steps);
        depan::analyse(&module, &module.functions[0], &options).dependences().collect::<Vec<_>>()
    });
    assert!(starved.iter().any(|edge| edge.reason == Some(depan::Reason::Budget)));
    assert!(fed.len() == 66 && fed.iter().all(|edge| edge.reason.is_none()));
    let [starved, fed] = [starved, fed]
        .map(|edges| edges.into_iter().map(|edge| (edge.source, edge.sink, edge.vectors)).collect::<Vec<_>>());
    assert_eq!(starved, fed);
}
