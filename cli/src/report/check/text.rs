//! The findings for people, each with its place and its lines of source.

use std::io::{self, Write};
use std::path::Path;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};
use depan::Options;
use depan_ir::lines::{BOM, lines};
use depan_openmp::{Finding, Judgement, Verdict};
use itertools::Itertools;

use super::{advice, shown};
use crate::names::{counted, printable};

pub(super) fn write<'j>(
    directives: impl Iterator<Item = (&'j Path, &'j Judgement)> + Clone,
    options: &Options,
    has_colour: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let renderer = if has_colour { Renderer::styled() } else { Renderer::plain() };
    for (path, judgement) in directives.clone() {
        for (position, finding) in judgement.findings.iter().enumerate() {
            let is_last = position + 1 == judgement.findings.len();
            let help = advice(judgement).filter(|_| is_last);
            writeln!(out, "{}\n", renderer.render(&[group(path, judgement, finding, help)]))?;
        }
    }
    let counts = directives.counts_by(|(_, judgement)| judgement.verdict.name());
    let count = |verdict: Verdict| counts.get(verdict.name()).copied().unwrap_or(0);
    let [safe, unknown, races] = [Verdict::Safe, Verdict::Unknown, Verdict::Race].map(count);
    let assumed = options.assumptions().join(", ");
    let assuming = if assumed.is_empty() { assumed } else { format!(", assuming {assumed}") };
    let all = counted(safe + unknown + races, "loop directive");
    writeln!(out, "{all}: {safe} safe, {unknown} unknown, {}{assuming}", counted(races, "race"))
}

fn group(path: &Path, judgement: &Judgement, finding: &Finding, help: Option<String>) -> Group<'static> {
    let level = if judgement.verdict == Verdict::Race { Level::ERROR } else { Level::WARNING };
    let place = format!("{}:{}:{}", shown(path), judgement.line, judgement.column);
    let title = level
        .with_name(judgement.verdict.name())
        .primary_title(printable(&format!("{place}: {}", finding.message)).into_owned());

    let file = shown(path);
    let mut marks = vec![Mark { line: judgement.line, column: judgement.column, label: None }];
    let mut elsewhere = Vec::new();
    for mention in &finding.accesses {
        let label = [Some(&mention.access), mention.iteration.as_ref()].into_iter().flatten().join(" at ");
        if shown(&mention.path) == file {
            marks.push(Mark { line: mention.line, column: mention.column, label: Some(label) });
        } else {
            elsewhere.push(format!("{}:{}:{}: {label}", shown(&mention.path), mention.line, mention.column));
        }
    }
    let notes = elsewhere.into_iter().map(|text| Level::NOTE.message(printable(&text).into_owned()));
    let help = help.map(|text| Level::HELP.message(text.lines().map(printable).join("\n")));
    Group::with_title(title).elements(snippet(path, &marks)).elements(notes).elements(help)
}

/// A place to underline. One without a label takes the rest of its line.
struct Mark {
    line: u32,
    column: u32,
    label: Option<String>,
}

fn snippet(path: &Path, marks: &[Mark]) -> Option<Snippet<'static, Annotation<'static>>> {
    let (first, last) = marks.iter().map(|mark| mark.line).minmax().into_option()?;
    let bytes = std::fs::read(path).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let (mut excerpt, mut annotations) = (String::new(), Vec::new());
    for (number, line) in (1..=last).zip(lines(text.trim_start_matches(BOM))).filter(|&(number, _)| number >= first) {
        let line = printable(line.trim_end());
        for mark in marks.iter().filter(|mark| mark.line == number) {
            let start = line.char_indices().nth(mark.column as usize - 1).map_or(line.len(), |(offset, _)| offset);
            let span = |end: usize| excerpt.len() + start..excerpt.len() + end;
            annotations.push(match &mark.label {
                None => AnnotationKind::Primary.span(span(line.len())),
                Some(label) => AnnotationKind::Context
                    .span(span(line.ceil_char_boundary(start + 1)))
                    .label(printable(label).into_owned()),
            });
        }
        excerpt.extend([&line, "\n"]);
    }
    Some(Snippet::source(excerpt).line_start(first as usize).annotations(annotations))
}
