//! Writes what depan proves into the text of a module, so that LLVM's vectorizer can use it.
//!
//! ```
//! // for (long i = 0; i < 64; i++) a[i] = a[i + 64];
//! let text = "
//!     define void @halve(ptr %a) {
//!     entry:
//!       br label %loop
//!     loop:
//!       %i = phi i64 [ 0, %entry ], [ %next, %loop ]
//!       %to = getelementptr i8, ptr %a, i64 %i
//!       %from = getelementptr i8, ptr %to, i64 64
//!       %x = load i8, ptr %from
//!       store i8 %x, ptr %to
//!       %next = add i64 %i, 1
//!       %more = icmp ult i64 %next, 64
//!       br i1 %more, label %loop, label %done
//!     done:
//!       ret void
//!     }";
//! let module = depan::ir::parse(text)?;
//! let (edits, summary) = depan_rewrite::annotate(text, &module, &[&module.functions[0]], &Default::default());
//! assert_eq!((summary.parallel, summary.versioned), (1, 0));
//! assert!(edits.apply().contains("llvm.loop.parallel_accesses"));
//! # Ok::<(), depan::ir::ParseError>(())
//! ```
//!
//! The work has two steps. `selection` chooses a `Transformation` for each loop, and `writer` turns the transformations
//! into edits of the text. [`Planner`] is the other front of this crate: it transforms whole nests, and its new loops get the
//! same promises.
//!
//! # Why each promise is true
//!
//! An annotation is a promise to LLVM, which relies on it without a check.
//!
//! **`llvm.loop.parallel_accesses`** says that no two iterations of one entry to the loop conflict through the accesses
//! of a group. It is written only where the loop carries no dependence at all, or in a copy that runs only once checks
//! have ruled out each carried dependence. A long distance or a forward dependence would let LLVM's lanes run correctly
//! today, but the promise would be false. Memory counts as the text has it:
//!
//! - A stack slot that depan promoted is still memory, so a loop that stores to one gets no promise.
//! - An inliner hands the groups of a call to its callee's accesses, and moves the callee's stack objects out of the loop,
//!   where all iterations share them. The same may happen to an `alloca` in the loop. So a loop with either gets none.
//! - The promise says nothing of whether a load can fault. LLVM 14 and later mask a conditional load all the same.
//!
//! A true promise can still mislead, so a loop in which one of these could happen gets none:
//!
//! - LLVM takes it to cover one iteration too when it joins strided accesses into a wide one, and moves a load above a store
//!   that it depends on.
//! - Rotation moves what precedes an exit into the iteration before, and keeps the promise. A dependence across that exit is
//!   then carried.
//! - The folding of an empty latch hands the promise of an outer loop to an inner one.
//!
//! **Alias scopes** say that two accesses never meet while one instance of the scope lasts. Each scope is declared on
//! entry to its loop, and separates accesses that have no dependence within one entry. Without the declaration it would
//! also speak of two calls, once the function is inlined into a loop. LLVM's value numbering overlooks a declaration, and would
//! take a load past the stores of the entry before. So a fence precedes each.
//!
//! **A versioned loop** has two copies that both do what the loop did. Its checks cannot fault, and only choose the copy.
//! They may run once for a whole nest, in a form that implies them on each entry. The fast copy may take a load from before
//! the loop, if the checks keep all stores off it, and a constant for a stride that the guard has tested. It may have its
//! accesses in the order of the vector plan, which keeps each dependence within an iteration.

mod annotatable;
mod cloning;
mod guard;
mod independence;
mod listing;
mod loop_view;
mod metadata;
mod nests;
mod new_blocks;
mod options;
mod order;
mod probe;
mod profit;
mod renaming;
mod selection;
mod transformation;
mod vectorizer;
mod version;
mod writer;

use depan_ir::text::Edits;
use depan_ir::{ControlFlow, Function, Module};
use rayon::prelude::*;

use listing::{Listing, ModuleText};
use metadata::Appendix;
pub use nests::{Plan, Planner};
pub use options::Options;
pub use probe::check_probe;
use transformation::{Annotation, Transformation};

/// How many loops got each kind of change. One loop may count under several kinds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// The loops that were looked at.
    pub loops: usize,
    /// The loops that were changed in any way.
    pub changed: usize,
    /// The changed loops that LLVM is not expected to vectorize as well by itself.
    pub helped: usize,
    /// The loops that got `llvm.loop.parallel_accesses`.
    pub parallel: usize,
    /// The loops that got alias scopes.
    pub scoped: usize,
    /// The loops that got a second copy, and checks that choose between the two.
    pub versioned: usize,
    /// The loops whose accesses were put in another order.
    pub reordered: usize,
}

impl Summary {
    fn count(&mut self, transformation: &Transformation) {
        self.changed += 1;
        self.helped += usize::from(transformation.helps_llvm);
        self.parallel += usize::from(matches!(transformation.annotation, Annotation::ParallelAccesses(_)));
        self.scoped += usize::from(transformation.has_alias_scopes());
        self.versioned += usize::from(transformation.is_versioned());
        self.reordered += usize::from(!transformation.reordered_blocks.is_empty());
    }
}

/// The changes to `text` that annotate some of the functions of `module`, which was parsed from it.
///
/// The functions are analysed on rayon's current thread pool.
pub fn annotate<'s>(
    text: &'s str,
    module: &Module<'s>,
    functions: &[&Function<'s>],
    options: &Options,
) -> (Edits<'s>, Summary) {
    let source = ModuleText::new(text, module);
    let select_changes = |&function: &_| {
        let flow = ControlFlow::new(function);
        if flow.loop_count() == 0 {
            return None;
        }
        let listing = Listing::new(&source, function, flow);
        let changes = selection::select_changes(&listing, options);
        Some((listing, changes))
    };
    let selected: Vec<_> = functions.par_iter().filter_map(select_changes).collect();

    // The functions are written one after another, since they share the numbers of new metadata nodes.
    let mut edits = Edits::new(text);
    let mut appendix = Appendix::new(&source);
    let mut summary = Summary::default();
    for (listing, changes) in &selected {
        summary.loops += listing.flow.loop_count();
        for transformation in &changes.transformations {
            summary.count(transformation);
        }
        if !changes.transformations.is_empty() {
            writer::write_changes(listing, changes, options.probe.as_deref(), &mut appendix, &mut edits);
        }
    }
    appendix.write(&mut edits);
    (edits, summary)
}
