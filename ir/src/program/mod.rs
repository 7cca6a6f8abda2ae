//! What functions know of each other: the bodies of callees, and what callers pass.

mod bodies;
mod callers;
mod fatal;
mod inline;
mod library;
mod link;
mod symbols;

pub use bodies::InlinedSize;
pub(crate) use callers::learn_from_callers;
pub use inline::{Inlined, Origin};
pub use link::{link, link_part};
pub(crate) use symbols::note_aliases_in_assembly;
pub use symbols::{Gap, gaps};

use crate::{Call, Function, GlobalId, Op};

/// The global that a call goes to, if it is direct.
fn target(function: &Function<'_>, call: &Call<'_>) -> Option<GlobalId> {
    if let Op::Global(global) = function[call.callee].op { Some(global) } else { None }
}

/// Whether a call passes just the arguments that a function takes.
fn fits(caller: &Function<'_>, call: &Call<'_>, callee: &Function<'_>) -> bool {
    call.args.iter().map(|&arg| caller[arg].ty).eq(callee.arguments.iter().map(|&parameter| callee[parameter].ty))
}
