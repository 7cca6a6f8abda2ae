//! Each rule for poison and undefined behaviour, beside a near miss.

use depan_interp::{Argument, Buffer, End, Fill, Input, Interpreter, Value};
use depan_ir::ControlFlow;

const DECLARATIONS: &str = "
@variable = global [8 x i8] zeroinitializer
@fixed = constant i8 7
!0 = !{i8 1, i8 5}
declare void @die() noreturn
declare void @anything()
declare void @strict(i8 noundef) memory(none) willreturn
declare i8 @pure(i8) memory(none) willreturn
declare ptr @malloc(i64)
declare void @free(ptr)
declare void @llvm.assume(i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.lifetime.end.p0(ptr)
declare void @llvm.masked.store.v2i8.p0(<2 x i8>, ptr, <2 x i1>)
declare <2 x i8> @llvm.masked.load.v2i8.p0(ptr, <2 x i1>, <2 x i8>)
declare i8 @llvm.vector.reduce.add.v2i8(<2 x i8>)
declare i8 @llvm.abs.i8(i8, i1)
declare i8 @llvm.ctlz.i8(i8, i1)
declare i8 @llvm.fshl.i8(i8, i8, i8)
declare i8 @llvm.smin.i8(i8, i8)
declare i8 @llvm.umin.i8(i8, i8)
declare i8 @llvm.usub.sat.i8(i8, i8)
declare i8 @llvm.sadd.sat.i8(i8, i8)
declare { i8, i1 } @llvm.smul.with.overflow.i8(i8, i8)
";

/// Two pointers to the start of one zeroed buffer of 16 bytes.
fn input() -> Input {
    Input::new(vec![Argument::Pointer { buffer: 0, offset: 0 }; 2], vec![Buffer::new(16, Fill::Zero)])
}

fn outcome(text: &str, input: &Input) -> String {
    let text = format!("{text}\n{DECLARATIONS}");
    let module = depan_ir::parse(&text).unwrap_or_else(|error| panic!("{error} in {text}"));
    let function = &module.functions[0];
    match Interpreter::new(&module, function, &ControlFlow::new(function)).run(input, &mut ()) {
        End::Returned(Some(Value::Int(int))) => int.signed().to_string(),
        End::Returned(Some(Value::Poison)) => "poison".into(),
        End::Returned(Some(Value::Pointer(_))) => "pointer".into(),
        End::Returned(Some(_)) => "opaque".into(),
        End::Returned(None) => "returned".into(),
        End::Undefined(kind, _) => format!("{kind:?}"),
        End::Unsupported(..) => "Unsupported".into(),
        End::Stopped(_) => "Stopped".into(),
        end => format!("{end:?}"),
    }
}

/// Each line is `instruction; ...; last => expected`. The last instruction is a `ret`, or gives a value of type `ty`.
#[track_caller]
fn check_with(parameters: &str, ty: &str, table: &str) {
    for line in table.trim().lines() {
        let (body, expected) = line.split_once(" => ").unwrap();
        let (before, last) = body.rsplit_once(';').unwrap_or(("", body));
        let last = if last.contains("ret ") { last.into() } else { format!("%result = {last}\nret {ty} %result") };
        let text = format!("define {ty} @f{parameters} {{\n{}\n{last}\n}}", before.replace(';', "\n"));
        assert_eq!(outcome(&text, &input()), expected, "{line}");
    }
}

#[track_caller]
fn check(ty: &str, table: &str) {
    check_with("(ptr %p, ptr %q)", ty, table);
}

#[test]
fn flags_make_poison() {
    check(
        "i8",
        "add i8 127, 1 => -128
         add nsw i8 127, 1 => poison
         add nuw i8 127, 1 => -128
         add nuw i8 -1, 1 => poison
         sub nuw i8 1, 2 => poison
         sub nsw i8 0, -128 => poison
         sub nsw i8 -1, -128 => 127
         mul nsw i8 16, 8 => poison
         mul nsw i8 -16, 8 => -128
         mul nuw i8 16, 16 => poison
         shl nsw i8 1, 7 => poison
         shl nsw i8 -1, 7 => -128
         shl nuw i8 2, 7 => poison
         shl i8 0, 8 => poison
         lshr exact i8 3, 1 => poison
         ashr exact i8 -4, 2 => -1
         udiv exact i8 7, 2 => poison
         sdiv exact i8 -8, 2 => -4
         or disjoint i8 3, 1 => poison
         or disjoint i8 2, 1 => 3
         trunc nuw i16 256 to i8 => poison
         trunc nuw i16 255 to i8 => -1
         trunc nsw i16 255 to i8 => poison
         zext nneg i3 -1 to i8 => poison
         zext nneg i3 3 to i8 => 3
         sext i1 true to i8 => -1",
    );
    check("i1", "icmp samesign ult i8 1, -1 => poison\nicmp samesign ult i8 -2, -1 => -1\nicmp slt i8 1, -1 => 0");
    check(
        "i200",
        "%a = shl i200 1, 198; add nsw i200 %a, %a => poison
         %a = shl i200 1, 198; %b = add nuw i200 %a, %a; ashr exact i200 %b, 197 => -4
         %a = zext i128 -1 to i200; lshr i200 %a, 126 => 3",
    );
}

#[test]
fn poison_spreads_and_stops() {
    check(
        "i8",
        "mul i8 poison, 0 => poison
         and i8 poison, 0 => poison
         select i1 true, i8 1, i8 poison => 1
         select i1 poison, i8 1, i8 1 => poison
         %f = freeze i8 poison; sub i8 %f, %f => 0
         store i16 poison, ptr %p; load i8, ptr %p => poison
         store i8 poison, ptr %p; %n = getelementptr i8, ptr %p, i64 1; load i8, ptr %n => 0
         load i8, ptr %p, !range !0 => poison
         store i8 4, ptr %p; load i8, ptr %p, !range !0 => 4
         call range(i8 1, 5) i8 @llvm.umin.i8(i8 5, i8 9) => poison
         call range(i8 -2, 6) i8 @llvm.umin.i8(i8 5, i8 9) => 5
         call i8 @llvm.umin.i8(i8 0, i8 poison) => poison",
    );
}

#[test]
fn intrinsics_compute() {
    check(
        "i8",
        "call i8 @llvm.smin.i8(i8 -1, i8 1) => -1
         call i8 @llvm.abs.i8(i8 -128, i1 false) => -128
         call i8 @llvm.abs.i8(i8 -128, i1 true) => poison
         call i8 @llvm.abs.i8(i8 -5, i1 true) => 5
         call i8 @llvm.ctlz.i8(i8 3, i1 true) => 6
         call i8 @llvm.ctlz.i8(i8 0, i1 true) => poison
         call i8 @llvm.fshl.i8(i8 1, i8 -128, i8 9) => 3
         call i8 @llvm.usub.sat.i8(i8 1, i8 2) => 0
         call i8 @llvm.sadd.sat.i8(i8 100, i8 100) => 127
         call i8 @llvm.sadd.sat.i8(i8 -100, i8 -100) => -128
         %o = call { i8, i1 } @llvm.smul.with.overflow.i8(i8 16, i8 9); extractvalue { i8, i1 } %o, 0 => -112
         %o = call { i8, i1 } @llvm.smul.with.overflow.i8(i8 16, i8 9); %b = extractvalue { i8, i1 } %o, 1; zext i1 %b to i8 => 1
         %o = atomicrmw add ptr %p, i8 3 seq_cst; load i8, ptr %p => 3
         %o = cmpxchg ptr %p, i8 1, i8 3 seq_cst seq_cst; load i8, ptr %p => 0
         %o = cmpxchg ptr %p, i8 0, i8 3 seq_cst seq_cst; load i8, ptr %p => 3",
    );
}

#[test]
fn vectors_work_lane_by_lane() {
    check(
        "i8",
        "%v = add nsw <2 x i8> <i8 127, i8 1>, splat (i8 1); extractelement <2 x i8> %v, i32 1 => 2
         %v = add nsw <2 x i8> <i8 127, i8 1>, splat (i8 1); extractelement <2 x i8> %v, i32 0 => poison
         %v = insertelement <2 x i8> poison, i8 4, i32 0; %s = shufflevector <2 x i8> %v, <2 x i8> poison, <2 x i32> zeroinitializer; call i8 @llvm.vector.reduce.add.v2i8(<2 x i8> %s) => 8
         %v = bitcast i16 258 to <2 x i8>; extractelement <2 x i8> %v, i32 0 => 2
         %e = getelementptr i8, ptr %p, i64 15; call void @llvm.masked.store.v2i8.p0(<2 x i8> <i8 5, i8 6>, ptr %e, <2 x i1> <i1 true, i1 false>); load i8, ptr %e => 5
         %e = getelementptr i8, ptr %p, i64 15; %v = call <2 x i8> @llvm.masked.load.v2i8.p0(ptr %e, <2 x i1> splat (i1 true), <2 x i8> poison); ret i8 0 => OutOfBounds",
    );
}

#[test]
fn address_arithmetic_keeps_its_flags() {
    check(
        "ptr",
        "getelementptr inbounds i8, ptr %p, i64 16 => pointer
         getelementptr inbounds i8, ptr %p, i64 17 => poison
         getelementptr inbounds i8, ptr %p, i64 -1 => poison
         getelementptr nusw i8, ptr %p, i64 -1 => pointer
         getelementptr nuw i8, ptr %p, i64 -1 => poison
         getelementptr nusw i8, ptr %p, i64 -1000000 => poison
         getelementptr i64, ptr %p, i64 2305843009213693952 => pointer
         getelementptr inbounds i64, ptr %p, i64 2305843009213693952 => poison
         getelementptr inbounds i8, ptr %p, i128 18446744073709551616 => poison
         getelementptr inbounds [32 x i8], ptr %p, i64 1, i64 -32 => poison
         getelementptr inbounds [16 x i8], ptr %p, i64 1, i64 -16 => pointer
         %o = getelementptr i8, ptr %p, i64 -1; getelementptr inbounds i8, ptr %o, i64 1 => poison
         %o = getelementptr i8, ptr %p, i64 -1; getelementptr inbounds i8, ptr %o, i64 0 => pointer
         getelementptr inbounds i8, ptr null, i64 1 => poison",
    );
}

#[test]
fn arithmetic_and_control_can_be_undefined() {
    check(
        "i8",
        "udiv i8 1, 0 => DivisionByZero
         urem i8 1, poison => DivisionByZero
         udiv i8 poison, 1 => poison
         sdiv i8 -128, -1 => DivisionOverflow
         srem i8 -128, -1 => DivisionOverflow
         sdiv i8 -127, -1 => 127
         srem i8 -7, 3 => -1
         br i1 poison, label %x, label %x; x:; ret i8 0 => BranchOnPoison
         switch i8 poison, label %x []; x:; ret i8 0 => BranchOnPoison
         switch i8 3, label %x [i8 3, label %y]; x:; unreachable; y:; ret i8 0 => 0
         switch i8 4, label %x [i8 3, label %y]; x:; unreachable; y:; ret i8 0 => Unreachable
         call void @llvm.assume(i1 false); ret i8 0 => FailedAssume
         call void @llvm.assume(i1 true); ret i8 0 => 0
         call void @strict(i8 poison); ret i8 0 => NoUndef
         call void @strict(i8 1); ret i8 0 => 0
         call void @die(); ret i8 0 => Stopped
         br label %x; x:; br label %x; y:; ret i8 0 => OutOfSteps",
    );
    check_with("(ptr %p, ptr %q) willreturn", "i8", "call void @die(); ret i8 0 => BrokenPromise");
}

#[test]
fn accesses_can_be_undefined() {
    check(
        "i8",
        "load i8, ptr poison => PoisonAccess
         load i8, ptr null => OutOfBounds
         %e = getelementptr i8, ptr %p, i64 15; load i8, ptr %e => 0
         %e = getelementptr i8, ptr %p, i64 15; store i16 0, ptr %e, align 1; ret i8 0 => OutOfBounds
         %e = getelementptr i8, ptr %p, i64 2; load i8, ptr %e, align 4 => Misaligned
         %e = getelementptr i8, ptr %p, i64 2; load i8, ptr %e, align 2 => 0
         %g = ptrtoint ptr @variable to i64; %a = ptrtoint ptr %p to i64; %d = sub i64 %g, %a; %e = getelementptr i8, ptr %p, i64 %d; load i8, ptr %e => OutOfBounds
         %g = ptrtoint ptr @variable to i64; %e = inttoptr i64 %g to ptr; load i8, ptr %e => 0
         store ptr @variable, ptr %p; %e = load ptr, ptr %q; load i8, ptr %e => 0
         load i8, ptr getelementptr (i8, ptr @variable, i64 8) => OutOfBounds
         store i8 0, ptr @fixed; ret i8 0 => WriteToConstant
         %m = call ptr @malloc(i64 4); store i8 9, ptr %m; load i8, ptr %m => 9
         %m = call ptr @malloc(i64 4); call void @free(ptr %m); load i8, ptr %m => OutOfBounds
         %m = alloca [2 x i8]; store ptr %m, ptr %p; call void @llvm.lifetime.end.p0(ptr %m); load i8, ptr %m => OutOfBounds
         %e = getelementptr i8, ptr %p, i64 3; call void @llvm.memcpy.p0.p0.i64(ptr %e, ptr %p, i64 4, i1 false); ret i8 0 => OverlappingCopy
         %e = getelementptr i8, ptr %p, i64 4; call void @llvm.memcpy.p0.p0.i64(ptr %e, ptr %p, i64 4, i1 false); ret i8 0 => 0
         call void @llvm.memcpy.p0.p0.i64(ptr %q, ptr %p, i64 4, i1 false); ret i8 0 => 0
         store i16 258, ptr %p; %e = getelementptr i8, ptr %p, i64 1; call void @llvm.memmove.p0.p0.i64(ptr %e, ptr %p, i64 4, i1 false); load i8, ptr %e => 2
         call void @llvm.memset.p0.i64(ptr %p, i8 1, i64 17, i1 false); ret i8 0 => OutOfBounds
         call void @llvm.memset.p0.i64(ptr null, i8 1, i64 0, i1 false); ret i8 0 => 0",
    );
}

#[test]
fn arguments_keep_their_promises() {
    check_with(
        "(ptr noalias %p, ptr %q)",
        "i8",
        "store i8 1, ptr %p; load i8, ptr %q => NoAlias
         %x = load i8, ptr %p; store i8 1, ptr %q; ret i8 0 => NoAlias
         %x = load i8, ptr %p; load i8, ptr %q => 0
         store i8 1, ptr %p; %e = getelementptr i8, ptr %q, i64 1; load i8, ptr %e => 0
         store i8 1, ptr %p; store ptr %p, ptr @variable; %e = load ptr, ptr @variable; load i8, ptr %e => 1",
    );
    check_with("(ptr readonly %p, ptr %q)", "i8", "store i8 1, ptr %p; ret i8 0 => BrokenPromise");
    check_with("(ptr readonly %p, ptr %q)", "i8", "store i8 1, ptr %q; load i8, ptr %p => 1");
    check_with("(ptr dereferenceable(17) %p, ptr %q)", "i8", "ret i8 0 => BrokenPromise");
    check_with("(ptr dereferenceable(16) %p, ptr %q)", "i8", "ret i8 0 => 0");
    for (attributes, value, expected) in [("", 4, "4"), ("", 5, "poison"), ("noundef", 5, "NoUndef")] {
        let text = format!("define i8 @f(i8 {attributes} range(i8 0, 5) %n) {{\nret i8 %n\n}}");
        assert_eq!(outcome(&text, &Input::new(vec![Argument::int(value)], vec![])), expected);
    }
}

#[test]
fn what_is_not_computed_is_not_guessed() {
    check(
        "i8",
        "load i8, ptr @fixed => opaque
         call i8 @pure(i8 1) => opaque
         call void @anything(); ret i8 0 => Unsupported
         %f = fadd float 1.0, 2.0; store float %f, ptr %p; load i8, ptr %p => opaque
         %c = fcmp olt float 1.0, 2.0; br i1 %c, label %x, label %x; x:; ret i8 0 => Unsupported
         %e = getelementptr i8, ptr %p, i64 undef; load i8, ptr %e => Unsupported",
    );
}

#[test]
fn the_data_layout_decides_byte_order_and_address_wrap() {
    let body = "define i8 @f(ptr %p, ptr %q) {
        store i16 258, ptr %p
        %e = getelementptr i8, ptr %p, i32 65536
        %x = load i8, ptr %e
        ret i8 %x
    }";
    for (layout, expected) in [("e-p:16:16", "2"), ("E-p:16:16", "1"), ("e-p:32:32", "OutOfBounds")] {
        assert_eq!(outcome(&format!("target datalayout = \"{layout}\"\n{body}"), &input()), expected);
    }
}

#[test]
fn inputs_that_do_not_fit_are_refused() {
    let text = "define void @f(ptr %p) {\nret void\n}";
    let with_size =
        |size| Input::new(vec![Argument::Pointer { buffer: 0, offset: 0 }], vec![Buffer::new(size, Fill::Zero)]);
    assert_eq!(outcome(text, &with_size((1 << 63) - 1)), "returned");
    assert_eq!(outcome(text, &with_size(1 << 63)), "Unsupported");
    assert_eq!(outcome(text, &input()), "Unsupported");
    assert_eq!(outcome(text, &Input::new(with_size(1).arguments, vec![])), "Unsupported");
}
