//! Objects in one address space, their bytes, and who may touch them.
//!
//! Objects never overlap, wrap around the address space or take half of it, and addresses are never reused.

use std::ops::RangeInclusive;

use depan_ir::{GlobalId, ModRef};
use rustc_hash::FxHashMap;

use crate::effects::EffectLog;
use crate::halt::Halt;
use crate::value::{OriginId, mix};
use crate::{Fill, Input, Pointer, Undefined};

const CHUNK: u64 = 16;
/// Where objects start: aligned enough for any global, whose own alignment is not known.
pub(crate) const OBJECT_ALIGN: u64 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Byte {
    /// Bits, and the origin of the pointer that they are a part of.
    Known(u8, Option<OriginId>),
    Poison,
    Opaque(u8),
}

/// What a pointer is based on.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub object: usize,
    /// What attributes allow through it.
    pub allowed: ModRef,
    pub no_alias: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Object {
    pub start: u64,
    pub size: u64,
    /// `None` for contents that are not known.
    pub fill: Option<Fill>,
    pub constant: bool,
    pub live: bool,
    /// Whether it was made during the run.
    pub is_local: bool,
}

impl Object {
    /// The addresses that are in bounds, which include the end.
    pub fn span(&self) -> RangeInclusive<u64> {
        self.start..=self.start + self.size
    }
}

/// Who has touched a byte, as far as `noalias` arguments care.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Users {
    Nobody,
    /// One `noalias` argument, or only other pointers; and whether they wrote.
    One(Option<OriginId>, bool),
    /// Several, who all only read.
    Several,
}

struct Chunk {
    bytes: [Byte; CHUNK as usize],
    users: [Users; CHUNK as usize],
}

pub(crate) struct Memory {
    pub objects: Vec<Object>,
    origins: Vec<Origin>,
    /// The origins that an integer may be turned back into; later ones win.
    exposed: Vec<OriginId>,
    chunks: FxHashMap<u64, Box<Chunk>>,
    /// The stretches of addresses that are still free, in the order that they are used.
    free: [(u64, u64); 2],
    seed: u64,
    pub pointer_width: u32,
    pub big_endian: bool,
    /// Whether accesses are held to the promises of `noalias` arguments.
    pub has_no_alias: bool,
    /// The globals that have been laid out.
    pub globals: FxHashMap<GlobalId, Pointer>,
    /// Whether lifetime markers and `free` are ignored.
    pub keeps_objects: bool,
    pub log: EffectLog,
}

impl Memory {
    pub fn new(input: &Input, pointer_width: u32, big_endian: bool) -> Self {
        let top = u64::MAX >> 64u32.saturating_sub(pointer_width);
        let first = input.first_address.max(OBJECT_ALIGN).min(top);
        Self {
            objects: Vec::new(),
            origins: Vec::new(),
            exposed: Vec::new(),
            chunks: FxHashMap::default(),
            free: [(first, top), (OBJECT_ALIGN, first - 1)],
            seed: input.seed,
            pointer_width,
            big_endian,
            has_no_alias: false,
            globals: FxHashMap::default(),
            keeps_objects: false,
            log: EffectLog::default(),
        }
    }

    /// Takes on the objects that another run of the same input went on to make, without their contents.
    pub fn adopt_objects(&mut self, other: &Memory) {
        self.objects = other.objects.clone();
        self.origins = other.origins.clone();
        self.exposed = other.exposed.clone();
        self.globals = other.globals.clone();
        self.free = other.free;
        self.keeps_objects = other.keeps_objects;
    }

    /// Whether another thread is sure to be allowed to change what a pointer leads to.
    pub fn is_shared(&self, pointer: Pointer) -> bool {
        let origin = pointer.origin.map(|origin| self.origins[origin.0 as usize]);
        origin.is_some_and(|origin| {
            !origin.no_alias && !self.objects[origin.object].is_local && !self.objects[origin.object].constant
        })
    }

    /// An address modulo the size of the address space.
    pub fn wrap(&self, address: u64) -> u64 {
        address & u64::MAX >> 64u32.saturating_sub(self.pointer_width)
    }

    pub fn allocate(&mut self, size: u64, align: u64, fill: Option<Fill>) -> Result<usize, Halt> {
        let half = self.wrap(u64::MAX) / 2;
        let free_ranges = if size <= half { &mut self.free[..] } else { &mut [] };
        let start = free_ranges.iter_mut().find_map(|(next, last)| {
            let start = next.checked_next_multiple_of(align.max(OBJECT_ALIGN))?;
            let end = start.checked_add(size).filter(|end| end <= last)?;
            *next = end.saturating_add(1);
            Some(start)
        });
        let start = start.ok_or(Halt::Unsupported("an object does not fit the address space"))?;
        self.objects.push(Object { start, size, fill, constant: false, live: true, is_local: false });
        Ok(self.objects.len() - 1)
    }

    /// A pointer to the start of the object, with an origin of its own.
    pub fn derive(&mut self, origin: Origin) -> Pointer {
        self.has_no_alias |= origin.no_alias;
        self.origins.push(origin);
        Pointer { address: self.objects[origin.object].start, origin: Some(OriginId(self.origins.len() as u32 - 1)) }
    }

    pub fn allocate_local(&mut self, size: u64, align: u64, fill: Option<Fill>) -> Result<Pointer, Halt> {
        let object = self.allocate(size, align, fill)?;
        self.objects[object].is_local = true;
        Ok(self.derive(Origin { object, allowed: ModRef::all(), no_alias: false }))
    }

    pub fn object_index(&self, pointer: Pointer) -> Option<usize> {
        Some(self.origins[pointer.origin?.0 as usize].object)
    }

    pub fn object_of(&self, pointer: Pointer) -> Option<&Object> {
        Some(&self.objects[self.object_index(pointer)?])
    }

    pub fn expose(&mut self, pointer: Pointer) {
        self.exposed.retain(|&origin| Some(origin) != pointer.origin);
        self.exposed.extend(pointer.origin);
    }

    /// The pointer that an integer stands for.
    pub fn pointer_at(&self, address: u64) -> Pointer {
        let address = self.wrap(address);
        let candidates = self.exposed.iter().rev().map(|&id| (id, self.origins[id.0 as usize]));
        let inside = candidates.filter(|(_, origin)| self.objects[origin.object].span().contains(&address));
        // Any exposed origin may be meant, so comparing the address of a `readonly` argument must not forbid a write.
        let chosen = inside.min_by_key(|(_, origin)| !origin.no_alias && origin.allowed != ModRef::all());
        Pointer { address, origin: chosen.map(|(id, _)| id) }
    }

    /// Starts or ends the life of an object, and forgets its contents.
    pub fn set_live(&mut self, pointer: Pointer, live: bool) {
        if self.keeps_objects {
            return;
        }
        let Some(index) = self.object_index(pointer) else { return };
        let object = &mut self.objects[index];
        object.live = live;
        object.fill = None;
        let span = object.span();
        if object.size / CHUNK < self.chunks.len() as u64 {
            for chunk in span.start() / CHUNK..=span.end() / CHUNK {
                self.chunks.remove(&chunk);
            }
        } else {
            self.chunks.retain(|chunk, _| !span.contains(&(chunk * CHUNK)));
        }
    }

    /// The object that holds all `size` bytes at `pointer`.
    pub fn holder(&self, pointer: Pointer, size: u64) -> Option<usize> {
        self.object_index(pointer).filter(|&index| {
            let object = &self.objects[index];
            let end = pointer.address.checked_add(size);
            object.live && pointer.address >= object.start && end.is_some_and(|end| end <= object.start + object.size)
        })
    }

    /// Checks an access, records it for `noalias`, and returns its object.
    pub fn admit(&mut self, pointer: Pointer, size: u64, align: u64, writes: bool) -> Result<usize, Undefined> {
        let (object, id) = self.holder(pointer, size).zip(pointer.origin).ok_or(Undefined::OutOfBounds)?;
        let origin = self.origins[id.0 as usize];
        if !pointer.address.is_multiple_of(align.max(1)) {
            return Err(Undefined::Misaligned);
        } else if writes && self.objects[object].constant {
            return Err(Undefined::WriteToConstant);
        } else if !origin.allowed.contains(if writes { ModRef::WRITE } else { ModRef::READ }) {
            return Err(Undefined::BrokenPromise);
        }
        if self.has_no_alias {
            let user = origin.no_alias.then_some(id);
            let mut clash = false;
            self.visit(object, pointer.address, size, |_, users| {
                *users = match *users {
                    Users::Nobody => Users::One(user, writes),
                    Users::One(only, wrote) if only == user => Users::One(user, wrote || writes),
                    earlier => {
                        clash |= writes || matches!(earlier, Users::One(_, true));
                        Users::Several
                    }
                }
            });
            if clash {
                return Err(Undefined::NoAlias);
            }
        }
        Ok(object)
    }

    pub fn read(&mut self, object: usize, address: u64, size: u64, out: &mut impl Extend<Byte>) {
        self.visit(object, address, size, |byte, _| out.extend([*byte]));
    }

    pub fn write(&mut self, object: usize, address: u64, bytes: &[Byte]) {
        let mut source = bytes.iter();
        self.visit(object, address, bytes.len() as u64, |byte, _| *byte = *source.next().unwrap_or(byte));
    }

    pub fn peek(&self, object: usize, address: u64) -> Byte {
        match self.chunks.get(&(address / CHUNK)) {
            Some(chunk) => chunk.bytes[(address % CHUNK) as usize],
            None => initial(&self.objects[object], address, self.seed, self.big_endian),
        }
    }

    fn visit(&mut self, object: usize, mut address: u64, size: u64, mut visitor: impl FnMut(&mut Byte, &mut Users)) {
        let end = address + size;
        while address < end {
            let first = address % CHUNK;
            let count = (CHUNK - address % CHUNK).min(end - address);
            let chunk = self.chunks.entry(address / CHUNK).or_insert_with(|| {
                let byte = |i| initial(&self.objects[object], address - first + i as u64, self.seed, self.big_endian);
                Box::new(Chunk { bytes: std::array::from_fn(byte), users: [Users::Nobody; CHUNK as usize] })
            });
            for index in first as usize..(first + count) as usize {
                visitor(&mut chunk.bytes[index], &mut chunk.users[index]);
            }
            address += count;
        }
    }
}

fn initial(object: &Object, address: u64, seed: u64, big_endian: bool) -> Byte {
    let random = mix(seed, address) as u8;
    match object.fill {
        None => Byte::Opaque(random),
        Some(Fill::Zero) => Byte::Known(0, None),
        Some(Fill::Random) => Byte::Known(random, None),
        Some(Fill::Below { size, limit }) => {
            let size = u64::from(size.max(1));
            let lowest = (address - object.start) % size == if big_endian { size - 1 } else { 0 };
            Byte::Known(if lowest { random % limit.max(1) } else { 0 }, None)
        }
    }
}
