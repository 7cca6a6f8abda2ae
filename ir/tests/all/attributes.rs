//! A call promises what its site, its callee and LLVM say of it, and no more.

use depan_ir::{CallAttributes, ModRef, Op, ParamFlags, PromiseFlags};

use crate::{named, read};

fn attributes(declarations: &str, call: &str) -> CallAttributes {
    let text = format!("define void @f(ptr %p) {{\n{call}\nret void\n}}\n{declarations}");
    let function = &read(&text).functions[0];
    let Op::Call(call) = &function[function.instructions().next().unwrap()].op else { panic!() };
    call.attributes.clone()
}

/// The access to arguments, inaccessible memory, `errno` and the rest.
fn memory(declarations: &str, call: &str) -> String {
    let memory = attributes(declarations, call).memory;
    let letter = |access: ModRef| ['-', 'r', 'w', 'x'][usize::from(access.bits())];
    [memory.arguments, memory.inaccessible, memory.errno, memory.other].map(letter).iter().collect()
}

#[test]
fn memory_effects_in_every_spelling() {
    for (written, expected) in [
        ("", "xxxx"),
        ("memory(none)", "----"),
        ("memory(read, argmem: readwrite, inaccessiblemem: none)", "x-rr"),
        ("memory(errnomem: write)", "--w-"),
        ("memory(target_mem0: read)", "-r--"),
        ("memory(futuremem: write, argmem: read)", "xwww"),
        ("argmemonly readonly", "r---"),
        ("inaccessiblemem_or_argmemonly writeonly", "ww--"),
        ("noipa denormal_fpenv(float: preservesign|ieee) alignstack=8 \"a\"=\"}\" readnone", "----"),
    ] {
        let declarations = format!("declare void @g() #0\nattributes #0 = {{ {written} }}");
        assert_eq!(memory(&declarations, "call void @g()"), expected, "{written}");
    }
}

#[test]
fn site_and_callee_both_promise() {
    let callee = "declare noalias ptr @g(ptr captures(none), ...) nounwind nobuiltin memory(argmem: readwrite)";
    let call = "call nonnull ptr (ptr, ...) @g(ptr align 8 dereferenceable(16) %p, i8 noundef 0) builtin readonly";
    let merged = attributes(callee, call);
    assert_eq!((memory(callee, call).as_str(), merged.flags), ("r---", PromiseFlags::NO_UNWIND));
    assert_eq!(merged.result.flags, ParamFlags::NO_ALIAS | ParamFlags::NON_NULL);
    let params: Vec<_> = merged.params.iter().map(|it| (it.flags, it.align, it.dereferenceable)).collect();
    assert_eq!(params, [(ParamFlags::NO_CAPTURE, 8, 16), (ParamFlags::NO_UNDEF, 0, 0)]);
}

#[test]
fn what_weakens_a_callees_promises() {
    let callee = "declare void @g(ptr readnone) memory(none)";
    assert_eq!(memory(callee, "call void @g(ptr %p)"), "----");
    assert_eq!(memory(callee, "call void @g(i32 0)"), "xxxx");
    assert_eq!(memory(callee, "call void @g(ptr byval(i32) %p)"), "r---");
    assert_eq!(memory(callee, "call void @g(ptr %p) [ \"kcfi\"(i32 1) ]"), "----");
    assert_eq!(memory(callee, "call void @g(ptr %p) [ \"deopt\"() ]"), "rrrr");
    assert_eq!(memory(callee, "call void @g(ptr %p) [ \"any\"() ]"), "xxxx");
    assert_eq!(memory(callee, "call void @g(ptr %p) readonly [ \"any\"() ]"), "rrrr");
    assert_eq!(attributes(callee, "call void @g(ptr %p) [ \"deopt\"() ]").params[0].flags, ParamFlags::NO_WRITE);
}

#[test]
fn a_capture_is_any_way_out_for_provenance() {
    for (written, kept) in [
        ("nocapture", true),
        ("captures(address)", true),
        ("captures(address_is_null, ret: address)", true),
        ("captures(address, read_provenance)", false),
        ("captures(ret: address, provenance)", false),
    ] {
        let flags = attributes("", &format!("call void %p(ptr {written} %p)")).params[0].flags;
        assert_eq!(flags.contains(ParamFlags::NO_CAPTURE), kept, "{written}");
    }
}

#[test]
fn intrinsics_need_no_declaration() {
    assert_eq!(memory("", "call i8 @llvm.smax.i8(i8 0, i8 1)"), "----");
    assert_eq!(memory("", "call float @llvm.log2.f32(float 1.0)"), "----");
    assert_eq!(memory("", "call void @llvm.assume(i1 true) [ \"align\"(ptr %p, i64 8) ]"), "-w--");
    assert_eq!(memory("", "call void (i1, ...) @llvm.experimental.guard(i1 true) [ \"deopt\"() ]"), "rxrr");
    assert_eq!(memory("", "call void @llvm.memset.unheard.of.p0(ptr %p)"), "xxxx");
    let copy = attributes("", "call void @llvm.memcpy.p0i8.p0i8.i64(i8* %p, i8* %p, i64 1, i1 false)");
    assert_eq!(copy.params[0].flags, ParamFlags::NO_CAPTURE | ParamFlags::NO_READ);
    assert_eq!(copy.params[1].flags, ParamFlags::NO_CAPTURE | ParamFlags::NO_WRITE);
}

#[test]
fn a_range_holds_all_its_intervals() {
    for (bounds, expected) in [
        ("i8 0, i8 2", Some((0, 2))),
        ("i8 -2, i8 0, i8 3, i8 6", Some((-2, 6))),
        ("i8 0, i8 2, i8 100, i8 156", Some((0, -100))),
        ("i8 0, i8 2, i8 100, i8 0", None),
        ("i8 5, i8 6, i8 0, i8 1", None),
        ("i16 0, i16 300", None),
    ] {
        let text =
            format!("define void @f(ptr %p) {{\n%v = load i8, ptr %p, !range !0\nret void\n}}\n!0 = !{{{bounds}}}");
        let module = read(&text);
        let range = &named(&module.functions[0], "%v").op.access().unwrap().range;
        assert_eq!(range.as_ref().and_then(|it| it.low.to_i64().zip(it.high.to_i64())), expected, "{bounds}");
    }
    let high = |call| attributes("", call).result.range.and_then(|range| range.high.to_i64());
    assert_eq!(high("call range(i8 0, -128) i8 %p()"), Some(-128));
    assert_eq!(high("call range(i8 0, -128) <2 x i8> %p()"), None);
}
