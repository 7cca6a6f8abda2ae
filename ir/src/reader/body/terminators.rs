//! Reads the instructions that end a block, other than calls.

use rustc_hash::FxHashSet;

use super::Body;
use crate::error::{Result, quoted};
use crate::{BlockId, List, Op, Switch, Type};

impl<'s> Body<'_, 's> {
    /// Reads `label %name`.
    pub(super) fn label(&mut self) -> Result<BlockId> {
        self.cursor.expect_word("label")?;
        self.use_block()
    }

    /// Reads labels in square brackets.
    pub(super) fn labels(&mut self, blocks: &mut Vec<BlockId>) -> Result<()> {
        self.cursor.expect(b'[')?;
        let mut first = true;
        while self.cursor.next_item(b']', &mut first)? {
            blocks.push(self.label()?);
        }
        Ok(())
    }

    fn label_after_comma(&mut self) -> Result<BlockId> {
        self.cursor.expect(b',')?;
        self.label()
    }

    pub(super) fn branch(&mut self) -> Result<Op<'s>> {
        if self.cursor.eat_word("label") {
            return Ok(Op::Jump(self.use_block()?));
        }
        let condition = self.operand_of(Type::Int(1))?;
        Ok(Op::Branch { condition, if_true: self.label_after_comma()?, if_false: self.label_after_comma()? })
    }

    pub(super) fn ret(&mut self) -> Result<Op<'s>> {
        if self.result != Type::Void && self.cursor.word() != "void" {
            return Ok(Op::Return(Some(self.operand_of(self.result)?)));
        }
        // A typed pointer to a function may start with `void` too.
        let start = self.cursor.start;
        match self.types.shape(&mut self.cursor)?.ty {
            ty if ty != self.result => Err(self.unexpected_since(start, &self.result.to_string())),
            Type::Void => Ok(Op::Return(None)),
            ty => Ok(Op::Return(Some(self.operand(ty)?))),
        }
    }

    pub(super) fn switch(&mut self) -> Result<Op<'s>> {
        let (value, ty) = self.operand_that("an integer type", |ty| matches!(ty, Type::Int(_)))?;
        let default = self.label_after_comma()?;
        self.cursor.expect(b'[')?;
        let mut cases = Vec::new();
        let mut seen = FxHashSet::default();
        while !self.cursor.eat(b']') {
            let start = self.cursor.start;
            let case = self.operand_of(ty)?;
            if self.function[case].op.as_int().is_none() {
                return Err(self.unexpected_since(start, "an integer constant"));
            }
            if !seen.insert(case) {
                return Err(self
                    .cursor
                    .fault_since(start, format!("{} has a case already", quoted(self.cursor.since(start)))));
            }
            cases.push((case, self.label_after_comma()?));
        }
        Ok(Op::Switch(Box::new(Switch { value, default, cases: List::new(cases) })))
    }

    /// Reads `indirectbr`, or one of the terminators of exception handling.
    pub(super) fn transfer(&mut self, opcode: &str) -> Result<Op<'s>> {
        let operand = match opcode {
            "indirectbr" | "resume" => self.typed_operand()?.0,
            _ => {
                self.cursor.expect_word(if opcode == "catchswitch" { "within" } else { "from" })?;
                self.operand(Type::Other)?
            }
        };
        let mut successors = Vec::new();
        match opcode {
            "indirectbr" => {
                self.cursor.expect(b',')?;
                self.labels(&mut successors)?;
            }
            "catchret" => {
                self.cursor.expect_word("to")?;
                successors.push(self.label()?);
            }
            "catchswitch" | "cleanupret" => {
                if opcode == "catchswitch" {
                    self.labels(&mut successors)?;
                }
                self.cursor.expect_word("unwind")?;
                if self.cursor.eat_word("to") {
                    self.cursor.expect_word("caller")?;
                } else {
                    successors.push(self.label()?);
                }
            }
            _ => {}
        }
        Ok(Op::Transfer { operand, successors: List::new(successors) })
    }
}
