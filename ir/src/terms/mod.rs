//! Values and addresses in the terms of the source program: `list->length`, `mesh.speed[i]`, `b(i, j)`.
//!
//! # Why the terms are true
//!
//! A term is the computation of the value, read backwards until a variable [holds](holders) each operand at the point in
//! question. An address is then told by the types of the debug information, which only regroups its offset. Like the source,
//! a term does not show the conversions between integer types, and a load in it stands for what was loaded.

mod designators;
mod holders;
mod objects;
mod places;
mod subscripts;
mod sums;
mod types;

use std::cell::{Cell, RefCell};

pub use designators::{Designator, DesignatorKind, Witness};
use objects::Object;
use sums::{Factor, Sum};

use crate::debug::string_field;
use crate::holders::{Holder, Holders, Variable};
use crate::source::is_hidden;
use crate::written_terms::Viewpoint;
use crate::{
    BinaryOp, CastOp, ControlFlow, Flags, Function, Language, LoopId, MetadataId, Module, Op, Predicate, Type, ValueId,
};

/// How many values one term may be made of.
const MAX_VALUES: u32 = 160;

/// The terms that hold at one point of a function.
#[derive(Clone)]
pub struct SourceTerms<'m, 's> {
    module: &'m Module<'s>,
    function: &'m Function<'s>,
    viewpoint: Viewpoint,
}

impl<'s> Module<'s> {
    /// The terms just before an instruction, with the variables of its loop's function if those suffice. `None` without
    /// debug information.
    pub fn terms_at<'m>(
        &'m self,
        function: &'m Function<'s>,
        flow: &ControlFlow,
        instruction: ValueId,
    ) -> Option<SourceTerms<'m, 's>> {
        self[function.global].debug_info?;
        let around = function[instruction].block.and_then(|block| flow.loop_of(block));
        let of_loop = around.map(|id| self.own_calls_around(self.node_of_loop(function, flow, id))).unwrap_or_default();
        let calls = of_loop
            .first()
            .copied()
            .into_iter()
            .chain(self.own_calls_around(function[instruction].location))
            .chain(of_loop.clone());
        let mut frames = Vec::new();
        for frame in calls.map(|call| self.inlined_at(call)).chain([None]) {
            if !frames.contains(&frame) {
                frames.push(frame);
            }
        }
        Some(SourceTerms {
            module: self,
            function,
            viewpoint: Viewpoint { at: instruction, frames, is_lenient: false },
        })
    }

    /// Whether a pointer leads into a copy that flang has made for itself, as it does of a descriptor before it reads it.
    /// Terms name what is read there after the original, but the copy is no variable of the source.
    pub fn is_temporary_copy(&self, function: &Function<'s>, pointer: ValueId) -> bool {
        let object = function.without_offsets(pointer);
        matches!(function[object].op, Op::Alloca(_))
            && self.language(function) == Some(Language::Fortran)
            && function.holders(self).is_unnamed_copy(object)
    }

    /// The terms on entry to a loop.
    pub fn terms_before<'m>(
        &'m self,
        function: &'m Function<'s>,
        flow: &ControlFlow,
        id: LoopId,
    ) -> Option<SourceTerms<'m, 's>> {
        let inside = self.terms_at(function, flow, function.terminator(flow[id].header))?;
        let at = function.terminator(flow.immediate_dominator(flow[id].header)?);
        Some(SourceTerms { viewpoint: Viewpoint { at, is_lenient: true, ..inside.viewpoint }, ..inside })
    }
}

impl<'m, 's> SourceTerms<'m, 's> {
    fn in_some_frame<T>(&self, write: impl Fn(&Reader<'m, 's>) -> Option<T>) -> Option<T> {
        let (module, function) = (self.module, self.function);
        let is_fortran = module.language(function) == Some(Language::Fortran);
        self.viewpoint.frames.iter().find_map(|&frame| {
            write(&Reader {
                module,
                function,
                holders: function.holders(module),
                at: self.viewpoint.at,
                frame,
                is_lenient: self.viewpoint.is_lenient,
                is_fortran,
                left: Cell::new(MAX_VALUES),
                witness: None,
                elements: RefCell::default(),
            })
        })
    }

    /// The variable that holds a value.
    pub fn variable(&self, value: ValueId) -> Option<String> {
        self.in_some_frame(|reader| Some(reader.holder(value)?.text))
    }

    /// An integer or a pointer, in brackets unless it is a single word.
    pub fn value(&self, value: ValueId) -> Option<String> {
        let write = || self.in_some_frame(|reader| reader.sum(value)?.bracketed());
        self.function.written_terms.get_or_write(&self.viewpoint, value, write)
    }

    /// An integer or a pointer by how it is computed, even if a variable holds it.
    pub fn definition(&self, value: ValueId) -> Option<String> {
        self.in_some_frame(|reader| reader.computed(value)?.text())
    }

    /// Whether a pointer is to the descriptor of an `allocatable` array.
    pub fn is_allocatable(&self, descriptor: ValueId) -> bool {
        self.in_some_frame(|reader| Some(places::place(reader, descriptor, Some(1))?.ty.is_allocatable())) == Some(true)
    }

    /// What a pointer points to, where so many bytes are accessed if that is known.
    pub fn place(&self, pointer: ValueId, bytes: Option<u64>) -> Option<String> {
        self.in_some_frame(|reader| Some(places::place(reader, pointer, bytes)?.text))
    }
}

/// Reads computations backwards, as far as the variables of one frame.
struct Reader<'m, 's> {
    module: &'m Module<'s>,
    function: &'m Function<'s>,
    holders: &'m Holders,
    at: ValueId,
    frame: Option<MetadataId>,
    is_lenient: bool,
    is_fortran: bool,
    /// How many more values may be looked at.
    left: Cell<u32>,
    /// Only for a [designator](designators), which also lists the `elements` that it goes through.
    witness: Option<&'m dyn Witness<'s>>,
    elements: RefCell<Vec<String>>,
}

impl<'m, 's> Reader<'m, 's> {
    fn spend(&self) -> Option<()> {
        self.left.set(self.left.get().checked_sub(1)?);
        Some(())
    }

    fn object(&self, variable: Variable) -> Option<Object<'m, 's>> {
        self.named(self.module.metadata_text(variable.node).filter(|_| variable.frame == self.frame)?)
    }

    /// The variable of a debug node, unless its name cannot be used.
    fn named(&self, node: &'s str) -> Option<Object<'m, 's>> {
        let is_seen =
            |witness: &dyn Witness<'s>| self.module.variable_of_node(node).is_some_and(|own| witness.sees(&own));
        if is_hidden(node) || !self.witness.is_none_or(is_seen) {
            return None;
        }
        Object::variable(self.module, node, string_field(node, "name:")?.into_owned())
    }

    /// The variable or member that holds a value. Of several, it is the one that the code has just read.
    fn holder(&self, value: ValueId) -> Option<Object<'m, 's>> {
        if let Some(witness) = self.witness {
            return self.named(witness.holder(value)?.node);
        }
        let is_there = |&&holder: &&Holder| {
            self.holders.holds(self.function, holder, value, self.at)
                || self.is_lenient && self.holders.is_constant(holder, value)
        };
        let in_frame = self.holders.of(value).iter().filter(|holder| holder.variable.frame == self.frame);
        let mut candidates: Vec<_> = in_frame.filter(is_there).collect();
        candidates
            .sort_by_key(|holder| std::cmp::Reverse(self.holders.last_read(self.function, holder.variable, self.at)));
        candidates.into_iter().find_map(|holder| match holder.part {
            None => self.object(holder.variable),
            Some(offset) => {
                objects::part_at(self, self.object(holder.variable)?, Sum::constant(offset.into()), Some(1))
            }
        })
    }

    /// The object that a load reads, or the smallest there that has so many bytes.
    fn loaded(&self, load: ValueId, bytes: Option<u64>) -> Option<Object<'m, 's>> {
        let access = self.function[load].op.access()?;
        let object = places::place(self, access.pointer, bytes.or(access.size))?;
        let is_vouched_for = |witness: &dyn Witness<'s>| {
            witness.is_current(load) && designators::is_read_whole(&object, self.function[load].ty)
        };
        self.witness.is_none_or(is_vouched_for).then_some(object)
    }

    fn note_element(&self, element: &Object<'m, 's>) {
        if self.witness.is_some() {
            self.elements.borrow_mut().push(element.text.clone());
        }
    }

    fn constant(&self, value: ValueId) -> Option<i128> {
        self.function[value].op.as_int()?.to_i64().map(i128::from)
    }

    fn sum(&self, value: ValueId) -> Option<Sum> {
        self.spend()?;
        if let Some(constant) = self.constant(value) {
            return Some(Sum::constant(constant));
        }
        self.holder(value).map(|holder| Sum::word(holder.text)).or_else(|| self.computed(value))
    }

    /// Like [`Self::sum`], but with the extents of arrays kept as factors of their own.
    fn offset(&self, value: ValueId, extents: &[MetadataId]) -> Option<Sum> {
        self.spend()?;
        if let Some(hidden) = self.holders.of(value).iter().find(|holder| extents.contains(&holder.variable.node)) {
            return Some(Sum::factor(Factor::Extent(hidden.variable.node)));
        }
        let is_open = !extents.is_empty() && self.holder(value).is_none();
        if is_open && let Some(sum) = self.by_ring(value, |operand| self.offset(operand, extents)) {
            return Some(sum);
        }
        self.sum(value)
    }

    /// A sum, difference, product or conversion, given its operands.
    fn by_ring(&self, value: ValueId, operand: impl Fn(ValueId) -> Option<Sum>) -> Option<Sum> {
        if self.witness.is_some() && !designators::keeps_integers(self.function, value) {
            return None;
        }
        match self.function[value].op {
            Op::Binary { op, flags, lhs, rhs } => match (op, self.constant(rhs)) {
                (BinaryOp::Add, _) => Some(operand(lhs)?.plus(operand(rhs)?)),
                (BinaryOp::Or, _) if flags.contains(Flags::DISJOINT) => Some(operand(lhs)?.plus(operand(rhs)?)),
                (BinaryOp::Sub, _) => Some(operand(lhs)?.plus(operand(rhs)?.times(-1)?)),
                (BinaryOp::Xor, Some(-1)) => Some(operand(lhs)?.times(-1)?.plus(Sum::constant(-1))),
                (BinaryOp::Mul, _) => operand(lhs)?.product(operand(rhs)?),
                (BinaryOp::Shl, Some(bits @ 0..31)) => operand(lhs)?.times(1 << bits),
                _ => None,
            },
            Op::Cast { op: CastOp::Trunc, value: wide, .. } if matches!(self.function[value].ty, Type::Int(32..)) => {
                operand(wide)
            }
            Op::Cast { op: CastOp::SExt, value, .. } if self.function[value].ty != Type::Int(1) => operand(value),
            Op::Cast { op: CastOp::ZExt | CastOp::PtrToInt | CastOp::BitCast, value, .. } | Op::Freeze(value) => {
                operand(value)
            }
            _ => None,
        }
    }

    fn computed(&self, value: ValueId) -> Option<Sum> {
        let call = |name: &str, operands: &[ValueId]| {
            let operands: Option<Vec<_>> = operands.iter().map(|&operand| self.sum(operand)?.text()).collect();
            Some(Sum::word(format!("{name}({})", operands?.join(", "))))
        };
        self.by_ring(value, |operand| self.sum(operand)).or_else(|| match &self.function[value].op {
            Op::Load(_) => Some(Sum::word(self.loaded(value, None)?.bracketed())),
            _ if self.witness.is_some() => None,
            &Op::Binary { op, lhs, rhs, .. } => match (operator(op)?, self.is_fortran) {
                ((_, Some(name)), true) => call(name, &[lhs, rhs]),
                ((infix, _), _) => Some(Sum::word(format!(
                    "({} {infix} {})",
                    self.sum(lhs)?.bracketed()?,
                    self.sum(rhs)?.bracketed()?
                ))),
            },
            &Op::Cast { op: CastOp::Trunc, value: wide, .. } => call(&self.function[value].ty.to_string(), &[wide]),
            &Op::Select { condition, if_true, if_false, .. } => {
                call(self.extremum(condition, [if_true, if_false])?, &[if_true, if_false])
            }
            Op::Call(intrinsic) => match intrinsic.intrinsic_family()? {
                "smax" | "umax" => call("max", &intrinsic.args),
                "smin" | "umin" => call("min", &intrinsic.args),
                "abs" => call("abs", intrinsic.args.get(..1)?),
                _ => None,
            },
            Op::Phi(inputs) if let [(_, only)] = inputs[..] => self.sum(only),
            Op::Phi(_) if matches!(self.function[value].ty, Type::Int(_)) => {
                let (start, travelled) = self.induction(value)?;
                Some(self.sum(start)?.plus(travelled))
            }
            _ if matches!(self.function[value].ty, Type::Ptr(_)) => Some(Sum::word(places::address(self, value)?)),
            _ => None,
        })
    }

    fn extremum(&self, condition: ValueId, chosen: [ValueId; 2]) -> Option<&'static str> {
        let Op::ICmp { predicate, lhs, rhs, .. } = self.function[condition].op else { return None };
        let predicate = if chosen == [lhs, rhs] {
            predicate
        } else if chosen == [rhs, lhs] {
            predicate.swapped()
        } else {
            return None;
        };
        match predicate {
            Predicate::Sgt | Predicate::Sge | Predicate::Ugt | Predicate::Uge => Some("max"),
            Predicate::Eq | Predicate::Ne => None,
            _ => Some("min"),
        }
    }

    /// The start of a phi that moves by a constant, and that constant, which is in bytes for a pointer.
    fn step_of(&self, phi: ValueId) -> Option<(ValueId, i128)> {
        let Op::Phi(inputs) = &self.function[phi].op else { return None };
        let &[(_, first), (_, second)] = &inputs[..] else { return None };
        let step = |next: ValueId| match &self.function[next].op {
            &Op::Binary { op: BinaryOp::Add, lhs, rhs, .. } if lhs == phi => self.constant(rhs),
            Op::Gep { base, steps, .. } if *base == phi => places::constant_offset(self, steps),
            _ => None,
        };
        step(second).map(|step| (first, step)).or_else(|| Some((second, step(first)?)))
    }

    /// The start of a phi that moves by a constant, and how far it has come, in terms of a variable that counts the
    /// same loop by one.
    fn induction(&self, phi: ValueId) -> Option<(ValueId, Sum)> {
        let (start, step) = self.step_of(phi)?;
        let header = self.function[phi].block?;
        let is_phi = |&&other: &&ValueId| matches!(self.function[other].op, Op::Phi(_));
        self.function[header].instructions.iter().take_while(is_phi).find_map(|&other| {
            let (first, unit) = self.step_of(other)?;
            if unit.abs() != 1 || !matches!(self.function[other].ty, Type::Int(_)) {
                return None;
            }
            let count = Sum::word(self.holder(other)?.text).plus(self.sum(first)?.times(-1)?);
            Some((start, count.times(unit * step)?))
        })
    }
}

/// The operator as C writes it, and the function that Fortran has instead.
fn operator(op: BinaryOp) -> Option<(&'static str, Option<&'static str>)> {
    Some(match op {
        BinaryOp::SDiv | BinaryOp::UDiv => ("/", None),
        BinaryOp::SRem | BinaryOp::URem => ("%", Some("mod")),
        BinaryOp::And => ("&", Some("iand")),
        BinaryOp::Or => ("|", Some("ior")),
        BinaryOp::Xor => ("^", Some("ieor")),
        BinaryOp::Shl => ("<<", Some("shiftl")),
        BinaryOp::AShr => (">>", Some("shifta")),
        BinaryOp::LShr => (">>", Some("shiftr")),
        _ => return None,
    })
}
