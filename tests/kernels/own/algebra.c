// Dense linear algebra, stencils and loops in the manner of vectorizer test suites, with a main that runs them at enough
// sizes to show every direction vector that is possible. `static_` kernels need no run-time check.
#include <math.h>
#include <stddef.h>
#include <stdlib.h>

#define KERNEL __attribute__((noinline)) void
#define R restrict
#define LEN 40
#define ROW 12

double ga[LEN], gb[LEN], gc[LEN], gaa[ROW][ROW], gbb[ROW][ROW], flat[ROW * ROW];

KERNEL static_gemm(int ni, int nj, int nk, double c[R ni][nj], double a[R ni][nk], double b[R nk][nj]) {
  for (int i = 0; i < ni; i++) {
    for (int j = 0; j < nj; j++) c[i][j] *= 3;
    for (int k = 0; k < nk; k++)
      for (int j = 0; j < nj; j++) c[i][j] += a[i][k] * b[k][j];
  }
}

KERNEL static_two_products(int n, int m, double t[R n][m], double a[R n][n], double d[R n][m]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      t[i][j] = 0;
      for (int k = 0; k < n; k++) t[i][j] += a[i][k] * d[k][j];
    }
}

KERNEL static_rank_update(int n, int m, double c[R n][n], double a[R n][m]) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j <= i; j++) c[i][j] *= 2;
    for (int k = 0; k < m; k++)
      for (int j = 0; j <= i; j++) c[i][j] += a[i][k] * a[j][k];
  }
}

KERNEL static_triangular_product(int m, int n, double a[R m][m], double b[R m][n]) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      for (int k = i + 1; k < m; k++) b[i][j] += a[k][i] * b[k][j];
      b[i][j] *= 2;
    }
}

KERNEL static_crout(int n, double a[n][n]) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < i; j++) {
      for (int k = 0; k < j; k++) a[i][j] -= a[i][k] * a[k][j];
      a[i][j] /= a[j][j];
    }
    for (int j = i; j < n; j++)
      for (int k = 0; k < i; k++) a[i][j] -= a[i][k] * a[k][j];
  }
}

KERNEL static_row_cholesky(int n, double a[n][n]) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < i; j++) {
      for (int k = 0; k < j; k++) a[i][j] -= a[i][k] * a[j][k];
      a[i][j] /= a[j][j];
    }
    for (int k = 0; k < i; k++) a[i][i] -= a[i][k] * a[i][k];
    a[i][i] = sqrt(a[i][i]);
  }
}

KERNEL static_shortest_paths(int n, double p[n][n]) {
  for (int k = 0; k < n; k++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++) p[i][j] = fmin(p[i][j], p[i][k] + p[k][j]);
}

KERNEL static_covariance(int m, int n, double d[R n][m], double c[R m][m]) {
  for (int i = 0; i < m; i++)
    for (int j = i; j < m; j++) {
      c[i][j] = 0;
      for (int k = 0; k < n; k++) c[i][j] += d[k][i] * d[k][j];
      c[j][i] = c[i][j];
    }
}

KERNEL static_toeplitz(int n, double *R y, double *R z, const double *R r) {
  for (int k = 1; k < n; k++) {
    for (int i = 0; i < k; i++) z[i] = y[i] + r[k] * y[k - i - 1];
    for (int i = 0; i < k; i++) y[i] = z[i] * 2;
    y[k] = r[k];
  }
}

KERNEL static_alternating(int steps, int n, double u[R n][n], double v[R n][n], double p[R n][n]) {
  for (int t = 1; t <= steps; t++)
    for (int i = 1; i < n - 1; i++) {
      v[0][i] = 1;
      p[i][0] = 0;
      for (int j = 1; j < n - 1; j++) p[i][j] = 1 / (p[i][j - 1] + u[j][i - 1]);
      v[n - 1][i] = 1;
      for (int j = n - 2; j >= 1; j--) v[j][i] = p[i][j] * v[j + 1][i];
    }
}

KERNEL static_waves(int steps, int nx, int ny, double e[R nx][ny], double h[R nx][ny]) {
  for (int t = 0; t < steps; t++) {
    for (int j = 0; j < ny; j++) e[0][j] = t;
    for (int i = 1; i < nx; i++)
      for (int j = 0; j < ny; j++) e[i][j] -= h[i][j] - h[i - 1][j];
    for (int i = 0; i < nx - 1; i++)
      for (int j = 0; j < ny - 1; j++) h[i][j] -= e[i + 1][j] - e[i][j + 1];
  }
}

KERNEL static_intervals(int n, double t[n][n]) {
  for (int i = n - 1; i >= 0; i--)
    for (int j = i + 1; j < n; j++) {
      if (j - 1 >= 0) t[i][j] = fmax(t[i][j], t[i][j - 1]);
      if (i + 1 < n) t[i][j] = fmax(t[i][j], t[i + 1][j]);
      for (int k = i + 1; k < j; k++) t[i][j] = fmax(t[i][j], t[i][k] + t[k + 1][j]);
    }
}

KERNEL static_columns_size(size_t m, size_t n, double *a) {
  for (size_t j = 0; j < n; j++)
    for (size_t i = 1; i < m; i++) a[i * n + j] += a[(i - 1) * n + j];
}

KERNEL static_planes_long(long l, long m, long n, double *a) {
  for (long i = 1; i < l; i++)
    for (long j = 0; j < m; j++)
      for (long k = 0; k < n; k++) a[(i * m + j) * n + k] += a[((i - 1) * m + j) * n + k];
}

KERNEL static_running_index(int m, int n, double *a) {
  int k = 0;
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) a[k++] += 1;
}

KERNEL static_running_pointer(int m, int n, double *p) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) *p++ *= 2;
}

KERNEL static_packed_triangle(void) {
  int k = 0;
  for (int i = 0; i < ROW; i++)
    for (int j = 0; j <= i; j++) flat[k++] += gaa[i][j];
}

KERNEL static_two_ends(int n, double *a) {
  for (int i = 0, j = n - 1; i < j; i++, j--) {
    double t = a[i];
    a[i] = a[j];
    a[j] = t;
  }
}

KERNEL static_ring(int n, double *a) {
  for (int i = 0; i < n; i++) a[i % 5] += a[(i + 2) % 5];
}

KERNEL static_halving(void) {
  for (int i = 0; i < LEN; i++) ga[i] = ga[i / 2] + gb[i];
}

KERNEL static_wrap_around(void) {
  int previous = LEN - 1;
  for (int i = 0; i < LEN; i++) {
    ga[i] = ga[previous] + gb[i];
    previous = i;
  }
}

KERNEL static_split_at_middle(int middle) {
  for (int i = 0; i < LEN - 1; i++)
    if (i < middle) ga[i + 1] = ga[i] + gb[i];
    else gc[i] = gc[i + 1] + ga[i];
}

KERNEL static_diagonal_walk(void) {
  for (int i = 1; i < ROW; i++) {
    gaa[i][i] += gaa[i - 1][i - 1];
    for (int j = 0; j < i; j++) gaa[j][i] = gaa[i][j] + gbb[j][i];
  }
}

static double x[4096], y[4096], z[4096];

int main(void) {
  for (volatile int n = 1; n <= 8; n++) {
    static_crout(n, (void *)x);
    static_row_cholesky(n, (void *)x);
    static_shortest_paths(n, (void *)x);
    static_toeplitz(n, x, y, z);
    static_intervals(n, (void *)x);
    static_two_ends(3 * n, x);
    static_ring(3 * n, x);
    static_split_at_middle(5 * n - 5);
    for (volatile int m = 1; m <= 5; m++) {
      static_two_products(n, m, (void *)x, (void *)y, (void *)z);
      static_rank_update(n, m, (void *)x, (void *)y);
      static_triangular_product(n, m, (void *)x, (void *)y);
      static_covariance(n, m, (void *)x, (void *)y);
      static_alternating(m, n, (void *)x, (void *)y, (void *)z);
      static_columns_size(n, m, x);
      static_running_index(n, m, x);
      static_running_pointer(n, m, x);
      for (volatile int l = 1; l <= 4; l++) {
        static_gemm(n, m, l, (void *)x, (void *)y, (void *)z);
        static_waves(l, n, m, (void *)x, (void *)y);
        static_planes_long(n, m, l, x);
      }
    }
  }
  static_packed_triangle();
  static_halving();
  static_wrap_around();
  static_diagonal_walk();
  return 0;
}
