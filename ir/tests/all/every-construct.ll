; One of each construct that the reader knows, from old and new versions of LLVM at once.
source_filename = "every.cpp"
target datalayout = "e-i64:64-n32:64"
module asm "nop"
module asm(target_features: "+a")
  "one"
  "two"

%node = type { %node*, [2 x i16] }
%"op}aque" = type opaque
$shared = comdat any

@table = internal global [2 x ptr] [ptr blockaddress(@flow, %jump), ptr @"gr\C3\B6\C3\9Fe"], comdat($shared)
@"größe" = global i64 ptrtoint (ptr getelementptr inbounds inrange(-8, 8) (i8, ptr @table, i64 8) to i64) #0
@resolved = ifunc void (), ptr @personality

declare !kcfi_type !0 fastcc i32 @personality(...) unnamed_addr #0

define i64 @values(i64, ptr noalias %p, <2 x double> %v) #0 section "s" prefix { i8 } { i8 1 } {
  add nuw nsw i64 %0, u0xFF
  %7 = or disjoint i64 %2, 255   ; a comment with } and "
  %"a b" = trunc nuw i64 %7 to i8 /* and { */
  %wide = add i128 18446744073709551616, 340282366920938463463374607431768211455
  %less = icmp samesign ult i8 %"a\20b", 255
  %real = sitofp nsz i8 %"a b" to float
  %sum = fadd fast float %real, f0x3F800000
  %max = call nnan float @llvm.maxnum.f32(float +inf, float +nan(0x1))
  %odd = fcmp uno double 0x1.fp+13, -1.5e-03
  %pick = select i1 %less, double -qnan, double 0x7FF0000000000000
  %lane = extractelement <2 x double> %v, i32 1
  %mixed = shufflevector <2 x double> %v, <2 x double> poison, <3 x i32> <i32 0, i32 1, i32 poison>
  %nulls = insertelement <2 x ptr> splat (ptr null), ptr %p, i64 0
  %byte = load b8, ptr %p
  %far = addrspacecast ptr %p to ptr addrspace(3)
  %address = ptrtoaddr ptr %p to i64
  %pair = insertvalue { ptr, <{ i8 }> } { ptr @table, <{ i8 }> <{ i8 0 }> }, i8 1, 1, 0
  %first = extractvalue { ptr, <{ i8 }> } %pair, 0
  %old = atomicrmw volatile elementwise fadd ptr %first, <2 x double> %v syncscope("agent") monotonic, align 16
  %swap = cmpxchg weak ptr %p, i64 0, i64 1 release acquire
  %seen = load atomic i64, ptr getelementptr (%node, ptr @table, i64 0, i32 1) unordered, align 8, !tbaa !0
  fence seq_cst
  %next = va_arg ptr %p, i64
  %new = teleport %node, ptr %p, i64 %next, !tbaa !0
  %frozen = freeze i64 %new
  ret i64 %frozen

  uselistorder ptr %p, { 1, 0 }
}

define void @flow(i32 %n, %node* %list) personality i8* bitcast (i32 (...)* @personality to i8*) {
entry:
  %slot = alloca i32, i8 1, align 4
  store i32 %n, i32* %slot
  switch i32 %n, label %jump [
    i32 0, label %"the loop"
    i32 1, label %"the loop"
  ]
"the loop":
  %i = phi i32 [ 0, %entry ], [ 0, %entry ], [ %step, %"the loop" ]
  %step = load i32, i32* %slot
  store i32 %i, i32* %slot
  br i1 undef, label %"the loop", label %jump, !llvm.loop !1
jump:
  %out = callbr i32 asm sideeffect "jmp ${1:l}", "=r,!i"() to label %throw [label %computed]
computed:
  indirectbr ptr blockaddress(@flow, %jump), [label %jump]
throw:
  invoke void dso_local_equivalent @flow(i32 %out, %node* null)
          to label %windows unwind label %pad
pad:
  %caught = landingpad { ptr, i32 }
          cleanup
          catch ptr null
          filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %caught
windows:
  invoke void @resolved() to label %future unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind label %cleanup
handler:
  %catch = catchpad within %switch [ptr null, i32 64]
  catchret from %catch to label %future
cleanup:
  %clean = cleanuppad within none []
  cleanupret from %clean unwind to caller
future:
  fork i32 %n, label %end
end:
  tail call void @llvm.trap()
  unreachable
}

attributes #0 = { nounwind memory(readwrite) "frame-pointer"="all" }

!llvm.errno.tbaa = !{!0}
!0 = !{!"int", !1, i64 -1, null, !{}, ptr @table, float 1.0}
!1 = distinct !{!1, !4000000000}
!4000000000 = !{!"llvm.loop.mustprogress"}

^0 = module: (path: "a).o", hash: (0, 0, 0, 0, 0))
^1 = flags: 8
