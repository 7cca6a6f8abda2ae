; i == 0 ? 0 : 3i is 3i.
;; loop 0: width any, parallel
define void @first_iteration_folded(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i.latch ]
  %first = icmp eq i64 %i.n, 0
  br i1 %first, label %i.latch, label %later
later:
  %product = mul nsw i64 %i.n, 3
  br label %i.latch
i.latch:
  %at = phi i64 [ 0, %i ], [ %product, %later ]
  %to = getelementptr inbounds i32, ptr %a, i64 %at
  store i32 0, ptr %to
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 9
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; i == 0 ? 3 : 3i is not.
;; 0 -> 0 output [<] non-affine
;; loop 0: width any, [0]*
define void @first_iteration_differs(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i.latch ]
  %first = icmp eq i64 %i.n, 0
  br i1 %first, label %i.latch, label %later
later:
  %product = mul nsw i64 %i.n, 3
  br label %i.latch
i.latch:
  %at = phi i64 [ 3, %i ], [ %product, %later ]
  %to = getelementptr inbounds i32, ptr %a, i64 %at
  store i32 0, ptr %to
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 9
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; The store runs once.
;; loop 0: width any, parallel
define void @last_iteration_only(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i.latch ]
  %taken = icmp ugt i64 %i.n, 7
  br i1 %taken, label %then, label %i.latch
then:
  store i32 0, ptr %a
  br label %i.latch
i.latch:
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 9
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; The store runs twice.
;; 0 -> 0 output [1]
;; loop 0: width any, [0]*
define void @last_two_iterations(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i.latch ]
  %taken = icmp ugt i64 %i.n, 6
  br i1 %taken, label %then, label %i.latch
then:
  store i32 0, ptr %a
  br label %i.latch
i.latch:
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 9
  br i1 %i.last, label %done, label %i
done:
  ret void
}
