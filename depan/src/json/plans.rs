//! The plans of a loop as JSON.

use std::borrow::Cow;

use depan_ir::Function;
use schemars::JsonSchema;
use serde::Serialize;

use crate::report::{AccessId, CheckId, Need, Role, Storage};

/// Where the checks of a plan pass, the loop, run as the plan says, leaves the same live memory and the same values
/// after it as the loop run in order.
#[derive(Serialize, JsonSchema)]
pub struct Plans<'a> {
    /// How it can run in lockstep; null if no way was found.
    vector: Option<VectorPlan<'a>>,
    /// How it can run in any order; null if no way was found.
    parallel: Option<ParallelPlan<'a>>,
    /// Present if `parallel` is null, and these kinds of `--assume` together would give that plan.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    parallel_if_assumed: Vec<&'static str>,
}

#[derive(Serialize, JsonSchema)]
struct VectorPlan<'a> {
    /// The most lanes; null for any number.
    width: Option<u64>,
    /// Ids of checks, to be evaluated in this order until one fails.
    checks: &'a [CheckId],
    /// What the client must do or accept: `reorder`, `reassociation`, `scalar-tail`, `compress` and so on.
    needs: Vec<&'static str>,
    /// The ids of the loop's accesses, but for promoted ones, in the order in which lockstep must run them.
    order: &'a [AccessId],
    variables: Vec<Variable<'a>>,
    /// The OpenMP directive for the loop statement; present if one is known to be right for the source.
    #[serde(skip_serializing_if = "Option::is_none")]
    directive: Option<&'a str>,
    /// Why it has no directive, and what the user can change if anything; present if `directive` is not.
    #[serde(skip_serializing_if = "Option::is_none")]
    no_directive: Option<&'a str>,
}

#[derive(Serialize, JsonSchema)]
struct ParallelPlan<'a> {
    /// Ids of checks, to be evaluated in this order until one fails.
    checks: &'a [CheckId],
    /// What the client must do or accept: `reassociation`, `scalar-tail` and so on.
    needs: Vec<&'static str>,
    variables: Vec<Variable<'a>>,
    /// The OpenMP directive for the loop statement; present if one is known to be right for the source.
    #[serde(skip_serializing_if = "Option::is_none")]
    directive: Option<&'a str>,
    /// Why it has no directive, and what the user can change if anything; present if `directive` is not.
    #[serde(skip_serializing_if = "Option::is_none")]
    no_directive: Option<&'a str>,
}

/// Something that iterations may not simply share.
#[derive(Serialize, JsonSchema)]
struct Variable<'a> {
    /// Its name in the source if debug information has it, and else in the IR.
    name: &'a str,
    /// A header phi, a value that is used after the loop, a stack slot, or a pointer to the memory.
    value: Cow<'a, str>,
    /// `private`, `firstprivate`, `lastprivate`, `linear` or `reduction`; in a vector plan also `position`, `fixed-order` or `cursor`.
    role: &'static str,
    /// What combines the terms of a reduction.
    #[serde(skip_serializing_if = "Option::is_none")]
    operator: Option<&'static str>,
    /// The closed form of an integer or pointer that is `linear`.
    #[serde(skip_serializing_if = "Option::is_none")]
    form: Option<&'a str>,
    /// Present, and true, for a `lastprivate` that some iterations may not assign.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    conditional: bool,
    /// The `value` of the minimum or maximum that a `position` belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    of: Option<Cow<'a, str>>,
    /// Whether, of the lanes that tie for a `position`, the one that noted it latest counts, and not the earliest.
    #[serde(skip_serializing_if = "Option::is_none")]
    keeps_last: Option<bool>,
    /// The ids of the loop's accesses to it; present if it is in memory.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    accesses: &'a [AccessId],
}

impl<'a> Plans<'a> {
    pub fn new(function: &'a Function<'a>, plans: &'a crate::report::Plans) -> Self {
        let names = |needs: &[Need]| needs.iter().map(|need| need.name()).collect();
        let variables =
            |all: &'a [crate::report::Variable]| all.iter().map(|variable| Variable::new(function, variable)).collect();
        let vector = plans.vector.as_ref().map(|plan| VectorPlan {
            width: plan.width,
            checks: &plan.checks,
            needs: names(&plan.needs),
            order: &plan.order,
            directive: plan.directive.as_deref(),
            no_directive: plan.no_directive.as_deref(),
            variables: variables(&plan.variables),
        });
        let parallel = plans.parallel.as_ref().map(|plan| ParallelPlan {
            checks: &plan.checks,
            needs: names(&plan.needs),
            directive: plan.directive.as_deref(),
            no_directive: plan.no_directive.as_deref(),
            variables: variables(&plan.variables),
        });
        Self {
            vector,
            parallel,
            parallel_if_assumed: plans.parallel_if_assumed.iter().map(|licence| licence.name()).collect(),
        }
    }
}

impl<'a> Variable<'a> {
    fn new(function: &'a Function<'a>, variable: &'a crate::report::Variable) -> Self {
        let (role, name_of) = (&variable.role, |value| function.name_of(function.slot_of(value).unwrap_or(value)));
        Self {
            name: &variable.name,
            value: match &variable.storage {
                Storage::Value(value) => name_of(*value),
                Storage::CalleeGlobal { name, .. } => name.into(),
            },
            role: role.name(),
            operator: if let Role::Reduction { operator } = role { Some(operator.name()) } else { None },
            form: if let Role::Linear { form } = role { form.as_deref() } else { None },
            conditional: *role == Role::LastPrivate { conditional: true },
            of: if let Role::Position { of, .. } = *role { Some(name_of(of)) } else { None },
            keeps_last: if let Role::Position { keeps_last, .. } = *role { Some(keeps_last) } else { None },
            accesses: &variable.accesses,
        }
    }
}
