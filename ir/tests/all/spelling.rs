//! The ways to write one module all read alike.

use depan_ir::{Module, parse};

use crate::read;

const SAMPLES: [&str; 2] = [include_str!("every-construct.ll"), include_str!("with-debug-info.ll")];

/// What was read, without the text of instructions.
fn meaning(module: &Module<'_>) -> Vec<String> {
    let values = module.functions.iter().flat_map(|function| {
        function.instructions().map(move |id| {
            let value = &function[id];
            let place = value.location.and_then(|node| module.location(node));
            format!("{:?} {} {:?} {place:?} {:?}", value.op, value.ty, value.block, function.source_name(id))
        })
    });
    values.chain(module.globals.iter().map(|global| format!("{global:?}"))).collect()
}

#[test]
fn line_ends_and_indentation_do_not_matter() {
    for sample in SAMPLES.map(|sample| format!("; A comment ends with its line.\n{sample}")) {
        let expected = meaning(&read(&sample));
        assert!(expected.len() > 5);
        for line_end in ["\r", "\r\n", "\n\t", " \t\r\r", " ; } \"\r", "\n/* }\n\" */\n"] {
            assert_eq!(meaning(&read(&sample.replace('\n', line_end))), expected, "{line_end:?}");
        }
    }
}

#[test]
fn every_kind_of_line_end_counts_once() {
    let error = parse("; a\r; b\r\n; c\n\r  ?").unwrap_err();
    assert_eq!((error.line, error.column), (5, 3));
    let error = parse("@a = global [1 x i8] c\"a\r@b = global [1 x i8] c\"b\"").unwrap_err();
    assert_eq!(error.to_string(), "1:23: expected an operand, found a string that is not closed on its line");
}

#[test]
fn names_are_equal_if_their_bytes_are() {
    let reads = |defined: &str, used: &str| {
        parse(&format!("define i8 @f(i8 %{defined}) {{\nentry:\n  ret i8 %{used}\n}}\n; Room for a wide read.")).is_ok()
    };
    for stem in (0..20).map(|length| "x".repeat(length)) {
        let name = format!("{stem}a");
        assert!(reads(&name, &format!("\"{name}\"")) && reads(&format!("\"{stem}\\61\""), &name), "{name}");
        for other in [format!("{stem}b"), format!("{name}a"), format!("\"{name}\\00\"")] {
            assert!(!reads(&name, &other), "{name} {other}");
        }
    }
    assert!(reads("7", "000000007") && reads("123456789", "123456789"));
    assert!(!reads("7", "\"7\"") && !reads("7", "7a"));
}
