//! From margins that must not be negative at an access to checks on entry to its loops.
//!
//! For `a[i*lda + j]` with `0 <= j < m`, the margin `lda - 1 - j` is first *hoisted* out of the loops, which gives
//! `lda - m`. Unless the facts on entry prove that, it becomes a [`Requirement`], and then the check `m <= lda`.

use depan_ir::LoopId;
use depan_scev::symbolic::{Conditional, Fact, RuntimeCheck};
use depan_scev::{Address, Context, Definition, End, Monomial, Poly, Scev, Symbol};
use depan_solver::Int;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::candidate::Candidate;
use super::extremes::extremes;
use super::requirement::{Requirement, Standing};
use super::terms::TermWriter;
use crate::access::Names;
use crate::report::{Check, CheckKind};

/// A margin at a point, restated on entry to a loop around it. It is never less than the least of `lower_bounds`.
struct Hoisted {
    id: LoopId,
    lower_bounds: Vec<Poly>,
}

impl RuntimeCheck for Hoisted {}

/// The address if no index in it overflows, with what that requires. `None` if the address is best left as it is: either no
/// index in it can overflow, or no useful check rules that out.
pub(super) fn without_overflow(scev: &mut Scev<'_>, address: &Address) -> Option<(Address, Vec<Requirement>)> {
    let conditional = scev.without_overflow(address)?;
    without_wrap(scev, address.context(), conditional)
}

/// The core's conclusion that something does not wrap at a point, with what its conditions require.
pub(super) fn without_wrap<T>(
    scev: &mut Scev<'_>,
    context: &Context,
    conditional: Conditional<T>,
) -> Option<(T, Vec<Requirement>)> {
    let (conclusion, hoisted) = scev.discharge(conditional, context).accept(|margin| hoist(scev, context, margin))?;
    Some((conclusion, requirements(scev, context, CheckKind::NoWrap, hoisted)?))
}

/// What keeps the subscripts of an access in their rows, given the margins that say so.
pub(super) fn in_bounds<'m>(
    scev: &mut Scev<'_>,
    context: &Context,
    margins: impl IntoIterator<Item = &'m Poly>,
) -> Option<Vec<Requirement>> {
    let mut hoisted = Vec::new();
    for margin in margins {
        if scev.implies(context, margin) {
            continue;
        }
        // A subscript made of values that change in the nest is a guess at a shape, which real runs often break.
        if has_varying_data(scev, context, margin) {
            return None;
        }
        hoisted.push(hoist(scev, context, margin)?);
    }
    requirements(scev, context, CheckKind::InBounds, hoisted)
}

/// Whether a margin depends on something other than a counter that changes in the nest around a point.
fn has_varying_data(scev: &Scev<'_>, context: &Context, margin: &Poly) -> bool {
    let Some(&outermost) = scev.flow().nest_of(context.block()).first() else { return false };
    scev.leaves(margin).any(|leaf| leaf.as_counter().is_none() && !scev.is_invariant_symbol(leaf, outermost))
}

/// Bounds a margin throughout the outermost loop that allows it, on the outermost loop that can write the bounds.
fn hoist(scev: &mut Scev<'_>, context: &Context, margin: &Poly) -> Option<Hoisted> {
    let nest = scev.flow().nest_of(context.block());
    for (level, &within) in nest.iter().enumerate() {
        let Some(lower_bounds) = extremes(scev, context, margin, End::Min, within) else { continue };
        for &id in &nest[level..] {
            let mut writer = TermWriter { scev, id };
            if lower_bounds.iter().all(|bound| writer.can_write(bound)) {
                return Some(Hoisted { id, lower_bounds });
            }
        }
    }
    None
}

/// The hoisted bounds that the facts on entry do not prove. `None` if no run that has something to gain would pass.
fn requirements(
    scev: &mut Scev<'_>,
    context: &Context,
    kind: CheckKind,
    hoisted: Vec<Hoisted>,
) -> Option<Vec<Requirement>> {
    let mut required = Vec::new();
    for Hoisted { id, lower_bounds } in hoisted {
        for bound in lower_bounds {
            let requirement = Requirement::nonnegative(kind, id, &bound);
            match requirement.standing(scev) {
                Standing::Known => {}
                Standing::Open => required.push(requirement),
                Standing::Unusable => return None,
            }
        }
    }
    if required.is_empty() {
        return Some(required);
    }
    let nest = scev.flow().nest_of(context.block());
    let is_pointless = nest.iter().any(|&id| confines_to_one_iteration(scev, context, &required, id));
    if is_pointless { None } else { Some(required) }
}

/// Whether the requirements on a loop and around it keep a point from being reached in its second iteration, as `n <= nb`
/// does in a loop over blocks of `nb`. Only a loop that has nothing to gain would pass such checks.
fn confines_to_one_iteration(scev: &Scev<'_>, context: &Context, required: &[Requirement], id: LoopId) -> bool {
    let on_entry = required.iter().filter(|requirement| scev.flow().encloses(requirement.id, id));
    let margins: Vec<Poly> = on_entry.map(|requirement| requirement.margin.clone()).collect();
    if margins.is_empty() {
        return false;
    }
    let in_second = second_iteration(scev, context, id, &margins);
    scev.excludes(context, &[&margins[..], &in_second].concat()) && !scev.excludes(context, &in_second)
}

/// What is not negative in the second iteration of a loop. To the prover a product is a variable of its own, so this also
/// spells out the products that tie the iteration to the symbols of `margins`.
fn second_iteration(scev: &Scev<'_>, context: &Context, id: LoopId, margins: &[Poly]) -> Vec<Poly> {
    let counter = Symbol::counter(id);
    let counter_less_one = Poly::from(counter) - 1;
    // `counter - 1` is zero, and so is each multiple of it: `counter * nb` is `nb`.
    let symbols = margins.iter().flat_map(Poly::symbols).unique();
    let multiples = symbols.map(|symbol| Poly::from(symbol) * &counter_less_one);
    let zeros = multiples.chain([counter_less_one.clone()]);
    let mut known: Vec<Poly> = zeros.flat_map(|zero| [-&zero, zero]).collect();
    // If the count `n / nb` has to be positive, then `(n / nb) * nb` is at least `nb`.
    let bounds = scev.relations(context).filter_map(Fact::as_row).filter(|row| row.symbols().contains(&counter));
    for symbol in bounds.flat_map(Poly::symbols).unique() {
        if let Definition::Quotient(_, divisor) = scev.definition(symbol)
            && divisor.as_constant().is_none()
            && scev.excludes(context, &[&known[..], &[-Poly::from(symbol)]].concat())
        {
            known.push((Poly::from(symbol) - 1) * divisor);
        }
    }
    known
}

/// The checks for some hoisted requirements. Those whose margins differ only by a constant have the check of the strongest,
/// so that `a[i]` and `a[i + 1]` share one.
pub(super) struct SharedChecks<'r> {
    by_family: FxHashMap<Family<'r>, Candidate>,
}

/// The loop of a requirement, and its margin without the constant.
type Family<'r> = (LoopId, &'r [(Monomial, Int)]);

fn family(requirement: &Requirement) -> Family<'_> {
    (requirement.id, requirement.margin.terms())
}

impl<'r> SharedChecks<'r> {
    pub fn new(scev: &mut Scev<'_>, requirements: impl IntoIterator<Item = &'r Requirement>) -> Self {
        let mut strongest: FxHashMap<Family<'r>, &Requirement> = FxHashMap::default();
        for requirement in requirements {
            let so_far = strongest.entry(family(requirement)).or_insert(requirement);
            if requirement.margin.constant() < so_far.margin.constant() {
                *so_far = requirement;
            }
        }
        let with_check = |(family, requirement): (Family<'r>, &Requirement)| {
            (family, requirement.candidate(scev).expect("a requirement is hoisted to where it can be written"))
        };
        Self { by_family: strongest.into_iter().map(with_check).collect() }
    }

    /// A check that implies one of the requirements.
    pub fn of(&self, requirement: &'r Requirement) -> &Candidate {
        &self.by_family[&family(requirement)]
    }

    /// One check for each of some of the requirements.
    pub fn of_each(&self, requirements: &'r [Requirement]) -> Vec<Candidate> {
        requirements.iter().map(|requirement| self.of(requirement).clone()).collect()
    }
}

/// The checks of some requirements, for a plan of the loop `within`. `None` if one sits on a loop inside that.
pub(super) fn checks_around(
    scev: &mut Scev<'_>,
    names: &Names<'_>,
    required: &[Requirement],
    within: LoopId,
) -> Option<Vec<Check>> {
    if !required.iter().all(|requirement| scev.flow().encloses(requirement.id, within)) {
        return None;
    }
    let shared = SharedChecks::new(scev, required);
    Some(required.iter().map(|requirement| shared.of(requirement).check(names)).collect())
}

/// The text of the check that would keep the margin of a subscript from being negative, if there is one.
pub(crate) fn margin_text(scev: &mut Scev<'_>, names: &Names<'_>, context: &Context, margin: &Poly) -> Option<String> {
    let required = in_bounds(scev, context, [margin])?;
    let shared = SharedChecks::new(scev, &required);
    Some(required.iter().map(|requirement| shared.of(requirement).check(names).text).join(" and "))
}
