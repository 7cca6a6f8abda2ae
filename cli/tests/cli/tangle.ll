@total = global i64 0

declare void @opaque(ptr)
declare i64 @peek(ptr) nounwind willreturn memory(read)

define void @tangle(i64 %n, ptr %a, ptr %b, ptr %rows, ptr %port) {
entry:
  %slot = alloca i64
  store i64 1, ptr %slot
  store i64 0, ptr @total
  br label %outer

outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %outer.latch ]
  %row.at = getelementptr inbounds ptr, ptr %rows, i64 %i
  %row = load ptr, ptr %row.at
  br label %inner

inner:
  %j = phi i64 [ 0, %outer ], [ %j.next, %inner ]
  %sum = phi double [ 0.0, %outer ], [ %sum.next, %inner ]
  %j.next = add nsw i64 %j, 1
  %from = getelementptr inbounds double, ptr %a, i64 %j.next
  %x = load double, ptr %from
  %sum.next = fadd double %sum, %x
  %to = getelementptr inbounds double, ptr %row, i64 %j
  store double %x, ptr %to
  %back = getelementptr inbounds double, ptr %a, i64 %j
  store double %x, ptr %back
  %inner.more = icmp slt i64 %j.next, %n
  br i1 %inner.more, label %inner, label %outer.latch

outer.latch:
  call void @opaque(ptr %b)
  %seen = call i64 @peek(ptr %a)
  store double %sum.next, ptr %b
  %i.next = add nsw i64 %i, 1
  %outer.more = icmp slt i64 %i.next, %n
  br i1 %outer.more, label %outer, label %second

second:
  %k = phi i64 [ 0, %outer.latch ], [ %k.next, %second ]
  %step = load i64, ptr %slot
  %status = load volatile i64, ptr %port
  %old = atomicrmw add ptr @total, i64 %status seq_cst
  %a.k = getelementptr inbounds i64, ptr %a, i64 %k
  %b.k = getelementptr inbounds i64, ptr %b, i64 %k
  %y = load i64, ptr %a.k
  store i64 %y, ptr %b.k
  %k.next = add nsw i64 %k, %step
  %second.more = icmp slt i64 %k.next, %n
  br i1 %second.more, label %second, label %done

done:
  %last = load i64, ptr %b
  store i64 %last, ptr @total
  ret void
}
