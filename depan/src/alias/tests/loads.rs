use super::{Case, analyse};

/// A nest of two loops, with `|` between instructions.
pub(super) fn nest(entry: &str, outer: &str, inner: &str, latch: &str) -> String {
    format!(
        "declare void @unknown()
        declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
        declare void @reader() nosync memory(read)
        declare void @waiter(ptr) memory(argmem: readwrite)
        declare void @llvm.experimental.noalias.scope.decl(metadata)
        define void @f(ptr %s, ptr %p, ptr noalias %r, i64 %k, i1 %c) {{
        entry: | %s4 = getelementptr i8, ptr %s, i64 4 | %s8 = getelementptr i8, ptr %s, i64 8 | {entry} | br label %outer
        outer: | %i = phi i64 [ 0, %entry ], [ %i.next, %latch ] | {outer} | br label %inner
        inner: | {inner} | br i1 %c, label %inner, label %latch
        latch: | {latch} | %i.next = add i64 %i, 1 | br label %outer
        }}
        !0 = distinct !{{!0}}
        !1 = distinct !{{!1, !0}}
        !2 = !{{!1}}
        !3 = !{{i64 0, i64 10}}
        !40 = !{{i64 0, i64 2, i64 8, i64 10}}
        !41 = !{{}}
        !50 = !{{!\"root\"}}
        !51 = !{{!\"long\", !50, i64 0}}
        !52 = !{{!\"double\", !50, i64 0}}
        !61 = !{{!51, !51, i64 0}}
        !62 = !{{!52, !52, i64 0}}"
    )
    .replace(" |", "\n")
}

fn facts(case: &Case<'_>) -> String {
    let invariant = case.memory.invariant_loads().into_iter().map(|fact| {
        let same = if fact.same_as == fact.load { String::new() } else { format!(" as {}", case.name(fact.same_as)) };
        format!("{} in {}{same}", case.name(fact.load), case.header(fact.throughout))
    });
    let equal = case.memory.equal_loads().into_iter().map(|(a, b)| format!("{} = {}", case.name(a), case.name(b)));
    invariant.chain(equal).collect::<Vec<_>>().join(", ")
}

#[track_caller]
fn check(text: &str, expected: &str) {
    analyse(text, |case| assert_eq!(facts(case), expected, "{text}"));
}

const LOAD: &str = "%n = load i64, ptr %s";

#[test]
fn a_load_is_invariant_out_to_the_first_loop_that_can_change_it() {
    for (other, is_harmless) in [
        ("store i64 0, ptr %r", true),
        ("store i64 0, ptr %s8", true),
        ("call void @reader()", true),
        ("%v = load volatile i64, ptr %p", true),
        ("call void @waiter(ptr nocapture %r) nosync", true),
        ("call void @waiter(ptr nocapture %r)", false),
        ("store i64 0, ptr %s4", false),
        ("store i64 0, ptr %p", false),
        ("call void @unknown()", false),
        ("fence acquire", false),
        ("%v = load atomic i64, ptr %p acquire, align 8", false),
    ] {
        check(&nest("", "", &format!("{LOAD} | {other}"), ""), if is_harmless { "n in outer" } else { "" });
        check(&nest("", "", LOAD, other), if is_harmless { "n in outer" } else { "n in inner" });
    }
    check(&nest("", "", "%n = load volatile i64, ptr %s", ""), "");
}

#[test]
fn the_address_must_be_invariant_too() {
    let indexed =
        |index| nest("", "", &format!("%at = getelementptr i64, ptr %s, i64 {index} | %n = load i64, ptr %at"), "");
    check(&indexed("%k"), "n in outer");
    check(&indexed("%i"), "n in inner");
    let chase = "%q = load ptr, ptr %r | %n = load i64, ptr %q";
    check(&nest("", "", chase, ""), "q in outer, n in outer");
    check(&nest("", "", chase, "store ptr %p, ptr %r"), "q in inner, n in inner");
}

#[test]
fn fields_are_told_apart_through_a_reloaded_pointer() {
    let body = |offset| {
        format!(
            "%q = load ptr, ptr %r | %n = load i64, ptr %q | %again = load ptr, ptr %r |
            %field = getelementptr i8, ptr %again, i64 {offset} | store i64 0, ptr %field"
        )
    };
    check(&nest("", "", &body(8), ""), "q in outer, n in outer, again in outer as q");
    check(&nest("", "", &body(7), ""), "q in outer, again in outer as q");
}

#[test]
fn a_scope_helps_only_inside_the_loop_that_declares_it() {
    let declare = "call void @llvm.experimental.noalias.scope.decl(metadata !2)";
    let body = "%n = load i64, ptr %s, !alias.scope !2 | store i64 0, ptr %p, !noalias !2";
    check(&nest(declare, "", body, ""), "n in outer");
    check(&nest("", declare, body, ""), "n in inner");
    check(&nest("", "", &format!("{declare} | {body}"), ""), "");
}

#[test]
fn a_load_repeats_an_earlier_value_unless_a_write_can_come_between() {
    let (first, write) = ("%first = load i64, ptr %s", "store i64 0, ptr %p");
    check(&nest(first, "", LOAD, ""), "n in outer as first");
    check(&nest(&format!("{write} | {first}"), "", LOAD, ""), "n in outer as first");
    check(&nest(&format!("{first} | {write}"), "", LOAD, ""), "n in outer");
    check(&nest(first, "", LOAD, write), "n in inner");
    check(&nest("", first, LOAD, write), "n in inner as first");
    check(&nest("", "", &format!("{first} | {LOAD} | {write}"), ""), "n = first");
    check(&nest("", "", &format!("{first} | {write} | {LOAD}"), ""), "");
    check(&nest("", first, &format!("{LOAD} | {write}"), ""), "");
    check(&nest("%first = load i32, ptr %s", "", LOAD, ""), "n in outer");
    check(&nest("store i64 %k, ptr %s", "", LOAD, ""), "n in outer, n = k");
    check(&nest("store i64 %k, ptr %s | store i8 0, ptr %s4", "", LOAD, ""), "n in outer");
}

#[test]
fn a_copy_of_invariant_memory_is_invariant() {
    let slots = "%t = alloca [16 x i8] | %u = alloca [16 x i8] | %t8 = getelementptr i8, ptr %t, i64 8";
    let copy =
        |to, from, bytes| format!("call void @llvm.memcpy.p0.p0.i64(ptr {to}, ptr {from}, i64 {bytes}, i1 false)");
    let (whole, read) = (copy("%t", "%s", 16), "%n = load i64, ptr %t8");
    check(&nest(slots, "", &format!("{whole} | {read}"), ""), "n in outer");
    check(&nest(slots, "", &format!("{whole} | {read}"), "store i8 0, ptr %p"), "n in inner");
    check(&nest(slots, "", &format!("{whole} | store i8 0, ptr %t8 | {read}"), ""), "");
    check(&nest(slots, "", &format!("{read} | {whole}"), ""), "");
    check(&nest(slots, "", &format!("{} | {read}", copy("%t", "%s", 12)), ""), "");
    for (from, expected) in [("%s8", "n in outer, m in outer as n"), ("%s4", "n in outer, m in outer")] {
        let body = format!("{whole} | {read} | {} | %m = load i64, ptr %u", copy("%u", from, 8));
        check(&nest(slots, "", &body, ""), expected);
    }
}

#[test]
fn equal_computations_are_one_address() {
    let twice = |index| {
        let entry = format!(
            "%a = getelementptr i64, ptr %s, i64 %k | %x = load i64, ptr %a | %other = add i64 %k, 1 |
            %b = getelementptr inbounds i64, ptr %s, i64 {index} | %y = load i64, ptr %b"
        );
        nest(&entry, "", "", "")
    };
    check(&twice("%k"), "y = x");
    check(&twice("%other"), "");
}

#[test]
fn a_write_on_one_path_separates_two_loads() {
    let diamond = |pointer| {
        format!(
            "define void @f(ptr %s, ptr %p, ptr noalias %r, i1 %c) {{
            entry: | %first = load i64, ptr %s | br i1 %c, label %side, label %join
            side: | store i64 0, ptr {pointer} | br label %join
            join: | {LOAD} | store i64 0, ptr %p | ret void
            }}"
        )
        .replace(" |", "\n")
    };
    check(&diamond("%r"), "n = first");
    check(&diamond("%p"), "");
}

#[test]
fn a_write_whose_address_is_computed_after_the_load_is_told_apart() {
    let body = |offset| format!("{LOAD} | %field = getelementptr i8, ptr %s, i64 {offset} | store i64 0, ptr %field");
    check(&nest("", "", &body(8), ""), "n in outer");
    check(&nest("", "", &body(7), ""), "");
}

#[test]
fn a_load_finds_the_one_that_dominates_it_behind_many_that_do_not() {
    let after_branches = |first: &str| {
        let mut text = String::from("define void @f(ptr %s, ptr %p, i1 %c) { | entry: | store i64 0, ptr %s | ");
        text += &format!("store i64 0, ptr %p | {first} | br label %b0 | ");
        for branch in 0..40 {
            let next = branch + 1;
            text += &format!("b{branch}: | br i1 %c, label %b{next}, label %side{branch} | ");
            text += &format!("side{branch}: | store i64 1, ptr %s | ret void | ");
        }
        format!("{text} b40: | {LOAD} | ret void | }}").replace(" |", "\n")
    };
    check(&after_branches("%first = load i64, ptr %s"), "n = first");
    check(&after_branches(""), "");
}

#[test]
fn a_phi_of_equal_computations_is_one_address_with_them() {
    let merged = |index| {
        format!(
            "define void @f(ptr %s, i64 %j, i64 %k, i1 %c) {{
            entry: | br i1 %c, label %left, label %right
            left: | %a = getelementptr i64, ptr %s, i64 %k | br label %join
            right: | %b = getelementptr i64, ptr %s, i64 {index} | br label %join
            join: | %either = phi ptr [ %a, %left ], [ %b, %right ] | %x = load i64, ptr %either
            %again = getelementptr i64, ptr %s, i64 %k | %y = load i64, ptr %again | ret void
            }}"
        )
        .replace(" |", "\n")
    };
    check(&merged("%k"), "y = x");
    check(&merged("%j"), "");
}

#[test]
fn a_load_from_a_copy_repeats_what_the_source_held() {
    let body = "call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr %s, i64 16, i1 false) | %n = load i64, ptr %t8";
    let after =
        |entry| nest(&format!("%t = alloca [16 x i8] | %t8 = getelementptr i8, ptr %t, i64 8 | {entry}"), "", body, "");
    check(&after("%first = load i64, ptr %s8"), "n in outer as first");
    check(&after("store i64 %k, ptr %s8"), "n in outer, n = k");
    check(&after("store i64 %k, ptr %s"), "n in outer");
    check(&after("store i64 %k, ptr %s8 | store i8 0, ptr %p"), "n in outer");
}

#[test]
fn a_load_with_a_range_stands_only_for_one_with_the_same() {
    let ranged = "%ranged = load i64, ptr %s, !range !3";
    check(&nest(&format!("{ranged} | {LOAD}, !range !3"), "", "", ""), "n = ranged");
    check(&nest(&format!("{ranged} | {LOAD}"), "", "", ""), "");
    // Both ranges have the same least and greatest value, but the first load would be poison at 5.
    check(&nest(&format!("%gapped = load i64, ptr %s, !range !40 | {LOAD}, !range !3"), "", "", ""), "");
    check(&nest(&format!("%first = load i64, ptr %s | {ranged} | {LOAD}"), "", "", ""), "ranged = first, n = first");
}

#[test]
fn a_load_that_its_metadata_may_make_poison_stands_for_no_other() {
    let after = |metadata| nest(&format!("%first = load ptr, ptr %s, {metadata} | %n = load ptr, ptr %s"), "", "", "");
    check(&after("!nonnull !41, !noundef !41"), "n = first");
    check(&after("!nonnull !41"), "");
    check(&after("!align !{i64 64}"), "");
    check(&nest(&format!("%first = load i64, ptr %s, !range !{{i64 0, i64 2}} | {LOAD}"), "", "", ""), "");
}
