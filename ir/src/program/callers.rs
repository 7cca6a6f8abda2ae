//! What the callers of a function pass to it, where all of them are known.
//!
//! # Why each fact holds
//!
//! The callers are known if nothing but direct calls names the function, in all the files that can name it. A fact is
//! taken only if it holds at every one of those calls. At a call it may rest on facts about the caller's own arguments
//! that were taken before, so a recursion proves nothing of itself.

use rustc_hash::FxHashMap;

use super::fits;
use super::library::is_library_symbol;
use super::link::{Place, definitions, resolve};
use super::symbols::words_of_assembly;
use crate::module::Linkage;
use crate::passed::{Passed, Variable};
use crate::{CastOp, Function, GlobalId, GlobalKind, Module, Op, ParamFlags, Type, ValueId, ValueRange};

/// Facts are handed down through this many calls.
const ROUNDS: usize = 4;

/// A function with more arguments or callers than these gets no facts.
const MAX_ARGUMENTS: usize = 64;
const MAX_CALLERS: usize = 64;

/// A longer chain of GEPs is not followed to its base.
const MAX_GEPS: usize = 16;

impl Function<'_> {
    /// Whether the callers make sure that no byte is touched through both of two arguments, and written through one.
    pub fn are_passed_apart(&self, a: ValueId, b: ValueId) -> bool {
        let (&Op::Argument(a), &Op::Argument(b)) = (&self[a].op, &self[b].op) else { return false };
        self.passed.get(a as usize).is_some_and(|passed| passed.apart >> b & 1 == 1)
    }

    /// Whether a pointer is to a stack object, or is the result of one of C's allocators. An optimizer may make `new` look like
    /// one of those, so only unoptimized code tells.
    pub fn is_on_stack_or_from_malloc(&self, object: ValueId) -> bool {
        match &self[object].op {
            Op::Alloca(_) => true,
            Op::Call(call) => {
                matches!(call.callee_name, Some("malloc" | "calloc" | "aligned_alloc")) && self.is_unoptimized()
            }
            &Op::Argument(position) => self.passed.get(position as usize).is_some_and(|passed| passed.is_from_c),
            _ => false,
        }
    }

    /// Like [`Self::are_passed_apart`], for an argument and a global variable that is an object of its own.
    pub fn is_passed_apart_from(&self, argument: ValueId, global: GlobalId) -> bool {
        let Op::Argument(position) = self[argument].op else { return false };
        self.passed
            .get(position as usize)
            .is_some_and(|passed| passed.variables.is_some() && !passed.globals.contains(&global))
    }
}

/// What a pointer of a caller points into.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Object {
    /// An object that the caller made, or that only a `noalias` argument of the caller leads to.
    Own(ValueId),
    Global(GlobalId),
    Argument(usize),
    Unknown,
}

/// A call: the module and the function that have it, and its arguments.
#[derive(Clone, Copy)]
struct Site<'m, 's> {
    /// The position of `module` among those that are linked.
    at: usize,
    module: &'m Module<'s>,
    caller: &'m Function<'s>,
    args: &'m [ValueId],
}

/// Gives functions the facts from their callers. With `is_whole`, no other module can name any.
pub(crate) fn learn_from_callers(modules: &mut [Module<'_>], is_whole: bool) {
    let mut known: FxHashMap<Place, Vec<Passed>> = FxHashMap::default();
    let sites = sites(modules, is_whole);
    for _ in 0..ROUNDS {
        let of_caller = |site: &Site<'_, '_>| {
            known.get(&Place { module: site.at, global: site.caller.global }).map_or(&[][..], Vec::as_slice)
        };
        let facts = |sites: &[Site<'_, '_>]| sites.iter().map(|site| site.passed(of_caller(site))).reduce(meet);
        let next = sites.iter().filter_map(|(&place, sites)| Some((place, facts(sites)?))).collect();
        if std::mem::replace(&mut known, next) == known {
            break;
        }
    }
    for (at, module) in modules.iter_mut().enumerate() {
        if known.is_empty() {
            break;
        }
        let variables = module.globals.iter().enumerate().filter(|(_, global)| global.kind != GlobalKind::Function);
        let ids: FxHashMap<_, _> = variables.map(|(id, global)| (global.identity(at), GlobalId::new(id))).collect();
        for function in &mut module.functions {
            let Some(mut passed) = known.remove(&Place { module: at, global: function.global }) else { continue };
            for (argument, param) in passed.iter_mut().zip(function.attributes.params.iter_mut()) {
                let variables = argument.variables.iter().flatten();
                argument.globals = variables.filter_map(|(home, name)| ids.get(&(*home, &**name)).copied()).collect();
                if param.range.is_none()
                    && let Some((least, most)) = argument.constants
                {
                    param.range = Some(Box::new(ValueRange { low: least.into(), high: (most + 1).into() }));
                }
            }
            function.passed = passed;
        }
    }
}

/// The calls of each function whose callers are all known.
fn sites<'m, 's>(modules: &'m [Module<'s>], is_whole: bool) -> FxHashMap<Place, Vec<Site<'m, 's>>> {
    let definitions = if is_whole { callable_only_from(modules) } else { FxHashMap::default() };
    let in_assembly = words_of_assembly(modules);
    // `None` once a function is used other than by a call that fits it, or has too many callers.
    let mut calls_of: FxHashMap<Place, Option<Vec<Site<'m, 's>>>> = FxHashMap::default();
    for (at, module) in modules.iter().enumerate() {
        // The function that a global stands for, if nothing outside the modules can name it.
        let closed = |id: usize| {
            let place = resolve(modules, &definitions, Place { module: at, global: GlobalId::new(id) })?;
            let global = &modules[place.module][place.global];
            let callee = modules[place.module].definition(place.global)?;
            if !(1..=MAX_ARGUMENTS).contains(&callee.arguments.len()) {
                return None;
            }
            let is_only_definition = || definitions.get(&*global.name) == Some(&Some(place));
            let is_closed =
                (global.linkage == Linkage::Local || is_only_definition()) && !in_assembly.contains(&*global.name);
            is_closed.then_some((place, callee))
        };
        let callees: Vec<_> = (0..module.globals.len()).map(closed).collect();
        if callees.iter().all(Option::is_none) {
            continue;
        }
        for (callee, global) in callees.iter().zip(&module.globals) {
            if global.is_in_data
                && let Some((place, _)) = *callee
            {
                calls_of.insert(place, None);
            }
        }
        for caller in &module.functions {
            let callee =
                |value: ValueId| if let Op::Global(id) = caller[value].op { callees[id.index()] } else { None };
            if !caller.value_ids().any(|value| callee(value).is_some()) {
                continue;
            }
            for value in &caller.values {
                let mut note_escape = |operand: ValueId| {
                    if let Some((place, _)) = callee(operand) {
                        calls_of.insert(place, None);
                    }
                };
                let Op::Call(call) = &value.op else {
                    value.op.for_each_operand(note_escape);
                    continue;
                };
                for &operand in call.args.iter().chain(&call.bundle_operands) {
                    note_escape(operand);
                }
                let Some((place, function)) = callee(call.callee) else { continue };
                let known = calls_of.entry(place).or_insert(Some(Vec::new()));
                match known {
                    Some(sites) if sites.len() < MAX_CALLERS && fits(caller, call, function) => {
                        sites.push(Site { at, module, caller, args: &call.args });
                    }
                    _ => *known = None,
                }
            }
        }
    }
    calls_of.into_iter().filter_map(|(place, sites)| Some((place, sites?))).collect()
}

/// The functions of a whole program that nothing outside it calls by name. A library calls `main`, and a function
/// that stands in for one of its own, such as `malloc`.
fn callable_only_from(modules: &[Module<'_>]) -> FxHashMap<String, Option<Place>> {
    let mut functions = definitions(modules);
    functions.retain(|name, _| name != "main" && !is_library_symbol(name));
    functions
}

/// What holds of both calls.
fn meet(first: Vec<Passed>, second: Vec<Passed>) -> Vec<Passed> {
    let both = |(a, b): (Passed, Passed)| Passed {
        apart: a.apart & b.apart,
        is_from_c: a.is_from_c && b.is_from_c,
        variables: a.variables.zip(b.variables).map(|(mut variables, more)| {
            variables.extend(more);
            variables.sort_unstable();
            variables.dedup();
            variables
        }),
        globals: Vec::new(),
        constants: a
            .constants
            .zip(b.constants)
            .map(|((a_least, a_most), (b_least, b_most))| (a_least.min(b_least), a_most.max(b_most))),
    };
    first.into_iter().zip(second).map(both).collect()
}

impl Site<'_, '_> {
    /// What the call passes, given what is passed to the caller.
    fn passed(&self, given: &[Passed]) -> Vec<Passed> {
        let objects: Vec<Object> = self.args.iter().map(|&arg| self.object(arg)).collect();
        let variables = |object: Object| match object {
            Object::Own(_) => Some(Vec::new()),
            Object::Global(id) => {
                let (home, name) = self.module[id].identity(self.at);
                Some(vec![(home, name.into())])
            }
            Object::Argument(position) => given.get(position)?.variables.clone(),
            Object::Unknown => None,
        };
        let variables: Vec<Option<Vec<Variable>>> = objects.iter().copied().map(variables).collect();
        let are_apart = |a: usize, b: usize| match (objects[a], objects[b]) {
            (Object::Unknown, _) | (_, Object::Unknown) => false,
            (Object::Own(_), _) | (_, Object::Own(_)) => objects[a] != objects[b],
            (Object::Argument(a), Object::Argument(b)) => given.get(a).is_some_and(|passed| passed.apart >> b & 1 == 1),
            _ => match (&variables[a], &variables[b]) {
                (Some(first), Some(second)) => first.iter().all(|variable| !second.contains(variable)),
                _ => false,
            },
        };
        let constants = |arg: ValueId| match (&self.caller[arg].op, self.caller[arg].ty) {
            (&Op::Argument(position), _) => given.get(position as usize)?.constants,
            // One more than such a number is still one of its type.
            (Op::Int(constant), Type::Int(32..)) => {
                constant.to_i64().filter(|value| value.unsigned_abs() < 1 << 30).map(|value| (value, value))
            }
            _ => None,
        };
        let of_argument = |(a, &arg): (usize, &ValueId)| Passed {
            apart: (0..objects.len()).filter(|&b| are_apart(a, b)).fold(0, |bits, b| bits | 1 << b),
            is_from_c: match objects[a] {
                Object::Own(object) => self.caller.is_on_stack_or_from_malloc(object),
                Object::Argument(position) => given.get(position).is_some_and(|passed| passed.is_from_c),
                Object::Global(_) | Object::Unknown => false,
            },
            variables: variables[a].clone(),
            globals: Vec::new(),
            constants: constants(arg),
        };
        self.args.iter().enumerate().map(of_argument).collect()
    }

    fn object(&self, pointer: ValueId) -> Object {
        let function = self.caller;
        let bases = std::iter::successors(Some(pointer), |&pointer| match function[pointer].op {
            Op::Gep { base, .. } | Op::Cast { op: CastOp::BitCast, value: base, .. } => Some(base),
            _ => None,
        });
        let Some(base) = bases.take(MAX_GEPS).last().filter(|&base| matches!(function[base].ty, Type::Ptr(_))) else {
            return Object::Unknown;
        };
        match &function[base].op {
            Op::Alloca(_) => Object::Own(base),
            Op::Call(call) if call.attributes.result.flags.contains(ParamFlags::NO_ALIAS) => Object::Own(base),
            &Op::Argument(position) => match function.attributes.params[position as usize].flags {
                flags if flags.intersects(ParamFlags::NO_ALIAS | ParamFlags::BY_VALUE) => Object::Own(base),
                _ if (position as usize) < MAX_ARGUMENTS => Object::Argument(position as usize),
                _ => Object::Unknown,
            },
            &Op::Global(id) if matches!(self.module[id].kind, GlobalKind::Variable { is_unsized: false, .. }) => {
                Object::Global(id)
            }
            _ => Object::Unknown,
        }
    }
}
