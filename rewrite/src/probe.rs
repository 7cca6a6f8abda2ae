//! The probe: a function of the user's that is told which form of a loop or nest is about to run.

use depan_ir::text::{Edits, tokens};
use depan_ir::{GlobalKind, Module};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::listing::ModuleText;

/// The attributes of a function that a call of the probe may make false. `memory` has arguments.
const PROMISES: &str = "memory readnone readonly writeonly argmemonly inaccessiblememonly inaccessiblemem_or_argmemonly \
    nofree nosync nocallback norecurse speculatable";

/// Fails with the reason if a module cannot call `void name(int)`.
pub fn check_probe(module: &Module<'_>, name: &str) -> Result<(), String> {
    let is_variable = |kind| matches!(kind, GlobalKind::Variable { .. });
    if name.starts_with("llvm.") {
        Err(format!("the probe `{name}` has the name of an intrinsic"))
    } else if module.globals.iter().any(|global| global.name == name && is_variable(global.kind)) {
        Err(format!("the probe `{name}` is a variable, and not a function"))
    } else {
        Ok(())
    }
}

/// Takes from each defined function what was inferred without the probe. LLVM infers again what is still true.
pub(crate) fn retract_promises<'s>(source: &ModuleText<'_, 's>, edits: &mut Edits<'s>) {
    let headers =
        source.module.functions.iter().map(|function| &function.text[..function.text.len() - function.body.len()]);
    let groups: FxHashSet<_> =
        headers.flat_map(tokens).map(|token| token.text).filter(|text| text.starts_with('#')).collect();
    let mut words = tokens(source.text).map(|token| token.text).peekable();
    while words.contains(&"attributes") {
        if !words.next().is_some_and(|group| groups.contains(group)) {
            continue;
        }
        while let Some(word) = words.next_if(|&word| word != "}") {
            if PROMISES.split(' ').contains(&word) {
                edits.replace(word, "");
            }
            if word == "memory" {
                words.by_ref().take_while_inclusive(|&word| word != ")").for_each(|word| edits.replace(word, ""));
            }
        }
    }
}
