//! Alias scopes, and how long each one lasts.
//!
//! # Why the answer is sound
//!
//! Two accesses are apart if, in some domain, every scope of one is in the other's `!noalias` list. That holds only
//! within one *instance* of those scopes, which begins each time `llvm.experimental.noalias.scope.decl` runs.
//!
//! - A declaration that is on no cycle and has no duplicate makes one instance.
//! - Otherwise an access belongs to the declaration that dominates it. If no duplicate dominates another, none can run
//!   in between. Two accesses under one declaration share an instance when they are in the same iteration of its loop.
//! - A scope without a declaration comes from loop versioning, whose check is made again at each entry to the loop.
//!   So it is trusted only between accesses of one innermost loop, for one entry. Full unrolling can leave such accesses
//!   in the loop outside; they then sit behind the check, so an access that some iterations skip gets one iteration.

use depan_ir::{AliasTags, BlockId, ControlFlow, Function, LoopId, MetadataId, MetadataOperand, Module, Op, ValueId};
use rustc_hash::FxHashMap;

use super::relation::{Relation, Why};

/// A scope with more declarations than this is ignored.
const MAX_DECLARATIONS: usize = 32;

/// Which instance of a scope an access is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Instance {
    start: Start,
    lasts: Lifetime,
}

/// How long an instance lasts. Of two that hold one access the lesser is the longer, as an outer loop has a lower number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Lifetime {
    WholeCall,
    Iteration(LoopId),
}

impl Lifetime {
    /// The lifetime of something which starts anew in each iteration of a loop, or outside all loops.
    fn within(home: Option<LoopId>) -> Self {
        home.map_or(Lifetime::WholeCall, Lifetime::Iteration)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Start {
    Declaration(ValueId),
    EntryTo(Option<LoopId>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Scope {
    domain: MetadataId,
    id: MetadataId,
    /// `None` if that is not known.
    instance: Option<Instance>,
}

/// The `!alias.scope` and `!noalias` lists of an access, sorted by domain and scope.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Scopes {
    inside: Vec<Scope>,
    outside: Vec<Scope>,
}

impl Scopes {
    pub fn relation(&self, other: &Scopes) -> Relation {
        if self.inside.is_empty() && other.inside.is_empty() {
            return Relation::MayOverlap;
        }
        match self.separations(other).chain(other.separations(self)).min() {
            None => Relation::MayOverlap,
            Some(Lifetime::WholeCall) => Relation::Disjoint(Why::AliasScope),
            Some(Lifetime::Iteration(within)) => Relation::DisjointWithin(within, Why::AliasScope),
        }
    }

    /// For each domain in which `other` is outside all scopes of `self`, how long that lasts.
    fn separations(&self, other: &Scopes) -> impl Iterator<Item = Lifetime> {
        self.inside.chunk_by(|a, b| a.domain == b.domain).filter_map(|domain| other.is_outside_for(domain))
    }

    /// For how long it is outside all these scopes of another access, if at all.
    fn is_outside_for(&self, scopes: &[Scope]) -> Option<Lifetime> {
        let mut shortest = Lifetime::WholeCall;
        for scope in scopes {
            let key = |scope: &Scope| (scope.domain, scope.id);
            let position = self.outside.binary_search_by_key(&key(scope), key).ok()?;
            let (inside, outside) = (scope.instance?, self.outside[position].instance?);
            if inside.start != outside.start {
                return None;
            }
            // Either access can show that an undeclared scope spans its loop.
            shortest = shortest.max(inside.lasts.min(outside.lasts));
        }
        Some(shortest)
    }
}

/// Knows the declarations of one function.
pub(super) struct ScopeResolver<'a, 's> {
    module: &'a Module<'s>,
    function: &'a Function<'s>,
    flow: &'a ControlFlow,
    /// Empty for a scope whose declarations cannot be told apart.
    declarations: FxHashMap<MetadataId, Vec<ValueId>>,
    /// Whether some declaration could not be read, so that no scope is known to lack one.
    unreadable: bool,
}

impl<'a, 's> ScopeResolver<'a, 's> {
    pub fn new(module: &'a Module<'s>, function: &'a Function<'s>, flow: &'a ControlFlow) -> Self {
        let mut resolver = Self { module, function, flow, declarations: FxHashMap::default(), unreadable: false };
        let mut declarations = FxHashMap::<_, Vec<_>>::default();
        for instruction in function.instructions() {
            let Op::Call(call) = &function[instruction].op else { continue };
            if call.intrinsic() != Some("experimental.noalias.scope.decl") {
                continue;
            }
            let list = match call.args.first().map(|&arg| &function[arg].op) {
                Some(Op::Metadata(Some(list))) => resolver.read_list(*list),
                _ => None,
            };
            resolver.unreadable |= list.is_none();
            for (_, scope) in list.into_iter().flatten() {
                declarations.entry(scope).or_default().push(instruction);
            }
        }
        for sites in declarations.values_mut() {
            if sites.len() > MAX_DECLARATIONS || sites.iter().any(|&a| sites.iter().any(|&b| resolver.precedes(a, b))) {
                sites.clear();
            }
        }
        Self { declarations, ..resolver }
    }

    /// The scopes of `instruction`.
    pub fn resolve(&self, instruction: ValueId, tags: AliasTags) -> Scopes {
        if self.unreadable || (tags.scopes.is_none() && tags.noalias.is_none()) {
            return Scopes::default();
        }
        let Some(block) = self.function[instruction].block else { return Scopes::default() };
        let resolve_list = |list: Option<MetadataId>| {
            let scopes = list.and_then(|list| self.read_list(list)).into_iter().flatten();
            scopes.map(|(domain, id)| Scope { domain, id, instance: self.instance(id, instruction, block) }).collect()
        };
        Scopes { inside: resolve_list(tags.scopes), outside: resolve_list(tags.noalias) }
    }

    fn instance(&self, scope: MetadataId, access: ValueId, block: BlockId) -> Option<Instance> {
        let Some(sites) = self.declarations.get(&scope) else { return self.undeclared_instance(block) };
        let (site, dominates) = match sites[..] {
            [only] => (only, self.precedes(only, access)),
            _ => (*sites.iter().find(|&&site| self.precedes(site, access))?, true),
        };
        let home = self.function[site].block?;
        let home_loop = self.flow.loop_of(home);
        let is_inside = home_loop.is_none_or(|within| dominates && self.flow.contains(within, block));
        let runs_once = self.flow.irreducible_cycle(home, home_loop).is_none();
        (is_inside && runs_once)
            .then_some(Instance { start: Start::Declaration(site), lasts: Lifetime::within(home_loop) })
    }

    fn undeclared_instance(&self, block: BlockId) -> Option<Instance> {
        let home = self.flow.loop_of(block);
        let spans_entry = |within: LoopId| {
            let natural = &self.flow[within];
            natural.children.is_empty()
                && natural.latches.iter().all(|&latch| self.flow.dominates(block, latch))
                && self.flow.irreducible_cycle(block, natural.parent).is_none()
        };
        if self.flow.irreducible_cycle(block, home).is_some() {
            return None;
        }
        let lasts = match home {
            Some(within) if spans_entry(within) => Lifetime::within(self.flow[within].parent),
            _ => Lifetime::within(home),
        };
        Some(Instance { start: Start::EntryTo(home), lasts })
    }

    /// Whether `a` strictly dominates `b`.
    fn precedes(&self, a: ValueId, b: ValueId) -> bool {
        let (a, b) = (&self.function[a], &self.function[b]);
        match a.block.zip(b.block) {
            Some((first, second)) if first != second => self.flow.dominates(first, second),
            _ => a.position < b.position,
        }
    }

    /// The sorted domains and scopes of a list, unless any is malformed.
    fn read_list(&self, list: MetadataId) -> Option<Vec<(MetadataId, MetadataId)>> {
        let read_scope = |operand: &MetadataOperand<'_>| match *operand {
            MetadataOperand::Node(scope) => match self.module.metadata(scope)? {
                [_, MetadataOperand::Node(domain), ..] => Some((*domain, scope)),
                _ => None,
            },
            _ => None,
        };
        let mut scopes = self.module.metadata(list)?.iter().map(read_scope).collect::<Option<Vec<_>>>()?;
        scopes.sort_unstable();
        scopes.dedup();
        Some(scopes)
    }
}
