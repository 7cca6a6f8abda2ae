//! Which test gave the answer at each level of a pair. It is recorded where the test is made, for explanations.

use depan_scev::Source;

/// A way to find the vectors of one level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Test {
    /// An alias scope or a TBAA tag separates the instances of this level.
    Aliasing,
    /// Neither can run before the other.
    ControlFlow,
    /// The conditions under which the two run contradict each other.
    Guards,
    /// The base may differ between the instances, so the offsets say nothing.
    ChangingBase,
    /// One of them has the size zero.
    NoBytes,
    /// The offsets differ by a constant.
    ConstantGap,
    /// The GCD test: no multiple of the strides closes the gap between the offsets.
    Divisibility,
    /// The ranges of two subscripts or offsets miss each other.
    Ranges,
    /// The strong SIV test: equal strides leave one distance for each subscript.
    EqualStrides,
    /// An index is data that can take one access wherever the other is.
    FreeIndex,
    /// The integer system of the level. [Examples](super::examples) may have solved it without its being written.
    Solver {
        /// Whether it compared subscripts, and not flat offsets.
        by_subscripts: bool,
        /// Why the offsets do not wrap round the address space, if the core has shown that.
        no_wrap: Option<Source>,
    },
    /// No steps were left for a test.
    OutOfSteps,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Decision {
    pub level: usize,
    pub test: Test,
}
