//! Checks each file of `tests/dependences/` against the lines in it that start with `;;`.
//!
//! Those lines stand before a function and list all that is said of it: every dependence under `--scope function`, every
//! check that one names, and each loop's verdict. Adding a test means adding a function; a failure prints the lines that were found.

use std::fmt::Write;
use std::path::Path;

use depan::{AccessId, Analysis, CheckId, Loop, Options, Scope, Vector};

fn vector(vector: &Vector) -> String {
    let level = |(at, direction): (usize, &depan::Direction)| match (vector.distance[at], vector.min_distance) {
        (Some(distance), _) if distance != 0 => distance.to_string(),
        (_, Some(least)) if least > 1 && vector.carrying_level() == Some(at) => format!("{least}+"),
        _ => direction.name().to_string(),
    };
    let levels: Vec<_> = vector.direction.iter().enumerate().map(level).collect();
    let unless: String = vector.unless.iter().map(|check| format!("!{check}")).collect();
    format!("[{}]{unless}", levels.join(" "))
}

fn verdict(verdict: &Loop) -> String {
    let width = |width: Option<u64>| width.map_or("any".into(), |width| width.to_string());
    let mut words = vec![format!("width {}", width(verdict.max_safe_width))];
    if verdict.width_under_checks != verdict.max_safe_width {
        words.push(format!("{} under checks", width(verdict.width_under_checks)));
    }
    words.extend(verdict.parallel.then(|| "parallel".into()));
    words.extend(verdict.obstacles.iter().map(|obstacle| obstacle.0.name().to_string()));
    for (name, legality) in [("interchange", &verdict.interchange), ("fusion", &verdict.fusion)] {
        words.extend(legality.iter().map(|legality| format!("{}{name}", if legality.legal { "" } else { "no " })));
    }
    if verdict.components.len() > 1 || verdict.components.iter().any(|component| component.cyclic) {
        let each = verdict.components.iter().map(|component| {
            let accesses: Vec<_> = component.accesses.iter().map(|access| access.index()).collect();
            format!("{accesses:?}{}", if component.cyclic { "*" } else { "" })
        });
        words.push(each.collect::<Vec<_>>().join(" "));
    }
    words.join(", ")
}

fn lines(analysis: &Analysis) -> String {
    let mut text = String::new();
    for edge in analysis.dependences() {
        let words: Vec<_> =
            edge.vectors.iter().map(vector).chain(edge.reason.map(|reason| reason.name().into())).collect();
        writeln!(text, ";; {} -> {} {} {}", edge.source, edge.sink, edge.kind.name(), words.join(" ")).unwrap();
    }
    let of_graph: Vec<_> =
        analysis.dependences().flat_map(|edge| edge.vectors.to_vec()).flat_map(|vector| vector.unless).collect();
    for (id, check) in analysis.check_ids().zip(&analysis.checks).filter(|(id, _)| of_graph.contains(id)) {
        writeln!(text, ";; !{id} {}: {}", check.kind.name(), check.text).unwrap();
    }
    for (id, found) in analysis.loops.iter().enumerate() {
        writeln!(text, ";; loop {id}: {}", verdict(found)).unwrap();
    }
    text
}

fn read(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("dependences").join(name)).unwrap()
}

#[test]
fn every_function_has_the_dependences_that_it_states() {
    let mut options = Options::default();
    options.scope = Scope::Function;
    let (mut checked, mut wrong) = (0, String::new());
    for entry in std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("dependences")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let text = read(&name);
        let module = depan_ir::parse(&text).unwrap_or_else(|error| panic!("{name}: {error}"));
        for (function, before) in module.functions.iter().zip(text.split("\ndefine ")) {
            let stated: String =
                before.lines().filter(|line| line.starts_with(";;")).map(|line| format!("{line}\n")).collect();
            let found = lines(&depan::analyse(&module, function, &options));
            checked += 1;
            if found != stated {
                write!(wrong, "{name} @{}\n{found}", function.name).unwrap();
            }
        }
    }
    assert!(checked > 30 && wrong.is_empty(), "these differ from what they state:\n{wrong}");
}

#[test]
fn a_zero_extended_counter_beside_a_countdown_has_a_shape_and_no_wrap_flags() {
    let text = read("shapes.ll");
    let module = depan_ir::parse(&text).unwrap();
    let analysis = depan::analyse(&module, &module.functions[0], &Options::default());
    assert_eq!(analysis.accesses.len(), 2);
    for access in &analysis.accesses {
        let shape: Vec<_> =
            access.subscripts.iter().map(|index| (index.dimension.as_deref(), &index.expr[..], index.nsw)).collect();
        assert_eq!(shape, [(None, "{0,+,1}<%j>", true), (Some("6"), "{0,+,1}<%i>", true)]);
    }
}

#[test]
fn a_witness_meets_the_subscripts() {
    let text = read("shapes.ll");
    let module = depan_ir::parse(&text).unwrap();
    let function = module.functions.iter().find(|function| function.name == "diagonal_neighbour").unwrap();
    let flow = depan_ir::ControlFlow::new(function);
    let explanation =
        depan::Analyser::new(&module, function, &flow, &Options::default()).explain(AccessId::new(1), AccessId::new(0));
    assert!(explanation.test.contains("validated subscripts"), "{}", explanation.test);
    assert_eq!(explanation.accesses[0].reference.as_deref(), Some("a[i.n + 1][j.n]"));
    let [(_, Some(witness))] = &explanation.dependences[..] else { panic!("{explanation:?}") };
    let (source, sink) = (&witness.source_iteration, &witness.sink_iteration);
    assert_eq!([&sink[0] - &source[0], &sink[1] - &source[1]], [1, -1]);
}

#[test]
fn assuming_a_kind_of_check_removes_its_vectors_and_no_others() {
    let text = read("checks.ll");
    let module = depan_ir::parse(&text).unwrap();
    let widths = |assume: &[depan::CheckKind]| {
        let mut options = Options::default();
        options.assume = assume.to_vec();
        module.functions[..2]
            .iter()
            .map(|function| depan::analyse(&module, function, &options).loops[0].max_safe_width)
            .collect::<Vec<_>>()
    };
    assert_eq!(widths(&[]), [Some(1), Some(1)]);
    assert_eq!(widths(&[depan::CheckKind::NoOverlap]), [None, Some(1)]);
    assert_eq!(widths(&[depan::CheckKind::NonzeroStride]), [Some(1), None]);
}

#[test]
fn the_graph_and_a_plan_share_the_check_that_two_arrays_are_apart() {
    let checks_of_copy = |source_element: &str| {
        let text = read("checks.ll").replacen("inbounds i32, ptr %a", &format!("inbounds {source_element}, ptr %a"), 1);
        let module = depan_ir::parse(&text).unwrap();
        let analysis = depan::analyse(&module, &module.functions[0], &Options::default());
        let verdict = &analysis.loops[0];
        (verdict.checks.clone(), verdict.plans.parallel.as_ref().unwrap().checks.clone())
    };
    // `b[i] = a[2*i]` is parallel only if the arrays are apart.
    let (of_graph, of_plan) = checks_of_copy("i64");
    assert_eq!(of_graph, [CheckId::new(0)]);
    assert_eq!(of_plan, of_graph);

    // `b[i] = a[i]` is parallel in place too, so its plan asks for less.
    let (of_graph, of_plan) = checks_of_copy("i32");
    assert_eq!((of_graph.len(), of_plan.len()), (1, 1));
    assert_ne!(of_plan, of_graph);
}
