//! What follows `define` or `declare`, up to the body.

use super::attributes::{FunctionAttributes, WrittenAttributes};
use super::types::TypeReader;
use crate::error::Result;
use crate::syntax::words::{is_item_word, is_type_word};
use crate::syntax::{Cursor, Kind};
use crate::{MetadataId, ParamAttributes, Type};

pub(super) struct Parameter<'s> {
    pub ty: Type,
    pub attributes: ParamAttributes,
    /// With its `%`.
    pub name: Option<&'s str>,
}

pub(super) struct Signature<'s> {
    /// With its `@`.
    pub name: &'s str,
    pub result: Type,
    pub result_attributes: ParamAttributes,
    pub parameters: Vec<Parameter<'s>>,
    pub variadic: bool,
    pub attributes: FunctionAttributes,
    /// Its `!dbg` attachment.
    pub subprogram: Option<MetadataId>,
    /// Whether it uses named types, which the first pass takes for structs.
    pub names_types: bool,
    /// The globals in its personality, prefix and prologue, with their `@`.
    pub globals: Vec<&'s str>,
}

impl<'s> Signature<'s> {
    pub fn read(cursor: &mut Cursor<'s>, types: &mut TypeReader<'_, 's>, has_body: bool) -> Result<Self> {
        attachments(cursor)?;
        let mut written = WrittenAttributes::default();
        written.read(cursor, is_type_word)?;
        let result = types.shape(cursor)?.ty;
        let mut signature = Self {
            name: cursor.expect_kind(Kind::Global, "the name of a function")?,
            result,
            result_attributes: written.on(result),
            parameters: Vec::new(),
            variadic: false,
            attributes: FunctionAttributes::default(),
            subprogram: None,
            names_types: false,
            globals: Vec::new(),
        };
        signature.parameters(cursor, types)?;
        let takes_constant = |word: &str| matches!(word, "personality" | "prefix" | "prologue");
        // An unknown word that starts a line after a declaration is more likely a misspelt `define` than an attribute.
        let ends =
            |at: &Cursor<'_>, word: &str| takes_constant(word) || is_item_word(word) || !has_body && at.starts_line();
        signature.attributes.read(cursor, ends)?;
        while takes_constant(cursor.word()) {
            cursor.advance();
            types.shape(cursor)?;
            cursor.visit_constant(|kind, text| {
                if kind == Kind::Global {
                    signature.globals.push(text);
                }
            })?;
        }
        if has_body {
            signature.subprogram = attachments(cursor)?;
        }
        signature.names_types = types.saw_name;
        Ok(signature)
    }

    fn parameters(&mut self, cursor: &mut Cursor<'s>, types: &mut TypeReader<'_, 's>) -> Result<()> {
        cursor.expect(b'(')?;
        let mut first = true;
        while cursor.next_item(b')', &mut first)? {
            if cursor.eat_word("...") {
                self.variadic = true;
                return cursor.expect(b')');
            }
            let ty = types.value_type(cursor)?;
            let mut written = WrittenAttributes::default();
            written.read(cursor, is_type_word)?;
            let name = (cursor.is(Kind::Local)).then(|| cursor.take());
            self.parameters.push(Parameter { ty, attributes: written.on(ty), name });
        }
        Ok(())
    }

    /// Whether a call with these types may rely on the attributes.
    pub fn accepts(&self, result: Type, arguments: &[Type]) -> bool {
        let count = self.parameters.len();
        result == self.result
            && (arguments.len() == count || self.variadic && arguments.len() > count)
            && self.parameters.iter().zip(arguments).all(|(parameter, &ty)| parameter.ty == ty)
    }
}

/// Skips attachments, and returns that of `!dbg`.
fn attachments(cursor: &mut Cursor<'_>) -> Result<Option<MetadataId>> {
    let mut debug = None;
    while cursor.is(Kind::Metadata) {
        let kind = cursor.take();
        let node = cursor.skip_metadata()?;
        if kind == "!dbg" {
            debug = node;
        }
    }
    Ok(debug)
}
