//! The home of each variable, and the dependences through it.
//!
//! The *home* of a variable is the loops that hold all statements which touch it, in the tree as it was raised. Each iteration of
//! those assigns the variable before it reads it: a value dominates its uses, and a phi's first value is assigned outside the phi's
//! loop. So nothing passes through the variable from one such iteration to another. In the loops further in, any instance that
//! writes it has to keep its order with each other instance that touches it.

use depan_ir::LoopId;
use itertools::Itertools;
use typed_index_collections::{TiVec, ti_vec};

use super::dependence::{Cause, Dependence, Level, kind_of};
use super::program::Program;
use super::tree::{Node, Place, places};
use crate::report::{Direction, StatementId, VariableId};

/// A statement that reads or writes a variable. It also reads what the branches around it test.
#[derive(Clone, Copy)]
pub(super) struct Touch<'p> {
    pub statement: StatementId,
    pub place: &'p Place,
    pub writes: bool,
}

/// The statements of a tree with their places.
pub(super) struct Touches(Vec<(StatementId, Place)>);

impl Touches {
    pub fn of(tree: &[Node]) -> Self {
        Self(places(tree))
    }

    /// The touches of each variable, in the order of the text.
    pub fn by_variable(&self, program: &Program) -> TiVec<VariableId, Vec<Touch<'_>>> {
        let mut touches: TiVec<VariableId, _> = ti_vec![Vec::new(); program.variables.len()];
        for &(statement, ref place) in &self.0 {
            let own = &program.statements[statement];
            for read in own.reads().chain(place.tested.iter().copied()).unique() {
                touches[read].push(Touch { statement, place, writes: false });
            }
            if let Some(target) = own.target {
                touches[target].push(Touch { statement, place, writes: true });
            }
        }
        touches
    }
}

/// The length of the path to the innermost node that holds all the touches.
pub(super) fn shared_depth(touches: &[Touch<'_>]) -> usize {
    touches.first().zip(touches.last()).map_or(0, |(first, last)| first.place.depth_shared_with(last.place))
}

/// By variable, its home loops, outermost first.
pub(super) type Homes = TiVec<VariableId, Vec<LoopId>>;

/// No step but `Keep` may have changed the program's tree.
pub(super) fn homes_and_dependences(program: &Program) -> (Homes, Vec<Dependence>) {
    let mut homes = Homes::new();
    let mut dependences = Vec::new();
    for (variable, touches) in Touches::of(&program.tree).by_variable(program).iter_enumerated() {
        let depth = if program.is_live_out(variable) { 0 } else { shared_depth(touches) };
        let home =
            touches.iter().take(1).flat_map(|first| first.place.loops_within(depth)).map(|axis| axis.of).collect_vec();
        let cause = Cause::Variable(program.variables[variable].holds);
        for (source, sink) in itertools::iproduct!(touches, touches) {
            let Some(kind) = kind_of(source.writes, sink.writes) else { continue };
            let common = source.place.loops_within(source.place.depth_shared_with(sink.place)).collect_vec();
            // The level after the last loop is that of one iteration.
            for level in home.len()..common.len() + usize::from(source.place.path < sink.place.path) {
                let direction = |position: usize| match position.cmp(&level) {
                    std::cmp::Ordering::Less => Direction::Equal,
                    std::cmp::Ordering::Equal => Direction::Less,
                    std::cmp::Ordering::Greater => Direction::Any,
                };
                let levels = common
                    .iter()
                    .enumerate()
                    .map(|(position, axis)| Level::new(axis.of, direction(position)))
                    .collect();
                dependences.push(Dependence {
                    source: source.statement,
                    sink: sink.statement,
                    kind,
                    cause,
                    levels,
                    unless: Vec::new(),
                });
            }
        }
        homes.push(home);
    }
    (homes, dependences)
}
