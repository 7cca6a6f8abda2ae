! Fortran. The comment before each directive has its verdict, and a part of what is said of it.
subroutine defaults(n, u, v, scale)
  implicit none
  integer :: n, i, j
  real(8) :: u(n, n), v(n, n), scale, t
  ! safe
  !$omp parallel do default(private) &
  ! A comment may stand between the lines.
  !$omp   shared(n, u, v, scale)
  do j = 1, n
    do i = 1, n
      t = scale * u(i, j)
      v(i, j) = t * t
    end do
  end do
  !$omp end parallel do
  ! race: reads `scale` before
  !$OMP PARALLEL DO DEFAULT(PRIVATE) SHARED(N, U, V)
  do j = 1, n
    do i = 1, n
      v(i, j) = scale * u(i, j)
    end do
  end do
  ! race: share `t`; private(t)
  !$omp parallel do collapse(2)
  do j = 1, n
    do i = 1, n
      t = u(i, j)
      v(i, j) = t * t
    end do
  end do
  ! safe
  !$omp parallel do collapse(2) private(t)
  do j = 1, n
    do i = 1, n
      t = u(i, j)
      v(i, j) = t * t
    end do
  end do
end subroutine

subroutine regions(n, a, b, total)
  implicit none
  integer :: n, i, step
  real(8) :: a(n), b(n), seen
  real(8), intent(inout) :: total
  !$omp parallel
  do step = 1, 10
    ! safe
    !$omp do
    do i = 2, n
      b(i) = a(i - 1)
    end do
    !$omp end do nowait
    !$omp barrier
    ! safe
    !$omp do
    do i = 1, n
      a(i) = b(i) + step
      !$omp atomic
      total = total + b(i)
    end do
  end do
  ! race: because of `nowait`
  !$omp do
  do i = 1, n
    a(i) = i
  end do
  !$omp end do nowait
  !$omp single
  seen = a(9)
  !$omp end single
  !$omp end parallel
  total = total + seen
end subroutine

subroutine concurrent(n, a)
  integer :: n, i, j, a(9, n)
  ! safe or unknown
  !$omp parallel do
  do i = 1, n
    do concurrent (j = 1:9)
      a(j, i) = j
    end do
  end do
end subroutine

subroutine blocks(n, a)
  implicit none
  integer :: n, i
  real(8) :: a(n), t, unused
  common /work/ unused, t
  ! unknown: cannot tell which memory
  !$omp parallel do private(t)
  do i = 1, n
    t = a(i)
    a(i) = t * t
  end do
  ! race
  !$omp parallel do
  do i = 1, n
    t = a(i)
    a(i) = t * t
  end do
end subroutine

program main
  implicit none
  integer :: i, j, n, last, total
  integer, allocatable :: a(:), grid(:, :), row(:)
  n = 100
  allocate(a(n), grid(n, n), row(4))
  ! safe
  !$omp parallel do
  do i = 1, n
    a(i) = i
  end do
  ! race: `a(i + 1)`
  !$omp parallel do
  do i = 1, n - 1
    a(i) = a(i + 1) + 1
  end do
  ! race: `last` is read after
  !$omp parallel do private(last)
  do i = 1, n
    last = a(i)
  end do
  ! unknown
  !$omp parallel do private(row)
  do j = 1, n
    do i = 1, 4
      row(i) = a(j) + i
    end do
    grid(1, j) = row(1) * row(4)
  end do
  total = 0
  ! safe
  !$omp parallel do reduction(+:total)
  do j = 1, n
    do i = 1, n
      total = total + grid(i, j)
    end do
  end do
  ! race
  !$omp parallel do
  do j = 2, n
    do i = 1, n
      grid(i, j) = grid(i, j - 1)
    end do
  end do
  ! race
  !$omp simd
  do i = 2, n
    a(i) = a(i - 1) + 1
  end do
  print *, last, total, a(7), grid(3, 3)
end program
