//! Inputs with sizes around those of tiles, and on both sides of what the guard of a nest asks.

use depan_interp::{Argument, Buffer, Cell, Fill, Input};
use fastrand::Rng;

use super::Style;
use super::syntax::{ARRAYS, SIZES};
use crate::generate::{percent, pick};

/// The arrays, the struct and the results.
const POINTERS: usize = ARRAYS + 2;

/// What an input puts to the test.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Case {
    /// Arrays and rows are apart, and each loop has a few tiles.
    Typical,
    /// Some loop has no iteration or just one, and an array may be null.
    Empty,
    /// Arrays, rows or the struct overlap.
    Overlapping,
    /// One loop is about as long as the strips in which scalars are expanded.
    Long,
}

pub(super) fn draw(rng: &mut Rng, style: &Style, case: Case) -> Input {
    let choices: &[i64] = match case {
        Case::Typical => &[3, 4, 5, 6, 7, 8, 9],
        Case::Empty => &[-2, 0, 0, 1, 1, 2, 5],
        Case::Overlapping => &[2, 3, 4, 5],
        Case::Long => &[1, 2, 2],
    };
    let mut sizes = [(); SIZES].map(|()| pick(rng, choices));
    if case == Case::Long {
        sizes[rng.u32(..SIZES as u32) as usize] = pick(rng, &[257, 511, 512, 513, 515]);
    }
    let longest = sizes.into_iter().max().unwrap_or(0);
    let rows_overlap = case == Case::Overlapping && percent(rng, 50);
    let row_length =
        if rows_overlap { pick(rng, &[-3, 0, 1, longest - 1, longest, longest + 1]) } else { 2 * longest + 12 };

    let bytes: u64 = if case == Case::Long { 1 << 24 } else { 1 << 16 };
    let middle = bytes as i64 / 2;
    let mut pointers: Vec<_> = (0..POINTERS).map(|buffer| Argument::Pointer { buffer, offset: middle }).collect();
    let array = rng.u32(..ARRAYS as u32) as usize;
    if case == Case::Empty && percent(rng, 20) {
        pointers[array] = Argument::int(0);
    }
    if case == Case::Overlapping && !style.has_exclusive_arrays && (!rows_overlap || percent(rng, 30)) {
        let others = if style.members.is_empty() { ARRAYS } else { ARRAYS + 1 };
        let near = pick(rng, &[0, 0, longest, row_length, longest * row_length]) + i64::from(rng.i32(-2..=2));
        let offset = middle + pick(rng, &[1, -1]) * near * style.element_bytes();
        pointers[array] = Argument::Pointer { buffer: (array + rng.u32(1..others as u32) as usize) % others, offset };
    }

    let arguments = pointers.into_iter().chain(sizes.into_iter().chain([row_length]).map(Argument::int)).collect();
    let mut input = Input::new(arguments, vec![Buffer::new(bytes, Fill::Random); POINTERS]).thorough();
    for &member in &style.members {
        let offset = middle as u64 + 8 * member as u64;
        input.cells.push(Cell { buffer: ARRAYS, offset, size: 8, value: input.arguments[member].clone() });
    }
    (input.seed, input.max_steps) = (rng.u64(..), 40_000);
    input
}
