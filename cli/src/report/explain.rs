//! `depan explain`: why one pair of accesses has the dependences that it has.

use std::io::{self, Write};

use depan::{AccessId, Analysis, Dependence, Int, Options, Witness};
use depan_ir::Function;
use itertools::Itertools;

use super::delin::write_address;
use super::notation::{self, at, cut, variable};
use super::page::{PLAIN, Page};
use super::{Report, Stop, Subject};
use crate::diagnostic::Failure;
use crate::names::counted;

pub struct Explain {
    /// The numbers of the two accesses as the user gave them, which may be out of range.
    pub pair: [usize; 2],
    pub options: Options,
}

impl Report for Explain {
    fn begin(&self, input: &str, functions: &[&Function<'_>], _: &mut dyn Write) -> Result<(), Stop> {
        let failure = Failure::new(format!("expected one function of {input}, found {}", functions.len()));
        match functions {
            [_] => Ok(()),
            [] => Err(Stop::Usage(failure)),
            _ => {
                let symbols = cut(functions, 8, |function| format!("`{}`", function.name)).join(", ");
                Err(Stop::Usage(failure.help(format!("choose with --function among {symbols}"))))
            }
        }
    }

    fn function(&self, subject: &Subject<'_>, out: &mut dyn Write) -> Result<(), Stop> {
        let (mut analyser, analysis) = subject.analyse(&self.options);
        let count = analysis.accesses.len();
        if let Some(id) = self.pair.iter().find(|&&id| id >= count) {
            let failure = Failure::new(format!("`{}` has no access {id}", subject.title()));
            let help =
                format!("it has {}, numbered from 0; `depan delin` lists those in loops", counted(count, "access"));
            return Err(Stop::Usage(failure.help(help)));
        }
        let pair @ [source, sink] = self.pair.map(AccessId::new);
        let explanation = analyser.explain(source, sink);
        let mut page = Page::new(out);
        page.heading(0, format!("{}{}", subject.title(), at(subject.location())))?;
        page.rows("assuming", self.options.assumptions())?;
        for (&id, notes) in pair.iter().dedup().zip(&explanation.accesses) {
            page.heading(1, subject.access_title(&mut analyser, &analysis, id))?;
            write_address(&mut page, subject, &analysis[id], notes)?;
        }
        page.heading(1, if explanation.dependences.is_empty() { "no dependence" } else { "the pair" })?;
        let common = analysis.common_loops(source, sink);
        page.rows("common loops", common.iter().map(|&id| subject.loop_title(id)))?;
        page.row("decided by", PLAIN, &explanation.test)?;
        for (dependence, witness) in &explanation.dependences {
            write_dependence(&mut page, &analysis, dependence)?;
            page.rows("witness", witness.iter().flat_map(|witness| describe(subject, dependence, witness)))?;
        }
        Ok(())
    }
}

fn write_dependence(page: &mut Page<'_>, analysis: &Analysis, dependence: &Dependence) -> io::Result<()> {
    let Dependence { kind, source, sink, reason, vectors, .. } = dependence;
    let precision = reason.map_or("exact".into(), |reason| format!("possible ({})", reason.name()));
    page.heading(1, format!("{} dependence #{source} -> #{sink}: {precision}", kind.name()))?;
    page.rows("vectors", vectors.iter().map(notation::vector))?;
    let checks = vectors.iter().flat_map(|vector| &vector.unless).sorted().dedup();
    page.rows("checks", checks.map(|&id| notation::check(id, &analysis[id])))
}

fn describe(subject: &Subject<'_>, dependence: &Dependence, witness: &Witness) -> Vec<String> {
    let values =
        witness.values.iter().map(|(value, number)| format!("{} = {number}", variable(subject.function, *value)));
    let instance = |id: AccessId, iteration: &[Int]| match iteration {
        [] => format!("#{id}"),
        [only] => format!("#{id} in iteration {only}"),
        _ => format!("#{id} in iteration ({})", iteration.iter().join(", ")),
    };
    let [source, sink] =
        [instance(dependence.source, &witness.source_iteration), instance(dependence.sink, &witness.sink_iteration)];
    let given = (!witness.values.is_empty()).then(|| format!("with {}", values.format(", ")));
    given.into_iter().chain([format!("{source} and then {sink} touch a common byte")]).collect()
}
