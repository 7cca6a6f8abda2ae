//! Each promise of metadata, broken and kept.

use depan_interp::{Argument, Buffer, Fill, Input, Interpreter, Promises};
use depan_ir::ControlFlow;

const METADATA: &str = r#"
declare void @llvm.experimental.noalias.scope.decl(metadata)
!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!11 = !{!1, !1, i64 0}
!12 = !{!2, !2, i64 0}
!13 = !{!3, !3, i64 0}
!14 = !{!2, !2, i64 0, i64 1}
!20 = distinct !{!20}
!21 = distinct !{!21, !20}
!22 = !{!21}
!30 = !{}
"#;

/// Whether the instructions, separated by `;`, are doubted when `%p` points to zeros.
fn is_doubted(body: &str) -> bool {
    let body = body.replace("declare", "call void @llvm.experimental.noalias.scope.decl(metadata !22)");
    let text = format!("define void @f(ptr %p) {{\n{}\nret void\n}}{METADATA}", body.replace(';', "\n"));
    let module = depan_ir::parse(&text).unwrap();
    let function = &module.functions[0];
    let buffers = vec![Buffer::new(16, Fill::Zero)];
    let input = Input::new(vec![Argument::Pointer { buffer: 0, offset: 0 }], buffers);
    let mut promises = Promises::new(&module, function);
    assert!(Interpreter::new(&module, function, &ControlFlow::new(function)).run(&input, &mut promises).is_defined());
    promises.doubted().is_some()
}

#[test]
fn types_that_cannot_alias_may_only_share_bytes_that_are_not_written() {
    assert!(is_doubted("store i32 0, ptr %p, !tbaa !12; load float, ptr %p, !tbaa !13"));
    assert!(!is_doubted("load i32, ptr %p, !tbaa !12; load float, ptr %p, !tbaa !13"));
    assert!(!is_doubted("store i32 0, ptr %p, !tbaa !12; load i8, ptr %p, !tbaa !11"));
    assert!(!is_doubted("store i32 0, ptr %p, !tbaa !12; load i32, ptr %p, !tbaa !12"));
}

#[test]
fn a_scope_lasts_until_it_is_declared_again() {
    assert!(is_doubted("declare; store i8 0, ptr %p, !alias.scope !22; load i8, ptr %p, !noalias !22"));
    assert!(is_doubted("load i8, ptr %p, !noalias !22; store i8 0, ptr %p, !alias.scope !22"));
    assert!(!is_doubted("declare; store i8 0, ptr %p, !alias.scope !22; declare; load i8, ptr %p, !noalias !22"));
}

#[test]
fn invariant_memory_is_not_written() {
    assert!(is_doubted("load i32, ptr %p, !invariant.load !30; store i8 0, ptr %p"));
    assert!(is_doubted("store i8 0, ptr %p; load i32, ptr %p, !tbaa !14"));
    assert!(!is_doubted("load i32, ptr %p, !invariant.load !30; load i8, ptr %p"));
}

#[test]
fn a_load_gives_what_it_claims() {
    assert!(is_doubted("load ptr, ptr %p, !nonnull !30"));
    assert!(!is_doubted("store ptr %p, ptr %p; load ptr, ptr %p, !nonnull !30"));
    assert!(is_doubted("store i8 poison, ptr %p; load i8, ptr %p, !noundef !30"));
    assert!(!is_doubted("load i8, ptr %p, !noundef !30"));
}
