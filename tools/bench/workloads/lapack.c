// Common BLAS and LAPACK routines on matrices of order 200.
#include "workload.h"

enum { N = 200, ROOM = 64 * N };
static double start[N * N], a[N * N], b[N * N], c[N * N], x[N], y[N], z[N], w[N], work[ROOM];
static int pivots[N], n = N, one = 1, room = ROOM, info;
static double cosine = 0.6, sine = 0.8, unit = 1;

static void fill(void) {
  for (int k = 0; k < N * N; k++) start[k] = a[k] = next_random() / 16777216.0, b[k] = next_random() / 16777216.0;
  for (int k = 0; k < N; k++) a[k * N + k] += N, x[k] = b[k], y[k] = b[k + N];
}

static void absorb_result(void) {
  absorb(a, sizeof a), absorb(b, sizeof b), absorb(c, sizeof c);
  absorb(x, sizeof x), absorb(y, sizeof y), absorb(z, sizeof z), absorb(&info, sizeof info);
}

// Fortran takes addresses, and after them the lengths of the strings.
#define CALL(name, ...) { void name##_(); name##_(__VA_ARGS__, (size_t)1, (size_t)1, (size_t)1, (size_t)1); }
#define ROUTINE(name, repeats, ...) WORKLOAD(#name, repeats, CALL(name, __VA_ARGS__))
#define ON_A_COPY(name, repeats, ...) WORKLOAD(#name, repeats, memcpy(c, start, sizeof c); CALL(name, __VA_ARGS__))

static void workloads(void) {
  ROUTINE(daxpy, 1000000, &n, &sine, x, &one, y, &one)
  ROUTINE(drot, 1000000, &n, x, &one, y, &one, &cosine, &sine)
  ROUTINE(dgemv, 10000, "N", &n, &n, &unit, a, &n, x, &one, &sine, y, &one)
  ROUTINE(dger, 10000, &n, &n, &unit, x, &one, y, &one, a, &n)
  ROUTINE(dsymv, 5000, "U", &n, &unit, a, &n, x, &one, &sine, y, &one)
  ROUTINE(dsyr2, 10000, "U", &n, &unit, x, &one, y, &one, a, &n)
  ROUTINE(dgemm, 50, "N", "N", &n, &n, &n, &unit, a, &n, b, &n, &sine, c, &n)
  ROUTINE(dsyrk, 100, "U", "N", &n, &n, &unit, a, &n, &sine, c, &n)
  ON_A_COPY(dtrmm, 100, "R", "U", "N", "N", &n, &n, &unit, a, &n, c, &n)
  ON_A_COPY(dtrsm, 100, "R", "U", "N", "N", &n, &n, &unit, a, &n, c, &n)
  ON_A_COPY(dgetrf, 100, &n, &n, c, &n, pivots, &info)
  ON_A_COPY(dgeqrf, 30, &n, &n, c, &n, x, work, &room, &info)
  ON_A_COPY(dgehrd, 15, &n, &one, &n, c, &n, x, work, &room, &info)
  ON_A_COPY(dgebrd, 15, &n, &n, c, &n, x, y, z, w, work, &room, &info)
  ON_A_COPY(dgeev, 3, "N", "N", &n, c, &n, x, y, a, &n, b, &n, work, &room, &info)
}
