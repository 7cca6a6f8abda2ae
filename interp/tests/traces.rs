//! What observers see: events and conflicts.

use std::fmt::Write;

use depan_interp::{Argument, Buffer, Conflict, Fill, Input, Interpreter, Observer, State, Trace, Value};
use depan_ir::{BlockId, ControlFlow, Function, LoopId, ValueId};

const MIDDLE: Argument = Argument::Pointer { buffer: 0, offset: 1 << 20 };

fn traced<T>(
    text: &str,
    name: &str,
    arguments: &[Argument],
    inspect: impl FnOnce(&Function<'_>, &Trace<'_>) -> T,
) -> T {
    let module = depan_ir::parse(text).unwrap();
    let function = module.functions.iter().find(|function| function.name == name).unwrap();
    let flow = ControlFlow::new(function);
    let input = Input::new(arguments.to_vec(), vec![Buffer::new(1 << 21, Fill::Random); 2]);
    let mut trace = Trace::new(function, &flow);
    let end = Interpreter::new(&module, function, &flow).run(&input, &mut trace);
    assert!(end.is_defined(), "{end:?}");
    inspect(function, &trace)
}

fn case(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/cases/{name}.ll", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn describe(conflict: &Conflict) -> String {
    let vectors: String = conflict.vectors.iter().map(|vector| format!(" {:?}", vector.distances)).collect();
    format!("{:?}{vectors}", conflict.kind)
}

fn conflicts(text: &str, function: &str, arguments: &[Argument]) -> Vec<String> {
    traced(text, function, arguments, |_, trace| trace.conflicts().iter().map(describe).collect())
}

#[test]
fn conflicts_are_those_that_the_cases_state() {
    let other = Argument::Pointer { buffer: 1, offset: 0 };
    let table: [(&str, &[Argument], &[&str]); 11] = [
        ("anti-diagonal-store-repeats", &[MIDDLE], &["Output [3..=6, -4..=-2]"]),
        ("hoisted-negative-byte-offset", &[MIDDLE], &["Flow [0..=0, 2..=2]"]),
        ("huge-stride-wraps-into-buffer", &[MIDDLE], &["Anti [8..=8]"]),
        ("mirror-lower-triangle-into-upper", &[MIDDLE], &[]),
        ("narrow-ring-index-wraps", &[MIDDLE], &["Output [8..=24]"]),
        ("ping-pong-buffers", &[MIDDLE, other], &["Flow [3..=3]"]),
        (
            "repeated-sweep-outer-loop-unused",
            &[MIDDLE],
            &["Anti [1..=3, 2..=2] [0..=0, 2..=2]", "Flow [1..=3, -2..=-2]", "Output [1..=3, 0..=0]"],
        ),
        ("rows-longer-than-pitch", &[MIDDLE, Argument::int(4)], &["Output [1..=1, 4..=4]"]),
        ("rows-longer-than-pitch", &[MIDDLE, Argument::int(9)], &[]),
        ("unused-twin-counter-claims-no-wrap", &[MIDDLE, Argument::int(20)], &["Output [8..=16]"]),
        ("wide-store-covers-narrow-load", &[MIDDLE], &["Anti [1..=1]"]),
    ];
    for (name, arguments, expected) in table {
        assert_eq!(conflicts(&case(name), "kernel", arguments), expected, "{name}");
    }
}

#[test]
fn tempting_shortcuts_show_their_conflicts() {
    let text = case("tempting-shortcuts");
    let again = ["Anti [-1..=-1]", "Flow [1..=1]", "Output [0..=0]"];
    assert_eq!(conflicts(&text, "irr", &[MIDDLE, Argument::int(1)]), again);
    let outside = Argument::Pointer { buffer: 0, offset: i64::MIN + 2 };
    assert_eq!(conflicts(&text, "biased", &[outside]), ["Flow [1..=1] [0..=0]", "Anti [1..=2]"]);
    assert_eq!(conflicts(&text, "lag", &[MIDDLE]), ["Output [256..=256]"]);
}

/// A loop of 12 iterations, in which `%here` is `&a[i]` and `%ahead` is `&a[i + 4]`.
fn single_loop(body: &str) -> String {
    format!(
        "define void @f(ptr %a) {{
         entry:
           br label %loop
         loop:
           %i = phi i32 [ 0, %entry ], [ %next, %loop ]
           %here = getelementptr i32, ptr %a, i32 %i
           %ahead = getelementptr i32, ptr %here, i32 4
           {}
           %next = add i32 %i, 1
           %more = icmp ult i32 %next, 12
           br i1 %more, label %loop, label %exit
         exit:
           ret void
         }}
         declare void @llvm.memmove.p0.p0.i32(ptr, ptr, i32, i1)",
        body.replace(';', "\n")
    )
}

#[test]
fn an_instance_does_not_conflict_with_itself() {
    let copy =
        |length| single_loop(&format!("call void @llvm.memmove.p0.p0.i32(ptr %here, ptr %here, i32 {length}, i1 0)"));
    assert!(conflicts(&copy(4), "f", &[MIDDLE]).is_empty());
    assert_eq!(conflicts(&copy(5), "f", &[MIDDLE]), ["Flow [1..=1]", "Anti [1..=1]", "Output [1..=1]"]);
}

struct Log<'a>(&'a Function<'a>, String);

impl Observer for Log<'_> {
    fn value(&mut self, _: &State, id: ValueId, value: &Value) {
        if self.0[id].opcode() == "phi" {
            write!(self.1, "{}={} ", self.0.name_of(id), value.as_int().unwrap().signed()).unwrap();
        }
    }

    fn block(&mut self, state: &State, block: BlockId) {
        write!(self.1, "{}@{} ", self.0[block].name, state.iteration(LoopId::new(1))).unwrap();
    }

    fn loop_entered(&mut self, _: &State, id: LoopId) {
        write!(self.1, "enter({id:?}) ").unwrap();
    }

    fn loop_left(&mut self, _: &State, id: LoopId, (from, to): (BlockId, BlockId), backedges: u64) {
        write!(self.1, "leave({id:?},{}>{},{backedges}) ", self.0[from].name, self.0[to].name).unwrap();
    }
}

#[test]
fn events_come_in_order_and_phis_change_together() {
    let module = depan_ir::parse(
        "define void @f() {
         entry:
           br label %outer
         outer:
           %last = phi i1 [ false, %entry ], [ true, %inner ]
           br label %inner
         inner:
           %x = phi i8 [ 1, %outer ], [ %y, %latch ]
           %y = phi i8 [ 2, %outer ], [ %x, %latch ]
           %again = icmp eq i8 %y, 1
           br i1 %again, label %outer, label %latch
         latch:
           br i1 %last, label %exit, label %inner
         exit:
           ret void
         }",
    )
    .unwrap();
    let function = &module.functions[0];
    let mut log = Log(function, String::new());
    Interpreter::new(&module, function, &ControlFlow::new(function)).run(&Input::new(vec![], vec![]), &mut log);
    let expected = "entry@0 enter(l0) outer@0 %last=0 enter(l1) inner@0 %x=1 %y=2 latch@0 inner@1 %x=2 %y=1 \
        leave(l1,inner>outer,1) outer@1 %last=-1 enter(l1) inner@0 %x=1 %y=2 latch@0 \
        leave(l1,latch>exit,0) leave(l0,latch>exit,1) exit@0 ";
    assert_eq!(log.1, expected);
}
