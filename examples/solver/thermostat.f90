! A controller in this code sets the power of a heater under a plate, which exastep takes through time.
!   mpirun -n 3 ./thermostat
program thermostat
  use, intrinsic :: iso_c_binding, only: c_double
  use exastep
  use mpi
  implicit none
  integer, parameter :: nx = 40, ny = 30
  real(c_double), parameter :: wanted = 330, interval = 2
  type(exastep_problem) :: problem
  type(exastep_solver) :: solver
  type(exastep_result) :: found
  real(c_double), allocatable :: temperature(:, :)
  real(c_double) :: sensor, summed, power, hottest
  integer :: rank, ranks, first, last, step, failed

  call mpi_init(failed)
  call mpi_comm_rank(mpi_comm_world, rank, failed)
  call mpi_comm_size(mpi_comm_world, ranks, failed)
  first = ny * rank / ranks + 1
  last = ny * (rank + 1) / ranks
  allocate (temperature(0:nx + 1, first - 1:last + 1), source=0d0)

  call check(problem%create())
  call check(problem%set('parameters.power', 0d0))
  call check(problem%set('grid.cells', [nx, ny]))
  call check(problem%set('grid.size', [0.04d0, 0.03d0]))
  call check(problem%set('equation.conductivity', 200d0))
  call check(problem%set('equation.capacity', 2.4d6))
  call check(problem%set('equation.initial', 300d0))
  call check(problem%set('equation.source', 'power * (y < 0.005)'))
  call check(problem%set('boundary.y_max.transfer', 2000d0))
  call check(problem%set('boundary.y_max.ambient', 300d0))
  call check(problem%set('probes.sensor', [0.02d0, 0.015d0]))
  call check(problem%set('time.end', 200d0))
  call check(solver%create(problem, mpi_comm_world, exastep_block_of([1, first], [nx, last], halo=1)))
  call problem%destroy()

  sensor = 300
  summed = 0
  do step = 1, 100
    summed = summed + (wanted - sensor) * interval
    power = max(0d0, 1.5d6 * (wanted - sensor) + 5d4 * summed)
    call check(solver%update('power', power))
    call check(solver%advance(step * interval, temperature, found))
    call check(solver%probe('sensor', sensor))
  end do

  call mpi_allreduce(maxval(temperature), hottest, 1, mpi_double_precision, mpi_max, mpi_comm_world, failed)
  if (rank == 0) print '(a, f4.0, a, f7.2, a, f7.2, a)', 'after ', found%time, ' s: sensor', sensor, ' K, hottest', hottest, ' K'
  call solver%destroy()
  call mpi_finalize(failed)
  if (abs(sensor - wanted) > 0.1 .or. abs(hottest - found%max) > 0) error stop 1

contains

  subroutine check(status)
    integer, intent(in) :: status
    if (status == exastep_done) return
    print '(a)', exastep_last_error()
    call mpi_abort(mpi_comm_world, status, failed)
  end subroutine

end program
