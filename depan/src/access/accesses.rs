//! What is known of the accesses of a function before any pair of them is tested.

use std::collections::BTreeMap;
use std::sync::Arc;

use depan_ir::{ControlFlow, Function, LoopId, Module, ValueId};
use depan_scev::Scev;
use depan_solver::Int;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use typed_index_collections::TiVec;

use super::coverage::Coverage;
use super::entries::Entries;
use super::layout::{Layout, Nest};
use super::naming::Names;
use super::relations::{AliasResult, Aliasing, Region};
use super::site_id::SiteId;
use super::sites::{Site, Sites, Surroundings, access_instructions};
use crate::alias::{Memory, MemoryLocation};
use crate::limits::{Limit, Limits, Reached};
use crate::report::{AccessId, Options, Scope};

/// The accesses of a function: their places in its loops, their addresses, and which of them may alias.
pub(crate) struct Accesses<'a> {
    pub names: Names<'a>,
    pub aliasing: Aliasing<'a>,
    pub instructions: TiVec<AccessId, ValueId>,
    pub layout: Arc<Layout>,
    pub sites: Sites,
    /// By access, its nest, if that is a loop with few enough accesses for checks.
    pub checked_nests: TiVec<AccessId, Option<Nest>>,
    pub entries: Entries,
    pub coverage: Coverage,
    /// The distances of vectors are measured in these indices. Only a transformation asks for any.
    pub skews: Skews,
}

/// For some loops, an index to use in place of the counter: the counter plus multiples of those of loops further out.
pub(crate) type Skews = FxHashMap<LoopId, Vec<(LoopId, Int)>>;

/// Two sites that may conflict.
#[derive(Clone, Copy)]
pub(crate) struct SitePair {
    pub site_ids: [SiteId; 2],
    pub alias: AliasResult,
}

/// Accesses whose addresses have not been asked for yet.
struct Unaddressed<'a> {
    names: Names<'a>,
    aliasing: Aliasing<'a>,
    instructions: TiVec<AccessId, ValueId>,
    layout: Layout,
    entries: Entries,
    coverage: Coverage,
}

impl<'a> Unaddressed<'a> {
    fn with_addresses(self, scev: &mut Scev<'_>, locations: &[MemoryLocation], limits: &Limits) -> Accesses<'a> {
        let Self { names, aliasing, instructions, layout, entries, coverage } = self;
        let surroundings = Surroundings {
            names: &names,
            memory: &aliasing.memory,
            layout: &layout,
            limits,
            entries,
            coverage: &coverage,
        };
        let sites = Sites::new(scev, surroundings, locations, &instructions);
        let nests = || layout.places.iter().map(|place| place.as_ref()?.nest());
        let mut sizes = FxHashMap::<Nest, usize>::default();
        for nest in nests().flatten() {
            *sizes.entry(nest).or_default() += 1;
        }
        let is_checked =
            |nest: &Nest| matches!(nest, Nest::Loop(_)) && sizes[nest] <= limits.count(Limit::CheckedAccesses);
        let checked_nests = nests().map(|nest| nest.filter(is_checked)).collect();
        Accesses {
            names,
            aliasing,
            instructions,
            layout: Arc::new(layout),
            sites,
            checked_nests,
            entries,
            coverage,
            skews: Skews::default(),
        }
    }
}

impl<'a> Accesses<'a> {
    /// Finds the accesses of a function, and gives the SCEV core in which their addresses are expressed. Only the instructions
    /// that are wanted get an id.
    pub fn find(
        module: &'a Module<'a>,
        function: &'a Function<'a>,
        flow: &'a ControlFlow,
        options: &Options,
        coverage: Coverage,
        is_wanted: impl Fn(ValueId) -> bool,
    ) -> (Self, Scev<'a>) {
        let memory = Memory::new(module, function, flow, options);
        let mut scev = Scev::with_limits(module, function, flow, options.limits.of_core());
        let invariant = memory.invariant_loads();
        let repeated = invariant.iter().map(|load| (load.load, load.same_as)).chain(memory.equal_loads());
        scev.declare_loads(invariant.iter().map(|load| (load.load, load.throughout)), repeated);

        let mut instructions = access_instructions(function, memory.locations());
        instructions.retain(|&instruction| is_wanted(instruction));
        let layout = Layout::new(function, flow, instructions.iter().copied(), options.limits.count(Limit::Blocks));
        let aliasing = Aliasing { memory: memory.into(), function, flow, input_dependences: options.input_dependences };
        let names = Names { module, function, flow, terms: None };
        let locations = aliasing
            .memory
            .locations()
            .iter()
            .copied()
            .filter(|location| is_wanted(location.instruction))
            .collect_vec();
        let accesses =
            Unaddressed { names, aliasing, instructions: instructions.into(), layout, entries: Entries::All, coverage };
        (accesses.with_addresses(&mut scev, &locations, &options.limits), scev)
    }

    /// Some of the accesses, numbered anew in this order, with their addresses as `scev` has them.
    pub fn restricted(&self, scev: &mut Scev<'_>, members: &[AccessId], entries: Entries, limits: &Limits) -> Self {
        let accesses = Unaddressed {
            names: self.names,
            aliasing: Aliasing { input_dependences: false, ..self.aliasing.clone() },
            instructions: members.iter().map(|&access| self.instructions[access]).collect(),
            layout: self.layout.restricted(members),
            entries,
            coverage: Coverage::default(),
        };
        let locations = members.iter().flat_map(|&access| self.sites.of(access)).map(|site| site.location);
        accesses.with_addresses(scev, &locations.collect_vec(), limits)
    }

    /// The id of an instruction, if it is an access that can run.
    pub fn id_of(&self, instruction: ValueId) -> Option<AccessId> {
        let function = self.aliasing.function;
        let place = |value: &ValueId| (function[*value].block, function[*value].position);
        self.instructions.binary_search_by_key(&place(&instruction), place).ok().filter(|&access| self.can_run(access))
    }

    /// The limits that concern the whole function, and that it is past.
    pub fn limits_reached(&self) -> Reached {
        Reached::when(!self.sites.crowded.is_empty(), Limit::ComparedPairs)
            | Reached::when(!self.layout.knows_paths, Limit::Blocks)
            | self.aliasing.memory.limits_reached()
    }

    pub fn exists(&self, access: AccessId) -> bool {
        access.index() < self.instructions.len()
    }

    pub fn can_run(&self, access: AccessId) -> bool {
        self.layout.places.get(access).is_some_and(Option::is_some)
    }

    /// The sites of the accesses in a loop.
    pub fn sites_inside(&self, id: LoopId) -> impl Iterator<Item = &Site> + Clone {
        self.layout.inside(id).iter().flat_map(|&access| self.sites.of(access))
    }

    /// The sets of accesses within which every pair is in `scope`.
    pub fn regions(&self, scope: Scope) -> Vec<Region> {
        let mut members_by_nest: BTreeMap<Option<Nest>, Vec<AccessId>> = BTreeMap::new();
        for (access, place) in self.layout.places.iter_enumerated() {
            let Some(place) = place else { continue };
            if self.sites.of(access).is_empty() || !self.coverage.is_tested(place) {
                continue;
            }
            if scope == Scope::Function {
                members_by_nest.entry(None).or_default().push(access);
            } else if let Some(nest) = place.nest() {
                members_by_nest.entry(Some(nest)).or_default().push(access);
            }
        }
        members_by_nest
            .into_iter()
            .map(|(nest, members)| Region::new(&self.aliasing, &self.sites, members, nest.is_some()))
            .collect()
    }

    /// The nest of two accesses, if they have the same one and it is small enough for checks.
    pub fn checked_nest(&self, a: AccessId, b: AccessId) -> Option<Nest> {
        self.checked_nests[a].filter(|&nest| self.checked_nests[b] == Some(nest))
    }

    /// The pairs of locations of two accesses that may conflict.
    pub fn aliases(&self, a: AccessId, b: AccessId) -> SmallVec<[SitePair; 2]> {
        let mut pairs = SmallVec::new();
        for (first, second) in itertools::iproduct!(self.sites.ids_of(a), self.sites.ids_of(b)) {
            let is_mirror_image = a == b && first > second;
            if !is_mirror_image
                && let Some(alias) = self.aliasing.alias(&self.sites.all[first], &self.sites.all[second])
            {
                pairs.push(SitePair { site_ids: [first, second], alias });
            }
        }
        pairs
    }

    /// For two plain reads, why they could not meet if one of them wrote.
    pub fn apart_if_written(&self, a: AccessId, b: AccessId) -> Option<&'static str> {
        if !self.exists(a) || !self.exists(b) {
            return None;
        }
        let mut hardest = None;
        for (first, second) in itertools::iproduct!(self.sites.of(a), self.sites.of(b)) {
            if [first, second].iter().any(|site| site.writes() || site.location.ordered) {
                return None;
            }
            let why = self.aliasing.memory.apart_if_written(first.location.class, second.location.class)?;
            hardest = hardest.max(Some(why));
        }
        hardest.map(|why| why.description())
    }
}

#[cfg(test)]
mod tests {
    use depan_ir::ControlFlow;

    use super::Accesses;
    use crate::report::{AccessId, Options};

    #[test]
    fn only_plain_reads_that_a_promise_separates_are_apart() {
        let module = depan_ir::parse(
            "define void @f(ptr noalias readonly %own, ptr %p, ptr %q) {
               %a = load i8, ptr %own
               %b = load i8, ptr %p
               %c = load i8, ptr %q
               %d = load volatile i8, ptr %q
               store i8 0, ptr %q
               ret void
             }",
        )
        .unwrap();
        let function = &module.functions[0];
        let flow = ControlFlow::new(function);
        let (accesses, _) = Accesses::find(&module, function, &flow, &Options::default(), Default::default(), |_| true);
        let apart_if_written = |a, b| accesses.apart_if_written(AccessId::new(a), AccessId::new(b));
        assert!(apart_if_written(0, 1).is_some_and(|why| why.contains("noalias")));
        for (a, b) in [(0, 0), (1, 2), (0, 3), (0, 4), (0, 5)] {
            assert_eq!(apart_if_written(a, b), None, "{a} {b}");
        }
    }
}
