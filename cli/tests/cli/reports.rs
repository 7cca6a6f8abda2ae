//! The reports for people.

use std::process::Command;

use serde_json::json;

use crate::{EXAMPLE, SUMS, TANGLE, assert_contains, command, depan, depan_on, list, run, stores};

#[test]
fn the_text_report_has_a_verdict_for_each_loop() {
    assert_contains(
        &depan(&[EXAMPLE]).text(),
        &[
            "shift at loop.c:1\n  loop 0 at loop.c:2:3\n    vectorizable yes, up to 4 lanes\n",
            "flow #1 store a[i] (line 3) -> #0 load a[i - 4] (line 3)  [4]\n",
            "[1, -1]",
            "interchange  with loop 0: blocked by #1 -> #0\n",
            "vectorizable any width, if c0 passes\n    parallel     yes, if c0 passes\n",
            "4 loops in 3 functions; ",
        ],
    );
    assert_contains(&depan(&[TANGLE]).text(), &["%sum: fadd reduction, in strict order", "call opaque"]);
    assert_contains(&depan(&[EXAMPLE, "--assume", "no-overlap"]).text(), &["assuming     no-overlap"]);
}

#[test]
fn one_pair_of_arrays_has_one_check() {
    let text = depan(&[EXAMPLE, "--function", "saxpy"]).text();
    assert_contains(
        &text,
        &["    checks       c0 no-overlap: bytes [x, x + 4*n) and [y, y + 4*n) do not overlap\n    back"],
    );
    assert!(!text.contains("c1"), "{text}");
}

/// The lines of the report for `s += to[i] = from[i]` that name or list its checks. Only its plans free that loop.
fn lines_on_checks_of_sum(load_of_from: &str) -> Vec<String> {
    let module = format!(
        "define float @f(ptr %to, ptr %table, i64 %n) {{
         entry:
           br label %loop
         loop:
           %i = phi i64 [ 0, %entry ], [ %next, %loop ]
           %s = phi float [ 0.0, %entry ], [ %sum, %loop ]
           %from = {load_of_from}
           %source = getelementptr inbounds float, ptr %from, i64 %i
           %target = getelementptr inbounds float, ptr %to, i64 %i
           %x = load float, ptr %source
           store float %x, ptr %target
           %sum = fadd float %s, %x
           %next = add nuw nsw i64 %i, 1
           %more = icmp slt i64 %next, %n
           br i1 %more, label %loop, label %done
         done:
           ret float %sum
         }}

         !0 = !{{}}"
    );
    let text = depan_on(module, &["-"]).text();
    let is_on_checks =
        |line: &&str| line.contains(" pass") || line.contains("distance:") || line.contains("no-overlap:");
    text.lines().filter(is_on_checks).map(|line| line.trim().to_owned()).collect()
}

#[test]
fn plans_are_shown_under_the_graphs_check() {
    let lines = lines_on_checks_of_sum("getelementptr i8, ptr %table, i64 0");
    assert_eq!(lines[..2], ["vectorizable any width, if c0 passes", "parallel     yes, if c0 passes"]);
    assert!(lines.len() == 3 && lines[2].contains("c0 no-overlap"), "{lines:?}");
}

#[test]
fn plans_share_a_check_where_the_graph_has_none() {
    // Only a plan's check may read a base that the loop loads.
    let lines = lines_on_checks_of_sum("load ptr, ptr %table, !invariant.load !0");
    assert_eq!(lines[..2], ["vectorizable any width, if c1 passes", "parallel     yes, if c1 passes"]);
    assert!(lines.len() == 3 && lines[2].contains("c1 distance"), "{lines:?}");
}

#[test]
fn a_second_induction_is_named_and_the_counter_is_not() {
    let text = depan_on(SUMS, &["-"]).text();
    let scalars = "scalars      %t: induction {0,+,0,+,1}<%loop>\n                 %s: add reduction, which may wrap";
    assert_contains(&text, &["parallel     yes, if each iteration computes its own %t\n", scalars]);
    assert!(!text.contains("%i: ") && !depan(&[EXAMPLE]).text().contains("induction"), "{text}");
}

#[test]
fn long_lists_are_cut() {
    let text = depan_on(stores("f", 300), &["-", "--limit", "3"]).text();
    assert_contains(&text, &[" more"]);
    assert!(text.len() < 3000, "{text}");
}

#[test]
fn colour_is_only_for_those_who_want_it() {
    assert!(!depan(&[EXAMPLE]).text().contains('\u{1b}'));
    assert_contains(&run(command(&[EXAMPLE]).env("CLICOLOR_FORCE", "1"), b"").text(), &["\u{1b}[32myes"]);
}

#[test]
fn dot_nests_its_clusters_as_the_loops_nest() {
    for form in [&[][..], &["--compact"]] {
        let dot = depan(&[&[TANGLE, "--format", "dot"], form].concat()).text();
        let graph = run(Command::new("dot").arg("-Tdot_json"), dot.as_bytes()).json();
        let objects = list(&graph["objects"]);
        let members = |name: &str| {
            let cluster = objects.iter().find(|object| object["name"] == name).unwrap();
            list(&cluster["nodes"]).len()
        };
        assert_eq!(["cluster_f0_loop0", "cluster_f0_loop1", "cluster_f0_loop2"].map(members), [7, 3, 4]);
    }
    assert_contains(&depan(&[EXAMPLE, "--format", "dot"]).text(), &[r#"f1_1 -> f1_0 [label=" flow \l [1, -1] \l""#]);
}

#[test]
fn an_explanation_has_a_witness() {
    let text = depan(&["explain", EXAMPLE, "--function", "shift", "1", "0"]).text();
    let parts = ["flow dependence #1 -> #0: exact", "decided by", "#1 in iteration 0 and then #0 in iteration 4"];
    assert_contains(&text, &parts);
    assert_contains(&depan(&["explain", EXAMPLE, "--function", "shift", "1", "1"]).text(), &["no dependence"]);
}

#[test]
fn delin_shows_the_shape() {
    let text = depan(&["delin", EXAMPLE, "--function", "skew"]).text();
    assert_contains(&text, &["load a[i - 1][j + 1]", "shape        [][", "{1,+,1}<%for.body4>", "validation"]);
}

#[test]
fn scev_has_the_layout_of_llvm() {
    assert_contains(
        &depan(&["scev", EXAMPLE, "--function", "shift"]).text(),
        &[
            "Classifying expressions for: @shift\n  %i.07 = phi",
            "\n  -->  {4,+,1}<nuw><nsw><%for.body> U: [4,9223372036854775807) S: [4,9223372036854775807)\t\t\
             Exits: (-1 + %n)\t\tLoopDispositions: { %for.body: Computable }\n",
            "\n  -->  %1 U: full-set S: full-set\t\tExits: <<Unknown>>",
            "\nLoop %for.body: backedge-taken count is (-5 + %n)\n",
            "\nLoop %for.body: constant max backedge-taken count is i64 9223372036854775802\n",
        ],
    );
    let function = &depan(&["scev", EXAMPLE, "--json"]).json()["functions"][0];
    assert_eq!(function["values"][0]["signed_range"], json!(["4", "9223372036854775806"]));
    assert_eq!(function["values"][0]["dispositions"], json!([{"loop": 0, "kind": "computable"}]));
    assert_eq!(function["loops"][0]["backedge_taken_count"], "(-5 + %n)");
}

#[test]
fn verify_counts_what_it_checked() {
    let text = depan(&["verify", EXAMPLE, TANGLE, "--seed", "7"]).text();
    assert_contains(&text, &["32 expressions, 4 trip counts", "3 trip counts", "; 0 mismatches"]);
}

#[test]
fn statistics_go_to_standard_error() {
    let outcome = depan(&[EXAMPLE, "--json", "--stats"]);
    assert_contains(&outcome.stderr, &["parse", "analyse", "queries", "cache hits", "induction proofs"]);
    assert_eq!(outcome.text(), depan(&[EXAMPLE, "--json"]).text());
}

#[test]
fn completions_know_the_options() {
    assert_contains(&depan(&["completions", "bash"]).text(), &["--compact", "no-overlap", "explain"]);
}
