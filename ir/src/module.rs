//! A module: its data layout, globals and function bodies.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::metadata::MetadataTable;
use crate::{DataLayout, Function, GlobalId, MetadataId, MetadataOperand};

/// What a global is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GlobalKind {
    /// A variable: an object of its own, unless it `is_unsized`.
    #[non_exhaustive]
    Variable {
        /// Whether it is marked `constant`.
        constant: bool,
        /// Its size in bytes, if this module has its final definition.
        size: Option<u64>,
        /// Whether it is only declared, with a type of no bytes. That is how CUDA's dynamic shared memory and the
        /// symbols of a linker script are named, and several such names may be one object.
        is_unsized: bool,
    },
    /// A function.
    Function,
    /// An `alias` or `ifunc`, which may stand for any other global. After a [link](crate::link), so is a variable that
    /// another module defines as one.
    Alias,
}

/// A named object of the module.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Global<'s> {
    /// Its name without `@`, quotes or escapes.
    pub name: Cow<'s, str>,
    /// What it is.
    pub kind: GlobalKind,
    /// Its `!dbg` attachment.
    pub debug_info: Option<MetadataId>,
    /// Further `!dbg` attachments, such as a common block has for its members.
    pub(crate) more_debug_info: Vec<MetadataId>,
    /// Whether each thread has a copy of its own.
    pub is_thread_local: bool,
    pub(crate) linkage: Linkage,
    pub(crate) definition: Definition,
    /// Whether it is defined by one of the modules that were linked.
    pub(crate) is_linked_to_definition: bool,
    /// Whether anything but an instruction names it, as an initializer does.
    pub(crate) is_in_data: bool,
    /// Its position among the functions with a body.
    pub(crate) body: Option<usize>,
    /// The position of the module that it was imported from, among those that were linked.
    pub(crate) home: Option<usize>,
    /// The text of a variable's type, and its size.
    pub(crate) contents: Option<(&'s str, u64)>,
}

impl<'s> Global<'s> {
    pub(crate) fn new(name: Cow<'s, str>, kind: GlobalKind, linkage: Linkage) -> Self {
        Self {
            name,
            kind,
            debug_info: None,
            more_debug_info: Vec::new(),
            is_thread_local: false,
            linkage,
            definition: Definition::Absent,
            is_linked_to_definition: false,
            is_in_data: false,
            body: None,
            home: None,
            contents: None,
        }
    }

    /// What tells it from the other globals of a program, if it is in the module at this position.
    pub(crate) fn identity(&self, module: usize) -> (Option<usize>, &str) {
        ((self.linkage == Linkage::Local).then(|| self.home.unwrap_or(module)), &self.name)
    }
}

/// What other files can do with a global.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Linkage {
    /// Other files cannot name the global.
    Local,
    External,
    /// Other files may define it too, from the same source. That may have been optimized to other accesses there.
    SameSource,
    /// Other files may define it in any way.
    Replaceable,
}

impl Linkage {
    pub fn of_word(word: &str) -> Option<Linkage> {
        match word {
            "private" | "internal" => Some(Linkage::Local),
            "weak_odr" | "linkonce_odr" | "available_externally" => Some(Linkage::SameSource),
            "weak" | "linkonce" | "extern_weak" => Some(Linkage::Replaceable),
            _ => None,
        }
    }
}

/// Whether the module that names a global also defines it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Definition {
    Absent,
    /// The module has a definition that is there to be overridden.
    Weak,
    Present,
}

impl Definition {
    /// The definition of a global with a body or an initializer, whose text starts with this word.
    pub fn of_word(word: &str) -> Definition {
        match word {
            // Such a body is only a copy of the one that runs.
            "available_externally" => Definition::Absent,
            "weak" => Definition::Weak,
            _ => Definition::Present,
        }
    }
}

/// A place in the source program, from debug information.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location<'s> {
    /// The file name as the compiler recorded it.
    pub file: Cow<'s, str>,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1; 0 if unknown.
    pub column: u32,
}

/// A parsed module. It borrows from the text that it was read from.
#[derive(Debug)]
#[non_exhaustive]
pub struct Module<'s> {
    /// Its data layout.
    pub layout: DataLayout,
    /// Its variables, functions and aliases.
    pub globals: Vec<Global<'s>>,
    /// The functions that have a body, in text order.
    pub functions: Vec<Function<'s>>,
    pub(crate) metadata: Arc<MetadataTable<'s>>,
    /// The bodies that [`link`](crate::link) found for its declarations, in terms of its own globals.
    pub(crate) imported: FxHashMap<GlobalId, Function<'s>>,
    pub(crate) is_linked: bool,
    /// The strings of its `module asm`.
    pub(crate) assembly: Vec<&'s str>,
    /// The functions that end the program.
    pub(crate) enders: OnceLock<FxHashSet<GlobalId>>,
}

impl<'s> Module<'s> {
    /// The elements of a node written `!{...}`; `None` for any other node.
    pub fn metadata(&self, id: MetadataId) -> Option<&[MetadataOperand<'s>]> {
        self.metadata.tuple(id)
    }

    /// The text of a node, from the `!` that opens it.
    pub fn metadata_text(&self, id: MetadataId) -> Option<&'s str> {
        Some(self.metadata.node(id)?.text)
    }

    /// A number from which on no node has been defined.
    pub fn unused_metadata_id(&self) -> MetadataId {
        MetadataId::new(self.metadata.nodes.last().map_or(0, |last| last.id.index() + 1))
    }

    /// The nodes listed under `name`, which is given without its `!`.
    pub fn named_metadata(&self, name: &str) -> &[MetadataId] {
        self.metadata.named.get(name).map_or(&[], Vec::as_slice)
    }

    /// Whether other threads may touch what its `noalias` arguments lead to. Flang marks dummy arguments so, and OpenMP
    /// still lets all threads of a team pass the same array.
    pub fn shares_noalias_arguments(&self) -> bool {
        let nodes = |name| self.named_metadata(name).iter().filter_map(|&node| self.metadata(node));
        nodes("llvm.module.flags").any(|flag| matches!(flag, [_, MetadataOperand::Str("openmp"), _]))
            && nodes("llvm.ident").any(|ident| matches!(ident, [MetadataOperand::Str(name)] if name.contains("flang")))
    }

    /// Whether a TBAA tag is that of the pointer by which a `std::vector` with the standard allocator holds its elements.
    pub fn is_start_of_vector(&self, tag: MetadataId) -> bool {
        let Some(&[MetadataOperand::Node(base), _, MetadataOperand::Int(0), ..]) = self.metadata(tag) else {
            return false;
        };
        let Some(&[MetadataOperand::Str(name), ..]) = self.metadata(base) else { return false };
        let in_libstdcxx =
            name.starts_with("_ZTSNSt12_Vector_baseI") && name.ends_with("_Vector_impl_dataE") && name.contains("SaI");
        in_libstdcxx || name.starts_with("_ZTSNSt3__16vectorI") && name.contains("NS_9allocatorI")
    }
}

impl<'s> std::ops::Index<GlobalId> for Module<'s> {
    type Output = Global<'s>;

    fn index(&self, id: GlobalId) -> &Global<'s> {
        &self.globals[id.index()]
    }
}
