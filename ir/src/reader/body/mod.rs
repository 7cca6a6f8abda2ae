//! Reads the body of one function. Every operand is checked against the type that is written for it.

mod arithmetic;
mod attachments;
mod calls;
mod constants;
mod instructions;
mod locals;
mod memory;
mod terminators;
mod unknown;
mod variables;

use std::borrow::Cow;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use self::constants::Constants;
use self::locals::Locals;
use super::outline::{Definition, Outline};
use super::signature::Signature;
use super::types::TypeReader;
use super::verify::DistantUse;
use crate::error::{Fault, Result, quoted};
use crate::syntax::{Cursor, Kind, Name, unquote};
use crate::{Block, BlockId, CallAttributes, Function, List, MetadataId, Op, Type, Value, ValueId};

struct Body<'m, 's> {
    outline: &'m Outline<'s>,
    cursor: Cursor<'s>,
    types: TypeReader<'m, 's>,
    function: Function<'s>,
    result: Type,
    /// The block being read.
    block: BlockId,
    locals: Locals<'s>,
    constants: Constants<'s>,
    /// Whether the operands being read are those of a constant.
    in_constant: bool,
    /// The first phi that follows another kind of instruction. It is reported after undefined names, since the cause is
    /// often a damaged label.
    misplaced_phi: Option<&'s str>,
    undeclared_intrinsics: Vec<ValueId>,
    /// The locals that debug information ties to a variable of the source.
    variables: Vec<(&'s str, MetadataId)>,
}

/// A function that is yet to be verified.
pub(super) struct Unchecked<'s> {
    pub function: Function<'s>,
    pub uses: Vec<DistantUse>,
    /// The values that name intrinsics without a declaration.
    pub undeclared_intrinsics: Vec<ValueId>,
}

pub(super) fn read<'s>(outline: &Outline<'s>, definition: &Definition) -> Result<Unchecked<'s>> {
    let with_named_types;
    let signature = match &outline.signatures[definition.global.index()] {
        Some(signature) if !signature.names_types => &**signature,
        _ => {
            with_named_types = outline.full_signature(definition)?;
            &with_named_types
        }
    };
    let mut body = Body::new(outline, definition, signature);
    for (position, parameter) in (0..).zip(&signature.parameters) {
        let value = Value::new(Op::Argument(position), parameter.ty, parameter.name.unwrap_or(""));
        body.define_value(parameter.name.map(|token| (Name::of_token(token), token)), value)?;
    }
    body.blocks()?;
    body.resolve_locals()?;
    if let Some(phi) = body.misplaced_phi {
        return Err(body.fault(phi, "a phi must come before the other instructions of its block".into()));
    }
    body.resolve_variables();
    Ok(Unchecked { function: body.function, uses: body.locals.uses, undeclared_intrinsics: body.undeclared_intrinsics })
}

impl<'m, 's> Body<'m, 's> {
    fn new(outline: &'m Outline<'s>, definition: &Definition, signature: &Signature<'s>) -> Self {
        // Tables are sized by lines, which vary less than bytes with names and debug information.
        let text = &outline.source.as_bytes()[definition.span.clone()];
        let lines = memchr::memchr_iter(b'\n', text).count().min(text.len() / 16);
        let function = Function {
            name: outline.globals[definition.global.index()].name.clone(),
            global: definition.global,
            text: &outline.source[definition.span.clone()],
            body: &outline.source[definition.body..definition.span.end],
            arguments: (0..signature.parameters.len()).map(ValueId::new).collect(),
            attributes: CallAttributes {
                flags: signature.attributes.flags,
                memory: signature.attributes.memory,
                result: signature.result_attributes.clone(),
                params: signature.parameters.iter().map(|parameter| parameter.attributes.clone()).collect(),
            },
            blocks: Vec::with_capacity(1 + lines / 6),
            values: Vec::with_capacity(lines + signature.parameters.len() + 4),
            given_names: FxHashMap::default(),
            promoted_accesses: Vec::new(),
            promoted_values: Vec::new(),
            promoted_phis: Vec::new(),
            holders: OnceLock::new(),
            written_terms: Default::default(),
            variables: Vec::new(),
            skeleton: OnceLock::new(),
            passed: Vec::new(),
            plain_calls: OnceLock::new(),
            stores_in_loops: OnceLock::new(),
        };
        Self {
            outline,
            cursor: Cursor::new(outline.source, definition.body),
            types: TypeReader::new(&outline.layout, Some(&outline.types)),
            function,
            result: signature.result,
            block: BlockId::new(0),
            locals: Locals::new(text.len(), lines),
            constants: Constants::new(lines),
            in_constant: false,
            misplaced_phi: None,
            undeclared_intrinsics: Vec::new(),
            variables: Vec::new(),
        }
    }

    fn blocks(&mut self) -> Result<()> {
        self.cursor.expect(b'{')?;
        let mut instructions = Vec::with_capacity(64);
        loop {
            self.start_block()?;
            while !self.statement(&mut instructions)? {}
            self.current_block().instructions = List::copied(&instructions);
            instructions.clear();
            while self.cursor.eat_word("uselistorder") {
                self.cursor.skip_use_list_order()?;
            }
            if self.cursor.at(b'}') {
                return Ok(());
            }
        }
    }

    fn start_block(&mut self) -> Result<()> {
        let label = self.cursor.eat_label();
        let name = match label {
            Some((_, written)) if written.starts_with('"') => unquote(written),
            Some((_, written)) => Cow::Borrowed(written),
            None => Cow::Owned(self.locals.next_number.to_string()),
        };
        self.block = BlockId::new(self.function.blocks.len());
        self.define_block(label)?;
        self.function.blocks.push(Block {
            name,
            instructions: List::default(),
            must_progress: false,
            loop_metadata: None,
        });
        Ok(())
    }

    fn current_block(&mut self) -> &mut Block<'s> {
        &mut self.function.blocks[self.block.index()]
    }

    /// Reads an instruction or a debug record, and tells whether it ends the block.
    fn statement(&mut self, instructions: &mut Vec<ValueId>) -> Result<bool> {
        let start = self.cursor.start;
        let mut name = None;
        if self.cursor.is(Kind::Local) {
            name = Some((self.cursor.take_name(), self.cursor.since(start)));
            self.cursor.expect(b'=')?;
        } else if self.cursor.is(Kind::Hash) && self.cursor.rest().starts_with(b"#dbg_") {
            return self.debug_record().map(|()| false);
        }
        self.types.members.clear();
        let (op, ty) = self.instruction(name.is_some())?;
        let mut value = Value::new(op, ty.unwrap_or(if name.is_some() { Type::Other } else { Type::Void }), "");
        self.attachments(&mut value)?;
        value.text = self.cursor.since(start);
        value.block = Some(self.block);
        value.position = instructions.len() as u32;
        let ends_block = value.op.is_terminator();
        let is_phi = matches!(value.op, Op::Phi(_));
        if is_phi && instructions.last().is_some_and(|&last| !matches!(self.function[last].op, Op::Phi(_))) {
            self.misplaced_phi.get_or_insert(value.text);
        }
        let id = match name {
            Some((_, name)) if value.ty == Type::Void => {
                return Err(self.fault(name, format!("{} names an instruction that has no result", quoted(name))));
            }
            None if value.ty == Type::Void => self.add(value),
            Some(name) if ty.is_none() => self.define_untyped_value(name, value)?,
            _ => self.define_value(name, value)?,
        };
        instructions.push(id);
        if ends_block || is_phi {
            self.locals.label_users.push(id);
        }
        Ok(ends_block)
    }

    #[cold]
    fn expected_instruction(&mut self, after_name: bool) -> Fault {
        if after_name || !matches!(self.cursor.kind(), Kind::Label | Kind::Mark(b'}')) {
            return self.cursor.expected("an instruction");
        }
        let block = quoted(&self.current_block().name);
        self.cursor.expected(&format!("a terminator such as `br` or `ret` to end block {block}"))
    }

    #[inline(always)]
    fn add(&mut self, value: Value<'s>) -> ValueId {
        self.function.values.push(value);
        ValueId::new(self.function.values.len() - 1)
    }

    #[inline(always)]
    fn value_type(&mut self) -> Result<Type> {
        self.types.value_type(&mut self.cursor)
    }

    /// Reads a type, which `accepts` must hold of.
    #[inline(always)]
    fn type_that(&mut self, what: &str, accepts: impl FnOnce(Type) -> bool) -> Result<Type> {
        let start = self.cursor.start;
        let ty = self.value_type()?;
        if accepts(ty) { Ok(ty) } else { Err(self.unexpected_since(start, what)) }
    }

    /// Reads a value whose type is known.
    #[inline(always)]
    fn operand(&mut self, ty: Type) -> Result<ValueId> {
        match ty {
            _ if self.cursor.is(Kind::Local) && !self.in_constant => self.use_value(ty),
            Type::Int(width) => self.integer(width),
            _ => self.constant(ty),
        }
    }

    /// Reads a type and a value.
    fn typed_operand(&mut self) -> Result<(ValueId, Type)> {
        self.operand_that("", |_| true)
    }

    /// Reads a type, which `accepts` must hold of, and a value.
    #[inline(always)]
    fn operand_that(&mut self, what: &str, accepts: impl FnOnce(Type) -> bool) -> Result<(ValueId, Type)> {
        let ty = self.type_that(what, accepts)?;
        Ok((self.operand(ty)?, ty))
    }

    /// Reads a type, which must be `expected`, and a value.
    #[inline(always)]
    fn operand_of(&mut self, expected: Type) -> Result<ValueId> {
        let start = self.cursor.start;
        if self.value_type()? != expected {
            return Err(self.unexpected_since(start, &expected.to_string()));
        }
        self.operand(expected)
    }

    #[cold]
    fn unexpected_since(&self, start: usize, what: &str) -> Fault {
        self.cursor.fault_since(start, format!("expected {what}, found {}", quoted(self.cursor.since(start))))
    }

    fn fault(&self, part: &str, message: String) -> Fault {
        Fault::at(self.outline.source, part, message)
    }
}
