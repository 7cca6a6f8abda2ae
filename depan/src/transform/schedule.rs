//! A nest after some steps.

use std::collections::BTreeSet;
use std::sync::Arc;

use depan_ir::LoopId;
use typed_index_collections::TiVec;

use super::dependence::Dependence;
use super::recipes::Recipes;
use super::statement::{Statement, Variable};
use super::storage::Storage;
use super::tree::{Loop, Node, Tile, loops_in};
use crate::report::{CheckId, StatementId, TileId, VariableId};

/// A nest after some legal steps.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Schedule {
    /// What runs instead of the root. [`Self::code`] has it in the form that a code generator needs.
    pub tree: Vec<Node>,
    /// The leaves of the tree.
    pub statements: TiVec<StatementId, Statement>,
    /// What they assign.
    pub variables: TiVec<VariableId, Variable>,
    /// Where each variable lives.
    pub storage: TiVec<VariableId, Storage>,
    /// The tiles that its loops run through.
    pub tiles: TiVec<TileId, Tile>,
    /// The [checks of the nest](super::Nest::checks) that have to pass. Where one fails, the original has to run.
    pub checks: BTreeSet<CheckId>,
    /// The dependences that those leave. The tree keeps them all.
    pub dependences: Vec<Dependence>,
    pub(super) recipes: Arc<Recipes>,
}

impl Schedule {
    /// The loops of its tree, each before those inside it.
    pub fn loops(&self) -> Vec<&Loop> {
        loops_in(&self.tree)
    }

    /// Whether a variable has a slot for each index of a loop.
    pub fn has_slot_for(&self, variable: VariableId, id: LoopId) -> bool {
        matches!(&self.storage[variable], Storage::Slots(tiles) if tiles.iter().any(|&tile| self.tiles[tile].of == id))
    }
}
