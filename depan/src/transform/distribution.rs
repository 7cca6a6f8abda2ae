//! Divides the body of a loop among several loops. It only chooses; the [test of the tree](super::legality) has the last word.

use itertools::Itertools;
use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{Dfs, Reversed, Walker};
use rustc_hash::{FxHashMap, FxHashSet};
use typed_index_collections::TiSlice;

use super::dependence::Dependence;
use super::statement::Statement;
use super::tree::{Branch, Condition, Node};
use crate::report::{Kind, StatementId};

/// A run of this few statements is not worth a loop of its own beside a recurrence.
const FEW_STATEMENTS: usize = 2;

/// A statement or an inner loop of a body, with the branches around it in that body.
#[derive(Clone)]
pub(super) struct Unit {
    pub conditions: Vec<Condition>,
    pub node: Node,
}

pub(super) fn units(body: Vec<Node>) -> Vec<Unit> {
    let mut found = Vec::new();
    for node in body {
        let Node::Branch(Branch { condition, body }) = node else {
            found.push(Unit { conditions: Vec::new(), node });
            continue;
        };
        for mut unit in units(body) {
            unit.conditions.insert(0, condition.clone());
            found.push(unit);
        }
    }
    found
}

/// The reverse of [`units`]. Neighbours share their branches.
pub(super) fn assemble(units: impl IntoIterator<Item = Unit>) -> Vec<Node> {
    let mut body = Vec::new();
    for Unit { conditions, node } in units {
        append(&mut body, &conditions, node);
    }
    body
}

fn append(body: &mut Vec<Node>, conditions: &[Condition], node: Node) {
    let Some((outermost, others)) = conditions.split_first() else { return body.push(node) };
    if !matches!(body.last(), Some(Node::Branch(branch)) if branch.condition == *outermost) {
        body.push(Node::branch(outermost.clone(), Vec::new()));
    }
    if let Some(arm) = body.last_mut().and_then(Node::children_mut) {
        append(arm, others, node);
    }
}

/// The dependences between the units of one body. Each list of units that it gives is in the order of the text.
pub(super) struct Ties<'t> {
    units: &'t [Unit],
    /// A node is the position of a unit.
    graph: DiGraphMap<usize, &'t Dependence>,
    /// Only the edges along which a value travels.
    flows: DiGraphMap<usize, ()>,
}

/// Units that lie on one cycle, or a unit that lies on none.
struct Component {
    units: Vec<usize>,
    /// Whether values go round in it, so that it cannot run in lanes.
    is_recurrence: bool,
}

impl<'t> Ties<'t> {
    /// The dependences are those that no loop further out settles.
    pub fn new(units: &'t [Unit], dependences: impl Iterator<Item = &'t Dependence>) -> Self {
        let mut ties = Self { units, graph: DiGraphMap::new(), flows: DiGraphMap::new() };
        let mut owners = FxHashMap::default();
        for (position, unit) in units.iter().enumerate() {
            ties.graph.add_node(position);
            owners.extend(unit.node.statements().map(|statement| (statement, position)));
        }
        for dependence in dependences {
            let (Some(&from), Some(&to)) = (owners.get(&dependence.source), owners.get(&dependence.sink)) else {
                continue;
            };
            if from == to {
                continue;
            }
            // A flow is the dependence that a reader will recognize.
            if dependence.kind == Kind::Flow || !ties.graph.contains_edge(from, to) {
                ties.graph.add_edge(from, to, dependence);
            }
            if dependence.kind == Kind::Flow {
                ties.flows.add_edge(from, to, ());
            }
        }
        ties
    }

    /// The units that run before one unit, and those that run after it. The error closes a cycle through that unit.
    pub fn before_and_after(&self, unit: usize) -> Result<[Vec<usize>; 2], &'t Dependence> {
        let later: FxHashSet<_> = Dfs::new(&self.graph, unit).iter(&self.graph).collect();
        let tied = self.reaching([unit]).into_iter().filter(|other| later.contains(other)).collect_vec();
        if let Some(dependence) = self.backward_within(&tied) {
            return Err(dependence);
        }
        let earlier = self.reaching((0..unit).filter(|other| !later.contains(other)).chain([unit]));
        let (before, after) =
            (0..self.units.len()).filter(|&other| other != unit).partition(|other| earlier.contains(other));
        Ok([before, after])
    }

    /// The units from which a path leads to one of these, and these themselves.
    fn reaching(&self, units: impl IntoIterator<Item = usize>) -> FxHashSet<usize> {
        let mut search = Dfs::empty(&self.graph);
        search.stack.extend(units);
        search.iter(Reversed(&self.graph)).collect()
    }

    /// A dependence between some units that goes against the text. Each cycle has one.
    fn backward_within(&self, units: &[usize]) -> Option<&'t Dependence> {
        let backward =
            self.graph.all_edges().filter(|(from, to, _)| from > to && units.contains(from) && units.contains(to));
        backward.map(|(_, _, &dependence)| dependence).min_by_key(|dependence| dependence.kind)
    }

    /// A group for each store, inner loop and recurrence. The error ties all of those together.
    pub fn finest_groups(
        &self,
        statements: &TiSlice<StatementId, Statement>,
    ) -> Result<Vec<Vec<usize>>, &'t Dependence> {
        let components = self.components(|_| false);
        let with_effect =
            |component: &Component| component.units.iter().filter(|&&unit| self.has_effect(unit, statements)).count();
        if let Ok(only) = components.iter().filter(|component| with_effect(component) > 0).exactly_one()
            && with_effect(only) > 1
            && let Some(dependence) = self.backward_within(&only.units)
        {
            return Err(dependence);
        }
        let is_loop =
            |component: &Component| component.units.iter().any(|&unit| matches!(self.units[unit].node, Node::Loop(_)));
        Ok(self.gathered(components, statements, is_loop).into_iter().map(|group| group.units).collect())
    }

    /// As few groups as keep the recurrences apart from all else that is worth a loop.
    pub fn groups_around_recurrences(&self, statements: &TiSlice<StatementId, Statement>) -> Vec<Vec<usize>> {
        let is_recurrence = |component: &Component| component.is_recurrence;
        let groups = self.gathered(self.components(is_recurrence), statements, is_recurrence);
        let runs = merge_neighbours(groups, is_recurrence);
        let is_not_worth_vectors = |run: &Component| run.is_recurrence || run.units.len() <= FEW_STATEMENTS;
        let joined = merge_neighbours(runs, is_not_worth_vectors);
        joined.into_iter().map(|group| group.units).collect()
    }

    fn has_effect(&self, unit: usize, statements: &TiSlice<StatementId, Statement>) -> bool {
        match self.units[unit].node {
            Node::Statement(id) => statements[id].writes_memory,
            _ => true,
        }
    }

    /// The components in an order that follows the edges. Where there is a choice, the text decides, but what `goes_late` waits as long as it can.
    fn components(&self, goes_late: impl Fn(&Component) -> bool) -> Vec<Component> {
        let on_recurrence: FxHashSet<_> =
            tarjan_scc(&self.flows).into_iter().filter(|cycle| cycle.len() > 1).flatten().collect();
        let component = |mut units: Vec<usize>| {
            units.sort_unstable();
            Component { is_recurrence: units.iter().any(|unit| on_recurrence.contains(unit)), units }
        };
        let mut waiting = tarjan_scc(&self.graph).into_iter().map(component).collect_vec();
        waiting.sort_by_key(|component| (goes_late(component), component.units[0]));
        let mut is_placed = vec![false; self.units.len()];
        let mut ordered = Vec::new();
        while let Some(position) = waiting.iter().position(|component| self.is_ready(component, &is_placed)) {
            let next = waiting.remove(position);
            next.units.iter().for_each(|&unit| is_placed[unit] = true);
            ordered.push(next);
        }
        ordered
    }

    fn is_ready(&self, component: &Component, is_placed: &[bool]) -> bool {
        let mut sources =
            component.units.iter().flat_map(|&unit| self.graph.neighbors_directed(unit, petgraph::Incoming));
        sources.all(|source| is_placed[source] || component.units.contains(&source))
    }

    /// An *anchor* is a recurrence, or a component with a store or a loop. Joins each other component to the first anchor that needs
    /// it. If that anchor `stands_alone`, what it needs gets a group of its own before it.
    fn gathered(
        &self,
        components: Vec<Component>,
        statements: &TiSlice<StatementId, Statement>,
        stands_alone: impl Fn(&Component) -> bool,
    ) -> Vec<Component> {
        let mut unplaced: Vec<usize> = Vec::new();
        let mut groups = Vec::new();
        for mut component in components {
            if !component.is_recurrence && !component.units.iter().any(|&unit| self.has_effect(unit, statements)) {
                unplaced.extend(component.units);
                continue;
            }
            let earlier = self.reaching([component.units[0]]);
            let needed = unplaced.extract_if(.., |unit| earlier.contains(unit)).collect_vec();
            if stands_alone(&component) {
                groups.push(Component { units: needed, is_recurrence: false });
            } else {
                component.units.extend(needed);
            }
            groups.push(component);
        }
        groups.push(Component { units: unplaced, is_recurrence: false });
        groups.retain(|group| !group.units.is_empty());
        groups.iter_mut().for_each(|group| group.units.sort_unstable());
        groups
    }
}

/// Merges each run of groups that are in one class.
fn merge_neighbours(groups: Vec<Component>, class: impl Fn(&Component) -> bool) -> Vec<Component> {
    let runs = groups.into_iter().chunk_by(class);
    let merged = runs.into_iter().map(|(_, run)| {
        let run = run.collect_vec();
        let is_recurrence = run.iter().any(|group| group.is_recurrence);
        Component { units: run.into_iter().flat_map(|group| group.units).sorted().collect(), is_recurrence }
    });
    merged.collect()
}
