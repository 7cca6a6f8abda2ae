; Two plain pointers.
;; 0 -> 1 anti [<]!0 [=]!0 may-alias
;; 1 -> 0 flow [<]!0 may-alias
;; !0 no-overlap: bytes [a, a + 4*n) and [b, b + 4*n) do not overlap
;; loop 0: width 1, any under checks, [0, 1]*
define void @two_pointers(ptr %a, ptr %b, i64 %n) {
entry:
  %ok = icmp sgt i64 %n, 0
  br i1 %ok, label %i, label %done
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %from = getelementptr inbounds i32, ptr %a, i64 %i.n
  %x = load i32, ptr %from
  %to = getelementptr inbounds i32, ptr %b, i64 %i.n
  store i32 %x, ptr %to
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, %n
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; a[i*s] = a[i*s]
;; 0 -> 1 anti [=] [<]!0 unvalidated-shape
;; 1 -> 0 flow [<]!0 unvalidated-shape
;; 1 -> 1 output [<]!0 unvalidated-shape
;; !0 nonzero-stride: s != 0
;; loop 0: width 1, any under checks, [0, 1]*
define void @stride(ptr %a, i64 %n, i64 %s) {
entry:
  %ok = icmp sgt i64 %n, 0
  br i1 %ok, label %i, label %done
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %at = mul nsw i64 %i.n, %s
  %from = getelementptr inbounds i32, ptr %a, i64 %at
  %x = load i32, ptr %from
  %to = getelementptr inbounds i32, ptr %a, i64 %at
  store i32 %x, ptr %to
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, %n
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; The same with no flags: neighbouring iterations still move by the stride.
;; 0 -> 1 anti [=] [<]!0!1 may-wrap
;; 1 -> 0 flow [<]!0!1 may-wrap
;; 1 -> 1 output [<]!0!1 may-wrap
;; !0 nonzero-stride: s != 0
;; !1 no-wrap: offsets from a stay within ±2^62 bytes
;; loop 0: width 1, any under checks, [0, 1]*
define void @stride_without_flags(ptr %a, i64 %n, i64 %s) {
entry:
  %ok = icmp sgt i64 %n, 0
  br i1 %ok, label %i, label %done
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %at = mul i64 %i.n, %s
  %from = getelementptr i32, ptr %a, i64 %at
  %x = load i32, ptr %from
  %to = getelementptr i32, ptr %a, i64 %at
  store i32 %x, ptr %to
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, %n
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; a[i*lda + j] for j < n.
;; 0 -> 0 output [< *]!0 unvalidated-shape
;; !0 in-bounds: n <= lda
;; loop 0: width 1, any under checks, [0]*
;; loop 1: width any, parallel, no interchange
define void @leading_dimension(ptr %a, i64 %m, i64 %n, i64 %lda) {
entry:
  %tall = icmp sgt i64 %m, 0
  %wide = icmp sgt i64 %n, 1
  %ok = and i1 %tall, %wide
  %less = add i64 %n, -1
  %more = add i64 %n, 1
  br i1 %ok, label %i, label %done
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i.latch ]
  br label %j
j:
  %j.n = phi i64 [ 0, %i ], [ %j.next, %j ]
  %row = mul nsw i64 %i.n, %lda
  %at = add nsw i64 %row, %j.n
  %to = getelementptr inbounds i32, ptr %a, i64 %at
  store i32 0, ptr %to
  %j.next = add nuw nsw i64 %j.n, 1
  %j.last = icmp eq i64 %j.next, %n
  br i1 %j.last, label %i.latch, label %j
i.latch:
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, %m
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; a[(unsigned)(i+2)] = a[i]
;; 0 -> 1 anti [4294967294+]!0 may-wrap
;; 1 -> 0 flow [2] may-wrap
;; 1 -> 1 output [4294967296+]!0 may-wrap
;; !0 no-wrap: n <= (2^32 - 2)
;; loop 0: width 2, [0, 1]*
define void @narrow_index(ptr %a, i64 %n) {
entry:
  %ok = icmp sgt i64 %n, 0
  br i1 %ok, label %i, label %done
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %ahead = add i64 %i.n, 2
  %narrow = and i64 %ahead, 4294967295
  %from = getelementptr inbounds i32, ptr %a, i64 %i.n
  %x = load i32, ptr %from
  %to = getelementptr inbounds i32, ptr %a, i64 %narrow
  store i32 %x, ptr %to
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, %n
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; a[i*s] = a[i+1]: only the store has a stride of its own, and a check keeps it apart from itself alone.
;; 0 -> 1 anti [1] [=] unvalidated-shape
;; 1 -> 0 flow [<] unvalidated-shape
;; 1 -> 1 output [<]!0 unvalidated-shape
;; !0 nonzero-stride: s != 0
;; loop 0: width 1, [0, 1]*
define void @mixed_strides(ptr %a, i64 %n, i64 %s) {
entry:
  %ok = icmp sgt i64 %n, 0
  br i1 %ok, label %i, label %done
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i ]
  %at = mul nsw i64 %i.n, %s
  %ahead = add nsw i64 %i.n, 1
  %from = getelementptr inbounds i32, ptr %a, i64 %ahead
  %x = load i32, ptr %from
  %to = getelementptr inbounds i32, ptr %a, i64 %at
  store i32 %x, ptr %to
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, %n
  br i1 %i.last, label %done, label %i
done:
  ret void
}
