//! The header phis that are functions of the iteration number, and which of them counts the loop.

use depan_ir::{LoopId, Op, ValueId};
use depan_scev::{Disposition, Scev};
use rustc_hash::FxHashSet;

use super::obstacles::counting_exit;
use crate::access::header_phis;
use crate::loops::statements::{StatementGraph, Subject};

/// The header phis that the core has a closed form for.
pub(super) fn closed_forms(scev: &mut Scev<'_>, id: LoopId) -> Vec<ValueId> {
    header_phis(scev.function(), scev.flow(), id)
        .filter(|&phi| scev.expression(phi).is_some_and(|expr| scev.disposition(expr, id) != Disposition::Variant))
        .collect()
}

/// Whether a phi starts as a load from an array to which the loop stores its next value. That is what an optimizer
/// makes of `a[i] = a[i-1] + 1`: the phi has a closed form, but it stands for a dependence in the source.
pub(super) fn is_forwarded_store(scev: &mut Scev<'_>, subject: &Subject<'_>, phi: ValueId, accesses: &[usize]) -> bool {
    let function = scev.function();
    let inputs = function[phi].op.operands();
    inputs.iter().filter_map(|&input| function[input].op.access()).any(|start| {
        let base = scev.expression(start.pointer).map(|pointer| scev.pointer_base(pointer));
        accesses.iter().any(|&access| {
            let store = &function[subject.analysis.accesses[access].instruction].op;
            matches!(store, Op::Store { value, .. } if inputs.contains(value))
                && subject.accesses.sites.of(access).iter().any(|site| site.base() == base)
        })
    })
}

/// The first induction that the loop's own exit tests.
pub(super) fn counter(graph: &StatementGraph<'_>) -> Option<ValueId> {
    let (function, header) = (graph.function, graph.flow[graph.id].header);
    if let [only] = graph.inductions[..] {
        return Some(only);
    }
    let (mut tested, mut pending) = (FxHashSet::default(), vec![counting_exit(graph)?]);
    while let Some(value) = pending.pop() {
        let block = function[value].block.filter(|&block| graph.flow.contains(graph.id, block));
        let is_header_phi = block == Some(header) && matches!(function[value].op, Op::Phi(_));
        if block.is_some() && tested.insert(value) && !is_header_phi {
            pending.extend(function[value].op.operands());
        }
    }
    header_phis(function, graph.flow, graph.id)
        .find(|phi| tested.contains(phi) && graph.inductions.binary_search(phi).is_ok())
}
