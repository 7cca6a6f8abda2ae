! An explicit scheme for a compressible gas on a staggered grid with a halo, in the style of hydrodynamics codes in Fortran 90.
! A loop marked `parallel` is one that its author would give a directive.
module mesh
  implicit none
  type fields
    real(8), dimension(:, :), allocatable :: density, energy, pressure, sound, vx, flux
    real(8), dimension(:), allocatable :: width, edge
  end type
  type piece
    type(fields) :: field
    integer :: left, right, bottom, top
  end type
  type domain
    type(piece), allocatable :: pieces(:)
    real(8), allocatable :: outbox(:)
  end type
  type(domain) :: world
  integer :: piece_count = 2
contains
  subroutine build(p, cells)
    integer :: p, cells, j, k
    world%pieces(p)%left = 1
    world%pieces(p)%right = cells
    world%pieces(p)%bottom = 1
    world%pieces(p)%top = cells + p
    allocate(world%pieces(p)%field%density(-1:cells + 2, -1:cells + p + 2))
    allocate(world%pieces(p)%field%energy, world%pieces(p)%field%pressure, mold=world%pieces(p)%field%density)
    allocate(world%pieces(p)%field%sound, mold=world%pieces(p)%field%density)
    allocate(world%pieces(p)%field%vx(-1:cells + 3, -1:cells + p + 3), world%pieces(p)%field%flux(-1:cells + 3, -1:cells + p + 2))
    allocate(world%pieces(p)%field%width(-1:cells + 2), world%pieces(p)%field%edge(-1:cells + 3))
    do k = world%pieces(p)%bottom - 2, world%pieces(p)%top + 2 ! parallel
      do j = world%pieces(p)%left - 2, world%pieces(p)%right + 2
        world%pieces(p)%field%density(j, k) = 1 + mod(j + 2 * k + 9, 5)
        world%pieces(p)%field%energy(j, k) = 2.5d0
        world%pieces(p)%field%pressure(j, k) = 0
        world%pieces(p)%field%sound(j, k) = 1
      end do
    end do
    do j = world%pieces(p)%left - 2, world%pieces(p)%right + 3 ! parallel
      world%pieces(p)%field%edge(j) = 0.1d0 * j
    end do
    world%pieces(p)%field%width = 0.1d0
    world%pieces(p)%field%vx = 0
    world%pieces(p)%field%flux = 0
  end subroutine
end module

module kernels
  implicit none
  integer, parameter :: outside = -1
contains
  subroutine gas_law(x0, x1, y0, y1, density, energy, pressure, sound)
    integer :: x0, x1, y0, y1, j, k
    real(8), dimension(x0 - 2:x1 + 2, y0 - 2:y1 + 2) :: density, energy, pressure, sound
    real(8) :: volume, squared
    do k = y0, y1 ! parallel
      do j = x0, x1
        volume = 1 / density(j, k)
        pressure(j, k) = 0.4d0 * density(j, k) * energy(j, k)
        squared = 1.4d0 * volume * pressure(j, k)
        sound(j, k) = sqrt(squared)
      end do
    end do
  end subroutine

  subroutine push(x0, x1, y0, y1, dt, density, pressure, vx)
    integer :: x0, x1, y0, y1, j, k
    real(8), dimension(x0 - 2:x1 + 2, y0 - 2:y1 + 2) :: density, pressure
    real(8) :: vx(x0 - 2:x1 + 3, y0 - 2:y1 + 3), dt, per_mass
    do k = y0, y1 + 1 ! parallel
      do j = x0, x1 + 1
        per_mass = dt / (density(j - 1, k - 1) + density(j, k - 1) + density(j, k) + density(j - 1, k))
        vx(j, k) = vx(j, k) - per_mass * (pressure(j, k) - pressure(j - 1, k))
      end do
    end do
  end subroutine

  subroutine time_step(x0, x1, y0, y1, width, sound, vx, least)
    integer :: x0, x1, y0, y1, j, k
    real(8) :: width(x0 - 2:x1 + 2), sound(x0 - 2:x1 + 2, y0 - 2:y1 + 2), vx(x0 - 2:x1 + 3, y0 - 2:y1 + 3)
    real(8) :: least, spread, by_sound, by_spread
    least = 1d21
    do k = y0, y1 ! parallel with reassociation
      do j = x0, x1
        by_sound = 0.7d0 * width(j) / max(sound(j, k), 1d-16)
        spread = vx(j + 1, k) - vx(j, k)
        if (spread < -1d-16) then
          by_spread = -0.5d0 / spread
        else
          by_spread = 1d21
        end if
        least = min(least, by_sound, by_spread)
      end do
    end do
  end subroutine

  subroutine advect(x0, x1, y0, y1, dt, width, vx, flux, density)
    integer :: x0, x1, y0, y1, j, k, donor, upwind
    real(8) :: width(x0 - 2:x1 + 2), vx(x0 - 2:x1 + 3, y0 - 2:y1 + 3), flux(x0 - 2:x1 + 3, y0 - 2:y1 + 2)
    real(8) :: density(x0 - 2:x1 + 2, y0 - 2:y1 + 2), dt, slope
    do k = y0, y1 ! parallel
      do j = x0, x1 + 2
        if (vx(j, k) > 0) then
          donor = j - 1
          upwind = j - 2
        else
          donor = j
          upwind = min(j + 1, x1 + 2)
        end if
        slope = density(donor, k) - density(upwind, k)
        flux(j, k) = dt * vx(j, k) * (density(donor, k) + sign(min(abs(slope), 0.1d0), slope)) / width(donor)
      end do
    end do
    do k = y0, y1 ! parallel
      do j = x0, x1
        density(j, k) = density(j, k) + flux(j, k) - flux(j + 1, k)
      end do
    end do
  end subroutine

  subroutine reflect(x0, x1, y0, y1, depth, neighbours, density, vx)
    integer :: x0, x1, y0, y1, depth, neighbours(4), j, k
    real(8) :: density(x0 - 2:x1 + 2, y0 - 2:y1 + 2), vx(x0 - 2:x1 + 3, y0 - 2:y1 + 3)
    if (neighbours(1) == outside) then
      do j = x0 - depth, x1 + depth ! parallel
        do k = 1, depth
          density(j, 1 - k) = density(j, 0 + k)
        end do
      end do
      do j = x0 - depth, x1 + 1 + depth ! parallel
        do k = 1, depth
          vx(j, y1 + 1 + k) = vx(j, y1 + 1 - k)
        end do
      end do
    end if
    if (neighbours(2) == outside) then
      do k = y0 - depth, y1 + depth ! parallel
        do j = 1, depth
          density(1 - j, k) = density(0 + j, k)
        end do
      end do
      do k = y0 - depth, y1 + 1 + depth ! parallel
        do j = 1, depth
          vx(x1 + 1 + j, k) = -vx(x1 + 1 - j, k)
        end do
      end do
    end if
  end subroutine

  subroutine borrow(x0, x1, y0, y1, depth, density, other_x0, other_x1, other_y0, other_y1, other)
    integer :: x0, x1, y0, y1, depth, other_x0, other_x1, other_y0, other_y1, j, k
    real(8) :: density(x0 - 2:x1 + 2, y0 - 2:y1 + 2), other(other_x0 - 2:other_x1 + 2, other_y0 - 2:other_y1 + 2)
    do k = y0 - depth, y1 + depth ! parallel
      do j = 1, depth
        density(x0 - j, k) = other(other_x1 + 1 - j, k)
      end do
    end do
  end subroutine

  subroutine pack_left(x0, y0, y1, depth, offset, field, outbox)
    integer :: x0, y0, y1, depth, offset, j, k, at, extra
    real(8) :: field(-1:, -1:), outbox(:)
    extra = 0
    if (offset > 0) extra = 1
    do k = y0 - depth, y1 + extra + depth ! parallel
      do j = 1, depth
        at = offset + j + (k + depth - 1) * depth
        outbox(at) = field(x0 + extra - 1 + j, k)
      end do
    end do
  end subroutine

  subroutine unpack_top(x0, x1, y1, depth, offset, field, inbox)
    integer :: x0, x1, y1, depth, offset, j, k, at
    real(8) :: field(-1:, -1:), inbox(:)
    do k = 1, depth
      do j = x0 - depth, x1 + depth ! parallel
        at = offset + k + (j + depth - 1) * depth
        field(j, y1 + k) = inbox(at)
      end do
    end do
  end subroutine

  subroutine totals(x0, x1, y0, y1, density, vx, mass, motion)
    integer :: x0, x1, y0, y1, j, k, near
    real(8) :: density(x0 - 2:x1 + 2, y0 - 2:y1 + 2), vx(x0 - 2:x1 + 3, y0 - 2:y1 + 3), mass, motion, squared
    mass = 0
    motion = 0
    do k = y0, y1 ! parallel with reassociation
      do j = x0, x1
        squared = 0
        do near = j, j + 1
          squared = squared + 0.5d0 * vx(near, k)**2
        end do
        mass = mass + density(j, k)
        motion = motion + density(j, k) * squared
      end do
    end do
  end subroutine

  subroutine damp(column, factor)
    real(8), intent(inout) :: column(:)
    real(8), intent(in) :: factor
    integer :: i
    do i = 1, size(column)
      column(i) = factor * column(i)
    end do
  end subroutine

  subroutine columns(m, n, a, b, lows)
    integer :: m, n, j
    real(8) :: a(m, n), b(m, n), lows(n), work(8)
    do j = 1, n ! parallel
      b(:, j) = a(:, j)
    end do
    do j = 1, n ! parallel
      call damp(b(:, j), 0.5d0)
    end do
    do j = 1, n ! parallel
      work = a(1:8, j) - b(2:9, j)
      lows(j) = minval(work) + dot_product(a(:, j), b(:, j)) + sum(b(:, j)) + norm2(a(:, j))
    end do
    do j = 1, n ! parallel
      b(2:m, j) = b(1:m - 1, j) + mod(a(1, j), 3d0)
    end do
  end subroutine

  subroutine relax(old, new)
    real(8), intent(in) :: old(:, :)
    real(8), intent(out) :: new(:, :)
    integer :: i, j
    new = old
    do j = 2, size(new, 2) - 1 ! parallel
      do i = 2, size(new, 1) - 1
        new(i, j) = 0.25d0 * (old(i - 1, j) + old(i + 1, j) + old(i, j - 1) + old(i, j + 1))
      end do
    end do
  end subroutine
end module

program shock
  use mesh
  use kernels
  implicit none
  integer, parameter :: cells = 24
  integer :: p, step, j
  real(8) :: dt, mass, motion
  real(8), allocatable :: copy(:, :), lows(:)
  allocate(world%pieces(piece_count), world%outbox(200))
  world%outbox = 1
  do p = 1, piece_count
    call build(p, cells)
  end do
  do step = 1, 3
    do p = 1, piece_count
      associate (f => world%pieces(p)%field, top => world%pieces(p)%top)
        call gas_law(1, cells, 1, top, f%density, f%energy, f%pressure, f%sound)
        call time_step(1, cells, 1, top, f%width, f%sound, f%vx, dt)
        call push(1, cells, 1, top, dt, f%density, f%pressure, f%vx)
        call advect(1, cells, 1, top, 0.1d0 * dt, f%width, f%vx, f%flux, f%density)
        call reflect(1, cells, 1, top, 2, [outside, outside, 0, 0], f%density, f%vx)
        call pack_left(1, 1, top, 2, 0, f%density, world%outbox)
        call unpack_top(1, cells, top, 2, 0, f%energy, world%outbox)
      end associate
    end do
    call borrow(1, cells, 1, cells + 1, 2, world%pieces(1)%field%density, 1, cells, 1, cells + 2, world%pieces(2)%field%density)
  end do
  call totals(1, cells, 1, cells + 1, world%pieces(1)%field%density, world%pieces(1)%field%vx, mass, motion)
  allocate(copy(cells + 4, cells + 5), lows(cells + 5))
  call columns(cells + 4, cells + 5, world%pieces(1)%field%density, copy, lows)
  call relax(copy, world%pieces(1)%field%pressure)
  do j = 1, cells + 5 ! parallel
    copy(1, j) = lows(j) + world%pieces(1)%field%energy(1, j - 2)
  end do
  print '(4es14.5)', mass, motion, sum(copy), sum(world%pieces(1)%field%pressure)
end program
