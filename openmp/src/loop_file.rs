//! One file of source, and the loops of a module that are written in it.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use depan_ir::{ControlFlow, Frame, Function, LoopId, Module};
use rustc_hash::FxHashMap;

use crate::code::{AddressUses, LoopCode, line_of};
use crate::source::{Line, Preprocessed, Source};
use crate::threads::has_large_locals;
use crate::{Compiler, Dialect, NoDirective};

/// Tells whether the user asks about a loop.
pub type Wanted<'w> = &'w dyn Fn(&Function<'_>, LoopId) -> bool;

/// A source file or a header, with the unoptimized IR of one compilation of it.
pub struct LoopFile<'f> {
    pub(crate) module: &'f Module<'f>,
    pub(crate) text: &'f str,
    pub(crate) dialect: Dialect,
    pub(crate) compiler: &'f dyn Compiler,
    /// By line of the file, the column of each loop of the module that starts there.
    columns: BTreeMap<u32, Vec<u32>>,
    /// By the same line, the last that has any code of those loops.
    last_lines: BTreeMap<u32, u32>,
    /// Read when it is first needed.
    source: OnceLock<Result<Source<'f>, NoDirective>>,
    has_large_locals: OnceLock<bool>,
    /// By a text that stands in for the file, its IR under `-fopenmp`.
    compiled: Mutex<FxHashMap<String, Option<Arc<str>>>>,
}

impl<'f> LoopFile<'f> {
    /// `module` is the unoptimized IR that `compiler` made, and `text` is that of the file.
    pub fn new(module: &'f Module<'f>, text: &'f str, dialect: Dialect, compiler: &'f dyn Compiler) -> Self {
        let (columns, last_lines, source, has_large_locals, compiled) = Default::default();
        let mut file =
            Self { module, text, dialect, compiler, columns, last_lines, source, has_large_locals, compiled };
        for function in &module.functions {
            let flow = ControlFlow::new(function);
            for id in flow.loop_ids() {
                let Some(Frame { location, .. }) = file.place_of(function, &flow, id) else { continue };
                file.columns.entry(location.line).or_default().push(location.column);
                let instructions = flow.blocks_of(id).iter().flat_map(|&block| &function[block].instructions);
                let lines = instructions.filter_map(|&instruction| line_of(module, function, instruction));
                let last_line = file.last_lines.entry(location.line).or_insert(location.line);
                *last_line = lines.fold(*last_line, u32::max);
            }
        }
        file
    }

    /// Where the statement of a loop is written, whatever it was inlined into, if that is in this file.
    pub(crate) fn place_of(&self, function: &Function<'_>, flow: &ControlFlow, id: LoopId) -> Option<Frame<'f>> {
        self.module.frames_of_loop(function, flow, id).into_iter().next().filter(|frame| self.has(frame))
    }

    pub(crate) fn has(&self, frame: &Frame<'_>) -> bool {
        self.compiler.is_source(&Path::new(&*frame.directory).join(&*frame.location.file))
    }

    /// Whether the body of a function is written in this file.
    pub(crate) fn defines(&self, function: &Function<'_>) -> bool {
        let location = function.instructions().find_map(|instruction| function[instruction].location);
        self.module.frames(location).last().is_some_and(|frame| self.has(frame))
    }

    /// By line, how many loops of the module are the first to start there. A template may have several.
    pub(crate) fn copies(&self) -> impl Iterator<Item = (u32, usize)> {
        self.columns.keys().map(|&line| (line, self.copies_at(line)))
    }

    pub(crate) fn copies_at(&self, line: u32) -> usize {
        let columns = self.columns.get(&line).map_or(&[][..], Vec::as_slice);
        columns.iter().filter(|&column| Some(column) == columns.iter().min()).count()
    }

    /// The code of a loop that is the first to start on its line of this file.
    pub(crate) fn code_of<'c>(
        &self,
        function: &'c Function<'f>,
        flow: &'c ControlFlow,
        id: LoopId,
        uses: &'c AddressUses,
    ) -> Result<LoopCode<'c, 'f>, NoDirective>
    where
        'f: 'c,
    {
        if self.module.is_optimized(function) {
            return Err(NoDirective::Optimized);
        }
        let frames = self.module.frames_of_loop(function, flow, id);
        let place = frames.first().ok_or(NoDirective::NoDebugInformation)?;
        if !self.has(place) {
            return Err(NoDirective::Included);
        }
        if self.columns.get(&place.location.line).into_iter().flatten().any(|&column| column < place.location.column) {
            return Err(NoDirective::NotAStatement);
        }
        if frames.len() > 1 {
            return Err(NoDirective::SeveralCopies);
        }
        let code = LoopCode::new(self.module, function, flow, id, uses)?;
        let is_at_place = (code.source.line, code.source.column) == (place.location.line, place.location.column);
        if is_at_place { Ok(code) } else { Err(NoDirective::NotAStatement) }
    }

    fn preprocessed(&self) -> Result<Preprocessed, NoDirective> {
        let output = self.compiler.preprocess(true).map_err(NoDirective::Unreadable)?;
        Ok(if self.compiler.is_included() {
            Preprocessed::read_header(&output, |path| self.compiler.is_source(path))
        } else {
            Preprocessed::read(&output)
        })
    }

    /// This is much cheaper than [`Self::source`].
    pub(crate) fn may_have_directives(&self) -> bool {
        let Ok(preprocessed) = self.preprocessed() else { return true };
        // A file that renumbers its lines hides which are its own.
        let is_own = |line: &Line| line.number.is_some() || !self.compiler.is_included();
        preprocessed.user_lines().any(|line| line.is_openmp_directive() && is_own(line))
    }

    pub(crate) fn source(&self) -> Result<&Source<'f>, NoDirective> {
        let read = || Source::read(self.text, self.dialect, self.preprocessed()?, &self.last_lines, self.compiler);
        self.source.get_or_init(read).as_ref().map_err(NoDirective::clone)
    }

    /// `None` if the compiler refuses the text.
    pub(crate) fn compiled_with_openmp(&self, text: &str) -> Option<Arc<str>> {
        let mut compiled = self.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        compiled
            .entry(text.into())
            .or_insert_with(|| Some(self.compiler.compile_with_openmp(text).ok()?.into()))
            .clone()
    }

    /// [`Self::source`], unless a first directive would harm the file.
    pub(crate) fn source_for_new_directives(&self) -> Result<&Source<'f>, NoDirective> {
        if self.dialect.is_fortran() && *self.has_large_locals.get_or_init(|| has_large_locals(self.module)) {
            return Err(NoDirective::LargeLocals);
        }
        self.source()
    }
}
