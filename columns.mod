!mod$ v1 sum:d14607e89ea86061
module columns
contains
subroutine damp(n,x)
integer(4)::n
real(8)::x(1_8:int(n,kind=8))
end
subroutine callee_takes_a_column(m,n,lda,a)
integer(4)::m
integer(4)::n
integer(4)::lda
real(8)::a(1_8:int(lda,kind=8),1_8:*)
end
end
