//! Gives the plans of a source file their OpenMP directives. The compiler checks those of a file together, so its functions
//! are all analysed before any is reported.

use depan::Options;
use depan_ir::ControlFlow;
use depan_openmp::{FileDirectives, LoopFile};
use rayon::prelude::*;

use super::Blame;
use crate::compilers::SourceFile;
use crate::report::{Analyses, Subject, Whole};
use crate::stats::Stats;

/// The analyses of the functions of a source that have loops.
pub fn analyse(whole: &Whole<'_>, source: &SourceFile, options: &Options, stats: &Stats) -> Analyses {
    let Whole { name: input, module, functions, has_helpers, program, .. } = *whole;
    let front_end = program.front_end(source);
    // The compiler has just read the file. Should it be gone, no line of it starts a loop.
    let bytes = std::fs::read(&source.path).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let flows: Vec<_> = functions.iter().map(|function| ControlFlow::new(function)).collect();
    let file = front_end.as_ref().map(|compiler| LoopFile::new(module, &text, compiler.dialect, compiler));
    let directives = file.map(FileDirectives::new);

    let of_function = |position: usize| {
        let (function, flow) = (functions[position], &flows[position]);
        if flow.loop_count() == 0 {
            return None;
        }
        let _blame = Blame { input, function };
        let chosen = whole.loops.get(position).map(Vec::as_slice);
        let subject = Subject { module, function, flow, position, chosen, has_helpers, stats, analyses: None };
        let (mut analyser, mut analysis) = subject.analyse(options);
        let Some(directives) = &directives else {
            depan_openmp::refuse_other_language(&mut analysis);
            return Some((analysis, Vec::new()));
        };
        let loops = flow.loop_ids().filter(|&id| subject.shows_loop(id));
        let proposals = directives.propose(&mut analyser, &mut analysis, loops);
        Some((analysis, proposals))
    };
    let positions = 0..functions.len();
    let mut results: Vec<_> = if has_helpers {
        positions.into_par_iter().map(of_function).collect()
    } else {
        positions.map(of_function).collect()
    };
    if let Some(directives) = &directives {
        let proposed = results.iter_mut().flatten().map(|(analysis, proposals)| (analysis, std::mem::take(proposals)));
        directives.confirm(proposed.collect());
    }
    Analyses::new(results.into_iter().map(|result| result.map(|(analysis, _)| analysis)))
}
