void shift(long n, long *a) {
  for (long i = 4; i < n; i++)
    a[i] = a[i - 4] + 1;
}

void skew(int n, double a[n][n]) {
  for (int i = 1; i < n; i++)
    for (int j = 0; j < n - 1; j++)
      a[i][j] = a[i - 1][j + 1] * 0.5;
}

void saxpy(long n, float k, float *x, float *y) {
  for (long i = 0; i < n; i++)
    y[i] += k * x[i];
}
