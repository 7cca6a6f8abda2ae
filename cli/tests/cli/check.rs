//! `depan check`. The files in `check/` state the verdict of each directive. The campaign in `tests/directives` runs generated ones.

use serde_json::{Value, json};

use crate::{EXAMPLE, Outcome, assert_contains, command, depan, folder_with, list, run};

const RACY: &str =
    "long a[99], t;\nvoid f(void) {\n  #pragma omp parallel for\n  for (int i = 1; i < 99; i++) a[i] = a[i - 1];\n}\n";

fn check(files: &[(&str, &str)], arguments: &[&str]) -> Outcome {
    let folder = folder_with(files);
    run(command(&["check"]).args(arguments).current_dir(&folder), b"")
}

fn verdicts(document: &str) -> Vec<Value> {
    let document: Value = serde_json::from_str(document).unwrap();
    list(&document["directives"]).iter().map(|entry| json!([entry["location"]["file"], entry["verdict"]])).collect()
}

/// Holds each directive of a file to the comment before it: the verdicts that will do, and parts of what is said.
fn assert_verdicts(name: &str) {
    let path = format!("{}/tests/cli/check/{name}", env!("CARGO_MANIFEST_DIR"));
    let (source, outcome) = (std::fs::read_to_string(&path).unwrap(), depan(&["check", &path, "--json"]));
    assert_eq!((outcome.status, &*outcome.stderr), (1, ""));
    let document: Value = serde_json::from_str(&outcome.stdout).unwrap();
    for entry in list(&document["directives"]) {
        let comment = source.lines().nth(entry["location"]["line"].as_u64().unwrap() as usize - 2).unwrap();
        let expectation = comment.trim().split_once(' ').unwrap().1;
        let (verdicts, parts) = expectation.split_once(": ").unwrap_or((expectation, ""));
        assert!(verdicts.split(" or ").any(|verdict| entry["verdict"] == verdict), "not {verdicts}: {entry:#}");
        assert_eq!(entry["verdict"] == "safe", list(&entry["findings"]).is_empty());
        let mended = if entry["correction"]["verdict"] == "safe" { "This would be safe" } else { "" };
        assert_contains(
            &format!("{} {mended} {}", entry["findings"], entry["correction"]),
            &parts.split("; ").collect::<Vec<_>>(),
        );
    }
    let is_expectation = |line: &&str| {
        line.split_whitespace()
            .nth(1)
            .is_some_and(|word| ["safe", "race", "unknown"].contains(&word.trim_end_matches(':')))
    };
    assert_eq!(list(&document["directives"]).len(), source.lines().filter(is_expectation).count());
}

#[test]
fn variables_need_the_right_clauses() {
    assert_verdicts("variables.c");
}

#[test]
fn iterations_may_not_meet_in_memory() {
    assert_verdicts("memory.c");
}

#[test]
fn the_region_counts() {
    assert_verdicts("regions.c");
}

#[test]
fn classes_and_templates_are_judged() {
    assert_verdicts("classes.cpp");
}

#[test]
fn fortran_is_judged_in_both_forms() {
    assert_verdicts("solver.f90");
    assert_verdicts("fixed.f");
}

#[test]
fn a_finding_has_its_place_its_source_and_its_correction() {
    let source = "long a[99];\nvoid f(void) {\n  long t; // \u{1b}[2J\n  #pragma omp parallel for\n  \
                  for (int i = 0; i < 99; i++) { t = a[i]; a[i] = t * t; } // \u{1b}[2J\n}\n";
    let outcome = check(&[("a.c", source)], &["a.c"]);
    assert_eq!(outcome.status, 1);
    let parts = [
        "race: a.c:4:3: The threads share `t`",
        "5 |   for (int i",
        "write of `t` at `i = 0`",
        "parallel for private(t)",
        "1 race\n",
    ];
    assert_contains(&outcome.stdout, &parts);
    assert!(!outcome.stdout.contains('\u{1b}'));
    let mended = check(&[("a.c", &source.replace("parallel for", "parallel for private(t)"))], &["a.c"]);
    assert_eq!(mended.text(), "1 loop directive: 1 safe, 0 unknown, 0 races\n");
}

#[test]
fn the_log_for_code_scanning_has_rules_and_places() {
    let outcome = check(&[("a b.c", RACY)], &["a b.c", "--format", "sarif"]);
    let log: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let [result] = list(&log["runs"][0]["results"]) else { panic!("{log:#}") };
    assert_eq!((outcome.status, &log["version"], &result["level"]), (1, &json!("2.1.0"), &json!("error")));
    assert_eq!(
        log["runs"][0]["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"],
        result["ruleId"]
    );
    let place = json!({ "artifactLocation": { "uri": "a%20b.c" }, "region": { "startLine": 3, "startColumn": 3 } });
    assert_eq!(result["locations"][0]["physicalLocation"], place);
    assert_contains(result["message"]["text"].as_str().unwrap(), &["`a\\[i - 1\\]`"]);
}

#[test]
fn a_directive_in_a_header_is_judged_for_each_use() {
    let header =
        "static void shift(void) {\n#pragma omp parallel for\n  for (int i = 0; i < 9; i++) a[i] = a[i + GAP];\n}\n";
    let user = |gap: u32| {
        format!("#define GAP {gap}\nstatic int a[99];\n#include \"é.h\"\nvoid f{gap}(void) {{ shift(); }}\n")
    };
    let files = [("é.h", header), ("far.c", &user(9)), ("near.c", &user(1))];
    let documents = check(&files, &["far.c", "near.c", "--json"]).stdout;
    assert_eq!(
        documents.lines().flat_map(verdicts).collect::<Vec<_>>(),
        [json!(["é.h", "safe"]), json!(["é.h", "race"])]
    );
    assert_contains(&check(&files, &["near.c", "far.c"]).stdout, &["1 loop directive: 0 safe, 0 unknown, 1 race"]);
}

#[test]
fn options_choose_directives_and_add_knowledge() {
    let source = format!("{RACY}void fill(long *), g(long *to, long *from) {{\n#pragma omp parallel for\n  for (int i = 0; i < 9; i++) to[i] = from[i];\n}}\n")
        .replace("void fill(long *), g", "void g");
    let files = [
        ("a.c", &*source),
        ("main.c", "void g(long *, long *);\nint main(void) { long x[9], y[9] = {0}; g(x, y); }\n"),
    ];
    let verdicts_with = |more: &[&str]| {
        verdicts(check(&files, &[&["a.c", "--json"], more].concat()).stdout.split("\n{").next().unwrap())
    };
    assert_eq!(verdicts_with(&["-f", "g", "--", "-O3"]), [json!(["a.c", "unknown"])]);
    assert_eq!(verdicts_with(&["--at", "a.c:4"]), [json!(["a.c", "race"])]);
    assert_eq!(verdicts_with(&["-f", "g", "--assume", "no-overlap,distance"]), [json!(["a.c", "safe"])]);
    assert_eq!(verdicts_with(&["-f", "g", "main.c", "--link"]), [json!(["a.c", "safe"])]);
}

#[test]
fn what_cannot_be_read_is_never_safe() {
    let renumbered = format!("#line 70 \"other.y\"\n{}", RACY.replace("a[i - 1]", "0"));
    assert_eq!(verdicts(&check(&[("a.c", &renumbered)], &["a.c", "--json"]).text()), [json!(["a.c", "unknown"])]);
    let refused = RACY.replace("a[i] = a[i - 1];", "{ t = i; a[i] = t; }\n#pragma omp nonsense");
    assert_eq!(verdicts(&check(&[("a.c", &refused)], &["a.c", "--json"]).text()), [json!(["a.c", "unknown"])]);
    depan(&["check", EXAMPLE]).assert_refused(2, &["reads only C, C++ and Fortran source"]);
}
