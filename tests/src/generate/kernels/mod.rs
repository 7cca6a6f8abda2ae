//! Well-behaved loops that a transformation nearly suits, for putting verdicts to the test.
//!
//! The other profiles strain addresses, and most of their loops allow nothing. These have plain counters and subscripts,
//! and vary what verdicts rest on: recurrences, the values that leave a loop, metadata, and order that is not about
//! addresses.

mod accesses;
mod loops;
mod recurrences;

use fastrand::Rng;

use super::{Program, percent, pick};
use crate::generate::builder::{Builder, Name, Parameter, Role, Scoping, Trust, Ty, Val};
use accesses::{Arrays, Tagging};
use depan_interp::{Argument, Buffer, Cell, Fill, Input};

const RUNS: usize = 3;
const BUFFER_BYTES: u64 = 1 << 16;
/// The arguments are the arrays, and then these.
const ARRAYS: usize = 3;
const SOURCE: usize = ARRAYS;
const RESULTS: usize = ARRAYS + 1;
const TABLE: usize = ARRAYS + 2;
const COUNT: usize = ARRAYS + 3;

/// The function so far, and the random choices that make it.
struct Writer {
    rng: Rng,
    code: Builder,
    /// The type of array elements and of most values.
    element: Ty,
    /// How many values have been stored for the caller.
    results: i128,
}

fn argument(position: usize) -> Val {
    let ty = if position == COUNT { Ty::Int(64) } else { Ty::Ptr };
    Val { name: Name::Argument(position), ty, trust: Trust::Small, role: Role::Plain }
}

fn index(value: i32) -> Val {
    Val::constant(64, value.into())
}

impl Writer {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        pick(&mut self.rng, choices)
    }

    fn percent(&mut self, chance: u32) -> bool {
        percent(&mut self.rng, chance)
    }

    /// Lets later statements use a value.
    fn share(&mut self, value: Val) -> Val {
        let value = self.code.resize(value, self.element.width(), "sext");
        self.code.scope.push(value);
        value
    }

    /// A shared value, most often a recent one.
    fn value(&mut self) -> Val {
        let count = self.code.scope.len() as u32;
        let reach = if self.percent(60) { count.min(3) } else { count };
        self.code.scope[(count - 1 - self.rng.u32(..reach)) as usize]
    }

    fn expression(&mut self) -> Val {
        let value = self.value();
        let (op, other) = match self.rng.u32(..4) {
            0 => return value,
            1 => ("mul", value.like(3)),
            _ => (self.pick(&["add", "xor", "sub"]), self.value()),
        };
        let result = self.code.binary(op, "", value, other);
        self.share(result)
    }

    /// Holds once in `2^bits` times.
    fn condition(&mut self, bits: u32) -> Val {
        let value = self.value();
        let low = self.code.binary("and", "", value, value.like((1 << bits) - 1));
        self.code.comparison("icmp eq", low, low.like(1))
    }

    /// Stores a value where the caller sees it.
    fn publish(&mut self, value: Val) {
        self.results += 1;
        let results = argument(RESULTS);
        let slot = self.results;
        let pointer = self.code.instruction(Ty::Ptr, format_args!("getelementptr i64, {results:#}, i64 {slot}"));
        self.code.effect(format_args!("store {value:#}, {pointer:#}"));
    }
}

pub(super) fn program(mut rng: Rng) -> Program {
    let element = Ty::Int(pick(&mut rng, &[32, 64]));
    let mut writer = Writer { rng, code: Builder::new(Scoping::Manual), element, results: 0 };
    writer.share(argument(COUNT));
    let arrays = Arrays::declare(&mut writer);
    loops::function_body(&mut writer, &arrays);
    writer.code.effect("ret void");

    let parameter = |position: usize| {
        let is_exclusive = if position < ARRAYS { arrays.is_exclusive[position] } else { position != COUNT };
        Parameter { value: argument(position), attributes: if is_exclusive { " noalias" } else { "" }.into() }
    };
    let parameters: Vec<_> = (0..=COUNT).map(parameter).collect();
    let text = writer.code.module_text("e-i64:64", &parameters, "");
    let inputs = (0..RUNS).map(|run| input(&mut writer, &arrays, run == 0)).collect();
    Program { text, inputs, has_stale_tags: arrays.tagging == Tagging::InlinedDummies, is_vouched_for: false }
}

/// A `typical` input has long loops and arrays that are apart.
fn input(writer: &mut Writer, arrays: &Arrays, typical: bool) -> Input {
    let mut input = Input::new(Vec::new(), vec![Buffer::new(BUFFER_BYTES, Fill::Random); COUNT]).thorough();
    input.seed = writer.rng.u64(..);
    input.globals = Fill::Random;
    for position in 0..COUNT {
        let shares = !typical && arrays.may_overlap_first(position) && writer.percent(60);
        let offset = BUFFER_BYTES as i64 / 2 + 8 * i64::from(writer.rng.i32(-3..=3));
        let value = Argument::Pointer { buffer: if shares { 0 } else { position }, offset };
        if position < ARRAYS {
            input.cells.push(Cell { buffer: TABLE, offset: 8 * position as u64, size: 8, value: value.clone() });
        }
        input.arguments.push(if position == TABLE { Argument::Pointer { buffer: TABLE, offset: 0 } } else { value });
    }
    input.arguments.push(Argument::int(writer.rng.u32(if typical { 6..=9 } else { 1..=7 })));
    input
}
