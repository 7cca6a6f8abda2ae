//! Writes operands. A constant that `llvm-ir` keeps only part of becomes a value of which nothing is known.

use itertools::Itertools;
use llvm_ir::constant::Float;
use llvm_ir::{Constant, Operand, Type, TypeRef};

use super::Writer;
use super::spelling::{global, local, type_name};

/// The function whose results are the unknown values.
pub(super) const UNKNOWN: &str = "@depan.unknown";

impl<'m> Writer<'m> {
    /// The operand with its type.
    pub(super) fn typed(&mut self, operand: &'m Operand) -> String {
        format!("{} {}", type_name(&self.type_of(operand)), self.value(operand))
    }

    pub(super) fn list(&mut self, operands: impl IntoIterator<Item = &'m Operand>) -> String {
        operands.into_iter().map(|operand| self.typed(operand)).join(", ")
    }

    pub(super) fn value(&mut self, operand: &'m Operand) -> String {
        match operand {
            Operand::LocalOperand { name, .. } => local(name),
            Operand::ConstantOperand(constant) => self.constant(constant),
            Operand::MetadataOperand => "!{}".into(),
        }
    }

    pub(super) fn type_of(&self, operand: &Operand) -> TypeRef {
        operand.as_constant().map_or_else(|| self.module.type_of(operand), |constant| self.constant_type(constant))
    }

    /// `llvm-ir` forgets the address space of a global, and takes the address of a block for a label.
    pub(super) fn constant_type(&self, constant: &Constant) -> TypeRef {
        let (module, types) = (self.module, &self.module.types);
        match constant {
            Constant::GlobalReference { name, .. } if let Some(variable) = self.variables.get(name) => {
                variable.ty.clone()
            }
            Constant::GlobalReference { ty, .. } if !matches!(ty.as_ref(), Type::FuncType { .. }) => types.pointer(),
            Constant::GlobalReference { .. } | Constant::BlockAddress => {
                types.pointer_in_addr_space(module.data_layout.program_address_space)
            }
            Constant::GetElementPtr(address) => self.constant_type(&address.address),
            Constant::PtrAuth { ptr, .. } => self.constant_type(ptr),
            Constant::Struct { values, is_packed, .. } => {
                types.struct_of(values.iter().map(|member| self.constant_type(member)).collect(), *is_packed)
            }
            _ => module.type_of(constant),
        }
    }

    pub(super) fn constant(&mut self, constant: &'m Constant) -> String {
        match constant {
            Constant::GlobalReference { name, ty } => {
                self.used_globals.insert(name, ty);
                global(name)
            }
            // The indices count elements of a type that is lost, so only the object is known.
            Constant::GetElementPtr(address) => {
                let (ty, base) = (type_name(&self.constant_type(constant)), self.constant(&address.address));
                let offset = self.unknown("i64");
                self.stand_in(&format!("getelementptr i8, {ty} {base}, i64 {offset}"))
            }
            _ => self.literal(constant).unwrap_or_else(|| self.unknown(&type_name(&self.constant_type(constant)))),
        }
    }

    /// `None` unless all of it is known.
    pub(super) fn literal(&self, constant: &Constant) -> Option<String> {
        Some(match *constant {
            Constant::Int { bits: 1, value } => (value != 0).to_string(),
            Constant::Int { bits: bits @ 2..=64, value } => {
                ((value << (64 - bits)).cast_signed() >> (64 - bits)).to_string()
            }
            Constant::Float(Float::Single(value)) => format!("{:#018X}", f64::from(value).to_bits()),
            Constant::Float(Float::Double(value)) => format!("{:#018X}", value.to_bits()),
            Constant::Null(_) => "null".into(),
            Constant::AggregateZero(_) => "zeroinitializer".into(),
            Constant::Undef(_) => "undef".into(),
            Constant::Poison(_) => "poison".into(),
            Constant::TokenNone => "none".into(),
            Constant::Vector(ref lanes) => {
                let typed = |lane| Some(format!("{} {}", type_name(&self.constant_type(lane)), self.literal(lane)?));
                format!("<{}>", lanes.iter().map(|lane| typed(lane)).collect::<Option<Vec<_>>>()?.join(", "))
            }
            _ => return None,
        })
    }

    fn unknown(&mut self, ty: &str) -> String {
        // Equal calls would be known to have equal results.
        let serial = self.stand_ins.len();
        self.stand_in(&format!("call {ty} {UNKNOWN}(i64 {serial}) nosync nounwind willreturn memory(none)"))
    }

    fn stand_in(&mut self, instruction: &str) -> String {
        let name = format!("%depan.constant.{}", self.stand_ins.len());
        self.stand_ins.push(format!("  {name} = {instruction}"));
        name
    }
}
