//! Whether a given iteration runs a given instruction, found by evaluating the branches on the way.
//!
//! The graph's edges ignore a condition that is not affine, so evidence from them is put to this test first.

use depan::Witness;
use depan_ir::{BinaryOp, BlockId, LoopId, Op, Predicate, Type, ValueId};
use depan_scev::{Definition, End, Int, Poly, Scev, Sign, Symbol};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::guards;
use super::holding;
use super::sharing::Sharing;
use super::site::{Level, Site};
use crate::code::LoopCode;

/// What is tried for the sizes and flags that nothing fixes.
pub(super) const FREE_VALUES: [i64; 3] = [1000, 0, 1];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reached {
    /// It does not, or that cannot be told.
    NotShown,
    /// It does if some data equals something, which may be so in only one iteration.
    IfEqual,
    /// It does for some data.
    ForSomeData,
    Surely,
}

/// What is known of a branch.
enum Decision {
    Takes(BlockId),
    /// With the most that can then be said of what comes after one of its ways.
    Open(Reached),
}

/// One iteration, in one run.
#[derive(Clone, Default)]
pub(super) struct Instance {
    values: FxHashMap<ValueId, Int>,
    iterations: FxHashMap<LoopId, Int>,
    /// The value of each invariant that `values` lacks.
    free_value: Option<i64>,
}

impl Instance {
    pub fn numbered(id: LoopId, number: i64, free_value: i64) -> Self {
        Self::at(&[(id, number)], free_value)
    }

    pub fn at(numbers: &[(LoopId, i64)], free_value: i64) -> Self {
        let iterations = numbers.iter().map(|&(id, number)| (id, number.into())).collect();
        Self { values: FxHashMap::default(), iterations, free_value: Some(free_value) }
    }

    /// The source and the sink of a witness, whose accesses are in these blocks.
    pub fn of_witness(scev: &Scev<'_>, witness: &Witness, blocks: [BlockId; 2], free_value: i64) -> [Self; 2] {
        [(blocks[0], &witness.source_iteration), (blocks[1], &witness.sink_iteration)].map(|(block, numbers)| Self {
            values: witness.values.iter().cloned().collect(),
            iterations: scev.flow().nest_of(block).into_iter().zip(numbers.iter().cloned()).collect(),
            free_value: Some(free_value),
        })
    }
}

/// Evaluates the code of one loop.
pub(super) struct Runner<'r, 'c, 's> {
    site: &'r Site<'r, 'c, 's>,
    code: &'r LoopCode<'c, 's>,
    may_know_thread: bool,
    is_fatal: Vec<bool>,
    /// The integers that have been asked for, each with its sign.
    polys: FxHashMap<(ValueId, bool), Option<Poly>>,
}

impl<'r, 'c, 's> Runner<'r, 'c, 's> {
    pub fn new(site: &'r Site<'r, 'c, 's>) -> Self {
        let code = site.code();
        let is_fatal = code.module.fatal_blocks(code.function);
        Self { site, code, may_know_thread: guards::may_know_thread(site), is_fatal, polys: FxHashMap::default() }
    }

    pub fn may_know_thread(&self) -> bool {
        self.may_know_thread
    }

    /// Whether an offset has a term that the threads compute, and so perhaps from their numbers.
    pub fn may_differ_by_thread(&self, scev: &Scev<'_>, offset: &Poly) -> bool {
        let is_same_for_all = |symbol: Symbol| match *scev.definition(symbol) {
            Definition::Value(value, _) => self.is_same_for_all(value),
            _ => symbol.as_counter().is_some(),
        };
        self.may_know_thread && !scev.leaves(offset).all(is_same_for_all)
    }

    /// `i = 4`, or where that depends on more than constants, `iteration 4`, which counts from 0.
    pub fn describe(&mut self, scev: &mut Scev<'_>, instance: &Instance) -> String {
        let of_level = |Level { names, header }: &Level<'_, '_, '_>| {
            let number = instance.iterations.get(&names.code.id)?;
            let context = scev.context_at(header.comparison);
            let counter = Symbol::counter(names.code.id);
            let value = scev.integer_value(header.counter, Sign::Signed, &context);
            let value = value.and_then(|poly| poly.evaluate(|symbol| (symbol == counter).then(|| number.clone())));
            let name = &names.statement.counter;
            Some(value.map_or_else(|| format!("iteration {number} of `{name}`"), |value| format!("`{name} = {value}`")))
        };
        self.site.levels.iter().filter_map(of_level).join(", ")
    }

    pub fn reaches(&mut self, scev: &mut Scev<'_>, instruction: ValueId, instance: &Instance) -> Reached {
        let LoopCode { function, flow, id, .. } = *self.code;
        let Some(target) = function[instruction].block else { return Reached::NotShown };
        let (mut pending, mut seen) = (vec![flow[id].header], FxHashSet::from_iter([flow[id].header]));
        let (mut is_met, mut may_be_missed, mut by_chance) = (false, false, Reached::ForSomeData);
        while let Some(block) = pending.pop() {
            if block == target {
                is_met = true;
                continue;
            }
            let mut ways =
                flow.successors(block).iter().copied().filter(|way| !self.is_fatal[way.index()]).collect_vec();
            // It does not matter how a loop beside the target runs.
            if let Some(own) = flow.loop_of(block).filter(|&own| ways.len() > 1 && flow.contains(own, target)) {
                match self.decide(scev, own, block, target, instance) {
                    Decision::Takes(way) => ways = vec![way],
                    Decision::Open(chance) if flow.dominates(block, target) => by_chance = by_chance.min(chance),
                    Decision::Open(_) => {}
                }
            }
            for way in ways {
                let ends_iteration = flow.loop_of(way).is_some_and(|own| {
                    flow[own].header == way && flow.contains(own, block) && flow.contains(own, target)
                });
                if ends_iteration || !flow.contains(id, way) {
                    may_be_missed = true;
                } else if seen.insert(way) {
                    pending.push(way);
                }
            }
        }
        match (is_met, may_be_missed) {
            (true, false) => Reached::Surely,
            (true, true) if !self.may_know_thread => by_chance,
            _ => Reached::NotShown,
        }
    }

    /// Which way a block goes, whose innermost loop is `own`.
    fn decide(
        &mut self,
        scev: &mut Scev<'_>,
        own: LoopId,
        block: BlockId,
        target: BlockId,
        instance: &Instance,
    ) -> Decision {
        let LoopCode { function, flow, .. } = *self.code;
        let terminator = function.terminator(block);
        let Op::Branch { condition, if_true, if_false, .. } = function[terminator].op else {
            return Decision::Open(self.chance_at(scev, terminator));
        };
        let way = |holds: bool| Decision::Takes(if holds { if_true } else { if_false });
        if flow.contains(own, if_true) != flow.contains(own, if_false) && scev.trip_count(own).total.exact().is_some() {
            // A loop goes on unless its test says otherwise for any sizes.
            let for_any_sizes = Instance { free_value: None, ..instance.clone() };
            let number = instance.iterations.get(&own).cloned().unwrap_or(Int::ZERO);
            let goes_on = scev.constant_max_count(own).is_none_or(|most| number < most);
            return way(self
                .holds(scev, condition, target, &for_any_sizes)
                .unwrap_or(goes_on == flow.contains(own, if_true)));
        }
        // The `if` clause may rule out just the way to the target.
        if self.site.has_if_clause() {
            return Decision::Open(Reached::NotShown);
        }
        self.holds(scev, condition, target, instance)
            .map_or_else(|| Decision::Open(self.chance_at(scev, terminator)), way)
    }

    /// What it takes for a branch that cannot be evaluated to go the wanted way.
    fn chance_at(&self, scev: &mut Scev<'_>, terminator: ValueId) -> Reached {
        let function = self.code.function;
        let (mut pending, mut seen) = (vec![terminator], FxHashSet::default());
        let (mut has_data, mut has_equality) = (false, matches!(function[terminator].op, Op::Switch(_)));
        while let Some(value) = pending.pop() {
            let is_counted = |scev: &mut Scev<'_>| {
                scev.expression(value)
                    .is_some_and(|own| matches!(scev.expr(own).kind(), depan_scev::Kind::Recurrence(_)))
            };
            match function[value].op {
                _ if !self.code.contains(value) => {
                    has_data |= matches!(function[value].ty, Type::Float(_)) && function[value].block.is_some()
                }
                Op::Load(_) | Op::Call(_) => has_data = true,
                Op::Phi(_) if is_counted(scev) => {}
                ref op => {
                    has_equality |= matches!(op, Op::ICmp { predicate: Predicate::Eq, .. })
                        || function[value].text.contains("fcmp oeq");
                    pending.extend(op.operands().into_iter().filter(|&operand| seen.insert(operand)));
                }
            }
        }
        match (has_data, has_equality) {
            (false, _) => Reached::NotShown,
            (true, true) => Reached::IfEqual,
            (true, false) => Reached::ForSomeData,
        }
    }

    fn holds(&mut self, scev: &mut Scev<'_>, condition: ValueId, target: BlockId, instance: &Instance) -> Option<bool> {
        let function = self.code.function;
        let is_of_truth_values = |value: ValueId| function[value].ty == Type::Int(1);
        match function[condition].op {
            Op::Int(ref constant) => Some(constant.to_i64()? != 0),
            Op::Binary { op: op @ (BinaryOp::And | BinaryOp::Or | BinaryOp::Xor), lhs, rhs, .. }
                if is_of_truth_values(lhs) =>
            {
                match (op, [lhs, rhs].map(|side| self.holds(scev, side, target, instance))) {
                    (BinaryOp::Xor, [left, right]) => Some(left? != right?),
                    (_, sides) if sides.contains(&Some(op == BinaryOp::Or)) => Some(op == BinaryOp::Or),
                    (_, [left, right]) => left.and(right),
                }
            }
            Op::ICmp { predicate, lhs, rhs, .. } => {
                let is_signed = predicate.is_signed() || matches!(predicate, Predicate::Eq | Predicate::Ne);
                let [left, right] =
                    [lhs, rhs].map(|side| self.integer(scev, side, is_signed, condition, target, instance));
                let order = left?.cmp(&right?);
                Some(match predicate {
                    Predicate::Eq => order.is_eq(),
                    Predicate::Ne => order.is_ne(),
                    Predicate::Slt | Predicate::Ult => order.is_lt(),
                    Predicate::Sle | Predicate::Ule => order.is_le(),
                    Predicate::Sgt | Predicate::Ugt => order.is_gt(),
                    Predicate::Sge | Predicate::Uge => order.is_ge(),
                })
            }
            _ => Some(!self.integer(scev, condition, false, condition, target, instance)?.is_zero()),
        }
    }

    fn integer(
        &mut self,
        scev: &mut Scev<'_>,
        value: ValueId,
        is_signed: bool,
        user: ValueId,
        target: BlockId,
        instance: &Instance,
    ) -> Option<Int> {
        let (code, sign) = (self.code, if is_signed { Sign::Signed } else { Sign::Unsigned });
        let poly = self.polys.entry((value, is_signed)).or_insert_with(|| {
            let at = [value, user].into_iter().find(|&own| code.contains(own));
            let context = at.map(|at| scev.context_at(at)).unwrap_or_else(|| scev.context_before_loop(code.id));
            scev.integer_value(value, sign, &context)
        });
        let poly = poly.clone()?;
        self.evaluate(scev, &poly, target, instance)
    }

    fn evaluate(&self, scev: &mut Scev<'_>, poly: &Poly, target: BlockId, instance: &Instance) -> Option<Int> {
        poly.evaluate(|symbol| {
            let definition = scev.definition(symbol).clone();
            let mut of = |operand: &Poly| self.evaluate(scev, operand, target, instance);
            match definition {
                Definition::Counter(id) => match instance.iterations.get(&id) {
                    Some(number) => Some(number.clone()),
                    None if !self.code.flow.contains(id, target) => None,
                    None if self.code.flow.encloses(self.code.id, id) => Some(Int::ZERO),
                    None => Some(Int::from(instance.free_value?.min(2))),
                },
                Definition::Value(value, _) => self.invariant(scev, symbol, value, instance),
                Definition::Wrap { value, low, modulus } => {
                    let excess = of(&value)? - &low;
                    Some(&excess - excess.div_floor(&modulus) * modulus + low)
                }
                Definition::Quotient(dividend, divisor) => {
                    let divisor = of(&divisor).filter(Int::is_positive)?;
                    Some(of(&dividend)?.div_floor(&divisor))
                }
                Definition::Extremum(End::Min, first, second) => Some(of(&first)?.min(of(&second)?)),
                Definition::Extremum(End::Max, first, second) => Some(of(&first)?.max(of(&second)?)),
                Definition::Choice(test, first, second) => {
                    let chosen = if of(&test)?.is_negative() { second } else { first };
                    of(&chosen)
                }
                _ => None,
            }
        })
    }

    fn invariant(&self, scev: &mut Scev<'_>, symbol: Symbol, value: ValueId, instance: &Instance) -> Option<Int> {
        if !scev.is_invariant_symbol(symbol, self.code.id) || self.may_know_thread && !self.is_same_for_all(value) {
            return None;
        }
        let context = scev.context_before_loop(self.code.id);
        let [least, most] = [End::Min, End::Max].map(|end| scev.bound(&context, &symbol.into(), end));
        if let Some(known) = instance.values.get(&value) {
            return Some(known.clone());
        }
        let free = most.into_iter().fold(least.into_iter().fold(Int::from(instance.free_value?), Int::max), Int::min);
        Some(free)
    }

    fn is_same_for_all(&self, value: ValueId) -> bool {
        let is_shared =
            |pointer: ValueId| self.code.is_object(pointer) && holding::of(self.site, pointer) == Sharing::Shared;
        self.site.is_from_before_team(value)
            || matches!(&self.code.function[value].op, Op::Load(load) if is_shared(load.pointer))
    }
}
