//! Checks as an expression of the source's language, in integers that are wide enough for it not to overflow.

use depan_ir::{Language, ModRef, Op, SourceType, SourceVariable, Type, ValueId};
use depan_solver::Int;
use itertools::Itertools;

use super::{Statement, stored_slot};
use crate::memory::Relation;
use crate::{Check, Operator, Term};

/// A longer condition is of no use to a reader.
const MAX_LENGTH: usize = 1000;

pub(super) fn of_checks(statement: &Statement<'_, '_>, checks: &[Check]) -> Option<String> {
    let all = crate::checks::apply(Operator::And, checks.iter().map(|check| check.condition.clone()).unique());
    of_term(statement, &all)
}

pub(super) fn of_term(statement: &Statement<'_, '_>, term: &Term) -> Option<String> {
    Writer { statement }.term(term, 0).filter(|text| text.len() <= MAX_LENGTH)
}

/// The variable that holds a value on entry to the loop, and that the statement can name.
pub(super) fn name_holding<'s>(statement: &Statement<'s, '_>, value: ValueId) -> Option<SourceVariable<'s>> {
    let Statement { all, graph, source, .. } = statement;
    let (function, memory) = (all.names.function, &all.aliasing.memory);
    let is_inside = |value: ValueId| function[value].block.is_some_and(|block| graph.flow.contains(graph.id, block));
    let stores = |slot: ValueId| function.instructions().filter(move |&own| stored_slot(graph, own) == Some(slot));
    let written = function.as_written(graph.flow, value, graph.flow[graph.id].header)?;
    let place = match (&function[written].op, function.promoted_access(written)) {
        // A slot holds its phi until the next store.
        (_, Some(access)) => {
            let is_not_between = |store: ValueId| {
                let (Some(block), Some(home)) = (function[store].block, function[value].block) else { return false };
                function[function.terminator(block)].op == Op::Jump(home)
                    || home != block && graph.flow.dominates(block, home)
            };
            Some(access.pointer).filter(|&slot| is_inside(written) || stores(slot).all(is_not_between))?
        }
        (Op::Load(access), _)
            if matches!(function[access.pointer].op, Op::Global(_) | Op::Alloca(_))
                || source.language == Language::Fortran =>
        {
            let class = memory.locations_of(function, written).first()?.class;
            let mut writes = memory.locations().iter().filter(|other| other.effect.contains(ModRef::WRITE));
            let is_current = is_inside(written)
                || writes.all(|other| matches!(memory.relation(class, other.class), Relation::Disjoint(_)));
            let variable = all.names.module.source_variable(function, access.pointer)?;
            let is_scalar = matches!(variable.ty, SourceType::Scalar | SourceType::Pointer);
            return (is_current && is_scalar && source.sees(&variable)).then_some(variable);
        }
        // The address of an array.
        (Op::Global(_) | Op::Alloca(_), _) => {
            let variable = all.names.module.source_variable(function, written)?;
            return (matches!(variable.ty, SourceType::Array { .. }) && source.sees(&variable)).then_some(variable);
        }
        (Op::Argument(_), _) if source.language == Language::Fortran => return None,
        // A value that is put in a variable, which gets no other.
        _ => {
            let name = all.names.module.source_variable(function, written)?.name;
            let is_named = |&slot: &ValueId| {
                matches!(function[slot].op, Op::Alloca(_)) && function.source_name(slot).as_ref() == Some(&name)
            };
            let slot = function.instructions().filter(is_named).exactly_one().ok()?;
            let store =
                stores(slot).exactly_one().ok().filter(|&store| function[store].promoted && !is_inside(store))?;
            Some(slot).filter(|_| {
                function[store].block.is_some_and(|block| graph.flow.dominates(block, graph.flow[graph.id].header))
            })?
        }
    };
    all.names.module.source_variable(function, place).filter(|variable| source.sees(variable))
}

struct Writer<'w, 's, 'e> {
    statement: &'w Statement<'s, 'e>,
}

impl Writer<'_, '_, '_> {
    fn is_fortran(&self) -> bool {
        self.statement.source.language == Language::Fortran
    }

    /// `bits` is the width that the comparison around it is made in; 0 if there is none, or no arithmetic in it.
    fn term(&self, term: &Term, bits: u32) -> Option<String> {
        let (operator, operands) = match term {
            Term::Constant(value) => return self.constant(value),
            &Term::Value { value, signed } => return self.leaf(value, signed, bits),
            Term::Apply(operator, operands) => (*operator, operands),
        };
        let is_logic = matches!(operator, Operator::And | Operator::Or);
        let is_plain = operands.iter().all(|operand| match *operand {
            Term::Value { signed, .. } => signed,
            _ => matches!(operand, Term::Constant(_)),
        });
        let bits = match operator {
            _ if is_logic || bits > 0 => bits,
            Operator::Eq | Operator::Ne | Operator::Lt | Operator::Le | Operator::Min | Operator::Max
                if is_plain && !self.is_fortran() =>
            {
                0
            }
            _ => {
                [64, 128].into_iter().find(|&bits| self.magnitude(term).is_some_and(|most| most.bit_length() < bits))?
            }
        };
        let operand = |own: &Term| {
            let text = self.term(own, bits)?;
            let needs_brackets = match own {
                Term::Apply(Operator::Or, _) => true,
                Term::Apply(Operator::Add, _) => operator == Operator::Mul,
                _ => false,
            };
            Some(if needs_brackets { format!("({text})") } else { text })
        };
        let parts: Vec<String> = operands.iter().map(operand).collect::<Option<_>>()?;
        let infix = match (operator, self.is_fortran()) {
            (Operator::Min | Operator::Max, true) => return Some(format!("{}({})", operator.name(), parts.join(", "))),
            (Operator::Min | Operator::Max, false) => {
                let sign = if operator == Operator::Min { '<' } else { '>' };
                let choose =
                    |a: String, b: String| (a.len() <= MAX_LENGTH).then(|| format!("({a} {sign} {b} ? {a} : {b})"));
                return parts[1..].iter().cloned().try_fold(parts[0].clone(), choose);
            }
            (Operator::And, true) => " .and. ",
            (Operator::Or, true) => " .or. ",
            (Operator::Ne, true) => " /= ",
            (Operator::And, false) => " && ",
            (Operator::Or, false) => " || ",
            (Operator::Ne, false) => " != ",
            (Operator::Eq, _) => " == ",
            (Operator::Lt, _) => " < ",
            (Operator::Le, _) => " <= ",
            (Operator::Add, _) => " + ",
            (Operator::Mul, _) => " * ",
            _ => return None,
        };
        // Fortran need not stop at the first check that fails, but no leaf here can fault.
        Some(parts.join(infix).replace("+ -1 * ", "- ").replace("+ -", "- ").replace("* -", "* (-1) * "))
    }

    fn constant(&self, value: &Int) -> Option<String> {
        let value = value.to_i64().filter(|&value| value != i64::MIN)?;
        Some(if self.is_fortran() { format!("{value}_8") } else { value.to_string() })
    }

    fn leaf(&self, value: ValueId, signed: bool, bits: u32) -> Option<String> {
        let SourceVariable { name, ty, number, .. } = name_holding(self.statement, value)?;
        let wide = if bits > 64 { "__int128" } else { "long long" };
        Some(match (self.statement.graph.function[value].ty, ty) {
            (Type::Int(_), SourceType::Scalar) if self.is_fortran() && signed && bits <= 64 => {
                format!("int({name},8)")
            }
            _ if self.is_fortran() => return None,
            (Type::Int(_), SourceType::Scalar) if number?.is_unsigned != signed => {
                if bits == 0 {
                    name.into_owned()
                } else {
                    format!("({wide}){name}")
                }
            }
            (Type::Ptr(_), SourceType::Pointer | SourceType::Array { .. }) => {
                format!("({wide})(__UINTPTR_TYPE__){name}")
            }
            _ => return None,
        })
    }

    /// A bound on the size of a term and of all its parts.
    fn magnitude(&self, term: &Term) -> Option<Int> {
        match term {
            Term::Constant(value) => Some(value.abs().max(Int::ONE)),
            &Term::Value { value, signed } => match self.statement.graph.function[value].ty {
                Type::Int(width) => Some(Int::pow2(width - u32::from(signed))),
                _ => Some(Int::pow2(64)),
            },
            Term::Apply(operator, operands) => {
                let combine = |a: Option<Int>, b: Option<Int>| match operator {
                    Operator::Add => Some(a? + b?),
                    Operator::Mul => Some(a? * b?),
                    _ => Some(a?.max(b?)),
                };
                operands.iter().map(|operand| self.magnitude(operand)).reduce(combine)?
            }
        }
    }
}
