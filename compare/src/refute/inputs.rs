//! Inputs to try: the solver's witnesses, small values, and then seeded draws that lean towards boundaries.

use depan::Witness;
use depan_interp::{Argument, Buffer, Cell, End, Fill, Input, Undefined};
use depan_ir::{Function, Module, Scalar, Type, ValueId};
use fastrand::Rng;
use itertools::Itertools;

use super::watch::Watch;

/// The first inputs give every integer one of these; the larger ones let 8-bit counters wrap.
const SMALL: [i128; 12] = [2, 3, 1, 0, 4, 5, 8, -1, 17, 33, -2, 300];
/// Buffers start at multiples of this, so moving a pointer by one keeps its alignment.
const ALIGN: i128 = 64;

/// An input, and the values that its loads should give.
#[derive(Clone, PartialEq)]
pub struct Candidate {
    pub input: Input,
    wanted: Vec<(ValueId, i128)>,
    /// Whether pointers in memory point into the first buffer rather than each into its own.
    shares: bool,
}

/// The inputs for one function.
pub struct Inputs<'a> {
    function: &'a Function<'a>,
    pointer_width: u32,
    witnesses: Vec<Vec<(ValueId, i128)>>,
    /// The integer constants of the function.
    constants: Vec<i128>,
    random: Rng,
    tried: Vec<Candidate>,
}

impl<'a> Inputs<'a> {
    pub fn new(module: &Module<'_>, function: &'a Function<'a>, witnesses: Vec<Witness>) -> Self {
        let values = |witness: Witness| {
            let integers = witness.values.into_iter().filter(|&(id, _)| matches!(function[id].ty, Type::Int(_)));
            integers.filter_map(|(id, value)| Some((id, value.to_i128()?))).collect_vec()
        };
        let constants = function.values.iter().filter_map(|value| value.op.as_int()?.to_i64().map(i128::from));
        Self {
            function,
            pointer_width: module.layout.pointer_width(0).clamp(16, 64),
            witnesses: witnesses.into_iter().map(values).unique().collect(),
            constants: constants.unique().collect(),
            random: Rng::with_seed(0),
            tried: Vec::new(),
        }
    }

    /// The input to try at this turn, unless it was tried before.
    pub fn fresh(&mut self, number: usize) -> Option<Candidate> {
        let candidate = self.candidate(number);
        let is_fresh = !self.tried.contains(&candidate);
        if is_fresh {
            self.tried.push(candidate.clone());
        }
        is_fresh.then_some(candidate)
    }

    fn candidate(&mut self, number: usize) -> Candidate {
        let plain = number.checked_sub(self.witnesses.len());
        let is_drawn = plain.is_some_and(|turn| turn >= 2 * SMALL.len());
        let usual = SMALL[plain.unwrap_or(0) / 2 % SMALL.len()];
        let shares = if is_drawn { self.random.bool() } else { plain.is_some_and(|turn| turn % 2 == 1) };
        let mut wanted = match plain {
            None => self.witnesses[number].clone(),
            // A witness leaves out values, such as the bounds of other loops, that its run needs too.
            _ if is_drawn && self.random.u8(..4) == 0 => {
                self.random.choice(&self.witnesses).cloned().unwrap_or_default()
            }
            _ => Vec::new(),
        };
        let loads = self.function.instructions().filter(|&id| self.function[id].opcode() == "load");
        for id in self.function.arguments.iter().copied().chain(loads) {
            let Type::Int(width) = self.function[id].ty else { continue };
            let is_argument = self.function[id].block.is_none();
            if wanted.iter().all(|&(given, _)| given != id) && (is_argument || is_drawn && self.random.bool()) {
                wanted.push((id, if is_drawn { self.draw(width) } else { usual }));
            }
        }

        let fills = [Fill::Zero, Fill::Below { size: 8, limit: 8 }, Fill::Below { size: 4, limit: 8 }];
        let mut input = Input::new(Vec::new(), Vec::new());
        input.globals =
            if is_drawn && self.random.bool() { fills[self.random.usize(..fills.len())] } else { Fill::Zero };
        input.seed = if input.globals == Fill::Zero { 0 } else { self.random.u64(..4) };
        for &id in &self.function.arguments {
            let argument = match (self.function[id].ty.scalar(), wanted.iter().find(|&&(given, _)| given == id)) {
                (Some(Scalar::Ptr(_)), _) => self.pointer(&mut input, shares, is_drawn),
                (Some(Scalar::Int(width)), Some(&(_, value))) => Argument::int(signed(value, width)),
                _ => Argument::int(0),
            };
            input.arguments.push(argument);
        }
        Candidate { input, wanted, shares }
    }

    fn draw(&mut self, width: u32) -> i128 {
        let near = self.random.i128(-1..=1);
        let bits = match self.random.u8(..10) {
            0..=3 => return SMALL[self.random.usize(..SMALL.len())],
            4 | 5 => return self.random.i128(-4..=20),
            6 | 7 => return self.random.choice(&self.constants).map_or(near, |constant| constant + near),
            8 => width.saturating_sub(self.random.u32(1..=4)),
            _ => self.random.u32(..width),
        };
        (1 << bits.min(126)) * self.random.choice([1, 1, -1]).unwrap_or(1) + near
    }

    /// A pointer to the middle, or now and then an end, of a buffer so large that a run hardly leaves it by accident.
    fn pointer(&mut self, input: &mut Input, shares: bool, is_drawn: bool) -> Argument {
        if !shares || input.buffers.is_empty() {
            // Each is half as large as the one before, so that all fit the address space.
            let size = ((1u64 << (self.pointer_width - 1)) >> input.buffers.len().min(12)) - 2 * ALIGN as u64;
            let size = if input.buffers.len() < 4 { size } else { size.min(1 << (self.pointer_width * 5 / 8)) };
            input.buffers.push(Buffer::new(size, input.globals));
        }
        let buffer = if shares { 0 } else { input.buffers.len() - 1 };
        let shift = if shares && is_drawn { 8 * self.random.i64(-2..=2) } else { 0 };
        let middle = middle(&input.buffers[buffer]);
        let place = if is_drawn { self.random.choice([0, 2 * middle, middle, middle]) } else { None };
        Argument::Pointer { buffer, offset: place.unwrap_or(middle) + shift }
    }

    /// Adjusts a candidate to what its run asked for, and says whether that changed it.
    pub fn repair(&mut self, candidate: &mut Candidate, end: &End, watch: &Watch<'_>) -> bool {
        let Candidate { input, wanted, shares } = candidate;
        let cells_before = input.cells.len();
        for load in &watch.loads {
            let is_given = input.cells.iter().any(|cell| (cell.buffer, cell.offset) == (load.object, load.offset));
            let is_free = load.object < input.buffers.len() && !is_given;
            if !is_free {
                continue;
            }
            let Ok(size) = u8::try_from(load.size) else { continue };
            let value = match (
                self.function[load.instruction].ty,
                wanted.iter().find(|&&(instruction, _)| instruction == load.instruction),
            ) {
                (Type::Ptr(_), _) => self.pointer(input, *shares, false),
                (Type::Int(width), Some(&(_, value))) => Argument::int(signed(value, width)),
                _ => continue,
            };
            input.cells.push(Cell { buffer: load.object, offset: load.offset, size, value });
        }
        if input.cells.len() > cells_before {
            return true;
        }
        // A pointer may lie far outside the object that is reached through it.
        let End::Undefined(Undefined::OutOfBounds, instruction) = *end else { return false };
        let stray = watch.target_of(instruction).filter(|(object, _)| !watch.accessed.contains(object));
        let Some((object, offset)) = stray.filter(|&(object, _)| object < input.buffers.len()) else { return false };
        let distance = middle(&input.buffers[object]).wrapping_sub(offset & !(ALIGN as i64 - 1));
        move_pointers(input, object, distance);
        true
    }
}

/// `input` with each buffer cut down to what its run used.
pub fn trimmed(input: &Input, watch: &Watch<'_>) -> Input {
    let mut input = input.clone();
    for object in 0..input.buffers.len() {
        let Buffer { size, .. } = input.buffers[object];
        let used = watch.extents.get(&object).cloned().unwrap_or_else(|| {
            let middle = middle(&input.buffers[object]).into();
            middle..middle + ALIGN
        });
        let (start, end) = (used.start.clamp(0, size.into()) / ALIGN * ALIGN, used.end.clamp(0, size.into()));
        input.buffers[object].size = (end - start) as u64;
        move_pointers(&mut input, object, -start as i64);
        input.cells.retain(|cell| cell.buffer != object || (start..end).contains(&i128::from(cell.offset)));
        for cell in input.cells.iter_mut().filter(|cell| cell.buffer == object) {
            cell.offset -= start as u64;
        }
    }
    input
}

fn move_pointers(input: &mut Input, object: usize, distance: i64) {
    for value in input.arguments.iter_mut().chain(input.cells.iter_mut().map(|cell| &mut cell.value)) {
        if let Argument::Pointer { buffer, offset } = value
            && *buffer == object
        {
            *offset = offset.wrapping_add(distance);
        }
    }
}

fn middle(buffer: &Buffer) -> i64 {
    (buffer.size / 2) as i64 & !(ALIGN as i64 - 1)
}

/// `value` as a signed number of `width` bits; an `i1` is 0 or 1.
fn signed(value: i128, width: u32) -> i128 {
    let unused = 128u32.saturating_sub(width.max(1));
    if width == 1 { value & 1 } else { value << unused >> unused }
}
