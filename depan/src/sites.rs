//! Each memory location with its address and shape, as the SCEV core and the delinearizer give them.

use std::ops::Range;

use depan_delin::Subscripts;
use depan_ir::{LoopId, ModRef, Op, PromiseFlags, Scalar, Type, ValueId};
use depan_scev::{Address, ExprId, Poly, Reach, Scev, Sign, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::layout::{Layout, Nest};
use crate::limits::Reached;
use crate::memory::{Extent, Memory, MemoryLocation};
use crate::naming::Names;
use crate::pairs::Coordinates;
use crate::{Access, Int, Limit, Limits, Subscript, classes};

/// The bytes of a location whose address is understood.
#[derive(Clone, Debug)]
pub(crate) struct Footprint {
    pub address: Address,
    /// How many bytes from the address it may touch.
    pub size: Poly,
    /// Its shape, which may have obligations.
    pub subscripts: Subscripts,
    /// The validated part of that, if it has rows.
    pub coordinates: Option<Box<Coordinates>>,
    /// At a constant offset, in how many loops, outermost first, nothing is known of when it runs; otherwise 0.
    pub free_loops: usize,
    /// Whether its offset is linear in counters, in what is computed from them alone, such as `i % 3`, and in values that its
    /// nest does not change.
    pub is_plain: bool,
    /// The limits that have cost its address or shape something.
    pub reached: Reached,
}

/// Sites on one base: all of them or, where that would make too many pairs, those in one loop.
pub(crate) type Group = (ExprId, Option<LoopId>);

#[derive(Debug)]
pub(crate) struct Site {
    pub location: MemoryLocation,
    pub access: usize,
    pub footprint: Option<Footprint>,
    /// The sites that it is compared with by address.
    pub group: Option<Group>,
    /// The position of the first site of its [class](crate::classes).
    pub class: usize,
    /// Whether it is the first of a class of several.
    pub stands_for_others: bool,
}

impl Site {
    pub fn base(&self) -> Option<ExprId> {
        self.footprint.as_ref().map(|footprint| footprint.address.base())
    }

    pub fn writes(&self) -> bool {
        self.location.effect.contains(ModRef::WRITE)
    }
}

impl Footprint {
    fn new(scev: &Scev<'_>, address: Address, size: Poly, element: u64) -> Footprint {
        let (context, subscripts) = (address.context(), Subscripts::flat(address.offset(), element));
        let loops = address.offset().as_constant().map(|_| scev.flow().nest_of(context.block())).unwrap_or_default();
        let free_loops = loops.iter().take_while(|&&id| !scev.is_constrained(context, Symbol::counter(id))).count();
        let nest = scev.flow().nest_of(context.block()).first().copied();
        let is_steady = |symbol: Symbol| {
            nest.is_none_or(|id| scev.is_invariant_symbol(symbol, id))
                || scev.leaves(&symbol.into()).all(|leaf| leaf.as_counter().is_some())
        };
        let is_plain = address.offset().is_linear() && address.offset().symbols().all(is_steady);
        let reached = context.omissions().into();
        Footprint { address, size, subscripts, coordinates: None, free_loops, is_plain, reached }
    }

    fn of(scev: &mut Scev<'_>, location: &MemoryLocation) -> Option<Footprint> {
        let function = scev.function();
        let constant = |length: ValueId| {
            let width = if let Type::Int(width) = function[length].ty { width } else { return None };
            Sign::Unsigned.wrap(&function[length].op.as_int()?.to_integer().into(), width).to_u64()
        };
        let (reach, size) = match location.extent {
            // A volatile access need not be in any object, so it says nothing of allocation bounds.
            Extent::Exactly(bytes) if location.ordered => (Reach::Sometimes(0), Ok(bytes)),
            Extent::Exactly(bytes) => (Reach::Always(bytes), Ok(bytes)),
            Extent::AtMost(bytes) => (Reach::Sometimes(bytes), Ok(bytes)),
            Extent::Bytes(length) => {
                constant(length).map_or((Reach::Sometimes(0), Err(length)), |bytes| (Reach::Always(bytes), Ok(bytes)))
            }
            Extent::Anywhere => return Self::of_scalable(scev, location),
        };
        let mut address = scev.address(location.instruction, location.pointer?, reach)?;
        let bytes = match size {
            Ok(bytes) => Poly::from(Int::from(bytes)),
            Err(length) => scev.length_at(&mut address, length)?,
        };
        Some(Footprint::new(scev, address, bytes, size.unwrap_or(1)))
    }

    /// In the focus of the core, one for each base that a load or store may go through, with the pointer chosen for it.
    fn of_alternatives(scev: &mut Scev<'_>, location: &MemoryLocation) -> Option<Vec<(ValueId, Footprint)>> {
        let (Some(_), Extent::Exactly(bytes), false) = (scev.focus(), location.extent, location.ordered) else {
            return None;
        };
        let alternatives = scev.alternatives(location.instruction, location.pointer?)?.into_iter();
        let size = Poly::from(Int::from(bytes));
        Some(
            alternatives
                .map(|(chosen, address)| (chosen, Footprint::new(scev, address, size.clone(), bytes)))
                .collect(),
        )
    }

    /// A load or store of a scalable vector.
    fn of_scalable(scev: &mut Scev<'_>, location: &MemoryLocation) -> Option<Footprint> {
        let function = scev.function();
        let vector = match function[location.instruction].op {
            Op::Load(_) if !location.ordered => location.instruction,
            Op::Store { value, .. } if !location.ordered => value,
            _ => return None,
        };
        let Type::Vector { lanes, scalable: true, element: Scalar::Int(bits) | Scalar::Float(bits), .. } =
            function[vector].ty
        else {
            return None;
        };
        let least = (bits % 8 == 0).then(|| u64::from(lanes) * u64::from(bits / 8))?;
        let address = scev.address(location.instruction, location.pointer?, Reach::Always(least))?;
        let bytes = scev.vscale()? * &Int::from(least);
        Some(Footprint::new(scev, address, bytes, least))
    }

    /// Whether running the access is undefined because its pointer leads to no object.
    pub fn leads_nowhere(&self, scev: &Scev<'_>) -> bool {
        let function = scev.function();
        let depan_scev::Kind::Unknown(base) = *scev.expr(self.address.base()).kind() else { return false };
        let null_is_no_object =
            function[base].ty == Type::Ptr(0) && !function.attributes.flags.contains(PromiseFlags::NULL_IS_VALID);
        match function[base].op {
            Op::Undef | Op::Poison => true,
            // Without `inbounds`, an offset from null is how some programs spell an integer address.
            Op::Null => null_is_no_object && self.address.is_exact(),
            _ => false,
        }
    }

    /// Whether it is so near its base that another such cannot meet it by going round the address space.
    pub fn is_near_base(&self, scev: &Scev<'_>) -> bool {
        let (address, reach) = (&self.address, Int::pow2(self.address.width() - 2));
        let margins = [address.offset().clone() + &reach, -(address.offset() + &self.size) + &reach];
        address.is_exact() || margins.iter().all(|margin| scev.implies(address.context(), margin))
    }

    pub fn constant_size(&self) -> Option<u64> {
        self.size.as_constant()?.to_u64()
    }
}

/// The accesses of a function and their locations.
#[derive(Debug)]
pub(crate) struct Sites {
    pub all: Vec<Site>,
    /// By access, its positions in `all`.
    ranges: Vec<Range<usize>>,
    /// The positions of the sites that share a base and a nest, and so a shape.
    pub arrays: FxHashMap<(ExprId, Nest), Vec<usize>>,
    /// The bases that have too many pairs in some nest.
    pub crowded: FxHashSet<ExprId>,
}

/// The instructions that are listed as accesses, in text order.
pub(crate) fn access_instructions(function: &depan_ir::Function<'_>, locations: &[MemoryLocation]) -> Vec<ValueId> {
    let mut touching = locations.iter().map(|location| location.instruction).peekable();
    let is_listed = |&value: &ValueId| {
        let locations = std::iter::from_fn(|| touching.next_if_eq(&value)).count() > 0;
        locations
            || function[value].op.access().is_some()
            || (function[value].promoted && function.promoted_access(value).is_some())
    };
    function.instructions().filter(is_listed).collect()
}

impl Sites {
    pub fn new(
        scev: &mut Scev<'_>,
        (names, memory): (&Names<'_>, &Memory),
        locations: &[MemoryLocation],
        instructions: &[ValueId],
        layout: &Layout,
        limits: &Limits,
    ) -> Self {
        let mut sites = Sites {
            all: Vec::with_capacity(locations.len()),
            ranges: Vec::with_capacity(instructions.len()),
            arrays: FxHashMap::default(),
            crowded: FxHashSet::default(),
        };
        let mut locations = locations.iter().peekable();
        for (access, &instruction) in instructions.iter().enumerate() {
            let start = sites.all.len();
            while let Some(location) = locations.next_if(|location| location.instruction == instruction) {
                let (first, unfinished) = (sites.all.len(), scev.stats().unfinished_proofs);
                let mut add = |scev: &Scev<'_>, location: MemoryLocation, footprint: Option<Footprint>| {
                    if location.ordered || footprint.as_ref().is_none_or(|footprint| !footprint.leads_nowhere(scev)) {
                        let class = sites.all.len();
                        sites.all.push(Site {
                            location,
                            access,
                            footprint,
                            group: None,
                            class,
                            stands_for_others: false,
                        });
                    }
                };
                match Footprint::of_alternatives(scev, location) {
                    Some(alternatives) => alternatives.into_iter().for_each(|(chosen, footprint)| {
                        add(scev, memory.through(location, chosen), Some(footprint));
                    }),
                    None => {
                        let footprint = Footprint::of(scev, location);
                        add(scev, *location, footprint);
                    }
                }
                let lost = Reached::when(scev.stats().unfinished_proofs > unfinished, Limit::ProofSteps);
                for (position, site) in sites.all.iter_mut().enumerate().skip(first) {
                    site.footprint.iter_mut().for_each(|own| own.reached |= lost);
                    if let Some(key) = site.base().zip(layout.places[access].as_ref().and_then(|place| place.nest())) {
                        sites.arrays.entry(key).or_default().push(position);
                    }
                }
            }
            sites.ranges.push(start..sites.all.len());
        }
        for (&(base, _), members) in &sites.arrays {
            find_shape(scev, &mut sites.all, members, &names.declared_strides(scev, base), limits);
        }
        sites.group(layout, limits.get(Limit::ComparedPairs));
        sites.note_uncounted_exits(scev, layout, limits.count(Limit::Exits));
        if !scev.flow().has_irreducible_cycles() {
            sites.arrays.values().for_each(|members| classes::find(&mut sites.all, members, layout));
        }
        sites
    }

    /// An exit that gets no count may be what bounds the iterations of the accesses in its loop.
    fn note_uncounted_exits(&mut self, scev: &mut Scev<'_>, layout: &Layout, most: usize) {
        let flow = scev.flow();
        let is_past = |&id: &LoopId| flow[id].exits.len() > most && scev.trip_count(id).exits.len() > most;
        let past: FxHashSet<LoopId> = flow.loop_ids().filter(is_past).collect();
        for site in &mut self.all {
            if let (Some(footprint), Some(place)) = (&mut site.footprint, &layout.places[site.access]) {
                footprint.reached |= Reached::when(place.loops.iter().any(|id| past.contains(id)), Limit::Exits);
            }
        }
    }

    /// Gives each site its group: that of the outermost loop in which its base has at most `most` pairs.
    fn group(&mut self, layout: &Layout, most: u64) {
        self.all.iter_mut().for_each(|site| site.group = site.base().map(|base| (base, None)));
        for (&(base, _), members) in self.arrays.iter().filter(|array| (array.1.len() as u64).pow(2) > most) {
            // How many of the sites in each loop, and in the whole nest, only read, and how many write.
            let mut counts = FxHashMap::<Option<LoopId>, [u64; 2]>::default();
            let around =
                |site: &Site| std::iter::once(None).chain(layout.place(site.access).loops.iter().copied().map(Some));
            for site in members.iter().map(|&position| &self.all[position]) {
                around(site).for_each(|within| counts.entry(within).or_default()[usize::from(site.writes())] += 1);
            }
            let fits = |within: &Option<LoopId>| {
                let [reads, writes] = counts[within];
                writes * reads + writes * (writes + 1) / 2 <= most
            };
            for &position in members {
                self.all[position].group = around(&self.all[position]).find(fits).map(|within| (base, within));
            }
            self.crowded.extend((!fits(&None)).then_some(base));
        }
    }

    pub fn of(&self, access: usize) -> &[Site] {
        &self.all[self.ranges[access].clone()]
    }

    pub fn positions_of(&self, access: usize) -> Range<usize> {
        self.ranges[access].clone()
    }

    /// The distinct groups of the locations of an access.
    pub fn groups_of(&self, access: usize) -> SmallVec<[Group; 1]> {
        let mut groups: SmallVec<_> = self.of(access).iter().filter_map(|site| site.group).collect();
        groups.sort_unstable();
        groups.dedup();
        groups
    }

    /// The footprint that an access is described by: that of its write, if it has several.
    pub fn main_footprint(&self, access: usize) -> Option<&Footprint> {
        self.of(access).iter().min_by_key(|site| !site.writes())?.footprint.as_ref()
    }

    pub fn describe(&self, scev: &mut Scev<'_>, access: usize, instruction: ValueId, with_subscripts: bool) -> Access {
        let (function, flow) = (scev.function(), scev.flow());
        let value = &function[instruction];
        let effect = self.of(access).iter().fold(ModRef::empty(), |effect, site| effect | site.location.effect);
        let footprint = self.main_footprint(access);
        let info =
            value.op.access().or_else(|| value.promoted.then(|| function.promoted_access(instruction)).flatten());
        let is_plain = |opcode: &str| !matches!(value.op, Op::Call(_)) && effect.is_empty() && value.opcode() == opcode;
        Access {
            instruction,
            in_loop: value.block.and_then(|block| flow.loop_of(block)).map(|id| id.index()),
            reads: effect.contains(ModRef::READ) || is_plain("load"),
            writes: effect.contains(ModRef::WRITE) || is_plain("store"),
            promoted: value.promoted,
            base: footprint.map(|footprint| scev.text_of(footprint.address.base())),
            size: info.map_or_else(|| footprint?.constant_size(), |info| info.size),
            subscripts: footprint
                .filter(|_| with_subscripts)
                .and_then(|footprint| describe_subscripts(scev, footprint))
                .unwrap_or_default(),
        }
    }
}

fn describe_subscripts(scev: &mut Scev<'_>, footprint: &Footprint) -> Option<Vec<Subscript>> {
    let (shape, address) = (footprint.subscripts.validated(), &footprint.address);
    let sizes = std::iter::once(None).chain(shape.dimensions().iter().map(Some));
    let described = sizes.zip(shape.indices()).map(|(size, index)| {
        let mut text = |poly: &Poly| match poly.as_constant() {
            Some(constant) => Some(constant.to_string()),
            None => scev.lower(poly, address.width()).map(|expr| scev.text_of(expr)),
        };
        let (dimension, expr) = (size.map_or(Some(None), |size| text(size).map(Some))?, text(index)?);
        let [nuw, nsw] = Sign::BOTH.map(|sign| scev.index_fits(address, index, sign));
        Some(Subscript { dimension, expr, nuw, nsw })
    });
    described.collect()
}

fn find_shape(scev: &Scev<'_>, all: &mut [Site], members: &[usize], declared: &[u64], limits: &Limits) {
    let shaped = |&position: &usize| {
        let footprint = all[position].footprint.as_ref()?;
        let (size, address) = (footprint.constant_size().filter(|&size| size > 0)?, &footprint.address);
        Some((position, depan_delin::Site::new(address.offset(), address.context(), size)))
    };
    let is_simple =
        |&position: &usize| all[position].footprint.iter().all(|own| own.address.offset().terms().len() < 2);
    if declared.is_empty() && members.iter().all(is_simple) {
        return;
    }
    let (positions, sites): (Vec<_>, Vec<_>) = members.iter().filter_map(shaped).unzip();
    let (unfinished, is_crowded) = (scev.stats().unfinished_proofs, sites.len() > limits.count(Limit::ShapedAccesses));
    let mut shapes =
        if is_crowded { Vec::new() } else { depan_delin::delinearize_declared(scev, &sites, declared) }.into_iter();
    let is_cut_short = scev.stats().unfinished_proofs > unfinished;
    for position in positions {
        let Some(footprint) = &mut all[position].footprint else { continue };
        if let Some(subscripts) = shapes.next() {
            footprint.coordinates = Coordinates::of(&subscripts.validated()).map(Box::new);
            footprint.subscripts = subscripts;
        }
        // Constant strides are compared exactly without a shape.
        if !footprint.address.offset().is_linear() && footprint.coordinates.is_none() {
            footprint.reached |=
                Reached::when(is_crowded, Limit::ShapedAccesses) | Reached::when(is_cut_short, Limit::ProofSteps);
        }
    }
}
