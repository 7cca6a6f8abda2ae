! Arrays that come with descriptors, and one of the highest rank.

! inner: vector parallel
subroutine assumed_shape(x, y)
  integer :: x(:), y(:), i
  do i = 1, size(x)
    x(i) = x(i) + y(i)
  end do
end subroutine

! inner: not-vector not-parallel
subroutine assumed_shape_recurrence(x)
  integer :: x(:), i
  do i = 2, size(x)
    x(i) = x(i) * x(i - 1) + 1
  end do
end subroutine

! inner: vector parallel
! outer: parallel
subroutine assumed_shape_matrix(m, n, x, y)
  integer :: m, n, x(:, :), y(:, :), i, j
  do j = 1, n
    do i = 1, m
      x(i, j) = x(i, j) + y(i, j)
    end do
  end do
end subroutine

! inner: vector parallel
! outer: not-parallel
subroutine assumed_shape_columns(m, n, x)
  integer :: m, n, x(:, :), i, j
  do j = 2, n
    do i = 1, m
      x(i, j) = x(i, j) + x(i, j - 1)
    end do
  end do
end subroutine

! inner: vector parallel
! outer: parallel
subroutine assumed_shape_cube(x)
  integer :: x(:, :, :), i, j, k
  do k = 1, size(x, 3)
    do j = 1, size(x, 2)
      do i = 1, size(x, 1)
        x(i, j, k) = 3 * x(i, j, k)
      end do
    end do
  end do
end subroutine

! inner: vector parallel
! outer: parallel
subroutine allocatables(m, n, x, y)
  integer :: m, n, i, j
  integer, allocatable :: x(:, :), y(:, :)
  do j = 1, n
    do i = 1, m
      x(i, j) = x(i, j) + y(i, j)
    end do
  end do
end subroutine

! inner: vector parallel
subroutine pointers(n, x, y)
  integer :: n, i
  integer, pointer :: x(:), y(:)
  do i = 1, n
    x(i) = x(i) + y(i)
  end do
end subroutine

! inner: vector parallel
subroutine rank_fifteen(x, n1, n2, n3, n4, n5, n6, n7, n8, n9, n10, n11, n12, n13, n14, n15)
  integer :: n1, n2, n3, n4, n5, n6, n7, n8, n9, n10, n11, n12, n13, n14, n15
  integer :: i1, i2, i3, i4, i5, i6, i7, i8, i9, i10, i11, i12, i13, i14, i15
  integer :: x(n1, n2, n3, n4, n5, n6, n7, n8, n9, n10, n11, n12, n13, n14, n15)
  do i15 = 1, n15; do i14 = 1, n14; do i13 = 1, n13; do i12 = 1, n12; do i11 = 1, n11
  do i10 = 1, n10; do i9 = 1, n9; do i8 = 1, n8; do i7 = 1, n7; do i6 = 1, n6
  do i5 = 1, n5; do i4 = 1, n4; do i3 = 1, n3; do i2 = 1, n2; do i1 = 1, n1
    x(i1, i2, i3, i4, i5, i6, i7, i8, i9, i10, i11, i12, i13, i14, i15) = i1 + i15
  end do; end do; end do; end do; end do
  end do; end do; end do; end do; end do
  end do; end do; end do; end do; end do
end subroutine
