//! Checks what spans instructions: the entries of phis, and that definitions dominate their uses.
//!
//! As in LLVM, dominance is not asked of unreachable code, where an instruction may even use itself.

use crate::error::{Fault, Result, quoted};
use crate::flow;
use crate::skeleton::{Dominators, Graph, Skeleton};
use crate::syntax::{Cursor, Kind, Name};
use crate::{BlockId, Function, Op, Value, ValueId, limits};

/// An operand, other than of a phi, that is not defined earlier in its own block and is no argument.
#[derive(Clone, Copy)]
pub(super) struct DistantUse {
    pub value: ValueId,
    /// The block of the instruction that uses it.
    pub block: BlockId,
    /// Where the text names it.
    pub start: u32,
}

/// Checks a function, and drops the entries that a phi repeats for several edges from one block.
pub(super) fn verify(
    source: &str,
    function: &mut Function<'_>,
    skeleton: &Skeleton,
    uses: &[DistantUse],
) -> Result<()> {
    let Skeleton { graph, dominators } = skeleton;
    let phis = check_phis(source, function, graph)?;
    let reach = Reach { function, dominators, continuations: continuations(function, graph, dominators) };
    // Within one block, such a use comes before the definition.
    let strays = |used: &&DistantUse| {
        function[used.value].block == Some(used.block) || !reach.reaches_end(used.value, used.block)
    };
    if let Some(stray) = uses.iter().filter(strays).find(|used| graph.is_reachable(used.block)) {
        return Err(not_dominated(source, function, stray.value, &source[stray.start as usize..]));
    }
    for phi in phis.iter().map(|&id| &function[id]) {
        let (Op::Phi(incoming), Some(block)) = (&phi.op, phi.block) else { continue };
        let strays = |&&(from, value): &&_| !reach.reaches_edge(value, from, block) && graph.is_reachable(from);
        if let Some(&(_, value)) = incoming.iter().find(strays) {
            return Err(not_dominated(source, function, value, &phi.text[phi.written_name().map_or(0, str::len)..]));
        }
    }
    match flow::header_deeper_than(limits::LOOP_DEPTH, graph, dominators) {
        Some(header) => {
            let message = format!("loops may nest at most {} deep", limits::LOOP_DEPTH);
            Err(Fault::at(source, function[function[header].instructions[0]].text, message))
        }
        None => Ok(()),
    }
}

/// Checks that each phi has one value for each predecessor, and returns the phis.
fn check_phis(source: &str, function: &mut Function<'_>, graph: &Graph) -> Result<Vec<ValueId>> {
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
    let mut phis = Vec::with_capacity(blocks.len());
    for (index, block) in blocks.iter().enumerate() {
        let predecessors = predecessors.get(BlockId::new(index));
        for &phi in &block.instructions {
            let Value { op: Op::Phi(incoming), text, .. } = &mut values[phi.index()] else { break };
            let fault = |problem: &str, about: BlockId| {
                Fault::at(source, text, problem.replace("{}", &quoted(&format!("%{}", blocks[about.index()].name))))
            };
            phis.push(phi);
            for predecessor in predecessors {
                entries[predecessor.index()] = Some((phi, None));
            }
            for &(from, value) in incoming.iter() {
                match &mut entries[from.index()] {
                    Some((owner, known)) if *owner == phi && known.is_none_or(|earlier| earlier == value) => {
                        *known = Some(value)
                    }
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
    Ok(phis)
}

/// By block, whether just one edge enters it from blocks that it does not dominate. Empty unless a call ends a block.
fn continuations(function: &Function<'_>, graph: &Graph, dominators: &Dominators) -> Vec<bool> {
    if !function.block_ids().any(|block| matches!(function[function.terminator(block)].op, Op::Call(_))) {
        return Vec::new();
    }
    let entries = |block| graph.predecessors(block).iter().filter(|&&from| !dominators.dominates(block, from)).count();
    function.block_ids().map(|block| entries(block) == 1).collect()
}

/// Where the values of a function can be used.
struct Reach<'a, 's> {
    function: &'a Function<'s>,
    dominators: &'a Dominators,
    continuations: Vec<bool>,
}

impl Reach<'_, '_> {
    #[inline(always)]
    fn reaches_end(&self, id: ValueId, block: BlockId) -> bool {
        let value = &self.function[id];
        let Some(home) = value.block else { return true };
        match self.invoke_edges(value) {
            // The result of an `invoke` exists only past its normal edge.
            Some([normal, unwind]) => {
                normal != unwind
                    && self.continuations[normal.index()]
                    && self.dominators.immediate(normal) == Some(home)
                    && self.dominators.dominates(normal, block)
            }
            None => self.dominators.dominates(home, block),
        }
    }

    fn reaches_edge(&self, id: ValueId, from: BlockId, to: BlockId) -> bool {
        let value = &self.function[id];
        self.reaches_end(id, from)
            || value.block == Some(from) && self.invoke_edges(value).is_some_and(|[normal, _]| normal == to)
    }

    /// The normal and the unwind successor.
    #[inline(always)]
    fn invoke_edges(&self, value: &Value<'_>) -> Option<[BlockId; 2]> {
        if self.continuations.is_empty() {
            return None;
        }
        let Op::Call(call) = &value.op else { return None };
        let edges = call.successors[..].try_into().ok()?;
        (value.opcode() == "invoke").then_some(edges)
    }
}

/// The fault is at the first mention of `value` in `text`.
fn not_dominated(source: &str, function: &Function<'_>, value: ValueId, text: &str) -> Fault {
    let name = function.name_of(value);
    let mut cursor = Cursor::new(text, 0);
    let names_value = |at: &Cursor<'_>| at.is(Kind::Local) && Name::of_token(at.text()) == Name::of_token(&name);
    while !cursor.is(Kind::End) && !names_value(&cursor) {
        cursor.advance();
    }
    Fault::at(source, cursor.text(), format!("the definition of {} does not dominate this use", quoted(&name)))
}
