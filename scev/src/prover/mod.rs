//! What follows from the facts of a context. It knows polynomials, and neither instructions nor expressions.

mod congruence;
mod goals;
mod implications;
mod model;
mod relevance;
mod samples;
mod sharing;

use std::cell::{Cell, RefCell};

use depan_ir::{ControlFlow, LoopId};
use hashbrown::HashTable;
use rustc_hash::FxHashMap;

use implications::Implication;
pub use model::Model;
pub use relevance::Bearing;
use samples::ScopeSamples;
pub use samples::{Goal, Sample};

use crate::facts::{Context, Scopes};
use crate::integer::{Definition, Interval, Poly, Symbol, Symbols};
use crate::limits::Limits;
use crate::place::Rank;
use crate::stats::Stats;

/// The symbols and facts of one function, and the questions about them.
#[derive(Clone)]
pub(crate) struct Prover<'a> {
    pub flow: &'a ControlFlow,
    limits: Limits,
    pub symbols: Symbols,
    pub scopes: Scopes,
    implications: RefCell<HashTable<Implication>>,
    /// The range of a derived symbol's definition, by the number of the nearest scope that bounds a part of it; and
    /// that of any other symbol in a deep scope.
    ranges: RefCell<FxHashMap<(Symbol, u32), Interval>>,
    scope_samples: RefCell<ScopeSamples>,
    stats: Cell<Stats>,
}

impl<'a> Prover<'a> {
    pub fn new(flow: &'a ControlFlow, limits: Limits) -> Self {
        Self {
            flow,
            limits,
            symbols: Symbols::with_counters(flow),
            scopes: Scopes::new(limits.guard_depth),
            implications: RefCell::default(),
            ranges: RefCell::default(),
            scope_samples: RefCell::default(),
            stats: Cell::default(),
        }
    }

    /// Forgets the signs, ranges and places of all symbols, and what was proved with them.
    pub fn forget_symbols(&mut self) {
        self.symbols = Symbols::with_counters(self.flow);
        self.scopes.forget_symbols();
        self.implications.get_mut().clear();
        self.ranges.get_mut().clear();
        self.scope_samples.take();
    }

    /// See [`Scopes::seal`].
    pub fn seal(&mut self, context: &mut Context) {
        self.scopes.seal(&self.symbols, context);
    }

    /// What a symbol stands for.
    pub fn definition(&self, symbol: Symbol) -> &Definition {
        &self.symbols[symbol].definition
    }

    /// Whether a symbol that is read inside the loop has one value throughout each entry to it.
    pub fn is_invariant_symbol(&self, symbol: Symbol, within: LoopId) -> bool {
        self.symbols[symbol].ranks.iter().all(|&rank| rank <= Rank::of_entry(self.flow, within))
    }

    /// Whether a polynomial that is read inside the loop has one value throughout each entry to it.
    pub fn is_invariant_poly(&self, poly: &Poly, within: LoopId) -> bool {
        poly.symbols().all(|symbol| self.is_invariant_symbol(symbol, within))
    }

    /// How much work the core has done.
    pub fn stats(&self) -> Stats {
        self.stats.get()
    }

    pub(crate) fn count(&self, update: impl FnOnce(&mut Stats)) {
        let mut stats = self.stats.get();
        update(&mut stats);
        self.stats.set(stats);
    }

    pub(crate) fn count_query(&self, is_cached: bool) {
        self.count(|stats| *stats += Stats { queries: 1, cache_hits: is_cached.into(), ..Stats::default() });
    }
}
