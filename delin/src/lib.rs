//! Recovers validated array shapes and subscripts from byte offsets.
//!
//! An offset is divided by candidate row sizes, which come from a declaration or from its strides and are only guesses. The
//! division is an identity of integers: `offset = element · (s₀ + d₁·(s₁ + d₂·s₂ ...))`. If every subscript but the
//! outermost lies in `[0, d)`, two offsets of one shape are equal only when all their subscripts are, since mixed-radix
//! digits are unique. Each such bound is either proved from the facts at the access, or returned as an obligation.
//!
//! ```
//! use depan_delin::{Site, delinearize};
//! use depan_scev::{Reach, Scev};
//!
//! let module = depan_ir::parse("
//!     define void @clear(ptr %a) {
//!     entry:
//!       br label %rows
//!     rows:
//!       %i = phi i64 [ 0, %entry ], [ %i.next, %row.done ]
//!       br label %columns
//!     columns:
//!       %j = phi i64 [ 0, %rows ], [ %j.next, %columns ]
//!       %p = getelementptr [7 x i32], ptr %a, i64 %i, i64 %j
//!       store i32 0, ptr %p
//!       %j.next = add i64 %j, 1
//!       %more.columns = icmp ult i64 %j.next, 7
//!       br i1 %more.columns, label %columns, label %row.done
//!     row.done:
//!       %i.next = add i64 %i, 1
//!       %more.rows = icmp ult i64 %i.next, 9
//!       br i1 %more.rows, label %rows, label %done
//!     done:
//!       ret void
//!     }")?;
//! let function = &module.functions[0];
//! let flow = depan_ir::ControlFlow::new(function);
//! let mut scev = Scev::new(&module, function, &flow);
//! let [_, pointer, store, ..] = function.blocks[2].instructions[..] else { unreachable!() };
//! let address = scev.address(store, pointer, Reach::Always(4)).unwrap();
//!
//! let site = Site::new(address.offset(), address.context(), 4);
//! let [subscripts] = &delinearize(&scev, &[site], &[])[..] else { unreachable!() };
//! assert_eq!(subscripts.dimensions(), [7.into()]);
//! assert!(subscripts.obligations().is_empty());
//! # Ok::<(), depan_ir::ParseError>(())
//! ```

mod candidates;
mod extents;
mod rows;
mod site;
mod strides;

use std::borrow::Cow;

use depan_scev::{Poly, Scev};
use depan_solver::Int;

use candidates::Strides;
use extents::Extents;
pub use rows::divide;
use rows::{Demand, Row};
pub use site::Site;
pub use strides::{Axis, split_by_strides};

/// The most dimensions of a shape.
const MAX_DIMENSIONS: usize = 16;

/// A bound on a subscript that could not be proved.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Obligation {
    /// The position of the subscript, outermost first.
    pub subscript: usize,
    /// What must not be negative whenever the access is executed.
    pub margin: Poly,
}

/// An offset as subscripts of an array. They mean nothing unless the [`obligations`](Self::obligations) hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subscripts {
    element: Int,
    dimensions: Vec<Poly>,
    indices: Vec<Poly>,
    obligations: Vec<Obligation>,
}

impl Subscripts {
    /// The one-dimensional form of an offset, which is always valid.
    pub fn flat(offset: &Poly, size: u64) -> Subscripts {
        Self::in_elements(offset, element_size(offset, size))
    }

    fn in_elements(offset: &Poly, element: Int) -> Subscripts {
        let index = offset.map_coefficients(|coefficient| coefficient.div_floor(&element));
        Subscripts { element, dimensions: Vec::new(), indices: vec![index], obligations: Vec::new() }
    }

    /// The size of an element in bytes.
    pub fn element(&self) -> &Int {
        &self.element
    }

    /// The size, in elements, of each dimension but the outermost; outermost first.
    pub fn dimensions(&self) -> &[Poly] {
        &self.dimensions
    }

    /// The subscripts, outermost first.
    pub fn indices(&self) -> &[Poly] {
        &self.indices
    }

    /// The byte offset that the subscripts stand for. It equals the site's offset wherever the site is executed.
    pub fn offset(&self) -> Poly {
        &self.merged(self.dimensions.len()) * &self.element
    }

    /// The subscripts up to the one at `last`, as one.
    fn merged(&self, last: usize) -> Poly {
        (1..=last).fold(self.indices[0].clone(), |outer, at| outer * &self.dimensions[at - 1] + &self.indices[at])
    }

    /// The bounds that a run-time check would have to establish. Empty for a validated shape.
    pub fn obligations(&self) -> &[Obligation] {
        &self.obligations
    }

    /// The part of the shape that is validated: the dimensions inside the innermost obligation.
    pub fn validated(&self) -> Cow<'_, Subscripts> {
        let Some(merged) = self.obligations.iter().map(|obligation| obligation.subscript).max() else {
            return Cow::Borrowed(self);
        };
        let indices = std::iter::once(self.merged(merged)).chain(self.indices[merged + 1..].iter().cloned()).collect();
        Cow::Owned(Subscripts {
            element: self.element.clone(),
            dimensions: self.dimensions[merged..].to_vec(),
            indices,
            obligations: Vec::new(),
        })
    }

    /// Splits the outermost subscript into rows of this size.
    fn split(&mut self, size: &Poly, row: Row) {
        self.indices.splice(..1, [row.number, row.column]);
        self.dimensions.insert(0, size.clone());
        for obligation in &mut self.obligations {
            obligation.subscript += 1;
        }
        self.obligations.extend(row.unproved.into_iter().map(|margin| Obligation { subscript: 1, margin }));
    }
}

fn element_size(offset: &Poly, size: u64) -> Int {
    offset.content().gcd(offset.constant()).gcd(&size.max(1).into())
}

/// Finds one shape for the accesses to one base in one loop nest, and the subscripts of each.
///
/// A shape that can be validated is preferred. Failing that, it is the one that a run-time check would likely pass.
///
/// `declared_strides` has the bytes of a row, a plane and so on, in that order, if the array's declaration gives them.
/// Declared strides are preferred to any guess, as far as the accesses can keep to them, and are validated like a
/// guess.
pub fn delinearize(scev: &Scev<'_>, sites: &[Site<'_>], declared_strides: &[u64]) -> Vec<Subscripts> {
    let element = sites.iter().fold(Int::ZERO, |element, site| element.gcd(&element_size(site.offset, site.size)));
    let extents = Extents::of(scev, sites);
    let mut shape = Shape {
        scev,
        sites,
        subscripts: sites
            .iter()
            .map(|site| Subscripts::in_elements(&extents.spell(scev, site), element.clone()))
            .collect(),
        spans: sites.iter().map(|site| Int::from(site.size).div_ceil(&element)).collect(),
    };
    shape.split_as_declared(declared_strides, element);
    shape.split_by_guesses();
    if shape.inner_dimensions() == 0 {
        return sites.iter().map(|site| Subscripts::flat(site.offset, site.size)).collect();
    }
    shape.subscripts
}

/// The shape of an array as far as it has been found, from the innermost dimension outwards.
struct Shape<'s> {
    scev: &'s Scev<'s>,
    sites: &'s [Site<'s>],
    /// The subscripts of each site.
    subscripts: Vec<Subscripts>,
    /// How many values of its outermost subscript each site covers.
    spans: Vec<Int>,
}

impl Shape<'_> {
    /// How many dimensions there are besides the outermost.
    fn inner_dimensions(&self) -> usize {
        self.subscripts.first().map_or(0, |first| first.dimensions.len())
    }

    /// The outermost subscript of each site divided into rows of `size`, if every division meets the demand.
    fn rows(&self, size: &Poly, demand: Demand) -> Option<Vec<Row>> {
        itertools::izip!(self.sites, &self.subscripts, &self.spans)
            .map(|(site, subscripts, span)| {
                Row::of(self.scev, site.context, &subscripts.indices[0], size, span, demand)
            })
            .collect()
    }

    fn split(&mut self, size: &Poly, rows: Vec<Row>) {
        for (subscripts, row) in self.subscripts.iter_mut().zip(rows) {
            subscripts.split(size, row);
        }
        self.spans.fill(Int::ONE);
    }

    fn split_as_declared(&mut self, declared_strides: &[u64], element: Int) {
        let mut inner = element;
        for stride in declared_strides.iter().take(MAX_DIMENSIONS - 1).map(|&stride| Int::from(stride)) {
            if stride <= inner || !stride.is_multiple_of(&inner) {
                continue;
            }
            let size = Poly::from(stride.div_floor(&inner));
            let Some(rows) = self.rows(&size, Demand::Plausible) else { return };
            // Accesses that all seem to stay in the first row may well run through the whole array.
            if rows.iter().all(|row| row.number.is_zero()) {
                return;
            }
            self.split(&size, rows);
            inner = stride;
        }
    }

    fn split_by_guesses(&mut self) {
        for _ in self.inner_dimensions() + 1..MAX_DIMENSIONS {
            let outermost = self
                .sites
                .iter()
                .zip(&self.subscripts)
                .map(|(site, subscripts)| (&subscripts.indices[0], site.context));
            let strides = Strides::of(self.scev, outermost);
            let divide = |size: &Poly, demand: Demand| {
                let rows = self.rows(size, demand)?;
                rows.iter().any(|row| strides.varies(&row.column)).then(|| (size.clone(), rows))
            };
            let sizes = strides.row_sizes();
            let validated = sizes.iter().find_map(|size| divide(size, Demand::Validated));
            let likely = || strides.likely(&sizes).iter().find_map(|size| divide(size, Demand::Plausible));
            let Some((size, rows)) = validated.or_else(likely) else { return };
            self.split(&size, rows);
        }
    }
}
