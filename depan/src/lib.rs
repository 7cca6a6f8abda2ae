//! A sound and exact memory-dependence analyser for LLVM IR.

mod memory;
mod scalars;
