//! What the modules of a link define between them, and whether that is a whole program.
//!
//! # Why a whole program has no other callers
//!
//! Code runs only if `main` leads to it, by a name or through a pointer that some name gave. Each name that the modules use
//! is defined by one of them or by a [language's own library](super::library), which knows none of the program's names.
//! So no other file is reached: neither by a call, nor by an address that is only taken, nor through a variable that holds
//! pointers to functions.

use rustc_hash::FxHashSet;

use super::library::{is_library_symbol, loads_code};
use crate::module::{Definition, Linkage};
use crate::{Global, GlobalId, GlobalKind, Module, Op};

/// Why modules that define `main` are not the whole program.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
#[non_exhaustive]
pub enum Gap {
    /// The modules use this symbol, and neither they nor a language's own library define it.
    #[error("no input defines `{0}`")]
    Undefined(String),
    /// The modules have only a `weak` definition of this symbol, which is there to be overridden.
    #[error("`{0}` is weak, so another file may define it")]
    Weak(String),
    /// The modules use this function, which loads code or looks it up by name.
    #[error("`{0}` may bring in other code")]
    Loader(String),
}

/// What shows that there is more to a program than `modules`, in order. It is empty if none of them defines `main`.
pub fn gaps(modules: &[Module<'_>]) -> Vec<Gap> {
    if !has_main(modules) {
        return Vec::new();
    }
    let defined = names_where(modules, |global| global.definition == Definition::Present);
    let weak = names_where(modules, |global| global.definition == Definition::Weak);
    let gap = |&name: &&str| {
        if loads_code(name) {
            Some(Gap::Loader(name.into()))
        } else if weak.contains(name) {
            Some(Gap::Weak(name.into()))
        } else if is_library_symbol(name) {
            None
        } else {
            Some(Gap::Undefined(name.into()))
        }
    };
    let mut gaps: Vec<Gap> = names_where(modules, |_| true).difference(&defined).filter_map(gap).collect();
    gaps.sort_unstable();
    gaps
}

pub(super) fn is_whole_program(modules: &[Module<'_>]) -> bool {
    has_main(modules) && gaps(modules).is_empty()
}

fn has_main(modules: &[Module<'_>]) -> bool {
    modules.iter().flat_map(|module| &module.functions).any(|function| function.name == "main")
}

/// The names of the globals that pass a test, among those that other files can name.
fn names_where<'m>(modules: &'m [Module<'_>], test: impl Fn(&Global<'_>) -> bool) -> FxHashSet<&'m str> {
    let globals = modules.iter().flat_map(|module| &module.globals);
    globals.filter(|global| global.linkage != Linkage::Local && test(global)).map(|global| &*global.name).collect()
}

/// The words of all assembly code, which can call a function by its name.
pub(super) fn words_of_assembly<'s>(modules: &[Module<'s>]) -> FxHashSet<&'s str> {
    let mut texts = Vec::new();
    for module in modules {
        texts.extend(&module.assembly);
        for function in &module.functions {
            let is_assembly =
                |op: &Op<'_>| matches!(op, Op::Call(call) if matches!(function[call.callee].op, Op::Constant { .. }));
            let calls = function.values.iter().filter(|value| is_assembly(&value.op));
            texts.extend(calls.filter_map(|call| call.text.split('"').nth(1)));
        }
    }
    texts.into_iter().flat_map(words).collect()
}

/// The names in a string, in which a tab is written `\09`.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut pieces = text.split('\\');
    let first = pieces.next();
    let unescaped = first.into_iter().chain(pieces.filter_map(|piece| piece.get(2..)));
    unescaped.flat_map(|piece| piece.split(|letter: char| !letter.is_alphanumeric() && letter != '_'))
}

/// Takes a variable for an alias if it is only declared and the modules' assembly names it, as in `.set h, g`.
pub(crate) fn note_aliases_in_assembly(modules: &mut [Module<'_>]) {
    let named: FxHashSet<&str> =
        modules.iter().flat_map(|module| &module.assembly).flat_map(|&text| words(text)).collect();
    for global in modules.iter_mut().flat_map(|module| &mut module.globals) {
        let is_declared = matches!(global.kind, GlobalKind::Variable { .. }) && global.definition == Definition::Absent;
        if is_declared && named.contains(&*global.name) {
            global.kind = GlobalKind::Alias;
        }
    }
}

/// Tells each module which of its declarations another one defines, and which of its variables are aliases there.
pub(super) fn share_definitions(modules: &mut [Module<'_>]) {
    note_aliases_in_assembly(modules);
    let to_owned = |names: FxHashSet<&str>| names.into_iter().map(String::from).collect::<FxHashSet<_>>();
    let defined = to_owned(names_where(modules, |global| global.definition != Definition::Absent));
    let aliases = to_owned(names_where(modules, |global| global.kind == GlobalKind::Alias));
    let globals = modules.iter_mut().flat_map(|module| &mut module.globals);
    for global in globals.filter(|global| global.linkage != Linkage::Local) {
        global.is_linked_to_definition = defined.contains(&*global.name);
        if matches!(global.kind, GlobalKind::Variable { .. }) && aliases.contains(&*global.name) {
            global.kind = GlobalKind::Alias;
        }
    }
}

impl Module<'_> {
    /// Whether only this module's instructions can name a global.
    pub fn is_named_only_by_instructions(&self, id: GlobalId) -> bool {
        self[id].linkage == Linkage::Local && !self[id].is_in_data
    }

    /// Whether a global belongs to a file of the program that is not in view. That is not so if this module defines it,
    /// or a module that was [linked](crate::link) with this one, or a language's own library.
    pub fn is_missing(&self, id: GlobalId) -> bool {
        let global = &self[id];
        global.definition == Definition::Absent && !global.is_linked_to_definition && !is_library_symbol(&global.name)
    }
}
