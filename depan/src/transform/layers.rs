//! The *layers* of a jammed loop: the lanes and the tests that wrap its whole body, and that could as well stand outside it.

use itertools::Itertools;

use super::recipes::can_precede;
use super::schedule::Schedule;
use super::statement::Operand;
use super::tree::{Condition, Loop, Node, Role};
use crate::report::VariableId;

pub(super) fn tests_of_lanes(schedule: &Schedule, lp: &Loop) -> Vec<Condition> {
    let test_of = |node: &Node| if let Node::Branch(branch) = node { Some(branch.condition.clone()) } else { None };
    let layers = layers(schedule, lp);
    let is_jammed = layers.iter().any(|node| matches!(node, Node::Loop(_)));
    layers.into_iter().filter(|_| is_jammed).filter_map(test_of).collect()
}

/// The lanes and the unchanging tests that hold the whole body of a loop over points, from the outside in.
pub(super) fn layers<'l>(schedule: &Schedule, lp: &'l Loop) -> Vec<&'l Node> {
    let is_unchanging = |variable: VariableId| {
        let mut statements = lp.body.iter().flat_map(Node::statements);
        !schedule.has_slot_for(variable, lp.axis.of)
            && statements.all(|id| schedule.statements[id].target != Some(variable))
    };
    let is_layer = |node: &&Node| match node {
        Node::Loop(inner) => matches!(inner.axis.role, Role::Lanes(_)),
        Node::Branch(branch) => match branch.condition {
            Condition::Value(Operand::Variable(variable), _) => is_unchanging(variable),
            Condition::Value(Operand::Value(value), _) => can_precede(&schedule.recipes, value, lp.axis.of),
            _ => false,
        },
        Node::Statement(_) => false,
    };
    let only_layer = |nodes: &'l [Node]| nodes.iter().exactly_one().ok().filter(is_layer);
    let first = only_layer(&lp.body).filter(|_| lp.axis.role == Role::Points);
    std::iter::successors(first, |node| only_layer(node.children())).collect()
}
