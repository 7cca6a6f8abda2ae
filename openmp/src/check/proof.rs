//! What stands between a directive and a proof that it is safe.
//!
//! # Why no doubt means safe
//!
//! Each loop that the directive applies to has a plan, whose checks the `if` clause makes, and [`roles`] finds each variable held as that
//! plan needs. Collapsed loops are a perfect nest, so two iterations differ first at one level, whose plan keeps them apart. A plan may
//! need floating-point terms regrouped, which the programmer has asked for with a clause or a guard, and it may need `errno` left unset.
//!
//! A construct inside the loop is taken to do what its code does in order. If it is a loop's, it has a verdict of its own.

use depan::{Analyser, Check};
use depan_ir::{Op, Type};
use depan_scev::{Kind, Scev};
use indexmap::IndexSet;
use itertools::Itertools;

use super::finding::{Finding, FindingKind, Remedy};
use super::site::{Level, Site, Team};
use super::{region_proof, roles};
use crate::code::{Header, LoopCode};
use crate::count::Count;
use crate::directive::{Goal, Plan};
use crate::proposal::is_up_to_the_user;
use crate::source::written::{Written, is_in_name};
use crate::{NoDirective, condition, simd, stability};

const MODELLED_LOOPS: [&str; 9] = [
    "parallel for",
    "parallel do",
    "for",
    "do",
    "simd",
    "parallel for simd",
    "parallel do simd",
    "for simd",
    "do simd",
];

const MODELLED_CLAUSES: &str = "private firstprivate lastprivate shared default reduction linear schedule collapse nowait if \
    num_threads proc_bind safelen simdlen aligned nontemporal copyin ordered";

/// With a constant step of at most this, a count is taken to fit the counter's type, as OpenMP requires.
const TRUSTED_STEP: u64 = 1024;

/// They are none if the directive is safe.
pub(super) fn doubts(site: &Site<'_, '_, '_>, analyser: &mut Analyser<'_>) -> Vec<Finding> {
    let mut doubts = Vec::from_iter(check_modelled(site).err().map(Finding::unproved));
    for (depth, level) in site.levels.iter().enumerate() {
        match of_level(site, depth, level, analyser) {
            Ok(more) => doubts.extend(more),
            Err(doubt) => doubts.push(*doubt),
        }
    }
    if let Some(region) = site.region().filter(|_| doubts.is_empty()) {
        doubts.extend(region_proof::doubt(site, region, analyser));
    }
    if matches!(site.team, Team::OfCaller) && doubts.is_empty() {
        doubts.push(Finding::unproved(
            "Its region is in a caller. It is safe if all threads get there with the same arguments, and none is still at other work.",
        ));
    }
    doubts.into_iter().unique_by(|doubt| doubt.message.clone()).collect()
}

fn check_modelled(site: &Site<'_, '_, '_>) -> Result<(), String> {
    let unmodelled = |what: &str| Err(format!("depan does not model `{what}`."));
    let is_modelled_loop = |directive: &Written| MODELLED_LOOPS.contains(&&*directive.name());
    if !is_modelled_loop(site.directive()) {
        return unmodelled(&site.directive().name());
    }
    for construct in [Some(site.construct), site.region()].into_iter().flatten() {
        let is_known = |name: &str| MODELLED_CLAUSES.split_whitespace().contains(&name);
        if let Some(clause) = construct.directive.clauses.iter().find(|clause| !is_known(&clause.name)) {
            return unmodelled(&clause.name);
        }
        // The IR has no code for a clause.
        let mut arguments = construct.directive.clauses.iter().flat_map(|clause| &clause.argument);
        if let Some(argument) = arguments.find(|argument| !site.file.dialect.is_fortran() && assigns(argument)) {
            return Err(format!("`{argument}` in a clause has an effect."));
        }
        if !construct.has_own_lines {
            return Err(format!("depan cannot tell where the construct on line {} starts or ends.", construct.line()));
        }
    }
    let is_guard = |directive: &Written| matches!(directive.first_word(), "atomic" | "critical");
    if let Some(inner) =
        site.inner_constructs().find(|inner| !is_guard(&inner.directive) && !is_modelled_loop(&inner.directive))
    {
        return unmodelled(&inner.directive.name());
    }
    if site.source.words_in(&site.region().unwrap_or(site.construct).lines).contains("omp") {
        return unmodelled("[[omp::directive]]");
    }
    // Further out, only a loop's directive answers for what its iterations share.
    let outer = site.outer_constructs().find(|outer| !site.region().is_some_and(|region| outer.is_same_as(region)));
    match (site.region(), outer) {
        (Some(region), _) if region.directive.name() != "parallel" => unmodelled(&region.directive.name()),
        (_, Some(outer)) if !is_modelled_loop(&outer.directive) => {
            Err(format!("depan does not model this directive inside `{}`.", outer.directive.name()))
        }
        _ => Ok(()),
    }
}

fn of_level(
    site: &Site<'_, '_, '_>,
    depth: usize,
    level: &Level<'_, '_, '_>,
    analyser: &mut Analyser<'_>,
) -> Result<Vec<Finding>, Box<Finding>> {
    let (Level { names, header }, analysis) = (level, site.analysis);
    let code = names.code;
    let doubt = |reason: NoDirective| Box::new(Finding::unproved(reason));
    let has_lanes = site.directive().has_word("simd");
    let in_lockstep = !site.has_threads() && site.levels.len() == 1 && code.flow[code.id].children.is_empty();
    let goal = if in_lockstep { Goal::Simd } else { Goal::Parallel };
    let Some(plan) = Plan::all(&analysis[code.id].plans).find(|plan| plan.goal == goal) else {
        return Err(Box::new(Finding::unproved(site.wording().why_no_plan(analysis, code.id))));
    };
    if let Some(need) = plan.needs.iter().find(|need| !is_up_to_the_user(need)) {
        return Err(doubt(NoDirective::Need(need.name())));
    }
    let mut doubts = Vec::new();
    let mut note = |outcome: Result<(), NoDirective>| doubts.extend(outcome.err().map(Finding::unproved));
    note(stability::check_evaluation_before_loop(code, header, analyser));
    note(stability::check_test(code, header, analyser, plan.has_checks()));
    let count = count(site, level, analyser).map_err(doubt)?;
    if site.has_threads() {
        note(names.surroundings.check_calls(code));
    }
    if has_lanes && code.flow[code.id].children.is_empty() {
        let vector = analysis[code.id].plans.vector.as_ref();
        note(
            vector
                .ok_or(NoDirective::SimdOrder)
                .and_then(|vector| simd::check_order(code, analysis, vector, analyser.scev())),
        );
        let lanes = site.directive().number("safelen").ok().flatten();
        if let Some(width) = vector
            .and_then(|vector| vector.width)
            .filter(|&width| in_lockstep && lanes.is_none_or(|lanes| lanes > width))
        {
            doubts.push(
                Finding::unproved(format!("It is proved for at most {width} lanes.")).mended_by(Remedy::Lanes(width)),
            );
        }
    }
    doubts.extend(of_checks(site, level, &plan, analyser));
    doubts.extend(roles::doubts(site, depth, &plan, &count, analyser).map_err(doubt)?);
    Ok(doubts)
}

/// OpenMP leaves a loop unspecified whose count overflows its counter. Only a large step, a narrow counter or a bound such as
/// `INT_MIN` makes that likely.
fn count(
    site: &Site<'_, '_, '_>,
    level: &Level<'_, '_, '_>,
    analyser: &mut Analyser<'_>,
) -> Result<Count, NoDirective> {
    let (code, header) = (level.names.code, &level.header);
    let counter = code.variable(header.variable).ok_or(NoDirective::Unnamed)?;
    let scev = analyser.scev();
    let is_trusted = has_trusted_step(code, header, scev) && !may_start_or_end_at_extreme(code, header);
    let schedule = site.directive().argument("schedule").unwrap_or_default();
    let counts_plainly = site.has_threads() && !schedule.contains("guided") && !schedule.contains("dynamic");
    match Count::of(code, header, &counter, scev) {
        Ok(count) if count.needs_guided_schedule && counts_plainly && !is_trusted => {
            Err(NoDirective::CountOverflows(counter.name.into_owned()))
        }
        Err(reason @ (NoDirective::HeaderChanges | NoDirective::HeaderHasEffect | NoDirective::NotCanonical)) => {
            Err(reason)
        }
        Err(_) if is_trusted => Ok(Count::default()),
        outcome => outcome,
    }
}

/// Whether the start or the bound is computed from a constant near the end of the counter's type, as those of an empty box are.
fn may_start_or_end_at_extreme(code: &LoopCode<'_, '_>, header: &Header) -> bool {
    let (function, Type::Int(width @ 32..=64)) = (code.function, code.function[header.counter].ty) else {
        return false;
    };
    let mut sources = IndexSet::from([header.start, header.comparison]);
    let mut visited = 0;
    while let Some(&source) = sources.get_index(visited) {
        visited += 1;
        match &function[source].op {
            Op::Int(constant) if constant.to_i64().is_none_or(|value| value.unsigned_abs() >> (width - 2) > 0) => {
                return true;
            }
            Op::Load(_) | Op::Call(_) => {}
            Op::Select { if_true, if_false, .. } => sources.extend([*if_true, *if_false]),
            op => sources.extend(op.operands()),
        }
    }
    false
}

fn has_trusted_step(code: &LoopCode<'_, '_>, header: &Header, scev: &mut Scev<'_>) -> bool {
    let Some(counter) = scev.expression(header.counter) else { return false };
    let (Kind::Recurrence(_), &[_, step]) = (scev.expr(counter).kind(), scev.expr(counter).operands()) else {
        return false;
    };
    let is_narrow = matches!(code.function[header.counter].ty, Type::Int(..32));
    match scev.expr(step).kind() {
        Kind::Constant(step) => {
            step.abs().to_u64().is_some_and(|step| step <= if is_narrow { 1 } else { TRUSTED_STEP })
        }
        _ => !is_narrow && !matches!(code.function[header.next].op, Op::Cast { .. }),
    }
}

/// The checks of a plan that the directive does not make.
fn of_checks(
    site: &Site<'_, '_, '_>,
    level: &Level<'_, '_, '_>,
    plan: &Plan<'_>,
    analyser: &mut Analyser<'_>,
) -> Option<Finding> {
    let is_fortran = site.file.dialect.is_fortran();
    let checks: Vec<&Check> = plan.checks.iter().map(|&check| &site.analysis[check]).collect();
    let kinds = checks.iter().map(|check| check.kind.name()).unique().join(",");
    let finding = |condition: String| Finding {
        condition: Some(condition.clone()),
        ..Finding::new(
            FindingKind::Condition,
            format!("It is safe wherever `{condition}` holds; --assume {kinds} takes that as true."),
        )
    };
    let conditions = match condition::of_checks(&level.names, &level.header, analyser, &checks) {
        Ok(conditions) if conditions.texts.is_empty() => return None,
        Ok(conditions) => conditions.texts,
        Err(NoDirective::CheckNeverPasses) => {
            return Some(Finding::unproved("depan cannot keep the iterations' memory apart."));
        }
        Err(_) => return Some(finding(checks.iter().map(|check| &check.text).join(" and "))),
    };
    // At an inner loop, a name may stand for something that changes with an outer one.
    let names_counter = |condition: &String| {
        let mut words = condition.split(|next| !is_in_name(next));
        words.any(|word| site.levels.iter().any(|level| level.names.statement.counter == word))
    };
    let can_be_asked = matches!(site.team, Team::Own | Team::None) && !conditions.iter().any(names_counter);
    let (directive, written) = (site.directive(), site.directive().condition());
    // A modifier leaves the other half of `parallel for simd` without the condition.
    let is_for_all = |modifier: Option<&str>| modifier.is_none() || !(directive.has_word("simd") && site.has_threads());
    let asks = |(text, modifier)| is_for_all(modifier) && condition::is_implied(&conditions, text, is_fortran);
    if can_be_asked && written.is_some_and(asks) {
        return None;
    }
    // Flang allows no `if` on `simd`.
    let can_be_added =
        can_be_asked && written.is_none_or(|(_, modifier)| modifier.is_none()) && (site.has_threads() || !is_fortran);
    Some(
        finding(condition::joined(&conditions, is_fortran))
            .mended_by(can_be_added.then_some(Remedy::Conditions(conditions))),
    )
}

/// Whether an expression of C assigns to something.
fn assigns(expression: &str) -> bool {
    let without_shifts = expression.replace("<<=", "=").replace(">>=", "=");
    let without_comparisons =
        ["==", "!=", "<=", ">="].iter().fold(without_shifts, |text, operator| text.replace(operator, " "));
    ["=", "++", "--"].iter().any(|operator| without_comparisons.contains(operator))
}
