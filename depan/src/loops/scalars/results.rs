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
//! it. So that is the one value that code beyond this exit may use.
//!
//! Where a step drops high bits, only the bits that every step keeps are accumulated:
//!
//! ```c
//! for (...) s = (s & 255) + a[i];    return s;    // its high bits are those of the last term
//! ```
//!
//! So the value must be made from those bits alone, by casts and masks that end the iteration, or else its users must
//! look at no others.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use depan_ir::{BinaryOp, BlockId, CastOp, ControlFlow, Function, Op, Scalar, Type, ValueId};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::body::Body;
use crate::limits::{Limit, Limits, Reached};

pub(crate) type Partials = IndexSet<ValueId, FxBuildHasher>;

/// The uses of each phi, and those of any other value outside its innermost loop.
pub(crate) struct Uses<'a> {
    function: &'a Function<'a>,
    flow: &'a ControlFlow,
    users: OnceLock<FxHashMap<ValueId, SmallVec<[ValueId; 2]>>>,
    /// A search from these uses that meets more blocks or phis than this gives the answer that allows least.
    most_visits: usize,
    is_cut_short: AtomicBool,
}

impl<'a> Uses<'a> {
    pub fn new(function: &'a Function<'a>, flow: &'a ControlFlow, limits: &Limits) -> Self {
        let most_visits = limits.count(Limit::ReductionSteps);
        Self { function, flow, users: OnceLock::new(), most_visits, is_cut_short: AtomicBool::new(false) }
    }

    /// The limits that have ended a search so far.
    pub fn limits_reached(&self) -> Reached {
        Reached::when(self.is_cut_short.load(Ordering::Relaxed), Limit::ReductionSteps)
    }

    /// Whether a search has to end after so many visits. That is remembered.
    fn gives_up_after(&self, visits: usize) -> bool {
        if visits > self.most_visits {
            self.is_cut_short.store(true, Ordering::Relaxed);
        }
        visits > self.most_visits
    }

    pub fn of(&self, value: ValueId) -> &[ValueId] {
        self.users.get_or_init(|| self.find()).get(&value).map_or(&[], |users| users)
    }

    fn find(&self) -> FxHashMap<ValueId, SmallVec<[ValueId; 2]>> {
        let (function, flow, mut users) = (self.function, self.flow, FxHashMap::<_, SmallVec<_>>::default());
        for &block in flow.reverse_post_order() {
            for &user in &function[block].instructions {
                function[user].op.for_each_operand(|operand| {
                    let home = function[operand].block.and_then(|home| flow.loop_of(home));
                    if matches!(function[operand].op, Op::Phi(_)) || home.is_some_and(|id| !flow.contains(id, block)) {
                        users.entry(operand).or_default().push(user);
                    }
                });
            }
        }
        users
    }
}

/// A header phi, and all that depends on it in its loop.
pub(super) struct Accumulation<'a> {
    pub body: &'a Body<'a>,
    pub uses: &'a Uses<'a>,
    pub phi: ValueId,
    pub partials: &'a Partials,
    /// How many low bits every step keeps, if that is fewer than the phi has.
    pub kept_bits: Option<u32>,
}

impl Accumulation<'_> {
    /// Whether all that is used after the loop is the same for any order of the terms.
    pub fn has_one_result(&self) -> bool {
        let (function, mut latest) = (self.body.function, FxHashMap::default());
        self.partials.iter().all(|&value| {
            self.uses.of(value).iter().filter(|&&user| !self.body.holds(user)).all(|&user| {
                let is_latest =
                    |exiting| *latest.entry(exiting).or_insert_with(|| self.latest_at(exiting)) == Some(value);
                function[value].ty == function[self.phi].ty
                    && self.exits_before(user, value).is_some_and(|exits| exits.into_iter().all(is_latest))
                    && self.kept_bits.is_none_or(|bits| self.is_made_from(value, bits) || self.reads_only(user, bits))
            })
        })
    }

    /// The exiting blocks from which `value` can get to `user`.
    fn exits_before(&self, user: ValueId, value: ValueId) -> Option<SmallVec<[BlockId; 2]>> {
        let Body { function, flow, within, .. } = *self.body;
        if let [(only, _)] = flow[within].exits[..] {
            return Some([only].into_iter().collect());
        }
        let mut pending: Vec<BlockId> = match &function[user].op {
            Op::Phi(incoming) => incoming.iter().filter(|entry| entry.1 == value).map(|entry| entry.0).collect(),
            _ => vec![function[user].block?],
        };
        let (mut seen, mut exits) = (FxHashSet::default(), SmallVec::new());
        while let Some(block) = pending.pop() {
            match seen.insert(block) {
                _ if self.uses.gives_up_after(seen.len()) => return None,
                true if flow.contains(within, block) => exits.push(block),
                true => pending.extend(flow.predecessors(block)),
                false => {}
            }
        }
        Some(exits)
    }

    /// The partial value that goes on into the rest of the loop from the end of a block, if only one can.
    fn latest_at(&self, exiting: BlockId) -> Option<ValueId> {
        let Body { function, flow, within, links, .. } = *self.body;
        let (mut ahead, mut pending) = (FxHashSet::default(), vec![exiting]);
        while let Some(block) = pending.pop() {
            let onward = flow.successors(block).iter().filter(|&&next| flow.contains(within, next));
            pending.extend(onward.filter(|&&next| next != flow[within].header && ahead.insert(next)));
            if self.uses.gives_up_after(ahead.len()) {
                return None;
            }
        }
        let is_live = |&&value: &&ValueId| {
            let is_ahead = |&user: &ValueId| match &function[user].op {
                Op::Phi(incoming) => {
                    incoming.iter().any(|&(from, taken)| taken == value && (from == exiting || ahead.contains(&from)))
                }
                _ => function[user].block.is_some_and(|block| ahead.contains(&block)),
            };
            function[value].block.is_some_and(|home| flow.dominates(home, exiting))
                && links.users(value).iter().any(is_ahead)
        };
        let mut live = self.partials.iter().filter(is_live);
        live.next().copied().filter(|_| live.next().is_none())
    }

    /// Whether casts and masks compute `value` from at most this many low bits.
    fn is_made_from(&self, value: ValueId, bits: u32) -> bool {
        let function = self.body.function;
        let last = match self.body.next_values(self.phi)[..] {
            _ if value != self.phi => value,
            [next] => next,
            _ => return false,
        };
        let sources = std::iter::successors(Some(last), |&value| match function[value].op {
            Op::Cast { value, .. } => Some(value),
            Op::Binary { lhs, .. } if bits_read(function, value).is_some() => Some(lhs),
            _ => None,
        });
        sources
            .take_while(|source| self.partials.contains(source))
            .any(|source| bits_read(function, source).or(width_of(function[source].ty)).is_some_and(|own| own <= bits))
    }

    /// Whether `user`, or all that phis pass its operand on to, looks at no more than this many low bits.
    fn reads_only(&self, user: ValueId, bits: u32) -> bool {
        let (function, mut seen, mut pending) = (self.body.function, FxHashSet::default(), vec![user]);
        while let Some(user) = pending.pop() {
            match function[user].op {
                _ if self.body.holds(user) || self.uses.gives_up_after(seen.len()) => return false,
                Op::Phi(_) if seen.insert(user) => pending.extend(self.uses.of(user)),
                Op::Phi(_) => {}
                // A flag on the cast would look at the high bits too.
                Op::Cast { flags, .. } if !flags.is_empty() => return false,
                _ if bits_read(function, user).is_some_and(|own| own <= bits) => {}
                _ => return false,
            }
        }
        true
    }
}

/// How many low bits of its operand a `trunc` keeps, or an `and` with a constant of the form `2^n - 1`.
pub(super) fn bits_read(function: &Function<'_>, value: ValueId) -> Option<u32> {
    match function[value].op {
        Op::Cast { op: CastOp::Trunc, .. } => width_of(function[value].ty),
        Op::Binary { op: BinaryOp::And, rhs, .. } => {
            let mask = function[rhs].op.as_int()?.to_i64()?;
            (mask > 0 && mask & mask.wrapping_add(1) == 0).then(|| mask.count_ones())
        }
        _ => None,
    }
}

/// The width of an integer, or of each lane.
pub(super) fn width_of(ty: Type) -> Option<u32> {
    let Scalar::Int(bits) = ty.scalar()? else { return None };
    Some(bits)
}
