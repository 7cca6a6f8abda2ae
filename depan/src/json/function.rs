//! A function, its groups and its checks as JSON.

use std::borrow::Cow;

use depan_ir::{ControlFlow, LoopId, Module, ValueId};
use schemars::JsonSchema;
use serde::Serialize;

use super::accesses::{Access, Accesses};
use super::edges::{Dependence, Dependences};
use super::loops::Loop;
use super::subject::Subject;
use crate::demangle::demangled;
use crate::dependence::Analysis;
use crate::report::{AccessId, CheckId, Outsider, Term};

/// A function with a body.
#[derive(Serialize, JsonSchema)]
pub struct Function<'a> {
    /// Its symbol, without `@` or quotes.
    name: &'a str,
    /// Its name in the source, if the symbol is mangled.
    #[serde(skip_serializing_if = "Option::is_none")]
    demangled: Option<String>,
    /// Its natural loops, each before those inside it.
    pub(super) loops: Vec<Loop<'a>>,
    /// With `--compact`, the pairs of which nothing is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    unknown: Option<Vec<UnknownGroup<'a>>>,
    /// The run-time checks that vectors and plans refer to.
    checks: Vec<Check<'a>>,
    /// The limits on work that made an edge wider, or cost a check or a verdict. Empty as a rule.
    // Documents that were saved without it stay valid.
    #[schemars(skip_serializing_if = "Vec::is_empty")]
    limits_reached: Vec<&'static str>,
    /// Its instructions that touch memory, in text order.
    #[schemars(with = "Vec<Access<'a>>")]
    accesses: Accesses<'a>,
    /// A pair in scope that is neither here nor in `unknown` is proved independent.
    #[schemars(with = "Vec<Dependence<'a>>")]
    dependences: Dependences<'a>,
}

impl<'a> Function<'a> {
    /// `function` with every edge of `analysis`, which must be its own.
    pub fn new(module: &'a Module<'a>, function: &'a depan_ir::Function<'a>, analysis: &'a Analysis) -> Self {
        Self::whole(Subject { module, function, analysis }, false)
    }

    /// The same as with `--compact`: the pairs of which nothing is known are in groups instead of edges.
    pub fn compact(module: &'a Module<'a>, function: &'a depan_ir::Function<'a>, analysis: &'a Analysis) -> Self {
        Self::whole(Subject { module, function, analysis }, true)
    }

    fn whole(subject: Subject<'a>, compact: bool) -> Self {
        Self {
            accesses: Accesses::Of(subject),
            dependences: if compact {
                Dependences::Known(subject.analysis)
            } else {
                Dependences::All(subject.analysis)
            },
            ..Self::head(subject, &ControlFlow::new(subject.function), compact)
        }
    }

    /// All but its accesses and dependences.
    pub(super) fn head(subject: Subject<'a>, flow: &ControlFlow, compact: bool) -> Self {
        let analysis = subject.analysis;
        let groups = || {
            let groups = analysis.unknown_groups().iter();
            groups.map(|group| UnknownGroup { left: &group.left, right: &group.right, reason: group.reason.name() })
        };
        let checks = analysis.check_ids().zip(&analysis.checks).map(|(id, check)| Check {
            id,
            kind: check.kind.name(),
            in_loop: check.in_loop.map(LoopId::index),
            text: &check.text,
            condition: Condition::new(&check.condition, &|value| {
                let entry = check.in_loop.map(|id| flow[id].header);
                subject
                    .function
                    .name_of(entry.and_then(|entry| subject.function.as_written(flow, value, entry)).unwrap_or(value))
            }),
        });
        Self {
            name: &subject.function.name,
            demangled: demangled(&subject.function.name),
            loops: flow.loop_ids().map(|id| Loop::new(subject, flow, id)).collect(),
            accesses: Accesses::Empty,
            unknown: compact.then(|| groups().collect()),
            checks: checks.collect(),
            limits_reached: analysis.limits_reached.iter().map(|limit| limit.name()).collect(),
            dependences: Dependences::Empty,
        }
    }
}

/// Any access on the left may depend on any on the right, in both orders and all directions, if one of them writes.
#[derive(Serialize, JsonSchema)]
struct UnknownGroup<'a> {
    left: &'a [AccessId],
    right: &'a [AccessId],
    /// Why nothing is known.
    reason: &'static str,
}

/// A condition that can be evaluated on entry to a loop, and that real programs normally pass.
#[derive(Serialize, JsonSchema)]
struct Check<'a> {
    id: CheckId,
    /// `no-overlap`, `in-bounds`, `nonzero-stride`, `no-wrap` and so on.
    kind: &'static str,
    /// The id of the loop; null for the function.
    #[serde(rename = "loop")]
    in_loop: Option<usize>,
    /// The condition, for people.
    text: &'a str,
    condition: Condition<'a>,
}

/// A tree over unbounded integers.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum Condition<'a> {
    Constant {
        /// Decimal digits, perhaps after a minus sign.
        #[serde(rename = "const")]
        digits: String,
    },
    Value {
        /// An SSA value or a global; a pointer is its unsigned address. A load in the loop stands for what it would
        /// read on entry.
        value: Cow<'a, str>,
        /// Whether it is read as a signed number.
        signed: bool,
        /// Present if it is a load in a callee.
        #[serde(skip_serializing_if = "Option::is_none")]
        load: Option<Box<CalleeLoad<'a>>>,
    },
    Apply {
        /// `and`, `or`, `eq`, `ne`, `lt`, `le`, `add`, `mul`, `floordiv`, `min` or `max`.
        op: &'static str,
        args: Vec<Condition<'a>>,
    },
}

/// A load in a callee, which stands for what it would read on entry to the check's loop.
#[derive(Serialize, JsonSchema)]
struct CalleeLoad<'a> {
    /// The symbol of the callee that has the `value`.
    function: &'a str,
    /// Where it reads, in terms of the caller.
    address: Condition<'a>,
    bytes: u64,
}

impl<'a> Condition<'a> {
    fn new(term: &'a Term, name_of: &impl Fn(ValueId) -> Cow<'a, str>) -> Self {
        match term {
            Term::Constant(number) => Self::Constant { digits: number.to_string() },
            &Term::Value { value, signed } => Self::Value { value: name_of(value), signed, load: None },
            Term::Outsider(outsider) => match &**outsider {
                Outsider::Global { name, .. } => Self::Value { value: name.into(), signed: false, load: None },
                Outsider::Load { function, name, address, bytes, signed } => {
                    let load = CalleeLoad { function, address: Self::new(address, name_of), bytes: *bytes };
                    Self::Value { value: name.into(), signed: *signed, load: Some(Box::new(load)) }
                }
            },
            Term::Apply(operator, terms) => {
                Self::Apply { op: operator.name(), args: terms.iter().map(|term| Self::new(term, name_of)).collect() }
            }
        }
    }
}
