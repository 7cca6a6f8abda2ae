; ModuleID = 'loop.c'
source_filename = "loop.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable
define dso_local void @shift(i64 noundef %n, ptr noundef captures(none) %a) local_unnamed_addr #0 !dbg !14 {
entry:
    #dbg_value(i64 %n, !20, !DIExpression(), !24)
    #dbg_value(ptr %a, !21, !DIExpression(), !24)
    #dbg_value(i64 4, !22, !DIExpression(), !25)
  %cmp6 = icmp sgt i64 %n, 4, !dbg !26
  br i1 %cmp6, label %for.body, label %for.cond.cleanup, !dbg !28

for.cond.cleanup:                                 ; preds = %for.body, %entry
  ret void, !dbg !29

for.body:                                         ; preds = %entry, %for.body
  %i.07 = phi i64 [ %inc, %for.body ], [ 4, %entry ]
    #dbg_value(i64 %i.07, !22, !DIExpression(), !25)
  %0 = getelementptr i64, ptr %a, i64 %i.07, !dbg !30
  %arrayidx = getelementptr i8, ptr %0, i64 -32, !dbg !30
  %1 = load i64, ptr %arrayidx, align 8, !dbg !30, !tbaa !31
  %add = add nsw i64 %1, 1, !dbg !33
  store i64 %add, ptr %0, align 8, !dbg !34, !tbaa !31
  %inc = add nuw nsw i64 %i.07, 1, !dbg !35
    #dbg_value(i64 %inc, !22, !DIExpression(), !25)
  %exitcond.not = icmp eq i64 %inc, %n, !dbg !36
  br i1 %exitcond.not, label %for.cond.cleanup, label %for.body, !dbg !37, !llvm.loop !38
}

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable
define dso_local void @skew(i32 noundef %n, ptr noundef captures(none) %a) local_unnamed_addr #0 !dbg !43 {
entry:
    #dbg_value(i32 %n, !53, !DIExpression(), !60)
    #dbg_value(ptr %a, !54, !DIExpression(), !60)
  %0 = zext i32 %n to i64
    #dbg_value(i32 1, !55, !DIExpression(), !61)
  %cmp27 = icmp sgt i32 %n, 1, !dbg !62
  br i1 %cmp27, label %for.cond1.preheader.lr.ph, label %for.cond.cleanup, !dbg !63

for.cond1.preheader.lr.ph:                        ; preds = %entry
  %sub = add nsw i32 %n, -1
  %wide.trip.count34 = zext nneg i32 %n to i64, !dbg !64
  %wide.trip.count = zext nneg i32 %sub to i64
  br label %for.cond1.preheader, !dbg !63

for.cond1.preheader:                              ; preds = %for.cond1.preheader.lr.ph, %for.cond.cleanup3
  %indvars.iv30 = phi i64 [ 1, %for.cond1.preheader.lr.ph ], [ %indvars.iv.next31, %for.cond.cleanup3 ]
    #dbg_value(i64 %indvars.iv30, !55, !DIExpression(), !61)
    #dbg_value(i32 0, !57, !DIExpression(), !65)
  %1 = add nsw i64 %indvars.iv30, -1
  %2 = mul nuw nsw i64 %1, %0
  %arrayidx = getelementptr inbounds double, ptr %a, i64 %2
  %3 = mul nuw nsw i64 %indvars.iv30, %0
  %arrayidx9 = getelementptr inbounds nuw double, ptr %a, i64 %3
  br label %for.body4, !dbg !66

for.cond.cleanup:                                 ; preds = %for.cond.cleanup3, %entry
  ret void, !dbg !67

for.cond.cleanup3:                                ; preds = %for.body4
  %indvars.iv.next31 = add nuw nsw i64 %indvars.iv30, 1, !dbg !68
    #dbg_value(i64 %indvars.iv.next31, !55, !DIExpression(), !61)
  %exitcond35.not = icmp eq i64 %indvars.iv.next31, %wide.trip.count34, !dbg !64
  br i1 %exitcond35.not, label %for.cond.cleanup, label %for.cond1.preheader, !dbg !69, !llvm.loop !70

for.body4:                                        ; preds = %for.cond1.preheader, %for.body4
  %indvars.iv = phi i64 [ 0, %for.cond1.preheader ], [ %indvars.iv.next, %for.body4 ]
    #dbg_value(i64 %indvars.iv, !57, !DIExpression(), !65)
  %indvars.iv.next = add nuw nsw i64 %indvars.iv, 1, !dbg !73
  %arrayidx7 = getelementptr inbounds nuw double, ptr %arrayidx, i64 %indvars.iv.next, !dbg !75
  %4 = load double, ptr %arrayidx7, align 8, !dbg !75, !tbaa !76
  %mul = fmul double %4, 5.000000e-01, !dbg !78
  %arrayidx11 = getelementptr inbounds nuw double, ptr %arrayidx9, i64 %indvars.iv, !dbg !79
  store double %mul, ptr %arrayidx11, align 8, !dbg !80, !tbaa !76
    #dbg_value(i64 %indvars.iv.next, !57, !DIExpression(), !65)
  %exitcond.not = icmp eq i64 %indvars.iv.next, %wide.trip.count, !dbg !81
  br i1 %exitcond.not, label %for.cond.cleanup3, label %for.body4, !dbg !82, !llvm.loop !83
}

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable
define dso_local void @saxpy(i64 noundef %n, float noundef %k, ptr noundef readonly captures(none) %x, ptr noundef captures(none) %y) local_unnamed_addr #0 !dbg !86 {
entry:
    #dbg_value(i64 %n, !92, !DIExpression(), !98)
    #dbg_value(float %k, !93, !DIExpression(), !98)
    #dbg_value(ptr %x, !94, !DIExpression(), !98)
    #dbg_value(ptr %y, !95, !DIExpression(), !98)
    #dbg_value(i64 0, !96, !DIExpression(), !99)
  %cmp5 = icmp sgt i64 %n, 0, !dbg !100
  br i1 %cmp5, label %for.body, label %for.cond.cleanup, !dbg !102

for.cond.cleanup:                                 ; preds = %for.body, %entry
  ret void, !dbg !103

for.body:                                         ; preds = %entry, %for.body
  %i.06 = phi i64 [ %inc, %for.body ], [ 0, %entry ]
    #dbg_value(i64 %i.06, !96, !DIExpression(), !99)
  %arrayidx = getelementptr inbounds nuw float, ptr %x, i64 %i.06, !dbg !104
  %0 = load float, ptr %arrayidx, align 4, !dbg !104, !tbaa !105
  %arrayidx1 = getelementptr inbounds nuw float, ptr %y, i64 %i.06, !dbg !107
  %1 = load float, ptr %arrayidx1, align 4, !dbg !108, !tbaa !105
  %2 = tail call float @llvm.fmuladd.f32(float %k, float %0, float %1), !dbg !109
  store float %2, ptr %arrayidx1, align 4, !dbg !110, !tbaa !105
  %inc = add nuw nsw i64 %i.06, 1, !dbg !111
    #dbg_value(i64 %inc, !96, !DIExpression(), !99)
  %exitcond.not = icmp eq i64 %inc, %n, !dbg !112
  br i1 %exitcond.not, label %for.cond.cleanup, label %for.body, !dbg !113, !llvm.loop !114
}

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.fmuladd.f32(float, float, float) #1

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7, !8}
!llvm.ident = !{!9}
!llvm.errno.tbaa = !{!10}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, producer: "Debian clang version 22.1.8 (1~deb12u1)", isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "loop.c", directory: ".", checksumkind: CSK_MD5, checksum: "ca1243e9672e4c04bdeecbe4ad0b85c9")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 8, !"PIC Level", i32 2}
!6 = !{i32 7, !"PIE Level", i32 2}
!7 = !{i32 7, !"uwtable", i32 2}
!8 = !{i32 7, !"debug-info-assignment-tracking", i1 true}
!9 = !{!"Debian clang version 22.1.8 (1~deb12u1)"}
!10 = !{!11, !11, i64 0}
!11 = !{!"int", !12, i64 0}
!12 = !{!"omnipotent char", !13, i64 0}
!13 = !{!"Simple C/C++ TBAA"}
!14 = distinct !DISubprogram(name: "shift", scope: !1, file: !1, line: 1, type: !15, scopeLine: 1, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !19, keyInstructions: true)
!15 = !DISubroutineType(types: !16)
!16 = !{null, !17, !18}
!17 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
!18 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !17, size: 64)
!19 = !{!20, !21, !22}
!20 = !DILocalVariable(name: "n", arg: 1, scope: !14, file: !1, line: 1, type: !17)
!21 = !DILocalVariable(name: "a", arg: 2, scope: !14, file: !1, line: 1, type: !18)
!22 = !DILocalVariable(name: "i", scope: !23, file: !1, line: 2, type: !17)
!23 = distinct !DILexicalBlock(scope: !14, file: !1, line: 2, column: 3)
!24 = !DILocation(line: 0, scope: !14)
!25 = !DILocation(line: 0, scope: !23)
!26 = !DILocation(line: 2, column: 22, scope: !27, atomGroup: 13, atomRank: 1)
!27 = distinct !DILexicalBlock(scope: !23, file: !1, line: 2, column: 3)
!28 = !DILocation(line: 2, column: 3, scope: !23, atomGroup: 14, atomRank: 1)
!29 = !DILocation(line: 4, column: 1, scope: !14, atomGroup: 7, atomRank: 1)
!30 = !DILocation(line: 3, column: 12, scope: !27)
!31 = !{!32, !32, i64 0}
!32 = !{!"long", !12, i64 0}
!33 = !DILocation(line: 3, column: 21, scope: !27, atomGroup: 4, atomRank: 2)
!34 = !DILocation(line: 3, column: 10, scope: !27, atomGroup: 4, atomRank: 1)
!35 = !DILocation(line: 2, column: 28, scope: !27, atomGroup: 5, atomRank: 2)
!36 = !DILocation(line: 2, column: 22, scope: !27, atomGroup: 2, atomRank: 1)
!37 = !DILocation(line: 2, column: 3, scope: !23, atomGroup: 3, atomRank: 1)
!38 = distinct !{!38, !39, !40, !41, !42}
!39 = !DILocation(line: 2, column: 3, scope: !23)
!40 = !DILocation(line: 3, column: 23, scope: !23)
!41 = !{!"llvm.loop.mustprogress"}
!42 = !{!"llvm.loop.unroll.disable"}
!43 = distinct !DISubprogram(name: "skew", scope: !1, file: !1, line: 6, type: !44, scopeLine: 6, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !52, keyInstructions: true)
!44 = !DISubroutineType(types: !45)
!45 = !{null, !46, !47}
!46 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!47 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !48, size: 64)
!48 = !DICompositeType(tag: DW_TAG_array_type, baseType: !49, elements: !50)
!49 = !DIBasicType(name: "double", size: 64, encoding: DW_ATE_float)
!50 = !{!51}
!51 = !DISubrange(count: -1)
!52 = !{!53, !54, !55, !57}
!53 = !DILocalVariable(name: "n", arg: 1, scope: !43, file: !1, line: 6, type: !46)
!54 = !DILocalVariable(name: "a", arg: 2, scope: !43, file: !1, line: 6, type: !47)
!55 = !DILocalVariable(name: "i", scope: !56, file: !1, line: 7, type: !46)
!56 = distinct !DILexicalBlock(scope: !43, file: !1, line: 7, column: 3)
!57 = !DILocalVariable(name: "j", scope: !58, file: !1, line: 8, type: !46)
!58 = distinct !DILexicalBlock(scope: !59, file: !1, line: 8, column: 5)
!59 = distinct !DILexicalBlock(scope: !56, file: !1, line: 7, column: 3)
!60 = !DILocation(line: 0, scope: !43)
!61 = !DILocation(line: 0, scope: !56)
!62 = !DILocation(line: 7, column: 21, scope: !59, atomGroup: 17, atomRank: 1)
!63 = !DILocation(line: 7, column: 3, scope: !56, atomGroup: 18, atomRank: 1)
!64 = !DILocation(line: 7, column: 21, scope: !59, atomGroup: 2, atomRank: 1)
!65 = !DILocation(line: 0, scope: !58)
!66 = !DILocation(line: 8, column: 5, scope: !58, atomGroup: 16, atomRank: 1)
!67 = !DILocation(line: 10, column: 1, scope: !43, atomGroup: 12, atomRank: 1)
!68 = !DILocation(line: 7, column: 27, scope: !59, atomGroup: 10, atomRank: 2)
!69 = !DILocation(line: 7, column: 3, scope: !56, atomGroup: 3, atomRank: 1)
!70 = distinct !{!70, !71, !72, !41, !42}
!71 = !DILocation(line: 7, column: 3, scope: !56)
!72 = !DILocation(line: 9, column: 35, scope: !56)
!73 = !DILocation(line: 9, column: 28, scope: !74)
!74 = distinct !DILexicalBlock(scope: !58, file: !1, line: 8, column: 5)
!75 = !DILocation(line: 9, column: 17, scope: !74)
!76 = !{!77, !77, i64 0}
!77 = !{!"double", !12, i64 0}
!78 = !DILocation(line: 9, column: 33, scope: !74, atomGroup: 7, atomRank: 2)
!79 = !DILocation(line: 9, column: 7, scope: !74)
!80 = !DILocation(line: 9, column: 15, scope: !74, atomGroup: 7, atomRank: 1)
!81 = !DILocation(line: 8, column: 23, scope: !74, atomGroup: 5, atomRank: 1)
!82 = !DILocation(line: 8, column: 5, scope: !58, atomGroup: 6, atomRank: 1)
!83 = distinct !{!83, !84, !85, !41, !42}
!84 = !DILocation(line: 8, column: 5, scope: !58)
!85 = !DILocation(line: 9, column: 35, scope: !58)
!86 = distinct !DISubprogram(name: "saxpy", scope: !1, file: !1, line: 12, type: !87, scopeLine: 12, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !91, keyInstructions: true)
!87 = !DISubroutineType(types: !88)
!88 = !{null, !17, !89, !90, !90}
!89 = !DIBasicType(name: "float", size: 32, encoding: DW_ATE_float)
!90 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !89, size: 64)
!91 = !{!92, !93, !94, !95, !96}
!92 = !DILocalVariable(name: "n", arg: 1, scope: !86, file: !1, line: 12, type: !17)
!93 = !DILocalVariable(name: "k", arg: 2, scope: !86, file: !1, line: 12, type: !89)
!94 = !DILocalVariable(name: "x", arg: 3, scope: !86, file: !1, line: 12, type: !90)
!95 = !DILocalVariable(name: "y", arg: 4, scope: !86, file: !1, line: 12, type: !90)
!96 = !DILocalVariable(name: "i", scope: !97, file: !1, line: 13, type: !17)
!97 = distinct !DILexicalBlock(scope: !86, file: !1, line: 13, column: 3)
!98 = !DILocation(line: 0, scope: !86)
!99 = !DILocation(line: 0, scope: !97)
!100 = !DILocation(line: 13, column: 22, scope: !101, atomGroup: 19, atomRank: 1)
!101 = distinct !DILexicalBlock(scope: !97, file: !1, line: 13, column: 3)
!102 = !DILocation(line: 13, column: 3, scope: !97, atomGroup: 20, atomRank: 1)
!103 = !DILocation(line: 15, column: 1, scope: !86, atomGroup: 7, atomRank: 1)
!104 = !DILocation(line: 14, column: 17, scope: !101)
!105 = !{!106, !106, i64 0}
!106 = !{!"float", !12, i64 0}
!107 = !DILocation(line: 14, column: 5, scope: !101)
!108 = !DILocation(line: 14, column: 10, scope: !101)
!109 = !DILocation(line: 14, column: 10, scope: !101, atomGroup: 4, atomRank: 2)
!110 = !DILocation(line: 14, column: 10, scope: !101, atomGroup: 4, atomRank: 1)
!111 = !DILocation(line: 13, column: 28, scope: !101, atomGroup: 5, atomRank: 2)
!112 = !DILocation(line: 13, column: 22, scope: !101, atomGroup: 2, atomRank: 1)
!113 = !DILocation(line: 13, column: 3, scope: !97, atomGroup: 3, atomRank: 1)
!114 = distinct !{!114, !115, !116, !41, !42}
!115 = !DILocation(line: 13, column: 3, scope: !97)
!116 = !DILocation(line: 14, column: 20, scope: !97)
