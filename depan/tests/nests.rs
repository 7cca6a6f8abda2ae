//! The analysis of some nests of a function.

use depan::ir::{ControlFlow, LoopId};
use depan::{Analyser, Loop, Options, PairAnswer};

/// Loops in a row, each of which is `a[i + shift] = a[i]` for one of the shifts.
fn loops_in_a_row(shifts: &[i64]) -> String {
    let mut text = "define void @f(ptr %a, i64 %n) {\n br label %before0\n".to_owned();
    for (k, shift) in shifts.iter().enumerate() {
        text += &format!(
            "before{k}:
               br label %loop{k}
             loop{k}:
               %i{k} = phi i64 [ 0, %before{k} ], [ %next{k}, %loop{k} ]
               %from{k} = getelementptr inbounds i8, ptr %a, i64 %i{k}
               %to{k} = getelementptr inbounds i8, ptr %from{k}, i64 {shift}
               %x{k} = load i8, ptr %from{k}
               store i8 %x{k}, ptr %to{k}
               %next{k} = add nsw i64 %i{k}, 1
               %more{k} = icmp slt i64 %next{k}, %n
               br i1 %more{k}, label %loop{k}, label %before{}\n",
            k + 1
        );
    }
    text + &format!("before{}:\n ret void\n}}", shifts.len())
}

#[test]
fn a_nest_alone_gets_the_answers_that_it_has_in_the_function() {
    let text = loops_in_a_row(&[0, 0, 4, -1, 0]);
    let module = depan::ir::parse(&text).unwrap();
    let (function, flow) = (&module.functions[0], ControlFlow::new(&module.functions[0]));
    let mut options = Options::default();
    options.omit_subscripts = true;
    let whole = Analyser::new(&module, function, &flow, &options).analyse();
    assert!(whole.loops[0].fusion.as_ref().unwrap().legal && !whole.loops[1].fusion.as_ref().unwrap().legal);
    let without_checks = |verdict: &Loop| (verdict.max_safe_width, verdict.parallel, verdict.fusion.clone());
    for chosen in flow.loop_ids() {
        let part = Analyser::for_nests(&module, function, &flow, &options, [chosen]).analyse();
        for id in flow.loop_ids() {
            let &[load, store] = whole.accesses_in(id) else { unreachable!() };
            if id == chosen {
                assert_eq!(without_checks(&part[id]), without_checks(&whole[id]));
                assert_eq!(part.pair(load, store), whole.pair(load, store));
            } else {
                assert_eq!(without_checks(&part[id]), (Some(1), false, None));
                assert_eq!(part.pair(load, store), PairAnswer::Untested);
            }
        }
        let last = whole.accesses_in(LoopId::new(4))[0];
        assert_eq!(part[last].base.is_some(), chosen.index() >= 3);
    }
}
