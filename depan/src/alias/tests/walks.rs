//! Checks the facts about loads on random walks through random control-flow graphs, irreducible ones included.

use std::fmt::Write;

use depan_ir::{BlockId, Op, ValueId};
use fastrand::Rng;
use rustc_hash::FxHashMap;

use super::{Case, analyse};

/// Pointers, and the cells that they name when `%p` and `%q` are equal. Each cell holds one `i64`.
const POINTERS: [(&str, usize); 6] = [("p", 0), ("p8", 1), ("q", 0), ("q8", 1), ("r", 2), ("r8", 3)];

fn random_function(rng: &mut Rng) -> String {
    let mut text = String::from("define void @f(ptr %p, ptr %q, ptr noalias %r, i1 %c) {\nentry:\n");
    for base in ["p", "q", "r"] {
        writeln!(text, "%{base}8 = getelementptr i8, ptr %{base}, i64 8").unwrap();
    }
    text += "br label %b0\n";
    let blocks = rng.usize(2..9);
    for block in 0..blocks {
        writeln!(text, "b{block}:").unwrap();
        for index in 0..rng.usize(..4) {
            let (pointer, _) = POINTERS[rng.usize(..POINTERS.len())];
            let name = format!("%v{block}.{index}");
            match rng.usize(..6) {
                1 => {
                    let (from, _) = POINTERS[rng.usize(..POINTERS.len())];
                    writeln!(text, "call void @llvm.memmove.p0.p0.i64(ptr %{pointer}, ptr %{from}, i64 8, i1 false)")
                }
                0 => writeln!(text, "{name} = freeze i64 undef\nstore i64 {name}, ptr %{pointer}"),
                _ => writeln!(text, "{name} = load i64, ptr %{pointer}"),
            }
            .unwrap();
        }
        writeln!(text, "br i1 %c, label %b{}, label %b{}", block + 1, rng.usize(..=blocks)).unwrap();
    }
    text + &format!("b{blocks}:\nret void\n}}\ndeclare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)")
}

/// Follows random edges, storing a new number each time, and returns how many facts it compared.
fn walk(case: &Case<'_>, rng: &mut Rng) -> usize {
    let (invariant, mut equal) = (case.memory.invariant_loads(), case.memory.equal_loads());
    equal.extend(invariant.iter().filter(|fact| fact.same_as != fact.load).map(|fact| (fact.load, fact.same_as)));
    let cell = |pointer| POINTERS.iter().find(|(name, _)| *name == case.name(pointer)).unwrap().1;
    let mut cells = [0, 1, 2, 3];
    let mut latest = FxHashMap::<ValueId, u64>::default();
    let mut since_entry = FxHashMap::<ValueId, u64>::default();
    let (mut block, mut compared) = (BlockId::new(0), 0);
    for _ in 0..60 {
        for &id in &case.function[block].instructions {
            match &case.function[id].op {
                Op::Freeze(_) => drop(latest.insert(id, rng.u64(..))),
                Op::Store { access, value, .. } => cells[cell(access.pointer)] = latest[value],
                Op::Call(copy) => cells[cell(copy.args[0])] = cells[cell(copy.args[1])],
                Op::Load(access) => {
                    let value = cells[cell(access.pointer)];
                    latest.insert(id, value);
                    let earlier = equal.iter().filter(|pair| pair.0 == id).map(|pair| latest[&pair.1]);
                    let first =
                        invariant.iter().find(|fact| fact.load == id).map(|_| *since_entry.entry(id).or_insert(value));
                    for claimed in earlier.chain(first) {
                        assert_eq!(value, claimed, "{} in\n{}", case.name(id), case.text);
                        compared += 1;
                    }
                }
                _ => {}
            }
        }
        let Some(&next) = rng.choice(case.flow.successors(block)) else { break };
        for fact in invariant.iter().filter(|fact| !case.flow.contains(fact.throughout, next)) {
            since_entry.remove(&fact.load);
        }
        block = next;
    }
    compared
}

#[test]
fn load_facts_hold_on_every_walk() {
    let cases = std::env::var("DEPAN_MEMORY_CASES").map_or(2000, |count| count.parse().unwrap());
    let mut compared = 0;
    for seed in 0..cases {
        let mut rng = Rng::with_seed(seed);
        analyse(&random_function(&mut rng), |case| compared += (0..8).map(|_| walk(case, &mut rng)).sum::<usize>());
    }
    assert!(compared as u64 > cases);
}
