//! Tableaus that a thread uses again, whose storage spares queries from allocating.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

use super::Tableau;

thread_local! {
    static SPARE: RefCell<Vec<Tableau>> = const { RefCell::new(Vec::new()) };
}

/// A tableau in any state, which goes back to its thread when it is dropped.
pub(crate) struct Scratch(Tableau);

impl Scratch {
    pub fn take() -> Scratch {
        Scratch(SPARE.with_borrow_mut(Vec::pop).unwrap_or_default())
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // The thread may be ending.
        let _ = SPARE.try_with(|spare| spare.borrow_mut().push(std::mem::take(&mut self.0)));
    }
}

impl Deref for Scratch {
    type Target = Tableau;

    fn deref(&self) -> &Tableau {
        &self.0
    }
}

impl DerefMut for Scratch {
    fn deref_mut(&mut self) -> &mut Tableau {
        &mut self.0
    }
}
