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

; Under j == 0 || k == 0, two instances cannot both rise, or both fall, in j and in k.
;; 0 -> 0 output [< < =] [< < >] [< = *] [< > <] [< > =] [= < =] [= < >] [= = <]
;; loop 0: width 1, [0]*
;; loop 1: width 1, no interchange, [0]*
;; loop 2: width any, no interchange, [0]*
define void @two_faces(ptr %t) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i.latch ]
  br label %j
j:
  %j.n = phi i64 [ 0, %i ], [ %j.next, %j.latch ]
  br label %k
k:
  %k.n = phi i64 [ 0, %j ], [ %k.next, %k.latch ]
  %j.first = icmp eq i64 %j.n, 0
  %k.first = icmp eq i64 %k.n, 0
  %on.face = or i1 %j.first, %k.first
  br i1 %on.face, label %face, label %k.latch
face:
  store i32 0, ptr %t
  br label %k.latch
k.latch:
  %k.next = add nuw nsw i64 %k.n, 1
  %k.last = icmp eq i64 %k.next, 8
  br i1 %k.last, label %j.latch, label %k
j.latch:
  %j.next = add nuw nsw i64 %j.n, 1
  %j.last = icmp eq i64 %j.next, 8
  br i1 %j.last, label %i.latch, label %j
i.latch:
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 8
  br i1 %i.last, label %done, label %i
done:
  ret void
}
