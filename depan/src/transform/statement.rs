//! What the statements of a nest compute.

use depan_ir::{Function, Op, Scalar, Type, ValueId};
use smallvec::{SmallVec, smallvec};

use super::affine::Affine;
use crate::report::VariableId;

/// What a computation reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// A value that has a [recipe](super::Nest::recipes), or else one from outside the nest.
    Value(ValueId),
    /// What a statement has assigned.
    Variable(VariableId),
    /// An `i1` constant.
    Truth(bool),
}

impl Operand {
    /// The variable that it is.
    pub fn variable(self) -> Option<VariableId> {
        if let Operand::Variable(variable) = self { Some(variable) } else { None }
    }
}

/// How a statement or a recipe gets its value.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Computation {
    /// An instruction of the function, with what stands for each value that it uses.
    Instruction { instruction: ValueId, operands: Vec<(ValueId, Operand)> },
    /// `start + counter * step`, wrapped to the type of `phi`. A pointer's step is in bytes.
    Induction { phi: ValueId, start: Operand, counter: Affine, step: Affine },
    /// `sum`, wrapped to the type of `phi`.
    Integer { phi: ValueId, sum: Affine },
    /// The operand itself.
    Copy(Operand),
    /// Reads the cell that the instruction `store` writes.
    LoadKept { store: ValueId, pointer: Operand },
    /// Writes `value` to the cell that the instruction `store` writes.
    StoreKept { store: ValueId, pointer: Operand, value: Operand },
}

impl Computation {
    /// What it reads.
    pub fn operands(&self) -> SmallVec<[Operand; 4]> {
        match *self {
            Computation::Instruction { ref operands, .. } => operands.iter().map(|&(_, operand)| operand).collect(),
            Computation::Induction { start: only, .. }
            | Computation::Copy(only)
            | Computation::LoadKept { pointer: only, .. } => smallvec![only],
            Computation::Integer { .. } => smallvec![],
            Computation::StoreKept { pointer, value, .. } => smallvec![pointer, value],
        }
    }

    /// What stands for the address of an access, which the function computes as `original`.
    pub fn pointer(&self, original: ValueId) -> Option<Operand> {
        match *self {
            Computation::LoadKept { pointer, .. } | Computation::StoreKept { pointer, .. } => Some(pointer),
            _ => self.operand_for(original),
        }
    }

    /// The instruction that it repeats, or whose cell it touches.
    pub fn instruction(&self) -> Option<ValueId> {
        match *self {
            Computation::Instruction { instruction, .. } => Some(instruction),
            Computation::LoadKept { store, .. } | Computation::StoreKept { store, .. } => Some(store),
            _ => None,
        }
    }

    /// What stands for a value that its instruction uses.
    pub fn operand_for(&self, value: ValueId) -> Option<Operand> {
        let Computation::Instruction { operands, .. } = self else { return None };
        operands.iter().find(|&&(original, _)| original == value).map(|&(_, operand)| operand)
    }
}

/// A leaf of the tree.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statement {
    /// What it does.
    pub computation: Computation,
    /// The variable that gets the result.
    pub target: Option<VariableId>,
    /// Whether it writes memory.
    pub writes_memory: bool,
}

impl Statement {
    pub(super) fn assigning(target: VariableId, computation: Computation) -> Self {
        Self { computation, target: Some(target), writes_memory: false }
    }

    /// The variables among its operands.
    pub fn reads(&self) -> impl Iterator<Item = VariableId> + use<> {
        self.computation.operands().into_iter().filter_map(Operand::variable)
    }
}

/// What statements assign: the result of an instruction, a phi, a kept cell, or whether a block is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variable {
    /// A value of the function that it holds. `None` for whether a block is reached.
    pub holds: Option<ValueId>,
    /// Its type.
    pub ty: Type,
}

impl Variable {
    /// At least the size of a slot for it.
    pub fn bytes(&self) -> u64 {
        let bits = |scalar: Scalar| match scalar {
            Scalar::Int(bits) | Scalar::Float(bits) => u64::from(bits),
            _ => 64,
        };
        let lanes = if let Type::Vector { lanes, .. } = self.ty { u64::from(lanes) } else { 1 };
        (lanes * self.ty.scalar().map_or(128, bits)).div_ceil(8).next_power_of_two()
    }
}

/// A load or a store of a whole scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Transfer {
    pub pointer: ValueId,
    /// What it loads or stores.
    pub value: ValueId,
    pub ty: Type,
}

impl Transfer {
    pub fn of(function: &Function<'_>, instruction: ValueId) -> Option<Transfer> {
        let (pointer, value) = match &function[instruction].op {
            Op::Load(access) => (access.pointer, instruction),
            Op::Store { access, value, .. } => (access.pointer, *value),
            _ => return None,
        };
        let ty = function[value].ty;
        // Each of the other sizes of floats has two types.
        matches!(ty, Type::Int(_) | Type::Ptr(_) | Type::Float(32 | 64)).then_some(Transfer { pointer, value, ty })
    }
}
