//! What intrinsics and C library functions do, known by name. Unoptimized IR has few attributes to say it.

use std::cell::RefCell;

use depan_ir::{Call, Function, GlobalId, GlobalKind, Module, Op, PromiseFlags, Type};
use rustc_hash::FxHashMap;

/// A callee whose behaviour is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Known {
    /// Informs the optimizer and does nothing.
    Marker,
    /// Returns a pointer based on its first argument, and does nothing else.
    Forward,
    /// `(destination, source, length, ...)`
    Copy,
    /// `(destination, byte, length, ...)`
    Fill,
    /// Reads some lanes at its first argument.
    MaskedLoad,
    /// Writes some lanes of its first argument at its second.
    MaskedStore,
    /// Reads through the vector of pointers in its first argument.
    Gather,
    /// Writes through the vector of pointers in its second argument.
    Scatter,
    /// Returns a new object.
    Allocate,
    /// Ends the object in its first argument.
    Free,
    /// Computes with numbers, and may set `errno`.
    Math,
}

const INTRINSICS: &[(&str, Known)] = &[
    ("assume", Known::Marker),
    ("dbg", Known::Marker),
    ("lifetime", Known::Marker),
    ("invariant", Known::Marker),
    ("experimental.noalias.scope.decl", Known::Marker),
    ("sideeffect", Known::Marker),
    ("pseudoprobe", Known::Marker),
    ("donothing", Known::Marker),
    ("fake.use", Known::Marker),
    ("prefetch", Known::Marker),
    ("var.annotation", Known::Marker),
    ("codeview.annotation", Known::Marker),
    ("objectsize", Known::Marker),
    ("stacksave", Known::Marker),
    ("stackrestore", Known::Marker),
    ("ptrmask", Known::Forward),
    ("ptr.annotation", Known::Forward),
    ("launder.invariant.group", Known::Forward),
    ("strip.invariant.group", Known::Forward),
    ("threadlocal.address", Known::Forward),
    ("memcpy", Known::Copy),
    ("memmove", Known::Copy),
    ("memset", Known::Fill),
    ("masked.load", Known::MaskedLoad),
    ("masked.expandload", Known::MaskedLoad),
    ("masked.store", Known::MaskedStore),
    ("masked.compressstore", Known::MaskedStore),
    ("masked.gather", Known::Gather),
    ("masked.scatter", Known::Scatter),
];

/// They touch only the bytes behind their arguments, with plain accesses. LLVM does not mark them `nosync`.
const STRING_FUNCTIONS: &str = "bcmp bcopy bzero memccpy memchr memcmp mempcpy memrchr stpcpy stpncpy strcasecmp strcat \
    strchr strcmp strcpy strcspn strlen strncasecmp strncat strncmp strncpy strnlen strpbrk strrchr strspn strstr wcslen";

/// Recognizes the calls of one function.
pub(super) struct Library<'a, 's> {
    module: &'a Module<'s>,
    function: &'a Function<'s>,
    /// Whether the module has a body for each callee asked about.
    defined: RefCell<FxHashMap<GlobalId, bool>>,
}

impl<'a, 's> Library<'a, 's> {
    pub fn new(module: &'a Module<'s>, function: &'a Function<'s>) -> Self {
        Self { module, function, defined: RefCell::default() }
    }

    /// What `call` does, if its name and operands say so. The operands that [`Known`] names are present.
    pub fn recognize(&self, call: &Call<'_>) -> Option<Known> {
        let name = call.callee_name?;
        if let Some(intrinsic) = call.intrinsic() {
            let in_family = |family| {
                intrinsic.strip_prefix(family).is_some_and(|rest: &str| rest.is_empty() || rest.starts_with('.'))
            };
            let &(_, known) = INTRINSICS.iter().find(|&&(family, _)| in_family(family))?;
            return self.fits(known, call).then_some(known);
        }
        let known = match name {
            "memcpy" | "memmove" => Known::Copy,
            "memset" => Known::Fill,
            "malloc" | "calloc" | "aligned_alloc" => Known::Allocate,
            "free" => Known::Free,
            _ if call.args.first().is_some_and(|&arg| matches!(self.function[arg].ty, Type::Float(_)))
                && depan_ir::is_math_function(name) =>
            {
                Known::Math
            }
            _ => return None,
        };
        (self.fits(known, call) && self.is_builtin(call)).then_some(known)
    }

    /// Whether a call that is not [recognized](Self::recognize) may synchronize with another thread. That takes memory
    /// which both can reach.
    pub fn may_synchronize(&self, call: &Call<'_>) -> bool {
        let memory = call.attributes.memory;
        let is_string_function = |name| STRING_FUNCTIONS.split(' ').any(|known| known == name) && self.is_builtin(call);
        !(call.attributes.flags.contains(PromiseFlags::NO_SYNC)
            || (memory.arguments | memory.inaccessible | memory.other).is_empty()
            || call.callee_name.is_some_and(is_string_function))
    }

    fn is_builtin(&self, call: &Call<'_>) -> bool {
        !(call.attributes.flags | self.function.attributes.flags).contains(PromiseFlags::NO_BUILTIN)
            && !self.is_defined_here(call)
    }

    fn is_defined_here(&self, call: &Call<'_>) -> bool {
        let Op::Global(global) = self.function[call.callee].op else { return true };
        if self.module[global].kind != GlobalKind::Function {
            return true;
        }
        let has_body = || self.module.functions.iter().any(|defined| defined.global == global);
        *self.defined.borrow_mut().entry(global).or_insert_with(has_body)
    }

    fn fits(&self, known: Known, call: &Call<'_>) -> bool {
        use Type::{Float, Int, Ptr, Vector};
        let types: smallvec::SmallVec<[Type; 4]> = call.args.iter().take(4).map(|&arg| self.function[arg].ty).collect();
        match known {
            Known::Marker => true,
            Known::Forward | Known::MaskedLoad => matches!(types[..], [Ptr(_), ..]),
            Known::Copy => matches!(types[..], [Ptr(_), Ptr(_), Int(_), ..]),
            Known::Fill => matches!(types[..], [Ptr(_), Int(_), Int(_), ..]),
            Known::MaskedStore => matches!(types[..], [_, Ptr(_), ..]),
            Known::Gather => matches!(types[..], [Vector { .. }, ..]),
            Known::Scatter => matches!(types[..], [_, Vector { .. }, ..]),
            Known::Allocate => matches!(types[..], [Int(_)] | [Int(_), Int(_)]),
            Known::Free => matches!(types[..], [Ptr(_)]),
            Known::Math => {
                matches!(types[..], [Float(_)] | [Float(_), Float(_) | Int(_)] | [Float(_), Float(_), Float(_)])
            }
        }
    }
}
