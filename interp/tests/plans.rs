//! The run of a plan confirms a right one, and refutes the wrong one next to it.

use depan_interp::replay::{Failure, Plan, Recording, Role, Schedule, Variable};
use depan_interp::{Argument, Buffer, Fill, Input, Interpreter, Value};
use depan_ir::{ControlFlow, Function, LoopId, ValueId};

/// A loop of 16 iterations over the 24 small numbers of `%a` and `%b`.
#[derive(Clone, Copy)]
struct Kernel {
    /// The phis `%s` and `%t` start as 1, take `%s.next` and `%t.next` if this defines them, and are used after the loop.
    /// `%x` is `b[i]`, `%here` is `&a[i]`, and a second exit goes to `%out`.
    body: &'static str,
    /// The most iterations, if not 16.
    bound: Option<u32>,
}

fn named(function: &Function<'_>, name: &str) -> ValueId {
    function.instructions().find(|&value| function.name_of(value) == name).unwrap()
}

impl Kernel {
    fn new(body: &'static str) -> Self {
        Self { body, bound: None }
    }

    fn with_recording<T>(self, visit: impl FnOnce(&Function<'_>, &Recording<'_>) -> T) -> T {
        let (mut phis, mut uses) = (String::new(), String::new());
        for name in ["s", "t"].into_iter().filter(|name| self.body.contains(&format!("%{name}.next ="))) {
            phis += &format!("%{name} = phi i32 [ 1, %entry ], [ %{name}.next, %latch ];");
            uses += &format!("store volatile i32 %{name}.next, ptr @g;");
        }
        let text = format!(
            "@g = global i32 0; define void @f(ptr %a, ptr %b) {{; entry: ; %cell = alloca [2 x i32]; br label %loop
             loop: ; %i = phi i32 [ 0, %entry ], [ %next, %latch ]; {phis}
             %here = getelementptr i32, ptr %a, i32 %i; %from = getelementptr i32, ptr %b, i32 %i; %x = load i32, ptr %from
             {}; br label %latch
             latch: ; %next = add i32 %i, 1; %more = icmp ult i32 %next, {}; br i1 %more, label %loop, label %done
             done: ; {uses} br label %out; out: ; ret void; }}
             declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)",
            self.body,
            self.bound.unwrap_or(16),
        );
        let text = text.replace(';', "\n");
        let module = depan_ir::parse(&text).unwrap();
        let (function, flow) = (&module.functions[0], ControlFlow::new(&module.functions[0]));
        let arguments = (0..2).map(|buffer| Argument::Pointer { buffer, offset: 0 }).collect();
        let input = Input::new(arguments, vec![Buffer::new(4 * 24, Fill::Below { size: 4, limit: 4 }); 2]);
        let interpreter = Interpreter::new(&module, function, &flow);
        visit(function, &Recording::new(&interpreter, &input).unwrap())
    }

    /// Whether the plan holds in 20 runs. It is made from the function and the loop's accesses in their order.
    fn allows(self, plan: impl FnOnce(&Function<'_>, Vec<ValueId>) -> Plan) -> bool {
        self.with_recording(|function, recording| {
            let is_access = |&id: &ValueId| function[id].op.access().is_some() && !function[id].text.contains("@g");
            let plan = plan(function, function.instructions().filter(is_access).collect());
            (0..20).all(|seed| match recording.run_plan(LoopId::new(0), &plan, &[true], seed) {
                outcome @ (Ok(false) | Err(Failure::Skipped(_))) => panic!("{outcome:?}"),
                outcome => outcome.is_ok(),
            })
        })
    }

    /// Whether four lanes and whether threads may run it, with these roles for `%s` and `%t`.
    fn allows_roles(self, roles: impl Fn(&Function<'_>) -> Vec<Role>) -> [bool; 2] {
        [true, false].map(|is_vector| {
            self.allows(|function, order| {
                let mut plan = if is_vector { lockstep(4, order) } else { Plan::new(Schedule::Parallel) };
                let variable = |(role, name)| Variable::new(named(function, name), role, Vec::new());
                plan.variables = roles(function).into_iter().zip(["%s", "%t"]).map(variable).collect();
                plan
            })
        })
    }
}

fn lockstep(width: u64, order: Vec<ValueId>) -> Plan {
    Plan::new(Schedule::Lockstep { width, order, keeps_order: true })
}

#[test]
fn a_distance_limits_the_width() {
    let kernel = Kernel::new(
        "%v = load i32, ptr %here; %w = add i32 %v, 5; %on = getelementptr i32, ptr %here, i32 3; store i32 %w, ptr %on",
    );
    assert_eq!([3, 4].map(|width| kernel.allows(|_, order| lockstep(width, order))), [true, false]);
    assert!(!kernel.allows(|_, _| Plan::new(Schedule::Parallel)));
}

#[test]
fn accesses_follow_the_order_and_need_their_operands() {
    let kernel = Kernel::new(
        "store i32 %x, ptr %here; %on = getelementptr i32, ptr %here, i32 1; %v = load i32, ptr %on; store i32 %v, ptr %from",
    );
    let allows = |places: [usize; 4]| kernel.allows(|_, order| lockstep(4, places.map(|place| order[place]).into()));
    assert_eq!([[0, 1, 2, 3], [0, 2, 1, 3], [2, 1, 0, 3]].map(allows), [false, true, false]);
}

#[test]
fn each_role_holds_of_its_own_idiom_only() {
    let roles = [Role::Private, Role::Last, Role::LastAssigned, Role::Reduction("add"), Role::FixedOrder, Role::Cursor];
    // For each role: `v` if lanes may run it, and `p` if threads may too.
    for (body, expected) in [
        ("%s.next = add i32 %x, 0", "-pp-v-"),
        ("%c = icmp ult i32 %i, 7; %s.next = select i1 %c, i32 %i, i32 %s", "--p---"),
        ("%s.next = sub i32 %s, %x", "---p--"),
        ("%s.next = add i32 %s, %x; store i32 %s, ptr %here", "-----v"),
        ("%s.next = add i32 %x, 0; store i32 %s, ptr %here", "----v-"),
        ("%m = mul i32 %s, 3; %s.next = add i32 %m, %x", "------"),
    ] {
        let letter = |role| match Kernel::new(body).allows_roles(|_| vec![role]) {
            [true, true] => 'p',
            [true, false] => 'v',
            [false, true] => '?',
            [false, false] => '-',
        };
        assert_eq!(String::from_iter(roles.map(letter)), expected, "{body}");
        assert_eq!(Kernel::new(body).allows_roles(|_| Vec::new()), [false; 2], "{body}");
    }
}

#[test]
fn only_a_phi_that_moves_by_one_step_is_taken_for_the_counter() {
    let leaves_by_s = "%far = icmp ugt i32 %s, 40; br i1 %far, label %out, label %on; on: ";
    for (step, is_counter) in
        [("%s.next = add i32 %s, 5", true), ("%m = mul i32 %s, 3; %s.next = add i32 %m, 1", false)]
    {
        for exit in ["%unused = add i32 %s, 0", leaves_by_s] {
            let body = format!("{step}; store i32 %s, ptr %here; {exit}").leak();
            // `%i` is listed, which leaves `%s` as the one phi that may be the counter.
            let holds = Kernel::new(body).allows(|function, _| {
                let mut plan = Plan::new(Schedule::Parallel);
                plan.variables.push(Variable::new(named(function, "%i"), Role::Linear, Vec::new()));
                plan.scalar_tail = true;
                plan
            });
            assert_eq!(holds, is_counter, "{body}");
        }
    }
}

#[test]
fn a_position_breaks_ties_as_the_comparison_does() {
    for (body, keeps_last) in [
        (
            "%c = icmp sgt i32 %x, %s; %s.next = select i1 %c, i32 %x, i32 %s; %t.next = select i1 %c, i32 %i, i32 %t",
            false,
        ),
        (
            "%c = icmp sge i32 %x, %s; %s.next = select i1 %c, i32 %x, i32 %s; %t.next = select i1 %c, i32 %i, i32 %t",
            true,
        ),
    ] {
        let allows = |keeps_last| {
            let roles = |of| vec![Role::Reduction("smax"), Role::Position { of, keeps_last }];
            Kernel::new(body).allows_roles(|function| roles(named(function, "%s")))[0]
        };
        assert_eq!([keeps_last, !keeps_last].map(allows), [true, false], "{body}");
    }
}

#[test]
fn memory_has_roles_too() {
    let sum = "%v = load i32, ptr %a; %w = add i32 %v, %x; store i32 %w, ptr %a";
    let scratch = "store i32 %i, ptr %a; %v = load i32, ptr %a; store i32 %v, ptr %from";
    for (body, expected) in [(sum, [false, false, true]), (scratch, [false, true, false])] {
        let allows = |role| {
            Kernel::new(body).allows(|function, order| {
                let mut plan = Plan::new(Schedule::Parallel);
                let pointer = function[order[1]].op.access().unwrap().pointer;
                plan.variables.push(Variable::new(pointer, role, order[1..3].to_vec()));
                plan
            })
        };
        assert_eq!([Role::Private, Role::Last, Role::Reduction("add")].map(allows), expected, "{body}");
    }
}

#[test]
fn an_array_may_be_copied_in_or_be_reduced_by_element() {
    let table =
        "%far = getelementptr i32, ptr %a, i32 1; %v = load i32, ptr %far; %w = add i32 %v, %x; store i32 %w, ptr %a
        %again = load i32, ptr %a; store i32 %again, ptr %from";
    let bins = "%bin = getelementptr i32, ptr %a, i32 %x; %v = load i32, ptr %bin; %w = add i32 %v, %i; store i32 %w, ptr %bin";
    for (body, own, expected) in [(table, 1..4, [false, true, false]), (bins, 1..3, [false, false, true])] {
        let allows = |(role, is_copied_in)| {
            Kernel::new(body).allows(|function, order| {
                let mut variable = Variable::new(function.arguments[0], role, order[own.clone()].to_vec());
                variable.is_copied_in = is_copied_in;
                let mut plan = Plan::new(Schedule::Parallel);
                plan.variables.push(variable);
                plan
            })
        };
        let variants = [(Role::LastAssigned, false), (Role::LastAssigned, true), (Role::Reduction("add"), false)];
        assert_eq!(variants.map(allows), expected, "{body}");
    }
}

#[test]
fn a_search_needs_speculation_and_must_not_fault_or_write() {
    let search = "%y = mul i32 %x, %i; %c = icmp ugt i32 %y, 9; br i1 %c, label %out, label %on; on: ";
    let marking =
        "%y = mul i32 %x, %i; %c = icmp ugt i32 %y, 9; br i1 %c, label %out, label %on; on: ; store i32 0, ptr %here";
    let allows = |(body, bound, speculates)| {
        Kernel { body, bound: Some(bound) }.allows(|_, order| {
            let mut plan = lockstep(64, order);
            (plan.speculates, plan.scalar_tail) = (speculates, true);
            plan
        })
    };
    let cases = [(search, 24, true), (search, 24, false), (search, 25, true), (marking, 24, true)];
    assert_eq!(cases.map(allows), [true, false, false, false]);
}

#[test]
fn a_load_in_the_loop_is_read_on_entry_as_the_first_iteration_would() {
    let body = "%copy = getelementptr i32, ptr %cell, i32 %i; %far = getelementptr i32, ptr %here, i32 24
        %c = icmp eq i32 %i, 99; br i1 %c, label %never, label %on; never: ; %bad = load i32, ptr %far; br label %on
        on: ; call void @llvm.memcpy.p0.p0.i32(ptr %cell, ptr %b, i32 8, i1 false); %first = load i32, ptr %cell";
    Kernel::new(body).with_recording(|function, recording| {
        let [x, first, bad, next] = ["%x", "%first", "%bad", "%next"].map(|name| named(function, name));
        let mut seen = Vec::new();
        recording
            .visit_entries(|entrance| seen.extend([x, first, bad, next].map(|leaf| entrance.value(leaf))))
            .unwrap();
        assert!(matches!(seen[0], Ok(Value::Int(_))));
        assert_eq!(seen[1..], [seen[0].clone(), Err(Failure::Unsafe(bad)), Err(Failure::TooEarly(next))]);
    });
}
