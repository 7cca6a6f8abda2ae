//! Scalar evolution for LLVM IR: recurrences, trip counts, ranges and no-wrap proofs.
