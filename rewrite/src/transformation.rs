//! What is done to the loops of one function. `selection` makes these records, and `writer` carries them out.

use depan_ir::{LoopId, ValueId};

use crate::guard::Guard;
use crate::independence::AliasScope;
use crate::order::ReorderedBlock;
use crate::version::Version;

/// All that is done to one function.
#[derive(Default)]
pub(crate) struct Changes {
    /// At most one for each loop, in the order of the loops' ids.
    pub transformations: Vec<Transformation>,
    /// The guards that choose between a transformed nest and a plain copy of the whole nest.
    pub bypasses: Vec<Guard>,
}

/// What is done to one loop.
pub(crate) struct Transformation {
    pub loop_id: LoopId,
    /// The guard under which the annotation and the new order are valid. `None` if they always are.
    pub version: Option<Version>,
    /// The loop that gets a second copy if there is a version: this loop, or a nest around it.
    pub cloned_loop: LoopId,
    pub annotation: Annotation,
    pub reordered_blocks: Vec<ReorderedBlock>,
    /// Whether LLVM is expected to do less well without the transformation.
    pub helps_llvm: bool,
}

/// The metadata that tells LLVM which accesses of a loop are independent.
pub(crate) enum Annotation {
    None,
    /// The loop carries no dependence between these instructions, which are all that touch memory.
    ParallelAccesses(Vec<ValueId>),
    AliasScopes(Vec<AliasScope>),
}

impl Transformation {
    /// A transformation that only adds an annotation.
    pub fn new(loop_id: LoopId, annotation: Annotation) -> Self {
        Self {
            loop_id,
            version: None,
            cloned_loop: loop_id,
            annotation,
            reordered_blocks: Vec::new(),
            helps_llvm: true,
        }
    }

    pub fn is_versioned(&self) -> bool {
        self.version.is_some()
    }

    pub fn has_alias_scopes(&self) -> bool {
        matches!(self.annotation, Annotation::AliasScopes(_))
    }

    /// Whether instructions are added or moved. Alias scopes need a call that declares them.
    pub fn changes_code(&self) -> bool {
        self.is_versioned() || self.has_alias_scopes() || !self.reordered_blocks.is_empty()
    }
}
