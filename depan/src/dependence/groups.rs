//! The compact form of the pairs of which nothing is known.

use std::collections::BTreeMap;

use depan_ir::ModRef;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use typed_index_collections::TiSlice;

use super::stored::{Base, StoredGraph};
use crate::access::{AliasResult, Kinds, Region};
use crate::report::{Access, AccessId, Reason, UnknownGroup};

/// An access on the right, and the parts of the left side that it shares a base with.
struct Candidate {
    access: AccessId,
    sharing_parts: SmallVec<[usize; 2]>,
}

/// Finds the [groups](UnknownGroup) of a graph.
pub(super) struct Grouping<'a> {
    pub graph: &'a StoredGraph,
    pub accesses: &'a TiSlice<AccessId, Access>,
}

impl Grouping<'_> {
    /// Whether a group says exactly what the alias result of this pair does.
    pub fn is_grouped(&self, source: AccessId, sink: AccessId, alias: AliasResult) -> bool {
        let effect = |access: AccessId| {
            let mut effect = ModRef::empty();
            effect.set(ModRef::READ, self.accesses[access].reads);
            effect.set(ModRef::WRITE, self.accesses[access].writes);
            effect
        };
        // A group stands for all directions, and for each kind of dependence that has a write.
        let is_widest =
            alias.levels == AliasResult::ALL_LEVELS && alias.kinds == Kinds::between(effect(source), effect(sink));
        // A group cannot say which of its pairs an assumed check has removed.
        let may_be_assumed_away = self.graph.assumes_no_overlap && alias.reason == Reason::MayAlias;
        let nest = |access| self.graph.layout.place(access).nest();
        is_widest && !may_be_assumed_away && nest(source).is_some() && nest(source) == nest(sink)
    }

    /// Splits each region by nest, and pairs the signatures within each nest. An access outside all loops is in no group.
    pub fn find_groups(&self) -> Vec<UnknownGroup> {
        let mut groups = Vec::new();
        for region in &self.graph.regions {
            let mut by_nest: BTreeMap<_, FxHashMap<u32, Vec<AccessId>>> = BTreeMap::new();
            for (signature, with_signature) in (0..).zip(&region.alike) {
                for &access in with_signature {
                    if let Some(nest) = self.graph.layout.place(access).nest() {
                        by_nest.entry(nest).or_default().entry(signature).or_default().push(access);
                    }
                }
            }
            for by_signature in by_nest.values() {
                self.group_nest(region, by_signature, &mut groups);
            }
        }
        groups
    }

    /// Adds the groups of the accesses of one nest.
    fn group_nest(
        &self,
        region: &Region,
        by_signature: &FxHashMap<u32, Vec<AccessId>>,
        groups: &mut Vec<UnknownGroup>,
    ) {
        for (&signature, left) in by_signature.iter().sorted_unstable_by_key(|&(signature, _)| signature) {
            let mut right_by_reason: BTreeMap<Reason, Vec<AccessId>> = BTreeMap::new();
            // A group holds in both orders, so each pair of signatures is met once.
            for conflict in region.conflicts[signature as usize].iter().filter(|other| other.signature >= signature) {
                if let Some(right) = by_signature.get(&conflict.signature)
                    && self.is_grouped(left[0], right[0], conflict.alias)
                {
                    right_by_reason.entry(conflict.alias.reason).or_default().extend(right);
                }
            }
            if !right_by_reason.is_empty() {
                self.group_sides(left, right_by_reason, groups);
            }
        }
    }

    /// Pairs `left` with each right side, except for the accesses that share a base, whose edges are stored.
    fn group_sides(
        &self,
        left: &[AccessId],
        right_by_reason: BTreeMap<Reason, Vec<AccessId>>,
        groups: &mut Vec<UnknownGroup>,
    ) {
        let bases = &self.graph.bases;
        // A part is the accesses on the left that have the same bases.
        let by_base = left.iter().copied().sorted_by_key(|&access| &bases[access][..]).collect_vec();
        let mut parts: Vec<&[AccessId]> = by_base.chunk_by(|&a, &b| bases[a] == bases[b]).collect();
        parts.sort_unstable();
        let mut parts_by_base: FxHashMap<Base, SmallVec<[usize; 2]>> = FxHashMap::default();
        for (number, part) in parts.iter().enumerate() {
            for &base in &bases[part[0]] {
                parts_by_base.entry(base).or_default().push(number);
            }
        }
        let candidate = |access: AccessId| {
            let sharing_parts = bases[access].iter().filter_map(|base| parts_by_base.get(base)).flatten();
            Candidate { access, sharing_parts: sharing_parts.copied().collect() }
        };
        for (reason, right) in right_by_reason {
            let candidates = right.into_iter().sorted_unstable().map(candidate).collect_vec();
            group_halves(&parts, 0, candidates.iter().collect(), reason, groups);
        }
    }
}

/// Pairs `parts`, numbered from `first`, with each candidate except where they share a base. Halving keeps the total
/// length of the groups near linear.
fn group_halves(
    parts: &[&[AccessId]],
    first: usize,
    candidates: Vec<&Candidate>,
    reason: Reason,
    groups: &mut Vec<UnknownGroup>,
) {
    let numbers = first..first + parts.len();
    let (sharing, apart): (Vec<&Candidate>, Vec<_>) =
        candidates.into_iter().partition(|candidate| candidate.sharing_parts.iter().any(|part| numbers.contains(part)));
    if !apart.is_empty() {
        let left = parts.iter().copied().flatten().copied().sorted_unstable().collect();
        groups.push(UnknownGroup {
            left,
            right: apart.into_iter().map(|candidate| candidate.access).collect(),
            reason,
        });
    }
    if parts.len() > 1 && !sharing.is_empty() {
        let (low, high) = parts.split_at(parts.len() / 2);
        group_halves(low, first, sharing.clone(), reason, groups);
        group_halves(high, first + low.len(), sharing, reason, groups);
    }
}
