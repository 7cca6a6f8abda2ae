//! Reads attributes. One that is not known promises nothing, and is skipped with its arguments.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::error::Result;
use crate::syntax::{Cursor, Kind};
use crate::{MemoryEffects, ModRef, ParamAttributes, ParamFlags, PromiseFlags, Type, ValueRange};

/// The attributes of a function or call as a whole.
#[derive(Clone, Debug, Default)]
pub(super) struct FunctionAttributes {
    pub flags: PromiseFlags,
    pub memory: MemoryEffects,
    /// `builtin`, which overrides a callee's `nobuiltin`.
    pub builtin: bool,
    /// The groups named and not yet included.
    groups: SmallVec<[u32; 2]>,
}

pub(super) type AttributeGroups = FxHashMap<u32, FunctionAttributes>;

impl FunctionAttributes {
    /// Reads attributes up to a token that is none, or a word at which `ends` holds.
    pub fn read(&mut self, cursor: &mut Cursor<'_>, ends: impl Fn(&Cursor<'_>, &str) -> bool) -> Result<()> {
        loop {
            match cursor.word() {
                "" if let Some(group) = cursor.eat_group() => self.groups.push(group),
                "" if cursor.is(Kind::Str) => {
                    if string_attribute(cursor)?.starts_with("no-builtin") {
                        self.flags |= PromiseFlags::NO_BUILTIN;
                    }
                }
                word if word.is_empty() || ends(cursor, word) => return Ok(()),
                word => self.keyword(word, cursor)?,
            }
        }
    }

    /// As in LLVM, a group that is never defined is empty.
    pub fn include_groups(&mut self, groups: &AttributeGroups) {
        for group in std::mem::take(&mut self.groups).iter().filter_map(|number| groups.get(number)) {
            self.flags |= group.flags;
            self.memory = self.memory.intersection(group.memory);
            self.builtin |= group.builtin;
        }
    }

    fn keyword(&mut self, word: &str, cursor: &mut Cursor<'_>) -> Result<()> {
        let none = MemoryEffects::uniform(ModRef::empty());
        let all = ModRef::all();
        cursor.pass(word);
        let memory = match word {
            "memory" => memory_effects(cursor)?,
            "readnone" => none,
            "readonly" => MemoryEffects::uniform(ModRef::READ),
            "writeonly" => MemoryEffects::uniform(ModRef::WRITE),
            "argmemonly" => MemoryEffects { arguments: all, ..none },
            "inaccessiblememonly" => MemoryEffects { inaccessible: all, ..none },
            "inaccessiblemem_or_argmemonly" => MemoryEffects { arguments: all, inaccessible: all, ..none },
            _ => MemoryEffects::default(),
        };
        self.memory = self.memory.intersection(memory);
        self.builtin |= word == "builtin";
        self.flags |= match word {
            "mustprogress" => PromiseFlags::MUST_PROGRESS,
            "willreturn" => PromiseFlags::WILL_RETURN,
            "nounwind" => PromiseFlags::NO_UNWIND,
            "norecurse" => PromiseFlags::NO_RECURSE,
            "noreturn" => PromiseFlags::NO_RETURN,
            "returns_twice" => PromiseFlags::RETURNS_TWICE,
            "null_pointer_is_valid" => PromiseFlags::NULL_IS_VALID,
            "nobuiltin" => PromiseFlags::NO_BUILTIN,
            "nosync" => PromiseFlags::NO_SYNC,
            "strictfp" => PromiseFlags::STRICT_FP,
            "optsize" | "minsize" | "optnone" => PromiseFlags::KEEP_SMALL,
            "noinline" => PromiseFlags::NO_INLINE,
            "speculatable" => PromiseFlags::SPECULATABLE,
            _ => PromiseFlags::empty(),
        };
        if cursor.eat(b'=') || cursor.is(Kind::Integer) {
            cursor.skip_group()?;
        }
        cursor.skip_arguments()
    }
}

/// Reads `"key"` or `"key"="value"`, and returns the key.
fn string_attribute<'s>(cursor: &mut Cursor<'s>) -> Result<&'s str> {
    let key = cursor.string()?;
    if cursor.eat(b'=') {
        cursor.string()?;
    }
    Ok(key)
}

fn memory_effects(cursor: &mut Cursor<'_>) -> Result<MemoryEffects> {
    let mut effects = MemoryEffects::uniform(ModRef::empty());
    // Kinds of memory without a field of their own add to the fields that may cover them.
    let mut added = effects;
    cursor.expect(b'(')?;
    let mut first = true;
    while cursor.next_item(b')', &mut first)? {
        let place = if cursor.is(Kind::Label) { cursor.take() } else { "" };
        let access = match cursor.word() {
            "none" => ModRef::empty(),
            "read" => ModRef::READ,
            "write" => ModRef::WRITE,
            "readwrite" => ModRef::all(),
            _ => return Err(cursor.expected("`none`, `read`, `write` or `readwrite`")),
        };
        cursor.advance();
        match place {
            "" => effects = MemoryEffects::uniform(access),
            "argmem:" => effects.arguments = access,
            "inaccessiblemem:" => effects.inaccessible = access,
            "errnomem:" => effects.errno = access,
            _ if place.starts_with("target_mem") => added.inaccessible |= access,
            _ => added = added.union(MemoryEffects::uniform(access)),
        }
    }
    Ok(effects.union(added))
}

/// The attributes of an argument or result, before its type is checked against them.
#[derive(Default)]
pub(super) struct WrittenAttributes {
    attributes: ParamAttributes,
    range_width: u32,
}

impl WrittenAttributes {
    /// Reads attributes up to a token that is none, or a word at which `ends` holds.
    #[inline(always)]
    pub fn read(&mut self, cursor: &mut Cursor<'_>, ends: impl Fn(&str) -> bool) -> Result<()> {
        // Clang puts this on nearly every argument.
        if cursor.eat_word("noundef") {
            self.attributes.flags |= ParamFlags::NO_UNDEF;
        }
        loop {
            match cursor.word() {
                "" if cursor.is(Kind::Str) => drop(string_attribute(cursor)?),
                word if word.is_empty() || ends(word) => return Ok(()),
                word => self.keyword(word, cursor)?,
            }
        }
    }

    /// Keeps a range only on a scalar integer of its width.
    pub fn on(mut self, ty: Type) -> ParamAttributes {
        if ty != Type::Int(self.range_width) {
            self.attributes.range = None;
        }
        self.attributes
    }

    fn keyword(&mut self, word: &str, cursor: &mut Cursor<'_>) -> Result<()> {
        let attributes = &mut self.attributes;
        cursor.pass(word);
        match word {
            "noundef" => attributes.flags |= ParamFlags::NO_UNDEF,
            "nonnull" => attributes.flags |= ParamFlags::NON_NULL,
            "noalias" => attributes.flags |= ParamFlags::NO_ALIAS,
            "nocapture" => attributes.flags |= ParamFlags::NO_CAPTURE,
            "readonly" => attributes.flags |= ParamFlags::NO_WRITE,
            "writeonly" => attributes.flags |= ParamFlags::NO_READ,
            "readnone" => attributes.flags |= ParamFlags::NO_READ | ParamFlags::NO_WRITE,
            "returned" => attributes.flags |= ParamFlags::RETURNED,
            "byval" => attributes.flags |= ParamFlags::BY_VALUE,
            "align" if cursor.at(b'(') => attributes.align = in_parentheses(cursor, Cursor::alignment)?,
            "align" => attributes.align = cursor.alignment()?,
            "dereferenceable" => attributes.dereferenceable = in_parentheses(cursor, |cursor| cursor.number("a size"))?,
            "range" => (self.range_width, attributes.range) = in_parentheses(cursor, range)?,
            "cc" => drop(cursor.number::<u32>("a calling convention")?),
            "captures" if cursor.at(b'(') => {
                let mut keeps_provenance = true;
                cursor.visit_group(|kind, text| {
                    keeps_provenance &= kind != Kind::Word || matches!(text, "none" | "address" | "address_is_null");
                })?;
                attributes.flags.set(ParamFlags::NO_CAPTURE, keeps_provenance);
            }
            _ => {}
        }
        cursor.skip_arguments()
    }
}

fn in_parentheses<'s, T>(cursor: &mut Cursor<'s>, read: impl FnOnce(&mut Cursor<'s>) -> Result<T>) -> Result<T> {
    cursor.expect(b'(')?;
    let value = read(cursor)?;
    cursor.expect(b')')?;
    Ok(value)
}

fn range(cursor: &mut Cursor<'_>) -> Result<(u32, Option<Box<ValueRange>>)> {
    let width = crate::syntax::words::integer_width(cursor.word()).ok_or_else(|| cursor.expected("an integer type"))?;
    cursor.advance();
    let low = cursor.integer(width)?;
    cursor.expect(b',')?;
    let high = cursor.integer(width)?;
    Ok((width, (low != high).then(|| Box::new(ValueRange { low, high }))))
}
