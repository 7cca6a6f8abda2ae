; a[2i+1] = a[2i]
;; loop 0: width any, parallel, [0] [1]
define void @even_to_odd(ptr %a, i64 %n) {
entry:
  %ok = icmp sgt i64 %n, 0
  br i1 %ok, label %i, label %done
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %even = shl i64 %i.n, 1
  %odd = or i64 %even, 1
  %from = getelementptr inbounds i32, ptr %a, i64 %even
  %x = load i32, ptr %from
  %to = getelementptr inbounds i32, ptr %a, i64 %odd
  store i32 %x, ptr %to
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, %n
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; a[2i+2] = a[2i]
;; 1 -> 0 flow [1]
;; loop 0: width 1, [0, 1]*
define void @even_to_even(ptr %a, i64 %n) {
entry:
  %ok = icmp sgt i64 %n, 0
  br i1 %ok, label %i, label %done
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %even = shl i64 %i.n, 1
  %later = add i64 %even, 2
  %from = getelementptr inbounds i32, ptr %a, i64 %even
  %x = load i32, ptr %from
  %to = getelementptr inbounds i32, ptr %a, i64 %later
  store i32 %x, ptr %to
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, %n
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; a[i+n] = a[i] for i < n.
;; loop 0: width any, parallel, [0] [1]
define void @halves(ptr %a, i64 %n) {
entry:
  %ok = icmp sgt i64 %n, 0
  br i1 %ok, label %i, label %done
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %upper = add i64 %i.n, %n
  %from = getelementptr i32, ptr %a, i64 %i.n
  %x = load i32, ptr %from
  %to = getelementptr i32, ptr %a, i64 %upper
  store i32 %x, ptr %to
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, %n
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; a[i+n-1] = a[i]: the halves share one element.
;; 0 -> 1 anti [=]
;; 1 -> 0 flow [<]
;; loop 0: width 1, [0, 1]*
define void @halves_touching(ptr %a, i64 %n) {
entry:
  %ok = icmp sgt i64 %n, 0
  %less = add i64 %n, -1
  br i1 %ok, label %i, label %done
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %upper = add i64 %i.n, %less
  %from = getelementptr i32, ptr %a, i64 %i.n
  %x = load i32, ptr %from
  %to = getelementptr i32, ptr %a, i64 %upper
  store i32 %x, ptr %to
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, %n
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; Eight steps round a ring of eight.
;; loop 0: width any, parallel
define void @ring_once(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %slot = and i64 %i.n, 7
  %to = getelementptr i32, ptr %a, i64 %slot
  store i32 0, ptr %to
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 8
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; Nine steps round a ring of eight.
;; 0 -> 0 output [8]
;; loop 0: width any, [0]*
define void @ring_and_a_step(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %slot = and i64 %i.n, 7
  %to = getelementptr i32, ptr %a, i64 %slot
  store i32 0, ptr %to
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 9
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; Four steps of 2^62 bytes stay apart.
;; loop 0: width any, parallel
define void @quarter_turns(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %at = shl i64 %i.n, 62
  %even = icmp eq i64 %at, 0
  %len = select i1 %even, i64 1, i64 0
  %to = getelementptr i8, ptr %a, i64 %at
  call void @llvm.memset.p0.i64(ptr %to, i8 0, i64 %len, i1 false)
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 4
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; The fifth comes back to the first.
;; 0 -> 0 output [4] may-wrap
;; loop 0: width any, [0]*
define void @full_turn(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %at = shl i64 %i.n, 62
  %even = icmp eq i64 %at, 0
  %len = select i1 %even, i64 1, i64 0
  %to = getelementptr i8, ptr %a, i64 %at
  call void @llvm.memset.p0.i64(ptr %to, i8 0, i64 %len, i1 false)
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 5
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; Six bytes set in each record of six.
;; loop 0: width any, parallel
define void @records(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %to = getelementptr [6 x i8], ptr %a, i64 %i.n
  call void @llvm.memset.p0.i64(ptr %to, i8 0, i64 6, i1 false)
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 9
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; Seven bytes set in each record of six.
;; 0 -> 0 output [1]
;; loop 0: width any, [0]*
define void @records_overlapping(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %to = getelementptr [6 x i8], ptr %a, i64 %i.n
  call void @llvm.memset.p0.i64(ptr %to, i8 0, i64 7, i1 false)
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 9
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; a[i] = a[i == 0 ? 19 : i-1], with the index in a phi.
;; 0 -> 1 anti [19]
;; 1 -> 0 flow [1]
;; loop 0: width 1, [0, 1]*
define void @trailing_index(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %before = phi i64 [ 19, %entry ], [ %i.n, %i ]
  %from = getelementptr inbounds i32, ptr %a, i64 %before
  %x = load i32, ptr %from
  %to = getelementptr inbounds i32, ptr %a, i64 %i.n
  store i32 %x, ptr %to
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 20
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; A looked-up index is the same within an iteration only.
;; 1 -> 2 anti [<] non-affine
;; 2 -> 1 flow [<] non-affine
;; 2 -> 2 output [<] non-affine
;; loop 0: width 1, [0] [1, 2]*
define void @looked_up(ptr noalias %a, ptr noalias %keys) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %key = getelementptr i64, ptr %keys, i64 %i.n
  %k = load i64, ptr %key
  %beside = add nsw i64 %k, 1
  %from = getelementptr inbounds i32, ptr %a, i64 %k
  %x = load i32, ptr %from
  %to = getelementptr inbounds i32, ptr %a, i64 %beside
  store i32 %x, ptr %to
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 20
  br i1 %i.last, label %done, label %i
done:
  ret void
}

declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

; One scalable vector in each step.
;; loop 0: width any, parallel
define void @scalable(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %to = getelementptr <vscale x 4 x i32>, ptr %a, i64 %i.n
  store <vscale x 4 x i32> zeroinitializer, ptr %to
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 9
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; Steps of 16 bytes, which a scalable vector may exceed.
;; 0 -> 0 output [<]
;; loop 0: width any, [0]*
define void @scalable_overlapping(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %to = getelementptr <4 x i32>, ptr %a, i64 %i.n
  store <vscale x 4 x i32> zeroinitializer, ptr %to
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 9
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; A store through null cannot run.
;; loop 0: width any, parallel
define void @through_null() {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  store i32 0, ptr null
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 9
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; It can in another address space.
;; 0 -> 0 output [<]
;; loop 0: width any, [0]*
define void @through_other_null() {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  store i32 0, ptr addrspace(1) null
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 9
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; `a[8 * key + 1]` steps over `a[3..8]`, whatever the key is.
;; loop 0: width any, parallel, [0] [1] [2]
define void @looked_up_row_misses_the_columns(ptr noalias %a, ptr noalias %keys) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 3, %entry ], [ %i.next, %i ]
  %key = getelementptr i32, ptr %keys, i64 %i.n
  %narrow = load i32, ptr %key
  %row = sext i32 %narrow to i64
  %from = getelementptr inbounds [8 x i64], ptr %a, i64 %row, i64 1
  %x = load i64, ptr %from
  %to = getelementptr inbounds i64, ptr %a, i64 %i.n
  store i64 %x, ptr %to
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 9
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; One iteration more gets to `a[9]`.
;; 1 -> 2 anti [<] [=] non-affine
;; loop 0: width any, [0] [1] [2]
define void @looked_up_row_meets_a_column(ptr noalias %a, ptr noalias %keys) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 3, %entry ], [ %i.next, %i ]
  %key = getelementptr i32, ptr %keys, i64 %i.n
  %narrow = load i32, ptr %key
  %row = sext i32 %narrow to i64
  %from = getelementptr inbounds [8 x i64], ptr %a, i64 %row, i64 1
  %x = load i64, ptr %from
  %to = getelementptr inbounds i64, ptr %a, i64 %i.n
  store i64 %x, ptr %to
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 10
  br i1 %i.last, label %done, label %i
done:
  ret void
}
