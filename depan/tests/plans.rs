//! What a client may rely on in a plan, beyond what running the plan can show.

use depan::ir::Function;
use depan::{Analysis, Options, Term};

/// The names of the values that the checks of the first loop's plans mention.
fn leaves_of_plans(function: &Function<'_>, analysis: &Analysis) -> Vec<String> {
    let plans = &analysis.loops[0].plans;
    let of_vector = plans.vector.iter().flat_map(|plan| &plan.checks);
    let checks = of_vector.chain(plans.parallel.iter().flat_map(|plan| &plan.checks));
    let mut pending: Vec<&Term> = checks.map(|&check| &analysis[check].condition).collect();
    let mut leaves = Vec::new();
    while let Some(term) = pending.pop() {
        match term {
            Term::Value { value, .. } => leaves.push(function.name_of(*value).into_owned()),
            Term::Apply(_, operands) => pending.extend(operands.iter()),
            _ => {}
        }
    }
    leaves
}

#[test]
fn no_check_loads_through_a_pointer_that_the_iteration_has_to_store_first() {
    // `*slot = p` is either before the loop or in it, and the loop is `a[i + **slot] = 1`.
    let names_the_shift = |before: &str, inside: &str| {
        let text = format!(
            "define void @f(ptr %a, ptr noalias %slot, ptr %p, i64 %n) {{
             entry:
               {before}
               br label %loop
             loop:
               %i = phi i64 [ 0, %entry ], [ %next, %loop ]
               {inside}
               %stored = load ptr, ptr %slot
               %shift = load i64, ptr %stored
               %element = getelementptr inbounds i8, ptr %a, i64 %i
               %shifted = getelementptr inbounds i8, ptr %element, i64 %shift
               store i8 1, ptr %shifted
               %next = add nuw nsw i64 %i, 1
               %more = icmp slt i64 %next, %n
               br i1 %more, label %loop, label %done
             done:
               ret void
             }}"
        );
        let module = depan::ir::parse(&text).unwrap();
        let function = &module.functions[0];
        leaves_of_plans(function, &depan::analyse(&module, function, &Options::default())).contains(&"%shift".into())
    };
    let store = "store ptr %p, ptr %slot";
    assert!(names_the_shift(store, ""));
    assert!(!names_the_shift("", store));
}

#[test]
fn a_plan_through_a_callee_names_only_the_callers_accesses() {
    let module = depan::ir::parse(
        "define void @f(ptr noalias %a, i64 %n) {
         entry:
           br label %loop
         loop:
           %i = phi i64 [ 0, %entry ], [ %next, %loop ]
           %element = getelementptr inbounds i64, ptr %a, i64 %i
           call void @twice(ptr %element)
           %next = add nuw nsw i64 %i, 1
           %more = icmp slt i64 %next, %n
           br i1 %more, label %loop, label %done
         done:
           ret void
         }

         define internal void @twice(ptr %p) {
           %old = load i64, ptr %p
           %new = add i64 %old, %old
           store i64 %new, ptr %p
           ret void
         }",
    )
    .unwrap();
    let analysis = depan::analyse(&module, &module.functions[0], &Options::default());
    assert_eq!(analysis.accesses.len(), 1);
    // In the copy with the callee inlined, the load and the store meet within an iteration.
    assert_eq!(analysis.loops[0].plans.parallel.as_ref().unwrap().within_iteration, None);
}

#[test]
fn no_lane_runs_an_intrinsic_that_may_be_undefined_past_an_exit() {
    // `for (i = 0; i < 256; i++) if (table[i] == key || f(key, table[i]) > 5) break;`
    let is_speculated = |call: &str| {
        let text = format!(
            "@table = global [256 x i32] zeroinitializer

             define void @f(i32 %key) {{
             entry:
               br label %loop
             loop:
               %i = phi i64 [ 0, %entry ], [ %next, %latch ]
               %element = getelementptr inbounds [256 x i32], ptr @table, i64 0, i64 %i
               %x = load i32, ptr %element
               %is_key = icmp eq i32 %x, %key
               br i1 %is_key, label %done, label %second
             second:
               %y = call i32 {call}
               %is_large = icmp sgt i32 %y, 5
               br i1 %is_large, label %done, label %latch
             latch:
               %next = add nuw nsw i64 %i, 1
               %more = icmp ult i64 %next, 256
               br i1 %more, label %loop, label %done
             done:
               ret void
             }}

             declare i32 @llvm.smax.i32(i32, i32)
             declare i32 @llvm.smul.fix.i32(i32, i32, i32) nounwind willreturn memory(none) speculatable
             declare i32 @llvm.sdiv.fix.i32(i32, i32, i32) nounwind willreturn memory(none)"
        );
        let module = depan::ir::parse(&text).unwrap();
        depan::analyse(&module, &module.functions[0], &Options::default()).loops[0].plans.vector.is_some()
    };
    assert!(is_speculated("@llvm.smax.i32(i32 %key, i32 %x)"));
    assert!(is_speculated("@llvm.smul.fix.i32(i32 %key, i32 %x, i32 15)"));
    assert!(!is_speculated("@llvm.sdiv.fix.i32(i32 %key, i32 %x, i32 15)"));
}
