//! Writes the statements of a schedule, and the sums, recipes and variables that they read.

use depan::transform::{
    Affine, Computation, Condition, Nest, Operand, Relation, Schedule, StatementId, Storage, TileId, Unknown,
    Unsupported, VariableId,
};
use depan_ir::text::{Edits, attachment, range_of, tokens};
use depan_ir::{FloatOp, LoopId, Op, Type, ValueId};
use depan_scev::End;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::block_writer::BlockWriter;
use super::promises::{Outdated, Promises, WrittenFor};
use super::slots::{Slots, spelled_type};
use crate::listing::Local;
use crate::loop_view::LoopView;
use crate::metadata::{ACCESS_GROUP, Appendix};

const OUT_OF_SCOPE: Unsupported = Unsupported::Nest("would use a value where it is not defined");

/// The schedule and the function disagree about an instruction.
const UNEXPECTED_FORM: Unsupported = Unsupported::Nest("has an instruction in a form that depan cannot write");

/// The names that dominate a point of the new code. What is computed in a loop or a branch goes into a copy of this.
#[derive(Clone, Default)]
pub(super) struct Scope {
    unknowns: FxHashMap<Unknown, String>,
    /// For each jam, the lane that is being written.
    pub lanes: FxHashMap<TileId, u64>,
    recipes: FxHashMap<ValueId, String>,
    registers: FxHashMap<VariableId, String>,
}

impl Scope {
    /// The same with a name for one more unknown.
    pub fn with(&self, nest: &Nest, unknown: Unknown, name: String) -> Scope {
        let mut inner = self.clone();
        // Outside its loop, an index stands for the value with which the loop was left.
        if let Unknown::Index(id) = unknown {
            inner.recipes.retain(|value, _| !nest.recipes[value].varies_in.contains(&id));
        }
        inner.unknowns.insert(unknown, name);
        inner
    }
}

pub(super) struct ValueWriter<'w, 'a, 'm, 's> {
    pub root: LoopView<'w, 'w, 's>,
    pub nest: &'w Nest,
    pub schedule: &'w Schedule,
    /// Spells a value from before the nest.
    pub operand_of: &'w dyn Fn(ValueId) -> String,
    pub parameters: Vec<String>,
    pub slots: Slots,
    pub outdated: Outdated,
    /// Those of the loop that is being written.
    pub promises: Promises,
    pub out: BlockWriter<'w>,
    pub appendix: &'a mut Appendix<'m, 's>,
}

impl ValueWriter<'_, '_, '_, '_> {
    pub fn sum(&mut self, sum: &Affine, scope: &Scope) -> Result<String, Unsupported> {
        let terms = sum
            .terms()
            .map(|(unknown, coefficient)| Ok((self.unknown(unknown, scope)?, coefficient.clone())))
            .try_collect()?;
        Ok(self.out.sum(terms, sum.constant()))
    }

    fn unknown(&mut self, unknown: Unknown, scope: &Scope) -> Result<String, Unsupported> {
        match (scope.unknowns.get(&unknown), unknown) {
            (Some(name), _) => Ok(name.clone()),
            (None, Unknown::Parameter(id)) => Ok(self.parameters[id.index()].clone()),
            (None, Unknown::Index(id)) => self.index_on_exit(id, scope),
            (None, _) => Err(OUT_OF_SCOPE),
        }
    }

    /// The index that a loop of the function had when it was left.
    fn index_on_exit(&mut self, id: LoopId, scope: &Scope) -> Result<String, Unsupported> {
        let range = &self.nest.ranges[&id];
        let last = self.end_of_range(End::Max, Unknown::Index(id), &range.limits, scope)?;
        if !range.tests_first {
            return Ok(last);
        }
        let candidates = vec![self.out.compute(format!("add i64 {last}, 1")), self.sum(&range.first, scope)?];
        self.out.extreme(End::Max, candidates).ok_or(OUT_OF_SCOPE)
    }

    /// The least or the greatest value of a counter that the bounds on that side allow.
    pub fn end_of_range(
        &mut self,
        end: End,
        counter: Unknown,
        bounds: &[Affine],
        scope: &Scope,
    ) -> Result<String, Unsupported> {
        let mut candidates = Vec::new();
        for bound in bounds.iter().filter(|bound| bound.coefficient(counter).is_positive() == (end == End::Min)) {
            let divisor = bound.coefficient(counter).abs();
            // `d*x + r >= 0` gives `x >= floor((d - 1 - r) / d)`, and `r - d*x >= 0` gives `x <= floor(r / d)`.
            let rest = bound.without(counter);
            let dividend = if end == End::Min { Affine::number(&divisor - 1).minus(&rest) } else { rest };
            let dividend = self.sum(&dividend, scope)?;
            candidates.push(self.out.quotient(&dividend, &divisor));
        }
        self.out.extreme(end.opposite(), candidates).ok_or(Unsupported::Nest("would have a loop without a bound"))
    }

    /// An `i1` that is not poison.
    pub fn condition(&mut self, condition: &Condition, scope: &mut Scope) -> Result<String, Unsupported> {
        let operation = match *condition {
            Condition::Index(ref sum, relation) => {
                let predicate = match relation {
                    Relation::NotNegative => "sge",
                    Relation::Zero => "eq",
                    Relation::NonZero => "ne",
                };
                format!("icmp {predicate} i64 {}, 0", self.sum(sum, scope)?)
            }
            // It may now be tested where the original did not get to it, and nothing then runs under it.
            Condition::Value(operand, truth) => {
                let value = self.operand(operand, scope)?;
                format!("icmp eq i1 {}, {truth}", self.out.compute(format!("freeze i1 {value}")))
            }
        };
        Ok(self.out.compute(operation))
    }

    pub fn statement(&mut self, id: StatementId, scope: &mut Scope) -> Result<(), Unsupported> {
        let statement = &self.schedule.statements[id];
        let (Some(result), Some(target)) =
            (self.computation(&statement.computation, WrittenFor::Statement(id), scope)?, statement.target)
        else {
            return Ok(());
        };
        if self.schedule.storage[target] == Storage::Register {
            scope.registers.insert(target, result);
        } else {
            let (ty, place) = self.slot(target, scope)?;
            self.out.push(format!("store {ty} {result}, {place}"));
        }
        Ok(())
    }

    pub fn operand(&mut self, operand: Operand, scope: &mut Scope) -> Result<String, Unsupported> {
        match operand {
            Operand::Truth(truth) => Ok(truth.to_string()),
            Operand::Variable(variable) if self.schedule.storage[variable] == Storage::Register => {
                scope.registers.get(&variable).cloned().ok_or(OUT_OF_SCOPE)
            }
            Operand::Variable(variable) => {
                let (ty, place) = self.slot(variable, scope)?;
                Ok(self.out.compute(format!("load {ty}, {place}")))
            }
            Operand::Value(value) => {
                let Some(recipe) = self.nest.recipes.get(&value) else { return Ok((self.operand_of)(value)) };
                if let Some(known) = scope.recipes.get(&value) {
                    return Ok(known.clone());
                }
                let result = self.computation(&recipe.computation, WrittenFor::Recipe, scope)?.ok_or(OUT_OF_SCOPE)?;
                scope.recipes.insert(value, result.clone());
                Ok(result)
            }
        }
    }

    /// The type of a variable, and the rest of an instruction that touches its slot.
    fn slot(&mut self, variable: VariableId, scope: &Scope) -> Result<(String, String), Unsupported> {
        let Storage::Slots(dimensions) = &self.schedule.storage[variable] else { return Err(UNEXPECTED_FORM) };
        let mut position = Affine::default();
        for &id in dimensions {
            let tile = self.schedule.tiles[id];
            let subscript = match scope.lanes.get(&id) {
                Some(&lane) => Affine::number(lane),
                None => Affine::from(Unknown::Index(tile.of)).minus(&Unknown::Origin(id).into()),
            };
            position = subscript.plus_times(&position, &tile.size.into());
        }
        let position = self.sum(&position, scope)?;
        let array = &self.slots.arrays[&variable];
        let pointer = match position.as_str() {
            "0" => array.name.clone(),
            _ => self.out.compute(format!("getelementptr inbounds {}, ptr {}, i64 {position}", array.ty, array.name)),
        };
        // Each iteration of the loop over the last dimension has a slot of its own.
        let own_loop = dimensions.last().map(|&tile| self.schedule.tiles[tile].of);
        let group = self
            .promises
            .parallel
            .iter()
            .filter(|(id, _)| Some(*id) == own_loop)
            .map(|(_, group)| format!(", {ACCESS_GROUP} {group}"));
        Ok((array.ty.clone(), format!("ptr {pointer}{}", group.format(""))))
    }

    /// Returns the result, if there is one.
    fn computation(
        &mut self,
        computation: &Computation,
        origin: WrittenFor,
        scope: &mut Scope,
    ) -> Result<Option<String>, Unsupported> {
        let listing = self.root.listing;
        let (original, text, has_result) = match *computation {
            Computation::Copy(operand) => return self.operand(operand, scope).map(Some),
            Computation::Integer { phi, ref sum } => {
                let word = self.sum(sum, scope)?;
                return Ok(Some(self.narrowed(word, listing.function[phi].ty)));
            }
            Computation::Induction { phi, start, ref counter, ref step } => {
                let (start, counter, step) =
                    (self.operand(start, scope)?, self.sum(counter, scope)?, self.sum(step, scope)?);
                let travelled = self.out.product(&counter, &step);
                return Ok(Some(self.advanced(&start, travelled, listing.function[phi].ty)));
            }
            Computation::Instruction { instruction, .. }
                if let Some(&Some(product)) = self.nest.contractions.get(&instruction) =>
            {
                (instruction, self.fused(instruction, product, computation, scope)?, true)
            }
            Computation::Instruction { instruction, .. }
                if let Op::Call(call) = &listing.function[instruction].op
                    && call.intrinsic_family() == Some("fmuladd")
                    && call.flags.is_empty()
                    && matches!(listing.function[instruction].ty, Type::Float(32 | 64)) =>
            {
                let operand =
                    |value: &ValueId| self.operand(computation.operand_for(*value).ok_or(UNEXPECTED_FORM)?, scope);
                let arguments: Vec<_> = call.args.iter().map(operand).try_collect()?;
                (instruction, self.multiply_and_add(instruction, &arguments)?, true)
            }
            Computation::Instruction { instruction, .. } => (
                instruction,
                self.repeated(instruction, computation, scope)?,
                listing.function[instruction].ty != Type::Void,
            ),
            Computation::LoadKept { store, pointer } => {
                let (ty, place) = self.kept_cell(store, pointer, scope)?;
                (store, format!("load {ty}, {place}"), true)
            }
            Computation::StoreKept { store, pointer, value } => {
                let (ty, place) = self.kept_cell(store, pointer, scope)?;
                (store, format!("store {ty} {}, {place}", self.operand(value, scope)?), false)
            }
        };
        let mut text = self.outdated.detach(text);
        if self.nest.motions.contains_key(&original) {
            text = self.promises.attach(text, origin, self.appendix);
        }
        if has_result {
            return Ok(Some(self.out.compute(text)));
        }
        self.out.push(text);
        Ok(None)
    }

    fn narrowed(&mut self, word: String, ty: Type) -> String {
        if ty == Type::Int(64) { word } else { self.out.compute(format!("trunc i64 {word} to {ty}")) }
    }

    fn advanced(&mut self, start: &str, travelled: String, ty: Type) -> String {
        if matches!(ty, Type::Ptr(_)) {
            return self.out.compute(format!("getelementptr i8, ptr {start}, i64 {travelled}"));
        }
        let travelled = self.narrowed(travelled, ty);
        if start == "0" { travelled } else { self.out.compute(format!("add {ty} {start}, {travelled}")) }
    }

    /// The text of an instruction on its new operands, without the name of its result.
    fn repeated(
        &mut self,
        instruction: ValueId,
        computation: &Computation,
        scope: &mut Scope,
    ) -> Result<String, Unsupported> {
        let listing = self.root.listing;
        let text = listing.function[instruction].text;
        let mut edits = Edits::new(text);
        if let Some(opcode) = tokens(text).nth(2).filter(|_| text.starts_with('%')) {
            edits.replace(&text[..range_of(opcode.text, text).start], "");
        }
        if self.nest.contractions.contains_key(&instruction) {
            tokens(text).filter(|token| token.text == "contract").for_each(|flag| edits.replace(flag.text, ""));
        }
        for mention in listing.operands(instruction) {
            let Local::Value(value) = mention.local else { return Err(UNEXPECTED_FORM) };
            edits.replace(mention.token, self.operand(computation.operand_for(value).ok_or(UNEXPECTED_FORM)?, scope)?);
        }
        Ok(edits.apply())
    }

    /// The text of a call that computes a sum or a difference together with the product that is one of its operands.
    fn fused(
        &mut self,
        sum: ValueId,
        product: ValueId,
        computation: &Computation,
        scope: &mut Scope,
    ) -> Result<String, Unsupported> {
        let listing = self.root.listing;
        let function = listing.function;
        let (&Op::Float { op, lhs, rhs, .. }, &Op::Float { lhs: first, rhs: second, .. }) =
            (&function[sum].op, &function[product].op)
        else {
            return Err(UNEXPECTED_FORM);
        };
        let mut arguments = Vec::new();
        for value in [first, second, if lhs == product { rhs } else { lhs }] {
            arguments.push(self.operand(computation.operand_for(value).ok_or(UNEXPECTED_FORM)?, scope)?);
        }
        let ty = spelled_type(listing, sum)?;
        if op == FloatOp::Sub {
            let subtracted = &mut arguments[if lhs == product { 2 } else { 0 }];
            *subtracted = self.out.compute(format!("fneg {ty} {subtracted}"));
        }
        self.multiply_and_add(sum, &arguments)
    }

    /// The text of `arguments[0] * arguments[1] + arguments[2]`, rounded as the target rounds `llvm.fmuladd`.
    fn multiply_and_add(&mut self, original: ValueId, arguments: &[String]) -> Result<String, Unsupported> {
        let listing = self.root.listing;
        let (ty, location) = (spelled_type(listing, original)?, self.location_of(original));
        // LLVM folds the intrinsic as fused on any target, and a peel or a split may make its operands constant.
        if listing.source.never_fuses() {
            let product = self.out.compute(format!("fmul {ty} {}, {}{location}", arguments[0], arguments[1]));
            return Ok(format!("fadd {ty} {product}, {}{location}", arguments[2]));
        }
        let suffix = if listing.function[original].ty == Type::Float(32) { "f32" } else { "f64" };
        let callee =
            self.appendix.declare_function(&ty, &format!("llvm.fmuladd.{suffix}"), &[ty.as_str(); 3].join(", "));
        let arguments = arguments.iter().map(|argument| format!("{ty} {argument}")).join(", ");
        Ok(format!("call {ty} {callee}({arguments}){location}"))
    }

    /// The attachment that gives a new instruction the place of an old one.
    fn location_of(&self, instruction: ValueId) -> String {
        let definition = &self.root.listing.function[instruction];
        let location = attachment(definition.text, "!dbg").filter(|_| definition.location.is_some());
        location.map_or(String::new(), |node| format!(", !dbg {}", node.text))
    }

    /// The type that a store writes, and the rest of an instruction that touches the same cell.
    fn kept_cell(
        &mut self,
        store: ValueId,
        pointer: Operand,
        scope: &mut Scope,
    ) -> Result<(String, String), Unsupported> {
        let listing = self.root.listing;
        let Op::Store { access, value, .. } = &listing.function[store].op else { return Err(UNEXPECTED_FORM) };
        let location = self.location_of(store);
        let place = format!(
            "{} {}, align {}{location}",
            spelled_type(listing, access.pointer)?,
            self.operand(pointer, scope)?,
            access.align
        );
        Ok((spelled_type(listing, *value)?, place))
    }
}
