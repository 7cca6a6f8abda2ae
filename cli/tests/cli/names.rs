//! Choosing functions by name, and names that are awkward to print.

use std::process::Command;

use crate::{EXAMPLE, assert_contains, depan, depan_on, function_names, run, stores};

#[test]
fn a_function_goes_by_its_symbol_or_its_name_in_the_source() {
    let symbols = [
        "_ZN4grid5sweepEPd",
        "_ZN4grid5sweepEPf",
        "_Z4fillIiEvPT_",
        "_ZN4mesh5relax17h0123456789abcdefE",
        "_QMheatPstep",
    ];
    let module = symbols.map(|symbol| stores(symbol, 1)).concat();
    let cases = [
        ("_ZN4grid5sweepEPf", 1..2),
        ("grid::sweep(double*)", 0..1),
        ("grid::sweep", 0..2),
        ("sweep", 0..2),
        ("fill", 2..3),
        ("fill<int>", 2..3),
        ("mesh::relax", 3..4),
        ("step", 4..5),
    ];
    for (name, expected) in cases {
        let document = depan_on(&module, &["-", "--json", "--function", name]).json();
        assert_eq!(function_names(&document), symbols[expected], "{name}");
    }
    assert_contains(&depan_on(&module, &["-"]).text(), &["grid::sweep(double*)\n", "mesh::relax\n", "heat::step\n"]);
    depan_on(&module, &["-", "--function", "weep"]).assert_refused(2, &["near matches: `grid::sweep`"]);
}

#[test]
fn an_unknown_function_lists_the_near_matches() {
    depan(&[EXAMPLE, "--function", "shfit"]).assert_refused(2, &["`shfit`", "near matches: `shift`\n"]);
    depan(&[EXAMPLE, "--function", "zzz"]).assert_refused(2, &["`saxpy`", "`shift`", "`skew`"]);
}

/// Escapes in the name of the function, and raw control characters in those of a block and a value.
fn awkward_module() -> String {
    let module = stores(r#""é\22\5C\0A\1B[2J\C2\9B<b>&lt;\5C""#, 2);
    module.replace("%p0", "%\"p\u{1b}\u{9b}\"").replace("%loop", "%\"l\u{7}\"").replace("loop:", "\"l\u{7}\":")
}

#[test]
fn no_output_holds_a_control_character() {
    let commands: [&[&str]; 8] = [
        &["-"],
        &["-", "--json"],
        &["-", "--format", "dot"],
        &["-", "--format", "llvm"],
        &["scev", "-"],
        &["scev", "-", "--json"],
        &["delin", "-"],
        &["explain", "-", "0", "1"],
    ];
    for arguments in commands {
        let text = depan_on(awkward_module(), arguments).text();
        assert_contains(&text, &["é"]);
        assert!(!text.contains(|c: char| c.is_control() && c != '\n' && c != '\t'), "{arguments:?}: {text:?}");
    }
}

#[test]
fn json_and_dot_keep_a_name_as_text() {
    let document = depan_on(awkward_module(), &["-", "--json"]).json();
    assert_eq!(function_names(&document), ["é\"\\\n\u{1b}[2J\u{9b}<b>&lt;\\"]);

    let dot = depan_on(awkward_module(), &["-", "--format", "dot"]).text();
    let picture = run(Command::new("dot").arg("-Tsvg"), dot.as_bytes()).text();
    assert_contains(&picture, &[r"é&quot;\\n\u{1b}[2J\u{9b}&lt;b&gt;&amp;lt;\ </text>"]);
}
