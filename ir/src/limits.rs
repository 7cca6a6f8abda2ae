//! The largest input that [`parse`](crate::parse) accepts. Past a limit it returns an error that names it.

/// Bytes of text.
pub const TEXT_SIZE: usize = 1 << 31;
/// Bits in an integer or pointer type.
pub const INTEGER_WIDTH: u32 = 1 << 16;
/// Types within types, and constants within constants.
pub const NESTING: u32 = 128;
/// Loops within loops.
pub const LOOP_DEPTH: u32 = 64;
/// Bytes in a type.
pub const TYPE_SIZE: u64 = i64::MAX as u64;
