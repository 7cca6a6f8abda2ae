//! What aliasing alone says of a pair of accesses. Accesses that alias alike share a signature, so the work follows
//! the pairs of signatures and not the pairs of accesses.

use depan_ir::{ControlFlow, ModRef, Op};
use depan_scev::ExprId;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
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
    /// Whether the order matters. It does not for two reads that are only listed on request.
    pub binds: bool,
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
            binds: self.binds || other.binds,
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
    /// Its base, if that has too many pairs to compare them all.
    crowded_base: Option<ExprId>,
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
        Profile {
            class: touch.class,
            effect: touch.effect,
            is_ordered: touch.ordered,
            is_vague_call,
            crowded_base: None,
        }
    }

    pub fn contact(&self, a: &Site, b: &Site) -> Option<Contact> {
        self.contact_of_profiles(self.profile(a), self.profile(b))
    }

    fn contact_of_signatures(&self, a: &[Profile], b: &[Profile]) -> Option<Contact> {
        if let (&[a], &[b]) = (a, b) {
            return self.contact_of_profiles(a, b);
        }
        itertools::iproduct!(a, b).filter_map(|(&x, &y)| self.contact_of_profiles(x, y)).reduce(Contact::merged)
    }

    fn contact_of_profiles(&self, a: Profile, b: Profile) -> Option<Contact> {
        let mut contact = Contact {
            kinds: Kinds::between(a.effect, b.effect),
            reason: Reason::MayAlias,
            levels: Contact::ALL_LEVELS,
            binds: true,
        };
        if a.is_vague_call || b.is_vague_call {
            contact.reason = Reason::Call;
        } else if a.crowded_base.is_some() && a.crowded_base == b.crowded_base {
            contact.reason = Reason::Budget;
        }
        let relation =
            (!contact.kinds.is_empty() || a.is_ordered || b.is_ordered).then(|| self.memory.relation(a.class, b.class));
        match relation {
            Some(Relation::Ordered) => {
                let kinds = if contact.kinds.is_empty() { Kinds::INPUT } else { contact.kinds };
                return Some(Contact { kinds, reason: Reason::Ordering, ..contact });
            }
            _ if contact.kinds.is_empty() => {
                let binds = a.is_ordered && self.memory.are_coherent(a.class, b.class);
                let is_wanted =
                    (binds || self.input_dependences) && self.memory.reads_apart(a.class, b.class).is_none();
                return is_wanted.then_some(Contact { kinds: Kinds::INPUT, binds, ..contact });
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
    /// By signature, the ids of the accesses that have it, ascending.
    pub alike: Vec<Vec<usize>>,
    pub is_one_nest: bool,
    /// By signature, the others that it has contact with, ascending.
    pub contacts: Vec<Vec<(u32, Contact)>>,
}

impl Region {
    pub fn new(aliasing: &Aliasing<'_>, sites: &Sites, members: Vec<usize>, is_one_nest: bool) -> Region {
        let (mut distinct, mut alike) = (IndexSet::<Signature, FxBuildHasher>::default(), Vec::new());
        let number = |&access: &usize| {
            let profile = |site: &Site| Profile {
                crowded_base: site.base().filter(|base| sites.crowded.contains(base)),
                ..aliasing.profile(site)
            };
            let (number, is_new) = distinct.insert_full(sites.of(access).iter().map(profile).collect());
            alike.extend(is_new.then(Vec::new));
            alike[number].push(access);
            number as u32
        };
        let signatures = members.iter().map(number).collect();
        let mut contacts = vec![Vec::new(); distinct.len()];
        for (first, a) in distinct.iter().enumerate() {
            for (second, b) in distinct.iter().enumerate().skip(first) {
                if let Some(contact) = aliasing.contact_of_signatures(a, b) {
                    contacts[first].push((second as u32, contact));
                    contacts[second].extend((first != second).then_some((first as u32, contact.reversed())));
                }
            }
        }
        Region { members, signatures, alike, is_one_nest, contacts }
    }

    /// The contact from one member to another, by their positions.
    pub fn contact(&self, source: usize, sink: usize) -> Option<Contact> {
        let row = &self.contacts[self.signatures[source] as usize];
        row.binary_search_by_key(&self.signatures[sink], |entry| entry.0).ok().map(|found| row[found].1)
    }
}
