//! How many cycles a schedule may take on one entry. It is a guess, good enough to rank the schedules of one nest.
//!
//! An iteration of an innermost loop takes the longer of two times: that to issue its instructions, in vectors if LLVM can be
//! expected to make them, and that of its longest [recurrence](super::recurrences). To this comes the time to fetch the lines
//! that the loop around it has not just used. Lanes share whatever does not move with them.

use std::collections::BTreeMap;

use depan::transform::{
    Axis, Computation, Condition, Loop, Motion, Nest, Node, Operand, Role, Schedule, StatementId, Stride, TileId,
    TileKind, Unknown, VariableId,
};
use depan_ir::{BinaryOp, ControlFlow, FloatOp, Function, LoopId, Op, Type, ValueId};

use super::recurrences::carried_by;
use crate::listing::Listing;

/// What a loop is taken to have, unless it is known to have fewer.
pub(super) const USUAL_ITERATIONS: f64 = 200.0;

/// A loop of at most this many iterations is unrolled, and so overlaps with the next entry to it and finds its lines in the cache.
const UNROLLED_ITERATIONS: f64 = 16.0;

/// The cycles to issue one instruction, on a scalar or on a vector.
const OPERATION: f64 = 0.35;
const DIVISION: f64 = 4.5;
const LIBRARY_CALL: f64 = 30.0;
const LOAD: f64 = 0.4;
const STORE: f64 = 0.7;

/// The cycles to move one element into or out of a vector.
const SHUFFLE: f64 = 0.6;

/// The cycles to enter a loop, and to enter one in vectors and finish its tail.
const SCALAR_ENTRY: f64 = 5.0;
const VECTOR_ENTRY: f64 = 20.0;

/// The cycles to fetch one byte of a row, a line that no prefetcher foresees, and one that the iteration before has used.
const STREAMED_BYTE: f64 = 0.05;
const LONE_LINE: f64 = 2.0;
const RECENT_LINE: f64 = 0.2;
const LINE_BYTES: u64 = 64;

/// What a branch in a loop multiplies its instructions by.
const BRANCH_PENALTY: f64 = 1.5;

/// What a test multiplies the time of an innermost loop by, if the original skips a whole loop by it. Its author expects that to be
/// common. A loop that holds another is never run where the original skips it.
const SUNK_TEST_PENALTY: f64 = 8.0;

/// Beyond this many addresses that move in a loop, each costs a load.
const ADDRESS_REGISTERS: f64 = 12.0;

/// The code that is judged, and the processor that it is for.
#[derive(Clone, Copy)]
pub(super) struct CostContext<'m, 's> {
    function: &'m Function<'s>,
    flow: &'m ControlFlow,
    vector_bytes: u64,
}

impl<'m, 's> CostContext<'m, 's> {
    pub fn of(listing: &'m Listing<'m, 's>) -> Self {
        Self {
            function: listing.function,
            flow: &listing.flow,
            vector_bytes: if listing.source.has_feature("+avx") { 32 } else { 16 },
        }
    }
}

/// The iterations of one entry to a loop.
pub(super) fn iterations(nest: &Nest, id: LoopId) -> f64 {
    nest.most_iterations.get(&id).map_or(USUAL_ITERATIONS, |&most| USUAL_ITERATIONS.min(most as f64))
}

pub(super) fn cycles(context: CostContext<'_, '_>, nest: &Nest, schedule: &Schedule) -> f64 {
    Model { context, nest, schedule }.sequence(&schedule.tree, &mut Vec::new())
}

#[derive(Clone, Copy)]
struct Model<'m, 's> {
    context: CostContext<'m, 's>,
    nest: &'m Nest,
    schedule: &'m Schedule,
}

/// What one iteration of an innermost loop does, in all its lanes.
#[derive(Default)]
struct Iteration {
    /// The cycles to issue its arithmetic, on scalars.
    arithmetic: f64,
    /// The bytes of the widest element.
    widest: u64,
    /// By what is touched and whether it is written, so that a repeated access counts once.
    accesses: BTreeMap<(Touched, bool), Walk>,
    /// The accesses that it is spared where LLVM can keep an element in a register.
    repeated_accesses: f64,
    has_branch: bool,
    has_sunk_test: bool,
    stays_scalar: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Touched {
    Memory { stream: usize, offset: i64 },
    Slots(VariableId),
}

/// An access that moves with an innermost loop.
#[derive(Clone, Copy)]
struct Walk {
    /// How many of its lanes have addresses of their own.
    copies: f64,
    is_contiguous: bool,
    /// The cycles to fetch what those need.
    fetch: f64,
}

impl Model<'_, '_> {
    fn sequence(self, nodes: &[Node], around: &mut Vec<Axis>) -> f64 {
        let mut total = 0.0;
        for node in nodes {
            total += match node {
                Node::Statement(id) => self.issue(*id).max(OPERATION),
                Node::Branch(branch) => self.sequence(&branch.body, around),
                Node::Loop(lp) if lp.axis.role == Role::Points && lp.is_innermost() => self.innermost(lp, around),
                Node::Loop(lp) if self.was_skipped(lp) => f64::INFINITY,
                Node::Loop(lp) => {
                    let count = self.count(lp.axis, around);
                    around.push(lp.axis);
                    let body = self.sequence(&lp.body, around);
                    around.pop();
                    count * body
                }
            };
        }
        total
    }

    /// The iterations of one entry to a loop of the tree.
    fn count(self, axis: Axis, around: &[Axis]) -> f64 {
        let tile_size = |axis: &Axis| {
            if let Role::Tiles(tile) = axis.role { Some(self.schedule.tiles[tile].size as f64) } else { None }
        };
        let outer_tiles = around.iter().filter(|outer| outer.of == axis.of).filter_map(tile_size);
        let length = outer_tiles.fold(iterations(self.nest, axis.of), f64::min);
        tile_size(&axis).map_or(length, |size| if size > length { 1.0 } else { length / size })
    }

    fn innermost(self, lp: &Loop, around: &[Axis]) -> f64 {
        let count = self.count(lp.axis, around);
        let is_short = count <= UNROLLED_ITERATIONS;
        let carried = carried_by(self.context.function, self.schedule, lp);
        let mut iteration = Iteration { widest: 1, ..Iteration::default() };
        self.gather(&lp.body, Position { lp, parent: around.last().map(|axis| axis.of), lanes: &[] }, &mut iteration);

        let width = (self.context.vector_bytes / iteration.widest).max(1) as f64;
        let addresses: f64 = iteration.streams().map(|walk| walk.copies).sum();
        let spills = (addresses - ADDRESS_REGISTERS).max(0.0) * LOAD;
        // LLVM unrolls a loop of vectors until its counting takes no time.
        let (mut in_scalars, mut in_vectors) =
            (iteration.arithmetic + spills + OPERATION, (iteration.arithmetic + spills) / width);
        for (&(_, writes), walk) in &iteration.accesses {
            let each = if writes { STORE } else { LOAD };
            in_scalars += walk.copies * each;
            in_vectors += walk.copies * if walk.is_contiguous { each / width } else { each + SHUFFLE };
        }
        if carried.is_irregular {
            in_scalars += iteration.repeated_accesses * STORE;
        }
        let penalty = if iteration.has_branch { BRANCH_PENALTY } else { 1.0 };
        let fetch: f64 = if is_short { 0.0 } else { iteration.streams().map(|walk| walk.fetch).sum() };
        let latency = if is_short { 0.0 } else { carried.latency };
        let scalar = count * ((in_scalars * penalty).max(latency) + fetch) + if is_short { 0.0 } else { SCALAR_ENTRY };
        let vector = count * (in_vectors * penalty + fetch) + if is_short { 0.0 } else { VECTOR_ENTRY };
        let has_vectors = !carried.prevents_vectors && !iteration.stays_scalar && count >= width;
        let cycles = if has_vectors { scalar.min(vector) } else { scalar };

        // Where the lanes start or end at different indices, some iterations run in scalars with a test for each lane.
        let ragged_ends: f64 = ragged_jams(self.schedule, lp).map(|lanes| lanes - 1.0).sum();
        let ragged = ragged_ends * (in_scalars * BRANCH_PENALTY).max(latency);
        (cycles + ragged) * if iteration.has_sunk_test { SUNK_TEST_PENALTY } else { 1.0 }
    }

    fn gather(self, nodes: &[Node], position: Position<'_>, iteration: &mut Iteration) {
        for node in nodes {
            match node {
                Node::Statement(id) => self.add_statement(*id, position, iteration),
                Node::Branch(branch) => {
                    let lp = position.lp;
                    let is_cut_away = match &branch.condition {
                        Condition::Index(sum, _) => lp.cuts.contains(sum) || !sum.mentions(Unknown::Index(lp.axis.of)),
                        test => self.schedule.tests_of_lanes(lp).contains(test),
                    };
                    iteration.has_sunk_test |= !is_cut_away && self.outer_home_of(&branch.condition).is_some();
                    iteration.has_branch |= !is_cut_away;
                    // With a test for each lane, the lanes share nothing.
                    iteration.stays_scalar |= !is_cut_away && !position.lanes.is_empty();
                    self.gather(&branch.body, position, iteration);
                }
                Node::Loop(inner) => {
                    let size = if let Role::Lanes(tile) = inner.axis.role { self.schedule.tiles[tile].size } else { 1 };
                    let lanes = [position.lanes, &[(inner.axis.of, size as f64)]].concat();
                    self.gather(&inner.body, Position { lanes: &lanes, ..position }, iteration);
                }
            }
        }
    }

    /// The value that a condition tests, and the loop that the original computes it in, if that is of the nest and holds another.
    fn outer_home_of(self, condition: &Condition) -> Option<(ValueId, LoopId)> {
        let CostContext { function, flow, .. } = self.context;
        let tested = match *condition {
            Condition::Value(Operand::Variable(variable), _) => self.schedule.variables[variable].holds?,
            Condition::Value(Operand::Value(value), _) => value,
            _ => return None,
        };
        let home = flow.loop_of(function[tested].block?)?;
        (self.nest.ranges.contains_key(&home) && !flow[home].children.is_empty()).then_some((tested, home))
    }

    /// Whether a loop holds a test by which the original skips it.
    fn was_skipped(self, lp: &Loop) -> bool {
        let CostContext { function, flow, .. } = self.context;
        let skips = |(tested, home): (ValueId, LoopId)| {
            let mut ends = flow.blocks_of(lp.axis.of).iter().map(|&block| &function[function.terminator(block)].op);
            std::iter::successors(flow[lp.axis.of].parent, |&outer| flow[outer].parent).any(|outer| outer == home)
                && !ends.any(|end| matches!(*end, Op::Branch { condition, .. } if condition == tested))
        };
        let is_sunk = |node: &Node| matches!(node, Node::Branch(branch) if self.outer_home_of(&branch.condition).is_some_and(skips));
        !matches!(lp.axis.role, Role::Lanes(_)) && lp.body.iter().flat_map(Node::descendants).any(is_sunk)
    }

    fn add_statement(self, id: StatementId, position: Position<'_>, iteration: &mut Iteration) {
        let statement = &self.schedule.statements[id];
        let own_loop = position.lp.axis.of;
        for (variable, writes) in
            statement.reads().map(|read| (read, false)).chain(statement.target.map(|target| (target, true)))
        {
            if self.schedule.has_slot_for(variable, own_loop) {
                let copies = position.copies(|lanes_of| self.schedule.has_slot_for(variable, lanes_of));
                iteration
                    .accesses
                    .insert((Touched::Slots(variable), writes), Walk { copies, is_contiguous: true, fetch: 0.0 });
            }
            let ty = self.schedule.variables[variable].ty;
            iteration.stays_scalar |= matches!(ty, Type::Vector { .. } | Type::Aggregate);
            if !matches!(ty, Type::Ptr(_)) {
                iteration.widest = iteration.widest.max(self.schedule.variables[variable].bytes());
            }
        }
        let motion = statement.computation.instruction().and_then(|instruction| self.nest.motions.get(&instruction));
        match motion {
            Some(motion @ Motion { bytes: Some(bytes @ ..=LINE_BYTES), .. }) => {
                let stride = if self.has_expanded_address(id, position.lp) {
                    Stride::Irregular
                } else {
                    motion.stride(own_loop)
                };
                iteration.repeated_accesses += position.copies(|_| true);
                if stride != Stride::Bytes(0) {
                    let (touched, walk) = (
                        Touched::Memory { stream: motion.stream, offset: motion.offset },
                        walk(motion, stride, *bytes, position),
                    );
                    iteration.accesses.insert((touched, statement.writes_memory), walk);
                    iteration.repeated_accesses -= walk.copies;
                    iteration.widest = iteration.widest.max(*bytes);
                }
            }
            _ => {
                let cycles = self.issue(id);
                iteration.arithmetic += position.copies(|_| true) * cycles;
                iteration.stays_scalar |= cycles >= LIBRARY_CALL;
            }
        }
    }

    /// Whether an access gets its address through slots, which hide from LLVM how it moves.
    fn has_expanded_address(self, access: StatementId, lp: &Loop) -> bool {
        let computation = &self.schedule.statements[access].computation;
        let original = computation.instruction().and_then(|own| self.context.function[own].op.access());
        let pointer = original.and_then(|access| computation.pointer(access.pointer));
        let mut needed = Vec::from_iter(pointer.and_then(Operand::variable));
        let statements: Vec<_> =
            lp.body.iter().flat_map(Node::statements).map(|id| &self.schedule.statements[id]).collect();
        for statement in statements.into_iter().rev() {
            if statement.target.is_some_and(|target| needed.contains(&target)) {
                needed.extend(statement.reads());
            }
        }
        needed.into_iter().any(|variable| self.schedule.has_slot_for(variable, lp.axis.of))
    }

    /// The cycles to issue a statement once, on scalars.
    fn issue(self, id: StatementId) -> f64 {
        let Computation::Instruction { instruction, .. } = self.schedule.statements[id].computation else { return 0.0 };
        match &self.context.function[instruction].op {
            Op::Gep { .. } | Op::Freeze(_) => 0.0,
            Op::Float { op: FloatOp::Div, .. } => DIVISION,
            Op::Float { op: FloatOp::Rem, .. } => LIBRARY_CALL,
            Op::Binary { op: BinaryOp::SDiv | BinaryOp::UDiv | BinaryOp::SRem | BinaryOp::URem, .. } => DIVISION,
            Op::Call(call) => match call.intrinsic_family() {
                Some("sqrt") => DIVISION,
                Some(family) if SIMPLE_INTRINSICS.split(' ').any(|simple| simple == family) => OPERATION,
                _ => LIBRARY_CALL,
            },
            _ => OPERATION,
        }
    }
}

/// The number of lanes of each jam that a loop holds and whose index its bounds follow.
fn ragged_jams(schedule: &Schedule, lp: &Loop) -> impl Iterator<Item = f64> {
    let is_followed = |tile: &TileId| lp.cuts.iter().any(|cut| cut.mentions(Unknown::Origin(*tile)));
    schedule
        .tiles
        .keys()
        .filter(is_followed)
        .filter(|&tile| schedule.tiles[tile].kind == TileKind::Jam)
        .map(|tile| schedule.tiles[tile].size as f64)
}

/// The intrinsics that are an instruction or two, on vectors too.
const SIMPLE_INTRINSICS: &str = "fmuladd fma fabs copysign minnum maxnum minimum maximum floor ceil trunc rint nearbyint abs smin smax \
    umin umax fshl fshr bswap sadd.sat ssub.sat uadd.sat usub.sat";

impl Iteration {
    /// One access for each row that it walks along.
    fn streams(&self) -> impl Iterator<Item = Walk> {
        let row_of = |touched: Touched| {
            if let Touched::Memory { stream, .. } = touched { Touched::Memory { stream, offset: 0 } } else { touched }
        };
        self.accesses
            .iter()
            .map(|(&(touched, _), &walk)| (row_of(touched), walk))
            .collect::<BTreeMap<_, _>>()
            .into_values()
    }
}

/// Where a statement is in an innermost loop.
#[derive(Clone, Copy)]
struct Position<'p> {
    lp: &'p Loop,
    /// The loop directly around that one.
    parent: Option<LoopId>,
    /// The jammed loops around the statement, each with its number of lanes.
    lanes: &'p [(LoopId, f64)],
}

impl Position<'_> {
    /// How many lanes differ in the loops that `matter`.
    fn copies(self, matter: impl Fn(LoopId) -> bool) -> f64 {
        self.lanes.iter().filter(|&&(id, _)| matter(id)).map(|&(_, count)| count).product()
    }
}

fn walk(motion: &Motion, stride: Stride, bytes: u64, position: Position<'_>) -> Walk {
    let within_line = |stride| {
        if let Stride::Bytes(step) = stride {
            Some(step.unsigned_abs()).filter(|&step| step < LINE_BYTES)
        } else {
            None
        }
    };
    let copies = position.copies(|id| motion.stride(id) != Stride::Bytes(0));
    let rows = position.copies(|id| within_line(motion.stride(id)).is_none());
    // A row that the loop around keeps to, or only slides along, is still in the cache.
    let outer_stride =
        position.parent.filter(|&parent| parent != position.lp.axis.of).map(|parent| motion.stride(parent));
    let fetch = match within_line(stride) {
        Some(_) if outer_stride.and_then(within_line).is_some() => 0.0,
        Some(step) => step as f64 * STREAMED_BYTE,
        None if outer_stride == Some(Stride::Bytes(0)) => RECENT_LINE,
        None => LONE_LINE,
    };
    Walk { copies, is_contiguous: within_line(stride) == Some(bytes), fetch: rows * fetch }
}
