//! The findings as a SARIF 2.1.0 log. A race is an error, and what is not proved is a note.

use std::path::Path;

use depan_openmp::{Finding, FindingKind, Judgement, Mention, Verdict};
use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{advice, shown};

const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub(super) fn log<'j>(directives: impl Iterator<Item = (&'j Path, &'j Judgement)>, is_complete: bool) -> Value {
    let rule = |kind: FindingKind| {
        json!({
            "id": kind.name(),
            "shortDescription": { "text": kind.description() },
            "defaultConfiguration": { "level": level(kind) },
        })
    };
    let results = directives
        .flat_map(|(path, judgement)| judgement.findings.iter().map(move |each| result(path, judgement, each)));
    json!({
        "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "depan", "version": env!("CARGO_PKG_VERSION"), "rules": FindingKind::ALL.map(rule) } },
            "invocations": [{ "executionSuccessful": is_complete }],
            "columnKind": "unicodeCodePoints",
            "results": results.collect_vec(),
        }],
    })
}

fn level(kind: FindingKind) -> &'static str {
    if kind.verdict() == Verdict::Race { "error" } else { "note" }
}

fn result(path: &Path, judgement: &Judgement, finding: &Finding) -> Value {
    let related = |(id, mention): (usize, &Mention)| {
        let text = [Some(&mention.access), mention.iteration.as_ref()].into_iter().flatten().join(" at ");
        json!({ "id": id, "physicalLocation": location(&mention.path, mention.line, mention.column), "message": message(&text) })
    };
    json!({
        "ruleId": finding.kind.name(),
        "ruleIndex": FindingKind::ALL.iter().position(|&kind| kind == finding.kind),
        "level": level(finding.kind),
        "message": message(&[Some(finding.message.clone()), advice(judgement)].into_iter().flatten().join(" ")),
        "locations": [{ "physicalLocation": location(path, judgement.line, judgement.column) }],
        "relatedLocations": finding.accesses.iter().enumerate().map(related).collect_vec(),
    })
}

/// In a message, square brackets would start a link and braces a placeholder.
fn message(text: &str) -> Value {
    let escapes = [("\\", "\\\\"), ("[", "\\["), ("]", "\\]"), ("{", "{{"), ("}", "}}")];
    json!({ "text": escapes.into_iter().fold(text.to_owned(), |text, (plain, escaped)| text.replace(plain, escaped)) })
}

fn location(path: &Path, line: u32, column: u32) -> Value {
    let path = shown(path);
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    json!({
        "artifactLocation": { "uri": format!("{scheme}{}", utf8_percent_encode(&path, ESCAPED_IN_PATHS)) },
        "region": { "startLine": line.max(1), "startColumn": column },
    })
}
