//! A decision procedure for integer linear constraints.
