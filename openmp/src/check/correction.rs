//! A directive with the remedies of its findings. It is only a suggestion until it has been judged in turn.

use itertools::Itertools;

use super::finding::{Finding, Remedy};
use super::sharing::{Listed, SHARING_CLAUSES};
use crate::directive::sharing_clauses;
use crate::source::Construct;
use crate::source::written::{Written, WrittenClause};
use crate::{Dialect, condition};

/// `None` if no finding has a remedy.
pub(super) fn apply(construct: &Construct, findings: &[Finding], dialect: Dialect) -> Option<Construct> {
    let mut corrected = construct.clone();
    let directive = &mut corrected.directive;
    let mut sharing = Vec::new();
    for remedy in findings.iter().flat_map(|finding| &finding.remedy) {
        match remedy {
            Remedy::Clauses(name, _) if sharing.iter().any(|(_, known)| known == name) => {}
            Remedy::Clauses(name, clauses) => {
                remove_name(directive, name);
                sharing.extend(clauses.iter().map(|clause| (clause.clone(), name.clone())));
            }
            Remedy::Conditions(conditions) => {
                let written = directive.argument("if").map(|text| format!("({text})"));
                let all = written.into_iter().chain(conditions.iter().cloned()).collect_vec();
                replace(directive, "if", Some(condition::joined(&all, dialect.is_fortran())));
            }
            &Remedy::Lanes(lanes) => {
                let lanes = directive.number("safelen").ok().flatten().map_or(lanes, |written| written.min(lanes));
                replace(directive, "simdlen", None);
                replace(directive, "safelen", Some(lanes.to_string()));
            }
            &Remedy::Depth(depth) if depth < corrected.counters.len() || dialect.is_fortran() => {
                replace(directive, "collapse", (depth > 1).then(|| depth.to_string()));
                if !dialect.is_fortran() {
                    corrected.counters.truncate(depth);
                }
            }
            Remedy::Depth(_) => {}
            Remedy::Wait => replace(directive, "nowait", None),
        }
    }
    directive.clauses.extend(sharing_clauses(&sharing));
    (corrected.directive != construct.directive).then_some(corrected)
}

fn replace(directive: &mut Written, clause: &str, argument: Option<String>) {
    directive.clauses.retain(|own| own.name != clause);
    directive.clauses.extend(argument.map(|argument| WrittenClause::new(clause, argument)));
}

fn remove_name(directive: &mut Written, name: &str) {
    directive.clauses.retain_mut(|clause| {
        let listed = Listed::of(clause).filter(|_| SHARING_CLAUSES.contains(&&*clause.name));
        let Some(mut listed) = listed.filter(|listed| listed.items.contains(&name)) else { return true };
        listed.items.retain(|&item| item != name);
        let (is_empty, argument) = (listed.items.is_empty(), listed.to_string());
        clause.argument = Some(argument);
        !is_empty
    });
}
