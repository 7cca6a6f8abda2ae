//! Bad input is refused, with its place and what was expected.

use depan_ir::{describe_foreign, parse};

/// The text at fault is between `«` and `»`.
#[track_caller]
fn check(marked: &str, message: &str) {
    let (start, end) = (marked.find('«').unwrap(), marked.find('»').unwrap() - '«'.len_utf8());
    let text = marked.replace(['«', '»'], "");
    let error = parse(&text).expect_err(marked);
    assert_eq!((error.message.as_str(), error.span), (message, start..end), "{marked}");
}

#[track_caller]
fn check_body(body: &str, message: &str) {
    let head = "declare i32 @g()\n%pair = type { i32, i32 }\ndefine void @f(i32 %n, i1 %c, ptr %p) {";
    check(&format!("{head}\nentry:\n{body}\nret void\n}}"), message);
}

#[test]
fn lines_and_columns_count_characters() {
    let error = parse("\u{feff}; é\r\n@\"é\" = global i32 0 ?").unwrap_err();
    assert_eq!((error.line, error.column), (2, 21));
    assert_eq!(parse("\u{feff}?").unwrap_err().column, 1);
}

#[test]
fn syntax() {
    check_body("%x = add i32 %n «%n»", "expected `,`, found `%n`");
    check_body("%x = add «i3x» %n, 1", "expected a type, found `i3x`");
    check_body("%x = icmp «less» i32 %n, 1", "expected a predicate such as `eq` or `slt`, found `less`");
    check_body("%x = load i32, ptr %p, align «3»", "expected a power of two");
    check_body("%x = add i32 %n, 1 «oops»", "expected an instruction, found `oops`");
    check_body("call void asm \"nop\", «\"»()", "expected an operand, found a string that is not closed on its line");
    check_body("%x = add i«\"»32 %n, 1", "expected an operand, found a string that is not closed on its line");
    check_body("«\u{1b}»[0m", "expected an instruction, found `\\u{1b}`");
    check_body("%x = add «\u{a0}»i32 %n, 1", "expected a type, found `\\u{a0}`");
    check("define void @f() «{»\nret void\n", "this `{` is never closed");
    check("define void @f(i32«»", "expected `,` or `)`, found the end of the text");
    check("target datalayout = \"e-«p:0:8»\"", "`p:0:8` is malformed in a data layout");
    let item = "expected `define`, `declare`, a global, a type, attributes or metadata, found `defin`";
    check("declare void @g()\n«defin» void @f() {\nret void\n}", item);
}

#[test]
fn names() {
    check_body("%x = add i32 «%y», 1", "the value `%y` is never defined");
    check_body("br label «%gone»\nnext:", "the block `%gone` is never defined");
    check_body("call void «@gone»()", "the global `@gone` is never defined");
    check_body("store i8 0, ptr %p, !tbaa «!7»", "the node `!7` is never defined");
    check_body("%x = alloca «%gone»", "expected a type, but none is named `%gone`");
    check_body("«%n» = add i32 1, 1", "`%n` is defined twice");
    check_body("br label %a\na: br label %a\n«a»:", "`a` is defined twice");
    check_body("add i32 1, 1\n«%0» = add i32 1, 1", "expected a number of at least 1, found `%0`");
    check_body("br label «%n»", "expected a block, but `%n` is a value");
    check_body("%x = add i32 «%entry», 1", "expected a value, but `%entry` is a block");
    check_body("«%x» = store i8 0, ptr %p", "`%x` names an instruction that has no result");
    check("@a = global ptr «@gone»", "the global `@gone` is never defined");
    check("@a = global i8 0\ndeclare void «@a»()", "`@a` is defined twice");
    check("!0 = !{}\n!0 = «!{}»", "`!0` is defined twice");
}

#[test]
fn types() {
    check_body("%x = add i64 «%n», 1", "expected i64, but `%n` is i32");
    check_body("%x = add i64 «%y», 1\n%y = add i8 1, 1", "expected i64, but `%y` is i8");
    check_body("%x = add «ptr» %p, %p", "expected an integer type, found `ptr`");
    check_body("%x = add i32 %n, «1.0»", "expected a value of type i32, found `1.0`");
    check_body("%x = select i1 %c, i32 1, «i64» 2", "expected i32, found `i64`");
    check_body("%x = zext «i32 %n to i32»", "`zext` cannot convert i32 to i32");
    check_body("%x = bitcast «i32 %n to double»", "`bitcast` cannot convert i32 to double");
    check_body("br «i32» %n, label %a, label %a\na:", "expected i1, found `i32`");
    check_body("ret «i32» 0\nnext:", "expected void, found `i32`");
    check_body("store i8 0, «i32» %n", "expected a pointer, found `i32`");
    check_body(
        "%x = getelementptr %pair, ptr %p, i32 0, «i32 2»",
        "expected a constant field number below 2, found `i32 2`",
    );
    check_body("%x = getelementptr i32, ptr %p, i32 0, «i32 0»", "i32 has no elements to index");
    check_body("%x = load i8, ptr getelementptr (i8, ptr «%p», i32 1)", "expected a constant of type ptr, found `%p`");
    check_body("%x = call i32 «@llvm.smax.i32»(i32 %n, i1 %c)", "the types of this call do not fit `@llvm.smax.i32`");
    check_body("call void «@llvm.assume»()", "the types of this call do not fit `@llvm.assume`");
    check_body("switch i32 %n, label %a [ i32 1, label %a «i32 1», label %a ]\na:", "`i32 1` has a case already");
    check("«%a» = type { %b }\n%b = type { [2 x %a] }", "the type `%a` contains itself");
    check("%a = type «[4611686018427387904 x i16]»", "a type may have at most 9223372036854775807 bytes");
    check("%a = type «i65537»", "expected a type of 1 to 65536 bits, found `i65537`");
}

#[test]
fn blocks_and_phis() {
    check_body(
        "%x = add i32 1, 1\n«next:»",
        "expected a terminator such as `br` or `ret` to end block `entry`, found `next:`",
    );
    check_body("«br label %entry»\nnext:", "nothing may branch to the entry block");
    let join =
        |phi: &str, message| check_body(&format!("br i1 %c, label %a, label %b\na: br label %b\nb: {phi}"), message);
    join("«%x = phi i32 [ 0, %a ]»", "this phi has no value for `%entry`, which branches to its block");
    join("«%x = phi i32 [ 0, %a ], [ 1, %a ]»", "this phi has two values for `%a`");
    join("«%x = phi i32 [ 0, %b ]»", "this phi has a value for `%b`, which does not branch to its block");
    join(
        "call i32 @g()\n«%x = phi i32 [ 0, %a ], [ 1, %entry ]»",
        "a phi must come before the other instructions of its block",
    );
}

#[test]
fn dominance() {
    let message = "the definition of `%x` does not dominate this use";
    let diamond = "br i1 %c, label %a, label %b\na: %x = add i32 1, 1\nbr label %b\nb:";
    let invoke = "%x = invoke i32 @g() to label %ok unwind label %pad";
    check_body("%x = add i32 «%x», 1", message);
    check_body("%y = teleport «%x»\n%x = add i32 1, 1", message);
    check_body(&format!("{diamond} %y = teleport «%x»"), message);
    check_body(&format!("{diamond} %y = add i32 «%x», 1"), message);
    check_body(&format!("{diamond} %y = phi i32 [ «%x», %entry ], [ 0, %a ]"), message);
    check_body(&format!("{invoke}\nok: ret void\npad: %y = add i32 «%x», 1"), message);
    check_body(&format!("{invoke}\npad: br label %ok\nok: %y = add i32 «%x», 1"), message);
    let valid = format!(
        "declare i32 @g()\ndefine void @f() {{\nentry: {invoke}\npad: br label %ok
         ok: %y = phi i32 [ %x, %entry ], [ 0, %pad ]\nret void\ndead: %z = add i32 %z, %x\nret void\n}}"
    );
    assert_eq!(parse(&valid).err(), None);
}

#[test]
fn other_files_are_named() {
    for (text, what) in [
        ("// Adds.\n#include <stddef.h>\n", "C or C++ source code"),
        ("void f(int *a) { *a = 0; }", "C or C++ source code"),
        ("pub fn f() {}", "Rust source code"),
        ("SUBROUTINE F(A)\nEND", "Fortran source code"),
        ("\t.text\n", "assembly code"),
        ("\x7fELF\x02\x01", "an ELF object file or executable"),
        ("BC\u{fffd}\u{fffd}5", "LLVM bitcode"),
    ] {
        check(&format!("«»{text}"), &format!("expected LLVM IR text, found {what}"));
    }
    assert_eq!(describe_foreign(b"BC\xc0\xde"), Some("LLVM bitcode"));
    assert_eq!(describe_foreign(b"define void @f(\nfloat %x"), None);
}
