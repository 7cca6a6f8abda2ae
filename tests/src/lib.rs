//! End-to-end and generated-program tests of depan.
