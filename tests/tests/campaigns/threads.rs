//! Holds the analysis of nests on several threads to that on one.

use depan::{Analyser, Limits, Options};
use depan_ir::ControlFlow;

use crate::sources::Source;
use crate::tally::Tally;

pub fn judge(source: Source, seed: u64, limits: Limits, tally: &mut Tally) -> Result<(), String> {
    let program = source.program(seed);
    let module = depan_ir::parse(&program.text).map_err(|error| error.to_string())?;
    let (function, flow) = (&module.functions[0], ControlFlow::new(&module.functions[0]));
    let [alone, together] = [false, true].map(|parallel_nests| {
        let mut options = Options::default();
        (options.parallel_nests, options.limits) = (parallel_nests, limits);
        options.input_dependences = seed.is_multiple_of(4);
        let mut analyser = Analyser::new(&module, function, &flow, &options);
        let analysis = analyser.analyse();
        let edges: Vec<_> = analysis.dependences().collect();
        let explained = edges.last().map(|edge| analyser.explain(edge.source, edge.sink));
        (edges, analysis.loops, analysis.checks, analysis.limits_reached, explained)
    });
    if alone != together {
        return Err(format!("on one thread {alone:#?}\non several {together:#?}"));
    }
    // Only these need their checks numbered anew.
    let checked = alone.0.iter().filter(|edge| edge.vectors.iter().any(|vector| !vector.unless.is_empty()));
    let mut nests = checked.filter_map(|edge| {
        let check = edge.vectors.iter().flat_map(|vector| &vector.unless).next()?;
        Some(flow.nest_of(alone.1[alone.2[check.index()].in_loop?.index()].header)[0])
    });
    if nests.next().is_some_and(|first| nests.any(|other| other != first)) {
        tally.count("programs", "with checks in several nests");
    }
    Ok(())
}
