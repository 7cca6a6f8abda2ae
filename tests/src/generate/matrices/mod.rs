//! Nests over vectors and matrices, of the kind that transformations are made for.
//!
//! `grammar` draws a nest in the terms of `syntax`, `lowering` writes it in a [`Style`], and `inputs` draws what it runs on.

mod grammar;
mod inputs;
mod lowering;
mod syntax;

use fastrand::Rng;

use super::builder::{Name, Role, Trust, Ty, Val};
use super::{Program, percent, pick};
use grammar::Grammar;
use inputs::Case;
use syntax::{ARRAYS, CURSOR, SIZES};

/// How the address of `a[i][j]` is computed.
#[derive(Clone, Copy)]
enum Layout {
    /// `a[i][j]`, with rows of this many elements.
    FixedRows(u32),
    /// `a[i * length + j]`.
    OneSubscript,
    /// `(a + i * length)[j]`.
    RowPointer,
    /// `(a + i * length / 2)[j]`, as flang divides a stride in bytes. For an odd length the rows are not evenly spaced.
    DividedStride,
}

/// What the same nest can look like in IR.
struct Style {
    element: Ty,
    index_width: u32,
    layout: Layout,
    /// Whether the pointer arguments are `noalias`, as in Fortran.
    has_exclusive_arrays: bool,
    /// The arguments that are read from a struct instead.
    members: Vec<usize>,
    /// The variables that are used after the loops.
    results: Vec<usize>,
}

impl Style {
    fn draw(rng: &mut Rng) -> Self {
        let member_chance = pick(rng, &[0, 0, 0, 30, 100]);
        let arrays_and_sizes = (0..ARRAYS).chain(ARRAYS + 2..=ARRAYS + 2 + SIZES);
        Self {
            element: pick(rng, &[Ty::Double, Ty::Int(32), Ty::Int(32), Ty::Int(64), Ty::Int(16)]),
            index_width: pick(rng, &[32, 64]),
            layout: pick(
                rng,
                &[
                    Layout::FixedRows(8),
                    Layout::FixedRows(40),
                    Layout::OneSubscript,
                    Layout::RowPointer,
                    Layout::DividedStride,
                ],
            ),
            has_exclusive_arrays: percent(rng, 30),
            members: arrays_and_sizes.filter(|_| percent(rng, member_chance)).collect(),
            results: (0..=CURSOR).filter(|_| percent(rng, 30)).collect(),
        }
    }

    fn element_bytes(&self) -> i64 {
        if let Ty::Int(width) = self.element { i64::from(width / 8) } else { 8 }
    }

    /// A small number as an element.
    fn constant(&self, value: i128) -> Val {
        match self.element {
            Ty::Int(width) => Val::constant(width, value),
            ty => Val {
                name: Name::Constant((value as f64).to_bits().into()),
                ty,
                trust: Trust::Small,
                role: Role::Plain,
            },
        }
    }
}

pub(super) fn program(mut rng: Rng) -> Program {
    let style = Style::draw(&mut rng);
    let nests: Vec<_> = (0..pick(&mut rng, &[1, 1, 1, 1, 2])).map(|_| Grammar::new(&mut rng).nest()).collect();
    let last = if percent(&mut rng, 10) { Case::Long } else { Case::Overlapping };
    let cases = [Case::Typical, Case::Empty, Case::Overlapping, last];
    Program {
        text: lowering::module_text(&style, &nests),
        inputs: cases.into_iter().map(|case| inputs::draw(&mut rng, &style, case)).collect(),
        has_stale_tags: false,
        is_vouched_for: false,
    }
}
