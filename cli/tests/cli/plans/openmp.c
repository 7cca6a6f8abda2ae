// A program whose output must not change when the directives are applied. The comments before a loop give its directives, or a
// part of the reason for none.

#include <limits.h>
#include <math.h>
#include <stdio.h>

enum { ROWS = 400, COLUMNS = 24 };
long grid[ROWS][COLUMNS], line[ROWS * 2], edge[COLUMNS];

static void powers(long x, long *p) { for (int k = 0; k < 4; k++) p[k] = k ? p[k - 1] * x % 1009 : 1; }

void fill(int m, int n) {
  int i, j;
  // parallel: #pragma omp parallel for private(j) if(n <= 24)
  for (i = 0; i < m; i++)
    for (j = 0; j < n; j++) grid[i][j] = (i * 7919 + j * 104729) % 1009;
}

long scalars(int n) {
  long sum = 0, top = -1, t, at = -1;
  int i, twice = 1;
  // parallel: #pragma omp parallel for reduction(+:sum) reduction(max:top) linear(twice:2) private(t)
  for (i = 0; i < n; i++) {
    t = grid[i][3] - grid[i][5];
    sum += t;
    if (t > top) top = t;
    line[twice] = t;
    twice += 2;
  }
  // parallel: keeps the value of the last iteration that sets it
  for (i = 0; i < n; i++)
    if (grid[i][3] % 7 == 0) at = i;
  return sum + 3 * top + 5 * at + twice;
}

int counters(int n) {
  int i, j;
  // parallel: is read after the loop
  for (i = 0; i < n; i++) line[i] += 1;
  if (n < 1) return i;
  // parallel: #pragma omp parallel for lastprivate(j)
  for (j = 0; j < n; j++) line[j] += 1;
  return i + j;
}

void counts(int first, int end, long wide, unsigned long size, int step) {
  // parallel: #pragma omp parallel for
  for (int i = end / 2 - 1; i >= 0; i--) line[i] += 1;
  // parallel: #pragma omp parallel for schedule(monotonic:guided)
  // simd: #pragma omp simd
  for (int i = first; i < end; i++) line[i] += 1;
  // parallel: #pragma omp parallel for
  for (int i = 0; i < size; i++) line[i] += 1;
  // parallel: #pragma omp parallel for
  for (unsigned i = size; i > 0; i--) line[i] += 1;
  // parallel: converts the bound
  for (int i = 0; i < wide; i++) line[i] += 1;
  // parallel: divides by the step
  for (int i = 0; i < end; i += step) line[i] += 1;
  // parallel: counter of this type
  for (short i = 0; i < 99; i++) line[i] += 1;
}

void scratch(int m) {
  long p[4];
  // parallel: #pragma omp parallel for private(p)
  for (int i = 0; i < m; i++) {
    powers(grid[i][0], p);
    long both = p[3] + p[2];
    grid[i][1] = both;
  }
}

void kept(int m) {
  // parallel: #pragma omp parallel for firstprivate(edge) lastprivate(edge)
  for (int i = 0; i < m; i++) {
    for (int j = 1; j < COLUMNS - 1; j++) edge[j] = grid[i][j] + 1;
    for (int j = 1; j < COLUMNS - 1; j++) grid[i][j] = edge[j - 1] ^ edge[j + 1];
  }
}

long histograms(int m) {
  static long count[16], large[1 << 20];
  // parallel: #pragma omp parallel for reduction(+:count)
  for (int i = 0; i < m; i++) count[grid[i][2] & 15]++;
  // parallel: KiB of stack
  for (int i = 0; i < m; i++) large[grid[i][2] & 15]++;
  return count[3] * 1000 + large[9];
}

void columns(int m, int n, long a[restrict m][n], long *restrict sum) {
  // parallel: has no name there
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) sum[j] += a[i][j];
}

double extremes(int n, const double *x, double start) {
  double from_zero = 0, from_any = start;
  // parallel: #pragma omp parallel for reduction(max:from_zero)
  for (int i = 0; i < n; i++) from_zero = fmax(from_zero, x[i]);
  // parallel: finite constant
  for (int i = 0; i < n; i++) from_any = fmax(from_any, x[i]);
  return from_zero + from_any;
}

void shift(int n, long *to, const long *from) {
  for (int i = 0; i < n; i++) to[i] = from[i] * 3 % 1009;
}

void lanes(int n) {
  // simd: #pragma omp simd safelen(4)
  for (int i = 0; i < n; i++) line[i + 4] = line[i] + 1;
  // simd: do not keep the order
  for (int i = 0; i < n; i++) line[2 * i] = i, grid[i][0] = line[2 * i + (grid[i][1] & 1)], line[2 * i + 1] = 3;
}

int last_value(int n) {
  int t = 7;
  // parallel: #pragma omp parallel for firstprivate(t) lastprivate(t)
  for (int i = 0; i < n; i++) line[i] = t = grid[i][7];
  return t;
}

static long shared;
static void load(int i) { shared = 2 * grid[i][0]; }

long other_ways(int t, int n) {
  int top = 0, low = 0, u, *p = &u;
  // parallel: by another way
  for (int i = 0; i < n; i++) { load(i); line[i] = shared; }
  // parallel: by another way
  for (int i = 0; i < n; i++) { u = grid[i][1]; line[i] += *p; }
  // parallel: may change what its header reads
  for (int i = t; i < n; i++) { t = grid[i][0]; line[i] = t * t; }
  // parallel: in another type
  for (int i = 0; i < n; i++) if ((unsigned)line[i] > (unsigned)top) top = line[i];
  // parallel: in another type
  for (int i = 0; i < n; i++) low = (low + (int)line[i]) & 255;
  return top + low;
}

#define EACH(i, n) for (int i = 0; i < n; i++)

void statements(int n) {
  int k = 0;
  // parallel: needs a `for`
  while (k < n) line[k++] += 2;
  // parallel: needs a `for`
  EACH(i, n) line[i] += 1;
  // parallel: needs a `for`
  if (n > 3) for (int i = 0; i < n; i++) line[i] += 1;
  // parallel: needs a header
  for (int i = 0, t; i < n; i++) t = line[i], line[i] = t + 1;
  // parallel: has an effect
  for (int i = k++ % 2; i < n; i++) line[i] += 1;
  // parallel: 'break' statement
  for (int i = 0; i < n; i++) { if (0) break; line[i] += 1; }
  // parallel: #pragma omp parallel for
  for (int i = 0; i < n; i++) line[i] += 1;
#if defined __GNUC__ && !defined __clang__
#pragma GCC ivdep
#endif
  // parallel: has a directive already
  for (int i = 0; i < n; i++) line[i] += 1;
}

int main(void) {
  edge[0] = 5;
  edge[COLUMNS - 1] = 7;
  fill(ROWS, COLUMNS);
  printf("%ld %d %d\n", scalars(ROWS), counters(0), counters(ROWS));
  volatile int most = INT_MAX;
  counts(3, ROWS, ROWS, ROWS, 2);
  counts(most, -most - 1, 0, 0, 1);
  scratch(ROWS);
  kept(ROWS);
  printf("%ld %g\n", histograms(ROWS), extremes(3, (double[]){1, NAN, -INFINITY}, 2));
  columns(ROWS, COLUMNS, grid, edge);
  shift(ROWS, line, line + ROWS);
  shift(ROWS, line + 1, line);
  lanes(ROWS);
  statements(ROWS);
  printf("%d %d %ld\n", last_value(0), last_value(9), other_ways(3, ROWS));
  unsigned long hash = 0;
  for (int i = 0; i < ROWS * COLUMNS; i++) hash = hash * 31 + grid[i / COLUMNS][i % COLUMNS] + line[i % (2 * ROWS)] + edge[i % COLUMNS];
  printf("%lu\n", hash);
}
