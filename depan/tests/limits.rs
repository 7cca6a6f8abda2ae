//! A limit that may have cost an answer is named.

use depan::{Analysis, Limit, Loop, Options, RecurrenceKind};

/// `for (i = 0; i < %bound; i++) body`, after `before`. Either defines `%bound`, and `%element` is `&a[i]`.
fn counted_loop(parameters: &str, before: &str, body: &str) -> String {
    format!(
        "define void @f(ptr %a, {parameters}) {{
         entry:
           {before}
           br label %preheader
         preheader:
           br label %loop
         loop:
           %i = phi i64 [ 0, %preheader ], [ %next, %loop ]
           %element = getelementptr inbounds i64, ptr %a, i64 %i
           {body}
           %next = add nuw nsw i64 %i, 1
           %more = icmp slt i64 %next, %bound
           br i1 %more, label %loop, label %done
         done:
           ret void
         }}"
    )
}

fn analyse(text: &str, options: &Options) -> Analysis {
    let module = depan::ir::parse(text).unwrap();
    depan::analyse(&module, &module.functions[0], options)
}

/// The loop by default, when no limit is named, and with `limit` at `value`, when that one is.
fn by_default_and_lowered(text: &str, limit: Limit, value: u64) -> [Loop; 2] {
    let mut options = Options::default();
    let mut by_default = analyse(text, &options);
    assert_eq!(by_default.limits_reached, []);
    options.limits = options.limits.with(limit, value);
    let mut lowered = analyse(text, &options);
    assert_eq!(lowered.limits_reached, [limit]);
    [by_default.loops.remove(0), lowered.loops.remove(0)]
}

#[test]
fn numbering_rounds() {
    // The second round knows that `%field` is beside `%bound`. The first meets the load before it has seen that.
    let body = "%bound = load i64, ptr %list
                %field = getelementptr inbounds i8, ptr %list, i64 8
                store i64 %i, ptr %field";
    let text = counted_loop("ptr %list", "", body);
    let [by_default, lowered] = by_default_and_lowered(&text, Limit::NumberingRounds, 1);
    assert!(by_default.backedge_taken_count.is_some() && lowered.backedge_taken_count.is_none());
}

#[test]
fn reduction_steps() {
    let text = "
        define i64 @f(i64 %n, i64 %m) {
        entry:
          br label %loop
        loop:
          %i = phi i64 [ 0, %entry ], [ %next, %latch ]
          %product = phi i64 [ 1, %entry ], [ %total, %latch ]
          %total = mul i64 %product, %i
          %next = add nuw nsw i64 %i, 1
          %below.m = icmp slt i64 %next, %m
          br i1 %below.m, label %latch, label %done
        latch:
          %below.n = icmp slt i64 %next, %n
          br i1 %below.n, label %loop, label %done
        done:
          ret i64 %total
        }";
    let [by_default, lowered] = by_default_and_lowered(text, Limit::ReductionSteps, 1);
    assert!(matches!(by_default.recurrences[1].kind, RecurrenceKind::Reduction { .. }));
    assert_eq!(lowered.recurrences[1].kind, RecurrenceKind::Other);
}

#[test]
fn clobber_steps() {
    // `a[i + (again - first) * index[i]] = 0` is `a[i] = 0` if the two loads are known to be equal.
    let body = "%again = load i64, ptr %cell
                %zero = sub i64 %again, %first
                %place = getelementptr inbounds i64, ptr %index, i64 %i
                %data = load i64, ptr %place
                %noise = mul i64 %zero, %data
                %to = getelementptr inbounds i64, ptr %element, i64 %noise
                store i64 0, ptr %to";
    let text = counted_loop("ptr %cell, ptr noalias %index, i64 %bound", "%first = load i64, ptr %cell", body);
    let [by_default, lowered] = by_default_and_lowered(&text, Limit::ClobberSteps, 1);
    assert!(by_default.plans.parallel.is_some() && lowered.plans.parallel.is_none());
}

#[test]
fn premise_rounds() {
    // The first round takes the step as fixed, and the second takes it as positive.
    let text = "
        define void @f(ptr %a, ptr %cell, i64 %n) {
        entry:
          br label %loop
        loop:
          %i = phi i64 [ 0, %entry ], [ %next, %loop ]
          %step = load i64, ptr %cell
          %element = getelementptr inbounds i64, ptr %a, i64 %i
          store i64 0, ptr %element
          %next = add nsw i64 %i, %step
          %more = icmp slt i64 %next, %n
          br i1 %more, label %loop, label %done
        done:
          ret void
        }";
    let [by_default, lowered] = by_default_and_lowered(text, Limit::PremiseRounds, 1);
    assert!(by_default.plans.parallel.is_some() && lowered.plans.parallel.is_none());
}

#[test]
fn order_rounds() {
    let body = "%from = getelementptr inbounds i64, ptr %b, i64 %i
                %x = load i64, ptr %from
                store i64 %x, ptr %element";
    let text = counted_loop("ptr %b, i64 %bound", "", body);
    let [by_default, lowered] = by_default_and_lowered(&text, Limit::OrderRounds, 0);
    assert!(by_default.plans.vector.is_some() && lowered.plans.vector.is_none());
}

#[test]
fn a_loop_that_no_order_helps_names_no_limit_however_high() {
    let body = "%index = load i64, ptr %element
                %to = getelementptr inbounds i64, ptr %b, i64 %index
                store i64 0, ptr %to";
    let mut options = Options::default();
    options.limits = options.limits.times(u64::MAX);
    let analysis = analyse(&counted_loop("ptr %b, i64 %bound", "", body), &options);
    assert!(analysis.loops[0].plans.vector.is_none());
    assert_eq!(analysis.limits_reached, []);
}
