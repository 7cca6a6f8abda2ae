//! The graph for Graphviz: a cluster for each function and loop, a node for each access.

use std::io::{self, Write};

use depan::{AccessId, Analysis, Dependence, Kind, Options};
use depan_ir::{Function, LoopId};
use itertools::{Either, Itertools};

use super::{Report, Stop, Subject, notation};
use crate::names::printable;

pub struct Dot {
    pub options: Options,
    pub compact: bool,
}

impl Report for Dot {
    fn begin(&self, _: &str, _: &[&Function<'_>], out: &mut dyn Write) -> Result<(), Stop> {
        writeln!(out, "digraph dependences {{")?;
        writeln!(out, "  graph [fontname=Helvetica, fontsize=11, labeljust=l, style=rounded, color=gray60]")?;
        writeln!(out, "  node [fontname=Helvetica, fontsize=11, shape=box, style=filled]")?;
        Ok(writeln!(out, "  edge [fontname=Helvetica, fontsize=10]")?)
    }

    fn function(&self, subject: &Subject<'_>, out: &mut dyn Write) -> Result<(), Stop> {
        if !subject.has_pairs(self.options.scope) {
            return Ok(());
        }
        let (mut analyser, analysis) = subject.analyse(&self.options);
        let prefix = format!("f{}", subject.position);
        let assumed = self.options.assumptions().map(|name| format!("assuming {name}"));
        let checks = analysis.check_ids().map(|id| notation::check(id, &analysis[id]));
        let label = quoted([subject.title()].into_iter().chain(assumed).chain(checks));
        writeln!(out, "  subgraph cluster_{prefix} {{\n    label={label}")?;

        let listed = analysis.access_ids().filter(|&id| !analysis[id].promoted && subject.shows_access(&analysis, id));
        let by_loop = listed.into_group_map_by(|&id| analysis[id].in_loop);
        let mut write_nodes = |within: Option<LoopId>, out: &mut dyn Write| {
            by_loop.get(&within).into_iter().flatten().try_for_each(|&id| {
                let label = quoted([subject.access_title(&mut analyser, &analysis, id)]);
                let fill = if analysis[id].writes { "#ffe9c7" } else { "#e3f0fb" };
                writeln!(out, "    {prefix}_{id} [label={label}, fillcolor=\"{fill}\"]")
            })
        };
        if subject.has_pairs_outside_loops(self.options.scope) {
            write_nodes(None, out)?;
        }
        // Loops come in pre-order, so each closes the clusters that are deeper than the next one's parent.
        let flow = subject.flow;
        for id in flow.loop_ids() {
            let label = quoted([subject.loop_title(id)]);
            writeln!(out, "    subgraph cluster_{prefix}_loop{} {{\n    label={label}", id.index())?;
            write_nodes(Some(id), out)?;
            let next_depth = flow.loop_ids().nth(id.index() + 1).map_or(1, |next| flow[next].depth);
            (next_depth..=flow[id].depth).try_for_each(|_| writeln!(out, "    }}"))?;
        }
        self.write_edges(subject, &analysis, &prefix, out)?;
        Ok(writeln!(out, "  }}")?)
    }

    fn end(&self, _: &str, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "}}")
    }
}

impl Dot {
    fn write_edges(
        &self,
        subject: &Subject<'_>,
        analysis: &Analysis,
        prefix: &str,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let (edges, groups) = if self.compact {
            (Either::Left(analysis.known_dependences()), analysis.unknown_groups())
        } else {
            (Either::Right(analysis.dependences()), &[][..])
        };
        let is_shown = |id: AccessId| subject.shows_access(analysis, id);
        for edge in edges.filter(|edge| is_shown(edge.source) && is_shown(edge.sink)) {
            writeln!(out, "    {prefix}_{} -> {prefix}_{} [{}]", edge.source, edge.sink, attributes(&edge))?;
        }
        for (number, group) in groups.iter().enumerate() {
            if [&group.left, &group.right].iter().any(|side| !side.iter().any(|&id| is_shown(id))) {
                continue;
            }
            let hub = format!("{prefix}_unknown{number}");
            writeln!(out, "    {hub} [label={}, shape=diamond, fillcolor=gray92]", quoted([group.reason.name()]))?;
            let [left, right] = [&group.left, &group.right]
                .map(|ids| ids.iter().filter(|&&id| is_shown(id)).map(|id| format!("{prefix}_{id}")).join(" "));
            writeln!(out, "    {{{left}}} -> {hub} -> {{{right}}} [dir=none, style=dotted]")?;
        }
        Ok(())
    }
}

fn attributes(edge: &Dependence) -> String {
    let colour = match edge.kind {
        Kind::Flow => "firebrick",
        Kind::Anti => "royalblue4",
        Kind::Output => "darkgreen",
        _ => "gray40",
    };
    let kind =
        edge.reason.map_or(edge.kind.name().into(), |reason| format!("{} ({})", edge.kind.name(), reason.name()));
    let label = quoted([kind].into_iter().chain(edge.vectors.iter().map(notation::vector)));
    let style = if edge.reason.is_some() { "dashed" } else { "solid" };
    format!("label={label}, color={colour}, fontcolor={colour}, style={style}")
}

/// A DOT string that shows `lines` as they are, flush left and clear of the lines of the drawing.
fn quoted(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let escape = |line: &str| printable(line).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    format!("\"{}\"", lines.into_iter().map(|line| format!(" {} \\l", escape(line.as_ref()))).join(""))
}
