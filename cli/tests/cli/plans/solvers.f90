! Explicit-shape arrays, work arrays and calls, as numerical codes have them.

! outer: parallel
subroutine several_nests(nx, ny, nz, u, r)
  integer :: nx, ny, nz, i, j, k
  real(8) :: u(nx, ny, nz), r(nx, ny, nz)
  do k = 2, nz - 1
    do j = 1, ny
      r(1, j, k) = 0
      r(nx, j, k) = 0
    end do
    do j = 2, ny - 1
      do i = 2, nx - 1
        r(i, j, k) = u(i, j, k - 1) + u(i, j, k + 1) + r(i, j - 1, k)
      end do
    end do
    do i = 1, nx
      r(i, 1, k) = r(i, ny - 1, k)
    end do
  end do
end subroutine

! outer: parallel
subroutine constant_last(nx, ny, u)
  integer :: nx, ny, i, j
  real(8) :: u(nx, ny, 3)
  do j = 1, ny
    do i = 1, nx
      u(i, j, 3) = u(i, j, 1) * u(i, j, 2)
    end do
  end do
end subroutine

! outer: parallel
subroutine lower_triangle(n, ldb, b)
  integer :: n, ldb, i, j
  real(8) :: b(ldb, *)
  do j = 1, n
    do i = j + 1, n
      b(i, j) = b(i, j) / b(j, j)
    end do
  end do
end subroutine

! outer: parallel private
subroutine smoother(n1, n2, n3, u, r)
  integer :: n1, n2, n3, i1, i2, i3
  real(8) :: u(n1, n2, n3), r(n1, n2, n3), s(1027), t(1027)
  do i3 = 2, n3 - 1
    do i2 = 2, n2 - 1
      do i1 = 1, n1
        s(i1) = r(i1, i2 - 1, i3) + r(i1, i2 + 1, i3)
        t(i1) = r(i1, i2, i3 - 1) + r(i1, i2, i3 + 1)
      end do
      do i1 = 2, n1 - 1
        u(i1, i2, i3) = u(i1, i2, i3) + s(i1) + t(i1 - 1) + t(i1 + 1)
      end do
    end do
  end do
end subroutine

subroutine add_multiple(n, factor, x, incx, y, incy)
  integer :: n, incx, incy, i, ix, iy
  real(8) :: factor, x(*), y(*)
  if (n <= 0) return
  if (incx == 1 .and. incy == 1) then
    do i = 1, n
      y(i) = y(i) + factor * x(i)
    end do
  else
    ix = 1
    iy = 1
    if (incx < 0) ix = (1 - n) * incx + 1
    if (incy < 0) iy = (1 - n) * incy + 1
    do i = 1, n
      y(iy) = y(iy) + factor * x(ix)
      ix = ix + incx
      iy = iy + incy
    end do
  end if
end subroutine

! outer: parallel checked
subroutine rank_one(m, n, x, y, a, lda)
  integer :: m, n, lda, j
  real(8) :: x(*), y(*), a(lda, *)
  do j = 1, n
    call add_multiple(m, y(j), x, 1, a(1, j), 1)
  end do
end subroutine

! outer: parallel checked
subroutine lower_update(n, x, a, lda)
  integer :: n, lda, j
  real(8) :: x(*), a(lda, *)
  do j = 1, n
    call add_multiple(j, x(j), x, 1, a(1, j), 1)
    call add_multiple(j, 2d0, x, 1, a(1, j), 1)
  end do
end subroutine

subroutine eliminate(c, r)
  integer :: i, p
  real(8) :: c(3, 3), r(3)
  do p = 1, 3
    do i = p + 1, 3
      r(i) = r(i) - r(p) * c(i, p) / c(p, p)
    end do
  end do
end subroutine

! outer: parallel
subroutine block_lines(nx, ny, u, rhs)
  integer :: nx, ny, i, j, m, n
  real(8) :: u(3, nx, ny), rhs(3, nx, ny), lhs(3, 3, 0:64)
  do j = 1, ny
    do i = 1, nx
      do n = 1, 3
        do m = 1, 3
          lhs(m, n, i) = u(m, i, j) * n
        end do
      end do
    end do
    do i = 1, nx
      call eliminate(lhs(1, 1, i), rhs(1, i, j))
    end do
  end do
end subroutine
