//! A plan for a loop with inlined calls, in the terms of the caller.

use depan_ir::{LoopId, Op, ValueId};
use depan_scev::{Kind, Scev};
use itertools::Itertools;

use super::copy::Copy;
use crate::access::Site;
use crate::checks::apply;
use crate::loops::plans::{Draft, slice};
use crate::loops::statements::StatementGraph;
use crate::report::{Operator, Outsider, Storage, Term, Variable};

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
    let is_shared_with_callees = |object_start: ValueId| {
        let mut in_object = all.iter().filter(|other| other.value().map(object) == Some(object_start));
        in_object.any(|other| other.accesses.iter().any(is_inlined))
    };
    let (mut variables, mut objects) = (Vec::<Variable>::new(), Vec::<Variable>::new());
    for variable in &all {
        let value = variable.value()?;
        let (object_start, is_in_memory) = (object(value), !variable.accesses.is_empty());
        if copy.is_callees_own(object_start) {
            continue;
        }
        if !is_in_memory && copy.inlined.origin(value).is_some() {
            return None;
        }
        if !is_in_memory || !is_shared_with_callees(object_start) {
            variables.push(variable.clone());
            continue;
        }
        let storage = Storage::Value(object_start);
        match objects.iter_mut().find(|known| known.storage == storage && known.role == variable.role) {
            Some(known) => known.accesses.extend(&variable.accesses),
            None => objects.push(Variable { storage, ..variable.clone() }),
        }
    }
    for whole in &mut objects {
        let object_start = whole.value()?;
        let is_in_object = |site: &Site| site.location.pointer.map(object) == Some(object_start);
        let mut sites = whole.accesses.iter().flat_map(|&access| accesses.sites.of(access));
        let base = sites.find(|site| is_in_object(site))?.base();
        let touches_object =
            |&&access: &&usize| accesses.sites.of(access).iter().any(|site| is_in_object(site) || site.base() == base);
        if !graph.accesses.iter().filter(touches_object).all(|access| whole.accesses.contains(access)) {
            return None;
        }
        if copy.inlined.origin(object_start).is_some() {
            let Op::Global(global) = function[object_start].op else { return None };
            whole.storage = Storage::CalleeGlobal { global, name: function.name_of(object_start).into_owned() };
        }
    }
    variables.extend(objects);
    for variable in &mut variables {
        let owners = variable.accesses.iter().map(|&access| copy.owners[access]).collect::<Option<Vec<_>>>()?;
        variable.accesses = owners.into_iter().sorted().dedup().collect();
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
