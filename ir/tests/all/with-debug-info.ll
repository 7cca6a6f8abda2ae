@counter.total = internal global i32 0, !dbg !12

define void @_Z4fillPi(ptr %0) !dbg !2 {
  %2 = alloca ptr
  %3 = alloca i64
  store ptr %0, ptr %2
  call void @llvm.dbg.declare(metadata ptr %2, metadata !4, metadata !DIExpression()), !dbg !6
    #dbg_declare(ptr %3, !5, !DIExpression(), !6)
  store i64 0, ptr %3
  br label %4

4:
  %5 = load i64, ptr %3, !dbg !6
  %6 = add i64 %5, 1, !dbg !7
  %7 = shl i64 %5, 1, !dbg !8
    #dbg_value(i64 %7, !5, !DIExpression(DW_OP_constu, 2, DW_OP_div, DW_OP_stack_value), !6)
    #dbg_value(!DIArgList(i64 %7, i64 %6), !5, !DIExpression(DW_OP_LLVM_arg, 0), !6)
  store i64 %6, ptr %3
  br label %4, !llvm.loop !9
}

!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus_14, file: !1, producer: "clang version 22.1.0")
!1 = !DIFile(filename: "a (line: 9)\5Cfill.cpp", directory: "/src")
!2 = distinct !DISubprogram(name: "fill", scope: !1, file: !1, line: 2, spFlags: DISPFlagDefinition | DISPFlagOptimized)
!3 = distinct !DILexicalBlock(scope: !2, line: 3, column: 3)
!4 = !DILocalVariable(name: "data", arg: 1, scope: !2)
!5 = !DILocalVariable(name: "i", scope: !3)
!6 = !DILocation(line: 3, column: 5, scope: !3)
!7 = !DILocation(line: 4, scope: !3, inlinedAt: !6)
!8 = !DILocation(line: 0, scope: !3)
!9 = distinct !{!9, !6, !7, !10}
!10 = !{!"llvm.loop.isvectorized", i32 1}
!11 = distinct !DIGlobalVariable(name: "total", scope: !2)
!12 = !DIGlobalVariableExpression(var: !11, expr: !DIExpression())
