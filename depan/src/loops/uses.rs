//! Where the code after a loop uses the values of that loop.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use depan_ir::{ControlFlow, Function, Op, ValueId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::limits::{Limit, Limits, Reached};

type UsersByValue = FxHashMap<ValueId, SmallVec<[ValueId; 2]>>;

/// The uses of each phi, and those of any other value outside its innermost loop. All loops of a function share them.
pub(crate) struct Uses<'a> {
    function: &'a Function<'a>,
    flow: &'a ControlFlow,
    /// Found at the first question, since many functions need none.
    users: OnceLock<UsersByValue>,
    /// A search from these uses that meets more blocks or phis than this gives the answer that allows least.
    most_visits: usize,
    is_cut_short: AtomicBool,
}

impl<'a> Uses<'a> {
    pub fn new(function: &'a Function<'a>, flow: &'a ControlFlow, limits: &Limits) -> Self {
        let most_visits = limits.count(Limit::ReductionSteps);
        Self { function, flow, users: OnceLock::new(), most_visits, is_cut_short: AtomicBool::new(false) }
    }

    /// The users of a value, as far as they are [kept](Uses).
    pub fn of(&self, value: ValueId) -> &[ValueId] {
        self.users.get_or_init(|| self.find_users()).get(&value).map_or(&[], |users| users)
    }

    /// The limits that have ended a search so far.
    pub fn limits_reached(&self) -> Reached {
        Reached::when(self.is_cut_short.load(Ordering::Relaxed), Limit::ReductionSteps)
    }

    /// Whether a search has to end after so many visits. If so, the limit counts as reached.
    pub fn gives_up_after(&self, visits: usize) -> bool {
        let is_too_many = visits > self.most_visits;
        if is_too_many {
            self.is_cut_short.store(true, Ordering::Relaxed);
        }
        is_too_many
    }

    fn find_users(&self) -> UsersByValue {
        let Self { function, flow, .. } = *self;
        let mut users = UsersByValue::default();
        for &block in flow.reverse_post_order() {
            for &user in &function[block].instructions {
                function[user].op.for_each_operand(|operand| {
                    let defining_loop = function[operand].block.and_then(|home| flow.loop_of(home));
                    let leaves_loop = defining_loop.is_some_and(|id| !flow.contains(id, block));
                    if leaves_loop || matches!(function[operand].op, Op::Phi(_)) {
                        users.entry(operand).or_default().push(user);
                    }
                });
            }
        }
        users
    }
}
