program main
use output
! USES
implicit none
integer, parameter :: sizes(*) = [SIZES]
integer :: a(4096), b(4096), grid(8, 1100), total, kernel, k, n, round
character(8) :: argument
call get_command_argument(1, argument)
read (argument, *) kernel
do round = 1, size(sizes)
  n = sizes(round)
  a = [(mod(k * 7, 997), k = 1, 4096)]
  b = [(mod(k * k, 991), k = 1, 4096)]
  grid = reshape([(mod(k, 977), k = 1, 8800)], [8, 1100])
  total = 2
  if (mod(n, 2) == 0) then
    call run(total)
  else
    call run()
  end if
  call note(total)
  do k = 1, 4096
    call note(a(k)); call note(b(k))
  end do
  do k = 0, 8799
    call note(grid(mod(k, 8) + 1, k / 8 + 1))
  end do
  print '(i0)', hash
end do
contains
subroutine run(maybe)
integer, optional :: maybe
select case (kernel)
! CASES
end select
end subroutine
end program
