//! What aliasing alone says of a pair of accesses. Accesses that alias alike share a signature, so the work follows
//! the pairs of signatures and not the pairs of accesses.

use depan_ir::{ControlFlow, ModRef, Op};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::memory::{ClassId, Memory, Relation};
use crate::sites::{Site, Sites};
use crate::{Kind, Reason};

bitflags::bitflags! {
    /// A set of kinds of dependence, from one access to another.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Kinds: u8 {
        const FLOW = 1;
        const ANTI = 1 << 1;
        const OUTPUT = 1 << 2;
        const INPUT = 1 << 3;
    }
}

impl Kinds {
    /// Those with a write in them.
    pub fn between(source: ModRef, sink: ModRef) -> Kinds {
        let mut kinds = Kinds::empty();
        kinds.set(Kinds::FLOW, source.contains(ModRef::WRITE) && sink.contains(ModRef::READ));
        kinds.set(Kinds::ANTI, source.contains(ModRef::READ) && sink.contains(ModRef::WRITE));
        kinds.set(Kinds::OUTPUT, source.contains(ModRef::WRITE) && sink.contains(ModRef::WRITE));
        kinds
    }

    /// The kinds in the other direction.
    pub fn reversed(self) -> Kinds {
        let mut kinds = self;
        kinds.set(Kinds::FLOW, self.contains(Kinds::ANTI));
        kinds.set(Kinds::ANTI, self.contains(Kinds::FLOW));
        kinds
    }

    pub fn each(self) -> impl Iterator<Item = Kind> {
        Kind::ALL.iter().enumerate().filter(move |(bit, _)| self.bits() >> bit & 1 == 1).map(|(_, &kind)| kind)
    }
}

/// The dependences that two accesses may have, if their addresses cannot be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Contact {
    pub kinds: Kinds,
    pub reason: Reason,
    /// How many levels, outermost first, can have them.
    pub levels: u8,
}

impl Contact {
    pub const ALL_LEVELS: u8 = u8::MAX;

    pub fn reversed(self) -> Contact {
        Contact { kinds: self.kinds.reversed(), ..self }
    }

    pub fn has_level(self, level: usize) -> bool {
        self.levels == Self::ALL_LEVELS || level < usize::from(self.levels)
    }

    fn merged(self, other: Contact) -> Contact {
        Contact {
            kinds: self.kinds | other.kinds,
            reason: self.reason.max(other.reason),
            levels: self.levels.max(other.levels),
        }
    }
}

/// All that aliasing needs to know of a touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Profile {
    class: ClassId,
    effect: ModRef,
    is_ordered: bool,
    /// Whether it belongs to a call that does not say which bytes it touches.
    is_vague_call: bool,
}

type Signature = SmallVec<[Profile; 2]>;

/// Answers for pairs of touches.
pub(crate) struct Aliasing<'a> {
    pub memory: Memory,
    pub function: &'a depan_ir::Function<'a>,
    pub flow: &'a ControlFlow,
    pub input_dependences: bool,
}

impl Aliasing<'_> {
    fn profile(&self, site: &Site) -> Profile {
        let touch = &site.touch;
        let is_vague_call = site.footprint.is_none()
            && matches!(self.function[touch.instruction].op, Op::Call(_) | Op::Opaque(_) | Op::Transfer { .. });
        Profile { class: touch.class, effect: touch.effect, is_ordered: touch.ordered, is_vague_call }
    }

    pub fn contact(&self, a: &Site, b: &Site) -> Option<Contact> {
        self.contact_of_profiles(self.profile(a), self.profile(b))
    }

    fn contact_of_profiles(&self, a: Profile, b: Profile) -> Option<Contact> {
        let mut contact = Contact {
            kinds: Kinds::between(a.effect, b.effect),
            reason: Reason::MayAlias,
            levels: Contact::ALL_LEVELS,
        };
        if a.is_vague_call || b.is_vague_call {
            contact.reason = Reason::Call;
        }
        let relation =
            (!contact.kinds.is_empty() || a.is_ordered || b.is_ordered).then(|| self.memory.relation(a.class, b.class));
        match relation {
            Some(Relation::Ordered) => {
                let kinds = if contact.kinds.is_empty() { Kinds::INPUT } else { contact.kinds };
                return Some(Contact { kinds, reason: Reason::Ordering, ..contact });
            }
            _ if contact.kinds.is_empty() => {
                let is_wanted = self.input_dependences && self.memory.reads_apart(a.class, b.class).is_none();
                return is_wanted.then_some(Contact { kinds: Kinds::INPUT, ..contact });
            }
            Some(Relation::Disjoint(_)) => return None,
            Some(Relation::DisjointWithin(id, _)) => {
                contact.levels = u8::try_from(self.flow[id].depth).unwrap_or(Contact::ALL_LEVELS)
            }
            _ => {}
        }
        Some(contact)
    }
}

/// Accesses that are all paired with each other, and the contact of each pair of their signatures.
#[derive(Debug)]
pub(crate) struct Region {
    /// Ids of accesses, ascending.
    pub members: Vec<usize>,
    /// By member, the number of its signature.
    pub signatures: Vec<u32>,
    /// By signature, the id of an access that has it.
    pub examples: Vec<usize>,
    pub is_one_nest: bool,
    /// By signature, the others that it has contact with, ascending.
    pub contacts: Vec<Vec<(u32, Contact)>>,
}

impl Region {
    pub fn new(aliasing: &Aliasing<'_>, sites: &Sites, members: Vec<usize>, is_one_nest: bool) -> Region {
        let mut examples = Vec::new();
        let mut numbers: FxHashMap<Signature, u32> = FxHashMap::default();
        let mut distinct: Vec<Signature> = Vec::new();
        let number = |&access: &usize| {
            *numbers.entry(sites.of(access).iter().map(|site| aliasing.profile(site)).collect()).or_insert_with_key(
                |signature| {
                    distinct.push(signature.clone());
                    examples.push(access);
                    distinct.len() as u32 - 1
                },
            )
        };
        let signatures = members.iter().map(number).collect();
        let mut contacts = vec![Vec::new(); distinct.len()];
        for (first, a) in distinct.iter().enumerate() {
            for (second, b) in distinct.iter().enumerate().skip(first) {
                let each = itertools::iproduct!(a, b).filter_map(|(&x, &y)| aliasing.contact_of_profiles(x, y));
                if let Some(contact) = each.reduce(Contact::merged) {
                    contacts[first].push((second as u32, contact));
                    contacts[second].extend((first != second).then_some((first as u32, contact.reversed())));
                }
            }
        }
        Region { members, signatures, examples, is_one_nest, contacts }
    }

    /// The contact from one member to another, by their positions.
    pub fn contact(&self, source: usize, sink: usize) -> Option<Contact> {
        let row = &self.contacts[self.signatures[source] as usize];
        row.binary_search_by_key(&self.signatures[sink], |entry| entry.0).ok().map(|found| row[found].1)
    }
}
