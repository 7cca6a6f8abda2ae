//! What is still proved of a pair once it has used up its solver steps.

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
