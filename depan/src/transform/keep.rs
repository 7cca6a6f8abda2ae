//! Keeps a cell of memory in a variable while a loop runs.
//!
//! ```text
//! for j { y[i] = y[i] + a[j] }    becomes    kept = y[i]; for j { kept = kept + a[j] }; y[i] = kept
//! ```
//!
//! # Why that changes nothing
//!
//! Each iteration stores to the cell, so the new load and store touch only what the loop did. Nothing else in the loop touches the
//! cell, since any dependence on another access has to be ruled out by a check. The new statements take over the dependences of
//! that store on the rest of the nest, and those of a store cover those of a load.

use depan_ir::{LoopId, ValueId};
use itertools::Itertools;

use super::affine::Unknown;
use super::dependence::{Dependence, kind_of};
use super::distribution::{Unit, assemble};
use super::nest::Nest;
use super::program::Program;
use super::refusal::{Refusal, Unsupported};
use super::statement::{Computation, Operand, Statement, Transfer, Variable};
use super::step::Step;
use super::tree::{Axis, Condition, Loop, Node, Relation, replace_loops};
use crate::report::{Kind, StatementId};

/// The statements of a loop that touch one cell.
struct Cell {
    /// One that stores to it in each iteration, and that statement's instruction.
    store: StatementId,
    instruction: ValueId,
    pointer: Operand,
    members: Vec<StatementId>,
}

pub(super) fn keep(nest: &Nest, program: &mut Program, id: LoopId) -> Result<(), Refusal> {
    let tree = std::mem::take(&mut program.tree);
    let mut keeper = Keeper { nest, program, id };
    let mut keep_cells =
        |lp: Loop, _: &[Axis]| if lp.axis.of == id { keeper.keep_cells(lp) } else { Ok(vec![Node::Loop(lp)]) };
    program.tree = replace_loops(tree, &mut Vec::new(), &mut keep_cells)?;
    Ok(())
}

struct Keeper<'k> {
    nest: &'k Nest,
    program: &'k mut Program,
    id: LoopId,
}

impl Keeper<'_> {
    /// Keeps each cell that it can. It is an error if there is none.
    fn keep_cells(&mut self, lp: Loop) -> Result<Vec<Node>, Refusal> {
        let inside = lp.body.iter().flat_map(Node::statements).collect_vec();
        let mut refusal = Unsupported::Loop(self.id, "has no cell that each of its iterations stores to").into();
        let (mut loads, mut stores) = (Vec::new(), Vec::new());
        for node in &lp.body {
            let Some(cell) = self.cell_stored_by(node, &inside) else { continue };
            let rivals = self.rivals(&cell, &inside);
            if let Some(firm) = rivals.iter().find(|dependence| dependence.is_firm()) {
                refusal = Refusal::forbidden(&Step::Keep(self.id), firm);
                continue;
            }
            self.program.required_checks.extend(rivals.into_iter().flat_map(|dependence| dependence.unless));
            let (load, store) = self.keep_cell(&cell);
            loads.extend(load);
            stores.push(store);
        }
        if stores.is_empty() {
            return Err(refusal);
        }
        let range = &self.nest.ranges[&self.id];
        let at_first = range.limits.iter().map(|limit| limit.substitute(Unknown::Index(self.id), &range.first));
        let is_entered = at_first
            .filter(|_| range.tests_first)
            .map(|margin| Condition::Index(margin, Relation::NotNegative))
            .collect_vec();
        let if_entered = |statements: Vec<StatementId>| {
            assemble(
                statements.into_iter().map(|id| Unit { conditions: is_entered.clone(), node: Node::Statement(id) }),
            )
        };
        Ok([if_entered(loads), vec![Node::Loop(lp)], if_entered(stores)].concat())
    }

    /// The transfer that a statement makes, and what stands for its pointer.
    fn transfer_of(&self, statement: StatementId) -> Option<(Transfer, Operand)> {
        let computation = &self.program.statements[statement].computation;
        let transfer = *self.nest.transfers.get(&computation.instruction()?)?;
        Some((transfer, computation.pointer(transfer.pointer)?))
    }

    /// The cell of a node, if that is a store whose address the loop does not change.
    fn cell_stored_by(&self, node: &Node, inside: &[StatementId]) -> Option<Cell> {
        let &Node::Statement(store) = node else { return None };
        let statements = &self.program.statements;
        let (Transfer { ty, .. }, pointer) = self.transfer_of(store).filter(|_| statements[store].writes_memory)?;
        let changes = match pointer {
            Operand::Value(value) => {
                self.nest.recipes.get(&value).is_some_and(|recipe| recipe.varies_in.contains(&self.id))
            }
            _ => inside.iter().any(|&other| statements[other].target == pointer.variable()),
        };
        let is_member =
            |&other: &StatementId| self.transfer_of(other).is_some_and(|(own, at)| at == pointer && own.ty == ty);
        let members = inside.iter().copied().filter(is_member).collect();
        (!changes).then_some(Cell {
            store,
            instruction: statements[store].computation.instruction()?,
            pointer,
            members,
        })
    }

    /// The dependences between a cell and the other statements of the loop, in one entry to it.
    fn rivals(&self, cell: &Cell, inside: &[StatementId]) -> Vec<Dependence> {
        let is_rival = |dependence: &&Dependence| {
            let ends = [dependence.source, dependence.sink];
            self.is_within_entry(dependence)
                && ends.iter().all(|end| inside.contains(end))
                && ends.iter().filter(|end| cell.members.contains(end)).count() == 1
        };
        self.program.memory_dependences.iter().filter(is_rival).cloned().collect()
    }

    /// Whether a dependence between two statements of the loop is carried by no loop further out.
    fn is_within_entry(&self, dependence: &Dependence) -> bool {
        self.nest.outwards_from(self.id).skip(1).all(|outer| !dependence.crosses(outer))
    }

    /// Makes the members use a variable. Returns the statements that load it, if any member needs that, and that store it.
    fn keep_cell(&mut self, cell: &Cell) -> (Option<StatementId>, StatementId) {
        let Cell { instruction, pointer, .. } = *cell;
        let Transfer { value, ty, .. } = self.nest.transfers[&instruction];
        let kept = self.program.variables.push_and_get_key(Variable { holds: Some(value), ty });
        let mut is_read = false;
        for &member in &cell.members {
            let statement = &mut self.program.statements[member];
            let stored = match &statement.computation {
                &Computation::StoreKept { value, .. } => Some(value),
                own => own
                    .instruction()
                    .and_then(|own_instruction| own.operand_for(self.nest.transfers[&own_instruction].value)),
            };
            *statement = match (statement.target, stored) {
                (None, Some(stored)) => Statement::assigning(kept, Computation::Copy(stored)),
                (target, _) => {
                    Statement { computation: Computation::Copy(Operand::Variable(kept)), target, writes_memory: false }
                }
            };
            is_read |= statement.target != Some(kept);
        }
        let statements = &mut self.program.statements;
        let load = is_read.then(|| {
            statements
                .push_and_get_key(Statement::assigning(kept, Computation::LoadKept { store: instruction, pointer }))
        });
        let computation = Computation::StoreKept { store: instruction, pointer, value: Operand::Variable(kept) };
        let store = statements.push_and_get_key(Statement { computation, target: None, writes_memory: true });
        self.hand_over_dependences(cell, load, store);
        (load, store)
    }

    fn hand_over_dependences(&mut self, cell: &Cell, load: Option<StatementId>, store: StatementId) {
        // What takes the place of an end of a dependence, and whether that writes.
        let heirs = |end: StatementId, writes: bool| match end {
            _ if end == cell.store => load.map(|load| (load, false)).into_iter().chain([(store, true)]).collect(),
            _ if cell.members.contains(&end) => Vec::new(),
            _ => vec![(end, writes)],
        };
        for dependence in std::mem::take(&mut self.program.memory_dependences) {
            let is_inside = dependence.levels.iter().any(|level| level.id == self.id);
            let is_of_store = [dependence.source, dependence.sink].contains(&cell.store);
            // The variable, or a check, now takes care of it.
            if is_of_store && is_inside && self.is_within_entry(&dependence) {
                continue;
            }
            let sources = heirs(dependence.source, dependence.kind != Kind::Anti);
            let sinks = heirs(dependence.sink, dependence.kind != Kind::Flow);
            for (&(source, source_writes), &(sink, sink_writes)) in itertools::iproduct!(&sources, &sinks) {
                let Some(kind) = kind_of(source_writes, sink_writes) else { continue };
                self.program.memory_dependences.push(Dependence { source, sink, kind, ..dependence.clone() });
            }
        }
    }
}
