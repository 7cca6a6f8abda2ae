//! One page for all inputs, which needs nothing else. Its data is JSON, which its script shows only as text.

mod excerpts;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anstyle::Style;
use depan::{AccessId, Analysis, Dependence, Direction, Loop, Options, PairAnswer};
use depan_ir::{Frame, Function, LoopId, ValueId};
use depan_openmp::{Estimator, Judgement, Verdict};
use itertools::Itertools;
use serde::Serialize;

use super::cards::{Card, Describer, Gist};
use super::page::{BAD, CONDITIONAL, GOOD, HEADING};
use super::{Report, Stop, Subject, Whole, check, notation};
use crate::compilers::canonical;
use crate::names::is_unprintable;
use excerpts::Excerpts;

/// The most accesses and edges in the graph of one loop. Those that block it come first.
const MAX_ACCESSES: usize = 24;
const MAX_EDGES: usize = 60;

pub struct Html {
    options: Options,
    limit: usize,
    excerpts: Mutex<Excerpts>,
    /// The directives that the current input has already, each with its file.
    directives: Mutex<Vec<(PathBuf, Judgement)>>,
}

#[derive(Serialize)]
struct LoopRecord {
    function: String,
    title: String,
    depth: u32,
    #[serde(flatten)]
    gist: Gist,
    /// The operations of one entry, as estimated.
    work: f64,
    /// The verdict on the directive that it has already; empty if it has none.
    openmp: &'static str,
    source: Option<Span>,
    rows: Vec<RowRecord>,
    accesses: Vec<AccessRecord>,
    edges: Vec<EdgeRecord>,
    /// Whether accesses or edges were left out.
    is_cut: bool,
}

/// A label, a tone and lines, which the page's script takes as an array.
type RowRecord = (&'static str, &'static str, Vec<String>);

#[derive(Serialize)]
struct Span {
    /// As the compiler recorded it, and as the page's table of files has it.
    file: String,
    path: String,
    line: u32,
    last_line: u32,
}

#[derive(Serialize)]
struct AccessRecord {
    id: AccessId,
    title: String,
    writes: bool,
    blocks: bool,
    /// Its line and column in the loop's file.
    place: Option<(u32, u32)>,
}

#[derive(Serialize)]
struct EdgeRecord {
    source: AccessId,
    sink: AccessId,
    kind: &'static str,
    is_carried: bool,
    is_exact: bool,
    vectors: String,
}

/// Writes one line of JSON that cannot end the script element that it is in.
fn write_record(record: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    let escaped = |character: char| {
        if character == '<' || is_unprintable(character) {
            format!("\\u{:04x}", u32::from(character))
        } else {
            character.into()
        }
    };
    writeln!(out, "{}", serde_json::to_string(record)?.chars().map(escaped).collect::<String>())
}

/// The page's name for a style of the text report.
fn tone(style: Style) -> &'static str {
    let tones = [(GOOD, "yes"), (CONDITIONAL, "on-conditions"), (BAD, "no"), (HEADING, "lead")];
    tones.into_iter().find(|&(known, _)| known == style).map_or("", |(_, name)| name)
}

fn directive_row(judgement: &Judgement) -> RowRecord {
    let style = match judgement.verdict {
        Verdict::Safe => GOOD,
        Verdict::Unknown => CONDITIONAL,
        Verdict::Race => BAD,
    };
    let mut lines = vec![format!("{}: {}", judgement.verdict.name(), judgement.directive)];
    lines.extend(judgement.findings.iter().map(|finding| finding.message.clone()));
    lines.extend(check::advice(judgement));
    ("directive", tone(style), lines)
}

/// The line and column of an instruction in the file of the loop with these frames. One that was inlined into the loop is
/// at its call.
fn place_in_loop(subject: &Subject<'_>, frames: &[Frame<'_>], instruction: ValueId) -> Option<(u32, u32)> {
    let inlined_calls = frames.len().checked_sub(1)?;
    let location = subject.frames_of(instruction).into_iter().rev().nth(inlined_calls)?.location;
    if location.file == frames[0].location.file { Some((location.line, location.column)) } else { None }
}

/// The ends of the dependences that block a loop, and then the accesses that its obstacles blame.
fn blocking_accesses(analysis: &Analysis, verdict: &Loop) -> Vec<AccessId> {
    let ends = verdict.blockers.iter().flat_map(|blocker| [blocker.dependence.source, blocker.dependence.sink]);
    let blamed = verdict.obstacles.iter().filter_map(|&(_, instruction)| analysis.access_of(instruction?));
    ends.chain(blamed).collect()
}

/// The dependences in one order. The graph draws nothing for an untested pair, as for an independent one.
fn edges_from_to(analysis: &Analysis, source: AccessId, sink: AccessId) -> Vec<Dependence> {
    let PairAnswer::Dependent(mut edges) = analysis.pair(source, sink) else { return Vec::new() };
    edges.retain(|edge| edge.source == source);
    edges
}

impl Html {
    pub fn new(options: Options, limit: usize) -> Self {
        Self { options, limit, excerpts: Mutex::default(), directives: Mutex::default() }
    }

    fn excerpts(&self) -> MutexGuard<'_, Excerpts> {
        self.excerpts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn record(
        &self,
        subject: &Subject<'_>,
        analysis: &Analysis,
        describer: &mut Describer<'_, '_>,
        (id, work): (LoopId, f64),
    ) -> LoopRecord {
        let verdict = &analysis[id];
        let frames = subject.frames_of_loop(id);
        let blocking = blocking_accesses(analysis, verdict);
        let all = blocking.iter().copied().chain(subject.accesses_in(analysis, id)).unique().collect_vec();
        let shown = all.iter().copied().take(MAX_ACCESSES).sorted().collect_vec();
        let access = |&id: &AccessId| AccessRecord {
            id,
            title: describer.access(id),
            writes: analysis[id].writes,
            blocks: blocking.contains(&id),
            place: place_in_loop(subject, &frames, analysis[id].instruction),
        };
        let accesses = shown.iter().map(access).collect();
        let edges =
            itertools::iproduct!(&shown, &shown).flat_map(|(&source, &sink)| edges_from_to(analysis, source, sink));
        let mut edges = edges.filter_map(|edge| self.edge(edge, verdict.depth as usize - 1)).collect_vec();
        let is_cut = all.len() > MAX_ACCESSES || edges.len() > MAX_EDGES;
        edges.sort_by_key(|edge| (!edge.is_carried, !edge.is_exact));
        edges.truncate(MAX_EDGES);

        let directive = self.directive_at(&frames);
        LoopRecord {
            function: subject.title(),
            title: subject.loop_title(id),
            depth: verdict.depth,
            gist: Gist::of(verdict),
            work,
            openmp: directive.as_ref().map_or("", |judgement| judgement.verdict.name()),
            source: self.span(subject, &frames, id),
            rows: directive.iter().map(directive_row).chain(self.rows(analysis, describer.card(id))).collect(),
            accesses,
            edges,
            is_cut,
        }
    }

    fn directive_at(&self, frames: &[Frame<'_>]) -> Option<Judgement> {
        let Frame { location, directory, .. } = frames.first()?;
        let directives = self.directives.lock().unwrap_or_else(PoisonError::into_inner);
        let is_of_loop = |(path, judgement): &&(PathBuf, Judgement)| {
            judgement.loop_line == Some(location.line)
                && *path == canonical(&Path::new(&**directory).join(&*location.file))
        };
        directives.iter().find(is_of_loop).map(|(_, judgement)| judgement.clone())
    }

    /// The lines of the loop with these frames, which are asked for as an excerpt.
    fn span(&self, subject: &Subject<'_>, frames: &[Frame<'_>], id: LoopId) -> Option<Span> {
        let Frame { location, directory, .. } = frames.first()?;
        let Subject { function, flow, .. } = subject;
        let instructions = flow.blocks_of(id).iter().flat_map(|&block| &function[block].instructions);
        let distinct = instructions.copied().unique_by(|&instruction| function[instruction].location);
        let places = distinct.filter_map(|instruction| place_in_loop(subject, frames, instruction));
        let last = places.map(|(line, _)| line).fold(location.line, u32::max);
        let (path, last_line) = self.excerpts().want(directory, &location.file, location.line, last);
        Some(Span { file: location.file.to_string(), path, line: location.line, last_line })
    }

    /// The rows of a card, and then what holds for its whole function.
    fn rows(&self, analysis: &Analysis, card: Card) -> Vec<RowRecord> {
        let mut rows = card.rows.into_iter().map(|row| (row.label, tone(row.style), row.lines)).collect_vec();
        let limits = analysis.limits_reached.iter().map(|limit| limit.name()).join(", ");
        for (label, text) in [("assuming", self.options.assumptions().join(", ")), ("limits", limits)] {
            if !text.is_empty() {
                rows.push((label, tone(CONDITIONAL), vec![text]));
            }
        }
        rows
    }

    /// An edge as far as it lies within one entry to the loop at a level.
    fn edge(&self, mut edge: Dependence, level: usize) -> Option<EdgeRecord> {
        let is_within = |vector: &&depan::Vector| {
            vector.direction.iter().take(level).all(|way| matches!(way, Direction::Equal | Direction::Any))
        };
        edge.vectors = edge.vectors.iter().filter(is_within).cloned().collect();
        (!edge.vectors.is_empty()).then(|| EdgeRecord {
            source: edge.source,
            sink: edge.sink,
            kind: edge.kind.name(),
            is_carried: edge
                .vectors
                .iter()
                .any(|vector| vector.direction.get(level).is_some_and(|&way| way != Direction::Equal)),
            is_exact: edge.reason.is_none(),
            vectors: notation::vectors(&edge, self.limit.min(3)),
        })
    }
}

impl Report for Html {
    fn options_for_directives(&self) -> Option<&Options> {
        Some(&self.options)
    }

    fn start(&self, out: &mut dyn Write) -> io::Result<()> {
        let head = include_str!("page.html").replace("/* style */", include_str!("page.css"));
        write!(out, "{head}<script type=\"application/x-ndjson\" id=\"records\">")
    }

    fn survey(&self, input: &Whole<'_>) -> Result<(), Stop> {
        *self.directives.lock().unwrap_or_else(PoisonError::into_inner) =
            check::judge_with_openmp(input, &self.options);
        Ok(())
    }

    fn begin(&self, input: &str, _: &[&Function<'_>], out: &mut dyn Write) -> Result<(), Stop> {
        Ok(write_record(&serde_json::json!({ "input": input }), out)?)
    }

    fn function(&self, subject: &Subject<'_>, out: &mut dyn Write) -> Result<(), Stop> {
        if subject.flow.loop_count() == 0 {
            return Ok(());
        }
        let (mut analyser, analysis) = subject.analyse(&self.options);
        let mut estimator = Estimator::new(subject.module);
        let shown = analysis.loop_ids().filter(|&id| subject.shows_loop(id));
        let shown = shown.map(|id| (id, estimator.operations(analyser.scev(), id).round().min(f64::MAX))).collect_vec();
        let mut describer = Describer::new(subject, &mut analyser, &analysis, &self.options, self.limit);
        Ok(shown
            .into_iter()
            .try_for_each(|each| write_record(&self.record(subject, &analysis, &mut describer, each), out))?)
    }

    fn finish(&self, out: &mut dyn Write) -> io::Result<()> {
        write_record(&serde_json::json!({ "files": self.excerpts().read() }), out)?;
        writeln!(out, "</script>\n<script>\n{}{}</script>\n</html>", include_str!("graph.js"), include_str!("page.js"))
    }
}
