//! Turns the blocks of a nest into a tree, and its phis into assignments.
//!
//! ```text
//! header: s = phi [0, before], [t, latch]          carried = 0
//!         t = s + x                                 for i { s = carried; t = s + x; carried = t }
//! after:  store t                                   store carried
//! ```
//!
//! # Why the tree runs as the blocks did
//!
//! Within one iteration the blocks form no cycle, if each inner loop counts as one block. A block with one way in goes into that
//! arm of its predecessor's branch. A block with several goes after all that its immediate dominator leads to, and runs if a flag
//! says that one of those ways was taken. A header phi is read once, at the start of the iteration, so the assignments at the end
//! cannot disturb each other.

use std::collections::BTreeMap;

use depan_ir::{BlockId, LoopId, Op, Type, ValueId, calls};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::contraction::Contractions;
use super::indices::{IndexRange, Indices};
use super::program::Program;
use super::recipes::Recipes;
use super::refusal::Unsupported;
use super::statement::{Computation, Operand, Statement, Variable};
use super::tree::{Axis, Condition, Loop, Node};
use super::view::NestView;
use crate::access::header_phis;
use crate::report::VariableId;

/// What a variable stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Meaning {
    /// A value, within the iteration that computes it.
    Current(ValueId),
    /// A value, after its loop.
    Last(ValueId),
    /// What a header phi will be in the next iteration.
    Carried(ValueId),
    /// Whether the iteration gets to a block.
    Reached(BlockId),
}

/// A way from one block to another within an iteration.
struct Way {
    condition: Option<Condition>,
    from: BlockId,
    to: BlockId,
}

pub(super) fn raise(
    indices: &mut Indices<'_, '_, '_>,
    ranges: &BTreeMap<LoopId, IndexRange>,
    recipes: &Recipes,
    contractions: &Contractions,
) -> Result<Program, Unsupported> {
    let view = indices.view;
    let mut raiser = Raiser {
        indices,
        view,
        ranges,
        recipes,
        contractions,
        program: Program::default(),
        variables: FxHashMap::default(),
    };
    let header = view.flow[view.root].header;
    let entries = view.flow.predecessors(header).iter().filter(|&&from| from != view.latch(view.root));
    let &entry = entries.exactly_one().map_err(|_| Unsupported::Loop(view.root, "is entered by several ways"))?;
    let mut tree = raiser.assign_phis(entry, header, None)?;
    tree.push(raiser.raise_loop(view.root)?);

    let outside = view.flow.reverse_post_order().iter().filter(|&&block| !view.flow.contains(view.root, block));
    let users = outside.flat_map(|&block| &view.function[block].instructions);
    let used = users.flat_map(|&user| view.function[user].op.operands());
    for value in used.filter(|&value| view.loop_of(value).is_some()).unique() {
        let operand = raiser.operand(value, None)?;
        raiser.program.live_outs.push((value, operand));
    }
    let mut program = Program { tree, ..raiser.program };
    program.drop_dead_code();
    Ok(program)
}

struct Raiser<'r, 'i, 'g, 's> {
    indices: &'r mut Indices<'i, 'g, 's>,
    view: NestView<'g>,
    ranges: &'r BTreeMap<LoopId, IndexRange>,
    recipes: &'r Recipes,
    contractions: &'r Contractions,
    program: Program,
    variables: FxHashMap<Meaning, VariableId>,
}

impl Raiser<'_, '_, '_, '_> {
    fn variable(&mut self, meaning: Meaning) -> VariableId {
        if let Meaning::Carried(phi) = meaning
            && let Some(outer) = self.continued_phi(phi)
        {
            return self.variable(Meaning::Carried(outer));
        }
        let variable = match meaning {
            Meaning::Current(value) | Meaning::Last(value) | Meaning::Carried(value) => {
                Variable { holds: Some(value), ty: self.view.function[value].ty }
            }
            Meaning::Reached(_) => Variable { holds: None, ty: Type::Int(1) },
        };
        *self.variables.entry(meaning).or_insert_with(|| self.program.variables.push_and_get_key(variable))
    }

    /// The phi of the loop around that hands its value to a header phi, and takes the result back. One variable serves both.
    fn continued_phi(&mut self, phi: ValueId) -> Option<ValueId> {
        let view = self.view;
        let id = view.headed_by(phi)?;
        let (outer, parent) = (view.start(phi, id)?, view.parent(id)?);
        let result = if view.tests_first(id) { phi } else { view.input(phi, view.latch(id))? };
        let is_continued = view.headed_by(outer) == Some(parent)
            && view.input(outer, view.latch(parent)) == Some(result)
            && view.loop_of(result).is_some_and(|inner| view.flow.encloses(id, inner));
        (is_continued && self.is_carried(outer, parent)).then_some(outer)
    }

    /// Whether a header phi needs the iteration before.
    fn is_carried(&mut self, phi: ValueId, id: LoopId) -> bool {
        self.view.start(phi, id).is_none() || self.indices.step(phi, id).is_none()
    }

    /// What stands for a value directly in a loop or, for `None`, outside the nest.
    fn operand(&mut self, value: ValueId, within: Option<LoopId>) -> Result<Operand, Unsupported> {
        let view = self.view;
        let Some(id) = view.loop_of(value).filter(|_| !self.recipes.contains_key(&value)) else {
            return Ok(Operand::Value(value));
        };
        let meaning = if within.is_some_and(|within| view.flow.encloses(id, within)) {
            Meaning::Current(value)
        } else if view.tests_first(id) {
            if view.headed_by(value) != Some(id) || !self.is_carried(value, id) {
                return Err(Unsupported::Instruction(value, "is used after its loop, whose last test computes it"));
            }
            Meaning::Carried(value)
        } else {
            let mut phis = header_phis(view.function, view.flow, id);
            let carrier = phis.find(|&phi| view.input(phi, view.latch(id)) == Some(value) && self.is_carried(phi, id));
            carrier.map_or(Meaning::Last(value), Meaning::Carried)
        };
        Ok(Operand::Variable(self.variable(meaning)))
    }

    /// No statement is needed if the variable is the operand.
    fn assign(&mut self, meaning: Meaning, operand: Operand) -> Option<Node> {
        let target = self.variable(meaning);
        (operand != Operand::Variable(target))
            .then(|| self.program.add(Statement::assigning(target, Computation::Copy(operand))))
    }

    /// The assignments to the phis of a block on the edge from another. They stand directly in the loop `within`.
    fn assign_phis(&mut self, from: BlockId, to: BlockId, within: Option<LoopId>) -> Result<Vec<Node>, Unsupported> {
        let view = self.view;
        let mut nodes = Vec::new();
        for &phi in &view.function[to].instructions {
            let Some(input) = view.input(phi, from).filter(|_| !self.recipes.contains_key(&phi)) else { continue };
            let meaning = match view.headed_by(phi) {
                None => Meaning::Current(phi),
                Some(id) if !self.is_carried(phi, id) => continue,
                Some(id) if within != Some(id) && self.continued_phi(phi).is_some() => continue,
                Some(_) => Meaning::Carried(phi),
            };
            let operand = self.operand(input, within)?;
            nodes.extend(self.assign(meaning, operand));
        }
        Ok(nodes)
    }

    fn raise_loop(&mut self, id: LoopId) -> Result<Node, Unsupported> {
        let header = self.view.flow[id].header;
        let mut body = self.raise_region(header, id)?;
        body.extend(self.assign_phis(self.view.latch(id), header, Some(id))?);
        Ok(Node::Loop(Loop::new(Axis::points(id), self.ranges[&id].bounds(id), body)))
    }

    /// The code of a block or an inner loop of `id`, and of all that it dominates in the iteration.
    fn raise_region(&mut self, start: BlockId, id: LoopId) -> Result<Vec<Node>, Unsupported> {
        let flow = self.view.flow;
        let mut nodes = match flow.loop_of(start).filter(|&inner| inner != id) {
            Some(inner) => vec![self.raise_loop(inner)?],
            None => self.raise_block(start, id)?,
        };
        let body = Body { view: self.view, id };
        let joins = body.joins_below(start);
        for &join in joins.iter().filter(|&&join| body.needs_flag(join)) {
            nodes.extend(self.assign(Meaning::Reached(join), Operand::Truth(false)));
        }
        for Way { condition, from, to } in self.ways_from(start, id)? {
            let mut arm = self.assign_phis(from, to, Some(id))?;
            if !body.is_join(to) {
                arm.extend(self.raise_region(to, id)?);
            } else if body.needs_flag(to) {
                arm.extend(self.assign(Meaning::Reached(to), Operand::Truth(true)));
            }
            nodes.extend(under(condition, arm));
        }
        for join in joins {
            let flag = body.needs_flag(join).then(|| Operand::Variable(self.variable(Meaning::Reached(join))));
            nodes.extend(under(flag.map(|flag| Condition::Value(flag, true)), self.raise_region(join, id)?));
        }
        Ok(nodes)
    }

    fn ways_from(&mut self, start: BlockId, id: LoopId) -> Result<Vec<Way>, Unsupported> {
        let function = self.view.function;
        let edges = Body { view: self.view, id }.edges_from(start);
        let mut conditions = [None, None];
        if let (2, Some(tested)) = (edges.len(), function[function.terminator(start)].op.tested()) {
            let condition = match self.indices.condition(start) {
                Some(condition) => condition,
                None => Condition::Value(self.operand(tested, Some(id))?, true),
            };
            conditions = [Some(condition.clone()), Some(condition.negated())];
        }
        Ok(edges.into_iter().zip(conditions).map(|((from, to), condition)| Way { condition, from, to }).collect())
    }

    fn raise_block(&mut self, block: BlockId, id: LoopId) -> Result<Vec<Node>, Unsupported> {
        let view = self.view;
        let mut nodes = Vec::new();
        for &value in view.function[block].instructions.iter().filter(|&value| !self.recipes.contains_key(value)) {
            let definition = &view.function[value];
            if definition.op.is_terminator() || matches!(&definition.op, Op::Call(call) if calls::is_hint(call)) {
                continue;
            }
            let has_result = definition.ty != Type::Void;
            // The tree has no place for the header's last run, in which the test fails.
            if !has_result && block == view.flow[id].header && view.tests_first(id) {
                return Err(Unsupported::Instruction(value, "runs once more than the rest of its loop"));
            }
            let target = has_result.then(|| self.variable(Meaning::Current(value)));
            if let Some(computation) = self.computation(value, id)? {
                nodes.push(self.program.add(Statement { computation, target, writes_memory: !has_result }));
            }
            nodes.extend(target.and_then(|current| self.assign(Meaning::Last(value), Operand::Variable(current))));
        }
        Ok(nodes)
    }

    /// `None` for a phi that the edges to its block assign.
    fn computation(&mut self, value: ValueId, id: LoopId) -> Result<Option<Computation>, Unsupported> {
        let view = self.view;
        let op = &view.function[value].op;
        if !matches!(op, Op::Phi(_)) {
            let fused = self.contractions.get(&value).copied().flatten();
            let factors = fused.into_iter().flat_map(|product| view.function[product].op.operands());
            let used = op.operands().into_iter().filter(|&used| Some(used) != fused).chain(factors);
            let operands = used.map(|used| Ok((used, self.operand(used, Some(id))?)));
            return Ok(Some(Computation::Instruction { instruction: value, operands: operands.try_collect()? }));
        }
        if view.headed_by(value).is_none() {
            return Ok(None);
        }
        Ok(Some(match view.start(value, id).and_then(|start| Some((start, self.indices.step(value, id)?))) {
            Some((start, step)) => {
                let start = self.operand(start, view.parent(id))?;
                Computation::Induction { phi: value, start, counter: self.indices.counter(id).clone(), step }
            }
            None => Computation::Copy(Operand::Variable(self.variable(Meaning::Carried(value)))),
        }))
    }
}

fn under(condition: Option<Condition>, body: Vec<Node>) -> Vec<Node> {
    match condition {
        Some(condition) => vec![Node::branch(condition, body)],
        None => body,
    }
}

/// The control flow of one iteration of a loop. The header of an inner loop stands for that whole loop.
#[derive(Clone, Copy)]
struct Body<'g> {
    view: NestView<'g>,
    id: LoopId,
}

impl Body<'_> {
    fn representative(self, block: BlockId) -> BlockId {
        let flow = self.view.flow;
        flow.nest_of(block).get(flow[self.id].depth as usize).map_or(block, |&inner| flow[inner].header)
    }

    /// In the order of the branch, and without those that end the iteration.
    fn edges_from(self, start: BlockId) -> Vec<(BlockId, BlockId)> {
        let flow = self.view.flow;
        let mut edges = match flow.loop_of(start).filter(|&inner| inner != self.id) {
            Some(inner) => flow[inner].exits.clone(),
            None => flow.successors(start).iter().map(|&to| (start, to)).collect(),
        };
        edges.retain(|&(_, to)| flow.contains(self.id, to) && to != flow[self.id].header);
        edges
    }

    fn is_join(self, block: BlockId) -> bool {
        let flow = self.view.flow;
        flow.predecessors(block).iter().filter(|&&from| !flow.dominates(block, from)).count() > 1
    }

    fn dominator(self, block: BlockId) -> Option<BlockId> {
        self.view.flow.immediate_dominator(block).map(|dominator| self.representative(dominator))
    }

    /// The joins whose immediate dominator a block is, each after those that lead to it.
    fn joins_below(self, start: BlockId) -> Vec<BlockId> {
        let after_header = self.view.flow.blocks_of(self.id)[1..].iter().copied();
        let own = after_header.filter(|&block| self.representative(block) == block);
        own.filter(|&block| self.is_join(block) && self.dominator(block) == Some(start)).collect()
    }

    /// Whether an iteration can get from a join's dominator to its end without passing the join.
    fn needs_flag(self, join: BlockId) -> bool {
        let last = self.representative(self.view.latch(self.id));
        let mut pending = Vec::from_iter(self.dominator(join));
        let mut seen = FxHashSet::from_iter([join]);
        while let Some(block) = pending.pop() {
            if block == last {
                return true;
            }
            pending.extend(self.edges_from(block).into_iter().map(|(_, to)| to).filter(|&to| seen.insert(to)));
        }
        false
    }
}
