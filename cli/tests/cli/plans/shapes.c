// Nests whose rows the offsets alone do not show.

double planes[3][12][12], field[20][20][20][5];

// outer: parallel passes(n=12) fails(n=13)
void between_planes(int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) planes[2][i][j] = planes[1][i][j] - planes[0][i][j];
}

// outer: parallel passes(n=20)
void components(int n) {
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++)
      for (int k = 1; k < n - 1; k++) field[i][j][k][4] = field[i + 1][j][k][0] - field[i - 1][j - 1][k + 1][1];
}

// outer: parallel passes(n=12,g=4096)
void planes_of_an_argument(int n, double (*g)[12][12]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) g[1][i][j] = g[0][i][j] + 1;
}

// outer: parallel
void four_dimensions(int p, int q, int r, int s, double a[p][q][r][s]) {
  for (int i = 0; i < p; i++)
    for (int j = 1; j < q; j++)
      for (int k = 0; k < r; k++)
        for (int l = 0; l < s; l++) a[i][j][k][l] += a[i][j - 1][k][l];
}

// outer: parallel
void five_dimensions(int n, int m, double a[n][m][m][m][5]) {
  for (int i = 0; i < n; i++)
    for (int j = 1; j < m; j++)
      for (int k = 0; k < m; k++)
        for (int l = 0; l < m; l++) a[i][j][k][l][1] = a[i][j - 1][k][l][1] + 1;
}

// outer: parallel
void butterflies(int n, int half, double *a) {
  for (int i = 0; i < n; i += 2 * half)
    for (int j = 0; j < half; j++) {
      double x = a[i + j], y = a[i + j + half];
      a[i + j] = x + y;
      a[i + j + half] = x - y;
    }
}

// outer: not-parallel
void butterflies_that_touch(int n, int half, double *a) {
  for (int i = 0; i < n; i += 2 * half)
    for (int j = 0; j <= half; j++) a[i + j] = a[i + j + half] + 1;
}

// inner: vector parallel unchecked
void stages(int n, double *a) {
  for (int half = 1; half < n; half *= 2)
    for (int i = 0; i < n; i += 2 * half)
      for (int j = i; j < i + half; j++) {
        double x = a[j], y = a[j + half];
        a[j] = x + y;
        a[j + half] = x - y;
      }
}

// outer: parallel
void upper_packed(long n, double *p) {
  for (long j = 0, first = 0; j < n; first += ++j)
    for (long i = 1; i <= j; i++) p[first + i] *= p[first];
}

// outer: parallel
void lower_packed(int n, double *p) {
  int first = 0;
  for (int j = 0; j < n; j++) {
    for (int i = 1; i < n - j; i++) p[first + i] /= p[first];
    first += n - j;
  }
}

// outer: parallel
void packed_by_formula(int n, double *p) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i <= j; i++) p[j * (j + 1) / 2 + i] = i;
}

// outer: not-parallel
void packed_too_tightly(long n, double *p) {
  for (long j = 0, first = 0; j < n; first += j++)
    for (long i = 0; i <= j; i++) p[first + i] = i;
}

// outer: not-parallel
void packed_with_a_start_that_wraps(double *p) {
  unsigned char first = 0;
  for (int j = 0; j < 64; j++) {
    for (int i = 0; i <= j; i++) p[first + i] = i;
    first += j + 1;
  }
}

// outer: parallel passes(n=20) passes(n=8)
void last_columns(int n) {
  for (int k = 0; k < n; k++)
    for (int j = 1; j < n - 1; j++) field[k][j][1][0] = field[k][j][n - 3][0] = 1;
}

// outer: parallel passes(m=4,n1=8,n2=8,u=4096)
void prolong(int m, int n1, int n2, double u[][n2][n1]) {
  for (int k = 0; k < m; k++)
    for (int j = 0; j < m; j++)
      for (int i = 0; i < m; i++) { u[2 * k][2 * j][2 * i] = 1; u[2 * k + 1][2 * j + 1][2 * i + 1] = 2; }
}
