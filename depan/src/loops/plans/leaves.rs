//! Makes it safe to read, before a loop, the loads in it that its checks mention.
//!
//! # Why no such load faults
//!
//! Either its bytes are known to be there, or the first iteration loads from the same address. It does if earlier checks
//! show that each exit before the load has a count of at least one and that each branch around it, which must not change,
//! leads to it, and if no store of that iteration can change what its address or those tests are computed from.

use depan_ir::{BlockId, GlobalKind, LoopId, Op, ValueId};
use depan_scev::{ExitCount, Poly, Scev, Sign};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::reloads::origin;
use super::{premises, slices};
use crate::access::{Accesses, Footprint, Names, Site};
use crate::checks::Entry;
use crate::loops::scalars::cannot_trap;
use crate::loops::statements::StatementGraph;
use crate::report::{Check, CheckKind, Term};

/// How many bytes from a pointer may be loaded anywhere in the function.
pub(super) fn dereferenceable_bytes(names: &Names<'_>, pointer: ValueId) -> u64 {
    match &names.function[pointer].op {
        Op::Argument(position) => names.function.attributes.params[*position as usize].dereferenceable,
        Op::Global(global) if let GlobalKind::Variable { size: Some(size), .. } = names.module[*global].kind => size,
        Op::Alloca(alloca) => {
            let count =
                alloca.count.map_or(Some(1), |count| names.function[count].op.as_int()?.to_i64()?.try_into().ok());
            alloca.element_size.zip(count).and_then(|(size, count)| size.checked_mul(count)).unwrap_or(0)
        }
        _ => 0,
    }
}

/// Puts checks in an order in which each can be evaluated.
pub(super) struct Leaves<'l, 'e, 'a> {
    scev: &'l mut Scev<'a>,
    all: &'l Accesses<'l>,
    graph: &'l StatementGraph<'e>,
    /// The loads that only the plan's checks keep from changing.
    fixed: &'l [ValueId],
    /// Whether each load that has been met is safe after `ordered`. It is not while that is being found out.
    safe: FxHashMap<ValueId, bool>,
    ordered: Vec<Check>,
}

impl<'l, 'e, 'a> Leaves<'l, 'e, 'a> {
    pub fn new(
        scev: &'l mut Scev<'a>,
        all: &'l Accesses<'l>,
        graph: &'l StatementGraph<'e>,
        fixed: &'l [ValueId],
    ) -> Self {
        Self { scev, all, graph, fixed, safe: FxHashMap::default(), ordered: Vec::new() }
    }

    /// The checks with those that their loads need before them. They may only follow the checks of the core's premises.
    pub fn guard(mut self, checks: impl IntoIterator<Item = Check>) -> Option<Vec<Check>> {
        checks.into_iter().try_for_each(|check| self.push(check))?;
        Some(self.ordered)
    }

    fn push(&mut self, check: Check) -> Option<()> {
        self.read_all(&check.condition)?;
        self.ordered.push(Check { in_loop: Some(self.graph.id.index()), ..check });
        Some(())
    }

    fn read_all(&mut self, term: &Term) -> Option<()> {
        match term {
            Term::Constant(_) => Some(()),
            &Term::Value { value, .. } => self.read(value),
            Term::Outsider(_) => None,
            Term::Apply(_, operands) => operands.iter().try_for_each(|operand| self.read_all(operand)),
        }
    }

    fn read(&mut self, load: ValueId) -> Option<()> {
        let StatementGraph { function, flow, id, .. } = *self.graph;
        if function[load].block.is_none_or(|block| !flow.contains(id, block)) {
            return Some(());
        }
        if let Some(&known) = self.safe.get(&load) {
            return known.then_some(());
        }
        self.safe.insert(load, false);
        let pointer = self.origin(load)?.location.pointer?;
        // A phi is taken as it starts, which only one in a header does in a known way.
        let address = slices::slice(self.graph, [pointer], |op| !matches!(op, Op::Load(_) | Op::Phi(_)));
        // The core believes a `!range`, which a load that does not run need not keep.
        let is_there =
            self.is_dereferenceable(load) && function[load].op.access().is_some_and(|own| own.range.is_none());
        for &part in &address {
            match &function[part].op {
                Op::Load(_) if self.is_as_on_entry(part) => self.read(part)?,
                Op::Phi(_) if function[part].block == Some(flow[id].header) => {}
                op => cannot_trap(op).then_some(())?,
            }
        }
        if !is_there {
            self.reach(load)?;
        }
        self.safe.insert(load, true);
        Some(())
    }

    fn origin(&self, load: ValueId) -> Option<&'l Site> {
        origin(self.all, self.graph, load).map(|site| &self.all.sites.all[site])
    }

    /// The writes in the loop that may meet a site.
    fn writers(&self, own: &Site) -> impl Iterator<Item = usize> {
        let meets = move |&other: &usize| {
            let mut writes = self.all.sites.of(other).iter().filter(|site| site.writes());
            writes.any(|write| self.all.aliasing.alias(write, own).is_some())
                && !self.graph.analysis.between(other, own.access).is_empty()
        };
        self.graph.accesses.iter().copied().filter(meets)
    }

    fn is_dereferenceable(&self, load: ValueId) -> bool {
        let fits = |footprint: &Footprint| {
            let depan_scev::Kind::Unknown(base) = *self.scev.expr(footprint.address.base()).kind() else { return None };
            let end = footprint.address.offset().as_constant()?.to_u64()?.checked_add(footprint.constant_size()?)?;
            Some(end <= dereferenceable_bytes(&self.all.names, base))
        };
        self.origin(load).and_then(|site| fits(site.footprint.as_ref()?)) == Some(true)
    }

    /// Whether a load reads in the first iteration what it would read on entry, whatever the checks say.
    fn is_as_on_entry(&mut self, load: ValueId) -> bool {
        let (layout, Some(own)) = (&self.all.layout, self.origin(load)) else { return false };
        let comes_later = |writer: usize| layout.place(own.access).order < layout.place(writer).order;
        if self.fixed.contains(&load) {
            return self.writers(own).all(comes_later);
        }
        self.scev.expression(load).is_some_and(|expr| self.scev.is_invariant(expr, self.graph.id))
    }

    /// Adds the checks under which the first iteration gets as far as a load.
    fn reach(&mut self, load: ValueId) -> Option<()> {
        let StatementGraph { function, flow, .. } = *self.graph;
        let block = function[load].block?;
        let nest: Vec<LoopId> = flow.nest_of(block)[self.graph.level()..].to_vec();
        for (at, &id) in nest.iter().enumerate() {
            let (goal, forks) = self.forks_before(nest.get(at + 1).map_or(block, |&inner| flow[inner].header), id)?;
            let count = self.scev.trip_count(id);
            for &(exiting, count) in count.exits.iter().filter(|exit| !flow.dominates(goal, exit.0)) {
                self.tests_as_on_entry(function.terminator(exiting)).then_some(())?;
                if count != ExitCount::Never {
                    let entry = self.scev.context_before_loop(id);
                    let margin = self.scev.integer_of(count.exact()?, Sign::Unsigned, &entry) - 1;
                    self.require(margin)?;
                }
            }
            for (condition, truth) in forks {
                self.tests_as_on_entry(condition).then_some(())?;
                let premise = premises::invariant_test(self.scev, self.graph, condition, truth)?;
                if !premise.is_known(self.scev, self.graph)? {
                    let check = premise.check(self.scev, &self.all.names)?;
                    self.push(check)?;
                }
            }
        }
        Some(())
    }

    /// The nearest block before `block` that runs in every iteration of a loop, and the tests that lead on from there.
    fn forks_before(&self, mut block: BlockId, id: LoopId) -> Option<(BlockId, Vec<(ValueId, bool)>)> {
        let (function, flow, mut forks) = (self.graph.function, self.graph.flow, Vec::new());
        while !flow[id].latches.iter().all(|&latch| flow.dominates(block, latch)) {
            let entries = flow.predecessors(block).iter().filter(|&&from| !flow.dominates(block, from));
            let &from = entries.exactly_one().ok().filter(|&&from| flow.loop_of(from) == Some(id))?;
            match function[function.terminator(from)].op {
                Op::Branch { condition, if_true, .. } => forks.insert(0, (condition, if_true == block)),
                Op::Jump(_) => {}
                _ => return None,
            }
            block = from;
        }
        Some((block, forks))
    }

    fn tests_as_on_entry(&mut self, test: ValueId) -> bool {
        let (function, parts) = (self.graph.function, slices::slice(self.graph, [test], |_| true));
        parts.into_iter().filter(|&part| matches!(function[part].op, Op::Load(_))).all(|load| self.is_as_on_entry(load))
    }

    /// Adds the check that a margin is not negative in the first iteration.
    fn require(&mut self, margin: Poly) -> Option<()> {
        let id = self.graph.id;
        let margin = margin.substitute(|symbol| symbol.as_counter().map(|_| Poly::default()));
        let entry = self.scev.context_before_loop(id);
        if self.scev.is_invariant_poly(&margin, id) && self.scev.implies(&entry, &margin) {
            return Some(());
        }
        let is_hopeless = self.scev.is_invariant_poly(&margin, id) && self.scev.implies(&entry, &(-&margin - 1));
        let condition = Entry { scev: self.scev, id }.nonnegative(&margin).filter(|_| !is_hopeless)?;
        self.push(self.all.names.check(CheckKind::Entered, id, condition))
    }
}
