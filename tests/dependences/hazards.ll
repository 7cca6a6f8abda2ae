; Control flow and addresses that are easy to overlook.

; Which latch is taken decides the phi, so the load and the store are one cycle.
;; 0 -> 1 flow [1]
;; loop 0: width any, recurrence, [0, 1]*
define void @two_latches(ptr noalias %a, ptr noalias %b) {
e:
  br label %l
l:
  %i = phi i64 [ 0, %e ], [ %n, %l1 ], [ %n, %l2 ]
  %f = phi i32 [ 0, %e ], [ 1, %l1 ], [ 0, %l2 ]
  %n = add nuw nsw i64 %i, 1
  %c = icmp ult i64 %i, 100
  br i1 %c, label %body, label %x
body:
  %p = getelementptr inbounds i32, ptr %b, i64 %n
  store i32 %f, ptr %p
  %q = getelementptr inbounds i32, ptr %b, i64 %i
  %v = load i32, ptr %q
  %t = icmp eq i32 %v, 0
  br i1 %t, label %l1, label %l2
l1:
  br label %l
l2:
  br label %l
x:
  ret void
}

; Addresses in two address spaces cannot be compared, so there is no check.
;; 0 -> 1 anti [<] [=] may-alias
;; 1 -> 0 flow [<] may-alias
;; loop 0: width 1, [0, 1]*
define void @two_address_spaces(ptr addrspace(3) %s) {
e:
  %g = addrspacecast ptr addrspace(3) %s to ptr
  br label %l
l:
  %i = phi i32 [ 0, %e ], [ %n, %l ]
  %n = add nuw nsw i32 %i, 1
  %p = getelementptr inbounds i32, ptr addrspace(3) %s, i32 %i
  %v = load i32, ptr addrspace(3) %p
  %q = getelementptr inbounds i32, ptr %g, i32 %n
  store i32 %v, ptr %q
  %c = icmp ult i32 %n, 100
  br i1 %c, label %l, label %x
x:
  ret void
}

; The loop runs again when setjmp returns a second time.
;; 0 -> 0 flow [] irreducible
;; 0 -> 0 anti [] irreducible
;; 0 -> 0 output [] irreducible
;; 0 -> 1 anti [] irreducible
;; 0 -> 1 output [] irreducible
;; 0 -> 2 flow [] irreducible
;; 0 -> 2 anti [] irreducible
;; 0 -> 2 output [] irreducible
;; 1 -> 0 flow [] irreducible
;; 1 -> 0 output [] irreducible
;; 1 -> 1 output [*] irreducible
;; 1 -> 2 flow [] irreducible
;; 1 -> 2 output [] irreducible
;; 2 -> 0 flow [] irreducible
;; 2 -> 0 anti [] irreducible
;; 2 -> 0 output [] irreducible
;; 2 -> 1 anti [] irreducible
;; 2 -> 1 output [] irreducible
;; 2 -> 2 flow [] irreducible
;; 2 -> 2 anti [] irreducible
;; 2 -> 2 output [] irreducible
;; loop 0: width 1, [1]*
define void @after_setjmp(ptr %a, ptr %buf) {
e:
  %r = call i32 @setjmp(ptr %buf) returns_twice
  br label %l
l:
  %i = phi i64 [ 0, %e ], [ %n, %l ]
  %n = add nuw nsw i64 %i, 1
  %q = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 0, ptr %q
  %c = icmp ult i64 %n, 100
  br i1 %c, label %l, label %x
x:
  call void @longjmp(ptr %buf, i32 1)
  ret void
}

; The second loop uses a value that the first has only in its last iteration.
;; loop 0: width any, parallel, no fusion, [0] [1]
;; loop 1: width any, parallel, interchange
;; loop 2: width any, parallel
define void @uses_last_inner_value(ptr noalias %a, ptr noalias %b, ptr noalias %c) {
e:
  br label %o
o:
  %i = phi i64 [ 0, %e ], [ %in, %ol ]
  %p = getelementptr inbounds i64, ptr %a, i64 %i
  %v = load i64, ptr %p
  br label %l
l:
  %j = phi i64 [ 0, %o ], [ %jn, %l ]
  %t = add i64 %v, %j
  %q = getelementptr inbounds [10 x i64], ptr %b, i64 %i, i64 %j
  store i64 %t, ptr %q
  %jn = add nuw nsw i64 %j, 1
  %cj = icmp ult i64 %jn, 10
  br i1 %cj, label %l, label %ol
ol:
  %in = add nuw nsw i64 %i, 1
  %ci = icmp ult i64 %in, 100
  br i1 %ci, label %o, label %m
m:
  br label %s
s:
  %k = phi i64 [ 0, %m ], [ %kn, %s ]
  %r = getelementptr inbounds i64, ptr %c, i64 %k
  store i64 %t, ptr %r
  %kn = add nuw nsw i64 %k, 1
  %ck = icmp ult i64 %kn, 100
  br i1 %ck, label %s, label %x
x:
  ret void
}

; No store may move across a call that may unwind.
;; 2 -> 2 flow [<] call
;; 2 -> 2 anti [<] call
;; 2 -> 2 output [<] call
;; loop 0: width any, call, [0, 1, 2]*
define void @call_that_may_unwind(ptr noalias %a, ptr noalias %b) {
e:
  br label %l
l:
  %i = phi i64 [ 0, %e ], [ %n, %l ]
  %n = add nuw nsw i64 %i, 1
  %p = getelementptr inbounds i64, ptr %a, i64 %i
  store i64 1, ptr %p
  %q = getelementptr inbounds i64, ptr %b, i64 %i
  %v = load i64, ptr %q
  call void @maythrow(i64 %v)
  %c = icmp ult i64 %n, 100
  br i1 %c, label %l, label %x
x:
  ret void
}

declare i32 @setjmp(ptr) returns_twice
declare void @longjmp(ptr,i32)
declare void @maythrow(i64)
