//! Runs a function of LLVM IR on concrete inputs, tracking poison and addresses.
