//! The names of a function's values and blocks, which may be used before they are defined.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Body;
use crate::error::{Fault, Result, quoted};
use crate::reader::verify::DistantUse;
use crate::reader::{redefinition, undefined};
use crate::syntax::{Kind, Name, Packed};
use crate::{BlockId, Op, Type, Value, ValueId};

/// The name that a definition gives, and its text.
type Written<'s> = (Name<'s>, &'s str);

#[derive(Clone, Copy, Default)]
enum Local {
    #[default]
    Unseen,
    /// Only used so far. Its entry in the table of values holds the type and text of the first use.
    Awaited(ValueId),
    Value(ValueId),
    /// A position in `labels`. Instructions hold such positions until all blocks are numbered.
    Label(u32),
}

struct Label<'s> {
    /// `None` until the label is defined.
    block: Option<BlockId>,
    first_mention: &'s str,
}

pub(super) struct Locals<'s> {
    /// The number of the next value or block without a name.
    pub next_number: u64,
    numbered: Vec<Local>,
    /// Greater numbers go in `others`, so that one huge number takes no huge table.
    dense_limit: usize,
    /// About how many names there are.
    lines: usize,
    short: FxHashMap<Packed, Local>,
    others: FxHashMap<Name<'s>, Local>,
    labels: Vec<Label<'s>>,
    /// The phis and terminators.
    pub label_users: Vec<ValueId>,
    pub uses: Vec<DistantUse>,
    awaited: Vec<ValueId>,
    /// Values that only unknown instructions have named. They take the first type that is written for them.
    untyped: FxHashSet<ValueId>,
}

impl<'s> Locals<'s> {
    pub fn new(text_size: usize, lines: usize) -> Self {
        Self {
            next_number: 0,
            numbered: Vec::new(),
            dense_limit: text_size / 8,
            short: FxHashMap::default(),
            others: FxHashMap::default(),
            labels: Vec::with_capacity(lines / 4),
            label_users: Vec::with_capacity(lines / 2),
            uses: Vec::with_capacity(lines),
            awaited: Vec::new(),
            untyped: FxHashSet::default(),
            lines,
        }
    }

    #[inline(always)]
    fn entry(&mut self, name: Name<'s>) -> &mut Local {
        match name {
            Name::Number(number) if (number as usize) < self.numbered.len() => &mut self.numbered[number as usize],
            Name::Short(name) => self.short_entry(name),
            _ => self.other_entry(name),
        }
    }

    #[inline(never)]
    fn short_entry(&mut self, name: Packed) -> &mut Local {
        if self.short.capacity() == 0 {
            self.short.reserve(self.lines);
        }
        self.short.entry(name).or_default()
    }

    #[inline(never)]
    fn other_entry(&mut self, name: Name<'s>) -> &mut Local {
        if let Name::Number(number) = name
            && (number as usize) < self.dense_limit
        {
            self.numbered.resize((2 * number as usize + self.lines + 8).min(self.dense_limit), Local::Unseen);
            return &mut self.numbered[number as usize];
        }
        self.others.entry(name).or_default()
    }

    /// The value that `token` names, if it is defined.
    pub fn value(&mut self, token: &'s str) -> Option<ValueId> {
        match *self.entry(Name::of_token(token)) {
            Local::Value(id) => Some(id),
            _ => None,
        }
    }
}

impl<'s> Body<'_, 's> {
    /// Reads the name of a value of type `ty`.
    #[inline(always)]
    pub(super) fn use_value(&mut self, ty: Type) -> Result<ValueId> {
        let start = self.cursor.start;
        let id = match *self.locals.entry(self.cursor.take_name()) {
            Local::Value(id) if self.function[id].ty == ty => id,
            _ => self.use_unsettled_value(self.cursor.since(start), ty)?,
        };
        self.note_use(id, start);
        Ok(id)
    }

    #[inline(always)]
    fn note_use(&mut self, id: ValueId, start: usize) {
        let value = &self.function[id];
        if value.block != Some(self.block) && !matches!(value.op, Op::Argument(_)) {
            self.locals.uses.push(DistantUse { value: id, block: self.block, start: start as u32 });
        }
    }

    /// Uses a name that is not defined as a value of type `ty` so far.
    #[inline(never)]
    fn use_unsettled_value(&mut self, token: &'s str, ty: Type) -> Result<ValueId> {
        let entry = self.locals.entry(Name::of_token(token));
        match *entry {
            Local::Value(id) | Local::Awaited(id) => {
                let value = &mut self.function.values[id.index()];
                if value.ty != ty {
                    if !self.locals.untyped.remove(&id) {
                        let actual = value.ty;
                        return Err(self.type_mismatch(token, ty, actual));
                    }
                    value.ty = ty;
                }
                Ok(id)
            }
            Local::Unseen => {
                let id = ValueId::new(self.function.values.len());
                *entry = Local::Awaited(id);
                self.locals.awaited.push(id);
                Ok(self.add(Value::new(Op::Undef, ty, token)))
            }
            Local::Label(_) => Err(self.fault(token, format!("expected a value, but {} is a block", quoted(token)))),
        }
    }

    /// Reads the name of a value whose type is not written.
    pub(super) fn use_untyped_value(&mut self) -> Result<ValueId> {
        if let Local::Value(id) | Local::Awaited(id) = *self.locals.entry(Name::of_token(self.cursor.text())) {
            self.note_use(id, self.cursor.start);
            self.cursor.advance();
            return Ok(id);
        }
        let id = self.use_value(Type::Other)?;
        self.locals.untyped.insert(id);
        Ok(id)
    }

    fn type_mismatch(&self, token: &str, expected: Type, actual: Type) -> Fault {
        self.fault(token, format!("expected {expected}, but {} is {actual}", quoted(token)))
    }

    /// Reads the name of a block.
    pub(super) fn use_block(&mut self) -> Result<BlockId> {
        if !self.cursor.is(Kind::Local) {
            return Err(self.cursor.expected("the name of a block"));
        }
        let start = self.cursor.start;
        let next = self.locals.labels.len();
        let entry = self.locals.entry(self.cursor.take_name());
        let token = || self.cursor.since(start);
        match *entry {
            Local::Label(label) => Ok(BlockId::new(label as usize)),
            Local::Unseen => {
                *entry = Local::Label(next as u32);
                self.locals.labels.push(Label { block: None, first_mention: token() });
                Ok(BlockId::new(next))
            }
            _ => Err(self.fault(token(), format!("expected a block, but {} is a value", quoted(token())))),
        }
    }

    /// The name of a definition as written, or else the next number. Numbers must rise.
    #[inline(always)]
    fn defined_name(&mut self, written: Option<Name<'s>>, place: &'s str) -> Result<Name<'s>> {
        let next = self.locals.next_number;
        let name = match written {
            Some(name) => name,
            None => Name::Number(next.try_into().map_err(|_| self.fault(place, "no number is left for this".into()))?),
        };
        if let Name::Number(number) = name {
            if u64::from(number) < next {
                return Err(self.fault(place, format!("expected a number of at least {next}, found {}", quoted(place))));
            }
            self.locals.next_number = u64::from(number) + 1;
        }
        Ok(name)
    }

    #[inline(always)]
    pub(super) fn define_value(&mut self, written: Option<Written<'s>>, value: Value<'s>) -> Result<ValueId> {
        let place = match written {
            Some((_, token)) => token,
            None if value.text.is_empty() => self.cursor.text(),
            None => value.text,
        };
        let name = self.defined_name(written.map(|(name, _)| name), place)?;
        let fresh = ValueId::new(self.function.values.len());
        let entry = self.locals.entry(name);
        let id = match std::mem::replace(entry, Local::Value(fresh)) {
            Local::Unseen => self.add(value),
            Local::Awaited(id) => {
                *entry = Local::Value(id);
                let first_use = &self.function[id];
                if !self.locals.untyped.remove(&id) && first_use.ty != value.ty {
                    return Err(self.type_mismatch(first_use.text, first_use.ty, value.ty));
                }
                self.function.values[id.index()] = value;
                id
            }
            Local::Label(label)
                if let Label { block: None, first_mention: first_use } = self.locals.labels[label as usize] =>
            {
                return Err(self.fault(first_use, format!("expected a block, but {} is a value", quoted(first_use))));
            }
            _ => return Err(redefinition(self.outline.source, place)),
        };
        if written.is_none() {
            self.function.given_names.insert(id, format!("%{}", self.locals.next_number - 1).into());
        }
        Ok(id)
    }

    /// Defines the result of an unknown instruction.
    pub(super) fn define_untyped_value(&mut self, written: Written<'s>, mut value: Value<'s>) -> Result<ValueId> {
        let (name, _) = written;
        if let Local::Awaited(id) = *self.locals.entry(name)
            && !self.locals.untyped.contains(&id)
        {
            value.ty = self.function[id].ty;
            return self.define_value(Some(written), value);
        }
        let id = self.define_value(Some(written), value)?;
        self.locals.untyped.insert(id);
        Ok(id)
    }

    /// Gives `label` to the block that is added next.
    pub(super) fn define_block(&mut self, label: Option<Written<'s>>) -> Result<()> {
        let place = label.map_or_else(|| self.cursor.text(), |(_, text)| text);
        let name = self.defined_name(label.map(|(name, _)| name), place)?;
        let next = self.locals.labels.len() as u32;
        let entry = self.locals.entry(name);
        match *entry {
            Local::Unseen => {
                *entry = Local::Label(next);
                self.locals.labels.push(Label { block: Some(self.block), first_mention: place });
            }
            Local::Label(label) => {
                if self.locals.labels[label as usize].block.replace(self.block).is_some() {
                    return Err(redefinition(self.outline.source, place));
                }
            }
            Local::Awaited(id) => {
                let first_use = self.function[id].text;
                return Err(self.fault(first_use, format!("expected a value, but {} is a block", quoted(first_use))));
            }
            _ => return Err(redefinition(self.outline.source, place)),
        }
        Ok(())
    }

    /// Checks that every name is defined, and replaces labels by the numbers of their blocks.
    pub(super) fn resolve_locals(&mut self) -> Result<()> {
        let source = self.outline.source;
        if let Some(value) =
            self.locals.awaited.iter().map(|&id| &self.function[id]).find(|value| value.block.is_none())
        {
            return Err(undefined(source, value.text, "value"));
        }
        let blocks = self
            .locals
            .labels
            .iter()
            .map(|label| label.block.ok_or_else(|| undefined(source, label.first_mention, "block")));
        let blocks = blocks.collect::<Result<Vec<_>>>()?;
        for id in &self.locals.label_users {
            self.function.values[id.index()].op.for_each_block_mut(|label| *label = blocks[label.index()]);
        }
        Ok(())
    }
}
