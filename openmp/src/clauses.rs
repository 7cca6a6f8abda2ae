//! The clauses that give each variable of a plan its role.
//!
//! # Why they do
//!
//! A plan gives each iteration a copy, and a clause gives one to each thread. That is as good, since no iteration reads what
//! another left in its copy. [`copies`](crate::copies) shows that a copy of the whole variable is the one that the plan asks for.

use depan::{Analysis, Role, Variable};
use depan_ir::{GlobalId, Op, SourceType, SourceVariable, Type, ValueId};
use depan_scev::{Int, Kind, Scev};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::code::{Header, LoopCode, Use};
use crate::copies::{self, Copies};
use crate::count::Count;
use crate::directive::{Clause, Goal, Plan};
use crate::names::Names;
use crate::threads::{is_array_temporary, stack_bytes};
use crate::{Dialect, NoDirective, objects, reductions};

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

    pub fn copies(&self) -> Copies<'_, 'c, 's> {
        Copies {
            names: self.names,
            analysis: self.analysis,
            plan: self.plan,
            dialect: self.dialect,
            takes_first: false,
        }
    }

    pub fn write(&self, scev: &mut Scev<'_>) -> Result<Sharing, NoDirective> {
        let code = self.code();
        let mut sharing = Sharing { bytes: Some(0), ..Sharing::default() };
        self.add_counter(&mut sharing)?;
        for (object, parts) in objects::of_plan(self.names, self.header, self.plan.variables)? {
            let variable = code.variable(object);
            let of_temporary = || (code.is_fortran() && is_array_temporary(code.function, object)).then_some(0);
            let bytes = stack_bytes(code.function, object).or_else(|| variable.as_ref()?.bytes).or_else(of_temporary);
            sharing.bytes = sharing.bytes.zip(bytes).and_then(|(sum, bytes)| sum.checked_add(bytes));

            let is_scratch = self.names.is_scratch(object) && parts.iter().all(|part| part.role == Role::Private);
            let needs_no_clause = is_scratch || self.names.is_declared_inside(object);
            let is_in_memory = parts.iter().any(|part| !part.accesses.is_empty());
            if self.plan.goal == Goal::Simd && is_in_memory && (needs_no_clause || !copies::fits_a_lane(code, object)) {
                return Err(NoDirective::SimdCopy);
            }
            if needs_no_clause {
                continue;
            }
            if !code.is_object(object) {
                return Err(NoDirective::Unnamed);
            }
            let variable = variable.ok_or(NoDirective::Unnamed)?;
            self.copies().check_whole(object, &variable, &parts)?;
            if bytes.is_none() {
                return Err(NoDirective::UnknownSize(variable.name.into_owned()));
            }
            let clauses = self.clauses_for(object, &variable, &parts, scev)?;
            sharing.add(code, object, &variable, clauses);
        }
        Ok(sharing)
    }

    /// OpenMP gives each thread its own counter, with or without a clause.
    fn add_counter(&self, sharing: &mut Sharing) -> Result<(), NoDirective> {
        let code = self.code();
        let object = self.header.variable;
        let variable = code.variable(object).ok_or(NoDirective::Unnamed)?;
        if self.names.statement.header_names.contains(&*variable.name) {
            return Err(NoDirective::HeaderChanges);
        }
        if code.source.declares(&variable) {
            return Ok(());
        }
        // No callee has kept its address. A C counter is a promoted slot, and a Fortran one is no `target`.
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
        let mut pending = vec![code.exit];
        let mut seen = FxHashSet::default();
        while let Some(block) = pending.pop() {
            match first_use_in(block) {
                Some(Use::Write) => {}
                Some(_) => return true,
                None => pending.extend(code.flow.successors(block).iter().filter(|&&next| seen.insert(next))),
            }
        }
        false
    }

    /// The clauses that give a variable the roles which the plan has for its `parts`.
    pub fn clauses_for(
        &self,
        object: ValueId,
        variable: &SourceVariable<'s>,
        parts: &[&Variable],
        scev: &mut Scev<'_>,
    ) -> Result<Vec<Clause>, NoDirective> {
        let no_clause = NoDirective::NoClause(variable.name.to_string());
        let is_simd = self.plan.goal == Goal::Simd;
        let is_in_memory = parts.iter().any(|part| !part.accesses.is_empty());
        let roles = parts.iter().map(|part| &part.role).dedup().collect_vec();
        match roles[..] {
            [&Role::Reduction { operator, .. }] => {
                let reduction =
                    reductions::Reduction { names: self.names, analysis: self.analysis, object, variable, operator };
                Ok(vec![Clause::Reduction(reduction.identifier(parts, scev)?)])
            }
            [Role::Linear { .. }] if variable.ty == SourceType::Scalar => {
                let step = parts[0].value().and_then(|phi| self.linear_step(scev, phi));
                Ok(vec![Clause::Linear(step.ok_or(no_clause)?)])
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
                if !self.count.is_entered && !self.names.is_writable(object, variable) {
                    return Err(NoDirective::MayBeReadOnly(variable.name.to_string()));
                }
                Ok(vec![Clause::FirstPrivate, Clause::LastPrivate])
            }
            _ => Err(no_clause),
        }
    }

    /// The constant step of a phi, if both compilers multiply that rightly by the number of an iteration.
    pub fn linear_step(&self, scev: &mut Scev<'_>, phi: ValueId) -> Option<Int> {
        // Under `simd`, flang 22 loses the variable's value if there is no iteration.
        let is_fortran_simd = self.code().is_fortran() && self.plan.goal == Goal::Simd;
        // GCC finds the number of an iteration in the counter's type.
        if is_fortran_simd || self.count.may_exceed_type {
            return None;
        }
        let recurrence = scev.expression(phi)?;
        let (Kind::Recurrence(_), &[_, step]) = (scev.expr(recurrence).kind(), scev.expr(recurrence).operands()) else {
            return None;
        };
        let Kind::Constant(step) = scev.expr(step).kind() else { return None };
        // Clang may multiply in 32 bits, whatever the type of the variable.
        match scev.function()[phi].ty {
            Type::Int(32) if *step > i64::from(i32::MIN) => Some(step.clone()),
            Type::Int(64) if *step == 1 => Some(step.clone()),
            _ => None,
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
