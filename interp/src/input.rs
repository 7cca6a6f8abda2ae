//! What a function is run on: arguments, the memory they point to, and limits.

use rug::Integer;

/// The value of one argument.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Argument {
    /// What [`Argument::int`] makes.
    Int(Integer),
    /// A pointer derived from one of [`Input::buffers`].
    Pointer {
        /// The position of the buffer.
        buffer: usize,
        /// Bytes from its start, modulo the address space. It may lie outside the buffer.
        offset: i64,
    },
    /// Poison.
    Poison,
}

impl Argument {
    /// An integer of any primitive type, taken modulo 2^width. For a floating-point type it is the bit pattern, for a
    /// vector every lane, and for a pointer a bare address, so 0 is null.
    pub fn int(value: impl Into<Integer>) -> Self {
        Self::Int(value.into())
    }
}

/// What memory holds until it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fill {
    /// Zeros.
    Zero,
    /// Bytes drawn from [`Input::seed`].
    Random,
    /// Integers of `size` bytes, drawn from `0..limit`: usable as indices and bounds.
    Below {
        /// The size of each integer in bytes.
        size: u8,
        /// One more than the greatest.
        limit: u8,
    },
}

/// An object that exists before the call. Only the bytes that are touched cost anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Buffer {
    /// Its size in bytes, less than half the address space.
    pub size: u64,
    /// Its contents.
    pub fill: Fill,
}

impl Buffer {
    /// An object of `size` bytes with these contents.
    pub fn new(size: u64, fill: Fill) -> Self {
        Self { size, fill }
    }
}

/// A value stored in a buffer before the call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cell {
    /// The position of the buffer in [`Input::buffers`].
    pub buffer: usize,
    /// Bytes from its start.
    pub offset: u64,
    /// The size of the value in bytes.
    pub size: u8,
    /// The value.
    pub value: Argument,
}

/// Everything that decides a run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Input {
    /// One per argument of the function.
    pub arguments: Vec<Argument>,
    /// What pointer arguments point into.
    pub buffers: Vec<Buffer>,
    /// Values laid over the buffers' fill.
    pub cells: Vec<Cell>,
    /// The contents of global variables that are not constant. Initializers are not read.
    pub globals: Fill,
    /// Objects are laid out from this address on, buffers first, and from the bottom once the top is reached.
    pub first_address: u64,
    /// Decides what the program leaves open, such as random fills and frozen poison.
    pub seed: u64,
    /// Whether a function that is only declared may do anything its attributes allow: return a made-up integer, touch
    /// the byte behind a pointer argument, or not return. Off, its result is opaque and the run is unsupported if it
    /// may write visible memory, since it might be a library function with one right behaviour.
    pub invent_calls: bool,
    /// Whether a call runs its callee's body, where the module has one. The callee's own promises are not checked.
    pub(crate) enters_calls: bool,
    /// Whether arithmetic on `float` and `double` is computed.
    pub(crate) computes_floats: bool,
    /// How many instructions may run.
    pub max_steps: u64,
}

impl Input {
    /// An input with zero-filled globals, the seed 0 and a limit of 100,000 steps.
    pub fn new(arguments: Vec<Argument>, buffers: Vec<Buffer>) -> Self {
        Self {
            arguments,
            buffers,
            cells: Vec::new(),
            globals: Fill::Zero,
            first_address: 0,
            seed: 0,
            invent_calls: false,
            enters_calls: false,
            computes_floats: false,
            max_steps: 100_000,
        }
    }

    /// The same, for a run that also enters the bodies of callees, makes up what other calls do, and computes floats.
    pub fn thorough(self) -> Self {
        Self { invent_calls: true, enters_calls: true, computes_floats: true, ..self }
    }
}
