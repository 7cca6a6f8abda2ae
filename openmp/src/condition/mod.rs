//! The checks of a plan as the expression of an `if` clause.
//!
//! # Why the checks hold where the expression does
//!
//! - `holders` gives each leaf an expression that has its value just before the statement.
//! - `formula` restates the checks as comparisons of polynomials. The result implies the checks whenever the loop has an
//!   iteration, and without one it does not matter which way the clause goes.
//! - `spelling` makes each comparison in a type that none of its parts can overflow.
//!
//! The expression cannot fault either. In C it keeps the order of the checks, of which the earlier make the loads of the later
//! safe. Fortran need not stop at the first that fails, so there each leaf has to be safe by itself.

mod formula;
mod holders;
mod leaves;
mod polynomial;
mod spelling;

use depan::{Analyser, Check};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::NoDirective;
use crate::code::Header;
use crate::names::Names;
use crate::source::written::{split_outside_brackets, without_brackets};
use formula::Conjunction;
pub(crate) use holders::Holders;
use leaves::Leaves;

/// A longer condition is of no use to a reader.
const MAX_LENGTH: usize = 1500;

/// The conditions that together imply some checks. There are none if the checks always pass.
#[derive(Default)]
pub(crate) struct Conditions {
    pub texts: Vec<String>,
    /// By the text of a leaf, the most that it can be where they hold.
    pub limits: FxHashMap<String, i64>,
}

pub(crate) fn of_checks(
    names: &Names<'_, '_, '_>,
    header: &Header,
    analyser: &mut Analyser<'_>,
    checks: &[&Check],
) -> Result<Conditions, NoDirective> {
    if checks.is_empty() {
        return Ok(Conditions::default());
    }
    let code = names.code;
    let known = leaves::ranges_in_loop(code, analyser.scev(), checks);
    let holders = Holders::new(names, header, analyser);
    let mut leaves = Leaves::new(code, &holders, known);
    let mut formulas = Vec::new();
    // The checks before the last that goes through a new element may be what makes that element exist.
    let mut guards = 0;
    for &check in checks {
        let elements = leaves.elements.len();
        let formula = leaves.formula_of(check)?;
        if !holders.all_exist(leaves.elements.iter().skip(elements)) {
            guards = formulas.len();
        }
        formulas.push(formula);
    }
    if code.is_fortran() && guards > 0 {
        return Err(NoDirective::CheckMayFault);
    }
    let failure = if leaves.has_unnamed { NoDirective::CheckHasNoName } else { NoDirective::CheckNeverPasses };
    let mut conjunction = Conjunction::new(leaves.in_loop);
    for (position, formula) in formulas.iter().enumerate() {
        conjunction.push(formula, position < guards);
    }
    let limits =
        conjunction.bounds().iter().filter_map(|(leaf, range)| Some((leaf.clone(), range.max.to_i64()?))).collect();
    let conjuncts = conjunction.finish().ok_or(failure)?;
    let texts = spelling::each(code, &conjuncts)?;
    if joined(&texts, code.is_fortran()).len() > MAX_LENGTH {
        return Err(NoDirective::CheckTooLarge);
    }
    Ok(Conditions { texts, limits })
}

/// The conjunction of some conditions. Compilers warn of `a || b && c`, so each alternative gets brackets.
pub(crate) fn joined(conditions: &[String], is_fortran: bool) -> String {
    let (and, or) = if is_fortran { (" .and. ", ".or.") } else { (" && ", "||") };
    let operand = |text: &String| {
        let needs_brackets = conditions.len() > 1 && split_outside_brackets(text, or).len() > 1;
        if needs_brackets { format!("({text})") } else { text.clone() }
    };
    conditions.iter().map(operand).join(and)
}

/// Whether the expression of an `if` clause has each of the conditions among its conjuncts.
pub(crate) fn is_implied(conditions: &[String], expression: &str, is_fortran: bool) -> bool {
    let (and, looser) = if is_fortran { (".and.", [".or.", ".eqv.", ".neqv."]) } else { ("&&", ["||", "?", ","]) };
    let plain = |text: &str| without_brackets(text).split_whitespace().join("");
    let expression = without_brackets(expression);
    let is_conjunction = looser.iter().all(|operator| split_outside_brackets(expression, operator).len() == 1);
    let conjuncts = if is_conjunction { split_outside_brackets(expression, and) } else { vec![expression] };
    conditions.iter().all(|condition| conjuncts.iter().any(|conjunct| plain(conjunct) == plain(condition)))
}
