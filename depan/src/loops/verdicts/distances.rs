//! The distance of a dependence as an expression, where that is no constant.

use depan_scev::{Scev, Symbol};
use depan_solver::Int;

use crate::access::Footprint;
use crate::loops::statements::StatementGraph;
use crate::report::AccessId;

/// For `a[i] = a[i - back]`, the text `back`. Both accesses have to take one element of the same array in each iteration.
pub(super) fn symbolic(
    scev: &mut Scev<'_>,
    graph: &StatementGraph<'_>,
    source: AccessId,
    sink: AccessId,
) -> Option<String> {
    let accesses = graph.accesses;
    let ([source], [sink]) = (accesses.sites.of(source), accesses.sites.of(sink)) else { return None };
    let sink_instruction = sink.location.instruction;
    let (source, sink) = (source.footprint.as_ref()?, sink.footprint.as_ref()?);
    if source.address.base() != sink.address.base() || !scev.is_invariant(sink.address.base(), graph.id) {
        return None;
    }
    let (step, start) = source.address.offset().split(Symbol::counter(graph.id));
    let step = step.as_constant().filter(|step| !step.is_zero())?;
    let lead = source.address.offset() - sink.address.offset();

    let fits_in_a_step = |access: &Footprint| access.constant_size().is_some_and(|size| Int::from(size) <= step.abs());
    let is_whole_steps =
        lead.content().gcd(lead.constant()).is_multiple_of(step) && fits_in_a_step(source) && fits_in_a_step(sink);
    let is_known_on_entry = scev.is_invariant_poly(&lead, graph.id) && scev.is_invariant_poly(&start, graph.id);
    if lead.as_constant().is_some() || !is_whole_steps || !is_known_on_entry {
        return None;
    }
    let distance = lead.map_coefficients(|coefficient| coefficient.div_floor(step));
    Some(accesses.names.at(sink_instruction, |names| names.in_source_terms(scev, &distance, sink.address.context())))
}
