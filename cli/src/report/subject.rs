//! The function that a report is about, and the ways to its analysis.

use std::sync::{Mutex, PoisonError};

use depan::demangle::demangled;
use depan::{Access, AccessId, Analyser, Analysis, Options, Scope};
use depan_ir::{ControlFlow, Frame, Function, Location, LoopId, Module, ValueId};
use depan_scev::Scev;

use crate::stats::{Phase, Stats};

/// The size, in values, from which the nests of a function are worth a copy of the SCEV core for each thread.
const PARALLEL_VALUES: usize = 500;

/// By the position of a chosen function, its analysis, until its report takes that.
pub struct Analyses {
    by_position: Vec<Mutex<Option<Analysis>>>,
}

impl Analyses {
    pub fn new(by_position: impl Iterator<Item = Option<Analysis>>) -> Self {
        Self { by_position: by_position.map(Mutex::new).collect() }
    }

    fn take(&self, position: usize) -> Option<Analysis> {
        self.by_position.get(position)?.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

/// A function to report on.
pub struct Subject<'a> {
    pub module: &'a Module<'a>,
    pub function: &'a Function<'a>,
    pub flow: &'a ControlFlow,
    /// Its position among the chosen functions of its input.
    pub position: usize,
    /// By loop, whether it was asked for. `None` if the whole function was.
    pub chosen: Option<&'a [bool]>,
    /// Whether it may give work to the other threads of the pool.
    pub has_helpers: bool,
    pub stats: &'a Stats,
    /// The analyses of its input that were made before the report, for their directives.
    pub analyses: Option<&'a Analyses>,
}

impl<'a> Subject<'a> {
    /// Its analysis, and the analyser for further questions.
    pub fn analyse(&self, options: &'a Options) -> (Analyser<'a>, Analysis) {
        if let Some(analysis) = self.earlier_analysis() {
            let analyser = || self.analyser_of(self.function, options);
            return (self.stats.time(Phase::Analyse, analyser), analysis);
        }
        let mut options = options.clone();
        options.parallel_nests = self.has_helpers && self.function.values.len() >= PARALLEL_VALUES;
        let (analyser, analysis) = self.stats.time(Phase::Analyse, || {
            let mut analyser = self.analyser_of(self.function, &options);
            let analysis = analyser.analyse();
            (analyser, analysis)
        });
        self.stats.count(&[("accesses", analysis.accesses.len() as u64)]);
        self.stats.count_core(&analyser.stats());
        (analyser, analysis)
    }

    /// An analyser of the nests that are shown. `function` is its own, or a copy with other attributes.
    pub(super) fn analyser_of<'f>(&self, function: &'f Function<'f>, options: &Options) -> Analyser<'f>
    where
        'a: 'f,
    {
        if self.chosen.is_none() {
            return Analyser::new(self.module, function, self.flow, options);
        }
        Analyser::for_nests(
            self.module,
            function,
            self.flow,
            options,
            self.flow.loop_ids().filter(|&id| self.shows_loop(id)),
        )
    }

    /// Its analysis alone.
    pub(super) fn analysis(&self, options: &'a Options) -> Analysis {
        self.earlier_analysis().unwrap_or_else(|| self.analyse(options).1)
    }

    fn earlier_analysis(&self) -> Option<Analysis> {
        self.analyses?.take(self.position)
    }

    /// Puts questions to a SCEV core of its own, which knows nothing of memory.
    pub(super) fn ask_core<T>(&self, ask: impl FnOnce(&mut Scev<'a>) -> T) -> T {
        let mut scev = Scev::new(self.module, self.function, self.flow);
        let answer = self.stats.time(Phase::Analyse, || ask(&mut scev));
        self.stats.count_core(&scev.stats());
        answer
    }

    /// Whether `scope` may hold pairs of accesses outside its natural loops.
    pub(super) fn has_pairs_outside_loops(&self, scope: Scope) -> bool {
        scope == Scope::Function || self.flow.has_irreducible_cycles()
    }

    /// Whether `scope` may hold any pair of its accesses.
    pub(super) fn has_pairs(&self, scope: Scope) -> bool {
        self.flow.loop_count() > 0 || self.has_pairs_outside_loops(scope)
    }

    /// Its name, demangled.
    pub fn title(&self) -> String {
        demangled(&self.function.name).unwrap_or_else(|| self.function.name.to_string())
    }

    pub(super) fn location(&self) -> Option<Location<'a>> {
        self.module.location_of_function(self.function)
    }

    pub fn shows_loop(&self, id: LoopId) -> bool {
        self.chosen.is_none_or(|chosen| chosen[id.index()])
    }

    pub(super) fn shows_access(&self, analysis: &Analysis, id: AccessId) -> bool {
        self.chosen.is_none_or(|chosen| analysis[id].in_loop.is_some_and(|id| chosen[id.index()]))
    }

    /// The ids of the accesses in a loop and those inside it, but for promoted ones.
    pub(super) fn accesses_in(&self, analysis: &Analysis, id: LoopId) -> Vec<AccessId> {
        let is_inside = |access: &Access| access.in_loop.is_some_and(|inner| self.flow.encloses(id, inner));
        analysis.access_ids().filter(|&access| !analysis[access].promoted && is_inside(&analysis[access])).collect()
    }

    pub(super) fn frames_of(&self, instruction: ValueId) -> Vec<Frame<'a>> {
        self.module.frames(self.function[instruction].location)
    }

    pub(super) fn frames_of_loop(&self, id: LoopId) -> Vec<Frame<'a>> {
        self.module.frames_of_loop(self.function, self.flow, id)
    }
}
