//! A nest as a tree of loops and branches over statements.

use depan_ir::LoopId;

use super::affine::{Affine, Unknown};
use super::statement::Operand;
use crate::report::{StatementId, TileId, VariableId};

/// A part of a nest. Each statement is in the tree once.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is described by its type")]
pub enum Node {
    Statement(StatementId),
    Loop(Loop),
    Branch(Branch),
}

/// A loop of the tree. One loop of the function may give several.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Loop {
    /// What it counts.
    pub axis: Axis,
    /// It covers each index at which none of these is negative. They name its own index, and what is fixed around it.
    pub bounds: Vec<Affine>,
    /// Margins like the bounds. The loop is written once for each side of each.
    pub cuts: Vec<Affine>,
    /// The positions of the [dependences](super::Schedule::dependences) that may join two instances in one entry to it.
    pub open: Vec<usize>,
    /// What it repeats.
    pub body: Vec<Node>,
}

/// What a loop of the tree counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    /// The loop of the function whose index it runs through.
    pub of: LoopId,
    /// How it does that.
    pub role: Role,
}

/// How a loop runs through an index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// One value at a time.
    Points,
    /// One tile at a time. A loop further in runs through the tile.
    Tiles(TileId),
    /// Through the tile of a jam, with a copy of the body for each value.
    Lanes(TileId),
}

/// A way to cut the range of an index into runs of equal length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tile {
    /// The loop whose index it cuts.
    pub of: LoopId,
    /// The length of a run.
    pub size: u64,
    /// What it is for.
    pub kind: TileKind,
}

/// What a tile is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TileKind {
    /// A step asked for it.
    Block,
    /// It keeps the slots of a variable few.
    Strip,
    /// It holds the lanes of a jam. What is left after the last full tile runs in tiles of one.
    Jam,
}

/// Code that runs only if a condition holds. The code never changes the condition.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Branch {
    /// When it runs.
    pub condition: Condition,
    /// What runs.
    pub body: Vec<Node>,
}

/// What a branch tests.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Condition {
    /// A sum of indices and parameters is so related to zero.
    Index(Affine, Relation),
    /// An `i1` has this value.
    Value(Operand, bool),
}

/// How a sum is related to zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each says what it means")]
pub enum Relation {
    NotNegative,
    Zero,
    NonZero,
}

impl Condition {
    /// The condition that holds just where this one does not.
    pub fn negated(&self) -> Condition {
        match self {
            Condition::Index(margin, Relation::NotNegative) => {
                Condition::Index(margin.complement(), Relation::NotNegative)
            }
            Condition::Index(sum, Relation::Zero) => Condition::Index(sum.clone(), Relation::NonZero),
            Condition::Index(sum, Relation::NonZero) => Condition::Index(sum.clone(), Relation::Zero),
            &Condition::Value(operand, truth) => Condition::Value(operand, !truth),
        }
    }

    pub(super) fn variable(&self) -> Option<VariableId> {
        if let Condition::Value(operand, _) = self { operand.variable() } else { None }
    }
}

impl Axis {
    pub(super) fn points(of: LoopId) -> Axis {
        Axis { of, role: Role::Points }
    }

    pub(super) fn index(self) -> Unknown {
        Unknown::Index(self.of)
    }

    /// Whether the index has one value in each iteration.
    pub fn fixes_index(self) -> bool {
        !matches!(self.role, Role::Tiles(_))
    }
}

impl Loop {
    pub(super) fn new(axis: Axis, bounds: Vec<Affine>, body: Vec<Node>) -> Loop {
        Loop { axis, bounds, cuts: Vec::new(), open: Vec::new(), body }
    }

    /// A loop over the same range.
    pub(super) fn with_body(&self, body: Vec<Node>) -> Loop {
        Loop::new(self.axis, self.bounds.clone(), body)
    }

    /// Whether it, or a loop inside it, has such an axis.
    pub(super) fn has_axis(&self, is_wanted: &impl Fn(Axis) -> bool) -> bool {
        is_wanted(self.axis) || loops_in(&self.body).iter().any(|inner| is_wanted(inner.axis))
    }

    /// Whether the loops inside it are all written out as lanes.
    pub fn is_innermost(&self) -> bool {
        loops_in(&self.body).iter().all(|inner| matches!(inner.axis.role, Role::Lanes(_)))
    }
}

impl Node {
    pub(super) fn branch(condition: Condition, body: Vec<Node>) -> Node {
        Node::Branch(Branch { condition, body })
    }

    /// The nodes directly inside it.
    pub fn children(&self) -> &[Node] {
        match self {
            Node::Statement(_) => &[],
            Node::Loop(Loop { body, .. }) | Node::Branch(Branch { body, .. }) => body,
        }
    }

    pub(super) fn children_mut(&mut self) -> Option<&mut Vec<Node>> {
        match self {
            Node::Statement(_) => None,
            Node::Loop(Loop { body, .. }) | Node::Branch(Branch { body, .. }) => Some(body),
        }
    }

    /// It and all nodes inside it, in the order of the text.
    pub fn descendants(&self) -> impl Iterator<Item = &Node> {
        let mut pending = vec![self];
        std::iter::from_fn(move || pending.pop().inspect(|node| pending.extend(node.children().iter().rev())))
    }

    /// Its statements at any depth, in the order of the text.
    pub fn statements(&self) -> impl Iterator<Item = StatementId> {
        self.descendants().filter_map(|node| if let Node::Statement(id) = node { Some(*id) } else { None })
    }
}

/// The loops at any depth, each before those inside it.
pub(super) fn loops_in(nodes: &[Node]) -> Vec<&Loop> {
    let all = nodes.iter().flat_map(Node::descendants);
    all.filter_map(|node| if let Node::Loop(lp) = node { Some(lp) } else { None }).collect()
}

/// Replaces each loop, after those inside it. `replace` also gets the loops around, outermost first.
pub(super) fn replace_loops<E>(
    nodes: Vec<Node>,
    around: &mut Vec<Axis>,
    replace: &mut impl FnMut(Loop, &[Axis]) -> Result<Vec<Node>, E>,
) -> Result<Vec<Node>, E> {
    let mut replaced = Vec::new();
    for node in nodes {
        match node {
            Node::Statement(_) => replaced.push(node),
            Node::Branch(Branch { condition, body }) => {
                replaced.push(Node::branch(condition, replace_loops(body, around, replace)?));
            }
            Node::Loop(mut lp) => {
                around.push(lp.axis);
                lp.body = replace_loops(lp.body, around, replace)?;
                around.pop();
                replaced.extend(replace(lp, around)?);
            }
        }
    }
    Ok(replaced)
}

/// Visits each loop, before those inside it.
pub(super) fn for_each_loop(nodes: &mut [Node], visit: &mut impl FnMut(&mut Loop)) {
    for node in nodes {
        if let Node::Loop(lp) = node {
            visit(lp);
        }
        if let Some(body) = node.children_mut() {
            for_each_loop(body, visit);
        }
    }
}

/// Where a statement is.
#[derive(Clone, Debug, Default)]
pub(super) struct Place {
    /// The position of each node on the way down, among its siblings. The statement's own is last.
    pub path: Vec<usize>,
    /// The loops on that way, each with the length of the path to it.
    pub loops: Vec<(usize, Axis)>,
    /// The variables that the branches on that way test.
    pub tested: Vec<VariableId>,
}

impl Place {
    /// The length of the path to the innermost node that holds both statements.
    pub fn depth_shared_with(&self, other: &Place) -> usize {
        let shared = self.path.iter().zip(&other.path).take_while(|(own, others)| own == others).count();
        shared.min(self.path.len() - 1)
    }

    /// The loops on the first `depth` steps of the way.
    pub fn loops_within(&self, depth: usize) -> impl DoubleEndedIterator<Item = Axis> + Clone {
        self.loops.iter().filter(move |&&(length, _)| length <= depth).map(|&(_, axis)| axis)
    }
}

/// Each statement with its place, in the order of the text.
pub(super) fn places(nodes: &[Node]) -> Vec<(StatementId, Place)> {
    fn add_places(nodes: &[Node], parent: &Place, places: &mut Vec<(StatementId, Place)>) {
        for (position, node) in nodes.iter().enumerate() {
            let mut place = parent.clone();
            place.path.push(position);
            match node {
                Node::Statement(id) => {
                    places.push((*id, place));
                    continue;
                }
                Node::Loop(lp) => place.loops.push((place.path.len(), lp.axis)),
                Node::Branch(branch) => place.tested.extend(branch.condition.variable()),
            }
            add_places(node.children(), &place, places);
        }
    }
    let mut places = Vec::new();
    add_places(nodes, &Place::default(), &mut places);
    places
}
