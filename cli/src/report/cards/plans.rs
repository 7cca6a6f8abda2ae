//! A plan in words: the conditions on which a loop may run in lockstep or in parallel.

use depan::{CheckId, Need, ParallelPlan, Role, Variable, VectorPlan};
use depan_ir::ValueId;
use itertools::Itertools;

use crate::report::notation::cut;

/// `up to 8 lanes`
pub(super) fn lanes(width: Option<u64>) -> String {
    width.map_or("any width".into(), |width| format!("up to {width} lanes"))
}

pub(super) struct Terms<'t> {
    /// The loop's own, which is left out.
    pub counter: Option<ValueId>,
    /// The most items in a list.
    pub limit: usize,
    /// `None` for what the source does not have.
    pub name: &'t dyn Fn(&Variable) -> Option<String>,
}

/// The lines for a vector plan.
pub(super) fn vector(plan: &VectorPlan, terms: &Terms<'_>) -> Vec<String> {
    let limit = terms.limit;
    let needs = plan.needs.iter().map(|&needed| match needed {
        Need::Reorder => format!("the order is {}", cut(&plan.order, limit, |id| format!("#{id}")).join(" ")),
        other => need(other),
    });
    let variables = variables(&plan.variables, "lane", terms);
    sentence(&lanes(plan.width), checks(&plan.checks, limit).into_iter().chain(needs).chain(variables))
}

/// The same for a parallel plan.
pub(super) fn parallel(plan: &ParallelPlan, terms: &Terms<'_>) -> Vec<String> {
    let (needs, variables) = (plan.needs.iter().copied().map(need), variables(&plan.variables, "thread", terms));
    sentence("yes", checks(&plan.checks, terms.limit).into_iter().chain(needs).chain(variables))
}

fn sentence(answer: &str, mut conditions: impl Iterator<Item = String>) -> Vec<String> {
    let first = conditions.next().map_or(answer.into(), |first| format!("{answer}, if {first}"));
    std::iter::once(first).chain(conditions.map(|next| format!("and {next}"))).collect()
}

fn checks(ids: &[CheckId], limit: usize) -> Option<String> {
    (!ids.is_empty()).then(|| passing(ids, limit))
}

/// `c0, c1 pass`
pub(super) fn passing(checks: &[CheckId], limit: usize) -> String {
    let verb = if checks.len() == 1 { "passes" } else { "pass" };
    format!("{} {verb}", cut(checks, limit, |id| format!("c{id}")).join(", "))
}

fn need(need: Need) -> String {
    match need {
        Need::Reassociation => "floating-point operations may be regrouped (--assume reassociation)",
        Need::ScalarTail => "the iteration that leaves the loop runs by itself",
        Need::Compress => "the lanes are compressed or expanded",
        Need::Speculation => "lanes may read past the exit",
        Need::Errno => "errno need not be set (-fno-math-errno)",
        Need::ParallelAccesses => "the programmer's promise is true",
        Need::DistinctRows => "the rows are distinct, as assumed",
        Need::NoExit => "no iteration ends the program, as assumed",
        Need::DistinctIndices => "the indices are distinct, as assumed",
        other => other.name(),
    }
    .into()
}

/// One condition for the variables of each role. `worker` is what gets a copy.
fn variables(all: &[Variable], worker: &str, terms: &Terms<'_>) -> Vec<String> {
    // A promoted stack slot is a scalar like any other value of one iteration.
    let shown = all.iter().filter(|variable| variable.role != Role::Private || !variable.accesses.is_empty());
    let is_counter = |variable: &Variable| terms.counter.is_some() && variable.value() == terms.counter;
    let shown = shown.filter(|variable| !is_counter(variable) && (terms.name)(variable).is_some());
    let around = |role: &Role| match role {
        Role::Private => (format!("each {worker} has its own "), ""),
        Role::FirstPrivate => (format!("each {worker} starts with a copy of "), ""),
        Role::LastPrivate { conditional: false, .. } => {
            (format!("each {worker} has its own "), ", and the last is kept")
        }
        Role::LastPrivate { .. } => (format!("each {worker} has its own "), ", and the last that is assigned is kept"),
        Role::Linear { .. } => ("each iteration computes its own ".into(), ""),
        Role::Reduction { operator, .. } => {
            (format!("each {worker} has its own {} reduction of ", operator.name()), "")
        }
        Role::Position { .. } => (format!("each {worker} has its own "), ", and that of the best extreme is kept"),
        Role::FixedOrder => ("each lane takes ".into(), " from the lane before"),
        Role::Cursor => ("a running sum gives ".into(), ""),
        other => (format!("{}: ", other.name()), ""),
    };
    let groups = shown.clone().map(|variable| around(&variable.role)).unique();
    groups
        .map(|words| {
            let names =
                shown.clone().filter(|variable| around(&variable.role) == words).filter_map(terms.name).unique();
            format!("{}{}{}", words.0, cut(&names.collect_vec(), terms.limit, String::clone).join(", "), words.1)
        })
        .collect()
}

/// The directive of each plan, and for one without, the reason.
pub fn directives(plans: &depan::Plans) -> Vec<String> {
    let simd = plans.vector.as_ref().map(|plan| ("no simd directive", &plan.directive, &plan.no_directive));
    let parallel = plans.parallel.as_ref().map(|plan| ("no parallel directive", &plan.directive, &plan.no_directive));
    if let (Some((_, _, Some(first))), Some((_, _, Some(second)))) = (simd, parallel)
        && first == second
    {
        return vec![format!("no directive. {first}")];
    }
    let mut lines = Vec::new();
    for (none, directive, reason) in simd.into_iter().chain(parallel) {
        lines.extend(directive.iter().flat_map(|text| text.lines()).map(String::from));
        lines.extend(reason.iter().map(|reason| format!("{none}. {reason}")));
    }
    lines
}
