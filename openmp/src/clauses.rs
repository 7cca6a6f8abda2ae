//! The clauses that give each variable of a plan its role.

use depan::{Analysis, Role, Variable};
use depan_ir::{GlobalId, Op, SourceType, SourceVariable, Type, ValueId};
use depan_scev::{Int, Kind, Scev};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::code::{Header, LoopCode, Use, object_of};
use crate::count::Count;
use crate::directive::{Clause, Construct, Plan};
use crate::names::Names;
use crate::threads::{name_in_source, stack_bytes};
use crate::{Dialect, NoDirective, reductions};

/// The data-sharing clauses of one directive.
#[derive(Default)]
pub(crate) struct Sharing {
    /// Each clause with a variable that it names.
    pub clauses: Vec<(Clause, String)>,
    /// The globals among those variables, the loop's own included.
    pub globals: Vec<GlobalId>,
    /// What each thread puts on its stack, for copies and for the variables of the body; `None` if that is not known.
    pub bytes: Option<u64>,
}

pub(crate) struct ClauseWriter<'w, 'c, 's> {
    pub names: &'w Names<'w, 'c, 's>,
    pub header: &'w Header,
    pub count: &'w Count,
    pub analysis: &'w Analysis,
    pub plan: &'w Plan<'w>,
    pub dialect: Dialect,
}

impl<'c, 's> ClauseWriter<'_, 'c, 's> {
    fn code(&self) -> &LoopCode<'c, 's> {
        self.names.code
    }

    pub fn write(&self, scev: &mut Scev<'_>) -> Result<Sharing, NoDirective> {
        let code = self.code();
        let mut sharing = Sharing { bytes: Some(0), ..Sharing::default() };
        self.add_counter(&mut sharing)?;
        for (object, parts) in self.objects()? {
            let is_in_memory = parts.iter().any(|part| !part.accesses.is_empty());
            let variable = code.variable(object);
            let bytes = stack_bytes(code.function, object).or_else(|| variable.as_ref()?.bytes);
            sharing.bytes = sharing.bytes.zip(bytes).and_then(|(sum, bytes)| sum.checked_add(bytes));

            let is_scalar = variable.as_ref().is_some_and(|variable| variable.ty == SourceType::Scalar);
            let is_private = parts.iter().all(|part| part.role == Role::Private);
            let is_declared_inside =
                self.names.is_declared_inside(object) || is_private && self.names.is_scratch(object);
            if self.plan.construct == Construct::Simd && is_in_memory && (is_declared_inside || !is_scalar) {
                return Err(NoDirective::SimdCopy);
            }
            if is_declared_inside {
                continue;
            }
            let variable = variable.filter(|_| code.is_object(object)).ok_or(NoDirective::Unnamed)?;
            self.check_copy(object, &variable, &parts)?;
            let clauses = self.clauses_for(object, &variable, &parts, scev)?;
            sharing.add(code, object, &variable, clauses);
        }
        Ok(sharing)
    }

    /// OpenMP gives each thread its own counter, with or without a clause.
    fn add_counter(&self, sharing: &mut Sharing) -> Result<(), NoDirective> {
        let (code, object) = (self.code(), self.header.variable);
        let variable = code.variable(object).ok_or(NoDirective::Unnamed)?;
        if self.names.statement.header_names.contains(&*variable.name) {
            return Err(NoDirective::HeaderChanges);
        }
        if code.source.declares(&variable) {
            return Ok(());
        }
        self.names.check_copy(object, &variable)?;
        let clauses = match (self.is_read_after_loop(object), self.count.is_entered) {
            (false, _) => Vec::new(),
            (true, true) => vec![Clause::LastPrivate],
            (true, false) => return Err(NoDirective::ReadAfterEmptyLoop(variable.name.into_owned())),
        };
        sharing.add(code, object, &variable, clauses);
        Ok(())
    }

    fn is_read_after_loop(&self, object: ValueId) -> bool {
        let code = self.code();
        if !matches!(code.function[object].op, Op::Alloca(_)) {
            return true;
        }
        let final_store = self.header.final_store(code);
        let uses = code.uses.of_object(object).iter().filter(|&&(user, _)| Some(user) != final_store);
        let first_use_in = |block| {
            let in_block = uses.clone().filter(|(user, _)| code.function[*user].block == Some(block));
            in_block.min_by_key(|(user, _)| code.function[*user].position).map(|&(_, kind)| kind)
        };
        let (mut pending, mut seen) = (vec![code.exit], FxHashSet::default());
        while let Some(block) = pending.pop() {
            match first_use_in(block) {
                Some(Use::Write) => {}
                Some(_) => return true,
                None => pending.extend(code.flow.successors(block).iter().filter(|&&next| seen.insert(next))),
            }
        }
        false
    }

    /// The plan's variables by the object that they are in, without the loop's own.
    fn objects(&self) -> Result<IndexMap<ValueId, Vec<&Variable>>, NoDirective> {
        let (code, function) = (self.code(), self.code().function);
        let mut objects: IndexMap<ValueId, Vec<&Variable>> = IndexMap::new();
        for part in self.plan.variables.iter().filter(|part| !self.header.owns_phi(part.value)) {
            if let Some((global, _)) = part.global {
                return Err(NoDirective::ReachedOtherwise(name_in_source(code.module, global)));
            }
            let object = function.slot_of(part.value).unwrap_or_else(|| object_of(function, part.value));
            // A value that is only used after the loop gets there in a stack slot, which is listed too.
            let is_variable =
                !part.accesses.is_empty() || matches!(function[part.value].op, Op::Alloca(_) | Op::Phi(_));
            let is_header_phi = function[part.value].block == Some(code.flow[code.id].header);
            let is_merge = part.accesses.is_empty() && matches!(function[part.value].op, Op::Phi(_)) && !is_header_phi;
            if is_variable && !is_merge && !self.header.owns_object(code, object) {
                objects.entry(object).or_default().push(part);
            }
        }
        self.check_assignments(&objects)?;
        Ok(objects)
    }

    /// Checks that the plan has a role for each scalar that the loop assigns. It has none for its own counter, which need not be
    /// the statement's. Nor does it need one in a loop of one iteration, though Fortran makes inner counters private anyway.
    fn check_assignments(&self, listed: &IndexMap<ValueId, Vec<&Variable>>) -> Result<(), NoDirective> {
        let (code, function) = (self.code(), self.code().function);
        for store in code.instructions().filter(|&instruction| function[instruction].opcode() == "store") {
            let Some(access) = function[store].op.access().or_else(|| function.promoted_access(store)) else {
                continue;
            };
            let target = access.pointer;
            if self.header.owns_object(code, target) || listed.contains_key(&target) || !code.is_object(target) {
                continue;
            }
            match code.variable(target) {
                _ if self.names.is_declared_inside(target) => {}
                Some(variable)
                    if function[store].promoted || code.is_fortran() && variable.ty == SourceType::Scalar =>
                {
                    return Err(NoDirective::NoClause(variable.name.into_owned()));
                }
                None if function[store].promoted => return Err(NoDirective::Unnamed),
                _ => {}
            }
        }
        Ok(())
    }

    /// Checks that a copy of the whole variable is what the plan asks for.
    fn check_copy(
        &self,
        object: ValueId,
        variable: &SourceVariable<'s>,
        parts: &[&Variable],
    ) -> Result<(), NoDirective> {
        let (code, name) = (self.code(), || variable.name.to_string());
        self.names.check_copy(object, variable)?;
        if self.names.statement.header_names.contains(&*variable.name) {
            return Err(NoDirective::HeaderChanges);
        }
        // A class has constructors, and a derived type or a pointer in Fortran has rules of its own.
        let is_plain_data = match variable.ty {
            SourceType::Scalar => true,
            SourceType::Pointer => !code.is_fortran(),
            SourceType::Array if variable.number.is_some() => true,
            _ => self.dialect == Dialect::C,
        };
        if !is_plain_data {
            return Err(NoDirective::NotPlainData(name()));
        }
        let listed: FxHashSet<ValueId> = parts
            .iter()
            .flat_map(|part| &part.accesses)
            .map(|&access| self.analysis.accesses[access].instruction)
            .collect();
        let accesses = code.uses.of_object(object).iter().filter(|&&(user, kind)| {
            code.contains(user)
                && !code.function[user].promoted
                && matches!(kind, Use::Read | Use::Write | Use::Argument)
        });
        let by_name: FxHashSet<ValueId> = accesses.map(|&(user, _)| user).collect();
        if !listed.is_subset(&by_name) {
            return Err(NoDirective::ReachedOtherwise(name()));
        }
        // The other iterations would not see what one writes to a part that the plan takes them to share.
        if !by_name.is_subset(&listed) {
            return Err(NoDirective::NoClause(name()));
        }
        if self.plan.has_checks() && !listed.is_empty() && !self.names.is_out_of_reach(object) {
            return Err(NoDirective::CopyNeedsChecks(name()));
        }
        Ok(())
    }

    fn clauses_for(
        &self,
        object: ValueId,
        variable: &SourceVariable<'s>,
        parts: &[&Variable],
        scev: &mut Scev<'_>,
    ) -> Result<Vec<Clause>, NoDirective> {
        let no_clause = NoDirective::NoClause(variable.name.to_string());
        let is_simd = self.plan.construct == Construct::Simd;
        let is_in_memory = parts.iter().any(|part| !part.accesses.is_empty());
        let roles = parts.iter().map(|part| &part.role).dedup().collect_vec();
        match roles[..] {
            [&Role::Reduction { operator, .. }] => {
                let reduction =
                    reductions::Reduction { names: self.names, analysis: self.analysis, object, variable, operator };
                Ok(vec![Clause::Reduction(reduction.identifier(parts)?)])
            }
            // Flang has no `linear` that works.
            [Role::Linear { .. }] if !self.code().is_fortran() && variable.ty == SourceType::Scalar => {
                Ok(vec![Clause::Linear(constant_step(scev, parts[0].value).ok_or(no_clause)?)])
            }
            // Where a check fails, an iteration may read what was there before the loop.
            [Role::Private] if is_in_memory && self.plan.has_checks() && !is_simd => Ok(vec![Clause::FirstPrivate]),
            [Role::Private] => Ok(vec![Clause::Private]),
            [.., Role::LastPrivate { conditional: true, .. }] => {
                Err(NoDirective::Conditional(variable.name.to_string()))
            }
            [Role::LastPrivate { .. }] if is_simd && self.count.is_entered => Ok(vec![Clause::LastPrivate]),
            _ if is_simd => Err(no_clause),
            [Role::FirstPrivate] => Ok(vec![Clause::FirstPrivate]),
            // The clause copies out all of the variable, also what the loop does not write, and even if it has no iteration.
            [Role::LastPrivate { .. }] | [Role::FirstPrivate, Role::LastPrivate { .. }] => {
                Ok(vec![Clause::FirstPrivate, Clause::LastPrivate])
            }
            _ => Err(no_clause),
        }
    }
}

impl Sharing {
    fn add(&mut self, code: &LoopCode<'_, '_>, object: ValueId, variable: &SourceVariable<'_>, clauses: Vec<Clause>) {
        if let Op::Global(global) = code.function[object].op {
            self.globals.push(global);
        }
        self.clauses.extend(clauses.into_iter().map(|clause| (clause, variable.name.to_string())));
    }
}

/// The step of an integer phi, if it is a constant that any integer type of OpenMP can hold.
fn constant_step(scev: &mut Scev<'_>, phi: ValueId) -> Option<Int> {
    let recurrence = scev.expression(phi).filter(|_| matches!(scev.function()[phi].ty, Type::Int(32 | 64)))?;
    let (Kind::Recurrence(_), &[_, step]) = (scev.expr(recurrence).kind(), scev.expr(recurrence).operands()) else {
        return None;
    };
    let Kind::Constant(step) = scev.expr(step).kind() else { return None };
    (step.abs() <= i64::from(i32::MAX)).then(|| step.clone())
}
