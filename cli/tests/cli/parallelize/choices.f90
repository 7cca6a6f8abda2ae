! Each loop has the directive that `depan parallelize` gives it.
module fields
  implicit none
contains
  subroutine planes(n, u)
    integer, intent(in) :: n
    real(8), intent(out) :: u(n, n, 2)
    real(8) :: t
    integer :: i, j, k
    !$omp parallel do collapse(2) private(i, t) if(1.0 * n * n >= 3000)
    do k = 1, 2
      do j = 1, n
        do i = 1, n
          t = i - j
          u(i, j, k) = t * t + k
        end do
      end do
    end do
  end subroutine

  subroutine triangle(u, total)
    real(8), intent(in) :: u(:, :)
    integer, intent(out) :: total
    integer :: i, j
    total = 0
    !$omp parallel do private(i) reduction(+:total) schedule(dynamic, 8) if(1.0 * size(u, 2) * size(u, 2) >= 2000)
    do j = 1, size(u, 2)
      do i = 1, j
        total = total + int(u(i, j))**mod(i, 2)
      end do
    end do
  end subroutine
end module

program main
  use fields
  implicit none
  real(8), allocatable :: u(:, :, :)
  integer :: total
  allocate(u(300, 300, 2))
  call planes(300, u)
  call triangle(u(:, :, 2), total)
  print '(i0)', total
end program
