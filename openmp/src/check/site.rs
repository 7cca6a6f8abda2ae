//! One directive with its loops, the region that it binds to, and the objects that it uses.

use std::cell::RefCell;
use std::path::Path;

use depan::Analysis;
use depan_ir::lines::lines;
use depan_ir::{GlobalId, GlobalKind, Op, Type, ValueId};
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::finding::Mention;
use super::sharing::{Listed, base_name};
use crate::code::{Header, LoopCode};
use crate::names::Names;
use crate::no_plan::Wording;
use crate::source::written::Written;
use crate::source::{Construct, Constructs, Source};
use crate::threads::name_in_source;
use crate::{LoopFile, directive, probe};

/// One of the loops that a directive applies to.
pub(super) struct Level<'l, 'c, 's> {
    pub names: Names<'l, 'c, 's>,
    pub header: Header,
}

/// Where the threads of a loop come from.
#[derive(Clone, Copy)]
pub(super) enum Team<'t> {
    /// The directive starts them, as `parallel for` does.
    Own,
    Region(&'t Construct),
    /// A caller has the region.
    OfCaller,
    /// It has only lanes.
    None,
}

pub(super) struct Site<'t, 'c, 's> {
    pub file: &'t LoopFile<'s>,
    pub source: &'t Source<'s>,
    pub constructs: &'t Constructs,
    pub construct: &'t Construct,
    pub team: Team<'t>,
    /// The outermost first.
    pub levels: Vec<Level<'t, 'c, 's>>,
    pub analysis: &'t Analysis,
    /// The variables, and the compiler's temporaries, whose addresses the loop uses.
    pub objects: IndexSet<ValueId>,
    /// By global, the answer of [`Self::reaches_original`].
    originals: RefCell<FxHashMap<GlobalId, bool>>,
}

impl<'t, 'c, 's> Site<'t, 'c, 's> {
    pub fn new(
        file: &'t LoopFile<'s>,
        source: &'t Source<'s>,
        constructs: &'t Constructs,
        construct: &'t Construct,
        levels: Vec<Level<'t, 'c, 's>>,
        analysis: &'t Analysis,
    ) -> Self {
        let directive = &construct.directive;
        let region = constructs
            .around(construct.line())
            .find(|outer| !outer.is_same_as(construct) && outer.directive.starts_team());
        let team = match region {
            _ if directive.starts_team() => Team::Own,
            _ if !directive.shares_iterations() => Team::None,
            Some(region) => Team::Region(region),
            None => Team::OfCaller,
        };
        let code = levels[0].names.code;
        let function = code.function;
        let is_in_statement =
            |&instruction: &ValueId| code.contains(instruction) || code.source.is_in_header(instruction);
        let addresses = function.instructions().filter(is_in_statement).flat_map(|instruction| {
            let slot = function.promoted_access(instruction).map(|access| access.pointer);
            function[instruction].op.operands().into_iter().chain(slot)
        });
        let is_variable = |&object: &ValueId| match function[object].op {
            Op::Global(global) => !matches!(code.module[global].kind, GlobalKind::Function),
            _ => code.is_object(object) && matches!(function[object].ty, Type::Ptr(_)),
        };
        let objects = addresses.map(|address| function.without_offsets(address)).filter(is_variable).collect();
        Self { file, source, constructs, construct, team, levels, analysis, objects, originals: RefCell::default() }
    }

    pub fn names(&self) -> &Names<'t, 'c, 's> {
        &self.levels[0].names
    }

    pub fn code(&self) -> &'t LoopCode<'c, 's> {
        self.names().code
    }

    pub fn directive(&self) -> &'t Written {
        &self.construct.directive
    }

    pub fn region(&self) -> Option<&'t Construct> {
        if let Team::Region(region) = self.team { Some(region) } else { None }
    }

    pub fn has_threads(&self) -> bool {
        !matches!(self.team, Team::None)
    }

    pub fn has_if_clause(&self) -> bool {
        [Some(self.construct), self.region()].into_iter().flatten().any(|own| own.directive.clause("if").is_some())
    }

    /// `threads` or `lanes`
    pub fn workers(&self) -> &'static str {
        if self.has_threads() { "threads" } else { "lanes" }
    }

    /// The constructs inside the loop.
    pub fn inner_constructs(&self) -> impl Iterator<Item = &'t Construct> + use<'t> {
        let own = self.construct;
        self.constructs.within(&own.lines).filter(move |inner| inner.line() > own.statement_line)
    }

    /// The constructs around the directive, innermost first.
    pub fn outer_constructs(&self) -> impl Iterator<Item = &'t Construct> + use<'t> {
        let own = self.construct;
        self.constructs.around(own.line()).filter(move |outer| !outer.is_same_as(own))
    }

    /// Whether an object is the variable of a loop that the directive applies to, or flang's count of its iterations.
    pub fn is_counter(&self, object: ValueId) -> bool {
        self.levels.iter().any(|level| level.header.owns_object(level.names.code, object))
    }

    pub fn name_of(&self, object: ValueId) -> Option<String> {
        let code = self.code();
        let of_global = || {
            if let Op::Global(global) = code.function[object].op {
                Some(name_in_source(code.module, global))
            } else {
                None
            }
        };
        code.variable(object).map(|variable| variable.name.into_owned()).or_else(of_global)
    }

    /// Whether a value is made before the threads start, so that it is the same for all.
    pub fn is_from_before_team(&self, value: ValueId) -> bool {
        let code = self.code();
        let lines = &self.region().unwrap_or(self.construct).lines;
        let Some(block) = code.function[value].block else { return true };
        let line = code.line_of(value).or_else(|| code.line_of(code.function.terminator(block)));
        !code.contains(value) && line.is_some_and(|line| !lines.contains(&line))
    }

    /// Whether the loop still reaches a global of which a clause makes copies. It may do so through a helper that was inlined, or a
    /// constant pointer, which only the compiler can tell.
    pub fn reaches_original(&self, global: GlobalId) -> bool {
        *self.originals.borrow_mut().entry(global).or_insert_with(|| {
            // Clang computes the start of a section from the original, in code that seems to be the loop's.
            let mut construct = self.construct.clone();
            for clause in construct.directive.clauses.iter_mut().filter(|clause| clause.name == "reduction") {
                clause.argument = Listed::of(clause).map(|mut listed| {
                    listed.items = listed.items.into_iter().map(base_name).collect();
                    listed.to_string()
                });
            }
            let text =
                self.source.with_construct(&construct, &directive::text(&construct.directive, self.file.dialect));
            probe::reaches_original(self.file, &text, &self.names().lines, global)
        })
    }

    pub fn wording(&self) -> Wording<'c, 's> {
        let LoopCode { module, function, flow, .. } = *self.code();
        Wording { module, function, flow }
    }

    pub fn mention(&self, instruction: ValueId, iteration: Option<String>) -> Option<Mention> {
        let code = self.code();
        let frame = code.module.frames(code.function[instruction].location).into_iter().next()?;
        let (line, byte) = (frame.location.line, frame.location.column.max(1));
        // Compilers count bytes.
        let text = lines(self.file.text).nth((line as usize).saturating_sub(1)).filter(|_| self.file.has(&frame));
        let column = text
            .and_then(|text| text.get(..byte as usize - 1))
            .map_or(byte, |before| before.chars().count() as u32 + 1);
        let path = Path::new(&*frame.directory).join(&*frame.location.file);
        Some(Mention { path, line, column, access: self.wording().access(instruction), iteration })
    }
}
