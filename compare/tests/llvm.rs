//! LLVM's format, the classes of pairs and the search for refutations, against the real `opt-22`.

mod one_loop;

use depan::Analyser;
use depan_compare::{Class, Comparison, Error, Row, Settings};
use depan_ir::ControlFlow;

use one_loop::{RING, SHIFT};

const DECLARATIONS: &str = r#"
declare void @anything()
declare i64 @pure(i64) memory(none)
declare void @llvm.assume(i1)
declare void @llvm.experimental.noalias.scope.decl(metadata)
!10 = distinct !{!10}
!11 = distinct !{!11, !10}
!12 = !{!11}
!20 = !{!"root"}
!21 = !{!"long", !20, i64 0}
!22 = !{!"double", !20, i64 0}
!23 = !{!21, !21, i64 0}
!24 = !{!22, !22, i64 0}
"#;

/// The text of a module with one loop of `%n` iterations.
struct Program(String);

impl Program {
    /// The instructions of `body` are separated by `;`.
    fn new(body: &str) -> Self {
        Self(one_loop::module_with(body) + DECLARATIONS)
    }

    fn opt(&self) -> String {
        one_loop::printed_by_opt(&self.0)
    }

    fn formatted(&self) -> String {
        let module = depan_ir::parse(&self.0).unwrap();
        let function = &module.functions[0];
        let flow = ControlFlow::new(function);
        let mut analyser = Analyser::new(&module, function, &flow, &depan_compare::all_pairs(Default::default()));
        let (analysis, mut text) = (analyser.analyse(), Vec::new());
        depan_compare::print(&module, function, &flow, &analyser, &analysis, &mut text).unwrap();
        String::from_utf8(text).unwrap()
    }

    fn compare_with(&self, output: &str, settings: &Settings) -> Result<Comparison, Error> {
        depan_compare::read(&depan_ir::parse(&self.0).unwrap(), output)?[0].compare(settings)
    }

    fn compare(&self) -> Comparison {
        self.compare_with(&self.opt(), &Settings::default()).unwrap()
    }

    /// The row of the first and second access, had LLVM printed `result` for them.
    fn row_if_llvm_said(&self, result: &str) -> Row {
        let mut lines: Vec<_> = self.opt().lines().map(String::from).collect();
        *lines.iter_mut().filter(|line| line.contains("da analyze")).nth(1).unwrap() =
            format!("  da analyze - {result}");
        let mut settings = Settings::default();
        settings.search_steps = 200_000;
        self.compare_with(&lines.join("\n"), &settings).unwrap().rows.remove(1)
    }
}

#[test]
fn the_format_is_that_of_opt_where_the_answers_agree() {
    for body in [
        SHIFT,
        "%q = getelementptr inbounds i64, ptr %p, i64 4; %v = load i64, ptr %q; store i64 %v, ptr %p",
        "%v = load i64, ptr %a; store i64 %v, ptr %a",
        "%v = load i64, ptr %p, !tbaa !23; store double -0.25, ptr %b, !tbaa !24",
        "%v = load [2 x i8*]*, [2 x i8*]** %a; store <2 x i8*> zeroinitializer, <2 x i8*>* %b",
        "%v = load i64, ptr %b; store i64 %v,  ptr %p; call void @anything()",
    ] {
        let program = Program::new(body);
        assert_eq!(program.formatted(), program.opt(), "{body}");
    }
}

#[test]
fn the_format_pairs_markers_and_slots_but_not_pure_calls() {
    let program = Program::new(
        "store i64 %i, ptr %slot; %v = load i64, ptr %slot; %w = call i64 @pure(i64 %v); \
         call void @llvm.assume(i1 %runs); fence seq_cst; %old = atomicrmw add ptr %p, i64 %w monotonic",
    );
    let pairs = |text: String| text.lines().filter(|line| line.starts_with("Src:")).map(String::from).collect();
    let printed: Vec<_> = pairs(program.formatted());
    assert_eq!((printed.len(), &printed), (15, &pairs(program.opt())));
    // The store to the slot does reach the load, so it must not read as `none`.
    assert_eq!(program.formatted().lines().nth(4), Some("  da analyze - confused!"));
    assert_eq!(program.compare().left_out, 12);
}

#[test]
fn a_negative_distance_equals_the_dependence_in_the_other_order() {
    let Comparison { summary, rows, .. } = Program::new(SHIFT).compare();
    assert_eq!((summary.count(Class::Equal), summary.total()), (3, 3));
    assert_eq!(rows[1].llvm, "consistent anti [-4]");
    assert_eq!(rows[1].depan, ["flow dst -> src [4]"]);
}

#[test]
fn pairs_that_are_not_listed_are_still_counted() {
    let (program, mut settings) = (Program::new(SHIFT), Settings::default());
    settings.listed = vec![Class::LlvmRefuted];
    let Comparison { summary, rows, .. } = program.compare_with(&program.opt(), &settings).unwrap();
    assert_eq!((summary.total(), rows.len()), (3, 0));
}

#[test]
fn reads_that_a_promise_separates_count_as_in_llvm() {
    let [apart, alike] = ["!24", "!23"].map(|tag| {
        let program = Program::new(&format!("%v = load i64, ptr %p, !tbaa !23; %w = load i64, ptr %b, !tbaa {tag}"));
        assert_eq!(program.formatted(), program.opt());
        program.compare().rows.remove(1)
    });
    assert_eq!((apart.class, &*apart.llvm), (Class::Equal, "none"));
    assert_eq!(apart.apart_if_written, Some("their types cannot alias (TBAA)"));
    assert_eq!((alike.class, &*alike.llvm), (Class::Equal, "confused"));
}

#[test]
fn an_answer_under_an_assumption_is_not_refuted() {
    let strided = "%k = mul nsw i64 %i, %s; %q = getelementptr inbounds i8, ptr %a, i64 %k; store i8 0, ptr %q";
    let row = &Program::new(strided).compare().rows[0];
    assert_eq!(row.llvm_assumptions, ["Compare predicate: %s ne) 0"]);
    assert_eq!(row.class, Class::Equal);

    let assumed = "none!\n  Runtime Assumptions:\n  Compare predicate: %n ule) 4";
    assert_eq!(Program::new(SHIFT).row_if_llvm_said(assumed).class, Class::LlvmTighter);
}

#[test]
fn saved_answers_are_classed() {
    let program = Program::new(SHIFT);
    for (result, class) in [
        ("confused!", Class::DepanTighter),
        ("anti [>]!", Class::DepanTighter),
        ("normalized - consistent flow [4]!", Class::Equal),
        ("anti [-4] / assuming 1 loop level(s) fused:  [-4 0]!", Class::Equal),
        ("anti [<>] splitable!\n  da analyze - split level = 1, iteration = 2!", Class::DepanTighter),
        ("consistent anti [4]!", Class::LlvmRefuted),
        ("none!", Class::LlvmRefuted),
    ] {
        assert_eq!(program.row_if_llvm_said(result).class, class, "{result}");
    }
}

#[test]
fn the_search_shares_buffers_and_fills_in_pointers_and_bounds() {
    for body in [
        "%v = load i64, ptr %b; store i64 %v, ptr %p",
        "%v = load i64, ptr %p; %row = load ptr, ptr %b; %q = getelementptr i64, ptr %row, i64 40; store i64 0, ptr %q",
        "%far = getelementptr i8, ptr %a, i64 -9223372036854775808; %v = load i64, ptr %far; store i64 %v, ptr %far",
        "%v = load i8, ptr %a; %k = add i64 %s, 123457; %q = getelementptr i8, ptr %a, i64 %k; store i8 0, ptr %q",
    ] {
        let program = Program::new(body);
        let output = program.opt().lines().map(say_none).collect::<Vec<_>>().join("\n");
        let rows = program.compare_with(&output, &Settings::default()).unwrap().rows;
        assert!(rows.iter().any(|row| row.src != row.dst && row.class == Class::LlvmRefuted), "{body}: {rows:?}");
    }
}

fn say_none(line: &str) -> &str {
    if line.contains("da analyze") { "  da analyze - none!" } else { line }
}

#[test]
fn a_run_that_is_undefined_or_breaks_a_promise_refutes_nothing() {
    let class = |rest: &str| Program::new(&format!("{SHIFT}; {rest}")).row_if_llvm_said("none!").class;
    assert_eq!(class("%c = load i64, ptr %b; %d = udiv i64 %c, 3"), Class::LlvmRefuted);
    assert_eq!(class("%c = load i64, ptr %b; %z = and i64 %c, 0; %d = udiv i64 1, %z"), Class::LlvmTighter);
    assert_eq!(class("store i64 0, ptr %b, !tbaa !23; %c = load i64, ptr %b, !tbaa !23"), Class::LlvmRefuted);
    assert_eq!(class("store i64 0, ptr %b, !tbaa !23; %c = load i64, ptr %b, !tbaa !24"), Class::LlvmTighter);
    assert_eq!(class("store i64 0, ptr %b, !alias.scope !12; %c = load i64, ptr %b, !noalias !12"), Class::LlvmTighter);
}

#[test]
fn a_run_that_cannot_be_finished_is_shown_but_not_counted() {
    let row = Program(Program::new(SHIFT).0.replace("%next, %n", "%next, 1000000000000")).row_if_llvm_said("none!");
    assert_eq!((row.class, row.refutation), (Class::LlvmTighter, None));
    assert_eq!(row.unfinished_run.unwrap().second.iteration, [4]);
}

#[test]
fn output_that_does_not_fit_is_an_error() {
    let program = Program::new(SHIFT);
    let printed = program.opt();
    for (output, message) in [
        (String::new(), "it has nothing on function 'f'"),
        (printed.replace("'f'", "'g'"), "it has function 'g' in place of 'f'"),
        (Program::new(RING).opt(), "the input has no `store i8 0, ptr %q, align 1`"),
        (printed.replace("[-4]", "[-4 0]"), "on line 5 is about a pair with 1 common loops"),
        (printed.replace("[-4]", "[x]"), "line 5: `consistent anti [x]` is not a result"),
        (printed.lines().take(5).collect::<Vec<_>>().join("\n"), "incomplete or out of order"),
    ] {
        let error = program.compare_with(&output, &Settings::default()).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}
