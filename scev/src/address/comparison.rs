//! How the offsets of two executed accesses through one base compare.
//!
//! # Why the wrap count is right
//!
//! The real distance is the difference of the offsets less 2^width times an integer, the wrap count. Accesses that
//! start within a few bytes of each other are in one object, so the real distance between their reference offsets is at
//! most the size of the largest object plus their slack, and it has the same wrap count. If that leaves one count, it
//! is the count. Otherwise the count is a variable, with those limits as constraints.
//!
//! ```llvm
//! %p = getelementptr inbounds i32, ptr %a, i64 %i   ; both references are 0, so the count is 0
//! %q = getelementptr i32, ptr %a, i64 %i            ; `%i` and `%i + 2^62` are one address: the count is open
//! ```

use std::cell::OnceCell;

use depan_ir::LoopId;
use depan_solver::{Int, Linear};

use super::{Address, largest_object};
use crate::facts::{Context, Fact};
use crate::integer::{Interval, Poly, Symbol};
use crate::proof::Source;
use crate::prover::{Goal, Model, Prover, Sample};

/// Two executions within one call, of two program points or, with [`Nearby`], of two accesses that overlap.
///
/// The model holds only facts of the core. A client chooses among these facts, and can add constraints of its own only
/// once the core has drawn its conclusions:
///
/// ```
/// # use depan_scev::symbolic::{Executions, Nearby};
/// fn constrain<'m>(executions: Executions<'m, Nearby<'m>>, row: depan_solver::Linear) {
///     let (mut model, _) = executions.compare_offsets();
///     model.system.require_zero(row);
/// }
/// ```
///
/// ```compile_fail,E0596
/// # use depan_scev::symbolic::{Executions, Nearby};
/// fn constrain<'m>(executions: Executions<'m, Nearby<'m>>, row: depan_solver::Linear) {
///     executions.model().system.require_zero(row);
/// }
/// ```
pub struct Executions<'m, P = ()> {
    model: Model<'m>,
    sample: OnceCell<Option<Sample<'m>>>,
    accesses: P,
}

/// Two accesses through equal bases that start within a few bytes of each other, with what is known of their wrap count.
pub struct Nearby<'m> {
    addresses: [&'m Address; 2],
    /// How many bytes they may be apart.
    window: Int,
    by_ranges: OnceCell<Result<Count, Vec<Gap>>>,
    /// Whether a sample has been found in which the count is not zero.
    is_seen_to_wrap: OnceCell<bool>,
}

impl<'m> Executions<'m> {
    pub(crate) fn new(prover: &'m Prover<'m>, points: [&'m Context; 2], same_iteration: Option<LoopId>) -> Self {
        Self { model: Model::of_executions(prover, points, same_iteration), sample: OnceCell::new(), accesses: () }
    }

    /// The executions of the accesses at these points.
    pub(crate) fn overlapping(self, addresses: [&'m Address; 2], sizes: [&Poly; 2]) -> Executions<'m, Nearby<'m>> {
        let model = self.model;
        let [first, second] = [model.interval(sizes[0]).high, model.interval(&model.second(sizes[1])).high];
        let window = first.zip(second).map_or_else(|| Int::pow2(addresses[0].width), |(x, y)| x.max(y));
        let accesses = Nearby { addresses, window, by_ranges: OnceCell::new(), is_seen_to_wrap: OnceCell::new() };
        Executions { model, sample: OnceCell::new(), accesses }
    }
}

impl<'m, P> Executions<'m, P> {
    /// The model so far.
    pub fn model(&self) -> &Model<'m> {
        &self.model
    }

    /// The model, for a client to add to.
    pub fn into_model(self) -> Model<'m> {
        self.model
    }

    /// Values at which all the facts of both executions hold, if a quick search finds some.
    pub fn sample(&self) -> Option<&Sample<'m>> {
        self.sample.get_or_init(|| self.model.sample()).as_ref()
    }

    /// See [`Model::add_facts_about`].
    pub fn add_facts_about(
        &mut self,
        symbols: impl IntoIterator<Item = Symbol>,
        admits: impl Fn(&Model<'m>, &Fact) -> bool,
    ) {
        self.model.add_facts_about(symbols, admits);
    }

    /// Adds the iteration of a loop in the first execution or the second, with its bounds.
    pub fn add_iteration(&mut self, id: LoopId, is_second: bool) {
        self.model.iteration(id, is_second);
    }
}

impl<'m> Executions<'m, Nearby<'m>> {
    /// How the two offsets compare. A wrap that has [been seen](Self::is_seen_to_wrap) spares the solver.
    pub fn compare_offsets(mut self) -> (Model<'m>, WrapCount<'m>) {
        let count = match self.accesses.by_ranges.take().unwrap_or_else(|| self.count_by_ranges()) {
            Ok(count) => count,
            Err(gaps) => {
                let variable = self.count_within(gaps);
                if self.accesses.is_seen_to_wrap.get() != Some(&true) && self.is_zero(variable) {
                    Count::Known(Int::ZERO, Source::Allocation)
                } else {
                    Count::Open(variable)
                }
            }
        };
        (self.model, WrapCount { addresses: self.accesses.addresses, count })
    }

    /// Like [`Self::compare_offsets`], if the ranges of single symbols settle the count, or both addresses are taken to be
    /// near their base. Needs no facts and no solver.
    pub fn compare_offsets_by_ranges(&self) -> Option<WrapCount<'m>> {
        Some(WrapCount { addresses: self.accesses.addresses, count: self.by_ranges().as_ref().ok()?.clone() })
    }

    /// Whether a sample shows that [`Self::compare_offsets`] would leave the count open. Needs no solver.
    pub fn is_seen_to_wrap(&self) -> bool {
        let Err(gaps) = self.by_ranges() else { return false };
        *self
            .accesses
            .is_seen_to_wrap
            .get_or_init(|| [-1, 1].into_iter().any(|count| self.sample_with_count(gaps, count).is_some()))
    }

    /// A sample in which this count keeps each gap within its limit.
    fn sample_with_count(&self, gaps: &[Gap], count: i64) -> Option<Sample<'m>> {
        let shift = Int::pow2(self.accesses.addresses[0].width) * count;
        let mut goals = Vec::with_capacity(gaps.len());
        for Gap { difference, limit } in gaps {
            goals.push(Goal::within(difference, (&shift - limit).to_i128()?..=(&shift + limit).to_i128()?));
        }
        self.sample()?.with(&goals)
    }

    fn by_ranges(&self) -> &Result<Count, Vec<Gap>> {
        self.accesses.by_ranges.get_or_init(|| self.count_by_ranges())
    }

    /// The one count that some pair of references leaves, or else how far apart each pair can be.
    fn count_by_ranges(&self) -> Result<Count, Vec<Gap>> {
        let ([first, second], window) = (self.accesses.addresses, self.accesses.window.clone());
        let model = &self.model;
        let modulus = Int::pow2(first.width);
        let mut gaps = Vec::new();
        let references = itertools::iproduct!(&first.references, &second.references).map(|(a, b)| {
            (&a.position, &b.position, largest_object(first.width) + &a.slack + &b.slack, a.source.max(b.source))
        });
        for (a, b, limit, source) in references.chain([(&first.offset, &second.offset, window, Source::Ranges)]) {
            let gap = a - model.second(b);
            if let Interval { low: Some(low), high: Some(high) } = model.interval(&gap) {
                let least = (low - &limit).div_ceil(&modulus);
                let most = (high + &limit).div_floor(&modulus);
                if least >= most {
                    return Ok(Count::Known(least * modulus, source));
                }
            }
            gaps.push(Gap { difference: gap, limit });
        }
        if first.is_near_base() && second.is_near_base() {
            return Ok(Count::Known(Int::ZERO, Source::Ranges));
        }
        // The last gap is that of the offsets themselves, which the caller constrains.
        gaps.pop();
        Err(gaps)
    }

    /// A variable for the count, which keeps each gap within its limit.
    fn count_within(&mut self, gaps: Vec<Gap>) -> usize {
        let modulus = Int::pow2(self.accesses.addresses[0].width);
        let model = &mut self.model;
        let variable = model.fresh_variable();
        for Gap { difference, limit } in gaps {
            let mut real = model.linear(&difference);
            real.add_term(variable, &-&modulus);
            for mut row in [real.negated(), real] {
                row.add_constant(&limit);
                model.system.require_nonnegative(row);
            }
        }
        variable
    }

    /// Whether the model refutes both `variable >= 1` and `variable <= -1`.
    fn is_zero(&mut self, variable: usize) -> bool {
        let model = &mut self.model;
        [Linear::variable(variable), Linear::variable(variable).negated()].into_iter().all(|mut row| {
            let checkpoint = model.system.checkpoint();
            row.add_constant(&-Int::ONE);
            model.system.require_nonnegative(row);
            let refuted = model.prover.refutes(model);
            model.system.rollback(checkpoint);
            refuted
        })
    }
}

/// The distance between two reference offsets.
struct Gap {
    /// The first offset less the second, with any wraps still in it.
    difference: Poly,
    /// The greatest size that the real distance can have.
    limit: Int,
}

#[derive(Clone, Debug)]
enum Count {
    /// The count times 2^width.
    Known(Int, Source),
    /// The variable of the model that stands for the count.
    Open(usize),
}

/// The proof of how often the difference of two offsets has gone round the address space. It names the two addresses,
/// and so the conditions that they rest on.
///
/// ```
/// # use depan_scev::symbolic::WrapCount;
/// # use depan_scev::Poly;
/// fn conditions<'m>(proof: WrapCount<'m>) -> Vec<&'m Poly> {
///     proof.addresses().into_iter().flat_map(|address| address.conditions()).collect()
/// }
/// ```
///
/// It cannot be passed off as a proof about others:
///
/// ```compile_fail,E0451
/// # use depan_scev::symbolic::WrapCount;
/// # use depan_scev::Address;
/// fn moved<'m>(proof: WrapCount<'m>, addresses: [&'m Address; 2]) -> WrapCount<'m> {
///     WrapCount { addresses, ..proof }
/// }
/// ```
#[derive(Clone, Debug)]
pub struct WrapCount<'m> {
    addresses: [&'m Address; 2],
    count: Count,
}

impl<'m> WrapCount<'m> {
    /// The two accesses that the proof is about.
    pub fn addresses(&self) -> [&'m Address; 2] {
        self.addresses
    }

    /// Whether the difference of the offsets is the real distance.
    pub fn is_zero(&self) -> bool {
        matches!(&self.count, Count::Known(shift, _) if shift.is_zero())
    }

    /// Whether the count is a variable of the model.
    pub fn is_open(&self) -> bool {
        matches!(self.count, Count::Open(_))
    }

    /// Why the count is known, if it is and neither address rests on conditions.
    pub fn source(&self) -> Option<Source> {
        let Count::Known(_, source) = self.count else { return None };
        self.addresses.iter().all(|address| address.conditions().is_empty()).then_some(source)
    }

    /// The real distance from the second access to the first. `difference` encodes a polynomial of the first execution
    /// less one of the second.
    pub fn distance(&self, difference: impl FnOnce(&Poly, &Poly) -> Linear) -> Linear {
        let [first, second] = self.addresses;
        match &self.count {
            Count::Known(shift, _) => difference(&(first.offset().clone() - shift), second.offset()),
            Count::Open(variable) => {
                let mut distance = difference(first.offset(), second.offset());
                distance.add_term(*variable, &-Int::pow2(first.width));
                distance
            }
        }
    }
}
