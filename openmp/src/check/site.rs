//! One directive with its loops, the region that it binds to, and the objects that its threads share.
//!
//! # Why a name is matched with the right object
//!
//! A clause counts for an object only if [`Names`] shows that the loop reaches the object through that name alone. And each name that a
//! clause makes a copy of, and that the loop's text has, must belong to one of the loop's objects. Otherwise there is no site.

use std::path::Path;

use depan::Analysis;
use depan_ir::{GlobalKind, Op, SourceType, SourceVariable, Type, ValueId};
use indexmap::IndexSet;
use itertools::Itertools;

use super::finding::Mention;
use super::sharing::{Listed, SHARING_CLAUSES, Sharing, base_name};
use crate::LoopFile;
use crate::code::{Header, LoopCode, body_called, is_marker};
use crate::names::Names;
use crate::no_plan::Wording;
use crate::source::written::Written;
use crate::source::{Construct, Constructs, Scope, Source};
use crate::threads::{is_same_on_any_thread, name_in_source};

/// One of the loops that a directive applies to.
pub(super) struct Level<'l, 'c, 's> {
    pub names: Names<'l, 'c, 's>,
    pub header: Header,
}

/// Where the threads of a loop come from.
#[derive(Clone, Copy)]
pub(super) enum Team<'t> {
    /// The directive starts them, as `parallel for` does.
    Own,
    Region(&'t Construct),
    /// A caller has the region.
    OfCaller,
    /// It has only lanes.
    None,
}

/// What keeps other threads from an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Guard<'g> {
    None,
    Atomic,
    /// With its name, which may be empty.
    Critical(&'g str),
    /// Something may, such as a lock.
    Unclear,
}

pub(super) struct Site<'t, 'c, 's> {
    pub file: &'t LoopFile<'s>,
    pub source: &'t Source<'s>,
    pub constructs: &'t Constructs,
    pub construct: &'t Construct,
    pub team: Team<'t>,
    /// The outermost first.
    pub levels: Vec<Level<'t, 'c, 's>>,
    pub analysis: &'t Analysis,
    /// The variables, and the compiler's temporaries, whose addresses the loop uses.
    pub objects: IndexSet<ValueId>,
}

impl<'t, 'c, 's> Site<'t, 'c, 's> {
    pub fn new(
        file: &'t LoopFile<'s>,
        source: &'t Source<'s>,
        constructs: &'t Constructs,
        construct: &'t Construct,
        levels: Vec<Level<'t, 'c, 's>>,
        analysis: &'t Analysis,
    ) -> Result<Self, String> {
        let directive = &construct.directive;
        let region = constructs
            .around(construct.line())
            .find(|outer| !outer.is_same_as(construct) && outer.directive.starts_team());
        let team = match region {
            _ if directive.starts_team() => Team::Own,
            _ if !directive.shares_iterations() => Team::None,
            Some(region) => Team::Region(region),
            None => Team::OfCaller,
        };
        let code = levels[0].names.code;
        let function = code.function;
        let is_in_statement =
            |&instruction: &ValueId| code.contains(instruction) || code.source.is_in_header(instruction);
        let addresses = function.instructions().filter(is_in_statement).flat_map(|instruction| {
            let slot = function.promoted_access(instruction).map(|access| access.pointer);
            function[instruction].op.operands().into_iter().chain(slot)
        });
        let is_variable = |&object: &ValueId| match function[object].op {
            Op::Global(global) => !matches!(code.module[global].kind, GlobalKind::Function),
            _ => code.is_object(object) && matches!(function[object].ty, Type::Ptr(_)),
        };
        let objects = addresses.map(|address| function.without_offsets(address)).filter(is_variable).collect();
        let site = Self { file, source, constructs, construct, team, levels, analysis, objects };
        site.check_names()?;
        Ok(site)
    }

    pub fn names(&self) -> &Names<'t, 'c, 's> {
        &self.levels[0].names
    }

    pub fn code(&self) -> &'t LoopCode<'c, 's> {
        self.names().code
    }

    pub fn directive(&self) -> &'t Written {
        &self.construct.directive
    }

    pub fn region(&self) -> Option<&'t Construct> {
        if let Team::Region(region) = self.team { Some(region) } else { None }
    }

    pub fn has_threads(&self) -> bool {
        !matches!(self.team, Team::None)
    }

    /// `threads` or `lanes`
    pub fn workers(&self) -> &'static str {
        if self.has_threads() { "threads" } else { "lanes" }
    }

    /// The constructs inside the loop.
    pub fn inner_constructs(&self) -> impl Iterator<Item = &'t Construct> + use<'t> {
        let own = self.construct;
        self.constructs.within(&own.lines).filter(move |inner| inner.line() > own.statement_line)
    }

    /// The constructs around the directive, innermost first.
    pub fn outer_constructs(&self) -> impl Iterator<Item = &'t Construct> + use<'t> {
        let own = self.construct;
        self.constructs.around(own.line()).filter(move |outer| !outer.is_same_as(own))
    }

    /// Whether an object is the variable of a loop that the directive applies to, or flang's count of its iterations.
    pub fn is_counter(&self, object: ValueId) -> bool {
        self.levels.iter().any(|level| level.header.owns_object(level.names.code, object))
    }

    pub fn name_of(&self, object: ValueId) -> Option<String> {
        let code = self.code();
        let of_global = || {
            if let Op::Global(global) = code.function[object].op {
                Some(name_in_source(code.module, global))
            } else {
                None
            }
        };
        code.variable(object).map(|variable| variable.name.into_owned()).or_else(of_global)
    }

    /// The variable of an object, if a clause with its name would be for just that object.
    fn variable(&self, object: ValueId) -> Option<SourceVariable<'s>> {
        let code = self.code();
        let variable = code.variable(object)?;
        let is_common_block = variable.is_shared_by_procedures
            && matches!(code.function[object].op, Op::Global(global) if !code.module[global].name.starts_with("_QM"));
        // A reference of C++ is a slot that holds an address, and a clause copies what is there.
        let holds_address = |&(access, value): &(ValueId, ValueId)| {
            matches!(code.function[value].ty, Type::Ptr(_))
                && code.function.promoted_access(access).is_some_and(|slot| slot.pointer == object)
        };
        let is_reference =
            variable.ty == SourceType::Other && code.function.promoted_values().iter().any(holds_address);
        (!is_common_block && !is_reference).then_some(variable)
    }

    fn check_names(&self) -> Result<(), String> {
        let code = self.code();
        let words = self.source.words_in(&self.construct.lines);
        let is_resolved = |name: &str| {
            self.objects.iter().any(|&object| self.variable(object).is_some_and(|variable| variable.name == name))
        };
        for directive in [Some(self.construct), self.region()].into_iter().flatten().map(|each| &each.directive) {
            let lists = |shared: bool| {
                let is_wanted = move |name: &str| SHARING_CLAUSES.contains(&name) && (name == "shared") == shared;
                let clauses = directive.clauses.iter().filter(move |clause| is_wanted(&clause.name));
                clauses.filter_map(Listed::of).flat_map(|listed| listed.items)
            };
            let mut copied = lists(false).map(String::from).collect_vec();
            if matches!(directive.argument("default"), Some("private" | "firstprivate")) {
                let is_nameless = |&object: &ValueId| match code.function[object].op {
                    Op::Alloca(_) => false,
                    Op::Global(global) if code.module[global].name.starts_with("_QQ") => false,
                    _ => self.variable(object).is_none(),
                };
                if self.objects.iter().any(is_nameless) {
                    return Err("depan cannot tell all the variables that the `default` clause makes private.".into());
                }
                let names = code.module.variable_names(code.function).into_iter().map(String::from);
                copied.extend(names.filter(|name| base_name(name) == name && lists(true).all(|shared| shared != name)));
            }
            let is_lost = |item: &&String| {
                let name = base_name(item);
                name.is_empty() || words.contains(name) && !is_resolved(name)
            };
            if let Some(item) = copied.iter().find(is_lost) {
                return Err(format!("depan cannot tell which memory a clause for `{item}` stands for."));
            }
        }
        Ok(())
    }

    /// How the threads, or the lanes, hold one of the loop's objects.
    pub fn sharing(&self, object: ValueId) -> Sharing {
        let (names, code) = (self.names(), self.code());
        if names.is_declared_inside(object) || self.is_private_to_inner_constructs(object) {
            return Sharing::OfIteration;
        }
        let is_on_stack = matches!(code.function[object].op, Op::Alloca(_));
        if let Op::Global(global) = code.function[object].op
            && code.module[global].is_thread_local
            && self.has_threads()
        {
            return self.of_thread_local(&name_in_source(code.module, global));
        }
        let Some(variable) = self.variable(object) else {
            return if is_on_stack && code.variable(object).is_none() { Sharing::Temporary } else { Sharing::Shared };
        };
        let by_name = |sharing: Sharing| match names.check_copy(object, &variable) {
            Err(reason) if sharing != Sharing::Shared => Sharing::Unclear(reason.to_string()),
            _ => sharing,
        };
        if let Some(sharing) = Sharing::by(self.construct, &variable) {
            return by_name(sharing);
        }
        match self.team {
            Team::Region(region) if is_on_stack && self.is_declared_in(region, &variable) => {
                Sharing::OfThread { takes_first: false }
            }
            Team::Region(region) if let Some(sharing) = Sharing::by(region, &variable) => by_name(match sharing {
                Sharing::Copied { takes_first, .. } => Sharing::OfThread { takes_first },
                Sharing::Reduction(_) if self.is_used_beside_loop(object, region) => {
                    Sharing::OfThread { takes_first: false }
                }
                other => other,
            }),
            Team::OfCaller if is_on_stack => Sharing::OfThread { takes_first: true },
            Team::OfCaller
                if matches!(code.function[object].op, Op::Argument(_)) && variable.ty == SourceType::Scalar =>
            {
                Sharing::Unclear(format!("Whether the threads share `{}` depends on the caller.", variable.name))
            }
            _ if self.has_threads() && names.is_inner_counter(object) => Sharing::Unclear(format!(
                "depan cannot tell whether `{}` is private as the variable of a loop.",
                variable.name
            )),
            _ => Sharing::Shared,
        }
    }

    /// If the compiler refuses a directive, depan takes every global for thread-local. So this asks the directives.
    pub fn of_thread_local(&self, name: &str) -> Sharing {
        if self.constructs.threadprivate.iter().any(|list| list.split(',').any(|item| item.trim() == name)) {
            Sharing::OfThread { takes_first: false }
        } else {
            Sharing::Unclear(crate::NoDirective::DependsOnThread(name.into()).to_string())
        }
    }

    fn is_declared_in(&self, region: &Construct, variable: &SourceVariable<'s>) -> bool {
        // Flang gives an undeclared variable the line of its first use.
        let may_be_local = match &self.names().statement.scope {
            Scope::C(_) => true,
            Scope::Fortran(names) => names.is_shadowed(&variable.name),
        };
        may_be_local && variable.line > region.line() && region.lines.contains(&variable.line)
    }

    fn is_used_beside_loop(&self, object: ValueId, region: &Construct) -> bool {
        let code = self.code();
        let mut lines = code.uses.of_object(object).iter().filter_map(|&(user, _)| code.line_of(user));
        lines.any(|line| region.lines.contains(&line) && !self.construct.lines.contains(&line))
    }

    /// What the innermost construct that has a word on it says of an object at an instruction, with that construct.
    pub fn sharing_at(&self, object: ValueId, instruction: ValueId) -> Option<(&'t Construct, Sharing)> {
        let (variable, line) = (self.variable(object)?, self.code().line_of(instruction)?);
        let mut around = self.constructs.around(line).filter(|construct| construct.has_own_lines);
        around.find_map(|construct| {
            Some((construct, Sharing::by(construct, &variable).filter(|own| *own != Sharing::Shared)?))
        })
    }

    /// The same if the construct is inside the loop.
    pub fn inner_sharing_at(&self, object: ValueId, instruction: ValueId) -> Option<Sharing> {
        let (construct, sharing) = self.sharing_at(object, instruction)?;
        (construct.line() > self.construct.statement_line).then_some(sharing)
    }

    fn is_private_to_inner_constructs(&self, object: ValueId) -> bool {
        let mut accesses = self.code().accesses_to(object).peekable();
        accesses.peek().is_some()
            && accesses.all(|(access, _)| self.inner_sharing_at(object, access) == Some(Sharing::PRIVATE))
            && self.variable(object).is_some_and(|variable| self.names().check_copy(object, &variable).is_ok())
    }

    /// What keeps other threads from an instruction.
    pub fn guard(&self, instruction: ValueId) -> (Guard<'t>, Option<&'t Construct>) {
        let code = self.code();
        for frame in code.module.frames(code.function[instruction].location) {
            if !self.file.has(&frame) {
                if self.constructs.has_more_elsewhere {
                    return (Guard::Unclear, None);
                }
                continue;
            }
            let is_around_loop = |construct: &&Construct| construct.lines.contains(&self.construct.line());
            for construct in self.constructs.around(frame.location.line).filter(|each| !is_around_loop(each)) {
                let guard = match construct.directive.first_word() {
                    _ if !construct.has_own_lines => Guard::Unclear,
                    "atomic" => Guard::Atomic,
                    "critical" => Guard::Critical(construct.directive.argument("").unwrap_or_default()),
                    "simd" | "for" | "do" => continue,
                    "parallel" if construct.directive.is_for_loop() => continue,
                    "single" | "master" | "masked" if !code.contains(instruction) => continue,
                    _ => Guard::Unclear,
                };
                return (guard, Some(construct));
            }
        }
        (if self.may_be_locked(instruction) { Guard::Unclear } else { Guard::None }, None)
    }

    /// Whether an instruction of the loop stands between two that may take and release a lock, or is a call that may guard itself.
    fn may_be_locked(&self, instruction: ValueId) -> bool {
        let code = self.code();
        let Some(position) = code.instructions().position(|own| own == instruction) else { return false };
        let may_synchronize = |instruction: ValueId| self.may_synchronize(instruction);
        may_synchronize(instruction)
            || code.instructions().take(position).any(may_synchronize)
                && code.instructions().skip(position).any(may_synchronize)
    }

    /// Whether an instruction of the function may wait for another thread, or ask which thread it is on.
    pub fn may_synchronize(&self, instruction: ValueId) -> bool {
        let LoopCode { module, function, .. } = *self.code();
        let callees = crate::code::functions_reached(module, function.global_called(instruction));
        let has_directives = |callee: &&depan_ir::Function<'_>| {
            if !self.file.defines(callee) {
                let is_imported = module.functions.iter().all(|own| own.global != callee.global);
                return !module.is_library_function(callee) && (is_imported || self.constructs.has_more_elsewhere);
            }
            let mut lines = callee.instructions().filter_map(|inner| crate::code::line_of(module, callee, inner));
            lines.any(|line| self.constructs.around(line).next().is_some())
        };
        let in_callees =
            callees.iter().flat_map(|&callee| module.nonfatal_instructions(callee).map(move |inner| (callee, inner)));
        let is_opaque = |(function, instruction): (&depan_ir::Function<'s>, ValueId)| match &function[instruction].op {
            Op::Call(call) => {
                let only_prints =
                    call.callee_name.is_some_and(|name| name.ends_with("printf") || name.starts_with("_FortranAio"));
                body_called(module, function, call).is_none()
                    && !(is_marker(&function[instruction]) || is_same_on_any_thread(call) || only_prints)
            }
            Op::AtomicRmw { .. } | Op::CmpXchg { .. } | Op::Fence | Op::Opaque(_) => true,
            op => op.access().is_some_and(|access| access.ordering != depan_ir::Ordering::NotAtomic),
        };
        callees.iter().any(has_directives) || [(function, instruction)].into_iter().chain(in_callees).any(is_opaque)
    }

    /// Whether the loop or its region may behave otherwise on each thread, as after a call of `omp_get_thread_num`.
    pub fn may_know_thread(&self) -> bool {
        let code = self.code();
        let lines = &self.region().unwrap_or(self.construct).lines;
        let is_near = |&instruction: &ValueId| code.line_of(instruction).is_some_and(|line| lines.contains(&line));
        matches!(self.team, Team::OfCaller)
            || self.names().surroundings.thread_locals(code.module).next().is_some()
            || code.function.instructions().filter(is_near).any(|instruction| self.may_synchronize(instruction))
    }

    /// Whether a value is made before the threads start, so that it is the same for all.
    pub fn is_from_before_team(&self, value: ValueId) -> bool {
        let code = self.code();
        let lines = &self.region().unwrap_or(self.construct).lines;
        let Some(block) = code.function[value].block else { return true };
        let line = code.line_of(value).or_else(|| code.line_of(code.function.terminator(block)));
        !code.contains(value) && line.is_some_and(|line| !lines.contains(&line))
    }

    /// Whether several threads or lanes are sure to be allowed, and nothing but the constructs that depan reads can order them.
    pub fn may_have_evidence(&self) -> bool {
        let is_serial = |directive: &Written| {
            let limits = ["num_threads", "num_teams", "thread_limit", "safelen"];
            limits.iter().any(|clause| directive.number(clause) == Ok(Some(1)))
                || directive.argument("if").is_some_and(|text| {
                    ["0", "false", ".false."].contains(&text.rsplit(':').next().unwrap_or(text).trim())
                })
        };
        let directive = self.directive();
        let around = self.region().unwrap_or(self.construct);
        let orders_by_hand = |inner: &Construct| matches!(inner.directive.first_word(), "flush" | "scan" | "cancel");
        let has_attribute = self.source.words_in(&around.lines).contains("omp");
        (directive.shares_iterations() || directive.name() == "simd")
            && directive.argument("ordered").is_none()
            && directive.number("safelen").is_ok()
            && !is_serial(directive)
            && !is_serial(&around.directive)
            && !has_attribute
            && !self.constructs.within(&around.lines).any(orders_by_hand)
    }

    pub fn wording(&self) -> Wording<'c, 's> {
        let LoopCode { module, function, flow, .. } = *self.code();
        Wording { module, function, flow }
    }

    pub fn mention(&self, instruction: ValueId, iteration: Option<String>) -> Option<Mention> {
        let code = self.code();
        let frame = code.module.frames(code.function[instruction].location).into_iter().next()?;
        let (line, column) = (frame.location.line, frame.location.column.max(1));
        let path = Path::new(&*frame.directory).join(&*frame.location.file);
        Some(Mention { path, line, column, access: self.wording().access(instruction), iteration })
    }
}
