//! Groups locations that alias alike, and relates two groups by trying each rule.

use depan_ir::{ControlFlow, Function, GlobalId, ModRef, Module, ValueId};
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::fortran::{Association, Associations};
use super::library::Library;
use super::locations::{ClassId, Extent, Found, MemoryLocation, Order, Target};
use super::origins::{Origin, OriginSet, Origins};
use super::relation::{Relation, Why};
use super::scopes::{ScopeResolver, Scopes};
use super::tbaa::{TagId, TagReader, Tbaa};

/// All that the rules ask of a location.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Class {
    origins: OriginSet,
    /// It cannot lie in an object smaller than this.
    least_size: u64,
    /// It only reads, and only memory that does not change.
    constant: bool,
    /// It is an `!invariant.load`: a write to its bytes can only repeat their value.
    invariant: bool,
    tag: Option<TagId>,
    /// How long the tag holds, if it is one of flang's.
    association: Option<Association>,
    scopes: Scopes,
    order: Order,
}

/// The classes of one function.
pub(super) struct Classes {
    classes: Vec<Class>,
    tbaa: Tbaa,
    origins: Origins,
    /// The pairs of an argument and another argument or a global that the callers keep apart, the lesser first.
    passed_apart: FxHashSet<(Origin, Origin)>,
    /// For a class with a few origins, the same class with only one of them.
    parts: FxHashMap<(ClassId, Origin), ClassId>,
}

/// A class with more origins than this has no parts.
const MAX_PARTS: usize = 4;

/// Gives each location its class.
pub(super) fn partition(
    module: &Module<'_>,
    function: &Function<'_>,
    flow: &ControlFlow,
    library: &Library<'_, '_>,
    found: &[Found],
    use_tbaa: bool,
) -> (Vec<MemoryLocation>, Classes) {
    let origins = Origins::new(module, function, library);
    let placed = || found.iter().filter_map(|found| Some((found, origins_of(found.target, &origins)?)));
    let object_sizes = placed().flat_map(|(_, set)| set).filter_map(|origin| origin.size());
    let object_sizes: Vec<u64> = object_sizes.sorted_unstable().dedup().collect();
    let resolver = ScopeResolver::new(module, function, flow);
    let associations = Associations::new(function, flow, &origins, found);
    let mut tags = TagReader::new(module);
    let mut classes = IndexSet::with_capacity_and_hasher(found.len().min(64), FxBuildHasher);
    let mut locations = Vec::with_capacity(found.len());
    for (found, origins) in placed() {
        let tag = found.tags.tbaa.filter(|_| use_tbaa).and_then(|tag| tags.tag(tag));
        let least_size = match found.extent {
            // Rounded down as far as changes no answer, so that widths split few classes.
            Extent::Exactly(size)
                if origins.iter().any(|origin| matches!(origin, Origin::Argument(_) | Origin::Unknown)) =>
            {
                object_sizes[..object_sizes.partition_point(|&other| other < size)]
                    .last()
                    .map_or(0, |smaller| smaller + 1)
            }
            _ => 0,
        };
        let constant = found.effect == ModRef::READ
            && (origins.iter().all(|origin| origin.is_constant()) || tag.is_some_and(|tag| tags.is_immutable(tag)));
        let scopes = resolver.resolve(found.instruction, found.tags);
        let (class, _) = classes.insert_full(Class {
            origins: OriginSet::from_slice(origins),
            least_size,
            constant,
            invariant: found.invariant && found.effect == ModRef::READ,
            tag,
            association: tag.and_then(|tag| tags.fortran(tag)).map(|tag| associations.of(found, tag)),
            scopes,
            order: found.order,
        });
        let pointer = match found.target {
            Target::Pointer(pointer) | Target::CoveredArgument(pointer) => Some(pointer),
            _ => None,
        };
        let &Found { instruction, effect, extent, ordered, .. } = found;
        locations.push(MemoryLocation { instruction, effect, pointer, extent, ordered, class: ClassId(class as u32) });
    }
    let mut parts = FxHashMap::default();
    for whole in 0..if flow.loop_count() > 0 { classes.len() } else { 0 } {
        let own = &classes[whole].origins;
        for origin in if (2..=MAX_PARTS).contains(&own.len()) { own.clone() } else { OriginSet::new() } {
            let (part, _) = classes.insert_full(Class { origins: [origin].into(), ..classes[whole].clone() });
            parts.insert((ClassId(whole as u32), origin), ClassId(part as u32));
        }
    }
    let passed_apart = passed_apart(function, classes.iter().flat_map(|class| &class.origins).copied());
    (locations, Classes { classes: classes.into_iter().collect(), tbaa: tags.finish(), origins, passed_apart, parts })
}

fn passed_apart(function: &Function<'_>, origins: impl Iterator<Item = Origin>) -> FxHashSet<(Origin, Origin)> {
    let named = origins.filter(|origin| matches!(origin, Origin::Argument(_) | Origin::Global { .. }));
    let named = named.sorted_unstable().dedup().collect_vec();
    let arguments = named.iter().filter(|origin| matches!(origin, Origin::Argument(_)));
    let is_apart = |pair: &(Origin, Origin)| match *pair {
        (Origin::Argument(a), Origin::Argument(b)) => a < b && function.are_passed_apart(a, b),
        (Origin::Global { index: Some(index), .. }, Origin::Argument(own)) => {
            function.is_passed_apart_from(own, GlobalId::new(index))
        }
        _ => false,
    };
    arguments.flat_map(|&argument| named.iter().map(move |&other| (other, argument))).filter(is_apart).collect()
}

/// `None` if another location of the same instruction covers `target`.
fn origins_of(target: Target, origins: &Origins) -> Option<&[Origin]> {
    let is_reachable = |origin: &Origin| origin.is_shared() && *origin != Origin::Everything;
    Some(match target {
        Target::CoveredArgument(pointer) if origins.of(pointer).iter().all(is_reachable) => return None,
        Target::Pointer(pointer) | Target::CoveredArgument(pointer) => origins.of(pointer),
        Target::Reachable { with_inaccessible: true } => &[Origin::Inaccessible, Origin::Unknown],
        Target::Reachable { with_inaccessible: false } => &[Origin::Unknown],
        Target::Inaccessible => &[Origin::Inaccessible],
        Target::Errno => &[Origin::Errno],
        Target::Everything => &[Origin::Everything],
    })
}

impl Class {
    /// Whether its target relative to `other` is fixed by its own ordering.
    fn orders(&self, other: &Class) -> bool {
        self.order.volatile && (other.order.volatile || other.order.hides_volatile)
            || self.order.barrier && (other.order.barrier || other.is_seen_by_other_threads())
            || self.order.hides_barrier && other.origins.iter().any(|origin| origin.is_reached_only_by_team())
    }

    fn is_seen_by_other_threads(&self) -> bool {
        !self.constant && !self.invariant && self.origins.iter().any(|origin| origin.is_seen_by_other_threads())
    }

    fn shares_origin(&self, other: &Class, counts: impl Fn(Origin) -> bool) -> bool {
        self.origins.iter().any(|&own| counts(own) && other.origins.contains(&own))
    }

    /// The least obvious rule needed to separate every origin of one from every origin of the other.
    fn objects_apart(&self, other: &Class, is_valid: impl Fn(Why) -> bool) -> Option<Why> {
        let too_small = |origin: Origin, class: &Class| origin.size().is_some_and(|size| size < class.least_size);
        let mut hardest = Why::DistinctObjects;
        for &a in &self.origins {
            for &b in &other.origins {
                let by_size =
                    || (a != b && (too_small(a, other) || too_small(b, self))).then_some(Why::LargerThanObject);
                hardest = hardest.max(a.apart(b).filter(|&why| is_valid(why)).or_else(by_size)?);
            }
        }
        Some(hardest)
    }
}

impl Classes {
    /// The class of those instances of a location whose pointer derives from `chosen`.
    pub fn through(&self, class: ClassId, chosen: ValueId) -> ClassId {
        match self.origins.of(chosen) {
            &[only] => self.parts.get(&(class, only)).copied().unwrap_or(class),
            _ => class,
        }
    }

    pub fn is_errno(&self, class: ClassId) -> bool {
        self.classes[class.index()].origins[..] == [Origin::Errno]
    }

    pub fn share_an_object(&self, a: ClassId, b: ClassId) -> bool {
        self.classes[a.index()].shares_origin(&self.classes[b.index()], |origin| origin != Origin::Unknown)
    }

    pub fn has_fortran_tags(&self) -> bool {
        self.classes.iter().any(|class| class.association.is_some())
    }

    /// Whether its locations synchronize with other threads, so that even a read can change what later loads see.
    pub fn is_barrier(&self, class: ClassId) -> bool {
        self.classes[class.index()].order.barrier
    }

    pub fn relation(&self, a: ClassId, b: ClassId) -> Relation {
        let (a, b) = (&self.classes[a.index()], &self.classes[b.index()]);
        if a.orders(b) || b.orders(a) {
            Relation::Ordered
        } else if let Some(why) = a.objects_apart(b, |_| true) {
            Relation::Disjoint(why)
        } else if a.constant || b.constant || (a.invariant || b.invariant) && !a.shares_origin(b, |_| true) {
            Relation::Disjoint(Why::ConstantMemory)
        } else if self.are_passed_apart(a, b) {
            Relation::Disjoint(Why::Callers)
        } else {
            self.by_metadata(a, b)
        }
    }

    fn are_passed_apart(&self, a: &Class, b: &Class) -> bool {
        let are_apart =
            |(&a, &b): (&Origin, &Origin)| a.apart(b).is_some() || self.passed_apart.contains(&(a.min(b), a.max(b)));
        !self.passed_apart.is_empty() && itertools::iproduct!(&a.origins, &b.origins).all(are_apart)
    }

    /// As [`Self::relation`], for the question whether `write` can change the value that `load` reads.
    pub fn clobbering(&self, load: ClassId, write: ClassId) -> Relation {
        if self.classes[load.index()].invariant {
            Relation::Disjoint(Why::ConstantMemory)
        } else {
            self.relation(load, write)
        }
    }

    /// Whether two reads must stay in order where they share a byte.
    pub fn are_coherent(&self, a: ClassId, b: ClassId) -> bool {
        [a, b]
            .iter()
            .map(|class| &self.classes[class.index()])
            .all(|class| class.order.coherent && class.is_seen_by_other_threads())
    }

    pub fn reads_apart(&self, a: ClassId, b: ClassId) -> Option<Why> {
        let (a, b) = (&self.classes[a.index()], &self.classes[b.index()]);
        let restricted = a.origins.iter().chain(&b.origins).any(|origin| matches!(origin, Origin::Restricted { .. }));
        a.objects_apart(b, |why| why != Why::NoAlias && !(restricted && why == Why::DoesNotEscape))
    }

    /// As [`Self::relation`], but for the rule on constant memory, which would also separate a read from itself.
    pub fn apart_if_written(&self, a: ClassId, b: ClassId) -> Option<Why> {
        let (a, b) = (&self.classes[a.index()], &self.classes[b.index()]);
        a.objects_apart(b, |_| true).or_else(|| match self.by_metadata(a, b) {
            Relation::Disjoint(why) => Some(why),
            _ => None,
        })
    }

    /// The stronger of what TBAA and alias scopes say.
    fn by_metadata(&self, a: &Class, b: &Class) -> Relation {
        match self.by_types(a, b) {
            always @ Relation::Disjoint(_) => always,
            types @ Relation::DisjointWithin(own, _) => match a.scopes.relation(&b.scopes) {
                // Both loops are around both accesses, so the lower number is further out.
                scopes @ Relation::DisjointWithin(other, _) if other < own => scopes,
                always @ Relation::Disjoint(_) => always,
                _ => types,
            },
            _ => a.scopes.relation(&b.scopes),
        }
    }

    fn by_types(&self, a: &Class, b: &Class) -> Relation {
        let are_apart = match (a.tag, b.tag) {
            (Some(tag), _) if matches!(b.origins[..], [Origin::Errno]) => self.tbaa.excludes_errno(tag),
            (_, Some(tag)) if matches!(a.origins[..], [Origin::Errno]) => self.tbaa.excludes_errno(tag),
            (Some(left), Some(right)) => self.tbaa.apart(left, right),
            _ => false,
        };
        match a.association.zip(b.association) {
            _ if !are_apart => Relation::MayOverlap,
            None => Relation::Disjoint(Why::Tbaa),
            // One object under two names shows that they are of two calls.
            Some(_) if a.shares_origin(b, |origin| origin != Origin::Unknown) => Relation::MayOverlap,
            Some((left, right)) => left.relation(right),
        }
    }
}
