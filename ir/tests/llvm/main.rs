//! The `llvm-ir` front end, and our reader checked against LLVM's own through it.

mod agreement;
mod losses;
