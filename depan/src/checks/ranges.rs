//! The bytes that accesses touch in all iterations of a loop together.

use depan_ir::{LoopId, ValueId};
use depan_scev::symbolic::Wraparound;
use depan_scev::{Context, End, Poly, Scev};

use super::extremes::{extremes, keep_extreme};

/// The two ends of some bytes, as offsets from a base. They start at the least of the first list, and stop before the
/// greatest of the second. An end is a list since it may not be known which is extreme, as of `4*n` and `4*m`.
pub(crate) type Ends = [Vec<Poly>; 2];

/// Ends that hold throughout one entry to a loop, for an access that touches the offsets from `first` to before `end`.
pub(super) fn ends_throughout(
    scev: &Scev<'_>,
    context: &Context,
    first: &Poly,
    end: &Poly,
    within: LoopId,
) -> Option<Ends> {
    Some([extremes(scev, context, first, End::Min, within)?, extremes(scev, context, end, End::Max, within)?])
}

/// Bytes that include all that some accesses through one base touch in one entry to a loop.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct ByteRange {
    pub base: ValueId,
    pub ends: Ends,
    pub wraparound: Wraparound,
}

impl ByteRange {
    /// Widens the range to include more bytes from the same base.
    pub fn include(&mut self, [firsts, ends]: &Ends, wraparound: Wraparound) {
        let [known_firsts, known_ends] = &mut self.ends;
        for first in firsts {
            keep_extreme(known_firsts, first.clone(), End::Min);
        }
        for end in ends {
            keep_extreme(known_ends, end.clone(), End::Max);
        }
        self.wraparound = self.wraparound.join(wraparound);
    }
}
