//! The loops that plans are made for.
//!
//! A [grammar] gives the source of a program in a [small part of C](syntax), which is [lowered](lowering) as a compiler
//! would with or without optimization. The module ends in that source, as a comment.

mod callees;
mod grammar;
mod inputs;
mod lowering;
mod operations;
mod syntax;

use fastrand::Rng;

use super::{Program, percent, pick};
use crate::generate::builder::Ty;
use syntax::Type;

const RUNS: usize = 6;
/// How many elements the global `g` has, and the argument `d` promises.
const KNOWN_LENGTH: u64 = 24;

/// What a program's source leaves open.
struct Style {
    /// Whether variables are SSA values and loops are rotated. Otherwise they are stack slots, and headers test.
    is_optimized: bool,
    /// Whether arithmetic has `nsw`, and addresses have `inbounds`.
    has_flags: bool,
    /// Whether floating-point arithmetic may be regrouped.
    is_fast: bool,
    /// Whether accesses promise no alignment, so that arrays may be part of an element apart.
    is_packed: bool,
    has_lifetime_markers: bool,
    /// The type of counters, `$I` in the grammar.
    index: Ty,
    /// The elements of `a`, `b` and `c`. The first is `$T` and the second `$U`.
    elements: [Ty; 3],
    /// Which of those three are `noalias`.
    is_exclusive: [bool; 3],
}

impl Style {
    fn draw(rng: &mut Rng) -> Self {
        let element = |rng: &mut Rng| Ty::Int(pick(rng, &[8, 16, 32, 32, 32, 64, 64]));
        let usual = element(rng);
        let mixing = pick(rng, &[0, 0, 0, 50]);
        let exclusiveness = pick(rng, &[0, 0, 40, 100]);
        Self {
            is_optimized: percent(rng, 55),
            has_flags: percent(rng, 85),
            is_fast: percent(rng, 40),
            is_packed: percent(rng, 35),
            has_lifetime_markers: percent(rng, 50),
            index: Ty::Int(pick(rng, &[32, 64, 64])),
            elements: [(); 3].map(|()| if percent(rng, mixing) { element(rng) } else { usual }),
            is_exclusive: [(); 3].map(|()| percent(rng, exclusiveness)),
        }
    }

    /// The name, type and attributes of each argument. [`inputs`] says what they hold.
    fn parameters(&self) -> Vec<(&'static str, Type, String)> {
        let pointer = |name, base, is_exclusive| {
            (name, Type { base, stars: 1 }, if is_exclusive { " noalias" } else { "" }.into())
        };
        let arrays =
            (0..3).map(|array| pointer(["a", "b", "c"][array], self.elements[array], self.is_exclusive[array]));
        let known = format!(" dereferenceable({})", KNOWN_LENGTH * size_of(self.elements[0]));
        let others = [
            pointer("x", self.elements[0], true),
            pointer("out", Ty::Int(64), true),
            ("d", Type { base: self.elements[0], stars: 1 }, known),
            pointer("s", Ty::Int(8), false),
        ];
        let numbers =
            ["n", "m", "k", "step", "first", "flag"].map(|name| (name, Type::scalar(self.index), String::new()));
        arrays.chain(others).chain(numbers).collect()
    }
}

/// In bytes.
fn size_of(ty: Ty) -> u64 {
    match ty {
        Ty::Int(width) => width.div_ceil(8).into(),
        Ty::Float => 4,
        Ty::Ptr | Ty::Double => 8,
    }
}

pub(super) fn program(mut rng: Rng) -> Program {
    let style = Style::draw(&mut rng);
    let words = grammar::draw(&mut rng, &style);
    let text = lowering::module_text(&syntax::parse(&words), &style) + &format!("; {}\n", words.join(" "));
    let mentions = |name: &str| words.iter().any(|word| word == name);
    let inputs = (0..RUNS).map(|run| inputs::draw(&mut rng, &style, run == 0, mentions("s"), words.len())).collect();
    Program { text, inputs, has_stale_tags: false, is_vouched_for: mentions("indices") || mentions("table") }
}
