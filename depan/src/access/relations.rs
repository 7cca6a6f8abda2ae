//! What aliasing alone says of a pair of accesses. Accesses that alias alike share a signature, so the work follows
//! the pairs of signatures and not the pairs of accesses.

use std::sync::Arc;

use depan_ir::{ControlFlow, ModRef, Op};
use depan_scev::ExprId;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::sites::{Site, Sites};
use crate::alias::{ClassId, Memory, Relation};
use crate::report::{AccessId, Kind, Reason};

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
    /// The kinds of dependence with a write that two effects can have.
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
pub(crate) struct AliasResult {
    pub kinds: Kinds,
    pub reason: Reason,
    /// How many levels, outermost first, can have them.
    pub levels: u8,
    /// Whether the order matters. It does not for two reads that are only listed on request.
    pub binds: bool,
}

impl AliasResult {
    pub const ALL_LEVELS: u8 = u8::MAX;

    pub fn reversed(self) -> AliasResult {
        AliasResult { kinds: self.kinds.reversed(), ..self }
    }

    pub fn has_level(self, level: usize) -> bool {
        self.levels == Self::ALL_LEVELS || level < usize::from(self.levels)
    }

    fn merged(self, other: AliasResult) -> AliasResult {
        AliasResult {
            kinds: self.kinds | other.kinds,
            reason: self.reason.max(other.reason),
            levels: self.levels.max(other.levels),
            binds: self.binds || other.binds,
        }
    }
}

/// All that aliasing needs to know of a location.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Profile {
    class: ClassId,
    effect: ModRef,
    is_ordered: bool,
    /// Whether it belongs to a call that does not say which bytes it touches.
    is_vague_call: bool,
    /// The site's base, if that has too many pairs to compare them all. It only changes the reason of the pairs that a region leaves
    /// untested, so only [`Region::new`] sets it. Whoever asks about one pair is about to test that pair.
    crowded_base: Option<ExprId>,
}

/// The profiles of the locations of one access. Accesses with one signature get the same answers from aliasing.
type Signature = SmallVec<[Profile; 2]>;

/// Answers for pairs of locations.
#[derive(Clone)]
pub(crate) struct Aliasing<'a> {
    pub memory: Arc<Memory>,
    pub function: &'a depan_ir::Function<'a>,
    pub flow: &'a ControlFlow,
    pub input_dependences: bool,
}

impl Aliasing<'_> {
    fn profile(&self, site: &Site) -> Profile {
        let location = &site.location;
        let is_vague_call = site.footprint.is_none()
            && matches!(self.function[location.instruction].op, Op::Call(_) | Op::Opaque(_) | Op::Transfer { .. });
        Profile {
            class: location.class,
            effect: location.effect,
            is_ordered: location.ordered,
            is_vague_call,
            crowded_base: None,
        }
    }

    pub fn alias(&self, a: &Site, b: &Site) -> Option<AliasResult> {
        self.alias_of_profiles(self.profile(a), self.profile(b))
    }

    fn alias_of_signatures(&self, a: &[Profile], b: &[Profile]) -> Option<AliasResult> {
        if let (&[a], &[b]) = (a, b) {
            return self.alias_of_profiles(a, b);
        }
        itertools::iproduct!(a, b).filter_map(|(&x, &y)| self.alias_of_profiles(x, y)).reduce(AliasResult::merged)
    }

    fn alias_of_profiles(&self, a: Profile, b: Profile) -> Option<AliasResult> {
        let reason = if a.is_vague_call || b.is_vague_call {
            Reason::Call
        } else if a.crowded_base.is_some() && a.crowded_base == b.crowded_base {
            Reason::Budget
        } else {
            Reason::MayAlias
        };
        let kinds = Kinds::between(a.effect, b.effect);
        let alias = AliasResult { kinds, reason, levels: AliasResult::ALL_LEVELS, binds: true };
        if kinds.is_empty() {
            return self.alias_of_reads(a, b, AliasResult { kinds: Kinds::INPUT, ..alias });
        }
        match self.memory.relation(a.class, b.class) {
            Relation::Disjoint(_) => None,
            Relation::DisjointWithin(id, _) => {
                let levels = u8::try_from(self.flow[id].depth).unwrap_or(AliasResult::ALL_LEVELS);
                Some(AliasResult { levels, ..alias })
            }
            Relation::MayOverlap => Some(alias),
            Relation::Ordered => Some(AliasResult { reason: Reason::Ordering, ..alias }),
        }
    }

    /// Two reads have the `input` dependence if they must stay in order, or if it was asked for.
    fn alias_of_reads(&self, a: Profile, b: Profile, input: AliasResult) -> Option<AliasResult> {
        if (a.is_ordered || b.is_ordered) && self.memory.relation(a.class, b.class) == Relation::Ordered {
            return Some(AliasResult { reason: Reason::Ordering, ..input });
        }
        let binds = a.is_ordered && self.memory.are_coherent(a.class, b.class);
        let is_wanted = binds || self.input_dependences;
        if !is_wanted || self.memory.reads_apart(a.class, b.class).is_some() {
            return None;
        }
        Some(AliasResult { binds, ..input })
    }
}

/// A signature that another may conflict with.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Conflict {
    pub signature: u32,
    /// From the other to this one.
    pub alias: AliasResult,
}

/// Accesses that are all paired with each other, and the alias result of each pair of their signatures.
#[derive(Debug)]
pub(crate) struct Region {
    /// Ids of accesses, ascending.
    pub members: Vec<AccessId>,
    /// By member, the number of its signature.
    pub signatures: Vec<u32>,
    /// By signature, the ids of the accesses that have it, ascending.
    pub alike: Vec<Vec<AccessId>>,
    pub is_one_nest: bool,
    /// By signature, the others that it may conflict with, ascending.
    pub conflicts: Vec<Vec<Conflict>>,
}

impl Region {
    pub fn new(aliasing: &Aliasing<'_>, sites: &Sites, members: Vec<AccessId>, is_one_nest: bool) -> Region {
        let profile = |site: &Site| Profile {
            crowded_base: site.base().filter(|base| sites.crowded.contains(base)),
            ..aliasing.profile(site)
        };
        let mut distinct = IndexSet::<Signature, FxBuildHasher>::default();
        let mut signatures = Vec::with_capacity(members.len());
        let mut alike = Vec::new();
        for &access in &members {
            let (signature, is_new) = distinct.insert_full(sites.of(access).iter().map(profile).collect());
            if is_new {
                alike.push(Vec::new());
            }
            alike[signature].push(access);
            signatures.push(signature as u32);
        }
        let mut conflicts = vec![Vec::new(); distinct.len()];
        for (first, a) in distinct.iter().enumerate() {
            for (second, b) in distinct.iter().enumerate().skip(first) {
                let Some(alias) = aliasing.alias_of_signatures(a, b) else { continue };
                conflicts[first].push(Conflict { signature: second as u32, alias });
                if first != second {
                    conflicts[second].push(Conflict { signature: first as u32, alias: alias.reversed() });
                }
            }
        }
        Region { members, signatures, alike, is_one_nest, conflicts }
    }

    /// The alias result from one member to another, by their positions.
    pub fn alias(&self, source: usize, sink: usize) -> Option<AliasResult> {
        let conflicts = &self.conflicts[self.signatures[source] as usize];
        let position = conflicts.binary_search_by_key(&self.signatures[sink], |conflict| conflict.signature).ok()?;
        Some(conflicts[position].alias)
    }
}
