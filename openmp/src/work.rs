//! How much work a loop is. The estimate only guides choices: a wrong one costs time, and never changes a result.

use std::collections::BTreeMap;

use depan_ir::{BinaryOp, ControlFlow, FloatOp, Function, GlobalId, LoopId, Module, Op, ValueId, calls};
use depan_scev::{Context, Definition, End, Poly, Scev, Sign, Symbol};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::code::is_marker;

/// The guess for a count that is known only at run time, where loops are compared.
const USUAL_COUNT: f64 = 100.0;

/// The guess where too high a one would start threads in vain: in a callee, and for a count that no test can read.
pub(crate) const MODEST_COUNT: f64 = 10.0;

/// A count that is known to be at most this is taken to be that.
const SMALL_BOUND: f64 = 16.0;

/// In operations such as an addition or a load.
const DIVISION: f64 = 8.0;
const LIBRARY_CALL: f64 = 30.0;

/// By a product of values, its factor.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Approximation(pub BTreeMap<Vec<ValueId>, f64>);

impl Approximation {
    fn of(values: &[ValueId], factor: f64) -> Self {
        Self(BTreeMap::from([(values.to_vec(), factor)]))
    }

    fn plus(mut self, other: Self) -> Self {
        for (values, factor) in other.0 {
            *self.0.entry(values).or_default() += factor;
        }
        self.0.retain(|_, factor| *factor != 0.0);
        self
    }

    fn times(&self, other: &Self) -> Self {
        let products = itertools::iproduct!(&self.0, &other.0).map(|((left, own), (right, others))| {
            Self::of(&left.iter().chain(right).copied().sorted().collect_vec(), own * others)
        });
        products.fold(Self::default(), Self::plus)
    }

    fn scaled(&self, factor: f64) -> Self {
        self.times(&Self::of(&[], factor))
    }

    fn at(&self, each_value: f64) -> f64 {
        self.0.iter().map(|(values, factor)| factor * each_value.powi(values.len() as i32)).sum()
    }

    fn is_constant(&self) -> bool {
        self.0.keys().all(Vec::is_empty)
    }
}

/// The number of iterations of a loop, where that is no constant.
#[derive(Clone, Debug)]
pub(crate) struct Size {
    pub of: LoopId,
    /// In values from before the nest, and on average if it changes there.
    pub count: Option<Approximation>,
    pub most: f64,
}

impl Size {
    pub fn guess(&self, usual: f64) -> f64 {
        self.most.min(usual)
    }

    fn is_like(&self, other: &Size) -> bool {
        self.of == other.of || self.count.is_some() && self.count == other.count
    }
}

/// Some operations, which run as often as the product of some sizes says.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub operations: f64,
    pub sizes: Vec<Size>,
}

impl Part {
    pub fn guess(&self, usual: f64) -> f64 {
        self.sizes.iter().fold(self.operations, |total, size| total * size.guess(usual))
    }
}

/// The work of one entry to a loop.
#[derive(Clone, Debug)]
pub(crate) struct Work {
    parts: Vec<Part>,
    /// The number of the loop's own iterations, if that is a constant.
    pub constant_count: Option<f64>,
    /// Whether the count of an inner loop changes with the loop's own counter.
    pub is_triangular: bool,
}

impl Work {
    pub fn usual(&self) -> f64 {
        self.guess(USUAL_COUNT)
    }

    /// It is infinite if nothing bounds a count.
    pub fn most(&self) -> f64 {
        self.guess(f64::INFINITY)
    }

    pub fn guess(&self, usual: f64) -> f64 {
        self.parts.iter().map(|part| part.guess(usual)).sum()
    }

    pub fn largest_part(&self) -> &Part {
        let largest = self.parts.iter().max_by(|a, b| a.guess(USUAL_COUNT).total_cmp(&b.guess(USUAL_COUNT)));
        largest.expect("the loop's own instructions are a part")
    }
}

/// Estimates the work of the loops of one module.
pub struct Estimator<'m> {
    module: &'m Module<'m>,
    of_callees: FxHashMap<GlobalId, f64>,
}

impl<'m> Estimator<'m> {
    /// For the loops of this module.
    pub fn new(module: &'m Module<'m>) -> Self {
        Self { module, of_callees: FxHashMap::default() }
    }

    /// The operations of one entry to a loop, those of its callees included, if each count that is not known is 100.
    pub fn operations(&mut self, scev: &mut Scev<'_>, id: LoopId) -> f64 {
        self.work(scev, id).usual()
    }

    pub(crate) fn work(&mut self, scev: &mut Scev<'_>, id: LoopId) -> Work {
        let mut nest = Nest { outermost: id, counts: FxHashMap::default(), is_triangular: false };
        let parts = self.parts(scev, &mut nest, id);
        let constant_count = nest.counts.get(&id).filter(|count| count.is_constant()).map(|count| count.at(0.0));
        Work { parts, constant_count, is_triangular: nest.is_triangular }
    }

    fn parts(&mut self, scev: &mut Scev<'_>, nest: &mut Nest, id: LoopId) -> Vec<Part> {
        let (function, flow) = (scev.function(), scev.flow());
        let size = nest.size(scev, id);
        // Each iteration also counts and tests.
        let mut parts = vec![Part { operations: 1.0 + self.of_blocks(function, flow, Some(id)), sizes: Vec::new() }];
        for &child in &flow[id].children {
            for inner in self.parts(scev, nest, child) {
                let is_like = |part: &&mut Part| {
                    part.sizes.len() == inner.sizes.len()
                        && part.sizes.iter().zip(&inner.sizes).all(|(a, b)| a.is_like(b))
                };
                match parts.iter_mut().find(is_like) {
                    Some(part) => part.operations += inner.operations,
                    None => parts.push(inner),
                }
            }
        }
        for part in &mut parts {
            match size.count.as_ref().filter(|count| count.is_constant()) {
                Some(count) => part.operations *= count.at(0.0).max(0.0),
                None => part.sizes.insert(0, size.clone()),
            }
        }
        parts
    }

    /// The operations of the blocks whose innermost loop is this one.
    fn of_blocks(&mut self, function: &Function<'_>, flow: &ControlFlow, id: Option<LoopId>) -> f64 {
        let blocks = id.map_or(flow.reverse_post_order(), |id| flow.blocks_of(id));
        let own = blocks.iter().filter(|&&block| flow.loop_of(block) == id);
        own.flat_map(|&block| &function[block].instructions).map(|&value| self.of_instruction(function, value)).sum()
    }

    /// An optimizer removes most of the arithmetic on integers, which computes addresses.
    fn of_instruction(&mut self, function: &Function<'_>, instruction: ValueId) -> f64 {
        match &function[instruction].op {
            Op::Float { op: FloatOp::Div | FloatOp::Rem, .. } => DIVISION,
            Op::Binary { op: BinaryOp::SDiv | BinaryOp::UDiv | BinaryOp::SRem | BinaryOp::URem, .. } => DIVISION / 2.0,
            Op::Binary { .. } => 0.1,
            // A scalar, or a field of a descriptor, ends up in a register.
            op if op.access().is_some_and(|access| is_fixed_place(function, access.pointer)) => 0.1,
            Op::Load(_) | Op::Store { .. } | Op::Float { .. } => 1.0,
            Op::Call(_) if is_marker(&function[instruction]) => 0.0,
            Op::Call(call) if calls::is_memory_intrinsic(call) => 0.5,
            Op::Call(call) if matches!(call.intrinsic_family(), Some("fmuladd" | "fabs")) => 1.0,
            Op::Call(call) => {
                match function.global_called(instruction).and_then(|callee| self.module.body_of(callee)) {
                    Some(callee) => self.of_callee(callee),
                    None if call.intrinsic().is_some() => DIVISION,
                    None => LIBRARY_CALL,
                }
            }
            _ => 0.0,
        }
    }

    fn of_callee(&mut self, callee: &'m Function<'m>) -> f64 {
        if let Some(&known) = self.of_callees.get(&callee.global) {
            return known;
        }
        // This is what a recursive call finds.
        self.of_callees.insert(callee.global, LIBRARY_CALL);
        let flow = ControlFlow::new(callee);
        let mut operations = self.of_blocks(callee, &flow, None);
        if flow.loop_count() > 0 {
            let mut scev = Scev::new(self.module, callee, &flow);
            let outermost = flow.loop_ids().filter(|&id| flow[id].parent.is_none());
            operations += outermost.map(|id| self.work(&mut scev, id).guess(MODEST_COUNT)).sum::<f64>();
        }
        self.of_callees.insert(callee.global, operations);
        operations
    }
}

fn is_fixed_place(function: &Function<'_>, pointer: ValueId) -> bool {
    matches!(function[function.with_constant_offset(pointer).0].op, Op::Alloca(_) | Op::Global(_) | Op::Argument(_))
}

/// The counts of the loops in one nest.
struct Nest {
    outermost: LoopId,
    counts: FxHashMap<LoopId, Approximation>,
    is_triangular: bool,
}

impl Nest {
    /// Those of the loops around it have been asked for.
    fn size(&mut self, scev: &mut Scev<'_>, id: LoopId) -> Size {
        let (function, flow) = (scev.function(), scev.flow());
        let most = scev.constant_max_count(id).and_then(|most| most.to_i64()).filter(|&most| most < 1 << 30);
        let most = most.map_or(f64::INFINITY, |most| most as f64);
        // There the loop is known to have an iteration.
        let context = scev.context_at(function.terminator(flow[id].latches[0]));
        let exact = scev.trip_count(id).total.exact().map(|count| scev.integer_of(count, Sign::Unsigned, &context));
        let count = exact.as_ref().and_then(|exact| self.approximate(scev, exact, &context));
        let is_constant = exact.is_some_and(|exact| exact.as_constant().is_some());
        let count = match count {
            _ if most <= SMALL_BOUND => Some(Approximation::of(&[], most)),
            Some(count) if count.is_constant() && !is_constant && count.at(0.0) < 1.0 => None,
            count => count,
        };
        self.counts.extend(count.clone().map(|count| (id, count)));
        Size { of: id, count, most }
    }

    fn approximate(&mut self, scev: &mut Scev<'_>, poly: &Poly, context: &Context) -> Option<Approximation> {
        let mut sum = Approximation::default();
        for (symbols, coefficient) in poly.all_terms() {
            let mut product = Approximation::of(&[], coefficient.to_i64()? as f64);
            for &symbol in symbols.iter() {
                product = product.times(&self.of_symbol(scev, symbol, context)?);
            }
            sum = sum.plus(product);
        }
        Some(sum)
    }

    fn of_symbol(&mut self, scev: &mut Scev<'_>, symbol: Symbol, context: &Context) -> Option<Approximation> {
        match scev.definition(symbol).clone() {
            Definition::Counter(id) if scev.flow().encloses(self.outermost, id) => {
                self.is_triangular |= id == self.outermost;
                Some(self.counts.get(&id)?.scaled(0.5))
            }
            Definition::Counter(id) => self.by_variable(scev, id, context),
            Definition::Value(value, _) => {
                scev.is_invariant_symbol(symbol, self.outermost).then(|| Approximation::of(&[value], 1.0))
            }
            Definition::Wrap { value, .. } => self.approximate(scev, &value, context),
            Definition::Quotient(dividend, divisor) => {
                let divisor = divisor.as_constant()?.to_i64().filter(|&divisor| divisor < 1 << 30)?;
                Some(self.approximate(scev, &dividend, context)?.scaled(1.0 / divisor as f64))
            }
            Definition::Extremum(end, first, second) => {
                let (first, second) =
                    (self.approximate(scev, &first, context)?, self.approximate(scev, &second, context)?);
                let is_first_larger = first.at(USUAL_COUNT) > second.at(USUAL_COUNT);
                Some(if is_first_larger == (end == End::Max) { first } else { second })
            }
            _ => None,
        }
    }

    /// The number of an outer loop's iteration, in terms of that loop's variable.
    fn by_variable(&mut self, scev: &mut Scev<'_>, id: LoopId, context: &Context) -> Option<Approximation> {
        let function = scev.function();
        let header = &function[scev.flow()[id].header].instructions;
        let mut named_phis =
            header.iter().filter(|&&phi| matches!(function[phi].op, Op::Phi(_)) && function.source_name(phi).is_some());
        named_phis.find_map(|&phi| {
            let (step, start) = scev.integer_value(phi, Sign::Signed, context)?.split(Symbol::counter(id));
            let step = step.as_constant()?.to_i64().filter(|&step| step != 0)?;
            let start = self.approximate(scev, &start, context)?;
            Some(Approximation::of(&[phi], 1.0).plus(start.scaled(-1.0)).scaled(1.0 / step as f64))
        })
    }
}
