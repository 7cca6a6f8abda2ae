//! Where the scheduler fails, it names what would help, and it names nothing where nothing would.

use depan_ir::ControlFlow;

use super::{Given, Help, Scheduler, Schedules};
use crate::access::Accesses;
use crate::loops::analysis::LoopAnalysis;
use crate::loops::scenario::Scenario;
use crate::loops::uses::Uses;
use crate::report::Options;

/// The schedules of `for (i = 0; i < bound; i++) body`, with no assumption. `%element` is `&a[i]`.
fn schedule(bound: &str, body: &str) -> Schedules {
    schedule_with_phis(bound, "", body)
}

fn schedule_with_phis(bound: &str, phis: &str, body: &str) -> Schedules {
    let text = format!(
        "define void @f(ptr %a, ptr %p, ptr noalias %table, i64 %n) {{
         entry:
           br label %loop
         loop:
           %i = phi i64 [ 0, %entry ], [ %next, %loop ]
           {phis}
           %element = getelementptr inbounds i64, ptr %a, i64 %i
           {body}
           %next = add nuw nsw i64 %i, 1
           %more = icmp slt i64 %next, {bound}
           br i1 %more, label %loop, label %done
         done:
           ret void
         }}"
    );
    let module = depan_ir::parse(&text).unwrap();
    let function = &module.functions[0];
    let flow = ControlFlow::new(function);
    let options = Options::default();
    let (accesses, mut scev) = Accesses::find(&module, function, &flow, &options, Default::default(), |_| true);
    let uses = Uses::new(function, &flow, &options.limits);
    let scenario = Scenario::new(&mut scev, &accesses, &uses, &options);
    let analysis = LoopAnalysis::new(&mut scev, &scenario, flow.loop_ids().next().unwrap());
    Scheduler::new(&analysis).with_means(&mut scev, Given { licences: &[], fixed_sites: &[] })
}

#[test]
fn a_plan_needs_no_help() {
    let schedules = schedule("%n", "store i64 0, ptr %element");
    assert!(schedules.vector.plan.is_some() && schedules.parallel.plan.is_some());
    assert_eq!(schedules.helps().count(), 0);
}

#[test]
fn nothing_helps_against_a_dependence_that_is_known_to_occur() {
    let shift_by = |distance: i64| {
        let body = format!(
            "%ahead = getelementptr inbounds i64, ptr %element, i64 {distance}
             %x = load i64, ptr %element
             store i64 %x, ptr %ahead"
        );
        schedule("%n", &body)
    };
    let (near, far) = (shift_by(1), shift_by(4));
    assert!(near.vector.plan.is_none() && near.parallel.plan.is_none() && far.parallel.plan.is_none());
    assert_eq!(far.vector.plan.as_ref().unwrap().width, Some(4));
    assert_eq!(near.helps().chain(far.helps()).count(), 0);
}

#[test]
fn a_bound_that_the_loop_may_overwrite_asks_for_a_count() {
    let schedules = schedule("%bound", "store i64 0, ptr %element\n %bound = load i64, ptr %p");
    assert_eq!(schedules.parallel.helps, [Help::TripCount]);
    assert_eq!(schedules.vector.helps, [Help::TripCount]);
}

#[test]
fn a_phi_without_a_role_is_named() {
    let phi = "%x = phi i64 [ 3, %entry ], [ %square, %loop ]";
    let body = "%square = mul i64 %x, %x
                store i64 %square, ptr %element";
    assert!(matches!(schedule_with_phis("%n", phi, body).parallel.helps[..], [Help::ClosedForm(_)]));
}

#[test]
fn a_scatter_asks_for_better_addresses() {
    let body = "%entry.of.table = getelementptr inbounds i64, ptr %table, i64 %i
                %index = load i64, ptr %entry.of.table
                %to = getelementptr inbounds i64, ptr %a, i64 %index
                store i64 %i, ptr %to";
    let schedules = schedule("%n", body);
    // Lanes store in their order, so the last one wins as it should.
    assert!(schedules.vector.plan.is_some() && schedules.vector.helps.is_empty());
    assert_eq!(schedules.parallel.helps, [Help::SimplerAddresses, Help::SubscriptChecks]);
}
