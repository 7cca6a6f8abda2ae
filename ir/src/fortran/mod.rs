//! What Fortran promises, and flang does not write into the IR.

mod descriptors;
mod flags;
mod runtime;
mod temporaries;

pub use descriptors::{DescriptorField, Section};
pub use runtime::RuntimeCall;
pub(crate) use temporaries::forward_fields;

use crate::{MetadataOperand, Module};

impl Module<'_> {
    /// Whether flang has written it.
    pub fn is_from_flang(&self) -> bool {
        let mut idents = self.named_metadata("llvm.ident").iter().filter_map(|&node| self.metadata(node)).peekable();
        idents.peek().is_some()
            && idents.all(|ident| matches!(ident, [MetadataOperand::Str(name)] if name.contains("flang")))
    }
}

/// Gives the functions of a module from flang the flags and attributes that Fortran's rules justify.
pub(crate) fn add_promises(module: &mut Module<'_>) {
    if !module.is_from_flang() {
        return;
    }
    for function in &mut module.functions {
        flags::add(function);
        if function.is_unoptimized() {
            forward_fields(function);
        }
        runtime::add_attributes(function);
    }
}
