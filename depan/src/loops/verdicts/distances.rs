//! The distance of a dependence as an expression, where that is no constant.

use depan_scev::{Scev, Symbol};
use depan_solver::Int;

use crate::access::Accesses;
use crate::loops::statements::StatementGraph;
use crate::report::Dependence;

/// For `a[i] = a[i - back]`, the text `back`. Both have to take one element of the same array in each iteration.
pub(super) fn symbolic(
    scev: &mut Scev<'_>,
    all: &Accesses<'_>,
    graph: &StatementGraph<'_>,
    edge: &Dependence,
) -> Option<String> {
    let ([source], [sink]) = (all.sites.of(edge.source), all.sites.of(edge.sink)) else { return None };
    let (source, sink) = (source.footprint.as_ref()?, sink.footprint.as_ref()?);
    (source.address.base() == sink.address.base() && scev.is_invariant(sink.address.base(), graph.id)).then_some(())?;
    let (step, start) = source.address.offset().split(Symbol::counter(graph.id));
    let step = step.as_constant().filter(|step| !step.is_zero())?;
    let lead = source.address.offset() - sink.address.offset();
    let is_whole = lead.content().gcd(lead.constant()).is_multiple_of(step)
        && [source, sink].iter().all(|own| own.constant_size().is_some_and(|size| Int::from(size) <= step.abs()));
    let is_known =
        lead.as_constant().is_none() && [&lead, &start].iter().all(|own| scev.is_invariant_poly(own, graph.id));
    let distance = (is_whole && is_known).then(|| lead.map_coefficients(|coefficient| coefficient.div_floor(step)))?;
    Some(
        all.names
            .at(all.instructions[edge.sink], |names| names.in_source_terms(scev, &distance, sink.address.context())),
    )
}
