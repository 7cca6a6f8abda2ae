// Dependences through memory. The comment before each directive has its verdict, and a part of what is said of it.
#include <stdlib.h>

enum { N = 500 };
double x[2 * N + 2], y[N], table[N][N], narrow[N][20];
int key[N];

void distances(int n, int k) {
  // race: write of `x[i + 1]` at `i = 0` meets the read of `x[i]` at `i = 1`
#pragma omp parallel for
  for (int i = 0; i < n; i++) x[i + 1] = x[i] + 1;
  // race: `x[2*i + 1]`
#pragma omp parallel for
  for (int i = 0; i < n; i++) x[2 * i + 1] = x[i] + 1;
  // race
#pragma omp parallel for
  for (int i = 0; i < n; i++) x[i] = x[i] + x[0];
  // race
#pragma omp parallel for
  for (int i = 0; i < n; i++) x[i] = x[n - 1 - i];
  // unknown: safe wherever
#pragma omp parallel for
  for (int i = 0; i < n; i++) x[i + k] = x[i];
  // safe
#pragma omp parallel for
  for (int i = 0; i < n; i++) x[i + n] = x[i];
}

void variable_length(int n, int m) {
  double b[n][m];
  int i, j;
  // race
#pragma omp parallel for private(j)
  for (i = 1; i < n; i++)
    for (j = 1; j < m; j++) b[i][j] = b[i - 1][j - 1];
  for (i = 1; i < n; i++)
    // safe
#pragma omp parallel for
    for (j = 1; j < m; j++) b[i][j] = b[i - 1][j - 1];
  y[0] = b[1][1];
}

void rows(int m) {
  // unknown: `m <= 20`; if(m <= 20)
#pragma omp parallel for
  for (int i = 0; i < N; i++)
    for (int j = 0; j < m; j++) narrow[i][j] = i;
  // safe
#pragma omp parallel for if(m > 4 && m <= 20)
  for (int i = 0; i < N; i++)
    for (int j = 0; j < m; j++) narrow[i][j] = i;
  // unknown
#pragma omp parallel for if(m > 100 || m <= 20)
  for (int i = 0; i < N; i++)
    for (int j = 0; j < m; j++) narrow[i][j] = i;
  // race
#pragma omp parallel for
  for (int i = 1; i < N; i++)
    for (int j = 0; j < 20; j++) narrow[i][j] = narrow[i][j - 1];
  // race: share `y`; reduction(+:y)
#pragma omp parallel for
  for (int i = 0; i < N; i++)
    for (int j = 0; j < m; j++) y[j] += table[i][j];
}

void leading_dimension(int n, int m, int lda, double *a) {
  // race: `a[(i - 1)*lda + j + 1]`
#pragma omp parallel for
  for (int i = 1; i < n; i++)
    for (int j = 0; j < m; j++) a[i * lda + j] = a[(i - 1) * lda + j + 1];
  // unknown: safe wherever
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    for (int j = 1; j < m; j++) a[i * lda + j] = a[i * lda + j - 1];
}

void pointers(int n, double *to, double *from, double *restrict only) {
  // unknown: safe wherever
#pragma omp parallel for
  for (int i = 0; i < n; i++) to[i] = from[i];
  // safe
#pragma omp parallel for
  for (int i = 0; i < n; i++) only[i] = from[i];
  double *base = malloc(sizeof(double) * (N + 12)), *later = base + 12;
  // race
#pragma omp parallel for
  for (int i = 0; i < N; i++) later[i] = base[i];
  // race: `*to`
#pragma omp parallel for
  for (int i = 0; i < n; i++) *to += 1;
  y[0] = base[N];
}

void colours(int colour) {
  // safe or unknown
#pragma omp parallel for
  for (int i = 1; i < N; i++)
    if (((i ^ colour) & 1) == 0) x[i] = x[i - 1];
  // unknown
#pragma omp parallel for
  for (int i = 1; i < N; i++)
    if (key[i] == colour) x[i] = x[i - 1];
  // race
#pragma omp parallel for
  for (int i = 1; i < N; i++) {
    if (key[i] > 0) x[i] = 0;
    y[i] = x[i - 1];
  }
}

void collapsed(void) {
  int i, j;
  // race: This would be safe
#pragma omp parallel for collapse(2) private(j)
  for (i = 0; i < N; i++)
    for (j = 1; j < N; j++) table[i][j] += table[i][j - 1];
  double t;
  // safe
#pragma omp parallel for collapse(2) private(t)
  for (i = 0; i < N; i++) {
    for (j = 0; j < N; j++) {
      t = x[i] + y[j];
      table[i][j] = t * t;
    }
  }
  // race: `y[i]`
#pragma omp parallel for collapse(2)
  for (i = 0; i < N; i++)
    for (j = 0; j < N; j++) y[i] += table[i][j];
}

double lanes(int n) {
  double sum = 0, t;
  // race: safelen(4)
#pragma omp simd
  for (int i = 4; i < n; i++) x[i] = x[i - 4];
  // safe
#pragma omp simd safelen(2)
  for (int i = 4; i < n; i++) x[i] = x[i - 4];
  // safe or unknown
#pragma omp simd
  for (int i = 0; i < n; i++) x[i] = x[i + 1];
  // race: lanes share `sum`
#pragma omp simd
  for (int i = 0; i < n; i++) sum += x[i];
  // safe
#pragma omp simd reduction(+:sum) private(t)
  for (int i = 0; i < n; i++) { t = x[i]; sum += t * t; }
  // race
#pragma omp parallel for simd safelen(4)
  for (int i = 4; i < n; i++) x[i] = x[i - 4];
  // safe
#pragma omp parallel for simd
  for (int i = 0; i < n; i++) x[i] = y[i];
  // safe
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    double dot = 0;
    // safe
#pragma omp simd reduction(+:dot)
    for (int j = 0; j < N; j++) dot += table[i][j] * x[j];
    y[i] = dot;
  }
  return sum;
}

void other_constructs(void) {
  // unknown: does not model `taskloop`
#pragma omp taskloop
  for (int i = 0; i < N; i++) y[i] = 0;
  // unknown: does not model
#pragma omp target teams distribute parallel for map(y)
  for (int i = 0; i < N; i++) y[i] = 0;
#pragma omp target map(y)
  // race
#pragma omp parallel for
  for (int i = 1; i < N; i++) y[i] = y[i - 1];
  // unknown: `ordered`
#pragma omp parallel for ordered(1)
  for (int i = 1; i < N; i++) {
#pragma omp ordered depend(sink: i - 1)
    y[i] = y[i - 1];
#pragma omp ordered depend(source)
  }
}

#define PARALLEL _Pragma("omp parallel for")
#define EACH(i) for (int i = 1; i < N; i++)

void macros(void) {
  // race
  PARALLEL
  for (int i = 1; i < N; i++) y[i] = y[i - 1];
  // safe
  PARALLEL for (int i = 1; i < N; i++) y[i] = x[i - 1];
  // safe
#pragma omp parallel for \
    schedule(static)
  EACH(i) y[i] = 0;
}

void a_count_that_overflows(int low, int high) {
  // unknown: may overflow
#pragma omp parallel for
  for (int i = low; i < high; i += 100000000) { double own = i; (void)own; }
}

int columns, axes;
double points[N][3];

void rows_of_a_loaded_length(int k) {
#pragma omp parallel
  {
    // unknown: --assume in-bounds
#pragma omp for
    for (int i = 0; i < N; i++)
      for (int j = 0; j < columns; j++) narrow[i][j] = table[i][j];
    // unknown
#pragma omp for
    for (int i = 0; i < N; i++)
      for (int j = 0; j < axes; j++) points[i][j] += 1;
    // unknown
#pragma omp for
    for (int j = 0; j < columns; j++) narrow[k][j] = narrow[k + 1][j];
    // race
#pragma omp for
    for (int i = 1; i < N; i++)
      for (int j = 0; j < columns; j++) narrow[i][j] = narrow[i - 1][j];
  }
}

struct { double from[100], to[100]; } pair;

void members(void) {
  // unknown
#pragma omp parallel for
  for (int i = 0; i < columns; i++) pair.to[i] = pair.from[i];
}
