//! Accesses to the elements of a `std::vector`, beside those of another or to memory that no vector has.
//!
//! # Why it is enough that the vectors differ
//!
//! A vector owns its elements, and a subscript may not leave them. So two vectors share no element at any one time, however they are
//! indexed. Both pointers have to be read at one time: as they are on entry to the loop, or one after the other before it.
//!
//! The elements come from `new`. So they are neither on the stack, nor in a block that the program has from `malloc`, nor in the
//! object that has the vector as a member.

use depan_ir::{Op, ValueId};
use depan_scev::{Kind, Scev};

use crate::access::{SiteId, dereferenceable_bytes};
use crate::checks::{TermWriter, apply};
use crate::loops::statements::StatementGraph;
use crate::report::{Check, CheckKind, Operator};

/// The checks that two sites are in different vectors: one, or none if that is known. `None` if they may not be.
pub(super) fn apart(scev: &mut Scev<'_>, graph: &StatementGraph<'_>, sites: [SiteId; 2]) -> Option<Vec<Check>> {
    let (first, second) = match sites.map(|site| start_of_vector(scev, graph, site)) {
        [Some(first), Some(second)] => (first, second),
        [Some(vector), None] => return is_outside(scev, graph, sites[1], vector).then(Vec::new),
        [None, Some(vector)] => return is_outside(scev, graph, sites[0], vector).then(Vec::new),
        [None, None] => return None,
    };
    if !are_read_at_one_time(graph, first, second) {
        return None;
    }
    let entry = scev.context_before_loop(graph.id);
    let mut vectors = Vec::new();
    for load in [first, second] {
        vectors.push(scev.congruent_value(graph.function[load].op.access()?.pointer, &entry)?);
    }
    if let Some(gap) = (&vectors[0] - &vectors[1]).as_constant() {
        return (!gap.is_zero()).then(Vec::new);
    }
    let are_variables = [first, second].map(|load| {
        let (start, _) = graph.function.with_constant_offset(graph.function[load].op.access()?.pointer);
        matches!(graph.function[start].op, Op::Alloca(_) | Op::Global(_)).then_some(start)
    });
    if matches!(are_variables, [Some(first), Some(second)] if first != second) {
        return Some(Vec::new());
    }
    // The same member of two objects is told by the objects.
    let shared = vectors[0].constant().min(vectors[1].constant()).clone();
    vectors.sort_by(|first, second| first.terms().cmp(second.terms()));
    let mut writer = TermWriter { scev, id: graph.id };
    let sides = [writer.poly(&(vectors[0].clone() - &shared))?, writer.poly(&(vectors[1].clone() - &shared))?];
    Some(vec![graph.accesses.names.check(CheckKind::NoOverlap, graph.id, apply(Operator::Ne, sides))])
}

/// Whether a site is in memory that the vector whose first pointer is this load cannot have for its elements.
fn is_outside(scev: &mut Scev<'_>, graph: &StatementGraph<'_>, site: SiteId, start: ValueId) -> bool {
    let function = graph.function;
    let Some(footprint) = &graph.accesses.sites.all[site].footprint else { return false };
    let Kind::Unknown(base) = *scev.expr(footprint.address.base()).kind() else { return false };
    let mut is_member_beside = || {
        let (owner, _) = function.with_constant_offset(function[start].op.access()?.pointer);
        let end = footprint.address.offset().as_constant()?.to_u64()?.checked_add(footprint.constant_size()?)?;
        let is_same_object = scev.expression(owner)? == footprint.address.base();
        Some(is_same_object && end <= dereferenceable_bytes(graph.accesses.names.module, function, base))
    };
    function.is_on_stack_or_from_malloc(base) || is_member_beside() == Some(true)
}

/// The load of a vector's first pointer, if that is the base of a site throughout the loop.
fn start_of_vector(scev: &Scev<'_>, graph: &StatementGraph<'_>, site: SiteId) -> Option<ValueId> {
    let base = graph.accesses.sites.all[site].base().filter(|&base| scev.is_invariant(base, graph.id))?;
    let Kind::Unknown(load) = *scev.expr(base).kind() else { return None };
    let Op::Load(access) = &graph.function[load].op else { return None };
    graph.accesses.names.module.is_start_of_vector(access.tags.tbaa?).then_some(load)
}

fn are_read_at_one_time(graph: &StatementGraph<'_>, first: ValueId, second: ValueId) -> bool {
    let function = graph.function;
    if graph.contains(first) && graph.contains(second) {
        return true;
    }
    let Some(block) = function[first].block.filter(|&block| function[second].block == Some(block)) else {
        return false;
    };
    let [from, to] = [first, second].map(|load| function[load].position as usize);
    let between = &function[block].instructions[from.min(to)..from.max(to)];
    let memory = &graph.accesses.aliasing.memory;
    between
        .iter()
        .all(|&value| matches!(function[value].op, Op::Load(_)) || memory.locations_of(function, value).is_empty())
}
