! As in terms.c.
module state
  type cell
    integer :: tag
    real, allocatable :: v(:)
    real :: w(0:9)
  end type
  real, allocatable :: g(:, :)
  real :: h(-1:5, 7)
end module

subroutine explicit(b, ldb, c, n, first)
  integer :: ldb, n, first, i, j
  real :: b(ldb, *), c(first:n, 2:n), u(5, 9), x(9)
  common /work/ x, u
  do j = 2, n
    do i = 2, n - 1
      b(i, j) = 1 ! b(i, j)
      b(j - 1, i + 1) = 2 ! b(j - 1, i + 1)
      b(1, j) = 3 ! b(1, j)
      b(i, i) = 3 ! b(i, i)
      c(i, j) = 4 ! c(i, j)
      u(3, j + 1) = 5 ! u(3, j + 1)
      x(i) = 6 ! x(i)
    end do
  end do
end subroutine

program terms
  use state
  type(cell) :: cells(3)
  real :: b(9, 9), c(9, 9)
  allocate(g(0:8, 3:9), cells(2)%v(-2:9))
  call explicit(b, 9, c, 5, 0)
  call described(b(1:9:2, :), cells(2), 4)
contains
  subroutine described(a, p, n)
    real :: a(0:, :)
    type(cell) :: p
    integer :: n, i
    do i = 1, n
      a(i, 2) = 1 ! a(i, 2)
      g(3, i + 2) = 2 ! g(3, i + 2)
      p%v(i - 1) = 3 ! p%v(i - 1)
      p%w(i) = 4 ! p%w(i)
      h(i - 2, 2) = 5 ! h(i - 2, 2)
    end do
  end subroutine
end program
