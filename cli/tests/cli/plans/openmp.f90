! The comments before a loop give its directives, or a part of the reason for none.

subroutine fill_column(n, column)
  integer :: n, k
  real :: column(n)
  do k = 1, n
    column(k) = k
  end do
end subroutine

subroutine temporaries(n, a, b)
  integer :: n, i, j
  real :: a(n), b(n, n), t, u, w(8), wide(n)
  real, save :: kept(100)
  ! parallel: !$omp parallel do private(t)
  ! simd: !$omp simd private(t)
  do i = 1, n
    t = 2 * a(i)
    a(i) = t * t
  end do
  ! parallel: !$omp parallel do private(j, w)
  ! simd: innermost
  named: do i = 1, n
    do j = 1, 8
      w(j) = a(i) * j
    end do
    a(i) = w(1) + w(8)
  end do named
  ! parallel: !$omp parallel do firstprivate(kept) lastprivate(kept)
  do i = 1, n
    kept(1) = a(i)
    kept(2) = i
    a(i) = kept(1) * kept(2)
  end do
  ! parallel: its size is not a constant
  do i = 1, n
    wide(1) = a(i)
    a(i) = wide(1) * wide(1)
  end do
  ! parallel: !$omp parallel do
  do i = 1, n
    call fill_column(n, b(1, i))
  end do
  ! parallel: !$omp parallel do
  do i = 1, n
    block
      real :: inner
      inner = a(i)
      a(i) = inner * inner
    end block
  end do
  associate (again => u)
    ! parallel: associated with another name
    do i = 1, n
      again = a(i)
      a(i) = u * u
    end do
  end associate
end subroutine

subroutine sums(n, k, total, result, maybe)
  integer :: n, k(n), i, total, result
  integer, optional :: maybe
  ! parallel: intent(inout)
  do i = 1, n
    if (k(i) > 0) total = total + k(i)
  end do
  result = 0
  ! parallel: !$omp parallel do reduction(+:result)
  do i = 1, n
    if (k(i) > 0) result = result + k(i)
  end do
  ! parallel: optional
  do i = 1, n
    if (present(maybe)) maybe = maybe + k(i)
  end do
end subroutine

subroutine headers(n, k)
  integer :: n, k(*), i, j
  ! parallel: may change what its header reads
  do i = 1, k(1)
    k(i) = 0
  end do
  ! parallel: !$omp parallel do
  do i = n, 1, -3
    k(i) = 0
  end do
  ! parallel: !$omp parallel do
  do 10 i = 1, n
    if (k(i) < 0) goto 10
    k(i) = 1
10 continue
  ! parallel: may overflow
  do i = -n, n, 100000000
    j = i
  end do
  ! parallel: may overflow
  do i = -2000000000, 2000000000, 1000
    j = i
  end do
  ! parallel: may overflow
  do 20 i = -2000000000, 2000000000, 100000000
    if (i > n) goto 20
    j = i
20 continue
  ! parallel: counted `do`
  k(1:n) = k(1:n) + 3
  !$omp simd
  ! parallel: has a directive already
  do i = 1, n
    k(i) = 0
  end do
end subroutine

subroutine histogram(n, k, last)
  integer :: n, k(n), counts(4), i, last
  counts = 0
  ! parallel: !$omp parallel do reduction(+:counts)
  do i = 1, n
    counts(iand(k(i), 3) + 1) = counts(iand(k(i), 3) + 1) + 1
  end do
  print *, counts
  ! parallel: intent(inout)
  do i = 1, n
    last = k(i)
    k(i) = last * last
  end do
  !$omp parallel private(last)
  last = 0
  ! parallel: another OpenMP construct
  do i = 1, n
    k(i) = 0
  end do
  !$omp end parallel
end subroutine

subroutine packed(n, shift, a)
  integer :: n, shift, i, k
  real :: a(*)
  intrinsic max, min
  k = 1
  ! parallel: !$omp parallel do linear(k:2)
  ! simd: No clause that both
  do i = 1, n
    a(k) = i
    k = k + 2
  end do
  k = 0
  ! parallel: !$omp parallel do reduction(max:k)
  do i = 1, n
    k = max(k, int(a(i)))
  end do
  shift = k
end subroutine

subroutine one_iteration(k)
  integer :: k(4), i, j
  ! parallel: No clause that both
  do i = 1, 1
    do j = 1, 4
      k(j) = i
    end do
  end do
  call fill_column(j, k)
end subroutine

pure subroutine clear(n, a)
  integer, intent(in) :: n
  real, intent(out) :: a(n)
  integer :: i
  ! parallel: a pure procedure
  do i = 1, n
    a(i) = 0
  end do
end subroutine
