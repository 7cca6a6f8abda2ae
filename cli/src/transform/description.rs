//! Plans and refusals in the source's terms.

use depan::Direction;
use depan::transform::{Cause, Dependence, Level, Node, Refusal, Role, Schedule, Storage, TileKind, Unsupported};
use depan_ir::{ControlFlow, Function, LoopId, Module, ValueId};
use depan_rewrite::Plan;
use itertools::Itertools;
use serde::Serialize;

use super::loop_names::LoopNames;
use super::steps;
use crate::diagnostic::Failure;
use crate::names::{counted, printable};
use crate::report::Subject;
use crate::stats::Stats;

/// What `--dry-run` says of one nest.
#[derive(Serialize)]
pub struct Description {
    function: String,
    #[serde(rename = "loop")]
    root: usize,
    location: Option<String>,
    /// As `--steps` takes them.
    steps: String,
    checks: Vec<CheckText>,
    tests_sizes: bool,
    /// The variables that become arrays, each with its dimensions.
    expanded: Vec<String>,
    /// The new loops, one on each line and indented.
    outline: Vec<String>,
    #[serde(skip)]
    title: String,
    #[serde(skip)]
    explanations: Vec<[String; 2]>,
}

#[derive(Serialize)]
struct CheckText {
    kind: &'static str,
    text: String,
}

pub fn of_plan(module: &Module<'_>, plan: &Plan<'_, '_>) -> Description {
    describe(module, plan.function, plan.nest.root, |describer| describer.plan(plan))
}

/// The error for steps on the nest of a loop.
pub fn of_refusal(module: &Module<'_>, function: &Function<'_>, root: LoopId, refusal: &Refusal) -> Failure {
    describe(module, function, root, |describer| describer.refusal(refusal))
}

fn describe<T>(
    module: &Module<'_>,
    function: &Function<'_>,
    root: LoopId,
    write: impl FnOnce(&Describer<'_>) -> T,
) -> T {
    let (flow, stats) = (&ControlFlow::new(function), &Stats::new());
    let subject =
        &Subject { module, function, flow, position: 0, chosen: None, has_helpers: false, stats, analyses: None };
    write(&Describer { subject, names: LoopNames::around(function, flow, root), root })
}

/// One nest of a function.
struct Describer<'d> {
    subject: &'d Subject<'d>,
    names: LoopNames,
    root: LoopId,
}

impl Describer<'_> {
    fn plan(&self, plan: &Plan<'_, '_>) -> Description {
        let Subject { module, function, flow, .. } = *self.subject;
        let explanations = plan.steps.iter().map(|step| steps::describe(step, |id| self.names.exact(id))).collect_vec();
        let mut outline = Vec::new();
        self.outline(&plan.schedule, &plan.schedule.tree, 0, &mut outline);
        Description {
            function: function.name.to_string(),
            root: self.root.index(),
            location: module
                .location_of_loop(function, flow, self.root)
                .map(|place| format!("{}:{}", place.file, place.line)),
            steps: explanations.iter().map(|[text, _]| text).join(","),
            checks: plan
                .checks()
                .map(|check| CheckText { kind: check.kind.name(), text: check.text.clone() })
                .collect(),
            tests_sizes: plan.tests_sizes(),
            expanded: self.expanded(&plan.schedule),
            outline,
            title: format!("{}: {}", self.subject.title(), self.subject.loop_title(self.root)),
            explanations,
        }
    }

    fn expanded(&self, schedule: &Schedule) -> Vec<String> {
        let function = self.subject.function;
        let name_of = |holds: Option<ValueId>| {
            holds.and_then(|value| function.source_name(value)).unwrap_or("(a temporary)".into())
        };
        let arrays = schedule.variables.iter().zip(&schedule.storage).filter_map(|(variable, storage)| {
            let Storage::Slots(dimensions) = storage else { return None };
            let tiles = dimensions.iter().map(|&tile| schedule.tiles[tile]);
            let sizes = tiles.map(|tile| format!("[{} of {}]", tile.size, self.names.plain(tile.of))).join("");
            (!sizes.is_empty()).then(|| format!("{}{sizes}", name_of(variable.holds)))
        });
        arrays.unique().collect()
    }

    /// What a variable holds.
    fn value(&self, holds: Option<ValueId>) -> String {
        let Some(value) = holds else { return "(whether a branch was taken)".to_owned() };
        match self.subject.function.source_name(value) {
            Some(name) => name.into_owned(),
            None => format!("({})", self.subject.instruction_in_source(value)),
        }
    }

    fn outline(&self, schedule: &Schedule, nodes: &[Node], depth: usize, lines: &mut Vec<String>) {
        let indent = "  ".repeat(depth);
        let has_loop = |node: &Node| node.descendants().any(|inner| matches!(inner, Node::Loop(_)));
        for (has_loop, run) in &nodes.iter().chunk_by(|node| has_loop(node)) {
            if !has_loop {
                lines.push(format!("{indent}{}", self.statements(schedule, run)));
                continue;
            }
            for node in run {
                let Node::Loop(lp) = node else {
                    self.outline(schedule, node.children(), depth, lines);
                    continue;
                };
                let name = self.names.plain(lp.axis.of);
                let head = match lp.axis.role {
                    Role::Points => format!("{indent}for {name}"),
                    Role::Lanes(tile) => {
                        format!("{indent}for each of the {} {name}, unrolled", schedule.tiles[tile].size)
                    }
                    Role::Tiles(tile) => match schedule.tiles[tile] {
                        tile if tile.kind == TileKind::Jam => format!("{indent}for {name}, {} at a time", tile.size),
                        tile => format!("{indent}for tiles of {} {name}", tile.size),
                    },
                };
                lines.push(if lp.cuts.is_empty() { head } else { head + ", in pieces" });
                self.outline(schedule, &lp.body, depth + 1, lines);
            }
        }
    }

    /// The lines of the source that some statements come from, or else the variables that they set.
    fn statements<'n>(&self, schedule: &Schedule, nodes: impl Iterator<Item = &'n Node>) -> String {
        let Subject { module, function, .. } = *self.subject;
        let statements = nodes.flat_map(Node::statements).map(|id| &schedule.statements[id]).collect_vec();
        let instructions = statements.iter().filter_map(|statement| statement.computation.instruction());
        let outermost_line = |value: ValueId| Some(module.frames(function[value].location).last()?.location.line);
        let lines = instructions.clone().filter_map(outermost_line).sorted().dedup().collect_vec();
        let targets = statements.iter().filter_map(|statement| schedule.variables[statement.target?].holds);
        let names = targets.filter_map(|value| function.source_name(value)).unique().join(", ");
        match lines[..] {
            [] if names.is_empty() || instructions.count() > 0 => counted(statements.len(), "statement"),
            [] => format!("set {names}"),
            [line] => format!("line {line}"),
            _ => format!("lines {}", lines.iter().join(", ")),
        }
    }

    fn refusal(&self, refusal: &Refusal) -> Failure {
        let nest = self.subject.loop_title(self.root);
        match refusal {
            Refusal::Forbidden { step, dependence } => {
                let [step, _] = steps::describe(step, |id| self.names.plain(id));
                let verdict = if dependence.is_exact() { "is illegal" } else { "may be illegal" };
                Failure::new(format!("{step} {verdict} on {nest}: it would reverse {}", self.dependence(dependence)))
            }
            Refusal::Unsupported(unsupported) => Failure::new(match *unsupported {
                Unsupported::Nest(fault) => format!("cannot transform {nest}: it {fault}"),
                Unsupported::Loop(id, fault) => {
                    format!("cannot transform {nest}: loop {} {fault}", self.names.plain(id))
                }
                Unsupported::Instruction(value, fault) => {
                    format!("cannot transform {nest}: {} {fault}", self.subject.instruction_in_source(value))
                }
            }),
        }
    }

    /// `the flow dependence from store a[i][j] (line 3) to load a[i - 1][j + 1] (line 3), whose distance is (i: 1, j: -1)`
    fn dependence(&self, dependence: &Dependence) -> String {
        let (ends, doubt) = match dependence.cause {
            Cause::Memory { instructions, reason } => {
                let [source, sink] = instructions.map(|instruction| self.subject.instruction_in_source(instruction));
                (
                    format!("from {source} to {sink}"),
                    reason.map(|reason| format!("; it may not be real ({})", reason.name())),
                )
            }
            Cause::Variable(holds) => (format!("through the variable {}", self.value(holds)), None),
        };
        let distance = |level: &Level| match (level.distance, level.direction) {
            (Some(distance), _) => distance.to_string(),
            (None, Direction::Less) => format!("{} or more", level.least_distance),
            (None, Direction::Greater) => "-1 or less".to_owned(),
            (None, _) => "any".to_owned(),
        };
        let distances = dependence
            .levels
            .iter()
            .map(|level| format!("{}: {}", self.names.plain(level.id), distance(level)))
            .join(", ");
        format!(
            "the {} dependence {ends}, whose distance is ({distances}){}",
            dependence.kind.name(),
            doubt.unwrap_or_default()
        )
    }
}

impl Description {
    pub fn text(&self) -> String {
        let width = self.explanations.iter().map(|[text, _]| text.len()).max().unwrap_or_default();
        let explanations = self.explanations.iter().map(|[text, words]| format!("{text:width$}  {words}")).collect();
        let sizes = self.tests_sizes.then(|| "the loops are long enough to gain".to_owned());
        let checks = sizes
            .into_iter()
            .chain(self.checks.iter().map(|check| format!("{}: {}", check.kind, check.text)))
            .collect();
        let sections: [(String, Vec<String>); 4] = [
            (format!("steps: {}", self.steps), explanations),
            ("the original runs unless:".into(), checks),
            ("variables that become arrays:".into(), self.expanded.clone()),
            ("new loops:".into(), self.outline.clone()),
        ];
        let mut lines = vec![self.title.clone()];
        for (heading, entries) in sections.into_iter().filter(|(_, entries)| !entries.is_empty()) {
            lines.push(format!("  {heading}"));
            lines.extend(entries.iter().map(|entry| format!("    {entry}")));
        }
        lines.iter().map(|line| format!("{}\n", printable(line))).collect()
    }
}
