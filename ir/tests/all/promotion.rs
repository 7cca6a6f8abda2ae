//! Stack slots become SSA values exactly when nothing else can reach them.

use std::collections::HashMap;

use depan_ir::{BlockId, Function, Op, ValueId};

use crate::{id_of, named, random_graph, read, seeds, terminator};

fn operand_names(function: &Function<'_>, id: ValueId) -> Vec<String> {
    function[id].op.operands().iter().map(|&operand| function.name_of(operand).into()).collect()
}

fn phis(function: &Function<'_>) -> Vec<ValueId> {
    function.instructions().filter(|&id| function[id].opcode() == "phi").collect()
}

/// Whether the load `%v` is promoted, in a body that has the slot `%s` of 8 bytes.
fn promotes(body: &str) -> bool {
    let text = format!(
        "declare void @use(ptr)\ndeclare i32 @twice() returns_twice\ndeclare i32 @_setjmp(ptr)
         define void @f(ptr %p) {{\n%s = alloca i64\n{body}\nret void\n}}"
    );
    named(&read(&text).functions[0], "%v").promoted
}

#[test]
fn a_counter_becomes_a_phi() {
    let module = read(
        "define void @f(i32 %n) {
           %n.addr = alloca i32
           %i = alloca i32
           %t = alloca i32
           %i.phi = add i32 %n, 1
           store i32 %n, ptr %n.addr
           store i32 0, ptr %i
           br label %head
         head:
           %a = load i32, ptr %i
           %b = load i32, ptr %n.addr
           %more = icmp slt i32 %a, %b
           br i1 %more, label %body, label %exit
         body:
           store i32 %b, ptr %n.addr
           store i32 %a, ptr %t
           %c = load i32, ptr %t
           %next = add i32 %c, 1
           store i32 %next, ptr %i
           br label %head
         exit:
           ret void
         }",
    );
    let function = &module.functions[0];
    // `%t` is dead at the header, and `%n.addr` only ever holds `%n`.
    assert_eq!(phis(function), [id_of(function, "%i.phi2")]);
    assert_eq!(operand_names(function, phis(function)[0]), ["0", "%next"]);
    assert_eq!(operand_names(function, id_of(function, "%more")), ["%i.phi2", "%n"]);
    let load = named(function, "%a");
    assert_eq!((load.promoted, load.opcode(), load.position, load.op.operands().len()), (true, "load", 1, 0));
    let access = function.promoted_access(id_of(function, "%a")).unwrap();
    assert_eq!((access.pointer, access.size), (id_of(function, "%i"), Some(4)));
}

#[test]
fn a_slot_that_something_else_may_reach_stays() {
    let load = "%v = load i64, ptr %s";
    assert!(promotes(load));
    assert!(promotes(&format!("call void @llvm.lifetime.start.p0(ptr %s)\n{load}")));
    assert!(promotes(&format!(
        "%b = bitcast i64* %s to i8*\ncall void @llvm.lifetime.end.p0i8(i64 8, i8* %b)\n{load}"
    )));
    assert!(promotes(&format!("call void @llvm.dbg.declare(metadata ptr %s, metadata !{{}}, metadata !{{}})\n{load}")));
    for other in [
        "call void @use(ptr %s)",
        "call void @use(ptr null) [ \"deopt\"(ptr %s) ]",
        "store ptr %s, ptr %p",
        "store volatile i64 0, ptr %s",
        "store i32 0, ptr %s",
        "store double 0.0, ptr %s",
        "%b = bitcast i64* %s to i8*\nstore i8 0, i8* %b",
        "%b = getelementptr i8, ptr %s, i64 1",
        "atomicrmw add ptr %s, i64 1 monotonic",
        "frobnicate ptr %s",
        "call i32 @twice()",
        "call i32 @_setjmp(ptr %p)",
    ] {
        assert!(!promotes(&format!("{other}\n{load}")), "{other}");
    }
    assert!(!promotes("%v = load i128, ptr %s"));
    assert!(!promotes("store ptr %s, ptr %s\n%v = load ptr, ptr %s"));
}

#[test]
fn aggregates_must_be_of_one_type() {
    assert!(promotes("store { i32, i32 } zeroinitializer, ptr %s\n%v = load { i32, i32 }, ptr %s"));
    assert!(!promotes("store { i32, i32 } zeroinitializer, ptr %s\n%v = load { i64 }, ptr %s"));
}

#[test]
fn a_slot_is_freed_by_promoting_the_one_that_holds_its_address() {
    let indirect = "%h = alloca ptr\nstore ptr %s, ptr %h\n%q = load ptr, ptr %h\n%v = load i64, ptr %q";
    assert!(promotes(indirect));
    assert!(!promotes(&format!("{indirect}\ncall void @use(ptr %q)")));
}

#[derive(Clone, Copy)]
enum Step {
    Set { slot: usize, to: i64 },
    Copy { slot: usize, from: usize },
    See { slot: usize },
}

const SLOTS: usize = 3;

fn program(edges: &[Vec<usize>], steps: &[Vec<Step>]) -> String {
    let mut text = "declare void @see(i64)\ndefine void @f(i32 %choice) {\n".to_owned();
    for (block, steps) in steps.iter().enumerate() {
        text += &format!("b{block}:\n");
        if block == 0 {
            text.extend((0..SLOTS).map(|slot| format!("%s{slot} = alloca i64\n")));
        }
        for (index, step) in steps.iter().enumerate() {
            let v = format!("%v{block}.{index}");
            text += &match step {
                Step::Set { slot, to } => format!("store i64 {to}, ptr %s{slot}\n"),
                Step::Copy { slot, from } => format!("{v} = load i64, ptr %s{from}\nstore i64 {v}, ptr %s{slot}\n"),
                Step::See { slot } => format!("{v} = load i64, ptr %s{slot}\ncall void @see(i64 {v})\n"),
            };
        }
        text += &terminator(&edges[block]);
    }
    text + "}"
}

/// What `@see` is given along `path` when the slots are memory; `None` is `undef`.
fn seen_in_memory(steps: &[Vec<Step>], path: &[usize]) -> Vec<Option<i64>> {
    let (mut memory, mut seen) = ([None; SLOTS], Vec::new());
    for &step in path.iter().flat_map(|&block| &steps[block]) {
        match step {
            Step::Set { slot, to } => memory[slot] = Some(to),
            Step::Copy { slot, from } => memory[slot] = memory[from],
            Step::See { slot } => seen.push(memory[slot]),
        }
    }
    seen
}

fn seen_in_phis(function: &Function<'_>, path: &[usize]) -> Vec<Option<i64>> {
    let (mut values, mut seen) = (HashMap::new(), Vec::new());
    let evaluate = |id: ValueId, values: &HashMap<_, _>| match &function[id].op {
        Op::Int(constant) => constant.to_i64(),
        Op::Undef => None,
        _ => values[&id],
    };
    for (step, &block) in path.iter().enumerate() {
        let before = values.clone();
        for &id in &function[BlockId::new(block)].instructions {
            match &function[id].op {
                Op::Phi(incoming) => {
                    let &(_, value) = incoming.iter().find(|(from, _)| from.index() == path[step - 1]).unwrap();
                    values.insert(id, evaluate(value, &before));
                }
                Op::Call(call) => seen.push(evaluate(call.args[0], &values)),
                _ => {}
            }
        }
    }
    seen
}

#[test]
fn promoted_programs_compute_what_memory_would() {
    let mut phi_count = 0;
    for mut random in seeds(3000) {
        let edges = random_graph(&mut random);
        let mut step = || match (random.u8(..5), random.usize(..SLOTS)) {
            (0 | 1, slot) => Some(Step::Set { slot, to: random.i64(0..4) }),
            (2, slot) => Some(Step::Copy { slot, from: random.usize(..SLOTS) }),
            (3, slot) => Some(Step::See { slot }),
            _ => None,
        };
        let steps: Vec<Vec<Step>> = edges.iter().map(|_| (0..3).filter_map(|_| step()).collect()).collect();
        let text = program(&edges, &steps);
        let function = &read(&text).functions[0];
        phi_count += phis(function).len();
        for _ in 0..4 {
            let walk = std::iter::successors(Some(0), |&block: &usize| random.choice(&edges[block]).copied());
            let path: Vec<usize> = walk.take(40).collect();
            assert_eq!(seen_in_phis(function, &path), seen_in_memory(&steps, &path), "{text}\n{path:?}");
        }
    }
    assert!(phi_count > 1000);
}
