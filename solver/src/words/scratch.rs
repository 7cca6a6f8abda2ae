//! Tableaus that a thread uses again, whose storage spares queries from allocating.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

use super::Tableau;

thread_local! {
    #[allow(clippy::vec_box, reason = "a tableau is too large to move for each query")]
    static SPARE: RefCell<Vec<Box<Tableau>>> = const { RefCell::new(Vec::new()) };
}

/// A tableau in any state, which goes back to its thread when it is dropped.
pub(crate) struct Scratch(Option<Box<Tableau>>);

impl Scratch {
    pub fn take() -> Scratch {
        Scratch(Some(SPARE.with_borrow_mut(Vec::pop).unwrap_or_default()))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // The thread may be ending.
        let _ = SPARE.try_with(|spare| spare.borrow_mut().extend(self.0.take()));
    }
}

impl Deref for Scratch {
    type Target = Tableau;

    fn deref(&self) -> &Tableau {
        self.0.as_deref().expect("it is taken only on drop")
    }
}

impl DerefMut for Scratch {
    fn deref_mut(&mut self) -> &mut Tableau {
        self.0.as_deref_mut().expect("it is taken only on drop")
    }
}
