//! The dependences that go away if the programmer vouches for a loop, or the user for row pointers or index arrays.
//!
//! # Why they go away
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
use depan_scev::{Definition, Disposition, ExprId, Kind, Poly, Scev, Sign, Symbol};
use depan_solver::Int;

use super::constraints::Constraint;
use super::remedies::site_pairs;
use crate::access::{Accesses, Footprint};
use crate::loops::statements::StatementGraph;
use crate::report::{Licence, Need, Promise};

/// The licences for rows and indices, each with the need of a plan that uses it.
pub(super) const LICENCES: [(Licence, Need); 2] =
    [(Licence::DistinctRows, Need::DistinctRows), (Licence::DistinctIndices, Need::DistinctIndices)];

/// The most tables on the way to an element.
const MAX_TABLES: usize = 6;

/// What is left of a pair of sites.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Left {
    Nothing,
    SameIteration,
    All,
}

/// How an access gets to its element.
struct Path<'f> {
    root: ValueId,
    /// The access, then the load of its base, and so on. Those before the loop have no footprint.
    steps: Vec<Option<&'f Footprint>>,
}

/// An offset as `index * stride + rest`, where the loop loads the index.
struct Indexed<'f> {
    load: &'f Footprint,
    /// How the loaded index is read.
    sign: Sign,
    stride: Int,
    rest: Poly,
}

pub(super) struct Vouched<'v, 'e, 'a> {
    pub scev: &'v Scev<'a>,
    pub all: &'v Accesses<'v>,
    pub graph: &'v StatementGraph<'e>,
}

impl Vouched<'_, '_, '_> {
    /// Whether the loop writes through what a licence speaks of, and takes another entry of it in each iteration.
    pub fn concerns(&self, licence: Licence) -> bool {
        let writes =
            self.graph.accesses.iter().flat_map(|&access| self.all.sites.of(access)).filter(|site| site.writes());
        writes.filter_map(|site| site.footprint.as_ref()).any(|own| match licence {
            Licence::DistinctRows => self
                .path(own)
                .is_some_and(|path| path.steps[1..].iter().flatten().any(|&table| self.move_together([table; 2]))),
            _ => self.index(own).is_some_and(|index| self.move_together([index.load; 2])),
        })
    }

    /// Takes out what a licence rules out. Tells whether there was any.
    pub fn narrow(&self, licence: Licence, constraints: &mut Vec<Constraint>) -> bool {
        let mut is_needed = false;
        let narrowed = |own: Constraint| {
            let of_pair =
                |(sites, by_address): ([usize; 2], bool)| match sites.map(|site| &self.all.sites.all[site].footprint) {
                    [Some(x), Some(y)] if by_address && licence == Licence::DistinctRows => self.by_rows([x, y]),
                    [Some(x), Some(y)] if by_address => self.by_indices([x, y]),
                    _ => Left::All,
                };
            let left = site_pairs(self.all, self.graph, &own).into_iter().map(of_pair).max().unwrap_or(Left::All);
            is_needed |= left == Left::Nothing || left == Left::SameIteration && own.all.carried.is_some();
            match left {
                Left::Nothing => None,
                Left::SameIteration => own.within_iteration(),
                Left::All => Some(own),
            }
        };
        *constraints = std::mem::take(constraints).into_iter().filter_map(narrowed).collect();
        is_needed
    }

    /// The footprint of a load in the loop.
    fn source(&self, load: ValueId) -> Option<&Footprint> {
        let StatementGraph { function, flow, id, .. } = *self.graph;
        let is_inside = function[load].block.is_some_and(|block| flow.contains(id, block));
        self.all
            .sites
            .main_footprint(self.all.id_of(load).filter(|_| is_inside && matches!(function[load].op, Op::Load(_)))?)
    }

    /// `None` unless it starts at an argument, a global or a stack object.
    fn path<'f>(&'f self, last: &'f Footprint) -> Option<Path<'f>> {
        let function = self.graph.function;
        let base = |own: &Footprint| {
            if let Kind::Unknown(base) = *self.scev.expr(own.address.base()).kind() { Some(base) } else { None }
        };
        let (mut steps, mut pointer) = (vec![Some(last)], base(last)?);
        while let Op::Load(load) = &function[pointer].op {
            let table = self.source(pointer);
            steps.push(table);
            pointer =
                table.map_or_else(|| Some(self.object(load.pointer)), base).filter(|_| steps.len() <= MAX_TABLES)?;
        }
        matches!(function[pointer].op, Op::Argument(_) | Op::Global(_) | Op::Alloca(_))
            .then_some(Path { root: pointer, steps })
    }

    /// The pointer that another is computed from.
    fn object(&self, mut pointer: ValueId) -> ValueId {
        while let Op::Gep { base, .. } = self.graph.function[pointer].op {
            pointer = base;
        }
        pointer
    }

    fn varies(&self, base: ExprId) -> bool {
        self.scev.disposition(base, self.graph.id) != Disposition::Invariant
    }

    fn by_rows(&self, ends: [&Footprint; 2]) -> Left {
        let [Some(x), Some(y)] = ends.map(|end| self.path(end)) else { return Left::All };
        // A pointer at a fixed place is a member or a variable, and no entry of a table.
        let is_row = |path: &Path<'_>| {
            path.steps[1..].iter().flatten().any(|table| table.address.offset().as_constant().is_none())
        };
        let moves_together = |(x, y): (&Option<&Footprint>, &Option<&Footprint>)| {
            x.zip(*y).is_some_and(|(x, y)| self.move_together([x, y]))
        };
        match () {
            _ if !is_row(&x) && !is_row(&y) => Left::All,
            _ if (x.root, x.steps.len()) != (y.root, y.steps.len()) => Left::Nothing,
            _ if x.steps.iter().zip(&y.steps).any(moves_together) => Left::SameIteration,
            _ => Left::All,
        }
    }

    /// Whether two offsets are equal, and each iteration has bytes of its own there.
    fn move_together(&self, [x, y]: [&Footprint; 2]) -> bool {
        let (step, rest) = x.address.offset().split(Symbol::counter(self.graph.id));
        let Some(step) = step.as_constant() else { return false };
        let clears_itself = |access: NearBase<'_>| access.size().as_constant().is_some_and(|size| step.abs() >= *size);
        x.address.offset() == y.address.offset()
            && self.scev.is_invariant_poly(&rest, self.graph.id)
            && [x, y].into_iter().all(|access| access.near_base(self.scev).is_some_and(clears_itself))
    }

    /// The offset of an access in terms of an index that the loop loads.
    fn index(&self, access: &Footprint) -> Option<Indexed<'_>> {
        access.address.offset().symbols().find_map(|symbol| {
            let &Definition::Value(load, sign) = self.scev.definition(symbol) else { return None };
            let (stride, rest) = access.address.offset().split(symbol);
            let stride = stride.as_constant()?.clone();
            if !stride.is_positive() || self.scev.is_invariant_symbol(symbol, self.graph.id) {
                return None;
            }
            Some(Indexed { load: self.source(load)?, sign, stride, rest })
        })
    }

    fn by_indices(&self, [x, y]: [&Footprint; 2]) -> Left {
        let (Some(first), Some(second)) = (self.index(x), self.index(y)) else { return Left::All };
        let has_one_base =
            |x: &Footprint, y: &Footprint| x.address.base() == y.address.base() && !self.varies(x.address.base());
        // The rest may have a part that both share, such as the -1 of a Fortran index.
        let lowest = first.rest.constant().div_floor(&first.stride) * &first.stride;
        let stays_in_element = |access: NearBase<'_>, rest: &Poly| {
            let within = rest.clone() - &lowest;
            let margins = [-(&within + access.size()) + &first.stride, within];
            margins.iter().all(|margin| self.scev.implies(access.context(), margin))
        };
        // The low byte of one element may well equal the whole of another.
        let read_alike = first.sign == second.sign && first.load.size == second.load.size;
        let is_one_element = has_one_base(x, y)
            && has_one_base(first.load, second.load)
            && read_alike
            && first.stride == second.stride
            && self.move_together([first.load, second.load])
            && x.near_base(self.scev).is_some_and(|x| stays_in_element(x, &first.rest))
            && y.near_base(self.scev).is_some_and(|y| stays_in_element(y, &second.rest));
        if is_one_element { Left::SameIteration } else { Left::All }
    }
}

/// Drops what the loop carries between promised accesses, unless it certainly does or neither is `shared`. Tells whether
/// there was any.
pub(super) fn trust(promise: &Promise, shared: &[usize], constraints: &mut Vec<Constraint>) -> bool {
    let is_promised = |own: &Constraint| {
        own.all.carried.is_some()
            && !own.is_certain
            && [own.source, own.sink].iter().all(|end| promise.accesses.contains(end))
            && [own.source, own.sink].iter().any(|end| shared.contains(end))
    };
    let is_needed = constraints.iter().any(is_promised);
    let left =
        constraints.drain(..).filter_map(|own| if is_promised(&own) { own.within_iteration() } else { Some(own) });
    *constraints = left.collect();
    is_needed
}
