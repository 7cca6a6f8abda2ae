//! Nests that strain arithmetic and addresses: narrow counters, extreme constants and subscripts of every kind.
//!
//! Not every run is defined: flags and bounds are sometimes placed at random, because the runs that only just stay
//! defined are the ones that catch an analysis out. Each program draws its own [`Style`], so that some are plain in all
//! but one respect.

mod accesses;
mod conditions;
mod constant_affine;
mod counters;
mod expressions;
mod loops;
mod signature;
mod statements;
mod subscripts;

use fastrand::Rng;

use super::builder::{Builder, Scoping, Val};
use super::{Profile, Program, percent, pick};
use loops::Frame;
use signature::Signature;
use subscripts::Shape;

pub(super) fn program(profile: Profile, mut rng: Rng) -> Program {
    let style = Style::draw(profile, &mut rng);
    let mut generator = Generator {
        profile,
        rng,
        style,
        code: Builder::new(Scoping::Automatic),
        signature: Signature::default(),
        frames: Vec::new(),
        room: 700,
        loops_left: 4,
    };
    generator.declare_arguments();
    generator.function_body();
    Program { text: generator.module_text(), inputs: generator.inputs(), has_stale_tags: false, is_vouched_for: false }
}

/// The leanings of one program. Chances are in percent.
struct Style {
    depth: usize,
    pointer_width: u32,
    /// The width of most counters and subscripts.
    width: u32,
    /// The chance of a flag or operand that may well make the run undefined.
    daring: u32,
    /// The chance of a flag that is expected to hold.
    flagging: u32,
    /// The chance of each departure from a plain counted loop.
    oddness: u32,
    /// Aligned addresses are multiples of this many bytes.
    unit: u32,
    /// Whether subscripts avoid negative terms, so that unsigned flags and extensions hold.
    unsigned: bool,
    /// The kind of most subscripts, so that accesses meet.
    shape: Shape,
}

impl Style {
    fn draw(profile: Profile, rng: &mut Rng) -> Self {
        let constant = profile == Profile::ConstantAffine;
        let pointer_width = if constant { 64 } else { pick(rng, &[64, 64, 64, 64, 64, 32, 16]) };
        let width = match profile {
            Profile::Arithmetic => pick(rng, &[8, 8, 8, 8, 8, 16, 16, 32, 64]),
            Profile::Memory => pick(rng, &[64, 64, 64, 64, 32, 32, 32, 16, 8]).min(pointer_width),
            _ => pick(rng, &[64, 64, 32]),
        };
        let shape = Shape::draw(rng);
        let depth = pick(rng, if shape == Shape::Rows { &[2, 2, 3] } else { &[1, 1, 1, 2, 2, 3] });
        let oddness = match profile {
            Profile::Arithmetic => pick(rng, &[10, 25, 40]),
            Profile::Memory => pick(rng, &[0, 5, 15, 30]),
            _ => 0,
        };
        Self {
            depth,
            pointer_width,
            width,
            daring: if constant { 0 } else { pick(rng, &[0, 4, 10, 25]) },
            flagging: if constant { 100 } else { pick(rng, &[0, 50, 90, 100]) },
            oddness,
            unit: pick(rng, &[1, 1, 2, 4, 4, 8]),
            unsigned: percent(rng, 35),
            shape,
        }
    }
}

struct Generator {
    profile: Profile,
    rng: Rng,
    style: Style,
    code: Builder,
    signature: Signature,
    /// The open loops, outermost first.
    frames: Vec<Frame>,
    /// Roughly how many more times the current block may be multiplied by loops.
    room: u32,
    loops_left: u32,
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        pick(&mut self.rng, choices)
    }

    fn percent(&mut self, chance: u32) -> bool {
        percent(&mut self.rng, chance)
    }

    fn below(&mut self, limit: usize) -> usize {
        self.rng.u32(..limit as u32) as usize
    }

    fn between(&mut self, low: i32, high: i32) -> i128 {
        self.rng.i32(low..=high).into()
    }

    fn constant(&mut self, width: u32, low: i32, high: i32) -> Val {
        Val::constant(width, self.between(low, high))
    }

    fn dare(&mut self) -> bool {
        self.percent(self.style.daring)
    }

    fn odd(&mut self) -> bool {
        self.percent(self.style.oddness)
    }

    /// `flags`, which are expected to hold, or nothing.
    fn likely(&mut self, flags: &'static str) -> &'static str {
        if self.percent(self.style.flagging) { flags } else { "" }
    }
}
