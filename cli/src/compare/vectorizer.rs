//! `compare --vectorizer`: LLVM's decision on each innermost loop beside depan's plan.

use std::io::{self, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use depan::{Need, Options};
use depan_compare::vectorizer::{Decision, OPT_ARGUMENTS, Outcome, Survey};
use depan_ir::{ControlFlow, LoopId};
use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use super::opt;
use crate::diagnostic::Failure;
use crate::input::Input;
use crate::names::counted;
use crate::report::Subject;
use crate::report::cards::Describer;
use crate::report::page::Page;
use crate::run::Selection;
use crate::stats::Stats;

/// In the order of the report.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Class {
    OnlyDepan,
    OnlyLlvm,
    Unprofitable,
    Both,
    Neither,
    Skipped,
}

impl Class {
    fn title(self) -> &'static str {
        match self {
            Class::OnlyDepan => "LLVM refuses, and depan has a plan",
            Class::OnlyLlvm => "LLVM vectorizes, and depan has no plan",
            Class::Unprofitable => "LLVM expects no gain",
            Class::Both => "LLVM vectorizes, and depan has a plan",
            Class::Neither => "LLVM refuses, and depan has no plan that keeps the results",
            Class::Skipped => "LLVM does not try, because of -O0, a pragma or an earlier run",
        }
    }
}

#[derive(Serialize)]
pub struct Row {
    input: String,
    function: String,
    #[serde(rename = "loop")]
    id: usize,
    header: String,
    class: Class,
    llvm: Decision,
    /// depan's answer, in words.
    depan: Vec<String>,
    #[serde(skip)]
    title: String,
}

pub fn compare_file(input: &Input, opt: &Path, selection: &Mutex<Selection<'_>>) -> Result<Vec<Row>, Failure> {
    let module = input.parse()?;
    let functions = selection.lock().unwrap_or_else(PoisonError::into_inner).choose(&module);
    let survey = Survey::new(&input.text, &module, &functions);
    let decisions = survey.read(&opt::run(opt, &OPT_ARGUMENTS, input, &survey.text)?);
    let loops = survey.loops.iter().copied().zip(decisions).collect_vec();
    let mut options = Options::default();
    let stats = Stats::new();
    options.omit_subscripts = true;
    let of_function = |loops: &[((usize, LoopId), Decision)]| {
        let position = loops[0].0.0;
        let function = functions[position];
        let flow = ControlFlow::new(functions[position]);
        let subject = Subject {
            module: &module,
            function,
            flow: &flow,
            position,
            chosen: None,
            has_helpers: false,
            stats: &stats,
            analyses: None,
        };
        let (mut analyser, analysis) = subject.analyse(&options);
        let mut describer = Describer::new(&subject, &mut analyser, &analysis, &options, 4);
        let row = |&((_, id), ref llvm): &((usize, LoopId), Decision)| {
            let verdict = &analysis[id];
            let has_plan = verdict.plans.vector.as_ref().is_some_and(|plan| !plan.needs.contains(&Need::Reassociation));
            let class = match (llvm.outcome, has_plan) {
                (Outcome::Vectorized, true) => Class::Both,
                (Outcome::Vectorized, false) => Class::OnlyLlvm,
                (Outcome::Unprofitable, _) => Class::Unprofitable,
                (Outcome::Refused, true) => Class::OnlyDepan,
                (Outcome::Refused, false) => Class::Neither,
                _ => Class::Skipped,
            };
            Row {
                input: input.name.clone(),
                function: function.name.to_string(),
                id: id.index(),
                header: function[verdict.header].name.to_string(),
                class,
                llvm: llvm.clone(),
                depan: describer.vector_answer(id),
                title: format!("{}, {}", subject.title(), subject.loop_title(id)),
            }
        };
        loops.iter().map(row).collect_vec()
    };
    Ok(loops.par_chunk_by(|a, b| a.0.0 == b.0.0).flat_map_iter(of_function).collect())
}

pub fn write(out: &mut dyn Write, mut rows: Vec<Row>, as_json: bool) -> io::Result<()> {
    rows.sort_by_key(|row| row.class);
    if as_json {
        serde_json::to_writer(&mut *out, &serde_json::json!({ "schema": 1, "loops": rows }))?;
        return writeln!(out);
    }
    let mut page = Page::new(out);
    let has_several_inputs = !rows.iter().map(|row| &row.input).all_equal();
    let classes = || rows.chunk_by(|a, b| a.class == b.class);
    for rows in classes() {
        page.heading(0, rows[0].class.title())?;
        for row in rows {
            page.heading(
                1,
                if has_several_inputs { format!("{}: {}", row.input, row.title) } else { row.title.clone() },
            )?;
            page.rows("LLVM", &row.llvm.remarks)?;
            page.rows("depan", &row.depan)?;
        }
        page.blank()?;
    }
    page.heading(0, counted(rows.len(), "innermost loop"))?;
    classes().try_for_each(|rows| page.line(format!("{:5}  {}", rows.len(), rows[0].class.title())))
}
