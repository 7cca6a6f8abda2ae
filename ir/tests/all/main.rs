//! Tests of the reader and of control flow, through the public interface.

mod attributes;
mod debug;
mod errors;
mod flow;
mod instructions;
mod layout;
mod promotion;
mod scale;
mod spelling;

use depan_ir::{Function, Module, Value, ValueId};

#[track_caller]
fn read(text: &str) -> Module<'_> {
    depan_ir::parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

#[track_caller]
fn id_of(function: &Function<'_>, name: &str) -> ValueId {
    function.value_ids().find(|&id| function.name_of(id) == name).unwrap_or_else(|| panic!("no value {name}"))
}

#[track_caller]
fn named<'f, 's>(function: &'f Function<'s>, name: &str) -> &'f Value<'s> {
    &function[id_of(function, name)]
}

/// One generator per case. `DEPAN_TEST_SCALE` multiplies their number.
fn seeds(count: u64) -> impl Iterator<Item = fastrand::Rng> {
    let scale = std::env::var("DEPAN_TEST_SCALE").map_or(1, |scale| scale.parse().expect("a whole number"));
    (0..count * scale).map(fastrand::Rng::with_seed)
}

/// The successors of each block of a graph in which nothing leads to block 0.
fn random_graph(random: &mut fastrand::Rng) -> Vec<Vec<usize>> {
    let count = random.usize(2..14);
    let backward = random.f32() / 2.0;
    (0..count)
        .map(|block| {
            let degree = [0, 1, 1, 1, 2, 2, 2, 2, 2, 3][random.usize(usize::from(block == 0)..10)];
            let mut target =
                || if random.f32() < backward { random.usize(1..count) } else { block + random.usize(1..3) };
            (0..degree).map(|_| target()).filter(|&target| target < count).collect()
        })
        .collect()
}

/// The instruction that leads to these blocks, in a function with an argument `i32 %choice`.
fn terminator(targets: &[usize]) -> String {
    let Some((default, rest)) = targets.split_first() else { return "ret void\n".into() };
    let cases: String =
        rest.iter().enumerate().map(|(case, target)| format!("i32 {case}, label %b{target} ")).collect();
    format!("switch i32 %choice, label %b{default} [ {cases}]\n")
}
