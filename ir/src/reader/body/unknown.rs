//! Reads the instructions of later versions of LLVM, of which only the operands can be told.

use super::Body;
use super::calls::call_of;
use crate::error::Result;
use crate::syntax::words::{is_item_word, is_type_word};
use crate::syntax::{Cursor, Kind, Name};
use crate::{List, Op, ParamAttributes, Type};

impl<'s> Body<'_, 's> {
    /// An unknown word is taken for a new opcode where one would stand: first on its line or after `=`. The
    /// token before it ends at `before`.
    pub(super) fn may_be_opcode(&self, word: &str, before: usize) -> bool {
        let at = Cursor::new(self.cursor.source, before);
        (at.starts_line() || at.source[..at.taken].ends_with('='))
            && word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
            && !is_type_word(word)
            && !is_item_word(word)
            && !self.cursor.at(b'=')
    }

    /// Reads to the end of the line, and keeps every value and block that is named there. With successors it is a
    /// call of something unknown, since no other terminator may touch memory.
    pub(super) fn unknown_instruction(&mut self, opcode: &'s str) -> Result<Op<'s>> {
        let mut operands = Vec::new();
        let mut successors = Vec::new();
        let end = line_end(self.cursor)?;
        while self.cursor.start < end {
            let token = self.cursor.text();
            match self.cursor.kind() {
                Kind::Word if token == "label" => successors.push(self.label()?),
                Kind::Global => operands.push(self.global(Type::Ptr(0))?),
                Kind::Local
                    if !self.outline.types.indices.contains_key(&Name::of_token(token))
                        || self.locals.value(token).is_some() =>
                {
                    operands.push(self.use_untyped_value()?);
                }
                _ => self.cursor.advance(),
            }
        }
        if successors.is_empty() {
            return Ok(Op::Opaque(List::new(operands)));
        }
        let mut call = call_of(self.intern(Op::literal(), Type::Ptr(0), opcode));
        call.attributes.params = operands.iter().map(|_| ParamAttributes::default()).collect();
        call.args = List::new(operands);
        call.successors = List::new(successors);
        Ok(Op::Call(call))
    }
}

/// Where the operands of an unknown instruction end: with the line, outside brackets, or at its attachments.
fn line_end(mut cursor: Cursor<'_>) -> Result<usize> {
    while !(cursor.starts_line() || cursor.at(b'}')) {
        if !cursor.at(b',') {
            cursor.skip_group()?;
        } else if !cursor.eat_operand_comma() {
            break;
        }
    }
    Ok(cursor.taken)
}
