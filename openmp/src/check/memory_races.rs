//! Evidence that two iterations meet in memory.
//!
//! An edge of the graph is evidence if its two ends are shared and may run at once, and two iterations are known in which they meet. That
//! may not take some special value of an argument, such as a negative offset or a row that is too long.

use depan::{AccessId, Analyser, CheckKind, MemoryLink, Reason, Storage};
use depan_ir::{Function, GlobalId, GlobalKind, LoopId, Module, Op, SourceType, Type, ValueId};
use depan_scev::{Address, Int, Kind, Poly, Reach, Scev, Sign, Symbol};
use itertools::Itertools;

use super::finding::{Finding, FindingKind, Remedy};
use super::guards;
use super::guards::{Guard, may_overlap};
use super::holding;
use super::holding::is_shared_memory;
use super::reach::{FREE_VALUES, Instance, Reached, Runner};
use super::sharing::Sharing;
use super::site::{Site, Team};
use crate::code::LoopCode;
use crate::directive::Plan;
use crate::threads::name_in_source;

/// The most findings for one directive, and the most edges that are examined for them.
const MAX_FINDINGS: usize = 4;
const MAX_EDGES: usize = 400;

/// A distance above this may be that of a subscript which leaves its row, or one that an `if` clause rules out.
const SHORT_DISTANCE: i64 = 2;

/// In a row of so few elements, the near iterations that are tried may be past its end.
const SHORT_ROW: u64 = 8;

/// In how many inner loops the iterations are shifted in search of equal offsets.
const MAX_SHIFTED_LOOPS: usize = 3;

/// `known` are the findings so far, whose variables are not blamed again.
pub(super) fn find(site: &Site<'_, '_, '_>, analyser: &mut Analyser<'_>, known: &[Finding]) -> Vec<Finding> {
    let mut search = Search { site, runner: Runner::new(site) };
    let mut findings: Vec<Finding> = Vec::new();
    let is_on_one_base = |link: &MemoryLink| {
        let is_of_temporary = |end: AccessId| site.wording().is_on_temporary(site.analysis[end].instruction);
        matches!(link.reason, None | Some(Reason::UnvalidatedShape | Reason::MayWrap | Reason::NonAffine))
            && !is_of_temporary(link.source)
            && !is_of_temporary(link.sink)
    };
    for (depth, level) in site.levels.iter().enumerate() {
        let id = level.names.code.id;
        let links = site.analysis.memory_links(id).filter(|link| link.is_carried() && is_on_one_base(link));
        // A flow shows best what is wrong, and the shortest bounds `safelen`.
        for link in links.sorted_by_key(|link| (link.kind, link.distances.carried)).take(MAX_EDGES) {
            let variable = search.variable_of(&link);
            let is_known = known.iter().chain(&findings).any(|finding| finding.variable == variable);
            if !is_known && findings.len() < MAX_FINDINGS {
                let finding = search.of_link(analyser, id, &link).map(|finding| Finding { variable, ..finding });
                findings.extend(
                    finding.map(|finding| if depth > 0 { finding.mended_by(Remedy::Depth(depth)) } else { finding }),
                );
            }
        }
    }
    if findings.is_empty() {
        findings.extend(search.state_of_callee(analyser.scev()));
    }
    findings
}

/// The address of a load or a store.
pub(super) fn address_of(scev: &mut Scev<'_>, instruction: ValueId) -> Option<Address> {
    let access = scev.function()[instruction].op.access()?;
    scev.address(instruction, access.pointer, Reach::Always(access.size?))
}

fn has_constant_count(scev: &mut Scev<'_>, id: LoopId) -> bool {
    scev.trip_count(id).total.exact().is_some_and(|count| matches!(scev.expr(count).kind(), Kind::Constant(_)))
}

/// Whether two offsets are the same, and a loop does not move them.
fn is_one_place(id: LoopId, [first, second]: [&Poly; 2]) -> bool {
    first == second && first.split(Symbol::counter(id)).0.is_zero()
}

struct Search<'r, 'c, 's> {
    site: &'r Site<'r, 'c, 's>,
    runner: Runner<'r, 'c, 's>,
}

impl Search<'_, '_, '_> {
    fn ends(&self, link: &MemoryLink) -> [ValueId; 2] {
        [link.source, link.sink].map(|end| self.site.analysis[end].instruction)
    }

    /// The variable of the loop's plan that has both ends of a link.
    fn copied_variable(&self, link: &MemoryLink) -> Option<&depan::Variable> {
        let plan = Plan::all(&self.site.analysis[self.site.code().id].plans).next()?;
        plan.variables
            .iter()
            .find(|variable| variable.accesses.contains(&link.source) && variable.accesses.contains(&link.sink))
    }

    /// What a load or a store touches, without its subscripts.
    fn array_of(&self, access: ValueId) -> Option<String> {
        Some(self.site.wording().place(access)?.split(['[', '(']).next()?.to_owned())
    }

    fn variable_of(&self, link: &MemoryLink) -> Option<String> {
        let (site, function) = (self.site, self.site.code().function);
        let by_access = self.ends(link).into_iter().find_map(|end| self.array_of(end));
        let by_plan = || match self.copied_variable(link)?.storage {
            Storage::Value(value) => site.name_of(function.without_offsets(value)),
            Storage::CalleeGlobal { global, .. } => Some(name_in_source(site.code().module, global)),
        };
        by_access.filter(|name| !name.is_empty()).or_else(by_plan)
    }

    fn of_link(&mut self, analyser: &mut Analyser<'_>, id: LoopId, link: &MemoryLink) -> Option<Finding> {
        let (site, code) = (self.site, self.site.code());
        let ends @ [source, sink] = self.ends(link);
        let guards = ends.map(|end| guards::of(site, end).0);
        let place = |end: ValueId| {
            code.function[end].block.map(|block| (code.flow.order_of(block), code.function[end].position))
        };
        let lanes = site.directive().number("safelen").ok()?.filter(|_| !site.has_threads());
        let is_past_lanes = lanes.zip(link.distances.carried).is_some_and(|(lanes, distance)| distance >= lanes);
        // Lanes keep the order of the text.
        let is_kept_by_lanes = !site.has_threads() && place(source) <= place(sink) || is_past_lanes;
        if !may_overlap(guards[0], guards[1]) || is_kept_by_lanes || self.is_early_test(link, guards) {
            return None;
        }
        let has_call = ends.iter().any(|&end| code.function[end].op.access().is_none());
        let instances = match link.reason {
            None if has_call => self.through_calls(analyser.scev(), id, link)?,
            _ if has_call || !ends.iter().all(|&end| self.is_shared(end)) => return None,
            _ => self
                .by_witness(analyser, id, link, lanes)
                .or_else(|| self.by_equal_offsets(analyser.scev(), id, link, lanes))?,
        };
        let [first, second] = instances.map(|instance| self.runner.describe(analyser.scev(), &instance));

        let wording = site.wording();
        let finding = match self.copied_variable(link).and(self.variable_of(link)) {
            Some(name) => Finding::new(
                FindingKind::SharedVariable,
                format!("The {} share `{name}`, which the loop writes.", site.workers()),
            ),
            None => Finding::new(
                FindingKind::Dependence,
                format!("The {} at {first} meets the {} at {second}.", wording.access(source), wording.access(sink)),
            ),
        };
        let remedy = link.distances.carried.filter(|&distance| distance > 1 && !site.has_threads()).map(Remedy::Lanes);
        Some(finding.mended_by(remedy).shown_by([site.mention(source, Some(first)), site.mention(sink, Some(second))]))
    }

    /// A test of a maximum before the guarded update only saves time.
    fn is_early_test(&self, link: &MemoryLink, guards: [Guard<'_>; 2]) -> bool {
        let is_unguarded_write =
            |(end, guard): (AccessId, Guard<'_>)| guard == Guard::None && self.site.analysis[end].writes;
        guards.contains(&Guard::None)
            && ![link.source, link.sink].into_iter().zip(guards).any(is_unguarded_write)
            && self.copied_variable(link).is_some_and(|variable| matches!(variable.role, depan::Role::Reduction { .. }))
    }

    fn is_shared(&self, access: ValueId) -> bool {
        let (site, function) = (self.site, self.site.code().function);
        let Some(pointer) = function[access].op.access().map(|access| access.pointer) else { return false };
        let has_inner_copy = matches!(
            holding::inside_loop_at(site, function.without_offsets(pointer), access),
            Some(Sharing::Copied { .. })
        );
        // A value that one iteration leaves for the next is missed in a thread's own memory too.
        let is_of_caller = matches!(site.team, Team::OfCaller)
            && matches!(function[function.without_offsets(pointer)].op, Op::Argument(_));
        !has_inner_copy
            && (is_shared_memory(site, pointer, self.runner.may_know_thread()) || is_of_caller && self.moves(access))
    }

    fn moves(&self, access: ValueId) -> bool {
        let is_short = |link: MemoryLink| {
            link.constant_distance.is_some_and(|distance| distance > 0) && self.ends(&link).contains(&access)
        };
        self.site.analysis.memory_links(self.site.code().id).any(is_short)
    }

    fn by_witness(
        &mut self,
        analyser: &mut Analyser<'_>,
        id: LoopId,
        link: &MemoryLink,
        lanes: Option<u64>,
    ) -> Option<[Instance; 2]> {
        let code = self.site.code();
        let ends = self.ends(link);
        if link.reason.is_some() || self.row_that_may_be_left(analyser.scev(), id, link).is_some() {
            return None;
        }
        let [source, sink] = ends.map(|end| address_of(analyser.scev(), end));
        let (source, sink) = (source?.offset().clone(), sink?.offset().clone());
        if !self.needs_no_special_value(analyser.scev(), id, link, [&source, &sink]) {
            return None;
        }
        let is_one_place = is_one_place(id, [&source, &sink]);
        let mut distances = vec![0..1; code.flow[id].depth as usize - 1];
        distances.push(1..lanes.map_or(i64::MAX, |lanes| lanes as i64));
        let witness = analyser.witness(link.source, link.sink, &distances)?;
        let scev = analyser.scev();
        let blocks = [code.function[ends[0]].block?, code.function[ends[1]].block?];
        FREE_VALUES.into_iter().find_map(|free_value| {
            let instances = Instance::of_witness(scev, &witness, blocks, free_value);
            self.both_run(scev, link, &instances, is_one_place).then_some(instances)
        })
    }

    /// Two near iterations in which the offsets are the same polynomial, so that they meet however long the rows are.
    fn by_equal_offsets(
        &mut self,
        scev: &mut Scev<'_>,
        id: LoopId,
        link: &MemoryLink,
        lanes: Option<u64>,
    ) -> Option<[Instance; 2]> {
        let (site, code) = (self.site, self.site.code());
        let ends = self.ends(link);
        let [source, sink] = ends.map(|end| address_of(scev, end));
        let (source, sink) = (source?, sink?);
        let is_fixed = |symbol: Symbol| symbol.as_counter().is_some() || scev.is_invariant_symbol(symbol, code.id);
        let offsets = [source.offset(), sink.offset()];
        if source.base() != sink.base()
            || !scev.is_invariant(source.base(), code.id)
            || !offsets.iter().all(|offset| offset.symbols().all(is_fixed))
            || self.may_differ_by_thread(scev, offsets)
        {
            return None;
        }
        if self.row_that_may_be_left(scev, id, link).is_some_and(|elements| elements <= SHORT_ROW) {
            return None;
        }
        let numbers = near_iterations_that_meet(site, id, ends, offsets, lanes)?;
        let instances = numbers.map(|numbers| Instance::at(&numbers, FREE_VALUES[0]));
        self.both_run(scev, link, &instances, offsets[0].split(Symbol::counter(id)).0.is_zero()).then_some(instances)
    }

    /// The elements in the shortest row of constant length that the ends of a link are in, if the count of one of their loops is not
    /// known. They may then meet only because that count is too large for the row.
    fn row_that_may_be_left(&self, scev: &mut Scev<'_>, id: LoopId, link: &MemoryLink) -> Option<u64> {
        let LoopCode { module, function, flow, .. } = *self.site.code();
        let of_end = |end: ValueId| {
            let (access, offset) = (function[end].op.access()?, address_of(scev, end)?.offset().clone());
            let mut inside = flow.nest_of(function[end].block?).into_iter().filter(|&own| flow.encloses(id, own));
            inside.find(|&own| !has_constant_count(scev, own))?;
            let steps = offset.symbols().filter(|symbol| symbol.as_counter().is_some());
            let steps =
                steps.filter_map(|counter| offset.split(counter).0.as_constant()?.abs().to_u64()).sorted().dedup();
            let rows = steps.skip(1).chain(module.declared_strides(function, function.without_offsets(access.pointer)));
            rows.min()?.checked_div(access.size?)
        };
        self.ends(link).into_iter().filter_map(of_end).min()
    }

    fn both_run(
        &mut self,
        scev: &mut Scev<'_>,
        link: &MemoryLink,
        instances: &[Instance; 2],
        is_one_place: bool,
    ) -> bool {
        let ends = self.ends(link);
        let is_read = self.site.analysis[link.source].reads || self.site.analysis[link.sink].reads;
        let [first, second] = [0, 1].map(|side| self.runner.reaches(scev, ends[side], &instances[side]));
        // Data may well keep two neighbours from both running, as the colours of a grid do.
        match [first.min(second), first.max(second)] {
            [Reached::NotShown, _] => false,
            [_, Reached::Surely] => true,
            [_, likelier] => is_one_place && (is_read || likelier == Reached::ForSomeData),
        }
    }

    fn may_differ_by_thread(&self, scev: &Scev<'_>, offsets: [&Poly; 2]) -> bool {
        offsets.iter().any(|offset| self.runner.may_differ_by_thread(scev, offset))
    }

    /// Whether a link between accesses at these offsets occurs for ordinary values of the arguments.
    fn needs_no_special_value(&self, scev: &mut Scev<'_>, id: LoopId, link: &MemoryLink, offsets: [&Poly; 2]) -> bool {
        let site = self.site;
        let is_of_shape = |&check: &depan::CheckId| {
            !matches!(site.analysis[check].kind, CheckKind::Distance | CheckKind::NoOverlap | CheckKind::Entered)
        };
        let is_short = link.constant_distance.is_some_and(|distance| distance <= SHORT_DISTANCE);
        // One array of a structure or a common block may run into the next.
        let arrays = self.ends(link).map(|end| self.array_of(end));
        let may_overrun = arrays[0] != arrays[1] && !has_constant_count(scev, id);
        let may_be_ruled_out = may_overrun || site.has_if_clause() || !site.analysis.limits_reached.is_empty();
        if link.unless.iter().any(is_of_shape)
            || may_be_ruled_out && !is_short && !is_one_place(id, offsets)
            || self.may_differ_by_thread(scev, offsets)
        {
            return false;
        }
        // `a[n - 1 - i]` meets `a[i]` for any `n` that lets the loop run twice.
        let context = scev.context_before_loop(id);
        let count = scev.trip_count(id).total.exact().map(|count| scev.integer_of(count, Sign::Unsigned, &context));
        let size = count.and_then(|count| scev.leaves(&count).unique().exactly_one().ok());
        let is_plain =
            |poly: &Poly| scev.leaves(poly).all(|symbol| symbol.as_counter().is_some() || Some(symbol) == size);
        let has_plain_steps = offsets.iter().all(|offset| offset.split(Symbol::counter(id)).0.as_constant().is_some());
        link.constant_distance.is_some() || has_plain_steps && is_plain(&(offsets[0] - offsets[1]))
    }

    /// A link of a call does not say which object it is on, nor which checks would remove it.
    fn through_calls(&mut self, scev: &mut Scev<'_>, id: LoopId, link: &MemoryLink) -> Option<[Instance; 2]> {
        let (site, code) = (self.site, self.site.code());
        let may_know_thread = self.runner.may_know_thread();
        let ends = self.ends(link);
        let is_shared_or_scalar = |&pointer: &ValueId| {
            let is_scalar = code.is_object(pointer)
                && code.variable(pointer).is_none_or(|variable| variable.ty == SourceType::Scalar);
            !matches!(code.function[pointer].ty, Type::Ptr(_))
                || is_scalar
                || is_shared_memory(site, pointer, may_know_thread)
        };
        let passes_only_shared = |&end: &ValueId| match &code.function[end].op {
            Op::Call(call) => call.args.iter().all(is_shared_or_scalar),
            _ => self.is_shared(end),
        };
        let distance = match self.copied_variable(link).map(|variable| &variable.storage) {
            Some(&Storage::Value(value)) if is_shared_memory(site, value, may_know_thread) && !may_know_thread => 1,
            Some(&Storage::CalleeGlobal { global, .. }) if !code.module[global].is_thread_local => 1,
            None if !may_know_thread && ends.iter().all(passes_only_shared) => {
                link.constant_distance.filter(|distance| (1..=SHORT_DISTANCE).contains(distance))?
            }
            _ => return None,
        };
        let instances = [0, distance].map(|number| Instance::numbered(id, number, FREE_VALUES[0]));
        (0..2)
            .all(|side| self.runner.reaches(scev, ends[side], &instances[side]) == Reached::Surely)
            .then_some(instances)
    }

    /// A call that always writes one global, as a generator of numbers does.
    fn state_of_callee(&mut self, scev: &mut Scev<'_>) -> Option<Finding> {
        let (site, code) = (self.site, self.site.code());
        let instances = [0, 1].map(|number| Instance::numbered(code.id, number, FREE_VALUES[0]));
        let (call, global) = code.instructions().filter(|_| site.has_threads()).find_map(|call| {
            let global = always_written(code.module, code.module.body_of(code.function.global_called(call)?)?, 0)?;
            let always_runs =
                instances.iter().all(|instance| self.runner.reaches(scev, call, instance) == Reached::Surely);
            (always_runs && guards::of(site, call).0 == Guard::None).then_some((call, global))
        })?;
        let name = name_in_source(code.module, global);
        let message = format!("The threads share `{name}`, which each {} writes.", site.wording().access(call));
        Some(Finding::new(FindingKind::SharedVariable, message).about(&name).shown_by([site.mention(call, None)]))
    }
}

/// A global that all threads share, and at a fixed place in which each call of a function stores.
fn always_written(module: &Module<'_>, function: &Function<'_>, depth: usize) -> Option<GlobalId> {
    const MAX_DEPTH: usize = 4;
    let flow = depan_ir::ControlFlow::new(function);
    let returns = function
        .block_ids()
        .filter(|&block| matches!(function[function.terminator(block)].op, Op::Return(_)))
        .collect_vec();
    let always_run = function.block_ids().filter(|&block| returns.iter().all(|&last| flow.dominates(block, last)));
    always_run.flat_map(|block| &function[block].instructions).find_map(|&instruction| {
        match &function[instruction].op {
            Op::Store { access, .. } => match function[function.with_constant_offset(access.pointer).0].op {
                Op::Global(global)
                    if matches!(module[global].kind, GlobalKind::Variable { .. })
                        && !module[global].is_thread_local =>
                {
                    Some(global)
                }
                _ => None,
            },
            _ if depth < MAX_DEPTH => {
                always_written(module, module.body_of(function.global_called(instruction)?)?, depth + 1)
            }
            _ => None,
        }
    })
}

/// For each end, the iteration of each loop from the directive's inwards, such that the offsets are equal. They differ in the loop `id`.
fn near_iterations_that_meet(
    site: &Site<'_, '_, '_>,
    id: LoopId,
    ends: [ValueId; 2],
    offsets: [&Poly; 2],
    lanes: Option<u64>,
) -> Option<[Vec<(LoopId, i64)>; 2]> {
    let code = site.code();
    let inner_loops = |end: ValueId| {
        let around = code.function[end].block.into_iter().flat_map(|block| code.flow.nest_of(block));
        around.filter(|&inner| inner != id && code.flow.encloses(id, inner)).take(MAX_SHIFTED_LOOPS).collect_vec()
    };
    let at = |offset: &Poly, numbers: &[(LoopId, i64)]| {
        offset.substitute(|symbol| {
            Some(Poly::from(Int::from(numbers.iter().find(|(own, _)| symbol.as_counter() == Some(*own))?.1)))
        })
    };
    let around =
        site.levels.iter().map(|level| level.names.code.id).take_while(|&outer| outer != id).map(|outer| (outer, 0));
    let first = around
        .clone()
        .chain([(id, 0)])
        .chain(inner_loops(ends[0]).into_iter().map(|inner| (inner, SHORT_DISTANCE)))
        .collect_vec();
    let own = (1..=SHORT_DISTANCE)
        .filter(|&distance| lanes.is_none_or(|lanes| (distance as u64) < lanes))
        .map(|number| (id, number));
    let inner = inner_loops(ends[1])
        .into_iter()
        .map(|inner| (0..=2 * SHORT_DISTANCE).map(|number| (inner, number)).collect_vec());
    let mut seconds = [own.collect_vec()].into_iter().chain(inner).multi_cartesian_product();
    let second = seconds.find_map(|numbers| {
        let numbers = around.clone().chain(numbers).collect_vec();
        (at(offsets[0], &first) == at(offsets[1], &numbers)).then_some(numbers)
    })?;
    Some([first, second])
}
