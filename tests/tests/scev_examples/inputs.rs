//! Inputs for a function that comes without any.

use depan_interp::{Argument, Buffer, Fill, Input};
use depan_ir::{Function, Type};
use depan_scev::Int;

/// Seeded inputs whose integers lie near zero, near each other or near the ends of their types.
pub fn inputs_for(function: &Function<'_>, count: u64) -> Vec<Input> {
    let input = |seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let arguments = function.arguments.iter().map(|&id| match function[id].ty {
            Type::Ptr(_) => Argument::Pointer { buffer: 0, offset: 4096 + rng.i64(-4..40) * (1 << (seed % 4)) },
            Type::Int(_) if rng.u8(..40) == 0 => Argument::Poison,
            Type::Int(width) => {
                let near = match rng.u8(..8) {
                    0 | 1 => Int::pow2(width - 1),
                    2 => rng.i64(0..256).into(),
                    _ => 3.into(),
                };
                Argument::int((near + rng.i64(-6..=6)).to_integer())
            }
            _ => Argument::int(0),
        });
        let fill = if seed % 2 == 0 { Fill::Random } else { Fill::Below { size: 4, limit: 9 } };
        let mut input = Input::new(arguments.collect(), vec![Buffer::new(1 << 14, fill)]);
        (input.seed, input.invent_calls, input.max_steps) = (seed, true, 3000);
        input
    };
    (0..count).map(input).collect()
}
