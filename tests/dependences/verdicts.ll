; a[i] = a[i+1] reads ahead of its writes.
;; 0 -> 1 anti [1]
;; loop 0: width any, [0] [1]
define void @reads_ahead(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %ahead = add i64 %i.n, 1
  %from = getelementptr inbounds i32, ptr %a, i64 %ahead
  %x = load i32, ptr %from
  %to = getelementptr inbounds i32, ptr %a, i64 %i.n
  store i32 %x, ptr %to
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 20
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; a[i+3] = a[i]
;; 1 -> 0 flow [3]
;; loop 0: width 3, [0, 1]*
define void @writes_ahead(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %ahead = add i64 %i.n, 3
  %from = getelementptr inbounds i32, ptr %a, i64 %i.n
  %x = load i32, ptr %from
  %to = getelementptr inbounds i32, ptr %a, i64 %ahead
  store i32 %x, ptr %to
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 20
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; b[i] = a[i]; a[i+1] = 0 can be distributed, second statement first.
;; 2 -> 0 flow [1]
;; loop 0: width 1, [2] [0] [1]
define void @distributable(ptr noalias %a, ptr noalias %b) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %from = getelementptr inbounds i32, ptr %a, i64 %i.n
  %x = load i32, ptr %from
  %to = getelementptr inbounds i32, ptr %b, i64 %i.n
  store i32 %x, ptr %to
  %ahead = add i64 %i.n, 1
  %cell = getelementptr i32, ptr %a, i64 %ahead
  store i32 0, ptr %cell
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 20
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; a[i] = a[i-1] + 1 after its load has become a phi.
;; loop 0: width any, recurrence
define void @forwarded(ptr %a) {
entry:
  %first = load i32, ptr %a
  %ok = icmp ne ptr %a, null
  br i1 %ok, label %i, label %done
i:
  %i.n = phi i64 [ 1, %entry ], [ %i.next, %i ]
  %before = phi i32 [ %first, %entry ], [ %sum, %i ]
  %sum = add i32 %before, 1
  %to = getelementptr i32, ptr %a, i64 %i.n
  store i32 %sum, ptr %to
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 20
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; The same counter, started from an argument.
;; loop 0: width any, parallel
define void @counter(ptr %a, i32 %first) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 1, %entry ], [ %i.next, %i ]
  %before = phi i32 [ %first, %entry ], [ %sum, %i ]
  %sum = add i32 %before, 1
  %to = getelementptr i32, ptr %a, i64 %i.n
  store i32 %sum, ptr %to
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 20
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; a[i+1][j+1] = a[i][j]
;; 1 -> 0 flow [1 1]
;; loop 0: width 1, [0, 1]*
;; loop 1: width any, parallel, interchange, [0] [1]
define void @down_and_right(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i.latch ]
  br label %j
j:
  %j.n = phi i64 [ 0, %i ], [ %j.next, %j ]
  %row = mul i64 %i.n, 10
  %at = add i64 %row, %j.n
  %later = add i64 %at, 11
  %from = getelementptr inbounds i32, ptr %a, i64 %at
  %x = load i32, ptr %from
  %to = getelementptr inbounds i32, ptr %a, i64 %later
  store i32 %x, ptr %to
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

; The second loop reads behind the first.
;; 0 -> 1 flow []
;; loop 0: width any, parallel, fusion
;; loop 1: width any, parallel, [1] [2]
define void @fusable(ptr noalias %a, ptr noalias %b) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %cell = getelementptr i32, ptr %a, i64 %i.n
  store i32 0, ptr %cell
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 9
  br i1 %i.last, label %j, label %i
j:
  %j.n = phi i64 [ 0, %i ], [ %j.next, %j ]
  %at = add i64 %j.n, -1
  %from = getelementptr inbounds i32, ptr %a, i64 %at
  %x = load i32, ptr %from
  %to = getelementptr inbounds i32, ptr %b, i64 %j.n
  store i32 %x, ptr %to
  %j.next = add nuw nsw i64 %j.n, 1
  %j.last = icmp eq i64 %j.next, 9
  br i1 %j.last, label %done, label %j
done:
  ret void
}

; The second loop reads ahead of the first.
;; 0 -> 1 flow []
;; loop 0: width any, parallel, no fusion
;; loop 1: width any, parallel, [1] [2]
define void @not_fusable(ptr noalias %a, ptr noalias %b) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %cell = getelementptr i32, ptr %a, i64 %i.n
  store i32 0, ptr %cell
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 9
  br i1 %i.last, label %j, label %i
j:
  %j.n = phi i64 [ 0, %i ], [ %j.next, %j ]
  %at = add i64 %j.n, 1
  %from = getelementptr inbounds i32, ptr %a, i64 %at
  %x = load i32, ptr %from
  %to = getelementptr inbounds i32, ptr %b, i64 %j.n
  store i32 %x, ptr %to
  %j.next = add nuw nsw i64 %j.n, 1
  %j.last = icmp eq i64 %j.next, 9
  br i1 %j.last, label %done, label %j
done:
  ret void
}

; a[i+1][j-1] = a[i][j] for j from 20-i: equal iteration numbers, but an earlier j.
;; 1 -> 0 flow [1 =]
;; loop 0: width 1, [0, 1]*
;; loop 1: width any, parallel, no interchange, [0] [1]
define void @start_moves_back(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i.latch ]
  %start = sub i64 20, %i.n
  br label %j
j:
  %j.n = phi i64 [ %start, %i ], [ %j.next, %j ]
  %row = mul i64 %i.n, 40
  %at = add i64 %row, %j.n
  %later = add i64 %at, 39
  %from = getelementptr inbounds i32, ptr %a, i64 %at
  %x = load i32, ptr %from
  %to = getelementptr inbounds i32, ptr %a, i64 %later
  store i32 %x, ptr %to
  %j.next = add nuw nsw i64 %j.n, 1
  %j.last = icmp eq i64 %j.next, 30
  br i1 %j.last, label %i.latch, label %j
i.latch:
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 8
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; a[i+1][j+1] = a[i][j] for j from 2+i.
;; 1 -> 0 flow [1 =]
;; loop 0: width 1, [0, 1]*
;; loop 1: width any, parallel, interchange, [0] [1]
define void @start_moves_along(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i.latch ]
  %start = add i64 2, %i.n
  br label %j
j:
  %j.n = phi i64 [ %start, %i ], [ %j.next, %j ]
  %row = mul i64 %i.n, 40
  %at = add i64 %row, %j.n
  %later = add i64 %at, 41
  %from = getelementptr inbounds i32, ptr %a, i64 %at
  %x = load i32, ptr %from
  %to = getelementptr inbounds i32, ptr %a, i64 %later
  store i32 %x, ptr %to
  %j.next = add nuw nsw i64 %j.n, 1
  %j.last = icmp eq i64 %j.next, 30
  br i1 %j.last, label %i.latch, label %j
i.latch:
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 8
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; A pointer that counts is held to the same rule as an index.
;; 1 -> 0 flow [1 =]
;; loop 0: width 1, [0, 1]*
;; loop 1: width any, parallel, no interchange, [0] [1]
define void @pointer_moves_back(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i.latch ]
  %column = sub i64 20, %i.n
  %start = getelementptr inbounds i32, ptr %a, i64 %column
  %end = getelementptr inbounds i32, ptr %start, i64 8
  br label %j
j:
  %p = phi ptr [ %start, %i ], [ %p.next, %j ]
  %from = getelementptr inbounds [40 x i32], ptr %p, i64 %i.n
  %x = load i32, ptr %from
  %to = getelementptr inbounds i32, ptr %from, i64 39
  store i32 %x, ptr %to
  %p.next = getelementptr inbounds i32, ptr %p, i64 1
  %j.last = icmp eq ptr %p.next, %end
  br i1 %j.last, label %i.latch, label %j
i.latch:
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 20
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; So it may move along.
;; 1 -> 0 flow [1 =]
;; loop 0: width 1, [0, 1]*
;; loop 1: width any, parallel, interchange, [0] [1]
define void @pointer_moves_along(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i.latch ]
  %column = add i64 2, %i.n
  %start = getelementptr inbounds i32, ptr %a, i64 %column
  %end = getelementptr inbounds i32, ptr %start, i64 8
  br label %j
j:
  %p = phi ptr [ %start, %i ], [ %p.next, %j ]
  %from = getelementptr inbounds [40 x i32], ptr %p, i64 %i.n
  %x = load i32, ptr %from
  %to = getelementptr inbounds i32, ptr %from, i64 41
  store i32 %x, ptr %to
  %p.next = getelementptr inbounds i32, ptr %p, i64 1
  %j.last = icmp eq ptr %p.next, %end
  br i1 %j.last, label %i.latch, label %j
i.latch:
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 20
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; The same loops as in `fusable`, with a call between them that may not return.
;; 0 -> 1 flow []
;; loop 0: width any, parallel, no fusion
;; loop 1: width any, parallel, [1] [2]
define void @stop_between(ptr noalias %a, ptr noalias %b) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %cell = getelementptr i32, ptr %a, i64 %i.n
  store i32 0, ptr %cell
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 9
  br i1 %i.last, label %gap, label %i
gap:
  call void @may_stop()
  br label %j
j:
  %j.n = phi i64 [ 0, %gap ], [ %j.next, %j ]
  %at = add i64 %j.n, -1
  %from = getelementptr inbounds i32, ptr %a, i64 %at
  %x = load i32, ptr %from
  %to = getelementptr inbounds i32, ptr %b, i64 %j.n
  store i32 %x, ptr %to
  %j.next = add nuw nsw i64 %j.n, 1
  %j.last = icmp eq i64 %j.next, 9
  br i1 %j.last, label %done, label %j
done:
  ret void
}

declare void @may_stop() memory(none)
