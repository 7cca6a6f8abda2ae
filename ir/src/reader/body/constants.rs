//! Reads constants. Equal ones share a value.

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Body;
use crate::error::{Result, quoted};
use crate::reader::undefined;
use crate::syntax::Kind;
use crate::syntax::words::{is_constant_word, is_opcode};
use crate::{GlobalId, IntConstant, List, Op, Type, Value, ValueId};

/// The constants of a function so far.
pub(super) struct Constants<'s> {
    /// The integers that fit 64 bits, by width and value.
    integers: FxHashMap<(u32, i64), ValueId>,
    /// By address space, the globals and `null`.
    addresses: FxHashMap<(u32, Option<GlobalId>), ValueId>,
    others: FxHashMap<(Type, Key<'s>), ValueId>,
}

#[derive(PartialEq, Eq, Hash)]
enum Key<'s> {
    Int(IntConstant),
    Text(&'s str),
}

impl Constants<'_> {
    pub fn new(lines: usize) -> Self {
        let capacity = (4 + lines / 8).min(200);
        Self {
            integers: FxHashMap::with_capacity_and_hasher(capacity, FxBuildHasher),
            addresses: FxHashMap::with_capacity_and_hasher(capacity, FxBuildHasher),
            others: FxHashMap::default(),
        }
    }
}

impl<'s> Body<'_, 's> {
    /// Reads a constant of an integer type. Most are short numbers that the function has used before.
    #[inline(never)]
    pub(super) fn integer(&mut self, width: u32) -> Result<ValueId> {
        let start = self.cursor.start;
        let Some(value) = self.cursor.eat_short_integer() else { return self.constant(Type::Int(width)) };
        Ok(match self.constants.integers.get(&(width, value)) {
            Some(&id) => id,
            None => {
                self.intern(Op::Int(IntConstant::wrapping(value, width)), Type::Int(width), self.cursor.since(start))
            }
        })
    }

    #[inline(never)]
    pub(super) fn constant(&mut self, ty: Type) -> Result<ValueId> {
        let start = self.cursor.start;
        let is_pointer = matches!(ty, Type::Ptr(_));
        if is_pointer && self.cursor.is(Kind::Global) {
            return self.global(ty);
        }
        if is_pointer && self.cursor.eat_word("null") {
            return Ok(self.intern(Op::Null, ty, self.cursor.since(start)));
        }
        let op = match (self.cursor.kind(), ty) {
            (Kind::Integer, Type::Int(width)) => Op::Int(self.cursor.integer(width)?),
            (Kind::Float, Type::Float(_)) | (Kind::Integer, Type::Other) => self.literal()?,
            (Kind::Mark(b'[' | b'{' | b'<'), Type::Aggregate | Type::Vector { .. } | Type::Other) => {
                self.nested(|body| body.aggregate(ty))?
            }
            (Kind::Word, _) => match (self.cursor.word(), ty) {
                ("zeroinitializer", Type::Ptr(_)) => self.single_word(Op::Null),
                ("zeroinitializer", Type::Int(_)) => self.single_word(Op::Int(0.into())),
                ("undef", _) => self.single_word(Op::Undef),
                ("poison", _) => self.single_word(Op::Poison),
                ("zeroinitializer", _) | ("none", Type::Other) | ("c", Type::Aggregate) => self.literal()?,
                ("blockaddress", Type::Ptr(_)) => self.literal()?,
                ("asm", Type::Ptr(_)) => self.inline_assembly()?,
                ("dso_local_equivalent" | "no_cfi", Type::Ptr(_)) if self.cursor.peek().is(Kind::Global) => {
                    self.cursor.advance();
                    Op::Constant { operands: List::new([self.global(ty)?]) }
                }
                ("splat" | "ptrauth", _) if is_pointer == (self.cursor.text() == "ptrauth") => self.nested(|body| {
                    body.cursor.advance();
                    body.cursor.expect(b'(')?;
                    Ok(Op::Constant { operands: body.elements(b')', ty)?.1 })
                })?,
                (word, _) if is_opcode(word) => self.nested(|body| body.expression(ty))?,
                (word, Type::Float(_)) if word.starts_with("f0x") => self.literal()?,
                (word, Type::Int(width)) if is_constant_word(word) => Op::Int(self.cursor.integer(width)?),
                _ => return Err(self.expected_constant(ty)),
            },
            _ => return Err(self.expected_constant(ty)),
        };
        Ok(self.intern(op, ty, self.cursor.since(start)))
    }

    fn expected_constant(&self, ty: Type) -> crate::error::Fault {
        let what = if self.in_constant { "constant" } else { "value" };
        self.cursor.expected(&format!("a {what} of type {ty}"))
    }

    #[inline(always)]
    pub(super) fn intern(&mut self, op: Op<'s>, ty: Type, text: &'s str) -> ValueId {
        let fresh = ValueId::new(self.function.values.len());
        let Constants { integers, addresses, others } = &mut self.constants;
        let id = *match (&op, ty) {
            (Op::Int(constant), Type::Int(width)) if let Some(value) = constant.to_i64() => {
                integers.entry((width, value)).or_insert(fresh)
            }
            (&Op::Global(global), Type::Ptr(space)) => addresses.entry((space, Some(global))).or_insert(fresh),
            (Op::Null, Type::Ptr(space)) if text == "null" => addresses.entry((space, None)).or_insert(fresh),
            (Op::Int(constant), _) => others.entry((ty, Key::Int(constant.clone()))).or_insert(fresh),
            _ => others.entry((ty, Key::Text(text))).or_insert(fresh),
        };
        if id == fresh { self.add(Value::new(op, ty, text)) } else { id }
    }

    fn single_word(&mut self, op: Op<'s>) -> Op<'s> {
        self.cursor.advance();
        op
    }

    /// A constant that is kept as text alone.
    fn literal(&mut self) -> Result<Op<'s>> {
        self.cursor.skip_constant()?;
        Ok(Op::literal())
    }

    pub(super) fn global(&mut self, ty: Type) -> Result<ValueId> {
        let start = self.cursor.start;
        let name = self.cursor.take_name();
        let token = self.cursor.since(start);
        match self.outline.global_ids.get(&name) {
            Some(&id) => Ok(self.intern(Op::Global(id), ty, token)),
            None if token.starts_with("@llvm.") => {
                let id = self.intern(Op::literal(), ty, token);
                self.undeclared_intrinsics.push(id);
                Ok(id)
            }
            None => Err(undefined(self.outline.source, token, "global")),
        }
    }

    fn inline_assembly(&mut self) -> Result<Op<'s>> {
        while self.cursor.is(Kind::Word) {
            self.cursor.advance();
        }
        self.cursor.string()?;
        self.cursor.expect(b',')?;
        self.cursor.string()?;
        Ok(Op::literal())
    }

    /// Reads a constant that holds others.
    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Result<Op<'s>>) -> Result<Op<'s>> {
        self.cursor.enter()?;
        let was_in_constant = std::mem::replace(&mut self.in_constant, true);
        let op = read(self)?;
        self.in_constant = was_in_constant;
        self.cursor.leave();
        Ok(op)
    }

    fn aggregate(&mut self, ty: Type) -> Result<Op<'s>> {
        let start = self.cursor.start;
        let opening = self.cursor.take();
        let packed = opening == "<" && ty == Type::Aggregate && self.cursor.eat(b'{');
        let close = match opening {
            "[" => b']',
            "<" if !packed => b'>',
            _ => b'}',
        };
        let (count, operands) = self.elements(close, ty)?;
        if packed {
            self.cursor.expect(b'>')?;
        }
        match ty {
            Type::Vector { lanes, .. } if count != lanes as usize => Err(self.unexpected_since(start, &ty.to_string())),
            _ => Ok(Op::Constant { operands }),
        }
    }

    /// Reads the elements of a constant of type `ty`. Returns their number, and those that may hold an address.
    fn elements(&mut self, close: u8, ty: Type) -> Result<(usize, List<ValueId>)> {
        let mut count = 0;
        let mut operands = Vec::new();
        let mut first = true;
        while self.cursor.next_item(close, &mut first)? {
            let element = match ty {
                Type::Vector { element, .. } => self.operand_of(element.into())?,
                _ => self.typed_operand()?.0,
            };
            let op = &self.function[element].op;
            if matches!(op, Op::Global(_)) || !op.operands().is_empty() {
                operands.push(element);
            }
            count += 1;
        }
        Ok((count, List::new(operands)))
    }

    fn expression(&mut self, expected: Type) -> Result<Op<'s>> {
        let at_opcode = self.cursor;
        let start = self.cursor.start;
        let opcode = self.cursor.take();
        let (op, ty) = self.computation(opcode)?.ok_or_else(|| at_opcode.expected("a constant"))?;
        self.cursor.expect(b')')?;
        if ty != expected {
            let text = quoted(self.cursor.since(start));
            return Err(self.cursor.fault_since(start, format!("expected {expected}, but {text} is {ty}")));
        }
        Ok(op)
    }
}
