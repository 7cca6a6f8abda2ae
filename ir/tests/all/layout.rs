//! Types become the sizes and offsets that their target gives them.

use depan_ir::{GepStep, GlobalKind, Op};

use crate::{named, read};

const X86_64: &str = "target datalayout = \"e-m:e-p270:32:32-i64:64-i128:128-f80:128-n8:16:32:64-S128\"";
const I386: &str = "target datalayout = \"e-p:32:32-f64:32:64-f80:32\"";

/// The bytes that a load reads, the bytes that an `alloca` takes, and the alignment.
fn measure(head: &str, ty: &str) -> (Option<u64>, Option<u64>, u64) {
    let text = format!("{head}\ndefine void @f(ptr %p) {{\n%a = alloca {ty}\n%v = load {ty}, ptr %p\nret void\n}}");
    let function = &read(&text).functions[0];
    let Op::Alloca(alloca) = &named(function, "%a").op else { panic!() };
    let depan_ir::Alloca { element_size, align, .. } = **alloca;
    (named(function, "%v").op.access().unwrap().size, element_size, align)
}

#[test]
fn sizes_and_alignments() {
    for (head, ty, size, stride, align) in [
        (X86_64, "i1", 1, 1, 1),
        (X86_64, "i24", 3, 4, 4),
        (X86_64, "i129", 17, 32, 16),
        (X86_64, "b16", 2, 2, 2),
        (X86_64, "x86_fp80", 10, 16, 16),
        (X86_64, "<3 x float>", 12, 16, 16),
        (X86_64, "<9 x i1>", 2, 2, 2),
        (X86_64, "{ i8, i64, i8 }", 24, 24, 8),
        (X86_64, "<{ i8, i64 }>", 9, 9, 1),
        (X86_64, "[3 x i24]", 12, 12, 4),
        (X86_64, "{}", 0, 0, 1),
        (X86_64, "ptr addrspace(270)", 4, 4, 4),
        (X86_64, "i8 addrspace(270)*", 4, 4, 4),
        (X86_64, "void (i32, ...)*", 8, 8, 8),
        (I386, "x86_fp80", 10, 12, 4),
        (I386, "{ ptr, double }", 12, 12, 4),
        ("", "{ i32, i64 }", 12, 12, 4),
        ("target triple = \"x86_64-unknown-linux-gnu\"", "{ i32, i64 }", 16, 16, 8),
        ("target triple = \"i686-unknown-linux-gnu\"", "ptr", 4, 4, 4),
        ("%a = type { %b, [2 x %a]*, void (%a)* }\n%b = type { i8, %c }\n%c = type i16", "%a", 24, 24, 8),
    ] {
        assert_eq!(measure(head, ty), (Some(size), Some(stride), align), "{ty}");
    }
    assert_eq!(measure("", "<vscale x 4 x i32>"), (None, None, 16));
}

#[test]
fn pointers_and_byte_order() {
    let layout = read("target datalayout = \"E-p:32:32-p7:160:256:256:32-pe9:128:128:128:64-ni:7:8\"").layout;
    assert!(layout.is_big_endian());
    let describe = |space| (layout.pointer_width(space), layout.index_width(space), layout.is_non_integral(space));
    assert_eq!([0, 7, 8, 9].map(describe), [(32, 32, false), (160, 32, true), (32, 32, true), (128, 64, true)]);
}

#[test]
fn indices_become_strides_and_offsets() {
    let text = format!(
        "{X86_64}\n%row = type {{ i8, [5 x double] }}
         define void @f(ptr %p, i64 %i, <2 x i64> %is) {{
           %a = getelementptr inbounds nuw %row, ptr %p, i64 %i, i32 1, i64 %i
           %b = getelementptr <vscale x 4 x i32>, ptr %p, i64 1, i64 1
           %c = getelementptr %row, ptr %p, <2 x i64> %is, <2 x i32> splat (i32 1)
           ret void
         }}"
    );
    let function = &read(&text).functions[0];
    let steps = |name| {
        let Op::Gep { steps, .. } = &named(function, name).op else { panic!() };
        let describe = |step: &GepStep| match *step {
            GepStep::Field(offset) => format!("{offset}"),
            GepStep::Scaled { index, stride, scalable, .. } => {
                format!("{}*{stride}{}", function.name_of(index), if scalable { "*vscale" } else { "" })
            }
        };
        steps.iter().map(describe).collect::<Vec<_>>().join(" + ")
    };
    assert_eq!(["%a", "%b", "%c"].map(steps), ["%i*48 + 8 + %i*8", "1*16*vscale + 1*4", "%is*48 + 8"]);
    assert_eq!(named(function, "%c").ty.to_string(), "<2 x ptr>");
}

#[test]
fn only_a_final_definition_has_a_size() {
    let module = read(
        "@a = dso_local thread_local(initialexec) global [3 x i32] zeroinitializer, section \"s\", align 4
         @b = private unnamed_addr constant [2 x i8] c\"};\"
         @c = weak global i32 0
         @d = external global [0 x i32]
         @e = alias i32, getelementptr inbounds ([3 x i32], [3 x i32]* @a, i32 0, i32 1)",
    );
    let variable = |kind| match kind {
        GlobalKind::Variable { constant, size, .. } => Some((constant, size)),
        _ => None,
    };
    let variables: Vec<_> = module.globals.iter().filter_map(|global| variable(global.kind)).collect();
    assert_eq!(variables, [(false, Some(12)), (true, Some(2)), (false, None), (false, None)]);
    assert_eq!(module.globals[4].kind, GlobalKind::Alias);
}
