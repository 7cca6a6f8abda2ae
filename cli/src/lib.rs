//! The depan command: memory dependences of LLVM IR.
