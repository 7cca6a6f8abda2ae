//! The loads of bases and bounds that would not change in a loop, if only its stores stayed off them.
//!
//! # Why a check can show that they do
//!
//! Suppose that they do not change, and compute the bytes that each store then touches. If those miss the loads, no store
//! can be the first to change one: up to that store the supposition was true, and so was what had been computed from it.
//!
//! ```c
//! for (i = 0; i < list->length; i++) list->items[i] = 0;    // `items[0 .. length)` misses `length` and `items`
//! ```
//!
//! Two such loads of one address are then equal, and so is one just before the loop, if nothing may write in between. A
//! load from a copy that the iteration has made does not change if the source of the copy does not.
//!
//! Loads of one address that no store of the loop meets all read what is there on entry. One may then stand for another
//! even if it does not run first, or at all, as with the bounds of two inner loops that follow each other.

use depan_ir::{BlockId, ModRef, Op, Ordering, Type, ValueId};
use depan_scev::{Scev, Sign};
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::access::{Accesses, Names, header_phis};
use crate::alias::{CopyRead, Operation, Relation, operation};
use crate::checks::{Entry, apply};
use crate::limits::{Limit, Limits, Reached};
use crate::loops::statements::slices::Slice;
use crate::loops::statements::{StatementGraph, slices};
use crate::report::{Check, CheckKind, Operator};

/// How deep a computation is followed.
const MAX_DEPTH: u32 = 24;

/// What is supposed of the loads in one loop.
#[derive(Default)]
pub(super) struct Reloads {
    /// Those that are taken not to change, in the order of the blocks.
    pub fixed: Vec<ValueId>,
    /// Some of them, each with a dominating load that it then repeats.
    pub equal: Vec<(ValueId, ValueId)>,
    /// Loads that read the same as another, which may not have run.
    pub twins: Vec<(ValueId, ValueId)>,
    /// Those of `equal` that only a check can show: a load, and the value that the first iteration has in its place.
    pub compared: Vec<(ValueId, ValueId)>,
    /// Whether an address or an exit takes a load that is known not to change, which only a plan's check can read.
    pub has_steady: bool,
    /// The limits that may have hidden a load before the loop.
    pub reached: Reached,
}

/// The position of the site from which a load in a loop gets its bytes: the source of a copy in that loop, or its own.
pub(super) fn origin(all: &Accesses<'_>, graph: &StatementGraph<'_>, load: ValueId) -> Option<usize> {
    let access = all.id_of(copy_in_loop(all, graph, load).map_or(load, |read| read.copy))?;
    all.sites.positions_of(access).filter(|&site| !all.sites.all[site].writes()).exactly_one().ok()
}

fn copy_in_loop(all: &Accesses<'_>, graph: &StatementGraph<'_>, load: ValueId) -> Option<CopyRead> {
    let is_inside =
        |copy: ValueId| graph.function[copy].block.is_some_and(|block| graph.flow.contains(graph.id, block));
    all.aliasing.memory.copy_read_by(load).filter(|read| is_inside(read.copy))
}

impl Reloads {
    pub fn of(scev: &mut Scev<'_>, all: &Accesses<'_>, graph: &StatementGraph<'_>, limits: &Limits) -> Reloads {
        let used = slices::slice(graph, slices::addresses(graph).chain(slices::exits(graph)), |_| true);
        // The core knows a load by the earlier value that it repeats.
        let needed =
            slices::slice(graph, used.iter().flat_map(|&own| [own, all.aliasing.memory.repeated(own)]), |_| true);
        let loads =
            graph.instructions().filter(|value| is_plain_load(&graph.function[*value].op) && needed.contains(value));
        let (steady, changing): (Vec<_>, Vec<_>) =
            loads.partition(|&load| scev.expression(load).is_some_and(|expr| scev.is_invariant(expr, graph.id)));
        let mut reloads = Reloads { has_steady: !steady.is_empty(), ..Reloads::default() };
        let may_have_twins = steady.len() > 1 && !graph.flow[graph.id].children.is_empty();
        if changing.is_empty() && !may_have_twins {
            return reloads;
        }
        let mut blocks = blocks_before(graph);
        let current = current_loads(all, graph, blocks.by_ref().take(limits.count(Limit::ReloadBlocks)));
        let has_load = |block: BlockId| {
            graph.function[block].instructions.iter().any(|&value| is_plain_load(&graph.function[value].op))
        };
        reloads.reached = Reached::when(!changing.is_empty() && blocks.any(has_load), Limit::ReloadBlocks);
        let mut numbering = Numbering {
            all,
            graph,
            steady,
            current,
            written: Default::default(),
            forms: Default::default(),
            numbers: Default::default(),
            compared: Vec::new(),
        };
        // What the loop plainly stores to does change.
        let stores = graph.members.iter().flat_map(|&access| all.sites.of(access)).filter(|site| site.writes());
        numbering.written = stores.filter_map(|site| numbering.number(site.location.pointer?, MAX_DEPTH)).collect();
        numbering.numbers.clear();
        for phi in header_phis(graph.function, graph.flow, graph.id).filter(|phi| needed.contains(phi)) {
            numbering.compare_with_start(phi);
        }
        reloads.compared.clone_from(&numbering.compared);

        if may_have_twins {
            reloads.twins = numbering.steady_twins();
        }

        let mut known = numbering
            .current
            .clone()
            .into_iter()
            .filter_map(|load| Some((numbering.number(load, MAX_DEPTH)?, load)))
            .collect::<Vec<_>>();
        for load in changing {
            let Some(number) = numbering.number(load, MAX_DEPTH) else { continue };
            let (function, flow) = (graph.function, graph.flow);
            // A `!range` of its own could make the earlier load poison where the later one is not.
            let range = |load: ValueId| function[load].op.access().and_then(|access| access.range.as_ref());
            let stands_in = |&&(other, earlier): &&(usize, ValueId)| {
                other == number
                    && function[earlier].block.zip(function[load].block).is_some_and(|(a, b)| flow.dominates(a, b))
                    && range(earlier).is_none_or(|own| Some(own) == range(load))
            };
            let compared = reloads.compared.iter().copied().find(|pair| pair.0 == load);
            let equal = compared.or(known.iter().find(stands_in).map(|earlier| (load, earlier.1)));
            let is_twin =
                |own: &&(usize, ValueId)| own.0 == number && range(own.1).is_none() && reloads.fixed.contains(&own.1);
            let twin = known.iter().find(is_twin).filter(|_| equal.is_none());
            reloads.twins.extend(twin.map(|first| (load, first.1)));
            reloads.equal.extend(equal);
            reloads.fixed.push(load);
            known.push((number, load));
        }
        reloads
    }

    /// The checks that the [compared](Self::compared) loads read on entry what the first iteration has in their place.
    pub fn comparisons(&self, scev: &mut Scev<'_>, names: &Names<'_>, id: depan_ir::LoopId) -> Option<Vec<Check>> {
        let in_order = self.fixed.iter().filter_map(|&load| self.compared.iter().find(|pair| pair.0 == load));
        let compare = |&(load, start): &(ValueId, ValueId)| {
            let mut entry = Entry { scev, id };
            let sides = [entry.value(load, Sign::Unsigned)?, entry.value(start, Sign::Unsigned)?];
            Some(names.check(CheckKind::Reloaded, id, apply(Operator::Eq, sides)))
        };
        in_order.map(compare).collect::<Option<Vec<_>>>().filter(|checks| checks.len() == self.compared.len())
    }

    /// Whether any of them is in a slice.
    pub fn bear_on(&self, slice: &Slice) -> bool {
        self.fixed.iter().any(|load| slice.contains(load))
    }
}

fn is_plain_load(op: &Op<'_>) -> bool {
    matches!(op, Op::Load(access) if !access.volatile && access.ordering == Ordering::NotAtomic)
}

/// The blocks on the way to the loop, latest first, as far back as there is only one way.
fn blocks_before(graph: &StatementGraph<'_>) -> impl Iterator<Item = BlockId> {
    let (flow, header) = (graph.flow, graph.flow[graph.id].header);
    let only_entry = move |&block: &BlockId| {
        let is_entry = |from: &BlockId| block != header || !flow.contains(graph.id, *from);
        flow.predecessors(block).iter().copied().filter(is_entry).exactly_one().ok()
    };
    std::iter::successors(Some(header), only_entry).skip(1)
}

/// The loads in these [blocks](blocks_before) whose memory nothing may change on the way to the loop, earliest first.
fn current_loads(
    all: &Accesses<'_>,
    graph: &StatementGraph<'_>,
    blocks: impl Iterator<Item = BlockId>,
) -> Vec<ValueId> {
    let (function, memory) = (graph.function, &all.aliasing.memory);
    let (mut writes, mut loads) = (Vec::new(), Vec::new());
    for &instruction in blocks.flat_map(|block| function[block].instructions.iter().rev()) {
        for location in memory.locations_of(function, instruction) {
            let (load, class) = (location.instruction, location.class);
            if location.effect.contains(ModRef::WRITE) || location.ordered {
                writes.push(class);
            } else if is_plain_load(&function[load].op)
                && writes.iter().all(|&write| matches!(memory.relation(class, write), Relation::Disjoint(_)))
            {
                loads.push(load);
            }
        }
    }
    loads.reverse();
    loads
}

/// How a value that does not change in the loop is computed.
#[derive(PartialEq, Eq, Hash)]
enum Form<'s> {
    Given(ValueId),
    /// What is there on entry, so many bytes past the address with this number.
    Load(usize, i128, Type),
    Apply(Operation<'s>, Type, SmallVec<[usize; 4]>),
}

/// Numbers the values that do not change if no load at a numbered address does. Equal numbers are equal values.
struct Numbering<'n, 'e> {
    all: &'n Accesses<'n>,
    graph: &'n StatementGraph<'e>,
    /// The loads in the loop that are known not to change.
    steady: Vec<ValueId>,
    current: Vec<ValueId>,
    written: FxHashSet<usize>,
    forms: IndexSet<Form<'e>, FxBuildHasher>,
    numbers: FxHashMap<ValueId, Option<usize>>,
    compared: Vec<(ValueId, ValueId)>,
}

impl Numbering<'_, '_> {
    fn is_inside(&self, value: ValueId) -> bool {
        self.graph.function[value].block.is_some_and(|block| self.graph.flow.contains(self.graph.id, block))
    }

    /// The steady loads that read the same as an earlier one, with that. Each gets its number.
    fn steady_twins(&mut self) -> Vec<(ValueId, ValueId)> {
        let (all, graph) = (self.all, self.graph);
        let writers = graph.members.iter().copied().filter(|&own| graph.analysis.accesses[own].writes).collect_vec();
        let meets = |a: usize, b: usize| !graph.analysis.between(a, b).is_empty();
        let is_untouched = |load: ValueId| {
            all.id_of(load).is_some_and(|own| writers.iter().all(|&other| !meets(own, other) && !meets(other, own)))
        };
        let (mut firsts, mut twins) = (FxHashMap::<_, (ValueId, Option<bool>)>::default(), Vec::new());
        for load in self.steady.clone() {
            let definition = &graph.function[load];
            let is_own = all.aliasing.memory.repeated(load) == load;
            let access = definition.op.access().filter(|access| is_own && access.range.is_none());
            let Some(address) = access.and_then(|access| self.number(access.pointer, MAX_DEPTH)) else { continue };
            let (first, is_first_untouched) = firsts.entry((address, definition.ty)).or_insert((load, None));
            if *first != load && *is_first_untouched.get_or_insert_with(|| is_untouched(*first)) && is_untouched(load) {
                twins.push((load, *first));
                let number = self.number(*first, MAX_DEPTH);
                self.numbers.insert(load, number);
            }
        }
        twins
    }

    /// If a phi is reloaded at the end of each iteration, finds the one comparison under which it keeps its first value.
    fn compare_with_start(&mut self, phi: ValueId) -> Option<()> {
        let function = self.graph.function;
        let Op::Phi(inputs) = &function[phi].op else { return None };
        let inputs = inputs.iter().map(|input| input.1).sorted_by_key(|&input| self.is_inside(input));
        let (mut start, mut next) = inputs.collect_tuple().filter(|&(start, _)| !self.is_inside(start))?;
        (self.number(start, MAX_DEPTH)? != self.number(next, MAX_DEPTH)?).then_some(())?;
        // Down to the one operand in which the two computations differ.
        for _ in 0..MAX_DEPTH {
            if function[start].opcode() != function[next].opcode() || !self.is_inside(next) {
                break;
            }
            let operands = function[start].op.operands().into_iter().zip(function[next].op.operands());
            let different = operands.filter(|&(a, b)| self.number(a, MAX_DEPTH) != self.number(b, MAX_DEPTH));
            match different.exactly_one() {
                Ok(operands) => (start, next) = operands,
                Err(_) => break,
            }
        }
        let is_comparable = function[start].ty == function[next].ty && !self.is_inside(start) && self.is_inside(next);
        let is_new = !self.steady.contains(&next) && self.compared.iter().all(|pair| pair.0 != next);
        (is_comparable && is_new && is_plain_load(&function[next].op) && self.number(next, MAX_DEPTH).is_some())
            .then_some(())?;
        self.compared.push((next, start));
        self.numbers.clear();
        Some(())
    }

    fn number(&mut self, value: ValueId, depth: u32) -> Option<usize> {
        if let Some(&known) = self.numbers.get(&value) {
            return known;
        }
        self.numbers.insert(value, None);
        let is_inside = self.is_inside(value);
        let number = depth.checked_sub(1).and_then(|depth| self.by_form(value, is_inside, depth)).or_else(|| {
            let is_given = !is_inside || self.steady.contains(&value);
            is_given.then(|| self.forms.insert_full(Form::Given(self.all.aliasing.memory.repeated(value))).0)
        });
        self.numbers.insert(value, number);
        number
    }

    fn by_form(&mut self, value: ValueId, is_inside: bool, depth: u32) -> Option<usize> {
        let definition = &self.graph.function[value];
        let form = match &definition.op {
            op @ Op::Load(access) => {
                let is_as_on_entry =
                    if is_inside { !self.steady.contains(&value) } else { self.current.contains(&value) };
                (is_as_on_entry && is_plain_load(op) && matches!(definition.ty, Type::Int(_) | Type::Ptr(_)))
                    .then_some(())?;
                let (pointer, offset) = match copy_in_loop(self.all, self.graph, value) {
                    Some(CopyRead { offset, .. }) => {
                        (self.all.sites.all[origin(self.all, self.graph, value)?].location.pointer?, offset)
                    }
                    None => (access.pointer, 0),
                };
                let address = self.number(pointer, depth).filter(|address| !self.written.contains(address))?;
                if let Some(&(_, start)) = self.compared.iter().find(|pair| pair.0 == value) {
                    return self.number(start, depth);
                }
                Form::Load(address, offset, definition.ty)
            }
            Op::Phi(inputs) if is_inside => {
                let mut numbers =
                    inputs.iter().filter(|input| input.1 != value).map(|input| self.number(input.1, depth));
                let first = numbers.next()?;
                return first.filter(|_| numbers.all(|number| number == first));
            }
            op => {
                let (operation, operands) = operation(op)?;
                let operands =
                    operands.into_iter().map(|operand| self.number(operand, depth)).collect::<Option<_>>()?;
                Form::Apply(operation, definition.ty, operands)
            }
        };
        Some(self.forms.insert_full(form).0)
    }
}
