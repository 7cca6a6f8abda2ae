//! The JSON document of `depan check`, for one input.

use std::path::{Path, PathBuf};

use depan::Options;
use depan_openmp::{Finding, Judgement, Mention};
use itertools::Itertools;
use serde_json::{Value, json};

use super::shown;

pub(super) fn document(input: &str, options: &Options, directives: &[(PathBuf, Judgement)]) -> Value {
    json!({
        "schema": 1,
        "input": input,
        "assumed": options.assumptions().collect_vec(),
        "directives": directives.iter().map(|(path, judgement)| directive(path, judgement)).collect_vec(),
    })
}

fn location(path: &Path, line: u32, column: u32) -> Value {
    json!({ "file": shown(path), "line": line, "column": column })
}

fn directive(path: &Path, judgement: &Judgement) -> Value {
    let correction =
        judgement.correction.as_ref().map(|(text, verdict)| json!({ "directive": text, "verdict": verdict.name() }));
    json!({
        "location": location(path, judgement.line, judgement.column),
        "directive": judgement.directive,
        "verdict": judgement.verdict.name(),
        "findings": judgement.findings.iter().map(finding).collect_vec(),
        "correction": correction,
    })
}

fn finding(finding: &Finding) -> Value {
    let access = |Mention { path, line, column, access, iteration, .. }: &Mention| json!({ "location": location(path, *line, *column), "access": access, "iteration": iteration });
    json!({
        "kind": finding.kind.name(),
        "message": finding.message,
        "variable": finding.variable,
        "accesses": finding.accesses.iter().map(access).collect_vec(),
        "condition": finding.condition,
    })
}
