@g = global i64 0
@h = global i64 0
declare i32 @_setjmp(ptr)
declare i32 @set(ptr)

; if (i & 1) a[i+3] = 0; else x = a[i];
;; 0 -> 1 flow [3]
;; loop 0: width 3, [0] [1]
define void @two_arms(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %join ]
  %odd = call i1 @toss()
  br i1 %odd, label %write, label %read
write:
  %to.at = add nsw i64 %i.n, 3
  %to = getelementptr inbounds i64, ptr %a, i64 %to.at
  store i64 0, ptr %to
  br label %join
read:
  %from = getelementptr inbounds i64, ptr %a, i64 %i.n
  %x = load i64, ptr %from
  br label %join
join:
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 20
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; Its mirror image has the same width.
;; 0 -> 1 flow [3]
;; loop 0: width 3, [0] [1]
define void @two_arms_mirrored(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %join ]
  %odd = call i1 @toss()
  br i1 %odd, label %read, label %write
write:
  %to.at = add nsw i64 %i.n, 3
  %to = getelementptr inbounds i64, ptr %a, i64 %to.at
  store i64 0, ptr %to
  br label %join
read:
  %from = getelementptr inbounds i64, ptr %a, i64 %i.n
  %x = load i64, ptr %from
  br label %join
join:
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 20
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; Atomic loads of one address see its values in order.
;; 0 -> 0 input [<]
;; 0 -> 1 input [<] [=]
;; 1 -> 0 input [<]
;; 1 -> 1 input [<]
;; loop 0: width 1, [0, 1]*
define void @loads_of_one_counter() {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %x = load atomic i64, ptr @g monotonic, align 8
  %y = load atomic i64, ptr @g monotonic, align 8
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 20
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; Those of two addresses are free of each other.
;; 0 -> 0 input [<]
;; 1 -> 1 input [<]
;; loop 0: width any, [0]* [1]*
define void @loads_of_two_counters() {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %x = load atomic i64, ptr @g monotonic, align 8
  %y = load atomic i64, ptr @h monotonic, align 8
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 20
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; So are those that are only `unordered`.
;; loop 0: width any, parallel, [0] [1]
define void @unordered_loads() {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %x = load atomic i64, ptr @g unordered, align 8
  %y = load atomic i64, ptr @g unordered, align 8
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 20
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; Storing the value that invariant memory has is defined.
;; 0 -> 1 anti [<] [=]
;; 1 -> 0 flow [<]
;; 1 -> 1 output [<]
;; loop 0: width 1, [0, 1]*
define void @invariant_load_stored_back(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %x = load i64, ptr %a, !invariant.load !0
  store i64 %x, ptr %a
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 20
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; `setjmp` returns twice, whether or not it says so.
;; 0 -> 0 flow [] irreducible
;; 0 -> 0 anti [] irreducible
;; 0 -> 0 output [] irreducible
;; 0 -> 1 anti [] irreducible
;; 0 -> 1 output [] irreducible
;; 1 -> 0 flow [] irreducible
;; 1 -> 0 output [] irreducible
;; 1 -> 1 output [*] irreducible
;; loop 0: width 1, [1]*
define void @after_setjmp(ptr noalias %a) {
entry:
  %r = call i32 @_setjmp(ptr @g)
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %to = getelementptr inbounds i64, ptr %a, i64 %i.n
  store i64 0, ptr %to
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 20
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; Another function does not.
;; loop 0: width any, parallel
define void @after_another_call(ptr noalias %a) {
entry:
  %r = call i32 @set(ptr @g)
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %to = getelementptr inbounds i64, ptr %a, i64 %i.n
  store i64 0, ptr %to
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 20
  br i1 %i.last, label %done, label %i
done:
  ret void
}

declare i1 @toss() nounwind willreturn memory(none)
!0 = !{}

; post(i); while (!acknowledged(i)); may not be split, as the other thread answers only what was posted.
;; loop 0: width any, wait, [0, 1]*
;; loop 1: width any, unknown-trip-count, wait, no interchange, [1]*
define void @handshake(ptr noalias %posts, ptr noalias %acks) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i.latch ]
  %post = getelementptr inbounds i8, ptr %posts, i64 %i.n
  %ack = getelementptr inbounds i8, ptr %acks, i64 %i.n
  store atomic i8 1, ptr %post monotonic, align 1
  br label %spin
spin:
  %seen = load atomic i8, ptr %ack monotonic, align 1
  %waits = icmp eq i8 %seen, 0
  br i1 %waits, label %spin, label %i.latch
i.latch:
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 20
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; A search through plain memory waits for no one.
;; loop 0: width any, parallel, [0] [1]
;; loop 1: width any, unknown-trip-count, no interchange, [1]*
define void @search(ptr noalias %posts, ptr noalias %text) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i.latch ]
  %post = getelementptr inbounds i8, ptr %posts, i64 %i.n
  store atomic i8 1, ptr %post monotonic, align 1
  br label %scan
scan:
  %p = phi ptr [ %text, %i ], [ %p.next, %scan ]
  %seen = load i8, ptr %p
  %p.next = getelementptr inbounds i8, ptr %p, i64 1
  %goes.on = icmp ne i8 %seen, 0
  br i1 %goes.on, label %scan, label %i.latch
i.latch:
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 20
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; A loop that never ends would leave no time for a second.
;; 0 -> 0 output [<]
;; 1 -> 1 output [<]
;; loop 0: width any, unknown-trip-count, [0, 1]*
define void @forever() {
entry:
  br label %i
i:
  store i64 0, ptr @g
  store i64 0, ptr @h
  br label %i
}
