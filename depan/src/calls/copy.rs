//! The copy of a function in which calls are inlined.

use depan_ir::{Inlined, Op, ValueId};

use crate::access::Accesses;

/// The accesses of the copy, beside those of the function.
pub(super) struct Copy<'c, 'a> {
    pub inlined: &'c Inlined<'a>,
    /// Those of the function that were inlined, ascending.
    pub calls: &'c [ValueId],
    pub accesses: &'c Accesses<'c>,
    /// By access of the copy, the function's access that it is or belongs to. A call that is no access has none.
    pub owners: Vec<Option<usize>>,
}

impl Copy<'_, '_> {
    /// The pointer that one of a callee is computed from, as far as the callee adds to it.
    pub fn base_of(&self, mut pointer: ValueId) -> ValueId {
        while self.inlined.origin(pointer).is_some()
            && let Op::Gep { base, .. } | Op::Cast { op: depan_ir::CastOp::BitCast, value: base, .. } =
                self.inlined.function[pointer].op
        {
            pointer = base;
        }
        pointer
    }

    /// Whether a value is a stack object of a callee.
    pub fn is_callees_own(&self, value: ValueId) -> bool {
        self.inlined.origin(value).is_some() && matches!(self.inlined.function[value].op, Op::Alloca(_))
    }
}
