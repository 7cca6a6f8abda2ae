//! What the code after a loop sees of an accumulation.
//!
//! # Why the result does not depend on the order
//!
//! Every partial value holds the terms so far, but only the latest holds them all:
//!
//! ```c
//! for (...) { start = end; end += size[i]; }    return start;    // lacks whichever term came last
//! ```
//!
//! If one partial value alone can go on from an exit branch into the rest of the loop, no term that counts is outside
//! that value. So that is the one value that code beyond this exit may use.
//!
//! Where a step drops high bits, only the bits that every step keeps are accumulated:
//!
//! ```c
//! for (...) s = (s & 255) + a[i];    return s;    // its high bits are those of the last term
//! ```
//!
//! So the value must be made from those bits alone, by casts and masks that end the iteration, or else its users must
//! look at no others.

use depan_ir::{BlockId, Op, ValueId};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::bits::{bits_read, width_of};
use super::body::Body;
use super::chain::Partials;
use crate::loops::uses::Uses;

/// Whether all that is used after the loop is the same for any order of the terms.
///
/// `partials` are `phi` and all that depends on it in the loop. `kept_bits` says how many low bits every step keeps, if that
/// is fewer than the phi has.
pub(super) fn has_one_result(
    body: &Body<'_>,
    uses: &Uses<'_>,
    phi: ValueId,
    partials: &Partials,
    kept_bits: Option<u32>,
) -> bool {
    let accumulation = Accumulation { body, uses, phi, partials };
    let mut latest_by_exit = FxHashMap::default();
    for &value in partials {
        for &user in uses.of(value).iter().filter(|&&user| !body.defines(user)) {
            if body.function[value].ty != body.function[phi].ty {
                return false;
            }
            let Some(exits) = accumulation.exits_before(user, value) else { return false };
            for exiting in exits {
                let latest = *latest_by_exit.entry(exiting).or_insert_with(|| accumulation.latest_at(exiting));
                if latest != Some(value) {
                    return false;
                }
            }
            if let Some(bits) = kept_bits
                && !accumulation.is_made_from_low_bits(value, bits)
                && !accumulation.reads_only_low_bits(user, bits)
            {
                return false;
            }
        }
    }
    true
}

/// A header phi, and all that depends on it in its loop.
struct Accumulation<'a> {
    body: &'a Body<'a>,
    uses: &'a Uses<'a>,
    phi: ValueId,
    partials: &'a Partials,
}

impl Accumulation<'_> {
    /// The exiting blocks from which `value` can get to a `user` after the loop. `None` if the search is cut short.
    fn exits_before(&self, user: ValueId, value: ValueId) -> Option<SmallVec<[BlockId; 2]>> {
        let Body { function, flow, within, .. } = *self.body;
        if let [(only, _)] = flow[within].exits[..] {
            return Some(smallvec![only]);
        }
        let mut pending: Vec<BlockId> = match &function[user].op {
            Op::Phi(incoming) => incoming.iter().filter(|&&(_, input)| input == value).map(|&(from, _)| from).collect(),
            _ => vec![function[user].block?],
        };
        let mut seen = FxHashSet::default();
        let mut exits = SmallVec::new();
        while let Some(block) = pending.pop() {
            if !seen.insert(block) {
                continue;
            }
            if self.uses.gives_up_after(seen.len()) {
                return None;
            }
            if flow.contains(within, block) {
                exits.push(block);
            } else {
                pending.extend(flow.predecessors(block));
            }
        }
        Some(exits)
    }

    /// The partial value that goes on into the rest of the loop from the end of a block, if only one can.
    fn latest_at(&self, exiting: BlockId) -> Option<ValueId> {
        let Body { function, flow, links, .. } = *self.body;
        let ahead = self.rest_of_iteration(exiting)?;
        let is_used_ahead = |value: ValueId, user: ValueId| match &function[user].op {
            // A phi uses its input at the end of the block that the input comes from.
            Op::Phi(incoming) => {
                incoming.iter().any(|&(from, input)| input == value && (from == exiting || ahead.contains(&from)))
            }
            _ => function[user].block.is_some_and(|block| ahead.contains(&block)),
        };
        let is_live = |&value: &ValueId| {
            let is_computed = function[value].block.is_some_and(|home| flow.dominates(home, exiting));
            is_computed && links.users(value).into_iter().any(|user| is_used_ahead(value, user))
        };
        self.partials.iter().copied().filter(is_live).exactly_one().ok()
    }

    /// The blocks that can run after `start` in the same iteration. `None` if the search is cut short.
    fn rest_of_iteration(&self, start: BlockId) -> Option<FxHashSet<BlockId>> {
        let Body { flow, within, .. } = *self.body;
        let mut ahead = FxHashSet::default();
        let mut pending = vec![start];
        while let Some(block) = pending.pop() {
            for &successor in flow.successors(block) {
                let stays_in_iteration = flow.contains(within, successor) && successor != flow[within].header;
                if stays_in_iteration && ahead.insert(successor) {
                    pending.push(successor);
                }
            }
            if self.uses.gives_up_after(ahead.len()) {
                return None;
            }
        }
        Some(ahead)
    }

    /// Whether casts and masks compute a partial value from at most this many low bits.
    fn is_made_from_low_bits(&self, value: ValueId, bits: u32) -> bool {
        let function = self.body.function;
        let mut source = value;
        // The phi is what the iteration before has ended with.
        if value == self.phi {
            let [next] = self.body.next_values(self.phi)[..] else { return false };
            source = next;
        }
        while self.partials.contains(&source) {
            let narrowed_to = bits_read(function, source);
            if narrowed_to.or(width_of(function[source].ty)).is_some_and(|width| width <= bits) {
                return true;
            }
            source = match function[source].op {
                Op::Cast { value: operand, .. } => operand,
                Op::Binary { lhs: masked, .. } if narrowed_to.is_some() => masked,
                _ => return false,
            };
        }
        false
    }

    /// Whether `user`, or all that phis pass its operand on to, looks at no more than this many low bits.
    fn reads_only_low_bits(&self, user: ValueId, bits: u32) -> bool {
        let function = self.body.function;
        let mut seen_phis = FxHashSet::default();
        let mut pending = vec![user];
        while let Some(user) = pending.pop() {
            if self.body.defines(user) || self.uses.gives_up_after(seen_phis.len()) {
                return false;
            }
            let op = &function[user].op;
            if matches!(op, Op::Phi(_)) {
                if seen_phis.insert(user) {
                    pending.extend(self.uses.of(user));
                }
                continue;
            }
            // A flag on a cast would look at the high bits too.
            let has_flags = matches!(op, Op::Cast { flags, .. } if !flags.is_empty());
            if has_flags || bits_read(function, user).is_none_or(|read| read > bits) {
                return false;
            }
        }
        true
    }
}
