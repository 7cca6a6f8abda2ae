//! What the dependences of a function allow each of its loops.
//!
//! The [statement graph](statements) of a loop joins its dependences with its operands, phis and branches. The classes of its
//! [header phis](scalars), its [verdict](verdicts) and its [plans] are read from that graph.

pub(crate) mod plans;
pub(crate) mod scalars;
pub(crate) mod statements;
pub(crate) mod verdicts;
