use super::{analyse, analyse_with};

const TYPED: &str = r#"
    define void @f(ptr %p, ptr %q) {
      %int = load i32, ptr %p, !tbaa !10
      %float = load float, ptr %q, !tbaa !11
      %char = load i8, ptr %q, !tbaa !12
      %pair.a = load i32, ptr %q, !tbaa !13
      %pair.b = load i32, ptr %q, !tbaa !14
      %outer.pair.b = load i32, ptr %q, !tbaa !15
      %outer.n = load i32, ptr %q, !tbaa !16
      %foreign = load float, ptr %q, !tbaa !17
      %old.float = load float, ptr %q, !tbaa !3
      %old.int = load i32, ptr %q, !tbaa !2
      %twin = load i32, ptr %q, !tbaa !18
      %cyclic = load i32, ptr %q, !tbaa !19
      %frozen = load i32, ptr %q, !tbaa !21
      ret void
    }
    !0 = !{!"C"}
    !1 = !{!"char", !0, i64 0}
    !2 = !{!"int", !1, i64 0}
    !3 = !{!"float", !1}
    !4 = !{!"pair", !2, i64 0, !2, i64 4}
    !5 = !{!"outer", !2, i64 0, !4, i64 4}
    !6 = !{!"Pascal"}
    !7 = !{!"real", !6, i64 0}
    !8 = !{!"int", !1, i64 0}
    !10 = !{!2, !2, i64 0}
    !11 = !{!3, !3, i64 0}
    !12 = !{!1, !1, i64 0}
    !13 = !{!4, !2, i64 0}
    !14 = !{!4, !2, i64 4}
    !15 = !{!5, !2, i64 8}
    !16 = !{!5, !2, i64 0}
    !17 = !{!7, !7, i64 0}
    !18 = !{!8, !8, i64 0}
    !19 = !{!20, !20, i64 0}
    !20 = !{!"knot", !20, i64 0}
    !21 = !{!2, !2, i64 0, i64 1}"#;

#[test]
fn types_and_struct_paths() {
    analyse(TYPED, |case| {
        case.relate(&[
            ("int", "float", "Tbaa"),
            ("int", "char", "may"),
            ("pair.b", "char", "may"),
            ("int", "pair.b", "may"),
            ("pair.a", "pair.b", "Tbaa"),
            ("pair.b", "outer.pair.b", "may"),
            ("pair.a", "outer.pair.b", "Tbaa"),
            ("pair.a", "outer.n", "Tbaa"),
            ("int", "foreign", "may"),
            ("int", "old.float", "Tbaa"),
            ("int", "old.int", "may"),
            ("int", "twin", "may"),
            ("int", "cyclic", "may"),
            ("int", "frozen", "ConstantMemory"),
        ]);
    });
    analyse_with(TYPED, false, |case| case.relate(&[("int", "float", "may"), ("int", "frozen", "may")]));
}

/// Checks two stores in a nest, one tagged `x` and one `y`, both of the given `kind` of variable of `procedure`.
#[track_caller]
fn check_fortran(procedure: &str, kind: &str, bases: [&str; 2], in_outer_loop: &str, answer: &str) {
    let text = format!(
        r#"declare void @move_alloc()
        @u = global ptr null
        @v = global ptr null
        define void @step_(ptr %p, ptr %q, ptr noalias readonly %shape, i1 %c) {{
        entry: | br label %outer
        outer: | %either = phi ptr [ %p, %entry ], [ %q, %latch ]
          %passed = phi ptr [ %p, %entry ], [ %u, %latch ] | %from.p = load ptr, ptr %p | %from.q = load ptr, ptr %q
          %u = load ptr, ptr @u | %v = load ptr, ptr @v | %swapped = load ptr, ptr %either | %shaped = load ptr, ptr %shape | br label %inner
        inner: | store i32 0, ptr {}, !tbaa !4 ; x | store i32 1, ptr {}, !tbaa !5 ; y
          %bound = load i32, ptr %u, !tbaa !7 | br i1 %c, label %inner, label %latch
        latch: | {in_outer_loop} | br label %outer
        }}
        !0 = !{{!"Flang function root {procedure}"}}
        !1 = !{{!"{kind} data", !0, i64 0}}
        !2 = !{{!"{kind} data/x", !1, i64 0}}
        !3 = !{{!"{kind} data/y", !1, i64 0}}
        !4 = !{{!2, !2, i64 0}}
        !5 = !{{!3, !3, i64 0}}
        !6 = !{{!"descriptor member", !0, i64 0}}
        !7 = !{{!6, !6, i64 0}}"#,
        bases[0], bases[1]
    );
    analyse(&text.replace(" |", "\n"), |case| case.relate(&[("x", "y", answer), ("x", "bound", "Tbaa")]));
}

#[test]
fn the_tag_of_a_dummy_holds_only_in_its_own_procedure() {
    check_fortran("_QPstep", "dummy arg", ["%p", "%q"], "", "Tbaa");
    check_fortran("step_", "dummy arg", ["%from.p", "%from.q"], "", "Tbaa");
    check_fortran("_QPinlined", "dummy arg", ["%p", "%q"], "", "may");
    check_fortran("_QMmPstep", "dummy arg", ["%from.p", "%from.q"], "", "may");
    check_fortran("_QPstep - Scope 1", "dummy arg", ["%from.p", "%from.q"], "", "may");
    check_fortran("_QPstep", "dummy arg", ["%p", "%either"], "", "may");
    check_fortran("_QPstep", "dummy arg", ["%passed", "%from.q"], "", "may");
    check_fortran("_QPstep", "dummy arg", ["%from.p", "%swapped"], "", "may");
}

#[test]
fn the_tag_of_an_allocatable_holds_until_a_call() {
    let call = "call void @move_alloc()";
    check_fortran("_QPinlined", "direct", ["%u", "%v"], "", "Tbaa");
    check_fortran("_QPstep", "direct", ["%u", "%v"], call, "within outer");
    check_fortran("_QPstep", "dummy arg", ["%from.p", "%from.q"], call, "within outer");
    check_fortran("_QPstep", "dummy arg", ["%shaped", "%from.q"], call, "Tbaa");
}

/// Checks a body in which `DECLARE`, `INSIDE` and `OUTSIDE` stand for a declaration and two accesses.
#[track_caller]
fn check_scope(body: &str, answer: &str) {
    let body = body
        .replace("DECLARE", "call void @llvm.experimental.noalias.scope.decl(metadata !3)")
        .replace("INSIDE", "%inside = load i8, ptr %p, !alias.scope !3")
        .replace("OUTSIDE", "%outside = load i8, ptr %p, !noalias !3")
        .replace(" |", "\n");
    let text = format!(
        "declare void @llvm.experimental.noalias.scope.decl(metadata)
        define void @f(ptr %p, i1 %c) {{
        entry:
        {body}
        }}
        !0 = distinct !{{!0}}
        !1 = distinct !{{!1, !0}}
        !2 = distinct !{{!2, !0}}
        !3 = !{{!1}}
        !4 = !{{!1, !2}}"
    );
    analyse(&text, |case| case.relate(&[("inside", "outside", answer), ("inside", "inside", "may")]));
}

fn nest(entry: &str, outer: &str, inner: &str) -> String {
    format!(
        "{entry} | br label %outer | outer: | {outer} | br label %inner |
        inner: | {inner} | br i1 %c, label %inner, label %latch | latch: | br label %outer"
    )
}

#[test]
fn a_scope_lasts_one_iteration_of_the_loop_that_declares_it() {
    check_scope(&nest("DECLARE", "", "INSIDE | OUTSIDE"), "AliasScope");
    check_scope(&nest("", "DECLARE", "INSIDE | OUTSIDE"), "within outer");
    check_scope(&nest("", "", "DECLARE | INSIDE | OUTSIDE"), "within inner");
    check_scope(&nest("", "", "INSIDE | DECLARE | OUTSIDE"), "may");
    check_scope(&nest("", "OUTSIDE", "DECLARE | INSIDE"), "may");
}

#[test]
fn every_scope_of_a_domain_must_be_excluded() {
    check_scope("INSIDE | %outside = load i8, ptr %p, !noalias !4 | ret void", "AliasScope");
    check_scope("%inside = load i8, ptr %p, !alias.scope !4 | OUTSIDE | ret void", "may");
}

#[test]
fn duplicated_declarations_start_separate_instances() {
    let fork = |left, right| format!("br i1 %c, label %l, label %r | l: | {left} | ret void | r: | {right} | ret void");
    check_scope(&fork("DECLARE | INSIDE | OUTSIDE", "DECLARE"), "AliasScope");
    check_scope(&fork("DECLARE | INSIDE", "DECLARE | OUTSIDE"), "may");
    check_scope("DECLARE | INSIDE | DECLARE | OUTSIDE | ret void", "may");
}

#[test]
fn a_declaration_in_an_irreducible_cycle_says_nothing() {
    let cycle = |entry, inside| {
        format!(
            "{entry} | br i1 %c, label %a, label %b | a: | {inside} | INSIDE | OUTSIDE | br label %b | b: | br label %a"
        )
    };
    check_scope(&cycle("DECLARE", ""), "AliasScope");
    check_scope(&cycle("", "DECLARE"), "may");
    check_scope(&cycle("", ""), "may");
}

#[test]
fn an_undeclared_scope_lasts_one_entry_to_its_loop() {
    check_scope("br label %only | only: | INSIDE | OUTSIDE | br label %only", "AliasScope");
    check_scope(&nest("", "", "INSIDE | OUTSIDE"), "within outer");
    check_scope(&nest("", "INSIDE", "OUTSIDE"), "may");
    let guarded = "br label %head | head: | br i1 %c, label %fast, label %latch |
        fast: | INSIDE | OUTSIDE | br label %latch | latch: | br label %head";
    check_scope(guarded, "within head");
}
