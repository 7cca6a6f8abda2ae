; A column-major 6 by 4 array; the row is a zero-extended counter, and countdowns end both loops.
;; 0 -> 1 anti [= =]
;; loop 0: width any, parallel, [0] [1]
;; loop 1: width any, parallel, interchange, [0] [1]
define void @column_major(ptr noalias %a) {
entry:
  br label %i
i:
  %row = phi i32 [ 1, %entry ], [ %row.next, %i.latch ]
  %rows.left = phi i64 [ 6, %entry ], [ %rows.fewer, %i.latch ]
  %wide = zext i32 %row to i64
  %top = getelementptr i16, ptr %a, i64 %wide
  br label %j
j:
  %column = phi i64 [ 1, %i ], [ %column.next, %j ]
  %columns.left = phi i64 [ 4, %i ], [ %columns.fewer, %j ]
  %biased = getelementptr [6 x i16], ptr %top, i64 %column
  %cell = getelementptr i8, ptr %biased, i64 -14
  %old = load i16, ptr %cell
  %new = shl i16 %old, 1
  store i16 %new, ptr %cell
  %column.next = add i64 %column, 1
  %columns.fewer = add i64 %columns.left, -1
  %more.columns = icmp ne i64 %columns.fewer, 0
  br i1 %more.columns, label %j, label %i.latch
i.latch:
  %row.next = add i32 %row, 1
  %rows.fewer = add i64 %rows.left, -1
  %more.rows = icmp ugt i64 %rows.left, 1
  br i1 %more.rows, label %i, label %done
done:
  ret void
}

; One row too many: the last cell of a column is the first of the next.
;; 0 -> 1 anti [6 -1] [= =]
;; 1 -> 0 flow [6 -1]
;; 1 -> 1 output [6 -1]
;; loop 0: width 6, [0, 1]*
;; loop 1: width any, parallel, no interchange, [0] [1]
define void @column_major_overrun(ptr noalias %a) {
entry:
  br label %i
i:
  %row = phi i32 [ 1, %entry ], [ %row.next, %i.latch ]
  %rows.left = phi i64 [ 7, %entry ], [ %rows.fewer, %i.latch ]
  %wide = zext i32 %row to i64
  %top = getelementptr i16, ptr %a, i64 %wide
  br label %j
j:
  %column = phi i64 [ 1, %i ], [ %column.next, %j ]
  %columns.left = phi i64 [ 4, %i ], [ %columns.fewer, %j ]
  %biased = getelementptr [6 x i16], ptr %top, i64 %column
  %cell = getelementptr i8, ptr %biased, i64 -14
  %old = load i16, ptr %cell
  %new = shl i16 %old, 1
  store i16 %new, ptr %cell
  %column.next = add i64 %column, 1
  %columns.fewer = add i64 %columns.left, -1
  %more.columns = icmp ne i64 %columns.fewer, 0
  br i1 %more.columns, label %j, label %i.latch
i.latch:
  %row.next = add i32 %row, 1
  %rows.fewer = add i64 %rows.left, -1
  %more.rows = icmp ugt i64 %rows.left, 1
  br i1 %more.rows, label %i, label %done
done:
  ret void
}

; a[i*n + j] with no flags at all: a finished row bounds n, so rows cannot meet by wrapping.
;; loop 0: width any, parallel
;; loop 1: width any, parallel, interchange
define void @rows_without_flags(ptr %a, i64 %m, i64 %n) {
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
  %row = mul i64 %i.n, %n
  %at = add i64 %row, %j.n
  %to = getelementptr i32, ptr %a, i64 %at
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

; The same with j <= n.
;; 0 -> 0 output [1 >] unvalidated-shape
;; loop 0: width 1, [0]*
;; loop 1: width any, parallel, no interchange
define void @rows_one_too_long(ptr %a, i64 %m, i64 %n) {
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
  %row = mul i64 %i.n, %n
  %at = add i64 %row, %j.n
  %to = getelementptr i32, ptr %a, i64 %at
  store i32 0, ptr %to
  %j.next = add nuw nsw i64 %j.n, 1
  %j.last = icmp eq i64 %j.next, %more
  br i1 %j.last, label %i.latch, label %j
i.latch:
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, %m
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; a[i+1][j] = a[i][j+1]
;; 1 -> 0 flow [1 -1]
;; loop 0: width 1, [0, 1]*
;; loop 1: width any, parallel, no interchange, [0] [1]
define void @diagonal_neighbour(ptr %a, i64 %m, i64 %n) {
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
  %row = mul i64 %i.n, %n
  %at = add i64 %row, %j.n
  %right = add i64 %at, 1
  %below = add i64 %at, %n
  %from = getelementptr i32, ptr %a, i64 %right
  %x = load i32, ptr %from
  %to = getelementptr i32, ptr %a, i64 %below
  store i32 %x, ptr %to
  %j.next = add nuw nsw i64 %j.n, 1
  %j.last = icmp eq i64 %j.next, %less
  br i1 %j.last, label %i.latch, label %j
i.latch:
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, %m
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; a[j][i] = a[i][j] for j < i.
;; loop 0: width any, parallel, [0] [1]
;; loop 1: width any, parallel, interchange, [0] [1]
define void @lower_to_upper(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i.latch ]
  %edge = add i64 %i.n, 1
  br label %j
j:
  %j.n = phi i64 [ 0, %i ], [ %j.next, %j ]
  %r = mul i64 %edge, 10
  %rc = add i64 %r, %j.n
  %c = mul i64 %j.n, 10
  %cr = add i64 %c, %edge
  %from = getelementptr inbounds i32, ptr %a, i64 %rc
  %x = load i32, ptr %from
  %to = getelementptr inbounds i32, ptr %a, i64 %cr
  store i32 %x, ptr %to
  %j.next = add nuw nsw i64 %j.n, 1
  %j.last = icmp eq i64 %j.next, %edge
  br i1 %j.last, label %i.latch, label %j
i.latch:
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 9
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; The same for j <= i, which takes in the diagonal.
;; 0 -> 1 anti [= =]
;; loop 0: width any, parallel, [0] [1]
;; loop 1: width any, parallel, interchange, [0] [1]
define void @lower_and_diagonal(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i.latch ]
  %edge = add i64 %i.n, 1
  br label %j
j:
  %j.n = phi i64 [ 0, %i ], [ %j.next, %j ]
  %r = mul i64 %i.n, 10
  %rc = add i64 %r, %j.n
  %c = mul i64 %j.n, 10
  %cr = add i64 %c, %i.n
  %from = getelementptr inbounds i32, ptr %a, i64 %rc
  %x = load i32, ptr %from
  %to = getelementptr inbounds i32, ptr %a, i64 %cr
  store i32 %x, ptr %to
  %j.next = add nuw nsw i64 %j.n, 1
  %j.last = icmp eq i64 %j.next, %edge
  br i1 %j.last, label %i.latch, label %j
i.latch:
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 9
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; a[i][j] through row pointers: exact within a row, unknown across rows.
;; 1 -> 2 anti [< *] may-alias
;; 2 -> 1 flow [< *] [= 2] may-alias
;; 2 -> 2 output [< *] may-alias
;; loop 0: width 1, [0] [1, 2]*
;; loop 1: width 2, no interchange, [1, 2]*
define void @row_pointers(ptr noalias %rows) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i.latch ]
  %slot = getelementptr ptr, ptr %rows, i64 %i.n
  %a = load ptr, ptr %slot
  br label %j
j:
  %j.n = phi i64 [ 0, %i ], [ %j.next, %j ]
  %ahead = add i64 %j.n, 2
  %from = getelementptr inbounds i32, ptr %a, i64 %j.n
  %x = load i32, ptr %from
  %to = getelementptr inbounds i32, ptr %a, i64 %ahead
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

; a[k++] in a nest, after k has been widened from 32 bits.
;; loop 0: width any, parallel
;; loop 1: width any, parallel, interchange
define void @running_index(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i.latch ]
  %k = phi i64 [ 0, %entry ], [ %k.next, %i.latch ]
  %high = shl i64 %k, 32
  %start = ashr exact i64 %high, 32
  br label %j
j:
  %j.n = phi i64 [ 0, %i ], [ %j.next, %j ]
  %at = phi i64 [ %start, %i ], [ %k.next, %j ]
  %k.next = add nsw i64 %at, 1
  %to = getelementptr i32, ptr %a, i64 %at
  store i32 0, ptr %to
  %j.next = add nuw nsw i64 %j.n, 1
  %j.last = icmp eq i64 %j.next, 10
  br i1 %j.last, label %i.latch, label %j
i.latch:
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 40
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; The same from 7 bits, which wrap.
;; 0 -> 0 output [12+ <] [13+ >]
;; loop 0: width 12, [0]*
;; loop 1: width any, parallel, no interchange
define void @running_index_that_wraps(ptr %a) {
entry:
  br label %i
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i.latch ]
  %k = phi i64 [ 0, %entry ], [ %k.next, %i.latch ]
  %high = shl i64 %k, 57
  %start = ashr exact i64 %high, 57
  br label %j
j:
  %j.n = phi i64 [ 0, %i ], [ %j.next, %j ]
  %at = phi i64 [ %start, %i ], [ %k.next, %j ]
  %k.next = add nsw i64 %at, 1
  %to = getelementptr i32, ptr %a, i64 %at
  store i32 0, ptr %to
  %j.next = add nuw nsw i64 %j.n, 1
  %j.last = icmp eq i64 %j.next, 10
  br i1 %j.last, label %i.latch, label %j
i.latch:
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, 40
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; a[j*n + i] with no flags: the top row is sure to be finished, which bounds n.
;; loop 0: width any, parallel
;; loop 1: width any, parallel, interchange
define void @down_columns(ptr %a, i64 %m, i64 %n) {
entry:
  %tall = icmp ugt i64 %m, 1
  %wide = icmp ugt i64 %n, 1
  %ok = and i1 %tall, %wide
  br i1 %ok, label %i, label %done
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i.latch ]
  br label %j
j:
  %j.n = phi i64 [ 0, %i ], [ %j.next, %j ]
  %row = mul i64 %j.n, %n
  %at = add i64 %row, %i.n
  %to = getelementptr i32, ptr %a, i64 %at
  store i32 0, ptr %to
  %j.next = add nuw nsw i64 %j.n, 1
  %j.last = icmp eq i64 %j.next, %m
  br i1 %j.last, label %i.latch, label %j
i.latch:
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, %n
  br i1 %i.last, label %done, label %i
done:
  ret void
}

; With a call that may not return, n can be 2^62, and a column is then one cell.
;; 0 -> 0 output [< <]!0 [4611686018427387904 =]!0 [< >]!0 [= <]!0 may-wrap
;; !0 no-wrap: offsets from a stay within ±2^62 bytes
;; loop 0: width 1, any under checks, call, [0]*
;; loop 1: width any, call, no interchange, [0]*
define void @down_columns_may_stop(ptr %a, i64 %m, i64 %n) {
entry:
  %tall = icmp ugt i64 %m, 1
  %wide = icmp ugt i64 %n, 1
  %ok = and i1 %tall, %wide
  br i1 %ok, label %i, label %done
i:
  %i.n = phi i64 [ 0, %entry ], [ %i.next, %i.latch ]
  br label %j
j:
  %j.n = phi i64 [ 0, %i ], [ %j.next, %j ]
  %row = mul i64 %j.n, %n
  %at = add i64 %row, %i.n
  %to = getelementptr i32, ptr %a, i64 %at
  store i32 0, ptr %to
  call void @may_stop()
  %j.next = add nuw nsw i64 %j.n, 1
  %j.last = icmp eq i64 %j.next, %m
  br i1 %j.last, label %i.latch, label %j
i.latch:
  %i.next = add nuw nsw i64 %i.n, 1
  %i.last = icmp eq i64 %i.next, %n
  br i1 %i.last, label %done, label %i
done:
  ret void
}

declare void @may_stop() memory(none)

declare i1 @skips()

; Rows that are far apart may meet round the address space, but neighbours cannot.
;; 0 -> 0 output [2+ *]!0 may-wrap
;; !0 no-wrap: offsets from a stay within ±2^62 bytes
;; loop 0: width 2, any under checks, call, [0]*
;; loop 1: width any, parallel, no interchange
define void @skipped_rows(ptr %a, i64 %m, i32 %rows, i32 %columns) {
entry:
  %ld = sext i32 %columns to i64
  %n = sext i32 %rows to i64
  %some = icmp sgt i64 %n, 1
  %fits = icmp sge i64 %ld, %n
  %ok = and i1 %some, %fits
  br i1 %ok, label %j, label %done
j:
  %j.n = phi i64 [ 0, %entry ], [ %j.next, %j.end ]
  %row = mul i64 %j.n, %ld
  %skip = call i1 @skips() memory(none)
  br i1 %skip, label %j.end, label %i
i:
  %i.n = phi i64 [ 0, %j ], [ %i.next, %i ]
  %at = add i64 %row, %i.n
  %to = getelementptr i32, ptr %a, i64 %at
  store i32 0, ptr %to
  %i.next = add nsw i64 %i.n, 1
  %i.more = icmp slt i64 %i.next, %n
  br i1 %i.more, label %i, label %j.end
j.end:
  %j.next = add nsw i64 %j.n, 1
  %j.more = icmp slt i64 %j.next, %m
  br i1 %j.more, label %j, label %done
done:
  ret void
}

; Near miss: the rows may be longer than their stride.
;; 0 -> 0 output [< *]!0!1 may-wrap
;; !0 in-bounds: rows <= columns
;; !1 no-wrap: offsets from a stay within ±2^62 bytes
;; loop 0: width 1, any under checks, call, [0]*
;; loop 1: width any, parallel, no interchange
define void @skipped_rows_that_overlap(ptr %a, i64 %m, i32 %rows, i32 %columns) {
entry:
  %ld = sext i32 %columns to i64
  %n = sext i32 %rows to i64
  %some = icmp sgt i64 %n, 1
  %fits = icmp sge i64 %ld, 1
  %ok = and i1 %some, %fits
  br i1 %ok, label %j, label %done
j:
  %j.n = phi i64 [ 0, %entry ], [ %j.next, %j.end ]
  %row = mul i64 %j.n, %ld
  %skip = call i1 @skips() memory(none)
  br i1 %skip, label %j.end, label %i
i:
  %i.n = phi i64 [ 0, %j ], [ %i.next, %i ]
  %at = add i64 %row, %i.n
  %to = getelementptr i32, ptr %a, i64 %at
  store i32 0, ptr %to
  %i.next = add nsw i64 %i.n, 1
  %i.more = icmp slt i64 %i.next, %n
  br i1 %i.more, label %i, label %j.end
j.end:
  %j.next = add nsw i64 %j.n, 1
  %j.more = icmp slt i64 %j.next, %m
  br i1 %j.more, label %j, label %done
done:
  ret void
}
