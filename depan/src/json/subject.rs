//! The function that is being written, and the places of its instructions in the source.

use std::borrow::Cow;

use depan_ir::{Module, ValueId};
use schemars::JsonSchema;
use serde::Serialize;

use crate::dependence::Analysis;

/// An analysed function.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub module: &'a Module<'a>,
    pub function: &'a depan_ir::Function<'a>,
    pub analysis: &'a Analysis,
}

impl<'a> Subject<'a> {
    pub fn location_of(&self, instruction: ValueId) -> Option<Location<'a>> {
        self.module.location(self.function[instruction].location?).map(Location::from)
    }
}

/// A place in the source program, from debug information.
#[derive(Serialize, JsonSchema)]
pub struct Location<'a> {
    file: Cow<'a, str>,
    line: u32,
    /// 0 if unknown.
    column: u32,
}

impl<'a> From<depan_ir::Location<'a>> for Location<'a> {
    fn from(location: depan_ir::Location<'a>) -> Self {
        Self { file: location.file, line: location.line, column: location.column }
    }
}
