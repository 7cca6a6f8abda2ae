//! Chooses the transformations of one function's loops.

mod bypass;
mod chooser;

use depan::{Analyser, Scope};
use depan_ir::LoopId;
use depan_scev::Scev;
use itertools::Itertools;

use crate::listing::Listing;
use crate::loop_view::LoopView;
use crate::transformation::{Changes, Transformation};
use crate::{Options, annotatable, cloning};

pub(crate) fn select_changes(listing: &Listing<'_, '_>, options: &Options) -> Changes {
    let Listing { source, function, flow, .. } = listing;
    let loops = flow.loop_ids().map(|id| LoopView::new(listing, id));
    let candidates = loops.filter(|&lp| annotatable::can_be_annotated(lp)).collect_vec();
    if candidates.is_empty() {
        return Changes::default();
    }

    let analysis = Analyser::for_nests(
        source.module,
        function,
        flow,
        &analysis_options(options),
        candidates.iter().map(|lp| lp.id),
    )
    .analyse();
    let mut scev = Scev::new(source.module, function, flow);
    let mut transformations = Vec::new();
    for lp in candidates {
        transformations.extend(chooser::choose_transformation(lp, &analysis, &mut scev, options));
    }
    for position in 0..transformations.len() {
        transformations[position].cloned_loop = loop_to_clone(listing, &transformations[position], &transformations);
    }
    let bypasses = bypass::choose_bypasses(listing, &mut scev, &transformations);
    Changes { transformations, bypasses }
}

fn analysis_options(options: &Options) -> depan::Options {
    let mut analysis = options.analysis.clone();
    analysis.scope = Scope::Nest;
    analysis.omit_subscripts = true;
    analysis.input_dependences = false;
    // What the user assumes or licenses might make a promise false.
    analysis.assume = Default::default();
    analysis.licences = Default::default();
    analysis
}

/// The outermost loop that can be cloned for a transformation's version. The clone has to lie within the guard's site, and
/// must contain no other loop whose code changes.
///
/// The more of a nest is cloned, the less the original has to share with the fast loop: no branch on each entry, and no
/// counters that only the other copy needs.
fn loop_to_clone(
    listing: &Listing<'_, '_>,
    transformation: &Transformation,
    function_transformations: &[Transformation],
) -> LoopId {
    let mut outermost = transformation.loop_id;
    let Some(version) = &transformation.version else { return outermost };
    let flow = &listing.flow;
    for nest in LoopView::new(listing, transformation.loop_id).ancestors() {
        let has_other_changes = function_transformations.iter().any(|other| {
            other.loop_id != transformation.loop_id && other.changes_code() && flow.encloses(nest.id, other.loop_id)
        });
        if has_other_changes || !flow.encloses(version.guard.site, nest.id) {
            break;
        }
        if cloning::can_clone_nest(nest) {
            outermost = nest.id;
        }
    }
    outermost
}
