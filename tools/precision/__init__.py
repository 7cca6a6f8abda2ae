"""Measures the answers of depan against real runs and against LLVM. See docs/precision.md."""
