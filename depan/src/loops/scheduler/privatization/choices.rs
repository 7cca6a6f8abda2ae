//! Which copies to try together, those that need least first.

use std::rc::Rc;

use super::candidates::ArrayCopies;
use super::copy::PrivateCopy;
use crate::loops::statements::StatementGraph;
use crate::report::Role;

/// Copies that a plan may try together.
pub(crate) struct Choice {
    pub copies: Vec<Rc<PrivateCopy>>,
    /// Whether lanes can have them too: all are cells, or arrays that bring nothing in and take nothing out.
    pub suits_lanes: bool,
    pub reduces_array: bool,
}

impl Choice {
    /// `None` if there are no cells.
    pub fn of_cells(cells: &[Rc<PrivateCopy>]) -> Option<Choice> {
        Self::new(&[], cells)
    }

    pub fn with_arrays(graph: &StatementGraph<'_>, cells: &[Rc<PrivateCopy>], arrays: ArrayCopies) -> Vec<Choice> {
        let ArrayCopies { needed, last_resort, .. } = arrays;
        let mut choices = Vec::new();
        // Lanes do best with cells alone. Threads are better told of a whole array than of each of its cells.
        if graph.is_innermost() && !needed.is_empty() {
            choices.extend(Self::of_cells(cells));
        }
        choices.extend(Self::new(&needed, cells));
        if !last_resort.is_empty() {
            choices.extend(Self::new(&[needed, last_resort].concat(), cells));
        }
        choices
    }

    /// Some arrays, and the cells that are in none of them. `None` if that is nothing.
    fn new(arrays: &[Rc<PrivateCopy>], cells: &[Rc<PrivateCopy>]) -> Option<Choice> {
        let is_in_an_array =
            |cell: &PrivateCopy| arrays.iter().any(|array| cell.sites.iter().any(|site| array.sites.contains(site)));
        let other_cells = cells.iter().filter(|cell| !is_in_an_array(cell));
        let copies: Vec<_> = arrays.iter().chain(other_cells).cloned().collect();
        if copies.is_empty() {
            return None;
        }
        let is_array_reduction = |array: &Rc<PrivateCopy>| {
            let is_one_cell = cells.iter().any(|cell| cell.sites == array.sites);
            matches!(array.variables[0].role, Role::Reduction { .. }) && !is_one_cell
        };
        Some(Choice {
            copies,
            suits_lanes: arrays.iter().all(|array| array.variables[0].role == Role::Private),
            reduces_array: arrays.iter().any(is_array_reduction),
        })
    }
}
