//! Recovers validated array shapes and subscripts from byte offsets.
