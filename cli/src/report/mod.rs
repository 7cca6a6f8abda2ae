//! What the command can say of a function: one module for each format and subcommand.

pub mod cards;
pub mod delin;
pub mod dot;
pub mod explain;
pub mod html;
pub mod json;
pub mod llvm;
mod notation;
pub mod page;
pub mod scev;
pub mod text;
pub mod verify;

use std::io::{self, Write};

use depan::demangle::demangled;
use depan::{Analyser, Analysis, Options, Scope};
use depan_ir::{ControlFlow, Frame, Function, Location, LoopId, Module, ValueId};
use depan_scev::Scev;

use crate::run::{Analyses, Phase, Stats, Stop};
pub use notation::counted;

/// Output that is written function by function. Several threads may be in [`Report::function`] at once.
pub trait Report: Sync {
    /// Writes what comes before all inputs.
    fn start(&self, _out: &mut dyn Write) -> io::Result<()> {
        Ok(())
    }

    /// The options of its analyses, if it shows the directives of plans.
    fn options_for_directives(&self) -> Option<&Options> {
        None
    }

    /// Looks at the chosen functions of one input together, before any is analysed.
    fn survey(&self, _module: &Module<'_>, _functions: &[&Function<'_>]) {}

    /// Writes what comes before the functions of one input.
    fn begin(&self, _input: &str, _functions: &[&Function<'_>], _out: &mut dyn Write) -> Result<(), Stop> {
        Ok(())
    }

    /// Analyses one function and writes its part.
    fn function(&self, subject: &Subject<'_>, out: &mut dyn Write) -> Result<(), Stop>;

    /// Writes what comes after the functions of one input.
    fn end(&self, _input: &str, _out: &mut dyn Write) -> io::Result<()> {
        Ok(())
    }

    /// Writes what comes after all inputs.
    fn finish(&self, _out: &mut dyn Write) -> io::Result<()> {
        Ok(())
    }

    /// Whether it has written something that makes the run a failure.
    fn has_failed(&self) -> bool {
        false
    }
}

/// The size, in values, from which the nests of a function are worth a copy of the SCEV core for each thread.
const PARALLEL_VALUES: usize = 500;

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
            let analyser = || Analyser::new(self.module, self.function, self.flow, options);
            return (self.stats.time(Phase::Analyse, analyser), analysis);
        }
        let mut options = options.clone();
        options.parallel_nests = self.has_helpers && self.function.values.len() >= PARALLEL_VALUES;
        let (analyser, analysis) = self.stats.time(Phase::Analyse, || {
            let mut analyser = Analyser::new(self.module, self.function, self.flow, &options);
            let analysis = analyser.analyse();
            (analyser, analysis)
        });
        self.stats.count(&[("accesses", analysis.accesses.len() as u64)]);
        self.stats.count_core(&analyser.stats());
        (analyser, analysis)
    }

    /// Its analysis alone.
    fn analysis(&self, options: &'a Options) -> Analysis {
        self.earlier_analysis().unwrap_or_else(|| self.analyse(options).1)
    }

    fn earlier_analysis(&self) -> Option<Analysis> {
        self.analyses?.take(self.position)
    }

    /// Puts questions to a SCEV core of its own, which knows nothing of memory.
    fn ask_core<T>(&self, ask: impl FnOnce(&mut Scev<'a>) -> T) -> T {
        let mut scev = Scev::new(self.module, self.function, self.flow);
        let answer = self.stats.time(Phase::Analyse, || ask(&mut scev));
        self.stats.count_core(&scev.stats());
        answer
    }

    /// Whether `scope` may hold pairs of accesses outside its natural loops.
    fn has_pairs_outside_loops(&self, scope: Scope) -> bool {
        scope == Scope::Function || self.flow.has_irreducible_cycles()
    }

    /// Whether `scope` may hold any pair of its accesses.
    fn has_pairs(&self, scope: Scope) -> bool {
        self.flow.loop_count() > 0 || self.has_pairs_outside_loops(scope)
    }

    /// Its name, demangled.
    pub fn title(&self) -> String {
        demangled(&self.function.name).unwrap_or_else(|| self.function.name.to_string())
    }

    fn location(&self) -> Option<Location<'a>> {
        self.module.location_of_function(self.function)
    }

    pub fn shows_loop(&self, id: usize) -> bool {
        self.chosen.is_none_or(|chosen| chosen[id])
    }

    fn shows_access(&self, analysis: &Analysis, id: usize) -> bool {
        self.chosen.is_none_or(|chosen| analysis.accesses[id].in_loop.is_some_and(|id| chosen[id]))
    }

    fn frames_of(&self, instruction: ValueId) -> Vec<Frame<'a>> {
        self.module.frames(self.function[instruction].location)
    }

    fn frames_of_loop(&self, id: usize) -> Vec<Frame<'a>> {
        self.module.frames_of_loop(self.function, self.flow, LoopId::new(id))
    }
}
