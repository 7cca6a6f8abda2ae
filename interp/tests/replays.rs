//! A replay confirms what is true of a loop, and refutes the claim next to it.

use depan_interp::replay::{Claims, Exits, Failure, Order, Part, Plan, Recording, Reduction, Role, Variable};
use depan_interp::{Argument, Buffer, Fill, Input, Interpreter};
use depan_ir::{ControlFlow, Function, LoopId, ValueId};

const OTHERS: &str = "
    @g = global i32 0
    declare void @may_stop() nosync memory(none)
    declare void @mode() nosync willreturn memory(inaccessiblemem: write)
    declare double @sqrt(double) nosync willreturn memory(none)
    declare double @llvm.minimum.f64(double, double)
    declare double @llvm.minimumnum.f64(double, double)
    define i32 @poll(ptr %p) {
      %x = load volatile i32, ptr %p
      ret i32 %x
    }";

/// A loop `name` of 12 iterations after the block `from`. In `body`, `%NAME.here` is `&a[i]` and `%NAME.ahead` is
/// `&a[i + 4]`.
fn counted(name: &str, from: &str, phis: &str, body: &str) -> String {
    format!(
        "br label %{name}; {name}: ; %{name}.n = phi i32 [ 0, %{from} ], [ %{name}.next, %{name}.latch ]; {phis}
        %{name}.here = getelementptr i32, ptr %a, i32 %{name}.n; %{name}.ahead = getelementptr i32, ptr %{name}.here, i32 4
        {body}; br label %{name}.latch
        {name}.latch: ; %{name}.next = add i32 %{name}.n, 1; %{name}.more = icmp ult i32 %{name}.next, 12
        br i1 %{name}.more, label %{name}, label %{name}.exit; {name}.exit: ;"
    )
}

fn named(function: &Function<'_>, name: &str) -> Option<ValueId> {
    function.instructions().find(|&value| function.name_of(value) == name)
}

/// The first loop of some code, in one run. Its counter is an induction, and `%s` is a reduction if it has an operator.
struct Subject<'a> {
    function: &'a Function<'a>,
    flow: &'a ControlFlow,
    recording: Recording<'a>,
    claims: Claims,
}

fn with_subject<T>(code: &str, reduction: Option<(&'static str, bool)>, ask: impl FnOnce(&Subject<'_>) -> T) -> T {
    let text = format!("define void @f(ptr %a, ptr %b) {{\nentry:\n{}\nret void\n}}{OTHERS}", code.replace(';', "\n"));
    let module = depan_ir::parse(&text).unwrap();
    let function = &module.functions[0];
    let flow = ControlFlow::new(function);
    let arguments = (0..2).map(|buffer| Argument::Pointer { buffer, offset: 1024 }).collect();
    let input = Input::new(arguments, vec![Buffer::new(4096, Fill::Random); 2]).thorough();
    let interpreter = Interpreter::new(&module, function, &flow);
    let reduction =
        reduction.map(|(operator, drops_flags)| Reduction::new(named(function, "%s").unwrap(), operator, drops_flags));
    let inductions = Vec::from_iter(named(function, "%i.n"));
    let mut claims = Claims::new(inductions, Exits::Counted);
    claims.reductions.extend(reduction);
    ask(&Subject { function, flow: &flow, recording: Recording::new(&interpreter, &input).unwrap(), claims })
}

fn replay(
    code: &str,
    reduction: Option<(&'static str, bool)>,
    order: impl FnOnce(&Function<'_>) -> Order,
) -> Result<bool, Failure> {
    with_subject(code, reduction, |subject| subject.replay(&order(subject.function)))
}

impl Subject<'_> {
    fn replay(&self, order: &Order) -> Result<bool, Failure> {
        self.recording.replay(LoopId::new(0), order, &self.claims)
    }

    /// `%p` comes from the lane before.
    fn runs_in_lockstep(&self, width: u64, seed: u64) -> bool {
        let mut plan = Plan::plain_lockstep(self.function, self.flow, LoopId::new(0), width);
        let reductions = self.claims.reductions.iter().map(|claim| (claim.phi, Role::Reduction(claim.operator)));
        let delayed = named(self.function, "%p").map(|phi| (phi, Role::FixedOrder));
        plan.variables.extend(reductions.chain(delayed).map(|(phi, role)| Variable::new(phi, role, Vec::new())));
        self.recording.run_plan(LoopId::new(0), &plan, &[true], seed).is_ok()
    }

    fn allows_lanes(&self, width: u64, seed: u64) -> bool {
        self.recording.check_width(LoopId::new(0), width, Exits::Counted, seed).is_ok()
            && self.runs_in_lockstep(width, seed)
            && self.replay(&Order::Regrouped { width }).is_ok()
    }
}

/// The most lanes that work, up to all 12, and whether any order of the iterations does.
fn freedom(code: &str, reduction: Option<(&'static str, bool)>) -> (usize, bool) {
    with_subject(code, reduction, |subject| {
        let further_lanes = (2..=12).take_while(|&width| (0..4).all(|seed| subject.allows_lanes(width, seed))).count();
        (1 + further_lanes, (0..4).all(|seed| subject.replay(&Order::Shuffled { seed }).is_ok()))
    })
}

#[test]
fn a_width_is_refuted_even_if_the_values_happen_to_be_equal() {
    let code = counted("i", "entry", "", "store i32 0, ptr %i.here; store i32 0, ptr %i.ahead");
    with_subject(&code, None, |subject| {
        let holds = |width| subject.recording.check_width(LoopId::new(0), width, Exits::Given, 0).is_ok();
        assert!(holds(4) && !holds(5) && subject.runs_in_lockstep(5, 0));
    });
}

#[test]
fn a_call_that_may_not_return_limits_the_lanes_but_not_their_width() {
    let code = counted("i", "entry", "", "call void @may_stop(); store i32 0, ptr %i.here");
    with_subject(&code, None, |subject| {
        let holds = |exits| subject.recording.check_width(LoopId::new(0), 2, exits, 0).is_ok();
        assert!(holds(Exits::Given) && !holds(Exits::Counted));
    });
}

#[test]
fn memory_and_order_limit_the_lanes() {
    let branches = "%odd = trunc i32 %i.n to i1; br i1 %odd, label %x, label %y
        x: ; %v = load i32, ptr %i.here; br label %z
        y: ; %on = getelementptr i32, ptr %i.here, i32 3; store i32 0, ptr %on; br label %z; z: ";
    for (body, expected) in [
        ("%x = load i32, ptr %i.here; %y = add i32 %x, 1; store i32 %y, ptr %i.here", (12, true)),
        ("%x = load i32, ptr %i.here; store i32 %x, ptr %i.ahead", (4, false)),
        ("%x = load i32, ptr %i.ahead; store i32 %x, ptr %i.here", (12, false)),
        ("store i32 %i.n, ptr %i.here; store i32 %i.n, ptr %i.ahead", (4, false)),
        ("store i32 %i.n, ptr %a", (12, false)),
        (branches, (3, false)),
        ("%x = load i32, ptr @g; %y = load i32, ptr @g", (12, true)),
        (
            "%x = load atomic i32, ptr @g monotonic, align 4; %y = load atomic i32, ptr @g monotonic, align 4",
            (1, false),
        ),
        ("%x = load atomic i32, ptr %i.here monotonic, align 4; %y = load i32, ptr @g", (12, true)),
        ("%x = load atomic i32, ptr %i.here acquire, align 4; %y = load i32, ptr @g", (1, false)),
        ("%x = call i32 @poll(ptr %i.here); %y = load volatile i32, ptr @g", (1, false)),
        ("call void @mode(); %x = call double @sqrt(double 2.0)", (12, false)),
        ("call void @mode(); %x = call double @sqrt(double 2.0) strictfp", (1, false)),
    ] {
        assert_eq!(freedom(&counted("i", "entry", "", body), None), expected, "{body}");
    }
}

#[test]
fn a_phi_needs_its_value_for_all_lanes_at_once() {
    for (body, expected) in [
        ("store i32 %p, ptr %b; %x = load i32, ptr %i.here", 12),
        ("store i32 %p, ptr %i.ahead; %x = load i32, ptr %i.here", 4),
        ("store i32 %p, ptr %i.here; %x = load i32, ptr %i.here", 1),
        ("store i32 %p, ptr %b; %y = load i32, ptr %b; store i32 %y, ptr %b; %x = load i32, ptr %i.here", 1),
        ("store i32 %p, ptr %i.ahead; store i32 7, ptr %i.ahead; %x = load i32, ptr %b", 12),
        ("%x = mul i32 %p, 3", 1),
    ] {
        let code = counted("i", "entry", "%p = phi i32 [ 1, %entry ], [ %x, %i.latch ]", body);
        assert_eq!(freedom(&code, None), (expected, false), "{body}");
    }
}

#[test]
fn a_phi_needs_its_value_for_all_lanes_around_an_inner_loop_too() {
    for (inner, rest, expected) in [
        ("store i32 %p, ptr %i.here", "%x = load i32, ptr %b", 12),
        ("store i32 %p, ptr %i.here", "%x = load i32, ptr %i.here", 1),
        ("%y = add i32 %p, %j.n", "%x = mul i32 %y, 3", 1),
    ] {
        let body = counted("j", "i", "", inner) + rest;
        let code = counted("i", "entry", "%p = phi i32 [ 1, %entry ], [ %x, %i.latch ]", &body);
        assert_eq!(freedom(&code, None), (expected, false), "{inner}; {rest}");
    }
}

#[test]
fn a_cycle_through_a_phi_is_found_even_if_only_the_last_iteration_closes_it() {
    // One iteration stores the phi to `a[11]`, and the last iteration loads the phi's next value from there.
    for (storing_iteration, holds_for_four_lanes) in [(7, true), (8, false), (11, false), (12, true)] {
        let body = format!(
            "%now = icmp eq i32 %i.n, {storing_iteration}; %end = getelementptr i32, ptr %a, i32 11
            %other = getelementptr i32, ptr %b, i32 %i.n; %to = select i1 %now, ptr %end, ptr %other
            store i32 %p, ptr %to; %x = load i32, ptr %i.here"
        );
        let code = counted("i", "entry", "%p = phi i32 [ 1, %entry ], [ %x, %i.latch ]", &body);
        with_subject(&code, None, |subject| {
            // The seed decides whether the last iteration runs as scalar code.
            for seed in 0..16 {
                assert_eq!(subject.runs_in_lockstep(4, seed), holds_for_four_lanes, "{storing_iteration}, seed {seed}");
            }
        });
    }
}

#[test]
fn a_reduction_has_one_result_for_any_grouping() {
    let swinging = "%odd = trunc i32 %i.n to i1; %big = select i1 %odd, i32 -2000000000, i32 2000000000
        %t = add nsw i32 %s, %big";
    for (steps, result, claim, holds) in [
        ("%t = add i32 %s, %x", "%t", ("add", false), true),
        ("%t = add i32 %s, %x", "%t", ("xor", false), false),
        ("%t = add i32 %s, %x", "%s", ("add", false), false),
        ("%t = sub i32 %x, %s", "%t", ("add", false), false),
        ("%u = add i32 %s, %x; %t = and i32 %u, 255", "%t", ("add", false), true),
        ("%u = and i32 %s, 255; %t = add i32 %u, %x", "%t", ("add", false), false),
        ("%t = add i32 %s, %x; store i32 %t, ptr %i.here", "%t", ("add", false), false),
        (swinging, "%t", ("add", true), true),
        (swinging, "%t", ("add", false), false),
    ] {
        let (phi, body) =
            ("%s = phi i32 [ 7, %entry ], [ %t, %i.latch ]", format!("%x = load i32, ptr %i.here; {steps}"));
        let code = format!("{} store i32 {result}, ptr %b", counted("i", "entry", phi, &body));
        assert_eq!(freedom(&code, Some(claim)) == (12, true), holds, "{steps} gives {result} as {claim:?}");
    }
}

#[test]
fn a_nan_shows_minima_that_differ() {
    for (first, holds) in [("minimumnum", true), ("minimum", false)] {
        let body = format!(
            "%x = sitofp i32 %i.n to double; %gap = icmp eq i32 %i.n, 6; %y = select i1 %gap, double 0x7FF8000000000000, double %x
            %u = call double @llvm.{first}.f64(double %s, double %y); %t = call double @llvm.minimumnum.f64(double %u, double %x)"
        );
        let code = counted("i", "entry", "%s = phi double [ 9.0, %entry ], [ %t, %i.latch ]", &body);
        assert_eq!(freedom(&format!("{code} store double %t, ptr %b"), Some(("fmin", false))).1, holds, "{first}");
    }
}

#[test]
fn an_interchange_goes_by_iteration_number_or_by_a_counter() {
    // a[i + 1][j + shift] = a[i][j], where j counts up from 12 - i
    let works = |shift: i32, by: Option<&str>| {
        let body = format!(
            "%c.next = add i32 %c, 1; %from = getelementptr [40 x i8], ptr %a, i32 %i.n, i32 %c
            %to = getelementptr [40 x i8], ptr %from, i32 1, i32 {shift}; %x = load i8, ptr %from; store i8 %x, ptr %to"
        );
        let inner = counted("j", "i", "%c = phi i32 [ %first, %i ], [ %c.next, %j.latch ]", &body);
        let code = counted("i", "entry", "", &format!("%first = sub i32 12, %i.n; {inner}"));
        replay(&code, None, |f| Order::Interchanged { inner: LoopId::new(1), by: by.and_then(|name| named(f, name)) })
            == Ok(true)
    };
    assert_eq!([0, -1, -2].map(|shift| works(shift, None)), [true, true, false]);
    assert_eq!([0, -1, -2].map(|shift| works(shift, Some("%c"))), [true, false, false]);
}

#[test]
fn a_fused_loop_may_not_look_ahead() {
    for (between, second, holds) in [
        ("", "%y = load i32, ptr %j.here", true),
        ("", "%y = load i32, ptr %j.ahead", false),
        ("", "store i32 %i.next, ptr %b", true),
        ("", "store i32 %x, ptr %b", false),
        ("%y = load i32, ptr %b;", "", true),
        ("%y = load i32, ptr %a;", "", false),
    ] {
        let first = counted("i", "entry", "", "%x = load i32, ptr %i.here; store i32 0, ptr %i.here");
        let code = format!("{first} {between} {}", counted("j", "i.exit", "", second));
        assert_eq!(replay(&code, None, |_| Order::Fused(LoopId::new(1))) == Ok(true), holds, "{between} {second}");
    }
}

#[test]
fn distributed_loops_follow_memory_values_and_branches() {
    let guarded = "%odd = trunc i32 %x to i1; br i1 %odd, label %then, label %join; then: ; %y = load i32, ptr %b
        br label %join; join: ";
    for (second, [in_order, reversed]) in [
        ("%y = load i32, ptr %i.ahead", [true, true]),
        ("%y = atomicrmw add ptr %i.ahead, i32 1 monotonic", [false, true]),
        ("%y = atomicrmw add ptr %b, i32 %x monotonic", [true, false]),
        (guarded, [true, false]),
    ] {
        let code = counted("i", "entry", "", &format!("%x = load i32, ptr %i.here; {second}"));
        let works = |names: [&str; 2]| {
            let part = |f: &Function<'_>, name| Part::new(Vec::from_iter(named(f, name)), false);
            replay(&code, None, |f| Order::Distributed(names.map(|name| part(f, name)).into())).is_ok()
        };
        assert_eq!([works(["%x", "%y"]), works(["%y", "%x"])], [in_order, reversed], "{second}");
    }
}

#[test]
fn a_sum_may_come_round_by_two_latches() {
    let two_latches = |other_step: &str| {
        format!(
            "br label %i
             i: ; %i.n = phi i32 [0, %entry], [%i.next, %x], [%i.next, %y]
             %s = phi i32 [1, %entry], [%s.x, %x], [%s.y, %y]
             %i.next = add i32 %i.n, 1; %more = icmp ult i32 %i.n, 11; br i1 %more, label %body, label %done
             body: ; %odd = trunc i32 %i.n to i1; br i1 %odd, label %x, label %y
             x: ; %s.x = add i32 %s, %i.n; br label %i
             y: ; %s.y = {other_step}; br label %i
             done: ; store i32 %s, ptr %a"
        )
    };
    assert_eq!(freedom(&two_latches("add i32 %s, 3"), Some(("add", false))), (12, true));
    assert_eq!(freedom(&two_latches("mul i32 %s, 3"), Some(("add", false))), (1, false));
}

#[test]
fn jamming_is_limited_by_a_dependence_that_goes_back_in_the_inner_loop() {
    // a[16 * i + j + offset] = a[16 * i + j]
    for (offset, expected) in [(3 * 16 - 1, 3), (3 * 16 + 1, 12), (16 - 1, 1)] {
        let body = format!(
            "%row = mul i32 %i.n, 16; %from = getelementptr i32, ptr %j.here, i32 %row; %v = load i32, ptr %from
            %to = getelementptr i32, ptr %from, i32 {offset}; store i32 %v, ptr %to"
        );
        let code = counted("i", "entry", "", &counted("j", "i", "", &body));
        let works = |&factor: &u64| replay(&code, None, |_| Order::Jammed { inner: LoopId::new(1), factor }).is_ok();
        assert_eq!((1..=12).take_while(works).count(), expected, "{offset}");
    }
}

#[test]
fn jamming_keeps_a_partial_value_that_leaves_the_inner_loop() {
    // The inner loop hands on its phi, which lacks the last term.
    let inner = counted("j", "i", "%t = phi i32 [ %s, %i ], [ %t.next, %j.latch ]", "%t.next = add i32 %t, %j.n");
    let code = counted("i", "entry", "%s = phi i32 [ 1, %entry ], [ %t, %i.latch ]", &inner) + "store i32 %t, ptr %b";
    let works = |order: Order| replay(&code, Some(("add", false)), |_| order).is_ok();
    assert!(works(Order::Jammed { inner: LoopId::new(1), factor: 4 }));
    assert!(!works(Order::Interchanged { inner: LoopId::new(1), by: None }));
}
