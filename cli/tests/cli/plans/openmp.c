// A program whose output must not change when the directives are applied. A comment gives those that are expected.

#include <stdio.h>

enum { ROWS = 400, COLUMNS = 24 };
long grid[ROWS][COLUMNS], line[ROWS * 2], edge[COLUMNS];

static void powers(long x, long *p) { for (int k = 0; k < 4; k++) p[k] = k ? p[k - 1] * x % 1009 : 1; }

void fill(int m, int n) {
  int i, j;
  // #pragma omp parallel for private(j) if(n <= 24)
  for (i = 0; i < m; i++)
    for (j = 0; j < n; j++) grid[i][j] = (i * 7919 + j * 104729) % 1009;
}

long scalars(int n) {
  long sum = 0, top = -1, t, at = -1;
  int i, twice = 1;
  // #pragma omp parallel for lastprivate(i) reduction(+:sum) reduction(max:top) lastprivate(conditional:at) private(t) linear(twice:2)
  for (i = 0; i < n; i++) {
    t = grid[i][3] - grid[i][5];
    sum += t;
    if (t > top) top = t;
    if (t % 7 == 0) at = i;
    line[twice] = t;
    twice += 2;
  }
  return sum + 3 * top + 5 * at + i + twice;
}

void scratch(int m) {
  long p[4];
  // #pragma omp parallel for private(p)
  for (int i = 0; i < m; i++) {
    powers(grid[i][0], p);
    long own = p[3] + p[2];
    grid[i][1] = own;
  }
}

void kept(int m) {
  // #pragma omp parallel for firstprivate(edge) lastprivate(edge)
  for (int i = 0; i < m; i++) {
    for (int j = 1; j < COLUMNS - 1; j++) edge[j] = grid[i][j] + 1;
    for (int j = 1; j < COLUMNS - 1; j++) grid[i][j] = edge[j - 1] ^ edge[j + 1];
  }
}

long histogram(int m) {
  long count[16] = {0};
  // #pragma omp parallel for reduction(+:count)
  for (int i = 0; i < m; i++) count[grid[i][2] & 15]++;
  return count[3] * 1000 + count[9];
}

void columns(int m, int n, long a[restrict m][n], long *restrict sum) {
  // #pragma omp parallel for reduction(+:sum[0:(0 > n ? 0 : n)])
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) sum[j] += a[i][j];
}

void shift(int n, long *to, const long *from) {
  for (int i = 0; i < n; i++) to[i] = from[i] * 3 % 1009;
}

int last_value(int n) {
  int t = 7;
  // #pragma omp parallel for firstprivate(t) lastprivate(t)
  for (int i = 0; i < n; i++) line[i] = t = grid[i][7];
  return t;
}

// None of the loops from here on gets a directive.

long refused(int t, int n) {
  int top = 0, low = 0, u, *p = &u, *unnamed = (int[2]){0, 0};
  for (int i = t; i < n; i++) { t = grid[i][0]; line[i] = t * t; }
  for (int i = 0; i < n; i++) { u = grid[i][1]; line[i] += *p; }
  for (int i = 0; i < n; i++) if ((unsigned)line[i] > (unsigned)top) top = line[i];
  for (int i = 0; i < n; i++) low = (low + (int)line[i]) & 255;
  for (int i = 0; i < n; i++) { unnamed[0] = line[i]; unnamed[1] = i; line[i] = unnamed[i & 1]; }
  for (int i = 0; i < n - i; i++) line[i] += 1;
  return top + low;
}

void through_a_pointer(int m) {
  long t[2], *p = t;
  for (int i = 0; i < m; i++) { p[0] = grid[i][4]; p[1] = grid[i][6]; grid[i][4] = p[i & 1]; }
}

void not_canonical(int n) {
  int i = 0;
  while (i < n) line[i++] += 2;
}

int main(void) {
  edge[0] = 5;
  edge[COLUMNS - 1] = 7;
  fill(ROWS, COLUMNS);
  printf("%ld\n", scalars(ROWS));
  scratch(ROWS);
  kept(ROWS);
  printf("%ld\n", histogram(ROWS));
  columns(ROWS, COLUMNS, grid, edge);
  shift(ROWS, line, line + ROWS);
  shift(ROWS, line + 1, line);
  through_a_pointer(ROWS);
  not_canonical(ROWS);
  printf("%d %d %ld\n", last_value(0), last_value(9), refused(3, ROWS));
  unsigned long hash = 0;
  for (int i = 0; i < ROWS * COLUMNS; i++) hash = hash * 31 + grid[i / COLUMNS][i % COLUMNS] + line[i % (2 * ROWS)] + edge[i % COLUMNS];
  printf("%lu\n", hash);
}
