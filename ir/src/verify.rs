//! Checks what spans instructions: the entries of phis, and that definitions dominate their uses.
//!
//! As in LLVM, dominance is not asked of unreachable code, where an instruction may even use itself.

use crate::error::{Fault, Result, quoted};
use crate::flow::{self, Dominators, Graph};
use crate::reader::{Cursor, Kind, Name};
use crate::{BlockId, Function, Op, Value, ValueId, limits};

/// Also drops the entries that a phi repeats for several edges from one block.
pub(crate) fn verify(source: &str, function: &mut Function<'_>, graph: &Graph, dominators: &Dominators) -> Result<()> {
    check_phis(source, function, graph)?;
    let checker =
        Uses { source, function, graph, dominators, continuations: continuations(function, graph, dominators) };
    for block in function.block_ids().filter(|&block| graph.is_reachable(block)) {
        function[block].instructions.iter().try_for_each(|&id| checker.check(block, &function[id]))?;
    }
    match flow::header_deeper_than(limits::LOOP_DEPTH, graph, dominators) {
        Some(header) => {
            let message = format!("loops may nest at most {} deep", limits::LOOP_DEPTH);
            Err(Fault::at(source, function[function[header].instructions[0]].text, message))
        }
        None => Ok(()),
    }
}

fn check_phis(source: &str, function: &mut Function<'_>, graph: &Graph) -> Result<()> {
    let predecessors = graph.all_predecessors();
    if let Some(&block) = predecessors.get(BlockId::new(0)).first() {
        return Err(Fault::at(
            source,
            function[function.terminator(block)].text,
            "nothing may branch to the entry block",
        ));
    }
    let Function { blocks, values, .. } = function;
    // By block: the last phi that it was a predecessor of, and the value that this phi has for it.
    let mut entries: Vec<Option<(ValueId, Option<ValueId>)>> = vec![None; blocks.len()];
    for (index, block) in blocks.iter().enumerate() {
        let predecessors = predecessors.get(BlockId::new(index));
        let mut phi_count = 0;
        for &phi in &block.instructions {
            let Value { op: Op::Phi(incoming), text, position, .. } = &mut values[phi.index()] else { continue };
            let fault = |problem: &str, about: BlockId| {
                Fault::at(source, text, problem.replace("{}", &quoted(&format!("%{}", blocks[about.index()].name))))
            };
            if *position != phi_count {
                return Err(Fault::at(source, text, "a phi must come before the other instructions of its block"));
            }
            phi_count += 1;
            for predecessor in predecessors {
                entries[predecessor.index()] = Some((phi, None));
            }
            for &(from, value) in incoming.iter() {
                match &mut entries[from.index()] {
                    Some((owner, known)) if *owner == phi && known.is_none_or(|it| it == value) => *known = Some(value),
                    Some((owner, _)) if *owner == phi => return Err(fault("this phi has two values for {}", from)),
                    _ => return Err(fault("this phi has a value for {}, which does not branch to its block", from)),
                }
            }
            if let Some(&missing) = predecessors.iter().find(|from| entries[from.index()] == Some((phi, None))) {
                return Err(fault("this phi has no value for {}, which branches to its block", missing));
            }
            if incoming.len() > predecessors.len() {
                *incoming =
                    incoming.iter().copied().filter(|(from, _)| entries[from.index()].take().is_some()).collect();
            }
        }
    }
    Ok(())
}

/// By block, whether just one edge enters it from blocks that it does not dominate. Empty unless a call ends a block.
fn continuations(function: &Function<'_>, graph: &Graph, dominators: &Dominators) -> Vec<bool> {
    if !function.block_ids().any(|block| matches!(function[function.terminator(block)].op, Op::Call(_))) {
        return Vec::new();
    }
    let entries = |block| graph.predecessors(block).iter().filter(|&&from| !dominators.dominates(block, from)).count();
    function.block_ids().map(|block| entries(block) == 1).collect()
}

struct Uses<'a, 's> {
    source: &'s str,
    function: &'a Function<'s>,
    graph: &'a Graph,
    dominators: &'a Dominators,
    continuations: Vec<bool>,
}

impl Uses<'_, '_> {
    fn check(&self, block: BlockId, user: &Value<'_>) -> Result<()> {
        let stray = match &user.op {
            Op::Phi(incoming) => incoming
                .iter()
                .find(|&&(from, value)| self.graph.is_reachable(from) && !self.reaches_edge(value, from, block))
                .map(|&(_, value)| value),
            op => {
                let mut stray = None;
                op.for_each_operand(
                    #[inline(always)]
                    |value| {
                        if !self.reaches(value, block, user.position) {
                            stray.get_or_insert(value);
                        }
                    },
                );
                stray
            }
        };
        stray.map_or(Ok(()), |value| Err(self.not_dominated(value, user)))
    }

    #[inline(always)]
    fn reaches(&self, id: ValueId, block: BlockId, position: u32) -> bool {
        let value = &self.function[id];
        let Some(home) = value.block else { return true };
        if !self.continuations.is_empty()
            && let Some(edges) = invoke_edges(value)
        {
            return self.is_past_normal_edge(block, home, edges);
        }
        if home == block { value.position < position } else { self.dominators.dominates(home, block) }
    }

    /// The result of an `invoke` in `home` exists only there.
    #[inline(never)]
    fn is_past_normal_edge(&self, block: BlockId, home: BlockId, [normal, unwind]: [BlockId; 2]) -> bool {
        normal != unwind
            && self.continuations[normal.index()]
            && self.dominators.immediate(normal) == Some(home)
            && self.dominators.dominates(normal, block)
    }

    fn reaches_edge(&self, id: ValueId, from: BlockId, to: BlockId) -> bool {
        let value = &self.function[id];
        value.block == Some(from) && invoke_edges(value).is_some_and(|[normal, _]| normal == to)
            || self.reaches(id, from, u32::MAX)
    }

    fn not_dominated(&self, value: ValueId, user: &Value<'_>) -> Fault {
        let name = self.function.name_of(value);
        let mut cursor = Cursor::new(user.text, 0).peek();
        let names_value = |at: &Cursor<'_>| at.is(Kind::Local) && Name::of_token(at.text()) == Name::of_token(&name);
        while cursor.kind() != Kind::End && !names_value(&cursor) {
            cursor.advance();
        }
        Fault::at(self.source, cursor.text(), format!("the definition of {} does not dominate this use", quoted(&name)))
    }
}

/// The normal and the unwind successor.
fn invoke_edges(value: &Value<'_>) -> Option<[BlockId; 2]> {
    let Op::Call(call) = &value.op else { return None };
    call.successors[..].try_into().ok().filter(|_| value.opcode() == "invoke")
}
