//! Whether a name in a directive stands for the bytes that a plan means.
//!
//! # Why a clause then does what the plan says
//!
//! A plan sends accesses to a copy of some bytes. A clause sends there whatever the text of the loop reaches through one name.
//! The two are the same if the loop has no other way to those bytes. The plan itself keeps off all accesses that it does not
//! list. A listed one could come by another way only through a pointer that was made before the loop, through a second
//! name, or through a callee that names a global. The IR shows the pointers and the callees, and Fortran's declarations show
//! its second names. What a C compiler has folded away, such as a constant pointer, is left to the [probe](crate::probe).

use std::ops::RangeInclusive;

use depan_ir::{Op, SourceVariable, ValueId};
use itertools::Itertools;

use crate::NoDirective;
use crate::code::{LoopCode, Use};
use crate::source::{FortranDeclarations, Scope, Statement};
use crate::threads::Surroundings;

pub(crate) struct Names<'n, 'c, 's> {
    pub code: &'n LoopCode<'c, 's>,
    pub statement: &'n Statement,
    pub surroundings: &'n Surroundings<'c, 's>,
    /// The lines of the loop in the source.
    pub lines: RangeInclusive<u32>,
}

impl<'s> Names<'_, '_, 's> {
    /// Whether an object exists only inside the statement, so that each iteration has its own with no clause.
    pub fn is_declared_inside(&self, object: ValueId) -> bool {
        let code = self.code;
        if !matches!(code.function[object].op, Op::Alloca(_)) {
            return false;
        }
        let Some(variable) = code.variable(object) else {
            // A temporary of the compiler's belongs to the statement that uses it.
            return code.uses.of_object(object).iter().all(|&(user, _)| code.contains(user));
        };
        if code.source.declares(&variable) {
            return true;
        }
        // Flang gives the variables of a `block` the scope of the procedure, and an undeclared one the line of its first use.
        let Scope::Fortran(names) = &self.statement.scope else { return false };
        variable.line > *self.lines.start()
            && variable.line <= *self.lines.end()
            && names.constructs_declaring(&variable.name) == self.namesakes(&variable)
    }

    /// Whether an object is one that the compiler reuses for several statements. No name and no pointer leads to it, so
    /// the compiler makes another for the body of a directive.
    pub fn is_scratch(&self, object: ValueId) -> bool {
        let code = self.code;
        matches!(code.function[object].op, Op::Alloca(_))
            && code.variable(object).is_none()
            && code.uses.of_object(object).iter().all(|&(_, kind)| matches!(kind, Use::Read | Use::Write))
    }

    /// Whether an `if` clause can read a variable by its name.
    pub fn may_read(&self, variable: &SourceVariable<'s>) -> bool {
        let is_seen = self.code.source.sees(variable);
        match &self.statement.scope {
            Scope::C(names) => is_seen && names.denotes(variable),
            Scope::Fortran(names) => {
                names.may_read(&variable.name) && (is_seen || self.is_only_meaning(variable, names))
            }
        }
    }

    /// Whether a variable of a module or a common block is all that its name can mean in the procedure.
    fn is_only_meaning(&self, variable: &SourceVariable<'s>, names: &FortranDeclarations) -> bool {
        let LoopCode { module, function, .. } = *self.code;
        let globals = function.value_ids().filter(|&value| matches!(function[value].op, Op::Global(_)));
        let mut variables = globals.filter_map(|global| module.source_variable(function, global));
        variable.is_shared_by_procedures
            && names.uses_unrenamed(&variable.name)
            && self.namesakes(variable) == 0
            && variables.all(|other| other.name != variable.name || other.is_same_as(variable))
    }

    /// Checks that the loop reaches an object through the name of its variable alone, and that a clause can use the name.
    pub fn check_copy(&self, object: ValueId, variable: &SourceVariable<'s>) -> Result<(), NoDirective> {
        let name = || variable.name.to_string();
        let is_visible = match &self.statement.scope {
            Scope::C(names) => names.denotes(variable),
            Scope::Fortran(names) => {
                if let Some(hazard) = names.hazard(&variable.name) {
                    return Err(NoDirective::Declared(name(), hazard));
                }
                self.is_sole_namesake(variable, names)
            }
        };
        if !is_visible || !self.code.source.sees(variable) {
            return Err(NoDirective::NotNameable(name()));
        }
        self.check_only_by_name(object, variable)
    }

    /// Whether a Fortran name means this variable throughout the loop. Flang gives the variables of all constructs the scope of
    /// the procedure, so the IR cannot tell which of two with one name is seen.
    fn is_sole_namesake(&self, variable: &SourceVariable<'s>, names: &FortranDeclarations) -> bool {
        let in_other_constructs = names.constructs_declaring(&variable.name);
        let namesakes = self.namesakes(variable);
        let is_unique = namesakes <= 1 && in_other_constructs == 0;
        // Several blocks may each declare it, and the loop is in one of them.
        let is_of_enclosing_block = names.is_shadowed(&variable.name) && namesakes == in_other_constructs + 1;
        is_unique || (is_of_enclosing_block && !self.lines.contains(&variable.line))
    }

    fn namesakes(&self, variable: &SourceVariable<'s>) -> usize {
        self.code.module.variable_names(self.code.function).into_iter().filter(|name| *name == variable.name).count()
    }

    /// Checks that no pointer which this function makes, and no other text, leads the loop to an object.
    ///
    /// A callee that is passed the address may make a pointer too, by keeping or returning the address. The caller has to deal with
    /// that. An access through such a pointer is either listed in the plan without the name, or kept off by one of the plan's checks.
    fn check_only_by_name(&self, object: ValueId, variable: &SourceVariable<'s>) -> Result<(), NoDirective> {
        if self.is_global_named_elsewhere(object) || self.has_pointer_to(object, variable) {
            return Err(NoDirective::ReachedOtherwise(variable.name.to_string()));
        }
        Ok(())
    }

    /// Whether this function makes a pointer that may lead the loop to an object.
    pub fn has_pointer_to(&self, object: ValueId, variable: &SourceVariable<'s>) -> bool {
        let code = self.code;
        let uses = code.uses.of_object(object);
        let is_another_way = |&(user, kind): &(ValueId, Use)| match kind {
            Use::Escape => !self.is_passing_descriptor(user, variable),
            // A pointer variable that outlives an iteration.
            Use::InSlot(slot) => code.contains(user) && !self.is_declared_inside(slot),
            // An address that is computed before the loop and used in it.
            Use::Offset if !code.contains(user) => uses
                .iter()
                .any(|&(other, _)| code.contains(other) && code.function[other].op.operands().iter().contains(&user)),
            Use::Offset | Use::Read | Use::Write | Use::Argument => false,
        };
        uses.iter().any(is_another_way)
    }

    /// Whether an object is a global that the loop also reaches through text which is not its own.
    fn is_global_named_elsewhere(&self, object: ValueId) -> bool {
        let code = self.code;
        let Op::Global(global) = code.function[object].op else { return false };
        let mut users_in_loop = code.uses.of_object(object).iter().filter(|&&(user, _)| code.contains(user));
        self.surroundings.globals_of_callees.contains(&global)
            || users_in_loop.any(|&(user, _)| self.is_written_elsewhere(user))
    }

    /// Whether an instruction that stores the address of a Fortran variable only fills a descriptor for one statement.
    ///
    /// [`Self::check_copy`] has already refused a `target`, and no pointer may keep any other variable. Flang stores such an address
    /// for one more purpose, which is to let an internal procedure reach its host's variable.
    fn is_passing_descriptor(&self, user: ValueId, variable: &SourceVariable<'s>) -> bool {
        let Scope::Fortran(names) = &self.statement.scope else { return false };
        matches!(self.code.function[user].opcode(), "insertvalue" | "store")
            && !names.is_used_by_internal(&variable.name)
    }

    /// Whether an instruction comes from text outside the loop with no call, as the initializer of a C++ member does.
    fn is_written_elsewhere(&self, instruction: ValueId) -> bool {
        let module = self.code.module;
        let function = self.code.function;
        let Some(node) = function[instruction].location.filter(|&node| module.inlined_at(node).is_none()) else {
            return false;
        };
        let file = module.location_of_function(function).map(|location| location.file);
        module.location(node).is_some_and(|place| !self.lines.contains(&place.line) || Some(place.file) != file)
    }

    /// Whether an object has the name of the variable of a `do` statement inside a Fortran loop.
    pub fn is_inner_counter(&self, object: ValueId) -> bool {
        let Scope::Fortran(names) = &self.statement.scope else { return false };
        self.code.variable(object).is_some_and(|variable| names.is_inner_counter(&variable.name))
    }

    /// Whether an object may be written even if the loop would not. A Fortran argument may be a constant.
    pub fn is_writable(&self, object: ValueId, variable: &SourceVariable<'s>) -> bool {
        let code = self.code;
        let (Op::Argument(_), Scope::Fortran(names)) = (&code.function[object].op, &self.statement.scope) else {
            return true;
        };
        let is_sure_write = |&(user, kind): &(ValueId, Use)| {
            kind == Use::Write && code.function[user].block.is_some_and(|block| code.flow.dominates(block, code.entry))
        };
        names.is_writable(&variable.name) || code.uses.of_object(object).iter().any(is_sure_write)
    }

    /// Whether no callee can have kept a pointer to an object. For an object that has passed [`Self::check_copy`], no pointer at all
    /// then leads there, whatever the plan's checks say.
    pub fn is_out_of_reach(&self, object: ValueId) -> bool {
        let code = self.code;
        // A Fortran callee may keep no pointer to what is not a `target`.
        let may_be_kept =
            |&(user, kind): &(ValueId, Use)| kind == Use::Argument && !code.is_fortran() && !code.contains(user);
        matches!(code.function[object].op, Op::Alloca(_)) && !code.uses.of_object(object).iter().any(may_be_kept)
    }
}
