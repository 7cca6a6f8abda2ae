//! A module together with its text.

use crate::{Module, ParseError};

self_cell::self_cell! {
    struct TextAndModule {
        owner: String,
        #[covariant]
        dependent: Module,
    }
}

/// A [`Module`] that owns the text which it borrows from, so it can be returned, stored, or sent to another thread.
///
/// ```
/// let owned = depan_ir::OwnedModule::parse(format!("define void @f{}() {{ ret void }}", 1))?;
/// let worker = std::thread::spawn(move || owned.module().functions[0].name.to_string());
/// assert_eq!(worker.join().unwrap(), "f1");
/// # Ok::<(), depan_ir::ParseError>(())
/// ```
pub struct OwnedModule(TextAndModule);

impl OwnedModule {
    /// Reads `text` as [`parse`](crate::parse) does, and keeps it.
    ///
    /// # Errors
    ///
    /// Those of [`parse`](crate::parse).
    pub fn parse(text: impl Into<String>) -> Result<Self, ParseError> {
        TextAndModule::try_new(text.into(), |text| crate::parse(text)).map(Self)
    }

    /// The module.
    pub fn module(&self) -> &Module<'_> {
        self.0.borrow_dependent()
    }

    /// The text that it was read from.
    pub fn text(&self) -> &str {
        self.0.borrow_owner()
    }
}

impl std::fmt::Debug for OwnedModule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.module().fmt(f)
    }
}
