! The same kinds of kernel as algebra.c, in column-major order. algebra_main.c runs them.
subroutine static_gemm(ni, nj, nk, c, a, b)
  real(8) :: c(nj, ni), a(nk, ni), b(nj, nk)
  do i = 1, ni
    do j = 1, nj
      c(j, i) = c(j, i) * 3
      do k = 1, nk
        c(j, i) = c(j, i) + a(k, i) * b(j, k)
      end do
    end do
  end do
end subroutine

subroutine static_elimination(n, a)
  real(8) :: a(n, n)
  do k = 1, n
    do j = k + 1, n
      a(j, k) = a(j, k) / a(k, k)
    end do
    do i = k + 1, n
      do j = k + 1, n
        a(j, i) = a(j, i) - a(k, i) * a(j, k)
      end do
    end do
  end do
end subroutine

subroutine static_cholesky(n, p, a)
  real(8) :: a(n, n), p(n), x
  do i = 1, n
    x = a(i, i)
    do j = 1, i - 1
      x = x - a(j, i) * a(j, i)
    end do
    p(i) = 1 / sqrt(x)
    do j = i + 1, n
      x = a(j, i)
      do k = 1, i - 1
        x = x - a(k, j) * a(k, i)
      end do
      a(i, j) = x * p(i)
    end do
  end do
end subroutine

subroutine static_triangular_product(n, a, b)
  real(8) :: a(n, n), b(n, n)
  do i = 2, n
    do j = 1, n
      do k = 1, i - 1
        b(j, i) = b(j, i) + a(k, i) * b(k, j)
      end do
    end do
  end do
end subroutine

subroutine static_sweeps(steps, n, x, b)
  integer :: steps, t
  real(8) :: x(n, n), b(n, n)
  do t = 1, steps
    do i = 1, n
      do j = 2, n
        x(j, i) = x(j, i) - x(j - 1, i) / b(j - 1, i)
      end do
    end do
    do i = 1, n
      x(n, i) = x(n, i) / b(n, i)
    end do
    do i = 1, n - 2
      do j = 1, n
        x(j, n - i) = x(j, n - i) - x(j, n - i - 1)
      end do
    end do
  end do
end subroutine

subroutine static_tensor(nr, nq, np, a, s, c)
  integer :: r, q, p
  real(8) :: a(np, nq, nr), s(np, nq, nr), c(np, np)
  do r = 1, nr
    do q = 1, nq
      do p = 1, np
        s(p, q, r) = 0
        do k = 1, np
          s(p, q, r) = s(p, q, r) + a(k, q, r) * c(p, k)
        end do
      end do
      do p = 1, np
        a(p, q, r) = s(p, q, r)
      end do
    end do
  end do
end subroutine

subroutine static_symmetric(m, n, d, c)
  real(8) :: d(m, n), c(m, m)
  do j1 = 1, m
    do j2 = j1, m
      c(j2, j1) = 0
      do i = 1, n
        c(j2, j1) = c(j2, j1) + d(j1, i) * d(j2, i)
      end do
      c(j1, j2) = c(j2, j1)
    end do
  end do
end subroutine

subroutine static_padded(n, a)
  real(8) :: a(0:n + 1, 0:n + 1)
  do j = 1, n
    do i = n, 1, -1
      a(i, j) = a(i + 1, j) + a(i, j - 1)
    end do
  end do
end subroutine
