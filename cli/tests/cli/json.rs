//! The JSON document, and the options that change it.

use std::process::{Command, Stdio};

use depan::json::{Document, Function};
use depan::{CheckKind, Options, Scope};
use serde_json::{Value, json};

use crate::{EXAMPLE, SUMS, TANGLE, assert_contains, command, depan, depan_on, list, run, stores};

fn function(name: &str, options: &[&str]) -> Value {
    depan(&[&[EXAMPLE, "--json", "--function", name], options].concat()).json()["functions"][0].take()
}

#[test]
fn a_shift_by_four_has_one_dependence() {
    let shift = function("shift", &[]);
    let vector = json!({"direction": ["<"], "distance": [4], "min_distance": 4, "unless": []});
    assert_eq!(
        shift["dependences"],
        json!([{"source": 1, "sink": 0, "kind": "flow", "reason": null, "vectors": [vector]}])
    );
    let (only_loop, store) = (&shift["loops"][0], &shift["accesses"][1]);
    assert_eq!(only_loop["header"], "for.body");
    assert_eq!(only_loop["backedge_taken_count"], "(-5 + %n)");
    assert_eq!(only_loop["max_safe_width"], 4);
    assert_eq!(only_loop["location"], json!({"file": "loop.c", "line": 2, "column": 3}));
    assert_eq!(only_loop["phis"], json!([{"value": "%i.07", "variable": "i", "kind": "induction"}]));
    assert_eq!(
        json!([store["opcode"], store["base"], store["size"], store["dimensions"]]),
        json!(["store", "%a", 8, [null]])
    );
    assert_eq!(store["subscripts"], json!([{"expr": "{4,+,1}<%for.body>", "nowrap": ["nuw", "nsw"]}]));
}

#[test]
fn assuming_a_check_removes_its_vectors_and_is_said() {
    let saxpy = function("saxpy", &[]);
    assert_eq!(saxpy["checks"][0]["kind"], "no-overlap");
    assert_eq!(saxpy["loops"][0]["max_safe_width"], 1);
    assert_eq!(saxpy["loops"][0]["verdict"]["width_under_checks"], Value::Null);

    let assumed = depan(&[EXAMPLE, "--json", "--function", "saxpy", "--assume", "no-wrap,no-overlap"]).json();
    assert_eq!(assumed["assumed"], json!(["no-overlap", "no-wrap"]));
    assert_eq!(assumed["functions"][0]["loops"][0]["max_safe_width"], Value::Null);
    assert_eq!(list(&assumed["functions"][0]["dependences"]).len(), 1);
}

#[test]
fn the_graph_alone_has_the_same_edges_and_no_claim_about_a_loop() {
    let [whole, graph] =
        [&["--json"][..], &["--graph-only"]].map(|options| depan(&[&[EXAMPLE], options].concat()).json());
    assert_eq!((whole.get("graph_only"), &graph["graph_only"]), (None, &json!(true)));
    assert_eq!(list(&graph["functions"]).len(), 3);
    for (whole, graph) in list(&whole["functions"]).iter().zip(list(&graph["functions"])) {
        assert_eq!((&graph["accesses"], &graph["dependences"]), (&whole["accesses"], &whole["dependences"]));
        assert!(list(&whole["checks"]).starts_with(list(&graph["checks"])));
        assert_eq!(list(&graph["loops"]).len(), list(&whole["loops"]).len());
        for listed in list(&graph["loops"]) {
            let mut fields: Vec<_> = listed.as_object().unwrap().keys().collect();
            fields.sort();
            assert_eq!(fields, ["depth", "header", "id", "location", "parent"]);
        }
    }
    assert!(jsonschema::is_valid(&depan(&["schema"]).json(), &graph));
}

#[test]
fn the_graph_alone_knows_a_call_by_its_attributes() {
    let text = "define internal void @clear(ptr %p) { store i8 0, ptr %p ret void }
        define void @f(ptr %a, i64 %n) {
        entry:
          br label %loop
        loop:
          %i = phi i64 [0, %entry], [%next, %loop]
          %p = getelementptr inbounds i8, ptr %a, i64 %i
          call void @clear(ptr %p)
          %next = add nsw i64 %i, 1
          %more = icmp slt i64 %next, %n
          br i1 %more, label %loop, label %done
        done:
          ret void
        }";
    let has_edges =
        |option| !list(&depan_on(text, &["-", "-f", "f", option]).json()["functions"][0]["dependences"]).is_empty();
    assert!(has_edges("--graph-only") && !has_edges("--json"));
}

#[test]
fn pairs_of_reads_are_listed_on_request() {
    let has_input =
        |options| list(&function("saxpy", options)["dependences"]).iter().any(|edge| edge["kind"] == "input");
    assert!(has_input(&["--input-deps"]) && !has_input(&[]));
}

#[test]
fn type_metadata_can_be_ignored() {
    let text = "define void @f(ptr %a, ptr %b) {\n store i32 0, ptr %a, !tbaa !3\n store float 0.0, ptr %b, !tbaa !4\n ret void\n}
        !0 = !{!\"root\"}\n!1 = !{!\"int\", !0, i64 0}\n!2 = !{!\"float\", !0, i64 0}
        !3 = !{!1, !1, i64 0}\n!4 = !{!2, !2, i64 0}";
    let count = |options: &[&str]| {
        let document = depan_on(text, &[&["-", "--json", "--scope", "function"], options].concat()).json();
        list(&document["functions"][0]["dependences"]).len()
    };
    assert_eq!((count(&[]), count(&["--no-tbaa"])), (0, 1));
}

#[test]
fn real_output_matches_the_schema() {
    let schema = depan(&["schema"]).json();
    let validator = jsonschema::validator_for(&schema).unwrap();
    for (path, form) in itertools::iproduct!([EXAMPLE, TANGLE], ["--json", "--compact"]) {
        let mut document = depan(&[path, form, "--scope", "function"]).json();
        validator.validate(&document).unwrap();
        document["functions"][0]["dependences"][0]["vectors"][0]["distance"] = json!("far");
        assert!(!validator.is_valid(&document));
    }
}

#[test]
fn the_library_serializes_to_the_same_bytes() {
    let mut options = Options::default();
    options.scope = Scope::Function;
    options.assume = vec![CheckKind::NoWrap, CheckKind::InBounds, CheckKind::NoWrap];
    let paths = [EXAMPLE, TANGLE];
    for form in ["--json", "--compact"] {
        // With several inputs, a document is one line.
        let printed =
            depan(&[&paths[..], &[form, "--scope", "function", "--assume", "no-wrap,in-bounds"]].concat()).text();
        for (path, line) in itertools::zip_eq(paths, printed.lines()) {
            let text = std::fs::read_to_string(path).unwrap();
            let module = depan::ir::parse(&text).unwrap();
            let analyses: Vec<_> =
                module.functions.iter().map(|function| depan::analyse(&module, function, &options)).collect();
            let record = if form == "--json" { Function::new } else { Function::compact };
            let functions =
                module.functions.iter().zip(&analyses).map(|(function, found)| record(&module, function, found));
            assert_eq!(serde_json::to_string(&Document::new(path, &options, functions)).unwrap(), line);
        }
    }
}

#[test]
fn a_document_saved_by_the_first_release_matches_the_schema() {
    let saved = serde_json::from_str(include_str!("tangle-schema-1.json")).unwrap();
    jsonschema::validate(&depan(&["schema"]).json(), &saved).unwrap();
}

#[test]
fn pairs_of_reads_change_no_verdict() {
    let loops = |options: &[&str]| {
        let document = depan_on(SUMS, &[&["-", "--json"], options].concat()).json();
        document["functions"][0]["loops"].clone()
    };
    assert_eq!(loops(&["--input-deps"]), loops(&[]));
    assert_eq!(loops(&[])[0]["verdict"]["parallel"], true);
    assert_eq!(loops(&[])[0]["phis"][2]["needs_flags_dropped"], true);
}

#[test]
fn a_million_edges_bring_a_note() {
    let directory = tempfile::tempdir().unwrap();
    let path = crate::path_in(&directory, "large.ll");
    std::fs::write(&path, stores("f", 600)).unwrap();
    let notes = |form| command(&[&path, form]).stdout(Stdio::null()).output().unwrap().stderr;
    assert_contains(&String::from_utf8(notes("--json")).unwrap(), &["edges; --compact"]);
    assert_eq!(notes("--compact"), b"");
}

#[test]
fn the_example_script_reads_it() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/widths.py");
    let document = depan(&[EXAMPLE, "--compact"]).text();
    let verdicts = |lanes| run(Command::new("python3").args([script, lanes]), document.as_bytes()).text();
    assert_contains(&verdicts("4"), &["shift %for.body: yes", "skew %for.body4: yes", "saxpy %for.body: if "]);
    assert_contains(&verdicts("8"), &["shift %for.body: no: flow dependence from access 1 to 0"]);
}
