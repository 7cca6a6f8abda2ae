//! The default form, the compact form and the wider scope describe one graph.

use std::collections::{BTreeMap, BTreeSet};

use itertools::{Itertools, iproduct};
use serde_json::Value;

use crate::{EXAMPLE, TANGLE, depan_on, list, stores};

/// Source, sink, kind, and a direction in each common loop, none of them `*`.
type Edge = (usize, usize, String, String);

fn id(value: &Value) -> usize {
    value.as_u64().unwrap() as usize
}

/// The loops around an access, outermost first.
fn nest(function: &Value, access: usize) -> Vec<u64> {
    let innermost = function["accesses"][access]["loop"].as_u64();
    let mut nest =
        std::iter::successors(innermost, |&id| function["loops"][id as usize]["parent"].as_u64()).collect_vec();
    nest.reverse();
    nest
}

fn common_depth(function: &Value, source: usize, sink: usize) -> usize {
    std::iter::zip(nest(function, source), nest(function, sink)).take_while(|(a, b)| a == b).count()
}

fn spelled_out<'a>(directions: impl Iterator<Item = &'a str>) -> impl Iterator<Item = String> {
    let choices = directions.map(|direction| if direction == "*" { "<=>" } else { direction }.chars());
    choices.multi_cartesian_product().map(String::from_iter)
}

/// The listed edges, and those that the unknown groups stand for.
fn edges(function: &Value) -> BTreeSet<Edge> {
    let mut edges = BTreeSet::new();
    for edge in list(&function["dependences"]) {
        for vector in list(&edge["vectors"]) {
            let (source, sink, kind) = (id(&edge["source"]), id(&edge["sink"]), edge["kind"].as_str().unwrap());
            let directions = list(&vector["direction"]).iter().map(|direction| direction.as_str().unwrap());
            edges.extend(spelled_out(directions).map(|directions| (source, sink, kind.into(), directions)));
        }
    }
    let kinds = [("flow", "writes", "reads"), ("anti", "reads", "writes"), ("output", "writes", "writes")];
    let does = |access: usize, what: &str| function["accesses"][access][what] == true;
    for group in function.get("unknown").map_or(&[][..], list) {
        let pairs = iproduct!(list(&group["left"]), list(&group["right"])).map(|(a, b)| (id(a), id(b)));
        for ((source, sink), (kind, first, second)) in iproduct!(pairs.flat_map(|(a, b)| [(a, b), (b, a)]), kinds) {
            // In these functions, text order is the order within an iteration.
            let runs_first = |directions: &String| match directions.trim_start_matches('=').chars().next() {
                Some(carrying) => carrying == '<',
                None => source < sink,
            };
            let all = spelled_out(std::iter::repeat_n("*", common_depth(function, source, sink))).filter(runs_first);
            if does(source, first) && does(sink, second) {
                edges.extend(all.map(|directions| (source, sink, kind.into(), directions)));
            }
        }
    }
    edges
}

fn functions(arguments: &[&str]) -> BTreeMap<String, Value> {
    let [example, tangle] = [EXAMPLE, TANGLE].map(|path| std::fs::read_to_string(path).unwrap());
    let documents =
        [example, tangle, stores("rows", 12)].map(|text| depan_on(text, &[&["-"], arguments].concat()).json());
    let functions = documents.iter().flat_map(|document| list(&document["functions"]));
    functions.map(|function| (function["name"].as_str().unwrap().into(), function.clone())).collect()
}

#[test]
fn the_compact_form_expands_to_the_default_form() {
    for scope in ["nest", "function"] {
        let (full, compact) = (functions(&["--json", "--scope", scope]), functions(&["--compact", "--scope", scope]));
        assert!(!list(&compact["tangle"]["unknown"]).is_empty() && !list(&compact["rows"]["unknown"]).is_empty());
        for (name, function) in &full {
            assert!(function.get("unknown").is_none());
            let (listed, expanded) = (edges(function), edges(&compact[name]));
            assert_eq!(listed.symmetric_difference(&expanded).collect_vec(), [] as [&Edge; 0], "{name}, {scope}");
        }
    }
}

#[test]
fn the_function_scope_cut_down_to_nests_is_the_default() {
    let (nests, whole) = (functions(&["--json"]), functions(&["--json", "--scope", "function"]));
    assert!(edges(&whole["tangle"]).len() > edges(&nests["tangle"]).len());
    for (name, function) in &whole {
        let mut cut = edges(function);
        cut.retain(|&(source, sink, ..)| common_depth(function, source, sink) > 0);
        assert_eq!(cut.symmetric_difference(&edges(&nests[name])).collect_vec(), [] as [&Edge; 0], "{name}");
        let instructions = |function: &Value| {
            list(&function["accesses"]).iter().map(|access| access["instruction"].clone()).collect_vec()
        };
        assert_eq!(instructions(function), instructions(&nests[name]));
    }
}
