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

use crate::NoDirective;
use crate::code::Header;
use crate::names::Names;
use formula::Conjunction;
use holders::Holders;
use leaves::Leaves;

/// A longer condition is of no use to a reader.
const MAX_LENGTH: usize = 1500;

/// `None` if the checks always pass.
pub(crate) fn of_checks(
    names: &Names<'_, '_, '_>,
    header: &Header,
    analyser: &mut Analyser<'_>,
    checks: &[&Check],
) -> Result<Option<String>, NoDirective> {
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
    let conjuncts = conjunction.finish().ok_or(failure)?;
    let text = spelling::conjunction(code, &conjuncts)?;
    if text.len() > MAX_LENGTH {
        return Err(NoDirective::CheckTooLarge);
    }
    Ok((!text.is_empty()).then_some(text))
}
