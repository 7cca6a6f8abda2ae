//! The terms that have been written for a function's values. Many checks on one loop name the same few values.

use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;

use crate::{MetadataId, ValueId};

/// All that the term of a value depends on, besides the function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Viewpoint {
    pub at: ValueId,
    /// The inlined copies whose variables may be named, best first. One term has those of one only.
    pub frames: Vec<Option<MetadataId>>,
    /// Whether a variable that is never seen to have another value counts, even where the optimizer has lost track of it.
    pub is_lenient: bool,
}

#[derive(Debug, Default)]
pub(crate) struct WrittenTerms(Mutex<FxHashMap<(Viewpoint, ValueId), Option<String>>>);

impl WrittenTerms {
    pub fn get_or_write(
        &self,
        from: &Viewpoint,
        value: ValueId,
        write: impl FnOnce() -> Option<String>,
    ) -> Option<String> {
        let mut terms = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        terms.entry((from.clone(), value)).or_insert_with(write).clone()
    }
}

/// A function is copied in order to be changed, so the copy starts with none.
impl Clone for WrittenTerms {
    fn clone(&self) -> Self {
        Self::default()
    }
}
