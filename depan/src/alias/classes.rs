//! Groups locations that alias alike, and relates two groups by trying each rule.

use depan_ir::{ControlFlow, Function, GlobalId, LoopId, ModRef, Module, ValueId};
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::components::Way;
use super::fortran::{Association, Associations, Part};
use super::library::Library;
use super::locations::{ClassId, Extent, MemoryLocation, Order, RawLocation, Target};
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
    /// How it is reached from the variable that such a tag names.
    way: Option<Way>,
    /// What it is to flang, where that has written no tag.
    part: Option<Part>,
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
pub(super) fn partition<'s>(
    module: &Module<'s>,
    function: &Function<'s>,
    flow: &ControlFlow,
    library: &Library<'_, '_>,
    unclassified: &[RawLocation],
    use_tbaa: bool,
) -> (Vec<MemoryLocation>, Classes) {
    let origins = Origins::new(module, function, library);
    let with_origins = || unclassified.iter().filter_map(|raw| Some((raw, origins_of(raw.target, &origins)?)));
    let object_sizes = with_origins().flat_map(|(_, set)| set).filter_map(|origin| origin.size());
    let object_sizes: Vec<u64> = object_sizes.sorted_unstable().dedup().collect();
    let resolver = ScopeResolver::new(module, function, flow);
    let associations = Associations::new(module, function, flow, &origins, unclassified);
    let mut tags = TagReader::new(module);
    let lacks_tags = use_tbaa && function.is_unoptimized() && module.is_from_flang();
    let mut classes = IndexSet::with_capacity_and_hasher(unclassified.len().min(64), FxBuildHasher);
    let mut locations = Vec::with_capacity(unclassified.len());
    for (raw, origins) in with_origins() {
        let tag = raw.tags.tbaa.filter(|_| use_tbaa).and_then(|tag| tags.tag(tag));
        let fortran_tag = tag.and_then(|tag| tags.fortran(tag));
        let only_reads = raw.effect == ModRef::READ;
        let never_changes =
            origins.iter().all(|origin| origin.is_constant()) || tag.is_some_and(|tag| tags.is_immutable(tag));
        let (class, _) = classes.insert_full(Class {
            origins: OriginSet::from_slice(origins),
            least_size: least_object_size(raw.extent, origins, &object_sizes),
            constant: only_reads && never_changes,
            invariant: only_reads && raw.invariant,
            tag,
            association: fortran_tag.map(|tag| associations.of(raw, tag)),
            way: fortran_tag.and_then(|tag| associations.way_to(raw, tag)),
            part: if lacks_tags { associations.part(raw) } else { None },
            scopes: resolver.resolve(raw.instruction, raw.tags),
            order: raw.order,
        });
        locations.push(raw.in_class(ClassId(class as u32)));
    }
    // Only the analysis of a loop tests the bases of a pointer one by one.
    let parts = if flow.loop_count() > 0 { add_parts(&mut classes) } else { FxHashMap::default() };
    let passed_apart = passed_apart(function, classes.iter().flat_map(|class| &class.origins).copied());
    (locations, Classes { classes: classes.into_iter().collect(), tbaa: tags.finish(), origins, passed_apart, parts })
}

/// A size that the object of a location must have. It is rounded down to just above the next of the function's
/// `object_sizes`, which changes no answer, so that the widths of accesses split few classes.
fn least_object_size(extent: Extent, origins: &[Origin], object_sizes: &[u64]) -> u64 {
    let Extent::Exactly(size) = extent else { return 0 };
    let may_be_any_object = origins.iter().any(|origin| matches!(origin, Origin::Argument(_) | Origin::Unknown));
    if !may_be_any_object {
        return 0;
    }
    let too_small = &object_sizes[..object_sizes.partition_point(|&object| object < size)];
    too_small.last().map_or(0, |largest| largest + 1)
}

/// Adds the [parts](Classes::parts) of each class, and returns them.
fn add_parts(classes: &mut IndexSet<Class, FxBuildHasher>) -> FxHashMap<(ClassId, Origin), ClassId> {
    let mut parts = FxHashMap::default();
    for whole in 0..classes.len() {
        if !(2..=MAX_PARTS).contains(&classes[whole].origins.len()) {
            continue;
        }
        for origin in classes[whole].origins.clone() {
            let (part, _) = classes.insert_full(Class { origins: [origin].into(), ..classes[whole].clone() });
            parts.insert((ClassId(whole as u32), origin), ClassId(part as u32));
        }
    }
    parts
}

fn passed_apart(function: &Function<'_>, origins: impl Iterator<Item = Origin>) -> FxHashSet<(Origin, Origin)> {
    let named = origins.filter(|origin| matches!(origin, Origin::Argument(_) | Origin::Global { .. }));
    let named = named.sorted_unstable().dedup().collect_vec();
    let arguments = named.iter().filter(|origin| matches!(origin, Origin::Argument(_)));
    let is_apart = |pair: &(Origin, Origin)| match *pair {
        (Origin::Argument(a), Origin::Argument(b)) => a < b && function.are_passed_apart(a, b),
        (Origin::Global { index: Some(index), .. }, Origin::Argument(argument)) => {
            function.is_passed_apart_from(argument, GlobalId::new(index))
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
    /// Whether its own ordering keeps it in order with `other`, whatever their addresses.
    fn orders(&self, other: &Class) -> bool {
        let as_volatile = self.order.volatile && (other.order.volatile || other.order.hides_volatile);
        let as_barrier = self.order.barrier && (other.order.barrier || other.is_seen_by_other_threads());
        let as_team_barrier =
            self.order.hides_barrier && other.origins.iter().any(|origin| origin.is_reached_only_by_team());
        as_volatile || as_barrier || as_team_barrier
    }

    fn is_seen_by_other_threads(&self) -> bool {
        !self.constant && !self.invariant && self.origins.iter().any(|origin| origin.is_seen_by_other_threads())
    }

    /// Whether it reads memory that `other` cannot change. An `!invariant.load` keeps the writes to its own origins.
    fn is_constant_against(&self, other: &Class) -> bool {
        self.constant || (self.invariant && !self.shares_origin(other, |_| true))
    }

    fn shares_origin(&self, other: &Class, counts: impl Fn(Origin) -> bool) -> bool {
        self.origins.iter().any(|&origin| counts(origin) && other.origins.contains(&origin))
    }

    /// The least obvious rule needed to separate every origin of one from every origin of the other.
    fn objects_apart(&self, other: &Class, is_valid: impl Fn(Why) -> bool) -> Option<Why> {
        let too_small = |origin: Origin, class: &Class| origin.size().is_some_and(|size| size < class.least_size);
        let mut hardest = Why::DistinctObjects;
        for &a in &self.origins {
            for &b in &other.origins {
                let why = match a.apart(b) {
                    Some(why) if is_valid(why) => why,
                    _ if a != b && (too_small(a, other) || too_small(b, self)) => Why::LargerThanObject,
                    _ => return None,
                };
                hardest = hardest.max(why);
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
        self.relation_of(&self.classes[a.index()], &self.classes[b.index()])
    }

    fn relation_of(&self, a: &Class, b: &Class) -> Relation {
        if a.orders(b) || b.orders(a) {
            Relation::Ordered
        } else if let Some(why) = a.objects_apart(b, |_| true) {
            Relation::Disjoint(why)
        } else if a.is_constant_against(b) || b.is_constant_against(a) {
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

    /// As [`Self::relation`], if the `read` were made in the loop `id`, which has the `write`.
    pub fn relation_in_loop(&self, id: LoopId, write: ClassId, read: ClassId) -> Relation {
        let (write, read) = (&self.classes[write.index()], &self.classes[read.index()]);
        match (write.association, read.association) {
            (during @ Some(Association::During { entry_to, .. }), Some(Association::Movable)) if entry_to == id => {
                match self.relation_of(write, &Class { association: during, ..read.clone() }) {
                    Relation::DisjointWithin(_, why @ Why::Tbaa) => Relation::Disjoint(why),
                    other => other,
                }
            }
            _ => self.relation_of(write, read),
        }
    }

    /// As [`Self::relation`], for the question whether `write` can change the value that `load` reads.
    pub fn clobbering(&self, load: ClassId, write: ClassId) -> Relation {
        if self.classes[load.index()].invariant {
            Relation::Disjoint(Why::ConstantMemory)
        } else {
            self.relation(load, write)
        }
    }

    /// As [`Self::clobbering`], for the question whether `write` can replace the bytes that an `earlier` access has touched.
    ///
    /// A type only says which writes a later read of that type can see. A write of another type may well reuse the bytes. Flang's
    /// tags name variables and not types, so they still count.
    pub fn replacing(&self, earlier: ClassId, write: ClassId) -> Relation {
        let relation = self.clobbering(earlier, write);
        let (earlier, write) = (&self.classes[earlier.index()], &self.classes[write.index()]);
        if relation == Relation::Disjoint(Why::Tbaa) && earlier.association.is_none() {
            self.relation_of(&Class { tag: None, ..earlier.clone() }, write)
        } else {
            relation
        }
    }

    /// Whether two reads must stay in order where they share a byte.
    pub fn are_coherent(&self, a: ClassId, b: ClassId) -> bool {
        let is_coherent = |class: &Class| class.order.coherent && class.is_seen_by_other_threads();
        is_coherent(&self.classes[a.index()]) && is_coherent(&self.classes[b.index()])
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
        let by_types = self.by_types(a, b);
        if let Relation::Disjoint(_) = by_types {
            return by_types;
        }
        let by_scopes = a.scopes.relation(&b.scopes);
        match (by_types, by_scopes) {
            // Both loops are around both accesses, so the lower number is further out.
            (Relation::DisjointWithin(of_types, _), Relation::DisjointWithin(of_scopes, _))
                if of_types <= of_scopes =>
            {
                by_types
            }
            (Relation::DisjointWithin(..), Relation::MayOverlap) => by_types,
            _ => by_scopes,
        }
    }

    fn by_types(&self, a: &Class, b: &Class) -> Relation {
        if a.part.zip(b.part).is_some_and(|(own, other)| own != other) {
            return Relation::Disjoint(Why::Tbaa);
        }
        let are_apart = match (a.tag, b.tag) {
            (Some(tag), _) if matches!(b.origins[..], [Origin::Errno]) => self.tbaa.excludes_errno(tag),
            (_, Some(tag)) if matches!(a.origins[..], [Origin::Errno]) => self.tbaa.excludes_errno(tag),
            _ if matches!((&a.way, &b.way), (Some(own), Some(other)) if own.ends_apart_from(other)) => true,
            (Some(left), Some(right)) => self.tbaa.apart(left, right),
            _ => false,
        };
        if !are_apart {
            return Relation::MayOverlap;
        }
        let (Some(left), Some(right)) = (a.association, b.association) else { return Relation::Disjoint(Why::Tbaa) };
        // One object under two of flang's names shows that they are of two calls.
        if a.shares_origin(b, |origin| origin != Origin::Unknown) {
            return Relation::MayOverlap;
        }
        left.relation(right)
    }
}
