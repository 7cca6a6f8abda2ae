; b[i] = p; p = a[i]: the store can wait for the load.
;; loop 0: width any, [1] [0]
define void @delayed_copy(ptr noalias %a, ptr noalias %b) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %p = phi i64 [ 0, %entry ], [ %x, %i ]
  %to = getelementptr inbounds i64, ptr %b, i64 %i.n
  store i64 %p, ptr %to
  %from = getelementptr inbounds i64, ptr %a, i64 %i.n
  %x = load i64, ptr %from
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 20
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; The same with arrays that may overlap.
;; 0 -> 1 flow [<]!0 [=]!0 may-alias
;; 1 -> 0 anti [<]!0 may-alias
;; !0 no-overlap: bytes [a, a + 160) and [b, b + 160) do not overlap
;; loop 0: width 1, any under checks, [0, 1]*
define void @delayed_copy_under_a_check(ptr %a, ptr %b) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %p = phi i64 [ 0, %entry ], [ %x, %i ]
  %to = getelementptr inbounds i64, ptr %b, i64 %i.n
  store i64 %p, ptr %to
  %from = getelementptr inbounds i64, ptr %a, i64 %i.n
  %x = load i64, ptr %from
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 20
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; a[i+2] = p; p = a[i]: the load must wait for the store too.
;; 0 -> 1 flow [2]
;; loop 0: width any, recurrence, [0, 1]*
define void @delay_line(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %p = phi i64 [ 0, %entry ], [ %x, %i ]
  %to.at = add nsw i64 %i.n, 2
  %to = getelementptr inbounds i64, ptr %a, i64 %to.at
  store i64 %p, ptr %to
  %from = getelementptr inbounds i64, ptr %a, i64 %i.n
  %x = load i64, ptr %from
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 20
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; a[i+4] = a[i] + p; p = b[i]: a cycle through memory, but not through the phi.
;; 1 -> 0 flow [4]
;; loop 0: width 4, [2] [0, 1]*
define void @delay_beside_a_cycle(ptr noalias %a, ptr noalias %b) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %p = phi i64 [ 0, %entry ], [ %x, %i ]
  %old = getelementptr inbounds i64, ptr %a, i64 %i.n
  %y = load i64, ptr %old
  %z = add i64 %y, %p
  %to.at = add nsw i64 %i.n, 4
  %to = getelementptr inbounds i64, ptr %a, i64 %to.at
  store i64 %z, ptr %to
  %from = getelementptr inbounds i64, ptr %b, i64 %i.n
  %x = load i64, ptr %from
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 20
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; if (p) a[i+1] = 0; p = a[i]: the cycle runs through a branch.
;; 0 -> 1 flow [1]
;; loop 0: width any, recurrence, [0, 1]*
define void @delay_decides_a_store(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %join ]
  %p = phi i64 [ 0, %entry ], [ %x, %join ]
  %set = icmp ne i64 %p, 0
  br i1 %set, label %then, label %join
then:
  %to.at = add nsw i64 %i.n, 1
  %to = getelementptr inbounds i64, ptr %a, i64 %to.at
  store i64 0, ptr %to
  br label %join
join:
  %from = getelementptr inbounds i64, ptr %a, i64 %i.n
  %x = load i64, ptr %from
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 20
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; A sum over a nest.
;; loop 0: width any, parallel
;; loop 1: width any, parallel, interchange
define i64 @sum_of_a_nest(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i.latch ]
  %s = phi i64 [ 0, %entry ], [ %sum, %i.latch ]
  br label %j
j:
  %j.n = phi i64 [ 0, %i ], [ %j.next, %j ]
  %t = phi i64 [ %s, %i ], [ %sum, %j ]
  %from = getelementptr inbounds [8 x i64], ptr %a, i64 %i.n, i64 %j.n
  %x = load i64, ptr %from
  %sum = add i64 %t, %x
  %j.next = add nuw nsw i64 %j.n, 1
  %j.last = icmp eq i64 %j.next, 8
  br i1 %j.last, label %i.latch, label %j
i.latch:
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 20
  br i1 %i.last, label %done, label %i
done:
  ret i64 %sum
}

; The same without its very last term.
;; loop 0: width any, recurrence
;; loop 1: width any, recurrence, no interchange
define i64 @sum_before_the_last_term(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i.latch ]
  %s = phi i64 [ 0, %entry ], [ %sum, %i.latch ]
  br label %j
j:
  %j.n = phi i64 [ 0, %i ], [ %j.next, %j ]
  %t = phi i64 [ %s, %i ], [ %sum, %j ]
  %from = getelementptr inbounds [8 x i64], ptr %a, i64 %i.n, i64 %j.n
  %x = load i64, ptr %from
  %sum = add i64 %t, %x
  %j.next = add nuw nsw i64 %j.n, 1
  %j.last = icmp eq i64 %j.next, 8
  br i1 %j.last, label %i.latch, label %j
i.latch:
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 20
  br i1 %i.last, label %done, label %i
done:
  ret i64 %t
}

; The same without the last term of each row, which one accumulator cannot leave out.
;; loop 0: width any, parallel
;; loop 1: width any, recurrence, no interchange
define i64 @sum_without_the_last_column(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i.latch ]
  %s = phi i64 [ 0, %entry ], [ %t, %i.latch ]
  br label %j
j:
  %j.n = phi i64 [ 0, %i ], [ %j.next, %j ]
  %t = phi i64 [ %s, %i ], [ %sum, %j ]
  %from = getelementptr inbounds [8 x i64], ptr %a, i64 %i.n, i64 %j.n
  %x = load i64, ptr %from
  %sum = add i64 %t, %x
  %j.next = add nuw nsw i64 %j.n, 1
  %j.last = icmp eq i64 %j.next, 8
  br i1 %j.last, label %i.latch, label %j
i.latch:
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 20
  br i1 %i.last, label %done, label %i
done:
  ret i64 %t
}

; Each inner iteration starts again from the outer sum, so only the last column counts.
;; loop 0: width any, parallel
;; loop 1: width any, parallel, no interchange
define i64 @sum_of_the_last_column(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i.latch ]
  %s = phi i64 [ 0, %entry ], [ %sum, %i.latch ]
  br label %j
j:
  %j.n = phi i64 [ 0, %i ], [ %j.next, %j ]
  %from = getelementptr inbounds [8 x i64], ptr %a, i64 %i.n, i64 %j.n
  %x = load i64, ptr %from
  %sum = add i64 %s, %x
  %j.next = add nuw nsw i64 %j.n, 1
  %j.last = icmp eq i64 %j.next, 8
  br i1 %j.last, label %i.latch, label %j
i.latch:
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 20
  br i1 %i.last, label %done, label %i
done:
  ret i64 %sum
}
