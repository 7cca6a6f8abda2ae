//! Flag chains: the instructions by which poison would have reached a value.
//!
//! # Why their flags hold
//!
//! A value that is not poison has no poison operand in its [`Link`], and kept the promise of that link's flags. The
//! same then holds of each such operand.
//!
//! A header phi is its input of the iteration before. If on every backedge that input is a chain from the same phi,
//! then a phi that is not poison was never poison, and the flags of the chain held in every earlier iteration:
//!
//! ```llvm
//! %i = phi i32 [ 0, %entry ], [ %next, %loop ]
//! %next = add nsw i32 %i, 1   ; had it overflowed once, `%i` would be poison from then on
//! ```
//!
//! Without such a chain poison can come and go, as it does with `%next = select i1 %c, i32 %sum, i32 0`.

use depan_ir::{BlockId, CastOp, Flags, GepStep, LoopId, Op, ValueId};
use smallvec::SmallVec;

use super::{Arithmetic, Code};

/// How many values are listed as passing poison on to one.
const MAX_SOURCES: usize = 32;

/// How a value takes poison from its operands.
pub(crate) enum Link<'a> {
    /// From every operand.
    Arithmetic(Arithmetic),
    /// From the base and all indices.
    Gep { flags: Flags, base: ValueId, steps: &'a [GepStep] },
    /// From the pointer that is converted.
    PtrToInt(ValueId),
    /// From the input that was taken, by which this loop was entered or went round.
    Header(LoopId),
    /// From the input that was taken.
    Merge(&'a [(BlockId, ValueId)]),
    /// From the arm that was selected.
    Select([ValueId; 2]),
}

impl<'a> Code<'a> {
    /// The last link of the chain into a value, or `None` where chains end.
    #[inline]
    pub(crate) fn link(&self, value: ValueId) -> Option<Link<'a>> {
        match self.function[value].op {
            Op::Gep { flags, base, ref steps, .. } => Some(Link::Gep { flags, base, steps }),
            Op::Cast { op: CastOp::PtrToInt, value, .. } => Some(Link::PtrToInt(value)),
            Op::Select { if_true, if_false, .. } => Some(Link::Select([if_true, if_false])),
            Op::Phi(ref inputs) if inputs.len() != 1 => {
                Some(self.loop_headed_by(value).map_or(Link::Merge(inputs), Link::Header))
            }
            _ => self.matched(value).map(Link::Arithmetic),
        }
    }

    /// A value and the nearest others that would make it poison, also through comparisons and any cast.
    pub(crate) fn poison_sources(&self, value: ValueId) -> impl Iterator<Item = ValueId> + use<> {
        let mut sources = vec![value];
        let mut next = 0;
        while next < sources.len().min(MAX_SOURCES) {
            let op = &self.function[sources[next]].op;
            if matches!(op, Op::Binary { .. } | Op::Cast { .. } | Op::ICmp { .. } | Op::Gep { .. }) {
                let fresh: Vec<_> = op.operands().into_iter().filter(|operand| !sources.contains(operand)).collect();
                sources.extend(fresh);
            }
            next += 1;
        }
        sources.into_iter().take(MAX_SOURCES)
    }
}

/// The ways round a loop from one of its header phis back to itself.
#[derive(Clone, Copy)]
pub(crate) struct Cycle<'c> {
    pub code: &'c Code<'c>,
    pub phi: ValueId,
    pub id: LoopId,
}

/// What one client makes of the links of a [`Cycle`]. `None` breaks the chain.
pub(crate) trait CycleReader {
    /// What is known of the difference between a value and the phi.
    type Gain;

    /// The gain of the phi itself.
    fn at_phi(&self) -> Option<Self::Gain>;

    /// Whether to look at a value that is `depth` links from the backedge.
    fn enters(&mut self, value: ValueId, depth: u32) -> bool;

    /// The inputs of a merge that an iteration may take.
    fn taken(&mut self, merge: ValueId, inputs: &[(BlockId, ValueId)]) -> Option<SmallVec<[ValueId; 2]>>;

    /// The gain that holds whichever of two ways is taken.
    fn on_both(first: Self::Gain, second: Self::Gain) -> Option<Self::Gain>;

    /// The gain through arithmetic, a GEP or an inner loop. Its operands are at `depth`.
    fn through(&mut self, value: ValueId, link: Link<'_>, depth: u32) -> Option<Self::Gain>;
}

impl Cycle<'_> {
    /// What the phi gains on every backedge.
    pub fn step<R: CycleReader>(self, reader: &mut R) -> Option<R::Gain> {
        let inputs = self.code.backedge_inputs(self.phi, self.id);
        self.on_all(reader, inputs.iter().map(|&(_, input)| input), 0)
    }

    /// What `value` has gained since the phi, on every way that leads to it.
    pub fn gain<R: CycleReader>(self, reader: &mut R, value: ValueId, depth: u32) -> Option<R::Gain> {
        if value == self.phi {
            return reader.at_phi();
        }
        if !reader.enters(value, depth) {
            return None;
        }
        match self.code.link(value)? {
            Link::Arithmetic(Arithmetic::Copy(source)) => self.gain(reader, source, depth + 1),
            Link::Merge(inputs) => {
                let taken = reader.taken(value, inputs)?;
                self.on_all(reader, taken.into_iter(), depth + 1)
            }
            Link::Select(arms) => self.on_all(reader, arms.into_iter(), depth + 1),
            // Another phi of the loop may have been poison while this one was not.
            Link::Header(id) if id == self.id => None,
            link => reader.through(value, link, depth + 1),
        }
    }

    fn on_all<R: CycleReader>(
        self,
        reader: &mut R,
        mut values: impl Iterator<Item = ValueId>,
        depth: u32,
    ) -> Option<R::Gain> {
        let first = self.gain(reader, values.next()?, depth)?;
        values.try_fold(first, |so_far, value| R::on_both(so_far, self.gain(reader, value, depth)?))
    }
}
