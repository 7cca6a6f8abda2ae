//! Sets of variables, one bit each.

/// A tableau has at most this many variables.
pub(super) const MAX_VARIABLES: usize = Variables::BITS as usize;

pub(super) type Variables = u64;

#[inline(always)]
pub(super) fn only(variable: usize) -> Variables {
    Variables::wrapping_shl(1, variable as u32)
}

/// The lowest member of a set that is not empty.
#[inline(always)]
pub(super) fn lowest(set: Variables) -> usize {
    set.trailing_zeros() as usize
}

/// The members, in increasing order.
#[inline(always)]
pub(super) fn members(mut set: Variables) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let member = (set != 0).then(|| lowest(set));
        set &= set.wrapping_sub(1);
        member
    })
}
