/* The potential of a charge wave that travels through a periodic plasma with Debye screening: one Helmholtz solve a
   step. mpirun -n 3 ./plasma */
#include <exastep/exastep.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 48, PLANE = CELLS * CELLS };

static void check(int status) {
  if (status == EXASTEP_DONE) return;
  printf("%s\n", exastep_last_error());
  MPI_Abort(MPI_COMM_WORLD, status);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  exastep_problem* problem = NULL;
  check(exastep_problem_create(NULL, &problem));
  check(exastep_problem_set_list(problem, "grid.cells", (double[]){CELLS, CELLS, CELLS}, 3));
  check(exastep_problem_set_text(problem, "boundary.x", "periodic"));
  check(exastep_problem_set_text(problem, "boundary.y", "periodic"));
  check(exastep_problem_set_text(problem, "boundary.z", "periodic"));

  const int64_t first = CELLS * rank / ranks;
  const int64_t end = CELLS * (rank + 1) / ranks;
  const exastep_block block = {{0, 0, first}, {CELLS, CELLS, end}, {0, 0, first}, {CELLS, CELLS, end}, 0, 0, -1, NULL};
  exastep_solver* solver = NULL;
  check(exastep_solver_create(MPI_COMM_WORLD, problem, &block, NULL, NULL, &solver));
  exastep_problem_destroy(problem);

  const int64_t count = (end - first) * PLANE;
  double* charge = malloc(count * sizeof(double));
  double* potential = malloc(count * sizeof(double));
  const double wave = 2 * acos(-1) / CELLS;
  double worst = 0;
  for (int step = 0; step < 20; ++step) {
    const double screening = pow(4 + 0.1 * step, -2); /* One over the Debye length squared, as the plasma warms. */
    for (int64_t i = 0; i < count; ++i) {
      const int64_t diagonal = i % CELLS + first + i / PLANE;
      charge[i] = sin(wave * (double)(diagonal - step));
    }
    check(exastep_update_number(solver, "absorption", screening));
    check(exastep_solve(solver, charge, potential, NULL, NULL));
    const double stiffness = 4 - 4 * cos(wave) + screening;
    for (int64_t i = 0; i < count; ++i) worst = fmax(worst, fabs(potential[i] * stiffness - charge[i]));
  }
  MPI_Allreduce(MPI_IN_PLACE, &worst, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  if (rank == 0) printf("greatest error: %.1e of the amplitude\n", worst);

  free(charge);
  free(potential);
  exastep_solver_destroy(solver);
  MPI_Finalize();
  return worst < 1e-6 ? 0 : 1;
}
