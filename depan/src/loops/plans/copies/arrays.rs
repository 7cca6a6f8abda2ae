//! Arrays of which each thread may have a copy.
//!
//! # Why the copies do
//!
//! - No value passes between iterations if each byte that is read was [written before](super::cover) in its iteration, or
//!   is written by none, or if each iteration starts the object's life anew.
//! - The last iteration leaves all that the loop would if whatever any iteration writes is written by every one.
//! - If all accesses are [updates](super::copied::reduction) of whole elements, each element is a reduction of its own.

use depan_ir::{LoopId, ModRef, Op};
use depan_scev::{ExprId, Poly, Scev, Symbol};
use indexmap::IndexMap;
use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashSet;

use super::certainty::{Paths, Until};
use super::copied::{Copied, ends_whole, is_sure, reduction};
use super::cover::{Cover, Touch, When, WriteRange, Written};
use super::liveness;
use crate::access::{Accesses, Footprint, Site};
use crate::checks::Stream;
use crate::loops::plans::constraints::Constraint;
use crate::loops::scalars::Idioms;
use crate::loops::statements::StatementGraph;
use crate::report::{Role, Variable};

/// Some sites of a loop on one base.
#[derive(Clone)]
pub(super) struct Array {
    base: ExprId,
    /// Their positions among all sites, in the order of the blocks.
    pub sites: Vec<usize>,
}

/// The bases that a loop writes, each with all its sites there.
pub(super) fn arrays(all: &Accesses<'_>, graph: &StatementGraph<'_>) -> Vec<Array> {
    let mut by_base: IndexMap<ExprId, Vec<usize>> = IndexMap::new();
    let in_order = graph.accesses.iter().sorted_by_key(|&&access| all.layout.place(access).order);
    for site in in_order.flat_map(|&access| all.sites.positions_of(access)) {
        all.sites.all[site].base().into_iter().for_each(|base| by_base.entry(base).or_default().push(site));
    }
    let arrays = by_base.into_iter().map(|(base, sites)| Array { base, sites });
    arrays.filter(|array| array.each(all).any(Site::writes)).collect()
}

impl Array {
    fn each<'s>(&'s self, all: &'s Accesses<'_>) -> impl Iterator<Item = &'s Site> + Clone {
        self.sites.iter().map(|&site| &all.sites.all[site])
    }

    /// The constraints between its sites.
    fn among<'c>(&self, all: &Accesses<'_>, constraints: &'c [Constraint]) -> impl Iterator<Item = &'c Constraint> {
        let own: FxHashSet<usize> = self.each(all).map(|site| site.access).collect();
        constraints.iter().filter(move |edge| own.contains(&edge.source) && own.contains(&edge.sink))
    }

    /// Whether the loop carries something between its sites that no check of the graph removes.
    pub fn is_carried(&self, all: &Accesses<'_>, constraints: &[Constraint]) -> bool {
        self.among(all, constraints).any(|edge| edge.narrowed.carried.is_some())
    }

    /// Its parts that never meet, such as the members of a structure; none if it is all one.
    pub fn parts(&self, all: &Accesses<'_>, constraints: &[Constraint]) -> Vec<Array> {
        let mut sets = UnionFind::new(all.instructions.len());
        self.among(all, constraints).for_each(|edge| _ = sets.union(edge.source, edge.sink));
        let mut parts: IndexMap<usize, Vec<usize>> = IndexMap::new();
        self.sites.iter().for_each(|&site| parts.entry(sets.find(all.sites.all[site].access)).or_default().push(site));
        let count = parts.len();
        parts.into_values().filter(|_| count > 1).map(|sites| Array { base: self.base, sites }).collect()
    }

    /// Whether its sites come as a load and then a store of the same whole element, as those of a reduction do.
    pub fn is_updated(&self, scev: &Scev<'_>, all: &Accesses<'_>) -> bool {
        let Some((origin, size)) = self.each(all).next().and_then(element) else { return false };
        let is_element = |(offset, own): (&Poly, u64)| {
            let apart = offset - origin;
            own == size
                && apart.content().gcd(apart.constant()).is_multiple_of(&size.into())
                && offset.content().is_multiple_of(&size.into())
        };
        let is_update = |(load, store): (&Site, &Site)| {
            let [Some(first), Some(second)] = [load, store].map(element) else { return false };
            let blocks = [load, store].map(|site| footprint(site).address.context().block());
            let is_same = |symbol| scev.is_same_symbol_at(symbol, blocks, scev.flow().loop_of(blocks[0]));
            !load.writes() && store.writes() && first == second && is_element(first) && first.0.symbols().all(is_same)
        };
        self.sites.len().is_multiple_of(2) && self.each(all).tuples().all(is_update)
    }

    /// Whether its place moves with the iterations, so that a check may well keep them apart.
    pub fn moves(&self, all: &Accesses<'_>, id: LoopId) -> bool {
        self.each(all).all(|site| footprint(site).address.offset().symbols().contains(&Symbol::counter(id)))
    }

    pub fn as_reduction(
        &self,
        scev: &Scev<'_>,
        all: &Accesses<'_>,
        graph: &StatementGraph<'_>,
        idioms: &Idioms<'_>,
    ) -> Option<Copied> {
        let sites = self.each(all).collect_vec();
        (scev.is_invariant(self.base, graph.id) && self.is_updated(scev, all) && is_sure(all, &sites)).then_some(())?;
        let (role, needs_reassociation) = reduction(graph, idioms, &sites)?;
        Some(Copied { needs_reassociation, ..self.copied(scev, all, [role])? })
    }

    pub fn as_private(
        &self,
        scev: &mut Scev<'_>,
        all: &Accesses<'_>,
        graph: &StatementGraph<'_>,
        cover: &mut Cover,
    ) -> Option<Copied> {
        let (sites, object) = (self.each(all).collect_vec(), liveness::stack_object(scev, self.base));
        let starts_empty = object.is_some_and(|object| liveness::starts_empty(graph, object, &sites));
        (is_sure(all, &sites) && (starts_empty || scev.is_invariant(self.base, graph.id))).then_some(())?;
        let writes = sites.iter().copied().filter(|site| site.writes()).collect_vec();
        let stays = |site: &&Site| {
            let is_inner = |id: LoopId| id != graph.id && graph.flow.encloses(graph.id, id);
            let mut leaves = scev.leaves(footprint(site).address.offset());
            leaves.all(|leaf| leaf.as_counter().is_some_and(is_inner) || scev.is_invariant_symbol(leaf, graph.id))
        };
        let (some_stay, all_stay) = (writes.iter().any(stays), writes.iter().all(stays));
        (starts_empty || some_stay || object.is_some()).then_some(())?;

        let touches = sure_writes(all, graph, &writes);
        let mut takes_values = false;
        for read in sites.iter().filter(|site| !starts_empty && site.location.effect.contains(ModRef::READ)) {
            let reaches = |&&(access, _): &&(usize, Touch<'_>)| !graph.analysis.between(access, read.access).is_empty();
            let sources = touches.iter().filter(reaches).map(|source| source.1).collect_vec();
            if !cover.holds(scev, touch(all, read), (&sources, When::BeforeAccess), None) {
                let meets = |write: &&&Site| {
                    [(write.access, read.access), (read.access, write.access)]
                        .iter()
                        .any(|&(a, b)| !graph.analysis.between(a, b).is_empty())
                };
                let ranges = writes
                    .iter()
                    .filter(meets)
                    .map(|write| range(scev, all, graph, write))
                    .collect::<Option<Vec<_>>>()?;
                if !all_stay {
                    return None;
                }
                if !ranges.is_empty() {
                    let written = Written { read: footprint(read).near_base(scev)?, ranges };
                    if !cover.holds(scev, touch(all, read), (&sources, When::BeforeAccess), Some(&written)) {
                        return None;
                    }
                }
                takes_values = true;
            }
        }

        let has_copy = |other: &Site| !takes_values && sites.iter().any(|site| std::ptr::eq(*site, other));
        let is_dead =
            object.is_some_and(|object| liveness::is_dead_after(scev, all, graph, (object, &sites), has_copy));
        let last = if is_dead {
            (!takes_values).then_some(Role::Private)
        } else {
            let every = touches.iter().map(|write| write.1).collect_vec();
            let is_rewritten =
                |write: &&Site| cover.holds(scev, touch(all, write), (&every, When::InEveryIteration), None);
            let conditional = !(ends_whole(graph, &writes) && writes.iter().all(is_rewritten));
            (scev.is_invariant(self.base, graph.id) && (all_stay || !conditional)).then_some(())?;
            Some(Role::LastPrivate { conditional })
        };
        self.copied(scev, all, takes_values.then_some(Role::FirstPrivate).into_iter().chain(last))
    }

    fn copied(&self, scev: &Scev<'_>, all: &Accesses<'_>, roles: impl IntoIterator<Item = Role>) -> Option<Copied> {
        let depan_scev::Kind::Unknown(value) = *scev.expr(self.base).kind() else { return None };
        let accesses = self.each(all).map(|site| site.access).sorted().dedup().collect_vec();
        let variable = |role| Variable::new(all.names.variable(value), value, role, accesses.clone());
        Some(Copied {
            sites: self.sites.clone(),
            variables: roles.into_iter().map(variable).collect(),
            needs_reassociation: false,
        })
    }
}

fn footprint(site: &Site) -> &Footprint {
    site.footprint.as_ref().expect("a site with a base has a footprint")
}

fn element(site: &Site) -> Option<(&Poly, u64)> {
    Some((footprint(site).address.offset(), footprint(site).constant_size().filter(|&size| size > 0)?))
}

fn touch<'s>(all: &Accesses<'_>, site: &'s Site) -> Touch<'s> {
    let footprint = footprint(site);
    Touch { footprint, block: footprint.address.context().block(), order: all.layout.place(site.access).order }
}

/// The writes that store whenever they run, each with an access that stands for it. The arms of a branch that all write one
/// place also count as one write, made where the branch is.
fn sure_writes<'s>(all: &Accesses<'_>, graph: &StatementGraph<'_>, writes: &[&'s Site]) -> Vec<(usize, Touch<'s>)> {
    let is_sure = |site: &&&Site| !matches!(graph.function[site.location.instruction].op, Op::CmpXchg { .. });
    let mut touches = writes.iter().filter(is_sure).map(|site| (site.access, touch(all, site))).collect_vec();
    let flow = graph.flow;
    let place =
        |own: &(usize, Touch<'s>)| (own.1.footprint.address.offset(), &own.1.footprint.size, flow.loop_of(own.1.block));
    let mut alike: IndexMap<_, Vec<_>> = IndexMap::new();
    touches.iter().for_each(|own| alike.entry(place(own)).or_default().push(*own));
    for ((_, _, id), arms) in alike {
        let (blocks, Some(id), Some(&(_, last))) = (arms.iter().map(|arm| arm.1.block).collect_vec(), id, arms.last())
        else {
            continue;
        };
        let mut above = std::iter::successors(Some(last.block), |&block| flow.immediate_dominator(block));
        let fork = above.find(|&fork| blocks.iter().all(|&arm| flow.dominates(fork, arm)));
        if let Some(block) = fork.filter(|fork| !blocks.contains(fork) && flow.loop_of(*fork) == Some(id))
            && (Paths { flow, id, until: Until::End }).all_pass(block, &blocks)
        {
            touches.extend(arms.iter().map(|arm| (arm.0, Touch { block, ..last })));
        }
    }
    touches
}

/// The bytes that a write may touch in any iteration.
fn range<'s>(
    scev: &mut Scev<'_>,
    all: &Accesses<'_>,
    graph: &StatementGraph<'_>,
    write: &'s Site,
) -> Option<WriteRange<'s>> {
    let stream = Stream::new(scev, &all.names, footprint(write), graph.id)?;
    let ends = stream.range(scev).filter(|_| stream.checks.is_empty())?.clone();
    Some(WriteRange { write: footprint(write).near_base(scev)?, ends })
}
