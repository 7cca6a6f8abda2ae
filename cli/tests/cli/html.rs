//! The HTML report, in a headless browser.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{command, folder_with, run};

/// Makes the report of `inputs`, and returns what `script` returns in that page.
fn in_a_browser(folder: &TempDir, inputs: &[&str], script: &str) -> Value {
    let page = run(command(&["--format", "html"]).args(inputs).current_dir(folder), b"").text();
    let driver = format!(
        r##"<script>
        const all = (selector) => [...document.querySelectorAll(selector)];
        const texts = (selector) => all(selector).map((node) => node.textContent);
        const set = (id, value) => Object.assign(document.getElementById(id), {{ value }}).dispatchEvent(new Event("input", {{ bubbles: true }}));
        const answer = JSON.stringify((() => {{ {script} }})());
        document.documentElement.textContent = "answer:" + new TextEncoder().encode(answer).join(" ") + ":";
        </script>"##
    );
    let path = folder.path().join("page.html");
    fs::write(&path, page + &driver).unwrap();
    let mut browser = Command::new("chromium");
    // Its sandbox does not start in a container, and the page is the test's own.
    browser.args(["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--dump-dom"]);
    browser.arg(format!("--user-data-dir={}", folder.path().join("profile").display())).arg(&path);
    let dom = run(&mut browser, b"").text();
    let bytes = dom.strip_prefix("<!DOCTYPE html>\n<html lang=\"en\">answer:").expect("the script ran to its end");
    let bytes: Vec<u8> = bytes.split(':').next().unwrap().split(' ').map(|byte| byte.parse().unwrap()).collect();
    serde_json::from_slice(&bytes).unwrap()
}

#[test]
fn loops_are_sorted_filtered_and_shown() {
    let source = "void scale(double *a) {\n  for (int i = 0; i < 99; i++) a[i] *= 2;\n}\n\
        void sum(double *a, double *b) {\n  for (int i = 1; i < 99; i++) {\n    b[0] = 0;\n    a[i] += a[i - 1];\n  }\n}\n\
        void add(double *a, double *b) {\n  for (int i = 0; i < 99; i++) a[i] += b[i];\n}\n";
    let script = r##"
        const functions = () => texts("#loops td:nth-child(2)"), seen = { first: functions() };
        all("th button")[1].click(), seen.byName = functions();
        all("th button")[1].click(), seen.backwards = functions();
        set("vector", "on-conditions"), seen.conditional = functions();
        all("#loops tr")[0].click(), seen.hasChecks = texts("#detail dt").includes("checks");
        set("vector", ""), set("cause", texts("#loops td:nth-child(6)")[0]), seen.byCause = functions();
        all("#loops tr")[0].click();
        seen.lines = all("#detail pre > span").map((line) => line.dataset.line).slice(0, 3);
        seen.isMarked = texts("#detail mark").some((text) => text.includes("load a[i - 1]"));
        seen.hasGraph = texts("#detail svg text").some((text) => text.includes("a[i - 1]"));
        seen.fetched = performance.getEntriesByType("resource").length;
        return seen;"##;
    let expected = json!({
        "first": ["scale", "sum", "add"], "byName": ["add", "scale", "sum"], "backwards": ["sum", "scale", "add"],
        "conditional": ["add"], "hasChecks": true, "byCause": ["sum"], "lines": ["5", "6", "7"],
        "isMarked": true, "hasGraph": true, "fetched": 0,
    });
    assert_eq!(in_a_browser(&folder_with(&[("a.c", source)]), &["a.c"], script), expected);
}

#[test]
fn loops_are_sorted_by_work_and_show_their_directives() {
    let source = "double a[500][500];\nvoid row(void) {\n#pragma omp parallel for\n  for (int i = 1; i < 500; i++) a[0][i] = a[0][i - 1];\n}\n\
        void all(void) {\n#pragma omp parallel for\n  for (int i = 0; i < 500; i++)\n    for (int j = 0; j < 9; j++) a[i][j] = 0;\n}\n";
    let script = r##"
        all("th button")[2].click(), all("#loops tr")[1].click();
        return [texts("#loops td:nth-child(1)"), texts("#loops td:nth-child(7)"), texts("#detail dd div")[0]];"##;
    let expected = json!([["a.c:8", "a.c:4", "a.c:9"], ["safe", "race", ""], "race: #pragma omp parallel for"]);
    assert_eq!(in_a_browser(&folder_with(&[("a.c", source)]), &["a.c"], script), expected);
}

#[test]
fn names_and_source_stay_text() {
    let markup = "</script><!--<script><img src=x onerror=window.ran=1>&amp;";
    let source = format!("void f(int *a) {{\n  for (int i = 0; i < 9; i++) a[i + 1] = a[i]; // {markup}\n}}");
    let module = crate::stores(&format!("\"{markup}\""), 1);
    let folder = folder_with(&[("<img src=x>.c", &source), ("b.ll", &module)]);
    let script = r##"
        const shown = all("#loops tr").map((row) => (row.click(), document.body.innerText)).join();
        return [shown, all("img").length, "ran" in window];"##;
    let seen = in_a_browser(&folder, &["<img src=x>.c", "b.ll"], script);
    crate::assert_contains(
        seen[0].as_str().unwrap(),
        &[&format!("// {markup}"), &format!("\t{markup}\t"), "<img src=x>.c:2:"],
    );
    assert_eq!((&seen[1], &seen[2]), (&json!(0), &json!(false)));
}

#[test]
fn three_thousand_loops_can_be_searched() {
    let module: String = (0..3000).map(|number| crate::stores(&format!("f{number}x"), 1)).collect();
    let script = r##"
        const rows = all("#loops tr").length;
        set("search", "f2999x"), all("#loops tr")[0].click();
        return [rows, texts("#count"), texts("#detail h2")];"##;
    let seen = in_a_browser(&folder_with(&[("many.ll", &module)]), &["many.ll"], script);
    assert_eq!(seen, json!([3000, ["1 of 3000"], ["f2999x"]]));
}
