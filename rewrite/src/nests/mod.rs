//! Transforms loop nests: [`Planner`] finds or tests the steps, and [`write`] puts the new code beside the old.
//!
//! ```text
//! before ─> guard ─┬─> the new nest ─────┬─> exit0 ─> after
//!                  └─> the original nest ─┘
//! ```
//!
//! [`depan::transform`] says which steps are legal, and under which checks. Here, `choice` picks steps by what `cost` makes of
//! them, and `lowering` writes any schedule as instructions, knowing nothing of costs.

mod block_writer;
mod candidates;
mod choice;
mod cost;
mod guard;
mod lowering;
mod plan;
mod planner;
mod promises;
mod recurrences;
mod sizes;
mod slots;
mod splice;
mod values;

pub use plan::Plan;
pub use planner::Planner;
