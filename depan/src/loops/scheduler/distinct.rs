//! The dependences that go away if the user vouches for row pointers or index arrays.
//!
//! # Why they go away
//!
//! ```c
//! rows[i][j] = 0;          // distinct rows
//! out[index[i]] += 1;      // distinct indices
//! ```
//!
//! - [`Licence::DistinctRows`]: a pointer that is loaded from a table leads to a row of its own. So two accesses meet only
//!   if both go through the same tables, at the same place in each, and have the same bytes in the row.
//! - [`Licence::DistinctIndices`]: two elements of an index array differ. So two accesses whose offsets are that index times
//!   a stride, plus less than a stride, meet only if they took one element.
//!
//! One place that moves with each iteration then puts the two in one iteration. Both arguments take different offsets for
//! different bytes, so they apply only to accesses that the core proves to stay [near their base](NearBase).

use depan_ir::{Op, ValueId};
use depan_scev::symbolic::NearBase;
use depan_scev::{Definition, Disposition, Kind, Poly, Scev, Sign, Symbol};
use depan_solver::Int;

use super::constraints::{Conflict, Constraint};
use crate::access::Footprint;
use crate::loops::statements::StatementGraph;
use crate::report::{Licence, Need};

/// A chain of more tables than this is not taken for the rows of an array.
const MAX_TABLES: usize = 6;

/// What the user may vouch to be distinct.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Distinctness {
    Rows,
    Indices,
}

/// In which iterations two sites may still meet.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Meeting {
    Never,
    InSameIteration,
    InAny,
}

impl Distinctness {
    pub const ALL: [Distinctness; 2] = [Distinctness::Rows, Distinctness::Indices];

    pub fn licence(self) -> Licence {
        match self {
            Distinctness::Rows => Licence::DistinctRows,
            Distinctness::Indices => Licence::DistinctIndices,
        }
    }

    /// The need of a plan that relies on it.
    pub fn need(self) -> Need {
        match self {
            Distinctness::Rows => Need::DistinctRows,
            Distinctness::Indices => Need::DistinctIndices,
        }
    }

    /// Whether the loop writes through such a table, and takes another entry of it in each iteration.
    pub fn concerns(self, scev: &Scev<'_>, graph: &StatementGraph<'_>) -> bool {
        let tables = Tables { scev, graph };
        let moves = |table: &Footprint| tables.move_together(table, table);
        let mut writes = graph.sites().filter(|site| site.writes()).filter_map(|site| site.footprint.as_ref());
        writes.any(|write| match self {
            Distinctness::Rows => tables.path_to(write).is_some_and(|path| path.tables_in_loop().any(moves)),
            Distinctness::Indices => tables.index_of(write).is_some_and(|indexed| moves(indexed.load)),
        })
    }

    /// Takes out the instances that it rules out. Tells whether there were any.
    pub(super) fn narrow(self, scev: &Scev<'_>, graph: &StatementGraph<'_>, constraints: &mut Vec<Constraint>) -> bool {
        let tables = Tables { scev, graph };
        let mut has_narrowed = false;
        for constraint in std::mem::take(constraints) {
            let meetings = constraint.conflicts(graph).into_iter().map(|conflict| self.meeting(&tables, conflict));
            match meetings.max().unwrap_or(Meeting::InAny) {
                Meeting::Never => has_narrowed = true,
                Meeting::InSameIteration => {
                    has_narrowed |= constraint.is_carried();
                    constraints.extend(constraint.within_iteration());
                }
                Meeting::InAny => constraints.push(constraint),
            }
        }
        has_narrowed
    }

    fn meeting(self, tables: &Tables<'_, '_, '_>, conflict: Conflict) -> Meeting {
        let footprints = conflict.sites.map(|site| &tables.graph.accesses.sites.all[site].footprint);
        let [Some(source), Some(sink)] = footprints else { return Meeting::InAny };
        if !conflict.is_by_address {
            return Meeting::InAny;
        }
        match self {
            Distinctness::Rows => tables.meeting_in_rows(source, sink),
            Distinctness::Indices => tables.meeting_by_indices(source, sink),
        }
    }
}

/// How an access gets to its element, as `root[i][j][k]` does through two tables.
struct Path<'f> {
    root: ValueId,
    /// The access, then the load of its base, and so on. A load before the loop has no footprint.
    steps: Vec<Option<&'f Footprint>>,
}

impl Path<'_> {
    fn tables_in_loop(&self) -> impl Iterator<Item = &Footprint> {
        self.steps[1..].iter().flatten().copied()
    }

    /// A pointer at a fixed place is a member or a variable, and no entry of a table.
    fn leads_to_a_row(&self) -> bool {
        self.tables_in_loop().any(|table| table.address.offset().as_constant().is_none())
    }
}

/// An offset as `index * stride + rest`, where the loop loads the index.
struct Indexed<'f> {
    load: &'f Footprint,
    /// How the loaded index is read.
    sign: Sign,
    stride: Int,
    rest: Poly,
}

/// Finds the tables and index arrays that the accesses of one loop go through.
struct Tables<'t, 'g, 's> {
    scev: &'t Scev<'s>,
    graph: &'t StatementGraph<'g>,
}

impl Tables<'_, '_, '_> {
    /// `None` unless the value is a load in the loop.
    fn footprint_of_load(&self, load: ValueId) -> Option<&Footprint> {
        if !self.graph.contains(load) || !matches!(self.graph.function[load].op, Op::Load(_)) {
            return None;
        }
        self.graph.accesses.sites.main_footprint(self.graph.accesses.id_of(load)?)
    }

    fn base_value(&self, access: &Footprint) -> Option<ValueId> {
        let Kind::Unknown(base) = *self.scev.expr(access.address.base()).kind() else { return None };
        Some(base)
    }

    /// `None` unless the path starts at an argument, a global or a stack object.
    fn path_to<'f>(&'f self, access: &'f Footprint) -> Option<Path<'f>> {
        let function = self.graph.function;
        let mut steps = vec![Some(access)];
        let mut pointer = self.base_value(access)?;
        while let Op::Load(load) = &function[pointer].op {
            let table = self.footprint_of_load(pointer);
            steps.push(table);
            if steps.len() > MAX_TABLES {
                return None;
            }
            pointer = match table {
                Some(table) => self.base_value(table)?,
                None => function.without_offsets(load.pointer),
            };
        }
        let is_root = matches!(function[pointer].op, Op::Argument(_) | Op::Global(_) | Op::Alloca(_));
        is_root.then_some(Path { root: pointer, steps })
    }

    fn meeting_in_rows(&self, source: &Footprint, sink: &Footprint) -> Meeting {
        let (Some(source), Some(sink)) = (self.path_to(source), self.path_to(sink)) else { return Meeting::InAny };
        if !source.leads_to_a_row() && !sink.leads_to_a_row() {
            return Meeting::InAny;
        }
        if source.root != sink.root || source.steps.len() != sink.steps.len() {
            return Meeting::Never;
        }
        let mut steps_in_loop = source.steps.iter().zip(&sink.steps).filter_map(|(first, second)| first.zip(*second));
        if steps_in_loop.any(|(first, second)| self.move_together(first, second)) {
            Meeting::InSameIteration
        } else {
            Meeting::InAny
        }
    }

    /// Whether two offsets are equal, and each iteration has bytes of its own there.
    fn move_together(&self, first: &Footprint, second: &Footprint) -> bool {
        let (step, start) = first.address.offset().split(Symbol::counter(self.graph.id));
        let Some(step) = step.as_constant() else { return false };
        let clears_itself = |access: NearBase<'_>| access.size().as_constant().is_some_and(|size| step.abs() >= *size);
        first.address.offset() == second.address.offset()
            && self.scev.is_invariant_poly(&start, self.graph.id)
            && [first, second].into_iter().all(|access| access.near_base(self.scev).is_some_and(clears_itself))
    }

    /// The offset of an access in terms of an index that the loop loads.
    fn index_of(&self, access: &Footprint) -> Option<Indexed<'_>> {
        access.address.offset().symbols().find_map(|symbol| {
            let &Definition::Value(load, sign) = self.scev.definition(symbol) else { return None };
            let (stride, rest) = access.address.offset().split(symbol);
            let stride = stride.as_constant()?.clone();
            if !stride.is_positive() || self.scev.is_invariant_symbol(symbol, self.graph.id) {
                return None;
            }
            Some(Indexed { load: self.footprint_of_load(load)?, sign, stride, rest })
        })
    }

    fn have_one_invariant_base(&self, first: &Footprint, second: &Footprint) -> bool {
        let base = first.address.base();
        base == second.address.base() && self.scev.disposition(base, self.graph.id) == Disposition::Invariant
    }

    fn meeting_by_indices(&self, source: &Footprint, sink: &Footprint) -> Meeting {
        let (Some(first), Some(second)) = (self.index_of(source), self.index_of(sink)) else { return Meeting::InAny };
        // The low byte of one element may well equal the whole of another, so both have to read the index alike.
        let take_one_index = first.sign == second.sign
            && first.load.size == second.load.size
            && self.have_one_invariant_base(first.load, second.load)
            && self.move_together(first.load, second.load);
        if !take_one_index || first.stride != second.stride || !self.have_one_invariant_base(source, sink) {
            return Meeting::InAny;
        }
        // The rest may have whole elements that both share, such as the -1 of a Fortran index.
        let element_start = first.rest.constant().div_floor(&first.stride) * &first.stride;
        let stays_in_element = |access: &Footprint, rest: &Poly| {
            let Some(access) = access.near_base(self.scev) else { return false };
            let bytes_before = rest.clone() - &element_start;
            let bytes_after = -(&bytes_before + access.size()) + &first.stride;
            [bytes_after, bytes_before].iter().all(|margin| self.scev.implies(access.context(), margin))
        };
        if stays_in_element(source, &first.rest) && stays_in_element(sink, &second.rest) {
            Meeting::InSameIteration
        } else {
            Meeting::InAny
        }
    }
}
