//! Ties values to the variables of the source, from debug records and calls of debug intrinsics.

use super::Body;
use crate::error::Result;
use crate::{Call, Op};

/// The expression that says a variable is the value itself, not something computed from it.
const PLAIN_EXPRESSION: &str = "!DIExpression()";

impl<'s> Body<'_, 's> {
    /// Notes the variable that a call of a debug intrinsic describes.
    pub(super) fn debug_call(&mut self, call: &Call<'s>) {
        if let (Some("dbg.value" | "dbg.declare"), &[value, variable, expression]) = (call.intrinsic(), &call.args[..])
            && let Op::Metadata(Some(variable)) = self.function[variable].op
            && self.function[expression].text == PLAIN_EXPRESSION
            && let Some(sigil) = self.function[value].text.rfind(" %")
        {
            self.variables.push((&self.function[value].text[sigil + 1..], variable));
        }
    }

    pub(super) fn debug_record(&mut self) -> Result<()> {
        let describes_variable = matches!(self.cursor.take(), "#dbg_value" | "#dbg_declare" | "#dbg_assign");
        let opening = self.cursor;
        self.cursor.expect(b'(')?;
        if describes_variable && let (_, Some(local)) = self.metadata_or_value()? {
            self.cursor.expect(b',')?;
            let variable = self.node()?;
            let is_plain = self.cursor.peek().rest().starts_with(PLAIN_EXPRESSION.as_bytes());
            if is_plain && let Some(variable) = variable {
                self.variables.push((local, variable));
            }
        }
        self.cursor = opening;
        self.cursor.skip_arguments()
    }

    /// Ties each value to the first variable that it was said to be.
    pub(super) fn resolve_variables(&mut self) {
        let resolved = self.variables.iter().filter_map(|&(local, variable)| {
            Some((self.locals.value(local)?, self.outline.metadata.node(variable)?.text))
        });
        self.function.add_variables(resolved);
    }
}
