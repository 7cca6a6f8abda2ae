// The inner products of a matrix's columns. docs/transforming.md makes it fast.
void gram(int m, int n, const double *a, double *g) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < m; k++) sum += a[k * n + i] * a[k * n + j];
      g[i * n + j] = sum;
    }
}

void smear(int n, double a[n][n]) {
  for (int i = 1; i < n; i++)
    for (int j = 0; j < n - 1; j++) a[i][j] = a[i - 1][j + 1];
}

#include <stdio.h>

enum { N = 400 };
static double a[N * N], g[N * N];

int main(void) {
  void (*volatile call)(int, int, const double *, double *) = gram;
  for (int k = 0; k < N * N; k++) a[k] = 1.0 / (k % 97 + 1);
  for (int round = 0; round < 20; round++) call(N, N, a, g);
  printf("%a\n", g[N * N / 3]);
}
