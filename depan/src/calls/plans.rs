//! A plan for a loop with inlined calls, in the terms of the caller.

use depan_ir::{LoopId, Op, ValueId};
use depan_scev::{Kind, Scev};
use itertools::Itertools;

use super::copy::Copy;
use crate::checks::apply;
use crate::loops::plans::{Draft, slice};
use crate::loops::statements::StatementGraph;
use crate::report::{Operator, Outsider, Term, Variable};

/// `None` if it has a check or a variable that the caller cannot name. `id` is the caller's loop.
pub(super) fn of_caller(
    scev: &Scev<'_>,
    copy: &Copy<'_, '_>,
    graph: &StatementGraph<'_>,
    mut draft: Draft,
    id: LoopId,
) -> Option<Draft> {
    let leaves = Leaves { scev, copy, graph };
    for check in &mut draft.checks {
        check.condition = leaves.term(&check.condition)?;
        check.in_loop = Some(id.index());
    }
    draft.variables = variables(copy, graph, draft.variables)?;
    Some(draft)
}

/// A callee's accesses go to a copy only if it is given one of the whole object.
fn variables(copy: &Copy<'_, '_>, graph: &StatementGraph<'_>, all: Vec<Variable>) -> Option<Vec<Variable>> {
    let (accesses, function) = (copy.accesses, &copy.inlined.function);
    let is_inlined = |access: &usize| copy.inlined.origin(accesses.instructions[*access]).is_some();
    let object = |mut pointer: ValueId| {
        while let Op::Gep { base, .. } = function[pointer].op {
            pointer = base;
        }
        pointer
    };
    let is_shared_with_callees = |own: &Variable| {
        !own.accesses.is_empty()
            && all.iter().any(|other| object(other.value) == object(own.value) && other.accesses.iter().any(is_inlined))
    };
    let (mut variables, mut objects) = (Vec::<Variable>::new(), Vec::<Variable>::new());
    for own in &all {
        let value = object(own.value);
        let is_callees = own.accesses.is_empty() && copy.inlined.origin(own.value).is_some();
        if copy.is_callees_own(value) {
            continue;
        } else if is_callees {
            return None;
        } else if !is_shared_with_callees(own) {
            variables.push(own.clone());
        } else if let Some(known) = objects.iter_mut().find(|other| other.value == value && other.role == own.role) {
            known.accesses.extend(&own.accesses);
        } else {
            objects.push(Variable { value, ..own.clone() });
        }
    }
    for own in &mut objects {
        let is_on_it = |access: usize| {
            let mut pointers = accesses.sites.of(access).iter().filter_map(|site| site.location.pointer);
            pointers.any(|pointer| object(pointer) == own.value)
        };
        let sites = || own.accesses.iter().flat_map(|&access| accesses.sites.of(access));
        let base = sites().find(|site| site.location.pointer.map(object) == Some(own.value))?.base();
        let has_base = |access: usize| accesses.sites.of(access).iter().any(|site| site.base() == base);
        graph
            .accesses
            .iter()
            .filter(|&&access| is_on_it(access) || has_base(access))
            .all(|access| own.accesses.contains(access))
            .then_some(())?;
        if let Some(origin) = copy.inlined.origin(own.value) {
            let Op::Global(global) = function[own.value].op else { return None };
            (own.global, own.value) = (Some((global, function.name_of(own.value).into_owned())), origin.call);
        }
    }
    variables.extend(objects);
    for own in &mut variables {
        let owners = own.accesses.iter().map(|&access| copy.owners[access]).collect::<Option<Vec<_>>>()?;
        own.accesses = owners.into_iter().sorted().dedup().collect();
    }
    Some(variables)
}

/// Rewrites the leaves of checks in the caller's terms.
struct Leaves<'l, 's, 'g, 'c, 'a> {
    scev: &'l Scev<'s>,
    copy: &'l Copy<'c, 'a>,
    graph: &'l StatementGraph<'g>,
}

impl Leaves<'_, '_, '_, '_, '_> {
    fn term(&self, term: &Term) -> Option<Term> {
        match term {
            Term::Constant(_) | Term::Outsider(_) => Some(term.clone()),
            &Term::Value { value, signed } => self.value(value, signed),
            Term::Apply(operator, operands) => {
                Some(Term::Apply(*operator, operands.iter().map(|operand| self.term(operand)).collect::<Option<_>>()?))
            }
        }
    }

    fn value(&self, value: ValueId, signed: bool) -> Option<Term> {
        let (accesses, function) = (self.copy.accesses, &self.copy.inlined.function);
        let is_inside = function[value].block.is_some_and(|block| self.graph.flow.contains(self.graph.id, block));
        let Some(origin) = self.copy.inlined.origin(value) else {
            // The address of a load in the loop has to be one that the caller can compute.
            let parts = slice(self.graph, [value], |op| !matches!(op, Op::Phi(_)));
            let is_result = |part: &ValueId| self.copy.calls.binary_search(part).is_ok();
            return (!is_inside || !parts.iter().any(is_result)).then_some(Term::Value { value, signed });
        };
        let name = function.name_of(value).into_owned();
        let outsider = match function[value].op {
            Op::Global(global) => Outsider::Global { global, name },
            Op::Load(_) if is_inside && accesses.aliasing.memory.copy_read_by(value).is_none() => {
                let footprint = accesses.sites.main_footprint(accesses.id_of(value)?)?;
                let Kind::Unknown(base) = *self.scev.expr(footprint.address.base()).kind() else { return None };
                let is_known = function[base].block.is_none_or(|block| !self.graph.flow.contains(self.graph.id, block))
                    || matches!(function[base].op, Op::Load(_));
                let offset = Term::Constant(footprint.address.offset().as_constant().filter(|_| is_known)?.clone());
                let address = apply(Operator::Add, [self.value(base, false)?, offset]);
                let function = accesses.names.module[origin.function].name.to_string();
                Outsider::Load { function, name, address, bytes: footprint.constant_size()?, signed }
            }
            _ => return None,
        };
        Some(Term::Outsider(Box::new(outsider)))
    }
}
