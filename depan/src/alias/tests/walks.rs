//! Checks the facts about loads on random walks through random control-flow graphs, irreducible ones included.

use std::fmt::Write;

use depan_ir::{BlockId, LoopId, Op, Value, ValueId};
use fastrand::Rng;
use rustc_hash::FxHashMap;

use super::{Case, analyse};
use crate::alias::Equality;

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

/// The state of one walk.
struct Machine<'a> {
    case: &'a Case<'a>,
    cells: [u64; 4],
    latest: FxHashMap<ValueId, u64>,
}

impl<'a> Machine<'a> {
    fn new(case: &'a Case<'a>) -> Self {
        Self { case, cells: [0, 1, 2, 3], latest: FxHashMap::default() }
    }

    fn cell(&self, pointer: ValueId) -> usize {
        POINTERS.iter().find(|(name, _)| *name == self.case.name(pointer)).unwrap().1
    }

    /// Runs an instruction, and returns the cell that it writes. Each store writes a new number.
    fn run(&mut self, instruction: ValueId, rng: &mut Rng) -> Option<usize> {
        let (written, content) = match &self.case.function[instruction].op {
            Op::Store { access, value, .. } => (self.cell(access.pointer), self.latest[value]),
            Op::Call(copy) => (self.cell(copy.args[0]), self.cells[self.cell(copy.args[1])]),
            op => {
                let value = op.access().map_or(rng.u64(..), |load| self.cells[self.cell(load.pointer)]);
                self.latest.insert(instruction, value);
                return None;
            }
        };
        self.cells[written] = content;
        Some(written)
    }

    /// The cell that a load of a loop gets its bytes from: the source of a copy in that loop, or its own.
    fn origin(&self, load: ValueId, within: LoopId) -> usize {
        let copy = self.case.memory.copy_read_by(load).map(|read| &self.case.function[read.copy]);
        match copy {
            Some(Value { op: Op::Call(copy), block: Some(block), .. }) if self.case.flow.contains(within, *block) => {
                self.cell(copy.args[1])
            }
            _ => self.cell(self.case.function[load].op.access().unwrap().pointer),
        }
    }
}

/// The blocks of a random walk from the entry.
fn random_path(case: &Case<'_>, rng: &mut Rng) -> Vec<BlockId> {
    let next = |&block: &BlockId| rng.choice(case.flow.successors(block)).copied();
    std::iter::successors(Some(BlockId::new(0)), next).take(60).collect()
}

/// Holds the proved facts to a random walk, and returns how many it compared.
fn walk(case: &Case<'_>, rng: &mut Rng) -> usize {
    let invariant = case.memory.invariant_loads();
    let mut equal = case.memory.equal_loads();
    equal.extend(invariant.iter().filter(|fact| fact.same_as != fact.load).map(|fact| (fact.load, fact.same_as)));
    let mut machine = Machine::new(case);
    let mut since_entry = FxHashMap::<ValueId, u64>::default();
    let mut compared = 0;
    for block in random_path(case, rng) {
        for fact in invariant.iter().filter(|fact| !case.flow.contains(fact.throughout, block)) {
            since_entry.remove(&fact.load);
        }
        for &id in &case.function[block].instructions {
            machine.run(id, rng);
            let earlier = equal.iter().filter(|pair| pair.0 == id).map(|pair| machine.latest[&pair.1]);
            let is_invariant = invariant.iter().any(|fact| fact.load == id);
            let first = is_invariant.then(|| *since_entry.entry(id).or_insert(machine.latest[&id]));
            for claimed in earlier.chain(first) {
                assert_eq!(machine.latest[&id], claimed, "{} in\n{}", case.name(id), case.text);
                compared += 1;
            }
        }
    }
    compared
}

/// The same for what follows if some loads of a loop are unwritten, in each entry for as long as they are.
fn walk_under_assumption(case: &Case<'_>, rng: &mut Rng) -> usize {
    let Some(within) = rng.choice(case.flow.loop_ids()) else { return 0 };
    let loads = case.body(within).filter(|&value| matches!(case.function[value].op, Op::Load(_)));
    let unwritten: Vec<_> = loads.filter(|_| rng.bool()).collect();
    let consequences = case.assuming(within, &unwritten, &[]);
    let mut machine = Machine::new(case);
    let mut on_entry = machine.cells;
    let mut is_true = true;
    let mut compared = 0;
    for block in random_path(case, rng) {
        for &id in &case.function[block].instructions {
            if let Some(written) = machine.run(id, rng) {
                is_true &= unwritten.iter().all(|&load| machine.origin(load, within) != written);
            }
            if !is_true || !consequences.is_fixed(id) {
                continue;
            }
            let claimed = match consequences.equality(id) {
                Some(Equality::Repeats(value) | Equality::Assumed(value)) => machine.latest[&value],
                Some(Equality::Twin(twin)) => on_entry[machine.origin(twin, within)],
                None => on_entry[machine.origin(id, within)],
            };
            assert_eq!(machine.latest[&id], claimed, "{} in\n{}", case.name(id), case.text);
            compared += 1;
        }
        if !case.flow.contains(within, block) {
            on_entry = machine.cells;
            is_true = true;
        }
    }
    compared
}

/// Takes some walks through each of many random functions.
fn walk_random_functions(walk: fn(&Case<'_>, &mut Rng) -> usize) {
    let cases = std::env::var("DEPAN_MEMORY_CASES").map_or(2000, |count| count.parse().unwrap());
    let mut compared = 0;
    for seed in 0..cases {
        let mut rng = Rng::with_seed(seed);
        analyse(&random_function(&mut rng), |case| compared += (0..8).map(|_| walk(case, &mut rng)).sum::<usize>());
    }
    assert!(compared as u64 > cases);
}

#[test]
fn load_facts_hold_on_every_walk() {
    walk_random_functions(walk);
}

#[test]
fn consequences_hold_while_their_assumption_does() {
    walk_random_functions(walk_under_assumption);
}
