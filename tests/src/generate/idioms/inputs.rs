//! Inputs on both sides of what run-time checks ask.
//!
//! `a`, `b` and `c` are arrays that may share a buffer, and so may the struct `s`. Nothing overlaps `x`, `out` or `d`,
//! which ends where it promises to. `n` and `m` are counts, and `k` is a distance. The struct has, 8 bytes apart: `n`,
//! `a`, `b`, `m`, a pointer to a struct like it, `step`, and that pointer again, or null where a loop need not read it.

use fastrand::Rng;

use super::{KNOWN_LENGTH, Style, size_of};
use crate::generate::{percent, pick};
use depan_interp::{Argument, Buffer, Cell, Fill, Input};

const BUFFER_BYTES: u64 = 1 << 16;
const MIDDLE: i64 = BUFFER_BYTES as i64 / 2;
/// The buffers are those of the pointer arguments, and one for a second struct.
const KNOWN: usize = 5;
const STRUCT: usize = 6;
const FIELDS: i64 = 7;
/// A store that changes a bound may make a loop all but endless.
const STEPS_PER_WORD: u64 = 150;
/// A program of more words has short loops, to save time.
const LONG_SOURCE: usize = 600;

/// In elements: next to nothing, to a usual width, or to the length of an array with a stride of one or two.
fn distance(rng: &mut Rng, n: i64, m: i64) -> i64 {
    let near = pick(rng, &[0, 0, 0, 2, 4, 8, n, n, 2 * n, m, n * m]);
    (near + i64::from(rng.i32(-1..=1))) * pick(rng, &[1, 1, -1])
}

/// A `typical` input has long loops, steps of one, and arrays that are apart.
pub(super) fn draw(rng: &mut Rng, style: &Style, typical: bool, has_struct: bool, words: usize) -> Input {
    let mut either = |usual: &[i64], odd: &[i64]| {
        let choices = if typical || percent(rng, 50) { usual } else { odd };
        pick(rng, choices)
    };
    let n = if words > LONG_SOURCE {
        either(&[5], &[0, 3, 9])
    } else {
        either(&[10, 11, 13, 17, 18], &[0, 1, 2, 3, 5, 8, 9])
    };
    let (m, step, first) =
        (either(&[3, 4, 5], &[0, 1, 2, 6]), either(&[1], &[-1, 0, 2, 3]), either(&[0, 1], &[-3, -1, 2]));
    let flag = either(&[1], &[0]);
    let k = if typical { pick(rng, &[-1, 9, 40]) } else { distance(rng, n, m) };

    let size = size_of(style.elements[0]) as i64;
    let mut places: Vec<_> =
        (0..=STRUCT + 1).map(|buffer| (buffer, if buffer == KNOWN { 0 } else { MIDDLE })).collect();
    let part =
        |rng: &mut Rng| if style.is_packed && percent(rng, 35) { pick(rng, &[-1, 1, size / 2, size - 1]) } else { 0 };
    let shares = |rng: &mut Rng, array: usize, chance| !typical && !style.is_exclusive[array] && percent(rng, chance);
    if has_struct && shares(rng, 0, 60) {
        // One field of one struct lies at the start or the end of what is written, or just outside.
        let element = pick(rng, &[0, 0, n, n, n / 2, n * m]) + i64::from(rng.i32(-2..=1));
        let field = 8 * pick(rng, &[0, 0, 0, 1, 1, 2, 3, 4, 5, FIELDS - 1]) + pick(rng, &[0, 0, 0, 4, 8]) / size * size;
        places[0] = (STRUCT + usize::from(percent(rng, 20)), MIDDLE + field - element * size + part(rng));
    }
    for array in 1..3 {
        let other = rng.u32(..array as u32) as usize;
        let array_size = size_of(style.elements[array]) as i64;
        if !style.is_exclusive[other] && shares(rng, array, if has_struct { 35 } else { 70 }) {
            let offset = places[other].1 + distance(rng, n, m) * pick(rng, &[size, array_size]);
            places[array] =
                (places[other].0, if style.is_packed { offset + part(rng) } else { offset / array_size * array_size });
        }
    }

    let pointer = |position: usize| Argument::Pointer { buffer: places[position].0, offset: places[position].1 };
    let numbers = [n, m, k, step, first, flag].map(Argument::int);
    let mut buffers = vec![Buffer::new(BUFFER_BYTES, Fill::Random); places.len()];
    buffers[KNOWN].size = KNOWN_LENGTH * size as u64;
    let mut input = Input::new((0..=STRUCT).map(pointer).chain(numbers).collect(), buffers).thorough();
    input.seed = rng.u64(..);
    input.globals = Fill::Random;
    input.max_steps = words as u64 * STEPS_PER_WORD;
    let struct_buffers: &[_] = if has_struct { &[STRUCT, STRUCT + 1] } else { &[] };
    for &buffer in struct_buffers {
        let next = pointer(STRUCT + 1);
        let optional = if n > 0 && m > 0 && flag != 0 { next.clone() } else { Argument::int(0) };
        let fields = [Argument::int(n), pointer(0), pointer(1), Argument::int(m), next, Argument::int(step), optional];
        let cells =
            (MIDDLE as u64..).step_by(8).zip(fields).map(|(offset, value)| Cell { buffer, offset, size: 8, value });
        input.cells.extend(cells);
    }
    input
}
