//! The statement graph of a loop, and its strongly connected components.
//!
//! The nodes are the loop's instructions. An edge is a use of a value, a branch that decides whether an instruction
//! runs, or a dependence through memory within one entry to the loop. Inductions and counted exits are left out, since
//! each distributed loop can compute them for itself.

use depan_ir::{BlockId, LoopId, Op, ValueId};
use itertools::Itertools;
use petgraph::visit::EdgeRef;

use super::{is_carried_at, within_one_entry};
use crate::edges::Edges;
use crate::loop_graph::LoopGraph;
use crate::{Analyser, Analysis, Component, Recurrence, RecurrenceKind};

/// A loop with more accesses than this is one component, as is one that a call may leave halfway.
const MAX_ACCESSES: usize = 96;

/// Each edge says whether the loop carries it.
type Statements<'a> = LoopGraph<'a, 'a, bool>;

impl Statements<'_> {
    fn link(&mut self, from: ValueId, to: ValueId, is_carried: bool) {
        if let (Some(from), Some(to)) = (self.node(from), self.node(to)) {
            self.graph.add_edge(from, to, is_carried);
        }
    }
}

impl<'a> Analyser<'a> {
    pub(super) fn components(
        &mut self,
        analysis: &Analysis,
        id: LoopId,
        members: &[usize],
        recurrences: &[Recurrence],
    ) -> Vec<Component> {
        if members.is_empty()
            || members.len() > MAX_ACCESSES
            || self.has_irreducible_cycle(id)
            || self.stops(id).next().is_some()
        {
            return Vec::from_iter(
                (!members.is_empty()).then(|| Component { accesses: members.to_vec(), cyclic: true }),
            );
        }
        let mut statements = self.statements(id, recurrences);
        let level = self.aliasing.flow[id].depth as usize - 1;
        for edge in Edges::of(analysis)
            .among(members)
            .filter(|edge| edge.vectors.iter().any(|vector| within_one_entry(vector, level)))
        {
            let is_carried = edge.vectors.iter().any(|vector| is_carried_at(vector, level));
            statements.link(self.instructions[edge.source], self.instructions[edge.sink], is_carried);
        }
        let (numbers, sizes) = statements.components();
        let mut found = vec![Component { accesses: Vec::new(), cyclic: false }; sizes.len()];
        for (access, node) in
            members.iter().filter_map(|&access| Some((access, statements.node(self.instructions[access])?)))
        {
            found[numbers[node.index()]].accesses.push(access);
        }
        for edge in statements.graph.edge_references().filter(|edge| *edge.weight()) {
            let [from, to] = [edge.source(), edge.target()].map(|node| numbers[node.index()]);
            found[from].cyclic |= from == to;
        }
        found.into_iter().rev().filter(|component| !component.accesses.is_empty()).collect()
    }

    /// The graph without its edges through memory.
    fn statements(&mut self, id: LoopId, recurrences: &[Recurrence]) -> Statements<'a> {
        let (function, flow) = (self.aliasing.function, self.aliasing.flow);
        let (header, count) = (flow[id].header, self.scev.trip_count(id));
        let instructions = || flow.blocks_of(id).iter().flat_map(|&block| function[block].instructions.iter().copied());
        let mut statements = Statements::new(function, flow, id);
        let is_induction =
            |phi: ValueId| recurrences.iter().any(|found| found.phi == phi && found.kind == RecurrenceKind::Induction);
        for user in instructions() {
            let block = function[user].block.unwrap_or(header);
            let is_phi = matches!(function[user].op, Op::Phi(_));
            let is_carried = is_phi && block == header;
            if !(is_carried && is_induction(user)) {
                // Which value a header phi takes also depends on which latch was taken.
                let latches = flow[id].latches.iter().filter(|_| is_carried && flow[id].latches.len() > 1);
                latches.for_each(|&latch| statements.link(function.terminator(latch), user, true));
                function[user].op.for_each_operand(|operand| statements.link(operand, user, is_carried));
            }
            // A block's terminator stands for "this block runs, and goes this way".
            let deciders: &[BlockId] = if block == header { &[] } else { flow.predecessors(block) };
            let always_runs = || {
                flow.loop_of(block) == Some(id) && flow[id].latches.iter().all(|&latch| flow.dominates(block, latch))
            };
            if is_phi || !always_runs() {
                deciders.iter().for_each(|&from| statements.link(function.terminator(from), user, false));
            }
        }
        let uncounted =
            count.exits.iter().filter(|exit| exit.1.exact().is_none() && exit.1 != depan_scev::ExitCount::Never);
        let exits = uncounted.map(|exit| function.terminator(exit.0)).collect_vec();
        if let Some(&first) = exits.first() {
            exits.iter().for_each(|&exit| statements.link(exit, first, true));
            instructions().for_each(|value| statements.link(first, value, true));
        }
        statements
    }
}
