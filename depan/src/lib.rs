//! A sound and exact memory-dependence analyser for LLVM IR.
