//! Clients may rely on the auto traits of a released type, and a private field can take one away.

use std::panic::UnwindSafe;

use depan_scev::Scev;

#[test]
fn a_core_can_move_into_a_caught_closure() {
    fn is_unwind_safe<T: UnwindSafe>() {}
    is_unwind_safe::<Scev<'_>>();
}
