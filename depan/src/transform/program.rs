//! A tree with its statements and variables.

use std::collections::BTreeSet;

use depan_ir::ValueId;
use rustc_hash::FxHashSet;
use typed_index_collections::TiVec;

use super::dependence::Dependence;
use super::statement::{Operand, Statement, Variable};
use super::tree::{Node, places};
use crate::report::{CheckId, StatementId, VariableId};

#[derive(Clone, Debug, Default)]
pub(super) struct Program {
    pub tree: Vec<Node>,
    /// It may have some that the tree lacks.
    pub statements: TiVec<StatementId, Statement>,
    pub variables: TiVec<VariableId, Variable>,
    /// The values of the nest that are used after it.
    pub live_outs: Vec<(ValueId, Operand)>,
    pub memory_dependences: Vec<Dependence>,
    /// The checks without which it does not do what the nest does.
    pub required_checks: BTreeSet<CheckId>,
}

impl Program {
    pub fn add(&mut self, statement: Statement) -> Node {
        Node::Statement(self.statements.push_and_get_key(statement))
    }

    pub fn is_live_out(&self, variable: VariableId) -> bool {
        self.live_outs.iter().any(|&(_, operand)| operand == Operand::Variable(variable))
    }

    /// Drops the statements that neither a store nor a value after the nest depends on, such as those that count iterations.
    pub fn drop_dead_code(&mut self) {
        let mut needed: FxHashSet<_> = self.live_outs.iter().filter_map(|(_, operand)| operand.variable()).collect();
        let mut dead = places(&self.tree);
        loop {
            let count = dead.len();
            // Uses mostly come later than assignments, so going backwards takes few rounds.
            for position in (0..count).rev() {
                let statement = &self.statements[dead[position].0];
                if statement.writes_memory || statement.target.is_some_and(|target| needed.contains(&target)) {
                    needed.extend(statement.reads().chain(dead.remove(position).1.tested));
                }
            }
            if dead.len() == count {
                break;
            }
        }
        remove_statements(&mut self.tree, &dead.into_iter().map(|(id, _)| id).collect());
    }
}

/// Also removes the loops and branches that are then empty.
fn remove_statements(nodes: &mut Vec<Node>, dead: &FxHashSet<StatementId>) {
    nodes.retain_mut(|node| match node.children_mut() {
        Some(body) => {
            remove_statements(body, dead);
            !body.is_empty()
        }
        None => !matches!(node, Node::Statement(id) if dead.contains(id)),
    });
}
