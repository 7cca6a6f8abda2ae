//! Whether the copy that a clause makes is the one that a plan asks for.
//!
//! # Why it then is
//!
//! [`names`](crate::names) shows that the loop reaches a variable only through its name. The accesses through that name must be just
//! those that the plan sends to the copy, so that the clause can be for the whole variable.

use depan::{Analysis, CheckId, CheckKind, Variable};
use depan_ir::{SourceType, SourceVariable, ValueId};
use rustc_hash::FxHashSet;

use crate::code::LoopCode;
use crate::directive::Plan;
use crate::names::Names;
use crate::{Dialect, NoDirective};

pub(crate) struct Copies<'w, 'c, 's> {
    pub names: &'w Names<'w, 'c, 's>,
    pub analysis: &'w Analysis,
    pub plan: &'w Plan<'w>,
    pub dialect: Dialect,
    /// Whether each copy starts as the original, so that the loop may also read the parts that it never writes.
    pub takes_first: bool,
}

impl<'s> Copies<'_, '_, 's> {
    /// `parts` are the plan's variables in the object.
    pub fn check_whole(
        &self,
        object: ValueId,
        variable: &SourceVariable<'s>,
        parts: &[&Variable],
    ) -> Result<(), NoDirective> {
        let name = || variable.name.to_string();
        self.names.check_copy(object, variable)?;
        if self.names.statement.header_names.contains(&*variable.name) {
            return Err(NoDirective::HeaderChanges);
        }
        if !is_plain_data(variable, self.dialect) {
            return Err(NoDirective::NotPlainData(name()));
        }
        self.check_accesses(object, variable, parts)?;
        // OpenMP makes its copy even where the checks fail, and a pointer that they were to rule out would then miss the copy.
        let keeps_pointers_apart = |&check: &CheckId| {
            matches!(self.analysis[check].kind, CheckKind::NoOverlap | CheckKind::Distance | CheckKind::Reloaded)
        };
        if self.plan.checks.iter().any(keeps_pointers_apart)
            && parts.iter().any(|part| !part.accesses.is_empty())
            && !self.names.is_out_of_reach(object)
        {
            return Err(NoDirective::CopyNeedsChecks(name()));
        }
        Ok(())
    }

    /// Checks that the plan lists just those accesses that use the variable's name.
    pub fn check_accesses(
        &self,
        object: ValueId,
        variable: &SourceVariable<'s>,
        parts: &[&Variable],
    ) -> Result<(), NoDirective> {
        let code = self.names.code;
        let listed: FxHashSet<ValueId> =
            parts.iter().flat_map(|part| &part.accesses).map(|&access| self.analysis[access].instruction).collect();
        let by_name: FxHashSet<ValueId> =
            code.accesses_to(object).map(|(user, _)| user).filter(|&user| !code.function[user].promoted).collect();
        // An access that the plan lists and that does not use the name goes through some pointer.
        if !listed.is_subset(&by_name) {
            return Err(NoDirective::ReachedOtherwise(variable.name.to_string()));
        }
        // The other iterations would not see what one writes to a part that the plan takes them to share.
        let only_reads = |&access: &ValueId| self.takes_first && code.function[access].opcode() == "load";
        if !by_name.difference(&listed).all(only_reads) {
            return Err(NoDirective::NoClause(variable.name.to_string()));
        }
        Ok(())
    }
}

/// A class has constructors, and a derived type or a pointer in Fortran has rules of its own.
pub(crate) fn is_plain_data(variable: &SourceVariable<'_>, dialect: Dialect) -> bool {
    match variable.ty {
        SourceType::Scalar => true,
        SourceType::Pointer => !dialect.is_fortran(),
        SourceType::Array if variable.number.is_some() => true,
        _ => dialect == Dialect::C,
    }
}

/// Whether the loop only loads and stores an object as one number, so that a compiler keeps its copies in a vector.
pub(crate) fn fits_a_lane(code: &LoopCode<'_, '_>, object: ValueId) -> bool {
    let Some(variable) = code.variable(object).filter(|variable| variable.ty == SourceType::Scalar) else {
        return false;
    };
    let is_whole = |user: ValueId| {
        code.function[user].op.access().is_some_and(|access| access.pointer == object && access.size == variable.bytes)
    };
    code.uses.of_object(object).iter().all(|&(user, _)| !code.contains(user) || is_whole(user))
}
